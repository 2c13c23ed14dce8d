//! Descriptor set layouts, pools and sets, and what a command buffer has bound.
//!
//! A set is nothing but the bytes that routines read (see [`pipeline::descriptor`]). It keeps no resource alive.

mod binding;
mod layout;
mod pool;
mod write;

pub use binding::BindingState;
pub use layout::{LayoutBinding, MAX_INLINE_BLOCK_SIZE, PipelineLayout, SetLayout};
pub use pool::{DescriptorPool, DescriptorSet};
pub use write::{SetWriter, Slot};
