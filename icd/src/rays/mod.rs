//! Acceleration structures, and the deferred operations that their commands on the host take.

pub mod build;
pub mod copy;
pub mod deferred;
pub mod structure;
