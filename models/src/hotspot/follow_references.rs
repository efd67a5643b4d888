//! JVMTI FollowReferences from the heap's roots (`prims/jvmtiTagMap.cpp`), with a callback that
//! follows everything.

use super::heap::ObjectId;
use super::operations::Op;
use super::revisions::FollowReferences;
use super::stacks::Frame;
use super::transitions::{EscapeBarrier, Transitions};
use super::visited_marks::{MarkScheme, Marks};
use super::vm::Vm;
use super::walk_audit::{Audit, Slot};
use crate::runtime::Revisions;
use crate::workload::{ThreadId, Workload};
use std::collections::BTreeSet;
use vmrace_sim::{Actor, ModelBuilder, StepResult, Tx, Witness, note};

pub struct HeapWalks {
    pub transitions: Transitions,
    pub escape_barrier: EscapeBarrier,
    revision: FollowReferences,
    marks: MarkScheme,
    audit: Audit,
    met_mounted: Witness,
    met_frozen: Witness,
}

impl HeapWalks {
    pub fn new(workload: &Workload<Op>, revisions: &Revisions, model: &mut ModelBuilder) -> Self {
        Self {
            transitions: Transitions::new(workload, revisions, model),
            escape_barrier: EscapeBarrier::new(model),
            revision: revisions.get(),
            marks: MarkScheme::new(revisions, model),
            audit: Audit::new(model),
            met_mounted: model.witness("walk-met-mounted-thread"),
            met_frozen: model.witness("walk-met-frozen-frames"),
        }
    }
}

impl Vm {
    /// `JvmtiTagMap::follow_references`.
    pub async fn follow_references(&self, me: &mut Actor) {
        let Some(walks) = &self.heap_walks else {
            return;
        };
        let (transitions, escape_barrier) = (&walks.transitions, &walks.escape_barrier);
        let walk = async |me: &mut Actor| {
            self.safepoints.pause(me, "walks the heap", |tx| self.walk_heap(tx, walks)).await;
        };
        match walks.revision {
            FollowReferences::PlatformStacks => {
                escape_barrier.raise(me).await;
                walk(me).await;
                escape_barrier.lower(me).await;
            }
            FollowReferences::BarrierFirst => {
                escape_barrier.raise(me).await;
                transitions.disable_all(me).await;
                walk(me).await;
                transitions.enable_all(me).await;
                escape_barrier.lower(me).await;
            }
            FollowReferences::DisablerFirst
            | FollowReferences::SkipMounted
            | FollowReferences::AllRoots => {
                transitions.disable_all(me).await;
                escape_barrier.raise(me).await;
                walk(me).await;
                escape_barrier.lower(me).await;
                transitions.enable_all(me).await;
            }
        }
    }

    fn walk_heap(&self, tx: &mut Tx, walks: &HeapWalks) -> StepResult {
        let before = walks.audit.before(self, tx, &walks.transitions)?;
        let walk = Walk {
            vm: self,
            walks,
            visit_stack: Vec::new(),
            visited_threads: BTreeSet::new(),
            mounted: BTreeSet::new(),
            reported: Vec::new(),
        };
        let reported = walk.run(tx)?;
        walks.audit.after(self, tx, &before, &reported)
    }
}

enum Oop {
    Object(ObjectId),
    VirtualThread(ThreadId),
}

/// `VM_HeapWalkOperation`.
struct Walk<'a> {
    vm: &'a Vm,
    walks: &'a HeapWalks,
    visit_stack: Vec<Oop>,
    /// The objects of virtual threads have no header in the model.
    visited_threads: BTreeSet<ThreadId>,
    mounted: BTreeSet<ThreadId>,
    reported: Vec<Slot>,
}

impl Walk<'_> {
    fn run(mut self, tx: &mut Tx) -> StepResult<Vec<Slot>> {
        for &java_thread in &self.vm.stacks.java_threads {
            if self.walks.revision == FollowReferences::PlatformStacks {
                self.collect_physical_stack(tx, java_thread);
            } else {
                self.collect_stack_refs(tx, java_thread);
            }
        }
        self.collect_virtual_threads(tx);
        let mut marks = Marks::new(&self.walks.marks, self.vm.heap);
        while let Some(oop) = self.visit_stack.pop() {
            let is_new = match oop {
                Oop::Object(object) => marks.visit(tx, object)?,
                Oop::VirtualThread(thread) => self.visit_virtual_thread(tx, thread),
            };
            tx.count(self.vm.costs.objects, usize::from(is_new));
        }
        let swept = marks.restore(tx)?;
        tx.count(self.vm.costs.objects, swept);
        Ok(self.reported)
    }

    /// One identity and one depth count for all that lies on the stack.
    fn collect_physical_stack(&mut self, tx: &mut Tx, java_thread: ThreadId) {
        note!(tx, "THREAD {java_thread}");
        let mut depth = 0;
        if let Some(mounted) = tx.get(self.vm.stacks.entered.at(java_thread)) {
            tx.reach(self.walks.met_mounted);
            let thawed = tx.get(self.vm.stacks.frames.at(mounted));
            self.report_frames(tx, &thawed, java_thread, 0);
            // `enterSpecial` is a native method, and counts.
            depth = thawed.len() + 1;
        }
        self.report_frames(tx, &tx.get(self.vm.stacks.frames.at(java_thread)), java_thread, depth);
    }

    /// Splits the stack at `enterSpecial`. Above it, the frames go on into the chunks.
    fn collect_stack_refs(&mut self, tx: &mut Tx, java_thread: ThreadId) {
        if let Some(entered) = tx.get(self.vm.stacks.entered.at(java_thread)) {
            let current = self.walks.transitions.current_thread(tx, java_thread);
            let owner = current.unwrap_or(java_thread);
            note!(tx, "OTHER {owner}");
            tx.reach(self.walks.met_mounted);
            self.mounted.insert(entered);
            self.visit_stack.extend(current.map(Oop::VirtualThread));
            let frames: Vec<_> = self.vm.logical_stack(tx, entered).cloned().collect();
            self.report_frames(tx, &frames, owner, 0);
        }
        note!(tx, "THREAD {java_thread}");
        self.report_frames(tx, &tx.get(self.vm.stacks.frames.at(java_thread)), java_thread, 0);
    }

    /// Stands for the chains of fields that lead from other roots to virtual threads.
    fn collect_virtual_threads(&mut self, tx: &mut Tx) {
        for &thread in &self.vm.virtual_threads.all {
            if self.walks.revision == FollowReferences::AllRoots {
                note!(tx, "OTHER {thread}");
            } else if !self.vm.virtual_threads.is_reachable(tx, thread) {
                continue;
            }
            self.visit_stack.push(Oop::VirtualThread(thread));
        }
    }

    /// `collect_vthread_stack_refs`. Answers whether this is the first visit.
    fn visit_virtual_thread(&mut self, tx: &mut Tx, thread: ThreadId) -> bool {
        if !self.visited_threads.insert(thread) {
            return false;
        }
        let frozen: Vec<_> = self.vm.continuations.frozen(tx, thread).cloned().collect();
        if !frozen.is_empty() {
            tx.reach(self.walks.met_frozen);
        }
        let opens_chunks = match self.walks.revision {
            FollowReferences::PlatformStacks => false,
            FollowReferences::SkipMounted => !self.mounted.contains(&thread),
            // Upstream only asserts that a thread with frozen frames is not mounted.
            _ => true,
        };
        if opens_chunks {
            self.report_frames(tx, &frozen, thread, 0);
        }
        true
    }

    /// `StackRefCollector`. The newest of `frames`, which is the last, is at `top_depth`.
    fn report_frames(&mut self, tx: &mut Tx, frames: &[Frame], thread: ThreadId, top_depth: usize) {
        tx.count(self.vm.costs.frames, frames.len());
        for (depth, frame) in (top_depth..).zip(frames.iter().rev()) {
            for &object in &frame.locals {
                let slot = Slot { object, thread, depth };
                note!(tx, "STACK_LOCAL {object} {slot}");
                self.reported.push(slot);
                self.visit_stack.push(Oop::Object(object));
            }
        }
    }
}
