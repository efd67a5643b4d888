//! Safepoints in their coarse form: a pause is one step, between any two polls.

use crate::hotspot::Running;
use crate::kernel::Window;
use crate::workload::ThreadId;
use std::collections::BTreeSet;
use vmrace_sim::{Actor, ActorId, Cell, ModelBuilder, Site, Step, StepResult, Tx, Value};

/// From a call's load of a code pointer to its jump. No pause falls in between.
pub const CALL: Window = Window::new("call");

/// Who keeps a pause from beginning, and who holds one.
pub struct Safepoints {
    /// The threads that are in a poll-free stretch of several steps.
    between_polls: Cell<BTreeSet<ThreadId>>,
    /// Absent unless some module sees inside pauses.
    stopped_by: Option<Cell<Option<ActorId>>>,
}

impl Safepoints {
    pub(super) fn new(splits_pauses: bool, model: &mut ModelBuilder) -> Self {
        Self {
            between_polls: model.ghost_cell("between polls", BTreeSet::new()),
            stopped_by: splits_pauses.then(|| model.ghost_cell("world stopped by", None)),
        }
    }

    /// Blocks until every thread is at a poll.
    #[track_caller]
    pub fn await_polls(&self, tx: &mut Tx) -> StepResult {
        tx.require(tx.peek(self.between_polls).is_empty(), "every thread to reach a poll")
    }

    /// Blocks between the phases of a pause.
    pub fn await_resumption(&self, tx: &mut Tx) -> StepResult {
        match self.stopped_by {
            Some(stopped_by) => tx.require_free(tx.get(stopped_by), "a pause to end"),
            None => Ok(()),
        }
    }

    /// The next step of `java_thread` follows without a poll.
    pub fn skip_poll(&self, tx: &mut Tx, java_thread: ThreadId) {
        tx.modify(self.between_polls, |threads| threads.insert(java_thread));
    }

    /// Ends what [`skip_poll`](Self::skip_poll) began.
    pub fn reach_poll(&self, tx: &mut Tx, java_thread: ThreadId) {
        tx.modify(self.between_polls, |threads| threads.remove(&java_thread));
    }
}

/// A part of a pause, with its label.
pub type Phase<'a> = (&'static str, &'a (dyn Fn(&mut Tx) -> StepResult + Sync));

/// The steps of a HotSpot thread, beside [`step`](Running::step) and [`pause`](Running::pause).
pub trait VmSteps {
    /// A stretch of the VM's own code. It does not poll, and does not run during a pause. One
    /// can still fall before or after it, unless [`Safepoints::skip_poll`] keeps it out.
    #[track_caller]
    fn in_vm<'me, R: Value>(
        self,
        me: &'me mut Actor,
        label: &'static str,
        body: impl Fn(&mut Tx) -> StepResult<R> + Sync,
    ) -> Step<'me, impl Fn(&mut Tx) -> StepResult<R> + Sync>;

    /// A pause. Where [`Window::PAUSE`] is open each phase is a step, and threads that are no Java
    /// threads run in between. Otherwise it is one step, with the first phase's label.
    #[track_caller]
    fn pause_in_phases(self, me: &mut Actor, phases: &[Phase<'_>]) -> impl Future<Output = ()>;
}

impl VmSteps for Running<'_> {
    fn in_vm<'me, R: Value>(
        self,
        me: &'me mut Actor,
        label: &'static str,
        body: impl Fn(&mut Tx) -> StepResult<R> + Sync,
    ) -> Step<'me, impl Fn(&mut Tx) -> StepResult<R> + Sync> {
        me.atomic(label, move |tx| self.vm.safepoints.await_resumption(tx).and_then(|()| body(tx)))
    }

    fn pause_in_phases(self, me: &mut Actor, phases: &[Phase<'_>]) -> impl Future<Output = ()> {
        let site = Site::here();
        async move {
            let Some(stopped_by) = self.vm.safepoints.stopped_by else {
                let all = |tx: &mut Tx| phases.iter().try_for_each(|(_, phase)| phase(tx));
                return self.pause(me, phases[0].0, all).at(site).await;
            };
            for (index, &(label, phase)) in phases.iter().enumerate() {
                let body = |tx: &mut Tx| {
                    tx.set(stopped_by, (index + 1 < phases.len()).then_some(tx.actor()));
                    phase(tx)
                };
                match index {
                    0 => self.pause(me, label, body).at(site).await,
                    _ => me.atomic(label, body).at(site).await,
                }
            }
        }
    }
}
