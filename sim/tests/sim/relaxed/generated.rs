//! The engines against the [oracle](super::oracle), on generated programs.
//!
//! `VMRACE_TEST_RELAXED_PROGRAMS=5000` runs more of them.

use std::collections::{BTreeMap, BTreeSet};

use vmrace_sim::engine::{Report, Verdict};
use vmrace_sim::{
    Actor, Cell, DEADLOCK, Member, MemoryModel, Model, ModelBuilder, Order, Retry, Step, id,
};

use super::oracle::solve;
use super::program::{Access, CELLS, Instruction, Operation, Outcome, Program};
use crate::support::{CHECKER, LOOM, SHUTTLE, SIMULATOR, UNREDUCED};

id!(ThreadId);

#[test]
fn the_engines_agree_with_the_oracle() {
    let count = std::env::var("VMRACE_TEST_RELAXED_PROGRAMS").map_or(40, |it| it.parse().unwrap());
    let mut tally: BTreeMap<&str, u64> = BTreeMap::new();
    for seed in 0..count {
        let program = Program::generate(seed);
        let kinds = std::panic::catch_unwind(|| compare(&program, seed));
        for kind in kinds.unwrap_or_else(|_| panic!("seed {seed}: {program:#?}")) {
            *tally.entry(kind).or_default() += 1;
        }
    }
    println!("of {count} programs: {tally:?}");
    for kind in ["hang", "loop", "modify", "shrink by symmetry", "show more than pso"] {
        assert!(tally.get(kind).is_some_and(|&some| some * 20 >= count), "few {kind}: {tally:?}");
    }
}

/// Answers what is worth counting about `program`.
fn compare(program: &Program, seed: u64) -> Vec<&'static str> {
    let (answer, model) = (solve(program), model(program, MemoryModel::Relaxed));
    let expected = BTreeSet::from_iter(answer.outcomes.iter().map(|it| format!("{it:?}")));
    let lenient = |model: &Model| model.checking(|property| property != DEADLOCK);
    let (reduced, unreduced) = (CHECKER(&lenient(&model)), UNREDUCED(&lenient(&model)));
    let found = outcomes(&reduced);
    assert_eq!((&reduced.verdict, &unreduced.verdict), (&Verdict::Verified, &Verdict::Verified));
    assert_eq!((&found, &reduced.remarks), (&outcomes(&unreduced), &Vec::new()));
    // Folding the stores of a loop may add outcomes, and must lose none.
    assert!(found.is_superset(&expected), "lost: {:?}", &expected - &found);
    assert!(found == expected || answer.repeats_itself, "invented: {:?}", &found - &expected);
    let hangs = CHECKER(&model).verdict.broken_property() == Some(DEADLOCK);
    assert_eq!(hangs, answer.hangs);

    let under_pso = outcomes(&CHECKER(&lenient(&self::model(program, MemoryModel::Pso))));
    assert!(found.is_superset(&under_pso), "only under pso: {:?}", &under_pso - &found);
    let spins = program.instructions().any(|it| matches!(it, Instruction::Spin(..)));
    let is_for_loom = !spins && unreduced.states < Some(150);
    if is_for_loom {
        assert_eq!(outcomes(&LOOM(&lenient(&model))), found);
    }
    if !hangs && seed.is_multiple_of(10) {
        for report in [SIMULATOR(&model), SHUTTLE(&model)] {
            assert_eq!(report.verdict, Verdict::NoViolation);
            assert!(outcomes(&report).is_subset(&found));
        }
    }
    let is_plain = |it: Access| matches!(it.operation, Operation::Load | Operation::Store(_));
    let modifies =
        |it| matches!(it, Instruction::Once(it) | Instruction::Spin(it, _) if !is_plain(it));
    let kinds = [
        ("hang", hangs),
        ("loop", spins || program.instructions().any(|it| it == Instruction::Again)),
        ("modify", program.instructions().any(modifies)),
        ("shrink by symmetry", program.is_symmetric && reduced.states < unreduced.states),
        ("show more than pso", found != under_pso),
        ("run under loom", is_for_loom),
        ("gain outcomes by folding", found != expected),
    ];
    kinds.into_iter().filter_map(|(kind, is_so)| is_so.then_some(kind)).collect()
}

fn outcomes(report: &Report) -> BTreeSet<String> {
    report.findings.outcomes.iter().filter(|outcome| !outcome.is_empty()).cloned().collect()
}

fn model(program: &Program, memory: MemoryModel) -> Model {
    let mut model = ModelBuilder::with_memory(memory);
    let threads: Vec<ThreadId> =
        (0..program.threads.len()).map(|n| model.id(format!("t{n}"))).collect();
    let own = model.cells("own", |_: ThreadId| 0);
    let cells = [model.cell("x", 0), model.cell("y", 0), own.at(threads[0]), own.at(threads[1])];
    let logs = model.ghost_cells("log", |_: ThreadId| None);
    let mut members = Vec::new();
    for (&thread, code) in threads.iter().zip(program.threads.clone()) {
        let actor = model.actor(format!("runner of {}", model.name(thread)), async move |me| {
            let log = run(me, &code, cells).await;
            logs.at(thread).store(me, Some(log)).await;
        });
        members.push(Member::of(actor).and(thread));
    }
    model.symmetric(members.into_iter().take(if program.is_symmetric { 2 } else { 0 }));
    model.observe(move |view| {
        let logs: Option<_> = logs.ids().map(|thread| view.get(logs.at(thread))).collect();
        let outcome: Option<Outcome> = logs.map(|logs| (logs, cells.map(|cell| view.get(cell))));
        outcome.map(|it| format!("{it:?}")).unwrap_or_default()
    });
    model.build()
}

async fn run(me: &mut Actor, code: &[Instruction], cells: [Cell<u8>; CELLS]) -> Vec<u8> {
    let (mut next, mut log, mut has_looped) = (0, Vec::new(), false);
    while let Some(&instruction) = code.get(next) {
        next += 1;
        match instruction {
            Instruction::Once(access) => log.extend(perform(me, access, cells).await),
            Instruction::Spin(access, wanted) => {
                me.retry(async |me| match perform(me, access, cells).await == Some(wanted) {
                    true => Retry::Done(()),
                    false => Retry::Again,
                })
                .await;
            }
            Instruction::Wait(access, wanted) => {
                dress(cells[access.cell].wait_until(me, |&it| it == wanted), access, cells).await;
            }
            Instruction::Test => next += usize::from(log.last() == Some(&0)),
            Instruction::Again if !has_looped => (next, has_looped) = (0, true),
            Instruction::Again => {}
            Instruction::Fence(Order::Acquire) => me.load_fence().await,
            Instruction::Fence(Order::Release) => me.store_fence().await,
            Instruction::Fence(_) => me.fence().await,
        }
    }
    log
}

/// Answers what it reads.
async fn perform(me: &mut Actor, access: Access, cells: [Cell<u8>; CELLS]) -> Option<u8> {
    let cell = cells[access.cell];
    Some(match access.operation {
        Operation::Load => dress(cell.load(me), access, cells).await,
        Operation::Store(value) => {
            dress(cell.store(me, value), access, cells).await;
            return None;
        }
        Operation::Add => dress(cell.update(me, |old| old + 1), access, cells).await,
        Operation::Exchange(new) => dress(cell.update(me, |_| new), access, cells).await,
        Operation::CompareExchange(old, new) => {
            dress(cell.compare_exchange(me, old, new), access, cells).await.err().unwrap_or(old)
        }
    })
}

fn dress<F>(step: Step<'_, F>, access: Access, cells: [Cell<u8>; CELLS]) -> Step<'_, F> {
    match (step.ordered(access.order), access.source) {
        (step, Some(source)) => step.depends_on(cells[source]),
        (step, None) => step,
    }
}
