//! Handshakes in JDK 25. Thread states are stored with release and loaded with acquire, as on
//! AArch64 and POWER. Poll words and the head of the queue are loaded with acquire everywhere.

use super::{HandshakeState, Handshakes, Poll, ThreadState};
use crate::hotspot::Running;
use crate::kernel::slot;
use crate::workload::ThreadId;
use vmrace_sim::{Actor, Flow, ModelBuilder, Retry, StepResult, Tx, Witness, say};

pub struct Today {
    state: HandshakeState,
    run_by_requester: Witness,
    run_by_target: Witness,
}

#[slot]
impl Handshakes for Today {
    async fn execute(&self, me: &mut Actor, on: Running<'_>, target: ThreadId) {
        let (requester, handshakes) = (on.carrier, on.vm.get::<dyn Handshakes>());
        me.atomic("queues a handshake operation", |tx| {
            tx.modify(self.state.queues.at(target), |queue| queue.push_back(requester));
            Ok(())
        })
        .await;
        self.state.polls.at(target).store_release(me, Poll::Armed).await;
        handshakes.fence_after_arming(me).await;
        me.retry(async |me| {
            let spin = |tx: &mut Tx| self.await_chance(tx, requester, target);
            if !me.unfenced("looks at the target", spin).acquire().await {
                return Retry::Done(());
            }
            handshakes.try_process(me, on, target).await;
            Retry::Again
        })
        .await;
    }

    async fn fence_after_arming(&self, me: &mut Actor) {
        me.fence().await;
    }

    async fn try_process(&self, me: &mut Actor, on: Running<'_>, target: ThreadId) {
        let state = self.state;
        state.locks.at(target).enter(me).await;
        let can_process = me.call(async |me| {
            let is_claimed = self.has_operation(me, target).await
                && state.polls.at(target).load_acquire(me).await == Poll::Armed;
            if !is_claimed {
                return false;
            }
            on.vm.get::<dyn Handshakes>().after_claim(me).await;
            state.states.at(target).load_acquire(me).await == ThreadState::InNative
        });
        if can_process.await {
            me.unfenced("starts to walk the target's stack", |tx| {
                tx.reach(self.run_by_requester);
                state.start_walk(tx, on.vm, on.carrier, target)
            })
            .await;
            me.atomic("finishes the operation", |tx| {
                state.end_walk(tx, target);
                state.complete_first(tx, on.vm, target)
            })
            .await;
        }
        state.locks.at(target).exit(me).await;
    }

    async fn after_claim(&self, _: &mut Actor) {}

    async fn return_from_native(&self, me: &mut Actor, on: Running<'_>) {
        let (state, handshakes) = (self.state.states.at(on.carrier), on.vm.get::<dyn Handshakes>());
        state.store_release(me, ThreadState::NativeTrans).await;
        me.fence().await;
        if self.state.polls.at(on.carrier).load_acquire(me).await == Poll::Armed {
            handshakes.process_by_self(me, on).await;
            handshakes.update_poll_values(me, on).await;
        }
        state.store_release(me, ThreadState::InJava).await;
    }

    async fn process_by_self(&self, me: &mut Actor, on: Running<'_>) {
        let (thread, lock) = (on.carrier, self.state.locks.at(on.carrier));
        me.repeat((), async |me, ()| {
            if !self.has_operation(me, thread).await {
                return Flow::Break(());
            }
            lock.enter(me).await;
            if self.has_operation(me, thread).await {
                me.atomic("runs a handshake operation on itself", |tx| {
                    tx.reach(self.run_by_target);
                    self.state.complete_first(tx, on.vm, thread)
                })
                .await;
            }
            lock.exit(me).await;
            Flow::Continue(())
        })
        .await;
    }

    /// Disarming can overwrite a new request's arming, so it looks again.
    async fn update_poll_values(&self, me: &mut Actor, on: Running<'_>) {
        me.retry(async |me| {
            let needed = self.has_operation(me, on.carrier).await;
            let poll = if needed { Poll::Armed } else { Poll::Disarmed };
            self.state.polls.at(on.carrier).store(me, poll).await;
            me.fence().await;
            if !needed && self.has_operation(me, on.carrier).await {
                return Retry::Again;
            }
            Retry::Done(())
        })
        .await;
    }

    async fn enter_native(&self, me: &mut Actor, on: Running<'_>) {
        self.state.states.at(on.carrier).store_release(me, ThreadState::InNative).await;
    }
}

impl Today {
    pub fn new(state: HandshakeState, model: &mut ModelBuilder) -> Self {
        Self {
            state,
            run_by_requester: model.witness("handshake-run-by-requester"),
            run_by_target: model.witness("handshake-run-by-target"),
        }
    }

    /// The rounds of the requester's spin that change nothing. Answers whether its operation is
    /// still pending.
    fn await_chance(&self, tx: &mut Tx, requester: ThreadId, target: ThreadId) -> StepResult<bool> {
        if !tx.peek(self.state.queues.at(target)).contains(&requester) {
            say!(tx, "sees that its operation on {target} is no longer queued");
            self.state.ensure_completed(tx, requester)?;
            return Ok(false);
        }
        let looks_safe = tx.get(self.state.states.at(target)) == ThreadState::InNative;
        if !looks_safe || tx.get(self.state.polls.at(target)) == Poll::Disarmed {
            return tx.block("the target to poll or to be safe");
        }
        say!(tx, "takes a quick look at {target}, which seems safe");
        Ok(true)
    }

    #[track_caller]
    fn has_operation(&self, me: &mut Actor, target: ThreadId) -> impl Future<Output = bool> {
        let queue = self.state.queues.at(target);
        let look = me.unfenced("looks at the handshake queue", move |tx| {
            let pending = tx.peek(queue).len();
            say!(tx, "finds {pending} in the handshake queue of {target}");
            Ok(pending > 0)
        });
        look.acquire()
    }
}
