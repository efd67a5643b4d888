//! How a wait can end.

use crate::{Cell, ModelBuilder, Tx, value};

/// Why a wait ended.
#[value]
#[derive(Copy)]
pub enum Woke {
    /// A notification, or an unpark.
    Notified,
    /// Its time ran out.
    TimedOut,
    /// For no reason.
    Spuriously,
}

/// How often, in one execution, something happens that nobody asked for: a spurious wake-up, or a
/// signal from outside. It never has to happen, so it rescues no hang.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Times {
    /// Not at all.
    Never,
    /// Up to this often. Loom needs a bound, since it follows each execution to its end.
    AtMost(u8),
    /// Without limit.
    Any,
}

/// What is left of some [`Times`].
#[derive(Clone, Copy)]
pub(crate) enum Allowance {
    Nothing,
    Left(Cell<u8>),
    Unlimited,
}

impl Allowance {
    /// `what` is a plural: "spurious wake-ups on queue".
    pub fn new(model: &mut ModelBuilder, what: &str, times: Times) -> Self {
        match times {
            Times::Never => Self::Nothing,
            Times::AtMost(most) => Self::Left(model.ghost_cell(&format!("{what} to come"), most)),
            Times::Any => Self::Unlimited,
        }
    }

    pub(super) fn of_wake_ups(model: &mut ModelBuilder, on: &str, times: Times) -> Self {
        Self::new(model, &format!("spurious wake-ups on {on}"), times)
    }

    /// Uses it once, which makes this way through the step optional, unless it is used up.
    pub fn spend(self, tx: &mut Tx) -> bool {
        match self {
            Self::Nothing => return false,
            Self::Left(left) => match tx.get(left).checked_sub(1) {
                Some(rest) => tx.write(left, rest),
                None => return false,
            },
            Self::Unlimited => {}
        }
        tx.optional();
        true
    }
}

/// What can end a wait before it is notified.
#[derive(Clone, Copy)]
pub(super) struct Early {
    pub timeout: bool,
    pub spurious: Allowance,
}

impl Early {
    /// One way in which it ends now, if there is any. A timeout does come in the end, so unlike a
    /// spurious wake-up it is not optional.
    pub fn wake(self, tx: &mut Tx) -> Option<Woke> {
        // Sleeping on is a way of its own, so that a deadlock says what the thread waits for.
        if matches!(self.spurious, Allowance::Nothing) || !tx.maybe() {
            return self.timeout.then_some(Woke::TimedOut);
        }
        self.spurious.spend(tx).then_some(Woke::Spuriously)
    }
}

impl Woke {
    /// As a story says it, before the name of what was waited on.
    pub(super) fn words(self) -> &'static str {
        match self {
            Self::Notified => "is woken on",
            Self::TimedOut => "times out on",
            Self::Spuriously => "wakes spuriously on",
        }
    }
}
