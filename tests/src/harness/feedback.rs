//! Transform feedback.

use ash::{ext::transform_feedback, vk};

use super::{Buffer, Cmd, Gpu};

impl Gpu {
    /// A buffer of `words` zeros, for captured vertices or for a counter of them.
    pub fn feedback_buffer(&self, words: usize) -> Buffer<'_> {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::TRANSFORM_FEEDBACK_BUFFER_EXT | Usage::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT;
        let buffer = self.buffer_with(4 * words, usage);
        buffer.write(&vec![0u32; words]);
        buffer
    }

    /// Captures the vertices of `draws` in `buffers`. The first buffer starts at `counter`, which is then updated.
    pub fn capture(&self, cmd: &Cmd<'_>, buffers: &[Buffer<'_>], counter: Option<Buffer<'_>>, draws: impl FnOnce()) {
        let feedback = self.extension(transform_feedback::Device::new);
        let feedback = feedback.fp();
        let counters = Vec::from_iter(counter.map(|counter| counter.handle));
        // SAFETY: recording, and each list has the length that is given.
        unsafe {
            for (index, buffer) in (0..).zip(buffers) {
                (feedback.cmd_bind_transform_feedback_buffers_ext)(
                    cmd.raw,
                    index,
                    1,
                    &buffer.handle,
                    &0,
                    &vk::WHOLE_SIZE,
                );
            }
            (feedback.cmd_begin_transform_feedback_ext)(cmd.raw, 0, counters.len() as u32, counters.as_ptr(), &0);
            draws();
            (feedback.cmd_end_transform_feedback_ext)(cmd.raw, 0, counters.len() as u32, counters.as_ptr(), &0);
        }
    }
}
