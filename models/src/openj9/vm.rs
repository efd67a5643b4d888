//! The VM: its modules put together.

use std::sync::Arc;

use vmrace_sim::{Actor, Member, ModelBuilder, Step, StepResult, Tx, Value};

use super::access::VmAccess;
use super::classes::{ClassObjects, Classes};
use super::code_cache::CodeCache;
use super::compiler::BodyInstall;
use super::continuations::Continuations;
use super::gc::{Collector, Gc};
use super::heap::{Heap, Pool};
use super::inspection::Inspection;
use super::operations::Op;
use super::reclamation::{Reclaimer, ReclamationWalk};
use super::roster::{ContinuationId, Mutator, Roster};
use super::stacks::Stacks;
use crate::runtime::{InputError, Revisions};
use crate::scheduler::Scheduler;
use crate::workload::{ThreadId, Workload};

pub struct Vm {
    pub workload: Workload<Op>,
    pub roster: Roster,
    pub access: VmAccess,
    pub scheduler: Scheduler<ContinuationId>,
    pub stacks: Stacks,
    pub continuations: Continuations,
    pub heap: Heap,
    /// The objects that `new` allocates.
    pub locals: Pool,
    pub gc: Gc,
    pub code: CodeCache,
    pub body_install: BodyInstall,
    pub reclaimer: Reclaimer,
    pub classes: Classes,
    /// Present if a script inspects threads. Mount transitions then take several steps.
    pub inspection: Option<Inspection>,
}

impl Vm {
    pub fn new(
        workload: Workload<Op>,
        revisions: &Revisions,
        walk: Arc<dyn ReclamationWalk>,
        model: &mut ModelBuilder,
    ) -> Result<Self, InputError> {
        let collector: Collector = revisions.get();
        let roster = Roster::new(&workload, model);
        // Every object needs its name before the heap can declare its cells.
        Heap::name_continuation_objects(&roster, model);
        let locals = Pool::new(&workload, "object", model, |script| {
            Pool::size(script.most_runs(|op| *op == Op::New), script.most_frames())
        })?;
        let class_objects = ClassObjects::new(&workload, model)?;
        let start = |it| workload.group_of(roster.thread_of(it)).script.start();
        Ok(Self {
            access: VmAccess::new(model),
            scheduler: Scheduler::new(roster.continuations().collect(), start, model),
            code: CodeCache::new(&workload, model),
            stacks: Stacks::new(&roster, model),
            continuations: Continuations::new(revisions, model),
            heap: Heap::new(collector, model),
            locals,
            gc: Gc::new(&workload, revisions, model),
            body_install: revisions.get(),
            reclaimer: Reclaimer::new(walk, revisions, model),
            classes: Classes::new(class_objects, &workload, revisions, model)?,
            inspection: Inspection::if_used(&workload, &roster, revisions, model),
            roster,
            workload,
        })
    }

    /// Declares the properties that span modules, the actors, and which threads are alike.
    pub fn start(self, model: &mut ModelBuilder) {
        let vm = Arc::new(self);
        vm.declare_stack_properties(model);
        vm.declare_reclamation_properties(model);
        vm.declare_collector_properties(model);
        vm.declare_class_properties(model);
        for vm_thread in vm.roster.vm_threads() {
            let name = model.name(vm_thread).to_owned();
            let vm = Arc::clone(&vm);
            model.actor(name, async move |me| vm.run_vm_thread(me, vm_thread).await);
        }
        vm.start_class_daemons(model);
        for group in vm.workload.groups() {
            model.symmetric(group.threads().map(|thread| vm.member(thread)));
        }
    }

    fn member(&self, thread: ThreadId) -> Member {
        let mut member = self.roster.member(thread);
        if let Some(continuation) = self.roster.continuation_of(thread) {
            member = member.and(Heap::object_of(continuation));
        }
        let member = self.locals.of(thread).fold(member, Member::and);
        self.classes.add_ids_of(thread, member)
    }

    /// One stretch of `mutator`'s code from a poll to the next. It waits while the world is
    /// stopped or the thread is suspended.
    #[track_caller]
    pub fn step<'a, R: Value>(
        &self,
        me: &'a mut Actor,
        mutator: Mutator,
        label: &'static str,
        body: impl Fn(&mut Tx) -> StepResult<R> + Sync,
    ) -> Step<'a, impl Fn(&mut Tx) -> StepResult<R>> {
        me.atomic(label, move |tx| {
            self.poll(tx, mutator)?;
            body(tx)
        })
    }

    pub fn poll(&self, tx: &mut Tx, mutator: Mutator) -> StepResult {
        self.access.poll(tx)?;
        if let Some(inspection) = &self.inspection
            && let Some(continuation) = self.roster.continuation_of(mutator.thread)
        {
            inspection.wait_while_suspended(tx, continuation)?;
        }
        Ok(())
    }

    /// A stop-the-world pause as one step. Its phases show as notes. It is fair, since a
    /// request halts the threads that would keep it out.
    #[track_caller]
    pub fn pause<'a, R: Value>(
        &self,
        me: &'a mut Actor,
        mutator: Mutator,
        label: &'static str,
        body: impl Fn(&mut Tx) -> StepResult<R> + Sync,
    ) -> Step<'a, impl Fn(&mut Tx) -> StepResult<R>> {
        self.step(me, mutator, label, move |tx| {
            self.access.wait_for_others_to_release(tx)?;
            body(tx)
        })
        .fair()
    }
}
