//! Runs a loop at compile time, if constants decide its course and it does nothing but copy to private variables.

use rustc_hash::{FxHashMap, FxHashSet};

use super::contents::{Contents, Known, Original};
use crate::ir::{Block, Exit, Inst, Label, Loop, Node, Op, Space, Value, Variable};

/// What a loop does.
#[derive(Default)]
pub(super) struct Copying {
    /// Variables, offsets and what goes there, in order.
    pub stores: Vec<(Variable, u32, Original)>,
    /// How often its body starts at most, and those of the loops inside it.
    pub trips: FxHashMap<Label, u32>,
}

/// `None` for any other kind of loop. `contents` stays as it is before the loop.
pub(super) fn run(contents: &mut Contents, node: &Loop) -> Option<Copying> {
    let mut written = FxHashSet::default();
    let mut has_other_effects = false;
    node.body.for_each_inst(&mut |inst| match inst.op {
        Op::Store(Space::Private(variable)) => _ = written.insert(variable),
        ref op => has_other_effects |= op.has_effect(),
    });
    if written.is_empty() || has_other_effects {
        return None;
    }
    let mut rehearsal = Rehearsal {
        contents,
        written,
        copying: Copying::default(),
    };
    let exit = rehearsal.repeat(node);
    rehearsal.contents.rehearsed.clear();
    matches!(exit?, Exit::Break(label, _) if *label == node.label).then_some(rehearsal.copying)
}

struct Rehearsal<'c, 'a> {
    contents: &'c mut Contents<'a>,
    written: FxHashSet<Variable>,
    copying: Copying,
}

/// The methods give the exit that was taken, or `None` where the rehearsal fails.
impl Rehearsal<'_, '_> {
    fn repeat<'b>(&mut self, node: &'b Loop) -> Option<&'b Exit> {
        self.pass(&node.initial, &node.params);
        let mut trips = 1;
        loop {
            match self.block(&node.body)? {
                Exit::Continue(label, args) if *label == node.label => self.pass(args, &node.params),
                exit => {
                    let most = self.copying.trips.entry(node.label).or_default();
                    *most = trips.max(*most);
                    return Some(exit);
                }
            }
            trips += 1;
        }
    }

    fn block<'b>(&mut self, block: &'b Block) -> Option<&'b Exit> {
        self.contents.spend(block.nodes.len() + 1)?;
        for node in &block.nodes {
            let (exit, label) = match node {
                Node::Inst(inst) => {
                    self.inst(inst)?;
                    continue;
                }
                Node::If(node) => {
                    let holds = self.contents.constant(node.condition)? != 0;
                    (self.block(if holds { &node.then } else { &node.otherwise })?, None)
                }
                Node::Scope(node) => (self.block(&node.body)?, Some(node.label)),
                Node::Loop(node) => (self.repeat(node)?, Some(node.label)),
            };
            match exit {
                Exit::Yield(args) => self.pass(args, node.results()),
                Exit::Break(target, args) if Some(*target) == label => self.pass(args, node.results()),
                _ => return Some(exit),
            }
        }
        Some(&block.exit)
    }

    fn inst(&mut self, inst: &Inst) -> Option<()> {
        match inst.op {
            Op::Load(Space::Private(variable)) if self.written.contains(&variable) => return None,
            Op::Store(Space::Private(variable)) => {
                let offset = self.contents.constant(inst.args[0])? as u32;
                self.copying
                    .stores
                    .push((variable, offset, self.contents.copied(inst.args[1])?));
            }
            _ => {
                let known = self.contents.evaluate(inst)?;
                self.contents.rehearsed.insert(inst.results[0], known);
            }
        }
        Some(())
    }

    fn pass(&mut self, args: &[Value], receivers: &[Value]) {
        let known: Vec<Known> = args.iter().map(|&arg| self.contents.known(arg)).collect();
        self.contents.rehearsed.extend(receivers.iter().copied().zip(known));
    }
}
