//! What a seed means. If one of these changes, every seed that a user has noted is lost.

use vmrace_sim::engine::{Dice, Sampling, Seed, Strategy, Verdict, simulate};
use vmrace_sim::{Id, ModelBuilder};

use crate::support::runs;

#[test]
fn dice_are_chacha8_keyed_by_the_seed() {
    // The published keystream of ChaCha8 under the zero key begins 3e 00 ef 2f 89 5f 40 d6.
    assert_eq!(Dice::new(0).bits(), 0xd640_5f89_2fef_003e);
    let mut dice = Dice::new(7);
    assert_eq!([0; 8].map(|_| dice.below(100)), [76, 46, 0, 30, 38, 33, 35, 19]);
}

/// The actor of each step as a letter, followed by the step's choices.
fn steps(strategy: Strategy, seed: u64) -> String {
    let mut model = ModelBuilder::new();
    let (turns, lock) = (model.cell("turns", 0), model.cell("lock", false));
    for name in ["a", "b", "c"] {
        model.actor(name, async move |me| {
            me.choose("chooses", &[0, 1, 2]).await;
            me.retry(async |me| {
                lock.wait_until(me, |held| !held).await;
                lock.compare_exchange(me, false, true).await.into()
            })
            .await;
            lock.store(me, false).await;
            turns.update(me, |turns| turns + 1).await;
        });
    }
    let unfinished = model.property("unfinished");
    model.invariant(unfinished, move |view| {
        (view.get(turns) < 3).then_some(()).ok_or_else(String::new)
    });
    let sampling = Sampling { first_seed: Seed(seed), strategy, ..runs(1) };
    let Verdict::Violation(end) = simulate(&model.build(), &sampling).verdict else {
        panic!("every run comes to the end");
    };
    let mut text = String::new();
    for decision in end.schedule.decisions {
        text.push(['a', 'b', 'c'][decision.actor.index()]);
        text.extend(decision.choices.iter().map(u32::to_string));
    }
    text
}

#[test]
fn random_seeds_give_these_steps() {
    assert_eq!(
        [0, 1, 7].map(|seed| steps(Strategy::Random, seed)),
        ["b1a2aaaac0cbbcbcbccc", "a1c1ccb0cbacababbabb", "b2a1abbbabc2aacccc"]
    );
}

#[test]
fn pct_seeds_give_these_steps() {
    assert_eq!(
        [0, 1, 7].map(|seed| steps(Strategy::Pct, seed)),
        ["a1ab2bbbbc0ccccaaa", "c1ccb1a0cbbbbaaaac", "a2aaaac1cb2cccbbbb"]
    );
}

#[test]
fn the_mixed_strategy_alternates() {
    assert_eq!(steps(Strategy::Mixed, 6), steps(Strategy::Random, 6));
    assert_eq!(steps(Strategy::Mixed, 7), steps(Strategy::Pct, 7));
}
