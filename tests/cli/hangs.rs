//! How a hang is told: everyone who is left, what for, and who could have given it.

use crate::sandbox::Sandbox;
use crate::stories::{assert_has, diagnosed, trace, words};
use vmrace::sim::engine::{Search, Verdict, check};
use vmrace::sim::sync::{Monitor, WakeUp};
use vmrace::sim::{ModelBuilder, Obligation, Retry};
use vmrace::story::{Detail, tell, tell_in};

/// The story of what the checker finds.
fn checked(model: ModelBuilder) -> Vec<String> {
    let model = model.build();
    let Verdict::Violation(found) = check(&model, &Search::default()).verdict else {
        panic!("nothing is broken");
    };
    words(&tell(&diagnosed(&model, &found.schedule)))
}

#[test]
fn a_deadlock_says_who_waits_for_what() {
    let mut model = ModelBuilder::new();
    let (a, b) = (Monitor::new(&mut model, "a"), Monitor::new(&mut model, "b"));
    for (name, first, second) in [("late", a, b), ("left", a, b), ("right", b, a)] {
        model.actor(name, async move |me| {
            first.enter(me).await;
            second.enter(me).await;
            second.exit(me).await;
            first.exit(me).await;
        });
    }
    assert_eq!(
        words(&tell(&trace(model, &[1, 2], None))),
        [
            "deadlock: no thread can take a step",
            "1 left locks a",
            "* 2 right locks b",
            "and then, stuck for ever at:",
            "> left locks b",
            "waits for the lock, blocked by right since step 2",
            "> right locks a",
            "waits for the lock, blocked by left since step 1",
            "late locks a",
            "waits for the lock, blocked by left since step 1",
            "left waits for right, which waits for left.",
            "The last chance to avoid this is at step 2. These would have had to go first:",
            "left locks b",
            "left unlocks b",
        ]
    );
}

/// The daemon tests for work outside the lock.
#[test]
fn a_lost_wake_up_names_the_daemon_its_wait_and_the_early_notification() {
    let mut model = ModelBuilder::new();
    let queue = Monitor::new(&mut model, "queue");
    let (asked, done) = (model.cell("asked", false), model.cell("done", false));
    let sheep = model.cell("sheep", 0_u8);
    model.daemon("compiler", async move |me| {
        if !asked.load(me).await {
            queue.enter(me).await;
            queue.wait(me, WakeUp::Notified).await;
            queue.exit(me).await;
        }
        done.store(me, true).await;
    });
    model.actor("client", async move |me| {
        asked.store(me, true).await;
        queue.enter(me).await;
        queue.notify_all(me).await;
        queue.exit(me).await;
        done.wait_until(me, |&done| done).await;
    });
    model.actor("idler", async move |me| _ = sheep.update(me, |count| count + 1).await);
    let story = words(&tell(&trace(model, &[0, 1, 2, 1, 1, 1, 0, 0], None)));
    assert_has(
        &story,
        &[
            "1 compiler loads asked = false",
            "* 4 client locks queue",
            "5 client notifies all on queue",
            "8 compiler starts to wait on queue",
            "> compiler wakes and relocks queue",
            "a daemon, which waits for a notification on queue, since step 8",
            "it tested nothing between taking the lock and waiting",
            "client's wake-up in step 5 came too early",
            "> client waits on done",
            "it watches done = false (since the start)",
            "in other runs compiler stores done = true",
            "The last chance to avoid this is at step 4.",
            "compiler locks queue",
        ],
    );
    assert!(story.iter().all(|line| !line.contains("idler")), "{story:#?}");
}

#[test]
fn a_wake_up_that_is_never_sent_shows_the_store_that_lacks_it() {
    let mut model = ModelBuilder::new();
    let (gate, open) = (Monitor::new(&mut model, "gate"), model.cell("open", false));
    model.actor("sleeper", async move |me| {
        gate.enter(me).await;
        if !open.load(me).await {
            gate.wait(me, WakeUp::Notified).await;
        }
        gate.exit(me).await;
    });
    model.actor("opener", async move |me| open.store(me, true).await);
    assert_has(
        &words(&tell(&trace(model, &[0, 0, 0, 1], None))),
        &[
            "* 2 sleeper loads open = false",
            "4 opener stores open = true",
            "it tested what is now open = true (since step 4)",
            "no wake-up comes after that",
            "opener last used open, in step 4; it has ended",
        ],
    );
}

#[test]
fn an_endless_spin_names_the_thread_that_its_lock_keeps_out() {
    let mut model = ModelBuilder::new();
    let (lock, ready) = (Monitor::new(&mut model, "lock"), model.cell("ready", false));
    model.actor("spinner", async move |me| {
        lock.enter(me).await;
        me.retry(async |me| if ready.load(me).await { Retry::Done(()) } else { Retry::Again })
            .await;
        lock.exit(me).await;
    });
    model.actor("setter", async move |me| {
        lock.enter(me).await;
        ready.store(me, true).await;
        lock.exit(me).await;
    });
    assert_has(
        &checked(model),
        &[
            "* 1 spinner locks lock",
            "and then, again and again for ever:",
            "2 spinner loads ready = false",
            "and back to step 2.",
            "spins, and gets nowhere",
            "it keeps reading ready = false (since the start)",
            "in other runs setter stores ready = true",
            "> setter locks lock",
            "waits for the lock, blocked by spinner since step 1",
            "The last chance to avoid this is at step 1. These would have had to go first:",
            "setter locks lock",
        ],
    );
}

#[test]
fn a_loop_is_told_apart_from_the_way_into_it() {
    let mut model = ModelBuilder::new();
    let (asked, served) = (model.cell("asked", false), model.property("served"));
    let spinning = model.cell("spinning", false);
    model.leads_to(served, "nobody answers", move |view| Obligation::pending_if(view.get(asked)));
    model.actor("client", async move |me| asked.store(me, true).await);
    model.actor("server", async move |me| {
        me.forever(async |me| _ = spinning.update(me, |it| !it).await).await;
    });
    assert_eq!(
        words(&tell(&trace(model, &[0, 1, 1], Some(1)))),
        [
            "served is broken: nobody answers",
            "1 client stores asked = true",
            "and then, again and again for ever:",
            "2 server updates spinning to true",
            "3 server updates spinning to false",
            "and back to step 2.",
            "All the while:",
            "server updates spinning",
            "goes on with its rounds",
            "asked = true since step 1",
            "No order of the threads avoids a failure.",
        ]
    );
}

#[test]
fn a_parked_virtual_thread_is_named_and_the_busy_ones_are_left_out() {
    let sandbox = Sandbox::new();
    let scenario = r#"
        model = "openj9"
        expect = "deadlock"
        threads = [
            { kind = "virtual", name = "busy", count = 30, run = ["call A.m", "yield", "return"] },
            { kind = "virtual", name = "waiter", run = ["await a", "signal b"] },
            { kind = "platform", name = "main", run = ["await b", "signal a"] },
        ]
    "#;
    sandbox.write("parked.toml", scenario);
    let story = words(&sandbox.vmrace("run parked.toml --no-shrink").exits(0).out);
    assert_has(
        &story,
        &[
            "unmounts waiter",
            "> main awaits a signal",
            "it watches signal[b] = false",
            "waits for a virtual thread to run",
            "waiter (last seen in step",
            "watching signal[a] = false",
        ],
    );
    assert!(story.iter().all(|line| !line.contains("busy")), "{story:#?}");
}

#[test]
fn many_threads_at_one_line_are_named_together() {
    let mut model = ModelBuilder::new();
    let go = model.cell("go", false);
    for number in 1..=20 {
        model.actor(format!("t{number}"), async move |me| go.wait_until(me, |&go| go).await);
    }
    let trace = trace(model, &[], None);
    let rest = "and at the same place: t5, t6, t7, t8, t9, t10, t11, t12, and 8 others";
    assert_has(&words(&tell(&trace)), &["> t4 waits on go", rest]);
    assert_has(&words(&tell_in(Detail::Full, &trace)), &["> t20 waits on go"]);
}
