//! Where a block divides several values by one, as in `v / length`, divides once and multiplies. Vulkan allows a
//! quotient 2.5 ULP of error, and two roundings stay within 1.5.

use rustc_hash::FxHashMap;

use super::fold::from_float;
use crate::ir::{BinaryOp, Block, Inst, Node, Op, Program, Type, Value};

pub(super) fn run(program: &mut Program) {
    let mut body = std::mem::take(&mut program.body);
    visit(program, &mut body);
    program.body = body;
}

fn divisor(program: &Program, node: &Node) -> Option<Value> {
    let Node::Inst(inst) = node else { return None };
    let divides = inst.op == Op::Binary(BinaryOp::FDiv) && inst.flags.is_empty();
    divides
        .then(|| inst.args[1])
        .filter(|&value| program.ty(value) == Type::F32 && program.as_constant(value).is_none())
}

fn visit(program: &mut Program, block: &mut Block) {
    let mut divisors: FxHashMap<Value, (u32, Option<Value>)> = FxHashMap::default();
    for node in &mut block.nodes {
        node.blocks_mut().for_each(|inner| visit(program, inner));
        divisor(program, node).into_iter().for_each(|value| divisors.entry(value).or_default().0 += 1);
    }
    let mut added = Vec::new();
    for (index, node) in block.nodes.iter_mut().enumerate() {
        if let Some(value) = divisor(program, node)
            && let Some((2.., reciprocal)) = divisors.get_mut(&value)
            && let Node::Inst(inst) = node
        {
            inst.args[1] = *reciprocal.get_or_insert_with(|| {
                let (one, result) =
                    (program.constant(Type::F32, from_float(Type::F32, 1.0)), program.new_value(Type::F32));
                added.push((index, Inst::new(inst.op.clone(), &[one, value], &[result])));
                result
            });
            inst.op = Op::Binary(BinaryOp::FMul);
        }
    }
    super::insert(block, added);
}
