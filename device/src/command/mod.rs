//! Command buffers.

mod cost;

use std::sync::Arc;

use ash::vk;
use pipeline::descriptor::Bindings;

pub use self::cost::Cost;
use crate::sync::Point;
use crate::{Device, Error, Result};

/// The commands of a command buffer that has been ended.
pub struct Recording {}

impl Recording {
    pub(crate) fn cost(&self) -> Cost {
        todo!()
    }
}

#[derive(Default)]
pub(crate) struct Cursor {}

impl Cursor {
    pub fn run(&mut self, _: &Arc<Device>, _: &[Arc<Recording>]) -> Result<Option<Point>> {
        todo!()
    }
}

/// A command buffer.
pub struct CommandBuffer {
    /// The addresses of the bound descriptor buffers.
    pub descriptor_buffers: Vec<u64>,
}

#[allow(unused_variables)]
impl CommandBuffer {
    /// Records a command that runs outside rendering, such as a transfer. An error from it loses the device.
    pub fn record(&mut self, cost: Cost, command: impl Fn(&Device) -> Result<()> + Send + Sync + 'static) {
        todo!()
    }

    /// Notes that a command could not be recorded, which makes `vkEndCommandBuffer` fail.
    pub fn fail(&mut self, error: Error) {
        todo!()
    }

    /// What later draws or dispatches get. Earlier ones keep a snapshot of the pointers, not of what they point to.
    pub fn bindings_mut(&mut self, bind_point: vk::PipelineBindPoint) -> &mut Bindings {
        todo!()
    }

    /// A copy of the items, aligned to 16, that stays where it is until the recording is reset and has finished.
    pub fn store<T: Copy>(&mut self, items: &[T]) -> *mut T {
        todo!()
    }

    /// Keeps an object alive for as long as the recording.
    pub fn keep(&mut self, object: Arc<impl Send + Sync + 'static>) {
        todo!()
    }
}
