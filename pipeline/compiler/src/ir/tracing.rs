//! How the shaders of a ray tracing pipeline talk to the scheduler that runs them.
//!
//! Each call of such a shader has a *frame* in memory. To trace a ray or call another shader, it writes a [`Request`]
//! to its frame and returns. The scheduler serves the request, and then runs the shader again from the *continuation*
//! that the request names. So the lanes of one run may belong to any invocations, and no call takes machine stack.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// The most bytes of hit attributes. Vulkan's 32 come to this many if each is a member, and so takes a word.
pub const MAX_ATTRIBUTE_BYTES: u32 = 128;

/// The memory that a shader reaches through its frame. Scalars lie in it as in a private variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FramePart {
    /// A [`Control`], then the values and ray queries that outlive a request. All offsets are constants of the compiler.
    Control,
    /// The hit attributes, then the shader's own payloads, then the arrays that outlive a request.
    Variables,
    /// The incoming payload or callable data, which is among the variables of a caller.
    Payload,
}

/// What the frames of a shader hold. Sizes are in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FrameShape {
    /// The values and ray queries that follow the [`Control`].
    pub saved: u32,
    /// Where the ray queries start in the control part, unless they are in private memory.
    pub query_offset: Option<u32>,
    pub variables: u32,
    /// Those of the variables that are hit attributes.
    pub attributes: u32,
    /// The incoming payload, as the shader declares it.
    pub payload: u32,
    /// The continuations are numbered from 1 up to this. 0 stands for the start of the shader.
    pub continuations: u32,
}

/// What a shader asks for.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Action(pub u32);

impl Action {
    /// The shader has ended. The scheduler sets this before each run.
    pub const RETURN: Self = Self(0);
    pub const TRACE: Self = Self(1);
    /// Run a callable shader.
    pub const CALL: Self = Self(2);
    /// An intersection shader has found a hit.
    pub const REPORT: Self = Self(3);
    /// An any-hit shader has ended, and refuses its hit.
    pub const IGNORE: Self = Self(4);
    /// An any-hit shader has ended, and accepts its hit as the last.
    pub const TERMINATE: Self = Self(5);
    /// Nothing: go on at the continuation.
    pub const REGROUP: Self = Self(6);
}

/// What a shader leaves for the scheduler.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Request {
    pub origin: [f32; 3],
    pub t_min: f32,
    pub direction: [f32; 3],
    /// Also where a reported hit is.
    pub t_max: f32,
    pub structure: u64,
    pub flags: u32,
    pub cull_mask: u32,
    /// For a trace, its [`Records`]. Otherwise the callable shader, or the kind of hit.
    pub index: u32,
    /// The offset of the payload among the shader's variables, or [`Request::INCOMING`].
    pub payload: u32,
    pub action: Action,
    /// Where to go on, or [`Request::END`].
    pub continuation: u32,
}

impl Request {
    /// The shader passes on the payload that it was given.
    pub const INCOMING: u32 = u32::MAX;
    /// The shader has nothing left to do once it is served.
    pub const END: u32 = 0;
    pub(crate) const OFFSET_SHIFT: u32 = 16;
    pub(crate) const STRIDE_SHIFT: u32 = 20;
}

/// Which records of the shader binding tables a trace uses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Records(pub u32);

impl Records {
    /// The record of the miss shader.
    #[inline]
    pub fn miss(self) -> u32 {
        self.0 & 0xffff
    }

    /// The record of the hit group for a geometry, counted from the first of its instance.
    #[inline]
    pub fn hit(self, geometry: u32) -> u32 {
        let offset = self.0 >> Request::OFFSET_SHIFT & 0xf;
        let stride = self.0 >> Request::STRIDE_SHIFT & 0xf;
        geometry * stride + offset
    }
}

/// What the scheduler tells a shader. What few shaders read comes last, and is filled in only for those.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Inputs {
    pub launch_id: [u32; 3],
    /// Where the incoming payload is among the variables of all frames.
    pub payload: u32,
    /// The address of the data in the shader's record.
    pub record: u64,
    pub flags: u32,
    pub cull_mask: u32,
    pub origin: [f32; 3],
    pub t_min: f32,
    pub direction: [f32; 3],
    pub t_max: f32,
    pub primitive: u32,
    pub geometry: u32,
    pub instance_index: u32,
    pub custom_index: u32,
    pub hit_kind: u32,
    /// Whether the hit that was last reported has been accepted.
    pub is_accepted: u32,
    /// By column, as is the next.
    pub world_to_object: [[f32; 3]; 4],
    pub object_to_world: [[f32; 3]; 4],
    pub vertices: [[f32; 3]; 3],
    pub padding: u32,
}

/// The start of each frame.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Control {
    pub request: Request,
    pub inputs: Inputs,
}
