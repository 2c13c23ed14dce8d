//! The way from a probe in a running shader to the sanitizer on the host.
//!
//! A probe stores each of its words as a row of lanes, and makes one call for all the lanes that have something to tell.

use std::mem::offset_of;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use compiler::Shader;
use compiler::ir::probe::{Check, INVOCATION_WORDS};
use compiler::ir::{Inst, ShaderStage};
use reactor::{Bool, Int, Long, Var, if_cold, if_then, lanes};

use super::context::Context;
use super::emitter::Emitter;
use super::memory::MARGIN;
use crate::descriptor::Bindings;

/// The command that shaders run for.
pub struct Origin {
    /// How reports refer to its pipeline.
    pub pipeline: String,
    /// Its shaders, by stage.
    pub shaders: [Option<Arc<Shader>>; ShaderStage::COUNT],
}

/// What some lanes tell at one probe.
pub struct Event<'a> {
    pub origin: &'a Origin,
    pub shader: &'a Shader,
    /// An index into `Program::probes`.
    pub probe: u32,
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
}

/// The sanitizer of one worker.
pub trait Inspector: Send {
    /// Takes note of an event. For [`Check::Address`] it gives a bit for each lane whose address it refuses.
    fn inspect(&mut self, event: &Event) -> u64;

    /// Every invocation of the current workgroup has ended.
    fn end_workgroup(&mut self, origin: &Origin, shader: &Shader);
}

/// The constants of a call of [`inspect`].
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Call {
    probe: u32,
    stage: u8,
    width: u8,
    rows: u16,
}

/// Stands for the end of a workgroup.
const END: u32 = u32::MAX;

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
    let Call { probe, stage, width, rows: count } = bytemuck::cast(call);
    let width = usize::from(width);
    // SAFETY: the caller's duty.
    let (origin, rows) = unsafe { (origin.as_ref(), std::slice::from_raw_parts(rows, usize::from(count) * width)) };
    let (Some(inspector), Some(origin)) = (&mut context.inspector, origin) else { return 0 };
    let tell = || match origin.shaders[usize::from(stage)].as_deref() {
        Some(shader) if probe != END => {
            inspector.inspect(&Event { origin, shader, probe, lanes, helpers, width, rows })
        }
        Some(shader) => {
            inspector.end_workgroup(origin, shader);
            0
        }
        None => 0,
    };
    // A panic cannot unwind through generated code.
    catch_unwind(AssertUnwindSafe(tell)).unwrap_or(lanes)
}

impl Emitter<'_> {
    fn tell(&mut self, probe: u32, words: &[Int], mask: Bool) -> Long {
        let (rows, stage) = (self.staging(), self.prologue.shader.info().stage as u8);
        words.iter().enumerate().for_each(|(row, &word)| rows.at(row * 4 * lanes()).consecutive().store(word));
        let call: u64 = bytemuck::cast(Call { probe, stage, width: lanes() as u8, rows: words.len() as u16 });
        let origin = self.prologue.sets.bindings.at(offset_of!(Bindings, origin)).constant().load();
        let helpers = self.helpers.map_or(Bool::from(false), Var::get);
        let args = [self.prologue.context, origin, call.into(), rows, mask.to_mask(), helpers.to_mask()];
        self.call_helper(offset_of!(Context, inspect), &args)
    }

    pub(super) fn probe(&mut self, inst: &Inst, index: u32) {
        let mask = self.mask & self.get(inst.args[0]).bool();
        let words: Vec<Int> = inst.args[1..].iter().map(|&arg| self.get(arg).int()).collect();
        match self.program.probes[index as usize].check {
            Check::Address(_) => {
                let refused = Bool::from_mask(self.tell(index, &words, mask));
                // The first margin of scratch memory is there to take accesses that are out of bounds.
                let harmless = self.prologue.scratch + MARGIN / 2;
                harmless.at(0).store(Long::from(0));
                let address = Long::join(words[INVOCATION_WORDS], words[INVOCATION_WORDS + 1]);
                self.set(inst.results[0], refused.select(harmless, address).into());
            }
            Check::Shared(_) | Check::Barrier | Check::SubgroupBarrier => {
                if_then(mask.any(), || _ = self.tell(index, &words, mask));
            }
            _ => if_cold(mask.any(), || _ = self.tell(index, &words, mask)),
        }
    }

    /// Tells the sanitizer, if it is on, that the workgroup has ended.
    pub(super) fn end_workgroup(&mut self) {
        if !self.program.probes.is_empty() {
            self.tell(END, &[], false.into());
        }
    }
}
