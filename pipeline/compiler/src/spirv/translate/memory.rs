//! Loads, stores and copies, cut into accesses to scalars. Large arrays are copied by loops instead.

use spirv::{MemoryAccess, Op};

use super::pointer::{PointeeLayout, Pointer, Root, access_flags, offset_after};
use super::scalar::{Scalar, Scalars};
use super::types::{Kind, Ty, TypeInfo};
use super::{Entity, Operand, Translator};
use crate::ir::probe::Action;
use crate::ir::{self, Block, CompareOp, Exit, Flags, If, Loop, Node, Space, Type, Values, Variable};
use crate::spirv::error::{Error, Problem, Result, require, require_fit};
use crate::spirv::reader::{Id, Instruction};

/// Whether values of a type stay in memory: they are too large to be moved scalar by scalar, or have a matrix.
pub(super) fn is_bulk(ty: &TypeInfo) -> bool {
    ty.scalars > 256 || ty.has_cooperative
}

/// A scalar within a pointee: its offset, its type, and the flags of an access to it.
pub(super) type Member = (u32, Type, Flags);

/// Calls `visit` on the place of each scalar of `ty`, whose weight the caller has checked.
pub(super) fn walk(
    ty: &TypeInfo,
    layout: PointeeLayout,
    offset: u32,
    flags: Flags,
    visit: &mut impl FnMut(Member),
) -> Result<()> {
    match &ty.kind {
        Kind::Sequence { element, length, .. } => {
            let (stride, layout) = layout.elements(ty)?;
            (0..*length).try_for_each(|index| {
                walk(
                    element,
                    layout,
                    offset.wrapping_add(index.wrapping_mul(stride)),
                    flags,
                    visit,
                )
            })
        }
        Kind::Struct(members) => members.iter().try_for_each(|member| {
            let (start, layout) = layout.member(member)?;
            walk(
                &member.ty,
                layout,
                offset.wrapping_add(start),
                flags | access_flags(&member.decorations),
                visit,
            )
        }),
        _ => {
            for (&scalar, index) in ty.scalar_types()?.iter().zip(0..) {
                visit((offset.wrapping_add(index * layout.scalar_size(scalar)), scalar, flags));
            }
            Ok(())
        }
    }
}

impl<'a> Translator<'a> {
    pub(super) fn memory(&mut self, instruction: &Instruction) -> Result<bool> {
        let operands = instruction.operands;
        match instruction.op {
            Op::Load => {
                let pointer = self.accessed(operands[0], operands.get(1))?;
                let ty = self.ty(instruction.ty)?;
                require_fit(
                    pointer
                        .pointee
                        .as_ref()
                        .is_none_or(|pointee| same_scalars(pointee, &ty)),
                )?;
                self.load_result(instruction, &pointer, ty)?;
            }
            Op::Store => {
                let pointer = self.stored_to(operands[0], operands.get(2))?;
                self.store_id(&pointer, operands[1])?;
            }
            Op::CopyMemory => {
                let target = self.accessed(operands[0], operands.get(2))?;
                let source = self.pointer(operands[1])?;
                let ty = target
                    .pointee
                    .as_ref()
                    .or(source.pointee.as_ref())
                    .ok_or(Problem::Mismatch)?;
                require_fit(source.pointee.as_ref().is_none_or(|pointee| same_scalars(pointee, ty)))?;
                self.copy(&target, Some(&source), ty)?;
            }
            Op::CopyMemorySized => self.copy_bytes(operands)?,
            Op::Variable | Op::UntypedVariableKHR => self.private_variable(instruction)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Gives an instruction the value at `pointer` as its result.
    pub(super) fn load_result(&mut self, instruction: &Instruction, pointer: &Pointer<'a>, ty: Ty) -> Result<()> {
        if !is_bulk(&ty) || !matches!(pointer.root, Root::Memory(_)) {
            let scalars = self.load(pointer, &ty)?;
            return self.define(instruction, &scalars).map(drop);
        }
        let copy = self.private_memory(instruction.result, &ty)?;
        self.copy(&self.private_pointer(&ty, copy), Some(pointer), &ty)?;
        self.bind(instruction.result, Entity::Bulk(ty, Some(copy)))
    }

    /// `OpCompositeExtract` from a bulk value, which reads only the part.
    pub(super) fn extract_from_bulk(&mut self, instruction: &Instruction, whole: &Ty, copy: Variable) -> Result<()> {
        let mut pointer = self.private_pointer(whole, copy);
        let mut ty = whole;
        for &index in &instruction.operands[1..] {
            let (part, _) = ty.part(index)?;
            pointer.advance(match &ty.kind {
                Kind::Struct(members) => members[index as usize].natural_offset,
                _ => index.saturating_mul(part.size),
            });
            ty = part;
        }
        let result = self.ty(instruction.ty)?;
        require_fit(same_scalars(ty, &result))?;
        self.load_result(instruction, &pointer, result)
    }

    /// The pointer `id`, with the flags of a memory operand.
    pub(super) fn accessed(&mut self, id: Id, access: Option<&u32>) -> Result<std::rc::Rc<Pointer<'a>>> {
        let mut pointer = self.pointer(id)?;
        let volatile =
            MemoryAccess::VOLATILE | MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE;
        if access.is_some_and(|bits| bits & volatile.bits() != 0) {
            std::rc::Rc::make_mut(&mut pointer).flags |= Flags::VOLATILE;
        }
        Ok(pointer)
    }

    /// As `accessed`, for a store. One thread runs a whole workgroup, so all that it stores to shared memory is available.
    fn stored_to(&mut self, id: Id, access: Option<&u32>) -> Result<std::rc::Rc<Pointer<'a>>> {
        let is_shared = matches!(self.pointer(id)?.root, Root::Memory(Space::Shared));
        let needless = if is_shared {
            MemoryAccess::MAKE_POINTER_AVAILABLE.bits()
        } else {
            0
        };
        self.accessed(id, access.map(|bits| bits & !needless).as_ref())
    }

    /// A pointer to a whole private variable. It is never given to an id, so its own type does not matter.
    pub(super) fn private_pointer(&self, ty: &Ty, variable: Variable) -> Pointer<'a> {
        Pointer {
            ty: ty.clone(),
            pointee: Some(ty.clone()),
            root: Root::Memory(Space::Private(variable)),
            address: Scalars::from_slice(&[self.emitter.int(0)]),
            layout: PointeeLayout::new(false),
            flags: Flags::empty(),
            descriptors: false,
            indices: Vec::new(),
        }
    }

    pub(super) fn unpack_bulk(&mut self, ty: Ty, copy: Option<Variable>) -> Result<Operand<'a>> {
        let scalars = match copy {
            Some(copy) => self.load(&self.private_pointer(&ty, copy), &ty)?,
            None => self.zeros(&ty)?,
        };
        self.charge(ty.weight)?;
        Ok(Operand {
            scalars: scalars[..].into(),
            ty,
        })
    }

    /// The places of the scalars of a value of type `ty` at `pointer`.
    pub(super) fn places(&self, pointer: &Pointer, ty: &TypeInfo) -> Result<smallvec::SmallVec<[Member; 16]>> {
        require(
            !pointer.descriptors || ty.array_element().is_none(),
            "an array of descriptors is accessed whole",
        )?;
        ty.scalar_types()?;
        self.charge(ty.weight - ty.scalars.min(ty.weight))?;
        let mut places = smallvec::SmallVec::new();
        walk(ty, pointer.layout, 0, pointer.flags, &mut |place| places.push(place))?;
        Ok(places)
    }

    pub(super) fn load(&mut self, pointer: &Pointer<'a>, ty: &TypeInfo) -> Result<Scalars<'a>> {
        let space = match pointer.root {
            Root::Memory(space) => space,
            Root::Interface(cursor) => {
                self.check_access(pointer, &[], Action::Read);
                return self.load_interface(pointer, cursor, ty);
            }
            Root::Handles if self.uses_heaps() => return self.load_with_heaps(pointer, ty),
            Root::Handles => return self.load_handles(pointer, ty),
            Root::Texel(_) => return Err(Error::invalid("a texel pointer is only for atomic instructions")),
        };
        let places = self.places(pointer, ty)?;
        self.check_access(pointer, &places, Action::Read);
        Ok(places
            .iter()
            .map(|&place| self.load_scalar(space, &pointer.address, place))
            .collect())
    }

    fn load_handles(&self, pointer: &Pointer<'a>, ty: &TypeInfo) -> Result<Scalars<'a>> {
        ty.scalar_types()?;
        let (handle, count) = ty.innermost();
        if matches!(handle.kind, Kind::Structure) {
            return Ok(self.load_structures(pointer, count));
        }
        require_fit(matches!(
            handle.kind,
            Kind::Image(_) | Kind::Sampler | Kind::SampledImage(_)
        ))?;
        let pairs = handle.scalars / 2;
        let pair = |index: u32| [pointer.address[0], pointer.address[1] + i64::from(index / pairs)];
        Ok((0..count * pairs).flat_map(pair).collect())
    }

    /// The arguments and the flags of an access at `offset` from `address`.
    fn access(
        &self,
        space: Space,
        address: &[Scalar<'a>],
        (offset, ty, flags): Member,
        action: Action,
    ) -> (Scalars<'a>, Flags) {
        let mut args = Scalars::from_slice(address);
        if let Some(last) = args.last_mut() {
            *last = offset_after(space, *last, offset);
        }
        self.check_address(space, &mut args, ty, action);
        (
            args,
            if matches!(space, Space::Private(_) | Space::Frame(_)) {
                Flags::empty()
            } else {
                flags
            },
        )
    }

    /// The casts cancel where a half is only copied, so it is never widened, which would quiet a signalling NaN.
    fn moves_halves_as_bits(&self, space: Space) -> bool {
        match space {
            Space::Private(_) | Space::Frame(_) => false,
            Space::Shared => self.explicit_shared,
            _ => true,
        }
    }

    pub(super) fn load_scalar(&self, space: Space, address: &[Scalar<'a>], place: Member) -> Scalar<'a> {
        let (args, flags) = self.access(space, address, place, Action::Read);
        match place.1 {
            Type::Bool if !holds_bools(space) => !self
                .emitter
                .single(ir::Op::Load(space), &args, Type::I32, flags)
                .equals(0),
            Type::F16 if self.moves_halves_as_bits(space) => self
                .emitter
                .single(ir::Op::Load(space), &args, Type::I16, flags)
                .bitcast(Type::F16),
            ty => self.emitter.single(ir::Op::Load(space), &args, ty, flags),
        }
    }

    pub(super) fn store_scalar(&self, space: Space, address: &[Scalar<'a>], place: Member, value: Scalar<'a>) {
        let (mut args, flags) = self.access(space, address, place, Action::Write);
        self.tell_store(space, &args, value);
        args.push(match value.ty {
            Type::Bool if !holds_bools(space) => value.select(self.emitter.int(1), 0),
            Type::F16 if self.moves_halves_as_bits(space) => value.to_bits(),
            _ => value,
        });
        self.emitter
            .emit(ir::Op::Store(space), &args, &[], flags - Flags::READ_ONLY);
    }

    /// Stores the value of `id`.
    pub(super) fn store_id(&mut self, pointer: &Pointer<'a>, id: Id) -> Result<()> {
        if let Entity::Bulk(ty, copy) = self.entity(id)? {
            require_fit(
                pointer
                    .pointee
                    .as_ref()
                    .is_none_or(|pointee| same_scalars(pointee, &ty)),
            )?;
            return self.copy(pointer, copy.map(|copy| self.private_pointer(&ty, copy)).as_ref(), &ty);
        }
        let value = self.value(id)?;
        self.store(pointer, pointer.pointee.as_ref().unwrap_or(&value.ty), &value)
    }

    pub(super) fn store(&mut self, pointer: &Pointer<'a>, ty: &TypeInfo, scalars: &[Scalar<'a>]) -> Result<()> {
        let places = self.places(pointer, ty)?;
        require_fit(
            places
                .iter()
                .map(|place| place.1)
                .eq(scalars.iter().map(|scalar| scalar.ty)),
        )?;
        self.check_access(pointer, &places, Action::Write);
        match pointer.root {
            Root::Memory(space) if space != Space::PushConstant && !pointer.flags.contains(Flags::READ_ONLY) => {
                places
                    .iter()
                    .zip(scalars)
                    .for_each(|(&place, &value)| self.store_scalar(space, &pointer.address, place, value));
                Ok(())
            }
            Root::Interface(cursor) => {
                scalars.iter().for_each(|&value| self.check_finite(value));
                self.store_interface(pointer, cursor, &places, scalars)
            }
            _ => Err(Error::invalid("the pointer's storage class cannot be written")),
        }
    }

    /// Copies a value of type `ty`, or without a source writes its null value.
    pub(super) fn copy(&mut self, target: &Pointer<'a>, source: Option<&Pointer<'a>>, ty: &TypeInfo) -> Result<()> {
        self.charge(1)?;
        let in_memory = [Some(target), source]
            .iter()
            .flatten()
            .all(|pointer| matches!(pointer.root, Root::Memory(_)));
        if !is_bulk(ty) || !in_memory {
            let scalars = match source {
                Some(source) => self.load(source, ty)?,
                None => self.zeros(ty)?,
            };
            return self.store(target, ty, &scalars);
        }
        if let Some(source) = source
            && self.move_matrix(target, source, ty)?
        {
            return Ok(());
        }
        let copy_part = |this: &mut Self, part: &Ty, enter: &dyn Fn(&mut Pointer<'a>) -> Result<()>| {
            let mut target = target.clone();
            let mut source = source.cloned();
            enter(&mut target)?;
            source.as_mut().map(enter).transpose()?;
            this.copy(&target, source.as_ref(), part)
        };
        match &ty.kind {
            Kind::Sequence { element, length, .. } => self.counted_loop(self.emitter.int(*length), |this, index| {
                copy_part(this, element, &|pointer| {
                    let stride;
                    (stride, pointer.layout) = pointer.layout.elements(ty)?;
                    pointer.enter_element(index, stride, *length);
                    Ok(())
                })
            }),
            Kind::Struct(members) => members.iter().try_for_each(|member| {
                copy_part(self, &member.ty, &|pointer| {
                    let offset;
                    (offset, pointer.layout) = pointer.layout.member(member)?;
                    pointer.advance(offset);
                    Ok(())
                })
            }),
            _ => Ok(()),
        }
    }

    fn copy_bytes(&mut self, operands: &[Id]) -> Result<()> {
        let target = self.pointer(operands[0])?;
        let source = self.pointer(operands[1])?;
        let (Root::Memory(to), Root::Memory(from)) = (target.root, source.root) else {
            return Err(Problem::Mismatch.into());
        };
        require(
            target.layout.explicit && source.layout.explicit,
            "bytes are copied from or to memory without a layout",
        )?;
        let size = self.integer(operands[2])?.resize(Type::I32, false);
        self.counted_loop(size, |this, index| {
            let mut target = (*target).clone();
            let mut source = (*source).clone();
            target.enter_element(index, 1, 0);
            source.enter_element(index, 1, 0);
            this.check_access(&source, &[(0, Type::I8, source.flags)], Action::Read);
            this.check_access(&target, &[(0, Type::I8, target.flags)], Action::Write);
            let byte = this.load_scalar(from, &source.address, (0, Type::I8, source.flags));
            this.store_scalar(to, &target.address, (0, Type::I8, target.flags), byte);
            Ok(())
        })
    }

    /// Runs `body` for each index below `count`.
    pub(super) fn counted_loop(
        &mut self,
        count: Scalar<'a>,
        body: impl FnOnce(&mut Self, Scalar<'a>) -> Result<()>,
    ) -> Result<()> {
        let label = self.emitter.builder().program.new_label();
        let region = self.emitter.builder().open_loop();
        let index = self.emitter.fresh(Type::I32);
        let condition = index.compare(CompareOp::ULt, count).value;
        let [then, otherwise] = [Exit::Yield(Values::new()), Exit::Break(label, Values::new())].map(|exit| Block {
            nodes: Vec::new(),
            exit,
        });
        self.emitter.builder().push(Node::If(Box::new(If {
            condition,
            then,
            otherwise,
            results: Values::new(),
        })));
        body(self, index)?;
        let [params, initial, next] =
            [index, index.like(0), index + 1].map(|scalar| Values::from_slice(&[scalar.value]));
        let max_trips = count.as_constant().and_then(|count| u32::try_from(count + 1).ok());
        let mut builder = self.emitter.builder();
        let body = builder.close(region, Exit::Continue(label, next));
        let node = Loop {
            label,
            params,
            initial,
            body,
            results: Values::new(),
            max_trips,
            unroll: Some(false),
        };
        builder.push(Node::Loop(Box::new(node)));
        Ok(())
    }
}

fn holds_bools(space: Space) -> bool {
    matches!(space, Space::Private(_) | Space::Shared | Space::Frame(_))
}

/// A cheap test that two types are the same. Modules may declare one type several times.
fn same_scalars(a: &Ty, b: &Ty) -> bool {
    let scalar = |ty: &Ty| ty.component().map(|(scalar, _)| scalar);
    (a.scalars, a.size, scalar(a)) == (b.scalars, b.size, scalar(b))
}
