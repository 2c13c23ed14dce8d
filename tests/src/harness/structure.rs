//! Acceleration structures.

use ash::khr::acceleration_structure::Device as Commands;
use ash::vk::{self, AccelerationStructureGeometryDataKHR as Data, BuildAccelerationStructureModeKHR as Mode};
use bytemuck::Pod;

use super::{Binding, Buffer, Cmd, Gpu};

/// The transform that changes nothing, by rows.
pub const IDENTITY: [f32; 12] = [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0];

/// The primitives of one geometry.
#[derive(Clone)]
pub enum Geometry {
    /// Triangles without indices.
    Triangles {
        corners: Vec<[[f32; 3]; 3]>,
        is_opaque: bool,
    },
    /// Boxes, each as its least and its greatest corner.
    Boxes { boxes: Vec<[[f32; 3]; 2]>, is_opaque: bool },
    /// Instances, which make a structure a top-level one.
    Instances(Vec<vk::AccelerationStructureInstanceKHR>),
}

/// What a structure is built from, in buffers.
#[derive(Clone)]
pub struct Blueprint<'g> {
    gpu: &'g Gpu,
    commands: Commands,
    /// At first, all that allow something.
    pub flags: vk::BuildAccelerationStructureFlagsKHR,
    /// The geometries.
    pub geometries: Vec<vk::AccelerationStructureGeometryKHR<'static>>,
    /// One for each geometry.
    pub ranges: Vec<vk::AccelerationStructureBuildRangeInfoKHR>,
}

/// An acceleration structure in a buffer of its own.
#[derive(Clone, Copy)]
pub struct Structure<'g> {
    /// The structure.
    pub handle: vk::AccelerationStructureKHR,
    /// Its address, for shaders and instances.
    pub address: u64,
    /// Its memory.
    pub buffer: Buffer<'g>,
    scratch: u64,
}

impl Gpu {
    /// A built structure.
    pub fn structure(&self, geometries: &[Geometry]) -> Structure<'_> {
        self.blueprint(geometries).built()
    }

    /// A top-level structure with one instance of these geometries.
    pub fn world(&self, geometries: &[Geometry]) -> Structure<'_> {
        self.structure(&[Geometry::Instances(vec![self.structure(geometries).instance()])])
    }

    /// Puts geometries into buffers.
    pub fn blueprint(&self, geometries: &[Geometry]) -> Blueprint<'_> {
        use vk::BuildAccelerationStructureFlagsKHR as Flags;
        let (geometries, ranges) = geometries.iter().map(|geometry| self.upload(geometry)).unzip();
        Blueprint {
            gpu: self,
            commands: self.extension(Commands::new),
            flags: Flags::ALLOW_UPDATE | Flags::ALLOW_COMPACTION | Flags::ALLOW_DATA_ACCESS,
            geometries,
            ranges,
        }
    }

    /// The address of a copy of `data` that builds can read.
    pub fn build_input<T: Pod>(&self, data: &[T]) -> vk::DeviceOrHostAddressConstKHR {
        let usage = vk::BufferUsageFlags::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;
        let buffer = self.buffer_with(size_of_val(data).max(1), usage);
        buffer.write(data);
        vk::DeviceOrHostAddressConstKHR {
            device_address: buffer.address(),
        }
    }

    fn upload(
        &self,
        geometry: &Geometry,
    ) -> (
        vk::AccelerationStructureGeometryKHR<'static>,
        vk::AccelerationStructureBuildRangeInfoKHR,
    ) {
        let (kind, data, count, is_opaque) = match *geometry {
            Geometry::Triangles { ref corners, is_opaque } => {
                let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
                    .vertex_format(vk::Format::R32G32B32_SFLOAT)
                    .vertex_data(self.build_input(corners))
                    .vertex_stride(12)
                    .max_vertex(3 * corners.len() as u32)
                    .index_type(vk::IndexType::NONE_KHR);
                (
                    vk::GeometryTypeKHR::TRIANGLES,
                    Data { triangles },
                    corners.len(),
                    is_opaque,
                )
            }
            Geometry::Boxes { ref boxes, is_opaque } => {
                let aabbs = vk::AccelerationStructureGeometryAabbsDataKHR::default()
                    .data(self.build_input(boxes))
                    .stride(24);
                (vk::GeometryTypeKHR::AABBS, Data { aabbs }, boxes.len(), is_opaque)
            }
            Geometry::Instances(ref list) => {
                // SAFETY: an instance is plain numbers without padding.
                let bytes = unsafe { std::slice::from_raw_parts(list.as_ptr().cast::<u8>(), size_of_val(&list[..])) };
                let instances =
                    vk::AccelerationStructureGeometryInstancesDataKHR::default().data(self.build_input(bytes));
                (vk::GeometryTypeKHR::INSTANCES, Data { instances }, list.len(), false)
            }
        };
        let geometry = vk::AccelerationStructureGeometryKHR::default()
            .geometry_type(kind)
            .geometry(data)
            .flags(vk::GeometryFlagsKHR::from_raw(is_opaque.into()));
        let range = vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count as u32);
        (geometry, range)
    }

    /// A structure of any level that has not been built, and has no scratch memory.
    pub fn blank_structure(&self, size: u64) -> Structure<'_> {
        let commands = self.extension(Commands::new);
        let buffer = self.buffer_with(size as usize, vk::BufferUsageFlags::ACCELERATION_STRUCTURE_STORAGE_KHR);
        let info = vk::AccelerationStructureCreateInfoKHR::default()
            .buffer(buffer.handle)
            .size(size)
            .ty(vk::AccelerationStructureTypeKHR::GENERIC);
        // SAFETY: the buffer has the size and the usage.
        let (handle, address) = unsafe {
            let handle = commands.create_acceleration_structure(&info, None).unwrap();
            let info = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(handle);
            (handle, commands.get_acceleration_structure_device_address(&info))
        };
        // SAFETY: destructors run once, when the device is idle.
        self.defer(move |_| unsafe { commands.destroy_acceleration_structure(handle, None) });
        Structure {
            handle,
            address,
            buffer,
            scratch: 0,
        }
    }
}

impl<'g> Blueprint<'g> {
    fn description(&self) -> vk::AccelerationStructureBuildGeometryInfoKHR<'_> {
        let level = match self.geometries.first().map(|geometry| geometry.geometry_type) {
            Some(vk::GeometryTypeKHR::INSTANCES) => vk::AccelerationStructureTypeKHR::TOP_LEVEL,
            _ => vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL,
        };
        vk::AccelerationStructureBuildGeometryInfoKHR::default()
            .ty(level)
            .flags(self.flags)
            .geometries(&self.geometries)
    }

    /// A structure with room and scratch memory for this, which has not been built.
    pub fn reserve(&self) -> Structure<'g> {
        /// The most that a driver may ask for.
        const SCRATCH_ALIGNMENT: u64 = 256;
        let counts: Vec<u32> = self.ranges.iter().map(|range| range.primitive_count).collect();
        let anywhere = vk::AccelerationStructureBuildTypeKHR::HOST_OR_DEVICE;
        let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
        // SAFETY: there is a count for each geometry.
        unsafe {
            self.commands
                .get_acceleration_structure_build_sizes(anywhere, &self.description(), &counts, &mut sizes)
        };
        let bytes = sizes.build_scratch_size.max(sizes.update_scratch_size) + SCRATCH_ALIGNMENT;
        let scratch = self.gpu.buffer_with(bytes as usize, vk::BufferUsageFlags::empty());
        Structure {
            scratch: scratch.address().next_multiple_of(SCRATCH_ALIGNMENT),
            ..self.gpu.blank_structure(sizes.acceleration_structure_size)
        }
    }

    /// A new structure, built from this.
    pub fn built(&self) -> Structure<'g> {
        let structure = self.reserve();
        self.gpu.submit(|cmd| self.build(cmd, None, structure));
        structure
    }

    /// The description of a build, or with a source that of an update.
    pub fn info(
        &self,
        source: Option<Structure<'_>>,
        destination: Structure<'_>,
    ) -> vk::AccelerationStructureBuildGeometryInfoKHR<'_> {
        self.description()
            .mode(if source.is_some() { Mode::UPDATE } else { Mode::BUILD })
            .src_acceleration_structure(source.map_or_else(Default::default, |source| source.handle))
            .dst_acceleration_structure(destination.handle)
            .scratch_data(vk::DeviceOrHostAddressKHR {
                device_address: destination.scratch,
            })
    }

    /// Records a build, or with a source an update, and a barrier.
    pub fn build(&self, cmd: &Cmd<'_>, source: Option<Structure<'_>>, destination: Structure<'_>) {
        let infos = [self.info(source, destination)];
        // SAFETY: recording, and all the buffers last as long as the `Gpu`.
        unsafe {
            self.commands
                .cmd_build_acceleration_structures(cmd.raw, &infos, &[&self.ranges])
        };
        cmd.barrier();
    }
}

impl Structure<'_> {
    /// An instance of it that is not moved, and that every ray sees.
    pub fn instance(&self) -> vk::AccelerationStructureInstanceKHR {
        vk::AccelerationStructureInstanceKHR {
            transform: vk::TransformMatrixKHR { matrix: IDENTITY },
            instance_custom_index_and_mask: vk::Packed24_8::new(0, 0xff),
            instance_shader_binding_table_record_offset_and_flags: vk::Packed24_8::new(0, 0),
            acceleration_structure_reference: vk::AccelerationStructureReferenceKHR {
                device_handle: self.address,
            },
        }
    }

    /// Its descriptor.
    pub fn binding(&self) -> Binding {
        Binding {
            structures: vec![self.handle],
            ..Binding::new(vk::DescriptorType::ACCELERATION_STRUCTURE_KHR)
        }
    }
}
