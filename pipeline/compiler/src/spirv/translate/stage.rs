//! Instructions that belong to particular stages: derivatives, discards, emitted vertices and barriers.

use spirv::{MemorySemantics, Op, Scope};

use super::Translator;
use super::scalar::{Scalar, Scalars};
use crate::ir::{self, Axis, ShaderStage, Type, UnaryOp};
use crate::spirv::error::{Result, require};
use crate::spirv::reader::{Id, Instruction};

impl<'a> Translator<'a> {
    pub(super) fn stage_instruction(&mut self, instruction: &Instruction) -> Result<bool> {
        let operands = instruction.operands;
        match instruction.op {
            Op::DPdx
            | Op::DPdy
            | Op::Fwidth
            | Op::DPdxFine
            | Op::DPdyFine
            | Op::FwidthFine
            | Op::DPdxCoarse
            | Op::DPdyCoarse
            | Op::FwidthCoarse => return self.derivative(instruction),
            Op::DemoteToHelperInvocation => self.discard()?,
            Op::IsHelperInvocationEXT => {
                self.require_stage(ShaderStage::Fragment)?;
                return self.define(instruction, &[self.emitter.value(ir::Op::IsHelper, &[], Type::Bool)]);
            }
            Op::BeginInvocationInterlockEXT | Op::EndInvocationInterlockEXT => {
                self.require_stage(ShaderStage::Fragment)?;
                let begins = instruction.op == Op::BeginInvocationInterlockEXT;
                self.emitter.effect(
                    if begins {
                        ir::Op::BeginInterlock
                    } else {
                        ir::Op::EndInterlock
                    },
                    &[],
                );
            }
            Op::EmitVertex | Op::EmitStreamVertex => {
                let stream = self.stream(operands)?;
                self.write_outputs()?;
                self.emitter.effect(ir::Op::EmitVertex(stream), &[]);
            }
            Op::EndPrimitive | Op::EndStreamPrimitive => {
                let stream = self.stream(operands)?;
                self.emitter.effect(ir::Op::EndPrimitive(stream), &[]);
            }
            Op::SetMeshOutputsEXT => self.set_mesh_outputs(instruction)?,
            Op::ControlBarrier => {
                let has_groups =
                    self.info.stage.has_workgroups() || self.info.stage == ShaderStage::TessellationControl;
                let waits = has_groups && self.constant(operands[0])? == Scope::Workgroup as u64;
                let device = self.orders_device_memory(operands[1], operands[2])?;
                if device || !waits {
                    self.emitter.effect(ir::Op::Fence { device }, &[]);
                }
                if has_groups {
                    self.check_barrier(waits);
                }
                if waits {
                    self.emitter.effect(ir::Op::Barrier, &[]);
                }
            }
            Op::MemoryBarrier => {
                let device = self.orders_device_memory(operands[0], operands[1])?;
                self.emitter.effect(ir::Op::Fence { device }, &[]);
            }
            Op::ReadClockKHR => return self.read_clock(instruction),
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn require_stage(&self, stage: ShaderStage) -> Result<()> {
        require(self.info.stage == stage, "the instruction is not allowed in this stage")
    }

    /// Whether invocations come in quads.
    pub(super) fn has_derivatives(&self) -> bool {
        self.info.stage == ShaderStage::Fragment || self.info.derivative_group.is_some()
    }

    pub(super) fn discard(&self) -> Result<()> {
        self.require_stage(ShaderStage::Fragment)?;
        self.emitter.effect(ir::Op::Discard, &[]);
        Ok(())
    }

    fn stream(&mut self, operands: &[Id]) -> Result<u32> {
        self.require_stage(ShaderStage::Geometry)?;
        let stream = operands.first().map_or(Ok(0), |&id| self.constant(id))?;
        require(stream < 4, "the stream is beyond 3")?;
        Ok(stream as u32)
    }

    /// Whether a barrier orders buffers or images beyond the workgroup.
    fn orders_device_memory(&mut self, scope: Id, semantics: Id) -> Result<bool> {
        let scope = Scope::from_u32(self.constant(scope)? as u32);
        let memory = MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY;
        let is_local = matches!(scope, Some(Scope::Workgroup | Scope::Subgroup | Scope::Invocation));
        Ok(!is_local && self.constant(semantics)? as u32 & memory.bits() != 0)
    }

    fn derivative(&mut self, instruction: &Instruction) -> Result<bool> {
        // The plain forms are fine, which costs no more here.
        let fine = !matches!(instruction.op, Op::DPdxCoarse | Op::DPdyCoarse | Op::FwidthCoarse);
        let along = |value: Scalar<'a>, axis| value.apply(ir::Op::Derivative { axis, fine }, value.ty);
        let has_derivatives = self.has_derivatives();
        let component = |&value: &Scalar<'a>| match instruction.op {
            _ if !has_derivatives => value.like(0.0),
            Op::DPdx | Op::DPdxFine | Op::DPdxCoarse => along(value, Axis::X),
            Op::DPdy | Op::DPdyFine | Op::DPdyCoarse => along(value, Axis::Y),
            _ => along(value, Axis::X).unary(UnaryOp::FAbs) + along(value, Axis::Y).unary(UnaryOp::FAbs),
        };
        let scalars: Scalars = self.numeric(instruction.operands[0])?.iter().map(component).collect();
        self.define(instruction, &scalars)
    }
}
