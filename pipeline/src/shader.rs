//! A compiled shader: one entry point of a SPIR-V module, specialised and optimised, as shader IR.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::sync::{LazyLock, OnceLock};
use std::time::Instant;

use ash::vk;
use reactor::FloatMode;
use serde::{Deserialize, Serialize};

use crate::ir::{Program, Resource, ShaderInfo};
use crate::layout::PipelineLayout;
use crate::passes;
pub use crate::spirv::Error;
use crate::spirv::{self, Limit, Request, Translation};

/// The values of specialisation constants.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constants(Vec<(u32, u64)>);

impl Constants {
    /// Takes the parts of a `VkSpecializationInfo`. Entries that lie outside `data` are ignored.
    pub fn new(entries: &[vk::SpecializationMapEntry], data: &[u8]) -> Self {
        let value = |entry: &vk::SpecializationMapEntry| {
            let bytes = data.get(entry.offset as usize..)?.get(..entry.size.min(8))?;
            Some((entry.constant_id, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))))
        };
        let mut values: Vec<_> = entries.iter().filter_map(value).collect();
        values.sort_unstable();
        Self(values)
    }

    /// The bits of the constant with this `SpecId`.
    pub fn get(&self, id: u32) -> Option<u64> {
        self.0.binary_search_by_key(&id, |&(id, _)| id).ok().map(|index| self.0[index].1)
    }
}

/// Choices that are made outside the module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// From `VkPipelineShaderStageRequiredSubgroupSizeCreateInfo`.
    pub subgroup_size: Option<u32>,
    /// `ViewIndex` reads as the device index, which is 0.
    pub view_index_from_device_index: bool,
    /// Compile for the sanitizer: add probes, and keep source positions and `debugPrintfEXT`.
    pub check: bool,
}

/// All that it takes to find and run a shader's routines, without generating them.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Summary {
    hash: [u8; 32],
    info: ShaderInfo,
    resources: Vec<Resource>,
    shared_size: u32,
}

impl Summary {
    fn new(hash: [u8; 32], program: &Program, mut info: ShaderInfo) -> Self {
        info.scan(program);
        Self { hash, info, resources: program.resources.clone(), shared_size: program.shared_size }
    }
}

/// One entry point of a module, with all else that a shader is compiled from.
#[derive(Clone, Debug, Hash)]
pub struct Source<'a> {
    /// The SPIR-V module.
    pub words: Cow<'a, [u32]>,
    /// The name of the entry point.
    pub entry: Cow<'a, str>,
    /// A single stage.
    pub stage: vk::ShaderStageFlags,
    /// Its specialisation.
    pub constants: Constants,
    /// Where its descriptors are.
    pub layout: PipelineLayout,
    /// Choices made outside the module.
    pub options: Options,
}

impl Source<'_> {
    /// Reads, checks and optimises the entry point.
    ///
    /// Recursion is bounded by [`crate::spirv::Limit::Nesting`]; call this with [`Shader::STACK_SIZE`] bytes of stack.
    pub fn compile(&self) -> Result<Shader, Error> {
        let shader = self.read(false)?.0;
        Limit::PrivateMemory.check(shader.program().private_memory())?;
        Ok(shader)
    }

    /// Reads and checks the entry point, and leaves optimising it to whichever thread first needs the result. Neither
    /// takes much stack. With `None`, only [`Self::compile`] can tell whether the shader is accepted.
    pub fn draft(&self) -> Option<Shader> {
        let (shader, most_private_memory) = self.read(true).ok()?;
        Limit::PrivateMemory.check(most_private_memory).is_ok().then_some(shader)
    }

    /// Also returns a bound on the shader's private memory.
    fn read(&self, shallow: bool) -> Result<(Shader, u64), Error> {
        let (start, _mode) = (Instant::now(), FloatMode::enter());
        let Self { words, entry, stage, constants, layout, options } = self;
        let request = Request { entry, stage: *stage, constants, layout, options, shallow };
        let Translation { mut program, info, invariant } = spirv::translate(words, &request)?;
        let (most_private_memory, source, read) =
            (passes::most_private_memory(&program), self.owned(), start.elapsed());

        let optimise = move || {
            let (start, _mode, stage) = (Instant::now(), FloatMode::enter(), info.stage);
            passes::optimise(&mut program, invariant);
            let (passes, entry) = (start.elapsed(), &source.entry);
            reactor::debug::dump("shader-ir", || format!("{stage:?} shader {entry:?}\n{program}"));
            reactor::debug::dump("time", || format!("{stage:?} shader {entry:?}: read {read:?}, passes {passes:?}"));
            let mut hasher = Blake3(blake3::Hasher::new());
            source.hash(&mut hasher);
            (Summary::new(hasher.0.finalize().into(), &program, info), program)
        };
        Ok((self.shader(Code::Read(LazyLock::new(Box::new(optimise)))), most_private_memory))
    }

    /// The shader for which [`Shader::save`] gave `saved`, in this build and for this source. The module is read only
    /// if a routine has to be generated after all.
    pub fn restore(&self, saved: &[u8]) -> Option<Shader> {
        Some(self.shader(Code::Restored(postcard::from_bytes(saved).ok()?, self.owned(), OnceLock::new())))
    }

    fn owned(&self) -> Source<'static> {
        let (words, entry) = (self.words.to_vec().into(), self.entry.to_string().into());
        Source { words, entry, constants: self.constants.clone(), layout: self.layout.clone(), ..*self }
    }

    fn shader(&self, code: Code) -> Shader {
        Shader { code, stage: self.stage, layout: self.layout.clone(), options: self.options }
    }
}

type Optimise = Box<dyn FnOnce() -> (Summary, Program) + Send>;

#[derive(Debug)]
enum Code {
    Read(LazyLock<(Summary, Program), Optimise>),
    Restored(Summary, Source<'static>, OnceLock<Box<Shader>>),
}

/// One stage, ready for the routine generators.
#[derive(Debug)]
pub struct Shader {
    code: Code,
    stage: vk::ShaderStageFlags,
    layout: PipelineLayout,
    options: Options,
}

impl Shader {
    /// A compute shader of IR that did not come from a module.
    #[cfg(test)]
    pub(crate) fn from_program(program: Program, info: ShaderInfo, layout: PipelineLayout) -> Self {
        let code = Code::Read(LazyLock::new(Box::new(|| (Summary::new([0; 32], &program, info), program))));
        Self { code, stage: vk::ShaderStageFlags::COMPUTE, layout, options: Options::default() }
    }

    /// Optimises a [draft](Source::draft) now, or waits for the thread that is doing so. Everything but the stage, the
    /// layout and the options depends on that.
    pub fn finish(&self) {
        self.summary();
    }

    fn summary(&self) -> &Summary {
        match &self.code {
            Code::Read(optimised) => &optimised.0,
            Code::Restored(summary, ..) => summary,
        }
    }

    /// What [`Source::restore`] takes. It holds no code.
    pub fn save(&self) -> Vec<u8> {
        postcard::to_allocvec(self.summary()).expect("a summary is plain data")
    }

    /// The stack that [`Source::compile`] may need for the most deeply nested module that it accepts.
    pub const STACK_SIZE: usize = 16 << 20;

    /// Identifies everything that went into the shader: equal hashes mean equal IR.
    pub fn hash(&self) -> &[u8; 32] {
        &self.summary().hash
    }

    /// The optimised code. For a restored shader the first call compiles it, which takes [`Self::STACK_SIZE`].
    pub fn program(&self) -> &Program {
        let compile = |source: &Source| {
            let shader = source.compile().ok().filter(|shader| shader.summary() == self.summary());
            Box::new(shader.expect("one build compiles a source in one way"))
        };
        match &self.code {
            Code::Read(optimised) => &optimised.1,
            Code::Restored(_, source, shader) => shader.get_or_init(|| compile(source)).program(),
        }
    }

    /// The program's resources, for which a restored shader is not compiled.
    pub fn resources(&self) -> &[Resource] {
        &self.summary().resources
    }

    /// The program's bytes of workgroup memory, for which a restored shader is not compiled.
    pub fn shared_size(&self) -> u32 {
        self.summary().shared_size
    }

    /// The interface and properties.
    pub fn info(&self) -> &ShaderInfo {
        &self.summary().info
    }

    /// The stage that it was compiled for.
    pub fn stage(&self) -> vk::ShaderStageFlags {
        self.stage
    }

    /// The layout that the shader's resources are found through.
    pub fn layout(&self) -> &PipelineLayout {
        &self.layout
    }

    /// The options that it was compiled with.
    pub fn options(&self) -> &Options {
        &self.options
    }
}

/// Feeds `Hash` implementations to BLAKE3.
struct Blake3(blake3::Hasher);

impl Hasher for Blake3 {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        bytemuck::cast::<_, [u64; 4]>(*self.0.finalize().as_bytes())[0]
    }
}
