//! Recording and submitting commands.
//!
//! A [`Cmd`] exists only while its command buffer is recording, and the objects passed to it last as long as the
//! `Gpu`. The safety notes here call that "recording".

use std::cell::Cell;

use ash::{prelude::VkResult, vk};
use bytemuck::Pod;

use super::{Buffer, Gpu, Image, Pipeline};

/// A command buffer that is recording.
pub struct Cmd<'g> {
    /// The device, for commands that have no helper.
    pub device: &'g ash::Device,
    /// The command buffer.
    pub raw: vk::CommandBuffer,
    layout: Cell<vk::PipelineLayout>,
}

impl Gpu {
    /// Records commands, submits them and waits until the host can see their results.
    pub fn submit(&self, record: impl FnOnce(&Cmd<'_>)) {
        self.try_submit(record).expect("running a submission");
    }

    /// Like [`Gpu::submit`], but returns the driver's error.
    pub fn try_submit(&self, record: impl FnOnce(&Cmd<'_>)) -> VkResult<()> {
        let device = &self.device;
        let buffers = [self.command_buffer];
        let once = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the command buffer is idle, since every submission is waited for.
        unsafe { device.begin_command_buffer(buffers[0], &once) }?;
        let cmd = Cmd::new(self, buffers[0]);
        record(&cmd);
        cmd.barrier();
        // SAFETY: the command buffer is recording and the fence is unsignalled.
        unsafe {
            device.end_command_buffer(cmd.raw)?;
            device.queue_submit(
                self.queue,
                &[vk::SubmitInfo::default().command_buffers(&buffers)],
                self.fence,
            )?;
            device.wait_for_fences(&[self.fence], true, u64::MAX)?;
            device.reset_fences(&[self.fence])
        }
    }
}

const ALL_COMMANDS: vk::PipelineStageFlags = vk::PipelineStageFlags::ALL_COMMANDS;
const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

impl<'g> Cmd<'g> {
    /// Wraps a command buffer that the caller has begun, and ends only after the last use of the result.
    pub fn new(gpu: &'g Gpu, raw: vk::CommandBuffer) -> Self {
        Self {
            device: &gpu.device,
            raw,
            layout: Cell::default(),
        }
    }

    /// Binds a pipeline and any descriptor set of it, with dynamic offsets of zero.
    pub fn bind(&self, pipeline: Pipeline) -> &Self {
        // SAFETY: recording.
        unsafe {
            self.device
                .cmd_bind_pipeline(self.raw, pipeline.bind_point, pipeline.handle)
        };
        if pipeline.bindings.layout == vk::PipelineLayout::null() {
            return self;
        }
        self.bind_set(pipeline, &vec![0; pipeline.bindings.dynamic_offsets])
    }

    /// Binds only the pipeline's descriptor set.
    pub fn bind_set(&self, pipeline: Pipeline, dynamic_offsets: &[u32]) -> &Self {
        let Pipeline {
            bind_point, bindings, ..
        } = pipeline;
        self.layout.set(bindings.layout);
        // SAFETY: recording; the set was made for this layout.
        unsafe {
            self.device.cmd_bind_descriptor_sets(
                self.raw,
                bind_point,
                bindings.layout,
                0,
                &[bindings.set],
                dynamic_offsets,
            )
        };
        self
    }

    /// Sets the push constants of the pipeline bound last.
    pub fn push<T: Pod>(&self, data: &[T]) -> &Self {
        let bytes = bytemuck::cast_slice(data);
        // SAFETY: recording; every layout has push constants for all stages.
        unsafe {
            self.device
                .cmd_push_constants(self.raw, self.layout.get(), vk::ShaderStageFlags::ALL, 0, bytes)
        };
        self
    }

    /// Binds vertex buffers, from binding 0.
    pub fn vertices(&self, buffers: &[Buffer<'_>]) -> &Self {
        let handles: Vec<_> = buffers.iter().map(|buffer| buffer.handle).collect();
        // SAFETY: recording.
        unsafe {
            self.device
                .cmd_bind_vertex_buffers(self.raw, 0, &handles, &vec![0; handles.len()])
        };
        self
    }

    /// Binds an index buffer.
    pub fn indices(&self, buffer: Buffer<'_>, kind: vk::IndexType) -> &Self {
        // SAFETY: recording.
        unsafe { self.device.cmd_bind_index_buffer(self.raw, buffer.handle, 0, kind) };
        self
    }

    /// Draws, from vertex and instance 0.
    pub fn draw(&self, vertices: u32, instances: u32) {
        // SAFETY: recording.
        unsafe { self.device.cmd_draw(self.raw, vertices, instances, 0, 0) };
    }

    /// Draws, from index and instance 0.
    pub fn draw_indexed(&self, indices: u32, instances: u32) {
        // SAFETY: recording.
        unsafe { self.device.cmd_draw_indexed(self.raw, indices, instances, 0, 0, 0) };
    }

    /// Dispatches workgroups.
    pub fn dispatch(&self, [x, y, z]: [u32; 3]) {
        // SAFETY: recording.
        unsafe { self.device.cmd_dispatch(self.raw, x, y, z) };
    }

    /// Copies from a buffer to an image.
    pub fn upload(&self, from: Buffer<'_>, to: Image<'_>, region: vk::BufferImageCopy) {
        // SAFETY: recording.
        unsafe {
            self.device
                .cmd_copy_buffer_to_image(self.raw, from.handle, to.handle, GENERAL, &[region])
        };
    }

    /// Copies from an image to a buffer.
    pub fn download(&self, from: Image<'_>, to: Buffer<'_>, region: vk::BufferImageCopy) {
        // SAFETY: recording.
        unsafe {
            self.device
                .cmd_copy_image_to_buffer(self.raw, from.handle, GENERAL, to.handle, &[region])
        };
    }

    /// Makes every earlier write visible to all later commands and to the host.
    pub fn barrier(&self) {
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        let after = ALL_COMMANDS | vk::PipelineStageFlags::HOST;
        let flags = vk::DependencyFlags::empty();
        // SAFETY: recording.
        unsafe {
            self.device
                .cmd_pipeline_barrier(self.raw, ALL_COMMANDS, after, flags, &[barrier], &[], &[])
        };
    }

    /// Changes the layout of an image.
    pub fn transition(
        &self,
        image: vk::Image,
        range: vk::ImageSubresourceRange,
        from: vk::ImageLayout,
        to: vk::ImageLayout,
    ) {
        let barrier = vk::ImageMemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
            .old_layout(from)
            .new_layout(to)
            .image(image)
            .subresource_range(range);
        let flags = vk::DependencyFlags::empty();
        // SAFETY: recording.
        unsafe {
            self.device
                .cmd_pipeline_barrier(self.raw, ALL_COMMANDS, ALL_COMMANDS, flags, &[], &[], &[barrier])
        };
    }
}
