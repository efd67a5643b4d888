//! What a pass can have left untried.

use std::fmt;
use vmrace_models::runtime::Location;
use vmrace_sim::Unjudged;

/// Something that a case names, and that no execution used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Idle {
    /// The first operation of a script that never ran to its end.
    Operation {
        /// As it is written.
        text: String,
        /// Where.
        place: Location,
    },
    /// The model does not say which operations run, and every run that was tried got stuck.
    Workload,
    /// A revision other than the default.
    Revision {
        /// Its protocol.
        key: String,
        /// Its name.
        name: String,
    },
    /// A property in `check`.
    Property(String, Unjudged),
}

impl fmt::Display for Idle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operation { text, place } => {
                write!(f, "no thread gets through `{text}` ({place})")
            }
            Self::Workload => f.write_str("the threads never all get through their operations"),
            Self::Revision { key, name } => write!(f, "`{key} = \"{name}\"` is never used"),
            Self::Property(name, why) => {
                write!(f, "`{name}` has nothing to judge")?;
                match why {
                    Unjudged::Undeclared => f.write_str(" in this workload"),
                    Unjudged::Riskless(deed) => write!(f, ", as no step {deed}"),
                    Unjudged::NeverOwed => f.write_str(
                        ", as it is never pending, or was sampled only in runs that were cut off",
                    ),
                    Unjudged::Untouched => {
                        f.write_str(", as no step asserts it or changes what it reads")
                    }
                }
            }
        }
    }
}
