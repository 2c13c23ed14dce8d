//! Recording the commands that trace rays with a pipeline.

use super::recording::Command;
use super::{CommandBuffer, Cost};
use crate::Error;
use crate::stages::BindPoint;
use crate::tracing::{Bound, Launch};

/// The arguments of a launch, or where they are when it executes.
#[derive(Clone, Copy)]
pub enum LaunchArguments {
    /// All are known.
    Direct(Launch),
    /// Its size is at this address.
    IndirectSize(Launch, u64),
    /// All are at this address.
    Indirect(u64),
}

impl LaunchArguments {
    /// # Safety
    /// An address among them must be readable.
    pub(super) unsafe fn read(self) -> Launch {
        match self {
            Self::Direct(launch) => launch,
            Self::IndirectSize(launch, address) => Launch {
                // SAFETY: the caller's promise.
                size: unsafe { (address as *const [u32; 3]).read_unaligned() },
                ..launch
            },
            Self::Indirect(address) => {
                let mut launch = Launch::default();
                // The padding need not be in the buffer.
                let bytes = &mut bytemuck::bytes_of_mut(&mut launch)[..std::mem::offset_of!(Launch, padding)];
                // SAFETY: the caller's promise.
                bytes.copy_from_slice(unsafe { std::slice::from_raw_parts(address as *const u8, bytes.len()) });
                launch
            }
        }
    }
}

impl CommandBuffer {
    /// Sets the size of the stack, for ray tracing pipelines that leave it to a command.
    pub fn set_stack_size(&mut self, bytes: u32) {
        self.bound.stack_size = bytes;
    }

    /// Records a launch of the bound ray tracing pipeline.
    ///
    /// # Safety
    /// All that the arguments lead to must be alive whenever the commands execute.
    pub unsafe fn trace_rays(&mut self, arguments: LaunchArguments) {
        let Some(pipeline) = self.bound.tracing else {
            return self.fail(Error::invalid("rays are traced with no ray tracing pipeline bound"));
        };
        if let LaunchArguments::IndirectSize(_, 0) | LaunchArguments::Indirect(0) = arguments {
            return self.fail(Error::invalid("the arguments for tracing rays are at address 0"));
        }
        let state = &mut self.bound.bindings[BindPoint::Tracing as usize];
        let bound = Bound {
            pipeline,
            // SAFETY: the state is this recording's, and the snapshot goes into a command.
            bindings: unsafe { self.recording.bindings(state) },
            stack_size: self.bound.stack_size,
        };
        // SAFETY: it goes into a command or the bound state.
        let launch = unsafe { self.recording.store((bound, arguments)) };
        self.recording.push(Cost::UNKNOWN, Command::Launch(launch));
    }
}
