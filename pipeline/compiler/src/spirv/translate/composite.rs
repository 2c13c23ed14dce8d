//! Constants, and the instructions that rearrange scalars without computing.

use spirv::{BuiltIn, Op, StorageClass};

use super::memory::is_bulk;
use super::scalar::{Scalar, Scalars};
use super::types::{Kind, Ty, TypeInfo};
use super::{Entity, Translator};
use crate::ir::{Flags, Type};
use crate::spirv::error::{Error, Result, require, require_fit};
use crate::spirv::reader::{Id, Instruction};

/// Every word of a null logical pointer: outside any memory, even after an access chain, and not a resource.
const NULL_ADDRESS: u64 = 1 << 31;

impl<'a> Translator<'a> {
    pub(super) fn declare_constant(&mut self, instruction: &Instruction) -> Result<()> {
        let decorations = self.module.decorations.of(instruction.result);
        if decorations.built_in == Some(BuiltIn::WorkgroupSize as u32) {
            self.workgroup_size = Some(instruction.result);
        }
        let specialised = decorations.spec_id.and_then(|id| self.request.constants.get(id));
        let (ty, bits) = match (instruction.op, instruction.operands) {
            (Op::ConstantTrue | Op::ConstantFalse, _) => (Type::Bool, u64::from(instruction.op == Op::ConstantTrue)),
            (Op::SpecConstantTrue | Op::SpecConstantFalse, _) => (
                Type::Bool,
                specialised
                    .map_or(instruction.op == Op::SpecConstantTrue, |bits| bits != 0)
                    .into(),
            ),
            (Op::Constant | Op::SpecConstant, words) => {
                let ty = self.result_component(instruction)?;
                require(
                    words.len() == ty.bits().div_ceil(32) as usize,
                    "wrong operand count for the constant's type",
                )?;
                let default = words.iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word));
                (
                    ty,
                    specialised
                        .filter(|_| instruction.op == Op::SpecConstant)
                        .unwrap_or(default),
                )
            }
            (Op::SpecConstantOp, _) => return self.specialised_operation(instruction),
            _ => return self.composite(instruction).map(drop),
        };
        self.define(instruction, &[self.emitter.constant(ty, bits)]).map(drop)
    }

    fn specialised_operation(&mut self, instruction: &Instruction) -> Result<()> {
        let op = Op::from_u32(instruction.operands[0])
            .ok_or_else(|| Error::unsupported("opcode", instruction.operands[0]))?;
        let words = [&[instruction.ty, instruction.result], &instruction.operands[1..]].concat();
        let inner = Instruction::new(op, instruction.offset, &words, self.module.bound())?;
        self.emitter.float_flags.set([Flags::EXACT; 3]);
        let known = inner.ty != 0 && (self.composite(&inner)? || self.arithmetic(&inner)?);
        if known {
            Ok(())
        } else {
            Err(Error::unsupported("the specialisation operation", op))
        }
    }

    pub(super) fn composite(&mut self, instruction: &Instruction) -> Result<bool> {
        let operands = instruction.operands;
        match instruction.op {
            Op::Undef | Op::ConstantNull => self.null(instruction),
            Op::ConstantComposite | Op::SpecConstantComposite | Op::CompositeConstruct
                if operands.len() == 1 && self.ty(instruction.ty)?.as_cooperative().is_some() =>
            {
                self.replicate(instruction)
            }
            Op::ConstantComposite | Op::SpecConstantComposite | Op::CompositeConstruct => {
                let expected = self.ty(instruction.ty)?.scalar_types()?.len();
                let mut scalars = Scalars::new();
                for &id in operands {
                    scalars.extend_from_slice(&self.value(id)?);
                    require_fit(scalars.len() <= expected)?;
                }
                self.charge(operands.len() as u32 / 4)?;
                self.define(instruction, &scalars)
            }
            Op::ConstantCompositeReplicateEXT
            | Op::SpecConstantCompositeReplicateEXT
            | Op::CompositeConstructReplicateEXT => self.replicate(instruction),
            Op::CompositeExtract if let Entity::Bulk(ty, Some(copy)) = self.entity(operands[0])? => {
                self.extract_from_bulk(instruction, &ty, copy).map(|()| true)
            }
            Op::CompositeExtract => {
                let composite = self.value(operands[0])?;
                self.define(instruction, &composite[part_range(&composite.ty, &operands[1..])?])
            }
            Op::CompositeInsert => {
                let part = self.value(operands[0])?;
                let composite = self.value(operands[1])?;
                let range = part_range(&composite.ty, &operands[2..])?;
                require_fit(range.len() == part.len())?;
                let mut scalars = Scalars::from_slice(&composite);
                scalars[range].copy_from_slice(&part);
                self.define(instruction, &scalars)
            }
            Op::VectorShuffle => {
                let first = self.numeric(operands[0])?;
                let second = self.numeric(operands[1])?;
                let component = |&index: &u32| match index {
                    u32::MAX => Some(first[0].like(0)),
                    _ => first.iter().chain(second.iter()).nth(index as usize).copied(),
                };
                let scalars: Option<Scalars> = operands[2..].iter().map(component).collect();
                self.define(
                    instruction,
                    &scalars.ok_or_else(|| Error::invalid("a component is outside both vectors"))?,
                )
            }
            Op::VectorExtractDynamic => {
                let vector = self.numeric(operands[0])?;
                let index = self.integer(operands[1])?;
                self.define(instruction, &[pick(&vector, index)])
            }
            Op::VectorInsertDynamic => {
                let vector = self.numeric(operands[0])?;
                let new = self.scalar(operands[1])?;
                let index = self.integer(operands[2])?;
                let scalars: Scalars = vector
                    .iter()
                    .zip(0..)
                    .map(|(&old, at)| index.equals(at).select(new, old))
                    .collect();
                self.define(instruction, &scalars)
            }
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR => self.copy_object(instruction, operands[0]),
            Op::Select => {
                let condition = self.numeric(operands[0])?;
                let a = self.value(operands[1])?;
                let b = self.value(operands[2])?;
                require_fit(a.len() == b.len() && (condition.len() == 1 || condition.len() == a.len()))?;
                let pairs = a.iter().zip(b.iter()).zip(condition.iter().cycle());
                self.define(
                    instruction,
                    &pairs
                        .map(|((&a, &b), condition)| condition.select(a, b))
                        .collect::<Scalars>(),
                )
            }
            _ => Ok(false),
        }
    }

    fn replicate(&mut self, instruction: &Instruction) -> Result<bool> {
        let count = self.ty(instruction.ty)?.scalar_types()?.len();
        let scalars: Scalars = self
            .value(instruction.operands[0])?
            .iter()
            .copied()
            .cycle()
            .take(count)
            .collect();
        self.define(instruction, &scalars)
    }

    fn copy_object(&mut self, instruction: &Instruction, source: Id) -> Result<bool> {
        let ty = self.ty(instruction.ty)?;
        let entity = match self.entity(source)? {
            Entity::Bulk(old, copy) if (old.scalars, old.size) == (ty.scalars, ty.size) => Entity::Bulk(ty, copy),
            pointer @ Entity::Pointer(_) if matches!(ty.kind, Kind::Pointer { .. }) => pointer,
            _ => {
                let value = self.value(source)?;
                return self.define(instruction, &value);
            }
        };
        self.bind(instruction.result, entity)?;
        Ok(true)
    }

    fn null(&mut self, instruction: &Instruction) -> Result<bool> {
        let ty = self.ty(instruction.ty)?;
        if is_bulk(&ty) {
            self.bind(instruction.result, Entity::Bulk(ty, None))?;
            return Ok(true);
        }
        self.define(instruction, &self.zeros(&ty)?)
    }

    /// The null value of a type.
    pub(super) fn zeros(&self, ty: &TypeInfo) -> Result<Scalars<'a>> {
        let bits = match ty.kind {
            Kind::Pointer { class, .. } if class != StorageClass::PhysicalStorageBuffer => NULL_ADDRESS,
            _ => 0,
        };
        Ok(ty
            .scalar_types()?
            .iter()
            .map(|&ty| self.emitter.constant(ty, bits))
            .collect())
    }
}

/// The component at a run-time index, or the first one if that is out of range.
pub(super) fn pick<'a>(components: &[Scalar<'a>], index: Scalar<'a>) -> Scalar<'a> {
    components[1..]
        .iter()
        .zip(1..)
        .fold(components[0], |rest, (&component, at)| {
            index.equals(at).select(component, rest)
        })
}

/// Where the part that `indices` lead to is among the scalars of a value.
fn part_range(mut ty: &Ty, indices: &[u32]) -> Result<std::ops::Range<usize>> {
    let mut start = 0;
    for &index in indices {
        let (part, first) = ty.part(index)?;
        (ty, start) = (part, start + first);
    }
    Ok(start..start + ty.scalars as usize)
}
