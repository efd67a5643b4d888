//! Allocated nodes.

use vmrace_sim::MemoryModel::{Pso, Relaxed, Sc};
use vmrace_sim::engine::{GaveUp, Verdict};
use vmrace_sim::sync::Mutex;
use vmrace_sim::toolbox::{NO_USE_AFTER_FREE, Nodes};
use vmrace_sim::{Id, ModelBuilder, Order, Property, ProtectionKind, id};

use super::{CLAIM, breaks, build, claim, fails_under, mutants, passes, story};
use crate::support::{CHECKER, violation};

id!(Node);

#[derive(Clone, Copy, PartialEq)]
enum Handover {
    Released,
    Unordered,
    NotAwaited,
}

fn handed_over(handover: Handover) -> impl Fn(&mut ModelBuilder, Property) {
    move |model, _| {
        let nodes = Nodes::<Node>::new(model, "node", 1);
        let (value, shared) = (nodes.field(model, "value", 0), model.cell("shared", None));
        let done = model.cell("done", false);
        model.actor("owner", async move |me| {
            let node = nodes.allocate(me).await;
            shared.store_release(me, Some(node)).await;
            if handover != Handover::NotAwaited {
                done.wait_until(me, |&done| done).acquire().await;
            }
            nodes.free(me, node).await;
        });
        model.actor("borrower", async move |me| {
            shared.wait_until(me, Option::is_some).acquire().await;
            if let Some(node) = shared.load(me).await {
                value.at(node).store(me, 1).await;
            }
            if handover == Handover::Unordered {
                done.store(me, true).await;
            } else {
                done.store_release(me, true).await;
            }
        });
    }
}

#[test]
fn a_node_may_be_freed_only_after_its_last_use() {
    passes(&handed_over(Handover::Released));
    breaks(NO_USE_AFTER_FREE, &handed_over(Handover::NotAwaited));
    let story = story(&handed_over(Handover::NotAwaited));
    assert_eq!(story.last().unwrap(), "value[node-0] is used after node-0 was freed");
    let needed = (ProtectionKind::Wait, NO_USE_AFTER_FREE.to_owned());
    assert!(mutants(&handed_over(Handover::Released)).contains(&needed));
}

#[test]
fn a_store_that_lands_after_the_free_is_a_use() {
    assert_eq!(fails_under(&handed_over(Handover::Unordered)), [Pso, Relaxed]);
}

#[derive(Clone, Copy, PartialEq, Debug)]
enum Barrier {
    None,
    StoreFence,
    LoadFence,
    Acquire,
    Release,
    Unlock,
    Everywhere,
}

/// A reader loads from a node, and then says that it has done so.
fn last_load(barrier: Barrier) -> impl Fn(&mut ModelBuilder, Property) {
    move |model, _| {
        let (nodes, lock) = (Nodes::<Node>::new(model, "node", 1), Mutex::new(model, "lock"));
        let (value, done) = (nodes.field(model, "value", 0), model.cell("done", false));
        let node = Node::new(0);
        model.initially(move |tx| nodes.allocate_in(tx).map(drop));
        model.actor("reader", async move |me| {
            let order = |wanted, order| if barrier == wanted { order } else { Order::Relaxed };
            lock.lock(me).await;
            value.at(node).load(me).ordered(order(Barrier::Acquire, Order::Acquire)).await;
            match barrier {
                Barrier::StoreFence => me.store_fence().await,
                Barrier::LoadFence => me.load_fence().await,
                Barrier::Unlock => lock.unlock(me).await,
                _ => {}
            }
            done.store(me, true).ordered(order(Barrier::Release, Order::Release)).await;
        });
        model.actor("owner", async move |me| {
            done.wait_until(me, |&done| done).acquire().await;
            match barrier {
                Barrier::Unlock => lock.lock(me).await,
                Barrier::Everywhere => me.fence_everywhere().await,
                _ => {}
            }
            value.at(node).load(me).await;
            nodes.free(me, node).await;
        });
    }
}

#[test]
fn a_last_load_needs_a_barrier_under_relaxed_memory() {
    use Barrier::{Acquire, Everywhere, LoadFence, Release, StoreFence, Unlock};
    for barrier in [Barrier::None, StoreFence] {
        assert_eq!(fails_under(&last_load(barrier)), [Relaxed], "{barrier:?}");
    }
    for barrier in [LoadFence, Acquire, Release, Unlock, Everywhere] {
        assert_eq!(fails_under(&last_load(barrier)), [], "{barrier:?}");
    }
    assert_eq!(
        violation(CHECKER, &build(Relaxed, &last_load(Barrier::None))).1.message,
        "node-0 is freed, but no barrier keeps reader's load of value[node-0] from coming later"
    );
}

#[test]
fn a_coarse_step_may_use_a_node_that_it_frees_and_a_later_one_may_not() {
    let program = |uses_later: bool| {
        move |model: &mut ModelBuilder, _| {
            let nodes = Nodes::<Node>::new(model, "node", 1);
            let (value, head) = (nodes.field(model, "value", 0), model.cell("head", None));
            model.initially(move |tx| nodes.allocate_in(tx).map(|node| tx.set(head, Some(node))));
            model.actor("owner", async move |me| {
                let pop = me.atomic("pops", |tx| {
                    let node = tx.replace(head, None).expect("the initial node");
                    tx.set(value.at(node), 1);
                    nodes.free_in(tx, node).map(|()| node)
                });
                let node = pop.await;
                if uses_later {
                    me.unfenced("clears", |tx| {
                        tx.set(value.at(node), 0);
                        Ok(())
                    })
                    .await;
                }
            });
        }
    };
    passes(&program(false));
    breaks(NO_USE_AFTER_FREE, &program(true));
}

#[derive(Clone, Copy)]
enum Then {
    FreesAgain,
    Loads,
    Spins,
    Peeks,
    AsksForTheTruth,
    ComparesAddresses,
    AllocatesMore,
}

/// One thread stores to a node, frees it and allocates another.
fn dangling(then: Then) -> impl Fn(&mut ModelBuilder, Property) {
    move |model, property| {
        let nodes = Nodes::<Node>::new(model, "node", 1);
        let value = nodes.field(model, "value", 0);
        model.actor("owner", async move |me| {
            let old = nodes.allocate(me).await;
            value.at(old).store(me, 1).await;
            nodes.free(me, old).await;
            let new = nodes.allocate(me).await;
            match then {
                Then::FreesAgain => nodes.free(me, old).await,
                Then::Loads => _ = value.at(old).load(me).await,
                Then::Spins if old != new => value.at(old).wait_until(me, |&it| it == 2).await,
                Then::Spins => {}
                Then::Peeks => _ = me.ghost("peeks", |tx| Ok(tx.get(value.at(old)))).await,
                Then::AsksForTheTruth => {
                    _ = me.atomic("asks", |tx| Ok(tx.truth(|view| view.get(value.at(old))))).await;
                }
                Then::ComparesAddresses => claim(me, property, old != new).await,
                Then::AllocatesMore => _ = nodes.allocate(me).await,
            }
        });
    }
}

#[test]
fn a_dangling_pointer_is_caught_although_its_address_can_come_back() {
    for then in [Then::FreesAgain, Then::Loads, Then::Spins] {
        breaks(NO_USE_AFTER_FREE, &dangling(then));
    }
    passes(&dangling(Then::Peeks));
    passes(&dangling(Then::AsksForTheTruth));
    breaks(CLAIM, &dangling(Then::ComparesAddresses));
}

#[test]
fn running_out_of_nodes_is_no_pass() {
    let verdict = CHECKER(&build(Sc, &dangling(Then::AllocatesMore))).verdict;
    assert!(matches!(verdict, Verdict::Incomplete(GaveUp::Limit(_))), "{verdict:?}");
}

#[test]
fn a_new_owners_store_comes_after_the_last_owners() {
    passes(&|model, property| {
        let nodes = Nodes::<Node>::new(model, "node", 2);
        let owner = nodes.field(model, "owner", "");
        for name in ["a", "b"] {
            model.actor(name, async move |me| {
                let node = nodes.allocate(me).await;
                owner.at(node).store(me, name).await;
                if name == "b" {
                    me.fence().await;
                    let own = owner.at(node).load(me).await == name;
                    claim(me, property, own).await;
                }
                nodes.free(me, node).await;
            });
        }
    });
}
