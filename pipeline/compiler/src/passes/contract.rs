//! Fuses products into the sums that use them, and leaves the products for `dead_code`.
//!
//! A product that is also used in another way is not fused: the shader would see it both rounded and unrounded, and
//! `x - floor(x)` could come out negative.

use crate::ir::{BinaryOp, Block, Flags, Inst, Node, Op, Program, UnaryOp, Value};

pub(super) fn run(program: &mut Program) {
    let mut factors = vec![None; program.value_count()];
    program.body.for_each_inst(&mut |inst| {
        if inst.op == Op::Binary(BinaryOp::FMul) && may_fuse(inst) {
            factors[inst.results[0].index()] = Some((inst.args[0], inst.args[1]));
        }
    });
    program.body.for_each_block(&mut |block| {
        let others = block
            .nodes
            .iter()
            .filter(|node| !matches!(node, Node::Inst(inst) if is_sum(inst)));
        others
            .flat_map(Node::args)
            .chain(block.exit.args())
            .for_each(|value| factors[value.index()] = None);
    });
    let mut body = std::mem::take(&mut program.body);
    visit(program, &mut body, &factors);
    program.body = body;
}

fn may_fuse(inst: &Inst) -> bool {
    !inst.flags.intersects(Flags::EXACT | Flags::PRESERVE_SPECIALS)
}

fn is_sum(inst: &Inst) -> bool {
    matches!(inst.op, Op::Binary(BinaryOp::FAdd | BinaryOp::FSub)) && may_fuse(inst) && inst.args[0] != inst.args[1]
}

fn visit(program: &mut Program, block: &mut Block, factors: &[Option<(Value, Value)>]) {
    let mut added = Vec::new();
    for (index, node) in block.nodes.iter_mut().enumerate() {
        node.blocks_mut().for_each(|inner| visit(program, inner, factors));
        let Node::Inst(inst) = node else { continue };
        if !is_sum(inst) {
            continue;
        }
        let subtracts = inst.op == Op::Binary(BinaryOp::FSub);
        let mut signed = |value: Value| {
            let ty = program.ty(value);
            match program.as_constant(value) {
                _ if !subtracts => value,
                Some(bits) => program.constant(ty, bits ^ 1 << (ty.bits() - 1)),
                None => {
                    let negated = program.new_value(ty);
                    added.push((index, Inst::new(Op::Unary(UnaryOp::FNeg), &[value], &[negated])));
                    negated
                }
            }
        };
        let left = inst.args[0];
        let right = inst.args[1];
        let args = match (factors[left.index()], factors[right.index()]) {
            (_, Some((a, b))) => [a, signed(b), left],
            (Some((a, b)), _) => [a, b, signed(right)],
            _ => continue,
        };
        (inst.op, inst.args) = (Op::Fma, args[..].into());
    }
    super::insert(block, added);
}
