//! How a counterexample is told.

use crate::sandbox::{RACE, Sandbox};
use anstream::adapter::strip_str;
use vmrace::sim::engine::{Budget, Decision, Schedule, Trace, diagnose, replay};
use vmrace::sim::{ActorId, Id, MemoryModel, Model, ModelBuilder, ensure, note, say};
use vmrace::story::{Detail, tell, tell_in};

/// The lines of `story`, without colours, alignment and source lines.
pub fn words(story: &str) -> Vec<String> {
    let plain = strip_str(story).to_string();
    let line = |line: &str| {
        let line = line.split("Lines are in").next().unwrap();
        line.split_whitespace().filter(|it| !it.contains(".rs:")).collect::<Vec<_>>().join(" ")
    };
    plain.lines().map(line).filter(|line| !line.is_empty()).collect()
}

/// Asserts that `story` has a line that contains each of `parts`, in this order.
#[track_caller]
pub fn assert_has(story: &[String], parts: &[&str]) {
    let mut lines = story.iter();
    for part in parts {
        assert!(lines.any(|line| line.contains(part)), "no `{part}` in\n{}", story.join("\n"));
    }
}

/// The diagnosed trace of `schedule`.
pub fn diagnosed(model: &Model, schedule: &Schedule) -> Trace {
    let trace = replay(model, schedule);
    let experiments = diagnose(model, schedule, &trace, &Budget::default());
    Trace { diagnosis: experiments.map(|it| it.diagnosis), ..trace }
}

pub fn trace(model: ModelBuilder, order: &[usize], loop_start: Option<usize>) -> Trace {
    let decision = |&actor: &usize| Decision { actor: ActorId::new(actor), choices: Vec::new() };
    diagnosed(
        &model.build(),
        &Schedule { decisions: order.iter().map(decision).collect(), loop_start },
    )
}

/// Two threads test a lock and then set it. They keep diaries, and a third counts sheep.
fn race_with_bystander() -> Trace {
    let mut model = ModelBuilder::new();
    let exclusive = model.property("exclusive");
    let (busy, inside) = (model.cell("busy", false), model.ghost_cell("inside", false));
    for name in ["left", "right"] {
        let diary = model.cell(&format!("{name}'s diary"), false);
        model.actor(name, async move |me| {
            busy.load(me).await;
            diary.store(me, true).await;
            busy.store(me, true).await;
            me.ghost("enters", |tx| {
                ensure!(tx, exclusive, !tx.replace(inside, true), "both are inside");
                Ok(())
            })
            .await;
        });
    }
    let sheep = model.cell("sheep", 0_u8);
    model.actor("idler", async move |me| {
        for _ in 0..3 {
            sheep.update(me, |count| count + 1).await;
        }
    });
    trace(model, &[0, 2, 1, 0, 0, 2, 0, 1, 1, 2, 1], None)
}

#[test]
fn a_cause_has_the_needed_steps_and_no_bystanders() {
    assert_eq!(
        words(&tell(&race_with_bystander())),
        [
            "exclusive is broken: both are inside",
            "1 left loads busy = false",
            "3 right loads busy = false",
            "4 left stores left's diary = true",
            "5 left stores busy = true",
            "7 left enters",
            "inside: false → true",
            "8 right stores right's diary = true",
            "9 right stores busy = true",
            "> 11 right enters",
            "inside = true since step 7",
            "No order of the threads avoids a failure.",
            "The failure needs these 8 of 11 steps; --full shows all.",
        ]
    );
}

#[test]
fn without_a_diagnosis_a_story_has_all_that_happens_before_the_failure() {
    let story = words(&tell(&Trace { diagnosis: None, ..race_with_bystander() }));
    assert!(story.iter().all(|line| !line.contains("idler")), "{story:#?}");
    assert_eq!(
        story.last().unwrap(),
        "The failure may need these 8 of 11 steps; --full shows all."
    );
}

#[test]
fn a_passing_run_is_told_whole() {
    let mut model = ModelBuilder::new();
    let count = model.cell("count", 0_u8);
    model.actor("main", async move |me| {
        me.atomic("counts", |tx| Ok(tx.replace(count, 1))).await;
    });
    assert_eq!(
        words(&tell_in(Detail::Full, &trace(model, &[0], None))),
        ["1 main counts", "count: 0 → 1", "Nothing is broken."]
    );
}

/// A worker does some chores, and then publishes by a CAS that it does not retry. A watchdog gives
/// it a few ticks.
#[test]
fn a_late_cause_is_not_crowded_out_by_the_steps_before_it() {
    const CHORES: usize = 41;
    let mut model = ModelBuilder::new();
    let timely = model.property("timely");
    let (chores, word) = (model.cell("chores", 0_u8), model.cell("word", 0_u8));
    let tried = model.cell("tried", false);
    model.actor("worker", async move |me| {
        for _ in 0..CHORES {
            chores.update(me, |done| done + 1).await;
        }
        let seen = word.load(me).await;
        _ = word.compare_exchange(me, seen, seen | 1).await;
        tried.store(me, true).await;
    });
    model.actor("meddler", async move |me| _ = word.update(me, |it| it | 2).await);
    model.actor("watchdog", async move |me| {
        tried.wait_until(me, |&tried| tried).await;
        for _ in 0..5 {
            word.load(me).await;
        }
        me.atomic("times out", |tx| {
            ensure!(tx, timely, tx.get(word) & 1 == 1, "nothing was published");
            Ok(())
        })
        .await;
    });
    let order = [&[0; CHORES + 1][..], &[1, 0, 0], &[2; 7]].concat();
    let story = words(&tell(&trace(model, &order, None)));
    assert_has(
        &story,
        &[
            "42 worker loads word = 0",
            "* 43 meddler updates word to 2",
            "44 worker fails to exchange word: it is now 2",
            "> 52 watchdog times out",
            "The last chance to avoid this is at step 43. This would have had to go first:",
            "worker exchanges word to 1",
        ],
    );
}

#[test]
fn a_step_says_what_it_passed_over_only_where_that_matters() {
    let mut model = ModelBuilder::new();
    let fresh = model.property("fresh");
    let [used, spare] = ["used", "spare"].map(|name| model.cell(name, 1_u8));
    model.actor("agent", async move |me| {
        me.atomic("redefines", |tx| {
            let skips = |cell| (cell, format!("skips the {} handle", tx.name_of(cell)));
            let skipped = vec![skips(used), skips(spare)];
            tx.omit(|_| skipped);
            Ok(())
        })
        .await;
        me.atomic("invokes", |tx| {
            ensure!(tx, fresh, tx.get(used) == 2, "the handle is stale");
            say!(tx, "invokes version {}", tx.get(used));
            Ok(())
        })
        .await;
    });
    assert_eq!(
        words(&tell(&trace(model, &[0, 0], None)))[1..4],
        ["1 agent redefines", "skips the used handle", "> 2 agent invokes version 1"]
    );
}

#[test]
fn the_full_story_has_every_step_with_its_source_line() {
    let story = tell_in(Detail::Full, &race_with_bystander());
    assert_eq!(story.matches("stories.rs:").count(), 11);
    assert!(words(&story).contains(&"10 idler updates sheep to 3".to_owned()));
    assert!(story.contains("Lines are in tests/cli/"));
}

#[test]
fn a_stale_load_names_the_store_that_is_still_buffered() {
    let mut model = ModelBuilder::with_memory(MemoryModel::Tso);
    let (flag, other) = (model.cell("flag", false), model.cell("other flag", false));
    let (seen, stored) = (model.property("seen"), model.ghost_cell("stored", false));
    model.actor("writer", async move |me| {
        other.store(me, true).await;
        flag.store(me, true).await;
        stored.store(me, true).await;
    });
    model.actor("reader", async move |me| {
        stored.wait_until(me, |&stored| stored).await;
        let is_set = flag.load(me).await;
        me.ghost("gives up", |tx| {
            ensure!(tx, seen, is_set, "the flag is clear");
            Ok(())
        })
        .await;
    });
    let story = words(&tell(&trace(model, &[0, 0, 0, 1, 1, 1], None)));
    assert_has(
        &story,
        &[
            "5 reader loads flag = false",
            "does not see step 2's store to flag, which is still buffered",
            "writer's store to flag is still in its store buffer since step 2",
        ],
    );
}

#[test]
fn a_long_step_is_abridged_and_its_words_cannot_steer_the_terminal() {
    let mut model = ModelBuilder::new();
    let quiet = model.property("quiet");
    model.actor("gc\u{1b}[2J", async move |me| {
        me.atomic("pauses", |tx| {
            (1..=100).for_each(|stack| note!(tx, "scans\n{stack}"));
            tx.fail(quiet, format_args!("it talks"))
        })
        .await;
    });
    let trace = trace(model, &[0], None);
    let story = words(&tell(&trace));
    assert_eq!(
        story[1..5],
        [r"> 1 gc\u{1b}[2J pauses", r"scans\n1", r"scans\n2", "(93 more lines)"]
    );
    assert_eq!(story[9], r"scans\n100");
    assert_eq!(words(&tell_in(Detail::Full, &trace)).len(), 103);
}

#[test]
fn full_is_an_option_of_run_and_of_replay() {
    let sandbox = Sandbox::new();
    let patient = RACE.replace("\"yield\", ", "\"yield\", \"signal parked\", \"await done\", ");
    let patient = patient.replace("[\"recompile", "[\"await parked\", \"call B.n\", \"recompile");
    let bystanders = "[[threads]]\nkind = \"platform\"\ncount = 8\nrun = [\"call C.o\"]\n";
    sandbox
        .write("long.toml", patient.replace("global\"", "global\", \"signal done\"") + bystanders);
    let steps = |line: &str| {
        let ran = sandbox.vmrace(line).exits(0);
        let rows = ran.out.lines().take_while(|line| !line.contains("last chance"));
        rows.filter(|line| line.contains(".rs:")).count() as u64
    };
    let all = sandbox.vmrace("run long.toml --json").line()["steps"].as_u64().unwrap();
    assert_eq!(steps("run long.toml --no-shrink --full --record r.json"), all);
    assert_eq!(steps("replay r.json --full"), all);
    assert!(steps("replay r.json") < all);
}
