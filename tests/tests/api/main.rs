//! Tests that load the built driver and check pixels and values, one module for each subject.
//!
//! `TEST_MANIFEST=path/to/icd.json` runs them on another driver, which shows whether a failing test is itself right.

mod absent_features;
mod amplification;
mod binding_commands;
mod blending;
mod buffer_atomics;
mod by_value;
mod caches;
#[cfg(target_os = "linux")]
mod chromium;
mod clip_distances;
mod color_output;
mod command_order;
mod compressed;
mod compute;
mod containment;
mod copy_commands;
mod corners;
mod debug_messages;
mod demo;
mod descriptors;
mod device_queries;
mod dialects;
mod draw_commands;
mod drawing_basics;
mod far_addresses;
mod float_controls;
mod formats;
mod fragment_lists;
mod fragment_order;
mod geometry_stages;
mod guest;
mod indices;
mod inheritance;
mod instance;
mod limits;
mod memory;
mod memory_requirements;
mod mixed_images;
mod multisampling;
mod multiview;
mod numbers;
mod ownership;
mod pipeline_creation;
mod pipelines;
mod primitive_state;
mod queries;
mod queues;
mod random_state;
mod rasterizer;
mod render_passes;
mod runtime;
mod sampling;
mod sanitizer;
mod scenes;
mod sections;
mod setup;
mod shader_features;
mod smoke;
mod sparse;
mod structures;
#[cfg(target_os = "linux")]
mod supported;
mod synchronization;
mod tiles;
mod transfers;
mod transform_feedback;
mod vertex_fetch;
mod waiting;
#[cfg(target_os = "linux")]
mod wgpu;
mod windows;
mod ycbcr;
