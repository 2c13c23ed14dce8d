//! Finds out whether an invocation may wait for another, as for a lock, a ticket or a published result.
//!
//! It waits in a loop of unknown length, by *watching* memory that others write until the value lets it leave. So this
//! follows the watched values, and looks for a jump that depends on one. A loop that only counts with atomics has none.

use super::{Block, Exit, Flags, ImageKind, Inst, Node, Op, Program, Space, Value};

/// Values that take more walks than this to follow are assumed to reach a jump.
const MAX_WALKS: u32 = 8;

/// Whether the program may wait. In doubt, it may.
pub(super) fn may_wait(program: &Program) -> bool {
    let mut has_fence = false;
    program
        .body
        .for_each_inst(&mut |inst| has_fence |= inst.op == Op::Fence { device: true });
    let mut walker = Walker {
        has_fence,
        watched: vec![false; program.value_count()],
        in_variables: false,
        targets: vec![[&[]; 2]; program.label_count()],
        walks_again: false,
        waits: false,
    };
    for _ in 0..MAX_WALKS {
        walker.block(&program.body, Around::default(), &[]);
        if walker.waits || !std::mem::take(&mut walker.walks_again) {
            return walker.waits;
        }
    }
    true
}

/// What encloses a block.
#[derive(Clone, Copy, Default)]
struct Around {
    /// A loop of unknown length.
    open_loop: bool,
    /// Within such a loop, an if on a watched value.
    watched_branch: bool,
}

struct Walker<'a> {
    /// A fence makes a plain load see what others write.
    has_fence: bool,
    /// By value: it depends on watched memory.
    watched: Vec<bool>,
    /// Private or shared memory may hold such a value.
    in_variables: bool,
    /// By label: the values that `Break` and `Continue` define.
    targets: Vec<[&'a [Value]; 2]>,
    /// Something has changed that the start of a loop may use.
    walks_again: bool,
    waits: bool,
}

impl<'a> Walker<'a> {
    fn block(&mut self, block: &'a Block, around: Around, yielded: &'a [Value]) {
        block.nodes.iter().for_each(|node| self.node(node, around));
        let receivers = match block.exit {
            Exit::Yield(_) => yielded,
            Exit::Break(label, _) => self.targets[label.index()][0],
            Exit::Continue(label, _) => self.targets[label.index()][1],
            Exit::Return => &[],
        };
        self.waits |= around.watched_branch && !matches!(block.exit, Exit::Yield(_));
        for (receiver, arg) in receivers.iter().zip(block.exit.args()) {
            if (around.watched_branch || self.watched[arg.index()]) && !self.watched[receiver.index()] {
                self.watched[receiver.index()] = true;
                self.walks_again |= matches!(block.exit, Exit::Continue(..));
            }
        }
    }

    fn node(&mut self, node: &'a Node, mut around: Around) {
        match node {
            Node::Inst(inst) => self.inst(inst, around),
            Node::If(node) => around.watched_branch |= around.open_loop && self.watched[node.condition.index()],
            Node::Scope(node) => self.targets[node.label.index()] = [&node.results, &[]],
            Node::Loop(node) => {
                self.targets[node.label.index()] = [&node.results, &node.params];
                for (param, initial) in node.params.iter().zip(&node.initial) {
                    self.watched[param.index()] |= self.watched[initial.index()];
                }
                around.open_loop |= node.max_trips.is_none();
            }
        }
        node.blocks()
            .for_each(|block| self.block(block, around, node.results()));
    }

    fn inst(&mut self, inst: &Inst, around: Around) {
        let uses_watched = inst.args.iter().any(|arg| self.watched[arg.index()]);
        let is_watched = match inst.op {
            Op::Load(Space::Private(_) | Space::Shared | Space::Frame(_)) => self.in_variables,
            Op::Store(Space::Private(_) | Space::Shared | Space::Frame(_)) | Op::Atomic(Space::Shared, _) => {
                if !self.in_variables && (uses_watched || around.watched_branch) {
                    (self.in_variables, self.walks_again) = (true, true);
                }
                self.in_variables
            }
            Op::Matrix(_) => {
                if !self.in_variables && (uses_watched || around.open_loop && self.sees_others(inst)) {
                    (self.in_variables, self.walks_again) = (true, true);
                }
                self.in_variables
            }
            _ => around.open_loop && self.sees_others(inst),
        };
        inst.results
            .iter()
            .for_each(|result| self.watched[result.index()] |= is_watched || uses_watched);
    }

    /// Whether the results can show what other workgroups have written since the shader started.
    fn sees_others(&self, inst: &Inst) -> bool {
        let is_fresh = inst.flags.contains(Flags::VOLATILE) || self.has_fence && !inst.flags.contains(Flags::READ_ONLY);
        match &inst.op {
            Op::Atomic(..) => true,
            Op::Load(Space::Buffer | Space::Physical) => is_fresh,
            Op::Matrix(matrix) => is_fresh && matrix.loads_from_device(),
            Op::Image(image) => image.kind.writes() || image.kind == ImageKind::Read && is_fresh,
            _ => false,
        }
    }
}
