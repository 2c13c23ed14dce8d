//! Executing recorded commands.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use bytemuck::Pod;

use super::Indirect;
use super::recording::{Command, Dispatch, Groups, Query, Recording};
use super::stand_ins::StandIns;
use crate::buffer::BufferRange;
use crate::pipelines::Pipeline;
use crate::render::{Pass, Workspaces};
use crate::stages::BindPoint;
use crate::state::{Counter, Counters, Draw, DrawRange};
use crate::sync::Point;
use crate::{Engine, Error, Result, compute};

/// What lasts while a submission is held up at an event. It must be dropped with the submission's recordings.
#[derive(Default)]
pub(crate) struct Cursor {
    /// Where to go on: the index at each level of nesting, innermost first.
    path: Vec<usize>,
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
        notify: &dyn Fn(),
        recordings: &[Arc<Recording>],
    ) -> Result<Option<Point>> {
        let mut executor = Executor {
            engine,
            workspaces,
            notify,
            cursor: self,
            pass: None,
            views: 1,
            ended: Vec::new(),
        };
        executor.each(recordings, Executor::recording)
    }
}

struct Executor<'a> {
    engine: &'a Engine,
    workspaces: &'a Workspaces,
    notify: &'a dyn Fn(),
    cursor: &'a mut Cursor,
    pass: Option<Pass<'a>>,
    /// How many queries one takes up: the views of the rendering.
    views: u32,
    /// Queries that have ended within the rendering. They get their results when its draws have run.
    ended: Vec<(Query, Range<usize>, Arc<Counters>)>,
}

/// The value at the start of a range; zero if it does not fit.
fn read<T: Pod>(range: BufferRange) -> T {
    if range.size < size_of::<T>() as u64 {
        return T::zeroed();
    }
    // SAFETY: the application keeps the memory of a buffer alive while commands use it, and the value fits.
    unsafe { range.pointer().cast::<T>().read_unaligned() }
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
        self.each(recording.commands(), |this, command| match command {
            Command::Execute(secondary) => this.engine.check_stop().and_then(|()| this.recording(secondary)),
            // Within a rendering, the event must have been set by an earlier command.
            Command::WaitEvent(event) if this.pass.is_none() && !event.is_reached() => Ok(Some(event.clone())),
            _ => this
                .command(command)
                .inspect_err(|_| this.note_stop(command))
                .map(|()| None),
        })
    }

    #[inline]
    fn command(&mut self, command: &Command) -> Result<()> {
        match *command {
            Command::Draw(..) | Command::DrawIndirect(..) | Command::Dispatch(_) | Command::Clear(_)
                if self.cursor.skip => {}
            Command::Draw(draw, range) => self.draw(draw, range)?,
            Command::DrawIndirect(draw, indirect) => self.draw_indirect(draw, indirect)?,
            Command::Dispatch(dispatch) => self.dispatch(dispatch)?,
            Command::Clear((attachment, rect)) => self.pass()?.clear(attachment, rect)?,
            Command::Call(ref call) => call(self.engine).and_then(|()| self.engine.check_stop())?,
            Command::Pipeline(pipeline) => {
                let (point, _) = pipeline.shaders();
                self.cursor.pipelines[point as usize] = Some(pipeline);
            }
            Command::BeginRendering(rendering) => {
                self.views = rendering.view_mask.count_ones().max(1);
                // A rendering that was never ended must not outlive its stand-ins.
                self.pass = None;
                let substitute = |samples| self.cursor.stand_ins.substitute(self.engine, rendering, samples);
                let substituted = rendering.samples.map(substitute).transpose()?;
                self.pass = Some(Pass::begin(
                    self.engine,
                    self.workspaces,
                    substituted.as_ref().unwrap_or(rendering),
                )?);
                if !self.cursor.counters.is_empty() {
                    self.count_into_queries();
                }
            }
            Command::EndRendering => {
                self.views = 1;
                self.pass.take().map_or(Ok(()), Pass::end)?;
                self.finish_queries();
            }
            Command::BeginCapture(&(mut buffers, counters)) => {
                buffers
                    .iter_mut()
                    .zip(counters)
                    .for_each(|(buffer, counter)| buffer.offset = read::<u32>(counter).into());
                self.pass()?.begin_capture(buffers)?;
            }
            Command::EndCapture(counters) => {
                for (offset, counter) in self.pass()?.end_capture()?.into_iter().zip(counters) {
                    if counter.size >= 4 {
                        // SAFETY: as for `read`.
                        unsafe { counter.pointer().cast::<u32>().write_unaligned(offset as u32) };
                    }
                }
            }
            Command::Barrier | Command::WaitEvent(_) => self.flush()?,
            Command::SetEvent(ref timeline, set) => {
                self.flush()?;
                timeline.set(set.into());
                (self.notify)();
            }
            Command::BeginQuery(query) => {
                self.cursor.queries.push(query);
                self.cursor.counters.push(Arc::default());
                self.count_into_queries();
            }
            Command::EndQuery(query) => self.end_query(query),
            Command::Condition(condition) => {
                self.cursor.skip = condition.is_some_and(|(word, inverted)| (read::<u32>(word) == 0) != inverted);
            }
            Command::Execute(_) => unreachable!("`recording` runs secondary command buffers"),
        }
        Ok(())
    }

    #[inline]
    fn pass(&mut self) -> Result<&mut Pass<'a>> {
        self.pass
            .as_mut()
            .ok_or_else(|| Error::invalid("a drawing command was recorded outside a rendering"))
    }

    fn flush(&mut self) -> Result<()> {
        let Some(pass) = &mut self.pass else { return Ok(()) };
        pass.flush()?;
        self.finish_queries();
        Ok(())
    }

    /// Keeps a description of the command that gave up, for the message of a timeout.
    #[cold]
    fn note_stop(&mut self, command: &Command) {
        let pipeline = |point: BindPoint| {
            self.cursor.pipelines[point as usize].map_or("a shader object".into(), Pipeline::describe)
        };
        let place = match command {
            Command::Dispatch(_) => format!("a dispatch of {}", pipeline(BindPoint::Compute)),
            Command::Call(_) => "a transfer".into(),
            _ => format!("a rendering whose last draw used {}", pipeline(BindPoint::Graphics)),
        };
        self.cursor.stopped_in = Some(place);
    }

    #[inline]
    fn draw(&mut self, draw: &Draw<'static>, range: DrawRange) -> Result<()> {
        // SAFETY: the application keeps what a submitted command buffer uses alive.
        unsafe { self.pass()?.draw(draw, range) }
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
        let (base, count) = match groups {
            Groups::Direct { base, count } => (base, count),
            Groups::Indirect(counts) => ([0; 3], read(counts)),
        };
        // SAFETY: the application keeps what a submitted command buffer uses alive.
        unsafe { compute::dispatch(self.engine, shader, bindings, base, count) }?;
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
        if let Some(pass) = &mut self.pass {
            pass.count_into(&self.cursor.counters);
        }
    }

    fn end_query(&mut self, query: Query) {
        let same = |active: &Query| std::ptr::eq(active.pool, query.pool) && active.index == query.index;
        let (query, counters) = match self.cursor.queries.iter().position(same) {
            Some(index) => (self.cursor.queries.remove(index), self.cursor.counters.remove(index)),
            None => (query, Arc::default()),
        };
        self.count_into_queries();
        self.ended
            .push((query, query.pool.range(query.index, self.views), counters));
        if self.pass.is_none() {
            self.finish_queries();
        }
    }

    fn finish_queries(&mut self) {
        if !self.ended.is_empty() {
            self.ended
                .drain(..)
                .for_each(|(query, range, counters)| query.pool.finish(range, &counters, query.stream));
            self.engine.wake_waiters();
        }
    }
}
