//! Random compute programs without data races.

use proptest::prelude::Rng;
use proptest::test_runner::TestRng;

use compiler::ir::BinaryOp::*;
use compiler::ir::*;

/// The resources, in this order.
pub const INPUT: u32 = 0;
pub const OUTPUT: u32 = 1;
pub const COUNTERS: u32 = 2;
/// The words of the private array.
const PRIVATE_WORDS: [u32; 2] = [4, 32];

struct Enclosing {
    label: Label,
    results: usize,
    /// For a loop, the next value of its counter, and the number of its other parameters.
    next: Option<(Value, usize)>,
}

pub struct Generator<'a> {
    rng: &'a mut TestRng,
    program: Program,
    nodes: Vec<Node>,
    /// The visible `I32`s.
    pool: Vec<Value>,
    enclosing: Vec<Enclosing>,
    invocations: u32,
    barriers: bool,
    budget: u32,
    /// Whether there may be atomics, after which a shader is not cut.
    counts: bool,
    local: Value,
    global: Value,
    /// The bytes of output for each invocation.
    stride: u32,
    private: (Variable, u32),
}

impl<'a> Generator<'a> {
    /// A program for workgroups of a size, in a dispatch with a single row. Long arithmetic lies between its `parts`.
    pub fn program(rng: &'a mut TestRng, size: [u32; 3], barriers: bool, parts: u32) -> (Program, u32) {
        let mut program = Program::default();
        let kind = ResourceKind::StorageBuffer;
        program.resources = (0..3)
            .map(|binding| Resource {
                set: 0,
                binding,
                kind,
                input_attachment: None,
                place: None,
                start: 0,
            })
            .collect();
        let invocations = size.iter().product::<u32>();
        (program.shared_size, program.zero_shared) = if barriers {
            (8 * invocations + 8, true)
        } else {
            (0, false)
        };
        let zero = program.int(0);
        let private = (Variable(0), 0);
        let stride = [4, 8, 12, 16, 16, 40][rng.next_u32() as usize % 6];
        let nodes = Vec::new();
        let pool = Vec::new();
        let enclosing = Vec::new();
        let local = zero;
        let global = zero;
        let mut this = Generator {
            rng,
            program,
            nodes,
            pool,
            enclosing,
            invocations,
            barriers,
            budget: 0,
            counts: false,
            local,
            global,
            stride,
            private,
        };

        let [x, y, z] = [0, 1, 2].map(|axis| this.system(SystemValue::LocalInvocationId(axis)));
        let [group, groups] =
            [SystemValue::WorkgroupId(0), SystemValue::NumWorkgroups(0)].map(|value| this.system(value));
        this.local = this.system(SystemValue::LocalInvocationIndex);
        let column = this.scaled(group, size[0]);
        let row = this.scaled(z, size[1]);
        let width = this.scaled(groups, size[0]);
        let column = this.binary(IAdd, column, x);
        let row = this.binary(IAdd, row, y);
        let start = this.binary(IMul, row, width);
        this.global = this.binary(IAdd, start, column);
        this.pool.extend([column, this.global]);
        for _ in 1..parts {
            this.part();
            this.chain();
        }
        this.counts = true;
        this.part();
        this.program.body = Block {
            nodes: this.nodes,
            exit: Exit::Return,
        };
        (this.program, stride)
    }

    /// Statements with a private array of their own.
    fn part(&mut self) {
        let words = self.one_of(&PRIVATE_WORDS);
        (self.private, self.budget) = ((self.program.new_variable(4 * words), words), 40);
        for word in 0..words {
            let offset = self.program.int(4 * word);
            let value = self.pick();
            self.effect(Op::Store(Space::Private(self.private.0)), &[offset, value]);
        }
        self.statements(12);
        self.store();
    }

    /// A section's worth of arithmetic.
    fn chain(&mut self) {
        let mut sum = self.pick();
        for _ in 0..16 {
            let other = self.pick();
            let divisor = 3 + self.below(1000);
            let [quotient, rest] = [UDiv, URem].map(|op| self.with_constant(op, sum, divisor));
            sum = [quotient, rest, other]
                .into_iter()
                .fold(sum, |sum, value| self.binary(IAdd, sum, value));
        }
        self.pool.push(sum);
    }

    fn below(&mut self, bound: u32) -> u32 {
        self.rng.next_u32() % bound
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    /// A visible value, most often a recent one.
    fn pick(&mut self) -> Value {
        let count = self.pool.len() as u32;
        let reach = if self.below(2) == 0 { count } else { count.min(5) };
        let back = self.below(reach);
        self.pool[(count - 1 - back) as usize]
    }

    fn picks(&mut self, count: usize) -> Values {
        (0..count).map(|_| self.pick()).collect()
    }

    fn fresh(&mut self, count: usize) -> Values {
        (0..count).map(|_| self.program.new_value(Type::I32)).collect()
    }

    fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let result = self.program.new_value(ty);
        self.nodes.push(Node::Inst(Inst::new(op, args, &[result])));
        result
    }

    fn effect(&mut self, op: Op, args: &[Value]) {
        self.nodes.push(Node::Inst(Inst::new(op, args, &[])));
    }

    fn system(&mut self, value: SystemValue) -> Value {
        let result = self.emit(Op::System(value), &[], Type::I32);
        self.pool.push(result);
        result
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op), &[a, b], Type::I32)
    }

    fn with_constant(&mut self, op: BinaryOp, a: Value, b: u32) -> Value {
        let b = self.program.int(b);
        self.binary(op, a, b)
    }

    fn scaled(&mut self, a: Value, factor: u32) -> Value {
        self.with_constant(IMul, a, factor)
    }

    fn condition(&mut self) -> Value {
        let value = self.pick();
        let kind = self.below(4);
        let (a, b) = match kind {
            0 => (self.local, self.below(self.invocations + 1)),
            1 => (value, self.one_of(&[1, 2, 16, 32, 1 << 31])),
            _ => (self.with_constant(And, value, 3), self.below(4)),
        };
        let op = self.one_of(&[CompareOp::ULt, CompareOp::ULt, CompareOp::IEq, CompareOp::INe]);
        let b = self.program.int(b);
        self.emit(Op::Compare(op), &[a, b], Type::Bool)
    }

    fn statements(&mut self, most: u32) {
        for _ in 0..self.below(most + 1) {
            self.budget = self.budget.saturating_sub(1);
            match self.below(if self.budget == 0 || self.enclosing.len() > 3 {
                10
            } else {
                16
            }) {
                0..4 => self.arithmetic(),
                4 | 5 => self.load(),
                6 => self.store(),
                7 => self.private_or_counter(),
                8 | 9 if self.barriers => self.exchange(),
                8 | 9 => self.arithmetic(),
                10..13 => self.branch(),
                13 => self.scope(),
                _ => self.repeat(),
            }
        }
    }

    fn arithmetic(&mut self) {
        let op = self.one_of(&[IAdd, IAdd, ISub, IMul, And, Xor, Or, UShr, Shl, UDiv, URem, UMin]);
        let a = self.pick();
        let constant = self.one_of(&[1, 2, 3, 4, 7, 16]);
        let b = if self.below(2) == 0 {
            self.pick()
        } else {
            self.program.int(constant)
        };
        let result = self.binary(op, a, b);
        self.pool.push(result);
    }

    fn buffer(&mut self, resource: u32, start: Value, offset: u32) -> [Value; 3] {
        [
            self.program.int(resource),
            self.program.int(0),
            self.with_constant(IAdd, start, offset),
        ]
    }

    fn load(&mut self) {
        let ty = self.one_of(&[Type::I8, Type::I16, Type::I32, Type::I32, Type::I32]);
        let mut index = self.pick();
        if self.below(3) == 0 {
            index = self.with_constant(And, index, 63);
        }
        let elements = self.one_of(&[1, 1, 2, 3, 4, 9]);
        let first = self.one_of(&[0, 0, 5, -2i32 as u32]);
        let start = self.scaled(index, elements * ty.bytes());
        let mut sum = self.program.int(0);
        for _ in 0..=self.below(5) {
            let offset = first.wrapping_add(self.below(4)).wrapping_mul(ty.bytes());
            let address = self.buffer(INPUT, start, offset);
            let loaded = self.emit(Op::Load(Space::Buffer), &address, ty);
            let word = self.emit(Op::UConvert, &[loaded], Type::I32);
            let before = self.scaled(sum, 3);
            sum = self.binary(IAdd, before, word);
        }
        self.pool.push(sum);
    }

    fn store(&mut self) {
        let ty = self.one_of(&[Type::I8, Type::I16, Type::I32, Type::I32]);
        let start = self.scaled(self.global, self.stride);
        let skips = self.below(2) == 0;
        for offset in (0..self.stride.min(20)).step_by(ty.bytes() as usize) {
            if !skips || self.below(2) == 0 {
                let value = self.pick();
                let other = self.pick();
                let [resource, element, offset] = self.buffer(OUTPUT, start, offset);
                let value = self.binary(Xor, value, other);
                let value = self.emit(Op::UConvert, &[value], ty);
                self.effect(Op::Store(Space::Buffer), &[resource, element, offset, value]);
            }
        }
    }

    fn private_or_counter(&mut self) {
        let space = Space::Private(self.private.0);
        let index = self.pick();
        let value = self.pick();
        let index = self.with_constant(And, index, self.private.1 - 1);
        let offset = self.scaled(index, 4);
        match self.below(3) {
            0 => self.effect(Op::Store(space), &[offset, value]),
            1 if self.counts => {
                let [resource, element, offset] = self.buffer(COUNTERS, offset, 0);
                self.emit(
                    Op::Atomic(Space::Buffer, AtomicOp::Add),
                    &[resource, element, offset, value],
                    Type::I32,
                );
            }
            _ => {
                let loaded = self.emit(Op::Load(space), &[offset], Type::I32);
                self.pool.push(loaded);
            }
        }
    }

    /// Reads what another invocation has written, and leaves shared memory zero again.
    fn exchange(&mut self) {
        let size = self.one_of(&[4, 8]);
        let value = self.pick();
        let zero = self.program.int(0);
        let own = self.scaled(self.local, size);
        self.effect(Op::Store(Space::Shared), &[own, value]);
        self.effect(Op::Barrier, &[]);
        let other = if self.below(2) == 0 {
            self.pick()
        } else {
            self.with_constant(Xor, self.local, 5)
        };
        let other = self.with_constant(URem, other, self.invocations);
        let other = self.scaled(other, size);
        let loaded = self.emit(Op::Load(Space::Shared), &[other], Type::I32);
        self.effect(Op::Barrier, &[]);
        self.effect(Op::Store(Space::Shared), &[own, zero]);
        self.effect(Op::Barrier, &[]);
        self.pool.push(loaded);
    }

    /// An exit to an enclosing target.
    fn far_exit(&mut self) -> Exit {
        let choice = self.below(3 * self.enclosing.len() as u32 + 1) as usize / 3;
        let Some(&Enclosing { label, results, next }) = self.enclosing.get(choice) else {
            return Exit::Return;
        };
        match next.filter(|_| self.below(2) == 0) {
            Some(next) => self.continue_to(label, next),
            None => Exit::Break(label, self.picks(results)),
        }
    }

    fn continue_to(&mut self, label: Label, (counter, others): (Value, usize)) -> Exit {
        Exit::Continue(label, [counter].into_iter().chain(self.picks(others)).collect())
    }

    fn block(&mut self, body: impl FnOnce(&mut Self) -> Exit) -> Block {
        let outer = std::mem::take(&mut self.nodes);
        let visible = self.pool.len();
        let exit = body(self);
        self.pool.truncate(visible);
        Block {
            nodes: std::mem::replace(&mut self.nodes, outer),
            exit,
        }
    }

    fn arm(&mut self, results: usize, leaves: u32) -> Block {
        self.block(|this| {
            this.statements(3);
            if this.below(8) < leaves {
                this.far_exit()
            } else {
                Exit::Yield(this.picks(results))
            }
        })
    }

    fn push(&mut self, node: Node) {
        self.pool.extend(node.results());
        self.nodes.push(node);
    }

    fn branch(&mut self) {
        let condition = self.condition();
        let count = self.below(3) as usize;
        let then = self.arm(count, 3);
        let results = self.fresh(count);
        let otherwise = if count == 0 {
            Block {
                nodes: Vec::new(),
                exit: Exit::Yield(Values::new()),
            }
        } else {
            self.arm(count, 1)
        };
        self.push(Node::If(Box::new(If {
            condition,
            then,
            otherwise,
            results,
        })));
    }

    fn scope(&mut self) {
        let label = self.program.new_label();
        let count = self.below(3) as usize;
        self.enclosing.push(Enclosing {
            label,
            results: count,
            next: None,
        });
        let body = self.block(|this| {
            this.branch();
            this.statements(3);
            Exit::Yield(this.picks(count))
        });
        self.enclosing.pop();
        let results = self.fresh(count);
        self.push(Node::Scope(Box::new(Scope { label, body, results })));
    }

    fn repeat(&mut self) {
        let label = self.program.new_label();
        let others = self.below(3) as usize;
        let count = 1 + self.below(2) as usize;
        let limit = if self.below(2) == 0 {
            self.program.int(3)
        } else {
            self.pick()
        };
        let limit = self.with_constant(And, limit, 3);
        let params = self.fresh(1 + others);
        let initial = [self.program.int(0)].into_iter().chain(self.picks(others)).collect();
        let body = self.block(|this| {
            this.pool.extend(&params);
            let condition = this.emit(Op::Compare(CompareOp::ULe), &[limit, params[0]], Type::Bool);
            let then = Block {
                nodes: Vec::new(),
                exit: Exit::Break(label, this.picks(count)),
            };
            let otherwise = Block {
                nodes: Vec::new(),
                exit: Exit::Yield(Values::new()),
            };
            this.push(Node::If(Box::new(If {
                condition,
                then,
                otherwise,
                results: Values::new(),
            })));
            let next = (this.with_constant(IAdd, params[0], 1), others);
            this.enclosing.push(Enclosing {
                label,
                results: count,
                next: Some(next),
            });
            this.statements(6);
            this.enclosing.pop();
            this.continue_to(label, next)
        });
        let results = self.fresh(count);
        self.push(Node::Loop(Box::new(Loop {
            label,
            params,
            initial,
            body,
            results,
            max_trips: None,
            unroll: None,
        })));
    }
}
