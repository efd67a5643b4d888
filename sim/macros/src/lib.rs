//! The `#[value]` attribute.
