//! The IR: a graph of SSA nodes, and blocks that order those which touch memory.
//!
//! Nodes without effects belong to no block and are unique: asking for one twice gives the same [`Id`]. Apart from
//! a phi's, a node's arguments have smaller ids than the node, so a plain loop visits them in dependency order.

pub(crate) mod cfg;
pub(crate) mod eval;
mod op;
mod print;
mod verify;

use std::hash::BuildHasher;
use std::ops::Index;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

pub use op::AtomicOp;
pub(crate) use op::*;

/// A node, and the value it computes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Id(pub(crate) u32);

impl Id {
    /// An optional argument that is absent.
    pub(crate) const NONE: Id = Id(u32::MAX);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn get(self) -> Option<Id> {
        (self != Id::NONE).then_some(self)
    }
}

/// A basic block. The first is the entry, which has no predecessors.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(crate) struct Block(pub u32);

impl Block {
    pub const ENTRY: Block = Block(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A list of constants, one per lane.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Table(pub u32);

/// The type of one lane.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Type {
    Void,
    Bool,
    Int,
    Long,
    Float,
    Double,
}

impl Type {
    pub(crate) fn bits(self) -> u32 {
        match self {
            Type::Void => 0,
            Type::Bool => 1,
            Type::Int | Type::Float => 32,
            Type::Long | Type::Double => 64,
        }
    }

    /// The value with every bit set.
    pub(crate) fn ones(self) -> u64 {
        u64::MAX.checked_shr(64 - self.bits()).unwrap_or(0)
    }
}

pub(crate) type Args = SmallVec<[Id; 4]>;

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Node {
    pub(crate) op: Op,
    pub ty: Type,
    pub varying: bool,
    pub args: Args,
}

impl Node {
    /// The arguments that are present.
    pub(crate) fn operands(&self) -> impl Iterator<Item = Id> {
        self.args.iter().copied().filter(|&arg| arg != Id::NONE)
    }
}

/// How a block ends.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Exit {
    /// Not ended yet.
    Open,
    Jump(Block),
    /// To the first block if the condition holds, else to the second, which is a different one.
    Branch(Id, [Block; 2]),
    Return(Id),
}

impl Exit {
    pub fn operand(mut self) -> Option<Id> {
        self.operand_mut().copied()
    }

    pub fn operand_mut(&mut self) -> Option<&mut Id> {
        match self {
            Exit::Branch(value, _) | Exit::Return(value) => Some(value),
            Exit::Open | Exit::Jump(_) => None,
        }
    }

    pub fn successors(&self) -> &[Block] {
        match self {
            Exit::Jump(target) => std::slice::from_ref(target),
            Exit::Branch(_, targets) => targets,
            Exit::Open | Exit::Return(_) => &[],
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct BlockData {
    pub predecessors: SmallVec<[Block; 2]>,
    pub phis: Vec<Id>,
    /// The pinned nodes, in order.
    pub body: Vec<Id>,
    pub exit: Exit,
    /// Whether the block rarely runs.
    pub cold: bool,
}

/// A routine that has been built and not yet compiled.
#[derive(Clone)]
pub struct Function {
    pub(crate) name: String,
    pub(crate) lanes: usize,
    pub(crate) nodes: Vec<Node>,
    /// For each node, the block that was current when it was made; a pinned node or phi is in that block.
    pub(crate) origins: Vec<Block>,
    pub(crate) blocks: Vec<BlockData>,
    pub(crate) current: Block,
    /// The size of all stack slots together.
    pub(crate) slot_bytes: u32,
    /// The first misuse of the builder.
    pub(crate) fault: Option<String>,
    tables: Vec<Box<[u64]>>,
    table_ids: FxHashMap<Box<[u64]>, Table>,
    /// The floating nodes, with their hashes. The table is small enough to stay in the cache, and grows without
    /// reading a node.
    unique: HashTable<(Id, u32)>,
}

impl Function {
    pub(crate) fn new(name: &str, lanes: usize) -> Self {
        Self {
            name: name.escape_debug().to_string(),
            lanes,
            nodes: Vec::new(),
            origins: Vec::new(),
            blocks: Vec::new(),
            current: Block::ENTRY,
            slot_bytes: 0,
            fault: None,
            tables: Vec::new(),
            table_ids: FxHashMap::default(),
            unique: HashTable::new(),
        }
    }

    pub(crate) fn add_block(&mut self, cold: bool) -> Block {
        let (predecessors, phis, body) = Default::default();
        self.blocks.push(BlockData {
            predecessors,
            phis,
            body,
            exit: Exit::Open,
            cold,
        });
        Block(self.blocks.len() as u32 - 1)
    }

    /// A function with the same blocks and tables but no nodes, for a pass to fill. Exits still name the old nodes.
    pub(crate) fn skeleton(&self) -> Function {
        let empty = |block: &BlockData| BlockData {
            predecessors: block.predecessors.clone(),
            phis: Vec::new(),
            body: Vec::new(),
            ..*block
        };
        Function {
            name: self.name.clone(),
            nodes: Vec::with_capacity(self.nodes.len()),
            origins: Vec::with_capacity(self.nodes.len()),
            blocks: self.blocks.iter().map(empty).collect(),
            fault: None,
            tables: self.tables.clone(),
            table_ids: self.table_ids.clone(),
            unique: HashTable::with_capacity(self.nodes.len()),
            ..*self
        }
    }

    pub(crate) fn ids(&self) -> impl DoubleEndedIterator<Item = Id> + use<> {
        (0..self.nodes.len() as u32).map(Id)
    }

    /// Adds a node as it is: to the current block if it is pinned, and otherwise only if it is new.
    pub(crate) fn add(&mut self, op: Op, ty: Type, varying: bool, args: &[Id]) -> Id {
        let node = Node {
            op,
            ty,
            varying,
            args: Args::from_slice(args),
        };
        if !op.is_pinned() {
            return self.intern(node);
        }
        let id = self.push(node, self.current);
        self.blocks[self.current.index()].body.push(id);
        id
    }

    fn push(&mut self, node: Node, origin: Block) -> Id {
        self.nodes.push(node);
        self.origins.push(origin);
        Id(self.nodes.len() as u32 - 1)
    }

    fn intern(&mut self, node: Node) -> Id {
        // The table reads both ends of a hash.
        let (hash, widen) = (FxBuildHasher.hash_one(&node) as u32, |hash| {
            u64::from(hash) * 0x1_0000_0001
        });
        if let Some(&(id, _)) = self
            .unique
            .find(widen(hash), |&(id, other)| other == hash && self[id] == node)
        {
            return id;
        }
        let id = self.push(node, self.current);
        self.unique
            .insert_unique(widen(hash), (id, hash), |entry| widen(entry.1));
        id
    }

    pub(crate) fn add_phi(&mut self, block: Block, ty: Type, varying: bool, args: &[Id]) -> Id {
        let phi = self.push(
            Node {
                op: Op::Phi(block),
                ty,
                varying,
                args: args.into(),
            },
            block,
        );
        self.blocks[block.index()].phis.push(phi);
        phi
    }

    pub(crate) fn constant(&mut self, ty: Type, bits: u64) -> Id {
        self.intern(Node {
            op: Op::Const(bits & ty.ones()),
            ty,
            varying: false,
            args: Args::new(),
        })
    }

    pub(crate) fn as_constant(&self, id: Id) -> Option<u64> {
        match self[id].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The arguments that the phis of `to` take when control comes from `from`.
    pub(crate) fn edge_args(&self, from: Block, to: Block) -> impl Iterator<Item = Id> {
        let edge = self[to]
            .predecessors
            .iter()
            .position(|&block| block == from)
            .expect("the edge exists");
        self[to].phis.iter().map(move |&phi| self[phi].args[edge])
    }

    pub(crate) fn table(&mut self, entries: &[u64]) -> Table {
        if let Some(&table) = self.table_ids.get(entries) {
            return table;
        }
        let table = Table(self.tables.len() as u32);
        self.tables.push(entries.into());
        self.table_ids.insert(entries.into(), table);
        table
    }
}

impl Index<Id> for Function {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }
}

impl Index<Table> for Function {
    type Output = [u64];

    fn index(&self, table: Table) -> &[u64] {
        &self.tables[table.0 as usize]
    }
}
