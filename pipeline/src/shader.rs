//! A compiled shader: one entry point of a SPIR-V module, specialised and optimised, as shader IR.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::sync::OnceLock;
use std::time::Instant;

use ash::vk;
use serde::{Deserialize, Serialize};

use crate::ir::{Program, Resource, ShaderInfo};
use crate::layout::PipelineLayout;
use crate::passes;
pub use crate::spirv::Error;
use crate::spirv::{self, Limit, Request};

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
        Shader::new(&self.words, &self.entry, self.stage, &self.constants, &self.layout, &self.options)
    }

    /// The shader for which [`Shader::save`] gave `saved`, in this build and for this source. The module is read only
    /// if a routine has to be generated after all.
    pub fn restore(&self, saved: &[u8]) -> Option<Shader> {
        let (words, entry) = (self.words.to_vec().into(), self.entry.to_string().into());
        let source = Source { words, entry, constants: self.constants.clone(), layout: self.layout.clone(), ..*self };
        let (summary, code) = (postcard::from_bytes(saved).ok()?, Code::Deferred(source, OnceLock::new()));
        Some(Shader { summary, code, layout: self.layout.clone(), options: self.options })
    }
}

#[derive(Debug)]
enum Code {
    Compiled(Program),
    Deferred(Source<'static>, OnceLock<Box<Shader>>),
}

/// One stage, ready for the routine generators.
#[derive(Debug)]
pub struct Shader {
    summary: Summary,
    code: Code,
    layout: PipelineLayout,
    options: Options,
}

impl Shader {
    /// As [`Source::compile`], from its parts.
    pub fn new(
        words: &[u32],
        entry: &str,
        stage: vk::ShaderStageFlags,
        constants: &Constants,
        layout: &PipelineLayout,
        options: &Options,
    ) -> Result<Self, Error> {
        let start = Instant::now();
        let mut translation = spirv::translate(words, &Request { entry, stage, constants, layout, options })?;
        let translated = start.elapsed();
        passes::optimise(&mut translation.program, translation.invariant);
        let (program, info) = (translation.program, translation.info);
        Limit::PrivateMemory.check(program.variables.iter().map(|variable| u64::from(variable.size)).sum())?;
        reactor::debug::dump("shader-ir", || format!("{:?} shader {entry:?}\n{program}", info.stage));
        reactor::debug::dump("time", || {
            format!("{:?} shader {entry:?}: read {translated:?}, passes {:?}", info.stage, start.elapsed() - translated)
        });

        let mut hasher = Blake3(blake3::Hasher::new());
        (words, entry, stage, constants, layout, options).hash(&mut hasher);
        let summary = Summary::new(hasher.0.finalize().into(), &program, info);
        Ok(Self { summary, code: Code::Compiled(program), layout: layout.clone(), options: *options })
    }

    /// A shader of IR that did not come from a module.
    #[cfg(test)]
    pub(crate) fn from_program(program: Program, info: ShaderInfo, layout: PipelineLayout) -> Self {
        let summary = Summary::new([0; 32], &program, info);
        Self { summary, code: Code::Compiled(program), layout, options: Options::default() }
    }

    /// What [`Source::restore`] takes. It holds no code.
    pub fn save(&self) -> Vec<u8> {
        postcard::to_allocvec(&self.summary).expect("a summary is plain data")
    }

    /// The stack that [`Self::new`] may need for the most deeply nested module that it accepts.
    pub const STACK_SIZE: usize = 16 << 20;

    /// Identifies everything that went into the shader: equal hashes mean equal IR.
    pub fn hash(&self) -> &[u8; 32] {
        &self.summary.hash
    }

    /// The optimised code. For a restored shader the first call compiles it, which takes [`Self::STACK_SIZE`].
    pub fn program(&self) -> &Program {
        let compile = |source: &Source| {
            let shader = source.compile().ok().filter(|shader| shader.summary == self.summary);
            Box::new(shader.expect("one build compiles a source in one way"))
        };
        match &self.code {
            Code::Compiled(program) => program,
            Code::Deferred(source, shader) => shader.get_or_init(|| compile(source)).program(),
        }
    }

    /// The program's resources, at no cost.
    pub fn resources(&self) -> &[Resource] {
        &self.summary.resources
    }

    /// The program's bytes of workgroup memory, at no cost.
    pub fn shared_size(&self) -> u32 {
        self.summary.shared_size
    }

    /// The interface and properties.
    pub fn info(&self) -> &ShaderInfo {
        &self.summary.info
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
