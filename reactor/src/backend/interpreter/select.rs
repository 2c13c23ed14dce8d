//! Chooses the instructions for a program.
//!
//! Every node gets instructions of its own. A user that can do the work itself reads the node's operands instead, and
//! what is then unused is removed in the end.

use interpreter::Opcode;
use rustc_hash::FxHashMap;

use super::listing::{Class, Ending, Instruction, ListedBlock, Listing, Operand, Place, Register};
use super::memory::StoredRow;
use crate::ir::{Block, Exit, Function, Id, Node, Op, Type};
use crate::opt::Program;

/// Where a node's value is. One that is the same word in every lane has both.
#[derive(Clone, Copy, Default)]
pub(super) struct Forms {
    /// A scalar or a mask.
    pub scalar: Option<Place>,
    pub vector: Option<Place>,
}

impl Forms {
    pub fn scalar(place: Place) -> Self {
        Self {
            scalar: Some(place),
            vector: None,
        }
    }

    pub fn vector(place: Place) -> Self {
        Self {
            scalar: None,
            vector: Some(place),
        }
    }
}

pub(super) struct Selector<'a> {
    pub program: &'a Program,
    pub function: &'a Function,
    pub lanes: usize,
    pub forms: Vec<Forms>,
    /// For each node, whether its instruction does the work of an operand too.
    pub is_fused: Vec<bool>,
    /// The vectors that this block has stored for their lanes to be loaded, and that memory still holds.
    pub rows: Vec<StoredRow>,
    classes: Vec<Class>,
    constants: FxHashMap<u64, Register>,
    /// Those of the present block.
    instructions: Vec<Instruction>,
}

pub(super) fn run(program: &Program) -> Listing {
    let function = &program.function;
    let mut selector = Selector {
        program,
        function,
        lanes: function.lanes,
        forms: vec![Forms::default(); function.nodes.len()],
        is_fused: vec![false; function.nodes.len()],
        rows: Vec::new(),
        classes: Vec::new(),
        constants: FxHashMap::default(),
        instructions: Vec::new(),
    };
    let order = &program.cfg.order;
    let phis: Vec<_> = order.iter().map(|&block| selector.phis(block)).collect();
    let blocks = order.iter().zip(phis).map(|(&block, phis)| selector.block(block, phis));
    let mut listing = Listing {
        lanes: function.lanes,
        blocks: blocks.collect(),
        classes: selector.classes,
        indices: vec![0; function.blocks.len()],
    };
    for (index, block) in order.iter().enumerate() {
        listing.indices[block.index()] = index;
    }
    listing.remove_dead();
    listing
}

fn is_vector(node: &Node) -> bool {
    node.varying && node.ty != Type::Bool
}

impl Selector<'_> {
    fn is_join(&self, block: Block) -> bool {
        self.function[block].predecessors.len() > 1
    }

    /// Gives registers to the phis of a join.
    fn phis(&mut self, block: Block) -> Vec<Register> {
        let function = self.function;
        let phis = if self.is_join(block) {
            &function[block].phis[..]
        } else {
            &[]
        };
        let define = |&phi: &Id| {
            let (class, form): (_, fn(Place) -> Forms) = match is_vector(&function[phi]) {
                true => (Class::Vector, Forms::vector),
                false => (Class::Scalar, Forms::scalar),
            };
            let register = self.register(class);
            self.forms[phi.index()] = form(register.into());
            register
        };
        phis.iter().map(define).collect()
    }

    fn block(&mut self, label: Block, phis: Vec<Register>) -> ListedBlock {
        let function = self.function;
        self.rows.clear();
        if !self.is_join(label) {
            for &phi in &function[label].phis {
                self.forms[phi.index()] = self.forms[function[phi].args[0].index()];
            }
        }
        for &id in &self.program.code[label.index()] {
            self.forms[id.index()] = self.node(id);
        }
        ListedBlock {
            is_cold: function[label].cold,
            phis,
            ending: self.ending(label),
            instructions: std::mem::take(&mut self.instructions),
        }
    }

    fn ending(&mut self, block: Block) -> Ending {
        let function = self.function;
        match function[block].exit {
            Exit::Jump(target) if self.is_join(target) => {
                let pass = |(&phi, arg): (&Id, Id)| match is_vector(&function[phi]) {
                    true => (self.vector(phi).register, self.vector(arg)),
                    false => (self.scalar(phi).register, self.scalar(arg)),
                };
                let moves = function[target].phis.iter().zip(function.edge_args(block, target));
                Ending::Jump(target, moves.map(pass).collect())
            }
            Exit::Jump(target) => Ending::Jump(target, Vec::new()),
            Exit::Branch(condition, targets) => Ending::Branch(self.test(condition), targets),
            Exit::Return(value) => Ending::Return(self.scalar(value)),
            Exit::Open => unreachable!("reachable blocks are closed"),
        }
    }

    fn node(&mut self, id: Id) -> Forms {
        let node = &self.function[id];
        match node.op {
            op if op.has_effect() => self.effect(id),
            op if op.memory().is_some() => self.load(node),
            Op::Splat if is_vector(node) => self.splat(self.scalar(node.args[0])),
            _ if is_vector(node) => Forms::vector(self.vector_node(id)),
            _ if node.varying => Forms::scalar(self.mask_node(id)),
            _ => Forms::scalar(self.scalar_node(id)),
        }
    }

    pub fn splat(&mut self, word: Place) -> Forms {
        Forms {
            scalar: Some(word),
            vector: Some(self.compute_vector(Opcode::Splat, [word])),
        }
    }

    pub fn scalar(&self, id: Id) -> Place {
        self.forms[id.index()].scalar.expect("the node is a scalar")
    }

    pub fn vector(&self, id: Id) -> Place {
        self.forms[id.index()].vector.expect("the node is a vector")
    }

    /// One lane of a vector.
    pub fn lane(&self, id: Id, lane: usize) -> Place {
        let word = self.forms[id.index()].scalar;
        word.unwrap_or_else(|| self.vector(id).at(lane))
    }

    /// Whether `user` may do the work of `id`, without doing it twice or more often.
    pub fn can_absorb(&self, user: Id, id: Id) -> bool {
        let Program { uses, homes, .. } = self.program;
        uses[id.index()] == 1 && homes[id.index()] == homes[user.index()]
    }

    pub fn register(&mut self, class: Class) -> Register {
        self.classes.push(class);
        Register(self.classes.len() as u32 - 1)
    }

    pub fn constant(&mut self, bits: u64) -> Place {
        let known = self.constants.get(&bits).copied();
        let register = known.unwrap_or_else(|| self.register(Class::Constant(bits)));
        self.constants.insert(bits, register);
        register.into()
    }

    /// The mask of all lanes.
    pub fn full_mask(&mut self) -> Place {
        self.constant(u64::MAX >> (64 - self.lanes))
    }

    fn push(&mut self, opcode: Opcode, result: Option<Register>, operands: impl OperandList, has_effect: bool) {
        self.instructions.push(Instruction {
            opcode,
            result,
            operands: operands.into_iter().map(Into::into).collect(),
            has_effect,
        });
    }

    pub fn compute_scalar(&mut self, opcode: Opcode, operands: impl OperandList) -> Place {
        let result = self.register(Class::Scalar);
        self.push(opcode, Some(result), operands, false);
        result.into()
    }

    pub fn compute_vector(&mut self, opcode: Opcode, operands: impl OperandList) -> Place {
        let result = self.register(Class::Vector);
        self.push(opcode, Some(result), operands, false);
        result.into()
    }

    /// Adds an effect that has no result.
    pub fn perform(&mut self, opcode: Opcode, operands: impl OperandList) {
        self.push(opcode, None, operands, true);
    }

    pub fn perform_for_scalar(&mut self, opcode: Opcode, operands: impl OperandList) -> Place {
        let result = self.register(Class::Scalar);
        self.push(opcode, Some(result), operands, true);
        result.into()
    }
}

/// Some places or other operands.
pub(super) trait OperandList: IntoIterator<Item: Into<Operand>> {}

impl<T: IntoIterator<Item: Into<Operand>>> OperandList for T {}
