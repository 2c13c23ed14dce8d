//! Executing recorded commands.
//!
//! Dispatches, transfers and renderings do not run at once. Each *waits* for others of its kind, to run side by side
//! with them. Whatever waits is finished before a command of another kind, and before anything that could observe it.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use bytemuck::Pod;
use compiler::ir::Usage;
use pipeline::compute::Grid;

use super::Indirect;
use super::attribution::Attribution;
use super::checks::Checks;
use super::generated::Generated;
use super::recording::{Command, Dispatch, Groups, Query, Recording};
use super::reorder::reordered;
use super::stand_ins::StandIns;
use crate::buffer::BufferRange;
use crate::clock::Timestamps;
use crate::compute::Dispatches;
use crate::memory::ALL_ADDRESSES;
use crate::pipelines::Pipeline;
use crate::profiling::Recorder;
use crate::render::{Renderer, Workspaces};
use crate::stages::BindPoint;
use crate::state::{Counter, Counters, Draw, DrawRange, Rendering};
use crate::sync::Point;
use crate::transfer::{Transfer, Transfers};
use crate::{Engine, Result};

/// The bytes of generated commands that may wait for their draws and dispatches to run.
const GENERATED_MEMORY: usize = 16 << 20;

/// What lasts while a submission is held up at an event. It must be dropped with the submission's recordings.
#[derive(Default)]
pub(crate) struct Cursor {
    /// Where to go on: the index at each level of nesting, innermost first.
    path: Vec<usize>,
    pub timestamps: Timestamps,
    queries: Vec<Query>,
    counters: Vec<Arc<Counters>>,
    /// Conditional rendering discards commands.
    skip: bool,
    /// The last pipeline of each bind point.
    pipelines: [Option<&'static Pipeline>; BindPoint::COUNT],
    stand_ins: StandIns,
    /// Describes the command that noticed the stop flag.
    pub stopped_in: Option<String>,
}

impl Cursor {
    /// Runs the recordings from where the last call stopped. Returns the event that holds them up, if one does.
    /// `notify` is called after each change of an event.
    pub fn run(
        &mut self,
        engine: &Engine,
        workspaces: &Workspaces,
        recorder: Option<&Recorder>,
        notify: &dyn Fn(),
        recordings: &[Arc<Recording>],
    ) -> Result<Option<Point>> {
        let mut executor = Executor {
            engine,
            notify,
            cursor: self,
            renderer: Renderer::new(engine, workspaces, recorder),
            dispatches: Dispatches::new(engine, recorder),
            transfers: Transfers::new(engine, recorder),
            profile: recorder.map(Attribution::new),
            checks: engine.sanitizer().map(Checks::new),
            views: 1,
            ended: Vec::new(),
            generated: Vec::new(),
            generated_size: 0,
        };
        let event = match engine.settings.strict {
            None => executor.each(recordings, Executor::recording)?,
            Some(seed) => executor.each(&reordered(recordings, seed), |this, command| this.step(command))?,
        };
        executor.finish()?;
        executor.checks.iter_mut().for_each(Checks::settle);
        engine.host_caches.expire();
        Ok(event)
    }
}

struct Executor<'a> {
    engine: &'a Engine,
    notify: &'a dyn Fn(),
    cursor: &'a mut Cursor,
    renderer: Renderer<'a>,
    dispatches: Dispatches<'a>,
    transfers: Transfers<'a>,
    profile: Option<Attribution<'a>>,
    /// `None` unless the sanitizer is on.
    checks: Option<Checks<'a>>,
    /// How many queries one takes up: the views of the rendering.
    views: u32,
    /// Queries that have ended within the rendering. They get their results when its draws have run.
    ended: Vec<(Query, Range<usize>, Arc<Counters>)>,
    /// The generated commands that waiting work may refer to. They come last, so that they are dropped after it.
    generated: Vec<Arc<Recording>>,
    generated_size: usize,
}

/// The value at the start of a range; zero if it does not fit.
fn read<T: Pod>(range: BufferRange) -> T {
    // SAFETY: the application keeps the memory of a buffer alive while commands use it.
    unsafe { range.read() }
}

impl<'a> Executor<'a> {
    fn each<T>(&mut self, items: &[T], run: impl Fn(&mut Self, &T) -> Result<Option<Point>>) -> Result<Option<Point>> {
        let start = self.cursor.path.pop().unwrap_or(0);
        for (index, item) in items.iter().enumerate().skip(start) {
            if let Some(event) = run(self, item)? {
                self.cursor.path.push(index);
                return Ok(Some(event));
            }
        }
        Ok(None)
    }

    fn recording(&mut self, recording: &Arc<Recording>) -> Result<Option<Point>> {
        self.each(recording.commands(), Self::step)
    }

    #[inline(always)]
    fn step(&mut self, command: &Command) -> Result<Option<Point>> {
        match command {
            Command::Execute(secondary) => self.engine.check_stop().and_then(|()| self.recording(secondary)),
            Command::Generated(generated) => self.generated(generated).map(|()| None),
            // Within a rendering, the event must have been set by an earlier command.
            Command::WaitEvent(event) if !self.renderer.is_rendering() && !event.is_reached() => {
                Ok(Some(event.clone()))
            }
            _ => self
                .command(command)
                .inspect_err(|_| self.note_stop(command))
                .map(|()| None),
        }
    }

    #[inline]
    fn command(&mut self, command: &Command) -> Result<()> {
        match *command {
            Command::Draw(..) | Command::DrawIndirect(..) | Command::Dispatch(_) | Command::Clear(_)
                if self.cursor.skip => {}
            _ if self.checks.as_mut().is_some_and(|checks| !checks.command(command)) => {}
            Command::Draw(draw, range) => self.draw(draw, range)?,
            Command::DrawIndirect(draw, indirect) => self.draw_indirect(draw, indirect)?,
            Command::Dispatch(dispatch) => self.dispatch(dispatch)?,
            Command::Launch(&(bound, arguments)) => {
                self.finish()?;
                self.renderer.note_write(&ALL_ADDRESSES);
                // SAFETY: the application keeps what a submitted command buffer uses alive.
                let launch = unsafe { arguments.read() };
                let _measured = self
                    .profile
                    .as_mut()
                    .map(|profile| profile.launch(bound.pipeline, launch.size));
                // SAFETY: as above.
                unsafe { crate::tracing::launch(self.engine, bound, &launch) }?;
            }
            Command::Clear((attachment, rect)) => self.renderer.clear(attachment, rect)?,
            Command::Transfer(transfer) => self.transfer(transfer)?,
            Command::Call(ref call) | Command::Build(ref call, _) => {
                self.finish()?;
                self.renderer.note_write(&ALL_ADDRESSES);
                let _measured = match (command, &self.profile) {
                    (&Command::Build(_, count), Some(profile)) => Some(profile.builds(count)),
                    _ => None,
                };
                call(self.engine)?;
                self.engine.check_stop()?;
            }
            Command::Pipeline(pipeline) => {
                let (point, _) = pipeline.shaders();
                self.cursor.pipelines[point as usize] = Some(pipeline);
                if let Some(titles) = &self.engine.routines.titles {
                    titles.add(pipeline.name.lock().as_deref(), pipeline.all_shaders());
                }
            }
            Command::Label(name) => {
                if let Some(profile) = &self.profile {
                    profile.label(name.map(String::as_str));
                }
            }
            Command::BeginRendering(rendering) => self.begin_rendering(rendering)?,
            Command::EndRendering => self.end_rendering()?,
            Command::BeginCapture(&(mut buffers, counters)) => {
                buffers
                    .iter_mut()
                    .zip(counters)
                    .for_each(|(buffer, counter)| buffer.offset = read::<u32>(counter).into());
                self.renderer.begin_capture(buffers)?;
            }
            Command::EndCapture(counters) => {
                for (offset, counter) in self.renderer.end_capture()?.into_iter().zip(counters) {
                    if counter.size >= 4 && !self.engine.holes().contains(counter.address) {
                        // SAFETY: as for `read`.
                        unsafe { counter.pointer().cast::<u32>().write_unaligned(offset as u32) };
                    }
                }
            }
            Command::Barrier => self.barrier()?,
            Command::BeginGroup | Command::EndGroup => {}
            Command::WaitEvent(_) => {
                self.barrier()?;
                // The host may have written to anything before it set the event.
                self.finish()?;
                self.renderer.note_write(&ALL_ADDRESSES);
            }
            Command::SetEvent(ref timeline, set) => {
                self.barrier()?;
                self.finish()?;
                self.engine.host_caches.expire();
                timeline.set(set.into());
                (self.notify)();
            }
            Command::BeginQuery(query) => {
                self.cursor.queries.push(query);
                self.cursor.counters.push(Arc::default());
                self.count_into_queries();
            }
            Command::EndQuery(query) => self.end_query(query)?,
            Command::Condition(condition) => {
                self.dispatches.finish()?;
                self.transfers.finish()?;
                self.cursor.skip = condition.is_some_and(|(word, inverted)| (read::<u32>(word) == 0) != inverted);
            }
            Command::Execute(_) | Command::Generated(_) => unreachable!("`step` runs nested commands"),
        }
        // The message of a timeout names the command that was running, so then none waits.
        if self.engine.settings.timeout.is_some() {
            self.finish()?;
        }
        Ok(())
    }

    /// Records the commands of sequences a part at a time, and runs each part as a secondary command buffer.
    fn generated(&mut self, generated: &Generated) -> Result<()> {
        if self.cursor.skip {
            return Ok(());
        }
        if let Some(checks) = &mut self.checks {
            checks.sequences(&generated.sequences);
        }
        // SAFETY: the application keeps what a submitted command buffer uses alive. The recording that holds
        // `generated` outlives the executor.
        for part in unsafe { generated.parts() } {
            self.engine.check_stop()?;
            if self.generated_size > GENERATED_MEMORY {
                self.finish()?;
                self.renderer.forget_draws()?;
                self.generated.clear();
                self.generated_size = 0;
            }
            let part = part?;
            self.generated_size += part.size();
            self.generated.push(part.clone());
            self.recording(&part)?;
        }
        Ok(())
    }

    /// Runs all that waits, but for the draws of a rendering in progress.
    fn finish(&mut self) -> Result<()> {
        self.dispatches.finish()?;
        self.transfers.finish()?;
        self.renderer.finish()
    }

    fn barrier(&mut self) -> Result<()> {
        self.dispatches.finish()?;
        self.transfers.finish()?;
        self.renderer.barrier()?;
        self.finish_queries();
        Ok(())
    }

    fn begin_rendering(&mut self, rendering: &Rendering) -> Result<()> {
        self.dispatches.finish()?;
        self.transfers.finish()?;
        self.views = rendering.view_mask.count_ones().max(1);
        match rendering.samples {
            Some(samples) => {
                // Stand-ins start as copies of the attachments.
                self.renderer.finish()?;
                let substituted = self.cursor.stand_ins.substitute(self.engine, rendering, samples)?;
                self.renderer.begin(&substituted)?;
            }
            None => self.renderer.begin(rendering)?,
        }
        self.count_into_queries();
        Ok(())
    }

    fn end_rendering(&mut self) -> Result<()> {
        self.views = 1;
        self.renderer.end()?;
        if !self.ended.is_empty() {
            self.renderer.finish()?;
            self.finish_queries();
        }
        Ok(())
    }

    fn transfer(&mut self, transfer: &'a Transfer) -> Result<()> {
        self.dispatches.finish()?;
        self.renderer.finish()?;
        self.renderer.note_write(&transfer.destination());
        // SAFETY: the promise of the caller of `CommandBuffer::transfer`.
        unsafe { self.transfers.add(transfer) }
    }

    /// Keeps a description of the command that gave up, for the message of a timeout.
    #[cold]
    fn note_stop(&mut self, command: &Command) {
        let pipeline = |point: BindPoint| {
            self.cursor.pipelines[point as usize].map_or("a shader object".into(), Pipeline::describe)
        };
        let place = match command {
            Command::Dispatch(_) => format!("a dispatch of {}", pipeline(BindPoint::Compute)),
            Command::Call(_) | Command::Build(..) => "a transfer, or a build of an acceleration structure".into(),
            Command::Transfer(_) => "a transfer".into(),
            Command::Launch((bound, _)) => format!("a launch of {}", bound.pipeline.describe()),
            _ => format!("a rendering whose last draw used {}", pipeline(BindPoint::Graphics)),
        };
        self.cursor.stopped_in = Some(place);
    }

    #[inline]
    fn draw(&mut self, draw: &Draw<'static>, range: DrawRange) -> Result<()> {
        if let Some(profile) = &mut self.profile {
            profile.draw(self.cursor.pipelines[BindPoint::Graphics as usize], draw.shaders);
        }
        if let Some(checks) = &mut self.checks {
            checks.before_draw(&mut self.renderer, draw, range)?;
        }
        // SAFETY: the application keeps what a submitted command buffer uses alive.
        unsafe { self.renderer.draw(draw, range) }?;
        if let Some(checks) = &mut self.checks {
            checks.after_draw(&mut self.renderer, draw)?;
        }
        Ok(())
    }

    fn draw_indirect(&mut self, draw: &Draw<'static>, indirect: &Indirect) -> Result<()> {
        match *indirect {
            Indirect::Commands {
                commands,
                stride,
                limit,
                count,
            } => {
                for draw_index in 0..count.map_or(limit, |count| read::<u32>(count).min(limit)) {
                    self.engine.check_stop()?;
                    let command = commands.range(u64::from(draw_index) * u64::from(stride), vk::WHOLE_SIZE);
                    if draw.shaders.draw_meshes() {
                        self.draw(draw, DrawRange::of_workgroups(read(command), draw_index))?;
                        continue;
                    }
                    let [count, instances, first, vertex_offset, first_instance] = if draw.indices.is_some() {
                        read(command)
                    } else {
                        let [count, instances, first, first_instance]: [u32; 4] = read(command);
                        [count, instances, first, 0, first_instance]
                    };
                    let vertex_offset = vertex_offset.cast_signed();
                    self.draw(
                        draw,
                        DrawRange {
                            first,
                            count,
                            vertex_offset,
                            first_instance,
                            instances,
                            draw_index,
                        },
                    )?;
                }
                Ok(())
            }
            Indirect::Captured {
                counter,
                offset,
                stride,
                first_instance,
                instances,
            } => {
                let count = read::<u32>(counter)
                    .saturating_sub(offset)
                    .checked_div(stride)
                    .unwrap_or(0);
                self.draw(
                    draw,
                    DrawRange {
                        count,
                        first_instance,
                        instances,
                        ..DrawRange::default()
                    },
                )
            }
        }
    }

    fn dispatch(
        &mut self,
        &Dispatch {
            shader,
            bindings,
            groups,
        }: &Dispatch,
    ) -> Result<()> {
        self.transfers.finish()?;
        self.renderer.finish()?;
        if shader.info().usage.contains(Usage::SIDE_EFFECTS) {
            self.renderer.note_write(&ALL_ADDRESSES);
        }
        let (base, count) = match groups {
            Groups::Direct { base, count } => (base, count),
            Groups::Indirect(counts) => {
                self.dispatches.finish()?;
                ([0; 3], read(counts))
            }
        };
        if let Some(profile) = &mut self.profile {
            profile.dispatch(self.cursor.pipelines[BindPoint::Compute as usize], shader);
        }
        // SAFETY: the application keeps what a submitted command buffer uses alive.
        unsafe { self.dispatches.add(shader, bindings, Grid { base, count }) }?;
        for counters in &self.cursor.counters {
            let invocations = count
                .iter()
                .chain(&shader.info().local_size)
                .fold(1u64, |n, &by| n.wrapping_mul(by.into()));
            counters.add(
                Counter::statistic(vk::QueryPipelineStatisticFlags::COMPUTE_SHADER_INVOCATIONS),
                invocations,
            );
        }
        self.engine.check_stop()
    }

    fn count_into_queries(&mut self) {
        self.renderer.count_into(&self.cursor.counters);
    }

    fn end_query(&mut self, query: Query) -> Result<()> {
        let same = |active: &Query| std::ptr::eq(active.pool, query.pool) && active.index == query.index;
        let (query, counters) = match self.cursor.queries.iter().position(same) {
            Some(index) => (self.cursor.queries.remove(index), self.cursor.counters.remove(index)),
            None => (query, Arc::default()),
        };
        self.count_into_queries();
        self.ended
            .push((query, query.pool.range(query.index, self.views), counters));
        if !self.renderer.is_rendering() {
            self.finish()?;
            self.finish_queries();
        }
        Ok(())
    }

    fn finish_queries(&mut self) {
        if !self.ended.is_empty() {
            for (query, range, counters) in self.ended.drain(..) {
                (query.pool).finish(range, &counters, query.stream, &mut self.cursor.timestamps);
            }
            self.engine.wake_waiters();
        }
    }
}
