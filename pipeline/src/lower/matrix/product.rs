//! The kernel of a product of matrices.
//!
//! The sums of a *block* of the result stay in registers while the kernel goes along the depth. Each step loads a piece
//! of one column of A, and multiplies it by one broadcast element of B for each column of the block. The size of a block
//! suits the back end, and changes neither the products of a sum nor their order.

use compiler::ir::Type;
use compiler::ir::matrix::Extent;
use reactor::{Address, Float, Int, lanes};

use super::view::{View, even_part, steps};
use crate::lower::value::{Cell, Val};

/// The most rows of a block.
const MAX_HEIGHT: u32 = 16;
/// The registers for sums: half of those that a processor with registers of this many lanes has.
const fn sum_registers(register_lanes: u32) -> u32 {
    if register_lanes >= 16 { 16 } else { 8 }
}
/// The most steps that are laid out in a row.
const MAX_UNROLLED: u32 = 16;

pub(super) struct Product {
    extent: Extent,
    depth: u32,
    /// That of the result.
    ty: Type,
    block: Extent,
    /// The rows that one vector holds.
    vector_rows: u32,
}

impl Product {
    pub fn new(extent: Extent, depth: u32, ty: Type, register_lanes: usize) -> Self {
        let rows = even_part(extent.rows).min(MAX_HEIGHT);
        let columns = sum_registers(register_lanes as u32) / rows.div_ceil(register_lanes as u32);
        Product {
            extent,
            depth,
            ty,
            block: Extent {
                rows,
                columns: columns.min(even_part(extent.columns)),
            },
            vector_rows: rows.min(lanes() as u32),
        }
    }

    /// `views` are the result, A, B and perhaps C.
    pub fn emit(&self, views: &[View]) {
        let (result, a, b, c) = (views[0], views[1], views[2], views.get(3));
        // An integer holds two elements along the depth.
        let step = if self.ty == Type::I32 { 2 } else { 1 };
        let unrolled = even_part(self.depth).min(MAX_UNROLLED * step);
        steps(self.extent.columns, self.block.columns, |column| {
            steps(self.extent.rows, self.block.rows, |row| {
                let sums = self.start(c.map(|c| c.from(row, column)));
                steps(self.depth, unrolled, |first| {
                    for within in (0..unrolled).step_by(step as usize) {
                        self.step(&sums, a.from(row, first), b.from(first, column), within);
                    }
                });
                self.finish(&sums, result.from(row, column));
            });
        });
    }

    /// The first row of each vector in a column of a block.
    fn vectors(&self) -> impl Iterator<Item = u32> + use<> {
        (0..self.block.rows).step_by(self.vector_rows as usize)
    }

    /// The addresses of the vectors of a block, by columns.
    fn block_at(&self, view: View) -> impl Iterator<Item = Address> {
        let of_column = move |column| self.vectors().map(move |row| view.down(row, column, self.vector_rows));
        (0..self.block.columns).flat_map(of_column)
    }

    fn load(&self, address: Address) -> Val {
        match self.ty {
            Type::I32 => address.load::<Int>().into(),
            _ => address.load::<Float>().into(),
        }
    }

    /// The sums of a block, in the order of [`Self::block_at`].
    fn start(&self, c: Option<View>) -> Vec<Cell> {
        let count = self.block.elements() / self.vector_rows;
        let sums: Vec<Cell> = (0..count).map(|_| Cell::new(self.ty, true)).collect();
        for (sum, address) in sums.iter().zip(c.into_iter().flat_map(|c| self.block_at(c))) {
            sum.set(self.load(address));
        }
        sums
    }

    /// Adds the products at one depth.
    fn step(&self, sums: &[Cell], a: View, b: View, depth: u32) {
        let load = |row| self.load(a.down(row, depth, self.vector_rows));
        let of_a: Vec<Val> = self.vectors().map(load).collect();
        for (column, sums) in (0..).zip(sums.chunks(of_a.len())) {
            let of_b = self.load(b.at(depth, column));
            for (sum, &of_a) in sums.iter().zip(&of_a) {
                sum.set(match sum.get() {
                    Val::Int(sum) => (sum + of_a.int().mul_add16(of_b.int())).into(),
                    sum => of_a.float().mul_add(of_b.float(), sum.float()).into(),
                });
            }
        }
    }

    fn finish(&self, sums: &[Cell], result: View) {
        for (sum, address) in sums.iter().zip(self.block_at(result)) {
            match self.ty {
                Type::I32 => address.store(sum.get().int()),
                Type::F16 => address.store(sum.get().float().to_half().half_to_float()),
                _ => address.store(sum.get().float()),
            }
        }
    }
}
