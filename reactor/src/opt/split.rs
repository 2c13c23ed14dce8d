//! Gives each value its registers. A varying value becomes *parts*, each as wide as a register of the target, and the
//! function's lane count becomes that width. Uniform floats live in vectors, the same in every lane, so back ends need
//! no scalar floating point and using one in vector code is free. Expects an expanded function.

use smallvec::SmallVec;

use super::Capabilities;
use crate::ir::{Access, Addressing, Args, Cond, Function, Id, Memory, Node, Op, Rounding, Type};

/// Where an old node's value is. A uniform value may have both forms; each is made from the other on demand.
#[derive(Clone, Copy)]
struct Forms {
    scalar: Id,
    /// The first of its parts in [`Splitter::parts`], and how many there are: none, one for all, or one each.
    first: u32,
    count: u32,
}

struct Splitter<'a> {
    old: &'a Function,
    target: Capabilities,
    new: Function,
    forms: Vec<Forms>,
    /// For each old node, whether it is a uniform word that is kept in a vector.
    is_broadcast: Vec<bool>,
    parts: Vec<Id>,
    /// The number of parts of a varying value.
    count: usize,
}

type Parts = SmallVec<[Id; 4]>;

pub(super) fn run(old: &Function, uses: &[u32], target: Capabilities) -> Function {
    let mut new = old.skeleton();
    new.lanes = old.lanes.min(target.lanes);
    let forms = vec![
        Forms {
            scalar: Id::NONE,
            first: 0,
            count: 0
        };
        old.nodes.len()
    ];
    let mut splitter = Splitter {
        old,
        target,
        count: old.lanes / new.lanes,
        new,
        forms,
        is_broadcast: find_broadcasts(old, uses),
        parts: Vec::new(),
    };
    let phis = || old.blocks.iter().flat_map(|data| data.phis.iter().copied());
    phis().for_each(|phi| splitter.begin_phi(phi));
    for id in old
        .ids()
        .filter(|&id| uses[id.index()] > 0 && !matches!(old[id].op, Op::Phi(_)))
    {
        splitter.new.current = old.origins[id.index()];
        splitter.node(id);
    }
    phis().for_each(|phi| splitter.end_phi(phi));
    for (index, data) in old.blocks.iter().enumerate() {
        if let Some(value) = data.exit.operand().map(|value| splitter.scalar(value)) {
            *splitter.new.blocks[index]
                .exit
                .operand_mut()
                .expect("the exit is a copy") = value;
        }
    }
    splitter.new
}

/// Finds the uniform words that come from memory and that only vectors use. A load broadcasts those for nothing.
fn find_broadcasts(old: &Function, uses: &[u32]) -> Vec<bool> {
    let mut vector_uses = vec![0; uses.len()];
    for (node, _) in old.nodes.iter().zip(uses).filter(|&(_, &uses)| uses > 0) {
        let takes_scalars = node.op.has_effect()
            || node.op.memory().is_some()
            || matches!(node.op, Op::Shl | Op::ShrS | Op::ShrU | Op::FromMask);
        if (node.varying || node.ty == Type::Float) && !takes_scalars {
            node.operands().for_each(|arg| vector_uses[arg.index()] += 1);
        }
    }
    let is_word_load = |id: Id| matches!(old[id].op, Op::Load(Access { bytes: 4, .. }));
    let is_broadcast = |id: Id| {
        let node = &old[id];
        let is_loaded = is_word_load(id) || (matches!(node.op, Op::Phi(_)) && node.operands().any(is_word_load));
        node.ty == Type::Int && is_loaded && vector_uses[id.index()] == uses[id.index()]
    };
    old.ids().map(is_broadcast).collect()
}

impl Splitter<'_> {
    /// Adds a node that works on one part of each operand.
    fn add_part(&mut self, op: Op, ty: Type, varying: bool, args: &[Id]) -> Id {
        match op {
            // As two nodes, the rounding can be shared.
            Op::RoundToInt if !self.target.rounding_conversion => {
                let whole = self.new.add(Op::Round(Rounding::Nearest), Type::Float, true, args);
                self.new.add(Op::ToInt, ty, true, &[whole])
            }
            _ if self.target.mask_registers => self.new.add(op, ty, varying, args),
            _ => self.new.add_with_negation_last(op, ty, varying, args),
        }
    }

    fn define(&mut self, id: Id, count: usize, mut part: impl FnMut(&mut Self, usize) -> Id) {
        let parts: Parts = (0..count).map(|index| part(self, index)).collect();
        let forms = &mut self.forms[id.index()];
        (forms.first, forms.count) = (self.parts.len() as u32, count as u32);
        self.parts.extend(parts);
    }

    fn scalar(&mut self, id: Id) -> Id {
        let Some(forms) = id.get().map(|id| self.forms[id.index()]) else {
            return id;
        };
        if forms.scalar != Id::NONE {
            return forms.scalar;
        }
        let vector = self.parts[forms.first as usize];
        let zero = self.int(0);
        match self.old[id].ty {
            Type::Bool => self.add_part(Op::Any, Type::Bool, false, &[vector]),
            _ => self.new.add(Op::Extract, Type::Int, false, &[vector, zero]),
        }
    }

    fn vector(&mut self, id: Id, part: usize) -> Id {
        let Some(forms) = id.get().map(|id| self.forms[id.index()]) else {
            return id;
        };
        match forms.count {
            0 => self.splat(forms.scalar),
            count => self.parts[forms.first as usize + part % count as usize],
        }
    }

    fn splat(&mut self, scalar: Id) -> Id {
        let Node { op, ty, ref args, .. } = self.new[scalar];
        match op {
            Op::Load(
                access @ Access {
                    bytes: 4,
                    memory: Memory::Constant | Memory::After(_),
                    ..
                },
            ) => {
                let args = args.clone();
                self.new.add(
                    Op::Load(Access {
                        layout: Addressing::Broadcast,
                        ..access
                    }),
                    ty,
                    true,
                    &args,
                )
            }
            _ => self.new.add(Op::Splat, ty, true, &[scalar]),
        }
    }

    fn int(&mut self, value: usize) -> Id {
        self.new.constant(Type::Int, value as u64)
    }

    /// How many vectors hold the node's value, if it is computed in vectors.
    fn part_count(&self, id: Id) -> usize {
        let node = &self.old[id];
        if node.varying {
            self.count
        } else {
            usize::from(node.ty == Type::Float || self.is_broadcast[id.index()])
        }
    }

    fn begin_phi(&mut self, phi: Id) {
        let node = &self.old[phi];
        let block = self.old.origins[phi.index()];
        match self.part_count(phi) {
            0 => self.forms[phi.index()].scalar = self.new.add_phi(block, node.ty, false, &[]),
            count => self.define(phi, count, |this, _| this.new.add_phi(block, node.ty, true, &[])),
        }
    }

    fn end_phi(&mut self, phi: Id) {
        let node = &self.old[phi];
        let forms = self.forms[phi.index()];
        if forms.count == 0 {
            self.new.nodes[forms.scalar.index()].args = node.operands().map(|arg| self.scalar(arg)).collect();
        }
        for part in 0..forms.count as usize {
            let new = self.vector(phi, part);
            self.new.nodes[new.index()].args = node.operands().map(|arg| self.vector(arg, part)).collect();
        }
    }

    fn node(&mut self, id: Id) {
        let old = self.old;
        let node @ &Node { op, ty, ref args, .. } = &old[id];
        let width = self.new.lanes;
        let count = self.part_count(id);
        let needs_vectors = matches!(
            op,
            Op::FCmp(_) | Op::ToInt | Op::RoundToInt | Op::ToHalf(_) | Op::Packed(_)
        );
        match op {
            Op::Const(bits) => self.forms[id.index()].scalar = self.new.constant(scalar_type(ty), bits),
            Op::Bitcast => self.forms[id.index()] = self.forms[args[0].index()],
            Op::Vector(table) => self.define(id, count, |this, part| {
                let table = this.new.table(&old[table][part * width..][..width]);
                this.new.add(Op::Vector(table), ty, true, &[])
            }),
            Op::Shuffle(table) => {
                self.define(id, count, |this, part| {
                    this.shuffle(node, &old[table][part * width..][..width])
                });
            }
            Op::Permute => self.define(id, count, |this, part| this.permute(node, part)),
            Op::Pick if width < 16 => self.define(id, count, |this, part| this.pick(node, part)),
            Op::Extract => self.forms[id.index()].scalar = self.extract(args[0], args[1]),
            Op::Any | Op::All | Op::ToMask => self.forms[id.index()].scalar = self.reduce(op, args[0]),
            Op::FromMask => self.define(id, count, |this, part| {
                let operands = [this.scalar(args[0]), this.int(part * width)];
                let bits = this.new.make(Op::ShrU, Type::Long, &operands);
                this.new.add(op, ty, true, &[bits])
            }),
            Op::Load(access) | Op::Store(access) if count > 0 => {
                self.define(id, count, |this, part| this.access(node, access, part));
            }
            Op::LoadQuads(_) | Op::LoadHalfQuads(_) | Op::StoreQuads => {
                self.define(id, count, |this, part| this.quads(node, part))
            }
            _ if count > 0 || needs_vectors => self.define(id, count.max(1), |this, part| {
                let args: Args = args.iter().map(|&arg| this.vector(arg, part)).collect();
                match (op, args.last().and_then(|&last| this.constant_mask(last))) {
                    (Op::And, Some(holds)) => args[usize::from(!holds)],
                    _ => this.add_part(op, ty, true, &args),
                }
            }),
            _ => {
                let args: Args = args.iter().map(|&arg| self.scalar(arg)).collect();
                self.forms[id.index()].scalar = self.new.add(op, ty, false, &args);
            }
        }
    }

    /// The value of a part that is a constant mask with all lanes alike.
    fn constant_mask(&self, part: Id) -> Option<bool> {
        let Node {
            op: Op::Vector(table),
            ty: Type::Bool,
            ..
        } = self.new[part.get()?]
        else {
            return None;
        };
        let lanes = &self.new[table];
        lanes.iter().all(|&lane| lane == lanes[0]).then_some(lanes[0] != 0)
    }

    /// One part of an access by quads, which is a plain one if its quads follow each other.
    fn quads(&mut self, node: &Node, part: usize) -> Id {
        let (value, pointers) = node.args.split_at(usize::from(node.op == Op::StoreQuads));
        let pointers = &pointers[part * self.new.lanes / 4..][..self.new.lanes / 4];
        if pointers.iter().all(|&pointer| pointer == Id::NONE) {
            return Id::NONE;
        }
        let follows = |pair: &[Id]| self.old.is_next_quad(pair[0], pair[1]);
        let in_row = !pointers.contains(&Id::NONE) && pointers.windows(2).all(follows);
        let mut args: Args = value.iter().map(|&value| self.vector(value, part)).collect();
        if !in_row || matches!(node.op, Op::LoadHalfQuads(_)) {
            args.extend(pointers.iter().map(|&pointer| self.scalar(pointer)));
            return self.new.add(node.op, node.ty, true, &args);
        }
        args.insert_from_slice(0, &[self.scalar(pointers[0]), Id::NONE, Id::NONE]);
        let memory = node.op.memory().unwrap_or(Memory::Mutable);
        let access = Access {
            displacement: 0,
            bytes: 4,
            layout: Addressing::Consecutive,
            memory,
            is_for_lanes: false,
            has_pointers: false,
        };
        self.new.add(
            if value.is_empty() {
                Op::Load(access)
            } else {
                Op::Store(access)
            },
            node.ty,
            true,
            &args,
        )
    }

    fn access(&mut self, node: &Node, mut access: Access, part: usize) -> Id {
        if !node.varying {
            access.layout = Addressing::Broadcast;
        }
        if access.layout == Addressing::Consecutive {
            access.displacement += (part * self.new.lanes) as i32 * i32::from(access.bytes);
        }
        let scalars = match access.layout {
            Addressing::Consecutive | Addressing::Broadcast => 2,
            Addressing::Each | Addressing::Pairs(_) if access.has_pointers => 0,
            Addressing::Each | Addressing::Pairs(_) => 1,
        };
        let form = |(index, &arg)| {
            if index < scalars {
                self.scalar(arg)
            } else {
                self.vector(arg, part)
            }
        };
        let mut args: Args = node.args.iter().enumerate().map(form).collect();
        match self.constant_mask(args[2]) {
            Some(false) if node.op.has_effect() => return Id::NONE,
            Some(true) => args[2] = Id::NONE,
            _ => {}
        }
        self.new.add(
            if node.op.has_effect() {
                Op::Store(access)
            } else {
                Op::Load(access)
            },
            node.ty,
            true,
            &args,
        )
    }

    /// One part of a shuffle, gathered from its source registers two at a time.
    fn shuffle(&mut self, node: &Node, sources: &[u64]) -> Id {
        let lanes = self.old.lanes;
        let width = self.new.lanes;
        let locate = |&source: &u64| {
            let source = source as usize;
            (
                self.vector(node.args[source / lanes], source % lanes / width),
                (source % width) as u64,
            )
        };
        let mut picks: SmallVec<[(Id, u64); 16]> = sources.iter().map(locate).collect();
        loop {
            let first = picks[0].0;
            let second = picks.iter().map(|pick| pick.0).find(|&id| id != first).unwrap_or(first);
            let source = |(own, &(id, lane)): (u64, &(Id, u64))| match id {
                _ if id == first => lane,
                _ if id == second => width as u64 + lane,
                _ => own,
            };
            let sources: SmallVec<[u64; 16]> = (0..).zip(&picks).map(source).collect();
            if sources.iter().copied().eq(0..width as u64) {
                return first;
            }
            let table = self.new.table(&sources);
            let merged = self.new.add(Op::Shuffle(table), node.ty, true, &[first, second]);
            for (own, pick) in (0..)
                .zip(&mut picks)
                .filter(|(_, pick)| pick.0 == first || pick.0 == second)
            {
                *pick = (merged, own);
            }
        }
    }

    /// Picks among one candidate per part by the bits of `index` above the lane number.
    fn choose(&mut self, mut candidates: Parts, index: Id) -> Id {
        let varying = self.new[index].varying;
        let mut bit = self.new.lanes;
        while candidates.len() > 1 {
            let [mask, zero] = [bit, 0].map(|value| {
                let scalar = self.int(value);
                if varying { self.splat(scalar) } else { scalar }
            });
            let masked = self.new.add(Op::And, Type::Int, varying, &[index, mask]);
            let clear = self.new.add(Op::Cmp(Cond::Eq), Type::Bool, varying, &[masked, zero]);
            let select = |pair: &[Id]| self.new.add(Op::Select, Type::Int, varying, &[clear, pair[0], pair[1]]);
            candidates = candidates.chunks(2).map(select).collect();
            bit *= 2;
        }
        candidates[0]
    }

    fn permute(&mut self, node: &Node, part: usize) -> Id {
        let index = self.vector(node.args[1], part);
        self.permute_among(node.ty, (0..self.count).map(|source| (node.args[0], source)), index)
    }

    fn pick(&mut self, node: &Node, part: usize) -> Id {
        let index = self.vector(node.args[2], part);
        let parts = 16 / self.new.lanes;
        let sources = (0..2 * parts).map(|source| (node.args[source / parts], part / parts * parts + source % parts));
        self.permute_among(node.ty, sources, index)
    }

    /// Picks lanes of some parts of values, laid end to end.
    fn permute_among(&mut self, ty: Type, sources: impl Iterator<Item = (Id, usize)>, index: Id) -> Id {
        let candidate = |(value, part)| {
            let value = self.vector(value, part);
            self.new.add(Op::Permute, ty, true, &[value, index])
        };
        let candidates = sources.map(candidate).collect();
        self.choose(candidates, index)
    }

    fn extract(&mut self, value: Id, index: Id) -> Id {
        let width = self.new.lanes;
        let index = self.scalar(index);
        let operands = [index, self.int(width - 1)];
        let lane = self.new.make(Op::And, Type::Int, &operands);
        let known = self
            .new
            .as_constant(index)
            .map(|index| index as usize / width % self.count);
        let parts = known.map_or(0..self.count, |part| part..part + 1);
        let candidate = |part| {
            let vector = self.vector(value, part);
            self.new.add(Op::Extract, Type::Int, false, &[vector, lane])
        };
        let candidates = parts.map(candidate).collect();
        self.choose(candidates, index)
    }

    fn reduce(&mut self, op: Op, mask: Id) -> Id {
        let mut parts: Parts = (0..self.count).map(|part| self.vector(mask, part)).collect();
        if op != Op::ToMask {
            let combine = if op == Op::Any { Op::Or } else { Op::And };
            while parts.len() > 1 {
                parts = parts
                    .chunks(2)
                    .map(|pair| self.add_part(combine, Type::Bool, true, pair))
                    .collect();
            }
            return self.add_part(op, Type::Bool, false, &parts);
        }
        let mut bits = self.new.constant(Type::Long, 0);
        for (index, &part) in parts.iter().enumerate() {
            let operands = [
                self.new.add(op, Type::Long, false, &[part]),
                self.int(index * self.new.lanes),
            ];
            let shifted = self.new.make(Op::Shl, Type::Long, &operands);
            bits = self.new.make(Op::Or, Type::Long, &[bits, shifted]);
        }
        bits
    }
}

fn scalar_type(ty: Type) -> Type {
    if ty == Type::Float { Type::Int } else { ty }
}
