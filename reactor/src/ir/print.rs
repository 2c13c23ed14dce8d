//! The IR as text. `v` names a varying value and `u` a uniform one.

use std::fmt::{Display, Formatter, Result};

use super::{Block, Exit, Function, Id, Op, Type};

impl Function {
    fn operand_text(&self, id: Id) -> String {
        let Some(node) = id.get().map(|id| &self[id]) else {
            return "_".into();
        };
        match (node.op, node.ty) {
            (Op::Const(bits), Type::Float) => format!("{:?}", f32::from_bits(bits as u32)),
            (Op::Const(bits), Type::Double) => format!("{:?}", f64::from_bits(bits)),
            (Op::Const(bits), _) => format!("{bits:#x}"),
            _ => format!("{}{}", if node.varying { 'v' } else { 'u' }, id.0),
        }
    }

    fn write_node(&self, f: &mut Formatter, id: Id) -> Result {
        let node = &self[id];
        let args: Vec<String> = node.args.iter().map(|&arg| self.operand_text(arg)).collect();
        let op = match node.op {
            Op::Const(_) => return Ok(()),
            Op::Phi(_) => "Phi".into(),
            Op::Vector(table) => format!("Vector{:x?}", &self[table]),
            Op::Shuffle(table) => format!("Shuffle{:?}", &self[table]),
            op => format!("{op:?}"),
        };
        writeln!(
            f,
            "    {}: {:?} = {op} {}",
            self.operand_text(id),
            node.ty,
            args.join(", ")
        )
    }

    /// Writes the given blocks, each with its nodes apart from the phis.
    pub(crate) fn write<'a>(&self, f: &mut Formatter, blocks: impl Iterator<Item = (Block, &'a [Id])>) -> Result {
        writeln!(f, "routine {}, {} lanes", self.name, self.lanes)?;
        for (block, nodes) in blocks {
            let data = &self[block];
            let from: Vec<u32> = data.predecessors.iter().map(|block| block.0).collect();
            writeln!(
                f,
                "block {} from {from:?}{}:",
                block.0,
                if data.cold { ", cold" } else { "" }
            )?;
            data.phis
                .iter()
                .chain(nodes)
                .try_for_each(|&id| self.write_node(f, id))?;
            match data.exit {
                Exit::Open => Ok(()),
                Exit::Jump(target) => writeln!(f, "    jump {}", target.0),
                Exit::Branch(on, [a, b]) => writeln!(f, "    branch {}, {}, {}", self.operand_text(on), a.0, b.0),
                Exit::Return(value) => writeln!(f, "    return {}", self.operand_text(value)),
            }?;
        }
        Ok(())
    }
}

/// Shows each node in the block where it was made.
impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let mut nodes = vec![Vec::new(); self.blocks.len()];
        for id in self.ids().filter(|&id| !matches!(self[id].op, Op::Phi(_))) {
            nodes[self.origins[id.index()].index()].push(id);
        }
        self.write(f, (0..).map(Block).zip(nodes.iter().map(Vec::as_slice)))
    }
}
