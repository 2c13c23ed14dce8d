//! `OpCooperativeMatrixReduceNV`. Elements are combined from the first to the last, whatever the subgroup size.

use spirv::CooperativeMatrixReduce as Reduce;

use super::Matrix;
use super::elementwise::Argument;
use crate::ir::matrix::{Extent, GRANULARITY};
use crate::ir::{Flags, Space};
use crate::spirv::error::{Error, Result, require_fit};
use crate::spirv::reader::{Id, Instruction};
use crate::spirv::translate::Translator;
use crate::spirv::translate::scalar::Scalar;

impl<'a> Translator<'a> {
    pub(super) fn reduce(&mut self, instruction: &Instruction) -> Result<()> {
        let source = self.matrix_value(instruction.operands[0])?;
        let (over, combiner) = (instruction.operands[1], instruction.operands[2]);
        let result = self.matrix_result(instruction)?;
        let zero = self.emitter.int(0);
        match Reduce::from_bits_retain(over) {
            Reduce::_2X2 => self.reduce_squares(result, source, combiner),
            Reduce::ROW => {
                require_fit(result.extent.rows == source.extent.rows)?;
                let totals = self.row_totals(source, combiner)?;
                self.fill(result, |this, index| {
                    let [row, _] = this.coordinates(result.extent, index);
                    Ok(this.element_at(totals, [row, zero]))
                })
            }
            Reduce::COLUMN => {
                require_fit(result.extent.columns == source.extent.columns)?;
                let totals = self.row_totals(self.transposed(source)?, combiner)?;
                self.fill(result, |this, index| {
                    let [_, column] = this.coordinates(result.extent, index);
                    Ok(this.element_at(totals, [column, zero]))
                })
            }
            both if both == Reduce::ROW | Reduce::COLUMN => {
                let totals = self.row_totals(source, combiner)?;
                let total = self.fold(source.extent.rows, combiner, |this, row| {
                    this.element_at(totals, [row, zero])
                })?;
                self.fill(result, |_, _| Ok(total))
            }
            _ => Err(Error::unsupported("the reduction", over)),
        }
    }

    fn reduce_squares(&mut self, result: Matrix, source: Matrix, combiner: Id) -> Result<()> {
        let Extent { rows, columns } = result.extent;
        require_fit((2 * rows, 2 * columns) == (source.extent.rows, source.extent.columns))?;
        self.fill(result, |this, index| {
            let [row, column] = this.coordinates(result.extent, index);
            this.fold(4, combiner, |this, corner| {
                this.element_at(source, [row * 2 + (corner >> 1), column * 2 + (corner & 1)])
            })
        })
    }

    /// A matrix whose first column has each row of `source` combined.
    fn row_totals(&mut self, source: Matrix, combiner: Id) -> Result<Matrix> {
        let Extent { rows, columns } = source.extent;
        let narrowest = Extent {
            rows,
            columns: GRANULARITY,
        };
        let totals = self.temporary_matrix(narrowest, source.element);
        self.fill_first(totals, rows, |this, index| {
            let row = this.position(index, rows);
            this.fold(columns, combiner, |this, column| this.element_at(source, [row, column]))
        })?;
        Ok(totals)
    }

    /// Combines what `term` gives for each number below `count`.
    fn fold(&mut self, count: u32, combiner: Id, term: impl Fn(&Self, Scalar<'a>) -> Scalar<'a>) -> Result<Scalar<'a>> {
        let zero = self.emitter.int(0);
        let first = term(self, zero);
        let total = Space::Private(self.emitter.builder().program.new_variable(4));
        let place = (0, first.ty, Flags::empty());
        self.store_scalar(total, &[zero], place, first);
        self.counted_loop(self.emitter.int(count - 1), |this, index| {
            let terms = [this.load_scalar(total, &[zero], place), term(this, index + 1)];
            let combined = this.call_back(combiner, terms.map(Argument::Scalar).into())?;
            require_fit(combined.ty == first.ty)?;
            this.store_scalar(total, &[zero], place, combined);
            Ok(())
        })?;
        Ok(self.load_scalar(total, &[zero], place))
    }
}
