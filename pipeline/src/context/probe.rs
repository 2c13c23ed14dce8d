//! What the probes of a running shader tell the sanitizer on the host.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use compiler::Shader;
use compiler::ir::ShaderStage;
use compiler::ir::probe::{Check, INVOCATION_WORDS};

use super::Context;
use crate::sampler::ImageDescriptor;

/// The command that shaders run for.
pub struct Origin {
    /// How reports refer to its pipeline.
    pub pipeline: String,
    /// Its shaders, by stage.
    pub shaders: [Option<Arc<Shader>>; ShaderStage::COUNT],
    /// Its fragment shader has given an alpha below 1 since this was last cleared.
    pub was_translucent: AtomicBool,
}

/// What some lanes tell at one probe.
pub struct Event<'a> {
    pub origin: &'a Origin,
    pub shader: &'a Shader,
    /// An index into `Program::probes`.
    pub probe: u32,
    check: Check,
    lanes: u64,
    helpers: u64,
    width: usize,
    rows: &'a [u32],
}

impl Event<'_> {
    /// The lanes that tell.
    #[inline]
    pub fn lanes(&self) -> impl Iterator<Item = usize> {
        (0..self.width).filter(|lane| self.lanes >> lane & 1 != 0)
    }

    /// Whether a lane is a helper invocation, whose accesses may be arbitrary.
    pub fn is_helper(&self, lane: usize) -> bool {
        self.helpers >> lane & 1 != 0
    }

    /// One of the words that identify a lane's invocation.
    #[inline]
    pub fn invocation(&self, lane: usize, word: usize) -> u32 {
        self.rows[word * self.width + lane]
    }

    /// One of a lane's details.
    #[inline]
    pub fn detail(&self, lane: usize, index: usize) -> u32 {
        self.rows[(INVOCATION_WORDS + index) * self.width + lane]
    }

    /// The address whose halves are a lane's details from `index` on.
    #[inline]
    pub fn address(&self, lane: usize, index: usize) -> u64 {
        u64::from(self.detail(lane, index + 1)) << 32 | u64::from(self.detail(lane, index))
    }

    /// The descriptor that a lane names. `None` unless the lane tells of an image.
    pub fn image(&self, lane: usize) -> Option<ImageDescriptor> {
        let tells = self.lanes >> lane & 1 != 0 && matches!(self.check, Check::Image { .. });
        // SAFETY: generated code has put the address of a bound descriptor there, or that of zeros.
        tells.then(|| unsafe { (self.address(lane, 2) as *const ImageDescriptor).read_unaligned() })
    }
}

/// The sanitizer of one worker.
pub trait Inspector: Send {
    /// Takes note of an event. For a check of addresses it gives a bit for each lane whose address it refuses.
    fn inspect(&mut self, event: &Event) -> u64;

    /// Every invocation of the current workgroup has ended.
    fn end_workgroup(&mut self, origin: &Origin, shader: &Shader);

    /// Says what the sanitizer keeps for the dispatch whose workgroups run next, or that those have ended.
    fn set_dispatch(&mut self, dispatch: Option<Arc<dyn Any + Send + Sync>>);
}

/// The constants of a call of [`inspect`].
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Call {
    pub probe: u32,
    pub stage: u8,
    pub width: u8,
    pub rows: u16,
}

/// Stands for the end of a workgroup.
pub(crate) const END: u32 = u32::MAX;

/// # Safety
/// `origin` must be null or valid, and `rows` must lead to the rows that the [`Call`] in `call` describes.
pub(super) unsafe extern "C" fn inspect(
    context: &mut Context,
    origin: *const Origin,
    call: u64,
    rows: *const u32,
    lanes: u64,
    helpers: u64,
) -> u64 {
    let Call {
        probe,
        stage,
        width,
        rows: count,
    } = bytemuck::cast(call);
    let width = usize::from(width);
    // SAFETY: the caller's duty.
    let (origin, rows) = unsafe {
        (
            origin.as_ref(),
            std::slice::from_raw_parts(rows, usize::from(count) * width),
        )
    };
    let (Some(inspector), Some(origin)) = (&mut context.inspector, origin) else {
        return 0;
    };
    let tell = || match origin.shaders[usize::from(stage)].as_deref() {
        Some(shader) if probe != END => inspector.inspect(&Event {
            origin,
            shader,
            probe,
            check: shader.program().probes[probe as usize].check,
            lanes,
            helpers,
            width,
            rows,
        }),
        Some(shader) => {
            inspector.end_workgroup(origin, shader);
            0
        }
        None => 0,
    };
    // A panic cannot unwind through generated code.
    catch_unwind(AssertUnwindSafe(tell)).unwrap_or(lanes)
}
