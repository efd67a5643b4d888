//! The program that loom runs: one thread for each actor, all contending for one turn.
//!
//! The cells stay in the [`Machine`](crate::engine::Machine), because loom's own atomics both miss
//! and invent outcomes.

use std::cell::RefCell;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use loom::model::Builder;
use loom::sync::Mutex;
use loom::sync::atomic::AtomicBool;
use loom::thread;

use super::LoomSearch;
use super::explorer::{Execution, Explorer};
use crate::engine::fault::contain;
use crate::{ActorId, Id};

/// Loom counts a stack in words.
const STACK_WORDS: usize = 1 << 18;

/// Loom takes its settings from these, and some make it stop early with a success.
const SETTINGS: [&str; 8] = [
    "LOOM_CHECKPOINT_FILE",
    "LOOM_CHECKPOINT_INTERVAL",
    "LOOM_LOCATION",
    "LOOM_LOG",
    "LOOM_MAX_BRANCHES",
    "LOOM_MAX_DURATION",
    "LOOM_MAX_PERMUTATIONS",
    "LOOM_MAX_PREEMPTIONS",
];

/// What lasts from one execution to the next.
struct Session {
    explorer: Explorer,
    /// An execution needed more coins than there were, so loom has to start again.
    out_of_coins: bool,
}

thread_local! {
    /// Loom wants closures that are `Send`, but runs them all on the calling thread.
    static SESSION: RefCell<Option<Session>> = const { RefCell::new(None) };
}

fn with_session<R>(work: impl FnOnce(&mut Session) -> R) -> R {
    SESSION.with_borrow_mut(|session| work(session.as_mut().expect("loom runs within a session")))
}

/// What the threads of one execution share.
struct Race {
    turn: Mutex<Turn>,
    /// Loom has no choice operator, but it tries each value that a relaxed load could see. The main
    /// thread sets these without telling the others, so each reads once as false and once as true.
    coins: Vec<AtomicBool>,
}

struct Turn {
    execution: Execution,
    coins_used: usize,
}

/// Unwinds out of loom, which has no other way to stop early.
struct Enough;

/// Lets loom steer `explorer` until it has been everywhere or has a verdict.
pub(super) fn explore(mut explorer: Explorer) -> Explorer {
    let actors = explorer.model().actors().len();
    let mut coins = 0;
    while explorer.start() == Execution::Running {
        SESSION.set(Some(Session { explorer, out_of_coins: false }));
        let ended = panic::catch_unwind(AssertUnwindSafe(|| {
            builder(coins).check(move || main_thread(actors, coins));
        }));
        let session = SESSION.take().expect("it was set above");
        explorer = session.explorer;
        match ended {
            Err(panic) if !panic.is::<Enough>() => panic::resume_unwind(panic),
            _ if session.out_of_coins => coins = 2 * coins + 8,
            _ => return explorer,
        }
    }
    explorer.count_execution();
    explorer
}

fn builder(coins: usize) -> Builder {
    let mut builder = temp_env::with_vars_unset(SETTINGS, Builder::new);
    // A step takes one branch and a coin three. The rest is for starting and ending the threads.
    builder.max_branches = LoomSearch::MOST_STEPS + 3 * coins + 100;
    builder.expect_explicit_explore = true;
    builder
}

/// Its stack is too small for a model, so it only sets the stage.
fn main_thread(actors: usize, coins: usize) {
    if with_session(|session| session.explorer.has_stopped() || session.out_of_coins) {
        panic::resume_unwind(Box::new(Enough));
    }
    let race = Arc::new(Race {
        turn: Mutex::new(Turn { execution: Execution::Running, coins_used: 0 }),
        coins: (0..coins).map(|_| AtomicBool::new(false)).collect(),
    });
    // Loom would try each place at which a thread can start, so all first line up for the turn.
    let held = race.turn.lock();
    for actor in (0..actors).map(ActorId::new) {
        let race = Arc::clone(&race);
        let thread = thread::Builder::new().stack_size(STACK_WORDS);
        (thread.spawn(move || actor_thread(actor, &race))).expect("loom's spawn cannot fail");
    }
    thread::yield_now();
    drop(held);
    race.coins.iter().for_each(|coin| coin.store(true, Relaxed));
    loom::explore();
}

fn actor_thread(actor: ActorId, race: &Race) {
    loop {
        let mut turn = race.turn.lock().expect("faults are contained");
        if turn.execution == Execution::Over {
            return;
        }
        if !with_session(|session| session.play(actor, &mut turn, &race.coins)) {
            return;
        }
    }
}

impl Session {
    /// Loom has given `actor` the turn. Tells whether it will want another.
    fn play(&mut self, actor: ActorId, turn: &mut Turn, coins: &[AtomicBool]) -> bool {
        let moves = self.explorer.moves_of(actor);
        // An actor with no move ends the execution: loom goes on to try the others in its place.
        turn.execution = if moves.is_empty() {
            Execution::Over
        } else if let Some(index) = turn.toss(moves, coins) {
            self.contained(|explorer| explorer.advance(index))
        } else {
            self.out_of_coins = true;
            Execution::Over
        };
        if turn.execution == Execution::Running {
            return !self.explorer.has_ended(actor);
        }
        // The order in which the threads leave is of no interest.
        loom::skip_branch();
        self.explorer.count_execution();
        if !self.explorer.has_stopped() {
            self.contained(Explorer::rewind);
        }
        false
    }

    /// A panic that unwinds through a loom mutex aborts the process.
    fn contained(&mut self, work: impl FnOnce(&mut Explorer) -> Execution) -> Execution {
        contain(|| work(&mut self.explorer)).unwrap_or_else(|fault| self.explorer.give_up(fault))
    }
}

impl Turn {
    /// Any one of `moves`, unless the coins run out.
    fn toss(&mut self, mut moves: Range<usize>, coins: &[AtomicBool]) -> Option<usize> {
        while moves.len() > 1 {
            let middle = moves.start.midpoint(moves.end);
            if coins.get(self.coins_used)?.load(Relaxed) {
                moves.start = middle;
            } else {
                moves.end = middle;
            }
            self.coins_used += 1;
        }
        Some(moves.start)
    }
}
