//! Some of the lessons, kept whole so that an actor can be taken through them again on its own.

use rustc_hash::{FxHashMap, FxHashSet};

use super::dictionary::Code;
use super::learner::End;
use crate::CellId;
use crate::values::AnyValue;

/// Of the branches of one step that lead nowhere new, this many are kept.
pub const MOST_BRANCHES: usize = 32;

/// One branch of one step, with what the cells must hold for it.
pub struct Example {
    pub reads: Vec<(CellId, Code)>,
    pub choices: Vec<u32>,
    pub writes: Vec<(CellId, Code)>,
    pub end: End,
    /// A call or a round ended, so the local state after it may stand for several histories.
    pub forgets: bool,
}

/// What is known of the step at one local state.
#[derive(Default)]
pub struct Branches {
    /// One for each answer that the step has given.
    pub ways_on: Vec<Example>,
    pub others: Vec<Example>,
    answers: FxHashSet<AnyValue>,
}

/// One actor's examples, by local state.
pub type Examples = FxHashMap<Code, Branches>;

impl Branches {
    /// Keeps the branch if there is room or `answer` is new, and tells about how many bytes it took.
    pub fn offer(&mut self, answer: Option<AnyValue>, example: impl FnOnce() -> Example) -> usize {
        let list = match answer.is_some_and(|answer| self.answers.insert(answer)) {
            true => &mut self.ways_on,
            false if self.others.len() < MOST_BRANCHES => &mut self.others,
            false => return 0,
        };
        let example = example();
        let cells = example.reads.len() + example.writes.len();
        list.reserve_exact(usize::from(list.is_empty()));
        list.push(example);
        3 * size_of::<Example>() + cells * size_of::<(CellId, Code)>()
    }
}
