//! Image instructions. An image or a sampler is two scalars, its resource and array element; a sampled image is both.

use spirv::{ImageOperands, Op};

use super::Translator;
use super::pointer::Root;
use super::scalar::{Scalar, Scalars};
use super::types::{ImageType, Kind};
use crate::ir::{self, AtomicOp, Dimension, Flags, ImageInst, ImageKind, Role, ShaderStage, Type};
use crate::spirv::error::{Error, Problem, Result, require, require_fit};
use crate::spirv::reader::{Id, Instruction};

impl ImageType {
    /// The coordinates without the layer.
    fn axes(&self) -> usize {
        match self.dimension {
            Dimension::D1 | Dimension::Buffer => 1,
            Dimension::D2 => 2,
            Dimension::D3 | Dimension::Cube => 3,
            Dimension::Subpass => 0,
        }
    }

    /// The number of integer coordinates. The third of a cube counts faces and layers together.
    fn texel_coordinates(&self) -> usize {
        self.axes() + usize::from(self.arrayed && matches!(self.dimension, Dimension::D1 | Dimension::D2))
    }
}

/// An image instruction whose arguments are being gathered.
struct Call<'a> {
    image: ImageType,
    inst: ImageInst,
    args: Vec<Scalar<'a>>,
    flags: Flags,
}

impl<'a> Call<'a> {
    fn new(kind: ImageKind, image: ImageType, handle: &[Scalar<'a>]) -> Self {
        let ImageType {
            dimension,
            arrayed,
            multisampled,
            signed,
            ..
        } = image;
        let inst = ImageInst {
            kind,
            dimension,
            arrayed,
            multisampled,
            signed,
            residency: false,
            roles: Default::default(),
        };
        let mut call = Self {
            image,
            inst,
            args: Vec::new(),
            flags: Flags::empty(),
        };
        call.add(Role::Image, Type::I32, &handle[..2]);
        call
    }

    fn add(&mut self, role: Role, ty: Type, scalars: &[Scalar<'a>]) {
        self.inst.roles.extend(scalars.iter().map(|_| role));
        self.args.extend(scalars.iter().map(|scalar| scalar.resize(ty, true)));
    }

    /// Adds the first `count` of `scalars`.
    fn add_first(&mut self, role: Role, ty: Type, scalars: &[Scalar<'a>], count: usize) -> Result<()> {
        self.add(role, ty, scalars.get(..count).ok_or(Problem::Mismatch)?);
        Ok(())
    }

    /// Emits the question whether the texels that this reads are resident. Zero stands for yes.
    fn residency(&self, translator: &Translator<'a>) -> Scalar<'a> {
        let inst = ImageInst {
            residency: true,
            ..self.inst.clone()
        };
        let op = ir::Op::Image(Box::new(inst));
        translator.emitter.single(op, &self.args, Type::I32, Flags::empty())
    }

    fn emit(self, translator: &Translator<'a>, types: &[Type]) -> Scalars<'a> {
        translator.check_image(&self.inst, &self.args);
        translator
            .emitter
            .emit(ir::Op::Image(Box::new(self.inst)), &self.args, types, self.flags)
    }
}

/// The instruction that does the same without giving a residency code.
fn without_residency(op: Op) -> Op {
    match op {
        Op::ImageSparseSampleImplicitLod => Op::ImageSampleImplicitLod,
        Op::ImageSparseSampleExplicitLod => Op::ImageSampleExplicitLod,
        Op::ImageSparseSampleDrefImplicitLod => Op::ImageSampleDrefImplicitLod,
        Op::ImageSparseSampleDrefExplicitLod => Op::ImageSampleDrefExplicitLod,
        Op::ImageSparseGather => Op::ImageGather,
        Op::ImageSparseDrefGather => Op::ImageDrefGather,
        Op::ImageSparseFetch => Op::ImageFetch,
        Op::ImageSparseRead => Op::ImageRead,
        _ => op,
    }
}

impl<'a> Translator<'a> {
    pub(super) fn image(&mut self, instruction: &Instruction) -> Result<bool> {
        use Op::*;
        let operands = instruction.operands;
        let op = without_residency(instruction.op);
        let scalars = match op {
            SampledImage => {
                let image = self.value(operands[0])?;
                let sampler = self.value(operands[1])?;
                require_fit(matches!(
                    (&image.ty.kind, &sampler.ty.kind),
                    (Kind::Image(_), Kind::Sampler)
                ))?;
                image.iter().chain(sampler.iter()).copied().collect()
            }
            Image => self.start_call(ImageKind::Fetch, operands[0])?.args.into(),
            ImageTexelPointer | UntypedImageTexelPointerEXT => return self.texel_pointer(instruction),
            ImageWrite => return self.write_texel(operands),
            ImageSampleImplicitLod
            | ImageSampleExplicitLod
            | ImageSampleDrefImplicitLod
            | ImageSampleDrefExplicitLod
            | ImageSampleProjImplicitLod
            | ImageSampleProjExplicitLod
            | ImageSampleProjDrefImplicitLod
            | ImageSampleProjDrefExplicitLod
            | ImageGather
            | ImageDrefGather => {
                let call = self.sample(instruction)?;
                self.texel(instruction, call)?
            }
            ImageFetch | ImageRead => {
                let kind = if op == ImageRead {
                    ImageKind::Read
                } else {
                    ImageKind::Fetch
                };
                let mut call = self.start_texel_call(kind, operands)?;
                self.image_operands(&mut call, &operands[2..])?;
                call.flags.set(
                    Flags::VOLATILE,
                    kind == ImageKind::Read && self.is_coherent(&call, operands.get(2)),
                );
                self.texel(instruction, call)?
            }
            ImageSparseTexelsResident => [self.integer(operands[0])?.equals(0)].into_iter().collect(),
            ImageQuerySize | ImageQuerySizeLod | ImageQueryLevels | ImageQuerySamples | ImageQueryLod => {
                self.query(instruction)?
            }
            _ => return Ok(false),
        };
        self.define(instruction, &scalars)
    }

    /// Whether a read with this mask of image operands has to see what other workgroups write.
    fn is_coherent(&self, call: &Call<'a>, mask: Option<&u32>) -> bool {
        let fresh = spirv::ImageOperands::MAKE_TEXEL_VISIBLE | spirv::ImageOperands::VOLATILE_TEXEL;
        let is_declared = match call.args[0].as_constant() {
            Some(resource) => self.coherent_resources.contains(&resource),
            None => !self.coherent_resources.is_empty(),
        };
        is_declared || mask.is_some_and(|bits| bits & fresh.bits() != 0)
    }

    fn start_call(&mut self, kind: ImageKind, id: Id) -> Result<Call<'a>> {
        let handle = self.value(id)?;
        let samples = matches!(kind, ImageKind::Sample | ImageKind::Gather(_) | ImageKind::QueryLod);
        let image = match handle.ty.kind {
            Kind::SampledImage(image) => image,
            Kind::Image(image) if !samples => image,
            _ => {
                return Err(Error::wrong_type(
                    id,
                    if samples { "a sampled image" } else { "an image" },
                ));
            }
        };
        if image.dimension == Dimension::Subpass {
            self.require_stage(ShaderStage::Fragment)?;
        }
        let mut call = Call::new(kind, image, &handle);
        if samples {
            require(
                !image.multisampled && image.dimension != Dimension::Buffer,
                "this image cannot be sampled",
            )?;
            call.add(Role::Sampler, Type::I32, &handle[2..]);
        }
        Ok(call)
    }

    /// Starts a call from the image and the integer coordinates in `operands`.
    fn start_texel_call(&mut self, kind: ImageKind, operands: &[Id]) -> Result<Call<'a>> {
        let mut call = self.start_call(kind, operands[0])?;
        call.add_first(
            Role::Coordinate,
            Type::I32,
            &self.numeric(operands[1])?,
            call.image.texel_coordinates(),
        )?;
        Ok(call)
    }

    fn sample(&mut self, instruction: &Instruction) -> Result<Call<'a>> {
        use Op::*;
        let op = without_residency(instruction.op);
        let operands = instruction.operands;
        let projects_reference = matches!(op, ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod);
        let projects = projects_reference || matches!(op, ImageSampleProjImplicitLod | ImageSampleProjExplicitLod);
        let compares = projects_reference
            || matches!(
                op,
                ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod | ImageDrefGather
            );
        let kind = match op {
            ImageGather => ImageKind::Gather(self.constant(operands[2])?.min(4) as u32),
            ImageDrefGather => ImageKind::Gather(0),
            _ => ImageKind::Sample,
        };
        let mut call = self.start_call(kind, operands[0])?;
        let flat_or_cube = matches!(call.image.dimension, Dimension::D2 | Dimension::Cube);
        require(
            kind == ImageKind::Sample || flat_or_cube,
            "only 2D and cube images can be gathered",
        )?;
        let coordinates = self.numeric(operands[1])?;
        let count = call.image.axes() + usize::from(call.image.arrayed);
        let divisor = projects
            .then(|| coordinates.get(count).ok_or(Problem::Mismatch))
            .transpose()?;
        let project = |value: &Scalar<'a>| divisor.map_or(*value, |q| value.widen() / q.widen());
        call.add_first(
            Role::Coordinate,
            Type::F32,
            &coordinates.iter().map(project).collect::<Scalars>(),
            count,
        )?;
        if compares {
            call.add(Role::Dref, Type::F32, &[project(&self.scalar(operands[2])?)]);
        }
        self.image_operands(
            &mut call,
            &operands[if compares || op == ImageGather { 3 } else { 2 }..],
        )?;
        if call.inst.uses_derivatives() && !self.has_derivatives() {
            require(
                !call.inst.has(Role::Bias),
                "a bias needs derivatives, which this stage does not have",
            )?;
            call.add(Role::Lod, Type::F32, &[self.emitter.constant(Type::F32, 0)]);
        }
        Ok(call)
    }

    /// Adds the optional operands: a mask, and then ids in the order of its bits.
    fn image_operands(&mut self, call: &mut Call<'a>, words: &[u32]) -> Result<()> {
        use ImageOperands as Bit;
        let Some((&mask, ids)) = words.split_first() else {
            return Ok(());
        };
        let mask = Bit::from_bits(mask).ok_or_else(|| Error::unsupported("the image operand mask", mask))?;
        let mut ids = ids.iter();
        let mut next = |this: &mut Self| this.value(*ids.next().ok_or(Problem::TooFewOperands(words.len()))?);
        let axes = call.image.axes();
        let position = if call.inst.has(Role::Sampler) {
            Type::F32
        } else {
            Type::I32
        };
        for bit in (0..32)
            .filter_map(|shift| Bit::from_bits(mask.bits() & 1 << shift))
            .filter(|bit| !bit.is_empty())
        {
            let (role, ty, count) = match bit {
                Bit::BIAS => (Role::Bias, Type::F32, 1),
                Bit::LOD => (Role::Lod, position, 1),
                Bit::GRAD => {
                    call.add_first(Role::GradientX, Type::F32, &next(self)?, axes)?;
                    (Role::GradientY, Type::F32, axes)
                }
                Bit::CONST_OFFSET | Bit::OFFSET => (Role::Offset, Type::I32, axes),
                Bit::CONST_OFFSETS | Bit::OFFSETS if matches!(call.inst.kind, ImageKind::Gather(_)) => {
                    (Role::Offset, Type::I32, 4 * axes)
                }
                Bit::CONST_OFFSETS | Bit::OFFSETS => return Err(Error::invalid("only a gather takes four offsets")),
                Bit::SAMPLE => (Role::Sample, Type::I32, 1),
                Bit::MIN_LOD => (Role::MinLod, Type::F32, 1),
                Bit::MAKE_TEXEL_AVAILABLE | Bit::MAKE_TEXEL_VISIBLE => {
                    next(self)?;
                    continue;
                }
                _ => {
                    call.inst.signed = (call.inst.signed || bit == Bit::SIGN_EXTEND) && bit != Bit::ZERO_EXTEND;
                    continue;
                }
            };
            require(!call.inst.has(role), "an image instruction has two kinds of offset")?;
            call.add_first(role, ty, &next(self)?, count)?;
        }
        if ids.next().is_none() {
            Ok(())
        } else {
            Err(Problem::TooManyOperands(words.len()).into())
        }
    }

    /// Emits an instruction that reads a texel. A sparse one gives a residency code first.
    fn texel(&mut self, instruction: &Instruction, call: Call<'a>) -> Result<Scalars<'a>> {
        let ty = self.ty(instruction.ty)?;
        if without_residency(instruction.op) == instruction.op {
            return Ok(self.read_as(self.result_component(instruction)?, ty.scalars as usize, call));
        }
        let Kind::Struct(members) = &ty.kind else {
            return Err(Error::wrong_type(instruction.ty, "a structure"));
        };
        let components: Option<Vec<_>> = members.iter().map(|member| member.ty.component()).collect();
        let Some(&[(code_type, _), (texel_type, _)]) = components.as_deref() else {
            return Err(Error::wrong_type(instruction.ty, "a residency code and a texel"));
        };
        require_fit(code_type.is_int())?;
        let code = call.residency(self).resize(code_type, false);
        let texel = self.read_as(texel_type, members[1].ty.scalars as usize, call);
        Ok([code].into_iter().chain(texel).collect())
    }

    /// Emits a read, and converts the first `count` components of its texel to `ty`.
    fn read_as(&self, ty: Type, count: usize, call: Call<'a>) -> Scalars<'a> {
        let compares = call.inst.kind == ImageKind::Sample && call.inst.has(Role::Dref);
        let (types, signed) = ([call.image.texel; 4], call.inst.signed);
        let texel = call.emit(self, &types[..if compares { 1 } else { 4 }]);
        texel
            .iter()
            .take(count)
            .map(|component| component.resize(ty, signed))
            .collect()
    }

    fn write_texel(&mut self, operands: &[Id]) -> Result<bool> {
        let mut call = self.start_texel_call(ImageKind::Write, operands)?;
        self.image_operands(&mut call, &operands[3..])?;
        let texel = self.numeric(operands[2])?;
        let ty = call.image.texel;
        let component = |index| {
            texel.get(index).map_or(self.emitter.constant(ty, 0), |x: &Scalar<'a>| {
                x.resize(ty, call.inst.signed)
            })
        };
        call.add(Role::Texel, ty, &[0, 1, 2, 3].map(component));
        call.emit(self, &[]);
        Ok(true)
    }

    fn query(&mut self, instruction: &Instruction) -> Result<Scalars<'a>> {
        let kind = match instruction.op {
            Op::ImageQueryLevels => ImageKind::Levels,
            Op::ImageQuerySamples => ImageKind::Samples,
            Op::ImageQueryLod => ImageKind::QueryLod,
            _ => ImageKind::Size,
        };
        let mut call = self.start_call(kind, instruction.operands[0])?;
        let image = call.image;
        let types = match (kind, instruction.operands.get(1)) {
            (ImageKind::QueryLod, Some(&coordinates)) => {
                require(self.has_derivatives(), "the instruction is not allowed in this stage")?;
                call.add_first(Role::Coordinate, Type::F32, &self.numeric(coordinates)?, image.axes())?;
                &[Type::F32; 2][..]
            }
            (ImageKind::Size, level) => {
                call.add(
                    Role::Lod,
                    Type::I32,
                    level.map(|&id| self.integer(id)).transpose()?.as_slice(),
                );
                let sizes = if image.dimension == Dimension::Cube {
                    2
                } else {
                    image.axes()
                };
                &[Type::I32; 4][..sizes + usize::from(image.arrayed)]
            }
            _ => &[Type::I32],
        };
        let ty = self.result_component(instruction)?;
        Ok(call
            .emit(self, types)
            .iter()
            .map(|scalar| scalar.resize(ty, false))
            .collect())
    }

    fn texel_pointer(&mut self, instruction: &Instruction) -> Result<bool> {
        let (given, operands) = match instruction.op {
            Op::ImageTexelPointer => (None, instruction.operands),
            _ => (Some(self.ty(instruction.operands[0])?), &instruction.operands[1..]),
        };
        let base = self.pointer(operands[0])?;
        let ty = given.as_ref().or(base.pointee.as_ref());
        let Some((ty, Kind::Image(image))) = ty.map(|ty| (ty, &ty.kind)) else {
            return Err(Error::wrong_type(operands[0], "a pointer to an image"));
        };
        let mut address = self.load(&base, ty)?;
        address.push(self.integer(operands[2])?);
        address.extend_from_slice(
            self.numeric(operands[1])?
                .get(..image.texel_coordinates())
                .ok_or(Problem::Mismatch)?,
        );
        let pointer = self.new_pointer(self.ty(instruction.ty)?, Root::Texel(*image), &address, false)?;
        self.define_pointer(instruction, pointer)
    }

    pub(super) fn texel_atomic(
        &self,
        image: ImageType,
        address: &[Scalar<'a>],
        op: AtomicOp,
        operands: &[Scalar<'a>],
        result: Option<Type>,
        flags: Flags,
    ) -> Scalars<'a> {
        let mut call = Call::new(ImageKind::Atomic(op), image, address);
        call.add(Role::Coordinate, Type::I32, &address[3..]);
        if image.multisampled {
            call.add(Role::Sample, Type::I32, &address[2..3]);
        }
        call.add(Role::Texel, image.texel, operands);
        call.flags = flags;
        self.emitter
            .mismatch
            .set(self.emitter.mismatch.get() || result.is_some_and(|ty| ty != image.texel));
        call.emit(self, result.as_slice())
    }
}
