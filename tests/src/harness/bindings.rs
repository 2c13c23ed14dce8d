//! One descriptor set, with the layouts that fit it.

use ash::vk;

use super::Gpu;

/// The descriptors of one binding. [`Buffer`](super::Buffer) and [`Image`](super::Image) make these.
#[derive(Clone)]
pub struct Binding {
    /// The descriptors' type, which says which one of the lists is used.
    pub kind: vk::DescriptorType,
    /// Uniform and storage buffers.
    pub buffers: Vec<vk::DescriptorBufferInfo>,
    /// Images and samplers.
    pub images: Vec<vk::DescriptorImageInfo>,
    /// Texel buffers.
    pub texels: Vec<vk::BufferView>,
    /// Acceleration structures.
    pub structures: Vec<vk::AccelerationStructureKHR>,
    /// The samplers that the set's layout fixes, if it does.
    pub immutable_samplers: Vec<vk::Sampler>,
}

impl Binding {
    /// A binding with no descriptors yet.
    pub fn new(kind: vk::DescriptorType) -> Self {
        Self {
            kind,
            buffers: Vec::new(),
            images: Vec::new(),
            texels: Vec::new(),
            structures: Vec::new(),
            immutable_samplers: Vec::new(),
        }
    }

    /// Appends the descriptors of `other`, making an array.
    pub fn and(mut self, other: Self) -> Self {
        self.buffers.extend(other.buffers);
        self.images.extend(other.images);
        self.texels.extend(other.texels);
        self.structures.extend(other.structures);
        self
    }

    fn count(&self) -> u32 {
        (self.buffers.len() + self.images.len() + self.texels.len() + self.structures.len()) as u32
    }
}

/// A written descriptor set, and a pipeline layout of that set and 128 bytes of push constants for all stages.
#[derive(Clone, Copy)]
pub struct Bindings {
    /// The set's layout.
    pub set_layout: vk::DescriptorSetLayout,
    /// The pipeline layout.
    pub layout: vk::PipelineLayout,
    /// Set 0.
    pub set: vk::DescriptorSet,
    pub(super) dynamic_offsets: usize,
}

impl Bindings {
    /// No set and no layout, for shaders that use descriptor heaps.
    pub const NONE: Self = Self {
        set_layout: vk::DescriptorSetLayout::null(),
        layout: vk::PipelineLayout::null(),
        set: vk::DescriptorSet::null(),
        dynamic_offsets: 0,
    };
}

impl Gpu {
    /// Makes set 0, in which binding `n` is `bindings[n]`.
    pub fn bindings(&self, bindings: &[Binding]) -> Bindings {
        use vk::{DescriptorType as Kind, ShaderStageFlags as Stages};
        let device = &self.device;
        let describe = |(number, binding): (u32, &Binding)| {
            let fixed = &binding.immutable_samplers;
            let p_immutable_samplers = if fixed.is_empty() {
                std::ptr::null()
            } else {
                fixed.as_ptr()
            };
            vk::DescriptorSetLayoutBinding {
                p_immutable_samplers,
                ..Default::default()
            }
            .binding(number)
            .descriptor_type(binding.kind)
            .descriptor_count(binding.count())
            .stage_flags(if binding.kind == Kind::INPUT_ATTACHMENT {
                Stages::FRAGMENT
            } else {
                Stages::ALL
            })
        };
        let described: Vec<_> = (0..).zip(bindings).map(describe).collect();
        let size = |binding: &Binding| vk::DescriptorPoolSize {
            ty: binding.kind,
            descriptor_count: binding.count(),
        };
        let sizes: Vec<_> = bindings.iter().map(size).collect();
        let push = [vk::PushConstantRange {
            stage_flags: Stages::ALL,
            offset: 0,
            size: 128,
        }];
        let dynamic = sizes
            .iter()
            .filter(|s| matches!(s.ty, Kind::UNIFORM_BUFFER_DYNAMIC | Kind::STORAGE_BUFFER_DYNAMIC));
        let dynamic_offsets = dynamic.map(|size| size.descriptor_count as usize).sum();
        // SAFETY: the layout, the pool and the writes all come from the same list, which outlives the calls.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&described);
            let set_layout = device.create_descriptor_set_layout(&info, None).unwrap();
            let set_layouts = [self.own(set_layout, ash::Device::destroy_descriptor_set_layout)];
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&set_layouts)
                .push_constant_ranges(&push);
            let layout = device.create_pipeline_layout(&info, None).unwrap();
            self.own(layout, ash::Device::destroy_pipeline_layout);
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let pool = self.own(
                device.create_descriptor_pool(&info, None).unwrap(),
                ash::Device::destroy_descriptor_pool,
            );
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&set_layouts);
            let set = device.allocate_descriptor_sets(&info).unwrap()[0];
            for (number, binding) in (0..).zip(bindings) {
                let mut structures = vk::WriteDescriptorSetAccelerationStructureKHR::default()
                    .acceleration_structures(&binding.structures);
                let mut write = vk::WriteDescriptorSet::default()
                    .dst_set(set)
                    .dst_binding(number)
                    .descriptor_type(binding.kind)
                    .buffer_info(&binding.buffers)
                    .image_info(&binding.images)
                    .texel_buffer_view(&binding.texels)
                    .descriptor_count(binding.count());
                if !binding.structures.is_empty() {
                    write = write.push_next(&mut structures);
                }
                device.update_descriptor_sets(&[write], &[]);
            }
            Bindings {
                set_layout,
                layout,
                set,
                dynamic_offsets,
            }
        }
    }
}
