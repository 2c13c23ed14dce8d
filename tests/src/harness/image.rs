//! Images in the `GENERAL` layout, their views, and samplers.

use ash::vk;
use bytemuck::Pod;

use super::{Binding, Buffer, Gpu};

/// An image in memory of its own, with one view.
#[derive(Clone, Copy)]
pub struct Image<'g> {
    gpu: &'g Gpu,
    /// The image.
    pub handle: vk::Image,
    /// A view of all of it, unless changed by [`Image::viewed`].
    pub view: vk::ImageView,
    /// What it was created with.
    pub info: vk::ImageCreateInfo<'static>,
}

/// Describes a 2D image with one level, layer and sample. An empty usage stands for all that the format supports.
pub fn image_info(format: vk::Format, width: u32, height: u32) -> vk::ImageCreateInfo<'static> {
    vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(format)
        .extent(vk::Extent3D {
            width,
            height,
            depth: 1,
        })
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
}

/// Describes a sampler that uses `filter` within and between all levels, and `address` on every axis.
pub fn sampler_info(filter: vk::Filter, address: vk::SamplerAddressMode) -> vk::SamplerCreateInfo<'static> {
    vk::SamplerCreateInfo::default()
        .mag_filter(filter)
        .min_filter(filter)
        .mipmap_mode(vk::SamplerMipmapMode::from_raw(filter.as_raw()))
        .address_mode_u(address)
        .address_mode_v(address)
        .address_mode_w(address)
        .max_lod(vk::LOD_CLAMP_NONE)
}

impl Gpu {
    /// A plain 2D image.
    pub fn image(&self, format: vk::Format, width: u32, height: u32) -> Image<'_> {
        self.image_with(image_info(format, width, height))
    }

    /// An image made from an [`image_info`]. A sparse one gets no memory.
    pub fn image_with(&self, info: vk::ImageCreateInfo<'static>) -> Image<'_> {
        self.image_in(info, |needs| self.allocate(needs))
    }

    /// An image, and a buffer that is bound to the same memory.
    pub fn aliased_image(&self, info: vk::ImageCreateInfo<'static>) -> (Image<'_>, Buffer<'_>) {
        let mut buffer = None;
        let image = self.image_in(info, |needs| buffer.insert(self.zeroed(needs.size as usize)).memory);
        (image, buffer.unwrap())
    }

    fn image_in(
        &self,
        mut info: vk::ImageCreateInfo<'static>,
        allocate: impl FnOnce(vk::MemoryRequirements) -> vk::DeviceMemory,
    ) -> Image<'_> {
        if info.usage.is_empty() {
            info.usage = self.supported_usage(&info);
        }
        // SAFETY: the new image is bound once, to new memory that meets its requirements.
        let handle = unsafe {
            let handle = self.own(
                self.device.create_image(&info, None).unwrap(),
                ash::Device::destroy_image,
            );
            if !info.flags.contains(vk::ImageCreateFlags::SPARSE_BINDING) {
                let memory = allocate(self.device.get_image_memory_requirements(handle));
                self.device.bind_image_memory(handle, memory, 0).unwrap();
            }
            handle
        };
        let image = Image {
            gpu: self,
            handle,
            view: vk::ImageView::null(),
            info,
        };
        self.submit(|cmd| cmd.transition(handle, image.range(), info.initial_layout, vk::ImageLayout::GENERAL));
        let transfers = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        // An image that is only for transfers can have no view.
        if transfers.contains(info.usage) {
            image
        } else {
            image.viewed(|view| view)
        }
    }

    /// A sampler made from a [`sampler_info`].
    pub fn sampler(&self, info: vk::SamplerCreateInfo<'_>) -> vk::Sampler {
        // SAFETY: the description outlives the call.
        self.own(
            unsafe { self.device.create_sampler(&info, None) }.unwrap(),
            ash::Device::destroy_sampler,
        )
    }

    fn supported_usage(&self, info: &vk::ImageCreateInfo<'_>) -> vk::ImageUsageFlags {
        use vk::{FormatFeatureFlags as Feature, ImageUsageFlags as Usage};
        // SAFETY: the physical device belongs to the instance.
        let format = unsafe {
            self.instance
                .get_physical_device_format_properties(self.physical, info.format)
        };
        [
            (Feature::TRANSFER_SRC, Usage::TRANSFER_SRC),
            (Feature::TRANSFER_DST, Usage::TRANSFER_DST),
            (Feature::SAMPLED_IMAGE, Usage::SAMPLED),
            (Feature::STORAGE_IMAGE, Usage::STORAGE),
            (
                Feature::COLOR_ATTACHMENT,
                Usage::COLOR_ATTACHMENT | Usage::INPUT_ATTACHMENT,
            ),
            (
                Feature::DEPTH_STENCIL_ATTACHMENT,
                Usage::DEPTH_STENCIL_ATTACHMENT | Usage::INPUT_ATTACHMENT,
            ),
        ]
        .into_iter()
        .filter(|(feature, _)| format.optimal_tiling_features.contains(*feature))
        .fold(Usage::empty(), |all, (_, usage)| all | usage)
    }
}

impl Image<'_> {
    /// The same image through a new view: `change` edits the description of a view of all of it.
    pub fn viewed<'a>(self, change: impl FnOnce(vk::ImageViewCreateInfo<'a>) -> vk::ImageViewCreateInfo<'a>) -> Self {
        let kind = match (self.info.image_type, self.info.array_layers) {
            (vk::ImageType::TYPE_1D, 1) => vk::ImageViewType::TYPE_1D,
            (vk::ImageType::TYPE_1D, _) => vk::ImageViewType::TYPE_1D_ARRAY,
            (vk::ImageType::TYPE_2D, 1) => vk::ImageViewType::TYPE_2D,
            (vk::ImageType::TYPE_2D, _) => vk::ImageViewType::TYPE_2D_ARRAY,
            _ => vk::ImageViewType::TYPE_3D,
        };
        let whole = vk::ImageViewCreateInfo::default()
            .image(self.handle)
            .view_type(kind)
            .format(self.info.format);
        // SAFETY: the image is bound to memory, and the description outlives the call.
        let view = unsafe {
            self.gpu
                .device
                .create_image_view(&change(whole.subresource_range(self.range())), None)
        };
        Self {
            view: self.gpu.own(view.unwrap(), ash::Device::destroy_image_view),
            ..self
        }
    }

    /// The aspects of the image's format.
    pub fn aspects(&self) -> vk::ImageAspectFlags {
        use vk::{Format as F, ImageAspectFlags as Aspect};
        match self.info.format {
            F::D16_UNORM | F::X8_D24_UNORM_PACK32 | F::D32_SFLOAT => Aspect::DEPTH,
            F::S8_UINT => Aspect::STENCIL,
            F::D16_UNORM_S8_UINT | F::D24_UNORM_S8_UINT | F::D32_SFLOAT_S8_UINT => Aspect::DEPTH | Aspect::STENCIL,
            _ => Aspect::COLOR,
        }
    }

    /// Every aspect, level and layer.
    pub fn range(&self) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange::default()
            .aspect_mask(self.aspects())
            .level_count(self.info.mip_levels)
            .layer_count(self.info.array_layers)
    }

    /// A copy between a tightly packed buffer and all layers of one level.
    pub fn region(&self, aspect: vk::ImageAspectFlags, level: u32) -> vk::BufferImageCopy {
        let vk::Extent3D { width, height, depth } = self.info.extent;
        let [width, height, depth] = [width, height, depth].map(|size| (size >> level).max(1));
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(aspect)
            .mip_level(level);
        vk::BufferImageCopy::default()
            .image_subresource(layers.layer_count(self.info.array_layers))
            .image_extent(vk::Extent3D { width, height, depth })
    }

    /// The colour or depth texels of level 0, layer after layer. `T` is one texel.
    pub fn read<T: Pod>(&self) -> Vec<T> {
        self.read_level(self.first_aspect(), 0)
    }

    /// The texels of one aspect of one level, layer after layer. `T` is one texel.
    pub fn read_level<T: Pod>(&self, aspect: vk::ImageAspectFlags, level: u32) -> Vec<T> {
        let region = self.region(aspect, level);
        let vk::Extent3D { width, height, depth } = region.image_extent;
        let staging = self
            .gpu
            .zeroed((width * height * depth * self.info.array_layers) as usize * size_of::<T>());
        self.gpu.submit(|cmd| cmd.download(*self, staging, region));
        staging.read()
    }

    /// Fills the colour or depth of level 0.
    pub fn write<T: Pod>(self, data: &[T]) -> Self {
        self.write_level(self.first_aspect(), 0, data)
    }

    /// Fills one aspect of one level.
    pub fn write_level<T: Pod>(self, aspect: vk::ImageAspectFlags, level: u32, data: &[T]) -> Self {
        let staging = self.gpu.buffer(data);
        self.gpu
            .submit(|cmd| cmd.upload(staging, self, self.region(aspect, level)));
        self
    }

    fn first_aspect(&self) -> vk::ImageAspectFlags {
        vk::ImageAspectFlags::from_raw(1 << self.aspects().as_raw().trailing_zeros())
    }

    /// The view as a combined image sampler.
    pub fn sampled(&self, sampler: vk::Sampler) -> Binding {
        self.descriptor(vk::DescriptorType::COMBINED_IMAGE_SAMPLER, sampler)
    }

    /// The view as a storage image.
    pub fn storage(&self) -> Binding {
        self.descriptor(vk::DescriptorType::STORAGE_IMAGE, vk::Sampler::null())
    }

    /// The view as an input attachment.
    pub fn input(&self) -> Binding {
        self.descriptor(vk::DescriptorType::INPUT_ATTACHMENT, vk::Sampler::null())
    }

    /// The view and `sampler` as a descriptor of any image or sampler type.
    pub fn descriptor(&self, kind: vk::DescriptorType, sampler: vk::Sampler) -> Binding {
        let info = vk::DescriptorImageInfo {
            sampler,
            image_view: self.view,
            image_layout: vk::ImageLayout::GENERAL,
        };
        Binding {
            images: vec![info],
            ..Binding::new(kind)
        }
    }
}
