//! Outcomes for people and for programs.

#[cfg(feature = "command")]
pub mod json;
#[cfg(feature = "command")]
pub mod junit;
#[cfg(feature = "command")]
pub mod progress;
pub mod text;
