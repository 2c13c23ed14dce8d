//! A compiled shader: one entry point of a SPIR-V module, specialised and optimised, as shader IR.

mod source;

use std::sync::{LazyLock, OnceLock};

use serde::{Deserialize, Serialize};

pub use self::source::{EntryPoint, Source};
use crate::ir::{Program, Resource, ShaderInfo, ShaderStage};
use crate::layout::PipelineLayout;
pub use crate::options::{Constants, Debugging, Options};
pub use crate::spirv::Error;

/// All that it takes to find and run a shader's routines, without generating them.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Summary {
    info: ShaderInfo,
    resources: Vec<Resource>,
    shared_size: u32,
}

impl Summary {
    fn new(program: &Program, mut info: ShaderInfo) -> Self {
        info.scan(program);
        Self {
            info,
            resources: program.resources.clone(),
            shared_size: program.shared_size,
        }
    }
}

/// A shader after the passes.
type Optimised = (Summary, Program);
type Optimise = Box<dyn FnOnce() -> Optimised + Send>;

#[derive(Debug)]
enum Code {
    Read(LazyLock<Optimised, Optimise>),
    Restored(Summary, Source<'static>, OnceLock<Box<Shader>>),
}

/// One stage, ready for the routine generators.
#[derive(Debug)]
pub struct Shader {
    code: Code,
    hash: [u8; 32],
    stage: ShaderStage,
    layout: PipelineLayout,
    options: Options,
}

impl Shader {
    /// A compute shader of IR that did not come from a module, for testing what comes after the compiler.
    pub fn from_program(program: Program, info: ShaderInfo, layout: PipelineLayout) -> Self {
        let code = Code::Read(LazyLock::new(Box::new(|| (Summary::new(&program, info), program))));
        Self {
            code,
            hash: [0; 32],
            stage: ShaderStage::Compute,
            layout,
            options: Options::default(),
        }
    }

    /// Optimises a [draft](Source::draft) now, or waits for the thread that is doing so. Everything but the hash, the
    /// stage, the layout and the options depends on that.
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
        &self.hash
    }

    /// The optimised code. For a restored shader the first call compiles it, which takes [`Self::STACK_SIZE`].
    pub fn program(&self) -> &Program {
        let compile = |source: &Source| {
            let shader = source
                .compile()
                .ok()
                .filter(|shader| shader.summary() == self.summary());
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
    pub fn stage(&self) -> ShaderStage {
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
