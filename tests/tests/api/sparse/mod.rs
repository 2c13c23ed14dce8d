//! Sparse resources. What has no memory must read as zero, and stay so whatever is written to it.

mod buffers;
mod images;
mod queue;
mod shaders;

use swiftlet_tests::*;

/// The bytes in a block.
const BLOCK: u64 = 64 << 10;

/// New memory of some blocks.
fn memory(gpu: &Gpu, blocks: u64) -> vk::DeviceMemory {
    gpu.allocate(vk::MemoryRequirements {
        size: blocks * BLOCK,
        alignment: BLOCK,
        memory_type_bits: u32::MAX,
    })
}

/// Binds `count` blocks from `first` on to those from `source` on in `memory`.
fn blocks(first: u64, count: u64, memory: vk::DeviceMemory, source: u64) -> vk::SparseMemoryBind {
    vk::SparseMemoryBind::default()
        .resource_offset(first * BLOCK)
        .size(count * BLOCK)
        .memory(memory)
        .memory_offset(source * BLOCK)
}

/// Submits a batch of binds and waits for it.
fn try_bind(gpu: &Gpu, batch: vk::BindSparseInfo<'_>) -> Result<(), vk::Result> {
    // SAFETY: all that the batch names lasts as long as the `Gpu`.
    unsafe {
        gpu.device.queue_bind_sparse(gpu.queue, &[batch], vk::Fence::null())?;
        gpu.device.queue_wait_idle(gpu.queue)
    }
}

/// A buffer that may be partly resident.
#[derive(Clone, Copy)]
struct SparseBuffer<'g> {
    gpu: &'g Gpu,
    handle: vk::Buffer,
}

impl<'g> SparseBuffer<'g> {
    fn new(gpu: &'g Gpu, blocks: u64) -> Self {
        use vk::{BufferCreateFlags as Flags, BufferUsageFlags as Usage};
        let info = vk::BufferCreateInfo::default()
            .flags(Flags::SPARSE_BINDING | Flags::SPARSE_RESIDENCY | Flags::SPARSE_ALIASED)
            .size(blocks * BLOCK)
            .usage(Usage::from_raw(0x1ff) | Usage::SHADER_DEVICE_ADDRESS | Usage::TRANSFORM_FEEDBACK_BUFFER_EXT);
        // SAFETY: the description outlives the call.
        let handle = unsafe { gpu.device.create_buffer(&info, None) }.unwrap();
        let handle = gpu.own(handle, ash::Device::destroy_buffer);
        Self { gpu, handle }
    }

    fn try_bind(self, binds: &[vk::SparseMemoryBind]) -> Result<(), vk::Result> {
        let lists = [vk::SparseBufferMemoryBindInfo::default()
            .buffer(self.handle)
            .binds(binds)];
        try_bind(self.gpu, vk::BindSparseInfo::default().buffer_binds(&lists))
    }

    fn bind(self, binds: &[vk::SparseMemoryBind]) -> Self {
        self.try_bind(binds).unwrap();
        self
    }

    /// The harness's view of it, for descriptors and commands. It cannot be read or written through that.
    fn as_buffer(self) -> Buffer<'g> {
        let mut buffer = self.gpu.zeroed(4);
        buffer.handle = self.handle;
        buffer
    }

    /// `count` words from a byte offset.
    fn words(self, offset: u64, count: usize) -> Vec<u32> {
        let copy = self.gpu.buffer(&vec![!0u32; count]);
        let region = vk::BufferCopy::default().src_offset(offset).size(copy.size as u64);
        // SAFETY: recording, and the region is within both buffers.
        (self.gpu).submit(|cmd| unsafe { cmd.device.cmd_copy_buffer(cmd.raw, self.handle, copy.handle, &[region]) });
        copy.read()
    }
}

/// An image that may be partly resident, and has no memory yet.
fn sparse_image<'g>(gpu: &'g Gpu, info: vk::ImageCreateInfo<'static>) -> Image<'g> {
    use vk::ImageCreateFlags as Flags;
    gpu.image_with(info.flags(info.flags | Flags::SPARSE_BINDING | Flags::SPARSE_RESIDENCY | Flags::SPARSE_ALIASED))
}

fn requirements(gpu: &Gpu, image: Image<'_>) -> Vec<vk::SparseImageMemoryRequirements> {
    // SAFETY: the image is alive.
    unsafe { gpu.device.get_image_sparse_memory_requirements(image.handle) }
}

fn axes(extent: vk::Extent3D) -> [u32; 3] {
    [extent.width, extent.height, extent.depth]
}

/// Each place in a box, with x changing fastest.
fn positions([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..width * height * depth).map(move |index| [index % width, index / width % height, index / width / height])
}

fn bind_regions(gpu: &Gpu, image: Image<'_>, binds: &[vk::SparseImageMemoryBind]) -> Result<(), vk::Result> {
    let lists = [vk::SparseImageMemoryBindInfo::default()
        .image(image.handle)
        .binds(binds)];
    try_bind(gpu, vk::BindSparseInfo::default().image_binds(&lists))
}

fn bind_opaque(gpu: &Gpu, image: Image<'_>, binds: &[vk::SparseMemoryBind]) {
    let lists = [vk::SparseImageOpaqueMemoryBindInfo::default()
        .image(image.handle)
        .binds(binds)];
    try_bind(gpu, vk::BindSparseInfo::default().image_opaque_binds(&lists)).unwrap();
}

/// A box of texels in the first level and layer of a colour image.
fn region(start: [u32; 3], [width, height, depth]: [u32; 3], memory: vk::DeviceMemory) -> vk::SparseImageMemoryBind {
    let [x, y, z] = start.map(u32::cast_signed);
    vk::SparseImageMemoryBind::default()
        .subresource(vk::ImageSubresource::default().aspect_mask(vk::ImageAspectFlags::COLOR))
        .offset(vk::Offset3D { x, y, z })
        .extent(vk::Extent3D { width, height, depth })
        .memory(memory)
}

/// Whether [`chequered`] gives a texel memory: in the first block, in every other from there, and in every other tail.
fn has_memory(aspect: &vk::SparseImageMemoryRequirements, level: u32, layer: u32, texel: [u32; 3]) -> bool {
    if level >= aspect.image_mip_tail_first_lod {
        return layer.is_multiple_of(2);
    }
    let shape = axes(aspect.format_properties.image_granularity);
    let steps: u32 = (0..3).map(|axis| texel[axis] / shape[axis]).sum();
    (steps + level + layer).is_multiple_of(2)
}

/// An image of which about half has memory.
fn chequered<'g>(gpu: &'g Gpu, info: vk::ImageCreateInfo<'static>) -> Image<'g> {
    let image = sparse_image(gpu, info);
    for aspect in requirements(gpu, image) {
        for layer in 0..info.array_layers {
            for level in 0..aspect.image_mip_tail_first_lod {
                bind_chequered_level(gpu, image, &aspect, level, layer);
            }
            let count = aspect.image_mip_tail_size / BLOCK;
            if count > 0 && has_memory(&aspect, info.mip_levels, layer, [0; 3]) {
                let offset = aspect.image_mip_tail_offset + u64::from(layer) * aspect.image_mip_tail_stride;
                bind_opaque(gpu, image, &[blocks(offset / BLOCK, count, memory(gpu, count), 0)]);
            }
        }
    }
    image
}

fn bind_chequered_level(
    gpu: &Gpu,
    image: Image<'_>,
    aspect: &vk::SparseImageMemoryRequirements,
    level: u32,
    layer: u32,
) {
    let subresource = vk::ImageSubresource {
        aspect_mask: aspect.format_properties.aspect_mask,
        mip_level: level,
        array_layer: layer,
    };
    let shape = axes(aspect.format_properties.image_granularity);
    let size = axes(image.region(subresource.aspect_mask, level).image_extent);
    for block in positions([0, 1, 2].map(|axis| size[axis].div_ceil(shape[axis]))) {
        let start = [0, 1, 2].map(|axis| block[axis] * shape[axis]);
        if has_memory(aspect, level, layer, start) {
            let extent = [0, 1, 2].map(|axis| shape[axis].min(size[axis] - start[axis]));
            let bind = region(start, extent, memory(gpu, 1)).subresource(subresource);
            bind_regions(gpu, image, &[bind]).unwrap();
        }
    }
}

/// Whether each texel of one level of a [`chequered`] image has memory, layer after layer.
fn residency(gpu: &Gpu, image: Image<'_>, aspect: usize, level: u32) -> Vec<bool> {
    let aspect = requirements(gpu, image)[aspect];
    let size = axes(image.region(image.aspects(), level).image_extent);
    let of_layer = |layer| positions(size).map(move |texel| has_memory(&aspect, level, layer, texel));
    (0..image.info.array_layers).flat_map(of_layer).collect()
}

/// `value` for each texel of the first level that has memory, and zero for the others.
fn where_resident<T: Copy + Default>(gpu: &Gpu, image: Image<'_>, value: T) -> Vec<T> {
    let texel = |is_resident| if is_resident { value } else { T::default() };
    residency(gpu, image, 0, 0).into_iter().map(texel).collect()
}
