//! Each tool passes one program and catches another, under every memory model and engine.

mod linearizable;
mod nodes;
mod ordering;
mod reports;
mod signals;
mod threads;
mod waits;

use vmrace_sim::MemoryModel::{Pso, Relaxed, Sc, Tso};
use vmrace_sim::engine::{GaveUp, Sampling, Verdict, simulate, simulate_with_shuttle};
use vmrace_sim::{
    Actor, ActorId, Id, MemoryModel, Model, ModelBuilder, Property, ProtectionKind, ensure,
};

use crate::support::{CHECKER, Engine, LOOM, UNREDUCED, runs, violation};

const MEMORIES: [MemoryModel; 4] = [Sc, Tso, Pso, Relaxed];

/// What [`claim`] breaks.
const CLAIM: &str = "claim";

/// Adds a program to an empty model, and is given the property [`CLAIM`].
type Program<'a> = &'a dyn Fn(&mut ModelBuilder, Property);

fn build(memory: MemoryModel, program: Program<'_>) -> Model {
    let mut model = ModelBuilder::with_memory(memory);
    let property = model.property(CLAIM);
    program(&mut model, property);
    model.build()
}

async fn claim(me: &mut Actor, property: Property, holds: bool) {
    me.ghost("checks", |tx| {
        ensure!(tx, property, holds, "it does not hold");
        Ok(())
    })
    .await;
}

/// Loom takes part where it has threads enough.
fn exhaustive(model: &Model) -> impl Iterator<Item = Engine> {
    [CHECKER, UNREDUCED].into_iter().chain((model.actors().len() <= 4).then_some(LOOM))
}

#[track_caller]
fn passes(program: Program<'_>) {
    for memory in MEMORIES {
        let model = build(memory, program);
        for engine in exhaustive(&model) {
            assert_eq!(engine(&model).verdict, Verdict::Verified, "{memory:?}");
        }
        for sampler in [simulate, simulate_with_shuttle] {
            assert_eq!(sampler(&model, &runs(10)).verdict, Verdict::NoViolation, "{memory:?}");
        }
    }
}

#[track_caller]
fn breaks(property: &str, program: Program<'_>) {
    for memory in MEMORIES {
        let model = build(memory, program);
        let samplers: [Engine; 2] =
            [|it| simulate(it, &runs(2000)), |it| simulate_with_shuttle(it, &runs(2000))];
        for engine in exhaustive(&model).chain(samplers) {
            let verdict = engine(&model).verdict;
            assert_eq!(verdict.broken_property(), Some(property), "{memory:?}: {verdict:?}");
        }
    }
}

/// The memory models under which the checker finds a violation.
#[track_caller]
fn fails_under(program: Program<'_>) -> Vec<MemoryModel> {
    let fails = |&memory: &MemoryModel| match CHECKER(&build(memory, program)).verdict {
        Verdict::Verified => false,
        Verdict::Violation(_) => true,
        verdict => panic!("{memory:?}: {verdict:?}"),
    };
    MEMORIES.into_iter().filter(fails).collect()
}

/// A shortest counterexample under `sc`, a line for each step and then one for what is wrong.
#[track_caller]
fn story(program: Program<'_>) -> Vec<String> {
    let (trace, violation) = violation(CHECKER, &build(Sc, program));
    let line = |actor: ActorId, text: &str| format!("{} {text}", trace.actors[actor.index()]);
    let steps = trace.steps.iter().map(|step| line(step.actor, &step.text));
    let waits = violation.waiters.iter().map(|it| line(it.actor, &format!("awaits {}", it.reason)));
    let mut lines = Vec::from_iter(steps.chain(waits));
    lines.extend(violation.waiters.is_empty().then_some(violation.message));
    lines
}

/// Each protection in source order, with the property that breaks without it, or "".
#[track_caller]
fn mutants(program: Program<'_>) -> Vec<(ProtectionKind, String)> {
    let model = build(Sc, program);
    let sample = simulate(&model, &Sampling { coverage: true, ..runs(50) });
    let fate = |protection| match CHECKER(&model.without(protection)).verdict {
        Verdict::Incomplete(GaveUp::ModelFault(fault)) => panic!("{protection:?}: {fault}"),
        verdict => (protection.kind, verdict.broken_property().unwrap_or_default().to_owned()),
    };
    sample.findings.protections.into_iter().map(fate).collect()
}
