//! Source positions and `debugPrintfEXT`, which are kept only for the sanitizer.

use spirv::NonsemanticShaderDebuginfo100Op as DebugOp;

use super::Translator;
use crate::ir::{Op, Position};
use crate::spirv::error::Result;
use crate::spirv::reader::{Id, Instruction};

impl Translator<'_> {
    /// The index of an `OpString` in the program's strings.
    fn string(&mut self, id: Id) -> Result<u32> {
        if let Some(&index) = self.strings.get(&id) {
            return Ok(index);
        }
        let strings = &mut self.emitter.builder().program.strings;
        strings.push(self.module.string(id)?);
        self.strings.insert(id, strings.len() as u32 - 1);
        Ok(strings.len() as u32 - 1)
    }

    /// `OpLine` and `OpNoLine`.
    pub(super) fn line(&mut self, instruction: &Instruction) -> Result<()> {
        self.emitter.builder().position = match instruction.operands {
            &[file, line, _] if self.request.options.check => Position {
                file: self.string(file)?,
                line,
            },
            _ => Position::default(),
        };
        Ok(())
    }

    pub(super) fn debug_info(&mut self, instruction: &Instruction) -> Result<()> {
        self.emitter.builder().position = match DebugOp::from_u32(instruction.operands[1]) {
            Some(DebugOp::DebugLine) if self.request.options.check => {
                let source = self.module.definition(instruction.operand(2)?)?;
                Position {
                    file: self.string(source.operand(2)?)?,
                    line: self.constant(instruction.operand(3)?)? as u32,
                }
            }
            Some(DebugOp::DebugNoLine) => Position::default(),
            _ => return Ok(()),
        };
        Ok(())
    }

    pub(super) fn printf(&mut self, instruction: &Instruction) -> Result<()> {
        if self.request.options.check {
            let format = self.string(instruction.operand(2)?)?;
            let mut args = Vec::new();
            for &id in &instruction.operands[3..] {
                let value = self.value(id)?;
                self.charge(value.ty.weight)?;
                args.extend_from_slice(&value);
            }
            self.emitter.effect(Op::Print(format), &args);
        }
        Ok(())
    }
}
