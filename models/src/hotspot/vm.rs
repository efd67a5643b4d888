//! The VM's modules, put together for one workload.

use super::classes::Classes;
use super::code_cache::CodeCache;
use super::collection::Gc;
use super::continuations::Continuations;
use super::follow_references::HeapWalks;
use super::handshake::Handshakes;
use super::heap::Heap;
use super::method_table::MethodTable;
use super::operations::Op;
use super::safepoint::Safepoints;
use super::stacks::Stacks;
use super::virtual_threads::VirtualThreads;
use crate::runtime::Revisions;
use crate::scheduler::Scheduler;
use crate::workload::{Group, ThreadId, ThreadKind, Tracked, Workload};
use std::sync::Arc;
use vmrace_sim::{Counter, Member, ModelBuilder};

pub struct Vm {
    pub workload: Workload<Op>,
    pub tracked: Tracked,
    pub stacks: Stacks,
    pub continuations: Continuations,
    pub virtual_threads: VirtualThreads,
    pub scheduler: Scheduler<ThreadId>,
    pub safepoints: Safepoints,
    pub heap: Heap,
    pub gc: Gc,
    pub code: CodeCache,
    pub classes: Classes,
    pub method_table: MethodTable,
    pub heap_walks: Option<HeapWalks>,
    pub handshakes: Option<Handshakes>,
    pub costs: Costs,
}

/// The work that collections, redefinitions and heap walks do.
pub struct Costs {
    pub objects: Counter,
    pub frames: Counter,
    pub nmethods: Counter,
}

impl Vm {
    pub fn new(workload: Workload<Op>, revisions: &Revisions, model: &mut ModelBuilder) -> Self {
        let walks_heap = workload.uses(|op| *op == Op::FollowReferences);
        let shakes_hands = workload.uses(|op| matches!(op, Op::Handshake(_)));
        let virtual_threads = VirtualThreads::new(&workload, revisions, model);
        let start = |thread| workload.group_of(thread).script.start();
        let heap = Heap::new(revisions, model);
        Self {
            tracked: workload.track(model),
            stacks: Stacks::new(&workload, model),
            continuations: Continuations::new(revisions, model),
            scheduler: Scheduler::new(virtual_threads.all.iter().copied().collect(), start, model),
            virtual_threads,
            safepoints: Safepoints::new(model),
            heap,
            gc: Gc::new(&workload, revisions, model),
            code: CodeCache::new(&workload, heap, revisions, model),
            classes: Classes::new(workload.names(), revisions, model),
            method_table: MethodTable::new(revisions, model),
            heap_walks: walks_heap.then(|| HeapWalks::new(&workload, revisions, model)),
            handshakes: shakes_hands.then(|| Handshakes::new(revisions, model)),
            costs: Costs {
                objects: model.counter("objects-visited"),
                frames: model.counter("frames-visited"),
                nmethods: model.counter("nmethods-visited"),
            },
            workload,
        }
    }

    /// Declares the invariants, and an actor for each platform and carrier thread.
    pub fn start(self, model: &mut ModelBuilder) {
        let vm = Arc::new(self);
        vm.declare_invariants(model);
        for group in vm.workload.groups() {
            let members = vm.start_group(group, model);
            if vm.is_symmetric(group) {
                model.symmetric(members);
            }
        }
    }

    fn start_group(self: &Arc<Self>, group: &Group<Op>, model: &mut ModelBuilder) -> Vec<Member> {
        let start = |thread| {
            if group.kind == ThreadKind::Virtual {
                return Member::of(thread);
            }
            let vm = Arc::clone(self);
            let name = self.workload.names().name(thread);
            let actor = model.actor(name, async move |me| vm.run_java_thread(me, thread).await);
            Member::of(thread).and(actor)
        };
        group.threads().map(start).collect()
    }

    /// A disabler waits for the carriers in a fixed order, and a handshake singles out its target.
    fn is_symmetric(&self, group: &Group<Op>) -> bool {
        let is_target = |op: &Op| matches!(op, Op::Handshake(target) if self.workload.group_of(*target).id == group.id);
        let is_ordered = group.kind == ThreadKind::Carrier && self.heap_walks.is_some();
        !is_ordered && !self.workload.uses(is_target)
    }
}
