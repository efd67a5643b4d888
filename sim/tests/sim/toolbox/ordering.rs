//! The tools order no more memory than the real ones. The other tests show that they order enough.

use vmrace_sim::MemoryModel::{self, Pso, Relaxed, Tso};
use vmrace_sim::sync::{Condvar, Mutex, Parker, RwLock, Side, Times};
use vmrace_sim::toolbox::{Child, Linearizable, Nodes, Signal};
use vmrace_sim::{Actor, ModelBuilder, id};

use super::{claim, fails_under};

#[derive(Clone, Copy, Debug)]
enum Tool {
    Spawn,
    Lock,
    LockAndUnlock,
    ReadLockAndUnlock,
    TimedWait,
    Unpark,
    Send,
    AllocateAndFree,
    Call,
}

id!(Node);

/// Where a writer's two stores, or its store and its load, can change places across `tool`.
fn reordered(tool: Tool, then_load: bool) -> Vec<MemoryModel> {
    fails_under(&|model: &mut ModelBuilder, property| {
        let (first, second) = (model.cell("first", false), model.cell("second", false));
        let child = Child::new(model, "child", async |_| {});
        let (lock, permit) = (Mutex::new(model, "lock"), Parker::new(model, "permit"));
        let (shared, changed) = (RwLock::new(model, "shared"), Condvar::new(model, "changed"));
        let signal = Signal::new(model, "signal", Times::Never);
        let nodes = Nodes::<Node>::new(model, "node", 1);
        let object = Linearizable::new(model, "object", (), |(), ()| ());
        let between = async move |me: &mut Actor| match tool {
            Tool::Spawn => child.spawn(me).await,
            Tool::Lock => lock.lock(me).await,
            Tool::LockAndUnlock => {
                lock.lock(me).await;
                lock.unlock(me).await;
            }
            Tool::ReadLockAndUnlock => {
                shared.enter(me, Side::Read).await;
                shared.exit(me).await;
            }
            Tool::TimedWait => {
                lock.lock(me).await;
                changed.wait_timeout(me, lock).await;
            }
            Tool::Unpark => permit.unpark(me).await,
            Tool::Send => signal.send(me).await,
            Tool::AllocateAndFree => {
                let node = nodes.allocate(me).await;
                nodes.free(me, node).await;
            }
            Tool::Call => object.call(me, (), async |_| ()).await,
        };
        let missed = model.ghost_cell("missed", false);
        model.actor("writer", async move |me| {
            first.store(me, true).await;
            between(me).await;
            if !then_load {
                second.store(me, true).await;
            } else if !second.load(me).await {
                missed.store(me, true).await;
            }
        });
        model.daemon("witness", async move |me| {
            if then_load {
                second.store(me, true).await;
            } else {
                second.wait_until(me, |&stored| stored).await;
            }
            me.fence().await;
            let seen = first.load(me).await;
            if then_load {
                missed.wait_until(me, |&missed| missed).await;
            }
            claim(me, property, seen).await;
        });
    })
}

#[test]
fn no_tool_is_a_fence_for_a_third_party() {
    for tool in [Tool::Spawn, Tool::AllocateAndFree, Tool::Call] {
        assert_eq!(reordered(tool, true), [Tso, Pso, Relaxed], "{tool:?}");
        assert_eq!(reordered(tool, false), [Pso, Relaxed], "{tool:?}");
    }
    // On x86 these are locked instructions.
    for tool in [Tool::Lock, Tool::LockAndUnlock] {
        assert_eq!(
            [reordered(tool, true), reordered(tool, false)],
            [[Pso, Relaxed]; 2],
            "{tool:?}"
        );
    }
    // These write memory at once, so a store buffer has to drain first.
    for tool in [Tool::ReadLockAndUnlock, Tool::Unpark, Tool::Send] {
        assert_eq!([reordered(tool, true), reordered(tool, false)], [[Relaxed]; 2], "{tool:?}");
    }
    assert_eq!(reordered(Tool::TimedWait, true), [Relaxed]);
}

#[test]
fn a_try_that_fails_acquires_nothing() {
    let failing = fails_under(&|model, property| {
        let (lock, data) = (Mutex::new(model, "lock"), model.cell("data", false));
        let relocked = model.ghost_cell("relocked", false);
        model.actor("holder", async move |me| {
            lock.lock(me).await;
            data.store(me, true).await;
            lock.unlock(me).await;
            lock.lock(me).await;
            relocked.store(me, true).await;
        });
        model.actor("rival", async move |me| {
            relocked.wait_until(me, |&relocked| relocked).await;
            let sees = lock.try_lock(me).await || data.load(me).await;
            claim(me, property, sees).await;
        });
    });
    assert_eq!(failing, [Relaxed]);
}

#[test]
fn a_park_sees_what_came_before_each_unpark_that_it_answers() {
    let failing = fails_under(&|model, property| {
        let permit = Parker::with_spurious(model, "permit", Times::Never);
        let unparks = model.ghost_cell("unparks", 0);
        let flags = ["a", "b"].map(|name| {
            let flag = model.cell(name, false);
            model.actor(name, async move |me| {
                flag.store(me, true).await;
                permit.unpark(me).await;
                unparks.update(me, |unparks| unparks + 1).await;
            });
            flag
        });
        model.actor("sleeper", async move |me| {
            unparks.wait_until(me, |&unparks| unparks == 2).await;
            permit.park(me).await;
            let sees = flags[0].load(me).await && flags[1].load(me).await;
            claim(me, property, sees).await;
        });
    });
    assert_eq!(failing, []);
}
