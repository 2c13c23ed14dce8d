//! Swiftlet as programs see it: API tests, clients, the CTS runner and the benchmark.

pub mod assets;
pub mod bench;
pub mod chart;
pub mod demo;
pub mod expected;
pub mod harness;
#[cfg(target_os = "linux")]
pub mod servers;

pub use harness::*;
