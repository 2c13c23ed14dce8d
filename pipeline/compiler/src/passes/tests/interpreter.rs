//! Runs one invocation of a program, so that tests can compare what programs compute.

use rustc_hash::FxHashMap;

use crate::ir::fold::fold;
use crate::ir::{Block, Exit, Inst, Node, Op, Program, Space, Value};

/// Runs `program` with every buffer bound to `buffer`, and returns its words afterwards.
pub(crate) fn run(program: &Program, buffer: &[u32]) -> Vec<u32> {
    let mut machine = Machine {
        program,
        values: vec![0; program.value_count()],
        memory: FxHashMap::default(),
    };
    for (byte, at) in buffer.iter().flat_map(|word| word.to_le_bytes()).zip(0..) {
        machine.memory.insert((Space::Buffer, at), byte);
    }
    machine.block(&program.body);
    (0..buffer.len() as u64)
        .map(|index| machine.load(Space::Buffer, index * 4, 4) as u32)
        .collect()
}

struct Machine<'a> {
    program: &'a Program,
    values: Vec<u64>,
    memory: FxHashMap<(Space, u64), u8>,
}

impl Machine<'_> {
    fn get(&self, values: &[Value]) -> Vec<u64> {
        values
            .iter()
            .map(|&value| self.program.as_constant(value).unwrap_or(self.values[value.index()]))
            .collect()
    }

    fn set(&mut self, values: &[Value], bits: &[u64]) {
        assert_eq!(values.len(), bits.len());
        values
            .iter()
            .zip(bits)
            .for_each(|(&value, bits)| self.values[value.index()] = bits & self.program.ty(value).mask());
    }

    fn load(&self, space: Space, offset: u64, bytes: u32) -> u64 {
        let byte = |at| u64::from(*self.memory.get(&(space, offset + at)).unwrap_or(&0));
        (0..bytes.into()).rev().fold(0, |bits, at| bits << 8 | byte(at))
    }

    /// Where an access with these arguments starts in its memory.
    fn offset(&self, space: Space, args: &[u64]) -> u64 {
        let start = if space == Space::Buffer {
            self.program.resources[args[0] as usize].start
        } else {
            0
        };
        args[space.address_args() - 1] + u64::from(start)
    }

    fn inst(&mut self, inst: &Inst) {
        let args = self.get(&inst.args);
        let ty = |values: &[Value]| self.program.ty(values[values.len() - 1]);
        let result = match inst.op {
            Op::Load(space) => self.load(space, self.offset(space, &args), ty(&inst.results).bytes()),
            Op::Store(space) => {
                let bytes = args[args.len() - 1]
                    .to_le_bytes()
                    .into_iter()
                    .take(ty(&inst.args).bytes() as usize);
                let start = self.offset(space, &args);
                return self.memory.extend((start..).map(|at| (space, at)).zip(bytes));
            }
            ref op => {
                fold(op, ty(&inst.args[..1]), &args, ty(&inst.results)).expect("arithmetic with a defined result")
            }
        };
        self.set(&inst.results, &[result]);
    }

    fn block<'b>(&mut self, block: &'b Block) -> &'b Exit {
        for node in &block.nodes {
            let (exit, label) = match node {
                Node::Inst(inst) => {
                    self.inst(inst);
                    continue;
                }
                Node::If(node) => (
                    self.block(if self.get(&[node.condition]) == [1] {
                        &node.then
                    } else {
                        &node.otherwise
                    }),
                    None,
                ),
                Node::Scope(node) => (self.block(&node.body), Some(node.label)),
                Node::Loop(node) => {
                    let mut params = self.get(&node.initial);
                    let exit = (1..).find_map(|trips| {
                        assert!(
                            trips <= node.max_trips.unwrap_or(100_000),
                            "the loop runs longer than it may"
                        );
                        self.set(&node.params, &params);
                        match self.block(&node.body) {
                            Exit::Continue(label, args) if *label == node.label => params = self.get(args),
                            exit => return Some(exit),
                        }
                        None
                    });
                    (exit.unwrap(), Some(node.label))
                }
            };
            match exit {
                Exit::Yield(args) => self.set(node.results(), &self.get(args)),
                Exit::Break(target, args) if Some(*target) == label => self.set(node.results(), &self.get(args)),
                _ => return exit,
            }
        }
        &block.exit
    }
}
