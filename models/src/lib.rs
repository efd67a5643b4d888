//! The JVM models.
