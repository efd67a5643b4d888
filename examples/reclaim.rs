//! The benchmark's workload: a cut-down code-cache reclamation protocol.
//!
//! Carriers run virtual threads for ever, beside one compiler and one collector. It follows
//! `benches/reclaim.pml` step for step, with one step for each shared access or choice.

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{Parser, ValueEnum, value_parser};
use serde_json::json;
use vmrace_sim::engine::{Report, Sampling, Search, StepBound, Strategy, Verdict, check, simulate};
use vmrace_sim::{Actor, Cell, Cells, Id, Model, ModelBuilder, Property, Retry, ensure, id, value};

const NO_FREED_BODY: &str = "no-freed-body";

/// Checks code-cache reclamation beside virtual threads, and prints one line of JSON
#[derive(Parser)]
struct Arguments {
    /// Carrier threads
    #[arg(value_parser = value_parser!(u8).range(1..=8))]
    carriers: u8,
    /// Virtual threads
    #[arg(value_parser = value_parser!(u8).range(1..=8))]
    virtual_threads: u8,
    /// Method bodies that the code cache has room for
    #[arg(value_parser = value_parser!(u8).range(1..=8))]
    bodies: u8,
    /// Threads to use
    #[arg(long, default_value = "1")]
    jobs: NonZeroUsize,
    /// Store every state
    #[arg(long)]
    no_reduction: bool,
    /// Whose frames the collector finds
    #[arg(long, value_enum, default_value = "all")]
    walk: Walk,
    /// Simulate this many runs instead of checking
    #[arg(long, value_name = "RUNS", conflicts_with = "no_reduction")]
    simulate: Option<u64>,
    /// The length of a simulated run
    #[arg(long, default_value = "10000", requires = "simulate")]
    steps: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Walk {
    /// Those of mounted and of parked virtual threads
    All,
    /// Only those of mounted ones, which is the fault
    Mounted,
}

id!(Carrier);
id!(VirtualThread);
id!(Body);

#[value]
#[derive(Copy)]
enum Code {
    Freed,
    Live,
    Faint,
}

/// The body that a thread's one frame runs in, if it has a frame.
type Frame = Option<Body>;

#[derive(Clone, Copy)]
struct Vm {
    halt: Cell<bool>,
    entry: Cell<Body>,
    code: Cells<Body, Code>,
    marked: Cells<Body, bool>,
    has_access: Cells<Carrier, bool>,
    running: Cells<Carrier, Frame>,
    mounted: Cells<VirtualThread, bool>,
    parked: Cells<VirtualThread, Frame>,
    no_freed_body: Property,
}

impl Vm {
    async fn serve(self, me: &mut Actor, carrier: Carrier, threads: &[VirtualThread]) {
        self.acquire_access(me, carrier).await;
        me.call(async |me| {
            let thread = me.choose("picks a virtual thread", threads).await;
            let mounted = self.mounted.at(thread);
            if mounted.compare_exchange(me, false, true).await.is_ok() {
                me.call(async |me| self.mount(me, carrier, thread).await).await;
                self.has_access.at(carrier).store(me, false).await;
                self.acquire_access(me, carrier).await;
                me.call(async |me| self.unmount(me, carrier, thread).await).await;
                mounted.store(me, false).await;
            }
        })
        .await;
        self.has_access.at(carrier).store(me, false).await;
    }

    async fn acquire_access(self, me: &mut Actor, carrier: Carrier) {
        let has_access = self.has_access.at(carrier);
        me.retry(async |me| {
            has_access.store(me, true).await;
            if !self.halt.load(me).await {
                return Retry::Done(());
            }
            has_access.store(me, false).await;
            self.halt.wait_until(me, |halt| !halt).await;
            Retry::Again
        })
        .await;
    }

    async fn mount(self, me: &mut Actor, carrier: Carrier, thread: VirtualThread) {
        let running = self.running.at(carrier);
        let Some(body) = self.parked.at(thread).update(me, |_| None).await else {
            let body = self.entry.load(me).await;
            return running.store(me, Some(body)).await;
        };
        running.store(me, Some(body)).await;
        me.ghost("returns into its frame", |tx| {
            let code = tx.get(self.code.at(body));
            ensure!(tx, self.no_freed_body, code != Code::Freed, "{body} is freed");
            Ok(())
        })
        .await;
    }

    async fn unmount(self, me: &mut Actor, carrier: Carrier, thread: VirtualThread) {
        let frame = self.running.at(carrier).update(me, |_| None).await;
        if me.choose("keeps its frame", &[false, true]).await {
            self.parked.at(thread).store(me, frame).await;
        }
    }

    async fn recompile(self, me: &mut Actor, bodies: &[Body]) {
        let install = me.call(async |me| {
            let body = me.choose("picks a place for new code", bodies).await;
            let code = self.code.at(body);
            code.compare_exchange(me, Code::Freed, Code::Live).await.ok()?;
            Some(self.entry.update(me, |_| body).await)
        });
        if let Some(old) = install.await {
            self.code.at(old).store(me, Code::Faint).await;
        }
    }

    async fn collect(self, me: &mut Actor, walk: Walk) {
        self.halt.store(me, true).await;
        for carrier in self.has_access.ids() {
            self.has_access.at(carrier).wait_until(me, |held| !held).await;
        }
        for carrier in self.running.ids() {
            me.call(async |me| self.mark(me, self.running.at(carrier)).await).await;
        }
        for thread in self.parked.ids().filter(|_| walk == Walk::All) {
            me.call(async |me| self.mark(me, self.parked.at(thread)).await).await;
        }
        for body in self.code.ids() {
            me.call(async |me| self.sweep(me, body).await).await;
        }
        self.halt.store(me, false).await;
    }

    async fn mark(self, me: &mut Actor, frame: Cell<Frame>) {
        if let Some(body) = frame.load(me).await {
            self.marked.at(body).store(me, true).await;
        }
    }

    async fn sweep(self, me: &mut Actor, body: Body) {
        if !self.marked.at(body).update(me, |_| false).await {
            let free = |code| {
                if code == Code::Faint { Code::Freed } else { code }
            };
            self.code.at(body).update(me, free).await;
        }
    }
}

fn named<I: Id>(model: &mut ModelBuilder, kind: &str, count: u8) -> Vec<I> {
    (1..=count).map(|n| model.id(format!("{kind}-{n}"))).collect()
}

fn build(arguments: &Arguments) -> Model {
    let mut model = ModelBuilder::new();
    let carriers: Vec<Carrier> = named(&mut model, "carrier", arguments.carriers);
    let threads: Vec<VirtualThread> = named(&mut model, "virtual", arguments.virtual_threads);
    let bodies: Vec<Body> = named(&mut model, "body", arguments.bodies);
    let first = bodies[0];
    let vm = Vm {
        halt: model.cell("halt", false),
        entry: model.cell("entry", first),
        code: model.cells("code", |body| if body == first { Code::Live } else { Code::Freed }),
        marked: model.cells("marked", |_| false),
        has_access: model.cells("has access", |_| false),
        running: model.cells("running", |_| None),
        mounted: model.cells("mounted", |_| false),
        parked: model.cells("parked", |_| None),
        no_freed_body: model.property(NO_FREED_BODY),
    };
    for carrier in carriers {
        let (name, threads) = (model.name(carrier).to_owned(), threads.clone());
        model.actor(name, async move |me| {
            me.forever(async |me| vm.serve(me, carrier, &threads).await).await;
        });
    }
    model.actor("compiler", async move |me| {
        me.forever(async |me| vm.recompile(me, &bodies).await).await;
    });
    let walk = arguments.walk;
    model.actor("collector", async move |me| {
        me.forever(async |me| vm.collect(me, walk).await).await;
    });
    model.build()
}

fn run(model: &Model, arguments: &Arguments) -> Report {
    let jobs = arguments.jobs;
    match arguments.simulate {
        Some(runs) => {
            let bound = StepBound::Asked(arguments.steps);
            // Shuttle is measured with its random scheduler too.
            let strategy = Strategy::Random;
            simulate(model, &Sampling { runs, strategy, bound, jobs, ..Sampling::default() })
        }
        None => {
            let reduction = !arguments.no_reduction;
            check(model, &Search { reduction, jobs, ..Search::default() })
        }
    }
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let report = run(&build(&arguments), &arguments);
    let (verdict, counterexample) = match &report.verdict {
        Verdict::Violation(counterexample) => ("violation", Some(counterexample)),
        Verdict::Verified => ("verified", None),
        Verdict::NoViolation => ("no-violation", None),
        Verdict::Incomplete(_) => ("incomplete", None),
    };
    let Arguments { carriers, virtual_threads, bodies, walk, .. } = arguments;
    let expected = (walk == Walk::Mounted).then_some(NO_FREED_BODY);
    let length = counterexample.map(|found| found.schedule.decisions.len() as u64);
    let line = json!({
        "scenario": format!("reclaim {carriers} {virtual_threads} {bodies}"),
        "case": null,
        "expected": expected.unwrap_or("pass"),
        "verdict": verdict,
        "property": report.verdict.broken_property(),
        "seed": counterexample.and_then(|found| found.seed),
        "steps": length.or(report.steps),
        "states": report.states,
    });
    println!("{line}");
    match &report.verdict {
        Verdict::Incomplete(reason) => {
            eprintln!("gave up: {reason}");
            ExitCode::from(3)
        }
        verdict if verdict.broken_property() == expected => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}
