//! The Rust names that the docs of 0.1.0 showed, each in a model that runs.

use vmrace::models::openj9::{CycleOutcome, OpenJ9, ReclamationWalk, Walk};
use vmrace::scenario::{Engine, Overrides, ScenarioFile};
use vmrace::search::Search as Searcher;
use vmrace::sim::engine::{Search, Verdict, check};
use vmrace::sim::sync::{Monitor, RwLock, Side, WakeUp};
use vmrace::sim::{
    Actor, ActorId, Flow, IdSet, Member, MemoryModel, ModelBuilder, Obligation, Retry, ensure, id,
    note, say, value,
};

#[value]
#[derive(Copy)]
enum Stack {
    Parked,
    Mounted,
}

id!(BodyId);

#[test]
fn the_single_steps_and_the_loops() {
    for memory in [MemoryModel::Sc, MemoryModel::Tso, MemoryModel::Pso] {
        let mut model = ModelBuilder::with_memory(memory);
        let (stack, count) = (model.cell("stack", Stack::Parked), model.cell("count", 0_u8));
        let counted = model.property("counted");
        model.actor("only", async move |me: &mut Actor| {
            let mount = async |me: &mut Actor| {
                stack.compare_exchange(me, Stack::Parked, Stack::Mounted).await.into()
            };
            me.retry(mount).await;
            stack.store(me, Stack::Parked).await;
            me.store_fence().await;
            count.store_release(me, 1).await;
            me.fence().await;
            me.fence_everywhere().await;
            stack.wait_until(me, |&stack| stack == Stack::Parked).await;
            me.retry(async |_| Retry::Done(())).await;
            let rounds = me.choose("picks its rounds", &[1_u8, 2]).await;
            me.repeat(rounds, async |me, left| {
                count.update(me, |count| count + 1).await;
                if left == 1 { Flow::Break(()) } else { Flow::Continue(left - 1) }
            })
            .await;
            let seen = me.call(async |me| count.load(me).await).await;
            me.ghost("judges", |tx| {
                ensure!(tx, counted, seen == rounds + 1, "it counted {seen}");
                Ok(())
            })
            .await;
        });
        vmrace::assert_verified(&model.build());
    }
}

#[test]
fn the_insides_of_a_step_and_the_properties() {
    let mut model = ModelBuilder::new();
    let bodies = ["A.m", "B.m"].map(|name| model.id::<BodyId>(name));
    let frees = model.cells("frees", |_: BodyId| 0_u8);
    let was_freed = model.ghost_cells("was freed", |_: BodyId| false);
    let faint = model.cell("faint", IdSet::from_iter(bodies));
    let left = model.ghost_cell("left", bodies.len());
    let (once, in_the_end) = (model.property("freed-once"), model.property("freed-in-the-end"));
    let (kept, cost) = (model.witness("kept"), model.counter("visits"));
    model.invariant(once, move |view| match view.peek(faint).len() == view.get(left) {
        true => Ok(()),
        false => Err("a body is lost".to_owned()),
    });
    model.invariant_for_each(once, bodies, move |view, body| match view.get(frees.at(body)) {
        0 | 1 => Ok(()),
        _ => Err(format!("{body} is freed twice")),
    });
    model.leads_to(in_the_end, "a body stays", move |view| match view.get(left) {
        0 => Obligation::Met,
        _ => Obligation::Pending,
    });
    let sweep = async move |me: &mut Actor| {
        let step = me.atomic("sweeps", |tx| {
            if tx.get(left) == 0 {
                return tx.block("a faint body");
            }
            let body = tx.choose_member(faint, "a faint body")?;
            let is_new = !tx.replace(was_freed.at(body), true);
            tx.require(is_new, "another body")?;
            if tx.get(frees.at(body)) > 0 {
                return tx.exceed("frees");
            }
            tx.remove(faint, body);
            if tx.maybe() {
                tx.insert(faint, body);
                tx.set(was_freed.at(body), false);
                tx.reach(kept);
                return Ok(());
            }
            say!(tx, "frees {body}");
            note!(tx, "it had no frames");
            let visits = tx.choose(&[1, 2])?;
            tx.count(cost, visits);
            tx.modify(frees.at(body), |frees| *frees += 1);
            tx.modify(left, |left| *left -= 1);
            Ok(())
        });
        step.acquire().fair().await;
    };
    let sweepers: [ActorId; 2] =
        ["left", "right"].map(|name| model.daemon(name, async move |me| me.forever(sweep).await));
    model.symmetric(sweepers.map(Member::of));
    let report = check(&model.build(), &Search::default());
    assert_eq!(report.verdict, Verdict::Verified);
    assert!(report.findings.witnesses.contains("kept"));
}

#[test]
fn the_locks() {
    let mut model = ModelBuilder::new();
    let (monitor, lock) = (Monitor::new(&mut model, "monitor"), RwLock::new(&mut model, "lock"));
    let is_ready = model.cell("ready", false);
    for (name, wake_up) in [("patient", WakeUp::Notified), ("restless", WakeUp::AnyTime)] {
        model.actor(name, async move |me| {
            if !monitor.try_enter(me).await {
                monitor.enter(me).await;
            }
            if !is_ready.load(me).await {
                monitor.wait(me, wake_up).await;
            }
            monitor.exit(me).await;
        });
    }
    model.actor("notifier", async move |me| {
        lock.enter(me, Side::Write).await;
        monitor.enter(me).await;
        is_ready.store(me, true).await;
        monitor.notify_one(me).await;
        monitor.notify_all(me).await;
        monitor.exit(me).await;
        lock.exit(me).await;
    });
    vmrace::assert_verified(&model.build());
}

struct MountedOnly;

impl ReclamationWalk for MountedOnly {
    fn at_cycle_end(&self, walk: &mut Walk, _: CycleOutcome) {
        for thread in walk.threads() {
            walk.walk_thread(thread);
            if let Some(mounted) = walk.current_continuation(thread) {
                walk.walk_continuation(mounted);
            }
        }
        walk.flush_buffers();
        walk.listed_continuations();
        walk.reclaim();
    }
}

#[test]
fn a_reclamation_walk_of_ones_own() {
    let vm: OpenJ9 =
        OpenJ9::default().with_reclamation("mounted-only", "An experiment.", MountedOnly);
    let catalog = vmrace::models::catalog().with(vm);
    let protocols = vec![("reclamation".to_owned(), "mounted-only".to_owned())];
    let file = ScenarioFile::read("scenarios/openj9/15939-parked-frame.toml").unwrap();
    let case =
        file.cases(&catalog, &Overrides { protocols, ..Overrides::default() }).unwrap().remove(0);
    let report = Searcher::new(Engine::Check).report(&case, &case.build(&catalog).unwrap());
    assert_eq!(report.verdict.broken_property(), Some("no-freed-frame"));
}
