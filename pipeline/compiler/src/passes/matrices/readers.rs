//! Has matrix instructions read the original in place of a copy, for as long as neither can have changed.

use crate::ir::matrix::{Format, Located, MatrixInst, MatrixKind, Place};
use crate::ir::{Block, Inst, Node, Op, Program, Space};

/// The most copies that are remembered, which keeps the pass linear.
const MAX_COPIES: usize = 64;

/// A private matrix that is known to equal another.
#[derive(Clone)]
struct Known {
    copy: Located,
    original: Located,
}

pub(super) fn run(program: &mut Program) {
    block(&mut program.body, Vec::new());
}

fn block(this: &mut Block, mut known: Vec<Known>) {
    for node in &mut this.nodes {
        if let Node::Inst(inst) = node {
            read_originals(inst, &known);
            forget_what_changes(inst, &mut known);
            if known.len() == MAX_COPIES {
                known.remove(0);
            }
            known.extend(copy_made_by(inst));
            continue;
        }
        if !known.is_empty() {
            node.for_each_inst(&mut |inst| forget_what_changes(inst, &mut known));
        }
        node.blocks_mut().for_each(|inner| block(inner, known.clone()));
    }
}

fn copy_made_by(inst: &Inst) -> Option<Known> {
    let matrix = inst.matrix().filter(|matrix| matrix.kind == MatrixKind::Copy)?;
    let [copy, original] = [0, 1].map(|index| matrix.located(&inst.args, index));
    let is_in_shared_words = original.place.space == Space::Shared && original.place.format == Format::Word;
    let is_usable = matrix.is_move() || is_in_shared_words;
    (is_usable && copy.place.space != original.place.space).then_some(Known { copy, original })
}

fn forget_what_changes(inst: &Inst, known: &mut Vec<Known>) {
    match inst.written_space() {
        Some(space) => known.retain(|each| each.copy.place.space != space && each.original.place.space != space),
        // After a barrier or an atomic, other invocations may have written.
        None if inst.op.has_effect() => known.retain(|each| each.original.place.space != Space::Shared),
        None => {}
    }
}

fn read_originals(inst: &mut Inst, known: &[Known]) {
    let Op::Matrix(matrix) = &mut inst.op else { return };
    for index in matrix.sources() {
        let read = matrix.located(&inst.args, index);
        let is_copy = |each: &&Known| each.copy.place.space == read.place.space && each.copy.args == read.args;
        let original = known.iter().find(is_copy).map(|each| &each.original);
        if let Some(source) = original.and_then(|original| stand_in(matrix, index, &read, original)) {
            matrix.relocate(&mut inst.args, index, &source);
        }
    }
}

/// What an instruction can read in place of `read`, its source with this index, which is a copy of `original`.
fn stand_in(matrix: &MatrixInst, index: usize, read: &Located, original: &Located) -> Option<Located> {
    if original.place.space == Space::Shared {
        let is_broadcast = matches!(matrix.kind, MatrixKind::MulAdd { .. }) && index == MatrixInst::B;
        return (is_broadcast && read.extent == original.extent).then(|| original.clone());
    }
    let is_written = matrix.target().is_some_and(|to| to.space == original.place.space);
    let is_safe = !is_written || matrix.may_overwrite(index);
    // A transposition reads the same words as rows.
    let place = Place {
        row_major: read.place.row_major,
        ..original.place
    };
    (is_safe && read.extent.elements() == original.extent.elements()).then(|| Located {
        place,
        ..original.clone()
    })
}
