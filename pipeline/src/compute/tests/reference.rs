//! Runs the generator's programs on the host, with the invocations of a workgroup in step.

use compiler::ir::analysis::ExitTarget;
use compiler::ir::*;

pub struct Workgroup<'a> {
    pub program: &'a Program,
    pub size: [u32; 3],
    pub id: u32,
    pub count: u32,
    pub buffers: &'a mut [Vec<u8>; 3],
}

/// An invocation that has taken an exit, with the values that it carries.
type Left = (usize, ExitTarget, Vec<u32>);

struct State<'a> {
    group: Workgroup<'a>,
    values: Vec<Vec<u32>>,
    /// By invocation and variable.
    private: Vec<Vec<Vec<u8>>>,
    shared: Vec<u8>,
}

impl Workgroup<'_> {
    pub fn run(self) {
        let program = self.program;
        let invocations = self.size.iter().product::<u32>() as usize;
        let constants =
            (0..program.value_count() as u32).map(|value| program.as_constant(Value(value)).unwrap_or(0) as u32);
        let mut state = State {
            values: vec![constants.collect(); invocations],
            private: vec![program.variables.iter().map(|it| vec![0; it.size as usize]).collect(); invocations],
            shared: vec![0; program.shared_size as usize],
            group: self,
        };
        state.block(&program.body, (0..invocations).collect());
    }
}

impl State<'_> {
    fn read(&self, lane: usize, values: &[Value]) -> Vec<u32> {
        values.iter().map(|value| self.values[lane][value.index()]).collect()
    }

    /// Takes those that left for `target` out of `left`, and gives them their values.
    fn arrive(&mut self, left: &mut Vec<Left>, target: ExitTarget, values: &[Value]) -> Vec<usize> {
        let arrive = |(lane, _, args): Left| {
            values
                .iter()
                .zip(args)
                .for_each(|(value, arg)| self.values[lane][value.index()] = arg);
            lane
        };
        left.extract_if(.., |each| each.1 == target).map(arrive).collect()
    }

    fn block(&mut self, block: &Block, mut active: Vec<usize>) -> Vec<Left> {
        let mut left = Vec::new();
        for node in &block.nodes {
            match node {
                Node::Inst(inst) => active.iter().for_each(|&lane| self.inst(inst, lane)),
                Node::If(node) => {
                    let (then, otherwise) = active
                        .iter()
                        .partition(|&&lane| self.values[lane][node.condition.index()] != 0);
                    left.extend([self.block(&node.then, then), self.block(&node.otherwise, otherwise)].concat());
                    active = self.arrive(&mut left, ExitTarget::Branch, &node.results);
                }
                Node::Scope(node) => {
                    left.extend(self.block(&node.body, active));
                    active = self.arrive(&mut left, ExitTarget::Branch, &node.results);
                    active.extend(self.arrive(&mut left, ExitTarget::Break(node.label), &node.results));
                }
                Node::Loop(node) => {
                    let next = ExitTarget::Continue(node.label);
                    left.extend(active.iter().map(|&lane| (lane, next, self.read(lane, &node.initial))));
                    while let running = self.arrive(&mut left, next, &node.params)
                        && !running.is_empty()
                    {
                        left.extend(self.block(&node.body, running));
                    }
                    active = self.arrive(&mut left, ExitTarget::Break(node.label), &node.results);
                }
            }
        }
        let target = match block.exit {
            Exit::Yield(_) => ExitTarget::Branch,
            Exit::Break(label, _) => ExitTarget::Break(label),
            Exit::Continue(label, _) => ExitTarget::Continue(label),
            Exit::Return => ExitTarget::Return,
        };
        left.extend(
            active
                .iter()
                .map(|&lane| (lane, target, self.read(lane, block.exit.args()))),
        );
        left
    }

    fn inst(&mut self, inst: &Inst, lane: usize) {
        let args = self.read(lane, &inst.args);
        let program = self.group.program;
        let [width, height, _] = self.group.size;
        let ty = inst
            .results
            .first()
            .or(inst.args.last())
            .map_or(Type::I32, |&value| program.ty(value));
        let result = match inst.op {
            Op::Binary(op) => binary(op, args[0], args[1]),
            Op::Compare(CompareOp::ULt) => (args[0] < args[1]).into(),
            Op::Compare(CompareOp::ULe) => (args[0] <= args[1]).into(),
            Op::Compare(op) => ((args[0] == args[1]) == (op == CompareOp::IEq)).into(),
            Op::UConvert => args[0] & ty.mask() as u32,
            Op::System(SystemValue::LocalInvocationId(axis)) => {
                let index = lane as u32;
                [index % width, index / width % height, index / width / height][usize::from(axis)]
            }
            Op::System(SystemValue::LocalInvocationIndex) => lane as u32,
            Op::System(SystemValue::WorkgroupId(_)) => self.group.id,
            Op::System(_) => self.group.count,
            Op::Load(space) | Op::Store(space) | Op::Atomic(space, _) => {
                let memory = match space {
                    Space::Buffer => &mut self.group.buffers[args[0] as usize],
                    Space::Shared => &mut self.shared,
                    Space::Private(variable) => &mut self.private[lane][variable.index()],
                    _ => unreachable!("the generator has no other space"),
                };
                let start = args[space.address_args() - 1] as usize;
                let bytes = memory.get_mut(start..start + ty.bytes() as usize).unwrap_or_default();
                let old = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
                let new = match inst.op {
                    Op::Load(_) => old,
                    Op::Store(_) => args[args.len() - 1],
                    _ => old.wrapping_add(args[args.len() - 1]),
                };
                bytes.copy_from_slice(&new.to_le_bytes()[..bytes.len()]);
                old
            }
            _ => 0,
        };
        inst.results
            .iter()
            .for_each(|value| self.values[lane][value.index()] = result);
    }
}

fn binary(op: BinaryOp, a: u32, b: u32) -> u32 {
    match op {
        BinaryOp::IAdd => a.wrapping_add(b),
        BinaryOp::ISub => a.wrapping_sub(b),
        BinaryOp::IMul => a.wrapping_mul(b),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a.wrapping_shl(b),
        BinaryOp::UShr => a.wrapping_shr(b),
        BinaryOp::UDiv => a / b.max(1),
        BinaryOp::URem => a % b.max(1),
        _ => a.min(b),
    }
}
