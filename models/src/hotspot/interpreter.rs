//! Running scripts: each operation is handed to the module that it belongs to.

use super::classes::Method;
use super::code_cache::NmethodId;
use super::heap::ObjectId;
use super::operations::{ObjectUse, Op};
use super::stacks::{Code, Frame, Running};
use super::vm::Vm;
use crate::scheduler::{Leaving, branch};
use crate::workload::{CoreOp, MethodId, Next, Position, Script, SignalId, ThreadId};
use std::collections::BTreeSet;
use vmrace_sim::{Actor, Flow, Site, StepResult, Tx, Value, note, say};

impl Vm {
    /// The life of a platform or carrier thread.
    pub async fn run_java_thread(&self, me: &mut Actor, thread: ThreadId) {
        let script = &self.workload.group_of(thread).script;
        let on = Running::on(thread, thread);
        me.repeat(script.start(), async |me, at| match script.at(at) {
            Next::Run(op, then) => {
                let piece = self.tracked.at(thread, at);
                match *op {
                    Op::Core(CoreOp::Serve) => {
                        me.uses(piece);
                        self.serve(me, thread).await;
                    }
                    Op::Core(CoreOp::Await(signal)) => self.await_signal(me, signal).await,
                    op => self.perform(me, on, op).await,
                }
                me.uses(piece);
                Flow::Continue(then)
            }
            Next::Choose(ways) => Flow::Continue(branch(me, ways).await),
            Next::End => Flow::Break(()),
        })
        .await;
    }

    /// Runs a mounted virtual thread until it has to leave its carrier.
    pub async fn run_virtual_thread(&self, me: &mut Actor, on: Running, from: Position) -> Leaving {
        let script = &self.workload.group_of(on.thread).script;
        me.repeat(from, async |me, at| match self.begin(me, on, script, at) {
            Next::Run(Op::Core(CoreOp::Yield), then) => Flow::Break(Leaving::Yields(then)),
            Next::Run(&Op::Core(CoreOp::Await(signal)), then) => {
                if self.is_signalled(me, signal).await {
                    return Flow::Continue(then);
                }
                Flow::Break(Leaving::Awaits(signal, then))
            }
            Next::Run(Op::Park, _) | Next::End => Flow::Break(Leaving::Ends),
            Next::Run(&op, then) => {
                self.perform(me, on, op).await;
                Flow::Continue(then)
            }
            Next::Choose(ways) => Flow::Continue(branch(me, ways).await),
        })
        .await
    }

    fn begin<'a>(
        &self,
        me: &Actor,
        on: Running,
        script: &'a Script<Op>,
        at: Position,
    ) -> Next<'a, Op> {
        let next = script.at(at);
        if let Next::Run(..) = next {
            me.uses(self.tracked.at(on.thread, at));
        }
        next
    }

    /// The operations that are the same on every kind of thread.
    async fn perform(&self, me: &mut Actor, on: Running, op: Op) {
        match op {
            Op::Core(op) => self.perform_core(me, on, op).await,
            Op::Use(object, usage) => self.use_object(me, on, object, usage).await,
            Op::Embed(object, method) => self.recompile(me, method, Some(object)).await,
            Op::ConcurrentGc => self.collect_concurrently(me).await,
            Op::FollowReferences => self.follow_references(me).await,
            Op::Handshake(target) => self.handshake(me, on.java_thread, target).await,
            Op::Park => unreachable!("only a virtual thread parks"),
        }
    }

    async fn perform_core(&self, me: &mut Actor, on: Running, op: CoreOp) {
        match op {
            CoreOp::Call(method) => self.call(me, on, method).await,
            CoreOp::Return => self.run_java(me, on, "returns", |tx| self.pop_frame(tx, on)).await,
            CoreOp::Recompile(method) => self.recompile(me, method, None).await,
            CoreOp::Gc(collection) => self.collect(me, collection).await,
            CoreOp::Redefine(class) => self.redefine(me, class).await,
            CoreOp::Resolve { method, handle } => self.resolve(me, on, method, handle).await,
            CoreOp::Clone { original, copy } => self.clone_handle(me, on, original, copy).await,
            CoreOp::Invoke(handle) => self.invoke(me, on, handle).await,
            CoreOp::Drop(handle) => self.drop_handle(me, on, handle).await,
            CoreOp::Signal(signal) => self.signal(me, signal).await,
            CoreOp::Yield | CoreOp::Serve | CoreOp::Await(_) => {
                unreachable!("{op:?} depends on the kind of thread")
            }
        }
    }

    /// One step of Java code, which works on the thread's stack.
    #[track_caller]
    pub fn run_java<R: Value>(
        &self,
        me: &mut Actor,
        on: Running,
        label: &'static str,
        body: impl Fn(&mut Tx) -> StepResult<R> + Sync,
    ) -> impl Future<Output = R> {
        let site = Site::here();
        async move {
            self.return_from_native(me, on.java_thread).await;
            let step = me.atomic(label, |tx| self.poll(tx, on).and_then(|()| body(tx)));
            let result = step.at(site).await;
            self.enter_native(me, on.java_thread).await;
            result
        }
    }

    /// What stands between a thread and its next stretch of Java code.
    pub fn poll(&self, tx: &mut Tx, on: Running) -> StepResult {
        if let Some(walks) = &self.heap_walks {
            walks.escape_barrier.poll(tx)?;
        }
        if let Some(handshakes) = &self.handshakes {
            handshakes.ensure_undisturbed(tx, on.java_thread)?;
        }
        self.deoptimize_top_frame(tx, on.thread);
        Ok(())
    }

    async fn call(&self, me: &mut Actor, on: Running, method: MethodId) {
        if self.gc.unloads_concurrently {
            return self.call_in_two_steps(me, on, method).await;
        }
        self.run_java(me, on, "calls", |tx| {
            let method = self.classes.current(tx, method);
            let target = self.code.code_of(tx, method)?;
            self.push_frame(tx, on, method, target)
        })
        .await;
    }

    /// No pause can fall between the load of a code pointer and the jump, but an unlink can.
    async fn call_in_two_steps(&self, me: &mut Actor, on: Running, method: MethodId) {
        self.return_from_native(me, on.java_thread).await;
        let load = me.atomic("loads a code pointer", |tx| {
            self.poll(tx, on)?;
            self.safepoints.skip_poll(tx, on.java_thread);
            let target = self.code.code_of(tx, self.classes.current(tx, method))?;
            say!(tx, "loads the code pointer {target}{}", on.suffix());
            Ok(target)
        });
        let target = load.await;
        me.atomic("calls", |tx| {
            self.safepoints.reach_poll(tx, on.java_thread);
            self.push_frame(tx, on, self.classes.current(tx, method), target)
        })
        .await;
        self.enter_native(me, on.java_thread).await;
    }

    fn push_frame(
        &self,
        tx: &mut Tx,
        on: Running,
        method: Method,
        target: NmethodId,
    ) -> StepResult {
        let entered = self.code.enter(tx, method, target)?;
        let method = self.code.get(tx, entered).map_or(method, |nmethod| nmethod.method);
        say!(tx, "calls {method} in {entered}{}", on.suffix());
        self.classes.ensure_current(tx, method)?;
        let frame = Frame { method, code: Code::Compiled(entered), locals: BTreeSet::new() };
        tx.modify(self.stacks.frames.at(on.thread), |frames| frames.push(frame));
        Ok(())
    }

    fn pop_frame(&self, tx: &mut Tx, on: Running) -> StepResult {
        if let Some(frame) = tx.modify(self.stacks.frames.at(on.thread), Vec::pop) {
            say!(tx, "returns from {}{}", frame.method, on.suffix());
        }
        self.take_return_barrier(tx, on.thread);
        Ok(())
    }

    async fn use_object(&self, me: &mut Actor, on: Running, object: ObjectId, usage: ObjectUse) {
        self.run_java(me, on, "uses an object", |tx| {
            say!(tx, "keeps {object} in a local{}", on.suffix());
            self.heap.obtain(tx, object, usage);
            tx.modify(self.stacks.frames.at(on.thread), |frames| {
                frames.last_mut().map(|top| top.locals.insert(object))
            });
            Ok(())
        })
        .await;
    }

    async fn recompile(&self, me: &mut Actor, method: MethodId, constant: Option<ObjectId>) {
        me.atomic("recompiles", |tx| {
            say!(tx, "recompiles {method}");
            if let Some(constant) = constant {
                note!(tx, "embeds {constant}");
                self.heap.obtain(tx, constant, ObjectUse::Hold);
            }
            self.code.compile(tx, self.classes.current(tx, method), constant)?;
            Ok(())
        })
        .await;
    }

    async fn signal(&self, me: &mut Actor, signal: SignalId) {
        me.atomic("signals", |tx| {
            say!(tx, "signals {signal}");
            self.scheduler.signal(tx, signal);
            Ok(())
        })
        .await;
    }

    async fn is_signalled(&self, me: &mut Actor, signal: SignalId) -> bool {
        me.ghost("looks at a signal", |tx| {
            let is_set = self.scheduler.is_set(tx, signal);
            say!(tx, "finds {signal} {}", if is_set { "set" } else { "not set" });
            Ok(is_set)
        })
        .await
    }

    async fn await_signal(&self, me: &mut Actor, signal: SignalId) {
        me.ghost("awaits a signal", |tx| {
            if !self.scheduler.is_set(tx, signal) {
                return tx.block("a signal");
            }
            say!(tx, "sees the signal {signal}");
            Ok(())
        })
        .await;
    }
}
