//! Holding all the work on one case to its budget.
//!
//! Engines stop when they are asked to, but building a model cannot, and nor can a step that never
//! ends. So each piece of work runs on a thread of its own, while this one watches the clock, the
//! process's memory and the user's interrupt. Work that is asked to stop and does not is left behind.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};
use vmrace_sim::engine::{Budget, GaveUp, default_memory_budget, memory_in_use};

const WATCH_EVERY: Duration = Duration::from_millis(10);
/// What the program holds before it does anything, with its allocator's huge pages.
const PROGRAM_BYTES: u64 = 32 << 20;
/// What a main thread has.
const STACK_BYTES: usize = 8 << 20;
/// The margin on a time budget is this and a twentieth of the budget.
const MARGIN: Duration = Duration::from_millis(250);
/// The margin after an interrupt. CI systems kill some seven seconds after they ask.
const INTERRUPT_MARGIN: Duration = Duration::from_secs(2);

/// How much of the time a piece of work may take. One margin later it is left behind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Share {
    /// All that is left.
    Rest,
    /// Half of that.
    Half,
    /// All of it and a margin, so that what was found at the last moment is still told.
    Overtime,
}

/// A budget whose clock is running.
pub struct Allowance {
    time: Option<Duration>,
    memory: u64,
    budget: Budget,
    started: Instant,
    interrupted_at: OnceLock<Instant>,
}

/// What came of a piece of work.
pub struct Done<T> {
    pub result: T,
    /// Why it was asked to stop, which the work itself knows only as an interrupt.
    pub stopped: Option<GaveUp>,
}

impl Allowance {
    /// Starts the clock of `budget`, of which `spent` has gone already.
    pub fn start(budget: &Budget, spent: Duration) -> Self {
        let now = Instant::now();
        Self {
            time: budget.time,
            memory: budget.memory.unwrap_or_else(default_memory_budget),
            budget: budget.clone(),
            started: now.checked_sub(spent).unwrap_or(now),
            interrupted_at: OnceLock::new(),
        }
    }

    pub fn spent(&self) -> Duration {
        self.started.elapsed()
    }

    /// Does `work` within the budget that it is handed.
    ///
    /// # Errors
    /// If there was nothing left to start with, or the work had to be left behind.
    pub fn spend<T: Send + 'static>(
        &self,
        share: Share,
        work: impl FnOnce(Budget) -> T + Send + 'static,
    ) -> Result<Done<T>, GaveUp> {
        let (held, end) = (memory_held(), self.end_of(share));
        if let Some((reason, _)) = self.overrun(share, end, held) {
            return Err(reason);
        }
        let stop = Arc::new(AtomicBool::new(false));
        let budget = Budget {
            time: end.map(|end| end.saturating_sub(self.spent())),
            memory: Some(self.memory.saturating_sub(held)),
            interrupt: Arc::clone(&stop),
            ..self.budget.clone()
        };
        let (sender, receiver) = channel();
        let worker = (thread::Builder::new().stack_size(STACK_BYTES))
            .spawn(move || _ = sender.send(work(budget)))
            .map_err(|error| GaveUp::Limit(format!("no thread can be started: {error}")))?;
        let mut stopped = None;
        loop {
            match receiver.recv_timeout(WATCH_EVERY) {
                Ok(result) => return Ok(Done { result, stopped }),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    resume_unwind(worker.join().expect_err("only a panic sends nothing"))
                }
            }
            let held = memory_in_use().saturating_sub(PROGRAM_BYTES);
            let Some((reason, urgency)) = self.overrun(share, end, held) else { continue };
            // The work has a clock of its own, and a campaign must be free to end by that.
            if reason != GaveUp::Time || urgency == Urgency::LeaveBehind {
                stop.store(true, Relaxed);
                stopped.get_or_insert(reason.clone());
            }
            if urgency == Urgency::LeaveBehind {
                return Err(reason);
            }
        }
    }

    /// When work with `share` is to end, counted from the start.
    fn end_of(&self, share: Share) -> Option<Duration> {
        let time = self.time?;
        Some(match share {
            Share::Rest => time,
            Share::Half => time - time.saturating_sub(self.spent()) / 2,
            Share::Overtime => time.saturating_add(self.margin()),
        })
    }

    fn margin(&self) -> Duration {
        MARGIN + self.time.unwrap_or_default() / 20
    }

    /// The most urgent reason to stop, if there is any.
    fn overrun(&self, share: Share, end: Option<Duration>, held: u64) -> Option<(GaveUp, Urgency)> {
        // The checker keeps its own account, and should be the first to know.
        let memory = held.checked_sub(self.memory.saturating_add(self.memory / 20));
        let memory = memory.map(|over| Urgency::of(over, self.memory / 10 + PROGRAM_BYTES / 2));
        let time = end.and_then(|end| self.spent().checked_sub(end));
        let time = time.map(|over| Urgency::of(over, self.margin()));
        let patience = if share == Share::Overtime { INTERRUPT_MARGIN } else { Duration::ZERO };
        let interrupt = self.since_interrupt().and_then(|since| since.checked_sub(patience));
        let interrupt = interrupt.map(|over| Urgency::of(over, INTERRUPT_MARGIN));
        [(GaveUp::Time, time), (GaveUp::Memory, memory), (GaveUp::Interrupted, interrupt)]
            .into_iter()
            .filter_map(|(reason, urgency)| Some((reason, urgency?)))
            .max_by_key(|&(_, urgency)| urgency)
    }

    fn since_interrupt(&self) -> Option<Duration> {
        let is_interrupted = self.budget.interrupt.load(Relaxed);
        is_interrupted.then(|| self.interrupted_at.get_or_init(Instant::now).elapsed())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    AskToStop,
    LeaveBehind,
}

impl Urgency {
    fn of<T: Ord>(overrun: T, margin: T) -> Self {
        if overrun < margin { Self::AskToStop } else { Self::LeaveBehind }
    }
}

/// What earlier work still holds, once the allocator has given back what that has freed.
fn memory_held() -> u64 {
    let held = || memory_in_use().saturating_sub(PROGRAM_BYTES);
    if held() == 0 {
        return 0;
    }
    #[cfg(feature = "mimalloc")]
    mimalloc::collect(true);
    held()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowance(budget: Budget) -> Allowance {
        Allowance::start(&budget, Duration::ZERO)
    }

    #[test]
    fn work_that_never_stops_is_left_behind() {
        let time = Some(Duration::from_millis(20));
        let (_open, never) = channel::<()>();
        let done = allowance(Budget { time, ..Budget::default() })
            .spend(Share::Rest, move |_| never.recv());
        assert_eq!(done.err(), Some(GaveUp::Time));
    }

    #[test]
    fn an_interrupt_stops_a_search_and_still_lets_its_story_be_told() {
        let budget = Budget::default();
        let (user, allowance) = (Arc::clone(&budget.interrupt), allowance(budget));
        let search = move |budget: Budget| {
            user.store(true, Relaxed);
            while !budget.interrupt.load(Relaxed) {
                thread::sleep(WATCH_EVERY);
            }
        };
        assert_eq!(
            allowance.spend(Share::Rest, search).unwrap().stopped,
            Some(GaveUp::Interrupted)
        );
        assert_eq!(allowance.spend(Share::Rest, drop).err(), Some(GaveUp::Interrupted));
        assert!(allowance.spend(Share::Overtime, drop).is_ok());
    }
}
