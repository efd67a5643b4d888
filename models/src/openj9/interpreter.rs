//! Running scripts. Platform threads and carriers are actors; a virtual thread is a script position
//! and a stack, which any carrier may pick up.

use vmrace_sim::{Actor, Flow, say};

use super::operations::Op;
use super::roster::{ContinuationId, Mutator, VmThreadId};
use super::vm::Vm;
use crate::scheduler::{Leaving, Task, branch};
use crate::workload::{CoreOp, Next, SignalId};

impl Vm {
    pub async fn run_vm_thread(&self, me: &mut Actor, vm_thread: VmThreadId) {
        let mutator = self.roster.mutator(vm_thread);
        let script = &self.workload.group_of(mutator.thread).script;
        me.repeat(script.start(), async |me, position| {
            let (op, then) = match script.at(position) {
                Next::Run(&op, then) => (op, then),
                Next::Choose(branches) => return Flow::Continue(branch(me, branches).await),
                Next::End => return Flow::Break(()),
            };
            match op {
                Op::Core(CoreOp::Serve) => self.serve(me, vm_thread).await,
                Op::Core(CoreOp::Await(signal)) => self.block_until(me, signal).await,
                op => self.perform(me, mutator, op).await,
            }
            Flow::Continue(then)
        })
        .await;
    }

    async fn serve(&self, me: &mut Actor, carrier: VmThreadId) {
        me.repeat(None, async |me, mounted: Option<Task<ContinuationId>>| match mounted {
            Some(task) => Flow::Continue(self.advance(me, carrier, task).await),
            None => match self.mount_next(me, carrier).await {
                Some(task) => Flow::Continue(Some(task)),
                None => Flow::Break(()),
            },
        })
        .await;
    }

    /// Runs one statement of a mounted continuation. Answers `None` if that unmounted it.
    async fn advance(
        &self,
        me: &mut Actor,
        carrier: VmThreadId,
        task: Task<ContinuationId>,
    ) -> Option<Task<ContinuationId>> {
        let mutator =
            Mutator { thread: self.roster.thread_of(task.continuation), vm_thread: carrier };
        let go_on = |position| Some(Task { position, ..task });
        let script = &self.workload.group_of(mutator.thread).script;
        let leaving = match script.at(task.position) {
            Next::End => Leaving::Ends,
            Next::Choose(branches) => return go_on(branch(me, branches).await),
            Next::Run(Op::Core(CoreOp::Yield), then) => Leaving::Yields(then),
            Next::Run(&Op::Core(CoreOp::Await(signal)), then) => {
                if self.test(me, mutator, signal).await {
                    return go_on(then);
                }
                Leaving::Awaits(signal, then)
            }
            Next::Run(&op, then) => {
                self.perform(me, mutator, op).await;
                return go_on(then);
            }
        };
        self.unmount(me, mutator, task.continuation, leaving).await;
        None
    }

    /// The operations that mean the same on every kind of thread.
    async fn perform(&self, me: &mut Actor, mutator: Mutator, op: Op) {
        let core = match op {
            Op::Core(core) => core,
            Op::New => return self.new_local(me, mutator).await,
            Op::Class(op) => return self.perform_on_classes(me, mutator, op).await,
            Op::FillHeap => return self.fill_heap(me, mutator).await,
            Op::Inspect(op) => return self.inspect(me, mutator, op).await,
        };
        match core {
            CoreOp::Call(method) => self.call(me, mutator, method).await,
            CoreOp::Return => self.return_from_call(me, mutator).await,
            CoreOp::Recompile(method) => self.recompile(me, mutator, method).await,
            CoreOp::Gc(collection) => self.collect(me, mutator, collection).await,
            CoreOp::Resolve { method, handle } => self.resolve(me, mutator, method, handle).await,
            CoreOp::Clone { original, copy } => {
                self.clone_handle(me, mutator, original, copy).await
            }
            CoreOp::Invoke(handle) => self.invoke(me, mutator, handle).await,
            CoreOp::Drop(handle) => self.drop_handle(me, mutator, handle).await,
            CoreOp::Redefine(class) => self.redefine(me, mutator, class).await,
            CoreOp::Signal(signal) => self.signal(me, mutator, signal).await,
            CoreOp::Yield | CoreOp::Serve | CoreOp::Await(_) => {
                unreachable!("{core:?} depends on the kind of thread")
            }
        }
    }

    async fn signal(&self, me: &mut Actor, mutator: Mutator, signal: SignalId) {
        self.step(me, mutator, "signals", |tx| {
            say!(tx, "signals {signal}");
            self.scheduler.signal(tx, signal);
            Ok(())
        })
        .await;
    }

    async fn test(&self, me: &mut Actor, mutator: Mutator, signal: SignalId) -> bool {
        self.step(me, mutator, "tests a signal", |tx| {
            let is_set = self.scheduler.is_set(tx, signal);
            let verb = if is_set { "has" } else { "must wait for" };
            say!(tx, "finds that {} {verb} {signal}", mutator.thread);
            Ok(is_set)
        })
        .await
    }

    async fn block_until(&self, me: &mut Actor, signal: SignalId) {
        me.ghost("awaits a signal", |tx| {
            if !self.scheduler.is_set(tx, signal) {
                return tx.block("a thread to set it");
            }
            say!(tx, "sees {signal}");
            Ok(())
        })
        .await;
    }
}
