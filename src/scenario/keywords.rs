//! The keys of a scenario whose value is one of a few words.

use serde::{Deserialize, Serialize};
use std::fmt;
use vmrace_models::runtime::{InputError, look_up};
use vmrace_sim::{MemoryModel, engine};

/// An enum that is read without regard to letter case, and suggests the nearest word.
macro_rules! keywords {
    (
        $(#[$doc:meta])*
        $type:ident, $what:literal { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+ }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[cfg_attr(feature = "command", derive(clap::ValueEnum))]
        #[serde(try_from = "String")]
        pub enum $type {
            $(
                $(#[$variant_doc])*
                #[serde(rename = $word)]
                #[cfg_attr(feature = "command", value(name = $word))]
                $variant,
            )+
        }

        impl $type {
            /// How it is written.
            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl TryFrom<String> for $type {
            type Error = InputError;

            fn try_from(word: String) -> Result<Self, InputError> {
                look_up($what, &word, [$(Self::$variant),+], |known| known.word())
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.word())
            }
        }
    };
}

keywords! {
    /// What explores a model.
    Engine, "engine" {
        /// The exhaustive checker: `vmrace check`.
        Check = "check",
        /// The seeded simulator: `vmrace run`.
        Run = "run",
        /// Exhaustive, with loom scheduling: `vmrace check --engine loom`.
        Loom = "loom",
        /// Seeded, with shuttle scheduling: `vmrace run --engine shuttle`.
        Shuttle = "shuttle",
    }
}

keywords! {
    /// What other threads may see of a thread's stores.
    Memory, "memory model" {
        /// Sequential consistency: each store at once.
        Sc = "sc",
        /// Total store order, as on x86: stores wait in a queue.
        Tso = "tso",
        /// Partial store order: stores to different cells may pass each other.
        Pso = "pso",
        /// What portable code may assume on ARM and POWER: loads can be stale too.
        Relaxed = "relaxed",
    }
}

keywords! {
    /// How a sampling engine picks the thread that steps next.
    Strategy, "strategy" {
        /// Random for even seeds, and PCT for odd ones.
        Mixed = "mixed",
        /// Any thread that can step, with equal chances.
        Random = "random",
        /// By priorities that change at a few random steps.
        Pct = "pct",
    }
}

impl Engine {
    /// Whether it tries seeds, rather than every order.
    pub fn samples(self) -> bool {
        matches!(self, Self::Run | Self::Shuttle)
    }
}

impl From<Memory> for MemoryModel {
    fn from(memory: Memory) -> Self {
        match memory {
            Memory::Sc => Self::Sc,
            Memory::Tso => Self::Tso,
            Memory::Pso => Self::Pso,
            Memory::Relaxed => Self::Relaxed,
        }
    }
}

impl From<Strategy> for engine::Strategy {
    fn from(strategy: Strategy) -> Self {
        match strategy {
            Strategy::Mixed => Self::Mixed,
            Strategy::Random => Self::Random,
            Strategy::Pct => Self::Pct,
        }
    }
}
