//! The largest workload that is accepted.

/// Threads, over all groups.
pub const THREADS: usize = 200_000;
/// Statements over all scripts, with each `repeat` written out.
pub const STATEMENTS: usize = 1_000_000;
/// Frames that one script has on its stack at once.
pub const FRAMES: usize = 64;
/// Handles that one script names.
pub const HANDLES: usize = 64;
/// Names of one kind: classes, methods, signals and so on.
pub const NAMES: usize = 1_000;
/// Characters in a name.
pub const NAME_LENGTH: usize = 200;
/// Lists within lists in a script.
pub const NESTING: usize = 16;
