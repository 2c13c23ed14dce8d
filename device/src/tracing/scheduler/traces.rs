//! The way of a trace: its walk, the shaders that judge its candidates, and the one that ends it.

use bytemuck::Zeroable;
use compiler::ir::ShaderStage;
use compiler::ir::tracing::{Action, MAX_ATTRIBUTE_BYTES, Records};
use pipeline::ray::{Hit, Ray, Walk, WalkJob, ray_flags};

use super::Scheduler;
use super::inputs::{describe_hit, describe_ray, instance_of};
use crate::Result;
use crate::pipelines::MAX_RECURSION_DEPTH;
use crate::tracing::faults::Fault;
use crate::tracing::frames::{Call, Frame};
use crate::tracing::tables::TableKind;

/// The walks that one call of their routine advances.
const WALKS_AT_ONCE: usize = u64::BITS as usize;
/// The kinds of hit on a triangle, as SPIR-V numbers them.
const FRONT_FACING: u32 = 0xfe;
const BACK_FACING: u32 = 0xff;

/// What an intersection shader says of a hit, or a triangle has.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Details {
    kind: u32,
    attributes: [u8; MAX_ATTRIBUTE_BYTES as usize],
}

/// The latest trace of an invocation, beside its walk.
#[derive(Clone, Copy, Default)]
pub(super) struct Trace {
    /// The call of a shader for it.
    call: Call,
    payload: u32,
    records: Records,
    /// The flags of its ray, without those of the pipeline.
    flags: u32,
}

/// Which hit of a trace a shader is told of.
#[derive(Clone, Copy)]
enum Subject {
    Candidate,
    /// That in the candidate's box which the intersection shader of this frame reports.
    Reported(Frame),
    Committed,
}

impl Subject {
    fn hit(self, walk: &Walk) -> &Hit {
        match self {
            Subject::Committed => &walk.committed,
            _ => &walk.candidate,
        }
    }
}

impl Scheduler<'_> {
    #[inline(always)]
    pub(super) fn start_trace(&mut self, frame: Frame) {
        let call = self.frames.call(frame);
        let invocation = call.invocation as usize;
        // Programs get away with too low a limit elsewhere, so only the device's own stops them.
        if let limit = self.command.recursion_depth
            && call.depth >= limit
        {
            (self.command.faults).report(Fault::Recursion { limit }, self.launch_ids[invocation]);
            if call.depth >= MAX_RECURSION_DEPTH {
                return self.resume(Some(frame));
            }
        }
        let request = &self.frames[frame].request;
        self.traces[invocation] = Trace {
            call: Call {
                caller: Some(frame),
                depth: call.depth + 1,
                ..call
            },
            payload: self.payload_of(frame),
            records: Records(request.index),
            flags: request.flags,
        };
        let walk = &mut self.walks[invocation];
        walk.ray = Ray {
            origin: request.origin,
            t_min: request.t_min,
            direction: request.direction,
            t_max: request.t_max,
            structure: request.structure,
            flags: request.flags | self.command.ray_flags,
            cull_mask: request.cull_mask,
        };
        walk.state = Walk::NEW;
        walk.committed.kind = Hit::NONE;
        walk.committed.t = request.t_max;
        self.new_walks.push(call.invocation);
    }

    /// Takes each resumed walk to its next candidate or to its end.
    #[inline(never)]
    pub(super) fn advance_walks(&mut self) -> Result<()> {
        let count = self.resumed_walks.len();
        for first in (0..count).step_by(WALKS_AT_ONCE) {
            let chunk = first..count.min(first + WALKS_AT_ONCE);
            self.walk(chunk.clone())?;
            for position in chunk {
                let invocation = self.resumed_walks[position];
                match self.walks[invocation as usize].state {
                    Walk::PAUSED => self.offer_candidate(invocation)?,
                    _ => self.end_trace(invocation)?,
                }
            }
        }
        // Those that were added meanwhile stay.
        self.resumed_walks.drain(..count);
        Ok(())
    }

    /// Runs the routine for a range of the resumed walks.
    fn walk(&mut self, range: std::ops::Range<usize>) -> Result<()> {
        let mut addresses = [std::ptr::null_mut(); WALKS_AT_ONCE];
        let mut chosen = 0;
        for (position, &invocation) in self.resumed_walks[range].iter().enumerate() {
            chosen |= u64::from(self.walks[invocation as usize].state != Walk::FINISHED) << position;
            addresses[position] = self.walks.as_mut_ptr().wrapping_add(invocation as usize);
        }
        let mut job = WalkJob {
            walks: addresses.as_ptr(),
            chosen,
        };
        // SAFETY: the chosen walks are distinct, and were started as their type asks. The caller of `launch` keeps the
        // structures alive.
        unsafe { self.command.walk.run(&mut job, &mut self.context) }?;
        self.command.engine.check_stop()
    }

    /// Finds the shader for the candidate at which a walk has paused.
    #[inline(always)]
    fn offer_candidate(&mut self, invocation: u32) -> Result<()> {
        if self.walks[invocation as usize].candidate.kind == Hit::BOX {
            if !self.start_for_hit(invocation, ShaderStage::Intersection, Subject::Candidate)? {
                self.resumed_walks.push(invocation);
            }
        } else if !self.start_for_hit(invocation, ShaderStage::AnyHit, Subject::Candidate)? {
            self.judge_hit(invocation, None, Action::RETURN);
        }
        Ok(())
    }

    /// Serves an intersection shader that has found a hit.
    pub(super) fn report_hit(&mut self, reporter: Frame) -> Result<()> {
        let invocation = self.frames.call(reporter).invocation;
        let walk = &self.walks[invocation as usize];
        let is_opaque = walk.candidate.geometry & Hit::OPAQUE != 0;
        let verdict = if !(walk.ray.t_min..=walk.committed.t).contains(&self.frames[reporter].request.t_max) {
            Action::IGNORE
        } else if !is_opaque && self.start_for_hit(invocation, ShaderStage::AnyHit, Subject::Reported(reporter))? {
            return Ok(());
        } else {
            Action::RETURN
        };
        let next = self.judge_hit(invocation, Some(reporter), verdict);
        self.resume(next);
        Ok(())
    }

    /// Takes the verdict on the candidate, or on the hit that a call has reported in it. Gives that call if it is to go on.
    #[inline(always)]
    pub(super) fn judge_hit(&mut self, invocation: u32, reporter: Option<Frame>, verdict: Action) -> Option<Frame> {
        let walk = &mut self.walks[invocation as usize];
        let is_accepted = verdict != Action::IGNORE;
        if is_accepted {
            walk.committed = walk.candidate;
            if verdict == Action::TERMINATE || walk.ray.flags & ray_flags::TERMINATE_ON_FIRST_HIT != 0 {
                walk.state = Walk::FINISHED;
            }
        }
        if let Some(reporter) = reporter {
            if is_accepted {
                self.walks[invocation as usize].committed.t = self.frames[reporter].request.t_max;
                self.details[invocation as usize] = self.reported_details(reporter);
            }
            let walk = &self.walks[invocation as usize];
            if walk.state != Walk::FINISHED {
                let inputs = &mut self.frames[reporter].inputs;
                inputs.is_accepted = is_accepted.into();
                inputs.t_max = walk.committed.t;
                return Some(reporter);
            }
            self.frames.free(reporter);
        }
        self.resumed_walks.push(invocation);
        None
    }

    fn reported_details(&mut self, reporter: Frame) -> Details {
        let entry = self.command.shaders.get(self.frames.call(reporter).shader);
        let mut details = Details {
            kind: self.frames[reporter].request.index,
            attributes: [0; _],
        };
        let attributes = self.frames.variables(reporter, entry.info.frame.attributes);
        details.attributes[..attributes.len()].copy_from_slice(attributes);
        details
    }

    /// Starts the closest-hit or miss shader of a trace whose walk has ended. Without one, the caller goes on.
    #[inline(always)]
    fn end_trace(&mut self, invocation: u32) -> Result<()> {
        let walk = &self.walks[invocation as usize];
        let has_started = if walk.committed.kind == Hit::NONE {
            self.start_for_miss(invocation)?
        } else if walk.ray.flags & ray_flags::SKIP_CLOSEST_HIT != 0 {
            false
        } else {
            self.start_for_hit(invocation, ShaderStage::ClosestHit, Subject::Committed)?
        };
        if !has_started {
            self.resume(self.traces[invocation as usize].call.caller);
        }
        Ok(())
    }

    /// Returns whether there is a shader, as does the next.
    #[inline(always)]
    fn start_for_miss(&mut self, invocation: u32) -> Result<bool> {
        let trace = self.traces[invocation as usize];
        let index = trace.records.miss().into();
        let Some(callee) = self.callee(TableKind::Miss, index, ShaderStage::Miss, invocation) else {
            return Ok(false);
        };
        let extent = self.command.shaders.get(callee.shader).info.control_extent as usize;
        let frame = self.start(callee, trace.call, trace.payload)?;
        let ray = &self.walks[invocation as usize].ray;
        describe_ray(&mut self.frames[frame].inputs, ray, trace.flags, extent);
        Ok(true)
    }

    #[inline(always)]
    fn start_for_hit(&mut self, invocation: u32, stage: ShaderStage, subject: Subject) -> Result<bool> {
        let trace = self.traces[invocation as usize];
        let hit = subject.hit(&self.walks[invocation as usize]);
        // SAFETY: a walk has found the hit, in a structure that the caller of `launch` keeps alive.
        let first = unsafe { instance_of(hit) }.table_offset;
        let index = u64::from(first) + u64::from(trace.records.hit(hit.geometry & Hit::GEOMETRY_MASK));
        let Some(callee) = self.callee(TableKind::Hit, index, stage, invocation) else {
            return Ok(false);
        };
        let info = self.command.shaders.get(callee.shader).info;
        let (extent, declared) = (info.control_extent as usize, info.frame.attributes);
        let caller = match subject {
            Subject::Candidate => None,
            Subject::Reported(reporter) => Some(reporter),
            Subject::Committed => trace.call.caller,
        };
        let frame = self.start(callee, Call { caller, ..trace.call }, trace.payload)?;

        let walk = &self.walks[invocation as usize];
        let hit = subject.hit(walk);
        let t = match subject {
            Subject::Candidate if stage == ShaderStage::AnyHit => hit.t,
            Subject::Reported(reporter) => self.frames[reporter].request.t_max,
            _ => walk.committed.t,
        };
        let inputs = &mut self.frames[frame].inputs;
        describe_ray(inputs, &walk.ray, trace.flags, extent);
        inputs.t_max = t;
        // SAFETY: as above.
        unsafe { describe_hit(inputs, hit, extent) };
        match subject {
            _ if hit.kind == Hit::TRIANGLE => {
                let kind = if hit.is_front != 0 { FRONT_FACING } else { BACK_FACING };
                let weights = hit.barycentrics;
                self.tell_details(frame, declared, kind, bytemuck::bytes_of(&weights));
            }
            Subject::Candidate => {}
            Subject::Reported(reporter) => {
                let details = self.reported_details(reporter);
                self.tell_details(frame, declared, details.kind, &details.attributes);
            }
            Subject::Committed => {
                let details = self.details[invocation as usize];
                self.tell_details(frame, declared, details.kind, &details.attributes);
            }
        }
        Ok(true)
    }

    /// Gives a call the kind of its hit, and the `declared` bytes of attributes that its shader has.
    #[inline(always)]
    fn tell_details(&mut self, frame: Frame, declared: u32, kind: u32, attributes: &[u8]) {
        self.frames[frame].inputs.hit_kind = kind;
        if declared as usize >= attributes.len() {
            (self.frames.variables(frame, attributes.len() as u32)).copy_from_slice(attributes);
        } else if declared > 0 {
            (self.frames.variables(frame, declared)).copy_from_slice(&attributes[..declared as usize]);
        }
    }
}
