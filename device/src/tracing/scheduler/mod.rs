//! Runs the invocations of one batch, and serves what their shaders ask for.
//!
//! It always runs a whole queue, and puts off new rays until no shader is ready. So the invocations that part at one
//! trace mostly meet again at the next.

mod inputs;
mod traces;

use compiler::ir::ShaderStage;
use compiler::ir::tracing::{Action, Request};
use pipeline::ray::Walk;
use pipeline::tracing::TracingJob;
use reactor::FloatMode;

use self::traces::Trace;
use super::Command;
use super::frames::{Call, Frame, Frames};
use super::queues::Queues;
use super::tables::{Record, TableKind, Tables};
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
    /// By invocation, as are the next two. Only the latest trace of each has a walk, since the others have ended.
    launch_ids: Vec<[u32; 3]>,
    traces: Vec<Trace>,
    walks: Vec<Walk>,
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
            traces: vec![Trace::new(); invocations],
            walks: bytemuck::zeroed_vec(invocations),
            new_walks: Vec::new(),
            resumed_walks: Vec::new(),
        }
    }

    /// Runs a batch to its end. After a failure, it runs no other.
    pub fn run(&mut self, launch_ids: impl Iterator<Item = [u32; 3]>) -> Result<()> {
        self.frames.clear();
        self.launch_ids.clear();
        self.launch_ids.extend(launch_ids);
        let record = self.record(TableKind::Generation, 0, 0);
        for invocation in 0..self.launch_ids.len() as u32 {
            let call = Call {
                invocation,
                ..Call::default()
            };
            self.start(&record, ShaderStage::RayGeneration, call, 0)?;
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

    /// The record that an invocation asks for, or after a fault one without shaders.
    #[inline(always)]
    fn record(&mut self, table: TableKind, index: u64, invocation: u32) -> Record {
        let known = self.tables.recall(table, index);
        known.unwrap_or_else(|| self.read_record(table, index, invocation))
    }

    #[inline(never)]
    fn read_record(&mut self, table: TableKind, index: u64, invocation: u32) -> Record {
        self.tables.read(table, index).unwrap_or_else(|fault| {
            self.command.faults.report(fault, self.launch_ids[invocation as usize]);
            Record::default()
        })
    }

    /// Queues a call of a record's shader for a stage, if it has one.
    #[inline(always)]
    fn start(&mut self, record: &Record, stage: ShaderStage, call: Call, payload: u32) -> Result<Option<Frame>> {
        let Some(shader) = record.members.get(stage) else {
            return Ok(None);
        };
        let entry = self.command.shaders.get(shader);
        let frame = self.frames.allocate(Call { shader, ..call })?;
        let control = &mut self.frames[frame];
        control.request.action = Action::RETURN;
        control.inputs.launch_id = self.launch_ids[call.invocation as usize];
        control.inputs.payload = payload;
        control.inputs.record = record.data;
        // What a shader reads before it writes must not depend on the worker's earlier batches.
        if let bytes @ 1.. = entry.info.frame.variables {
            self.frames.variables(frame, bytes).fill(0);
        }
        self.queues.push(entry.first_queue, frame);
        Ok(Some(frame))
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
        running.iter().try_for_each(|&frame| self.serve(frame))?;
        self.running = running;
        Ok(())
    }

    #[inline]
    fn serve(&mut self, frame: Frame) -> Result<()> {
        match self.frames[frame].request.action {
            Action::TRACE => self.start_trace(frame),
            Action::CALL => self.call(frame),
            Action::REPORT => self.report_hit(frame),
            Action::REGROUP => self.resume(frame),
            last => self.end(frame, last)?.map_or(Ok(()), |caller| self.resume(caller)),
        }
    }

    fn call(&mut self, frame: Frame) -> Result<()> {
        let call = Call {
            caller: Some(frame),
            ..self.frames.call(frame)
        };
        let index = self.frames[frame].request.index;
        let record = self.record(TableKind::Callable, index.into(), call.invocation);
        match self.start(&record, ShaderStage::Callable, call, self.payload_of(frame))? {
            Some(_) => Ok(()),
            None => self.resume(frame),
        }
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

    /// Lets a call go on whose request has been served. If it has nothing left to do, its caller goes on, and so forth.
    #[inline(always)]
    fn resume(&mut self, frame: Frame) -> Result<()> {
        let mut next = Some(frame);
        while let Some(frame) = next {
            let request = &mut self.frames[frame].request;
            request.action = Action::RETURN;
            next = match request.continuation {
                Request::END => self.end(frame, Action::RETURN)?,
                continuation => {
                    let entry = self.command.shaders.get(self.frames.call(frame).shader);
                    self.queues.push(entry.first_queue + continuation, frame);
                    None
                }
            };
        }
        Ok(())
    }

    /// Ends a call, whose shader's last word was `action`. Gives the call that is to go on.
    #[inline(always)]
    fn end(&mut self, frame: Frame, action: Action) -> Result<Option<Frame>> {
        let call = self.frames.call(frame);
        self.frames.free(frame);
        match self.command.shaders.get(call.shader).info.stage {
            ShaderStage::AnyHit => self.judge_hit(call.invocation, call.caller, action),
            ShaderStage::Intersection => {
                self.resumed_walks.push(call.invocation);
                Ok(None)
            }
            _ => Ok(call.caller),
        }
    }
}
