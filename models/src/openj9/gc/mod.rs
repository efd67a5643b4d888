//! The collectors. All trace, move and free through the same phases; they differ in which of those
//! run while the world is stopped.
//!
//! Upstream: `runtime/gc_glue_java`, `runtime/gc_modron_standard/StandardAccessBarrier.cpp` and
//! `runtime/gc_realtime`.

mod concurrent;
mod metronome;
pub mod phases;
mod standard;

use self::metronome::Metronome;
use self::standard::Standard;
use crate::kernel::{Assembly, Module, Plan, Spec};
use crate::openj9::core::{FirstSpace, GcPolicy, OpenJ9, Space};
use crate::openj9::handshake::MountHandshake;
use crate::protocol;
use crate::runtime::Revision;
use crate::runtime::{InputError, Property};
use crate::workload::{Collection, Operation};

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

protocol! {
    /// What Metronome's pre-mount barrier does with a stack that is about to run during marking.
    pub enum MetronomePreMount for "metronome_pre_mount", today PauseRule {
        /// Unless tracing is concurrent, it asks under the rule for pauses, which asserts that the
        /// caller is no mounter and skips a continuation that is already marked as mounted.
        PauseRule = "pause-rule",
        /// A mounter always takes the concurrent path, and so scans the stack.
        ScanAsMounter = "proposed-scan-as-mounter",
    }
}

/// Upstream's `Assert_MM_…`.
pub const GC_ASSERTIONS: Property = Property::new(
    "gc-assertions",
    "The collector's own assertions about a continuation's state word hold.",
);

/// Claimed of Metronome.
pub const COLLECTION_ENDS: Property =
    Property::new("collection-ends", "Every Metronome cycle eventually ends.");

impl Collector {
    fn scavenges_concurrently(self) -> bool {
        matches!(self, Self::ConcurrentScavenge | Self::Concurrent)
    }
}

/// The module behind `gc` and `fill heap`. It provides the [`GcPolicy`].
pub struct Collectors;

struct FillHeap;

impl Module<OpenJ9> for Collectors {
    fn describe(&self, spec: &mut Spec<OpenJ9>) {
        let fill_heap = "Leave so little room that any later scavenge may fail and back out.";
        spec.operations(Collection::operations());
        spec.operation(Operation::new("fill heap", fill_heap, |_| Ok(FillHeap)));
        spec.protocol::<Collector>().protocol::<MetronomePreMount>();
        spec.property(GC_ASSERTIONS).property(COLLECTION_ENDS);
        spec.provides::<dyn GcPolicy>().needs::<dyn MountHandshake>().sees_inside([]);
    }

    fn reserve(&self, plan: &mut Plan<OpenJ9>) -> Result<(), InputError> {
        let collector: Collector = plan.revisions.get();
        if collector == Collector::Metronome {
            plan.provide(Box::new(FirstSpace(Space::Tenure)));
        }
        let backs_out = collector != Collector::Metronome && !collector.scavenges_concurrently();
        match plan.workload.operations().find(|(op, _)| op.is::<FillHeap>()) {
            Some((_, place)) if !backs_out => {
                let name = collector.name();
                let error = InputError::new(format!("backout is not modelled under `{name}`"));
                let help = "`fill heap` needs a collector that scavenges in one pause";
                Err(error.help(help).at(place.clone()))
            }
            _ => Ok(()),
        }
    }

    fn install(&self, vm: &mut Assembly<OpenJ9>) -> Result<(), InputError> {
        let standard = Standard::new(vm);
        let policy: Box<dyn GcPolicy> = match standard.collector.peek() {
            Collector::Metronome => Box::new(Metronome::new(standard, vm)),
            _ => Box::new(standard),
        };
        vm.provide(policy);
        vm.perform(async |me, on, &collection: &Collection| {
            on.vm.gc().collect(me, on, collection).await;
        });
        vm.perform(async move |me, on, _: &FillHeap| {
            on.step(me, "fills the heap", |tx| {
                tx.set(standard.is_heap_full, true);
                Ok(())
            })
            .await;
        });
        Ok(())
    }
}
