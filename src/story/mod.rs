//! A trace told as a story: what is broken, and then who did what, at which line of the model.

mod cast;
mod dependencies;
mod evidence;
mod hang;
mod remarks;
mod selection;
mod table;
mod teller;
mod turn;

pub(crate) use cast::cast;
pub(crate) use dependencies::Link;
pub(crate) use hang::Standstill;
pub(crate) use teller::abridged;

use dependencies::Dependencies;
use std::collections::{BTreeSet, HashSet};
use vmrace_sim::engine::{Budget, Diagnosis, Ending, Schedule, Trace, Violation, diagnose, replay};
use vmrace_sim::{ActorId, Id, Model};

/// How much of a trace to tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The steps that the violation needs.
    Cause,
    /// Every step, with all that it changed.
    Full,
}

/// Replays `schedule` on `model`, finds the cause of its failure, and [tells](tell) that.
pub fn explain(model: &Model, schedule: &Schedule) -> String {
    let mut trace = replay(model, schedule);
    trace.diagnosis = diagnose(model, schedule, &trace, &Budget::default()).map(|it| it.diagnosis);
    tell(&trace)
}

/// The cause of the violation that `trace` ends in, or else all its steps. The text has ANSI colours.
///
/// It says most of a trace that has a [diagnosis](diagnose). Without one, it
/// shows every step that happens before the violation.
pub fn tell(trace: &Trace) -> String {
    tell_in(Detail::Cause, trace)
}

/// The story of `trace`, in the `detail` asked for. The text has ANSI colours.
pub fn tell_in(detail: Detail, trace: &Trace) -> String {
    Story::in_detail(trace, detail).lines().join("\n").trim_end().to_owned() + "\n"
}

/// What there is to say of a trace, for the terminal or the page. Steps are counted from 0, but
/// from 1 in words.
pub(crate) struct Story<'a> {
    trace: &'a Trace,
    detail: Detail,
    violation: Option<&'a Violation>,
    diagnosis: Option<&'a Diagnosis>,
    pub links: Dependencies<'a>,
    /// The steps to show.
    pub told: BTreeSet<usize>,
    internal: HashSet<&'a str>,
    /// The cells that the failure turns on.
    focus: HashSet<&'a str>,
    /// Those of them whose changes are shown.
    followed: HashSet<&'a str>,
}

impl<'a> Story<'a> {
    pub fn of(trace: &'a Trace) -> Self {
        Self::in_detail(trace, Detail::Cause)
    }

    fn in_detail(trace: &'a Trace, detail: Detail) -> Self {
        let violation = match &trace.ending {
            Ending::Violation(violation) => Some(violation),
            Ending::NoViolation | Ending::Diverged(_) => None,
        };
        let mut story = Self {
            trace,
            detail,
            violation,
            diagnosis: trace.diagnosis.as_ref(),
            links: Dependencies::of(trace),
            told: BTreeSet::new(),
            internal: trace.internal.iter().map(String::as_str).collect(),
            focus: HashSet::new(),
            followed: HashSet::new(),
        };
        story.told = story.select();
        story.focus = story.evidence().into_iter().collect();
        story.followed = story.followed_cells();
        story
    }

    /// Whether `cell` belongs to the memory model, as a store buffer does.
    pub fn is_internal(&self, cell: &str) -> bool {
        self.internal.contains(cell)
    }

    /// A damaged file may name an actor that it does not list.
    pub fn name(&self, actor: ActorId) -> &'a str {
        self.trace.actors.get(actor.index()).map_or("?", String::as_str)
    }

    fn room(&self, most: usize) -> usize {
        match self.detail {
            Detail::Cause => most,
            Detail::Full => usize::MAX,
        }
    }
}

/// "step 3", for the index 2.
fn step_name(index: usize) -> String {
    format!("step {}", index.saturating_add(1))
}
