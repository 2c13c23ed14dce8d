//! Cooperative matrices: `SPV_KHR_cooperative_matrix`, and `SPV_NV_cooperative_matrix2` apart from its tensors.
//!
//! To one invocation a matrix is an array of its own elements. It is a bulk value, so it stays in private memory, where
//! [`crate::ir::matrix`] works on it as a whole. The `matrices` pass removes the copies that this makes.

mod elementwise;
mod product;
mod reduction;
mod transfer;

use spirv::{Op, Scope};

use super::pointer::{Pointer, Root};
use super::scalar::Scalar;
use super::types::{Kind, Shape, Ty, TypeInfo};
use super::{Entity, Translator};
use crate::ir::matrix::{Extent, MatrixInst, MatrixKind, Place};
use crate::ir::{self, BinaryOp, Flags, ShaderStage, Space, SystemValue, Type, Variable};
use crate::spirv::error::{Error, Result, require, require_fit};
use crate::spirv::reader::{Id, Instruction};

/// What a matrix type has beyond an array.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct MatrixType {
    extent: Extent,
    /// The type of an element.
    component: Id,
}

/// A matrix that fills a private variable.
#[derive(Clone, Copy)]
struct Matrix {
    variable: Variable,
    extent: Extent,
    element: Type,
    is_bfloat: bool,
    is_signed: bool,
}

impl Matrix {
    fn place(self) -> Place {
        Place::private(self.variable)
    }

    fn holds_floats(self) -> bool {
        self.is_bfloat || self.element.is_float()
    }
}

impl TypeInfo {
    /// The cooperative matrix that this type is, and the type of its elements in the IR.
    pub(super) fn as_cooperative(&self) -> Option<(MatrixType, Type)> {
        match &self.kind {
            Kind::Sequence {
                shape: Shape::Cooperative(matrix),
                element,
                ..
            } => Some((*matrix, element.component()?.0)),
            _ => None,
        }
    }
}

fn not_a_matrix(id: Id) -> Error {
    Error::wrong_type(id, "a cooperative matrix")
}

impl<'a> Translator<'a> {
    /// `OpTypeCooperativeMatrixKHR`. Matrices of all uses are laid out alike.
    pub(super) fn cooperative_type(&mut self, operands: &[Id]) -> Result<Kind> {
        let component = operands[0];
        let element = self.ty(component)?;
        if !matches!(element.kind, Kind::Scalar { ty, .. } if (8..=32).contains(&ty.bits())) {
            return Err(Error::wrong_type(component, "a number of 8 to 32 bits"));
        }
        require(
            self.constant(operands[1])? == Scope::Subgroup as u64,
            "the scope of a cooperative matrix is not the subgroup",
        )?;
        let mut size = |id| Ok::<_, Error>(self.constant(id)?.try_into().unwrap_or(u32::MAX));
        let extent = Extent {
            rows: size(operands[2])?,
            columns: size(operands[3])?,
        };
        require(
            extent.is_allowed(),
            "the rows and columns of a cooperative matrix must be multiples of 8, up to 256",
        )?;
        require(
            extent.elements().is_multiple_of(self.info.subgroup_size),
            "the subgroup size does not divide the elements of a cooperative matrix",
        )?;
        Ok(Kind::Sequence {
            shape: Shape::Cooperative(MatrixType { extent, component }),
            element,
            length: extent.elements() / self.info.subgroup_size,
        })
    }

    pub(super) fn cooperative(&mut self, instruction: &Instruction) -> Result<bool> {
        let operands = instruction.operands;
        match instruction.op {
            Op::CooperativeMatrixLoadKHR => self.load_matrix(instruction)?,
            Op::CooperativeMatrixStoreKHR => self.store_matrix(operands)?,
            Op::CooperativeMatrixMulAddKHR => self.multiply_add(instruction)?,
            Op::CooperativeMatrixReduceNV => self.reduce(instruction)?,
            Op::CooperativeMatrixPerElementOpNV => self.per_element(instruction)?,
            Op::CooperativeMatrixConvertNV | Op::CooperativeMatrixTransposeNV => self.rearrange(instruction)?,
            Op::CooperativeMatrixLengthKHR => {
                let ty = self.ty(operands[0])?;
                ty.as_cooperative().ok_or_else(|| not_a_matrix(operands[0]))?;
                return self.define(instruction, &[self.emitter.int(ty.scalars)]);
            }
            _ => return self.elementwise(instruction),
        }
        Ok(true)
    }

    /// Copies a matrix from one private variable to another. Gives `false` for anything else.
    pub(super) fn move_matrix(&self, target: &Pointer<'a>, source: &Pointer<'a>, ty: &TypeInfo) -> Result<bool> {
        let (Some((matrix, _)), Root::Memory(Space::Private(to)), Root::Memory(Space::Private(from))) =
            (ty.as_cooperative(), target.root, source.root)
        else {
            return Ok(false);
        };
        self.check_access(source, &[], ir::probe::Action::Read);
        self.check_access(target, &[], ir::probe::Action::Write);
        let places = [to, from].map(Place::private);
        let args = [target.offset(), source.offset()];
        self.emit_matrix(MatrixKind::Copy, matrix.extent, &places, &args, Flags::empty())?;
        Ok(true)
    }

    /// A change of use or a transposition, which may change the type of the elements too.
    fn rearrange(&mut self, instruction: &Instruction) -> Result<()> {
        let mut source = self.matrix_value(instruction.operands[0])?;
        if instruction.op == Op::CooperativeMatrixTransposeNV {
            source = self.transposed(source)?;
        }
        let result = self.matrix_result(instruction)?;
        if (source.element, source.is_bfloat) != (result.element, result.is_bfloat) {
            return self.convert(instruction, result, source);
        }
        require_fit(source.extent == result.extent)?;
        self.emit_private(MatrixKind::Copy, result.extent, &[result.place(), source.place()])
    }

    fn transposed(&self, source: Matrix) -> Result<Matrix> {
        let Matrix { variable, extent, .. } = self.temporary_matrix(source.extent.transposed(), source.element);
        let by_rows = Place {
            row_major: true,
            ..source.place()
        };
        self.emit_private(MatrixKind::Copy, extent, &[Place::private(variable), by_rows])?;
        Ok(Matrix {
            variable,
            extent,
            ..source
        })
    }

    /// The matrix that `id` is, which is put into a variable unless it is in one.
    fn matrix_value(&mut self, id: Id) -> Result<Matrix> {
        if let Entity::Bulk(ty, Some(variable)) = self.entity(id)? {
            return self.matrix_in(variable, &ty).ok_or_else(|| not_a_matrix(id));
        }
        let value = self.value(id)?;
        let variable = self.emitter.builder().program.new_variable(value.ty.size);
        let matrix = self.matrix_in(variable, &value.ty).ok_or_else(|| not_a_matrix(id))?;
        self.store(&self.private_pointer(&value.ty, variable), &value.ty, &value)?;
        Ok(matrix)
    }

    /// Gives an instruction a matrix as its result, which is still to be filled.
    fn matrix_result(&mut self, instruction: &Instruction) -> Result<Matrix> {
        let ty = self.ty(instruction.ty)?;
        let variable = self.private_memory(instruction.result, &ty)?;
        let matrix = self
            .matrix_in(variable, &ty)
            .ok_or_else(|| not_a_matrix(instruction.ty))?;
        self.bind(instruction.result, Entity::Bulk(ty, Some(variable)))?;
        Ok(matrix)
    }

    fn matrix_in(&self, variable: Variable, ty: &Ty) -> Option<Matrix> {
        let (MatrixType { extent, .. }, element) = ty.as_cooperative()?;
        Some(Matrix {
            variable,
            extent,
            element,
            is_bfloat: ty.is_bfloat,
            is_signed: ty.part(0).ok()?.0.component()?.1,
        })
    }

    /// A matrix for a step on the way to a result.
    fn temporary_matrix(&self, extent: Extent, element: Type) -> Matrix {
        let size = extent.private_bytes(self.info.subgroup_size);
        Matrix {
            variable: self.emitter.builder().program.new_variable(size),
            extent,
            element,
            is_bfloat: false,
            is_signed: false,
        }
    }

    fn emit_matrix(
        &self,
        kind: MatrixKind,
        extent: Extent,
        places: &[Place],
        args: &[Scalar],
        flags: Flags,
    ) -> Result<()> {
        self.require_stage(ShaderStage::Compute)?;
        self.emitter.emit(matrix_op(kind, extent, places), args, &[], flags);
        Ok(())
    }

    /// An instruction whose places all fill their variables.
    fn emit_private(&self, kind: MatrixKind, extent: Extent, places: &[Place]) -> Result<()> {
        let offsets = vec![self.emitter.int(0); places.len()];
        self.emit_matrix(kind, extent, places, &offsets, Flags::empty())
    }

    /// Fills a matrix in a loop. `element` takes the index of one among the invocation's own.
    fn fill(
        &mut self,
        matrix: Matrix,
        element: impl FnOnce(&mut Self, Scalar<'a>) -> Result<Scalar<'a>>,
    ) -> Result<()> {
        self.fill_first(matrix, matrix.extent.elements(), element)
    }

    /// As `fill`, for at least the first `count` positions.
    fn fill_first(
        &mut self,
        matrix: Matrix,
        count: u32,
        element: impl FnOnce(&mut Self, Scalar<'a>) -> Result<Scalar<'a>>,
    ) -> Result<()> {
        self.for_each_index(count, |this, index| {
            let value = element(this, index)?;
            require_fit(value.ty == matrix.element)?;
            let place = (0, matrix.element, Flags::empty());
            this.store_scalar(matrix.place().space, &[index * 4], place, value);
            Ok(())
        })
    }

    /// Runs `body` for each index of an invocation that the subgroup needs to reach `count` positions.
    fn for_each_index(&mut self, count: u32, body: impl FnOnce(&mut Self, Scalar<'a>) -> Result<()>) -> Result<()> {
        self.require_stage(ShaderStage::Compute)?;
        self.counted_loop(self.emitter.int(count.div_ceil(self.info.subgroup_size)), body)
    }

    /// The position that an index of the invocation stands for. Those beyond `count` repeat the last.
    fn position(&self, index: Scalar<'a>, count: u32) -> Scalar<'a> {
        let position = index * i64::from(self.info.subgroup_size) + self.system(SystemValue::SubgroupInvocation);
        if count.is_multiple_of(self.info.subgroup_size) {
            position
        } else {
            position.binary(BinaryOp::UMin, i64::from(count - 1))
        }
    }

    /// The row and the column of one of the invocation's own elements.
    fn coordinates(&self, extent: Extent, index: Scalar<'a>) -> [Scalar<'a>; 2] {
        let position = self.position(index, extent.elements());
        let rows = i64::from(extent.rows);
        [position.binary(BinaryOp::URem, rows), position / rows]
    }

    fn own_element(&self, matrix: Matrix, index: Scalar<'a>) -> Scalar<'a> {
        self.load_scalar(matrix.place().space, &[index * 4], (0, matrix.element, Flags::empty()))
    }

    /// The element in a row and a column, whichever invocation owns it.
    fn element_at(&self, matrix: Matrix, [row, column]: [Scalar<'a>; 2]) -> Scalar<'a> {
        let op = matrix_op(MatrixKind::Element, matrix.extent, &[matrix.place()]);
        let position = column * i64::from(matrix.extent.rows) + row;
        self.emitter
            .single(op, &[self.emitter.int(0), position], matrix.element, Flags::empty())
    }
}

fn matrix_op(kind: MatrixKind, extent: Extent, places: &[Place]) -> ir::Op {
    ir::Op::Matrix(Box::new(MatrixInst {
        kind,
        extent,
        places: places.into(),
    }))
}
