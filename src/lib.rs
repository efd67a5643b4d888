//! vmrace.
