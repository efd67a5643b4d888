//! What the peers' versions of `examples/reclaim.rs` share.

use clap::{Args, value_parser};

/// The most carriers, virtual threads or bodies. Fixed arrays keep the peers' states off the heap.
pub const MOST: usize = 3;

/// The size of the workload.
#[derive(Args, Clone, Copy)]
pub struct Workload {
    /// Carrier threads
    #[arg(value_parser = value_parser!(u8).range(1..=MOST as i64))]
    pub carriers: u8,
    /// Virtual threads
    #[arg(value_parser = value_parser!(u8).range(1..=MOST as i64))]
    pub virtual_threads: u8,
    /// Method bodies that the code cache has room for
    #[arg(value_parser = value_parser!(u8).range(1..=MOST as i64))]
    pub bodies: u8,
    /// Leave parked virtual threads out of the collector's walk
    #[arg(long)]
    pub faulty: bool,
}

impl Workload {
    /// How many virtual threads the collector looks at.
    pub fn walked(self) -> u8 {
        if self.faulty { 0 } else { self.virtual_threads }
    }
}
