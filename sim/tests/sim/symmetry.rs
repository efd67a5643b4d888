//! False declarations of symmetry that show only deep in a search, or in one thread of many.

use vmrace_sim::engine::{Search, Verdict, check};
use vmrace_sim::{Actor, Cell, Cells, Id, Member, Model, ModelBuilder, Property, ensure, id};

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

/// One of `workers` claims a job. When `special` has it and the clock shows `at`, it fails.
fn one_is_special(workers: usize, special: usize, at: u8) -> Model {
    let mut model = ModelBuilder::new();
    let (owner, clock) = (model.cell("owner", None), model.cell("clock", 0_u8));
    let alike = model.property("alike");
    let members = Vec::from_iter((0..workers).map(|worker| {
        Member::of(model.daemon(format!("worker-{worker}"), async move |me| {
            me.atomic("claims", |tx| {
                tx.require(tx.get(owner).is_none(), "the job")?;
                tx.set(owner, Some(tx.actor()));
                Ok(())
            })
            .await;
            me.atomic("works", |tx| {
                ensure!(tx, alike, worker != special || tx.get(clock) != at, "it is special");
                tx.set(owner, None);
                Ok(())
            })
            .await;
        }))
    }));
    model.daemon("clock", async move |me| {
        for time in 1..=at {
            clock.store(me, time).await;
        }
    });
    model.symmetric(members);
    model.build()
}

#[test]
fn one_special_thread_among_many_is_found_wherever_it_stands() {
    for (workers, at) in [(9, 0), (16, 0), (6, 9)] {
        for special in 0..workers {
            let verdict = check(&one_is_special(workers, special, at), &Search::default()).verdict;
            assert_eq!(verdict.broken_property(), Some("alike"), "{special} of {workers}");
        }
    }
}

#[test]
fn the_verdict_says_whether_any_of_the_symmetry_was_only_sampled() {
    let remarks = |has_census: bool| {
        let mut model = ModelBuilder::new();
        (0..8).for_each(|worker| _ = model.id::<Worker>(format!("worker-{worker}")));
        let done = model.cells("done", |_: Worker| false);
        let members = Vec::from_iter(done.ids().map(|worker| {
            let finish = async move |me: &mut Actor| done.at(worker).store(me, true).await;
            Member::of(model.actor(format!("actor-{}", worker.index()), finish)).and(worker)
        }));
        model.symmetric(members);
        if has_census {
            model.actor("census", async move |me| {
                me.atomic("counts", |tx| Ok(done.ids().filter(|&it| tx.get(done.at(it))).count()))
                    .await;
            });
        }
        let report = check(&model.build(), &Search::default());
        assert_eq!(report.verdict, Verdict::Verified);
        report.remarks
    };
    assert_eq!(remarks(false), [""; 0]);
    assert!(matches!(&remarks(true)[..], [remark] if remark.contains("sampled, not proved")));
}

#[test]
fn sets_that_share_a_thread_hide_no_violation() {
    for sets in [&[&[0, 1][..], &[1, 2]][..], &[&[0, 1, 2], &[0, 1, 2]], &[&[0, 0, 1]]] {
        let mut model = ModelBuilder::new();
        let (count, small) = (model.cell("count", 0_u8), model.property("small"));
        let adders = ["a", "b", "c"].map(|name| {
            model.actor(name, async move |me| {
                let seen = count.load(me).await;
                count.store(me, seen + 1).await;
            })
        });
        model.invariant(small, move |view| {
            (view.get(count) < 3).then_some(()).ok_or_else(String::new)
        });
        for set in sets {
            model.symmetric(set.iter().map(|&adder: &usize| Member::of(adders[adder])));
        }
        let verdict = check(&model.build(), &Search::default()).verdict;
        assert_eq!(verdict.broken_property(), Some("small"), "{sets:?}");
    }
}
