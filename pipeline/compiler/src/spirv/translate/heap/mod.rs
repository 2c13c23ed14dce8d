//! Resources in descriptor heaps: those that a shader finds [by itself](direct), and its [mapped] variables.
//!
//! Both end as a resource and an array element, as descriptors in sets do. Routines, and the host, can follow a
//! mapping as long as it needs only push data. For any other, the shader works the offset in the heap out, and gives
//! that as the element of a resource whose slots go [by offset](Slots::by_offset).

mod direct;
mod mapped;

use rustc_hash::FxHashMap;

use super::Translator;
use super::pointer::Pointer;
use super::scalar::{Scalar, Scalars};
use super::types::TypeInfo;
use crate::heap::{Heap, Index, Location, Place, Slots};
use crate::ir::offset::OUTSIDE;
use crate::ir::{BinaryOp, Flags, Op, Resource, ResourceKind, Space, Type};
use crate::spirv::error::Result;
use crate::spirv::reader::Id;

/// The resources that have been made for heaps so far.
#[derive(Default)]
pub(super) struct Heaps {
    /// For the variables with a mapping. The sampler of a combined image sampler is the next resource.
    of_variables: FxHashMap<Id, u32>,
    /// For what a shader finds by itself.
    direct: FxHashMap<(Place, ResourceKind), u32>,
    /// The slots of the resources whose offsets the shader works out.
    computed: FxHashMap<u64, Slots>,
    /// Whether the shader has a pointer to a heap.
    pub has_pointers: bool,
}

impl<'a> Translator<'a> {
    /// Whether the shader is compiled for descriptor heaps, and not for sets.
    pub(super) fn uses_heaps(&self) -> bool {
        self.request.layout.mapped.is_some()
    }

    /// Loads through a pointer to a heap, or to a mapped image, sampler or acceleration structure.
    pub(super) fn load_with_heaps(&mut self, pointer: &Pointer<'a>, ty: &TypeInfo) -> Result<Scalars<'a>> {
        ty.scalar_types()?;
        self.charge(ty.weight)?;
        match pointer.layout.explicit {
            true => self.load_from_heap(pointer, ty),
            false => self.load_mapped(pointer, ty),
        }
    }

    /// For the sanitizer: the offset of a descriptor in its heap, its size, and that of the heap.
    pub(super) fn heap_extent(&self, resource: &Resource, element: Scalar<'a>) -> Option<[Scalar<'a>; 3]> {
        let Some(Place::Descriptors(slots)) = &resource.place else {
            return None;
        };
        let whole = [self.heap_data(slots.heap), self.emitter.int(0)];
        Some([
            self.slot_offset(slots, element),
            self.emitter.int(resource.kind.size_in_heap()),
            self.emitter.value(Op::BufferSize, &whole, Type::I32),
        ])
    }

    /// The resource that is all of a heap, as a uniform buffer.
    fn heap_data(&self, heap: Heap) -> Scalar<'a> {
        self.direct_resource(Place::HeapData(Slots::by_offset(heap)), ResourceKind::UniformBuffer)
    }

    /// The resource whose elements are offsets in a heap.
    fn heap_descriptors(&self, heap: Heap, kind: ResourceKind) -> Scalar<'a> {
        self.direct_resource(Place::Descriptors(Slots::by_offset(heap)), kind)
    }

    fn direct_resource(&self, place: Place, kind: ResourceKind) -> Scalar<'a> {
        let add = || {
            self.add_resource(Resource {
                set: 0,
                binding: 0,
                kind,
                input_attachment: None,
                start: 0,
                place: Some(place),
            })
        };
        let index = *self.heaps.borrow_mut().direct.entry((place, kind)).or_insert_with(add);
        self.emitter.int(index)
    }

    /// The offset of an array element in its heap, or [`OUTSIDE`] if that is less.
    fn slot_offset(&self, slots: &Slots, element: Scalar<'a>) -> Scalar<'a> {
        let within = |offset: Scalar<'a>| offset.binary(BinaryOp::UMin, i64::from(OUTSIDE));
        let bytes = |count: Scalar<'a>, stride: u32| within(count.resize(Type::I64, false) * i64::from(stride));
        let mut offset = bytes(element, slots.array_stride) + i64::from(slots.base);
        if let Some(index) = &slots.index {
            offset = offset + bytes(self.heap_index(index, element), index.stride);
        }
        within(offset).resize(Type::I32, false)
    }

    fn heap_index(&self, index: &Index, element: Scalar<'a>) -> Scalar<'a> {
        let (space, mut address) = self.locate(index.location);
        if index.is_listed {
            address = address + element.resize(address.ty, false) * size_of::<u32>() as i64;
        }
        let word = self.load_scalar(space, &[address], (0, Type::I32, Flags::READ_ONLY));
        word.binary(BinaryOp::UShr, i64::from(index.bits.shift)) & i64::from(index.bits.mask)
    }

    /// The memory and the address of a location.
    fn locate(&self, location: Location) -> (Space, Scalar<'a>) {
        match location {
            Location::Push(offset) => (Space::PushConstant, self.emitter.int(offset)),
            Location::Indirect { push_offset, offset } => {
                let start = self.address_at(Location::Push(push_offset));
                (Space::Physical, start + i64::from(offset))
            }
            Location::Record(offset) => (Space::Physical, self.shader_record() + i64::from(offset)),
        }
    }

    /// The device address that a location holds.
    fn address_at(&self, location: Location) -> Scalar<'a> {
        let (space, address) = self.locate(location);
        self.load_scalar(space, &[address], (0, Type::I64, Flags::READ_ONLY))
    }

    /// The address in the descriptor of an acceleration structure.
    fn structure_in_heap(&self, handle: [Scalar<'a>; 2]) -> Scalar<'a> {
        self.check_descriptor(&handle);
        self.emitter.value(Op::StructureAddress, &handle, Type::I64)
    }
}
