//! The frames of one worker; see [`compiler::ir::tracing`].
//!
//! All frames of a launch have one size, and are numbered. Their variables lie in an array apart from their control
//! parts. So an index that is out of bounds, or a payload that is taken for a larger one, reaches only other variables.

use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

use ash::vk;
use bytemuck::{Pod, Zeroable};
use compiler::ir::tracing::Control;
use pipeline::tracing::{FRAME_MARGIN, FrameArray};

use crate::{Error, Result};

/// The most bytes of frames that one worker has.
const MAX_MEMORY: usize = 256 << 20;
/// The frames that are added at once, as a fraction of those that there are.
const GROWTH_DIVISOR: usize = 2;

#[repr(C, align(64))]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Line([u8; 64]);

/// The most bytes that any shader of a launch has in each part.
#[derive(Clone, Copy, Default)]
pub(super) struct FrameSizes {
    control: usize,
    variables: usize,
    payload: usize,
}

impl FrameSizes {
    /// Makes room for a shader.
    pub fn include(&mut self, control: usize, variables: usize, payload: usize) {
        // With an odd number of cache lines, the same line of different frames falls into different sets of the cache.
        let in_lines = |bytes: usize| (bytes.div_ceil(size_of::<Line>()) | 1) * size_of::<Line>();
        self.control = self.control.max(in_lines(control));
        // Lanes that are off store around the start of frame 0, and must not reach the next.
        let variables = variables.max(FRAME_MARGIN / 2);
        self.variables = self.variables.max(in_lines(variables));
        self.payload = self.payload.max(payload);
    }

    /// The bytes of a frame.
    pub fn bytes(&self) -> usize {
        self.control + self.variables
    }
}

/// The number of a frame.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Frame(NonZeroU32);

impl Frame {
    #[inline]
    fn index(self) -> usize {
        self.0.get() as usize
    }
}

/// A call of a shader, as far as only the scheduler knows it.
#[derive(Clone, Copy, Default)]
pub(super) struct Call {
    /// Its invocation's position in the batch.
    pub invocation: u32,
    pub shader: u32,
    /// The call that goes on when this one ends. There is none for ray generation, or where a walk goes on.
    pub caller: Option<Frame>,
    /// The traces that it is within.
    pub depth: u32,
}

pub(super) struct Frames {
    sizes: FrameSizes,
    controls: Vec<Line>,
    variables: Vec<Line>,
    /// One for each frame that there is memory for, as is the next.
    calls: Vec<Call>,
    next_queues: Vec<Option<NonZeroU32>>,
    /// The frames below this have been used in this batch.
    used: NonZeroU32,
    free: Vec<Frame>,
}

impl Frames {
    pub fn new(sizes: FrameSizes) -> Self {
        Self {
            sizes,
            controls: Vec::new(),
            variables: Vec::new(),
            calls: Vec::new(),
            next_queues: Vec::new(),
            used: NonZeroU32::MIN,
            free: Vec::new(),
        }
    }

    /// Frees all frames, so that the next ones lie side by side.
    pub fn clear(&mut self) {
        self.used = NonZeroU32::MIN;
        self.free.clear();
    }

    /// A frame for a call. Its memory holds anything.
    #[inline(always)]
    pub fn allocate(&mut self, call: Call) -> Result<Frame> {
        let frame = self.free.pop().unwrap_or_else(|| {
            let frame = Frame(self.used);
            self.used = self.used.saturating_add(1);
            frame
        });
        if frame.index() >= self.calls.len() {
            self.grow()?;
        }
        self.calls[frame.index()] = call;
        Ok(frame)
    }

    #[inline]
    pub fn free(&mut self, frame: Frame) {
        self.free.push(frame);
    }

    #[cold]
    fn grow(&mut self) -> Result<()> {
        let needed = self.used.get() as usize;
        let count = (needed + needed / GROWTH_DIVISOR).min(MAX_MEMORY / self.sizes.bytes());
        if count < needed {
            return Err(Error::new(
                vk::Result::ERROR_OUT_OF_HOST_MEMORY,
                format!(
                    "the calls of ray tracing shaders nest too deep for {} MiB of stack",
                    MAX_MEMORY >> 20
                ),
            ));
        }
        resize(&mut self.controls, count * self.sizes.control)?;
        resize(&mut self.variables, count * self.sizes.variables + self.sizes.payload)?;
        self.calls.resize(count, Call::default());
        self.next_queues.resize(count, None);
        Ok(())
    }

    #[inline]
    pub fn call(&self, frame: Frame) -> Call {
        self.calls[frame.index()]
    }

    /// The queue in which a call that waits goes on, unless it has nothing left to do.
    #[inline]
    pub fn next_queue(&mut self, frame: Frame) -> &mut Option<NonZeroU32> {
        &mut self.next_queues[frame.index()]
    }

    /// Fills the cache lines with zeros that hold the first `bytes` of a frame's variables.
    #[inline(always)]
    pub fn clear_variables(&mut self, frame: Frame, bytes: u32) {
        let first = (FRAME_MARGIN + self.variables_offset(frame) as usize) / size_of::<Line>();
        match (bytes as usize).div_ceil(size_of::<Line>()) {
            0 => {}
            1 => self.variables[first] = Line::zeroed(),
            lines => self.variables[first..][..lines].fill(Line::zeroed()),
        }
    }

    /// Where a frame's variables start among those of all.
    #[inline]
    pub fn variables_offset(&self, frame: Frame) -> u32 {
        (frame.index() * self.sizes.variables) as u32
    }

    /// The first `bytes` of a frame's variables.
    #[inline]
    pub fn variables(&mut self, frame: Frame, bytes: u32) -> &mut [u8] {
        let start = FRAME_MARGIN + self.variables_offset(frame) as usize;
        &mut bytemuck::cast_slice_mut(&mut self.variables)[start..][..bytes as usize]
    }

    #[inline]
    fn control_range(&self, frame: Frame) -> std::ops::Range<usize> {
        let start = FRAME_MARGIN + frame.index() * self.sizes.control;
        start..start + size_of::<Control>()
    }

    /// The control parts and the variables, as a routine takes them. They stay there until the next frame is allocated.
    pub fn arrays(&mut self) -> [FrameArray; 2] {
        let array = |lines: &mut Vec<Line>, stride: usize| FrameArray {
            start: lines.as_mut_ptr().cast::<u8>().wrapping_add(FRAME_MARGIN),
            stride: stride as u32,
        };
        [
            array(&mut self.controls, self.sizes.control),
            array(&mut self.variables, self.sizes.variables),
        ]
    }
}

/// Gives an array room for `bytes` between its margins.
fn resize(lines: &mut Vec<Line>, bytes: usize) -> Result<()> {
    let length = (bytes + 2 * FRAME_MARGIN).div_ceil(size_of::<Line>());
    lines.try_reserve_exact(length - lines.len()).map_err(|_| {
        let reason = format!("no {bytes} bytes for the stack of ray tracing shaders");
        Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, reason)
    })?;
    lines.resize(length, Line::zeroed());
    Ok(())
}

impl Index<Frame> for Frames {
    type Output = Control;

    #[inline]
    fn index(&self, frame: Frame) -> &Control {
        bytemuck::from_bytes(&bytemuck::cast_slice(&self.controls)[self.control_range(frame)])
    }
}

impl IndexMut<Frame> for Frames {
    #[inline]
    fn index_mut(&mut self, frame: Frame) -> &mut Control {
        let range = self.control_range(frame);
        bytemuck::from_bytes_mut(&mut bytemuck::cast_slice_mut(&mut self.controls)[range])
    }
}
