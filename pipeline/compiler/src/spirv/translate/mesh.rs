//! The payload, outputs and instructions of task and mesh shaders, which all become accesses to shared memory.
//!
//! [`crate::ir::mesh`] describes the layout.

use spirv::StorageClass;

use super::flow::done;
use super::locations::{Leaf, Source};
use super::pointer::{Pointer, Root};
use super::scalar::Scalar;
use super::types::{Kind, Ty, TypeInfo};
use super::{Translator, variable};
use crate::ir::mesh::{COUNTS, PAYLOAD};
use crate::ir::{Op, ShaderInfo, ShaderStage, Space, SystemValue, Type};
use crate::spirv::error::{Result, require};
use crate::spirv::limits::Limit;
use crate::spirv::reader::{Id, Instruction};

/// Each plane starts at a multiple of this many bytes.
const PLANE_ALIGNMENT: u32 = 64;

/// The planes of one output variable: one for each word of an element, in natural layout.
#[derive(Clone, Copy)]
pub(super) struct Planes {
    start: u32,
    /// The bytes from one plane to the next.
    pitch: u32,
    per_primitive: bool,
}

impl Planes {
    /// The byte offset of the plane of a leaf's low or high word.
    fn of(self, leaf: Leaf, half: u32) -> u32 {
        self.start + (leaf.offset / 4 + half) * self.pitch
    }

    /// The address of a word of a vertex or primitive, `further` planes past that of a leaf.
    pub fn address<'a>(self, leaf: Leaf, half: u32, further: Scalar<'a>, element: Scalar<'a>) -> Scalar<'a> {
        further * i64::from(self.pitch) + element * 4 + i64::from(self.of(leaf, half))
    }

    /// Records that the shader may write a leaf.
    pub fn note_written(self, leaf: Leaf, info: &mut ShaderInfo) {
        let Source::Word(first) = leaf.source else { return };
        let planes = match self.per_primitive {
            true => &mut info.mesh.primitive_planes,
            false => &mut info.mesh.vertex_planes,
        };
        for half in 0..leaf.ty.bits().div_ceil(32) {
            planes.insert(first.plus(half), self.of(leaf, half));
            info.outputs.insert(first.plus(half));
        }
    }
}

impl<'a> Translator<'a> {
    /// Makes room for the counts, the payload and the outputs, given the variables that the entry point lists.
    pub(super) fn declare_mesh_interface(&mut self, ids: &[Id]) -> Result<()> {
        if !matches!(self.info.stage, ShaderStage::Task | ShaderStage::Mesh) {
            return Ok(());
        }
        self.check_mesh_modes()?;
        let mut outputs = Vec::new();
        let mut payload_size = 0;
        for &id in ids {
            let variable = self.module.definition(id)?;
            let declared = variable::is_variable(variable).then(|| self.variable_type(variable));
            match declared.transpose()? {
                Some((StorageClass::TaskPayloadWorkgroupEXT, data)) => payload_size = data.size.max(payload_size),
                Some((StorageClass::Output, _)) => outputs.push(id),
                _ => {}
            }
        }
        let end = (u64::from(PAYLOAD) + u64::from(payload_size)).next_multiple_of(PLANE_ALIGNMENT.into());
        require(
            self.allocate_shared(end)? == COUNTS,
            "an initialiser points to shared memory",
        )?;
        self.info.mesh.payload_size = payload_size.next_multiple_of(16);
        for id in outputs {
            self.pointer(id)?;
        }
        let program = &mut self.emitter.builder().program;
        program.interface_size = program.shared_size;
        self.info.mesh.planes = end as u32..program.shared_size;
        // Both stages must hold the narrow values of the payload in the same way.
        program.packs_shared |= payload_size > 0;
        Ok(())
    }

    fn check_mesh_modes(&self) -> Result<()> {
        let mesh = &self.info.mesh;
        require(
            mesh.corners > 0 || self.info.stage == ShaderStage::Task,
            "the mesh shader names no kind of primitive",
        )?;
        Limit::MeshOutputs.check(mesh.max_vertices.max(mesh.max_primitives).into())
    }

    /// Makes room for an output that has an `element` for each vertex or primitive.
    pub(super) fn allocate_planes(&self, element: &TypeInfo, per_primitive: bool) -> Result<Planes> {
        let mesh = &self.info.mesh;
        let elements = if per_primitive {
            mesh.max_primitives
        } else {
            mesh.max_vertices
        };
        // Some shaders let every invocation write an element, also those past the last.
        let invocations: u32 = self.info.local_size.iter().product();
        let pitch = (4 * u64::from(elements.max(invocations))).next_multiple_of(PLANE_ALIGNMENT.into());
        Ok(Planes {
            start: self.allocate_shared(u64::from(element.size / 4) * pitch)?,
            pitch: pitch as u32,
            per_primitive,
        })
    }

    /// The pointer of type `ty` to a payload variable.
    pub(super) fn task_payload(&self, ty: Ty, data: &TypeInfo) -> Result<Pointer<'a>> {
        require(
            data.size <= self.info.mesh.payload_size,
            "a payload is not in the interface of a task or mesh shader",
        )?;
        self.new_pointer(ty, Root::Memory(Space::Shared), &[self.emitter.int(PAYLOAD)], false)
    }

    /// Whether a pointer leads to what an earlier stage has written.
    pub(super) fn is_received(&self, pointer: &Pointer) -> bool {
        let is_payload = matches!(
            pointer.ty.kind,
            Kind::Pointer {
                class: StorageClass::TaskPayloadWorkgroupEXT,
                ..
            }
        );
        is_payload && self.info.stage == ShaderStage::Mesh
    }

    pub(super) fn emit_mesh_tasks(&mut self, instruction: &Instruction) -> Result<()> {
        self.require_stage(ShaderStage::Task)?;
        self.store_counts(&instruction.operands[..3])
    }

    pub(super) fn set_mesh_outputs(&mut self, instruction: &Instruction) -> Result<()> {
        self.require_stage(ShaderStage::Mesh)?;
        self.store_counts(instruction.operands)
    }

    /// Only the counts of the workgroup's first invocation matter.
    fn store_counts(&mut self, counts: &[Id]) -> Result<()> {
        let is_first = self.system(SystemValue::LocalInvocationIndex).equals(0);
        let stores = self.nested(|this| {
            for (&id, index) in counts.iter().zip(0..) {
                let count = this.integer(id)?.resize(Type::I32, false);
                let address = this.emitter.int(COUNTS + 4 * index);
                this.emitter.effect(Op::Store(Space::Shared), &[address, count]);
            }
            Ok(done())
        })?;
        let nothing = self.nested(|_| Ok(done()))?;
        self.push_if(is_first, stores, nothing);
        Ok(())
    }
}
