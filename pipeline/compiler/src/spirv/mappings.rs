//! Matches the variables of a module with the [mappings](crate::heap) that a program gives.

use spirv::{Dim, Op, StorageClass};

use super::limits::Limit;
use super::module::Module;
use super::reader::Instruction;
use crate::heap::{Index, Kinds, Location, Mapped, Mapping, Place, Slots};

/// The variables that have a mapping, in the order of their ids. What is wrong with the module is left for compiling
/// it to tell.
pub fn map_variables(words: &[u32], mappings: &[Mapping]) -> Vec<Mapped> {
    let Some(module) = (!mappings.is_empty()).then(|| Module::parse(words).ok()).flatten() else {
        return Vec::new();
    };
    let mut mapped: Vec<_> = (module.globals().iter())
        .filter(|global| matches!(global.op, Op::Variable | Op::UntypedVariableKHR))
        .filter_map(|variable| map(&module, variable, mappings))
        .collect();
    mapped.sort_by_key(|mapped| mapped.variable);
    mapped
}

fn map(module: &Module, variable: &Instruction, mappings: &[Mapping]) -> Option<Mapped> {
    let decorations = module.decorations.of(variable.result);
    let (set, binding) = (decorations.set.unwrap_or(0), decorations.binding?);
    let (data, is_array) = data_type(module, variable)?;
    let kinds = kinds_of(module, variable, data)?;
    let (mapping, skipped) = mappings.iter().find_map(|mapping| {
        let skipped = binding.checked_sub(mapping.first_binding)?;
        let applies = mapping.set == set && skipped < mapping.binding_count && mapping.kinds.intersects(kinds);
        applies.then_some((mapping, skipped))
    })?;
    let own = |place| match place {
        Place::Descriptors(slots) => Place::Descriptors(from_element(slots, skipped, is_array)),
        other => other,
    };
    let (place, sampler) = match kinds {
        Kinds::SAMPLER => (mapping.sampler, None),
        Kinds::COMBINED => (mapping.combined[0], Some(mapping.combined[1])),
        _ => (mapping.resource, None),
    };
    Some(Mapped {
        variable: variable.result,
        place: own(place),
        sampler: sampler.map(own),
    })
}

/// The slots that start `skipped` elements later.
fn from_element(slots: Slots, skipped: u32, is_array: bool) -> Slots {
    let later = |start: u32, stride: u32| start.saturating_add(skipped.saturating_mul(stride));
    let index = slots.index.map(|index| match index.location {
        Location::Indirect { push_offset, offset } if index.is_listed => Index {
            location: Location::Indirect {
                push_offset,
                offset: later(offset, size_of::<u32>() as u32),
            },
            ..index
        },
        _ => index,
    });
    Slots {
        base: later(slots.base, slots.array_stride),
        index,
        array_stride: if is_array { slots.array_stride } else { 0 },
        ..slots
    }
}

/// The type inside all of a variable's arrays, and whether there are any. An untyped buffer gives its pointer type.
fn data_type<'a>(module: &'a Module, variable: &Instruction) -> Option<(&'a Instruction<'a>, bool)> {
    let pointer = module.definition(variable.ty).ok()?;
    let named = match variable.op {
        Op::Variable => pointer.operands.get(1),
        _ => variable.operands.get(1),
    };
    let outer = module.definition(*named.unwrap_or(&variable.ty)).ok()?;
    let is_array = |ty: &Instruction| matches!(ty.op, Op::TypeArray | Op::TypeRuntimeArray);
    let levels = std::iter::successors(Some(outer), |ty| module.definition(*ty.operands.first()?).ok());
    // The arrays of a broken module may contain each other.
    let mut levels = (0..)
        .zip(levels)
        .take_while(|&(depth, _)| Limit::TypeNesting.check(depth).is_ok());
    levels.find(|(_, ty)| !is_array(ty)).map(|(depth, ty)| (ty, depth > 0))
}

/// The kinds that a variable counts as. There are two where compilers differ in how they declare one thing.
fn kinds_of(module: &Module, variable: &Instruction, data: &Instruction) -> Option<Kinds> {
    let decorations = &module.decorations;
    let members_are_read_only = data.op == Op::TypeStruct
        && (0..data.operands.len() as u32).all(|member| decorations.of_member(data.result, member).non_writable);
    let is_read_only = decorations.of(variable.result).non_writable || members_are_read_only;
    let dimension = |image: &Instruction| Dim::from_u32(*image.operands.get(1)?);
    Some(match (StorageClass::from_u32(variable.operands[0])?, data.op) {
        (StorageClass::Uniform, _) if !decorations.of(data.result).buffer_block => Kinds::UNIFORM_BUFFER,
        (StorageClass::Uniform | StorageClass::StorageBuffer, _) if is_read_only => Kinds::READ_ONLY_STORAGE_BUFFER,
        (StorageClass::Uniform | StorageClass::StorageBuffer, _) => Kinds::READ_WRITE_STORAGE_BUFFER,
        (_, Op::TypeSampler) => Kinds::SAMPLER,
        (_, Op::TypeAccelerationStructureKHR) => Kinds::STRUCTURE,
        (_, Op::TypeSampledImage) => match dimension(module.definition(data.operands[0]).ok()?)? {
            Dim::DimBuffer => Kinds::COMBINED | Kinds::SAMPLED_IMAGE,
            _ => Kinds::COMBINED,
        },
        (_, Op::TypeImage) if dimension(data)? == Dim::DimSubpassData => {
            Kinds::READ_ONLY_IMAGE | Kinds::READ_WRITE_IMAGE
        }
        (_, Op::TypeImage) if data.operands[5] == 1 => Kinds::SAMPLED_IMAGE,
        (_, Op::TypeImage) if is_read_only => Kinds::READ_ONLY_IMAGE,
        (_, Op::TypeImage) => Kinds::READ_WRITE_IMAGE,
        _ => return None,
    })
}
