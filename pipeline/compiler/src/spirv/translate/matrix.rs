//! Products of vectors and matrices, determinants and inverses. A matrix is its columns, one after another.

use smallvec::SmallVec;
use spirv::Op;

use super::scalar::{Scalar, Scalars};
use super::{Operand, Translator};
use crate::ir::BinaryOp;
use crate::spirv::error::{Error, Result, require_fit};
use crate::spirv::reader::{Id, Instruction};

/// The sum of the products of at least one pair, with halves widened. Denormal terms must not add up to a normal result
/// where they are flushed.
pub(super) fn sum_of_products<'a>(pairs: impl Iterator<Item = (Scalar<'a>, Scalar<'a>)>) -> Option<Scalar<'a>> {
    let mut pairs = pairs.map(|(a, b)| (a.flushed().widen(), b.flushed().widen()));
    let (a, b) = pairs.next()?;
    Some(pairs.fold(a.binary(BinaryOp::FMul, b), |sum, (a, b)| a.mul_add(b, sum)))
}

/// The product of a matrix with `rows` rows and one with as many rows as the first has columns.
fn product<'a>(left: &[Scalar<'a>], rows: usize, right: &[Scalar<'a>]) -> Scalars<'a> {
    let element = |column: &[Scalar<'a>], row| {
        let pairs = left.iter().copied().skip(row).step_by(rows).zip(column.iter().copied());
        Some(sum_of_products(pairs)?.resize(left[0].ty, true))
    };
    right
        .chunks(left.len() / rows)
        .flat_map(|column| (0..rows).filter_map(move |row| element(column, row)))
        .collect()
}

/// The matrix without one row and one column.
fn minor<'a>(matrix: &[Scalar<'a>], row: usize, column: usize) -> SmallVec<[Scalar<'a>; 9]> {
    let size = matrix.len().isqrt();
    (0..matrix.len())
        .filter(|at| at % size != row && at / size != column)
        .map(|at| matrix[at])
        .collect()
}

/// Expands along the first column. Value numbering shares the minors.
pub(super) fn determinant<'a>(matrix: &[Scalar<'a>]) -> Scalar<'a> {
    if matrix.len() == 1 {
        return matrix[0];
    }
    let term = |row| matrix[row] * determinant(&minor(matrix, row, 0));
    (1..matrix.len().isqrt()).fold(
        term(0),
        |sum, row| if row % 2 == 0 { sum + term(row) } else { sum - term(row) },
    )
}

pub(super) fn inverse<'a>(matrix: &[Scalar<'a>]) -> Scalars<'a> {
    let size = matrix.len().isqrt();
    let divisor = determinant(matrix);
    let element = |at: usize| {
        let row = at % size;
        let column = at / size;
        determinant(&minor(matrix, column, row))
            / if (row + column).is_multiple_of(2) {
                divisor
            } else {
                -divisor
            }
    };
    (0..matrix.len()).map(element).collect()
}

impl<'a> Translator<'a> {
    /// A matrix, with its rows and columns.
    pub(super) fn matrix_operand(&mut self, id: Id) -> Result<(Operand<'a>, usize, usize)> {
        let value = self.value(id)?;
        let (rows, columns) = value
            .ty
            .matrix_shape()
            .ok_or_else(|| Error::wrong_type(id, "a matrix"))?;
        Ok((value, rows, columns))
    }

    pub(super) fn matrix(&mut self, instruction: &Instruction) -> Result<bool> {
        let operands = instruction.operands;
        let scalars: Scalars = match instruction.op {
            Op::VectorTimesScalar | Op::MatrixTimesScalar => {
                let factor = self.scalar(operands[1])?;
                self.numeric(operands[0])?
                    .iter()
                    .map(|a| a.binary(BinaryOp::FMul, factor))
                    .collect()
            }
            Op::Dot => {
                let [a, b] = self.alike(operands)?;
                product(&a, 1, &b)
            }
            Op::OuterProduct => {
                let a = self.numeric(operands[0])?;
                let b = self.numeric(operands[1])?;
                product(&a, a.len(), &b)
            }
            Op::VectorTimesMatrix => {
                let vector = self.numeric(operands[0])?;
                let (matrix, rows, _) = self.matrix_operand(operands[1])?;
                require_fit(vector.len() == rows)?;
                product(&vector, 1, &matrix)
            }
            Op::MatrixTimesVector | Op::MatrixTimesMatrix => {
                let (left, rows, columns) = self.matrix_operand(operands[0])?;
                let right = self.numeric(operands[1])?;
                require_fit(right.ty.matrix_shape().map_or(right.len(), |(rows, _)| rows) == columns)?;
                product(&left, rows, &right)
            }
            Op::Transpose => {
                let (matrix, rows, columns) = self.matrix_operand(operands[0])?;
                (0..matrix.len())
                    .map(|at| matrix[at % columns * rows + at / columns])
                    .collect()
            }
            _ => return Ok(false),
        };
        self.define(instruction, &scalars)
    }
}
