//! The simulator's tables, which must change nothing but its speed.

use vmrace_sim::engine::{Budget, Learning, Sampling, Seed, Simulator, Strategy, Verdict};
use vmrace_sim::{Flow, Model, ModelBuilder};

use crate::support::{racy_counter, runs};

/// Answers the share of the steps that went by table.
#[track_caller]
fn assert_same_runs(model: &Model) -> f64 {
    let [mut direct, mut learned] = [Learning::Never, Learning::Eager].map(|learning| {
        Simulator::new(model, &Sampling { learning, strategy: Strategy::Random, ..runs(0) })
    });
    for seed in (0..200).map(Seed) {
        let run = |it: &mut Simulator| (it.run(seed), it.steps(), it.take_findings());
        let expected = run(&mut direct);
        assert_eq!(expected.0, Verdict::NoViolation);
        assert_eq!(run(&mut learned), expected, "seed {seed}");
    }
    learned.steps_by_table() as f64 / learned.steps() as f64
}

#[test]
fn a_simulator_takes_to_tables_once_it_has_run_for_a_while() {
    let mut simulator = Simulator::new(&racy_counter(2).checking(|_| false), &runs(0));
    simulator.sample(Seed(0), 1_000, Budget::default());
    assert_eq!(simulator.steps_by_table(), 0);
    let report = simulator.sample(Seed(1_000), 19_000, Budget::default());
    assert_eq!(report.steps, Some(6 * 19_000));
    assert!(2 * simulator.steps_by_table() > simulator.steps());
}

#[test]
fn sleepers_that_read_a_cell_twice_wake_in_the_same_order() {
    let mut model = ModelBuilder::new();
    let (stop, ticks) = (model.cell("stop", false), model.cell("ticks", 0_u8));
    let order = model.cell("order", Vec::new());
    for sleeper in 0..3_u8 {
        model.actor(format!("sleeper-{sleeper}"), async move |me| {
            me.atomic("waits", |tx| {
                let ready = [tx.get(stop), tx.get(ticks) > 0, tx.get(stop)];
                tx.require(ready == [true; 3], "the stop")?;
                tx.modify(order, |order| order.push(sleeper));
                Ok(())
            })
            .await;
        });
    }
    model.actor("ticker", async move |me| {
        for tick in 1..20 {
            ticks.store(me, tick).await;
        }
        for _ in 0..10 {
            me.fence().await;
        }
        stop.store(me, true).await;
    });
    model.observe(move |view| format!("{:?}", view.get(order)));
    assert!(assert_same_runs(&model.build()) > 0.9);
}

#[test]
fn a_step_with_endless_ways_to_choose_is_learned_one_way_at_a_time() {
    let mut model = ModelBuilder::new();
    let tosses = model.cell("tosses", 0);
    model.actor("gambler", async move |me| {
        me.repeat(0, async |me, round: u8| {
            me.atomic("tosses until heads", |tx| {
                while !tx.maybe() {
                    tx.modify(tosses, |count| *count += 1);
                }
                Ok(())
            })
            .await;
            if round < 3 { Flow::Continue(round + 1) } else { Flow::Break(()) }
        })
        .await;
    });
    model.observe(move |view| view.get(tosses).to_string());
    assert!(assert_same_runs(&model.build()) > 0.9);
}

#[test]
fn a_loop_that_cannot_be_learned_is_left_to_the_models_code() {
    let mut model = ModelBuilder::new();
    model.actor("counter", async |me| {
        for _ in 0..500 {
            me.fence().await;
        }
    });
    assert_eq!(assert_same_runs(&model.build()), 0.0);
}
