//! Signal handlers.

use vmrace_sim::ProtectionKind::{Lock, Store, Wait};
use vmrace_sim::sync::{Mutex, Times};
use vmrace_sim::toolbox::{Child, Signal};
use vmrace_sim::{Actor, DEADLOCK, MemoryModel, ModelBuilder, Property};

use super::{CLAIM, breaks, build, claim, fails_under, mutants, passes, story};
use crate::support::outcomes;

/// A profiler reads a frame that its thread is building, with no fence anywhere.
fn profiled(blocks: bool) -> impl Fn(&mut ModelBuilder, Property) {
    move |model, property| {
        let (pc, sp) = (model.cell("pc", 0), model.cell("sp", 0));
        let signal = Signal::new(model, "SIGPROF", Times::AtMost(1));
        let thread = model.actor("worker", async move |me| {
            if blocks {
                signal.block(me).await;
            }
            pc.store(me, 1).await;
            sp.store(me, 1).await;
            signal.unblock(me).await;
        });
        signal.handle(model, thread, async move |me| {
            let whole = pc.load(me).await == sp.load(me).await;
            claim(me, property, whole).await;
        });
    }
}

#[test]
fn a_handler_comes_between_any_two_steps_unless_it_is_blocked() {
    passes(&profiled(true));
    breaks(CLAIM, &profiled(false));
    let fates = [Lock, Store, Store].map(|kind| (kind, CLAIM.to_owned()));
    assert_eq!(mutants(&profiled(true)), fates);
    assert_eq!(
        story(&profiled(false))[..2],
        ["worker stores pc = 1", "worker's SIGPROF handler interrupts worker"]
    );
}

#[test]
fn a_handler_that_takes_its_threads_lock_waits_for_its_thread() {
    let program = |model: &mut ModelBuilder, _| {
        let (lock, signal) =
            (Mutex::new(model, "lock"), Signal::new(model, "SIGPROF", Times::AtMost(1)));
        let body = async move |me: &mut Actor| {
            lock.lock(me).await;
            lock.unlock(me).await;
        };
        let thread = model.actor("worker", body);
        signal.handle(model, thread, body);
    };
    breaks(DEADLOCK, &program);
    assert_eq!(
        story(&program)[2..],
        ["worker awaits a signal handler to return", "worker's SIGPROF handler awaits the lock"]
    );
}

fn woken_by_its_handler(unsent: Times, sends: bool) -> impl Fn(&mut ModelBuilder, Property) {
    move |model, property| {
        let (request, answer) = (model.cell("request", 0), model.cell("answer", None));
        let signal = Signal::new(model, "SIGUSR2", unsent);
        let thread = model.actor("target", async move |me| {
            answer.wait_until(me, Option::is_some).await;
            let seen = answer.load(me).await;
            claim(me, property, seen == Some(sends.into())).await;
        });
        signal.handle(model, thread, async move |me| {
            let requested = request.load(me).await;
            answer.store(me, Some(requested)).await;
        });
        if sends {
            model.actor("sender", async move |me| {
                request.store(me, 1).await;
                signal.send(me).await;
            });
        }
    }
}

#[test]
fn a_signal_reaches_a_blocked_thread_but_only_one_that_is_sent_is_sure_to() {
    let sent = woken_by_its_handler(Times::Never, true);
    passes(&sent);
    breaks(DEADLOCK, &woken_by_its_handler(Times::AtMost(1), false));
    let fates = [(Wait, CLAIM), (Store, DEADLOCK), (Store, CLAIM), (Store, DEADLOCK)];
    assert_eq!(mutants(&sent), fates.map(|(kind, fate)| (kind, fate.to_owned())));
}

#[test]
fn handlers_nest_and_may_never_run() {
    let model = build(MemoryModel::Sc, &|model, _| {
        let log = model.ghost_cell("log", String::new());
        let thread = model.actor("worker", async |_| {});
        for brackets in [["(", ")"], ["[", "]"]] {
            Signal::new(model, brackets[0], Times::AtMost(1)).handle(
                model,
                thread,
                async move |me| {
                    for bracket in brackets {
                        log.update(me, |log| log + bracket).await;
                    }
                },
            );
        }
        model.observe(move |view| view.get(log));
    });
    assert_eq!(outcomes(&model), ["", "()", "()[]", "([])", "[()]", "[]", "[]()"]);
}

#[test]
fn a_child_takes_signals_only_between_its_spawn_and_its_join() {
    let program = |model: &mut ModelBuilder, property| {
        let alive = model.cell("alive", false);
        let child = Child::new(model, "child", async |_| {});
        Signal::new(model, "SIGPROF", Times::Any).handle(model, child.id(), async move |me| {
            let alive = alive.load(me).await;
            claim(me, property, alive).await;
        });
        model.actor("parent", async move |me| {
            alive.store(me, true).await;
            child.spawn(me).await;
            child.join(me).await;
            alive.store(me, false).await;
        });
    };
    assert_eq!(fails_under(&program), []);
}

#[test]
fn a_handlers_fence_is_its_threads_fence() {
    let program = |model: &mut ModelBuilder, property| {
        let (data, done) = (model.cell("data", 0), model.ghost_cell("done", false));
        let signal = Signal::new(model, "SIGUSR2", Times::AtMost(1));
        let thread = model.actor("worker", async move |me| data.store(me, 1).await);
        signal.handle(model, thread, async move |me| {
            if data.load(me).await == 1 {
                me.fence().await;
                done.store(me, true).await;
            }
        });
        model.daemon("reader", async move |me| {
            done.wait_until(me, |&done| done).await;
            me.fence().await;
            let seen = data.load(me).await;
            claim(me, property, seen == 1).await;
        });
    };
    assert_eq!(fails_under(&program), []);
}
