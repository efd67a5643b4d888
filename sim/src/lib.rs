//! The modelling API and the engines.
