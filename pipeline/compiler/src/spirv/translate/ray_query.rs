//! Ray queries, and the acceleration structures that they take.
//!
//! A structure is its address. A variable of queries holds nothing: each of its words stands for one query.

use spirv::Op;

use super::Translator;
use super::pointer::{Pointer, Root};
use super::scalar::{Scalar, Scalars};
use super::types::Kind;
use crate::ir::ray::{BOX_HIT, HitField, QUERY_SIZE, RayField, RayOp};
use crate::ir::{self, Flags, Inst, Node, Program, Space, Type};
use crate::spirv::error::{Error, Result, require_fit};
use crate::spirv::limits::Limit;
use crate::spirv::reader::{Id, Instruction};

/// Makes it harmless to use a query that was never started.
pub(super) fn reset_queries(program: &mut Program) {
    if program.ray_queries > 0 {
        let reset = Inst::new(ir::Op::Ray(RayOp::ResetAll), &[], &[]);
        program.body.nodes.insert(0, Node::Inst(reset));
    }
}

/// The scalars of what an instruction reads from a hit, if it does that.
fn hit_fields(op: Op) -> Option<Vec<HitField>> {
    let vector = |length: u8, field: fn(u8) -> HitField| (0..length).map(field).collect();
    let vectors = |count: u8, field: fn(u8, u8) -> HitField| (0..3 * count).map(|at| field(at / 3, at % 3)).collect();
    Some(match op {
        Op::RayQueryGetIntersectionTypeKHR => vec![HitField::Kind],
        Op::RayQueryGetIntersectionTKHR => vec![HitField::T],
        Op::RayQueryGetIntersectionInstanceCustomIndexKHR => vec![HitField::CustomIndex],
        Op::RayQueryGetIntersectionInstanceIdKHR => vec![HitField::InstanceIndex],
        Op::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR => vec![HitField::TableOffset],
        Op::RayQueryGetIntersectionGeometryIndexKHR => vec![HitField::Geometry],
        Op::RayQueryGetIntersectionPrimitiveIndexKHR => vec![HitField::Primitive],
        Op::RayQueryGetIntersectionFrontFaceKHR => vec![HitField::IsFront],
        Op::RayQueryGetIntersectionBarycentricsKHR => vector(2, HitField::Barycentric),
        Op::RayQueryGetIntersectionObjectRayOriginKHR => vector(3, HitField::ObjectOrigin),
        Op::RayQueryGetIntersectionObjectRayDirectionKHR => vector(3, HitField::ObjectDirection),
        Op::RayQueryGetIntersectionObjectToWorldKHR => {
            vectors(4, |column, row| HitField::ObjectToWorld { column, row })
        }
        Op::RayQueryGetIntersectionWorldToObjectKHR => {
            vectors(4, |column, row| HitField::WorldToObject { column, row })
        }
        Op::RayQueryGetIntersectionTriangleVertexPositionsKHR => {
            vectors(3, |corner, axis| HitField::Vertex { corner, axis })
        }
        _ => return None,
    })
}

impl<'a> Translator<'a> {
    pub(super) fn ray_query(&mut self, instruction: &Instruction) -> Result<bool> {
        let op = match instruction.op {
            Op::ConvertUToAccelerationStructureKHR => return self.convert_to_structure(instruction),
            Op::RayQueryInitializeKHR => RayOp::Start,
            Op::RayQueryProceedKHR => RayOp::Proceed,
            Op::RayQueryConfirmIntersectionKHR => RayOp::Confirm,
            Op::RayQueryGenerateIntersectionKHR => RayOp::Generate,
            Op::RayQueryTerminateKHR => RayOp::Terminate,
            _ => return self.read_query(instruction),
        };
        let mut args = vec![self.query_number(instruction.operands[0])?];
        let mut rest = &instruction.operands[1..];
        if op == RayOp::Start {
            args.push(self.structure(rest[0])?);
            rest = &rest[1..];
        }
        for &id in rest {
            args.extend(self.numeric(id)?.iter());
        }
        if op == RayOp::Proceed {
            let has_candidate = self.emitter.value(ir::Op::Ray(op), &args, Type::Bool);
            return self.define(instruction, &[has_candidate]);
        }
        self.emitter.effect(ir::Op::Ray(op), &args);
        Ok(true)
    }

    fn read_query(&mut self, instruction: &Instruction) -> Result<bool> {
        let fields: Vec<RayField> = match instruction.op {
            Op::RayQueryGetRayFlagsKHR => vec![RayField::Flags],
            Op::RayQueryGetRayTMinKHR => vec![RayField::TMin],
            Op::RayQueryGetWorldRayOriginKHR => (0..3).map(RayField::Origin).collect(),
            Op::RayQueryGetWorldRayDirectionKHR => (0..3).map(RayField::Direction).collect(),
            Op::RayQueryGetIntersectionCandidateAABBOpaqueKHR => vec![RayField::Candidate(HitField::IsOpaque)],
            op => {
                let Some(fields) = hit_fields(op) else { return Ok(false) };
                let of_hit = match self.constant(instruction.operands[1])? {
                    0 => RayField::Candidate,
                    _ => RayField::Committed,
                };
                fields.into_iter().map(of_hit).collect()
            }
        };
        let query = self.query_number(instruction.operands[0])?;
        let ty = self.ty(instruction.ty)?;
        require_fit(ty.scalars as usize == fields.len())?;
        let read = |(&field, &ty): (&RayField, &Type)| {
            let op = ir::Op::Ray(RayOp::Read(field));
            let value = self.emitter.single(op, &[query], ty, Flags::empty());
            match field {
                // SPIR-V numbers the kinds of a candidate without one for no hit.
                RayField::Candidate(HitField::Kind) => value.equals(i64::from(BOX_HIT)).select(value.like(1), 0),
                _ => value,
            }
        };
        let scalars: Scalars = fields.iter().zip(ty.scalar_types()?).map(read).collect();
        self.define(instruction, &scalars)
    }

    /// The number of the query that a pointer leads to. A variable gets its numbers when it is first used.
    fn query_number(&mut self, id: Id) -> Result<Scalar<'a>> {
        let pointer = self.pointer(id)?;
        let pointee = pointer.pointee.as_ref().map(|pointee| &pointee.kind);
        let (Root::Memory(Space::Private(variable)), Some(Kind::RayQuery)) = (pointer.root, pointee) else {
            return Err(Error::wrong_type(id, "a pointer to a ray query"));
        };
        let first = *self.first_queries.entry(variable).or_insert_with(|| {
            let program = &mut self.emitter.builder().program;
            let first = program.ray_queries;
            program.ray_queries += (program.variables[variable.index()].size / 4).max(1);
            first
        });
        let count = self.emitter.builder().program.ray_queries;
        Limit::PrivateMemory.check(u64::from(count) * u64::from(QUERY_SIZE))?;
        self.check_access(&pointer, &[], ir::probe::Action::Write);
        Ok((pointer.offset() >> 2) + i64::from(first))
    }

    /// The address of an acceleration structure.
    pub(super) fn structure(&mut self, id: Id) -> Result<Scalar<'a>> {
        let value = self.value(id)?;
        match value.ty.kind {
            Kind::Structure => Ok(value[0]),
            _ => Err(Error::wrong_type(id, "an acceleration structure")),
        }
    }

    /// The addresses in `count` descriptors.
    pub(super) fn load_structures(&self, pointer: &Pointer<'a>, count: u32) -> Scalars<'a> {
        let load = |index: u32| {
            let descriptor = [pointer.address[0], pointer.address[1] + i64::from(index)];
            self.check_descriptor(&descriptor);
            self.emitter.value(ir::Op::StructureAddress, &descriptor, Type::I64)
        };
        (0..count).map(load).collect()
    }

    fn convert_to_structure(&mut self, instruction: &Instruction) -> Result<bool> {
        let address = self.numeric(instruction.operands[0])?;
        match address[..] {
            [low, high] => self.define(instruction, &[low.with_high(high)]),
            _ => self.define(instruction, &address),
        }
    }
}
