//! Reactor from outside: generated code against plain Rust, on every back end that this processor runs.

mod harness;
mod lanes;
mod math;
mod memory;
mod operations;
mod programs;
mod quotients;
mod routines;
