//! Descriptors as routines read them.
//!
//! A descriptor is a fixed number of plain bytes, the same in a descriptor set, a push descriptor and a descriptor
//! buffer. All-zero bytes are the null descriptor of every type. [`Bindings`] is the root from which a routine
//! reaches them; [`compiler::layout`] says where in a set each one is.

use ash::vk;
use bytemuck::{Pod, Zeroable};
use compiler::layout::{DESCRIPTOR_ALIGNMENT, DescriptorType};

use crate::context::Origin;
use crate::sampler::{ImageDescriptor, SamplerDescriptor};

/// How many descriptor sets can be bound at once.
pub const MAX_SETS: usize = 8;
/// Bytes of push constants.
pub const PUSH_CONSTANT_SIZE: usize = 256;

/// Bytes of a uniform or storage buffer descriptor. That of an acceleration structure is one of size 0.
pub const BUFFER_SIZE: u32 = size_of::<BufferDescriptor>() as u32;
/// Bytes of an image, input attachment or texel buffer descriptor.
pub const IMAGE_SIZE: u32 = (size_of::<ImageDescriptor>() as u32).next_multiple_of(DESCRIPTOR_ALIGNMENT);
/// Bytes of the sampler in a descriptor.
pub const SAMPLER_SIZE: u32 = (size_of::<SamplerDescriptor>() as u32).next_multiple_of(DESCRIPTOR_ALIGNMENT);
/// Bytes of the largest descriptor: a combined image sampler, which is an image followed by a sampler. A sampler
/// alone has the same layout, so that a shader finds it in a mutable descriptor of either type.
pub const MAX_DESCRIPTOR_SIZE: u32 = IMAGE_SIZE + SAMPLER_SIZE;

/// The compiler's name for a type of descriptor, and the bytes that one array element of a binding takes. `None` for
/// types that the driver does not have.
///
/// An inline uniform block is an array of bytes, and a mutable descriptor without a list of types may hold any.
pub fn descriptor_type(ty: vk::DescriptorType) -> Option<(DescriptorType, u32)> {
    use vk::DescriptorType as T;
    Some(match ty {
        T::SAMPLER => (DescriptorType::Sampler, MAX_DESCRIPTOR_SIZE),
        T::COMBINED_IMAGE_SAMPLER => (DescriptorType::CombinedImageSampler, MAX_DESCRIPTOR_SIZE),
        T::SAMPLED_IMAGE => (DescriptorType::SampledImage, IMAGE_SIZE),
        T::STORAGE_IMAGE => (DescriptorType::StorageImage, IMAGE_SIZE),
        T::UNIFORM_TEXEL_BUFFER => (DescriptorType::UniformTexelBuffer, IMAGE_SIZE),
        T::STORAGE_TEXEL_BUFFER => (DescriptorType::StorageTexelBuffer, IMAGE_SIZE),
        T::UNIFORM_BUFFER => (DescriptorType::UniformBuffer, BUFFER_SIZE),
        T::STORAGE_BUFFER => (DescriptorType::StorageBuffer, BUFFER_SIZE),
        T::UNIFORM_BUFFER_DYNAMIC => (DescriptorType::UniformBufferDynamic, BUFFER_SIZE),
        T::STORAGE_BUFFER_DYNAMIC => (DescriptorType::StorageBufferDynamic, BUFFER_SIZE),
        T::INPUT_ATTACHMENT => (DescriptorType::InputAttachment, IMAGE_SIZE),
        T::INLINE_UNIFORM_BLOCK => (DescriptorType::InlineUniformBlock, 1),
        T::ACCELERATION_STRUCTURE_KHR => (DescriptorType::Structure, BUFFER_SIZE),
        T::MUTABLE_EXT => (DescriptorType::Mutable, MAX_DESCRIPTOR_SIZE),
        _ => return None,
    })
}

/// A range of a uniform or storage buffer. For a dynamic buffer the routine adds the dynamic offset to `address`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct BufferDescriptor {
    /// The host address of the first byte; 0 in a null descriptor.
    pub address: u64,
    /// Bytes in the range. At most `u32::MAX`, so the low word alone may be read.
    pub size: u64,
}

#[repr(C, align(64))]
struct Zeros([u8; 512]);

static ZEROS: Zeros = Zeros([0; 512]);

const _: () = assert!(MAX_DESCRIPTOR_SIZE as usize <= size_of::<Zeros>() && PUSH_CONSTANT_SIZE <= size_of::<Zeros>());

/// One bound descriptor set. Neither pointer is ever null.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BoundSet {
    /// The set's descriptors, aligned to [`DESCRIPTOR_ALIGNMENT`].
    pub data: *const u8,
    /// The set's dynamic offsets, indexed by [`compiler::layout::Binding::dynamic_index`] plus the array element.
    pub dynamic_offsets: *const u32,
    /// Readable bytes at `data`. A descriptor that does not end within them is to be taken as null.
    pub size: u32,
    /// Entries at `dynamic_offsets`.
    pub dynamic_count: u32,
}

impl BoundSet {
    /// A set with nothing bound. Its pointers lead to 512 zero bytes.
    pub const EMPTY: Self = Self {
        data: ZEROS.0.as_ptr(),
        dynamic_offsets: ZEROS.0.as_ptr().cast(),
        size: 0,
        dynamic_count: 0,
    };
}

/// Everything bound to one bind point, as a draw or dispatch hands it to its routines.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bindings {
    /// [`PUSH_CONSTANT_SIZE`] bytes, aligned to 16.
    pub push_constants: *const u8,
    /// The sets, by number, or else the [heaps](crate::heap).
    pub sets: [BoundSet; MAX_SETS],
    /// What the sanitizer needs to know of the command. Null unless its shaders have probes.
    pub origin: *const Origin,
}

// SAFETY: the pointers are plain addresses of memory that is only read, and that the application keeps alive and
// unchanged while a command that uses it executes.
unsafe impl Send for Bindings {}
// SAFETY: as for `Send`.
unsafe impl Sync for Bindings {}

impl Bindings {
    /// No set bound, and push constants of zero.
    pub const EMPTY: Self = Self {
        push_constants: ZEROS.0.as_ptr(),
        sets: [BoundSet::EMPTY; MAX_SETS],
        origin: std::ptr::null(),
    };

    /// The descriptor at a byte offset of a set, or the null descriptor if it lies outside what is bound.
    ///
    /// # Safety
    /// The memory of the bound set must still be alive.
    pub unsafe fn read<T: Pod>(&self, set: u32, offset: u32) -> T {
        match self.sets.get(set as usize) {
            Some(set) if offset as usize + size_of::<T>() <= set.size as usize => {
                // SAFETY: the range was just checked against the set's size, and any bytes are a valid `T`.
                unsafe { set.data.add(offset as usize).cast::<T>().read_unaligned() }
            }
            _ => T::zeroed(),
        }
    }
}

impl Default for Bindings {
    fn default() -> Self {
        Self::EMPTY
    }
}
