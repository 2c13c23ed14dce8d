//! A compiled shader: one entry point of a SPIR-V module, specialised and optimised, as shader IR.

use std::hash::{Hash, Hasher};
use std::time::Instant;

use ash::vk;

use crate::ir::{Program, ShaderInfo};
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

/// One stage, ready for the routine generators.
#[derive(Debug)]
pub struct Shader {
    hash: [u8; 32],
    program: Program,
    info: ShaderInfo,
    layout: PipelineLayout,
    options: Options,
}

impl Shader {
    /// Compiles the entry point named `entry`. `stage` is a single bit.
    ///
    /// Recursion is bounded by [`crate::spirv::Limit::Nesting`]; call this with [`Self::STACK_SIZE`] bytes of stack.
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
        let (program, mut info) = (translation.program, translation.info);
        Limit::PrivateMemory.check(program.variables.iter().map(|variable| u64::from(variable.size)).sum())?;
        info.scan(&program);
        reactor::debug::dump("shader-ir", || format!("{:?} shader {entry:?}\n{program}", info.stage));
        reactor::debug::dump("time", || {
            format!("{:?} shader {entry:?}: read {translated:?}, passes {:?}", info.stage, start.elapsed() - translated)
        });

        let mut hasher = Blake3(blake3::Hasher::new());
        (words, entry, stage, constants, layout, options).hash(&mut hasher);
        Ok(Self { hash: hasher.0.finalize().into(), program, info, layout: layout.clone(), options: *options })
    }

    /// A shader of IR that did not come from a module.
    #[cfg(test)]
    pub(crate) fn from_program(program: Program, mut info: ShaderInfo, layout: PipelineLayout) -> Self {
        info.scan(&program);
        Self { hash: [0; 32], program, info, layout, options: Options::default() }
    }

    /// The stack that [`Self::new`] may need for the most deeply nested module that it accepts.
    pub const STACK_SIZE: usize = 16 << 20;

    /// Identifies everything that went into the shader: equal hashes mean equal IR.
    pub fn hash(&self) -> &[u8; 32] {
        &self.hash
    }

    /// The optimised code.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The interface and properties.
    pub fn info(&self) -> &ShaderInfo {
        &self.info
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
