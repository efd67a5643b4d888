//! A false declaration of symmetry that shows only deep in a search, where few states are compared.

use vmrace_sim::engine::{Search, check};
use vmrace_sim::{Cell, Cells, Id, Member, Model, ModelBuilder, Property, ensure, id};

id!(Worker);

const WORKERS: usize = 3;
const DELAY: u16 = 5_000;

/// Where the model singles one worker out.
#[derive(Clone, Copy, Debug)]
enum Bias {
    Invariant,
    Step,
}

struct Office {
    model: ModelBuilder,
    clock: Cell<u16>,
    winner: Cells<Worker, bool>,
    unbiased: Property,
}

/// After a long delay one of the workers wins. It is claimed that `unlucky` never does.
fn lottery(bias: Bias, unlucky: Worker) -> Model {
    let Office { mut model, clock, winner, unbiased } = office();
    let mut members = Vec::new();
    for worker in winner.ids() {
        let actor = model.daemon(format!("actor-{}", worker.index()), async move |me| {
            me.atomic("wins", |tx| {
                let open = tx.get(clock) == DELAY;
                tx.require(open, "the draw")?;
                tx.set(clock, DELAY + 1);
                tx.set(winner.at(worker), true);
                Ok(())
            })
            .await;
            me.ghost("collects", |tx| {
                let refused = matches!(bias, Bias::Step) && worker == unlucky;
                ensure!(tx, unbiased, !refused, "it is refused");
                Ok(())
            })
            .await;
        });
        members.push(Member::of(actor).and(worker));
    }
    model.symmetric(members);
    if matches!(bias, Bias::Invariant) {
        model.invariant(unbiased, move |view| {
            if view.get(winner.at(unlucky)) { Err("it has won".to_owned()) } else { Ok(()) }
        });
    }
    model.build()
}

fn office() -> Office {
    let mut model = ModelBuilder::new();
    for worker in 0..WORKERS {
        model.id::<Worker>(format!("worker-{worker}"));
    }
    let (clock, winner) = (model.cell("clock", 0), model.cells("winner", |_| false));
    model.daemon("clock", async move |me| {
        me.forever(async |me| {
            me.atomic("ticks", |tx| {
                let now = tx.get(clock);
                tx.require(now < DELAY, "nothing: it has stopped")?;
                tx.set(clock, now + 1);
                Ok(())
            })
            .await;
        })
        .await;
    });
    Office { unbiased: model.property("unbiased"), model, clock, winner }
}

#[test]
fn a_bias_that_shows_late_is_found_whichever_worker_it_concerns() {
    let mut missed = Vec::new();
    for bias in [Bias::Invariant, Bias::Step] {
        for unlucky in (0..WORKERS).map(Worker::new) {
            let verdict = check(&lottery(bias, unlucky), &Search::default()).verdict;
            if verdict.broken_property() != Some("unbiased") {
                missed.push((bias, unlucky, verdict));
            }
        }
    }
    assert!(missed.is_empty(), "{missed:?}");
}
