//! Gives variables their memory. A global variable is made when the entry point first uses it.

use spirv::{Op, StorageClass};

use super::Translator;
use super::memory::is_bulk;
use super::pointer::{Pointer, Root, access_flags};
use super::tracing::is_tracing_class;
use super::types::{Kind, Ty, TypeInfo};
use crate::ir::{Dimension, Flags, Resource, ResourceKind, Space, Variable};
use crate::layout::DescriptorType;
use crate::spirv::error::{Error, Problem, Result, require};
use crate::spirv::limits::Limit;
use crate::spirv::reader::{Id, Instruction};

pub(super) fn is_variable(instruction: &Instruction) -> bool {
    matches!(instruction.op, Op::Variable | Op::UntypedVariableKHR)
}

pub(super) fn initialiser(variable: &Instruction) -> Option<Id> {
    variable
        .operands
        .get(if variable.op == Op::Variable { 1 } else { 2 })
        .copied()
}

/// The descriptor types that can stand behind a resource.
fn descriptor_types(kind: ResourceKind) -> &'static [DescriptorType] {
    use DescriptorType as T;
    match kind {
        ResourceKind::UniformBuffer => &[T::UniformBuffer, T::UniformBufferDynamic, T::InlineUniformBlock],
        ResourceKind::StorageBuffer => &[T::StorageBuffer, T::StorageBufferDynamic],
        ResourceKind::Sampler => &[T::Sampler, T::CombinedImageSampler],
        ResourceKind::CombinedImageSampler => &[T::CombinedImageSampler],
        ResourceKind::Structure => &[T::Structure],
        ResourceKind::Image => &[
            T::SampledImage,
            T::StorageImage,
            T::CombinedImageSampler,
            T::InputAttachment,
            T::UniformTexelBuffer,
            T::StorageTexelBuffer,
        ],
    }
}

/// The bytes that a type with an explicit layout reaches.
fn explicit_size(ty: &TypeInfo, matrix_stride: u32, row_major: bool) -> u64 {
    match &ty.kind {
        _ if let Some((rows, columns)) = ty.matrix_shape() => {
            u64::from(matrix_stride).max(u64::from(ty.size) / columns as u64)
                * if row_major { rows } else { columns } as u64
        }
        _ if let Some((scalar, _)) = ty.component() => (scalar.bytes() * ty.scalars).into(),
        Kind::Sequence { element, length, .. } => {
            let before_last = u64::from(length.saturating_sub(1)) * u64::from(ty.decorations.array_stride.unwrap_or(0));
            before_last.saturating_add(explicit_size(element, matrix_stride, row_major))
        }
        Kind::Struct(members) => members.iter().fold(0, |end, member| {
            let decorations = &member.decorations;
            let size = explicit_size(
                &member.ty,
                decorations.matrix_stride.unwrap_or(0),
                decorations.row_major,
            );
            end.max(size.saturating_add(decorations.offset.unwrap_or(0).into()))
        }),
        _ => ty.size.into(),
    }
}

impl<'a> Translator<'a> {
    /// The storage class of a variable, and the type of its data.
    pub(super) fn variable_type(&self, variable: &Instruction) -> Result<(StorageClass, Ty)> {
        let Kind::Pointer { class, pointee } = self.ty(variable.ty)?.kind else {
            return Err(Error::wrong_type(variable.ty, "a pointer type"));
        };
        require(
            class as u32 == variable.operands[0],
            "the storage class differs from that of the pointer type",
        )?;
        let data = if variable.op == Op::Variable {
            pointee
        } else {
            variable.operands.get(1).copied()
        };
        // An untyped buffer need not name its data. Its own type then stands in, as a type that is no array.
        Ok((class, self.ty(data.unwrap_or(variable.ty))?))
    }

    pub(super) fn declare_global(&mut self, variable: &Instruction) -> Result<()> {
        let (class, _) = self.variable_type(variable)?;
        require(
            class != StorageClass::Function,
            "a Function variable is outside any function",
        )?;
        if let Some(id) = initialiser(variable) {
            let position = self.module.position(id)?;
            require(
                position < self.module.position(variable.result)?,
                "an initialiser follows its variable",
            )?;
            // It has to run before the entry point does.
            if class == StorageClass::Private {
                return self.private_variable(variable);
            }
        }
        self.declare_tracing_variable(variable)
    }

    pub(super) fn global_variable(&mut self, variable: &Instruction) -> Result<()> {
        let (class, data) = self.variable_type(variable)?;
        let ty = self.ty(variable.ty)?;
        let zero = self.emitter.int(0);
        let mut pointer = match class {
            StorageClass::Private => {
                require(
                    initialiser(variable).is_none(),
                    "a variable is used before it is declared",
                )?;
                return self.private_variable(variable);
            }
            StorageClass::Input | StorageClass::Output => {
                let cursor = self.interface_variable(variable, &data, class == StorageClass::Output)?;
                self.new_pointer(ty, Root::Interface(cursor), &[zero], false)?
            }
            StorageClass::Workgroup => {
                let offset = self.shared_memory(variable, &data)?;
                self.new_pointer(
                    ty,
                    Root::Memory(Space::Shared),
                    &[self.emitter.int(offset)],
                    data.is_block(),
                )?
            }
            StorageClass::TaskPayloadWorkgroupEXT => self.task_payload(ty, &data)?,
            StorageClass::PushConstant => self.new_pointer(ty, Root::Memory(Space::PushConstant), &[zero], true)?,
            StorageClass::UniformConstant if let Some(heap) = self.heap_variable(variable)? => heap,
            StorageClass::UniformConstant | StorageClass::Uniform | StorageClass::StorageBuffer => {
                self.descriptor(variable, class, &data)?
            }
            _ if is_tracing_class(class) => self.tracing_variable(variable, class, &data)?,
            _ => return Err(Error::unsupported("a variable in storage class", class)),
        };
        pointer.flags |= access_flags(self.module.decorations.of(variable.result));
        self.define_pointer(variable, pointer).map(drop)
    }

    /// A `Function` or `Private` variable.
    pub(super) fn private_variable(&mut self, variable: &Instruction) -> Result<()> {
        let (class, data) = self.variable_type(variable)?;
        require(
            matches!(class, StorageClass::Function | StorageClass::Private),
            "a global variable is in a function",
        )?;
        let root = Root::Memory(Space::Private(self.private_memory(variable.result, &data)?));
        let pointer = self.new_pointer(self.ty(variable.ty)?, root, &[self.emitter.int(0)], false)?;
        initialiser(variable)
            .map(|id| self.store_id(&pointer, id))
            .transpose()?;
        self.define_pointer(variable, pointer).map(drop)
    }

    /// Memory for the instruction `owner`. Small variables are new for each inlined call, which helps promotion.
    pub(super) fn private_memory(&mut self, owner: Id, ty: &TypeInfo) -> Result<Variable> {
        Limit::PrivateMemory.check(ty.size.into())?;
        let new = || self.emitter.builder().program.new_variable(ty.size);
        Ok(if is_bulk(ty) || matches!(ty.innermost().0.kind, Kind::RayQuery) {
            *self.large_variables.entry(owner).or_insert_with(new)
        } else {
            new()
        })
    }

    /// Returns the variable's offset. All blocks that are decorated `Aliased` have the same.
    fn shared_memory(&mut self, variable: &Instruction, data: &TypeInfo) -> Result<u32> {
        let module = self.module;
        let is_aliased = |variable: &Instruction| module.decorations.of(variable.result).aliased;
        self.explicit_shared |= data.is_block();
        self.emitter.builder().program.packs_shared |= data.is_block();
        self.emitter.builder().program.zero_shared |= initialiser(variable).is_some();
        if !data.is_block() || !is_aliased(variable) {
            return self.allocate_shared(self.shared_size(data)?);
        }
        if let Some(offset) = self.aliased_blocks {
            return Ok(offset);
        }
        let mut size = 0;
        for other in module
            .globals()
            .iter()
            .filter(|global| is_variable(global) && is_aliased(global))
        {
            if let (StorageClass::Workgroup, data) = self.variable_type(other)? {
                size = size.max(self.shared_size(&data)?);
                self.emitter.builder().program.zero_shared |= initialiser(other).is_some();
            }
        }
        let offset = self.allocate_shared(size)?;
        Ok(*self.aliased_blocks.insert(offset))
    }

    fn shared_size(&self, data: &TypeInfo) -> Result<u64> {
        Limit::InlinedSize
            .check(data.weight.into())
            .map_err(|_| Limit::SharedMemory)?;
        self.charge(data.weight / 16)?;
        Ok(if data.is_block() {
            explicit_size(data, 0, false)
        } else {
            data.size.into()
        })
    }

    pub(super) fn allocate_shared(&self, size: u64) -> Result<u32> {
        let program = &mut self.emitter.builder().program;
        let offset = program.shared_size.next_multiple_of(16);
        Limit::SharedMemory.check(size.saturating_add(offset.into()))?;
        program.shared_size = (offset + size as u32).next_multiple_of(4);
        Ok(offset)
    }

    fn descriptor(&mut self, variable: &Instruction, class: StorageClass, data: &TypeInfo) -> Result<Pointer<'a>> {
        let (inner, _) = data.innermost();
        let kind = match (class, &inner.kind) {
            (StorageClass::Uniform, _) if !inner.decorations.buffer_block => ResourceKind::UniformBuffer,
            (StorageClass::Uniform | StorageClass::StorageBuffer, _) => ResourceKind::StorageBuffer,
            (_, Kind::SampledImage(image)) if image.dimension != Dimension::Buffer => {
                ResourceKind::CombinedImageSampler
            }
            (_, Kind::Image(_) | Kind::SampledImage(_)) => ResourceKind::Image,
            (_, Kind::Sampler) => ResourceKind::Sampler,
            (_, Kind::Structure) => ResourceKind::Structure,
            _ => {
                return Err(Error::wrong_type(
                    variable.result,
                    "an image, a sampler or an acceleration structure, or an array of them",
                ));
            }
        };
        let decorations = self.module.decorations.of(variable.result);
        let is_array = data.array_element().is_some();
        let resource = Resource {
            set: decorations.set.unwrap_or(0),
            binding: decorations.binding.unwrap_or(0),
            kind,
            input_attachment: decorations.input_attachment,
            start: 0,
            place: None,
        };
        let index = match self.uses_heaps() {
            true => self.mapped_resource(variable, resource, is_array)?,
            false => self.resource_in_set(resource)?,
        };
        if access_flags(decorations).contains(Flags::VOLATILE) {
            self.coherent_resources.insert(index.into());
        }
        let address = [index, 0, 0].map(|part| self.emitter.int(part));
        let mut pointer = match class {
            StorageClass::UniformConstant => {
                self.new_pointer(self.ty(variable.ty)?, Root::Handles, &address[..2], false)?
            }
            _ => self.new_pointer(self.ty(variable.ty)?, Root::Memory(Space::Buffer), &address, true)?,
        };
        pointer.descriptors = is_array;
        pointer.flags.set(Flags::READ_ONLY, kind == ResourceKind::UniformBuffer);
        if !is_array {
            self.enter_buffer(&mut pointer);
        }
        Ok(pointer)
    }

    fn resource_in_set(&self, resource: Resource) -> Result<u32> {
        let Resource { set, binding, kind, .. } = resource;
        let fault = |fault| Problem::Binding { set, binding, fault };
        let found = self.request.layout.binding(set, binding);
        let found = found.ok_or(fault("is not in the pipeline layout"))?.ty;
        if found != DescriptorType::Mutable && !descriptor_types(kind).contains(&found) {
            return Err(fault("has another descriptor type in the pipeline layout").into());
        }
        Ok(self.add_resource(resource))
    }

    /// Returns the index of the new resource.
    pub(super) fn add_resource(&self, resource: Resource) -> u32 {
        let resources = &mut self.emitter.builder().program.resources;
        resources.push(resource);
        resources.len() as u32 - 1
    }
}
