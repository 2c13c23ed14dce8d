//! Instruction selection: the walk, and how a node becomes an operand.
//!
//! Nodes are visited last to first, so all users of a node come before it. A user either asks for the node's register,
//! which makes it *needed*, or folds the node into its own instruction; a node that nobody needs emits nothing.
//! A broadcast of unchanging memory is made again at each use, or for a few uses that are close together.

use iced_x86::Code;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::inst::*;
use super::opcodes::{self, Family};
use crate::ir::{Access, Addressing, Block, Exit, Function, Id, Node, Op, Type};
use crate::opt::Program;

pub(super) type Words = SmallVec<[u32; 16]>;

/// Uses of a broadcast that are at most this many instructions apart share it.
const SHARING_DISTANCE: usize = 6;

pub(super) struct Selector<'a> {
    program: &'a Program,
    pub function: &'a Function,
    pub isa: Isa,
    listing: Listing,
    needed: Vec<bool>,
    /// For each node, how many effects of its block come before it.
    epochs: Vec<u32>,
    block: Block,
    epoch: u32,
    pool: Vec<u32>,
    pooled: FxHashMap<Words, i32>,
    constant_vectors: FxHashMap<Words, VReg>,
    /// The register that each broadcast was last made in.
    broadcasts: FxHashMap<Id, VReg>,
    /// Where the instructions of the current block start, and those of the current node.
    block_start: usize,
    node_start: usize,
}

/// Gives the instructions and their constants.
pub(super) fn run(program: &Program, isa: Isa) -> (Listing, Vec<u32>) {
    let function = &program.function;
    let count = program.function.nodes.len();
    let mut selector = Selector {
        program,
        function,
        isa,
        listing: Listing::new(isa, count),
        needed: vec![false; count],
        epochs: vec![0; count],
        block: Block::ENTRY,
        epoch: 0,
        pool: Vec::new(),
        pooled: FxHashMap::default(),
        constant_vectors: FxHashMap::default(),
        broadcasts: FxHashMap::default(),
        block_start: 0,
        node_start: 0,
    };
    let mut numbers = vec![0; function.blocks.len()];
    for (number, block) in program.cfg.order.iter().enumerate() {
        numbers[block.index()] = number;
    }
    let mut blocks: Vec<BlockInfo> = program
        .cfg
        .order
        .iter()
        .rev()
        .map(|&block| selector.block(block, &numbers))
        .collect();
    let total = selector.listing.insts.len();
    blocks.reverse();
    blocks
        .iter_mut()
        .for_each(|block| block.insts = total - block.insts.end..total - block.insts.start);
    selector.listing.insts.reverse();
    (
        Listing {
            blocks,
            ..selector.listing
        },
        selector.pool,
    )
}

impl<'a> Selector<'a> {
    fn block(&mut self, block: Block, numbers: &[usize]) -> BlockInfo {
        let function = self.function;
        let code = &self.program.code[block.index()];
        let data = &function[block];
        self.block_start = self.listing.insts.len();
        (self.block, self.epoch) = (block, 0);
        for &id in code {
            self.epochs[id.index()] = self.epoch;
            self.epoch += u32::from(function[id].op.has_effect());
        }
        let is_join = |block: Block| function[block].predecessors.len() > 1;
        let mut edge_args = Vec::new();
        self.backwards(|this| {
            for &target in data.exit.successors().iter().filter(|&&target| is_join(target)) {
                edge_args.extend(function.edge_args(block, target).map(|arg| this.register(arg)));
            }
            this.exit(data.exit);
        });
        for &id in code.iter().rev() {
            if self.needed[id.index()] || function[id].op.has_effect() {
                self.epoch = self.epochs[id.index()];
                self.backwards(|this| this.node(id));
            }
        }
        if block == Block::ENTRY {
            let parameter = |&id: &Id| match function[id].op {
                Op::Param(index) => Some(Arg::FixedDef(self.own_register(id), ARGUMENTS[usize::from(index)])),
                _ => None,
            };
            self.push(Kind::Entry, &code.iter().filter_map(parameter).collect::<Vec<_>>());
        }
        let number = |blocks: &[Block]| blocks.iter().map(|block| numbers[block.index()]).collect();
        let params = data.phis.iter().filter(|_| is_join(block));
        BlockInfo {
            insts: self.block_start..self.listing.insts.len(),
            predecessors: number(&data.predecessors),
            successors: number(data.exit.successors()),
            params: params.map(|&phi| self.own_register(phi)).collect(),
            edge_args,
            cold: data.cold,
            depth: self.program.cfg.depth[block.index()],
            header: numbers[self.program.cfg.header[block.index()].index()],
        }
    }

    /// Lets `emit` work forwards in a listing that is built backwards.
    fn backwards(&mut self, emit: impl FnOnce(&mut Self)) {
        self.node_start = self.listing.insts.len();
        emit(self);
        self.listing.insts[self.node_start..].reverse();
    }

    fn exit(&mut self, exit: Exit) {
        match exit {
            Exit::Jump(_) => self.push(Kind::Jump, &[]),
            Exit::Branch(condition, _) => {
                let cc = self.flags(condition);
                self.push(Kind::Branch(cc), &[]);
            }
            Exit::Return(value) => {
                let value = self.register(value);
                self.push(Kind::Return, &[Arg::FixedUse(value, RAX)]);
            }
            Exit::Open => unreachable!("reachable blocks are closed"),
        }
    }

    fn node(&mut self, id: Id) {
        self.compute(self.own_register(id), id);
    }

    fn compute(&mut self, output: VReg, id: Id) {
        let node = self.get(id);
        match node.op {
            op if op.has_effect() || op.memory().is_some() => self.memory(output, node),
            _ if !node.varying => self.scalar(output, node),
            _ if node.ty == Type::Bool => self.mask(output, id),
            _ => self.vector(output, id),
        }
    }

    pub fn get(&self, id: Id) -> &'a Node {
        &self.function[id]
    }

    pub fn push(&mut self, kind: Kind, args: &[Arg]) {
        self.listing.push(kind, args);
    }

    pub fn emit(&mut self, code: Code, args: &[Arg]) {
        self.push(Kind::Plain(code), args);
    }

    /// Emits the full-width form of `family`, which writes the vector `output`.
    pub fn emit_vector(&mut self, family: Family, output: VReg, inputs: &[Arg]) {
        let mut args: SmallVec<[Arg; 5]> = smallvec::smallvec![Arg::Def(output, self.isa.size)];
        args.extend_from_slice(inputs);
        self.emit(self.isa.code(family), &args);
    }

    /// As [`Self::emit_vector`], into a new register.
    pub fn temporary_vector(&mut self, family: Family, inputs: &[Arg]) -> VReg {
        let output = self.temporary(VECTOR);
        self.emit_vector(family, output, inputs);
        output
    }

    pub fn temporary(&mut self, class: Class) -> VReg {
        self.listing.register(class)
    }

    fn own_register(&self, id: Id) -> VReg {
        let node = self.get(id);
        let class = match node.ty {
            _ if !node.varying => SCALAR,
            Type::Bool if self.isa.evex => MASK,
            _ => VECTOR,
        };
        VReg::new(id.index(), class)
    }

    /// The register that holds the node's value.
    pub fn register(&mut self, id: Id) -> VReg {
        let node = self.get(id);
        let own = self.own_register(id);
        match node.op {
            Op::ExtendU => self.register(node.args[0]),
            Op::Phi(_) if node.args.len() == 1 => self.register(node.args[0]),
            _ if !self.is_remade(id) => {
                self.needed[id.index()] = true;
                own
            }
            Op::Load(_) => self.broadcast_register(id),
            _ => match self.constant_words(id).filter(|_| own.class() == VECTOR) {
                Some(words) => self.constant_vector(&words),
                None => self.constant(own, |this, output| this.compute(output, id)),
            },
        }
    }

    /// Makes `register` a constant, unless it is one. `define` emits its one instruction.
    fn constant(&mut self, register: VReg, define: impl FnOnce(&mut Self, VReg)) -> VReg {
        let constant = register.constant();
        if !self.listing.constants.contains_key(&constant) {
            let before = self.listing.insts.len();
            define(self, constant);
            let inst = self.listing.insts.pop().filter(|_| self.listing.insts.len() == before);
            let inst = inst.expect("a constant takes one instruction");
            self.listing.constants.insert(constant, inst);
        }
        constant
    }

    /// Makes a broadcast here. If it is made again soon after, that instruction is taken back.
    fn broadcast_register(&mut self, id: Id) -> VReg {
        let listing = &self.listing;
        let last = self.broadcasts.get(&id).copied();
        let defines_last = |&index: &usize| {
            let first = listing.args(&listing.insts[index]).first();
            last.is_some() && first.and_then(|arg| arg.output()) == last
        };
        let nearest = self.node_start.saturating_sub(SHARING_DISTANCE).max(self.block_start);
        let output = match (last, (nearest..listing.insts.len()).find(defines_last)) {
            (Some(last), Some(index)) if index >= self.node_start => return last,
            (Some(last), Some(index)) => {
                self.listing.insts[index] = Inst {
                    kind: Kind::Nothing,
                    args: 0..0,
                };
                last
            }
            _ => self.temporary(VECTOR),
        };
        self.broadcasts.insert(id, output);
        self.compute(output, id);
        output
    }

    /// A vector in a register, as an input.
    pub fn input(&mut self, id: Id) -> Arg {
        Arg::Use(self.register(id), self.isa.size)
    }

    fn is_remade(&self, id: Id) -> bool {
        self.function.is_cheap_to_remake(id)
    }

    /// Whether the current node is the only user, and in the same block, so that folding repeats no work.
    pub fn is_private(&self, id: Id) -> bool {
        self.program.uses[id.index()] == 1 && self.is_local(id)
    }

    pub fn is_local(&self, id: Id) -> bool {
        self.program.homes[id.index()] == self.block
    }

    /// The arguments of `id`, if it is private and computes `op`.
    pub fn private(&self, id: Id, op: Op) -> Option<&'a [Id]> {
        (self.get(id).op == op && self.is_private(id)).then(|| &self.get(id).args[..])
    }

    /// Whether the current node can probably overwrite the value without a copy.
    pub fn dies(&self, id: Id) -> bool {
        let header = |block: Block| self.program.cfg.header[block.index()];
        self.is_remade(id) || (!self.needed[id.index()] && header(self.program.homes[id.index()]) == header(self.block))
    }

    /// The access, if `id` is an unmasked load that the current node may make itself.
    pub fn foldable_load(&self, id: Id) -> Option<Access> {
        let node = self.get(id);
        let Op::Load(access) = node.op else { return None };
        let unchanged = !node.op.is_pinned() || self.epochs[id.index()] == self.epoch;
        (node.args[2] == Id::NONE && (self.is_remade(id) || (self.is_private(id) && unchanged))).then_some(access)
    }

    /// The word in every lane, if the vector is such a constant.
    pub fn splat_constant(&self, id: Id) -> Option<u32> {
        let node = self.get(id);
        let bits = (node.op == Op::Splat).then(|| self.function.as_constant(node.args[0]))?? as u32;
        Some(if node.ty == Type::Bool {
            bits.wrapping_neg()
        } else {
            bits
        })
    }

    /// The lanes of a constant vector; those of a mask are all ones or zeros.
    pub fn constant_words(&self, id: Id) -> Option<Words> {
        let node = self.get(id);
        let word = |&bits: &u64| {
            if node.ty == Type::Bool {
                (bits as u32).wrapping_neg()
            } else {
                bits as u32
            }
        };
        match node.op {
            Op::Vector(table) => Some(self.function[table].iter().map(word).collect()),
            _ => self
                .splat_constant(id)
                .map(|word| Words::from_elem(word, self.isa.lanes)),
        }
    }

    /// Whether [`Self::operand`] would give memory.
    pub fn is_in_memory(&self, id: Id, family: Family) -> bool {
        let fits = |access: Access| match access.layout {
            Addressing::Consecutive => access.bytes == 4,
            layout => layout == Addressing::Broadcast && self.isa.evex && family.broadcasts,
        };
        self.splat_constant(id).is_some_and(|word| word != 0)
            || matches!(self.get(id).op, Op::Vector(_))
            || self.foldable_load(id).is_some_and(fits)
    }

    /// A vector as the operand of `family` that may be in memory.
    pub fn operand(&mut self, id: Id, family: Family) -> Arg {
        if !self.is_in_memory(id, family) {
            return Arg::Any(self.register(id), self.isa.size);
        }
        match self.get(id).op {
            Op::Load(access) => Arg::Mem(Mem {
                broadcast: access.layout == Addressing::Broadcast,
                ..self.address_of(self.get(id), access)
            }),
            _ => self.constant_operand(&self.constant_words(id).expect("the node is a constant"), family),
        }
    }

    pub fn constant_operand(&mut self, words: &[u32], family: Family) -> Arg {
        let broadcast = self.isa.evex && family.broadcasts && words.iter().all(|&word| word == words[0]);
        Arg::Mem(Mem {
            broadcast,
            ..self.pool(if broadcast { &words[..1] } else { words })
        })
    }

    pub fn splat_operand(&mut self, word: u32, family: Family) -> Arg {
        self.constant_operand(&[word; 16][..self.isa.lanes], family)
    }

    /// Puts a power-of-two number of words among the constants, aligned to their size.
    pub fn pool(&mut self, words: &[u32]) -> Mem {
        let pool = &mut self.pool;
        let offset = self.pooled.entry(Words::from_slice(words)).or_insert_with(|| {
            pool.resize(pool.len().next_multiple_of(words.len()), 0);
            pool.extend(words);
            4 * (pool.len() - words.len()) as i32
        });
        Mem::new(Base::Pool, *offset)
    }

    fn load_constant(&mut self, output: VReg, words: &[u32]) {
        if words.iter().any(|&word| word != words[0]) {
            let words = self.pool(words);
            self.emit_vector(opcodes::LOAD, output, &[Arg::Mem(words)]);
        } else if words[0] != 0 {
            let word = self.pool(&words[..1]);
            self.emit_vector(opcodes::BROADCASTSS, output, &[Arg::Mem(word)]);
        } else {
            self.push(
                Kind::Idiom(self.isa.narrow(opcodes::PXOR)),
                &[Arg::Def(output, Size::Xmm)],
            );
        }
    }

    pub fn constant_vector(&mut self, words: &[u32]) -> VReg {
        if let Some(&constant) = self.constant_vectors.get(words) {
            return constant;
        }
        let register = self.temporary(VECTOR);
        let constant = self.constant(register, |this, output| this.load_constant(output, words));
        self.constant_vectors.insert(Words::from_slice(words), constant);
        constant
    }
}
