//! `OpCooperativeMatrixMulAddKHR`. Every type is multiplied as 32-bit floats or as pairs of 16-bit integers.

use spirv::CooperativeMatrixOperands as Operands;

use super::Matrix;
use crate::ir::matrix::{MatrixKind, Widening};
use crate::ir::{Rounding, Type};
use crate::spirv::error::{Result, require, require_fit};
use crate::spirv::reader::Instruction;
use crate::spirv::translate::{Translator, bfloat};

impl Translator<'_> {
    pub(super) fn multiply_add(&mut self, instruction: &Instruction) -> Result<()> {
        let a = self.matrix_value(instruction.operands[0])?;
        let b = self.matrix_value(instruction.operands[1])?;
        let c = self.matrix_value(instruction.operands[2])?;
        let result = self.matrix_result(instruction)?;
        require_fit(a.extent.columns == b.extent.rows && c.extent == result.extent)?;
        require_fit((a.extent.rows, b.extent.columns) == (result.extent.rows, result.extent.columns))?;
        let matrices = [result, a, b, c];
        if matrices.iter().all(|matrix| matrix.holds_floats()) {
            return self.multiply_floats(matrices);
        }
        require(
            matrices.map(|matrix| matrix.element) == [Type::I32, Type::I8, Type::I8, Type::I32],
            "integer matrices are multiplied in 8 bits and added in 32",
        )?;
        let operands = Operands::from_bits_truncate(instruction.operands.get(3).copied().unwrap_or(0));
        self.multiply_bytes(matrices, operands)
    }

    fn multiply_floats(&mut self, [result, a, b, c]: [Matrix; 4]) -> Result<()> {
        let as_floats = |matrix: Matrix| match matrix.is_bfloat {
            true => self.widened(matrix, Widening::Bfloat, Type::F32),
            false => Ok(matrix),
        };
        let sources = [as_floats(a)?, as_floats(b)?, as_floats(c)?];
        if !result.is_bfloat {
            return self.product(result, &sources);
        }
        let sums = self.temporary_matrix(result.extent, Type::F32);
        self.product(sums, &sources)?;
        self.fill(result, |this, index| {
            Ok(bfloat::narrowed(this.own_element(sums, index), Rounding::NearestEven))
        })
    }

    fn multiply_bytes(&mut self, [result, a, b, c]: [Matrix; 4], operands: Operands) -> Result<()> {
        let signed = operands.contains(Operands::MATRIX_A_SIGNED_COMPONENTS_KHR);
        let a = self.widened(a, Widening::ColumnPairs { signed }, Type::I32)?;
        let signed = operands.contains(Operands::MATRIX_B_SIGNED_COMPONENTS_KHR);
        let b = self.widened(b, Widening::RowPairs { signed }, Type::I32)?;
        if !operands.contains(Operands::SATURATING_ACCUMULATION_KHR) {
            return self.product(result, &[a, b, c]);
        }
        // The products of 256 pairs of bytes sum to less than 2²⁴, so only adding C can overflow.
        let sums = self.temporary_matrix(result.extent, Type::I32);
        self.product(sums, &[a, b])?;
        let is_c_signed = operands.contains(Operands::MATRIX_C_SIGNED_COMPONENTS_KHR);
        let (least, most): (i64, i64) = match operands.contains(Operands::MATRIX_RESULT_SIGNED_COMPONENTS_KHR) {
            true => (i32::MIN.into(), i32::MAX.into()),
            false => (0, u32::MAX.into()),
        };
        self.fill(result, |this, index| {
            let sum = this.own_element(sums, index).resize(Type::I64, true);
            let addend = this.own_element(c, index).resize(Type::I64, is_c_signed);
            Ok((sum + addend).clamp(least, most).resize(Type::I32, false))
        })
    }

    fn widened(&self, source: Matrix, widening: Widening, element: Type) -> Result<Matrix> {
        let wide = self.temporary_matrix(source.extent, element);
        self.emit_private(
            MatrixKind::Widen(widening),
            source.extent,
            &[wide.place(), source.place()],
        )?;
        Ok(wide)
    }

    /// `sources` are A, B and perhaps C.
    fn product(&self, result: Matrix, sources: &[Matrix]) -> Result<()> {
        let kind = MatrixKind::MulAdd {
            depth: sources[0].extent.columns,
            ty: result.element,
        };
        let places: Vec<_> = [&result]
            .into_iter()
            .chain(sources)
            .map(|matrix| matrix.place())
            .collect();
        self.emit_private(kind, result.extent, &places)
    }
}
