//! The shader groups of a ray tracing pipeline, and their handles.

use std::sync::Arc;
use std::sync::atomic::AtomicU8;

use compiler::Shader;
use compiler::ir::ShaderStage;
use compiler::ir::tracing::Control;
use rustc_hash::FxHashMap;

/// The most traces that may be in progress for one invocation.
pub const MAX_RECURSION_DEPTH: u32 = 31;

/// Stands for a group at the start of a record of a shader binding table. All zeros stand for no shaders.
pub type Handle = [u8; 32];

/// The stages in the order in which the scheduler prefers them: a shader before those that may wait for it.
const STAGES_BY_PRIORITY: [ShaderStage; 6] = [
    ShaderStage::AnyHit,
    ShaderStage::Intersection,
    ShaderStage::Callable,
    ShaderStage::Miss,
    ShaderStage::ClosestHit,
    ShaderStage::RayGeneration,
];

/// The shaders that one record of a table names.
#[derive(Clone)]
pub struct Group {
    /// At most one of each stage.
    pub shaders: Vec<Arc<Shader>>,
    /// Its handle.
    pub handle: Handle,
}

impl Group {
    /// A group whose handle is a digest of its shaders. So it is the same in a library and in all that links it.
    pub fn new(shaders: Vec<Arc<Shader>>) -> Self {
        let mut hasher = blake3::Hasher::new();
        for shader in &shaders {
            hasher.update(shader.hash());
        }
        Self {
            shaders,
            handle: hasher.finalize().into(),
        }
    }
}

/// The bytes of stack that a call of a shader takes.
pub fn stack_size(shader: &Shader) -> u32 {
    let frame = shader.info().frame;
    size_of::<Control>() as u32 + frame.saved + frame.variables
}

/// The shaders of a group as indices into [`Tracing::shaders`]. It holds each plus 1, and 0 for none.
#[derive(Clone, Copy, Default)]
pub(crate) struct Members([u32; STAGES_BY_PRIORITY.len()]);

impl Members {
    #[inline]
    pub fn get(&self, stage: ShaderStage) -> Option<u32> {
        self.0[stage as usize - ShaderStage::FIRST_TRACING].checked_sub(1)
    }

    fn set(&mut self, stage: ShaderStage, index: u32) {
        self.0[stage as usize - ShaderStage::FIRST_TRACING] = index + 1;
    }
}

/// What a ray tracing pipeline says besides its groups.
#[derive(Clone, Copy)]
pub struct TracingOptions {
    /// The traces that may be in progress for one invocation.
    pub recursion_depth: u32,
    /// The ray flags that it adds to each trace.
    pub ray_flags: u32,
    /// Whether a command sets the size of the stack.
    pub has_dynamic_stack: bool,
}

/// A ray tracing pipeline or a library of one.
pub struct Tracing {
    /// Its own stages, then those of its libraries. The groups of a pipeline that links it may name any of them.
    pub stages: Vec<Arc<Shader>>,
    /// Its own groups, then those of its libraries.
    pub groups: Vec<Group>,
    /// What else it says.
    pub options: TracingOptions,
    /// Each shader of the groups once, in the order of [`STAGES_BY_PRIORITY`].
    pub(crate) shaders: Vec<Arc<Shader>>,
    /// A bit for each kind of fault that the sanitizer has reported.
    pub(crate) reported: AtomicU8,
    members: FxHashMap<u64, Members>,
}

/// The part of a handle that tells it from others.
fn key(handle: &Handle) -> u64 {
    u64::from_le_bytes(*handle.first_chunk().expect("a handle is longer"))
}

impl Tracing {
    /// A pipeline of these groups. Shaders of other stages than those of ray tracing are left out.
    pub fn new(stages: Vec<Arc<Shader>>, groups: Vec<Group>, options: TracingOptions) -> Self {
        let mut shaders = Vec::new();
        let mut indices = FxHashMap::default();
        let mut members: FxHashMap<u64, Members> = FxHashMap::default();
        for stage in STAGES_BY_PRIORITY {
            for group in &groups {
                let slots = members.entry(key(&group.handle)).or_default();
                let Some(shader) = group.shaders.iter().find(|shader| shader.stage() == stage) else {
                    continue;
                };
                let index = *indices.entry(*shader.hash()).or_insert_with(|| {
                    shaders.push(shader.clone());
                    shaders.len() as u32 - 1
                });
                slots.set(stage, index);
            }
        }
        members.insert(key(&Handle::default()), Members::default());
        Self {
            stages,
            groups,
            options,
            shaders,
            reported: AtomicU8::new(0),
            members,
        }
    }

    /// The shaders of the group that has a handle, if there is one.
    #[inline]
    pub(crate) fn members(&self, handle: &Handle) -> Option<&Members> {
        self.members.get(&key(handle))
    }
}
