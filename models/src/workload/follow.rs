//! Following a script: the one loop behind every model's threads.

use super::{Next, Position, Script, SignalId, ThreadId, Tracked};
use vmrace_sim::{Actor, Flow, Tx, value};

/// What a thread does after an operation. A handler that answers `()` goes on.
///
/// Only a thread that [is carried](crate::kernel::Running::is_carried) can yield, await or park. It
/// unmounts to do so, and any carrier may mount it again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Then {
    /// It goes on with its script.
    GoOn,
    /// It joins the run queue.
    Yield,
    /// It joins the run queue once the signal is set.
    Await(SignalId),
    /// It joins the run queue once a module [resumes](crate::kernel::Scheduler::resume) it.
    Park,
    /// The same, and then it performs this operation again, as after a contended `monitorenter`.
    /// An operation of several phases keeps its phase in a cell.
    ParkAndRetry,
    /// It will never run again.
    End,
}

impl From<()> for Then {
    fn from((): ()) -> Self {
        Self::GoOn
    }
}

/// Why a thread leaves its carrier, and where it will resume.
#[value]
#[derive(Copy)]
pub enum Leaving {
    /// It can run again at once.
    Yields(Position),
    /// It can run again once the signal is set.
    Awaits(SignalId, Position),
    /// It can run again once a module [resumes](crate::kernel::Scheduler::resume) it.
    Parks(Position),
    /// It will never run again.
    Ends,
}

/// A thread, and how its model carries out statements.
pub trait Follower: Sync + Sized {
    type Op: Sync;
    /// The label of the step that picks an alternative of an `any`.
    const PICKS: &'static str;

    fn thread(&self) -> ThreadId;

    fn script(&self) -> &Script<Self::Op>;

    fn tracked(&self) -> &Tracked;

    async fn perform(&self, me: &mut Actor, op: &Self::Op, at: Position) -> Then;

    async fn before_statement(&self, _: &mut Actor) {}

    fn say_picked(_: &mut Tx, _: Position) {}

    /// Says that the thread has finished a round of a `forever`, and so does not hang.
    fn finish_round(&self, me: &mut Actor) {
        me.progress(me.id());
    }

    /// The whole script, on a thread that is an actor.
    async fn follow(&self, me: &mut Actor) {
        me.repeat(self.script().start(), async |me, at| match self.advance(me, at).await {
            Flow::Continue(next) => Flow::Continue(next),
            Flow::Break(Leaving::Ends) => Flow::Break(()),
            Flow::Break(leaving) => panic!("a thread that is not virtual cannot do {leaving:?}"),
        })
        .await;
    }

    /// The statement at one position.
    async fn advance(&self, me: &mut Actor, at: Position) -> Flow<Position, Leaving> {
        self.before_statement(me).await;
        let (then, next) = match self.script().at(at) {
            Next::Run(op, next) => (run(self, me, op, at).await, next),
            Next::Choose(alternatives) => (Then::GoOn, pick(self, me, at, alternatives).await),
            Next::End => return Flow::Break(Leaving::Ends),
        };
        if at.ends_round_at(next) && !matches!(then, Then::ParkAndRetry | Then::End) {
            self.finish_round(me);
        }
        Flow::Break(match then {
            Then::GoOn => return Flow::Continue(next),
            Then::Yield => Leaving::Yields(next),
            Then::Await(signal) => Leaving::Awaits(signal, next),
            Then::Park => Leaving::Parks(next),
            Then::ParkAndRetry => Leaving::Parks(at),
            Then::End => Leaving::Ends,
        })
    }
}

async fn run<F: Follower>(follower: &F, me: &mut Actor, op: &F::Op, at: Position) -> Then {
    let piece = follower.tracked().at(follower.thread(), at);
    me.begins(piece);
    let then = follower.perform(me, op, at).await;
    // If the thread is never resumed, its next operation tells.
    if then != Then::ParkAndRetry {
        me.uses(piece);
    }
    then
}

/// Each `any` of each thread is fair on its own, so that an alternative within a `forever` is taken
/// again and again.
async fn pick<F: Follower>(
    follower: &F,
    me: &mut Actor,
    at: Position,
    alternatives: &[Position],
) -> Position {
    let step = me.ghost(F::PICKS, |tx| {
        let alternative = tx.choose(alternatives)?;
        tx.fair_way((follower.thread(), at, alternative));
        F::say_picked(tx, alternative);
        Ok(alternative)
    });
    step.await
}
