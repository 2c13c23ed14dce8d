//! Copies a program through the [`Builder`], which folds and numbers its values, and simplifies its control flow.
//!
//! - An if on a constant becomes one arm. An if whose arms are short and safe to run becomes selects.
//! - Where one arm of an if jumps away, the other arm moves behind the if.
//! - A scope that nothing breaks out of dissolves, and so does a loop that never continues.
//! - A result that is the same value on every path is replaced by it, and left for `dead_code`.
//! - Loops get their `max_trips`, and with `unroll` the short ones are unrolled.

use super::bounds::Span;
use super::builder::{Builder, Region};
use super::{trips, unroll};
use crate::ir::{Block, Exit, Flags, If, Inst, Label, Loop, Node, Op, Program, Scope, Space, Type, Value, Values};

/// The most work, in both arms together and in selects, that is done to avoid a branch.
const FLATTEN_COST: u64 = 24;

pub(super) fn run(program: &mut Program, unroll: bool) {
    let mut source = std::mem::take(program);
    let mut builder = Builder::new(source.take_declarations(), source.body.nodes.len() * 2);
    builder.expands_divisions = true;
    let mut pass = Simplifier {
        source: &source,
        builder,
        values: vec![None; source.value_count()],
        jumps: vec![[(Label(0), false); 2]; source.label_count()],
        arrivals: Vec::new(),
        budget: if unroll { unroll::BUDGET } else { 0 },
        is_unrolling: false,
    };
    pass.block(&source.body);
    *program = pass.builder.finish();
}

/// The jumps that have been built to one label of the new program.
#[derive(Default)]
struct Arrivals {
    breaks: usize,
    continues: usize,
    /// For each result, its value if all breaks agree.
    agreed: Vec<Option<Value>>,
}

struct Simplifier<'a> {
    source: &'a Program,
    builder: Builder,
    /// What each value of the source has become.
    values: Vec<Option<Value>>,
    /// For each label of the source, what `Break` and `Continue` become: a label, and whether the jump continues.
    jumps: Vec<[(Label, bool); 2]>,
    arrivals: Vec<Arrivals>,
    /// What unrolled loops may still add. Each instruction of theirs is paid for as it is copied.
    budget: u64,
    is_unrolling: bool,
}

/// Where control is after a construct: at the next node with these results, or gone.
type Outcome = Result<Values, Exit>;

impl Simplifier<'_> {
    fn value(&mut self, value: Value) -> Value {
        *self.values[value.index()].get_or_insert_with(|| {
            self.builder
                .program
                .constant(self.source.ty(value), self.source.as_constant(value).unwrap_or(0))
        })
    }

    fn values(&mut self, values: &[Value]) -> Values {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn bind(&mut self, old: &[Value], new: &[Value]) {
        old.iter()
            .zip(new)
            .for_each(|(old, &new)| self.values[old.index()] = Some(new));
    }

    fn fresh(&mut self, like: &[Value]) -> Values {
        like.iter()
            .map(|&value| self.builder.fresh(self.source.ty(value)))
            .collect()
    }

    fn new_label(&mut self) -> Label {
        self.arrivals.push(Arrivals::default());
        self.builder.program.new_label()
    }

    /// Copies the nodes into the current region, and returns the exit that they end with.
    fn block(&mut self, block: &Block) -> Exit {
        for node in &block.nodes {
            let outcome = match node {
                Node::Inst(inst) => Ok(self.inst(inst)),
                Node::If(node) => self.branch(node),
                Node::Loop(node) => self.repeat(node),
                Node::Scope(node) => self.scope(node.label, &node.results, |pass| pass.block(&node.body)),
            };
            match outcome {
                Ok(results) => self.bind(node.results(), &results),
                Err(exit) => return exit,
            }
        }
        let args = self.values(block.exit.args());
        let (label, continues) = match block.exit {
            Exit::Yield(_) => return Exit::Yield(args),
            Exit::Return => return Exit::Return,
            Exit::Break(label, _) => self.jumps[label.index()][0],
            Exit::Continue(label, _) => self.jumps[label.index()][1],
        };
        if continues {
            self.arrivals[label.index()].continues += 1;
            return Exit::Continue(label, args);
        }
        self.arrive(label, &args);
        Exit::Break(label, args)
    }

    fn arrive(&mut self, label: Label, args: &[Value]) {
        let arrivals = &mut self.arrivals[label.index()];
        if arrivals.breaks == 0 {
            arrivals.agreed = args.iter().copied().map(Some).collect();
        }
        arrivals.breaks += 1;
        arrivals
            .agreed
            .iter_mut()
            .zip(args)
            .for_each(|(agreed, arg)| *agreed = agreed.filter(|value| value == arg));
    }

    fn inst(&mut self, inst: &Inst) -> Values {
        if self.is_unrolling {
            self.budget = self.budget.saturating_sub(unroll::size_of(&inst.op));
        }
        let args = self.values(&inst.args);
        let types: smallvec::SmallVec<[Type; 4]> = inst.results.iter().map(|&value| self.source.ty(value)).collect();
        (self.builder.flags, self.builder.position) = (inst.flags, inst.position);
        self.builder.emit(inst.op.clone(), &args, &types)
    }

    fn arm(&mut self, block: &Block) -> (Region, Block) {
        let region = self.builder.open();
        let exit = self.block(block);
        (region, self.builder.close(region, exit))
    }

    fn branch(&mut self, node: &If) -> Outcome {
        let condition = self.value(node.condition);
        if let Some(holds) = self.builder.program.as_constant(condition) {
            return match self.block(if holds != 0 { &node.then } else { &node.otherwise }) {
                Exit::Yield(results) => Ok(results),
                exit => Err(exit),
            };
        }
        let mut arms = [self.arm(&node.then), self.arm(&node.otherwise)];
        let push = |builder: &mut Builder, [(_, then), (_, otherwise)]: [(Region, Block); 2], results| {
            builder.push(Node::If(Box::new(If {
                condition,
                then,
                otherwise,
                results,
            })));
        };
        let (Exit::Yield(left), Exit::Yield(right)) = (&arms[0].1.exit, &arms[1].1.exit) else {
            // The arm that stays is the one that yields, or else one that starts the next iteration.
            let rank = |block: &Block| {
                (
                    matches!(block.exit, Exit::Yield(_)),
                    matches!(block.exit, Exit::Continue(..)),
                )
            };
            let (region, rest) = &mut arms[usize::from(rank(&arms[1].1) >= rank(&arms[0].1))];
            let rest = (
                *region,
                std::mem::replace(
                    rest,
                    Block {
                        nodes: Vec::new(),
                        exit: Exit::Yield(Values::new()),
                    },
                ),
            );
            push(&mut self.builder, arms, Values::new());
            self.builder.adopt(rest.0, rest.1.nodes);
            return if let Exit::Yield(results) = rest.1.exit {
                Ok(results)
            } else {
                Err(rest.1.exit)
            };
        };
        let pairs: Vec<(Value, Value)> = left.iter().copied().zip(right.iter().copied()).collect();
        let selects = pairs.iter().filter(|(left, right)| left != right).count() as u64;
        let costs = speculation_cost(&arms[0].1).zip(speculation_cost(&arms[1].1));
        if costs.is_some_and(|(left, right)| left + right + selects <= FLATTEN_COST) {
            arms.into_iter()
                .for_each(|(region, block)| self.builder.adopt(region, block.nodes));
            self.builder.flags = Flags::empty();
            let select = |(left, right)| {
                let ty = self.builder.program.ty(left);
                self.builder.value(Op::Select, &[condition, left, right], ty)
            };
            return Ok(pairs.into_iter().map(select).collect());
        }
        let results = self.fresh(&node.results);
        let merged = pairs
            .iter()
            .zip(&results)
            .map(|(&(left, right), &result)| if left == right { left } else { result });
        let merged = merged.collect();
        push(&mut self.builder, arms, results);
        Ok(merged)
    }

    /// Builds a scope around `body`, as the place where `Break` to the source's label `old` leads.
    fn scope(&mut self, old: Label, like: &[Value], body: impl FnOnce(&mut Self) -> Exit) -> Outcome {
        let label = self.new_label();
        self.jumps[old.index()][0] = (label, false);
        self.labelled(label, like, body)
    }

    fn labelled(&mut self, label: Label, like: &[Value], body: impl FnOnce(&mut Self) -> Exit) -> Outcome {
        let region = self.builder.open();
        let exit = match body(self) {
            Exit::Break(target, args) if target == label => Exit::Yield(args),
            Exit::Yield(args) => {
                self.arrive(label, &args);
                Exit::Yield(args)
            }
            exit => exit,
        };
        match (exit, self.arrivals[label.index()].breaks) {
            (Exit::Yield(results), 1) => {
                self.builder.dissolve(region);
                Ok(results)
            }
            (exit, 0) => {
                self.builder.dissolve(region);
                Err(exit)
            }
            (exit, _) => {
                let body = self.builder.close(region, exit);
                let results = self.fresh(like);
                let merged = self.merge(label, &results);
                self.builder.push(Node::Scope(Box::new(Scope { label, body, results })));
                Ok(merged)
            }
        }
    }

    fn merge(&self, label: Label, results: &[Value]) -> Values {
        let agreed = self.arrivals[label.index()].agreed.iter().zip(results);
        agreed
            .map(|(agreed, &result)| agreed.filter(|&value| self.builder.is_visible(value)).unwrap_or(result))
            .collect()
    }

    fn repeat(&mut self, node: &Loop) -> Outcome {
        let initial = self.values(&node.initial);
        if let Some(trips) = self.trips_to_unroll(node) {
            let was_unrolling = self.is_unrolling;
            self.is_unrolling |= trips > 1;
            let outcome = self.scope(node.label, &node.results, |pass| pass.unroll(node, initial, trips));
            self.is_unrolling = was_unrolling;
            return outcome;
        }
        let label = self.new_label();
        self.jumps[node.label.index()] = [(label, false), (label, true)];
        let region = self.builder.open_loop();
        let params = self.fresh(&node.params);
        self.bind(&node.params, &params);
        let exit = self.block(&node.body);
        let body = self.builder.close(region, exit);
        let results = self.fresh(&node.results);
        let merged = self.merge(label, &results);
        let mut copy = Loop {
            label,
            params,
            initial,
            body,
            results,
            max_trips: node.max_trips,
            unroll: node.unroll,
        };
        let program = &self.builder.program;
        let arrivals = &self.arrivals[label.index()];
        match arrivals.continues {
            0 => copy.max_trips = Some(1),
            1 if copy.max_trips.is_none() => {
                copy.max_trips = trips::count(program, &copy, &|value| self.builder.span(value));
            }
            _ => {}
        }
        let ends = arrivals.breaks > 0;
        self.builder.push(Node::Loop(Box::new(copy)));
        if ends { Ok(merged) } else { Err(Exit::Return) }
    }

    fn trips_to_unroll(&mut self, node: &Loop) -> Option<u32> {
        if node.max_trips == Some(1) {
            return Some(1);
        }
        if self.budget == 0 {
            return None;
        }
        // An enclosing loop that is being unrolled may have made the bounds constant. Values of the loop itself may
        // still be bound from an earlier copy of it, so the body must be measured, and found small, first.
        let trips = node.max_trips.or_else(|| {
            unroll::size_if_wanted(self.source, node, 1)?;
            let mut continues = 0;
            node.body.for_each_block(&mut |block| {
                continues += u32::from(matches!(block.exit, Exit::Continue(label, _) if label == node.label));
                block
                    .nodes
                    .iter()
                    .flat_map(Node::results)
                    .for_each(|value| self.values[value.index()] = None);
            });
            let span = |value: Value| match self.source.as_constant(value) {
                Some(bits) => Some(Span::constant(bits)),
                None => self.builder.span(self.values[value.index()]?),
            };
            trips::count(self.source, node, &span).filter(|_| continues == 1)
        })?;
        (unroll::size_if_wanted(self.source, node, trips)? <= self.budget).then_some(trips)
    }

    /// Each iteration is a scope, which `Continue` breaks out of.
    fn unroll(&mut self, node: &Loop, mut params: Values, trips: u32) -> Exit {
        for _ in 0..trips {
            self.budget = self.budget.saturating_sub(1 + node.params.len() as u64 / 4);
            self.bind(&node.params, &params);
            let label = self.new_label();
            self.jumps[node.label.index()][1] = (label, false);
            match self.labelled(label, &node.params, |pass| pass.block(&node.body)) {
                Ok(next) => params = next,
                Err(exit) => return exit,
            }
        }
        Exit::Return
    }
}

/// The cost of running a block where it was not asked for, if that is harmless.
fn speculation_cost(block: &Block) -> Option<u64> {
    block.nodes.iter().try_fold(0, |sum, node| match node {
        Node::Inst(inst) if sum <= FLATTEN_COST && !inst.flags.contains(Flags::VOLATILE) => {
            let reads_uniform = inst.op == Op::Load(Space::Buffer) && inst.flags.contains(Flags::READ_ONLY);
            (inst.op.is_pure() || reads_uniform).then(|| sum + inst.op.cost())
        }
        _ => None,
    })
}
