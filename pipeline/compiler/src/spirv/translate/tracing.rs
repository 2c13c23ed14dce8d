//! The variables, built-ins and instructions of ray tracing pipelines, as accesses to a frame; see [`crate::ir::tracing`].

use std::mem::offset_of;

use spirv::{BuiltIn, Op, StorageClass};

use super::Translator;
use super::pointer::{Pointer, Root};
use super::scalar::Scalar;
use super::types::TypeInfo;
use crate::ir::tracing::{Action, Control, FramePart, MAX_ATTRIBUTE_BYTES, Request};
use crate::ir::{self, Flags, ShaderStage, Space, SystemValue, Type};
use crate::spirv::error::{Error, Result, require, require_fit};
use crate::spirv::limits::Limit;
use crate::spirv::reader::{Id, Instruction};

const CONTROL: Space = Space::Frame(FramePart::Control);

/// The offset of a field of the inputs.
macro_rules! input {
    ($field:ident) => {
        offset_of!(Control, inputs.$field) as u32
    };
}

/// The offset of a field of the request.
macro_rules! request {
    ($field:ident) => {
        offset_of!(Control, request.$field) as u32
    };
}

/// Whether only ray tracing pipelines have variables of a storage class.
pub(super) fn is_tracing_class(class: StorageClass) -> bool {
    use StorageClass::*;
    matches!(
        class,
        RayPayloadKHR
            | IncomingRayPayloadKHR
            | CallableDataKHR
            | IncomingCallableDataKHR
            | HitAttributeKHR
            | ShaderRecordBufferKHR
    )
}

fn has_hit(stage: ShaderStage) -> bool {
    matches!(
        stage,
        ShaderStage::Intersection | ShaderStage::AnyHit | ShaderStage::ClosestHit
    )
}

impl<'a> Translator<'a> {
    /// Does for a global variable what cannot wait for its first use.
    pub(super) fn declare_tracing_variable(&mut self, variable: &Instruction) -> Result<()> {
        let (class, data) = self.variable_type(variable)?;
        match class {
            // Its address must be known wherever it is used.
            StorageClass::ShaderRecordBufferKHR if self.info.stage.is_tracing() => self.global_variable(variable)?,
            // The attributes come before all other variables.
            StorageClass::HitAttributeKHR if has_hit(self.info.stage) => {
                let frame = &mut self.emitter.builder().program.frame;
                frame.attributes = frame.attributes.max(data.size.min(MAX_ATTRIBUTE_BYTES));
                frame.variables = frame.attributes;
            }
            _ => {}
        }
        Ok(())
    }

    /// A pointer to a variable whose class [`is_tracing_class`].
    pub(super) fn tracing_variable(
        &mut self,
        variable: &Instruction,
        class: StorageClass,
        data: &TypeInfo,
    ) -> Result<Pointer<'a>> {
        let ty = self.ty(variable.ty)?;
        let stage = self.info.stage;
        let allowed_if = |holds| require(holds, "the storage class is not allowed in this stage");
        allowed_if(stage.is_tracing())?;
        let (part, offset) = match class {
            StorageClass::ShaderRecordBufferKHR => {
                let address = self.shader_record();
                let mut pointer = self.new_pointer(ty, Root::Memory(Space::Physical), &[address], true)?;
                pointer.flags |= Flags::READ_ONLY;
                return Ok(pointer);
            }
            StorageClass::HitAttributeKHR => {
                allowed_if(has_hit(stage))?;
                require(data.size <= MAX_ATTRIBUTE_BYTES, "the hit attributes exceed 32 bytes")?;
                (FramePart::Variables, 0)
            }
            StorageClass::IncomingRayPayloadKHR | StorageClass::IncomingCallableDataKHR => {
                allowed_if(stage != ShaderStage::RayGeneration)?;
                Limit::PrivateMemory.check(data.size.into())?;
                let frame = &mut self.emitter.builder().program.frame;
                frame.payload = frame.payload.max(data.size);
                (FramePart::Payload, 0)
            }
            _ => {
                let frame = &mut self.emitter.builder().program.frame;
                let offset = frame.variables;
                Limit::PrivateMemory.check(u64::from(offset) + u64::from(data.size))?;
                frame.variables += data.size;
                (FramePart::Variables, offset)
            }
        };
        self.new_pointer(ty, Root::Memory(Space::Frame(part)), &[self.emitter.int(offset)], false)
    }

    /// The device address of the data in the shader's record.
    pub(super) fn shader_record(&self) -> Scalar<'a> {
        self.input(input!(record), Type::I64)
    }

    /// An input that stays as it is until the shader ends.
    fn input(&self, offset: u32, ty: Type) -> Scalar<'a> {
        self.load_control(offset, ty, Flags::READ_ONLY)
    }

    fn load_control(&self, offset: u32, ty: Type, flags: Flags) -> Scalar<'a> {
        self.emitter
            .single(ir::Op::Load(CONTROL), &[self.emitter.int(offset)], ty, flags)
    }

    pub(super) fn launch_id(&self, axis: u32) -> Scalar<'a> {
        self.input(input!(launch_id) + 4 * axis, Type::I32)
    }

    /// One component of a built-in input of ray tracing, if the stage has it.
    pub(super) fn tracing_builtin(&self, builtin: BuiltIn, component: u32) -> Option<Scalar<'a>> {
        use BuiltIn::*;
        let stage = self.info.stage;
        let has_hit = has_hit(stage);
        let has_ray = has_hit || stage == ShaderStage::Miss;
        let int = |offset| self.input(offset, Type::I32);
        let float = |offset: u32| self.input(offset + 4 * component, Type::F32);
        Some(match (builtin, component) {
            _ if !stage.is_tracing() => return None,
            (LaunchIdKHR, 0..3) => self.launch_id(component),
            (LaunchSizeKHR, 0..3) => self.system(SystemValue::LaunchSize(component as u8)),
            _ if !has_ray => return None,
            (WorldRayOriginKHR, 0..3) => float(input!(origin)),
            (WorldRayDirectionKHR, 0..3) => float(input!(direction)),
            (RayTminKHR, 0) => float(input!(t_min)),
            // Each hit that is accepted shortens the ray.
            (RayTmaxKHR, 0) if stage == ShaderStage::Intersection => {
                self.load_control(input!(t_max), Type::F32, Flags::empty())
            }
            (RayTmaxKHR, 0) => float(input!(t_max)),
            (IncomingRayFlagsKHR, 0) => int(input!(flags)),
            (CullMaskKHR, 0) => int(input!(cull_mask)),
            _ if !has_hit => return None,
            (PrimitiveId, 0) => int(input!(primitive)),
            (RayGeometryIndexKHR, 0) => int(input!(geometry)),
            (InstanceId, 0) => int(input!(instance_index)),
            (InstanceCustomIndexKHR, 0) => int(input!(custom_index)),
            (HitKindKHR, 0) => int(input!(hit_kind)),
            (WorldToObjectKHR, 0..12) => float(input!(world_to_object)),
            (ObjectToWorldKHR, 0..12) => float(input!(object_to_world)),
            (HitTriangleVertexPositionsKHR, 0..9) => float(input!(vertices)),
            (ObjectRayOriginKHR, 0..3) => self.in_object(input!(origin), component, true),
            (ObjectRayDirectionKHR, 0..3) => self.in_object(input!(direction), component, false),
            _ => return None,
        })
    }

    /// One coordinate of a point or a direction among the inputs, in object space. It is rounded as in traversal.
    fn in_object(&self, vector: u32, row: u32, is_point: bool) -> Scalar<'a> {
        let entry = |column: u32| self.input(input!(world_to_object) + 4 * (3 * column + row), Type::F32);
        let start = if is_point {
            entry(3)
        } else {
            self.emitter.constant(Type::F32, 0)
        };
        (0..3).fold(start, |sum, column| {
            let args = [entry(column), self.input(vector + 4 * column, Type::F32), sum];
            self.emitter.single(ir::Op::Fma, &args, Type::F32, Flags::EXACT)
        })
    }

    pub(super) fn tracing_instruction(&mut self, instruction: &Instruction) -> Result<bool> {
        let operands = instruction.operands;
        match instruction.op {
            Op::TraceRayKHR => self.trace_ray(operands)?,
            Op::ExecuteCallableKHR => {
                self.require_caller(true)?;
                let fields = [self.word_operand(operands[0])?, self.payload(operands[1])?];
                self.write_request(request!(index), &fields);
                self.suspend(Action::CALL);
            }
            Op::ReportIntersectionKHR => {
                self.require_stage(ShaderStage::Intersection)?;
                let fields = [self.float_operand(operands[0], 1)?[0], self.word_operand(operands[1])?];
                self.write_request(request!(t_max), &fields[..1]);
                self.write_request(request!(index), &fields[1..]);
                self.suspend(Action::REPORT);
                let is_accepted = self.load_control(input!(is_accepted), Type::I32, Flags::empty());
                return self.define(instruction, &[!is_accepted.equals(0)]);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// What an any-hit shader does before it ends with `OpIgnoreIntersectionKHR` or `OpTerminateRayKHR`.
    pub(super) fn judge_hit(&self, op: Op) -> Result<()> {
        self.require_stage(ShaderStage::AnyHit)?;
        self.write_action(match op {
            Op::IgnoreIntersectionKHR => Action::IGNORE,
            _ => Action::TERMINATE,
        });
        Ok(())
    }

    fn require_caller(&self, may_be_callable: bool) -> Result<()> {
        let is_allowed = match self.info.stage {
            ShaderStage::RayGeneration | ShaderStage::ClosestHit | ShaderStage::Miss => true,
            stage => stage == ShaderStage::Callable && may_be_callable,
        };
        require(is_allowed, "the instruction is not allowed in this stage")
    }

    fn trace_ray(&mut self, operands: &[Id]) -> Result<()> {
        self.require_caller(false)?;
        let mut fields = Vec::new();
        for (&id, length) in operands[6..10].iter().zip([3, 1, 3, 1]) {
            fields.extend(self.float_operand(id, length)?);
        }
        let structure = self.structure(operands[0])?;
        let flags = self.word_operand(operands[1])?;
        let cull_mask = self.word_operand(operands[2])? & 0xff;
        let offset = (self.word_operand(operands[3])? & 0xf) << i64::from(Request::OFFSET_SHIFT);
        let stride = (self.word_operand(operands[4])? & 0xf) << i64::from(Request::STRIDE_SHIFT);
        let miss = self.word_operand(operands[5])? & 0xffff;
        let payload = self.payload(operands[10])?;
        fields.extend([structure, flags, cull_mask, miss | offset | stride, payload]);
        self.write_request(request!(origin), &fields);
        self.suspend(Action::TRACE);
        Ok(())
    }

    fn word_operand(&mut self, id: Id) -> Result<Scalar<'a>> {
        Ok(self.integer(id)?.resize(Type::I32, false))
    }

    fn float_operand(&mut self, id: Id, length: usize) -> Result<Vec<Scalar<'a>>> {
        let value = self.numeric(id)?;
        require_fit(value.len() == length && value[0].ty == Type::F32)?;
        Ok(value.to_vec())
    }

    /// How a request names the payload or callable data `id`.
    fn payload(&mut self, id: Id) -> Result<Scalar<'a>> {
        let pointer = self.pointer(id)?;
        let variables = self.emitter.builder().program.frame.variables;
        match (pointer.root, pointer.offset().as_constant()) {
            (Root::Memory(Space::Frame(FramePart::Payload)), Some(0)) => Ok(self.emitter.int(Request::INCOMING)),
            (Root::Memory(Space::Frame(FramePart::Variables)), Some(offset)) if offset <= variables.into() => {
                Ok(pointer.offset())
            }
            _ => Err(Error::wrong_type(id, "a variable with a payload or callable data")),
        }
    }

    /// Writes fields of the request that follow each other.
    fn write_request(&self, mut offset: u32, fields: &[Scalar<'a>]) {
        for &field in fields {
            self.emitter
                .effect(ir::Op::Store(CONTROL), &[self.emitter.int(offset), field]);
            offset += field.ty.bytes();
        }
    }

    fn write_action(&self, action: Action) {
        self.write_request(request!(action), &[self.emitter.int(action.0)]);
    }

    fn suspend(&self, action: Action) {
        self.write_action(action);
        self.emitter.effect(ir::Op::Suspend, &[]);
    }
}
