//! What cells hold, steps answer and loops carry.

mod any;
mod id;
mod id_set;
mod readable;
mod value;

pub(crate) use any::AnyValue;
pub(crate) use id::Names;
pub use id::{Id, Label, write_name};
pub use id_set::IdSet;
pub use readable::{Notation, Readable, field, field_change, readable, write_fields};
pub use value::{Renamer, Structural, Value};
