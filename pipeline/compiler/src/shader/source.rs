//! What a shader is compiled from, and the ways from there to a [`Shader`].
//!
//! Only reading a module can fail. It sees the values of the specialisation constants, and skips the code that they
//! rule out.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

use reactor::FloatMode;

use super::{Code, Optimised, Shader, Summary};
use crate::ir::ShaderStage;
use crate::layout::PipelineLayout;
use crate::options::{Constants, Debugging, Options};
use crate::passes;
use crate::spirv::{self, Error, Limit, Request, Translation};

/// One entry point of a module, with all else that a shader is compiled from but its specialisation.
#[derive(Clone, Debug, Hash)]
pub struct EntryPoint<'a> {
    /// The SPIR-V module.
    pub words: Cow<'a, [u32]>,
    /// The name of the entry point.
    pub name: Cow<'a, str>,
    /// The stage that it runs in.
    pub stage: ShaderStage,
    /// Where its descriptors are.
    pub layout: PipelineLayout,
    /// Choices made outside the module.
    pub options: Options,
}

/// An entry point and its specialisation.
#[derive(Debug)]
pub struct Source<'a> {
    entry: EntryPoint<'a>,
    constants: Constants,
    hash: [u8; 32],
    debug: Debugging,
}

impl<'a> Source<'a> {
    /// Hashes the module, and does not read it yet.
    pub fn new(entry: EntryPoint<'a>, constants: Constants) -> Self {
        let mut hasher = Blake3(blake3::Hasher::new());
        (&entry, &constants).hash(&mut hasher);
        Self {
            entry,
            constants,
            hash: hasher.0.finalize().into(),
            debug: Debugging::default(),
        }
    }

    /// The same source, compiled under these eyes. They are no part of its hash.
    pub fn debugged(self, debug: Debugging) -> Self {
        Self { debug, ..self }
    }

    /// What is specialised.
    pub fn entry(&self) -> &EntryPoint<'a> {
        &self.entry
    }

    /// The [hash](Shader::hash) that the shader will have.
    pub fn hash(&self) -> &[u8; 32] {
        &self.hash
    }

    /// Reads, checks and optimises the entry point.
    ///
    /// Recursion is bounded by [`Limit::Nesting`]; call this with [`Shader::STACK_SIZE`] bytes of stack.
    pub fn compile(&self) -> Result<Shader, Error> {
        let shader = self.optimised_later(self.read(false)?, drop);
        Limit::PrivateMemory.check(shader.program().private_memory())?;
        Ok(shader)
    }

    /// Reads and checks the entry point, and leaves optimising it to whichever thread first needs the result. Neither
    /// takes much stack. With `None`, only [`Self::compile`] can tell whether the shader is accepted.
    ///
    /// The thread that optimises it calls `on_optimised` with the time that took, before any thread has the result.
    pub fn draft(&self, on_optimised: impl FnOnce(Duration) + Send + 'static) -> Option<Shader> {
        let read = self.read(true).ok()?;
        Limit::PrivateMemory
            .check(passes::most_private_memory(&read.translation.program))
            .ok()?;
        Some(self.optimised_later(read, on_optimised))
    }

    /// The shader for which [`Shader::save`] gave `saved`, in this build and for this source. The module is read only
    /// if a routine has to be generated after all.
    pub fn restore(&self, saved: &[u8]) -> Option<Shader> {
        Some(self.shader(Code::Restored(
            postcard::from_bytes(saved).ok()?,
            self.owned(),
            OnceLock::new(),
        )))
    }

    fn read(&self, shallow: bool) -> Result<Read, Error> {
        let start = Instant::now();
        let _mode = FloatMode::enter();
        let EntryPoint {
            words,
            name,
            stage,
            layout,
            options,
        } = &self.entry;
        let request = Request {
            entry: name,
            stage: *stage,
            constants: &self.constants,
            layout,
            options,
            shallow,
        };
        Ok(Read {
            translation: spirv::translate(words, &request)?,
            name: name.to_string(),
            time: start.elapsed(),
        })
    }

    fn optimised_later(&self, read: Read, on_optimised: impl FnOnce(Duration) + Send + 'static) -> Shader {
        let debug = self.debug;
        let optimise = move || read.optimise(debug, on_optimised);
        self.shader(Code::Read(LazyLock::new(Box::new(optimise))))
    }

    fn owned(&self) -> Source<'static> {
        let EntryPoint {
            words, name, layout, ..
        } = &self.entry;
        let words = words.to_vec().into();
        let name = name.to_string().into();
        let entry = EntryPoint {
            words,
            name,
            layout: layout.clone(),
            ..self.entry
        };
        Source {
            entry,
            constants: self.constants.clone(),
            ..*self
        }
    }

    fn shader(&self, code: Code) -> Shader {
        let EntryPoint {
            stage,
            ref layout,
            options,
            ..
        } = self.entry;
        Shader {
            code,
            hash: self.hash,
            stage,
            layout: layout.clone(),
            options,
        }
    }
}

/// An entry point that has been read and accepted.
struct Read {
    translation: Translation,
    name: String,
    time: Duration,
}

impl Read {
    fn optimise(self, debug: Debugging, on_optimised: impl FnOnce(Duration)) -> Optimised {
        let Self {
            translation:
                Translation {
                    mut program,
                    info,
                    invariant,
                },
            name,
            time,
        } = self;
        let start = Instant::now();
        let _mode = FloatMode::enter();
        let stage = info.stage;
        passes::optimise(&mut program, invariant, debug.is_enabled);
        let passes = start.elapsed();
        (debug.dump)("shader-ir", &|| format!("{stage:?} shader {name:?}\n{program}"));
        (debug.dump)("time", &|| {
            format!("{stage:?} shader {name:?}: read {time:?}, passes {passes:?}")
        });
        on_optimised(passes);
        (Summary::new(&program, info), program)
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
