//! Why an access missed a store under relaxed memory.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::Source;
use crate::ActorId;

/// An access that did not come after a store which had been made by then.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Miss {
    /// The kind of access.
    pub by: MissedBy,
    /// The cell.
    pub cell: String,
    /// Who made the store.
    pub writer: ActorId,
    /// What it stored.
    pub value: String,
    /// Where it did.
    pub source: Source,
    /// The barriers that, all together, would have put the store first. With none, the two actors
    /// simply race.
    pub lacks: Vec<Lack>,
}

/// How a store is missed.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MissedBy {
    /// A load saw an older value.
    Load,
    /// A store took effect before it, and so is overwritten.
    Store,
}

/// A barrier that an access does not have.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Lack {
    /// Whose access it is.
    pub actor: ActorId,
    /// What it lacks.
    pub barrier: Barrier,
    /// The cell accessed.
    pub cell: String,
    /// Where the access is.
    pub source: Source,
}

/// The kinds of [`Lack`].
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Barrier {
    /// Acquire ordering for a load, or a load fence after it.
    Acquire,
    /// Release ordering for a store that passes on what its actor has loaded.
    Release,
    /// Release ordering for a store, or a store fence before it.
    ReleaseOrStoreFence,
    /// A full fence before the access that missed.
    FullFenceBefore,
    /// A full fence after the store that was missed.
    FullFenceAfter,
}

impl Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cell, writer, value, .. } = self;
        match self.by {
            MissedBy::Load => {
                write!(f, "the load is stale: it misses {writer}'s store {cell} = {value}")
            }
            MissedBy::Store => {
                write!(f, "the store is lost under {writer}'s earlier store {cell} = {value}")
            }
        }
    }
}

impl Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { actor, cell, .. } = self;
        let (access, lack) = match self.barrier {
            Barrier::Acquire => ("load of", "an acquire, or a load fence after it"),
            Barrier::Release => ("store to", "a release"),
            Barrier::ReleaseOrStoreFence => ("store to", "a release, or a store fence before it"),
            Barrier::FullFenceBefore => ("access to", "a full fence before it"),
            Barrier::FullFenceAfter => ("store to", "a full fence after it"),
        };
        write!(f, "{actor}'s {access} {cell} lacks {lack}")
    }
}
