//! Small protocols that lacked a barrier on ARM or POWER. Each touches nothing else in its JVM, so
//! each is a model of its own.

mod field_entry;
mod value_profile;

pub use field_entry::{FastPath, field_entry};
pub use value_profile::{TableLock, value_profile};
