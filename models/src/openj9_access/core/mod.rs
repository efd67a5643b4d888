//! The fields of `J9JavaVM` and `J9VMThread` that VM access uses.

pub mod flags;
pub mod truth;

use std::collections::{BTreeSet, VecDeque};

use vmrace_sim::sync::{Monitor, Monitors};
use vmrace_sim::{Cell, Cells, Id, ModelBuilder, value};

use self::flags::{Flag, PublicFlags};
use self::truth::Truth;
use crate::kernel::{Running, Vm};
use crate::openj9_access::OpenJ9Access;
use crate::workload::ThreadId;

/// A `J9JavaVM`. Locks are taken in the order: thread list, threads' monitors, `exclusive_mutex`.
pub struct Core {
    ring: Ring,
    /// `vmThreadListMutex`.
    pub thread_list_mutex: Monitor,
    /// `exclusiveAccessMutex`.
    pub exclusive_mutex: Monitor,
    /// The request for exclusive access.
    pub exclusive: Request,
    /// The threads that wait for it to be handed over.
    pub exclusive_queue: Cell<VecDeque<ThreadId>>,
    /// The request for a safe point.
    pub safe_point: Request,
    /// What the properties are stated over.
    pub truth: Truth,
}

impl Core {
    /// Declares the cells of a VM whose threads all have VM access.
    pub fn new(model: &mut ModelBuilder) -> Self {
        Self {
            ring: Ring::new(model),
            thread_list_mutex: Monitor::new(model, "vmThreadListMutex"),
            exclusive_mutex: Monitor::new(model, "exclusiveAccessMutex"),
            exclusive: Request::new(model, "exclusiveAccess"),
            exclusive_queue: model.cell("exclusiveVMAccessQueue", VecDeque::new()),
            safe_point: Request::new(model, "safePoint"),
            truth: Truth::new(model),
        }
    }
}

/// `J9_XACCESS_…`: how far a request to stop the world has come.
#[value]
#[derive(Copy)]
pub enum RequestState {
    /// There is none.
    None,
    /// The requester is halting threads, or waits for their responses.
    Pending,
    /// The world is stopped.
    Exclusive,
    /// The owner has chosen its successor.
    HandingOff,
    /// The successor waits for the owner to halt.
    HandedOff,
}

/// One kind of request to stop the world. `exclusiveAccessMutex` guards both fields.
#[derive(Clone, Copy)]
pub struct Request {
    /// How far it has come.
    pub state: Cell<RequestState>,
    /// Responses still to come. It goes below zero when one arrives before the requester has added
    /// its tally.
    pub responses: Cell<i32>,
}

impl Request {
    fn new(model: &mut ModelBuilder, name: &str) -> Self {
        Self {
            state: model.cell(&format!("{name}State"), RequestState::None),
            responses: model.cell(&format!("{name}ResponseCount"), 0),
        }
    }
}

/// Every `J9VMThread`, in the order of the ring.
struct Ring {
    flags: Cells<ThreadId, BTreeSet<Flag>>,
    mutexes: Monitors<ThreadId>,
    in_native: Cells<ThreadId, bool>,
    exclusive_counts: Cells<ThreadId, u8>,
    inspection_suspend_counts: Cells<ThreadId, u32>,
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
}

/// A `J9VMThread`.
#[derive(Clone, Copy)]
pub struct VmThread<'a> {
    /// `javaVM`.
    pub vm: &'a Vm<OpenJ9Access>,
    /// Which thread it is.
    pub id: ThreadId,
    /// `publicFlags`.
    pub flags: PublicFlags,
    /// `publicFlagsMutex`.
    pub mutex: Monitor,
    /// `inNative`.
    pub in_native: Cell<bool>,
    /// Only its own thread touches it, so it is a ghost cell, which no store buffer delays.
    pub exclusive_count: Cell<u8>,
    /// How many threads have halted it for inspection. `mutex` guards it.
    pub inspection_suspend_count: Cell<u32>,
}

impl<'a> VmThread<'a> {
    /// That of a running thread.
    pub fn of(on: Running<'a, OpenJ9Access>) -> Self {
        let (ring, id) = (&on.vm.ring, on.thread);
        Self {
            vm: on.vm,
            id,
            flags: PublicFlags { thread: id, word: ring.flags.at(id) },
            mutex: ring.mutexes.at(id),
            in_native: ring.in_native.at(id),
            exclusive_count: ring.exclusive_counts.at(id),
            inspection_suspend_count: ring.inspection_suspend_counts.at(id),
        }
    }

    /// That of another thread.
    #[must_use]
    pub fn other(self, id: ThreadId) -> Self {
        Self::of(self.vm.own(id))
    }

    /// Once round the ring, starting at this thread.
    pub fn ring(self) -> impl Iterator<Item = Self> {
        let ids = self.vm.ring.flags.ids();
        let round = ids.clone().cycle().skip(self.id.index()).take(ids.len());
        round.map(move |id| self.other(id))
    }

    /// Every other thread, starting after this one.
    pub fn others(self) -> impl Iterator<Item = Self> {
        self.ring().skip(1)
    }
}
