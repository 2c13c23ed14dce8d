//! Copying, compacting, serializing and restoring structures.

use vk::{CopyAccelerationStructureModeKHR as Mode, Handle, QueryType};

use super::*;

/// Where the size of the structure is in serialized data, and its first reference.
const SIZE_OFFSET: usize = 2 * vk::UUID_SIZE + 8;
const REFERENCES_OFFSET: usize = SIZE_OFFSET + 16;

fn row(gpu: &Gpu) -> Structure<'_> {
    let triangles: Vec<_> = (0..40).map(|x| facing(x as f32, 1.0 + x as f32)).collect();
    gpu.structure(&[opaque(&triangles)])
}

#[track_caller]
fn assert_is_row(gpu: &Gpu, structure: Structure<'_>) {
    let world = world_of(gpu, &[structure.instance()]);
    assert_eq!(distances(gpu, world, &[0.0, 39.0, 40.0].map(through)), [1.0, 40.0, 0.0]);
}

fn number_at(data: &[u8], offset: usize) -> u64 {
    bytemuck::pod_read_unaligned(&data[offset..][..8])
}

/// A number that a query tells of a structure.
fn queried(gpu: &Gpu, structure: Structure<'_>, kind: QueryType) -> u64 {
    let query = gpu.query(kind, Default::default());
    let commands = gpu.extension(Commands::new);
    // SAFETY: recording; the structure is built, and the query is reset.
    gpu.submit(|cmd| unsafe {
        commands.cmd_write_acceleration_structures_properties(cmd.raw, &[structure.handle], kind, query.pool, 0);
    });
    query.results::<1>().unwrap()[0]
}

fn restore_on_host<'g>(gpu: &'g Gpu, data: &[u8]) -> Result<Structure<'g>, vk::Result> {
    let structure = gpu.blank_structure(number_at(data, SIZE_OFFSET));
    let host_address = data.as_ptr().cast();
    let info = vk::CopyMemoryToAccelerationStructureInfoKHR::default()
        .src(vk::DeviceOrHostAddressConstKHR { host_address })
        .dst(structure.handle)
        .mode(Mode::DESERIALIZE);
    let commands = gpu.extension(Commands::new);
    // SAFETY: the data is as long as it says.
    unsafe { commands.copy_memory_to_acceleration_structure(Default::default(), &info) }.map(|()| structure)
}

fn is_compatible(gpu: &Gpu, data: &[u8]) -> bool {
    let info = vk::AccelerationStructureVersionInfoKHR::default().version_data(data.first_chunk().unwrap());
    // SAFETY: the two UUIDs outlive the call.
    let answer = unsafe {
        gpu.extension(Commands::new)
            .get_device_acceleration_structure_compatibility(&info)
    };
    answer == vk::AccelerationStructureCompatibilityKHR::COMPATIBLE
}

#[test]
fn a_compacted_copy_is_smaller_and_does_not_need_its_source() {
    let gpu = Gpu::new();
    let commands = gpu.extension(Commands::new);
    let source = row(&gpu);
    let size = queried(&gpu, source, QueryType::ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR);
    assert!(size < source.buffer.size as u64);
    assert!(size <= queried(&gpu, source, QueryType::ACCELERATION_STRUCTURE_SERIALIZATION_SIZE_KHR));
    let [compacted, cloned] = [(); 2].map(|()| gpu.blank_structure(size));
    let copy = |from: Structure<'_>, to: Structure<'_>| {
        vk::CopyAccelerationStructureInfoKHR::default()
            .src(from.handle)
            .dst(to.handle)
    };
    // SAFETY: recording, and each destination has the size of a compacted structure.
    unsafe {
        let info = copy(source, compacted).mode(Mode::COMPACT);
        gpu.submit(|cmd| commands.cmd_copy_acceleration_structure(cmd.raw, &info));
        let info = copy(compacted, cloned).mode(Mode::CLONE);
        commands.copy_acceleration_structure(Default::default(), &info).unwrap();
    }
    source.buffer.write(&vec![0xffu8; source.buffer.size]);
    assert_is_row(&gpu, compacted);
    assert_is_row(&gpu, cloned);
    assert_eq!(queried(&gpu, cloned, QueryType::ACCELERATION_STRUCTURE_SIZE_KHR), size);
}

#[test]
fn a_restored_world_has_the_references_that_the_program_wrote() {
    let gpu = Gpu::new();
    let commands = gpu.extension(Commands::new);
    let [near, far] = [2.0, 5.0].map(|t| gpu.structure(&[opaque(&[facing(0.0, t)])]));
    let world = world_of(&gpu, &[moved(near, 3.0), moved(far, 0.0)]);
    let references = QueryType::ACCELERATION_STRUCTURE_SERIALIZATION_BOTTOM_LEVEL_POINTERS_KHR;
    assert_eq!(
        [world, near].map(|structure| queried(&gpu, structure, references)),
        [2, 0]
    );

    let stored = gpu.zeroed(queried(&gpu, world, QueryType::ACCELERATION_STRUCTURE_SERIALIZATION_SIZE_KHR) as usize);
    let device_address = stored.address();
    let info = vk::CopyAccelerationStructureToMemoryInfoKHR::default()
        .src(world.handle)
        .dst(vk::DeviceOrHostAddressKHR { device_address })
        .mode(Mode::SERIALIZE);
    // SAFETY: recording, and the buffer has the size that the driver asked for.
    gpu.submit(|cmd| unsafe { commands.cmd_copy_acceleration_structure_to_memory(cmd.raw, &info) });
    let mut data = stored.read::<u8>();
    let numbers = [
        SIZE_OFFSET - 8,
        SIZE_OFFSET + 8,
        REFERENCES_OFFSET,
        REFERENCES_OFFSET + 8,
    ];
    let expected = [data.len() as u64, 2, near.address, far.address];
    assert_eq!(numbers.map(|offset| number_at(&data, offset)), expected);

    let twins = [near, far].map(|original| restore_on_host(&gpu, &serialized(&gpu, original)).unwrap());
    for original in [near, far] {
        original.buffer.write(&vec![0u8; original.buffer.size]);
    }
    let mut refer_to = |references: [u64; 2]| {
        data[REFERENCES_OFFSET..][..16].copy_from_slice(bytemuck::bytes_of(&references));
        data.clone()
    };
    let by_host = restore_on_host(&gpu, &refer_to([twins[0].handle.as_raw(), twins[1].address])).unwrap();
    stored.write(&refer_to(twins.map(|twin| twin.address)));
    let by_device = gpu.blank_structure(number_at(&data, SIZE_OFFSET));
    let info = vk::CopyMemoryToAccelerationStructureInfoKHR::default()
        .src(vk::DeviceOrHostAddressConstKHR { device_address })
        .dst(by_device.handle)
        .mode(Mode::DESERIALIZE);
    // SAFETY: recording, and the structure has the size that the data names.
    gpu.submit(|cmd| unsafe { commands.cmd_copy_memory_to_acceleration_structure(cmd.raw, &info) });
    for restored in [by_host, by_device] {
        assert_eq!(distances(&gpu, restored, &[3.0, 0.0].map(through)), [2.0, 5.0]);
    }
}

#[test]
fn data_of_another_build_is_read_but_not_that_of_another_version_or_damaged_data() {
    let gpu = Gpu::new();
    let data = serialized(&gpu, row(&gpu));
    let changed = |offset: usize| {
        let mut data = data.clone();
        data[offset] ^= 2;
        data
    };
    let of_another_build = changed(0);
    assert!(is_compatible(&gpu, &of_another_build));
    assert_is_row(&gpu, restore_on_host(&gpu, &of_another_build).unwrap());

    let of_another_version = changed(2 * vk::UUID_SIZE - 2);
    assert!(!is_compatible(&gpu, &of_another_version));
    assert!(restore_on_host(&gpu, &of_another_version).is_err());
    assert_message(&gpu, "not of Swiftlet's version 1");
    for offset in [SIZE_OFFSET + 8, data.len() - 1] {
        assert!(restore_on_host(&gpu, &changed(offset)).is_err());
        assert_message(&gpu, "damaged");
    }
}
