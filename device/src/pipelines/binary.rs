//! Pipeline binaries: all that a later process needs of one stage of a pipeline.
//!
//! A binary is a sequence of [records](saved). The first is named for the version of this format, and holds the SPIR-V
//! module, since a draw may need a routine that is yet to be generated. The second has the module's mappings to
//! descriptor heaps. The shader's summary and its routines follow.

use std::sync::Arc;

use compiler::Shader;
use compiler::heap::{self, Mapped};
use compiler::ir::ShaderStage;

use crate::routines::saved::{self, Saved};
use crate::routines::{Digest, Key};
use crate::{Engine, Error, Result, compute, shader_digest};

/// The name of the first record.
const FORMAT: &Digest = b"Swiftlet pipeline binary, v. 002";

/// A stage that a binary can be made of.
#[derive(Clone)]
pub struct Captured {
    /// The shader.
    pub shader: Arc<Shader>,
    /// The module that it was compiled from.
    pub words: Arc<[u32]>,
}

/// The binary of one stage.
pub struct Binary {
    /// The module, which takes the place of the stage's own.
    pub words: Vec<u32>,
    /// Where its variables are, if it uses descriptor heaps.
    pub mapped: Option<Vec<Mapped>>,
    code: Saved,
}

/// Changes whenever binaries of one process are of no use to another: with the format, the build and the processor.
pub fn global_key() -> Digest {
    Key::of(FORMAT).digest()
}

/// The key of a pipeline whose shaders have these [hashes](Shader::hash).
pub fn pipeline_key(shaders: &[Digest]) -> Digest {
    Key::of(&(FORMAT, shaders)).digest()
}

impl Binary {
    /// Takes the routines that a stage has so far, after generating those that do not depend on how it is used.
    pub fn new(engine: &Engine, Captured { shader, words }: &Captured) -> Result<Self> {
        if shader.stage() == ShaderStage::Compute {
            compute::prepare(engine, shader)?;
        }
        let mut code = Saved::from([(shader_digest(shader.hash()), shader.save().into())]);
        engine.routines.save_shader(shader, &mut code);
        Ok(Self {
            words: words.to_vec(),
            mapped: shader.layout().mapped.clone(),
            code,
        })
    }

    /// Reads what [`Self::data`] gave. Routines that are damaged are left out, and will be generated again.
    pub fn read(data: &[u8]) -> Result<Self> {
        let mut records = saved::records(data);
        let mut next = || records.next().filter(|(name, _)| name == FORMAT).map(|(_, part)| part);
        let (Some(module), Some(mapped)) = (next(), next().and_then(|saved| heap::restore(&saved))) else {
            let reason = "a pipeline binary is damaged, or comes from a device with another global key";
            return Err(Error::new(ash::vk::Result::ERROR_INITIALIZATION_FAILED, reason));
        };
        Ok(Self {
            words: bytemuck::pod_collect_to_vec(&module[..]),
            mapped,
            code: records.collect(),
        })
    }

    /// The bytes that a program stores.
    pub fn data(&self) -> Vec<u8> {
        let mut data = saved::record(FORMAT, bytemuck::cast_slice(&self.words));
        data.extend(saved::record(FORMAT, &heap::save(self.mapped.as_deref())));
        for (name, code) in &self.code {
            data.extend(saved::record(name, code));
        }
        data
    }

    /// Equal for binaries with equal data.
    pub fn key(&self) -> Digest {
        Key::of(&(&self.words, &self.mapped, &self.code)).digest()
    }

    /// Makes the code available to a device.
    pub fn install(&self, engine: &Engine) {
        engine.routines.adopt(&self.code);
    }
}
