//! Loads and stores of matrices.
//!
//! One is a single instruction of the IR, except in two cases, in which each invocation accesses scalars. The sanitizer
//! has to see each of those. And in shared memory without a layout an 8 or 16-bit scalar has a word to itself, so
//! elements of another type have to be cut out of such scalars, or pieced together from them.

use std::rc::Rc;

use spirv::CooperativeMatrixLayout as Layout;

use super::Matrix;
use crate::ir::matrix::{Format, MatrixKind, Place};
use crate::ir::probe::Action;
use crate::ir::{BinaryOp, Flags, Space, Type};
use crate::spirv::error::{Error, Result, require};
use crate::spirv::reader::{Id, Instruction};
use crate::spirv::translate::Translator;
use crate::spirv::translate::arithmetic::recut;
use crate::spirv::translate::composite::pick;
use crate::spirv::translate::memory::Member;
use crate::spirv::translate::pointer::{Pointer, Root, narrowed};
use crate::spirv::translate::scalar::{Scalar, Scalars};

/// The memory that a matrix is loaded from or stored to.
struct Lines<'a> {
    first: Rc<Pointer<'a>>,
    space: Space,
    row_major: bool,
    stride: Scalar<'a>,
    /// The bytes of the pointee, which the stride counts.
    stride_unit: u32,
    /// The type that the memory has to be accessed as.
    scalar: Type,
    element: Type,
}

impl<'a> Lines<'a> {
    /// The place for a single instruction, if there is one.
    fn place(&self) -> Option<Place> {
        let has_word_each = self.first.layout.scalar_size(self.scalar) > self.scalar.bytes();
        let format = match self.element {
            element if has_word_each => (element == self.scalar).then_some(Format::Word)?,
            Type::I8 => Format::Byte,
            Type::I16 => Format::Short,
            Type::F16 => Format::Half,
            _ => Format::Word,
        };
        Some(Place {
            space: self.space,
            row_major: self.row_major,
            format,
            stride_unit: self.stride_unit.try_into().ok()?,
        })
    }

    fn args(&self) -> Scalars<'a> {
        self.first.address.iter().copied().chain([self.stride]).collect()
    }

    /// The bytes of a *run*: the fewest that are whole scalars and whole elements.
    fn run_bytes(&self) -> u32 {
        self.scalar.bytes().max(self.element.bytes())
    }

    fn elements_per_run(&self) -> u32 {
        self.run_bytes() / self.element.bytes()
    }

    /// Turns a row and a column into a line and a place along that, and back.
    fn oriented(&self, [first, second]: [Scalar<'a>; 2]) -> [Scalar<'a>; 2] {
        if self.row_major {
            [first, second]
        } else {
            [second, first]
        }
    }

    /// The pointer to a run of a line, and the scalars there.
    fn run(&self, line: Scalar<'a>, run: Scalar<'a>) -> (Pointer<'a>, Vec<Member>) {
        let size = self.first.layout.scalar_size(self.scalar);
        let count = self.run_bytes() / self.scalar.bytes();
        let pointees = line.resize(Type::I64, false) * self.stride.resize(Type::I64, false);
        let mut pointer = (*self.first).clone();
        pointer.enter_element(pointees, self.stride_unit, 0);
        pointer.enter_element(run, count * size, 0);
        if let (Space::Shared, Some(checked)) = (self.space, pointer.indices.last_mut()) {
            let along = run * i64::from(count * size) / i64::from(self.stride_unit);
            checked.index = checked.index.resize(Type::I64, true) + pointees + along.resize(Type::I64, false);
        }
        let members = (0..count)
            .map(|index| (index * size, self.scalar, pointer.flags))
            .collect();
        (pointer, members)
    }
}

impl<'a> Translator<'a> {
    pub(super) fn load_matrix(&mut self, instruction: &Instruction) -> Result<()> {
        let matrix = self.matrix_result(instruction)?;
        let lines = self.lines(instruction.operands[0], &instruction.operands[1..], matrix)?;
        let Some(place) = lines.place().filter(|_| !self.request.options.check) else {
            return self.load_by_scalars(matrix, &lines);
        };
        let args = [&[self.emitter.int(0)][..], &lines.args()].concat();
        let places = [matrix.place(), place];
        self.emit_matrix(MatrixKind::Copy, matrix.extent, &places, &args, lines.first.flags)
    }

    pub(super) fn store_matrix(&mut self, operands: &[Id]) -> Result<()> {
        let matrix = self.matrix_value(operands[1])?;
        let lines = self.lines(operands[0], &operands[2..], matrix)?;
        require(
            !lines.first.flags.contains(Flags::READ_ONLY),
            "the pointer's storage class cannot be written",
        )?;
        let Some(place) = lines.place().filter(|_| !self.request.options.check) else {
            return self.store_by_scalars(matrix, &lines);
        };
        let args = [&lines.args()[..], &[self.emitter.int(0)]].concat();
        let places = [place, matrix.place()];
        self.emit_matrix(MatrixKind::Copy, matrix.extent, &places, &args, lines.first.flags)
    }

    /// `operands` are the layout, the stride and the memory operands.
    fn lines(&mut self, pointer: Id, operands: &[u32], matrix: Matrix) -> Result<Lines<'a>> {
        let first = self.accessed(pointer, operands.get(2))?;
        let (Root::Memory(space @ (Space::Shared | Space::Buffer | Space::Physical)), false) =
            (first.root, first.descriptors)
        else {
            return Err(Error::wrong_type(pointer, "a pointer into a buffer or shared memory"));
        };
        let layout = self.constant(operands[0])?;
        let row_major = match u32::try_from(layout).ok().and_then(Layout::from_u32) {
            Some(Layout::RowMajorKHR) => true,
            Some(Layout::ColumnMajorKHR) => false,
            _ => return Err(Error::unsupported("the matrix layout", layout)),
        };
        let stride = operands
            .get(1)
            .ok_or_else(|| Error::invalid("the matrix has no stride"))?;
        let stride = narrowed(self.integer(*stride)?, false);
        let (scalar, count) = match first.pointee.as_ref().map(|pointee| pointee.innermost().0) {
            None => (matrix.element, 1),
            Some(pointee) => match pointee.component() {
                Some((scalar, _)) if scalar != Type::Bool => (scalar, pointee.scalars),
                _ => return Err(Error::wrong_type(pointer, "a pointer to a number or a vector")),
            },
        };
        Ok(Lines {
            space,
            row_major,
            stride,
            stride_unit: count * first.layout.scalar_size(scalar),
            scalar: if first.layout.explicit { matrix.element } else { scalar },
            element: matrix.element,
            first,
        })
    }

    fn load_by_scalars(&mut self, matrix: Matrix, lines: &Lines<'a>) -> Result<()> {
        let per_run = i64::from(lines.elements_per_run());
        self.fill(matrix, |this, index| {
            let [line, along] = lines.oriented(this.coordinates(matrix.extent, index));
            let (pointer, members) = lines.run(line, along / per_run);
            this.check_access(&pointer, &members, Action::Read);
            let load = |&member: &Member| this.load_scalar(lines.space, &pointer.address, member);
            let scalars: Scalars = members.iter().map(load).collect();
            let elements = recut(&scalars, matrix.element)?;
            Ok(pick(&elements, along.binary(BinaryOp::URem, per_run)))
        })
    }

    /// Where a run is one element, each invocation stores those that it would load.
    fn store_by_scalars(&mut self, matrix: Matrix, lines: &Lines<'a>) -> Result<()> {
        let per_run = lines.elements_per_run();
        let runs = matrix.extent.elements() / per_run;
        let runs_down = i64::from(matrix.extent.rows / if lines.row_major { 1 } else { per_run });
        self.for_each_index(runs, |this, index| {
            let number = this.position(index, runs);
            let [line, run] = lines.oriented([number.binary(BinaryOp::URem, runs_down), number / runs_down]);
            let element = |within: u32| {
                let along = run * i64::from(per_run) + i64::from(within);
                this.element_at(matrix, lines.oriented([line, along]))
            };
            let elements: Scalars = (0..per_run).map(element).collect();
            let (pointer, members) = lines.run(line, run);
            this.check_access(&pointer, &members, Action::Write);
            for (member, scalar) in members.into_iter().zip(recut(&elements, lines.scalar)?) {
                this.store_scalar(lines.space, &pointer.address, member, scalar);
            }
            Ok(())
        })
    }
}
