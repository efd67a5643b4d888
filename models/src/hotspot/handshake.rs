//! Handshakes, access by access (`runtime/handshake.cpp`).
//!
//! A thread counts as in native between its stretches of Java code, so each of those begins with
//! the return from a native call. That return stores the state, fences and loads the poll word. The
//! requester stores the poll word and loads the state, so it needs a fence too.

use super::properties::HANDSHAKE_EXCLUSIVE;
use super::revisions::HandshakeArming;
use super::vm::Vm;
use crate::runtime::Revisions;
use crate::workload::ThreadId;
use std::collections::VecDeque;
use vmrace_sim::sync::Monitors;
use vmrace_sim::{
    Actor, Cells, Flow, ModelBuilder, Property, Retry, StepResult, Tx, Witness, ensure, say, value,
};

#[value]
#[derive(Copy)]
enum ThreadState {
    /// The one safe state here: the stack is walkable and stays as it is.
    InNative,
    NativeTrans,
    InJava,
}

#[value]
#[derive(Copy)]
enum Poll {
    Disarmed,
    Armed,
}

pub struct Handshakes {
    arming: HandshakeArming,
    states: Cells<ThreadId, ThreadState>,
    polls: Cells<ThreadId, Poll>,
    /// The requesters of a target's pending operations, oldest first.
    queues: Cells<ThreadId, VecDeque<ThreadId>>,
    locks: Monitors<ThreadId>,
    /// Who is walking a target's stack.
    walkers: Cells<ThreadId, Option<ThreadId>>,
    /// Whether a requester's present operation has run.
    has_run: Cells<ThreadId, bool>,
    exclusive: Property,
    run_by_requester: Witness,
    run_by_target: Witness,
}

impl Vm {
    pub async fn handshake(&self, me: &mut Actor, requester: ThreadId, target: ThreadId) {
        if let Some(handshakes) = &self.handshakes {
            handshakes.execute(me, requester, target).await;
        }
    }

    pub async fn return_from_native(&self, me: &mut Actor, thread: ThreadId) {
        if let Some(handshakes) = &self.handshakes {
            // Boxed, so that the future of every Java step does not carry the slow path.
            Box::pin(me.call(async |me| handshakes.return_from_native(me, thread).await)).await;
        }
    }

    pub async fn enter_native(&self, me: &mut Actor, thread: ThreadId) {
        if let Some(handshakes) = &self.handshakes {
            handshakes.states.at(thread).store_release(me, ThreadState::InNative).await;
        }
    }
}

impl Handshakes {
    pub fn new(revisions: &Revisions, model: &mut ModelBuilder) -> Self {
        Self {
            arming: revisions.get(),
            states: model.cells("thread state", |_| ThreadState::InNative),
            polls: model.cells("poll word", |_| Poll::Disarmed),
            queues: model.cells("handshake queue", |_| VecDeque::new()),
            locks: Monitors::new(model, "handshake lock"),
            walkers: model.ghost_cells("stack walked by", |_| None),
            has_run: model.ghost_cells("operation has run", |_| false),
            exclusive: model.property(HANDSHAKE_EXCLUSIVE.name),
            run_by_requester: model.witness("handshake-run-by-requester"),
            run_by_target: model.witness("handshake-run-by-target"),
        }
    }

    pub fn ensure_undisturbed(&self, tx: &mut Tx, thread: ThreadId) -> StepResult {
        if let Some(walker) = tx.get(self.walkers.at(thread)) {
            let message = format_args!("{thread} runs Java code while {walker} walks its stack");
            tx.fail(self.exclusive, message)?;
        }
        Ok(())
    }

    /// `Handshake::execute`.
    async fn execute(&self, me: &mut Actor, requester: ThreadId, target: ThreadId) {
        me.atomic("queues a handshake operation", |tx| {
            tx.modify(self.queues.at(target), |queue| queue.push_back(requester));
            Ok(())
        })
        .await;
        self.polls.at(target).store_release(me, Poll::Armed).await;
        if self.arming == HandshakeArming::Fenced {
            me.fence().await;
        }
        me.retry(async |me| {
            let spin = |tx: &mut Tx| self.await_chance(tx, requester, target);
            if !me.ghost("looks at the target", spin).await {
                return Retry::Done(());
            }
            self.try_process(me, requester, target).await;
            Retry::Again
        })
        .await;
    }

    /// The rounds of the requester's spin that change nothing. Answers whether its operation is
    /// still pending.
    fn await_chance(&self, tx: &mut Tx, requester: ThreadId, target: ThreadId) -> StepResult<bool> {
        if !tx.peek(self.queues.at(target)).contains(&requester) {
            say!(tx, "sees that its operation on {target} is no longer queued");
            let has_run = tx.replace(self.has_run.at(requester), false);
            ensure!(tx, self.exclusive, has_run, "the operation of {requester} has not run");
            return Ok(false);
        }
        let looks_safe = tx.get(self.states.at(target)) == ThreadState::InNative;
        if !looks_safe || tx.get(self.polls.at(target)) == Poll::Disarmed {
            return tx.block("the target to poll or to be safe");
        }
        say!(tx, "takes a quick look at {target}, which seems safe");
        Ok(true)
    }

    /// `HandshakeState::try_process`.
    async fn try_process(&self, me: &mut Actor, requester: ThreadId, target: ThreadId) {
        self.locks.at(target).enter(me).await;
        let can_process = me.call(async |me| {
            self.has_operation(me, target).await
                && self.polls.at(target).load(me).await == Poll::Armed
                && self.states.at(target).load(me).await == ThreadState::InNative
        });
        if can_process.await {
            me.ghost("starts to walk the target's stack", |tx| {
                tx.reach(self.run_by_requester);
                tx.set(self.walkers.at(target), Some(requester));
                Ok(())
            })
            .await;
            me.atomic("finishes the operation", |tx| {
                tx.set(self.walkers.at(target), None);
                self.complete_first(tx, target)
            })
            .await;
        }
        self.locks.at(target).exit(me).await;
    }

    async fn return_from_native(&self, me: &mut Actor, thread: ThreadId) {
        self.states.at(thread).store_release(me, ThreadState::NativeTrans).await;
        me.fence().await;
        if self.polls.at(thread).load(me).await == Poll::Armed {
            self.process_by_self(me, thread).await;
            self.update_poll_word(me, thread).await;
        }
        self.states.at(thread).store_release(me, ThreadState::InJava).await;
    }

    async fn process_by_self(&self, me: &mut Actor, thread: ThreadId) {
        me.repeat((), async |me, ()| {
            if !self.has_operation(me, thread).await {
                return Flow::Break(());
            }
            self.locks.at(thread).enter(me).await;
            if self.has_operation(me, thread).await {
                me.atomic("runs a handshake operation on itself", |tx| {
                    tx.reach(self.run_by_target);
                    self.complete_first(tx, thread)
                })
                .await;
            }
            self.locks.at(thread).exit(me).await;
            Flow::Continue(())
        })
        .await;
    }

    /// `update_poll_values`. Disarming can overwrite a new request's arming, so it looks again.
    async fn update_poll_word(&self, me: &mut Actor, thread: ThreadId) {
        me.retry(async |me| {
            let needed = self.has_operation(me, thread).await;
            let poll = if needed { Poll::Armed } else { Poll::Disarmed };
            self.polls.at(thread).store(me, poll).await;
            me.fence().await;
            if !needed && self.has_operation(me, thread).await {
                return Retry::Again;
            }
            Retry::Done(())
        })
        .await;
    }

    #[track_caller]
    fn has_operation(&self, me: &mut Actor, target: ThreadId) -> impl Future<Output = bool> {
        me.ghost("looks at the handshake queue", move |tx| {
            let pending = tx.peek(self.queues.at(target)).len();
            say!(tx, "finds {pending} in the handshake queue of {target}");
            Ok(pending > 0)
        })
    }

    fn complete_first(&self, tx: &mut Tx, target: ThreadId) -> StepResult {
        let first = tx.modify(self.queues.at(target), VecDeque::pop_front);
        let is_new = first.is_some_and(|requester| !tx.replace(self.has_run.at(requester), true));
        ensure!(tx, self.exclusive, is_new, "an operation on {target} has run twice");
        Ok(())
    }
}
