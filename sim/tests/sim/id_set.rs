//! `IdSet` against the standard library's set.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use vmrace_sim::{Id, IdSet, ModelBuilder, id};

use crate::support::outcomes;

id!(Thread);

/// Few enough to meet again, on both sides of the ends of words and of their groups.
fn thread() -> impl Strategy<Value = Thread> {
    let near = prop::sample::select(vec![0, 62, 4_094, 12_286]);
    (near, 0..4_usize).prop_map(|(near, offset)| Thread::new(near + offset))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn it_behaves_as_a_sorted_set(changes in vec((thread(), any::<bool>()), 0..40)) {
        let (mut set, mut reference) = (IdSet::new(), BTreeSet::new());
        for (thread, add) in changes {
            let (copy, members_of_copy) = (set.clone(), reference.clone());
            if add {
                prop_assert_eq!(set.insert(thread), reference.insert(thread));
            } else {
                prop_assert_eq!(set.remove(thread), reference.remove(&thread));
            }
            prop_assert_eq!(set.contains(thread), add);
            prop_assert_eq!((set.len(), set.is_empty()), (reference.len(), reference.is_empty()));
            prop_assert!(copy.iter().eq(members_of_copy), "a copy does not change");
            prop_assert_eq!(&set, &IdSet::from_iter(reference.clone()), "equality ignores the past");
        }
        for rank in 0..=reference.len() {
            prop_assert_eq!(set.nth(rank), reference.iter().nth(rank).copied());
        }
    }
}

#[test]
fn a_large_set_prints_only_its_first_members() {
    let set = IdSet::from_iter((0..1_000).map(Thread::new));
    assert!(format!("{set:?}").ends_with("Thread#6, Thread#7, and 992 more}"));
}

#[test]
fn a_step_that_blocks_takes_back_its_changes_to_a_set() {
    let mut model = ModelBuilder::new();
    let [old, new] = ["old", "new"].map(|name| model.id::<Thread>(name));
    let queue = model.cell("queue", IdSet::from_iter([old]));
    let (open, seen) = (model.cell("open", false), model.cell("seen", IdSet::new()));
    model.actor("changer", async move |me| {
        me.atomic("changes", |tx| {
            for _ in 0..2 {
                tx.remove(queue, old);
                tx.insert(queue, new);
            }
            tx.require(tx.get(open), "the opener")
        })
        .await;
    });
    model.actor("opener", async move |me| {
        me.atomic("opens", |tx| {
            tx.set(seen, tx.get(queue));
            tx.set(open, true);
            Ok(())
        })
        .await;
    });
    model.observe(move |view| format!("{:?} then {:?}", view.get(seen), view.get(queue)));
    assert_eq!(outcomes(&model.build()), ["{old} then {new}"]);
}
