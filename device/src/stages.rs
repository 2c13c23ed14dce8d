//! The tables of shader stages and bind points.

use std::sync::Arc;

use ash::vk::{self, ShaderStageFlags as Flags};
use compiler::Shader;
use compiler::ir::ShaderStage;

use crate::{Error, Result};

/// Where a kind of pipeline is bound. Each bind point has its own shaders, descriptor sets and push constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindPoint {
    Graphics,
    Compute,
    Tracing,
}

/// Each bind point with Vulkan's name for it, in the order of their numbers.
const BIND_POINTS: [(BindPoint, vk::PipelineBindPoint); 3] = [
    (BindPoint::Graphics, vk::PipelineBindPoint::GRAPHICS),
    (BindPoint::Compute, vk::PipelineBindPoint::COMPUTE),
    (BindPoint::Tracing, vk::PipelineBindPoint::RAY_TRACING_KHR),
];

/// Each stage with Vulkan's flag for it and its bind point, in the order of their numbers.
const STAGES: [(ShaderStage, Flags, BindPoint); ShaderStage::COUNT] = [
    (ShaderStage::Vertex, Flags::VERTEX, BindPoint::Graphics),
    (
        ShaderStage::TessellationControl,
        Flags::TESSELLATION_CONTROL,
        BindPoint::Graphics,
    ),
    (
        ShaderStage::TessellationEvaluation,
        Flags::TESSELLATION_EVALUATION,
        BindPoint::Graphics,
    ),
    (ShaderStage::Geometry, Flags::GEOMETRY, BindPoint::Graphics),
    (ShaderStage::Fragment, Flags::FRAGMENT, BindPoint::Graphics),
    (ShaderStage::Compute, Flags::COMPUTE, BindPoint::Compute),
    (ShaderStage::Task, Flags::TASK_EXT, BindPoint::Graphics),
    (ShaderStage::Mesh, Flags::MESH_EXT, BindPoint::Graphics),
    (ShaderStage::RayGeneration, Flags::RAYGEN_KHR, BindPoint::Tracing),
    (ShaderStage::Intersection, Flags::INTERSECTION_KHR, BindPoint::Tracing),
    (ShaderStage::AnyHit, Flags::ANY_HIT_KHR, BindPoint::Tracing),
    (ShaderStage::ClosestHit, Flags::CLOSEST_HIT_KHR, BindPoint::Tracing),
    (ShaderStage::Miss, Flags::MISS_KHR, BindPoint::Tracing),
    (ShaderStage::Callable, Flags::CALLABLE_KHR, BindPoint::Tracing),
];

/// The stage that a single flag stands for.
pub fn stage_of(flag: Flags) -> Result<ShaderStage> {
    let row = STAGES.iter().find(|&&(_, own, _)| own == flag);
    row.map(|&(stage, ..)| stage)
        .ok_or_else(|| Error::invalid(format!("the shader stage {flag:?} is not supported")))
}

/// Vulkan's flag for a stage.
pub fn flag_of(stage: ShaderStage) -> Flags {
    STAGES[stage as usize].1
}

impl BindPoint {
    /// The length of a table with an entry for each bind point.
    pub const COUNT: usize = BIND_POINTS.len();

    /// The bind point that Vulkan names so.
    #[inline]
    pub fn new(name: vk::PipelineBindPoint) -> Result<Self> {
        match BIND_POINTS.iter().find(|&&(_, own)| own == name) {
            Some(&(point, _)) => Ok(point),
            None => Err(Error::invalid(format!("the bind point {name:?} is not supported"))),
        }
    }

    /// Every bind point.
    pub fn all() -> [Self; Self::COUNT] {
        BIND_POINTS.map(|(point, _)| point)
    }

    /// Where a stage is bound.
    pub fn of(stage: ShaderStage) -> Self {
        STAGES[stage as usize].2
    }

    /// The bind points that have any of these stages.
    #[inline]
    pub fn having(stages: Flags) -> impl Iterator<Item = Self> {
        let has_one = move |point: &Self| {
            STAGES
                .iter()
                .any(|(_, flag, own)| own == point && stages.contains(*flag))
        };
        BIND_POINTS.iter().map(|&(point, _)| point).filter(has_one)
    }
}

/// The shaders of one bind point, by stage.
#[derive(Clone, Default)]
pub struct Shaders(pub [Option<Arc<Shader>>; ShaderStage::COUNT]);

impl Shaders {
    /// The shader of a stage, if it has one.
    #[inline]
    pub fn get(&self, stage: ShaderStage) -> Option<&Shader> {
        self.0[stage as usize].as_deref()
    }

    /// Whether a mesh shader takes the place of the vertex shader.
    #[inline]
    pub fn draw_meshes(&self) -> bool {
        self.get(ShaderStage::Vertex).is_none() && self.get(ShaderStage::Mesh).is_some()
    }

    /// Every shader, in the order of the stages.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Shader>> {
        self.0.iter().flatten()
    }
}

impl Extend<Arc<Shader>> for Shaders {
    /// Puts each shader in the place of its stage.
    fn extend<T: IntoIterator<Item = Arc<Shader>>>(&mut self, shaders: T) {
        for shader in shaders {
            let stage = shader.stage();
            self.0[stage as usize] = Some(shader);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_are_in_the_order_of_their_numbers() {
        assert_eq!(STAGES.map(|(stage, ..)| stage), ShaderStage::ALL);
        assert!(
            ShaderStage::ALL
                .iter()
                .enumerate()
                .all(|(index, &stage)| stage as usize == index)
        );
        assert!(
            BIND_POINTS
                .iter()
                .enumerate()
                .all(|(index, &(point, _))| point as usize == index)
        );
    }

    #[test]
    fn stages_and_bind_points_that_the_driver_lacks_are_refused() {
        assert!(stage_of(Flags::SUBPASS_SHADING_HUAWEI).is_err());
        assert!(BindPoint::new(vk::PipelineBindPoint::SUBPASS_SHADING_HUAWEI).is_err());
        assert_eq!(
            Vec::from_iter(BindPoint::having(Flags::SUBPASS_SHADING_HUAWEI | Flags::COMPUTE)),
            [BindPoint::Compute]
        );
    }
}
