//! Mutexes, condition variables, parking, and why a wait ended.

use vmrace_sim::ProtectionKind::{Lock, Store, Wait};
use vmrace_sim::sync::{Condvar, Monitor, Mutex, Mutexes, Parker, Parkers, Times, WakeUp, Woke};
use vmrace_sim::{Actor, DEADLOCK, ModelBuilder, Property, Retry, id};

use super::{CLAIM, MEMORIES, breaks, build, claim, fails_under, mutants, passes, story};
use crate::support::outcomes;

#[test]
fn a_mutex_guards_a_counter_and_is_not_reentrant() {
    for memory in MEMORIES {
        let model = build(memory, &|model, _| {
            let (lock, count) = (Mutex::new(model, "lock"), model.cell("count", 0));
            for name in ["a", "b"] {
                model.actor(name, async move |me| {
                    lock.lock(me).await;
                    let seen = count.load(me).await;
                    count.store(me, seen + 1).await;
                    lock.unlock(me).await;
                });
            }
            model.observe(move |view| view.get(count).to_string());
        });
        assert_eq!(outcomes(&model), ["2"]);
    }
    breaks(DEADLOCK, &|model, property| {
        let lock = Mutex::new(model, "lock");
        model.actor("a", async move |me| {
            let tries = [lock.try_lock(me).await, lock.try_lock(me).await];
            claim(me, property, tries == [true, false]).await;
            lock.lock(me).await;
        });
    });
}

#[test]
fn each_id_has_a_mutex_and_a_permit_of_its_own() {
    id!(Thread);
    breaks(DEADLOCK, &|model, property| {
        let [a, b] = ["a", "b"].map(|name| model.id::<Thread>(name));
        let locks = Mutexes::new(model, "lock");
        let permits = Parkers::with_spurious(model, "permit", Times::Never);
        model.actor("main", async move |me| {
            let both = locks.at(a).try_lock(me).await && locks.at(b).try_lock(me).await;
            claim(me, property, both).await;
            permits.at(a).unpark(me).await;
            permits.at(b).park(me).await;
        });
    });
}

#[derive(Clone, Copy, PartialEq)]
enum Slip {
    None,
    WaitsOnce,
    ForgetsToWake,
}

fn guarded_wait(slip: Slip) -> impl Fn(&mut ModelBuilder, Property) {
    move |model, property| {
        let (lock, ready) = (Mutex::new(model, "lock"), model.cell("ready", false));
        let changed = Condvar::with_spurious(model, "changed", Times::AtMost(1));
        model.actor("waiter", async move |me| {
            lock.lock(me).await;
            me.retry(async |me| {
                if ready.load(me).await {
                    return Retry::Done(());
                }
                changed.wait(me, lock).await;
                if slip == Slip::WaitsOnce { Retry::Done(()) } else { Retry::Again }
            })
            .await;
            let ready = ready.load(me).await;
            claim(me, property, ready).await;
            lock.unlock(me).await;
        });
        model.actor("notifier", async move |me| {
            lock.lock(me).await;
            ready.store(me, true).await;
            if slip != Slip::ForgetsToWake {
                changed.notify_one(me).await;
            }
            lock.unlock(me).await;
        });
    }
}

#[test]
fn a_condition_variable_needs_its_loop_and_its_notification() {
    passes(&guarded_wait(Slip::None));
    breaks(CLAIM, &guarded_wait(Slip::WaitsOnce));
    breaks(DEADLOCK, &guarded_wait(Slip::ForgetsToWake));
    let hang = story(&guarded_wait(Slip::ForgetsToWake));
    assert_eq!(hang.last().unwrap(), "waiter awaits a notification");
    assert_eq!(
        story(&guarded_wait(Slip::WaitsOnce))[2..5],
        [
            "waiter starts to wait on changed",
            "waiter wakes spuriously on changed",
            "waiter relocks lock"
        ]
    );
}

#[test]
fn mutation_takes_a_lock_a_wait_and_a_notification_away() {
    let fates = [Lock, Wait, Lock, Store, Store].map(|kind| (kind, DEADLOCK.to_owned()));
    assert_eq!(mutants(&guarded_wait(Slip::None)), fates);
}

fn parking(slip: Slip) -> impl Fn(&mut ModelBuilder, Property) {
    move |model, property| {
        let (data, permit) =
            (model.cell("data", 0), Parker::with_spurious(model, "permit", Times::AtMost(1)));
        model.actor("sleeper", async move |me| {
            me.retry(async |me| {
                let woke = permit.park(me).await;
                let done = woke == Woke::Notified || slip == Slip::WaitsOnce;
                if done { Retry::Done(()) } else { Retry::Again }
            })
            .await;
            let seen = data.load(me).await;
            claim(me, property, seen == 1).await;
        });
        model.actor("waker", async move |me| {
            data.store(me, 1).await;
            if slip != Slip::ForgetsToWake {
                permit.unpark(me).await;
            }
        });
    }
}

#[test]
fn a_park_sees_what_came_before_its_unpark_but_may_not_wait_for_it() {
    passes(&parking(Slip::None));
    breaks(CLAIM, &parking(Slip::WaitsOnce));
    breaks(DEADLOCK, &parking(Slip::ForgetsToWake));
    assert_eq!(story(&parking(Slip::ForgetsToWake)).last().unwrap(), "sleeper awaits an unpark");
    let fates = [(Wait, DEADLOCK), (Store, CLAIM), (Store, DEADLOCK)];
    assert_eq!(mutants(&parking(Slip::None)), fates.map(|(kind, fate)| (kind, fate.to_owned())));
}

/// The reasons for which `wait`, given a monitor and a parker that nobody else uses, can end.
fn reasons(
    wait: impl AsyncFn(&mut Actor, Monitor, Parker) -> Woke + Send + Sync + 'static,
) -> Vec<String> {
    let mut model = ModelBuilder::new();
    let (monitor, permit) =
        (Monitor::new(&mut model, "monitor"), Parker::new(&mut model, "permit"));
    let reason = model.ghost_cell("reason", None);
    model.daemon("waiter", async move |me| {
        monitor.enter(me).await;
        let woke = wait(me, monitor, permit).await;
        reason.store(me, Some(woke)).await;
    });
    model.observe(move |view| view.get(reason).map_or("-".into(), |woke| format!("{woke:?}")));
    outcomes(&model.build())
}

#[test]
fn a_timeout_must_come_and_a_spurious_wake_up_need_not() {
    let on_monitor = |wake_up| reasons(async move |me, it, _| it.wait_why(me, wake_up).await);
    assert_eq!(on_monitor(WakeUp::Notified), ["-"]);
    assert_eq!(on_monitor(WakeUp::Spurious), ["-", "Spuriously"]);
    assert_eq!(on_monitor(WakeUp::AnyTime), ["TimedOut"]);
    let second_park = reasons(async |me, _, permit| {
        permit.unpark(me).await;
        permit.unpark(me).await;
        assert_eq!(permit.park(me).await, Woke::Notified);
        permit.park_timeout(me).await
    });
    assert_eq!(second_park, ["Spuriously", "TimedOut"]);
}

#[test]
fn a_wait_can_time_out_and_find_its_condition_met() {
    let program = |model: &mut ModelBuilder, property| {
        let (lock, ready) = (Mutex::new(model, "lock"), model.cell("ready", false));
        let changed = Condvar::with_spurious(model, "changed", Times::Never);
        model.actor("waiter", async move |me| {
            lock.lock(me).await;
            if !ready.load(me).await && changed.wait_timeout(me, lock).await == Woke::TimedOut {
                let ready = ready.load(me).await;
                claim(me, property, !ready).await;
            }
            lock.unlock(me).await;
        });
        model.actor("notifier", async move |me| {
            lock.lock(me).await;
            ready.store(me, true).await;
            changed.notify_all(me).await;
            lock.unlock(me).await;
        });
    };
    assert_eq!(fails_under(&program), MEMORIES);
    assert!(story(&program).contains(&"waiter times out on changed".to_owned()));
}
