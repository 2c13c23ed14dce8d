//! Runs the invocations of one batch, and serves what their shaders ask for.
//!
//! It always runs a whole queue, and puts off new rays until no shader is ready. So the invocations that part at one
//! trace mostly meet again at the next.

mod inputs;
mod traces;

use std::num::NonZeroU32;

use compiler::ir::ShaderStage;
use compiler::ir::tracing::{Action, Request};
use pipeline::ray::Walk;
use pipeline::tracing::TracingJob;
use reactor::FloatMode;

use self::traces::{Details, Trace};
use super::Command;
use super::frames::{Call, Frame, Frames};
use super::queues::Queues;
use super::shaders::Entry;
use super::tables::{Callee, TableKind, Tables};
use crate::Result;
use crate::engine::ShaderContext;

/// What one worker runs its batches with.
pub(super) struct Scheduler<'a> {
    command: &'a Command<'a>,
    context: ShaderContext<'a>,
    tables: Tables<'a>,
    frames: Frames,
    queues: Queues,
    /// The calls that ran last.
    running: Vec<Frame>,
    /// By invocation, as are the next three. Only the latest trace of each has a walk, since the others have ended.
    launch_ids: Vec<[u32; 3]>,
    traces: Vec<Trace>,
    walks: Vec<Walk>,
    /// Those of the committed hit, if that is in a box.
    details: Vec<Details>,
    /// The invocations whose walks have yet to start, and those whose walks go on after a candidate.
    new_walks: Vec<u32>,
    resumed_walks: Vec<u32>,
}

impl<'a> Scheduler<'a> {
    pub fn new(command: &'a Command<'a>) -> Self {
        let invocations = command.batches.length();
        Self {
            command,
            context: command.engine.shader_context(),
            tables: command.tables.clone(),
            frames: Frames::new(command.shaders.frame_sizes),
            queues: Queues::new(command.shaders.queue_count),
            running: Vec::new(),
            launch_ids: Vec::new(),
            traces: vec![Trace::default(); invocations],
            walks: bytemuck::zeroed_vec(invocations),
            details: bytemuck::zeroed_vec(invocations),
            new_walks: Vec::new(),
            resumed_walks: Vec::new(),
        }
    }

    /// Runs a batch to its end. After a failure, it runs no other.
    pub fn run(&mut self, launch_ids: impl Iterator<Item = [u32; 3]>) -> Result<()> {
        self.frames.clear();
        self.launch_ids.clear();
        self.launch_ids.extend(launch_ids);
        let Some(callee) = self.callee(TableKind::Generation, 0, ShaderStage::RayGeneration, 0) else {
            return Ok(());
        };
        for invocation in 0..self.launch_ids.len() as u32 {
            let call = Call {
                invocation,
                ..Call::default()
            };
            self.start(callee, call, 0)?;
        }
        loop {
            self.command.engine.check_stop()?;
            // Traces in progress are brought to their end first, so that their hits are shaded together.
            match self.queues.first() {
                Some(queue) if queue < self.command.shaders.candidate_queues => self.run_queue(queue)?,
                _ if !self.resumed_walks.is_empty() => self.advance_walks()?,
                Some(queue) => self.run_queue(queue)?,
                None if self.new_walks.is_empty() => return Ok(()),
                None => std::mem::swap(&mut self.new_walks, &mut self.resumed_walks),
            }
        }
    }

    /// The shader for a stage in the record that an invocation asks for. After a fault there is none.
    #[inline(always)]
    fn callee(&mut self, table: TableKind, index: u64, stage: ShaderStage, invocation: u32) -> Option<Callee> {
        match self.tables.recall(table, index) {
            Some(record) => record.callee(stage),
            None => self.read_callee(table, index, stage, invocation),
        }
    }

    #[cold]
    fn read_callee(&mut self, table: TableKind, index: u64, stage: ShaderStage, invocation: u32) -> Option<Callee> {
        let report = |fault| self.command.faults.report(fault, self.launch_ids[invocation as usize]);
        self.tables.read(table, index).map_err(report).ok()?.callee(stage)
    }

    /// Queues a call of a shader.
    #[inline(always)]
    fn start(&mut self, Callee { shader, data }: Callee, call: Call, payload: u32) -> Result<Frame> {
        let entry = self.command.shaders.get(shader);
        let launch_id = self.launch_ids[call.invocation as usize];
        let frame = self.frames.allocate(Call { shader, ..call })?;
        let control = &mut self.frames[frame];
        control.request.action = Action::RETURN;
        control.inputs.launch_id = launch_id;
        control.inputs.payload = payload;
        control.inputs.record = data;
        // What a shader reads before it writes must not depend on the worker's earlier batches.
        self.frames.clear_variables(frame, entry.info.frame.variables);
        self.queues.push(entry.first_queue, frame);
        Ok(frame)
    }

    /// Runs the calls of the first queue, whose number is given, and serves them.
    fn run_queue(&mut self, queue: u32) -> Result<()> {
        let mut running = std::mem::take(&mut self.running);
        self.queues.take_first(&mut running);
        let shader = self.frames.call(running[0]).shader;
        let entry = self.command.shaders.get(shader);
        let loaded = self.command.shaders.load(shader)?;
        let [controls, variables] = self.frames.arrays();
        let mut job = TracingJob {
            bindings: &loaded.bindings,
            controls,
            variables,
            frames: running.as_ptr().cast(),
            count: running.len() as u32,
            continuation: queue - entry.first_queue,
            launch_size: self.command.batches.size,
        };
        let mode = entry.info.keeps_denormals.then(FloatMode::enter);
        // SAFETY: the routine was generated for these descriptors, and the frames were sized for all shaders of the
        // pipeline and filled for this one. The caller of `launch` keeps the resources alive.
        unsafe { loaded.routine.run(&mut job, &mut self.context) }?;
        drop(mode);
        // A shader that was stopped has left its frame in any state.
        self.command.engine.check_stop()?;
        self.serve(&running, entry)?;
        self.running = running;
        Ok(())
    }

    /// Serves the calls of a shader that have just run.
    #[inline(never)]
    fn serve(&mut self, calls: &[Frame], entry: &Entry) -> Result<()> {
        let stage = entry.info.stage;
        for &frame in calls {
            let request = &mut self.frames[frame].request;
            let action = std::mem::replace(&mut request.action, Action::RETURN);
            if action == Action::RETURN || stage == ShaderStage::AnyHit {
                let caller = self.end(frame, stage, action);
                self.resume(caller);
                continue;
            }
            *self.frames.next_queue(frame) = match request.continuation {
                Request::END => None,
                continuation => NonZeroU32::new(entry.first_queue + continuation),
            };
            match action {
                Action::TRACE => self.start_trace(frame),
                Action::CALL => self.call(frame)?,
                Action::REPORT => self.report_hit(frame)?,
                _ => self.resume(Some(frame)),
            }
        }
        Ok(())
    }

    fn call(&mut self, frame: Frame) -> Result<()> {
        let call = Call {
            caller: Some(frame),
            ..self.frames.call(frame)
        };
        let index = self.frames[frame].request.index;
        match self.callee(
            TableKind::Callable,
            index.into(),
            ShaderStage::Callable,
            call.invocation,
        ) {
            Some(callee) => _ = self.start(callee, call, self.payload_of(frame))?,
            None => self.resume(Some(frame)),
        }
        Ok(())
    }

    /// Where the payload that a request names is among the variables of all frames.
    #[inline]
    fn payload_of(&self, frame: Frame) -> u32 {
        let control = &self.frames[frame];
        match control.request.payload {
            Request::INCOMING => control.inputs.payload,
            offset => self.frames.variables_offset(frame) + offset,
        }
    }

    /// Lets a call go on whose request has been served.
    #[inline(always)]
    fn resume(&mut self, frame: Option<Frame>) {
        let Some(frame) = frame else { return };
        match *self.frames.next_queue(frame) {
            Some(queue) => self.queues.push(queue.get(), frame),
            None => self.unwind(frame),
        }
    }

    /// Ends a call that has nothing left to do, and its caller if that has nothing either, and so forth.
    #[inline(never)]
    fn unwind(&mut self, frame: Frame) {
        let mut next = Some(frame);
        while let Some(frame) = next.filter(|&frame| self.frames.next_queue(frame).is_none()) {
            let stage = self.command.shaders.get(self.frames.call(frame).shader).info.stage;
            next = self.end(frame, stage, Action::RETURN);
        }
        self.resume(next);
    }

    /// Ends a call, whose shader's last word was `action`. Gives the call that is to go on.
    #[inline(always)]
    fn end(&mut self, frame: Frame, stage: ShaderStage, action: Action) -> Option<Frame> {
        let call = self.frames.call(frame);
        self.frames.free(frame);
        match stage {
            ShaderStage::AnyHit => self.judge_hit(call.invocation, call.caller, action),
            ShaderStage::Intersection => {
                self.resumed_walks.push(call.invocation);
                None
            }
            _ => call.caller,
        }
    }
}
