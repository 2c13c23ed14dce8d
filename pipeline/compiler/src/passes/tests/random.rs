//! Random structured programs compute the same before and after optimisation.

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::interpreter;
use super::writer::{Writer, done, leave};
use crate::ir::BinaryOp::*;
use crate::ir::*;

const WORDS: u32 = 8;

struct Generator {
    rng: TestRng,
    /// Arrays of four integers. Only the first is indexed at run time.
    variables: Vec<Variable>,
    /// Values whose definitions dominate what is written next.
    values: Vec<Value>,
    labels: Vec<Label>,
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.rng.next_u32() as usize % bound
    }

    fn place(&mut self, writer: &mut Writer) -> (Variable, Value) {
        let variable = self.below(self.variables.len());
        let index = if variable == 0 && !self.values.is_empty() && self.below(3) == 0 {
            let index = self.below(self.values.len());
            writer.with(And, self.values[index], 3)
        } else {
            writer.int(self.below(2) as u32)
        };
        (self.variables[variable], index)
    }

    fn expression(&mut self, writer: &mut Writer, depth: u32) -> Value {
        match self.below(if depth == 0 { 5 } else { 10 }) {
            0 => writer.int([0, 1, 2, 3, 7, 16, 100, 1 << 31, u32::MAX][self.below(9)]),
            1 => writer.read(self.below(WORDS as usize) as u32, Type::I32),
            2 if !self.values.is_empty() => {
                let index = self.below(self.values.len());
                self.values[index]
            }
            2..5 => {
                let (variable, index) = self.place(writer);
                writer.load(variable, index)
            }
            5 => {
                let args = [
                    self.condition(writer),
                    self.expression(writer, 0),
                    self.expression(writer, 0),
                ];
                writer.value(Op::Select, &args, Type::I32)
            }
            _ => {
                let ops = [
                    IAdd, IAdd, ISub, IMul, UDiv, SDiv, URem, SRem, UMin, UMax, SMin, And, Or, Xor, Shl, UShr, SShr,
                ];
                let a = self.expression(writer, depth - 1);
                let b = self.expression(writer, depth - 1);
                writer.binary(ops[self.below(ops.len())], a, b)
            }
        }
    }

    fn condition(&mut self, writer: &mut Writer) -> Value {
        use CompareOp::*;
        let args = [self.expression(writer, 1), self.expression(writer, 0)];
        let holds = writer.value(
            Op::Compare([IEq, INe, ULt, ULe, SLt, SLe][self.below(6)]),
            &args,
            Type::Bool,
        );
        if self.below(4) == 0 {
            writer.value(Op::Unary(UnaryOp::Not), &[holds], Type::Bool)
        } else {
            holds
        }
    }

    fn block(&mut self, writer: &mut Writer, depth: u32, labels: &[Label]) -> Exit {
        let values = self.values.len();
        let outer = self.labels.len();
        self.labels.extend(labels);
        (0..self.below(4)).for_each(|_| self.statement(writer, depth));
        let exit = match self.below(30) {
            0 => Exit::Return,
            1..9 if !self.labels.is_empty() => {
                let index = self.below(self.labels.len());
                leave(self.labels[index])
            }
            _ => done(),
        };
        self.values.truncate(values);
        self.labels.truncate(outer);
        exit
    }

    fn statement(&mut self, writer: &mut Writer, depth: u32) {
        match self.below(if depth == 0 { 5 } else { 11 }) {
            0 => {
                let value = self.expression(writer, 2);
                writer.write(self.below(WORDS as usize) as u32, value);
            }
            1..5 => {
                let (variable, index) = self.place(writer);
                let value = self.expression(writer, 2);
                writer.store(variable, index, value);
            }
            5..8 => {
                let condition = self.condition(writer);
                let [then, otherwise] = [(); 2].map(|()| writer.block(|writer| self.block(writer, depth - 1, &[])));
                writer.branch(condition, then, otherwise);
            }
            8 => writer.scope(|writer, label| {
                // Used after the scope too.
                let value = self.expression(writer, 1);
                self.values.push(value);
                self.block(writer, depth - 1, &[label])
            }),
            _ => {
                let count = if self.below(2) == 0 {
                    writer.int(self.below(5) as u32)
                } else {
                    self.expression(writer, 0)
                };
                let count = writer.with(And, count, 7);
                writer.repeat(count, |writer, index, labels| {
                    self.values.push(index);
                    self.block(writer, depth - 1, &labels)
                });
            }
        }
    }
}

#[test]
fn optimising_changes_no_result() {
    let rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let mut generator = Generator {
        rng,
        variables: Vec::new(),
        values: Vec::new(),
        labels: Vec::new(),
    };
    for _ in 0..1500 {
        let original = Writer::program(|writer| {
            generator.variables = (0..4).map(|_| writer.program.new_variable(16)).collect();
            generator.values.clear();
            // What is read before it is written is undefined in the variable that may stay in memory.
            for index in 0..4 {
                let index = writer.int(index);
                let zero = writer.int(0);
                writer.store(generator.variables[0], index, zero);
            }
            (0..5).for_each(|_| generator.statement(writer, 4));
            for word in 0..WORDS / 2 {
                let value = generator.expression(writer, 0);
                writer.write(word, value);
            }
        });
        let optimised = super::optimised(original.clone());
        for _ in 0..3 {
            let input: Vec<u32> = (0..WORDS)
                .map(|_| generator.rng.next_u32() >> generator.below(32))
                .collect();
            assert_eq!(
                interpreter::run(&optimised, &input),
                interpreter::run(&original, &input),
                "{original}\n{optimised}"
            );
        }
    }
}
