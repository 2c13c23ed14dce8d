//! Tells the sanitizer which resources each command uses, and how. What shaders use, they tell by themselves.

mod draws;

use ash::vk::{self, ImageAspectFlags as Aspect};

use super::generated::Sequences;
use super::recording::{Command, Dispatch, Groups};
use super::{Indirect, LaunchArguments};
use crate::buffer::BufferRange;
use crate::sanitizer::{CommandChecks, Effect, Sanitizer, Use};
use crate::state::{Attachment, Rendering};

const WORD: u64 = size_of::<u32>() as u64;
const TARGET: Use = Use::new("a rendering draws to");
const ARGUMENTS: Use = Use::new("an indirect command reads its arguments from");
const COUNTER: Use = Use::new("transform feedback has its counter in");

/// The checks of one submission.
pub(super) struct Checks<'a> {
    uses: CommandChecks<'a>,
    /// The latest rendering.
    rendering: Option<&'static Rendering>,
    /// The unwritten attachment that the current draw blends with, unless its alpha turns out to be 1.
    blended: Option<&'static Attachment>,
}

/// The attachments of a rendering, each with its aspect and, if that is colour, its index.
fn attachments(rendering: &Rendering) -> impl Iterator<Item = (&Attachment, Aspect, usize)> {
    let colors = (rendering.colors.iter().enumerate()).map(|(index, color)| (color, Aspect::COLOR, index));
    let all = colors.chain([
        (&rendering.depth, Aspect::DEPTH, 0),
        (&rendering.stencil, Aspect::STENCIL, 0),
    ]);
    all.filter_map(|(attachment, aspect, index)| {
        let attachment = attachment.as_ref()?;
        (attachment.view.format().aspects().contains(aspect)).then_some((attachment, aspect, index))
    })
}

impl<'a> Checks<'a> {
    pub fn new(sanitizer: &'a Sanitizer) -> Self {
        Self {
            uses: sanitizer.command_checks(),
            rendering: None,
            blended: None,
        }
    }

    /// Checks a command, but for what [`Self::before_draw`] does. Returns whether it is safe to run.
    #[cold]
    pub fn command(&mut self, command: &Command) -> bool {
        match *command {
            Command::Transfer(transfer) => return transfer.check(&mut self.uses),
            Command::BeginRendering(rendering) => self.begin_rendering(rendering),
            Command::Clear((clear, _)) => self.clear(clear),
            Command::DrawIndirect(_, &Indirect::Captured { counter, .. }) => self.read(COUNTER, counter.range(0, WORD)),
            Command::DrawIndirect(
                _,
                &Indirect::Commands {
                    commands, limit, count, ..
                },
            ) => self.arguments(commands, limit, count),
            Command::Dispatch(&Dispatch {
                groups: Groups::Indirect(counts),
                ..
            }) => self.read(ARGUMENTS, counts.range(0, 3 * WORD)),
            Command::Launch(&(_, LaunchArguments::IndirectSize(_, address) | LaunchArguments::Indirect(address))) => {
                self.read(ARGUMENTS, BufferRange::at(address, 3 * WORD));
            }
            Command::Condition(Some((word, _))) => {
                self.read(Use::new("conditional rendering reads from"), word.range(0, WORD));
            }
            Command::BeginCapture((buffers, counters)) => {
                for (buffer, counter) in buffers.iter().zip(counters) {
                    let range = BufferRange::at(buffer.address, buffer.size);
                    (self.uses).buffer(Use::new("transform feedback writes to"), Effect::Writes, range);
                    self.read(COUNTER, counter.range(0, WORD));
                }
            }
            Command::EndCapture(counters) => {
                for counter in counters {
                    self.uses.buffer(COUNTER, Effect::Writes, counter.range(0, WORD));
                }
            }
            // From these, the host can learn that earlier commands have finished.
            Command::SetEvent(..) | Command::EndQuery(_) => self.uses.settle(),
            _ => {}
        }
        true
    }

    /// Checks where generated commands come from.
    #[cold]
    pub fn sequences(&mut self, sequences: &Sequences) {
        self.arguments(sequences.data, sequences.limit, sequences.count);
    }

    /// The commands so far have finished.
    pub fn settle(&mut self) {
        self.uses.settle();
    }

    fn read(&mut self, how: Use, range: BufferRange) {
        self.uses.buffer(how, Effect::Reads, range);
    }

    fn arguments(&mut self, arguments: BufferRange, limit: u32, count: Option<BufferRange>) {
        // A count may well be zero.
        let is_read = limit > 0 && count.is_none();
        let effect = if is_read { Effect::Reads } else { Effect::Needs };
        self.uses.buffer(ARGUMENTS, effect, arguments);
        self.read(ARGUMENTS, count.unwrap_or_default().range(0, WORD));
    }

    /// To load an attachment is no read, since the draws may well replace all of it.
    fn begin_rendering(&mut self, rendering: &'static Rendering) {
        self.rendering = Some(rendering);
        for (attachment, aspect, _) in attachments(rendering) {
            let is_cleared = attachment.load == vk::AttachmentLoadOp::CLEAR;
            let effect = if is_cleared { Effect::Writes } else { Effect::Needs };
            self.uses.attachment(TARGET, effect, &attachment.view, aspect);
            if let Some((view, _)) = &attachment.resolve {
                (self.uses).attachment(Use::new("a rendering resolves to"), Effect::Writes, view, aspect);
            }
        }
        if let Some(rates) = &rendering.shading_rates {
            let how = Use::new("a rendering reads shading rates from");
            self.uses.attachment(how, Effect::Reads, &rates.view, Aspect::COLOR);
        }
    }

    fn clear(&mut self, clear: &vk::ClearAttachment) {
        for (attachment, aspect, index) in self.rendering.into_iter().flat_map(attachments) {
            let is_named = aspect != Aspect::COLOR || index == clear.color_attachment as usize;
            if is_named && clear.aspect_mask.contains(aspect) {
                self.uses.attachment(TARGET, Effect::Writes, &attachment.view, aspect);
            }
        }
    }
}
