//! The fields of `J9JavaVM` and `J9VMThread` that VM access uses.

use std::collections::{BTreeSet, VecDeque};

use vmrace_sim::sync::{Monitor, Monitors, WakeUp};
use vmrace_sim::{Actor, Cell, Cells, Flow, Id, ModelBuilder, Tx, View, Witness, value};

use super::flags::{Flag, PublicFlags};
use super::truth::Truth;
use super::{FastAcquire, GcHalts, HandOff, InspectorWait, NativeBarrier};
use crate::runtime::Revisions;
use crate::workload::ThreadId;

/// `J9_XACCESS_…`: how far a request to stop the world has come.
#[value]
#[derive(Copy)]
pub(super) enum RequestState {
    None,
    Pending,
    Exclusive,
    HandingOff,
    HandedOff,
}

/// One kind of request to stop the world. `exclusiveAccessMutex` guards both fields.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub state: Cell<RequestState>,
    /// Responses still to come. It goes below zero when one arrives before the requester has added
    /// its tally.
    pub responses: Cell<i32>,
}

/// A `J9VMThread`.
#[derive(Clone, Copy)]
pub(super) struct VmThread {
    pub id: ThreadId,
    pub flags: PublicFlags,
    /// `publicFlagsMutex`.
    pub mutex: Monitor,
    pub in_native: Cell<bool>,
    /// Only its own thread touches it, so it is a ghost cell, which no store buffer delays.
    pub exclusive_count: Cell<u8>,
    pub inspection_suspend_count: Cell<u32>,
}

/// Every `J9VMThread`, in the order of the ring.
#[derive(Clone, Copy)]
pub(super) struct Ring {
    flags: Cells<ThreadId, BTreeSet<Flag>>,
    mutexes: Monitors<ThreadId>,
    in_native: Cells<ThreadId, bool>,
    exclusive_counts: Cells<ThreadId, u8>,
    inspection_suspend_counts: Cells<ThreadId, u32>,
}

/// The situations that make a pass worth having.
#[derive(Clone, Copy)]
pub(super) struct Witnesses {
    pub early_response: Witness,
    pub hand_off: Witness,
    pub native_not_counted: Witness,
    pub halted_on_return: Witness,
    pub unsafe_release: Witness,
    pub inspector_waits: Witness,
    pub inspection_cancelled: Witness,
    pub backs_off_while_inspected: Witness,
    pub collects_while_inspected: Witness,
}

/// A `J9JavaVM`. Locks are taken in the order: thread list, threads' monitors, `exclusive_mutex`.
#[derive(Clone, Copy)]
pub(super) struct Vm {
    pub ring: Ring,
    pub thread_list_mutex: Monitor,
    pub exclusive_mutex: Monitor,
    pub exclusive: Request,
    pub exclusive_queue: Cell<VecDeque<ThreadId>>,
    pub safe_point: Request,
    pub native_barrier: NativeBarrier,
    pub hand_off: HandOff,
    pub gc_halts: GcHalts,
    pub fast_acquire: FastAcquire,
    pub inspector_wait: InspectorWait,
    pub truth: Truth,
    pub witnesses: Witnesses,
}

impl Vm {
    pub fn new(model: &mut ModelBuilder, revisions: &Revisions) -> Self {
        Self {
            ring: Ring::new(model),
            thread_list_mutex: Monitor::new(model, "vmThreadListMutex"),
            exclusive_mutex: Monitor::new(model, "exclusiveAccessMutex"),
            exclusive: Request::new(model, "exclusiveAccess"),
            exclusive_queue: model.cell("exclusiveVMAccessQueue", VecDeque::new()),
            safe_point: Request::new(model, "safePoint"),
            native_barrier: revisions.get(),
            hand_off: revisions.get(),
            gc_halts: revisions.get(),
            fast_acquire: revisions.get(),
            inspector_wait: revisions.get(),
            truth: Truth::new(model),
            witnesses: Witnesses::new(model),
        }
    }

    /// Counts one response. The caller holds `exclusive_mutex`.
    pub fn respond(&self, tx: &mut Tx, request: Request) {
        let outstanding = tx.get(request.responses) - 1;
        tx.set(request.responses, outstanding);
        match outstanding {
            0 => self.exclusive_mutex.wake_all(tx),
            ..0 => tx.reach(self.witnesses.early_response),
            _ => {}
        }
    }

    /// Waits for `expected` responses, of which some may have come already. The caller holds
    /// `exclusive_mutex`.
    pub async fn await_responses(&self, me: &mut Actor, request: Request, expected: i32) {
        me.atomic("adds its tally", |tx| {
            tx.modify(request.responses, |responses| *responses += expected);
            Ok(())
        })
        .await;
        let outstanding = |view: &View| view.get(request.responses) != 0;
        wait_while(me, self.exclusive_mutex, "sees whether responses are outstanding", outstanding)
            .await;
    }
}

impl Request {
    fn new(model: &mut ModelBuilder, name: &str) -> Self {
        Self {
            state: model.cell(&format!("{name}State"), RequestState::None),
            responses: model.cell(&format!("{name}ResponseCount"), 0),
        }
    }
}

impl Ring {
    fn new(model: &mut ModelBuilder) -> Self {
        Self {
            flags: model.cells("publicFlags", |_| BTreeSet::from([Flag::VmAccess])),
            mutexes: Monitors::new(model, "publicFlagsMutex"),
            in_native: model.cells("inNative", |_| false),
            exclusive_counts: model.ghost_cells("exclusiveCount", |_| 0),
            inspection_suspend_counts: model.cells("inspectionSuspendCount", |_| 0),
        }
    }

    pub fn thread(self, id: ThreadId) -> VmThread {
        VmThread {
            id,
            flags: PublicFlags { thread: id, word: self.flags.at(id) },
            mutex: self.mutexes.at(id),
            in_native: self.in_native.at(id),
            exclusive_count: self.exclusive_counts.at(id),
            inspection_suspend_count: self.inspection_suspend_counts.at(id),
        }
    }

    /// Once round the ring, starting at `first`.
    pub fn starting_at(self, first: VmThread) -> impl Iterator<Item = VmThread> {
        let ids = self.flags.ids();
        let round = ids.clone().cycle().skip(first.id.index()).take(ids.len());
        round.map(move |id| self.thread(id))
    }

    /// Every other thread, starting after `current`.
    pub fn others(self, current: VmThread) -> impl Iterator<Item = VmThread> {
        self.starting_at(current).skip(1)
    }
}

impl Witnesses {
    fn new(model: &mut ModelBuilder) -> Self {
        Self {
            early_response: model.witness("early-response"),
            hand_off: model.witness("hand-off"),
            native_not_counted: model.witness("native-not-counted"),
            halted_on_return: model.witness("halted-on-return"),
            unsafe_release: model.witness("release-away-from-safe-point"),
            inspector_waits: model.witness("inspector-waits"),
            inspection_cancelled: model.witness("inspection-cancelled"),
            backs_off_while_inspected: model.witness("backs-off-while-inspected"),
            collects_while_inspected: model.witness("collects-while-inspected"),
        }
    }
}

/// `while (condition) omrthread_monitor_wait(monitor)`, for a caller that holds `monitor`. `label`
/// is the step that tests the condition.
pub(super) async fn wait_while(
    me: &mut Actor,
    monitor: Monitor,
    label: &'static str,
    condition: impl Fn(&View) -> bool + Sync,
) {
    me.repeat((), async |me, ()| {
        let must_wait = me.ghost(label, |tx| Ok(condition(tx)));
        if !must_wait.await {
            return Flow::Break(());
        }
        monitor.wait(me, WakeUp::Notified).await;
        Flow::Continue(())
    })
    .await;
}
