//! What is newer than `ash`: the registry's own types, for commands that [`Gpu::command`](super::Gpu::command) finds.

pub use vulkanalia_sys as registry;

/// A handle of `ash` as the registry's type.
pub fn in_registry<H: registry::Handle<Repr: TryFrom<u64>>>(handle: impl ash::vk::Handle) -> H {
    let raw = handle.as_raw().try_into().ok();
    H::from_raw(raw.expect("a dispatchable handle is a pointer"))
}
