//! Actors, and the future that stands for one step.

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use super::history::Entry;
use super::{Access, Fencing, History, Order};
use crate::toolbox::govern;
use crate::values::AnyValue;
use crate::{Cell, CellId, Id, Site, StepResult, Tx, Value};

crate::id!(
    /// A thread of control.
    pub ActorId
);

/// Some steps behind a pointer, for recursion and for trait objects.
pub type Steps<'a, T = ()> = Pin<Box<dyn Future<Output = T> + 'a>>;

/// The right to take steps. Every step borrows it, so an actor takes one at a time.
pub struct Actor {
    pub(super) id: ActorId,
    pub(super) stage: Rc<RefCell<Stage>>,
    /// It is inside [`as_daemon`](Self::as_daemon).
    pub(super) is_daemon: bool,
}

/// What the actors' futures and the engine that polls them hand to each other.
pub(crate) struct Stage {
    pub tx: Tx,
    /// The step at which each actor stands.
    pub pending: Vec<Option<Pending>>,
    /// One for each actor, or none if the engine does not need them.
    pub histories: Vec<History>,
    /// How the step that was just polled ended.
    pub result: Option<StepResult>,
    /// Run the step, but leave the actor where it is.
    pub probing: bool,
    /// How many loop rounds have ended since the step.
    pub rounds: u32,
    /// The step made its actor retry.
    pub retried: bool,
}

/// A step that an actor is about to take.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Pending {
    pub label: &'static str,
    /// The cell whose name follows the label.
    pub subject: Option<CellId>,
    pub site: Site,
    pub fencing: Fencing,
    pub fair: bool,
    /// It locks, unlocks or flushes.
    pub routine: bool,
    /// Its actor may stand there for ever.
    pub as_daemon: bool,
}

/// One atomic step, which happens when it is awaited and the engine picks its actor.
#[must_use = "a step does nothing until it is awaited"]
pub struct Step<'a, F> {
    me: &'a mut Actor,
    pending: Pending,
    body: F,
    arrived: bool,
}

impl Actor {
    pub(crate) fn new(id: ActorId, stage: &Rc<RefCell<Stage>>) -> Self {
        Self { id, stage: Rc::clone(stage), is_daemon: false }
    }

    /// The right to go on as this actor once its body, which has taken `self`, has ended.
    pub(crate) fn successor(&self) -> Self {
        Self::new(self.id, &self.stage)
    }

    /// Which actor this is.
    pub fn id(&self) -> ActorId {
        self.id
    }

    /// One step over any cells, which may block, choose and assert. `label` says what the actor
    /// does: "mounts", "pauses the world".
    ///
    /// Under weak memory it is one read-modify-write, and a full fence unless it is
    /// [ordered](Step::ordered) otherwise.
    ///
    /// The actor remembers the answer until the enclosing [`call`](Self::call) or loop round ends,
    /// so answer only what it needs.
    #[inline]
    #[track_caller]
    pub fn atomic<R, F>(&mut self, label: &'static str, body: F) -> Step<'_, F>
    where
        R: Value,
        F: Fn(&mut Tx) -> StepResult<R> + Sync,
    {
        let site = Site::here();
        let pending = Pending {
            label,
            subject: None,
            site,
            fencing: Fencing::FULL,
            fair: false,
            routine: false,
            as_daemon: self.is_daemon,
        };
        Step { me: self, pending, body, arrived: false }
    }

    /// Like [`atomic`](Self::atomic), but for ordinary loads and stores, which are no fence. Under
    /// weak memory each read is a [`load`](Cell::load) and each write a [`store`](Cell::store), so
    /// no lock can be taken or given up inside it.
    #[inline]
    #[track_caller]
    pub fn unfenced<R, F>(&mut self, label: &'static str, body: F) -> Step<'_, F>
    where
        R: Value,
        F: Fn(&mut Tx) -> StepResult<R> + Sync,
    {
        let mut step = self.atomic(label, body);
        step.pending.fencing = Fencing::PLAIN;
        step
    }

    /// A fence that orders as much as `order` says.
    #[track_caller]
    pub(super) fn barrier(
        &mut self,
        label: &'static str,
        order: Order,
    ) -> impl Future<Output = ()> {
        let mut step = self.atomic(label, |_| Ok(()));
        step.pending.fencing = Fencing { access: Access::Fence, order, source: None };
        step
    }

    /// Like [`atomic`](Self::atomic), but for bookkeeping that the real code does not have. It
    /// orders nothing, and writes only ghost cells. In any other cell it sees what a load might.
    #[inline]
    #[track_caller]
    pub fn ghost<R, F>(&mut self, label: &'static str, body: F) -> Step<'_, F>
    where
        R: Value,
        F: Fn(&mut Tx) -> StepResult<R> + Sync,
    {
        let mut step = self.atomic(label, body);
        step.pending.fencing = Fencing::GHOST;
        step
    }

    #[inline]
    pub(crate) fn look<R>(&self, look: impl FnOnce(&crate::View) -> R) -> R {
        look(&self.stage.borrow().tx)
    }

    /// Whether a trace is being written. If not, [`note!`](crate::note) evaluates nothing.
    pub fn is_narrating(&self) -> bool {
        self.stage.borrow().tx.is_narrating()
    }

    #[doc(hidden)]
    pub fn start_describing(&self) {}

    /// Adds a line to the story of the step just taken. [`note!`](crate::note) is shorter.
    #[track_caller]
    pub fn note(&mut self, text: String) {
        self.stage.borrow_mut().tx.note(text);
    }
}

impl<F> Step<'_, F> {
    /// Makes the step strongly fair, which matters only to leads-to properties: each way through
    /// its choices that is possible again and again is taken again and again. Locks are.
    pub fn fair(mut self) -> Self {
        self.pending.fair = true;
        self
    }

    /// Gives the step's accesses this ordering, in place of the one that they have by default. A
    /// ghost step still orders nothing.
    pub fn ordered(mut self, order: Order) -> Self {
        let fencing = &mut self.pending.fencing;
        match (fencing.access, order) {
            (Access::Ghost, _) => {}
            (_, Order::Full) => *fencing = Fencing::FULL,
            _ => fencing.order = order,
        }
        self
    }

    /// Short for [`ordered`](Self::ordered) with [`Order::Acquire`].
    pub fn acquire(self) -> Self {
        self.ordered(Order::Acquire)
    }

    /// Short for [`ordered`](Self::ordered) with [`Order::Release`].
    pub fn release(self) -> Self {
        self.ordered(Order::Release)
    }

    /// Short for [`ordered`](Self::ordered) with [`Order::Relaxed`].
    pub fn relaxed(self) -> Self {
        self.ordered(Order::Relaxed)
    }

    /// Says that the step's address comes from the actor's latest load of `pointer`. Every
    /// processor then keeps the step behind that load, with no barrier.
    pub fn depends_on<T>(mut self, pointer: Cell<T>) -> Self {
        self.pending.fencing.source = Some(pointer.id);
        self
    }

    /// Makes it a step on `cell`, which orders nothing if that is a ghost.
    #[inline]
    pub(crate) fn on_cell<T>(mut self, cell: Cell<T>) -> Self {
        if cell.is_ghost {
            self.pending.fencing = Fencing::GHOST;
        }
        self.on(cell.id)
    }

    /// Shows the step at `site`, for a wrapper that takes several steps in an `async` block.
    pub fn at(mut self, site: Site) -> Self {
        self.pending.site = site;
        self
    }

    pub(crate) fn routine(mut self) -> Self {
        self.pending.routine = true;
        self
    }

    #[inline]
    pub(crate) fn on(mut self, subject: CellId) -> Self {
        self.pending.subject = Some(subject);
        self
    }
}

/// The body is only ever called, never pinned.
impl<F> Unpin for Step<'_, F> {}

impl<R: Value, F: Fn(&mut Tx) -> StepResult<R>> Future for Step<'_, F> {
    type Output = R;

    #[inline]
    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<R> {
        let step = self.get_mut();
        let (actor, site) = (step.me.id.index(), step.pending.site);
        let stage = &mut *step.me.stage.borrow_mut();
        if !step.arrived {
            let history = stage.histories.get_mut(actor);
            if let Some(answer) = history.and_then(|history| history.recall_answer(site)) {
                return Poll::Ready(answer);
            }
            step.arrived = true;
            if stage.tx.model.disabled.is_some() {
                step.pending.weaken(&stage.tx.model);
            }
            stage.pending[actor] = Some(step.pending);
            return Poll::Pending;
        }
        let mut answer = None;
        stage.run(&step.pending, &mut |tx| (step.body)(tx).map(|made| answer = Some(made)));
        if let Some(narration) = &mut stage.tx.narration {
            narration.answer = answer.clone().map(AnyValue::new);
        }
        match answer {
            Some(answer) if matches!(stage.result, Some(Ok(()))) && !stage.probing => {
                if let Some(history) = stage.histories.get_mut(actor) {
                    history.record(Entry::Answer(AnyValue::new(answer.clone())), site);
                }
                Poll::Ready(answer)
            }
            _ => Poll::Pending,
        }
    }
}

impl Stage {
    /// Tells relaxed memory which step `actor` has come to.
    #[inline]
    pub(crate) fn arrive(&mut self, actor: ActorId) {
        if self.tx.model.parts.relaxed.is_some() {
            self.tx.arrive(actor, self.pending[actor.index()].as_ref());
        }
    }

    /// Not generic, so that a model's many steps share one copy of it.
    #[inline]
    fn run(&mut self, step: &Pending, body: Body<'_>) {
        let result = if self.tx.model.parts.rules.in_force {
            govern(&mut self.tx, step, body)
        } else {
            self.tx.take_step(step, body)
        };
        self.result = Some(self.tx.admit(result));
    }
}

/// What a step does, with its answer put aside.
pub(crate) type Body<'a> = &'a mut dyn FnMut(&mut Tx) -> StepResult;
