//! The threads that actors run as data, and that never get on.

use std::iter::repeat;

use rustc_hash::{FxHashMap, FxHashSet};

use super::bench::Bench;
use super::{Failure, Stranded};
use crate::values::Label;
use crate::{ActorId, CellId, DEADLOCK, Id, Parked};

/// Those that wait for something in particular come first. `bench` stands at the end of the failure.
pub fn survey(failure: &Failure<'_>, bench: &mut Bench) -> Vec<Stranded> {
    let (model, machine, last_steps) = (failure.model, bench.machine(), last_steps(failure));
    let roll_calls = model.parts.carried.iter().map(|it| machine.inspect(&it.parked));
    let mut parked = Vec::from_iter(roll_calls.flatten());
    parked.retain(|it| last_steps.get(&it.thread).is_none_or(|&step| step < failure.loop_start()));
    parked.sort_by_key(|it| it.watches.is_none());

    let round = &failure.takes[failure.loop_start()..];
    let getting_on = round.iter().flat_map(|take| &take.rounds).copied();
    let known = FxHashSet::from_iter(getting_on.chain(parked.iter().map(|it| it.thread)));
    let is_task = |thread: &Label| thread.kind != Label::of(ActorId::new(0)).kind;
    let others = machine.unfinished().filter(|it| is_task(it) && !known.contains(it));
    let others = others.filter(|_| failure.violation.property == DEADLOCK);

    let stranded = |(thread, parked): (Label, Option<&Parked>)| Stranded {
        name: model.names.get(thread).unwrap_or_default().to_owned(),
        last_step: last_steps.get(&thread).copied(),
        reason: parked.map(|it| it.reason.to_owned()),
        watches: parked.and_then(|it| it.watches).map(|cell| model.cell_name(cell)),
        givers: Vec::new(),
    };
    let parked = parked.iter().map(|it| (it.thread, Some(it)));
    parked.chain(others.map(|thread| (thread, None))).map(stranded).collect()
}

/// For each id, the last step that wrote a cell indexed by it.
fn last_steps(failure: &Failure<'_>) -> FxHashMap<Label, usize> {
    let owner = |cell: &CellId| {
        let (family, index) = failure.model.locate(*cell);
        Some(Label { kind: failure.model.parts.families[family].indexed_by?, index: index as u32 })
    };
    let takes = failure.takes.iter().enumerate();
    takes.flat_map(|(step, it)| it.writes.iter().filter_map(owner).zip(repeat(step))).collect()
}
