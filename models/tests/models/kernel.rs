//! The kernel, on a JVM that has threads and nothing else.

use vmrace_models::kernel::*;
use vmrace_models::runtime::{InputError, Property, Revisions, Runtime};
use vmrace_models::workload::{
    FrameUse, HandleOp, HandleUse, Language, Operand, Operation, Statement, ThreadGroup, ThreadId,
    ThreadKind,
};
use vmrace_sim::engine::{Report, Search, Verdict, check};
use vmrace_sim::{Actor, Cell, Model, ModelBuilder, Obligation, Role, Tx};

struct Bare(Modules<Bare>);

#[derive(Default)]
struct Hooks {
    after_mount: AsyncHook<Bare>,
}

impl Jvm for Bare {
    const NAME: &str = "bare";
    const DESCRIPTION: &str = "Threads, and nothing else.";
    type Core = ();
    type Hooks = Hooks;

    fn modules(&self) -> &Modules<Self> {
        &self.0
    }

    fn modules_mut(&mut self) -> &mut Modules<Self> {
        &mut self.0
    }

    fn core(_: &mut Plan<Self>) -> Result<(), InputError> {
        Ok(())
    }
}

/// A module made of two functions.
struct Adhoc(fn(&mut Spec<Bare>), fn(&mut Assembly<Bare>));

impl Module<Bare> for Adhoc {
    fn describe(&self, spec: &mut Spec<Bare>) {
        self.0(spec);
    }

    fn install(&self, vm: &mut Assembly<Bare>) -> Result<(), InputError> {
        self.1(vm);
        Ok(())
    }
}

struct Mounts;

#[slot]
impl Mounting<Bare> for Mounts {
    async fn mount(&self, me: &mut Actor, carrier: Running<'_, Bare>) -> Option<Task> {
        let task = carrier.step(me, "takes", |tx| carrier.vm.scheduler().take(tx)).await?;
        if carrier.vm.is_open(Window::MOUNT) {
            carrier.step(me, "mounts", |_| Ok(())).await;
        }
        carrier.vm.hooks.after_mount.fire(me, carrier.carrying(task.thread), ()).await;
        Some(task)
    }

    async fn unmount(&self, me: &mut Actor, on: Running<'_, Bare>, leaving: Leaving) {
        let put_back = |tx: &mut Tx| {
            on.vm.scheduler().put_back(tx, on.thread, leaving);
            Ok(())
        };
        on.step(me, "unmounts", put_back).await;
    }
}

fn bare() -> Bare {
    Bare(Modules::default()).with(Threads::default()).with(Adhoc(
        |spec| _ = spec.provides::<dyn Mounting<Bare>>().sees_inside([]),
        |vm| vm.provide::<dyn Mounting<Bare>>(Box::new(Mounts)),
    ))
}

fn build(vm: &Bare, threads: &[ThreadGroup], revisions: &Revisions) -> Model {
    let mut model = ModelBuilder::new();
    vm.build(threads, revisions, &mut model).unwrap();
    model.build()
}

fn search(vm: &Bare, threads: &[ThreadGroup]) -> Report {
    check(&build(vm, threads, &Revisions::today()), &Search::default())
}

fn verdict(vm: &Bare, threads: &[ThreadGroup]) -> String {
    match search(vm, threads).verdict {
        Verdict::Verified => "verified".to_owned(),
        Verdict::Violation(found) => found.property,
        other => format!("{other:?}"),
    }
}

fn forever(script: impl IntoIterator<Item: Into<Statement>>) -> [Statement; 1] {
    [Statement::forever(script)]
}

fn takes_step(report: &Report, label: &str) -> bool {
    report.findings.steps.values().any(|it| *it == label)
}

/// Claims that the signal `go` is given in the end.
const GOES: Adhoc = Adhoc(
    |spec| _ = spec.sees_inside([]),
    |vm| {
        let go = vm.workload.names().find("go").unwrap();
        vm.leads_to(Property::new("goes", ""), "nobody signals `go`", move |view, vm| {
            Obligation::pending_if(!vm.scheduler().is_set(view, go))
        });
    },
);

#[test]
fn each_any_of_each_thread_is_fair_on_its_own() {
    let vm = bare().with(GOES);
    let (first, second) = (["signal other", "signal go"], ["signal go", "signal other"]);
    let two_anys = forever([Statement::any(first), Statement::any(second)]);
    assert_eq!(verdict(&vm, &[ThreadGroup::platform(two_anys)]), "verified");

    let or_yield = |operation| forever([Statement::any([operation, "yield"]), "yield".into()]);
    let one_carrier = ["signal go", "signal other"].map(or_yield).map(ThreadGroup::virtual_thread);
    assert_eq!(verdict(&vm, &one_carrier), "verified");

    let only_once = [Statement::any(first), Statement::forever(["signal other"])];
    assert_eq!(verdict(&vm, &[ThreadGroup::platform(only_once)]), "goes");
}

#[test]
fn the_run_queue_passes_no_thread_over_for_ever() {
    let spinner = ThreadGroup::virtual_thread(forever(["yield"]));
    let threads = [
        spinner.clone(),
        ThreadGroup::virtual_thread(["signal go"]),
        spinner,
        ThreadGroup::carrier(["serve"]).times(2),
    ];
    assert_eq!(verdict(&bare().with(GOES), &threads), "verified");
}

#[test]
fn a_virtual_thread_hangs_whoever_else_keeps_running() {
    let busy = || ThreadGroup::virtual_thread(forever(["signal busy", "yield"]));
    let never_yields = ThreadGroup::virtual_thread(forever(["signal busy"]));
    let beside = |thread, script| [thread, ThreadGroup::virtual_thread([script])];
    assert_eq!(verdict(&bare(), &beside(busy(), "await busy")), "verified");
    assert_eq!(verdict(&bare(), &beside(busy(), "await never")), "deadlock");
    assert_eq!(verdict(&bare(), &beside(never_yields, "yield")), "deadlock");
}

#[test]
fn a_carrier_may_idle_for_ever_only_while_it_serves() {
    let with_second = |script: &[&str]| {
        let endless = ThreadGroup::virtual_thread(forever(["signal busy"]));
        let carriers = [&["serve"], script].map(|it| ThreadGroup::carrier(it.iter().copied()));
        verdict(&bare(), &[[endless].as_slice(), &carriers].concat())
    };
    assert_eq!(with_second(&["await busy", "serve"]), "verified");
    assert_eq!(with_second(&["await never", "serve"]), "deadlock");
}

struct Enter;
struct Open;

/// `enter` parks until `open`, which resumes the thread that it finds waiting.
const GATE: Adhoc = Adhoc(
    |spec| {
        spec.operation(Operation::new("enter", "", |_| Ok(Enter)));
        spec.operation(Operation::new("open", "", |_| Ok(Open))).sees_inside([]);
    },
    |vm| {
        let is_open = vm.model.cell("open", false);
        let waiter: Cell<Option<ThreadId>> = vm.model.cell("waiter", None);
        vm.perform(async move |me, on, _: &Enter| {
            let passes = on.step(me, "tries the gate", |tx| {
                tx.set(waiter, Some(on.thread));
                Ok(tx.get(is_open))
            });
            if passes.await { Then::GoOn } else { Then::ParkAndRetry }
        });
        vm.perform(async move |me, on, _: &Open| {
            on.step(me, "opens the gate", |tx| {
                tx.set(is_open, true);
                tx.get(waiter).inspect(|&waiter| on.vm.scheduler().resume(tx, waiter));
                Ok(())
            })
            .await;
        });
    },
);

#[test]
fn a_parked_thread_is_resumed_even_while_it_is_still_leaving() {
    let entering = |count| ThreadGroup::virtual_thread(["enter"]).times(count);
    let opener = || ThreadGroup::platform(["open"]);
    assert_eq!(verdict(&bare().with(GATE), &[entering(1), opener()]), "verified");
    assert_eq!(verdict(&bare().with(GATE), &[entering(2), opener()]), "deadlock");
}

#[test]
fn a_module_that_no_script_uses_adds_nothing() {
    let threads = [ThreadGroup::virtual_thread(["yield"])];
    let cells = |vm: Bare| build(&vm, &threads, &Revisions::today()).cells().len();
    assert_eq!(cells(bare().with(GATE)), cells(bare()));
}

#[test]
fn a_module_sees_inside_every_window_unless_it_says_otherwise() {
    let threads = [ThreadGroup::virtual_thread(["yield"])];
    let opens_mounts =
        |describe| takes_step(&search(&bare().with(Adhoc(describe, |_| {})), &threads), "mounts");
    assert!(opens_mounts(|_| {}));
    assert!(opens_mounts(|spec| _ = spec.sees_inside([Window::MOUNT])));
    assert!(!opens_mounts(|spec| _ = spec.sees_inside([Window::PAUSE])));
}

#[test]
fn a_modules_thread_may_be_left_waiting() {
    let watcher = Adhoc(
        |spec| _ = spec.thread("watcher"),
        |vm| {
            let mounts = vm.model.cell("mounts", 0_u8);
            vm.hooks.after_mount.add(async move |me, _, ()| _ = mounts.update(me, |n| n + 1).await);
            vm.thread("watcher", async move |me, on| {
                for (count, label) in [(2, "sees two mounts"), (3, "sees three")] {
                    on.step(me, label, |tx| tx.require(tx.get(mounts) == count, "mounts")).await;
                }
            });
        },
    );
    let report = search(&bare().with(watcher), &[ThreadGroup::virtual_thread(["yield"])]);
    assert_eq!(report.verdict, Verdict::Verified);
    assert!(takes_step(&report, "sees two mounts") && !takes_step(&report, "sees three"));
}

/// Loses a thread that yields.
struct Forgetful(Box<dyn Mounting<Bare>>);

#[slot(or = self.0)]
impl Mounting<Bare> for Forgetful {
    async fn unmount(&self, me: &mut Actor, on: Running<'_, Bare>, leaving: Leaving) {
        if leaving == Leaving::Ends {
            self.0.unmount(me, on, leaving).await;
        }
    }
}

#[test]
fn a_replacement_of_one_function_is_used_only_if_that_function_runs() {
    let vm = bare().with_revision::<dyn Mounting<Bare>>("forgetful", "", |_, shipped| {
        Box::new(Forgetful(shipped))
    });
    let mut chosen = Revisions::today();
    chosen.set("mounting", "forgetful");
    let outcome = |thread, revisions| {
        let model = build(&vm, &[thread], revisions);
        let report = check(&model, &Search::default());
        let key = Role::Revision("mounting".to_owned());
        let (piece, _) = model.pieces().find(|(_, role)| **role == key).unwrap();
        (report.verdict == Verdict::Verified, report.findings.used.contains(piece))
    };
    let (yields, today) = (|| ThreadGroup::virtual_thread(["yield"]), Revisions::today());
    assert_eq!(outcome(yields(), &today), (true, false));
    assert!(!outcome(yields(), &chosen).0);
    assert_eq!(outcome(ThreadGroup::virtual_thread(["signal done"]), &chosen), (true, true));
    assert_eq!(outcome(ThreadGroup::carrier(["serve"]), &chosen), (true, false));
}

#[test]
fn an_operation_tells_the_kinds_of_its_operands() {
    let nudge = Operation::new("nudge <thread> <how> <times> <note>", "", |words| {
        let thread = words.thread_of(&[ThreadKind::Virtual])?;
        let is_hard = words.one_of("nudge", &[("softly", false), ("hard", true)])?;
        Ok((thread, is_hard, words.number(1..=3)?, words.word().len()))
    });
    let usage = Language::empty().with(nudge.frames(FrameUse::NeedsOne)).usages().remove(0);
    let how = Operand::OneOf(vec!["softly", "hard"]);
    let thread = Operand::Thread(vec![ThreadKind::Virtual]);
    assert_eq!(usage.operands, [thread, how, Operand::Number(1..=3), Operand::Word]);
    assert_eq!(usage.frames, FrameUse::NeedsOne);

    let resolve = Language::empty().with_module(|op| op, HandleOp::operations()).usages().remove(0);
    assert_eq!(resolve.operands, [Operand::Method, Operand::Handle(HandleUse::Binds)]);
}
