//! Finds the entry point, and reads its execution modes and the float controls of instructions.

use spirv::{AddressingModel, ExecutionMode, ExecutionModel, FPFastMathMode, MemoryModel, Op};

use super::Translator;
use crate::ir::{
    DepthMode, DerivativeGroup, Flags, InputPrimitive, OutputPrimitive, ShaderStage, Spacing, TessellationDomain,
};
use crate::spirv::error::{Error, Problem, Result, require};
use crate::spirv::limits::Limit;
use crate::spirv::reader::{Id, Instruction};

const DEFAULT_SUBGROUP_SIZE: u32 = 16;

fn execution_model(stage: ShaderStage) -> ExecutionModel {
    match stage {
        ShaderStage::Vertex => ExecutionModel::Vertex,
        ShaderStage::TessellationControl => ExecutionModel::TessellationControl,
        ShaderStage::TessellationEvaluation => ExecutionModel::TessellationEvaluation,
        ShaderStage::Geometry => ExecutionModel::Geometry,
        ShaderStage::Fragment => ExecutionModel::Fragment,
        ShaderStage::Compute => ExecutionModel::GLCompute,
        ShaderStage::RayGeneration => ExecutionModel::RayGenerationKHR,
        ShaderStage::Intersection => ExecutionModel::IntersectionKHR,
        ShaderStage::AnyHit => ExecutionModel::AnyHitKHR,
        ShaderStage::ClosestHit => ExecutionModel::ClosestHitKHR,
        ShaderStage::Miss => ExecutionModel::MissKHR,
        ShaderStage::Callable => ExecutionModel::CallableKHR,
    }
}

pub(super) fn check_memory_model(operands: &[u32]) -> Result<()> {
    let addressing = [AddressingModel::Logical, AddressingModel::PhysicalStorageBuffer64];
    require(
        addressing.iter().any(|&model| model as u32 == operands[0]),
        "the addressing model is not supported",
    )?;
    let memory = [MemoryModel::Simple, MemoryModel::GLSL450, MemoryModel::Vulkan];
    require(
        memory.iter().any(|&model| model as u32 == operands[1]),
        "the memory model is not supported",
    )
}

fn fast_math_flags(bits: u32) -> Flags {
    use FPFastMathMode as Mode;
    let mode = Mode::from_bits_truncate(bits);
    let mut flags = Flags::empty();
    flags.set(
        Flags::PRESERVE_SPECIALS,
        !mode.contains(Mode::NOT_NAN | Mode::NOT_INF | Mode::NSZ),
    );
    flags.set(
        Flags::EXACT,
        !mode.contains(Mode::ALLOW_RECIP | Mode::ALLOW_CONTRACT | Mode::ALLOW_REASSOC),
    );
    flags
}

impl<'a> Translator<'a> {
    pub(super) fn find_entry_point(&mut self) -> Result<&'a Instruction<'a>> {
        let request = self.request;
        let model = execution_model(request.stage);
        self.info.stage = request.stage;
        self.info.subgroup_size = request.options.subgroup_size.unwrap_or(DEFAULT_SUBGROUP_SIZE);
        let is_wanted = |entry: &&Instruction| {
            entry.op == Op::EntryPoint && entry.operands[0] == model as u32 && entry.string(2).0 == request.entry
        };
        let missing = || {
            Problem::NoEntryPoint {
                name: request.entry.into(),
                stage: format!("{model:?}"),
            }
            .into()
        };
        self.module.globals().iter().find(is_wanted).ok_or_else(missing)
    }

    pub(super) fn execution_modes(&mut self, entry: &Instruction) -> Result<()> {
        self.info.geometry.invocations = u32::from(self.info.stage == ShaderStage::Geometry);
        for instruction in self.module.globals() {
            if matches!(instruction.op, Op::ExecutionMode | Op::ExecutionModeId)
                && instruction.operands[0] == entry.operands[1]
            {
                self.checked(instruction, |this| this.execution_mode(instruction))?;
            }
        }
        self.checked(entry, Self::check_workgroup_size)
    }

    fn check_workgroup_size(&mut self) -> Result<()> {
        if self.info.stage != ShaderStage::Compute {
            return Ok(());
        }
        if let Some(id) = self.workgroup_size {
            let size: Option<Vec<u32>> = self
                .numeric(id)?
                .iter()
                .map(|size| size.as_constant().map(|size| size as u32))
                .collect();
            let size = size.and_then(|size| size.try_into().ok());
            self.info.local_size = size.ok_or_else(|| Error::wrong_type(id, "a vector of three constants"))?;
        }
        let invocations = self
            .info
            .local_size
            .iter()
            .fold(1u64, |product, &size| product.saturating_mul(size.into()));
        require(invocations > 0, "the compute shader has no workgroup size")?;
        Limit::WorkgroupSize.check(invocations)?;
        let program = &mut self.emitter.builder().program;
        (program.local_size, program.subgroup_size) = (self.info.local_size, self.info.subgroup_size);
        Ok(())
    }

    fn execution_mode(&mut self, instruction: &Instruction) -> Result<()> {
        use ExecutionMode::*;
        let number = instruction.operands[1];
        let mode = ExecutionMode::from_u32(number).ok_or_else(|| Error::unsupported("execution mode", number))?;
        let operand = |index: usize| instruction.operand(2 + index);
        let is_geometry = self.info.stage == ShaderStage::Geometry;
        let info = &mut self.info;
        match mode {
            LocalSize => info.local_size = [operand(0)?, operand(1)?, operand(2)?],
            LocalSizeId => {
                for axis in 0..3 {
                    self.info.local_size[axis] = self.constant(operand(axis)?)?.try_into().unwrap_or(u32::MAX);
                }
            }
            DerivativeGroupLinearKHR => info.derivative_group = Some(DerivativeGroup::Linear),
            DerivativeGroupQuadsKHR => info.derivative_group = Some(DerivativeGroup::Quads),

            EarlyFragmentTests => info.fragment.early_tests = true,
            PostDepthCoverage => info.fragment.post_depth_coverage = true,
            RequireFullQuadsKHR => info.fragment.full_quads = true,
            DepthGreater => info.fragment.depth = DepthMode::Greater,
            DepthLess => info.fragment.depth = DepthMode::Less,
            DepthUnchanged => info.fragment.depth = DepthMode::Unchanged,

            Invocations => {
                info.geometry.invocations = operand(0)?.max(1);
                require(
                    info.geometry.invocations <= 128,
                    "a geometry shader has more than 128 invocations",
                )?;
            }
            InputPoints => info.geometry.input = InputPrimitive::Points,
            InputLines => info.geometry.input = InputPrimitive::Lines,
            InputLinesAdjacency => info.geometry.input = InputPrimitive::LinesAdjacency,
            Triangles if is_geometry => info.geometry.input = InputPrimitive::Triangles,
            InputTrianglesAdjacency => info.geometry.input = InputPrimitive::TrianglesAdjacency,
            OutputPoints => info.geometry.output = OutputPrimitive::Points,
            OutputLineStrip => info.geometry.output = OutputPrimitive::LineStrip,
            OutputTriangleStrip => info.geometry.output = OutputPrimitive::TriangleStrip,
            OutputVertices if is_geometry => {
                info.geometry.max_vertices = operand(0)?;
                require(operand(0)? <= 1024, "a geometry shader emits more than 1024 vertices")?;
            }

            OutputVertices => {
                info.tessellation.output_vertices = Some(operand(0)?);
                require((1..=32).contains(&operand(0)?), "a patch must have 1 to 32 vertices")?;
            }
            Triangles => info.tessellation.domain = Some(TessellationDomain::Triangles),
            Quads => info.tessellation.domain = Some(TessellationDomain::Quads),
            Isolines => info.tessellation.domain = Some(TessellationDomain::Isolines),
            SpacingEqual => info.tessellation.spacing = Some(Spacing::Equal),
            SpacingFractionalEven => info.tessellation.spacing = Some(Spacing::FractionalEven),
            SpacingFractionalOdd => info.tessellation.spacing = Some(Spacing::FractionalOdd),
            VertexOrderCw | VertexOrderCcw => info.tessellation.clockwise = Some(mode == VertexOrderCw),
            PointMode => info.tessellation.point_mode = true,
            Xfb => self.interface.captures = true,

            SignedZeroInfNanPreserve => {
                self.float_flags[(operand(0)? as usize / 32).min(2)] |= Flags::PRESERVE_SPECIALS
            }
            FPFastMathDefault => {
                let ty = self.ty(operand(0)?)?.component().ok_or(Problem::Mismatch)?.0;
                self.float_flags[ty.bits() as usize / 32] = fast_math_flags(self.constant(operand(1)?)? as u32);
            }
            // `read_float_controls` has this one.
            DenormFlushToZero => _ = operand(0)?,
            // Halves are computed as floats, far from their denormals. Rounding toward zero needs exact errors.
            DenormPreserve | RoundingModeRTZ => info.keeps_denormals |= operand(0)? > 16,
            // These ask for what always holds, or say what the code shows.
            OriginUpperLeft
            | DepthReplacing
            | StencilRefReplacingEXT
            | RoundingModeRTE
            | MaximallyReconvergesKHR
            | SubgroupUniformControlFlowKHR
            | QuadDerivativesKHR
            | PixelInterlockOrderedEXT
            | PixelInterlockUnorderedEXT
            | SampleInterlockOrderedEXT
            | SampleInterlockUnorderedEXT => {}
            _ => return Err(Error::unsupported("execution mode", mode)),
        }
        Ok(())
    }

    /// Sets the flags for the float arithmetic of the instruction that defines `result`.
    pub(super) fn set_float_flags(&self, result: Id) {
        let decorations = self.module.decorations.of(result);
        let flags = decorations
            .fast_math
            .map_or(self.float_flags, |bits| [fast_math_flags(bits); 3]);
        let exact = if decorations.no_contraction {
            Flags::EXACT
        } else {
            Flags::empty()
        };
        self.emitter.float_flags.set(flags.map(|flags| flags | exact));
    }
}
