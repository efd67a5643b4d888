//! Programs from public reports against other checkers, each as a user would write it.

use std::collections::VecDeque;

use vmrace_sim::engine::{Search, Verdict, check};
use vmrace_sim::sync::{Condvar, Mutex, Parker, Woke};
use vmrace_sim::toolbox::{Child, LINEARIZABLE, Linearizable};
use vmrace_sim::{DEADLOCK, ModelBuilder, Obligation, Retry, Tx, View, ensure, value};

use super::MEMORIES;

/// GenMC #34: the child answers only if it sees the question, and main spins on the answer.
#[test]
fn genmc_34_main_hangs_unless_it_asks_before_it_spawns() {
    for memory in MEMORIES {
        for asks_first in [false, true] {
            let mut model = ModelBuilder::with_memory(memory);
            let (asked, answered) = (model.cell("asked", false), model.cell("answered", false));
            let child = Child::new(&mut model, "child", async move |me| {
                if asked.load(me).await {
                    answered.store(me, true).await;
                }
            });
            model.actor("main", async move |me| {
                if asks_first {
                    asked.store(me, true).await;
                }
                child.spawn(me).await;
                asked.store(me, true).await;
                me.retry(async |me| match answered.load(me).await {
                    true => Retry::Done(()),
                    false => Retry::Again,
                })
                .await;
                child.join(me).await;
            });
            match check(&model.build(), &Search::default()).verdict {
                verdict if asks_first => assert_eq!(verdict, Verdict::Verified),
                verdict => assert_eq!(verdict.broken_property(), Some(DEADLOCK)),
            }
        }
    }
}

/// loom #1: one kind of condition variable shows both an `if` round a wait and a lost notification.
#[test]
fn loom_1_a_spurious_wake_up_may_come_but_need_not() {
    let cases = [(true, true, None), (false, true, Some("ready")), (true, false, Some(DEADLOCK))];
    for (memory, (loops, notifies, broken)) in
        MEMORIES.into_iter().flat_map(|it| cases.map(|case| (it, case)))
    {
        let mut model = ModelBuilder::with_memory(memory);
        let (ready, is_ready) = (model.cell("ready", false), model.property("ready"));
        let (lock, changed) = (Mutex::new(&mut model, "lock"), Condvar::new(&mut model, "changed"));
        model.actor("waiter", async move |me| {
            lock.lock(me).await;
            me.retry(async |me| {
                if ready.load(me).await {
                    return Retry::Done(());
                }
                changed.wait(me, lock).await;
                if loops { Retry::Again } else { Retry::Done(()) }
            })
            .await;
            me.ghost("goes on", |tx| {
                ensure!(tx, is_ready, tx.get(ready), "it is not ready");
                Ok(())
            })
            .await;
            lock.unlock(me).await;
        });
        model.actor("notifier", async move |me| {
            lock.lock(me).await;
            ready.store(me, true).await;
            lock.unlock(me).await;
            if notifies {
                changed.notify_one(me).await;
            }
        });
        let verdict = check(&model.build(), &Search::default()).verdict;
        assert_eq!(verdict.broken_property(), broken);
        assert_eq!(verdict == Verdict::Verified, broken.is_none());
    }
}

/// shuttle #74: a timed wait that nobody notifies ends, and says that it timed out.
#[test]
fn shuttle_74_a_timed_wait_times_out_unless_it_is_notified() {
    for (memory, notifies) in MEMORIES.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let mut model = ModelBuilder::with_memory(memory);
        let timed_out = model.property("timed-out");
        let (lock, changed) = (Mutex::new(&mut model, "lock"), Condvar::new(&mut model, "changed"));
        model.actor("waiter", async move |me| {
            lock.lock(me).await;
            let wait = me.retry(async |me| match changed.wait_timeout(me, lock).await {
                Woke::Spuriously => Retry::Again,
                woke => Retry::Done(woke),
            });
            let woke = wait.await;
            me.ghost("asks why it woke", |tx| {
                ensure!(tx, timed_out, woke == Woke::TimedOut, "it was {woke:?}");
                Ok(())
            })
            .await;
            lock.unlock(me).await;
        });
        if notifies {
            model.actor("notifier", async move |me| changed.notify_one(me).await);
        }
        match check(&model.build(), &Search::default()).verdict {
            verdict if notifies => assert_eq!(verdict.broken_property(), Some("timed-out")),
            verdict => assert_eq!(verdict, Verdict::Verified),
        }
    }
}

/// loom #389: a store of 10 races an increment, and their parent joins both. It cannot see 1.
#[test]
fn loom_389_a_store_is_not_lost_inside_an_increment() {
    for memory in MEMORIES {
        let mut model = ModelBuilder::with_memory(memory);
        let (count, seen) = (model.cell("count", 0), model.ghost_cell("seen", 0));
        let children = [
            Child::new(&mut model, "setter", async move |me| count.store(me, 10).await),
            Child::new(&mut model, "adder", async move |me| _ = count.update(me, |n| n + 1).await),
        ];
        Child::new(&mut model, "never spawned", async move |me| count.store(me, 1).await);
        model.actor("main", async move |me| {
            for child in children {
                child.spawn(me).await;
            }
            for child in children {
                child.join(me).await;
            }
            let last = count.load(me).await;
            seen.store(me, last).await;
        });
        model.observe(move |view| view.get(seen).to_string());
        let report = check(&model.build(), &Search::default());
        assert_eq!(report.verdict, Verdict::Verified);
        assert_eq!(Vec::from_iter(report.findings.outcomes), ["10", "11"]);
    }
}

/// loom #422: a wait on a condition variable takes no permit, and a notification grants none.
#[test]
fn loom_422_a_permit_outlasts_a_wait() {
    for (memory, unparks) in MEMORIES.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let mut model = ModelBuilder::with_memory(memory);
        let (ready, permit) = (model.cell("ready", false), Parker::new(&mut model, "permit"));
        let (lock, changed) = (Mutex::new(&mut model, "lock"), Condvar::new(&mut model, "changed"));
        let child = Child::new(&mut model, "child", async move |me| {
            if unparks {
                permit.unpark(me).await;
            }
            lock.lock(me).await;
            ready.store(me, true).await;
            lock.unlock(me).await;
            changed.notify_one(me).await;
        });
        model.actor("main", async move |me| {
            child.spawn(me).await;
            lock.lock(me).await;
            me.retry(async |me| {
                if ready.load(me).await {
                    return Retry::Done(());
                }
                changed.wait(me, lock).await;
                Retry::Again
            })
            .await;
            lock.unlock(me).await;
            permit.park(me).await;
            child.join(me).await;
        });
        match check(&model.build(), &Search::default()).verdict {
            verdict if unparks => assert_eq!(verdict, Verdict::Verified),
            verdict => assert_eq!(verdict.broken_property(), Some(DEADLOCK)),
        }
    }
}

/// Lincheck #857: a put claims a slot and then fills it, so a take can find the first slot empty
/// after its own put has returned. Waiting for a claimed slot mends that.
#[test]
fn lincheck_857_a_take_must_not_answer_empty_after_its_own_put() {
    #[value]
    enum Call {
        Put(u8),
        Take,
    }
    for (memory, waits) in MEMORIES.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let mut model = ModelBuilder::with_memory(memory);
        let tail = model.cell("tail", 0_usize);
        let slots = ["slot 0", "slot 1"].map(|name| model.cell(name, None));
        let queue = Linearizable::new(&mut model, "queue", VecDeque::new(), |queue, call| {
            let &Call::Put(item) = call else { return queue.pop_front() };
            queue.push_back(item);
            None
        });
        for (name, item) in [("producer", 1), ("consumer", 2)] {
            model.actor(name, async move |me| {
                let put = queue.call(me, Call::Put(item), async |me| {
                    let slot = tail.update(me, |tail| tail + 1).await;
                    slots[slot].store_release(me, Some(item)).await;
                    None
                });
                put.await;
                if name == "consumer" {
                    let take = queue.call(me, Call::Take, async |me| {
                        if waits && tail.load(me).await > 0 {
                            slots[0].wait_until(me, Option::is_some).await;
                        }
                        slots[0].load(me).await
                    });
                    take.await;
                }
            });
        }
        match check(&model.build(), &Search::default()).verdict {
            verdict if waits => assert_eq!(verdict, Verdict::Verified),
            verdict => assert_eq!(verdict.broken_property(), Some(LINEARIZABLE)),
        }
    }
}

/// Dijkstra's EWD 840 on a ring of three, with the 192 initial states of tlaplus/Examples.
#[test]
fn ewd840_detects_termination_though_nodes_may_idle_for_ever() {
    let mut model = ModelBuilder::new();
    let active = [0, 1, 2].map(|node| model.cell(&format!("active {node}"), false));
    let black = [0, 1, 2].map(|node| model.cell(&format!("black {node}"), false));
    let token = model.cell("token's place and blackness", (0, true));
    active.iter().chain(&black).for_each(|&bit| model.initially_any(bit, [false, true]));
    model.initially_any(token, (0..3).map(|at| (at, true)));
    model.daemon("token", async move |me| {
        let pass = |tx: &mut Tx| {
            let (at, stained) = tx.get(token);
            let stained = tx.replace(black[at], false) || stained;
            tx.set(token, if at == 0 { (2, false) } else { (at - 1, stained) });
            tx.require(stained || at > 0 && !tx.get(active[at]), "a reason to move")
        };
        me.forever(async |me| me.atomic("moves on", pass).await).await;
    });
    for node in 0..3 {
        let work = move |tx: &mut Tx| {
            tx.require(tx.get(active[node]), "a message")?;
            let to = tx.choose(&[0, 1, 2])?;
            tx.set(active[to], to != node);
            tx.modify(black[node], |black| *black |= to > node);
            Ok(())
        };
        model.unfair_actor(format!("node {node}"), async move |me| {
            me.forever(async |me| me.atomic("sends a message, or rests", work).await).await;
        });
    }
    let ended = move |view: &View| active.iter().all(|&it| !view.get(it));
    let detected = move |view: &View| {
        view.get(token) == (0, false) && !view.get(black[0]) && !view.get(active[0])
    };
    let [safe, live, rests] = ["safe", "live", "rests"].map(|name| model.property(name));
    model.invariant(safe, move |v| (ended(v) || !detected(v)).then_some(()).ok_or("early".into()));
    model.leads_to(live, "unnoticed", move |v| Obligation::pending_if(ended(v) && !detected(v)));
    model.leads_to(rests, "it goes on", move |v| Obligation::pending_if(!ended(v)));
    let (model, search) = (model.build(), Search { reduction: false, ..Search::default() });
    let report = check(&model.checking(|name| name != "rests"), &search);
    // TLC's 302, and the state before one is chosen.
    assert_eq!((report.verdict, report.states), (Verdict::Verified, Some(303)));
    // With no loop in it, this execution ends while a node could still step.
    let Verdict::Violation(idle) = check(&model, &search).verdict else { panic!("they all rest") };
    assert_eq!((&*idle.property, idle.schedule.loop_start), ("rests", None));
}
