//! When to give up, and whom to tell how far the work has come.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::GaveUp;
use super::memory_limits::default_memory_budget;

type Listener = Arc<dyn Fn(Progress) + Send + Sync>;

/// What an engine may spend. Running out is [`Verdict::Incomplete`](super::Verdict::Incomplete).
#[derive(Clone, Default)]
pub struct Budget {
    /// Wall-clock time, from when the engine is called.
    pub time: Option<Duration>,
    /// Bytes for the search. Without it, the [default](default_memory_budget).
    pub memory: Option<u64>,
    /// States for the search.
    pub states: Option<u64>,
    /// Set this, from a signal handler for instance, to make the engine give up.
    pub interrupt: Arc<AtomicBool>,
    /// Called now and then, from any of the engine's threads.
    pub on_progress: Option<Listener>,
}

/// How far an engine has come. What does not apply to it is 0.
#[derive(Clone, Copy, Default, Debug)]
pub struct Progress {
    /// Distinct states found.
    pub states: u64,
    /// Depth of the search.
    pub depth: u64,
    /// Bytes that the search holds.
    pub memory: u64,
    /// Executions finished.
    pub executions: u64,
}

/// A [`Budget`] whose clock is running.
pub struct Meter<'a> {
    budget: &'a Budget,
    started: Instant,
}

impl Budget {
    /// Starts its clock.
    pub fn start(&self) -> Meter<'_> {
        self.since(Instant::now())
    }

    pub(crate) fn since(&self, started: Instant) -> Meter<'_> {
        Meter { budget: self, started }
    }

    pub(crate) fn memory_limit(&self) -> u64 {
        self.memory.unwrap_or_else(default_memory_budget)
    }
}

impl Meter<'_> {
    pub(crate) fn budget(&self) -> &Budget {
        self.budget
    }

    pub(crate) fn started(&self) -> Instant {
        self.started
    }

    /// Fails once time is up or the user has interrupted.
    pub fn check(&self) -> Result<(), GaveUp> {
        if self.budget.interrupt.load(Ordering::Relaxed) {
            return Err(GaveUp::Interrupted);
        }
        match self.budget.time {
            Some(time) if self.started.elapsed() >= time => Err(GaveUp::Time),
            _ => Ok(()),
        }
    }

    pub(crate) fn report(&self, progress: Progress) {
        if let Some(listener) = &self.budget.on_progress {
            listener(progress);
        }
    }
}
