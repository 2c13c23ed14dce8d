//! Control flow within the lanes of a routine. This is the only place that changes the execution mask.
//!
//! Each enclosing target (see [`compiler::ir::analysis`]) has a [`Frame`]. An exit records its lanes and values in the
//! frame of its target, and then jumps to where lanes may be waiting: the innermost frame on the way that gathers, or
//! else the target itself. Code is skipped when its mask is empty, except for a little arithmetic that is cheaper
//! than the test.

use std::mem::offset_of;

use compiler::ir::analysis::{Arms, ExitTarget};
use compiler::ir::{Block, Exit, If, Loop, Node, Op, Scope, Usage, Value};
use reactor::{Bool, Int, Label, Long, Var, if_cold, jump, jump_if};

use super::emitter::Emitter;
use super::value::Cell;
use crate::context::Context;

/// The work that is done under an empty mask rather than branched around.
const SPECULATION: u64 = 16;
/// An innermost loop with no more iterations than this does not poll the stop flag.
const SHORT_LOOP: u32 = 1 << 12;
/// A loop that may wait offers its core to other threads at most once in this many iterations.
const SPINS_PER_YIELD: u32 = 1 << 11;

/// The state of one target.
#[derive(Clone)]
pub(super) struct Frame<'a> {
    target: ExitTarget,
    gathers: bool,
    resume: Label,
    /// The lanes that have arrived.
    arrived: Var<Bool>,
    values: &'a [Value],
    cells: Vec<Cell>,
    /// Some exit leads here.
    reached: bool,
    /// Some lanes may have gone past while others stayed.
    leaks: bool,
    /// An exit may have arrived with no lanes.
    maybe_empty: bool,
}

/// The work of nodes that are safe to run with an empty mask, if all are and it is within `budget`.
fn speculative_cost<'a>(mut nodes: impl Iterator<Item = &'a Node>, budget: u64) -> Option<u64> {
    nodes.try_fold(0, |sum, node| {
        let inner = |sum: u64, block: &Block| Some(sum + block_cost(block, budget.checked_sub(sum)?)?);
        let sum = match node {
            Node::Inst(inst) if inst.op.is_pure() => sum + inst.op.cost(),
            Node::Inst(inst) if matches!(inst.op, Op::Discard) => sum + 1,
            Node::If(_) | Node::Scope(_) => node.blocks().try_fold(sum + 2, inner)?,
            _ => return None,
        };
        (sum <= budget).then_some(sum)
    })
}

fn block_cost(block: &Block, budget: u64) -> Option<u64> {
    speculative_cost(block.nodes.iter(), budget)
}

fn has_loop(block: &Block) -> bool {
    block
        .nodes
        .iter()
        .any(|node| matches!(node, Node::Loop(_)) || node.blocks().any(has_loop))
}

impl<'a> Emitter<'a> {
    fn frame(&self, target: ExitTarget, gathers: bool, values: &'a [Value]) -> Frame<'a> {
        let cell = |&value: &Value| Cell::new(self.program.ty(value), self.analysis.fact(value).is_varying());
        let arrived = Var::varying(Bool::from(false));
        let cells = values.iter().map(cell).collect();
        let [reached, leaks, maybe_empty] = [false; 3];
        Frame {
            target,
            gathers,
            resume: Label::new(),
            arrived,
            values,
            cells,
            reached,
            leaks,
            maybe_empty,
        }
    }

    /// Generates `body` with the lanes of `mask`, which all meet again after it.
    pub(super) fn outermost(&mut self, mask: Bool, maybe_empty: bool, body: impl FnOnce(&mut Self)) {
        (self.mask, self.maybe_empty) = (mask, maybe_empty);
        self.frames.push(self.frame(ExitTarget::Return, true, &[]));
        body(self);
        self.frames.pop().expect("pushed above").resume.bind_last();
    }

    /// Whether the current place is outside all constructs.
    pub(super) fn is_outermost(&self) -> bool {
        self.frames.len() == 1
    }

    /// Whether the current place is inside a loop that the lanes run together.
    pub(super) fn is_in_loop(&self) -> bool {
        (self.frames.iter()).any(|frame| matches!(frame.target, ExitTarget::Continue(_)))
    }

    /// Skips to where other lanes wait if no lane is running.
    pub(super) fn require_lanes(&mut self) {
        if std::mem::take(&mut self.maybe_empty) {
            let waiting = self
                .frames
                .iter()
                .rfind(|frame| frame.gathers)
                .expect("the outermost frame gathers");
            jump_if(self.mask.none(), waiting.resume);
        }
    }

    /// Generates nodes in order, each after `before` and followed by `after`.
    pub(super) fn nodes(
        &mut self,
        nodes: &[&'a Node],
        before: fn(&mut Self, &'a Node),
        after: fn(&mut Self, &'a Node),
    ) {
        let groups = self.group_accesses(nodes);
        for (index, &node) in nodes.iter().enumerate() {
            if self.maybe_empty && speculative_cost(nodes[index..].iter().copied(), SPECULATION).is_none() {
                self.require_lanes();
            }
            before(self, node);
            self.load_before(node);
            match node {
                Node::Inst(inst) => self.inst(inst, groups.of(index)),
                Node::If(node) if self.analysis.fact(node.condition).is_uniform() => self.uniform_if(node),
                Node::If(node) => self.varying_if(node),
                Node::Scope(node) => self.scope(node),
                Node::Loop(node) => self.repeat(node),
            }
            after(self, node);
        }
        self.load_all_late();
    }

    pub(super) fn block(&mut self, block: &'a Block) {
        self.nodes(&block.nodes.iter().collect::<Vec<_>>(), |_, _| {}, |_, _| {});
        self.exit(&block.exit);
    }

    /// Generates a block inside a frame, and goes on at the frame's target.
    fn within(&mut self, frame: Frame<'a>, block: &'a Block) -> Frame<'a> {
        self.frames.push(frame);
        self.block(block);
        let frame = self.frames.pop().expect("pushed above");
        frame.resume.bind();
        frame
    }

    fn exit(&mut self, exit: &'a Exit) {
        let found = ExitTarget::find(exit, self.frames.iter().map(|frame| frame.target));
        let index = found.unwrap_or(0);
        if index == 0 {
            self.leave_region(exit);
        }
        let waiting = self.frames[index + 1..]
            .iter()
            .rposition(|frame| frame.gathers)
            .map(|at| index + 1 + at);
        if waiting.is_some() {
            self.frames[index + 1..].iter_mut().for_each(|frame| frame.leaks = true);
        }
        let repeats = self.frames[index + 1..]
            .iter()
            .any(|frame| matches!(frame.target, ExitTarget::Continue(_)));
        let frame = &self.frames[index];
        let blends = frame.gathers && (frame.reached || repeats);
        for ((&value, cell), &arg) in frame.values.iter().zip(&frame.cells).zip(exit.args()) {
            let new = self.get_as(arg, value);
            let varying = self.analysis.fact(value).is_varying();
            cell.set(if blends && varying {
                new.or_else(self.mask, cell.get())
            } else {
                new
            });
        }
        frame.arrived.set(if blends {
            frame.arrived.get() | self.mask
        } else {
            self.mask
        });
        self.frames[index].reached = true;
        self.frames[index].maybe_empty |= self.maybe_empty;
        jump(self.frames[waiting.unwrap_or(index)].resume);
    }

    /// Takes up the lanes and values that reached a frame, of the lanes that entered its construct.
    fn arrive(&mut self, frame: &Frame<'a>, (mask, maybe_empty): (Bool, bool)) {
        (self.mask, self.maybe_empty) = match frame.leaks {
            true => (frame.arrived.get(), frame.gathers || frame.maybe_empty),
            false => (mask, maybe_empty),
        };
        frame
            .values
            .iter()
            .zip(&frame.cells)
            .for_each(|(&value, cell)| self.set(value, cell.get()));
    }

    fn uniform_if(&mut self, node: &'a If) {
        let entry = (self.mask, self.maybe_empty);
        let frame = self.frame(ExitTarget::Branch, false, &node.results);
        let otherwise = Label::new();
        jump_if(!self.first(node.condition).bool(), otherwise);
        self.frames.push(frame);
        self.block(&node.then);
        otherwise.bind();
        (self.mask, self.maybe_empty) = entry;
        let frame = self.frames.pop().expect("pushed above");
        let frame = self.within(frame, &node.otherwise);
        self.arrive(&frame, entry);
    }

    fn varying_if(&mut self, node: &'a If) {
        let entry = (self.mask, self.maybe_empty);
        let arms = Arms::of(node);
        let condition = self.get(node.condition).bool() ^ arms.swapped;
        (self.mask, self.maybe_empty) = (entry.0 & condition, true);
        let first = self.within(self.frame(ExitTarget::Branch, true, &node.results), arms.first);
        (self.mask, self.maybe_empty) = (entry.0 & !condition, true);
        let frame = self.within(
            Frame {
                gathers: !arms.first_leaves,
                resume: Label::new(),
                ..first
            },
            arms.second,
        );
        self.arrive(&frame, entry);
    }

    fn scope(&mut self, node: &'a Scope) {
        let entry = (self.mask, self.maybe_empty);
        let target = ExitTarget::Break(node.label);
        let frame = self.within(
            self.frame(target, self.analysis.gathers(target), &node.results),
            &node.body,
        );
        self.arrive(&frame, entry);
    }

    fn repeat(&mut self, node: &'a Loop) {
        self.require_lanes();
        let entry = self.mask;
        let end = ExitTarget::Break(node.label);
        let next = ExitTarget::Continue(node.label);
        self.frames
            .push(self.frame(end, self.analysis.gathers(end), &node.results));
        let frame = self.frame(next, self.analysis.gathers(next), &node.params);
        for ((&param, cell), &initial) in node.params.iter().zip(&frame.cells).zip(&node.initial) {
            cell.set(self.get_as(initial, param));
        }
        frame.arrived.set(entry);

        let top = Label::new();
        let leaks = self.analysis.leaks(next);
        let spins = self.count_spins();
        top.bind();
        self.arrive(&Frame { leaks, ..frame.clone() }, (entry, false));
        self.maybe_empty = false;
        frame.arrived.set(false);
        let frame = self.within(frame, &node.body);
        self.arrive(&Frame { leaks, ..frame }, (entry, false));
        self.require_lanes();
        self.poll(node, spins);
        jump(top);

        let frame = self.frames.pop().expect("pushed above");
        frame.resume.bind();
        self.arrive(&frame, (entry, false));
    }

    /// A count of the iterations of the loop that starts here, if the shader may wait for others.
    pub(super) fn count_spins(&self) -> Option<Var<Int>> {
        let waits = self.prologue.shader.info().usage.contains(Usage::WAITS);
        waits.then(|| Var::uniform(Int::from(0)))
    }

    /// Abandons the shader if the device is stopping, unless the loop is sure to end soon.
    pub(super) fn poll(&self, node: &Loop, spins: Option<Var<Int>>) {
        if node.max_trips.is_none_or(|trips| trips > SHORT_LOOP) || has_loop(&node.body) {
            self.stop_if_asked();
            self.yield_at_times(spins);
        }
    }

    /// With more workers than free cores, the worker that this one waits for may need its core.
    fn yield_at_times(&self, spins: Option<Var<Int>>) {
        let Some(spins) = spins else { return };
        spins.update(|spins| spins + 1);
        if_cold((spins.get() & (SPINS_PER_YIELD - 1)).eq(0), || {
            self.call_helper(offset_of!(Context, yield_core), &[spins.get().extend_u()]);
        });
    }

    pub(super) fn stop_if_asked(&self) {
        let flag: Long = self.prologue.context.at(offset_of!(Context, stop)).constant().load();
        jump_if(flag.at(0).atomic_load::<Int>().ne(0), self.stopped);
    }
}
