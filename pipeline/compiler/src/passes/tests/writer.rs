//! Writes unoptimised programs as the front end does: with variables, and without results of constructs.

use crate::ir::*;

pub(super) struct Writer {
    pub program: Program,
    nodes: Vec<Node>,
    /// For the arithmetic that follows.
    pub flags: Flags,
}

pub(super) fn done() -> Exit {
    Exit::Yield(Values::new())
}

pub(super) fn leave(label: Label) -> Exit {
    Exit::Break(label, Values::new())
}

impl Writer {
    /// A program with one storage buffer.
    pub fn program(body: impl FnOnce(&mut Self)) -> Program {
        let mut writer = Self {
            program: Program::default(),
            nodes: Vec::new(),
            flags: Flags::empty(),
        };
        let buffer = Resource {
            set: 0,
            binding: 0,
            kind: ResourceKind::StorageBuffer,
            input_attachment: None,
            place: None,
            start: 0,
        };
        writer.program.resources.push(buffer);
        body(&mut writer);
        writer.program.body = Block {
            nodes: writer.nodes,
            exit: Exit::Return,
        };
        writer.program
    }

    pub fn int(&mut self, value: u32) -> Value {
        self.program.int(value)
    }

    pub fn float(&mut self, value: f32) -> Value {
        self.program.constant(Type::F32, value.to_bits().into())
    }

    pub fn value(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let result = self.program.new_value(ty);
        self.nodes.push(Node::Inst(Inst {
            flags: self.flags,
            ..Inst::new(op, args, &[result])
        }));
        result
    }

    pub fn effect(&mut self, op: Op, args: &[Value]) {
        self.nodes.push(Node::Inst(Inst::new(op, args, &[])));
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.value(Op::Binary(op), &[a, b], self.program.ty(a))
    }

    pub fn with(&mut self, op: BinaryOp, a: Value, constant: u32) -> Value {
        let b = self.int(constant);
        self.binary(op, a, b)
    }

    pub fn less(&mut self, a: Value, b: Value) -> Value {
        self.value(Op::Compare(CompareOp::ULt), &[a, b], Type::Bool)
    }

    /// Loads a word of the buffer.
    pub fn read(&mut self, index: u32, ty: Type) -> Value {
        let address = [0, 0, index * 4].map(|part| self.int(part));
        self.value(Op::Load(Space::Buffer), &address, ty)
    }

    pub fn write(&mut self, index: u32, value: Value) {
        let [resource, element, offset] = [0, 0, index * 4].map(|part| self.int(part));
        self.effect(Op::Store(Space::Buffer), &[resource, element, offset, value]);
    }

    pub fn load(&mut self, variable: Variable, index: Value) -> Value {
        let offset = self.offset(index);
        self.value(Op::Load(Space::Private(variable)), &[offset], Type::I32)
    }

    pub fn store(&mut self, variable: Variable, index: Value, value: Value) {
        let offset = self.offset(index);
        self.effect(Op::Store(Space::Private(variable)), &[offset, value]);
    }

    fn offset(&mut self, index: Value) -> Value {
        match self.program.as_constant(index) {
            Some(index) => self.int(index as u32 * 4),
            None => self.with(BinaryOp::IMul, index, 4),
        }
    }

    pub fn block(&mut self, body: impl FnOnce(&mut Self) -> Exit) -> Block {
        let outer = std::mem::take(&mut self.nodes);
        let exit = body(self);
        Block {
            nodes: std::mem::replace(&mut self.nodes, outer),
            exit,
        }
    }

    pub fn branch(&mut self, condition: Value, then: Block, otherwise: Block) {
        self.nodes.push(Node::If(Box::new(If {
            condition,
            then,
            otherwise,
            results: Values::new(),
        })));
    }

    pub fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self) -> Exit) {
        let then = self.block(body);
        let otherwise = self.block(|_| done());
        self.branch(condition, then, otherwise);
    }

    pub fn scope(&mut self, body: impl FnOnce(&mut Self, Label) -> Exit) {
        let label = self.program.new_label();
        let body = self.block(|writer| body(writer, label));
        self.nodes.push(Node::Scope(Box::new(Scope {
            label,
            body,
            results: Values::new(),
        })));
    }

    /// `for (i = 0; i < count; i++)`. The body gets `i`, and the labels for `break` and for `continue`.
    pub fn repeat(&mut self, count: Value, body: impl FnOnce(&mut Self, Value, [Label; 2]) -> Exit) {
        let counter = self.program.new_variable(4);
        let zero = self.int(0);
        let label = self.program.new_label();
        self.store(counter, zero, zero);
        let body = self.block(|writer| {
            let index = writer.load(counter, zero);
            let ends = writer.value(Op::Compare(CompareOp::ULe), &[count, index], Type::Bool);
            writer.when(ends, |_| leave(label));
            writer.scope(|writer, next| body(writer, index, [label, next]));
            let next = writer.with(BinaryOp::IAdd, index, 1);
            writer.store(counter, zero, next);
            Exit::Continue(label, Values::new())
        });
        let none = Values::new;
        let node = Loop {
            label,
            params: none(),
            initial: none(),
            body,
            results: none(),
            max_trips: None,
            unroll: None,
        };
        self.nodes.push(Node::Loop(Box::new(node)));
    }
}
