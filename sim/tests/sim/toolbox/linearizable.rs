//! Linearizability.

use vmrace_sim::MemoryModel::{Pso, Relaxed, Sc, Tso};
use vmrace_sim::engine::{Search, Verdict, check};
use vmrace_sim::sync::Mutex;
use vmrace_sim::toolbox::{LINEARIZABLE, Linearizable};
use vmrace_sim::{Actor, Member, ModelBuilder, Property, ProtectionKind, value};

use super::{breaks, build, fails_under, mutants, passes, story};

#[value]
struct Take;

fn take_a_ticket(next: &mut u8, _: &Take) -> u8 {
    std::mem::replace(next, *next + 1)
}

fn tickets(locked: bool) -> impl Fn(&mut ModelBuilder, Property) {
    move |model, _| {
        let (lock, next) = (Mutex::new(model, "lock"), model.cell("next", 0));
        let counter = Linearizable::new(model, "counter", 0, take_a_ticket);
        for name in ["a", "b"] {
            model.actor(name, async move |me| {
                let take = counter.call(me, Take, async |me| {
                    if locked {
                        lock.lock(me).await;
                    }
                    let ticket = next.load(me).await;
                    next.store(me, ticket + 1).await;
                    if locked {
                        lock.unlock(me).await;
                    }
                    ticket
                });
                take.await;
            });
        }
    }
}

#[test]
fn two_calls_may_take_effect_in_either_order_but_not_at_once() {
    passes(&tickets(true));
    breaks(LINEARIZABLE, &tickets(false));
    assert_eq!(
        story(&tickets(false)).last().unwrap(),
        "TAKE returns 0, but in every order of the calls it returns 1"
    );
    let fates = [ProtectionKind::Lock, ProtectionKind::Store];
    assert_eq!(mutants(&tickets(true)), fates.map(|kind| (kind, LINEARIZABLE.to_owned())));
}

#[test]
fn a_call_that_has_returned_must_be_seen_by_one_that_starts_later() {
    let register = |fenced: bool| {
        move |model: &mut ModelBuilder, _| {
            let flag = model.cell("flag", false);
            let register = Linearizable::new(model, "register", false, |set, &sets| {
                *set |= sets;
                *set
            });
            for (name, sets) in [("writer", true), ("reader", false)] {
                model.actor(name, async move |me| {
                    let call = register.call(me, sets, async |me| {
                        if sets {
                            flag.store(me, true).await;
                        }
                        if fenced {
                            me.fence().await;
                        }
                        flag.load(me).await
                    });
                    call.await;
                });
            }
        }
    };
    assert_eq!(fails_under(&register(false)), [Tso, Pso, Relaxed]);
    assert_eq!(fails_under(&register(true)), []);
}

#[test]
fn symmetric_threads_may_call_for_ever() {
    let model = build(Sc, &|model, _| {
        let bit = model.cell("bit", false);
        let toggle =
            Linearizable::new(model, "toggle", false, |bit, ()| std::mem::replace(bit, !*bit));
        let threads = ["a", "b", "c"].map(|name| {
            model.actor(name, async move |me| {
                let flip = async |me: &mut Actor| bit.update(me, |bit| !bit).await;
                me.forever(async |me| _ = toggle.call(me, (), flip).await).await;
            })
        });
        model.symmetric(threads.map(Member::of));
    });
    let [with, without] =
        [true, false].map(|symmetry| check(&model, &Search { symmetry, ..Search::default() }));
    assert_eq!([with.verdict, without.verdict], [Verdict::Verified, Verdict::Verified]);
    assert!(with.states < without.states);
}
