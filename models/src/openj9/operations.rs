//! What scripts can make this VM do.

use super::Collector;
use super::classes::{self, ClassOp};
use super::inspection::{self, InspectorOp};
use crate::runtime::{InputError, Revision, Revisions};
use crate::workload::{CoreOp, FrameUse, Language, Operation, ThreadKind, Workload};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Core(CoreOp),
    New,
    FillHeap,
    Inspect(InspectorOp),
    Class(ClassOp),
}

pub fn language() -> Language<Op> {
    let new =
        Operation::new("new", "Allocate an object that only the top frame refers to.", |_| {
            Ok(Op::New)
        });
    let fill_heap = Operation::new(
        "fill heap",
        "Leave so little room that any later scavenge may fail and back out.",
        |_| Ok(Op::FillHeap),
    );
    classes::add_operations(Language::core(Op::Core))
        .with_kinds(ThreadKind::ALL)
        .with(new.frames(FrameUse::NeedsOne))
        .with(fill_heap)
        .with_module(Op::Inspect, inspection::operations())
}

/// Refuses an operation whose effect is not modelled under the chosen collector.
pub fn refuse_unsupported(
    workload: &Workload<Op>,
    revisions: &Revisions,
) -> Result<(), InputError> {
    let collector: Collector = revisions.get();
    match workload.operations().find(|(op, _)| **op == Op::FillHeap) {
        Some((_, place))
            if collector == Collector::Metronome || collector.scavenges_concurrently() =>
        {
            let name = collector.name();
            let error = InputError::new(format!("backout is not modelled under `{name}`"));
            Err((error.help("`fill heap` needs a collector that scavenges in one pause"))
                .at(place.clone()))
        }
        _ => Ok(()),
    }
}
