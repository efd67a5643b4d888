//! Park and unpark.

use super::waking::Early;
use super::{Allowance, Times, Woke};
use crate::{Actor, Cell, Cells, Id, ModelBuilder, ProtectionKind, Site};

/// One thread's permit, as in `LockSupport`. An unpark that comes first is kept for the next park,
/// and several count as one.
///
/// An unpark has release ordering, and the park that takes its permit has acquire ordering.
#[derive(Clone, Copy)]
pub struct Parker {
    permit: Cell<bool>,
    spurious: Allowance,
}

/// One [`Parker`] for each id of type `I`.
#[derive(Clone, Copy)]
pub struct Parkers<I> {
    permits: Cells<I, bool>,
    spurious: Allowance,
}

impl<I: Id> Parkers<I> {
    /// Declares parkers that, like real ones, may wake spuriously any number of times.
    pub fn new(model: &mut ModelBuilder, name: &str) -> Self {
        Self::with_spurious(model, name, Times::Any)
    }

    /// Declares parkers that, all together, may wake spuriously so many `times`.
    pub fn with_spurious(model: &mut ModelBuilder, name: &str, times: Times) -> Self {
        let permits = model.lock_cells(name, |_| false);
        Self { permits, spurious: Allowance::of_wake_ups(model, name, times) }
    }

    /// The parker of `id`.
    #[track_caller]
    pub fn at(self, id: I) -> Parker {
        Parker { permit: self.permits.at(id), spurious: self.spurious }
    }
}

impl Parker {
    /// Declares one that, like a real one, may wake spuriously any number of times.
    pub fn new(model: &mut ModelBuilder, name: &str) -> Self {
        Self::with_spurious(model, name, Times::Any)
    }

    /// Declares one that may wake spuriously so many `times`.
    pub fn with_spurious(model: &mut ModelBuilder, name: &str, times: Times) -> Self {
        let permit = model.lock_cell(name, false);
        Self { permit, spurious: Allowance::of_wake_ups(model, name, times) }
    }

    /// Takes the permit, blocking until there is one.
    #[track_caller]
    pub fn park(self, me: &mut Actor) -> impl Future<Output = Woke> {
        self.sleep(me, Early { timeout: false, spurious: self.spurious })
    }

    /// A [`park`](Self::park) that can time out at any moment, and does if nothing else ends it.
    #[track_caller]
    pub fn park_timeout(self, me: &mut Actor) -> impl Future<Output = Woke> {
        self.sleep(me, Early { timeout: true, spurious: self.spurious })
    }

    /// Grants the permit.
    #[track_caller]
    pub fn unpark(self, me: &mut Actor) -> impl Future<Output = ()> {
        raise(me, "unparks", self.permit)
    }

    #[track_caller]
    fn sleep(self, me: &mut Actor, early: Early) -> impl Future<Output = Woke> {
        let site = Site::here();
        let step = me.atomic("parks on", move |tx| {
            let woke = if !tx.applies(ProtectionKind::Wait, site) {
                Woke::Spuriously
            } else if tx.get(self.permit) {
                tx.write(self.permit, false);
                Woke::Notified
            } else {
                early.wake(tx).map_or_else(|| tx.block("an unpark"), Ok)?
            };
            tx.headline(|model| {
                format!("parks, and {} {}", woke.words(), model.cell_name(self.permit.id))
            });
            Ok(woke)
        });
        step.on(self.permit.id).acquire()
    }
}

/// Sets `flag` by a read-modify-write with release ordering, so that whoever takes it down comes
/// after all who raised it, and not only the last.
#[track_caller]
pub(crate) fn raise(
    me: &mut Actor,
    label: &'static str,
    flag: Cell<bool>,
) -> impl Future<Output = ()> {
    let site = Site::here();
    let step = me.atomic(label, move |tx| {
        if tx.may_store(flag, site) {
            tx.write(flag, true);
        }
        Ok(())
    });
    step.on(flag.id).release()
}
