//! Actors, and the future that stands for one step.

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use super::History;
use super::history::Entry;
use crate::values::AnyValue;
use crate::{CellId, Id, Site, StepResult, Tx, Value};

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
}

/// How a step is ordered against its actor's buffered stores.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Fencing {
    Full,
    Acquire,
    None,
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
        Self { id, stage: Rc::clone(stage) }
    }

    /// Which actor this is.
    pub fn id(&self) -> ActorId {
        self.id
    }

    /// One step over any cells, which may block, choose and assert. `label` says what the actor
    /// does: "mounts", "pauses the world".
    ///
    /// Under weak memory it is a full fence, and its writes go straight to memory.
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
            fencing: Fencing::Full,
            fair: false,
            routine: false,
        };
        Step { me: self, pending, body, arrived: false }
    }

    /// Like [`atomic`](Self::atomic), but no fence: for steps that read, choose, assert or write
    /// ghosts. It sees the actor's own buffered stores.
    #[inline]
    #[track_caller]
    pub fn ghost<R, F>(&mut self, label: &'static str, body: F) -> Step<'_, F>
    where
        R: Value,
        F: Fn(&mut Tx) -> StepResult<R> + Sync,
    {
        let mut step = self.atomic(label, body);
        step.pending.fencing = Fencing::None;
        step
    }

    /// Whether a trace is being written. If not, [`note!`](crate::note) evaluates nothing.
    pub fn is_narrating(&self) -> bool {
        self.stage.borrow().tx.is_narrating()
    }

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

    /// Weakens the step to acquire ordering: under `pso`, earlier stores may stay buffered past it.
    pub fn acquire(mut self) -> Self {
        self.pending.fencing = Fencing::Acquire;
        self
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
            stage.pending[actor] = Some(step.pending);
            return Poll::Pending;
        }
        let mut answer = None;
        stage.run(step.pending.fencing, &mut |tx| (step.body)(tx).map(|made| answer = Some(made)));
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
    /// Not generic, so that a model's many steps share one copy of it.
    #[inline]
    fn run(&mut self, fencing: Fencing, body: &mut dyn FnMut(&mut Tx) -> StepResult) {
        let result = self.tx.open(fencing).and_then(|()| body(&mut self.tx));
        let closed = self.tx.close(fencing);
        self.result = Some(closed.and(result));
    }
}
