//! What a model says of its steps so that a real JVM can be held to them.
//!
//! These are events: a step adds one with `tx.emit(|_| Observation::…)`, at no cost to a search.
//! `vmrace confirm` reads them to learn what a revision predicts.

use crate::workload::{ClassId, MethodId, ThreadId};
use std::fmt;
use vmrace_sim::value;

/// Something that a step does and that a program can see a real JVM do.
#[value]
pub enum Observation {
    /// A call or an invocation enters a method, or a frame returns from one.
    Runs {
        /// The method.
        method: MethodId,
        /// The version of its class that the code is from, counted from 1.
        version: u32,
    },
    /// The JIT installs a body. The one that each method starts with has no such event.
    Compiles {
        /// The method.
        method: MethodId,
        /// The index of the body's address, which may be used again once it is freed.
        address: usize,
    },
    /// A body is freed.
    FreesCode {
        /// Its method.
        method: MethodId,
        /// As in [`Compiles`](Self::Compiles).
        address: usize,
    },
    /// A previous version of a redefined class is freed.
    FreesVersion {
        /// The class.
        class: ClassId,
        /// Counted from 1.
        version: u32,
    },
    /// A class is unloaded.
    Unloads {
        /// The class.
        class: ClassId,
    },
    /// An object that scripts name is allocated.
    Allocates {
        /// Its name.
        object: String,
    },
    /// Such an object is freed.
    FreesObject {
        /// Its name.
        object: String,
    },
    /// A heap walk reports a local variable.
    ReportsLocal {
        /// What it refers to.
        object: String,
        /// Whose the walk says it is.
        thread: ThreadId,
    },
    /// A heap walk reports a virtual thread as a root.
    ReportsRoot {
        /// The virtual thread.
        thread: ThreadId,
    },
    /// A heap walk leaves an object's header other than it found it.
    ChangesHeader {
        /// Its name.
        object: String,
    },
    /// A module's own. Its operation's Java must pass the same words to `me.saw`.
    Other(String),
}

/// A point inside a concurrent collection at which a real collector can be held while other
/// threads run. The step that reaches it emits it.
#[value]
#[derive(Copy)]
pub enum Breakpoint {
    /// The stacks have been scanned, and nothing else.
    MarkingStarted,
    /// The concurrent marker has run out of work, and the pause that ends marking is next.
    MarkingDone,
    /// That pause is over and dead code is condemned, but none is unlinked yet.
    MarkingEnded,
}

/// Where one operation ends and the next may begin. The [kernel](crate::kernel) emits these.
#[value]
pub enum Milestone {
    /// A carrier takes a thread from the run queue.
    Takes {
        /// The thread that it is about to mount.
        thread: ThreadId,
    },
    /// A mount is over.
    Mounted {
        /// Who mounted.
        carrier: ThreadId,
        /// The thread that now runs on it.
        thread: ThreadId,
    },
    /// An operation is over, and its thread goes on.
    Performed {
        /// Who performed it.
        thread: ThreadId,
        /// The operation.
        instruction: Instruction,
    },
    /// An unmount is over.
    Unmounted {
        /// The thread that has left its carrier.
        thread: ThreadId,
        /// The operation that made it leave, unless it was the end of its script.
        instruction: Option<Instruction>,
    },
}

/// One operation of a script, taken apart.
#[value(display)]
pub struct Instruction {
    /// As in its [`Usage`](crate::workload::Usage).
    pub syntax: &'static str,
    /// A word for each `<…>` of the syntax.
    pub operands: Vec<String>,
}

impl Instruction {
    /// The operands that stand for `slot`, such as `<method>`.
    pub fn operands_for(&self, slot: &str) -> impl Iterator<Item = &str> {
        let slots = self.syntax.split(' ').filter(|word| word.starts_with('<'));
        slots.zip(&self.operands).filter(move |(it, _)| *it == slot).map(|(_, it)| it.as_str())
    }
}

/// As a script has it.
impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut operands = self.operands.iter().map(String::as_str);
        let fill = |word: &'static str| match word.starts_with('<') {
            true => operands.next().unwrap_or(word),
            false => word,
        };
        f.pad(&self.syntax.split(' ').map(fill).collect::<Vec<_>>().join(" "))
    }
}
