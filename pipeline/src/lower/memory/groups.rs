//! Finds the loads, and the stores, that lie a small constant apart and can be done as one.

use compiler::ir::analysis::Terms;
use compiler::ir::{Flags, Inst, Node, Op, Space, Value};
use rustc_hash::FxHashMap;

use crate::lower::emitter::Emitter;

/// The most words in a group.
pub(super) const MAX_PIECES: usize = 32;
/// The most bytes between the accesses of a group.
const MAX_DISTANCE: u32 = 120;
/// The same for loads from shared memory. Those have no check to share, and more words would only take up registers.
const MAX_SHARED_DISTANCE: u32 = 12;
/// The most groups that can still grow, which keeps the search linear.
const MAX_OPEN: usize = 16;

/// An access, and how many bytes it lies past that of its group's leader.
#[derive(Clone, Copy)]
pub(in crate::lower) struct Member<'a> {
    pub inst: &'a Inst,
    pub offset: i32,
}

/// The part that an instruction has in a group. The first load leads, and the last store.
#[derive(Clone, Copy)]
pub(in crate::lower) enum Membership<'g, 'a> {
    Alone,
    Leads(&'g [Member<'a>]),
    Follows,
}

/// The groups in a list of nodes, by the positions of their members: a leader has them all, and the others none.
#[derive(Default)]
pub(in crate::lower) struct Groups<'a>(FxHashMap<usize, Vec<Member<'a>>>);

impl<'a> Groups<'a> {
    pub fn of(&self, position: usize) -> Membership<'_, 'a> {
        match self.0.get(&position) {
            None => Membership::Alone,
            Some(members) if members.is_empty() => Membership::Follows,
            Some(members) => Membership::Leads(members),
        }
    }

    fn add(&mut self, group: Open<'a>) {
        let leader = if group.is_store {
            group.members.last()
        } else {
            group.members.first()
        };
        let Some(leader) = leader.filter(|_| group.members.len() > 1) else {
            return;
        };
        let member = |each: &Candidate<'a>| Member {
            inst: each.inst,
            offset: each.constant.wrapping_sub(leader.constant) as i32,
        };
        self.0
            .extend(group.members.iter().map(|each| (each.position, Vec::new())));
        self.0
            .insert(leader.position, group.members.iter().map(member).collect());
    }
}

struct Candidate<'a> {
    position: usize,
    inst: &'a Inst,
    constant: u32,
    bytes: u32,
}

struct Open<'a> {
    space: Space,
    is_store: bool,
    read_only: bool,
    is_uniform: bool,
    descriptor: &'a [Value],
    terms: Terms,
    members: Vec<Candidate<'a>>,
}

impl Open<'_> {
    fn takes(&self, other: &Open) -> bool {
        let new = &other.members[0];
        let most = match (self.space, self.is_store) {
            (Space::Shared, false) => MAX_SHARED_DISTANCE,
            _ => MAX_DISTANCE,
        };
        let fits = |old: &Candidate| {
            let distance = new.constant.wrapping_sub(old.constant) as i32;
            let overlaps = distance < old.bytes as i32 && -(new.bytes as i32) < distance;
            distance.unsigned_abs() <= most && !(self.is_store && overlaps)
        };
        let pieces: u32 = self
            .members
            .iter()
            .chain([new])
            .map(|member| member.bytes.div_ceil(4))
            .sum();
        (self.space, self.is_store, self.read_only) == (other.space, other.is_store, other.read_only)
            && (self.is_uniform, self.descriptor, &self.terms) == (other.is_uniform, other.descriptor, &other.terms)
            && pieces as usize <= MAX_PIECES
            && self.members.iter().all(fits)
    }

    /// Whether the group's accesses may not be moved past a node.
    fn is_ended_by(&self, node: &Node) -> bool {
        let Node::Inst(inst) = node else { return true };
        let may_alias = |space| match space {
            Space::Private(_) | Space::PushConstant => false,
            _ if matches!(space, Space::Frame(_)) || matches!(self.space, Space::Frame(_)) => {
                space == self.space && !self.read_only
            }
            _ => (space == Space::Shared) == (self.space == Space::Shared) && !self.read_only,
        };
        match inst.op {
            _ if inst.flags.contains(Flags::VOLATILE) => true,
            Op::Load(space) => self.is_store && may_alias(space) && !inst.flags.contains(Flags::READ_ONLY),
            Op::Store(space) => may_alias(space),
            Op::Image(_) if self.is_store => true,
            ref op => op.has_effect(),
        }
    }
}

impl<'a> Emitter<'a> {
    pub(in crate::lower) fn group_accesses(&self, nodes: &[&'a Node]) -> Groups<'a> {
        let mut groups = Groups::default();
        let mut open = Vec::<Open>::new();
        for (position, &node) in nodes.iter().enumerate() {
            let mut new = self.group_of_one(position, node);
            let joined = open
                .iter()
                .position(|group| new.as_ref().is_some_and(|new| group.takes(new)));
            if let Some((index, new)) = joined.zip(new.take_if(|_| joined.is_some())) {
                let mut group = open.remove(index);
                group.members.extend(new.members);
                open.extract_if(.., |group| group.is_ended_by(node))
                    .for_each(|group| groups.add(group));
                open.push(group);
                continue;
            }
            open.extract_if(.., |group| group.is_ended_by(node))
                .for_each(|group| groups.add(group));
            open.extend(new);
            if open.len() > MAX_OPEN {
                groups.add(open.remove(0));
            }
        }
        open.into_iter().for_each(|group| groups.add(group));
        groups
    }

    fn group_of_one(&self, position: usize, node: &'a Node) -> Option<Open<'a>> {
        let Node::Inst(inst) = node else { return None };
        let (Op::Load(space) | Op::Store(space)) = inst.op else {
            return None;
        };
        let is_store = inst.results.is_empty();
        let descriptor = &inst.args[..space.address_args() - 1];
        let offset = inst.args[space.address_args() - 1];
        let bytes = self.stored_type(inst, space).bytes();
        let fact = self.analysis.fact(offset);
        // Where an access needs neither a check nor a shuffle, a group would only keep values in registers for longer.
        let is_simple = fact.is_uniform()
            || fact
                .pattern()
                .is_some_and(|pattern| pattern.iter().all(|&at| at < 4 * pattern.len() as u32));
        let gains = match space {
            Space::Private(_) | Space::PushConstant => false,
            Space::Shared => !is_simple || bytes < 4 && !fact.is_uniform(),
            Space::Physical => !fact.is_uniform(),
            Space::Frame(_) => true,
            Space::Buffer => self.fixed_address(inst).is_none(),
        };
        let linear = self.prologue.linears.of(offset);
        let read_only = inst.flags.contains(Flags::READ_ONLY);
        let members = vec![Candidate {
            position,
            inst,
            constant: linear.constant,
            bytes,
        }];
        (gains && !inst.flags.contains(Flags::VOLATILE)).then_some(Open {
            space,
            is_store,
            read_only,
            is_uniform: fact.is_uniform(),
            descriptor,
            terms: linear.terms,
            members,
        })
    }
}
