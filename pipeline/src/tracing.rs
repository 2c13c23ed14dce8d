//! The routine of a ray tracing shader, which runs one of its continuations for a list of frames.
//!
//! [`compiler::ir::tracing`] describes frames. Each of their two parts lies in an array of its own, at the frame's
//! number. Frame 0 belongs to no invocation.

use std::mem::offset_of;

use compiler::Shader;
use compiler::ir::SystemValue;
use compiler::ir::tracing::{Control, FramePart};
use reactor::{Bool, Int, Long, for_range, lane_index, lanes};

use crate::descriptor::Bindings;
use crate::lower::{Prologue, Sections, ShaderKey, Stage};
use crate::routine::{RoutineKey, field};
use crate::vertex::lanes_for;

/// How far a shader may reach before the start of a part, and past its end or that of an incoming payload.
pub const FRAME_MARGIN: usize = 256;

/// One part of all frames, with [`FRAME_MARGIN`] bytes on either side.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FrameArray {
    pub start: *mut u8,
    /// The bytes from one frame to the next. No frame lies 2 GiB or more from the start.
    pub stride: u32,
}

/// The calls of a shader that go on at one continuation.
#[repr(C)]
#[derive(Debug)]
pub struct TracingJob {
    pub bindings: *const Bindings,
    pub controls: FrameArray,
    /// After the last frame there is room for the shader's incoming payload.
    pub variables: FrameArray,
    /// The numbers of `count` frames.
    pub frames: *const u32,
    pub count: u32,
    pub continuation: u32,
    pub launch_size: [u32; 3],
}

/// All that the routine of a ray tracing shader depends on.
#[derive(Hash)]
pub struct TracingKey<'a>(pub ShaderKey<'a>);

impl RoutineKey for TracingKey<'_> {
    type Job = TracingJob;
    const NAME: &'static str = "ray tracing";

    fn shader(&self) -> Option<&Shader> {
        Some(self.0.shader)
    }

    fn lanes(&self) -> usize {
        lanes_for(self.0.shader)
    }

    fn emit(&self, job: Long, context: Long) -> usize {
        let prologue = Prologue::new(&self.0, context, field!(job, TracingJob, bindings).load());
        let list: Long = field!(job, TracingJob, frames).load();
        let count: Int = field!(job, TracingJob, count).load();
        for_range(0, count, lanes() as u32, |first| {
            let active = (lane_index() + first).lt_s(count);
            let frames = list.at(first * 4).consecutive().masked(active).load();
            let mut calls = Calls { job, frames, active };
            Sections::whole(&prologue).emit(0, 0.into(), active, false.into(), &mut calls);
        });
        self.0.scratch()
    }
}

/// The calls that share the lanes.
struct Calls {
    job: Long,
    /// Idle lanes have frame 0.
    frames: Int,
    active: Bool,
}

impl Stage for Calls {
    fn system_value(&mut self, value: SystemValue) -> Int {
        match value {
            SystemValue::Continuation => field!(self.job, TracingJob, continuation).load(),
            SystemValue::LaunchSize(axis) => field!(self.job, TracingJob, launch_size)
                .at(4 * usize::from(axis))
                .load(),
            _ => Int::from(0),
        }
    }

    fn frame(&mut self, part: FramePart) -> (Long, Int) {
        let array = match part {
            FramePart::Control => field!(self.job, TracingJob, controls),
            FramePart::Variables | FramePart::Payload => field!(self.job, TracingJob, variables),
        };
        let offsets = if part == FramePart::Payload {
            let (controls, offsets) = self.frame(FramePart::Control);
            let payload = controls.at(offsets).at(offset_of!(Control, inputs.payload));
            // Only the scheduler writes this word, but in the unused frame it may be anything.
            self.active.select(payload.constant().load::<Int>(), 0)
        } else {
            self.frames * array.at(offset_of!(FrameArray, stride)).load::<Int>()
        };
        (array.at(offset_of!(FrameArray, start)).load(), offsets)
    }
}
