//! The collectors. All trace, move and free through the same phases; they differ in which of those
//! run while the world is stopped.

mod barriers;
mod concurrent;
mod metronome;
mod phases;
mod scan;
mod stop_the_world;
mod tracer;

use std::sync::Arc;

use vmrace_sim::{
    Actor, Cell, Cells, Counter, IdSet, ModelBuilder, Obligation, Property, StepResult, Tx, View,
    Witness,
};

pub use self::metronome::MetronomePreMount;
pub use self::tracer::Tracer;
use super::classes::ClassOp;
use super::heap::Space;
use super::operations::Op;
use super::properties::{
    COLLECTION_ENDS, GC_ASSERTIONS, NO_FREED_CONTINUATION, NO_SCAN_OF_RUNNING_STACK,
};
use super::roster::{ContinuationId, Mutator, StackId};
use super::vm::Vm;
use crate::protocol;
use crate::runtime::Revisions;
use crate::workload::{Collection, Workload};

protocol! {
    /// Which collector runs `gc scavenge` and `gc global`.
    pub enum Collector for "collector", default Gencon {
        /// As the real default: `gc scavenge` is one pause, and `gc global` is either one pause or
        /// a cycle that marks while mutators run.
        Gencon = "gencon",
        /// Both stop the world (`-Xconcurrentlevel0`).
        StopTheWorld = "stop-the-world",
        /// `gc global` marks while mutators run.
        ConcurrentMark = "concurrent-mark",
        /// `gc scavenge` copies while mutators run (`-Xgc:concurrentScavenge`).
        ConcurrentScavenge = "concurrent-scavenge",
        /// Both are concurrent, and can overlap.
        Concurrent = "concurrent",
        /// Both are a cycle of short pauses, and nothing moves (`-Xgcpolicy:metronome`).
        Metronome = "metronome",
    }
}

impl Collector {
    pub(super) fn marks_concurrently(self) -> bool {
        matches!(self, Self::Gencon | Self::ConcurrentMark | Self::Concurrent)
    }

    pub(super) fn scavenges_concurrently(self) -> bool {
        matches!(self, Self::ConcurrentScavenge | Self::Concurrent)
    }

    pub(super) fn marks_in_one_pause(self) -> bool {
        matches!(self, Self::Gencon | Self::StopTheWorld | Self::ConcurrentScavenge)
    }

    /// Whether it scans stacks while mutators run.
    pub(super) fn is_concurrent(self) -> bool {
        self.marks_concurrently() || self.scavenges_concurrently()
    }
}

pub struct Gc {
    pub collector: Collector,
    pre_mount: MetronomePreMount,
    /// Old continuations whose stacks may refer to the nursery. Without a `new` or a `load`, no stack
    /// refers to anything mortal, and the set is not kept. Metronome has no nursery.
    remembered: Option<Cell<IdSet<ContinuationId>>>,
    is_heap_full: Cell<bool>,
    /// The space that a concurrent scavenge is emptying.
    evacuating: Cell<Option<Space>>,
    /// The continuations that it has yet to scan.
    to_scavenge: Cell<IdSet<ContinuationId>>,
    /// Whether a concurrent mark or a Metronome cycle is on.
    is_cycle_on: Cell<bool>,
    /// The continuations that this has yet to scan, or to scan again because their card is dirty.
    to_mark: Cell<IdSet<ContinuationId>>,
    /// Ghost truth: how many concurrent walks are on each stack.
    walkers: Cells<StackId, u8>,
    no_freed_continuation: Property,
    assertions: Property,
    pub collections_forced: Counter,
    seen: Witnesses,
}

struct Witnesses {
    object_moved: Witness,
    object_freed: Witness,
    backed_out: Witness,
    backout_ended_marking: Witness,
    card_dirtied: Witness,
    scanned_concurrently: Witness,
    scanned_by_both: Witness,
    scanned_while_pending: Witness,
    scanned_before_mount: Witness,
    claim_lost: Witness,
}

impl Gc {
    pub fn new(workload: &Workload<Op>, revisions: &Revisions, model: &mut ModelBuilder) -> Self {
        let collector = revisions.get();
        let gives_frames_referents = |op: &Op| matches!(op, Op::New | Op::Class(ClassOp::Load(..)));
        let remembers = collector != Collector::Metronome && workload.uses(gives_frames_referents);
        Self {
            collector,
            pre_mount: revisions.get(),
            remembered: remembers.then(|| model.cell("remembered set", IdSet::new())),
            is_heap_full: model.ghost_cell("heap is full", false),
            evacuating: model.cell("evacuate space", None),
            to_scavenge: model.cell("scavenger's work", IdSet::new()),
            is_cycle_on: model.cell("global cycle is on", false),
            to_mark: model.cell("marker's work and dirty cards", IdSet::new()),
            walkers: model.ghost_cells("concurrent walks of", |_| 0),
            no_freed_continuation: model.property(NO_FREED_CONTINUATION.name),
            assertions: model.property(GC_ASSERTIONS.name),
            collections_forced: model.counter("collections-forced"),
            seen: Witnesses {
                object_moved: model.witness("object-moved"),
                object_freed: model.witness("object-freed"),
                backed_out: model.witness("scavenge-backed-out"),
                backout_ended_marking: model.witness("backout-ended-marking"),
                card_dirtied: model.witness("card-dirtied"),
                scanned_concurrently: model.witness("scanned-concurrently"),
                scanned_by_both: model.witness("scanned-by-both-collectors"),
                scanned_while_pending: model.witness("scanned-while-pending"),
                scanned_before_mount: model.witness("scanned-before-mount"),
                claim_lost: model.witness("scan-claim-lost"),
            },
        }
    }

    /// Whether a stack may be scanned before the caller, which has VM access, gives that up. A
    /// cycle starts in a pause, so under gencon a mount outside of one has nobody to meet.
    pub fn may_scan_concurrently(&self, view: &View) -> bool {
        match self.collector {
            Collector::Gencon => view.get(self.is_cycle_on),
            collector => collector.is_concurrent(),
        }
    }

    /// `waitForGCCycleMonitor`: compilations keep out of Metronome's cycles.
    pub fn wait_for_metronome_cycle(&self, tx: &mut Tx) -> StepResult {
        match self.collector {
            Collector::Metronome => self.wait_for_global_cycle(tx),
            _ => Ok(()),
        }
    }

    /// Upstream has the requester finish the cycle; waiting for it comes to the same.
    fn wait_for_global_cycle(&self, tx: &mut Tx) -> StepResult {
        tx.require(!tx.get(self.is_cycle_on), "the global cycle to end")
    }

    pub fn wait_until_idle(&self, tx: &mut Tx) -> StepResult {
        self.wait_for_scavenge(tx)?;
        self.wait_for_global_cycle(tx)
    }

    pub fn wait_for_scavenge(&self, tx: &mut Tx) -> StepResult {
        tx.require(tx.get(self.evacuating).is_none(), "the scavenge to end")
    }
}

impl Vm {
    pub async fn collect(&self, me: &mut Actor, mutator: Mutator, collection: Collection) {
        let collector = self.gc.collector;
        match collection {
            _ if collector == Collector::Metronome => self.metronome_cycle(me, mutator).await,
            Collection::Scavenge if collector.scavenges_concurrently() => {
                self.scavenge_concurrently(me, mutator).await;
            }
            Collection::Global if collector.marks_concurrently() => {
                self.mark_concurrently(me, mutator).await;
            }
            Collection::Scavenge => {
                let label = "stops the world for a scavenge";
                self.pause(me, mutator, label, |tx| self.scavenge(tx)).await;
            }
            Collection::Global => {
                let label = "stops the world for a global collection";
                (self.pause(me, mutator, label, |tx| self.collect_globally(tx))).await;
            }
        }
    }

    /// The collection of a thread that has found no room, which cannot wait for a marker.
    pub async fn collect_for_allocation(&self, me: &mut Actor, mutator: Mutator) {
        if self.gc.collector != Collector::Gencon {
            return self.collect(me, mutator, Collection::Global).await;
        }
        let label = "stops the world for a global collection";
        (self.pause(me, mutator, label, |tx| self.collect_globally(tx))).await;
    }

    pub fn declare_collector_properties(self: &Arc<Self>, model: &mut ModelBuilder) {
        let (running, walkers) = (self.stacks.running, self.gc.walkers);
        if self.gc.collector.is_concurrent() && self.roster.continuations().len() > 0 {
            let no_scan_of_running_stack = model.property(NO_SCAN_OF_RUNNING_STACK.name);
            model.invariant_for_each(
                no_scan_of_running_stack,
                self.roster.vm_threads(),
                move |view, thread| {
                    let stack = view.get(running.at(thread));
                    match view.get(walkers.at(stack)) {
                        0 => Ok(()),
                        _ => Err(format!("{thread} runs on {stack} while it is being scanned")),
                    }
                },
            );
        }
        if self.gc.collector == Collector::Metronome {
            let collection_ends = model.property(COLLECTION_ENDS.name);
            let is_cycle_on = self.gc.is_cycle_on;
            model.leads_to(collection_ends, "the cycle never ends", move |view| {
                Obligation::pending_if(view.get(is_cycle_on))
            });
        }
    }
}
