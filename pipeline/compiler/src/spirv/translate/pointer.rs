//! Pointers and access chains.
//!
//! A pointer is an address, made of scalars, and facts that are known while translating: which memory it is in and how
//! matrices are laid out there. A variable pointer is the address alone, and its storage class gives the rest.

use std::rc::Rc;

use spirv::{Op, StorageClass};

use super::arithmetic::recut;
use super::interface::Cursor;
use super::scalar::{Scalar, Scalars};
use super::types::{ImageType, Kind, Shape, Ty, TypeInfo, natural_size};
use super::{Entity, Operand, Translator};
use crate::ir::offset::OUTSIDE;
use crate::ir::{self, BinaryOp, Flags, OffsetOp, Space, Type};
use crate::spirv::decorations::Decorations;
use crate::spirv::error::{Error, Problem, Result, require, require_fit};
use crate::spirv::reader::{Id, Instruction};

/// A private variable of up to this many bytes is as quick to index as what it was copied from.
const SMALL_VARIABLE: u32 = 64;

/// What a pointer points into, which gives its address a meaning.
#[derive(Clone, Copy)]
pub(super) enum Root<'a> {
    /// The address is that of the space.
    Memory(Space),
    /// Images and samplers. The address is the resource and the array element. With an explicit layout it is a
    /// descriptor heap, and the element is a byte offset.
    Handles,
    /// An input or output. The address is the offset in natural layout.
    Interface(Cursor<'a>),
    /// The address is the resource, the array element, the sample and the coordinates.
    Texel(ImageType),
}

/// How the parts of a pointee are placed.
#[derive(Clone, Copy, Default)]
pub(super) struct PointeeLayout {
    /// By decorations, and not naturally.
    pub explicit: bool,
    matrix_stride: u32,
    row_major: bool,
    /// The pointee is a column of a row-major matrix.
    strided: bool,
}

impl PointeeLayout {
    pub fn new(explicit: bool) -> Self {
        Self {
            explicit,
            ..Self::default()
        }
    }

    pub fn scalar_size(self, ty: Type) -> u32 {
        if self.explicit { ty.bytes() } else { natural_size(ty) }
    }

    /// The offset and the layout of a member of a struct.
    pub fn member(self, member: &super::types::Member) -> Result<(u32, Self)> {
        let Decorations {
            offset,
            matrix_stride,
            row_major,
            ..
        } = member.decorations;
        if !self.explicit {
            return Ok((member.natural_offset, self));
        }
        let offset = offset.ok_or_else(|| Error::invalid("a member of a block has no Offset"))?;
        Ok((
            offset,
            Self {
                explicit: true,
                matrix_stride: matrix_stride.unwrap_or(0),
                row_major,
                strided: false,
            },
        ))
    }

    /// The stride and the layout of the elements of a vector, matrix or array.
    pub fn elements(self, sequence: &TypeInfo) -> Result<(u32, Self)> {
        let Kind::Sequence { shape, element, .. } = &sequence.kind else {
            return Err(Problem::Mismatch.into());
        };
        let component = element.component().map_or(0, |(ty, _)| ty.bytes());
        Ok(match shape {
            _ if !self.explicit => (element.size, self),
            Shape::Vector if self.strided => (self.matrix_stride, self),
            Shape::Vector => (component, self),
            Shape::Matrix if self.matrix_stride == 0 => (component * element.scalars, self),
            Shape::Matrix if self.row_major => (component, Self { strided: true, ..self }),
            Shape::Matrix => (self.matrix_stride, self),
            Shape::Cooperative(_) => return Err(Error::invalid("a cooperative matrix is in memory with a layout")),
            Shape::Array | Shape::RuntimeArray => (
                sequence
                    .decorations
                    .array_stride
                    .ok_or_else(|| Error::invalid("an array has no ArrayStride"))?,
                self,
            ),
        })
    }
}

/// An index that the sanitizer checks.
#[derive(Clone, Copy)]
pub(super) struct CheckedIndex<'a> {
    pub index: Scalar<'a>,
    /// What it must be below.
    pub limit: u32,
    /// The elements of its array, for the report.
    pub length: Scalar<'a>,
}

#[derive(Clone)]
pub(super) struct Pointer<'a> {
    pub ty: Ty,
    /// `None` for an untyped pointer.
    pub pointee: Option<Ty>,
    pub root: Root<'a>,
    pub address: Scalars<'a>,
    pub layout: PointeeLayout,
    pub flags: Flags,
    /// Whether the pointee is an array of descriptors.
    pub descriptors: bool,
    /// For the sanitizer: the indices that led here.
    pub indices: Vec<CheckedIndex<'a>>,
}

impl<'a> Pointer<'a> {
    pub fn to_value(&self) -> Option<Operand<'a>> {
        let is_variable = !matches!(
            self.root,
            Root::Memory(Space::Private(_)) | Root::Interface(_) | Root::Texel(_)
        );
        let fits = self.ty.scalars as usize == self.address.len();
        (is_variable && fits).then(|| Operand {
            ty: self.ty.clone(),
            scalars: self.address[..].into(),
        })
    }

    /// The last part of the address, which counts bytes.
    pub fn offset(&self) -> Scalar<'a> {
        self.address[self.address.len() - 1]
    }

    /// Moves on by a constant number of bytes.
    pub fn advance(&mut self, bytes: u32) {
        if let Root::Interface(cursor) = &mut self.root {
            cursor.offset = cursor.offset.wrapping_add(bytes);
        }
        self.set_offset(match self.root {
            Root::Memory(space) => offset_after(space, self.offset(), bytes),
            Root::Handles => offset_after(Space::Buffer, self.offset(), bytes),
            _ => self.offset() + i64::from(bytes),
        });
    }

    /// Moves to an element of an array of this length, which is 0 if it is not known.
    pub fn enter_element(&mut self, index: Scalar<'a>, stride: u32, length: u32) {
        let emitter = index.emitter();
        let is_worth_marking = matches!(self.root, Root::Memory(Space::Private(variable))
            if emitter.builder().program.variables[variable.index()].size > SMALL_VARIABLE);
        let mark = || {
            index
                .resize(Type::I32, true)
                .apply(ir::Op::Offset(OffsetOp::Index(length)), Type::I32)
        };
        self.step(if is_worth_marking { mark() } else { index }, stride, false);
    }

    /// Moves on by `index` steps of `stride` bytes.
    fn step(&mut self, index: Scalar<'a>, stride: u32, backwards: bool) {
        let offset = self.offset();
        self.set_offset(match self.root {
            Root::Memory(Space::Buffer) | Root::Handles => step_without_wrapping(offset, index, stride, backwards),
            _ => offset + index.resize(offset.ty, true) * i64::from(stride),
        });
    }

    /// Moves on by `index` times `count` descriptors.
    fn step_descriptors(&mut self, index: Scalar<'a>, count: u32, backwards: bool) {
        self.address[1] = match (self.address[1].as_constant(), count) {
            (Some(0), 1) => narrowed(index, false),
            _ => step_without_wrapping(self.address[1], index, count, backwards),
        };
    }

    fn set_offset(&mut self, offset: Scalar<'a>) {
        let last = self.address.len() - 1;
        self.address[last] = offset;
    }
}

/// The offset that is a constant number of bytes past `offset`.
pub(super) fn offset_after(space: Space, offset: Scalar<'_>, bytes: u32) -> Scalar<'_> {
    match space {
        _ if bytes == 0 => offset,
        Space::Buffer => step_without_wrapping(offset, offset.like(1), bytes, false),
        _ => offset + i64::from(bytes),
    }
}

fn step_without_wrapping<'a>(offset: Scalar<'a>, index: Scalar<'a>, stride: u32, backwards: bool) -> Scalar<'a> {
    let backwards = backwards && offset.as_constant() != Some(0);
    let step = ir::Op::Offset(OffsetOp::Step { stride, backwards });
    offset
        .emitter()
        .value(step, &[offset, narrowed(index, backwards)], Type::I32)
}

/// An index as an `I32` that is out of bounds if the index is.
pub(super) fn narrowed(index: Scalar<'_>, may_be_negative: bool) -> Scalar<'_> {
    let low = index.resize(Type::I32, true);
    if index.ty != Type::I64 {
        return low;
    }
    // Where the index was widened from 32 bits, one of these tests folds to true.
    let [as_signed, as_unsigned] = [true, false].map(|signed| low.resize(Type::I64, signed).equals(index));
    let fits = if may_be_negative {
        as_signed
    } else {
        as_signed | as_unsigned
    };
    fits.select(low, i64::from(i32::MIN))
}

impl<'a> Translator<'a> {
    pub(super) fn pointer(&mut self, id: Id) -> Result<Rc<Pointer<'a>>> {
        let value = match self.entity(id)? {
            Entity::Pointer(pointer) => return Ok(pointer),
            Entity::Value(value) => value,
            _ => return Err(Error::wrong_type(id, "a pointer")),
        };
        let Kind::Pointer { class, pointee } = value.ty.kind else {
            return Err(Error::wrong_type(id, "a pointer"));
        };
        let (root, explicit) = match class {
            StorageClass::StorageBuffer | StorageClass::Uniform => (Root::Memory(Space::Buffer), true),
            StorageClass::PhysicalStorageBuffer => (Root::Memory(Space::Physical), true),
            StorageClass::PushConstant => (Root::Memory(Space::PushConstant), true),
            StorageClass::Workgroup => (Root::Memory(Space::Shared), self.explicit_shared),
            StorageClass::UniformConstant => (Root::Handles, pointee.is_none() && self.heaps.get_mut().has_pointers),
            _ => return Err(Error::wrong_type(id, "a pointer into one known variable")),
        };
        let mut pointer = self.new_pointer(value.ty.clone(), root, &value, explicit)?;
        pointer.descriptors = class == StorageClass::UniformConstant && !explicit;
        Ok(Rc::new(pointer))
    }

    pub(super) fn new_pointer(
        &self,
        ty: Ty,
        root: Root<'a>,
        address: &[Scalar<'a>],
        explicit: bool,
    ) -> Result<Pointer<'a>> {
        let Kind::Pointer { pointee, .. } = ty.kind else {
            return Err(Problem::Mismatch.into());
        };
        let pointee = pointee.map(|id| self.ty(id)).transpose()?;
        let address = address.into();
        let layout = PointeeLayout::new(explicit);
        Ok(Pointer {
            ty,
            pointee,
            root,
            address,
            layout,
            flags: Flags::empty(),
            descriptors: false,
            indices: Vec::new(),
        })
    }

    pub(super) fn define_pointer(&mut self, instruction: &Instruction, pointer: Pointer<'a>) -> Result<bool> {
        self.bind(instruction.result, Entity::Pointer(Rc::new(pointer)))?;
        Ok(true)
    }

    pub(super) fn pointer_instruction(&mut self, instruction: &Instruction) -> Result<bool> {
        let operands = instruction.operands;
        let scalar = match instruction.op {
            Op::AccessChain | Op::InBoundsAccessChain => return self.access_chain(instruction, None, operands, false),
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                return self.access_chain(instruction, None, operands, true);
            }
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => {
                return self.access_chain(instruction, Some(operands[0]), &operands[1..], false);
            }
            Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => {
                return self.access_chain(instruction, Some(operands[0]), &operands[1..], true);
            }
            Op::BufferPointerEXT => return self.buffer_pointer(instruction),
            Op::Bitcast => return self.bitcast(instruction),
            Op::ConvertUToPtr => self.integer(operands[0])?.resize(Type::I64, false),
            Op::ConvertPtrToU => self
                .pointer(operands[0])?
                .offset()
                .resize(self.result_component(instruction)?, false),
            Op::PtrEqual | Op::PtrNotEqual => {
                let a = self.value(operands[0])?;
                let b = self.value(operands[1])?;
                require_fit(matches!(a.ty.kind, Kind::Pointer { .. }) && a.len() == b.len())?;
                let all = self.emitter.constant(Type::Bool, 1);
                let equal = a.iter().zip(b.iter()).fold(all, |equal, (a, &b)| equal & a.equals(b));
                if instruction.op == Op::PtrEqual { equal } else { !equal }
            }
            Op::PtrDiff => {
                let a = self.pointer(operands[0])?;
                let b = self.pointer(operands[1])?;
                let elements = (a.offset() - b.offset()).binary(BinaryOp::SDiv, i64::from(element_stride(&a, None)));
                elements.resize(self.result_component(instruction)?, true)
            }
            Op::ArrayLength => self
                .array_length(None, operands)?
                .resize(self.result_component(instruction)?, false),
            Op::UntypedArrayLengthKHR => self
                .array_length(Some(operands[0]), &operands[1..])?
                .resize(self.result_component(instruction)?, false),
            _ => return Ok(false),
        };
        self.define(instruction, &[scalar])
    }

    /// What `pointer` is taken to point to: the type `given`, or else its own pointee.
    fn pointee(&self, pointer: &Pointer, given: Option<Id>) -> Result<Ty> {
        given.map_or_else(
            || pointer.pointee.clone().ok_or_else(|| Problem::Mismatch.into()),
            |id| self.ty(id),
        )
    }

    /// `operands` are the base, the element if `has_element`, and the indices.
    fn access_chain(
        &mut self,
        instruction: &Instruction,
        base_type: Option<Id>,
        operands: &[Id],
        has_element: bool,
    ) -> Result<bool> {
        let mut pointer = (*self.pointer(operands[0])?).clone();
        let mut ty = self.pointee(&pointer, base_type)?;
        if has_element {
            self.step_over_pointee(&mut pointer, &ty, operands[1])?;
        }
        for &index in &operands[1 + usize::from(has_element)..] {
            ty = self.descend(&mut pointer, &ty, index)?;
        }
        let result = self.ty(instruction.ty)?;
        let (Kind::Pointer { class, pointee }, Kind::Pointer { class: base_class, .. }) =
            (&result.kind, &pointer.ty.kind)
        else {
            return Err(Error::wrong_type(instruction.ty, "a pointer type"));
        };
        pointer.pointee = pointee.map(|id| self.ty(id)).transpose()?;
        require_fit(class == base_class && pointer.pointee.as_ref().is_none_or(|pointee| pointee.size == ty.size))?;
        pointer.ty = result;
        self.define_pointer(instruction, pointer)
    }

    fn step_over_pointee(&mut self, pointer: &mut Pointer<'a>, pointee: &Ty, element: Id) -> Result<()> {
        let element = self.integer(element)?;
        // The step may undo an index that is out of bounds.
        pointer.indices.clear();
        match pointer.root {
            Root::Memory(Space::Buffer) if pointee.is_block() && pointer.ty.decorations.array_stride.is_none() => {
                pointer.step_descriptors(element, 1, true);
            }
            Root::Memory(_) => pointer.step(element, element_stride(pointer, Some(pointee)), true),
            Root::Handles if pointer.layout.explicit => {
                pointer.step(element, element_stride(pointer, Some(pointee)), true);
            }
            _ => require(
                element.as_constant() == Some(0),
                "this pointer is not an element of an array",
            )?,
        }
        Ok(())
    }

    /// Moves `pointer` to a part of `ty`, and returns the type of that.
    fn descend(&mut self, pointer: &mut Pointer<'a>, ty: &Ty, index: Id) -> Result<Ty> {
        require(!matches!(pointer.root, Root::Texel(_)), "a texel has no parts")?;
        pointer.descriptors &= ty.array_element().is_some();
        match &ty.kind {
            Kind::Sequence { element, length, .. } if pointer.descriptors => {
                let index = self.integer(index)?;
                self.check_mapped_element(pointer.address[0], index, *length);
                pointer.step_descriptors(index, element.innermost().1, false);
                if element.array_element().is_none() {
                    pointer.descriptors = false;
                    self.enter_buffer(pointer);
                }
                Ok(element.clone())
            }
            Kind::Sequence { shape, element, length } => {
                let (stride, layout) = pointer.layout.elements(ty)?;
                let index = self.integer(index)?;
                if let Root::Interface(cursor) = &mut pointer.root {
                    self.index_interface(cursor, index.resize(Type::I32, true), stride, *length);
                }
                if self.request.options.check {
                    self.charge(pointer.indices.len() as u32)?;
                    let length = (*shape != Shape::RuntimeArray).then_some(*length);
                    pointer
                        .indices
                        .extend(self.checked_index(pointer, index, stride, length));
                }
                pointer.enter_element(index, stride, *length);
                pointer.layout = layout;
                Ok(element.clone())
            }
            Kind::Struct(members) => {
                let member = usize::try_from(self.constant(index)?)
                    .ok()
                    .and_then(|index| members.get(index));
                let member = member.ok_or_else(|| Error::invalid("an index is outside its struct"))?;
                let (offset, layout) = pointer.layout.member(member)?;
                pointer.advance(offset);
                pointer.layout = layout;
                pointer.flags |= access_flags(&member.decorations);
                Ok(member.ty.clone())
            }
            _ => Err(Error::invalid(
                "an access chain has more indices than its base has levels",
            )),
        }
    }

    /// What the sanitizer checks of an index into the array at `pointer`.
    fn checked_index(
        &self,
        pointer: &Pointer<'a>,
        index: Scalar<'a>,
        stride: u32,
        length: Option<u32>,
    ) -> Option<CheckedIndex<'a>> {
        match (length, pointer.root) {
            (Some(length), _) => Some(CheckedIndex {
                index,
                limit: length,
                length: self.emitter.int(length),
            }),
            // An index that gives an offset is judged by that, which makes the more exact report.
            (None, Root::Memory(Space::Buffer)) => {
                let limit = (OUTSIDE / stride.max(1)).min(1 << 31);
                Some(CheckedIndex {
                    index,
                    limit,
                    length: self.elements_from(pointer, pointer.offset(), stride),
                })
            }
            (None, _) => None,
        }
    }

    /// The whole elements between `start` and the end of a pointer's buffer.
    fn elements_from(&self, pointer: &Pointer<'a>, start: Scalar<'a>, stride: u32) -> Scalar<'a> {
        let size = self.emitter.value(ir::Op::BufferSize, &pointer.address[..2], Type::I32);
        (size.binary(BinaryOp::UMax, start) - start) / i64::from(stride)
    }

    fn bitcast(&mut self, instruction: &Instruction) -> Result<bool> {
        let source = instruction.operands[0];
        let ty = self.ty(instruction.ty)?;
        if let (Entity::Pointer(pointer), Kind::Pointer { .. }) = (self.entity(source)?, &ty.kind) {
            let cast = self.new_pointer(ty, pointer.root, &pointer.address, pointer.layout.explicit)?;
            return self.define_pointer(
                instruction,
                Pointer {
                    flags: pointer.flags,
                    ..cast
                },
            );
        }
        let value = self.value(source)?;
        let is_plain = |ty: &TypeInfo| ty.component().is_some() || matches!(ty.kind, Kind::Pointer { .. });
        require_fit(is_plain(&value.ty) && is_plain(&ty))?;
        self.define(instruction, &recut(&value, ty.scalar_types()?[0])?)
    }

    fn array_length(&mut self, block: Option<Id>, operands: &[u32]) -> Result<Scalar<'a>> {
        let pointer = self.pointer(operands[0])?;
        let block = self.pointee(&pointer, block)?;
        let (Root::Memory(Space::Buffer), Kind::Struct(members)) = (pointer.root, &block.kind) else {
            return Err(Error::wrong_type(operands[0], "a pointer to a buffer's block"));
        };
        let member = members
            .get(operands[1] as usize)
            .ok_or_else(|| Error::invalid("an index is outside its struct"))?;
        let (offset, layout) = pointer.layout.member(member)?;
        let start = offset_after(Space::Buffer, pointer.offset(), offset);
        Ok(self.elements_from(&pointer, start, layout.elements(&member.ty)?.0))
    }
}

/// The bytes between neighbouring pointees, for pointer arithmetic.
fn element_stride(pointer: &Pointer, pointee: Option<&Ty>) -> u32 {
    let pointee = pointee.or(pointer.pointee.as_ref());
    let packed = |ty: &Ty| {
        ty.component()
            .map_or(ty.size, |(scalar, _)| pointer.layout.scalar_size(scalar) * ty.scalars)
    };
    pointer
        .ty
        .decorations
        .array_stride
        .filter(|_| pointer.layout.explicit)
        .or(pointee.map(packed))
        .unwrap_or(1)
}

/// What the decorations of a variable or member say about accesses to it.
pub(super) fn access_flags(decorations: &Decorations) -> Flags {
    if decorations.volatile || decorations.coherent {
        Flags::VOLATILE
    } else {
        Flags::empty()
    }
}
