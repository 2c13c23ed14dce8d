//! Swiftlet as programs see it: API tests, clients, the CTS runner and the benchmark.

pub mod harness;

pub use harness::*;
