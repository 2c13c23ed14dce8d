//! Instructions on cooperative matrices, each of which a whole subgroup runs at once.
//!
//! A matrix is no value of the IR, but lies in a private variable, by columns. Its element at *position* `p` is word
//! `p / subgroup size` of invocation `p % subgroup size`. An invocation reaches its own elements by ordinary loads and
//! stores, and a back end that interleaves private memory by words sees a plain array.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Inst, Op, Program, Space, Type, Value, Values, Variable};

/// The rows and the columns of every matrix are a multiple of this, so any subgroup size divides its elements.
pub const GRANULARITY: u32 = 8;
/// The most rows or columns.
pub const MAX_DIMENSION: u32 = 256;

/// The size of a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    pub rows: u32,
    pub columns: u32,
}

impl Extent {
    /// The number of elements.
    pub fn elements(self) -> u32 {
        self.rows * self.columns
    }

    /// The extent with rows and columns exchanged.
    pub fn transposed(self) -> Extent {
        Extent {
            rows: self.columns,
            columns: self.rows,
        }
    }

    /// Whether a matrix may have this extent.
    pub fn is_allowed(self) -> bool {
        let is_allowed = |size: u32| size.is_multiple_of(GRANULARITY) && (1..=MAX_DIMENSION).contains(&size);
        is_allowed(self.rows) && is_allowed(self.columns)
    }

    /// The private memory that the matrix takes in each invocation.
    pub fn private_bytes(self, subgroup_size: u32) -> u32 {
        4 * self.elements() / subgroup_size
    }
}

/// How memory holds an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// Four bytes, in which a narrower type is held as in a private variable.
    Word,
    Byte,
    Short,
    Half,
}

impl Format {
    /// The bytes of an element.
    pub fn bytes(self) -> u32 {
        match self {
            Format::Word => 4,
            Format::Short | Format::Half => 2,
            Format::Byte => 1,
        }
    }
}

/// How a matrix lies in memory: as *lines*, which are its columns or its rows.
///
/// A place takes the arguments of an address, which are the same for the subgroup. Outside private memory the unsigned
/// `I32` stride between lines follows them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub space: Space,
    pub row_major: bool,
    pub format: Format,
    /// The bytes that the stride counts in.
    pub stride_unit: u8,
}

impl Place {
    /// A matrix in a private variable.
    pub fn private(variable: Variable) -> Place {
        Place {
            space: Space::Private(variable),
            row_major: false,
            format: Format::Word,
            stride_unit: 0,
        }
    }

    /// The variable, if the place is private.
    pub fn variable(self) -> Option<Variable> {
        match self.space {
            Space::Private(variable) => Some(variable),
            _ => None,
        }
    }

    fn arg_types(self) -> &'static [Type] {
        match self.space {
            Space::Private(_) => &[Type::I32],
            Space::Physical => &[Type::I64, Type::I32],
            Space::Buffer => &[Type::I32; 4],
            Space::Shared | Space::PushConstant | Space::Frame(_) => &[Type::I32; 2],
        }
    }
}

/// How the elements of a factor become what [`MatrixKind::MulAdd`] multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Widening {
    /// The bits of a bfloat16 to an `F32`.
    Bfloat,
    /// Each byte of an even column, and the byte to its right, to the halves of a word.
    ColumnPairs { signed: bool },
    /// Each byte of an even row, and the byte below it, to the halves of a word.
    RowPairs { signed: bool },
}

/// What a matrix instruction does. Its places are private unless stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixKind {
    /// Places: the target and the source, of which one may be in any memory.
    Copy,
    /// Places: the target and the source.
    Widen(Widening),
    /// Places: the result, A, B and perhaps C. B may be words in shared memory. `depth` is the columns of A.
    ///
    /// Each sum starts from C or zero, and takes its products in order. Floats are fused in 32 bits, and the sum is
    /// rounded to `ty`. With `I32` the factors are pairs from [`Widening`], and the sum wraps.
    MulAdd { depth: u32, ty: Type },
    /// Place: the source. One more argument: an `I32` position, which may differ between invocations. The result is
    /// the element there.
    Element,
}

/// An instruction on matrices. Its arguments are those of its places, in order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MatrixInst {
    pub kind: MatrixKind,
    /// That of the first place.
    pub extent: Extent,
    pub places: SmallVec<[Place; 4]>,
}

/// A place with its arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located {
    pub place: Place,
    pub extent: Extent,
    pub args: Values,
}

impl MatrixInst {
    /// The indices of the factors among the places of a product.
    pub const A: usize = 1;
    pub const B: usize = 2;

    /// The place that is written, which is the first.
    pub fn target(&self) -> Option<Place> {
        (self.kind != MatrixKind::Element).then(|| self.places[0])
    }

    /// The indices of the places that are read.
    pub fn sources(&self) -> Range<usize> {
        usize::from(self.target().is_some())..self.places.len()
    }

    /// Whether this copies one private matrix to another as it is.
    pub fn is_move(&self) -> bool {
        let is_plain = |place: &Place| place.variable().is_some() && !place.row_major;
        self.kind == MatrixKind::Copy && self.places.iter().all(is_plain)
    }

    /// Whether this reads a buffer or a device address.
    pub fn loads_from_device(&self) -> bool {
        self.sources()
            .any(|index| matches!(self.places[index].space, Space::Buffer | Space::Physical))
    }

    /// Whether the target may be the source with this index.
    pub fn may_overwrite(&self, source: usize) -> bool {
        self.is_move() || source > Self::B
    }

    /// The place with this index, given the instruction's arguments.
    pub fn located(&self, args: &[Value], index: usize) -> Located {
        Located {
            place: self.places[index],
            extent: self.extent_of(index),
            args: args[self.arg_range(index)].into(),
        }
    }

    /// Puts another place at this index, and its arguments among `args`.
    pub fn relocate(&mut self, args: &mut Values, index: usize, to: &Located) {
        let range = self.arg_range(index);
        *args = [&args[..range.start], &to.args[..], &args[range.end..]].concat().into();
        self.places[index] = to.place;
    }

    /// The work for one invocation in a subgroup of the default size, where an addition is 1.
    pub fn cost(&self) -> u64 {
        const SUBGROUP_SIZE: u32 = 16;
        let own_elements = u64::from(self.extent.elements() / SUBGROUP_SIZE);
        match self.kind {
            MatrixKind::MulAdd { depth, .. } => own_elements * u64::from(depth),
            MatrixKind::Copy | MatrixKind::Widen(_) => own_elements,
            MatrixKind::Element => 8,
        }
    }

    fn extent_of(&self, index: usize) -> Extent {
        let Extent { rows, columns } = self.extent;
        match (self.kind, index) {
            (MatrixKind::MulAdd { depth, .. }, Self::A) => Extent { rows, columns: depth },
            (MatrixKind::MulAdd { depth, .. }, Self::B) => Extent { rows: depth, columns },
            _ => self.extent,
        }
    }

    fn arg_range(&self, index: usize) -> Range<usize> {
        let count = |place: &Place| place.arg_types().len();
        let start = self.places[..index].iter().map(count).sum();
        start..start + count(&self.places[index])
    }

    /// Whether the instruction may take and give values of these types, and its matrices fit their variables.
    pub(super) fn fits(&self, program: &Program, args: &[Type], results: &[Type]) -> bool {
        let has_room = |index: usize| {
            let extent = self.extent_of(index);
            let holds = |variable: Variable| {
                let size = program.variables.get(variable.index()).map_or(0, |data| data.size);
                program.subgroup_size > 0 && size >= extent.private_bytes(program.subgroup_size)
            };
            extent.is_allowed() && self.places[index].variable().is_none_or(holds)
        };
        let is_element = self.kind == MatrixKind::Element;
        let of_places = self.places.iter().flat_map(|place| place.arg_types());
        let expected = of_places.copied().chain(is_element.then_some(Type::I32));
        (0..self.places.len()).all(has_room)
            && expected.eq(args.iter().copied())
            && results.len() == usize::from(is_element)
    }
}

impl Inst {
    /// The matrix instruction, if this is one.
    pub fn matrix(&self) -> Option<&MatrixInst> {
        match &self.op {
            Op::Matrix(matrix) => Some(matrix),
            _ => None,
        }
    }

    /// The places of a matrix instruction. Any other has none.
    pub fn matrix_places(&self) -> &[Place] {
        self.matrix().map_or(&[], |matrix| &matrix.places)
    }

    /// The private variables that a matrix instruction reads or writes.
    pub fn matrix_variables(&self) -> impl Iterator<Item = Variable> {
        self.matrix_places().iter().filter_map(|place| place.variable())
    }

    /// The private variables that the instruction reads or writes.
    pub fn variables(&self) -> impl Iterator<Item = Variable> {
        let of_scalar = match self.op {
            Op::Load(Space::Private(variable)) | Op::Store(Space::Private(variable)) => Some(variable),
            _ => None,
        };
        of_scalar.into_iter().chain(self.matrix_variables())
    }

    /// The memory that a store or a matrix instruction writes.
    pub fn written_space(&self) -> Option<Space> {
        match self.op {
            Op::Store(space) => Some(space),
            _ => Some(self.matrix()?.target()?.space),
        }
    }
}
