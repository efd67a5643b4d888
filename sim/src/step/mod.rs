//! Steps, and the one definition of what they mean that all engines share.

mod actor;
mod choices;
mod control;
mod history;
mod memory;
mod primitives;
mod progress;
mod store_buffer;
mod tx;
mod view;

pub use actor::{Actor, ActorId, Step, Steps};
pub(crate) use actor::{Fencing, Pending, Stage};
pub use choices::Choice;
pub(crate) use choices::Chooser;
pub use control::{Flow, Retry};
pub(crate) use history::{Entry, History};
pub(crate) use memory::{Column, Values};
pub(crate) use progress::Headway;
pub use store_buffer::STORE_BUFFERS;
pub(crate) use store_buffer::{Buffer, Order, add_store_buffers};
pub(crate) use tx::{Cause, Mark, Narration, Wait};
pub use tx::{StepResult, Stop, Tx};
pub use view::View;
