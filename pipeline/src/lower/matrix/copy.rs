//! Copies of matrices, which may change their order and their format.

use compiler::ir::matrix::{Extent, Widening};
use reactor::{Address, Int, Long, lanes};

use super::view::{View, even_part, steps};
use crate::sparse::HoleLookup;

/// The columns that one round of a loop takes, which is what a transposition within quads gives.
const COLUMNS: u32 = 4;

/// Runs `body` for each block of [`COLUMNS`] columns and of as many rows as suit the lanes. It takes the first row and
/// column, and the number of rows.
fn for_each_block(extent: Extent, body: impl FnOnce(Int, Int, u32)) {
    let height = even_part(extent.rows).min(lanes() as u32);
    steps(extent.columns, COLUMNS, |column| {
        steps(extent.rows, height, |row| body(row, column, height));
    });
}

pub(super) fn copy(target: View, source: View, extent: Extent) {
    if target.row_major {
        return copy(target.transposed(), source.transposed(), extent.transposed());
    }
    for_each_block(extent, |row, column, height| {
        let target = target.from(row, column);
        for (column, elements) in (0..).zip(source.from(row, column).load_columns(height)) {
            target.store(target.down(0, column, height), elements);
        }
    });
}

/// As [`copy`], one element at a time. The target and the source may each have an address at which their memory ends.
/// Beyond that, elements read as zero and are not written. Nor are those in `holes`.
pub(super) fn copy_within(
    [target, source]: [View; 2],
    [target_end, source_end]: [Option<Long>; 2],
    holes: Option<HoleLookup>,
    extent: Extent,
) {
    let bounded = |view: View, end: Option<Long>| -> Address {
        let address = view.at(0, 0);
        end.map_or(address, |end| {
            address.masked((view.start + view.format.bytes()).le_u(end))
        })
    };
    steps(extent.columns, 1, |column| {
        steps(extent.rows, 1, |row| {
            let element = source.load(bounded(source.from(row, column), source_end));
            let address = bounded(target.from(row, column), target_end);
            let resident = |holes: HoleLookup| address.masked(!holes.contains(address.pointer()));
            target.store(holes.map_or(address, resident), element);
        });
    });
}

/// Both views are private. The pair of the very last element takes in the spare word behind its variable.
pub(super) fn widen(target: View, source: View, extent: Extent, widening: Widening) {
    for_each_block(extent, |row, column, height| {
        let target = target.from(row, column);
        let source = source.from(row, column);
        let load = |row, column| source.load(source.down(row, column, height));
        for column in 0..COLUMNS {
            let wide = match widening {
                Widening::Bfloat => load(0, column) << 16,
                Widening::ColumnPairs { .. } if column % 2 == 1 => continue,
                Widening::ColumnPairs { signed } => byte_pair(load(0, column), load(0, column + 1), signed),
                Widening::RowPairs { signed } => byte_pair(load(0, column), load(1, column), signed),
            };
            target.store(target.down(0, column, height), wide);
        }
    });
}

/// Two bytes, extended to the halves of a word.
fn byte_pair(low: Int, high: Int, signed: bool) -> Int {
    let pair = low | high << 16;
    if signed { pair.shl16(8).shr_s16(8) } else { pair }
}
