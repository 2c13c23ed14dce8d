//! Has matrix instructions write where their result is copied to, and removes those whose result nothing reads.
//!
//! Both need to know every reader of a result. That is so for a *temporary*: a variable that only matrix instructions
//! access, where each that reads follows one in its own block that wrote all of it.

use rustc_hash::FxHashMap;

use crate::ir::matrix::{Located, MatrixInst};
use crate::ir::{Block, Inst, Node, Op, Program, Space, Variable};

/// The most nodes that a write moves ahead, which keeps the pass linear.
const MAX_DISTANCE: usize = 256;

/// How a variable is used.
#[derive(Clone, Copy, Default)]
struct Uses {
    is_read: bool,
    /// It is no temporary.
    escapes: bool,
    /// The block that wrote it last, in program order.
    written_in: Option<*const Block>,
}

pub(super) fn run(program: &mut Program) {
    let mut uses = vec![Uses::default(); program.variables.len()];
    survey(program, &program.body, &mut uses);
    rewrite(&mut program.body, &uses);
}

fn survey(program: &Program, block: &Block, uses: &mut [Uses]) {
    for node in &block.nodes {
        match node {
            Node::Inst(inst) => survey_inst(program, inst, block, uses),
            _ => node.blocks().for_each(|inner| survey(program, inner, uses)),
        }
    }
}

fn survey_inst(program: &Program, inst: &Inst, block: *const Block, uses: &mut [Uses]) {
    let Some(matrix) = inst.matrix() else {
        for variable in inst.variables() {
            uses[variable.index()].is_read |= !inst.results.is_empty();
            uses[variable.index()].escapes = true;
        }
        return;
    };
    let is_whole = |variable: Variable, index: usize| {
        let bytes = matrix
            .located(&inst.args, index)
            .extent
            .private_bytes(program.subgroup_size);
        bytes == program.variables[variable.index()].size
    };
    for (index, variable) in read_variables(matrix) {
        let uses = &mut uses[variable.index()];
        uses.is_read = true;
        uses.escapes |= uses.written_in != Some(block) || !is_whole(variable, index);
    }
    if let Some(Space::Private(variable)) = inst.written_space() {
        uses[variable.index()].written_in = Some(block);
        uses[variable.index()].escapes |= !is_whole(variable, 0);
    }
}

/// The private sources of an instruction, with their indices.
fn read_variables(matrix: &MatrixInst) -> impl Iterator<Item = (usize, Variable)> {
    let variable = |index: usize| Some((index, matrix.places[index].variable()?));
    matrix.sources().filter_map(variable)
}

/// Walks back from the end of a block. A node that is removed becomes `None`.
fn rewrite(block: &mut Block, uses: &[Uses]) {
    let mut nodes: Vec<Option<Node>> = block.nodes.drain(..).map(Some).collect();
    // For each variable, the positions of the nodes that read what it holds here.
    let mut readers: FxHashMap<Variable, Vec<usize>> = FxHashMap::default();
    for position in (0..nodes.len()).rev() {
        let (current, later) = nodes[position..].split_at_mut(1);
        let Some(node) = &mut current[0] else { continue };
        node.blocks_mut().for_each(|inner| rewrite(inner, uses));
        let Node::Inst(inst) = node else { continue };
        if let (Some(_), Some(Space::Private(variable))) = (inst.matrix(), inst.written_space()) {
            let Uses { is_read, escapes, .. } = uses[variable.index()];
            let readers = readers.remove(&variable).unwrap_or_default();
            if !is_read || !escapes && readers.is_empty() {
                current[0] = None;
                continue;
            }
            if let (&[reader], false) = (&readers[..], escapes) {
                take_over_move(inst, &mut later[..reader - position]);
            }
        }
        for (_, variable) in inst.matrix().into_iter().flat_map(read_variables) {
            readers.entry(variable).or_default().push(position);
        }
    }
    block.nodes.extend(nodes.into_iter().flatten());
}

/// `later` are the nodes after `writer`, up to the only one that reads its result. If that is a move, and its target can
/// be written this early, `writer` does so in its place.
fn take_over_move(writer: &mut Inst, later: &mut [Option<Node>]) {
    let (Op::Matrix(matrix), [between @ .., reader]) = (&mut writer.op, later) else {
        return;
    };
    let Some(target) = reader.as_ref().and_then(target_of_move) else {
        return;
    };
    let spoils_source = |index: usize| matrix.places[index].space == target.place.space && !matrix.may_overwrite(index);
    let is_in_the_way = |node: &Node| match node {
        Node::Inst(inst) => {
            inst.variables()
                .any(|variable| Some(variable) == target.place.variable())
                || inst.results.iter().any(|result| target.args.contains(result))
        }
        _ => true,
    };
    if between.len() > MAX_DISTANCE
        || matrix.sources().any(spoils_source)
        || between.iter().flatten().any(is_in_the_way)
    {
        return;
    }
    matrix.relocate(&mut writer.args, 0, &target);
    *reader = None;
}

fn target_of_move(node: &Node) -> Option<Located> {
    let Node::Inst(inst) = node else { return None };
    let matrix = inst.matrix().filter(|matrix| matrix.is_move())?;
    Some(matrix.located(&inst.args, 0))
}
