//! What creating any kind of pipeline involves: its flags, and its stages from modules, a cache or binaries.

use std::sync::Arc;

use ash::vk::{self, PipelineCreateFlags2KHR as Flags};
use compiler::Shader;
use device::pipelines::binary::{self, Binary, Captured};
use device::pipelines::{Kind, Pipeline};
use device::routines::Digest;
use device::{Device, Error, Result};
use vulkanalia_sys::PipelineBinaryKHR;

use super::cache::PipelineCache;
use super::stage;
use crate::abi::newer::{self, RegistryHandle};
use crate::abi::{Chain, Object, slice};

/// The description of a kind of pipeline.
pub trait Description: Chain {
    fn flags(&self) -> vk::PipelineCreateFlags;
    fn build(&self, builder: &mut Builder) -> Result<Kind>;
}

/// The creation of one pipeline.
pub struct Builder<'a> {
    pub device: &'a Arc<Device>,
    pub cache: Option<&'a PipelineCache>,
    pub flags: Flags,
    /// Whether the application's cache had every stage.
    pub cache_hit: bool,
    /// One for each stage that is yet to be compiled, if the pipeline is made of binaries.
    binaries: Option<std::slice::Iter<'a, PipelineBinaryKHR>>,
    captured: Vec<Captured>,
    /// The hashes of the stages so far, if only the pipeline's key is wanted. Nothing is compiled then.
    hashes: Option<Vec<Digest>>,
}

impl<'a> Builder<'a> {
    pub fn new(device: &'a Arc<Device>, cache: Option<&'a PipelineCache>, info: &'a impl Description) -> Self {
        // SAFETY: valid usage.
        let flags2 = unsafe { info.find::<vk::PipelineCreateFlags2CreateInfoKHR>() };
        // SAFETY: valid usage: as many binaries as the count says.
        let binaries = unsafe {
            let list = info.find::<newer::PipelineBinaryInfo>();
            list.map_or(&[][..], |list| slice(list.pipeline_binaries, list.binary_count))
        };
        Self {
            device,
            cache,
            // The older flags are the first 32 of the newer ones.
            flags: flags2.map_or(Flags::from_raw(info.flags().as_raw().into()), |it| it.flags),
            cache_hit: false,
            binaries: (!binaries.is_empty()).then(|| binaries.iter()),
            captured: Vec::new(),
            hashes: None,
        }
    }

    /// Creates the pipeline.
    pub fn pipeline(&mut self, info: &impl Description) -> Result<Pipeline> {
        let mut pipeline = Pipeline::new(info.build(self)?);
        *pipeline.captured.get_mut() = std::mem::take(&mut self.captured);
        Ok(pipeline)
    }

    /// The key that the pipeline's binaries go by.
    pub fn key(mut self, info: &impl Description) -> Result<Digest> {
        self.hashes = Some(Vec::new());
        info.build(&mut self)?;
        Ok(binary::pipeline_key(&self.hashes.unwrap_or_default()))
    }

    /// Whether [`Builder::compile`] gives no shaders.
    pub fn wants_only_key(&self) -> bool {
        self.hashes.is_some()
    }

    /// The shaders of stages; none if only a key is wanted.
    pub fn compile(
        &mut self,
        infos: &[&vk::PipelineShaderStageCreateInfo],
        layout: vk::PipelineLayout,
    ) -> Result<Vec<Arc<Shader>>> {
        if infos.is_empty() {
            return Ok(Vec::new());
        }
        // SAFETY: valid usage: where there are stages, the layout is null or alive.
        let layout = unsafe { layout.try_get() }
            .map(|layout| layout.placement())
            .unwrap_or_default();
        let mut stages = Vec::new();
        for info in infos {
            stages.push(stage::read(
                self.device,
                info,
                self.next_binary()?,
                &layout,
                self.flags,
            )?);
        }
        if let Some(hashes) = &mut self.hashes {
            hashes.extend(stages.iter().map(|stage| *stage.source().hash()));
            return Ok(Vec::new());
        }
        if self.flags.contains(Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED)
            && stages.iter().any(|stage| self.device.compiled_shader(stage).is_none())
        {
            return Err(vk::Result::PIPELINE_COMPILE_REQUIRED.into());
        }
        let shaders = self.device.compile(&stages)?;
        self.cache_hit = self.cache.is_some_and(|cache| cache.keep(shaders.iter()));
        if self.flags.contains(newer::CAPTURE_DATA) {
            self.captured
                .extend(shaders.iter().zip(&stages).map(|(shader, stage)| Captured {
                    shader: shader.clone(),
                    words: stage.source().entry().words[..].into(),
                }));
        }
        Ok(shaders)
    }

    /// Installs the binary of the next stage, if the pipeline is made of binaries, and returns it.
    fn next_binary(&mut self) -> Result<Option<&'a Binary>> {
        let Some(binaries) = &mut self.binaries else {
            return Ok(None);
        };
        let too_few = || Error::invalid("a pipeline has more stages than binaries");
        // SAFETY: valid usage: the binary is alive.
        let binary = unsafe { binaries.next().ok_or_else(too_few)?.in_ash().get() };
        binary.install(self.device);
        Ok(Some(binary))
    }
}
