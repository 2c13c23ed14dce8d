//! Makes the offsets of buffer accesses cheap, and keeps them from wrapping.
//!
//! The reader leaves a chain of [`OffsetOp::Step`]s, whose exact result hides that neighbouring lanes and accesses lie
//! close together. An access only needs an offset that is right inside the buffer, and outside otherwise. So an index
//! `x + c` becomes `limit(x + bias) * stride + (c - bias) * stride`. Accesses that differ only in `c` share the first
//! part, and the bias keeps `limit` away from an `x` that is slightly negative. An index that is known to be small needs
//! no limit, and is added last, like a constant.
//!
//! A small negative index then gives a small negative offset. To put that outside, and not into the members before the
//! array, the access goes through a [resource that starts](crate::ir::Resource::start) where the array does. Within an
//! array that has a run-time index itself, it reaches the element before.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::bounds::Bounds;
use crate::ir::offset::{MAX_RANGE, OUTSIDE};
use crate::ir::{BinaryOp, Block, Inst, Node, OffsetOp, Op, Program, Resource, Space, Type, Value, Values};

/// The largest stride, and the most bytes that the `c` of one index stands for.
const MAX_STEP: u32 = 1 << 22;
/// The bias of each index, in bytes.
const BIAS: u32 = 1 << 25;
/// The most run-time indices of one access, and the most bytes of its constant steps. Longer chains start exactly.
const MAX_INDICES: usize = 3;
const MAX_CONSTANT: u32 = 1 << 26;

// An index whose lane is in bounds is never limited, and an offset that was limited never gets back in bounds.
const _: () = assert!(BIAS >= OffsetOp::MAX_SPREAD + 2 * MAX_STEP);
const DRIFT: u32 = (MAX_INDICES as u32 + 1) * (BIAS + OffsetOp::MAX_SPREAD + 2 * MAX_STEP);
const _: () = assert!(OUTSIDE - DRIFT >= MAX_RANGE);

pub(super) fn run(program: &mut Program) {
    let mut body = std::mem::take(&mut program.body);
    let mut pass = Pass {
        bounds: Bounds::new(program),
        program,
        chains: FxHashMap::default(),
        sums: FxHashMap::default(),
        windows: FxHashMap::default(),
        visible: IndexMap::default(),
        new: Vec::new(),
    };
    pass.block(&mut body);
    program.body = body;
}

/// An offset as `base + constant + Σ index × stride`.
#[derive(Clone)]
struct Chain {
    base: Value,
    constant: u32,
    indices: SmallVec<[(Value, u32); MAX_INDICES]>,
}

struct Pass<'a> {
    program: &'a mut Program,
    bounds: Bounds,
    /// For the results of steps.
    chains: FxHashMap<Value, Chain>,
    /// For each `x + c`, its `x` and `c`.
    sums: FxHashMap<Value, (Value, u32)>,
    /// The resources that were added, by their original and their start.
    windows: FxHashMap<(Value, u32), Value>,
    /// What was computed for earlier accesses and can be used here, oldest first.
    visible: IndexMap<(Op, Values), Value, FxBuildHasher>,
    /// The instructions that go before the current one.
    new: Vec<Inst>,
}

impl Pass<'_> {
    fn block(&mut self, block: &mut Block) {
        let outer = self.visible.len();
        let mut added = Vec::new();
        for (position, node) in block.nodes.iter_mut().enumerate() {
            if let Node::Inst(inst) = node {
                self.inst(inst);
                added.extend(self.new.drain(..).map(|inst| (position, inst)));
            }
            node.blocks_mut().for_each(|inner| self.block(inner));
        }
        self.visible.truncate(outer);
        super::insert(block, added);
    }

    fn inst(&mut self, inst: &mut Inst) {
        self.bounds.note(self.program, inst);
        match inst.op {
            Op::Binary(BinaryOp::IAdd) if let Some(addend) = self.program.as_constant(inst.args[1]) => {
                self.sums.insert(inst.results[0], (inst.args[0], addend as u32));
            }
            Op::Offset(OffsetOp::Step { stride, backwards }) => {
                let chain = self.extended(inst.args[0], inst.args[1], stride, backwards);
                self.chains.extend(chain.map(|chain| (inst.results[0], chain)));
            }
            Op::Load(Space::Buffer) | Op::Store(Space::Buffer) => self.access(inst, 1),
            Op::Atomic(Space::Buffer, _) => {
                let operand = *inst.results.first().unwrap_or_else(|| &inst.args[3]);
                self.access(inst, self.program.ty(operand).bytes());
            }
            _ => {}
        }
    }

    /// The chain for one more step; `None` if the step has to be exact.
    fn extended(&self, offset: Value, index: Value, stride: u32, backwards: bool) -> Option<Chain> {
        let start = || Chain {
            base: offset,
            constant: 0,
            indices: SmallVec::new(),
        };
        let mut chain = self.chains.get(&offset).cloned().unwrap_or_else(start);
        if let Some(index) = self.program.as_constant(index) {
            let constant = u64::from(chain.constant) + u64::try_from(index as i32).ok()? * u64::from(stride);
            chain.constant = u32::try_from(constant)
                .ok()
                .filter(|&constant| constant <= MAX_CONSTANT)?;
            return Some(chain);
        }
        let can_go_back = backwards && self.program.as_constant(offset) != Some(0);
        if can_go_back || chain.indices.len() == MAX_INDICES || !(1..=MAX_STEP).contains(&stride) {
            return None;
        }
        chain.indices.push((index, stride));
        Some(chain)
    }

    /// Rewrites the address of an access that needs this alignment.
    fn access(&mut self, inst: &mut Inst, alignment: u32) {
        let Some(chain) = self.chains.get(&inst.args[2]).cloned() else {
            return;
        };
        let start = self.program.as_constant(chain.base).map(|start| start as u32);
        let window = start
            .filter(|start| start % alignment == 0)
            .and_then(|start| self.window(inst.args[0], start));
        let mut offset = window.is_none().then_some(chain.base);
        let mut constant = chain.constant;
        let is_small = |&(index, stride): &(Value, u32)| self.bounds.of(index) <= MAX_STEP / stride;
        let (small, large): (Vec<_>, Vec<_>) = chain.indices.into_iter().partition(is_small);
        for (index, stride) in large {
            let (bytes, rest) = self.scaled(index, stride);
            offset = Some(offset.map_or(bytes, |offset| self.emit(Op::Offset(OffsetOp::Sum), &[offset, bytes])));
            constant = constant.wrapping_add(rest);
        }
        for (index, stride) in small {
            let (variable, addend) = self.sums.get(&index).copied().unwrap_or((index, 0));
            let bytes = self.with_constant(BinaryOp::IMul, variable, stride);
            offset = Some(offset.map_or(bytes, |offset| self.emit(Op::Binary(BinaryOp::IAdd), &[offset, bytes])));
            constant = constant.wrapping_add(addend * stride);
        }
        inst.args[0] = window.unwrap_or(inst.args[0]);
        inst.args[2] = match offset {
            Some(offset) => self.with_constant(BinaryOp::IAdd, offset, constant),
            None => self.program.int(constant),
        };
    }

    /// The resource that is `resource` from `start` on, if that is known.
    fn window(&mut self, resource: Value, start: u32) -> Option<Value> {
        if start == 0 {
            return Some(resource);
        }
        let whole = *self
            .program
            .resources
            .get(self.program.as_constant(resource)? as usize)?;
        Some(*self.windows.entry((resource, start)).or_insert_with(|| {
            self.program.resources.push(Resource { start, ..whole });
            self.program.int(self.program.resources.len() as u32 - 1)
        }))
    }

    /// `index * stride`, as a value that stops at [`OUTSIDE`] and a constant to add to it.
    fn scaled(&mut self, index: Value, stride: u32) -> (Value, u32) {
        let (variable, addend) = self.sums.get(&index).copied().unwrap_or((index, 0));
        let reach = 1 << (MAX_STEP / stride).ilog2();
        let bias = BIAS / stride;
        // Of a large addend, neighbours share all but the low bits.
        let near = if addend.cast_signed().unsigned_abs() < reach {
            addend
        } else {
            addend % reach
        };
        let far = self.with_constant(BinaryOp::IAdd, variable, addend.wrapping_sub(near));
        let limited = self.emit(
            Op::Offset(OffsetOp::Limit {
                bias,
                most: OUTSIDE / stride,
            }),
            &[far],
        );
        (
            self.with_constant(BinaryOp::IMul, limited, stride),
            near.wrapping_sub(bias).wrapping_mul(stride),
        )
    }

    fn with_constant(&mut self, op: BinaryOp, value: Value, constant: u32) -> Value {
        if op == BinaryOp::IAdd && constant == 0 {
            return value;
        }
        let constant = self.program.int(constant);
        self.emit(Op::Binary(op), &[value, constant])
    }

    fn emit(&mut self, op: Op, args: &[Value]) -> Value {
        *self.visible.entry((op.clone(), args.into())).or_insert_with(|| {
            let result = self.program.new_value(Type::I32);
            self.new.push(Inst::new(op, args, &[result]));
            result
        })
    }
}
