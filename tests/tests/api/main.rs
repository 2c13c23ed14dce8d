//! Tests that load the built driver and check pixels and values, one module for each subject.
//!
//! `TEST_MANIFEST=path/to/icd.json` runs them on another driver, which shows whether a failing test is itself right.

mod amplification;
mod blending;
mod caches;
mod chromium;
mod coarse_depth;
mod compressed;
mod compute;
mod containment;
mod corners;
mod demo;
mod descriptors;
mod dialects;
mod drawing_basics;
mod float_controls;
mod guest;
mod instance;
mod limits;
mod memory;
mod numbers;
mod pipelines;
mod queries;
mod queues;
mod rasterizer;
mod render_passes;
mod runtime;
mod sanitizer;
mod scenes;
mod sections;
mod smoke;
mod supported;
mod transfers;
mod wgpu;
mod windows;
