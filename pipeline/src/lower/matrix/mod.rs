//! Cooperative matrices; see [`compiler::ir::matrix`].
//!
//! Private memory is interleaved by words, so a matrix there is a plain array of columns. Each instruction becomes a few
//! small loops over such arrays, which pay no heed to the invocation that an element belongs to.

mod copy;
mod product;
mod view;

use compiler::ir::matrix::{Extent, Format, Located, MatrixInst, MatrixKind};
use compiler::ir::{Inst, Space, Value};
use reactor::{Int, Long, if_else_cold, lanes};

use self::view::{View, steps};
use super::emitter::Emitter;
use super::memory::MARGIN;
use super::value::{Val, first_lane, is_full, register_type};

/// An instruction that costs more than this polls the stop flag, since a short loop around it does not.
const LONG_COST: u64 = 1 << 12;

/// The bytes from the first element of a matrix to the end of its last.
fn reach(at: &Located, stride: Long) -> Long {
    let Extent { rows, columns } = at.extent;
    let (lines, length) = if at.place.row_major {
        (rows, columns)
    } else {
        (columns, rows)
    };
    stride * (lines - 1) + length * at.place.format.bytes()
}

impl Emitter<'_> {
    pub(super) fn matrix(&mut self, inst: &Inst, matrix: &MatrixInst) {
        if matrix.cost() > LONG_COST {
            self.stop_if_asked();
        }
        let places: Vec<Located> = (0..matrix.places.len())
            .map(|index| matrix.located(&inst.args, index))
            .collect();
        let views: Vec<View> = places.iter().map(|at| self.view(at)).collect();
        match matrix.kind {
            MatrixKind::Copy if matrix.is_move() => self.move_matrix(views[0], views[1], matrix.extent),
            MatrixKind::Copy => self.transfer(&places, [views[0], views[1]]),
            MatrixKind::Widen(widening) => copy::widen(views[0], views[1], matrix.extent, widening),
            MatrixKind::MulAdd { depth, ty } => {
                let register_lanes = self.backend.preferred_lanes().min(lanes());
                product::Product::new(matrix.extent, depth, ty, register_lanes).emit(&views);
            }
            MatrixKind::Element => self.element(inst, views[0], matrix.extent),
        }
    }

    /// An argument that is the same for the subgroup, whether or not the analysis can tell.
    fn common(&self, value: Value) -> Val {
        self.get(value).extract(first_lane(self.mask))
    }

    /// The address and the size of the buffer that a matrix is in.
    fn buffer_of(&self, at: &Located, writes: bool) -> (Long, Int) {
        let [resource, element] = [0, 1].map(|index| self.common(at.args[index]).int());
        self.prologue.sets.buffer(resource, element, writes)
    }

    /// Where a matrix is. In a buffer that is an offset, which is still to be checked.
    fn view(&self, at: &Located) -> View {
        let place = at.place;
        let offset = self.common(at.args[place.space.address_args() - 1]);
        let given_stride = || self.common(at.args[at.args.len() - 1]).int().extend_u() * u32::from(place.stride_unit);
        let (start, stride) = match place.space {
            Space::Private(variable) => {
                let size = self.program.variables[variable.index()].size;
                let offset = offset.int().min_u(size - at.extent.private_bytes(lanes() as u32));
                let start = self.prologue.variable(self.private, variable) + offset.extend_u() * lanes();
                let length = if place.row_major {
                    at.extent.columns
                } else {
                    at.extent.rows
                };
                (start, Long::from(length * Format::Word.bytes()))
            }
            Space::Shared => {
                // A matrix may reach into the margin. Beyond that, all its lines are the first bytes.
                let (offset, stride) = (offset.int().extend_u(), given_stride());
                let fits = (offset + reach(at, stride)).le_u(self.program.shared_size + MARGIN as u32);
                let start = self.prologue.shared + fits.select(offset, 0);
                let always_fits = reach(at, stride).le_u(MARGIN as u32).as_constant() == Some(true);
                (start, if always_fits { stride } else { fits.select(stride, 0) })
            }
            Space::Physical => (offset.long(), given_stride()),
            Space::Buffer => (offset.int().extend_u(), given_stride()),
            Space::PushConstant | Space::Frame(_) => unreachable!("the reader puts no matrix there"),
        };
        View {
            start,
            stride,
            format: place.format,
            row_major: place.row_major,
        }
    }

    /// A copy between private variables, in which each running invocation takes its own elements.
    fn move_matrix(&self, target: View, source: View, extent: Extent) {
        let vector = 4 * lanes() as u32;
        let bytes = 4 * extent.elements();
        let run = vector << (bytes / vector).trailing_zeros().min(2);
        steps(bytes, run, |first| {
            for offset in (0..run).step_by(vector as usize) {
                let [to, from] = [target, source].map(|view| view.start.at(first).at(offset).consecutive());
                let words: Int = from.load();
                to.store(match is_full(self.mask) {
                    true => words,
                    false => self.mask.select(words, to.load::<Int>()),
                });
            }
        });
    }

    /// A load, a store or a transposition.
    fn transfer(&self, places: &[Located], views: [View; 2]) {
        let extent = places[0].extent;
        let mut views = views;
        let mut limits = [None; 2];
        let mut needs_care = None;
        if let Some(side) = places.iter().position(|at| at.place.space == Space::Buffer) {
            let (address, size) = self.buffer_of(&places[side], side == 0);
            let end = views[side].start + reach(&places[side], views[side].stride);
            views[side].start += address;
            limits[side] = Some(address + size.extend_u());
            needs_care = Some(size.extend_u().lt_u(end));
        }
        let holes = self.holes(places[0].place.space);
        if let Some(holes) = holes {
            let is_sparse = holes.is_sparse(views[0].start);
            needs_care = Some(needs_care.map_or(is_sparse, |is_outside| is_outside | is_sparse));
        }
        let Some(needs_care) = needs_care else {
            return copy::copy(views[0], views[1], extent);
        };
        if_else_cold(
            needs_care,
            || copy::copy_within(views, limits, holes, extent),
            || copy::copy(views[0], views[1], extent),
        );
    }

    fn element(&mut self, inst: &Inst, source: View, extent: Extent) {
        let position = inst.args[inst.args.len() - 1];
        let address = match self.analysis.fact(position).pattern() {
            Some(pattern) if (0..).zip(pattern.iter()).all(|(lane, &at)| at == lane) => {
                let first = self.first(position).int().min_u(extent.elements() - lanes() as u32);
                source.start.at(first * 4).consecutive()
            }
            _ => source
                .start
                .at(self.get(position).int().min_u(extent.elements() - 1) * 4),
        };
        let ty = register_type(self.program.ty(inst.results[0]));
        self.set_loaded(inst.results[0], Val::from_words(ty, &[address.load()]));
    }
}
