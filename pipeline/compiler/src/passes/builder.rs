//! Appends nodes to a program, simplifying each instruction as it arrives.
//!
//! An instruction is folded if its arguments are constants, rewritten if an identity applies, and replaced by an
//! earlier equal one if that is still visible (value numbering). The front end and the `simplify` pass both build
//! through this, so neither emits what the other would remove.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::bounds::{self, Span, UNBOUNDED};
use crate::ir::fold::fold;
use crate::ir::{
    BinaryOp, Block, Exit, Flags, ImageKind, Inst, Node, Op, Position, Program, ResourceKind, Role, Space, Type, Value,
    Values,
};

/// A block that is being built, or has been.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    index: u32,
    parent: u32,
    first_node: usize,
}

#[derive(Clone, Copy)]
enum Visibility {
    Open,
    Closed,
    /// The region's nodes became part of this one.
    Within(u32),
}

/// Arguments that the operation does not have repeat the first.
type Arithmetic = (Op, [Value; 3], Type, Flags);

#[derive(PartialEq, Eq, Hash)]
struct Key {
    op: Op,
    args: Values,
    ty: Type,
    flags: Flags,
    epoch: u32,
}

#[derive(Clone, Default)]
struct Definition {
    region: u32,
    arithmetic: Option<(Op, [Value; 3])>,
    /// For an `I32`; see [`bounds`].
    bound: Option<u32>,
}

pub(crate) struct Builder {
    pub program: Program,
    /// Given to the instructions that follow.
    pub flags: Flags,
    pub position: Position,
    /// Whether divisions by constants become multiplications. That is best left until the signs of values are known.
    pub expands_divisions: bool,
    /// The nodes of all open regions, outermost first.
    nodes: Vec<Node>,
    regions: Vec<Visibility>,
    current: u32,
    definitions: Vec<Definition>,
    /// Its keys lie in order, apart from a small table, which stays in the cache for a long shader.
    computed: IndexMap<Arithmetic, Option<Value>, FxBuildHasher>,
    /// All other instructions that can be merged.
    numbered: IndexMap<Key, Values, FxBuildHasher>,
    /// Changes wherever memory may have.
    epoch: u32,
}

fn single(value: Value) -> Values {
    Values::from_buf_and_len([value; 4], 1)
}

impl Builder {
    /// Builds the body of `program`, which is expected to take about `nodes` nodes.
    pub fn new(program: Program, nodes: usize) -> Self {
        Self {
            program,
            flags: Flags::empty(),
            position: Position::default(),
            expands_divisions: false,
            nodes: Vec::with_capacity(nodes),
            regions: vec![Visibility::Open],
            current: 0,
            definitions: Vec::with_capacity(nodes),
            computed: IndexMap::with_capacity_and_hasher(nodes / 2, FxBuildHasher),
            numbered: IndexMap::with_capacity_and_hasher(nodes / 8, FxBuildHasher),
            epoch: 1,
        }
    }

    pub fn finish(mut self) -> Program {
        self.program.body = Block {
            nodes: self.nodes,
            exit: Exit::Return,
        };
        self.program
    }

    /// Starts a region inside the current one. It must end with `close` or `dissolve`.
    pub fn open(&mut self) -> Region {
        let region = Region {
            index: self.regions.len() as u32,
            parent: self.current,
            first_node: self.nodes.len(),
        };
        self.regions.push(Visibility::Open);
        self.current = region.index;
        region
    }

    /// As `open`, for the body of a loop, in which later stores come before earlier loads.
    pub fn open_loop(&mut self) -> Region {
        self.epoch += 1;
        self.open()
    }

    /// Ends a region and takes its nodes out.
    pub fn close(&mut self, region: Region, exit: Exit) -> Block {
        self.regions[region.index as usize] = Visibility::Closed;
        self.current = region.parent;
        Block {
            nodes: self.nodes.split_off(region.first_node),
            exit,
        }
    }

    /// Ends a region and leaves its nodes in its parent.
    pub fn dissolve(&mut self, region: Region) {
        self.regions[region.index as usize] = Visibility::Within(region.parent);
        self.current = region.parent;
    }

    /// Appends the nodes of a closed region after all.
    pub fn adopt(&mut self, region: Region, nodes: Vec<Node>) {
        self.regions[region.index as usize] = Visibility::Within(self.current);
        self.nodes.extend(nodes);
    }

    /// Appends a node as it is.
    pub fn push(&mut self, node: Node) {
        self.nodes.push(node);
    }

    /// A value for a node of the current region to define.
    pub fn fresh(&mut self, ty: Type) -> Value {
        let value = self.program.new_value(ty);
        self.definitions.resize(value.index(), Definition::default());
        self.definitions.push(Definition {
            region: self.current,
            ..Definition::default()
        });
        value
    }

    /// Whether the next node may use `value`.
    pub fn is_visible(&self, value: Value) -> bool {
        let mut region = self
            .definitions
            .get(value.index())
            .map_or(0, |definition| definition.region);
        loop {
            match self.regions[region as usize] {
                Visibility::Open => return true,
                Visibility::Closed => return false,
                Visibility::Within(outer) => region = outer,
            }
        }
    }

    /// The arithmetic that defines `value`. Arguments that it does not have repeat the first.
    pub(super) fn definition(&self, value: Value) -> Option<(Op, [Value; 3])> {
        self.definitions.get(value.index())?.arithmetic.clone()
    }

    /// An upper bound of an `I32`, taken as unsigned.
    pub(super) fn bound(&self, value: Value) -> u32 {
        match self.program.as_constant(value) {
            Some(bits) => bits as u32,
            None => (self.definitions.get(value.index()))
                .and_then(|definition| definition.bound)
                .unwrap_or(UNBOUNDED),
        }
    }

    /// A constant or an `I32` as a constant and a part that varies.
    pub(super) fn span(&self, value: Value) -> Option<Span> {
        if let Some(bits) = self.program.as_constant(value) {
            return Some(Span::constant(bits));
        }
        let (base, constant) = self.split(BinaryOp::IAdd, value).unwrap_or((value, 0));
        (self.program.ty(value) == Type::I32).then(|| Span {
            base: Some(base),
            spread: self.bound(base),
            constant,
        })
    }

    /// The bound of what an operation gives, if that is an `I32`.
    pub(super) fn bound_of_result(&self, op: &Op, args: &[Value], ty: Type) -> Option<u32> {
        (ty == Type::I32).then(|| bounds::of_result(&self.program, op, args, |arg| self.bound(arg)))
    }

    /// Appends an instruction with one result.
    pub fn value(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        if op.is_arithmetic() {
            self.arithmetic(op, args, ty)
        } else {
            self.emit(op, args, &[ty])[0]
        }
    }

    /// Appends a well-typed instruction, or finds values that stand for its results.
    pub fn emit(&mut self, op: Op, args: &[Value], types: &[Type]) -> Values {
        if op.is_arithmetic() {
            return single(self.arithmetic(op, args, types[0]));
        } else if self.names_no_resource(&op, args) {
            return types.iter().map(|&ty| self.program.constant(ty, 0)).collect();
        }
        let (Some(epoch), Some(&ty)) = (self.epoch_of(&op), types.first()) else {
            let private = matches!(op, Op::Store(Space::Private(_)) | Op::Output(_));
            self.epoch += u32::from(op.has_effect() && !private);
            return self.append(op, args, types);
        };
        let key = Key {
            op,
            args: Values::from_slice(args),
            ty,
            flags: self.flags,
            epoch,
        };
        match self.numbered.get(&key) {
            Some(results) if results.len() == types.len() && self.is_visible(results[0]) => results.clone(),
            _ => {
                let results = self.append(key.op.clone(), args, types);
                self.numbered.insert(key, Values::from_slice(&results));
                results
            }
        }
    }

    /// Most instructions are arithmetic, whose fixed shape needs no lists.
    fn arithmetic(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let count = args.len();
        let mut args = [args[0], args[count / 2], args[count - 1]];
        self.order_arguments(&op, &mut args[..count]);
        if let Some(value) = self
            .fold(&op, &args[..count], ty)
            .or_else(|| self.rewrite(&op, &args[..count], ty))
        {
            return value;
        }
        let flags = self.flags;
        let position = self.position;
        let args = std::array::from_fn(|index| args[if index < count { index } else { 0 }]);
        let entry = self.computed.entry((op.clone(), args, ty, flags));
        let index = entry.index();
        if let Some(known) = *entry.or_default()
            && self.is_visible(known)
        {
            return known;
        }
        let result = self.fresh(ty);
        self.computed[index] = Some(result);
        self.definitions[result.index()].arithmetic = Some((op.clone(), args));
        self.definitions[result.index()].bound = self.bound_of_result(&op, &args[..count], ty);
        let args = Values::from_buf_and_len([args[0], args[1], args[2], args[0]], count);
        self.nodes.push(Node::Inst(Inst {
            op,
            args,
            results: single(result),
            flags,
            position,
        }));
        result
    }

    fn append(&mut self, op: Op, args: &[Value], types: &[Type]) -> Values {
        let mut results = Values::new();
        types.iter().for_each(|&ty| results.push(self.fresh(ty)));
        if let (Op::System(_), &[ty]) = (&op, types) {
            self.definitions[results[0].index()].bound = self.bound_of_result(&op, args, ty);
        }
        let args = Values::from_slice(args);
        let flags = self.flags;
        let position = self.position;
        self.nodes.push(Node::Inst(Inst {
            op,
            args,
            results: Values::from_slice(&results),
            flags,
            position,
        }));
        results
    }

    fn fold(&mut self, op: &Op, args: &[Value], ty: Type) -> Option<Value> {
        let mut bits = [0; 3];
        for (bits, &arg) in bits.iter_mut().zip(args) {
            *bits = self.program.as_constant(arg)?;
        }
        let folded = fold(op, self.program.ty(args[0]), &bits[..args.len()], ty)?;
        Some(self.program.constant(ty, folded))
    }

    /// What two equal instructions must also share to give equal results, or `None` if they never are merged.
    fn epoch_of(&self, op: &Op) -> Option<u32> {
        match op {
            _ if self.flags.contains(Flags::VOLATILE) => None,
            Op::Load(Space::Private(_)) => None,
            Op::Load(_) if self.flags.contains(Flags::READ_ONLY) => Some(0),
            Op::Derivative { .. } => Some(0),
            _ if op.is_pure() => Some(0),
            Op::Load(_) => Some(self.epoch),
            Op::Image(image) if !image.kind.writes() && image.kind != ImageKind::Read => Some(self.epoch),
            _ => None,
        }
    }

    /// Whether the instruction goes through a null or undefined pointer or handle, and so reads zero and writes nothing.
    fn names_no_resource(&self, op: &Op, args: &[Value]) -> bool {
        use ResourceKind::*;
        let is_not = |resource: Value, kinds: [ResourceKind; 2]| {
            self.program.as_constant(resource).is_some_and(|index| {
                !self
                    .program
                    .resources
                    .get(index as usize)
                    .is_some_and(|resource| kinds.contains(&resource.kind))
            })
        };
        match op {
            Op::Load(Space::Buffer) | Op::Store(Space::Buffer) | Op::Atomic(Space::Buffer, _) | Op::BufferSize => {
                is_not(args[0], [UniformBuffer, StorageBuffer])
            }
            Op::Image(image) => [(Role::Image, Image), (Role::Sampler, Sampler)]
                .into_iter()
                .any(|(role, kind)| {
                    image
                        .args(args, role)
                        .next()
                        .is_some_and(|resource| is_not(resource, [kind, CombinedImageSampler]))
                }),
            _ => false,
        }
    }
}
