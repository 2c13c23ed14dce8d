//! Reads an array where it came from, in place of a private copy of it.
//!
//! To pass an array by value, compilers copy it to a variable: whole, element by element, or in a loop, and often more
//! than once. This pass walks the program with the `contents` that each variable has at that point, and follows loops
//! that only copy by `rehearsal`. If every load from a variable finds an original that cannot have changed since, the
//! loads go there. Nothing reads the variable then, so `promote` and `dead_code` remove the copying.
//!
//! The pass needs the [`OffsetOp::Index`] marks, to know which places a load can reach, and it removes them.

mod contents;
mod rehearsal;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::analysis::Linears;
use crate::ir::{
    BinaryOp, Block, Inst, Label, Loop, Node, OffsetOp, Op, Program, Space, Type, Value, Values, Variable,
};
use contents::{Contents, Original};

/// An original with a run-time address may take a gather to read. It is read instead of the copy only if the copy has
/// this many bytes for each time that the load runs.
const BYTES_PER_READ: u64 = 16;

/// Returns whether anything changed.
pub(super) fn run(program: &mut Program) -> bool {
    let mut marks = FxHashMap::default();
    program.body.for_each_inst(&mut |inst| {
        if let Op::Offset(OffsetOp::Index(length)) = inst.op {
            marks.insert(
                inst.results[0],
                Mark {
                    index: inst.args[0],
                    length,
                },
            );
        }
    });
    if marks.is_empty() {
        return false;
    }
    let mut walker = Walker {
        program,
        marks: &marks,
        linears: Linears::new(program),
        contents: Contents::new(program),
        loops: Vec::new(),
        plan: Plan::default(),
    };
    walker.block(&program.body);
    let plan = walker.plan;
    let mut body = std::mem::take(&mut program.body);
    plan.apply(program, &mut body);
    body.for_each_use_mut(&mut |value| *value = marks.get(value).map_or(*value, |mark| mark.index));
    program.body = body;
    true
}

/// An index into a private array.
#[derive(Clone, Copy)]
struct Mark {
    index: Value,
    length: u32,
}

/// Where a load finds its original: at `first`, plus each index times its stride.
struct Route {
    first: Original,
    steps: Vec<(Mark, u32)>,
}

#[derive(Default)]
struct Plan {
    /// By the result of the load.
    routes: FxHashMap<Value, Route>,
    /// The variables with a load that has no route.
    needed: FxHashSet<Variable>,
    /// How often the bodies of the loops that copy start. Without a bound, a loop is never dead.
    trips: FxHashMap<Label, u32>,
}

struct Walker<'a> {
    program: &'a Program,
    marks: &'a FxHashMap<Value, Mark>,
    linears: Linears<'a>,
    contents: Contents<'a>,
    /// The iterations of each enclosing loop.
    loops: Vec<u32>,
    plan: Plan,
}

impl Walker<'_> {
    fn block(&mut self, block: &Block) {
        let entry = self.contents.enter_block();
        for node in &block.nodes {
            match node {
                Node::Inst(inst) => {
                    self.plan_load(inst);
                    self.contents.run(inst, self.loops.len());
                }
                Node::Loop(node) => self.repeat(node),
                _ => node.blocks().for_each(|inner| self.block(inner)),
            }
        }
        self.contents.leave_block(entry);
    }

    fn repeat(&mut self, node: &Loop) {
        if let Some(copy) = rehearsal::run(&mut self.contents, node) {
            for (variable, offset, original) in copy.stores {
                self.contents.store(variable, offset, Some(original), self.loops.len());
            }
            // This comes after the stores, since one of them may overwrite an original.
            node.body.for_each_inst(&mut |inst| self.plan_load(inst));
            return self.plan.trips.extend(copy.trips);
        }
        node.body
            .for_each_inst(&mut |inst| self.contents.forget_what_changes(inst));
        self.loops.push(node.assumed_trips());
        self.block(&node.body);
        self.loops.pop();
    }

    fn plan_load(&mut self, inst: &Inst) {
        let Op::Load(Space::Private(variable)) = inst.op else {
            return;
        };
        if self.plan.needed.contains(&variable) {
            return;
        }
        match self.route(variable, inst).filter(|route| self.pays(variable, route)) {
            Some(route) => _ = self.plan.routes.insert(inst.results[0], route),
            None => _ = self.plan.needed.insert(variable),
        }
    }

    /// A route, if the originals of all the places that a load can reach are evenly spaced along each of its indices.
    fn route(&mut self, variable: Variable, load: &Inst) -> Option<Route> {
        let offset = self.linears.of(load.args[0]);
        let first = self.contents.original(variable, offset.constant)?;
        // Each place in the variable, and the offset at which its original has to be.
        let mut places = vec![(offset.constant, first.offset)];
        let mut steps = Vec::new();
        for (value, own_stride) in offset.terms {
            let mark = *self.marks.get(&value)?;
            let second = offset.constant.wrapping_add(own_stride);
            let second = if mark.length > 1 {
                self.contents.original(variable, second)?
            } else {
                first
            };
            let stride = second.offset.checked_sub(first.offset)?;
            self.contents.spend(places.len().saturating_mul(mark.length as usize))?;
            let row = |(own, original): (u32, u32)| {
                let moved = |start: u32, stride: u32, index: u32| start.wrapping_add(stride.wrapping_mul(index));
                (0..mark.length).map(move |index| (moved(own, own_stride, index), moved(original, stride, index)))
            };
            places = places.into_iter().flat_map(row).collect();
            steps.push((mark, stride));
        }
        let is_there =
            |&(own, offset): &(u32, u32)| self.contents.original(variable, own) == Some(Original { offset, ..first });
        let fits = first.ty == self.program.ty(load.results[0]) && !places.is_empty() && places.iter().all(is_there);
        fits.then_some(Route { first, steps })
    }

    fn pays(&self, variable: Variable, route: &Route) -> bool {
        let since_copy = self.loops.iter().skip(self.contents.loop_depth(variable));
        let reads = since_copy.fold(BYTES_PER_READ, |bytes, &trips| bytes.saturating_mul(trips.into()));
        let is_constant = |value: &Value| self.program.as_constant(*value).is_some();
        let is_fixed = route.first.base.is_none() && route.first.descriptor.iter().flatten().all(is_constant);
        is_fixed || reads <= self.program.variables[variable.index()].size.into()
    }
}

impl Plan {
    fn apply(&self, program: &mut Program, block: &mut Block) {
        let mut added = Vec::new();
        for (position, node) in block.nodes.iter_mut().enumerate() {
            match node {
                Node::Inst(inst) if let Some(route) = self.route_of(inst) => {
                    let mut address = Address {
                        program,
                        insts: Vec::new(),
                    };
                    inst.args = address.of(route);
                    (inst.op, inst.flags) = (Op::Load(route.first.space), route.first.flags);
                    added.extend(address.insts.into_iter().map(|inst| (position, inst)));
                }
                Node::Loop(node) => node.max_trips = node.max_trips.or(self.trips.get(&node.label).copied()),
                _ => {}
            }
            node.blocks_mut().for_each(|inner| self.apply(program, inner));
        }
        super::insert(block, added);
    }

    fn route_of(&self, inst: &Inst) -> Option<&Route> {
        let Op::Load(Space::Private(variable)) = inst.op else {
            return None;
        };
        self.routes
            .get(&inst.results[0])
            .filter(|_| !self.needed.contains(&variable))
    }
}

/// The instructions that compute an address.
struct Address<'a> {
    program: &'a mut Program,
    insts: Vec<Inst>,
}

impl Address<'_> {
    fn of(&mut self, Route { first, steps }: &Route) -> Values {
        let ty = if first.space == Space::Physical {
            Type::I64
        } else {
            Type::I32
        };
        let base = first.base.unwrap_or_else(|| self.program.constant(ty, 0));
        let one = self.program.int(1);
        let mut offset = self.step(first.space, base, one, first.offset);
        for &(Mark { mut index, length }, stride) in steps {
            // An index that is out of bounds was harmless in the copy, and a device address has no bounds.
            if first.space == Space::Physical {
                let last = self.program.int(length - 1);
                index = self.emit(Op::Binary(BinaryOp::UMin), &[index, last], Type::I32);
            }
            offset = self.step(first.space, offset, index, stride);
        }
        first.descriptor.into_iter().flatten().chain([offset]).collect()
    }

    fn step(&mut self, space: Space, offset: Value, index: Value, stride: u32) -> Value {
        let ty = self.program.ty(offset);
        if space == Space::Buffer {
            return self.emit(
                Op::Offset(OffsetOp::Step {
                    stride,
                    backwards: false,
                }),
                &[offset, index],
                ty,
            );
        }
        let index = if ty == Type::I64 {
            self.emit(Op::UConvert, &[index], ty)
        } else {
            index
        };
        let stride = self.program.constant(ty, stride.into());
        let bytes = self.emit(Op::Binary(BinaryOp::IMul), &[index, stride], ty);
        self.emit(Op::Binary(BinaryOp::IAdd), &[offset, bytes], ty)
    }

    fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let result = self.program.new_value(ty);
        self.insts.push(Inst::new(op, args, &[result]));
        result
    }
}
