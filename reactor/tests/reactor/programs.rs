//! Seeded random programs with branches, loops, calls and more live values than registers, against an interpreter.

use swiftlet_reactor::{self as reactor, Bool, Float, Int, Label, Long, Var};

use crate::harness::{Random, compile, distinct_configurations, run};

/// Variables below this are uniform.
const UNIFORM: usize = 18;
const VARIABLES: usize = 60;

enum Statement {
    /// The target, an operation and three sources.
    Assign(usize, usize, [Source; 3]),
    Call(usize, usize),
    /// The target takes the lanes of a variable that another one names.
    Permute(usize, usize, usize),
    /// The target takes the words of the table that a variable names.
    Gather(usize, usize),
    /// Stores a variable's odd values at the words of memory that another one names.
    Scatter(usize, usize),
    /// Exchanges a variable with a row of memory.
    Swap(usize, usize),
    If(Test, bool, Vec<Statement>, Vec<Statement>),
    Loop(usize, Vec<Statement>),
    BreakIf(Test),
}

#[derive(Clone, Copy)]
enum Source {
    Variable(usize),
    Constant(u32),
    /// A word of the table that the routine only reads.
    Table(usize),
}

/// Whether any or all lanes of one variable are below another.
#[derive(Clone, Copy)]
struct Test(bool, usize, usize);

fn statements(random: &mut Random, depth: usize, in_loop: bool) -> Vec<Statement> {
    let count = if depth == 0 { 50 } else { random.below(7) };
    let statement = |_| {
        let test = Test(random.below(2) == 0, random.below(VARIABLES), random.below(VARIABLES));
        match random.below(24) {
            0 | 1 if depth < 3 => {
                let cold = random.below(4) == 0;
                Statement::If(
                    test,
                    cold,
                    statements(random, depth + 1, in_loop),
                    statements(random, depth + 1, in_loop),
                )
            }
            2 | 3 if depth < 3 => Statement::Loop(random.below(UNIFORM), statements(random, depth + 1, true)),
            4 if in_loop => Statement::BreakIf(test),
            7 => {
                let target = random.below(VARIABLES);
                Statement::Permute(target, test.1, random.below(target + 1))
            }
            8 => Statement::Gather(test.1.max(test.2), test.2),
            9 => Statement::Scatter(test.1, test.2),
            5 => Statement::Call(random.below(UNIFORM), random.below(UNIFORM)),
            6 => Statement::Swap(UNIFORM + random.below(VARIABLES - UNIFORM), random.below(VARIABLES)),
            _ => {
                let target = random.below(VARIABLES);
                let sources = [(); 3].map(|()| match random.below(8) {
                    0 => Source::Constant(random.pick(&[0, 1, 4, 255, !0, 0x1234_5678])),
                    1 => Source::Table(random.below(16)),
                    2 => Source::Variable(target),
                    _ => Source::Variable(random.below(if target < UNIFORM { UNIFORM } else { VARIABLES })),
                });
                Statement::Assign(target, random.below(OPERATIONS.len()), sources)
            }
        }
    };
    (0..count).map(statement).collect()
}

type Operation = (fn(Int, Int, Int) -> Int, fn(u32, u32, u32) -> u32);

fn small(x: Int) -> Float {
    (x >> 20).to_float_s()
}

const OPERATIONS: [Operation; 11] = [
    (|a, _, _| a, |a, _, _| a),
    (|a, b, c| a + b - c, |a, b, c| a.wrapping_add(b).wrapping_sub(c)),
    (|a, b, c| a * b + c, |a, b, c| a.wrapping_mul(b).wrapping_add(c)),
    (|a, b, c| (a & !b) ^ c, |a, b, c| (a & !b) ^ c),
    (|a, b, c| (a >> b) | (c << 3), |a, b, c| a.wrapping_shr(b) | c << 3),
    (
        |a, b, c| a.lt_u(b).select(c + a, c),
        |a, b, c| if a < b { c.wrapping_add(a) } else { c },
    ),
    (
        |a, b, c| (a.ne(b) & b.le_u(c)).select(a, b),
        |a, b, c| if a != b && b <= c { a } else { b },
    ),
    (|a, b, c| a.div_u(b >> 20) ^ c, |a, b, c| (a / (b >> 20).max(1)) ^ c),
    (
        |a, b, c| a.mul_high_u(b).max_u(c),
        |a, b, c| (((u64::from(a) * u64::from(b)) >> 32) as u32).max(c),
    ),
    (
        |a, b, c| (Long::join(a, b) >> c).low(),
        |a, b, c| (u64::from(a) | u64::from(b) << 32).wrapping_shr(c) as u32,
    ),
    (
        |a, b, c| small(a).mul_add(small(b), -small(c)).to_bits(),
        |a, b, c| libm::fmaf((a >> 20) as f32, (b >> 20) as f32, -((c >> 20) as f32)).to_bits(),
    ),
];

extern "C" fn scramble(a: u64, b: u64) -> u64 {
    std::hint::black_box(a as f64 * 3.0) as u64 ^ b.rotate_left(7)
}

struct Generator {
    variables: Vec<Var<Int>>,
    table: Long,
    memory: Long,
}

impl Generator {
    fn test(&self, Test(any, a, b): Test) -> Bool {
        let below = self.variables[a].get().lt_u(self.variables[b].get());
        if any { below.any() } else { below.all() }
    }

    fn emit(&self, statements: &[Statement], exit: Option<Label>) {
        let variables = &self.variables;
        for statement in statements {
            match *statement {
                Statement::Assign(target, operation, sources) => {
                    let [a, b, c] = sources.map(|source| match source {
                        Source::Variable(index) => variables[index].get(),
                        Source::Constant(value) => value.into(),
                        Source::Table(index) if index < 8 => self.table.at(4 * index).invariant().load(),
                        Source::Table(index) => self.table.at(4 * index).constant().load(),
                    });
                    variables[target].set(OPERATIONS[operation].0(a, b, c));
                }
                Statement::Call(target, source) => {
                    let args = [target, source].map(|index| variables[index].get().extend_u());
                    variables[target].set(reactor::call((scramble as *const ()).addr().into(), &args).low());
                }
                Statement::Permute(target, source, index) => {
                    variables[target].set(variables[source].get().permute(variables[index].get()));
                }
                Statement::Gather(target, index) => {
                    variables[target].set(self.table.at(variables[index].get() & 60).load::<Int>());
                }
                Statement::Scatter(source, index) => {
                    let value = variables[source].get();
                    self.memory
                        .at(variables[index].get() & 12)
                        .masked((value & 1).ne(0))
                        .store(value);
                }
                Statement::Swap(variable, row) => {
                    let row = self.memory.at(row * reactor::lanes() * 4).consecutive();
                    let old: Int = row.load();
                    row.store(variables[variable].get());
                    variables[variable].set(old);
                }
                Statement::If(test, true, ref body, _) => reactor::if_cold(self.test(test), || self.emit(body, exit)),
                Statement::If(test, _, ref a, ref b) => {
                    reactor::if_else(self.test(test), || self.emit(a, exit), || self.emit(b, exit))
                }
                Statement::Loop(count, ref body) => {
                    let exit = Label::new();
                    reactor::for_range(0, variables[count].get() & 3, 1, |_| self.emit(body, Some(exit)));
                    exit.bind();
                }
                Statement::BreakIf(test) => reactor::jump_if(self.test(test), exit.unwrap()),
            }
        }
    }
}

struct Interpreter {
    variables: Vec<Vec<u32>>,
    table: Vec<u32>,
    memory: Vec<Vec<u32>>,
}

impl Interpreter {
    fn test(&self, Test(any, a, b): Test) -> bool {
        let mut below = self.variables[a].iter().zip(&self.variables[b]).map(|(a, b)| a < b);
        if any {
            below.any(|holds| holds)
        } else {
            below.all(|holds| holds)
        }
    }

    /// Whether the statements ran to their end.
    fn run(&mut self, statements: &[Statement]) -> bool {
        statements.iter().all(|statement| {
            match *statement {
                Statement::Assign(target, operation, sources) => {
                    for lane in 0..self.variables[target].len() {
                        let [a, b, c] = sources.map(|source| match source {
                            Source::Variable(index) => self.variables[index][lane],
                            Source::Constant(value) => value,
                            Source::Table(index) => self.table[index],
                        });
                        self.variables[target][lane] = OPERATIONS[operation].1(a, b, c);
                    }
                }
                Statement::Call(target, source) => {
                    let result = scramble(self.variables[target][0].into(), self.variables[source][0].into());
                    self.variables[target].fill(result as u32);
                }
                Statement::Permute(target, source, index) => {
                    let lanes = &self.variables[source];
                    let indices = &self.variables[index];
                    self.variables[target] = indices.iter().map(|&lane| lanes[lane as usize % lanes.len()]).collect();
                }
                Statement::Gather(target, index) => {
                    self.variables[target] = self.variables[index]
                        .iter()
                        .map(|&at| self.table[at as usize / 4 % 16])
                        .collect();
                }
                Statement::Scatter(source, index) => {
                    let lanes = self.variables[source].iter().zip(&self.variables[index]);
                    lanes
                        .filter(|(value, _)| *value & 1 == 1)
                        .for_each(|(&value, &at)| self.memory[0][at as usize / 4 % 4] = value);
                }
                Statement::Swap(variable, row) => std::mem::swap(&mut self.variables[variable], &mut self.memory[row]),
                Statement::If(test, cold, ref a, ref b) => {
                    return if self.test(test) {
                        self.run(a)
                    } else {
                        cold || self.run(b)
                    };
                }
                Statement::Loop(count, ref body) => _ = (0..self.variables[count][0] & 3).all(|_| self.run(body)),
                Statement::BreakIf(test) => return !self.test(test),
            }
            true
        })
    }
}

#[test]
fn random_programs_match_an_interpreter() {
    check(0..40, |random| statements(random, 0, false));
}

#[test]
fn programs_of_hundreds_of_blocks_match_an_interpreter() {
    // Jumps leave the loop all along its body, and some values live through more blocks than the allocator follows.
    let long = |random: &mut Random| (0..10).flat_map(|_| statements(random, 0, false)).collect();
    check(40..42, |random| {
        let mut body: Vec<Statement> = long(random);
        for position in (0..body.len()).step_by(40) {
            let [a, b] = [(); 2].map(|()| UNIFORM + random.below(VARIABLES - UNIFORM));
            body.insert(position, Statement::BreakIf(Test(false, a, b)));
        }
        let three = [Source::Constant(3); 3];
        [Statement::Assign(0, 0, three), Statement::Loop(0, body)]
            .into_iter()
            .chain(long(random))
            .collect()
    });
}

fn check(seeds: std::ops::Range<u8>, generate: impl Fn(&mut Random) -> Vec<Statement>) {
    for seed in seeds {
        let mut random = Random::new(seed);
        let program = generate(&mut random);
        for (backend, lanes) in distinct_configurations() {
            let routine = compile(backend, lanes, |[data, table, memory]| {
                let row = |index: usize| data.at(index * lanes * 4);
                let declare = |i| {
                    if i < UNIFORM {
                        Var::uniform(row(i).load())
                    } else {
                        Var::varying(row(i).consecutive().load())
                    }
                };
                let generator = Generator {
                    variables: (0..VARIABLES).map(declare).collect(),
                    table,
                    memory,
                };
                generator.emit(&program, None);
                generator
                    .variables
                    .iter()
                    .enumerate()
                    .for_each(|(i, variable)| row(i).consecutive().store(variable.get()));
            });
            let mut words = |count: usize| -> Vec<u32> { (0..count).map(|_| random.bits() as u32).collect() };
            let variables = (0..VARIABLES)
                .map(|i| {
                    if i < UNIFORM {
                        words(1).repeat(lanes)
                    } else {
                        words(lanes)
                    }
                })
                .collect();
            let mut state = Interpreter {
                variables,
                table: words(16),
                memory: (0..VARIABLES).map(|_| words(lanes)).collect(),
            };
            let mut data = state.variables.concat();
            let mut memory = state.memory.concat();
            run(&routine, [&mut data, &mut state.table, &mut memory]);
            state.run(&program);
            assert!(
                data == state.variables.concat() && memory == state.memory.concat(),
                "seed {seed}, {backend} × {lanes}"
            );
        }
    }
}
