//! Spawn and join, unfair actors, and initial states.

use vmrace_sim::ProtectionKind::{Store, Wait};
use vmrace_sim::engine::Verdict;
use vmrace_sim::sync::Mutex;
use vmrace_sim::toolbox::Child;
use vmrace_sim::{Actor, DEADLOCK, MemoryModel, ModelBuilder, Obligation, Property, View};

use super::{CLAIM, MEMORIES, breaks, build, claim, fails_under, mutants, passes, story};
use crate::support::{CHECKER, fault, outcomes};

fn question_and_answer(model: &mut ModelBuilder, property: Property) {
    let (question, answer) = (model.cell("question", 0), model.cell("answer", 0));
    let child = Child::new(model, "child", async move |me| {
        let asked = question.load(me).await;
        answer.store(me, asked + 1).await;
    });
    model.actor("parent", async move |me| {
        question.store(me, 1).await;
        child.spawn(me).await;
        child.join(me).await;
        let answered = answer.load(me).await;
        claim(me, property, answered == 2).await;
    });
}

#[test]
fn a_child_sees_what_came_before_the_spawn_and_its_joiner_what_it_did() {
    passes(&question_and_answer);
}

#[test]
fn mutation_takes_a_spawn_and_a_join_away() {
    let fates = [(Store, CLAIM), (Store, CLAIM), (Store, DEADLOCK), (Wait, CLAIM)];
    assert_eq!(mutants(&question_and_answer), fates.map(|(kind, fate)| (kind, fate.to_owned())));
}

#[test]
fn a_stuck_child_is_a_deadlock_only_if_it_was_spawned() {
    let program = |spawns: bool| {
        move |model: &mut ModelBuilder, _| {
            let go = model.cell("go", false);
            let child =
                Child::new(model, "child", async move |me| go.wait_until(me, |&go| go).await);
            model.actor("parent", async move |me| {
                if spawns {
                    child.spawn(me).await;
                }
            });
        }
    };
    passes(&program(false));
    breaks(DEADLOCK, &program(true));
    assert_eq!(
        story(&program(true)),
        ["parent spawns thread child", "child starts", "child awaits another value"]
    );
}

#[test]
fn a_child_may_work_for_ever_but_not_spin_for_ever() {
    let program = |spins: bool| {
        move |model: &mut ModelBuilder, _| {
            let flag = model.cell("flag", false);
            let child = Child::new(model, "child", async move |me| {
                if spins {
                    me.retry(async |me| flag.compare_exchange(me, true, false).await.into()).await;
                }
                me.forever(async |me| _ = flag.load(me).await).await;
            });
            Child::new(model, "never spawned", async |_| {});
            model.actor("parent", async move |me| child.spawn(me).await);
        }
    };
    assert_eq!(fails_under(&program(false)), []);
    assert_eq!(fails_under(&program(true)), MEMORIES);
}

#[test]
fn spawning_twice_is_a_fault_of_the_model() {
    let model = build(MemoryModel::Tso, &|model, _| {
        let child = Child::new(model, "child", async |_| {});
        for name in ["a", "b"] {
            model.actor(name, async move |me| child.spawn(me).await);
        }
    });
    assert!(fault(CHECKER, &model).ends_with("child is spawned twice"));
}

#[test]
fn an_unfair_actor_may_stop_inside_a_lock_but_holds_up_no_exchange() {
    breaks(DEADLOCK, &|model, _| {
        let lock = Mutex::new(model, "lock");
        let body = async move |me: &mut Actor| {
            lock.lock(me).await;
            lock.unlock(me).await;
        };
        model.unfair_actor("unfair", body);
        model.actor("fair", body);
    });
    passes(&|model, _| {
        let count = model.cell("count", 0);
        let body = async move |me: &mut Actor| {
            me.retry(async |me| {
                let seen = count.update(me, |count| count).await;
                count.compare_exchange(me, seen, seen + 1).await.into()
            })
            .await;
        };
        model.unfair_actor("unfair", body);
        model.actor("fair", body);
    });
}

#[test]
fn an_unfair_actor_steps_but_meets_no_obligation() {
    let program = |owed: bool| {
        move |model: &mut ModelBuilder, property| {
            let done = model.cell("done", false);
            model.unfair_actor("unfair", async move |me| done.store(me, true).await);
            model.observe(move |view| view.get(done).to_string());
            if owed {
                let obligation = move |view: &View| Obligation::pending_if(!view.get(done));
                model.leads_to(property, "it is never done", obligation);
            }
        }
    };
    breaks(CLAIM, &program(true));
    assert_eq!(outcomes(&build(MemoryModel::Sc, &program(false))), ["false", "true"]);
}

/// Two cells, declared as 0, that start at different numbers from 1 to `most`.
fn two_numbers(most: u8) -> impl Fn(&mut ModelBuilder, Property) {
    move |model, property| {
        let (x, y) = (model.cell("x", 0), model.cell("y", 0));
        model.initially_any(x, 1..=most);
        model.initially(move |tx| {
            let number = tx.choose(&Vec::from_iter(1..=most))?;
            tx.set(y, number);
            tx.require(number != tx.get(x), "another number")
        });
        model.invariant(property, move |view| (view.get(x) > 0).then_some(()).ok_or("0".into()));
        model.observe(move |view| format!("{}{}", view.get(x), view.get(y)));
        model.actor("reader", async move |me| {
            let product = x.load(me).await * y.load(me).await;
            claim(me, property, product == 2).await;
        });
    }
}

#[test]
fn threads_and_properties_see_only_the_initial_states_that_were_chosen() {
    passes(&two_numbers(2));
    for memory in MEMORIES {
        assert_eq!(outcomes(&build(memory, &two_numbers(2))), ["12", "21"]);
    }
    assert_eq!(mutants(&two_numbers(2)), []);
    breaks(CLAIM, &two_numbers(3));
    assert_eq!(story(&two_numbers(3))[0], "initial state has x = 1, y = 3");
}

#[test]
fn a_model_with_no_initial_state_is_not_verified() {
    assert_ne!(CHECKER(&build(MemoryModel::Sc, &two_numbers(1))).verdict, Verdict::Verified);
}

#[test]
fn choosing_an_initial_state_does_not_put_an_idle_invariant_to_the_test() {
    let model = build(MemoryModel::Sc, &|model, property| {
        let (chosen, idle) = (model.cell("chosen", false), model.cell("idle", true));
        model.initially_any(chosen, [false, true]);
        model.invariant(property, move |view| view.get(idle).then_some(()).ok_or("busy".into()));
    });
    assert!(model.unjudged(CLAIM, &CHECKER(&model).findings).is_some());
}
