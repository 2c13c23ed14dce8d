//! Adds the sanitizer's probes; see [`crate::ir::probe`]. Without `Options::check` nothing here emits anything.
//!
//! An access is checked from the outside in: its descriptor, its indices, then its bytes. An invocation that fails one
//! check is left out of the later ones, so that one mistake gives one report.

use super::Translator;
use super::memory::Member;
use super::pointer::{CheckedIndex, Pointer, Root, narrowed, offset_after};
use super::scalar::{Scalar, Scalars};
use crate::ir::probe::{Action, Check, INVOCATION_WORDS, Probe};
use crate::ir::{
    BinaryOp, CompareOp, Dimension, Flags, ImageInst, ImageKind, Op, Role, ShaderStage, Space, SystemValue, Type,
};

/// The checks of one access.
struct Access<'t, 'a> {
    translator: &'t Translator<'a>,
    action: Action,
    /// The invocation has passed them so far.
    inside: Scalar<'a>,
}

impl<'a> Access<'_, 'a> {
    fn require(&mut self, holds: Scalar<'a>, check: Check, details: &[Scalar<'a>]) {
        self.translator.probe(check, self.action, self.inside & !holds, details);
        self.inside = self.inside & holds;
    }

    /// `handle` starts with a resource and an array element.
    fn descriptor(&mut self, handle: &[Scalar<'a>]) {
        let Translator { emitter, request, .. } = self.translator;
        let &[resource, element, ..] = handle else { return };
        let declared = resource
            .as_constant()
            .and_then(|at| emitter.builder().program.resources.get(at as usize).copied());
        let extent = declared.and_then(|declared| self.translator.heap_extent(&declared, element));
        if let Some([offset, bytes, size]) = extent {
            let is_inside = bytes.compare(CompareOp::ULe, size - offset.binary(BinaryOp::UMin, size));
            let is_aligned = (offset & (bytes - 1)).equals(0);
            let details = [resource, element, offset, bytes, size];
            self.require(is_inside & is_aligned, Check::Heap, &details);
        }
        let binding = declared.and_then(|declared| request.layout.binding(declared.set, declared.binding));
        if let Some(binding) = binding.filter(|binding| !binding.is_inline_block()) {
            let count = emitter.int(binding.count);
            self.require(
                element.compare(CompareOp::ULt, count),
                Check::Descriptor,
                &[resource, element, count],
            );
        }
    }

    fn indices(&mut self, pointer: &Pointer<'a>) {
        let space = if let Root::Memory(space) = pointer.root {
            Some(space)
        } else {
            None
        };
        let address = if matches!(space, None | Some(Space::Physical)) {
            &[][..]
        } else {
            &pointer.address
        };
        for &CheckedIndex { index, limit, length } in &pointer.indices {
            let holds = index
                .resize(index.ty.max(Type::I32), true)
                .compare(CompareOp::ULt, i64::from(limit));
            let details = [narrowed(index, true), length];
            self.require(holds, Check::Index(space), &[&details, address].concat());
        }
    }

    fn buffer(&mut self, address: &[Scalar<'a>], places: &[Member]) {
        let first = places.iter().map(|place| place.0).min();
        let end = places.iter().map(|place| place.0.saturating_add(place.1.bytes())).max();
        let (&[resource, element, offset], Some(first), Some(end)) = (address, first, end) else {
            return;
        };
        let size = self
            .translator
            .emitter
            .value(Op::BufferSize, &[resource, element], Type::I32);
        let start = offset_after(Space::Buffer, offset, first);
        let bytes = size.like(i64::from(end - first));
        let room = size - start.binary(BinaryOp::UMin, size);
        self.require(
            bytes.compare(CompareOp::ULe, room),
            Check::Buffer(end - first),
            &[resource, element, start, size],
        );
    }

    fn texel(&mut self, image: &ImageInst, args: impl Fn(Role) -> Scalars<'a>) {
        let emitter = self.translator.emitter;
        let handle = args(Role::Image);
        let level = args(Role::Lod);
        let query = |kind, level: &[Scalar<'a>], results| {
            let roles = [Role::Image; 2]
                .into_iter()
                .chain(level.iter().map(|_| Role::Lod))
                .collect();
            let op = Op::Image(Box::new(ImageInst {
                kind,
                roles,
                ..image.clone()
            }));
            emitter.emit(
                op,
                &[&handle, level].concat(),
                &[Type::I32; 3][..results],
                Flags::empty(),
            )
        };
        let mut coordinates = args(Role::Coordinate);
        let zero = emitter.int(0);
        let one = emitter.int(1);
        coordinates
            .iter_mut()
            .zip(args(Role::Offset))
            .for_each(|(coordinate, offset)| *coordinate = *coordinate + offset);
        let count = coordinates.len().min(3);
        let is_cube = image.dimension == Dimension::Cube;
        let mut limits = query(
            ImageKind::Size,
            &level,
            if is_cube { 2 + usize::from(image.arrayed) } else { count },
        );
        coordinates.resize(3, zero);
        limits.resize(3, one);
        if is_cube {
            limits[2] = limits[2] * 6;
        }
        let counted =
            |index: &[Scalar<'a>], kind| index.first().map_or([zero, one], |&at| [at, query(kind, &[], 1)[0]]);
        let level = counted(&level, ImageKind::Levels);
        let sample = counted(&args(Role::Sample), ImageKind::Samples);
        let pairs = coordinates
            .iter()
            .zip(&limits)
            .map(|(&at, &limit)| [at, limit])
            .chain([level, sample]);
        let holds = pairs.fold(emitter.constant(Type::Bool, 1), |all, [at, limit]| {
            all & at.compare(CompareOp::ULt, limit)
        });
        let details = [&handle[..], &coordinates, &limits, &level, &sample].concat();
        self.require(holds, Check::Texel(count as u32), &details);
    }
}

impl<'a> Translator<'a> {
    fn checks(&self, action: Action) -> Option<Access<'_, 'a>> {
        self.request.options.check.then(|| Access {
            translator: self,
            action,
            inside: self.always(),
        })
    }

    pub(super) fn always(&self) -> Scalar<'a> {
        self.emitter.constant(Type::Bool, 1)
    }

    /// Checks an access to `places` behind a pointer. Device addresses are left to [`Self::check_address`].
    pub(super) fn check_access(&self, pointer: &Pointer<'a>, places: &[Member], action: Action) {
        let Some(mut access) = self.checks(action) else { return };
        if matches!(pointer.root, Root::Memory(Space::Buffer)) {
            access.descriptor(&pointer.address);
        }
        access.indices(pointer);
        match pointer.root {
            Root::Memory(Space::Buffer) => access.buffer(&pointer.address, places),
            Root::Memory(Space::Shared) if self.info.stage.has_workgroups() && !self.is_received(pointer) => {
                for &(offset, ty, _) in places {
                    let bytes = pointer.layout.scalar_size(ty);
                    self.probe(
                        Check::Shared(bytes),
                        action,
                        access.inside,
                        &[pointer.offset() + i64::from(offset)],
                    );
                }
            }
            _ => {}
        }
        if let Root::Memory(space @ (Space::Buffer | Space::Physical)) = pointer.root
            && action != Action::Write
        {
            self.tell_access(space, &pointer.address, places, action);
        }
    }

    /// Checks an access to one scalar at a device address, and replaces that with one that is safe to use.
    pub(super) fn check_address(&self, space: Space, address: &mut [Scalar<'a>], ty: Type, action: Action) {
        if let (Space::Physical, true, [address]) = (space, self.request.options.check, address) {
            *address = self.probe(Check::Address(ty.bytes()), action, self.always(), &address.halves())[0];
        }
    }

    /// Checks the resource and the array element of a descriptor that is read by itself.
    pub(super) fn check_descriptor(&self, handle: &[Scalar<'a>]) {
        if let Some(mut access) = self.checks(Action::Read) {
            access.descriptor(handle);
        }
    }

    /// Checks an index into an array of descriptors in a heap. A length of 0 stands for a run-time array.
    pub(super) fn check_mapped_element(&self, resource: Scalar<'a>, index: Scalar<'a>, length: u32) {
        if let Some(mut access) = self.checks(Action::Read).filter(|_| self.uses_heaps() && length > 0) {
            let [index, length] = [narrowed(index, true), self.emitter.int(length)];
            let details = [resource, index, length];
            access.require(index.compare(CompareOp::ULt, length), Check::Descriptor, &details);
        }
    }

    pub(super) fn check_image(&self, image: &ImageInst, args: &[Scalar<'a>]) {
        let (action, names_texel) = match image.kind {
            ImageKind::Write => (Action::Write, true),
            ImageKind::Atomic(op) => (op.into(), true),
            kind => (Action::Read, matches!(kind, ImageKind::Fetch | ImageKind::Read)),
        };
        let Some(mut access) = self.checks(action) else { return };
        let with_role = |role| -> Scalars<'a> {
            image
                .roles
                .iter()
                .zip(args)
                .filter(|(each, _)| **each == role)
                .map(|(_, &arg)| arg)
                .collect()
        };
        access.descriptor(&with_role(Role::Image));
        access.descriptor(&with_role(Role::Sampler));
        self.tell_image(image.kind, &with_role(Role::Image), action);
        if image.kind == ImageKind::Write {
            with_role(Role::Texel)
                .iter()
                .for_each(|&value| self.check_finite(value));
        }
        if names_texel && image.dimension != Dimension::Subpass {
            access.texel(image, with_role);
        }
    }

    /// Tells of a barrier of the workgroup, or else of the subgroup.
    pub(super) fn check_barrier(&self, of_workgroup: bool) {
        if self.request.options.check && self.info.stage.has_workgroups() {
            let subgroup = (!of_workgroup).then(|| self.system(SystemValue::SubgroupId));
            let check = if of_workgroup {
                Check::Barrier
            } else {
                Check::SubgroupBarrier
            };
            self.probe(check, Action::Read, self.always(), subgroup.as_slice());
        }
    }

    pub(super) fn probe(&self, check: Check, action: Action, when: Scalar<'a>, details: &[Scalar<'a>]) -> Scalars<'a> {
        if when.as_constant() == Some(0) {
            return Scalars::new();
        }
        let index = {
            let mut builder = self.emitter.builder();
            let probe = Probe {
                check,
                action,
                word: self.word,
                position: builder.position,
            };
            builder.program.probes.push(probe);
            builder.program.probes.len() as u32 - 1
        };
        let results: &[Type] = if matches!(check, Check::Address(_)) {
            &[Type::I64]
        } else {
            &[]
        };
        let args = [&[when][..], &self.invocation(), details].concat();
        self.emitter.emit(Op::Probe(index), &args, results, Flags::empty())
    }

    fn invocation(&self) -> [Scalar<'a>; INVOCATION_WORDS] {
        use SystemValue::*;
        let values: &[SystemValue] = match self.info.stage {
            ShaderStage::Vertex => &[VertexIndex, InstanceIndex],
            ShaderStage::TessellationControl | ShaderStage::Geometry => &[InvocationId, PrimitiveId],
            ShaderStage::TessellationEvaluation => &[PrimitiveId, TessCoord(0), TessCoord(1)],
            ShaderStage::Fragment => &[FragCoord(0), FragCoord(1)],
            ShaderStage::Compute | ShaderStage::Task | ShaderStage::Mesh => {
                &[LocalInvocationIndex, WorkgroupId(0), WorkgroupId(1), WorkgroupId(2)]
            }
            ShaderStage::RayGeneration
            | ShaderStage::Intersection
            | ShaderStage::AnyHit
            | ShaderStage::ClosestHit
            | ShaderStage::Miss
            | ShaderStage::Callable => {
                return [
                    self.launch_id(0),
                    self.launch_id(1),
                    self.launch_id(2),
                    self.emitter.int(0),
                ];
            }
        };
        std::array::from_fn(|index| match values.get(index) {
            Some(&value @ FragCoord(_)) => self.system(value).apply(Op::FToS, Type::I32),
            Some(&value @ TessCoord(_)) => self.system(value).to_bits(),
            Some(&value) => self.system(value),
            None => self.emitter.int(0),
        })
    }
}
