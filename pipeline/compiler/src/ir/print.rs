//! The text form of a program, for `SWIFTLET_DEBUG=shader-ir` and for tests.

use std::fmt::{self, Display, Formatter};

use super::{Block, Exit, Inst, Node, Op, Program, Resource, Type, Value};

impl Display for Program {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for (index, resource) in self.resources.iter().enumerate() {
            let Resource {
                kind,
                set,
                binding,
                start,
                place,
                ..
            } = resource;
            let start = if *start > 0 {
                format!(" from byte {start}")
            } else {
                String::new()
            };
            let place = place.map_or(String::new(), |place| format!(" in {place:?}"));
            writeln!(
                out,
                "resource {index}: {kind:?} set {set} binding {binding}{start}{place}"
            )?;
        }
        if self.shared_size > 0 {
            writeln!(out, "shared: {} bytes", self.shared_size)?;
        }
        self.print_block(out, &self.body, 0)
    }
}

impl Program {
    fn operand(&self, value: Value) -> String {
        match (self.as_constant(value), self.ty(value)) {
            (None, _) => format!("v{}", value.0),
            (Some(bits), Type::Bool) => (bits != 0).to_string(),
            (Some(bits), Type::I32) => (bits as i32).to_string(),
            (Some(bits), Type::F16) => format!("{:?}f16", half::f16::from_bits(bits as u16)),
            (Some(bits), Type::F32) => format!("{:?}", f32::from_bits(bits as u32)),
            (Some(bits), Type::F64) => format!("{:?}f64", f64::from_bits(bits)),
            (Some(bits), ty) => format!("{bits}i{}", ty.bits()),
        }
    }

    fn operands(&self, values: &[Value]) -> String {
        values
            .iter()
            .map(|&value| format!(" {}", self.operand(value)))
            .collect::<Vec<_>>()
            .join(",")
    }

    fn definitions(&self, values: &[Value]) -> String {
        values
            .iter()
            .map(|&value| format!("v{}: {:?}", value.0, self.ty(value)))
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn print_inst(&self, out: &mut Formatter<'_>, inst: &Inst) -> fmt::Result {
        match &inst.op {
            Op::Unary(op) => write!(out, "{op:?}"),
            Op::Binary(op) => write!(out, "{op:?}"),
            Op::Compare(op) => write!(out, "{op:?}"),
            Op::Offset(op) => write!(out, "{op:?}"),
            Op::Image(image) if image.residency => write!(out, "Residency{:?} {:?}", image.kind, image.roles),
            Op::Image(image) => write!(out, "Image{:?} {:?} {:?}", image.kind, image.dimension, image.roles),
            op => write!(out, "{op:?}"),
        }?;
        write!(out, "{}", self.operands(&inst.args))?;
        inst.flags
            .iter_names()
            .try_for_each(|(name, _)| write!(out, " {name}"))?;
        writeln!(out)
    }

    fn print_block(&self, out: &mut Formatter<'_>, block: &Block, depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        for node in &block.nodes {
            write!(out, "{indent}")?;
            if !node.results().is_empty() {
                write!(out, "{} = ", self.definitions(node.results()))?;
            }
            match node {
                Node::Inst(inst) => self.print_inst(out, inst)?,
                Node::If(node) => writeln!(out, "if {} {{", self.operand(node.condition))?,
                Node::Scope(node) => writeln!(out, "scope L{} {{", node.label.0)?,
                Node::Loop(node) => {
                    let params = self.definitions(&node.params);
                    let initial = self.operands(&node.initial);
                    let trips = node
                        .max_trips
                        .map(|trips| format!(" at most {trips}"))
                        .unwrap_or_default();
                    writeln!(out, "loop L{} ({params}) from{initial}{trips} {{", node.label.0)?;
                }
            }
            for (index, inner) in node.blocks().enumerate() {
                if index > 0 {
                    writeln!(out, "{indent}}} else {{")?;
                }
                self.print_block(out, inner, depth + 1)?;
            }
            if !matches!(node, Node::Inst(_)) {
                writeln!(out, "{indent}}}")?;
            }
        }
        let args = self.operands(block.exit.args());
        match &block.exit {
            Exit::Yield(_) => writeln!(out, "{indent}yield{args}"),
            Exit::Break(label, _) => writeln!(out, "{indent}break L{}{args}", label.0),
            Exit::Continue(label, _) => writeln!(out, "{indent}continue L{}{args}", label.0),
            Exit::Return => writeln!(out, "{indent}return"),
        }
    }
}
