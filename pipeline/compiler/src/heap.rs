//! Descriptor heaps as the compiler sees them: where the resource behind each variable of a shader is.
//!
//! A program gives [`Mapping`]s for ranges of bindings. [`crate::spirv::map_variables`] makes a [`Mapped`] variable of
//! each that a module declares, and keeps nothing else, so mappings that differ only in unused parts give one shader.

use serde::{Deserialize, Serialize};

/// Bytes of a sampler in a heap. Each of these sizes is also the descriptor's alignment.
pub const SAMPLER_SIZE: u32 = 32;
/// Bytes of an image or a texel buffer in a heap.
pub const IMAGE_SIZE: u32 = 64;
/// Bytes of a buffer or an acceleration structure in a heap.
pub const BUFFER_SIZE: u32 = 16;

/// A sampler's descriptor.
pub type SamplerWords = [u32; SAMPLER_SIZE as usize / 4];

/// One of the two heaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Heap {
    Resource,
    Sampler,
}

impl std::fmt::Display for Heap {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(match self {
            Self::Resource => "the resource heap",
            Self::Sampler => "the sampler heap",
        })
    }
}

/// Where an index, an address or the data of a buffer starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Location {
    /// At this byte of the push data.
    Push(u32),
    /// At `offset` from the device address that is at `push_offset` of the push data.
    Indirect { push_offset: u32, offset: u32 },
    /// At this byte of the shader record.
    Record(u32),
}

/// The part of a word that is an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Bits {
    pub shift: u32,
    /// Applies after the shift.
    pub mask: u32,
}

impl Bits {
    /// All of the word.
    pub const WHOLE: Self = Self::new(0, 32);
    /// The image's part of a word that also names a sampler.
    pub const IMAGE: Self = Self::new(0, 20);
    /// The sampler's part of that word.
    pub const SAMPLER: Self = Self::new(20, 12);

    const fn new(shift: u32, count: u32) -> Self {
        let mask = u32::MAX >> (32 - count);
        Self { shift, mask }
    }
}

/// An index into a heap that is read when the shader runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Index {
    pub location: Location,
    /// Whether each array element has its own index, in consecutive words.
    pub is_listed: bool,
    pub bits: Bits,
    /// The bytes that each step of the index adds.
    pub stride: u32,
}

/// The offsets in a heap of the elements of an array: `base + index * index.stride + element * array_stride`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Slots {
    pub heap: Heap,
    pub base: u32,
    pub index: Option<Index>,
    pub array_stride: u32,
}

impl Slots {
    /// The slots for which the array element is itself the offset.
    pub const fn by_offset(heap: Heap) -> Self {
        Self {
            heap,
            base: 0,
            index: None,
            array_stride: 1,
        }
    }

    /// Whether the offsets follow from what a command buffer has bound, with no device memory to read.
    pub fn is_known_when_bound(&self) -> bool {
        (self.index).is_none_or(|index| matches!(index.location, Location::Push(_)) && !index.is_listed)
    }
}

/// Where a resource is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Place {
    /// Its descriptors are in a heap.
    Descriptors(Slots),
    /// It is a sampler that is part of the shader.
    Embedded(SamplerWords),
    /// It is a uniform buffer whose data is in a heap, from the first slot on.
    HeapData(Slots),
    /// It is a uniform buffer whose data is there.
    Data(Location),
    /// It is a buffer or an acceleration structure whose device address is there.
    Address(Location),
}

bitflags::bitflags! {
    /// Kinds of variables. The bits are those of `VkSpirvResourceTypeFlagsEXT`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Kinds: u32 {
        const SAMPLER = 1;
        const SAMPLED_IMAGE = 1 << 1;
        const READ_ONLY_IMAGE = 1 << 2;
        const READ_WRITE_IMAGE = 1 << 3;
        const COMBINED = 1 << 4;
        const UNIFORM_BUFFER = 1 << 5;
        const READ_ONLY_STORAGE_BUFFER = 1 << 6;
        const READ_WRITE_STORAGE_BUFFER = 1 << 7;
        const STRUCTURE = 1 << 8;
    }
}

/// Where the variables of a range of bindings are. Each further binding counts as one more array element.
#[derive(Clone, Copy, Debug)]
pub struct Mapping {
    pub set: u32,
    pub first_binding: u32,
    pub binding_count: u32,
    /// The variables that it applies to.
    pub kinds: Kinds,
    /// For all but the two kinds below.
    pub resource: Place,
    /// For a sampler.
    pub sampler: Place,
    /// For the image and the sampler of a combined image sampler.
    pub combined: [Place; 2],
}

/// Where one variable of a module is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Mapped {
    /// Its id.
    pub variable: u32,
    pub place: Place,
    /// The sampler of a combined image sampler.
    pub sampler: Option<Place>,
}

/// The bytes that a binary keeps of [`crate::layout::PipelineLayout::mapped`].
pub fn save(mapped: Option<&[Mapped]>) -> Vec<u8> {
    postcard::to_allocvec(&mapped).expect("mappings are plain data")
}

/// What [`save`] was given; `None` if the bytes are not from there.
pub fn restore(saved: &[u8]) -> Option<Option<Vec<Mapped>>> {
    postcard::from_bytes(saved).ok()
}
