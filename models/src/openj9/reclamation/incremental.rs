//! Metronome's walk as upstream has it now.
//!
//! Upstream's argument is that a faint body gains no new frames, so one walk of each stack is
//! enough, whenever it happens. A flag on each stack says that it has had its walk.

use super::IncrementalReclamation;
use crate::kernel::{Running, Vm, slot};
use crate::openj9::core::{ContinuationId, OpenJ9, StackId, VmThreadId, Walk};
use vmrace_sim::{Actor, Flow, StepResult, Tx, Value, Witness, note, say, value};

pub struct Incremental {
    pub yielded: Witness,
}

/// How a pass over some stacks stands after a step.
#[value]
#[derive(Copy)]
enum Pass {
    GoesOn,
    Yielded,
    Complete,
}

fn chosen(vm: &Vm<OpenJ9>) -> &dyn IncrementalReclamation {
    vm.get::<dyn IncrementalReclamation>()
}

#[slot]
impl IncrementalReclamation for Incremental {
    async fn reclaim(&self, me: &mut Actor, gc: Running<'_, OpenJ9>) {
        let it = chosen(gc.vm);
        if !quantum(me, gc, "reaches the cycle-end event", |walk| Ok(it.start(walk))).await {
            return;
        }
        it.walk_all_stacks(me, gc).await;
        me.call(async |me| quantum(me, gc, "reclaims code", |walk| self.free(walk)).await).await;
        quantum(me, gc, "clears the flags of the stacks", |walk| {
            it.clear_flags(walk);
            Ok(())
        })
        .await;
    }

    fn start(&self, walk: &mut Walk) -> bool {
        walk.vm.code.has_faint_bodies(walk.tx)
    }

    async fn walk_all_stacks(&self, me: &mut Actor, gc: Running<'_, OpenJ9>) {
        chosen(gc.vm).walk_threads(me, gc).await;
        // Nothing ever clears the note that a yield has happened.
        me.repeat(false, async |me, has_yielded| {
            match chosen(gc.vm).pass_over_continuations(me, gc).await || has_yielded {
                true => Flow::Continue(true),
                false => Flow::Break(()),
            }
        })
        .await;
    }

    async fn walk_threads(&self, me: &mut Actor, gc: Running<'_, OpenJ9>) {
        me.repeat((), async |me, ()| match self.pass(me, gc, Self::walk_a_thread).await {
            Pass::Complete => Flow::Break(()),
            _ => Flow::Continue(()),
        })
        .await;
    }

    async fn pass_over_continuations(&self, me: &mut Actor, gc: Running<'_, OpenJ9>) -> bool {
        self.pass(me, gc, Self::walk_a_continuation).await == Pass::Yielded
    }

    fn continuations(&self, walk: &mut Walk) -> Vec<ContinuationId> {
        walk.listed_continuations()
    }

    fn clear_flags(&self, walk: &mut Walk) {
        let vm = walk.vm;
        for thread in walk.threads() {
            let stack = walk.tx.get(vm.stacks.running.at(thread));
            walk.tx.set(vm.stacks.is_walked.at(stack), false);
        }
        for continuation in chosen(vm).continuations(walk) {
            forget_flag(walk.tx, vm, continuation);
        }
    }

    fn needs_live_list(&self) -> bool {
        false
    }
}

impl Incremental {
    /// Walks one stack after another until none is left or the collector really yields.
    async fn pass(
        &self,
        me: &mut Actor,
        gc: Running<'_, OpenJ9>,
        walk_one: fn(&Self, &mut Walk) -> StepResult<Pass>,
    ) -> Pass {
        me.repeat((), async |me, ()| {
            match quantum(me, gc, "walks a stack", |walk| walk_one(self, walk)).await {
                Pass::GoesOn => Flow::Continue(()),
                end => Flow::Break(end),
            }
        })
        .await
    }

    fn walk_a_thread(&self, walk: &mut Walk) -> StepResult<Pass> {
        let mut threads = walk.threads();
        threads.retain(|&thread| stacks_of(walk, thread).any(|stack| !is_flagged(walk, stack)));
        if threads.is_empty() {
            say!(walk.tx, "finds the stacks of all threads flagged");
            return Ok(Pass::Complete);
        }
        let thread = walk.tx.choose(&threads)?;
        say!(walk.tx, "walks and flags the stacks that {thread} has");
        if set_flag(walk, walk.tx.get(walk.vm.stacks.running.at(thread))) {
            walk.walk_thread(thread);
        }
        if let Some(mounted) = walk.current_continuation(thread) {
            walk_unless_flagged(walk, mounted);
        }
        Ok(self.offer_to_yield(walk))
    }

    fn walk_a_continuation(&self, walk: &mut Walk) -> StepResult<Pass> {
        walk.flush_buffers();
        let mut continuations = chosen(walk.vm).continuations(walk);
        continuations.retain(|&it| {
            (walk.vm.continuations.saved_stack(walk.tx, it)).is_some_and(|it| !is_flagged(walk, it))
        });
        if continuations.is_empty() {
            say!(walk.tx, "finds the stacks in all continuations flagged");
            return Ok(Pass::Complete);
        }
        let continuation = walk.tx.choose(&continuations)?;
        say!(walk.tx, "walks and flags the stack in {continuation}");
        walk_unless_flagged(walk, continuation);
        Ok(self.offer_to_yield(walk))
    }

    fn free(&self, walk: &mut Walk) -> StepResult {
        let faint_before = walk.tx.peek(walk.vm.code.faint).len();
        walk.reclaim();
        if walk.tx.peek(walk.vm.code.faint).len() < faint_before {
            self.offer_to_yield(walk);
        }
        Ok(())
    }

    /// `condYield`: the collector's time slice may be used up.
    fn offer_to_yield(&self, walk: &mut Walk) -> Pass {
        if !walk.tx.maybe() {
            return Pass::GoesOn;
        }
        note!(walk.tx, "yields to the mutators");
        walk.tx.reach(self.yielded);
        walk.vm.access.resume_world(walk.tx);
        Pass::Yielded
    }
}

/// Clears the flag of the stack in `continuation`.
pub fn forget_flag(tx: &mut Tx, vm: &Vm<OpenJ9>, continuation: ContinuationId) {
    if let Some(stack) = vm.continuations.saved_stack(tx, continuation)
        && tx.get(vm.stacks.is_walked.at(stack))
    {
        tx.set(vm.stacks.is_walked.at(stack), false);
    }
}

fn walk_unless_flagged(walk: &mut Walk, continuation: ContinuationId) {
    if let Some(stack) = walk.vm.continuations.saved_stack(walk.tx, continuation)
        && set_flag(walk, stack)
    {
        walk.walk_continuation(continuation);
    }
}

fn stacks_of(walk: &Walk, thread: VmThreadId) -> impl Iterator<Item = StackId> + use<> {
    let running = walk.tx.get(walk.vm.stacks.running.at(thread));
    let saved = (walk.current_continuation(thread))
        .and_then(|mounted| walk.vm.continuations.saved_stack(walk.tx, mounted));
    saved.into_iter().chain([running])
}

fn is_flagged(walk: &Walk, stack: StackId) -> bool {
    walk.tx.get(walk.vm.stacks.is_walked.at(stack))
}

/// Answers whether it was clear.
fn set_flag(walk: &mut Walk, stack: StackId) -> bool {
    !walk.tx.replace(walk.vm.stacks.is_walked.at(stack), true)
}

/// A step with the world stopped, after which it stays so unless the step yields.
#[track_caller]
fn quantum<R: Value>(
    me: &mut Actor,
    gc: Running<'_, OpenJ9>,
    label: &'static str,
    body: impl Fn(&mut Walk) -> StepResult<R> + Sync,
) -> impl Future<Output = R> {
    gc.stop_the_world(me, label, move |tx| {
        gc.vm.access.keep_world_stopped(tx);
        Walk::run(tx, gc.vm, &body)?
    })
}
