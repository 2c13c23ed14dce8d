//! Leaves out the rounding between the steps of a calculation in halves.
//!
//! Halves are computed as floats, and rounding takes longer than the operation itself. SPIR-V's `AllowContract`, which
//! Vulkan assumes without `NoContraction`, lets a result keep more bits for the operation that uses it.
//!
//! A sum or product stays unrounded if it feeds nothing but other sums and products, perhaps through *carriers*:
//! selects, negations, and the results and parameters of constructs. A carrier with any other use rounds what it
//! carries. So no use sees a value unrounded that another sees rounded.

use crate::ir::{BinaryOp, Block, Exit, Flags, Inst, Node, Op, Program, Rounding, Type, UnaryOp, Value};

pub(super) fn run(program: &mut Program) {
    let mut has_halves = false;
    program
        .body
        .for_each_inst(&mut |inst| has_halves |= may_stay_unrounded(program, inst));
    if !has_halves {
        return;
    }
    let mut flow = Flow {
        needs_rounding: vec![false; program.value_count()],
        carriers: vec![Vec::new(); program.value_count()],
        results: Vec::new(),
        targets: vec![[&[], &[]]; program.label_count()],
    };
    flow.block(program, &program.body, &[]);
    let fates = flow.fates();
    let mut body = std::mem::take(&mut program.body);
    rewrite(program, &mut body, &fates, Vec::new());
    program.body = body;
}

fn may_stay_unrounded(program: &Program, inst: &Inst) -> bool {
    let is_sum_or_product = matches!(
        inst.op,
        Op::Binary(BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul) | Op::Fma
    );
    is_sum_or_product && inst.flags.is_empty() && program.ty(inst.results[0]) == Type::F16
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Unchanged,
    /// It may hold more bits than a half.
    Unrounded,
    /// A carrier that may be given more bits than a half, and has to round them.
    Rounds,
}

/// Where halves go.
struct Flow<'a> {
    /// By value: whether it has a use that is no sum, product or carrier.
    needs_rounding: Vec<bool>,
    /// By value: the carriers that it is passed to.
    carriers: Vec<Vec<Value>>,
    /// The results of sums and products.
    results: Vec<Value>,
    /// By label: what receives the arguments of `Break` and of `Continue`.
    targets: Vec<[&'a [Value]; 2]>,
}

impl<'a> Flow<'a> {
    fn pass(&mut self, args: &[Value], receivers: &[Value]) {
        for (arg, &receiver) in args.iter().zip(receivers) {
            self.carriers[arg.index()].push(receiver);
        }
    }

    fn block(&mut self, program: &Program, block: &'a Block, yielded: &[Value]) {
        for node in &block.nodes {
            match node {
                Node::Inst(inst) => self.inst(program, inst),
                Node::If(_) => {}
                Node::Scope(node) => self.targets[node.label.index()] = [&node.results, &[]],
                Node::Loop(node) => {
                    self.targets[node.label.index()] = [&node.results, &node.params];
                    self.pass(&node.initial, &node.params);
                }
            }
            node.blocks()
                .for_each(|inner| self.block(program, inner, node.results()));
        }
        match &block.exit {
            Exit::Yield(args) => self.pass(args, yielded),
            Exit::Break(label, args) => self.pass(args, self.targets[label.index()][0]),
            Exit::Continue(label, args) => self.pass(args, self.targets[label.index()][1]),
            Exit::Return => {}
        }
    }

    fn inst(&mut self, program: &Program, inst: &Inst) {
        match inst.op {
            _ if may_stay_unrounded(program, inst) => self.results.push(inst.results[0]),
            Op::Select => self.pass(&inst.args[1..], &[inst.results[0]; 2]),
            Op::Unary(UnaryOp::FNeg) => self.pass(&inst.args, &inst.results),
            _ => inst.args.iter().for_each(|arg| self.needs_rounding[arg.index()] = true),
        }
    }

    fn fates(self) -> Vec<Fate> {
        let mut fates = vec![Fate::Unchanged; self.carriers.len()];
        let mut reached = self.results;
        reached.retain(|result| !self.needs_rounding[result.index()]);
        while let Some(value) = reached.pop() {
            if self.needs_rounding[value.index()] {
                fates[value.index()] = Fate::Rounds;
            } else if fates[value.index()] == Fate::Unchanged {
                fates[value.index()] = Fate::Unrounded;
                reached.extend(&self.carriers[value.index()]);
            }
        }
        fates
    }
}

/// Renames those of some new values that have to be rounded, and gives the instructions that round them.
fn roundings(program: &mut Program, values: &mut [Value], fates: &[Fate]) -> Vec<Inst> {
    let round = |value: &mut Value| {
        let rounded = std::mem::replace(value, program.new_value(Type::F16));
        Inst::new(Op::FConvert(Rounding::NearestEven), &[*value], &[rounded])
    };
    let must_round = |value: &&mut Value| fates[value.index()] == Fate::Rounds;
    values.iter_mut().filter(must_round).map(round).collect()
}

/// The block is to start with the instructions `first`.
fn rewrite(program: &mut Program, block: &mut Block, fates: &[Fate], first: Vec<Inst>) {
    let mut added: Vec<(usize, Inst)> = first.into_iter().map(|inst| (0, inst)).collect();
    for (index, node) in block.nodes.iter_mut().enumerate() {
        let mut of_params = Vec::new();
        match node {
            Node::Inst(inst) if may_stay_unrounded(program, inst) => {
                let is_unrounded = fates[inst.results[0].index()] == Fate::Unrounded;
                inst.flags.set(Flags::UNROUNDED, is_unrounded);
            }
            Node::Loop(node) => of_params = roundings(program, &mut node.params, fates),
            _ => {}
        }
        for inner in node.blocks_mut() {
            rewrite(program, inner, fates, std::mem::take(&mut of_params));
        }
        let of_results = roundings(program, node.results_mut(), fates);
        added.extend(of_results.into_iter().map(|inst| (index + 1, inst)));
    }
    super::insert(block, added);
}
