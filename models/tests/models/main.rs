//! The tests of the models, in one binary so that they are linked once.

mod hotspot;
mod hotspot_modules;
mod hotspot_real_jdks;
mod kernel;
mod layering;
mod openj9;
mod openj9_access;
mod openj9_classes;
mod openj9_modules;
