//! A matrix in memory, and its elements as registers hold them.

use compiler::ir::matrix::Format;
use reactor::{Address, Bool, Int, Long, for_range, lanes, load_half_quads, load_quads, transpose_quads};

/// The largest power of two that divides `size`.
pub(super) fn even_part(size: u32) -> u32 {
    1 << size.trailing_zeros()
}

/// Runs `body` for each multiple of `step` below `count`, in a loop unless there is only one.
pub(super) fn steps(count: u32, step: u32, body: impl FnOnce(Int)) {
    if count == step {
        body(Int::from(0));
    } else {
        for_range(0, count, step, body);
    }
}

/// The elements from some row and column of a matrix on.
#[derive(Clone, Copy)]
pub(super) struct View {
    pub start: Long,
    /// The bytes from one line to the next.
    pub stride: Long,
    pub format: Format,
    pub row_major: bool,
}

impl View {
    /// The same memory, with rows and columns exchanged.
    pub fn transposed(self) -> View {
        View {
            row_major: !self.row_major,
            ..self
        }
    }

    /// The view from a later row and column on.
    pub fn from(self, row: Int, column: Int) -> View {
        let (line, along) = if self.row_major { (row, column) } else { (column, row) };
        View {
            start: self.start + self.stride * line.extend_u() + along.extend_u() * self.format.bytes(),
            ..self
        }
    }

    /// The address of an element.
    pub fn at(self, row: u32, column: u32) -> Address {
        let (line, along) = if self.row_major { (row, column) } else { (column, row) };
        let line = match self.stride.as_constant() {
            Some(stride) => self.start.at(stride as usize * line as usize),
            None => (self.start + self.stride * line).at(0),
        };
        line.at(along * self.format.bytes())
    }

    /// The address of `height` elements down a column, one to a lane. The view is not row-major.
    pub fn down(self, row: u32, column: u32, height: u32) -> Address {
        let address = self.at(row, column).consecutive();
        if height as usize == lanes() {
            address
        } else {
            address.masked(Bool::from_fn(|lane| lane < height as usize))
        }
    }

    /// Loads the elements at an address of the view.
    pub fn load(self, address: Address) -> Int {
        self.to_register(address.load_bytes(self.format.bytes()))
    }

    /// Stores elements at an address of the view.
    pub fn store(self, address: Address, elements: Int) {
        let bits = match self.format {
            Format::Half => elements.as_float().to_half(),
            _ => elements,
        };
        address.store_bytes(self.format.bytes(), bits);
    }

    fn to_register(self, bits: Int) -> Int {
        match self.format {
            Format::Half => bits.half_to_float().to_bits(),
            _ => bits,
        }
    }

    /// The top `height` elements of the first four columns, one to a lane.
    pub fn load_columns(self, height: u32) -> [Int; 4] {
        // Spare quads repeat the first ones.
        let quads = |address: &dyn Fn(u32) -> Address| -> Vec<Address> {
            (0..lanes() as u32)
                .step_by(4)
                .map(|lane| address(lane % height))
                .collect()
        };
        let four = [0, 1, 2, 3];
        match (self.row_major, self.format) {
            (false, Format::Short | Format::Half) if (height as usize) < lanes() => {
                four.map(|column| self.to_register(load_half_quads(&quads(&|row| self.at(row, column)))))
            }
            (false, _) => four.map(|column| self.load(self.down(0, column, height))),
            (true, Format::Word) => {
                transpose_quads(four.map(|within| load_quads(&quads(&|row| self.at(row + within, 0)))))
            }
            (true, Format::Short | Format::Half) => {
                let rows = four.map(|within| load_half_quads(&quads(&|row| self.at(row + within, 0))));
                transpose_quads(rows.map(|bits| self.to_register(bits)))
            }
            (true, Format::Byte) => {
                let rows = Long::from_fn(|lane| (lane as u32 % height).into());
                let words: Int = (self.start + self.stride * rows).at(0).load();
                four.map(|column| words >> (8 * column) & 0xff)
            }
        }
    }
}
