//! The memory that one search holds, against its budget.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::engine::GaveUp;

pub struct Account {
    limit: u64,
    held: AtomicU64,
}

impl Account {
    pub fn new(limit: u64) -> Self {
        Self { limit, held: AtomicU64::new(0) }
    }

    pub fn take(&self, bytes: usize) -> Result<(), GaveUp> {
        self.held.fetch_add(bytes as u64, Relaxed);
        self.allows(0)
    }

    pub fn give_back(&self, bytes: usize) {
        self.held.fetch_sub(bytes as u64, Relaxed);
    }

    /// Fails unless there is room for `bytes` that are held without being taken from here.
    pub fn allows(&self, bytes: u64) -> Result<(), GaveUp> {
        if self.held() + bytes > self.limit { Err(GaveUp::Memory) } else { Ok(()) }
    }

    pub fn held(&self) -> u64 {
        self.held.load(Relaxed)
    }
}
