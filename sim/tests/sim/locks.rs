//! Monitors, the reader-writer lock, and what a deadlock report says of them.

use vmrace_sim::engine::Verdict;
use vmrace_sim::sync::{Monitor, RwLock, Side, WakeUp};
use vmrace_sim::{ActorId, Cell, DEADLOCK, Id, Model, ModelBuilder};

use crate::support::{ENGINES, EXHAUSTIVE, fault, outcomes, violation};

/// A model whose outcome is the text in a cell.
fn with_log() -> (ModelBuilder, Cell<String>) {
    let mut model = ModelBuilder::new();
    let log = model.ghost_cell("log", String::new());
    model.observe(move |view| view.get(log));
    (model, log)
}

#[test]
fn a_monitor_is_held_until_its_last_exit() {
    let (mut model, log) = with_log();
    let monitor = Monitor::new(&mut model, "monitor");
    for name in ["a", "b"] {
        model.actor(name, async move |me| {
            monitor.enter(me).await;
            monitor.enter(me).await;
            for _ in 0..2 {
                log.update(me, |log| log + name).await;
                monitor.exit(me).await;
            }
        });
    }
    assert_eq!(outcomes(&model.build()), ["aabb", "bbaa"]);
}

#[test]
fn trying_to_enter_fails_only_while_another_holds_it() {
    let (mut model, log) = with_log();
    let monitor = Monitor::new(&mut model, "monitor");
    for name in ["a", "b"] {
        model.actor(name, async move |me| {
            if monitor.try_enter(me).await {
                log.update(me, |log| log + name).await;
                monitor.exit(me).await;
            }
        });
    }
    assert_eq!(outcomes(&model.build()), ["a", "ab", "b", "ba"]);
}

#[derive(Clone, Copy)]
enum Notify {
    One,
    All,
}

/// Two waiters, two levels deep in the monitor, are notified once both are asleep.
fn woken(notify: Notify) -> Vec<String> {
    let (mut model, log) = with_log();
    let (monitor, asleep) = (Monitor::new(&mut model, "monitor"), model.cell("asleep", 0));
    for name in ["a", "b"] {
        model.daemon(name, async move |me| {
            monitor.enter(me).await;
            monitor.enter(me).await;
            asleep.update(me, |asleep| asleep + 1).await;
            monitor.wait(me, WakeUp::Notified).await;
            monitor.exit(me).await;
            log.update(me, |log| log + name).await;
            monitor.exit(me).await;
        });
    }
    model.actor("notifier", async move |me| {
        asleep.wait_until(me, |&asleep| asleep == 2).await;
        monitor.enter(me).await;
        match notify {
            Notify::One => monitor.notify_one(me).await,
            Notify::All => monitor.notify_all(me).await,
        }
        log.update(me, |log| log + "!").await;
        monitor.exit(me).await;
    });
    outcomes(&model.build())
}

#[test]
fn notify_one_wakes_any_one_waiter_after_the_notifier_has_left() {
    assert_eq!(woken(Notify::One), ["!a", "!b"]);
}

#[test]
fn notify_all_wakes_every_waiter_in_any_order() {
    assert_eq!(woken(Notify::All), ["!ab", "!ba"]);
}

fn unguarded_wait(wake_up: WakeUp) -> Model {
    let mut model = ModelBuilder::new();
    let monitor = Monitor::new(&mut model, "monitor");
    model.actor("waiter", async move |me| {
        monitor.enter(me).await;
        monitor.wait(me, wake_up).await;
        monitor.exit(me).await;
    });
    model.actor("notifier", async move |me| {
        monitor.enter(me).await;
        monitor.notify_all(me).await;
        monitor.exit(me).await;
    });
    model.build()
}

#[test]
fn a_lost_notification_is_a_deadlock_without_a_cycle() {
    for engine in ENGINES {
        let (_, deadlock) = violation(engine, &unguarded_wait(WakeUp::Notified));
        let [waiter] = &deadlock.waiters[..] else {
            panic!("{deadlock:?}");
        };
        assert_eq!((waiter.actor.index(), &*waiter.reason), (0, "a notification"));
        assert_eq!((&*deadlock.property, &deadlock.cycle[..]), (DEADLOCK, &[][..]));
    }
}

#[test]
fn a_timeout_makes_up_for_a_lost_notification() {
    for engine in EXHAUSTIVE {
        assert_eq!(engine(&unguarded_wait(WakeUp::AnyTime)).verdict, Verdict::Verified);
    }
}

#[test]
fn a_deadlock_says_who_waits_where_for_whom() {
    let mut model = ModelBuilder::new();
    let forks = ["first", "second", "third"].map(|name| Monitor::new(&mut model, name));
    let second_lock_line = line!() + 5;
    for seat in 0..3 {
        let (left, right) = (forks[seat], forks[(seat + 1) % 3]);
        model.actor(format!("philosopher-{seat}"), async move |me| {
            left.enter(me).await;
            right.enter(me).await;
            right.exit(me).await;
            left.exit(me).await;
        });
    }
    let (model, actor) = (model.build(), ActorId::new);
    for engine in ENGINES {
        let (trace, deadlock) = violation(engine, &model);
        assert_eq!(trace.steps.len() % 4, 3);
        assert_eq!(deadlock.cycle, [0, 1, 2].map(actor));
        let waits = deadlock
            .waiters
            .iter()
            .map(|waiter| (&*waiter.step, waiter.holder, waiter.source.line));
        let expected = [("locks second", 1), ("locks third", 2), ("locks first", 0)];
        assert_eq!(
            Vec::from_iter(waits),
            expected.map(|(step, holder)| (step, Some(actor(holder)), second_lock_line))
        );
    }
}

#[test]
fn unlocking_what_is_not_held_is_a_fault_of_the_model() {
    let mut model = ModelBuilder::new();
    let monitor = Monitor::new(&mut model, "table");
    model.actor("thief", async move |me| monitor.exit(me).await);
    let model = model.build();
    for engine in ENGINES {
        assert_eq!(fault(engine, &model), "thief unlocks table without holding it");
    }
}

/// How two holders of these sides can overlap.
fn overlaps(sides: [Side; 2]) -> Vec<String> {
    let (mut model, log) = with_log();
    let lock = RwLock::new(&mut model, "lock");
    for (name, side) in ["a", "b"].into_iter().zip(sides) {
        model.actor(name, async move |me| {
            lock.enter(me, side).await;
            log.update(me, |log| log + "(").await;
            log.update(me, |log| log + ")").await;
            lock.exit(me).await;
        });
    }
    outcomes(&model.build())
}

#[test]
fn readers_share_and_a_writer_is_alone() {
    assert_eq!(overlaps([Side::Read, Side::Read]), ["(())", "()()"]);
    assert_eq!(overlaps([Side::Read, Side::Write]), ["()()"]);
    assert_eq!(overlaps([Side::Write, Side::Write]), ["()()"]);
}

fn nested(outer: Side, inner: Side) -> Model {
    let (mut model, _) = with_log();
    let lock = RwLock::new(&mut model, "lock");
    model.actor("thread", async move |me| {
        lock.enter(me, outer).await;
        lock.enter(me, inner).await;
        lock.exit(me).await;
        lock.exit(me).await;
    });
    model.build()
}

#[test]
fn a_writer_may_lock_again_but_a_reader_that_upgrades_waits_for_itself() {
    assert_eq!(outcomes(&nested(Side::Write, Side::Write)), [""]);
    for engine in ENGINES {
        let (_, deadlock) = violation(engine, &nested(Side::Read, Side::Write));
        assert_eq!(deadlock.cycle, [ActorId::new(0)]);
    }
}
