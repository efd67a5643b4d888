//! VM access as a lock that mutators share and a pause takes alone.
//!
//! A step is atomic, so one that begins and ends at a poll need not record its access, and a pause
//! of one step need not record that the world is stopped. The cells here are for longer stretches.
//! The `openj9-access` model checks that the real protocol gives these guarantees.

use std::collections::BTreeSet;

use vmrace_sim::{Actor, ActorId, Cell, ModelBuilder, StepResult, Tx, View};

#[derive(Clone, Copy)]
pub struct VmAccess {
    /// The threads that are between two polls.
    holders: Cell<BTreeSet<ActorId>>,
    exclusive: Cell<Option<ActorId>>,
}

impl VmAccess {
    pub fn new(model: &mut ModelBuilder) -> Self {
        Self {
            holders: model.cell("holders of VM access", BTreeSet::new()),
            exclusive: model.cell("exclusive VM access", None),
        }
    }

    pub fn is_world_stopped(self, view: &View) -> bool {
        view.get(self.exclusive).is_some()
    }

    /// Waits while another thread has stopped the world.
    pub fn poll(self, tx: &mut Tx) -> StepResult {
        let other = tx.get(self.exclusive).filter(|&it| it != tx.actor());
        tx.require_free(other, "the pause to end")
    }

    /// Keeps pauses out until [`Self::let_go`]. The caller has polled in this step.
    pub fn hold(self, tx: &mut Tx) {
        let me = tx.actor();
        tx.modify(self.holders, |holders| holders.insert(me));
    }

    pub fn let_go(self, tx: &mut Tx) {
        let me = tx.actor();
        tx.modify(self.holders, |holders| holders.remove(&me));
    }

    #[track_caller]
    pub fn acquire(self, me: &mut Actor) -> impl Future<Output = ()> {
        me.atomic("acquires VM access", move |tx| {
            self.poll(tx)?;
            self.hold(tx);
            Ok(())
        })
    }

    #[track_caller]
    pub fn release(self, me: &mut Actor) -> impl Future<Output = ()> {
        me.atomic("releases VM access", move |tx| {
            self.let_go(tx);
            Ok(())
        })
    }

    /// Waits until `target` is at a poll, as `haltThreadForInspection` does.
    pub fn halt(self, tx: &mut Tx, target: ActorId) -> StepResult {
        let running = tx.peek(self.holders).get(&target).copied();
        tx.require_free(running, "the thread to reach a poll")
    }

    pub fn wait_for_others_to_release(self, tx: &mut Tx) -> StepResult {
        let other = (tx.peek(self.holders).iter().copied()).find(|&it| it != tx.actor());
        tx.require_free(other, "all threads to release VM access")
    }

    /// Keeps the world stopped after the pause step that calls this, until [`Self::resume_world`].
    pub fn keep_world_stopped(self, tx: &mut Tx) {
        tx.set(self.exclusive, Some(tx.actor()));
    }

    pub fn resume_world(self, tx: &mut Tx) {
        tx.set(self.exclusive, None);
    }
}
