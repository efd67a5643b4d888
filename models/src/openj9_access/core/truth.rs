//! The guarantees of VM access, stated over what threads really do and never over their flags.

use vmrace_sim::{
    Actor, Cell, Cells, MemoryModel, ModelBuilder, Obligation, Piece, Property, StepResult, Tx,
    ensure, value,
};

use crate::runtime;
use crate::workload::ThreadId;

const WORLD_IS_STOPPED: runtime::Property = runtime::Property::new(
    "world-is-stopped",
    "While a thread has exclusive or safe-point access, no other runs, inspects or has it too.",
);
const STOPPED_AT_SAFE_POINTS: runtime::Property = runtime::Property::new(
    "stopped-at-safe-points",
    "When safe-point access is granted, no thread is in the middle of an allocation.",
);
const INSPECTED_IS_STILL: runtime::Property = runtime::Property::new(
    "inspected-thread-is-still",
    "A thread runs no Java code between being halted for inspection and being resumed.",
);
const STORES_SEEN: runtime::Property = runtime::Property::new(
    "stores-are-seen",
    "Under relaxed memory, whoever is given a thread's stack sees the last store to it.",
);
const EXCLUSIVE_GRANTED: runtime::Property = runtime::Property::new(
    "exclusive-granted",
    "In a workload with `forever`, every request for exclusive access is granted in the end.",
);

/// What the model claims.
pub const PROPERTIES: [runtime::Property; 5] =
    [WORLD_IS_STOPPED, STOPPED_AT_SAFE_POINTS, INSPECTED_IS_STILL, STORES_SEEN, EXCLUSIVE_GRANTED];

/// Why a thread has the world to itself.
#[value]
#[derive(Copy)]
pub enum Pause {
    /// It has exclusive access.
    Exclusive,
    /// It has safe-point access.
    SafePoint,
}

/// What each thread is in the middle of.
#[derive(Clone, Copy)]
pub struct Truth {
    /// The thread of each request that has returned and whose release has not begun. They nest.
    owners: Cell<Vec<ThreadId>>,
    inspecting: Cells<ThreadId, Option<ThreadId>>,
    allocating: Cells<ThreadId, bool>,
    requesting: Cells<ThreadId, bool>,
    world_is_stopped: Property,
    stopped_at_safe_points: Property,
    inspected_is_still: Property,
    risks: Risks,
    /// Only relaxed memory lets a thread miss a store that came before a flag which it has seen.
    stacks: Option<Stacks>,
}

/// What each property needs before it has anything to judge.
#[derive(Clone, Copy)]
struct Risks {
    pause: Piece,
    safe_point: Piece,
    allocation: Piece,
    inspection: Piece,
}

/// One slot of each thread's stack, which stands for all the data that VM access guards.
#[derive(Clone, Copy)]
struct Stacks {
    slots: Cells<ThreadId, bool>,
    stores_seen: Property,
    handed_over: Piece,
}

impl Stacks {
    fn new(model: &mut ModelBuilder) -> Self {
        let stores_seen = model.property(STORES_SEEN.name);
        let handed_over = model.risk(stores_seen, "reads another thread's stack");
        Self { slots: model.cells("stack slot", |_| false), stores_seen, handed_over }
    }

    fn read(self, tx: &Tx, reader: ThreadId, owner: ThreadId) -> StepResult<bool> {
        let slot = self.slots.at(owner);
        let seen = tx.get(slot);
        if reader != owner {
            tx.uses(self.handed_over);
        }
        let is_newest = seen == tx.truth(|view| view.get(slot));
        ensure!(tx, self.stores_seen, is_newest, "{reader} reads a stale slot of {owner}'s stack");
        Ok(seen)
    }

    fn change(self, tx: &mut Tx, writer: ThreadId, owner: ThreadId) -> StepResult {
        let seen = self.read(tx, writer, owner)?;
        tx.set(self.slots.at(owner), !seen);
        Ok(())
    }
}

impl Truth {
    /// Declares the ghosts, of threads that are in the middle of nothing.
    pub fn new(model: &mut ModelBuilder) -> Self {
        let [world_is_stopped, stopped_at_safe_points, inspected_is_still] =
            [WORLD_IS_STOPPED, STOPPED_AT_SAFE_POINTS, INSPECTED_IS_STILL]
                .map(|it| model.property(it.name));
        Self {
            owners: model.ghost_cell("owners of the world", Vec::new()),
            inspecting: model.ghost_cells("inspecting", |_| None),
            allocating: model.ghost_cells("allocating", |_| false),
            requesting: model.ghost_cells("wants exclusive access", |_| false),
            world_is_stopped,
            stopped_at_safe_points,
            inspected_is_still,
            risks: Risks {
                pause: model.risk(world_is_stopped, "stops the world"),
                safe_point: model.risk(stopped_at_safe_points, "is granted a safe point"),
                allocation: model.risk(stopped_at_safe_points, "allocates"),
                inspection: model.risk(inspected_is_still, "walks another thread's stack"),
            },
            stacks: (model.memory_model() == MemoryModel::Relaxed).then(|| Stacks::new(model)),
        }
    }

    /// Claims that no thread asks for exclusive access for ever.
    pub fn expect_grants(self, model: &mut ModelBuilder) {
        let granted = model.property(EXCLUSIVE_GRANTED.name);
        for thread in self.requesting.ids() {
            let failure = format!("{} is never granted exclusive access", model.name(thread));
            model.leads_to(granted, failure, move |view| {
                Obligation::pending_if(view.get(self.requesting.at(thread)))
            });
        }
    }

    /// `thread` changes its stack and the heap.
    pub async fn run_java(&self, me: &mut Actor, thread: ThreadId) {
        me.unfenced("runs Java code", |tx| {
            self.check_no_other_owner(tx, thread, "runs Java code")?;
            for inspector in self.inspecting.ids() {
                ensure!(
                    tx,
                    self.inspected_is_still,
                    tx.get(self.inspecting.at(inspector)) != Some(thread),
                    "{thread} runs Java code while {inspector} walks its stack"
                );
            }
            self.stacks.map_or(Ok(()), |stacks| stacks.change(tx, thread, thread))
        })
        .await;
    }

    /// `thread` wants exclusive access, until [`Self::begin_pause`].
    pub fn note_request(&self, tx: &mut Tx, thread: ThreadId) {
        tx.set(self.requesting.at(thread), true);
    }

    /// `thread` works on every stack and on the heap, until [`Self::end_pause`].
    pub async fn begin_pause(&self, me: &mut Actor, thread: ThreadId, pause: Pause) {
        me.unfenced("has the world to itself", |tx| {
            tx.uses(self.risks.pause);
            if pause == Pause::SafePoint {
                tx.uses(self.risks.safe_point);
            }
            self.check_no_other_owner(tx, thread, "is granted the world")?;
            for other in self.inspecting.ids() {
                ensure!(
                    tx,
                    self.world_is_stopped,
                    tx.get(self.inspecting.at(other)).is_none(),
                    "{thread} is granted the world while {other} walks a stack"
                );
                ensure!(
                    tx,
                    self.stopped_at_safe_points,
                    pause != Pause::SafePoint || !tx.get(self.allocating.at(other)),
                    "{thread} is granted a safe point while {other} is allocating"
                );
            }
            if let Some(stacks) = self.stacks {
                stacks.slots.ids().try_for_each(|owner| stacks.change(tx, thread, owner))?;
            }
            tx.set(self.requesting.at(thread), false);
            tx.modify(self.owners, |owners| owners.push(thread));
            Ok(())
        })
        .await;
    }

    /// Ends the innermost pause.
    pub async fn end_pause(&self, me: &mut Actor) {
        me.ghost("has finished with the world", |tx| {
            tx.modify(self.owners, Vec::pop);
            Ok(())
        })
        .await;
    }

    /// `inspector` reads the stack of `target`, which takes time.
    pub async fn walk_stack(&self, me: &mut Actor, inspector: ThreadId, target: ThreadId) {
        let inspecting = self.inspecting.at(inspector);
        me.unfenced("starts to walk the halted thread's stack", |tx| {
            tx.uses(self.risks.inspection);
            tx.set(inspecting, Some(target));
            self.check_no_other_owner(tx, inspector, "walks a stack")?;
            self.stacks.map_or(Ok(()), |stacks| stacks.read(tx, inspector, target).map(drop))
        })
        .await;
        me.ghost("finishes the walk", |tx| {
            tx.set(inspecting, None);
            Ok(())
        })
        .await;
    }

    /// Whether `thread` is in an allocation, where compiled code cannot cope with redefinition.
    pub fn set_allocating(&self, tx: &mut Tx, thread: ThreadId, allocating: bool) {
        tx.uses(self.risks.allocation);
        tx.set(self.allocating.at(thread), allocating);
    }

    fn check_no_other_owner(&self, tx: &Tx, thread: ThreadId, deed: &str) -> StepResult {
        match tx.peek(self.owners).iter().find(|&&owner| owner != thread) {
            Some(owner) => tx.fail(
                self.world_is_stopped,
                format_args!("{thread} {deed} while {owner} has stopped the world"),
            ),
            None => Ok(()),
        }
    }
}
