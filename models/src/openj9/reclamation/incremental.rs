//! Metronome's reclamation walk, which may let mutators run after each stack.
//!
//! Upstream's argument is that a faint body gains no new frames, so one walk of each stack is
//! enough, whenever it happens. A flag on each stack says that it has had its walk.

use vmrace_sim::{Actor, Cell, Flow, StepResult, Tx, Value, note, say, value};

use super::revisions::walk_collector_lists;
use super::{CycleOutcome, Walk};
use crate::openj9::roster::{ContinuationId, Mutator, StackId, VmThreadId};
use crate::openj9::vm::Vm;
use crate::protocol;

protocol! {
    /// How Metronome walks stacks before it frees faint code.
    pub enum IncrementalWalk for "incremental_walk", today CollectorLists {
        /// The threads, then `liveVirtualThreadList` (8730014406).
        LiveList = "pr-16374",
        /// The threads, then the collector's lists. The note that a yield happened is never
        /// cleared (8208c13d04, 7873bf827c).
        CollectorLists = "pr-16855",
        /// That note is cleared before each pass over the lists.
        ResetYield = "proposed-reset-yield",
        /// After any yield the walk starts again with the threads.
        RevisitThreads = "proposed-revisit-threads",
        /// Also, the buffers are flushed before the flags are cleared.
        FlushBeforeReset = "proposed-flush-before-reset",
        /// `-Xjit:disableIncrementalCCR`: only the cycle-end part of `reclamation` runs.
        Disabled = "disabled",
        /// With that option, the cycle-end part is preceded by a walk of the lists.
        DisabledWalksLists = "proposed-disabled-walks-lists",
    }
}

/// How a pass over some stacks stands after a step.
#[value]
#[derive(Copy)]
enum Pass {
    GoesOn,
    Yielded,
    Complete,
}

impl Vm {
    /// `jitReleaseCodeStackWalk` under Metronome. It begins with the world stopped.
    pub async fn reclaim_incrementally(&self, me: &mut Actor, gc: Mutator) {
        let start =
            self.quantum(me, gc, "reaches the cycle-end event", |walk| Ok(self.start_walk(walk)));
        if !start.await {
            return;
        }
        self.walk_all_stacks(me, gc).await;
        me.call(async |me| {
            self.quantum(me, gc, "reclaims code", |walk| {
                let faint_before = walk.tx.peek(self.code.faint).len();
                walk.reclaim();
                if walk.tx.peek(self.code.faint).len() < faint_before {
                    self.offer_to_yield(walk.tx);
                }
                Ok(())
            })
            .await;
        })
        .await;
        self.quantum(me, gc, "clears the flags of the stacks", |walk| {
            self.clear_flags(walk);
            Ok(())
        })
        .await;
    }

    /// Answers whether an incremental walk is to follow.
    fn start_walk(&self, walk: &mut Walk) -> bool {
        match self.reclaimer.incremental {
            _ if !self.code.has_faint_bodies(walk.tx) => return false,
            IncrementalWalk::Disabled => {}
            IncrementalWalk::DisabledWalksLists => walk_collector_lists(walk),
            _ => return true,
        }
        self.reclaim_at_cycle_end(walk.tx, CycleOutcome::Completed);
        false
    }

    async fn walk_all_stacks(&self, me: &mut Actor, gc: Mutator) {
        let revision = self.reclaimer.incremental;
        let walk_threads = async |me: &mut Actor| {
            me.repeat((), async |me, ()| match self.pass(me, gc, Self::walk_a_thread).await {
                Pass::Complete => Flow::Break(()),
                _ => Flow::Continue(()),
            })
            .await;
        };
        walk_threads(me).await;
        me.repeat(false, async |me, yielded_before| {
            let yielded = self.pass(me, gc, Self::walk_a_continuation).await == Pass::Yielded;
            if yielded && revision >= IncrementalWalk::RevisitThreads {
                walk_threads(me).await;
            }
            match yielded || yielded_before && revision == IncrementalWalk::CollectorLists {
                true => Flow::Continue(true),
                false => Flow::Break(()),
            }
        })
        .await;
    }

    /// Walks one stack after another until none is left or the collector really yields.
    async fn pass(
        &self,
        me: &mut Actor,
        gc: Mutator,
        walk_one: fn(&Self, &mut Walk) -> StepResult<Pass>,
    ) -> Pass {
        me.repeat((), async |me, ()| {
            match (self.quantum(me, gc, "walks a stack", |walk| walk_one(self, walk))).await {
                Pass::GoesOn => Flow::Continue(()),
                end => Flow::Break(end),
            }
        })
        .await
    }

    fn walk_a_thread(&self, walk: &mut Walk) -> StepResult<Pass> {
        let mut threads = walk.threads();
        threads.retain(|&thread| {
            (self.stacks_of(walk, thread)).any(|stack| !walk.tx.get(self.flag(stack)))
        });
        if threads.is_empty() {
            say!(walk.tx, "finds the stacks of all threads flagged");
            return Ok(Pass::Complete);
        }
        let thread = walk.tx.choose(&threads)?;
        say!(walk.tx, "walks and flags the stacks that {thread} has");
        if self.set_flag(walk.tx, walk.tx.get(self.stacks.running.at(thread))) {
            walk.walk_thread(thread);
        }
        if let Some(mounted) = walk.current_continuation(thread) {
            self.walk_unless_flagged(walk, mounted);
        }
        Ok(self.offer_to_yield(walk.tx))
    }

    fn walk_a_continuation(&self, walk: &mut Walk) -> StepResult<Pass> {
        walk.flush_buffers();
        let mut continuations = self.enumerate(walk);
        continuations.retain(|&it| {
            (self.continuations.saved_stack(walk.tx, it))
                .is_some_and(|stack| !walk.tx.get(self.flag(stack)))
        });
        if continuations.is_empty() {
            say!(walk.tx, "finds the stacks in all continuations flagged");
            return Ok(Pass::Complete);
        }
        let continuation = walk.tx.choose(&continuations)?;
        say!(walk.tx, "walks and flags the stack in {continuation}");
        self.walk_unless_flagged(walk, continuation);
        Ok(self.offer_to_yield(walk.tx))
    }

    fn walk_unless_flagged(&self, walk: &mut Walk, continuation: ContinuationId) {
        if let Some(stack) = self.continuations.saved_stack(walk.tx, continuation)
            && self.set_flag(walk.tx, stack)
        {
            walk.walk_continuation(continuation);
        }
    }

    /// The flags that can be reached through a thread or a list.
    fn clear_flags(&self, walk: &mut Walk) {
        if self.reclaimer.incremental == IncrementalWalk::FlushBeforeReset {
            walk.flush_buffers();
        }
        for thread in walk.threads() {
            let stack = walk.tx.get(self.stacks.running.at(thread));
            walk.tx.set(self.flag(stack), false);
        }
        for continuation in self.enumerate(walk) {
            self.forget_walk_flag(walk.tx, continuation);
        }
    }

    /// Clears the flag of the stack in `continuation`.
    pub fn forget_walk_flag(&self, tx: &mut Tx, continuation: ContinuationId) {
        if let Some(stack) = self.continuations.saved_stack(tx, continuation)
            && tx.get(self.flag(stack))
        {
            tx.set(self.flag(stack), false);
        }
    }

    fn enumerate(&self, walk: &mut Walk) -> Vec<ContinuationId> {
        match self.reclaimer.incremental {
            IncrementalWalk::LiveList => walk.live_virtual_threads(),
            _ => walk.listed_continuations(),
        }
    }

    fn stacks_of(&self, walk: &Walk, thread: VmThreadId) -> impl Iterator<Item = StackId> + use<> {
        let running = walk.tx.get(self.stacks.running.at(thread));
        let saved = (walk.current_continuation(thread))
            .and_then(|mounted| self.continuations.saved_stack(walk.tx, mounted));
        saved.into_iter().chain([running])
    }

    fn flag(&self, stack: StackId) -> Cell<bool> {
        self.reclaimer.is_walked.at(stack)
    }

    /// Answers whether it was clear.
    fn set_flag(&self, tx: &mut Tx, stack: StackId) -> bool {
        !tx.replace(self.flag(stack), true)
    }

    /// `condYield`: the collector's time slice may be used up.
    fn offer_to_yield(&self, tx: &mut Tx) -> Pass {
        if !tx.maybe() {
            return Pass::GoesOn;
        }
        note!(tx, "yields to the mutators");
        tx.reach(self.reclaimer.walk_yielded);
        self.access.resume_world(tx);
        Pass::Yielded
    }

    /// A step with the world stopped, after which it stays so unless the step yields.
    #[track_caller]
    fn quantum<R: Value>(
        &self,
        me: &mut Actor,
        gc: Mutator,
        label: &'static str,
        body: impl Fn(&mut Walk) -> StepResult<R> + Sync,
    ) -> impl Future<Output = R> {
        self.pause(me, gc, label, move |tx| {
            self.access.keep_world_stopped(tx);
            body(&mut Walk { vm: self, tx })
        })
    }
}
