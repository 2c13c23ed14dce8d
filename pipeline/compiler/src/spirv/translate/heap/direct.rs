//! `SPV_EXT_descriptor_heap`: pointers into heaps, whose address is the heap's data as a resource, and a byte offset.

use spirv::{BuiltIn, Op, StorageClass};

use crate::heap::{self, Heap};
use crate::ir::{Flags, ResourceKind, Space};
use crate::spirv::decorations::Decorations;
use crate::spirv::error::{Error, Result, require};
use crate::spirv::reader::{Id, Instruction};
use crate::spirv::translate::Translator;
use crate::spirv::translate::pointer::{Pointer, Root, access_flags};
use crate::spirv::translate::scalar::Scalars;
use crate::spirv::translate::types::{Kind, TypeInfo};

impl<'a> Translator<'a> {
    /// A pointer to the start of the heap that a variable is the built-in of, if it is one.
    pub(in super::super) fn heap_variable(&mut self, variable: &Instruction) -> Result<Option<Pointer<'a>>> {
        let built_in = self.module.decorations.of(variable.result).built_in;
        let heap = match built_in.and_then(BuiltIn::from_u32) {
            Some(BuiltIn::ResourceHeapEXT) => Heap::Resource,
            Some(BuiltIn::SamplerHeapEXT) => Heap::Sampler,
            _ => return Ok(None),
        };
        require(
            self.uses_heaps(),
            "the shader uses a descriptor heap, but is not created with the flag for those",
        )?;
        self.heaps.get_mut().has_pointers = true;
        let address = [self.heap_data(heap), self.emitter.int(0)];
        (self.new_pointer(self.ty(variable.ty)?, Root::Handles, &address, true)).map(Some)
    }

    /// `OpConstantSizeOfEXT`.
    pub(in super::super) fn declare_size(&mut self, instruction: &Instruction) -> Result<()> {
        let measured = instruction.operands[0];
        let size = match self.module.definition(measured)?.op {
            Op::TypeSampler => heap::SAMPLER_SIZE,
            Op::TypeImage => heap::IMAGE_SIZE,
            Op::TypeBufferEXT | Op::TypeAccelerationStructureKHR => heap::BUFFER_SIZE,
            _ => return Err(Error::wrong_type(measured, "a type of descriptor")),
        };
        let size = self.emitter.constant(self.result_component(instruction)?, size.into());
        self.define(instruction, &[size]).map(drop)
    }

    /// The decorations with any stride or offset that a constant gives turned into a number.
    pub(in super::super) fn with_layout_constants(&mut self, mut decorations: Decorations) -> Result<Decorations> {
        let mut number = |id: Id| self.constant(id).map(|bits| u32::try_from(bits).unwrap_or(u32::MAX));
        if let Some(id) = decorations.array_stride_id {
            decorations.array_stride = Some(number(id)?);
        }
        if let Some(id) = decorations.offset_id {
            decorations.offset = Some(number(id)?);
        }
        Ok(decorations)
    }

    /// `OpBufferPointerEXT`.
    pub(in super::super) fn buffer_pointer(&mut self, instruction: &Instruction) -> Result<bool> {
        let descriptor = self.pointer(instruction.operands[0])?;
        if !matches!(descriptor.root, Root::Handles) || !descriptor.layout.explicit {
            return Err(Error::wrong_type(instruction.operands[0], "a pointer into a heap"));
        }
        let ty = self.ty(instruction.ty)?;
        let is_storage = |id: Id| self.module.decorations.of(id).buffer_block;
        let kind = match ty.kind {
            Kind::Pointer {
                class: StorageClass::Uniform,
                pointee,
            } if !pointee.is_some_and(is_storage) => ResourceKind::UniformBuffer,
            Kind::Pointer {
                class: StorageClass::Uniform | StorageClass::StorageBuffer,
                ..
            } => ResourceKind::StorageBuffer,
            _ => return Err(Error::wrong_type(instruction.ty, "a pointer to a buffer")),
        };
        let resource = self.heap_descriptors(Heap::Resource, kind);
        let address = [resource, descriptor.offset(), self.emitter.int(0)];
        let mut pointer = self.new_pointer(ty, Root::Memory(Space::Buffer), &address, true)?;
        pointer.flags = descriptor.flags | access_flags(self.module.decorations.of(instruction.result));
        pointer.flags.set(Flags::READ_ONLY, kind == ResourceKind::UniformBuffer);
        self.define_pointer(instruction, pointer)
    }

    /// Loads descriptors, plain data, or a composite of both.
    pub(super) fn load_from_heap(&mut self, pointer: &Pointer<'a>, ty: &TypeInfo) -> Result<Scalars<'a>> {
        let handle = |heap, kind| [self.heap_descriptors(heap, kind), pointer.offset()];
        let mut scalars = Scalars::new();
        match &ty.kind {
            Kind::Sampler => scalars.extend(handle(Heap::Sampler, ResourceKind::Sampler)),
            Kind::Structure => scalars.push(self.structure_in_heap(handle(Heap::Resource, ResourceKind::Structure))),
            Kind::Image(_) => {
                scalars.extend(handle(Heap::Resource, ResourceKind::Image));
                if pointer.flags.contains(Flags::VOLATILE) {
                    self.coherent_resources.extend(scalars[0].as_constant());
                }
            }
            Kind::SampledImage(_) => return Err(Error::invalid("a heap holds no combined image samplers")),
            Kind::Struct(members) => {
                for member in members {
                    let (offset, layout) = pointer.layout.member(member)?;
                    let mut part = Pointer {
                        layout,
                        ..pointer.clone()
                    };
                    part.advance(offset);
                    scalars.extend(self.load_from_heap(&part, &member.ty)?);
                }
            }
            Kind::Sequence { element, length, .. } if ty.component().is_none() => {
                let (stride, layout) = pointer.layout.elements(ty)?;
                for index in 0..*length {
                    let mut part = Pointer {
                        layout,
                        ..pointer.clone()
                    };
                    part.advance(index.saturating_mul(stride));
                    scalars.extend(self.load_from_heap(&part, element)?);
                }
            }
            _ => {
                let data = Pointer {
                    root: Root::Memory(Space::Buffer),
                    address: Scalars::from_slice(&[pointer.address[0], self.emitter.int(0), pointer.offset()]),
                    flags: pointer.flags | Flags::READ_ONLY,
                    ..pointer.clone()
                };
                return self.load(&data, ty);
            }
        }
        Ok(scalars)
    }
}
