//! How a counterexample is told.

use crate::sandbox::{RACE, Sandbox};
use anstream::adapter::strip_str;
use vmrace::sim::engine::{Decision, Schedule, Trace, replay};
use vmrace::sim::sync::Monitor;
use vmrace::sim::{ActorId, Id, MemoryModel, ModelBuilder, Obligation, ensure, note};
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

fn trace(model: ModelBuilder, order: &[usize], loop_start: Option<usize>) -> Trace {
    let decision = |&actor: &usize| Decision { actor: ActorId::new(actor), choices: Vec::new() };
    replay(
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
fn a_cause_has_the_racing_steps_and_no_private_ones() {
    assert_eq!(
        words(&tell(&race_with_bystander())),
        [
            "exclusive is broken: both are inside",
            "3 right loads busy = false",
            "5 left stores busy = true",
            "7 left enters",
            "> 11 right enters",
            "inside = true since step 7",
            "These are 4 of 11 steps; --full shows all.",
        ]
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
fn a_deadlock_says_who_waits_for_what() {
    let mut model = ModelBuilder::new();
    let (a, b) = (Monitor::new(&mut model, "a"), Monitor::new(&mut model, "b"));
    for (name, first, second) in [("late", a, b), ("left", a, b), ("right", b, a)] {
        model.actor(name, async move |me| {
            first.enter(me).await;
            second.enter(me).await;
        });
    }
    assert_eq!(
        words(&tell(&trace(model, &[1, 2], None)))[..11],
        [
            "deadlock: no thread can take a step",
            "1 left locks a",
            "2 right locks b",
            "and then, stuck for ever at:",
            "> left locks b",
            "waits for the lock, blocked by right",
            "> right locks a",
            "waits for the lock, blocked by left",
            "late locks a",
            "waits for the lock, blocked by left",
            "left waits for right, which waits for left.",
        ]
    );
}

#[test]
fn a_loop_is_told_apart_from_the_way_into_it() {
    let mut model = ModelBuilder::new();
    let (asked, served) = (model.cell("asked", false), model.property("served"));
    let spinning = model.cell("spinning", false);
    model.leads_to(served, "nobody answers", move |view| Obligation::pending_if(view.get(asked)));
    model.actor("client", async move |me| asked.store(me, true).await);
    model.actor("server", async move |me| {
        me.forever(async |me| _ = spinning.update(me, |it| !it).await).await;
    });
    assert_eq!(
        words(&tell(&trace(model, &[0, 1, 1], Some(1)))),
        [
            "served is broken: nobody answers",
            "1 client stores asked = true",
            "and then, again and again for ever:",
            "2 server updates spinning to true",
            "3 server updates spinning to false",
            "asked = true since step 1",
        ]
    );
}

#[test]
fn a_stale_load_names_the_store_that_is_still_buffered() {
    let mut model = ModelBuilder::with_memory(MemoryModel::Tso);
    let (flag, other) = (model.cell("flag", false), model.cell("other flag", false));
    let seen = model.property("seen");
    model.actor("writer", async move |me| {
        other.store(me, true).await;
        flag.store(me, true).await;
    });
    model.actor("reader", async move |me| {
        let is_set = flag.load(me).await;
        me.ghost("gives up", |tx| {
            ensure!(tx, seen, is_set, "the flag is clear");
            Ok(())
        })
        .await;
    });
    let story = words(&tell(&trace(model, &[0, 0, 1, 1], None)));
    let load = story.iter().position(|line| line == "3 reader loads flag = false").unwrap();
    assert_eq!(story[load + 1], "does not see step 2's store to flag, which is still buffered");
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
    assert_eq!(story[9..], [r"scans\n100"]);
    assert_eq!(words(&tell_in(Detail::Full, &trace)).len(), 102);
}

#[test]
fn full_is_an_option_of_run_and_of_replay() {
    let sandbox = Sandbox::new();
    let patient = RACE.replace("\"yield\", ", "\"yield\", \"signal parked\", \"await done\", ");
    let patient = patient.replace("[\"recompile", "[\"await parked\", \"call B.n\", \"recompile");
    sandbox.write("long.toml", patient.replace("global\"", "global\", \"signal done\""));
    let steps = |line: &str| {
        let ran = sandbox.vmrace(line).exits(0);
        ran.out.lines().filter(|line| line.contains(".rs:")).count() as u64
    };
    let all = sandbox.vmrace("run long.toml --json").line()["steps"].as_u64().unwrap();
    assert_eq!(steps("run long.toml --no-shrink --full --record r.json"), all);
    assert_eq!(steps("replay r.json --full"), all);
    assert!(steps("replay r.json") < all);
}
