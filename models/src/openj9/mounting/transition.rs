//! The Java code around the exchange of stacks. Each part ends at a poll.

use super::switch_of;
use crate::kernel::{Leaving, Running, Window};
use crate::openj9::core::{Crossing, OpenJ9, Switch};
use vmrace_sim::{Actor, StepResult, Tx, say};

/// Whether anybody can see it. A bare continuation has none.
pub fn is_visible(on: Running<'_, OpenJ9>) -> bool {
    on.vm.is_open(Window::MOUNT) && on.vm.roster.has_virtual_thread(switch_of(on).continuation)
}

pub async fn begin_mount(me: &mut Actor, on: Running<'_, OpenJ9>) {
    if !is_visible(on) {
        return;
    }
    let (fields, Switch { carrier, continuation }) = (on.vm.virtual_threads, switch_of(on));
    on.vm.hooks.before_transition.fire(me, on, crossing(on, None)).await;
    on.step(me, "begins a mount", |tx| {
        say!(tx, "begins to mount {continuation}, and sets its carrierThread");
        tx.set(fields.is_in_transition.at(continuation), true);
        tx.set(fields.carrier_thread.at(continuation), Some(carrier));
        Ok(())
    })
    .await;
    on.step(me, "changes its identity", |tx| {
        say!(tx, "sets its threadObject to {continuation}");
        tx.set(fields.thread_object.at(carrier), Some(continuation));
        Ok(())
    })
    .await;
}

pub async fn end_mount(me: &mut Actor, on: Running<'_, OpenJ9>) {
    if is_visible(on) {
        on.step(me, "ends the mount transition", |tx| end(tx, on, None)).await;
    }
}

pub async fn begin_unmount(me: &mut Actor, on: Running<'_, OpenJ9>, leaving: Leaving) {
    if is_visible(on) {
        on.vm.hooks.before_transition.fire(me, on, crossing(on, Some(leaving))).await;
        on.step(me, "begins an unmount transition", |tx| set_in_transition(tx, on, true)).await;
    }
}

/// Only after `hand_back` can another carrier take the thread.
pub async fn end_unmount(
    me: &mut Actor,
    on: Running<'_, OpenJ9>,
    leaving: Leaving,
    hand_back: impl Fn(&mut Tx) + Sync,
) {
    let (fields, Switch { carrier, continuation }) = (on.vm.virtual_threads, switch_of(on));
    if is_visible(on) {
        on.step(me, "takes its own identity back", |tx| {
            tx.set(fields.thread_object.at(carrier), None);
            Ok(())
        })
        .await;
    }
    // Only a listener can tell this from the end of the transition.
    if is_visible(on) && !on.vm.hooks.transition_ended.is_empty() {
        on.step(me, "clears a carrierThread", |tx| {
            tx.set(fields.carrier_thread.at(continuation), None);
            Ok(())
        })
        .await;
    }
    on.step(me, "ends the unmount transition", |tx| {
        tx.set(fields.carrier_thread.at(continuation), None);
        end(tx, on, Some(leaving))?;
        hand_back(tx);
        Ok(())
    })
    .await;
}

fn end(tx: &mut Tx, on: Running<'_, OpenJ9>, leaving: Option<Leaving>) -> StepResult {
    if is_visible(on) {
        on.vm.hooks.transition_ended.fire(tx, on.vm, crossing(on, leaving))?;
    }
    set_in_transition(tx, on, false)
}

fn crossing(on: Running<'_, OpenJ9>, leaving: Option<Leaving>) -> Crossing {
    Crossing { switch: switch_of(on), leaving }
}

fn set_in_transition(tx: &mut Tx, on: Running<'_, OpenJ9>, is_in_transition: bool) -> StepResult {
    let mark = on.vm.virtual_threads.is_in_transition.at(switch_of(on).continuation);
    tx.set(mark, is_in_transition);
    Ok(())
}
