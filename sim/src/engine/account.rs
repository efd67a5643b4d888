//! What one search holds and how long it has run, against its budget.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use super::budget::Meter;
use super::{Budget, GaveUp};

/// Shared by everything that grows during a search, so that nothing grows unseen.
pub(crate) struct Account {
    budget: Budget,
    started: Instant,
    limit: u64,
    held: AtomicU64,
}

/// A part of an [`Account`] that is given back when its holder is dropped.
pub(crate) struct Loan<'a> {
    account: &'a Account,
    held: AtomicU64,
}

impl Account {
    pub fn new(meter: &Meter<'_>) -> Self {
        let (budget, started) = (meter.budget().clone(), meter.started());
        Self { limit: budget.memory_limit(), budget, started, held: AtomicU64::new(0) }
    }

    pub fn meter(&self) -> Meter<'_> {
        self.budget.since(self.started)
    }

    pub fn limit(&self) -> u64 {
        self.limit
    }

    pub fn held(&self) -> u64 {
        self.held.load(Relaxed)
    }

    /// Notes bytes that are held already. The next [`check`](Self::check) judges them.
    pub fn charge(&self, bytes: usize) {
        self.held.fetch_add(bytes as u64, Relaxed);
    }

    pub fn refund(&self, bytes: usize) {
        self.held.fetch_sub(bytes as u64, Relaxed);
    }

    /// Fails once the memory or the time is used up, or the user has interrupted.
    pub fn check(&self) -> Result<(), GaveUp> {
        self.check_memory()?;
        self.meter().check()
    }

    pub fn loan(&self) -> Loan<'_> {
        Loan { account: self, held: AtomicU64::new(0) }
    }

    fn check_memory(&self) -> Result<(), GaveUp> {
        if self.held() > self.limit { Err(GaveUp::Memory) } else { Ok(()) }
    }
}

impl Loan<'_> {
    pub fn take(&self, bytes: usize) -> Result<(), GaveUp> {
        self.held.fetch_add(bytes as u64, Relaxed);
        self.account.charge(bytes);
        self.account.check_memory()
    }

    pub fn give_back(&self, bytes: usize) {
        self.held.fetch_sub(bytes as u64, Relaxed);
        self.account.refund(bytes);
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.account.refund(*self.held.get_mut() as usize);
    }
}
