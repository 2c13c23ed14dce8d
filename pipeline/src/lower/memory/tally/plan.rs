//! Finds the atomics of a compute shader that nothing can tell from later ones.
//!
//! Such an atomic gives no result, and its order among its like does not matter. Nothing that follows it in the shader
//! may reach its memory, and no invocation may be able to learn that it has run.

use std::collections::BTreeSet;

use compiler::Shader;
use compiler::ir::{
    AtomicOp, Block, Dimension, Flags, ImageKind, Inst, Node, Op, Program, ShaderStage, Space, Type, Usage,
};

/// The most kinds that one shader tallies.
const MAX_KINDS: usize = 4;
/// The iterations assumed of a loop of unknown length.
const ASSUMED_TRIPS: u32 = 16;

/// A resource and an array element.
pub(super) type Buffer = (u32, u32);

/// Atomics of one kind may be done in any order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Kind {
    pub buffer: Buffer,
    /// `Add` stands for subtractions too.
    pub op: AtomicOp,
    pub ty: Type,
}

/// A kind of atomic that can be put off, unless the buffers turn out to overlap.
pub(super) struct Plan {
    pub kind: Kind,
    /// About how many of them an invocation does.
    pub count: u32,
    /// The buffers that may be accessed after one.
    pub later_buffers: BTreeSet<Buffer>,
    /// Something else may follow that could tell.
    is_seen: bool,
}

fn buffer_of(program: &Program, inst: &Inst) -> Option<Buffer> {
    let constant = |index: usize| program.as_constant(inst.args[index]).map(|bits| bits as u32);
    Some((constant(0)?, constant(1)?))
}

/// The kind of an instruction, if it is an atomic of the sort that can be tallied.
pub(super) fn kind_of(program: &Program, inst: &Inst) -> Option<Kind> {
    use AtomicOp::*;
    let op = match inst.op {
        Op::Atomic(Space::Buffer, Add | Sub) => Add,
        Op::Atomic(Space::Buffer, op @ (And | Or | Xor | UMin | UMax | SMin | SMax)) => op,
        _ => return None,
    };
    let ty = program.ty(*inst.args.last()?);
    let buffer = buffer_of(program, inst)?;
    matches!(ty, Type::I32 | Type::I64).then_some(Kind { buffer, op, ty })
}

/// Whether an instruction can learn how far other workgroups have come, or can tell them.
fn synchronises(inst: &Inst, used: &[bool]) -> bool {
    let is_volatile = inst.flags.contains(Flags::VOLATILE);
    match &inst.op {
        Op::Atomic(Space::Shared, _) => is_volatile,
        Op::Atomic(..) => is_volatile || inst.results.iter().any(|result| used[result.index()]),
        Op::Load(Space::Buffer | Space::Physical) => is_volatile,
        Op::Matrix(matrix) => is_volatile && matrix.loads_from_device(),
        Op::Image(image) => matches!(image.kind, ImageKind::Atomic(_)) || image.kind == ImageKind::Read && is_volatile,
        _ => false,
    }
}

/// `used` tells for each value whether anything reads it.
pub(super) fn find(shader: &Shader, used: &[bool]) -> Vec<Plan> {
    if shader.info().stage != ShaderStage::Compute || shader.info().usage.contains(Usage::WAITS) {
        return Vec::new();
    }
    let program = shader.program();
    let mut walker = Walker {
        program,
        plans: Vec::new(),
    };
    let mut is_synchronised = false;
    program.body.for_each_inst(&mut |inst| {
        is_synchronised |= synchronises(inst, used);
        walker.add_kind(inst);
    });
    if is_synchronised || walker.plans.is_empty() {
        return Vec::new();
    }
    walker.block(&program.body, 0, 1);
    let is_hidden = |plan: &Plan| !plan.is_seen && !plan.later_buffers.contains(&plan.kind.buffer);
    walker.plans.into_iter().filter(is_hidden).collect()
}

/// A bit for each plan whose atomics may have run by some point of the shader.
type Pending = u32;

struct Walker<'a> {
    program: &'a Program,
    plans: Vec<Plan>,
}

impl Walker<'_> {
    fn index_of(&self, inst: &Inst) -> Option<usize> {
        let kind = kind_of(self.program, inst)?;
        self.plans.iter().position(|plan| plan.kind == kind)
    }

    fn add_kind(&mut self, inst: &Inst) {
        if let Some(kind) = kind_of(self.program, inst)
            && self.index_of(inst).is_none()
            && self.plans.len() < MAX_KINDS
        {
            self.plans.push(Plan {
                kind,
                count: 0,
                later_buffers: BTreeSet::new(),
                is_seen: false,
            });
        }
    }

    /// Walks a block that runs about `times` times. An exit counts as going on, which only adds to what follows.
    fn block(&mut self, block: &Block, mut pending: Pending, times: u32) -> Pending {
        for node in &block.nodes {
            pending = match node {
                Node::Inst(inst) => self.inst(inst, pending, times),
                Node::If(node) => self.block(&node.then, pending, times) | self.block(&node.otherwise, pending, times),
                Node::Scope(node) => self.block(&node.body, pending, times),
                Node::Loop(node) => {
                    // All of the body follows the atomics of the iteration before.
                    let mut note = |inst| pending |= self.index_of(inst).map_or(0, |index| 1 << index);
                    node.body.for_each_inst(&mut note);
                    let trips = node.max_trips.unwrap_or(ASSUMED_TRIPS);
                    self.block(&node.body, pending, times.saturating_mul(trips))
                }
            };
        }
        pending
    }

    fn inst(&mut self, inst: &Inst, mut pending: Pending, times: u32) -> Pending {
        let own = self.index_of(inst);
        for (index, plan) in self.plans.iter_mut().enumerate() {
            if own == Some(index) {
                plan.count = plan.count.saturating_add(times);
                pending |= 1 << index;
            } else if pending >> index & 1 == 1 {
                plan.is_followed_by(self.program, inst);
            }
        }
        pending
    }
}

impl Plan {
    fn is_followed_by(&mut self, program: &Program, inst: &Inst) {
        match &inst.op {
            Op::Load(space) | Op::Store(space) | Op::Atomic(space, _) => match space {
                Space::Buffer => match buffer_of(program, inst) {
                    Some(buffer) => _ = self.later_buffers.insert(buffer),
                    None => self.is_seen = true,
                },
                Space::Physical => self.is_seen = true,
                Space::Private(_) | Space::Shared | Space::PushConstant | Space::Frame(_) => {}
            },
            Op::Matrix(matrix) => {
                let is_on_device = |space| matches!(space, Space::Buffer | Space::Physical);
                self.is_seen |= matrix.places.iter().any(|place| is_on_device(place.space));
            }
            Op::Image(image) => self.is_seen |= image.dimension == Dimension::Buffer,
            Op::Fence { device } => self.is_seen |= device,
            _ => {}
        }
    }
}
