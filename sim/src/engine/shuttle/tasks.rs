//! The program that shuttle runs: one task for each actor, which takes a step whenever it is picked.

use std::cell::RefCell;
use std::mem::replace;
use std::panic;
use std::sync::Once;

use shuttle::scheduler::{RoundRobinScheduler, Schedule, Scheduler, Task, TaskId};
use shuttle::{Config, FailurePersistence, MaxSteps, Runner, thread};

use super::execution::Execution;
use crate::{ActorId, Id};

struct Session {
    execution: Execution,
    scheduler: Box<dyn Scheduler>,
}

thread_local! {
    /// Shuttle wants closures that are `Send`, but runs them all on the calling thread.
    static SESSION: RefCell<Option<Session>> = const { RefCell::new(None) };
}

fn with_session<R>(work: impl FnOnce(&mut Session) -> R) -> R {
    SESSION.with_borrow_mut(|session| work(session.as_mut().expect("shuttle runs in a session")))
}

/// Takes `execution` to its end in the order that `scheduler` picks, and hands both back.
pub(super) fn execute(
    execution: Execution,
    scheduler: Box<dyn Scheduler>,
) -> (Execution, Box<dyn Scheduler>) {
    remove_panic_hook();
    SESSION.set(Some(Session { execution, scheduler }));
    Runner::new(ReadyOnly { started: false }, config()).run(|| {
        for actor in with_session(|session| session.execution.run.actors()) {
            thread::spawn(move || actor_task(actor));
        }
    });
    let Session { execution, scheduler } = SESSION.take().expect("it was set above");
    (execution, scheduler)
}

fn actor_task(actor: ActorId) {
    while with_session(|session| session.execution.end.is_none()) {
        with_session(|session| session.execution.take_turn(actor));
        thread::yield_now();
    }
}

fn config() -> Config {
    let mut config = Config::new();
    config.failure_persistence = FailurePersistence::None;
    config.max_steps = MaxSteps::None;
    config
}

/// Shuttle's first execution installs a hook that prints at every later panic, on any thread.
fn remove_panic_hook() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let ours = panic::take_hook();
        Runner::new(RoundRobinScheduler::new(1), config()).run(|| {});
        panic::set_hook(ours);
    });
}

/// Shows the session's scheduler only the tasks whose actors may be able to step.
struct ReadyOnly {
    started: bool,
}

/// Tasks are numbered as they are spawned, after the main one.
fn actor_of(task: &Task) -> Option<ActorId> {
    usize::from(task.id()).checked_sub(1).map(ActorId::new)
}

impl Scheduler for ReadyOnly {
    fn new_execution(&mut self) -> Option<Schedule> {
        (!replace(&mut self.started, true)).then(Schedule::default)
    }

    fn next_task(&mut self, tasks: &[&Task], current: Option<TaskId>, _: bool) -> Option<TaskId> {
        with_session(|Session { execution, scheduler }| {
            // Starting the tasks and letting them end are no part of the execution.
            let main = tasks.iter().find(|task| actor_of(task).is_none());
            if main.is_some() || execution.end.is_some() {
                return main.or(tasks.first()).map(|task| task.id());
            }
            let mut ready = tasks.to_vec();
            ready.retain(|task| actor_of(task).is_some_and(|actor| execution.run.is_ready(actor)));
            scheduler.next_task(&ready, current, execution.is_yielding)
        })
    }

    fn next_u64(&mut self) -> u64 {
        with_session(|session| session.scheduler.next_u64())
    }
}
