//! Terse helpers for driving a Vulkan driver from a test or a benchmark scene.
//!
//! A [`Gpu`] owns everything made through it and destroys it all when dropped, so the other types are `Copy` handles
//! that borrow it. Helpers panic when the driver fails; those named `try_*` return its `VkResult`. Every image stays
//! in the `GENERAL` layout and all memory is mapped. For anything else, call `ash` on [`Gpu::device`].
//!
//! ```no_run
//! use swiftlet_tests::*;
//!
//! let gpu = Gpu::new();
//! let numbers = gpu.buffer(&[1u32, 2]);
//! let double = comp("layout(binding = 0) buffer B { uint n[]; }; void main() { n[gl_WorkGroupID.x] *= 2; }");
//! gpu.run_compute(&double, &[numbers.storage()], [2, 1, 1]);
//! assert_eq!(numbers.read::<u32>(), [2, 4]);
//!
//! let target = gpu.image(vk::Format::R8G8B8A8_UNORM, 4, 4);
//! let pass = Pass::new(&[target]);
//! let red = frag("layout(location = 0) out vec4 c; void main() { c = vec4(1, 0, 0, 1); }");
//! let mut state = Graphics::new(&pass, &[&fullscreen(), &red]);
//! state.raster.cull_mode = vk::CullModeFlags::NONE;
//! let pipeline = gpu.graphics(&state, gpu.bindings(&[]));
//! gpu.submit(|cmd| cmd.render(&pass, || cmd.bind(pipeline).draw(3, 1)));
//! assert_eq!(target.read::<[u8; 4]>(), [[255, 0, 0, 255]; 16]);
//! ```

mod bindings;
mod buffer;
mod child;
mod commands;
#[cfg(target_os = "linux")]
mod confinement;
mod driver;
mod dynamic_state;
mod features;
mod feedback;
mod full_state;
mod gpu;
mod heaps;
mod image;
mod matrices;
mod meshes;
mod messages;
mod newer;
mod pass;
mod pipeline;
mod process;
mod query;
mod route;
mod samples;
mod shader;
mod sketch;
mod structure;
mod tracing;

pub use ash::{self, vk};
pub use bindings::{Binding, Bindings};
pub use buffer::Buffer;
pub use child::{ChildOutput, built_program, child, child_under, children, is_child, on_each_back_end};
pub use commands::Cmd;
#[cfg(target_os = "linux")]
pub use confinement::{child_in_container, limited};
pub use driver::{Driver, back_ends, built_library};
pub use full_state::FullState;
pub use gpu::{Gpu, Options};
pub use heaps::{Heaps, Mapping};
pub use image::{Image, image_info, sampler_info};
pub use matrices::matrix_shader;
pub use newer::{in_registry, registry};
pub use pass::{Attachment, Pass};
pub use pipeline::{ALPHA_BLEND, Graphics, Pipeline};
#[cfg(target_os = "linux")]
pub use process::process_status;
pub use process::{peak_memory, processor_time};
pub use query::Query;
pub use route::{Prepared, Route};
pub use shader::{Shader, assemble, comp, frag, fullscreen, geom, glsl, glslang, hlsl, mesh, task, tesc, tese, vert};
pub use sketch::Sketch;
pub use structure::{Blueprint, Geometry, IDENTITY, Structure};
pub use tracing::{GroupHandle, Tracer, Tracing};
