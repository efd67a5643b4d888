//! A panic in a model is a result, not a crash: mutation provokes them on purpose.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use super::GaveUp;

thread_local! {
    static CONTAINED: Cell<bool> = const { Cell::new(false) };
    static MESSAGE: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs `work`, and turns a panic into [`GaveUp::ModelFault`] without printing it.
pub fn contain<R>(work: impl FnOnce() -> R) -> Result<R, GaveUp> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let outer = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if CONTAINED.get() {
                MESSAGE.set(Some(describe(panic)));
            } else {
                outer(panic);
            }
        }));
    });
    let outer = CONTAINED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CONTAINED.set(outer);
    result
        .map_err(|_| GaveUp::ModelFault(MESSAGE.take().unwrap_or_else(|| "it panicked".to_owned())))
}

fn describe(panic: &panic::PanicHookInfo<'_>) -> String {
    let text = panic.payload_as_str().unwrap_or("it panicked");
    // This crate's own checks put the model's line in their text, and theirs would mislead.
    let ours = file!().trim_end_matches("fault.rs").trim_end_matches(['/', '\\']);
    match panic.location() {
        Some(at) if !at.file().starts_with(ours.trim_end_matches("engine")) => {
            format!("{}:{}: {text}", at.file(), at.line())
        }
        _ => text.to_owned(),
    }
}
