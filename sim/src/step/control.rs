//! Calls and loops: the places where an actor forgets, so that its local states stay finite.

use super::History;
use super::history::{Entry, diverged, typed};
use crate::values::AnyValue;
use crate::{Actor, Id, Site, Value};

/// A loop that goes round this often without a step would never let another actor run.
const MOST_IDLE_ROUNDS: u32 = 1_000_000;

/// How a round of [`Actor::repeat`] ends.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Flow<S, R = ()> {
    /// Go round again with this state.
    Continue(S),
    /// Leave the loop with this result.
    Break(R),
}

/// How an attempt of [`Actor::retry`] ends.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Retry<R = ()> {
    /// It lost a race, and tries again.
    Again,
    /// It succeeded with this result.
    Done(R),
}

/// Retries a failed [`compare_exchange`](crate::Cell::compare_exchange).
impl<T, E> From<Result<T, E>> for Retry {
    fn from(result: Result<T, E>) -> Self {
        if result.is_ok() { Self::Done(()) } else { Self::Again }
    }
}

impl Actor {
    /// Runs `body`, then forgets all but its result. Without it the checker keeps apart states that
    /// differ only in answers which no longer matter. That costs time, never correctness.
    #[track_caller]
    pub fn call<R: Value>(
        &mut self,
        body: impl AsyncFn(&mut Actor) -> R + Sync,
    ) -> impl Future<Output = R> {
        let site = Site::here();
        async move {
            let start = self.with_history(|history| history.position()).unwrap_or_default();
            match self.with_history(|history| enter(history, || Entry::Call, site)).flatten() {
                Some(Entry::Returned(result)) => return typed(&result, site),
                Some(Entry::Call) | None => {}
                Some(_) => diverged(site),
            }
            let result = body(self).await;
            self.collapse(start, Entry::Returned, &result, site);
            result
        }
    }

    /// A loop. Each round knows only the state that the round before handed it.
    #[track_caller]
    pub fn repeat<S: Value, R: Value>(
        &mut self,
        mut state: S,
        body: impl AsyncFn(&mut Actor, S) -> Flow<S, R> + Sync,
    ) -> impl Future<Output = R> {
        let site = Site::here();
        async move {
            let start = self.with_history(|history| history.position()).unwrap_or_default();
            let first = || Entry::Round(AnyValue::new(state.clone()));
            match self.with_history(|history| enter(history, first, site)).flatten() {
                Some(Entry::Returned(result)) => return typed(&result, site),
                Some(Entry::Round(recalled)) => state = typed(&recalled, site),
                Some(_) => diverged(site),
                None => {}
            }
            loop {
                match body(self, state).await {
                    Flow::Continue(next) => state = next,
                    Flow::Break(result) => {
                        self.collapse(start, Entry::Returned, &result, site);
                        return result;
                    }
                }
                self.collapse(start, Entry::Round, &state, site);
            }
        }
    }

    /// Runs `attempt` until it succeeds. A scheduler that favours this actor lets another run after
    /// a failed attempt.
    #[track_caller]
    pub fn retry<R: Value>(
        &mut self,
        attempt: impl AsyncFn(&mut Actor) -> Retry<R> + Sync,
    ) -> impl Future<Output = R> {
        self.repeat((), async move |me, ()| match attempt(me).await {
            Retry::Done(result) => Flow::Break(result),
            Retry::Again => {
                me.stage.borrow_mut().retried = true;
                Flow::Continue(())
            }
        })
    }

    /// Runs `round` again and again. An actor that can always get to its next round does not hang.
    #[track_caller]
    pub fn forever(&mut self, round: impl AsyncFn(&mut Actor) + Sync) -> impl Future<Output = ()> {
        self.repeat((), async move |me, ()| {
            round(me).await;
            me.progress(me.id);
            Flow::Continue(())
        })
    }

    #[inline]
    fn with_history<R>(&self, work: impl FnOnce(&mut History) -> R) -> Option<R> {
        self.stage.borrow_mut().histories.get_mut(self.id.index()).map(work)
    }

    #[inline]
    fn collapse<T: Value>(&self, start: usize, entry: fn(AnyValue) -> Entry, kept: &T, site: Site) {
        let stage = &mut *self.stage.borrow_mut();
        stage.rounds += 1;
        assert!(stage.rounds < MOST_IDLE_ROUNDS, "{site}: this loop goes round without a step");
        if let Some(history) = stage.histories.get_mut(self.id.index()) {
            history.collapse(start, entry(AnyValue::new(kept.clone())), site);
        }
    }
}

/// How the call or loop stands in the history being relived. If it is new, records `fresh`.
fn enter(history: &mut History, fresh: impl FnOnce() -> Entry, site: Site) -> Option<Entry> {
    let recalled = history.recall().cloned();
    if recalled.is_none() {
        history.record(fresh(), site);
    }
    recalled
}
