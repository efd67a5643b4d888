//! What experiments found out about a failure. It is plain data, so a recording can hold it.

use serde::{Deserialize, Serialize};

use crate::ActorId;
use crate::engine::{Source, Waiter};

/// Why an execution fails. Steps are counted from 0.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Diagnosis {
    /// Steps that are enough for the failure, in order.
    pub needed: Vec<usize>,
    /// Whether there was time to try leaving out each of them.
    pub is_minimal: bool,
    /// Where it could last have been avoided.
    pub turn: Turn,
    /// For a hang or a loop: each actor that has not ended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stuck: Vec<Stuck>,
    /// Likewise each [task](crate::ModelBuilder::tasks) or [carried](crate::ModelBuilder::carried) thread.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stranded: Vec<Stranded>,
}

/// Where a failure became unavoidable.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Turn {
    /// Before this step some way on breaks no property, and after it none does.
    Last(TurningPoint),
    /// The loop can be left at any time. Before this step of it, that is quickest.
    EachRound(TurningPoint),
    /// No order of the threads avoids a failure.
    Inevitable,
    /// There were too many states to tell.
    Undecided {
        /// Every way on fails once this step is taken, if that much is known.
        lost_by: Option<usize>,
    },
}

impl Turn {
    /// The step and its alternative, if there is one.
    pub fn point(&self) -> Option<&TurningPoint> {
        match self {
            Self::Last(point) | Self::EachRound(point) => Some(point),
            Self::Inevitable | Self::Undecided { .. } => None,
        }
    }
}

/// A step, and what would have avoided the failure in its place.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct TurningPoint {
    /// The step.
    pub step: usize,
    /// Other actors' steps that would have had to go first, or else another way through this one.
    pub instead: Vec<Deed>,
}

/// A step of another execution.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Deed {
    /// Who takes it.
    pub actor: ActorId,
    /// What they do.
    pub text: String,
    /// The details that the model added.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Where the model says so.
    pub source: Source,
}

/// An actor that never ends.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Stuck {
    /// Where it stands. Only one that is blocked has a reason or a holder.
    #[serde(flatten)]
    pub waiter: Waiter,
    /// What it does for ever.
    pub plight: Plight,
    /// It may do so without that being a hang.
    pub is_daemon: bool,
    /// The cells that it waits or spins on. For a sleeper, those that it tested before it slept.
    pub watches: Vec<String>,
    /// The step in which its holder took the lock, or last changed what it watches.
    pub held_since: Option<usize>,
    /// Who lets it go on in other executions.
    pub givers: Vec<Deed>,
}

/// What a [`Stuck`] actor does.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Plight {
    /// Its next step cannot be taken.
    Blocked,
    /// It is a carrier, and has no thread to run.
    OutOfWork,
    /// It has gone to sleep, and nobody wakes it.
    Asleep(Sleep),
    /// It steps in the loop, and gets nowhere.
    Spins,
    /// It finishes a round of a `forever` in the loop.
    GoesRound,
}

/// A wait for a wake-up.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Sleep {
    /// The monitor, or the like.
    pub on: String,
    /// The step in which it began.
    pub since: usize,
    /// The last wake-up that another actor sent there before that.
    pub too_early: Option<usize>,
    /// The last one since, which went to others.
    pub passed_over: Option<usize>,
}

/// A thread that actors run as data, and that never gets on.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Stranded {
    /// Its name.
    pub name: String,
    /// The last step that wrote one of its cells.
    pub last_step: Option<usize>,
    /// Completes "waits for …", if it is [parked](crate::Parked).
    pub reason: Option<String>,
    /// The cell that would have to change.
    pub watches: Option<String>,
    /// Who changes that in other executions.
    pub givers: Vec<Deed>,
}

impl Diagnosis {
    /// Every place in the model that it names.
    pub fn sources_mut(&mut self) -> impl Iterator<Item = &mut Source> {
        let instead = match &mut self.turn {
            Turn::Last(point) | Turn::EachRound(point) => &mut point.instead[..],
            Turn::Inevitable | Turn::Undecided { .. } => &mut [],
        };
        let stuck = self.stuck.iter_mut().flat_map(|Stuck { waiter, givers, .. }| {
            givers.iter_mut().map(|giver| &mut giver.source).chain([&mut waiter.source])
        });
        let givers = self.stranded.iter_mut().flat_map(|it| &mut it.givers);
        instead.iter_mut().chain(givers).map(|deed| &mut deed.source).chain(stuck)
    }
}
