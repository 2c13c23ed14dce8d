//! Traces four rays at two instances of a triangle through wgpu, on the Vulkan adapter of a given name, and prints the hits.

use std::error::Error;

use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::{AccelerationStructureFlags as Flags, AccelerationStructureUpdateMode as Mode, BufferUsages as Usages};

const RAYS: u32 = 4;
const CORNERS: [[f32; 3]; 3] = [[0.0, 0.0, -2.0], [1.0, 0.0, -2.0], [0.0, 1.0, -2.0]];

const SHADER: &str = "enable wgpu_ray_query;
    @group(0) @binding(0) var world: acceleration_structure;
    @group(0) @binding(1) var<storage, read_write> hits: array<vec4f>;
    @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
        var query: ray_query;
        let origin = vec3f(f32(id.x) + 0.25, 0.5, 0);
        rayQueryInitialize(&query, world, RayDesc(0u, 0xffu, 0.0, 100.0, origin, vec3f(0, 0, -1)));
        while rayQueryProceed(&query) {
            rayQueryConfirmIntersection(&query);
        }
        let hit = rayQueryGetCommittedIntersection(&query);
        if hit.kind != RAY_QUERY_INTERSECTION_NONE {
            hits[id.x] = vec4f(hit.t, f32(hit.instance_custom_data), hit.barycentrics);
        }
    }";

fn open(name: &str) -> Result<(wgpu::Device, wgpu::Queue), Box<dyn Error>> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::VULKAN));
    let adapter = adapters.into_iter().find(|adapter| adapter.get_info().name == name);
    let adapter = adapter.ok_or(format!("wgpu has no Vulkan adapter called {name}"))?;
    let descriptor = wgpu::DeviceDescriptor {
        required_features: wgpu::Features::EXPERIMENTAL_RAY_QUERY,
        required_limits: adapter.limits(),
        // SAFETY: this program exists to find faults in that feature.
        experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
        ..Default::default()
    };
    Ok(pollster::block_on(adapter.request_device(&descriptor))?)
}

fn buffer(device: &wgpu::Device, contents: &[u8], usage: Usages) -> wgpu::Buffer {
    device.create_buffer_init(&BufferInitDescriptor {
        label: None,
        contents,
        usage,
    })
}

/// Records the builds. The second instance is moved by 2 along x, and by 3 away from the rays.
fn build_world(device: &wgpu::Device, encoder: &mut wgpu::CommandEncoder) -> wgpu::Tlas {
    let size = wgpu::BlasTriangleGeometrySizeDescriptor {
        vertex_format: wgpu::VertexFormat::Float32x3,
        vertex_count: 3,
        index_format: None,
        index_count: None,
        flags: wgpu::AccelerationStructureGeometryFlags::empty(),
    };
    let descriptor = wgpu::CreateBlasDescriptor {
        label: None,
        flags: Flags::PREFER_FAST_TRACE,
        update_mode: Mode::Build,
    };
    let descriptors = vec![size.clone()];
    let triangle = device.create_blas(
        &descriptor,
        wgpu::BlasGeometrySizeDescriptors::Triangles { descriptors },
    );
    let mut world = device.create_tlas(&wgpu::CreateTlasDescriptor {
        label: None,
        max_instances: 2,
        flags: Flags::PREFER_FAST_TRACE,
        update_mode: Mode::Build,
    });
    for (index, [x, z]) in [[0.0, 0.0], [2.0, -3.0]].into_iter().enumerate() {
        let transform = [1.0, 0.0, 0.0, x, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, z];
        let mut instance = wgpu::TlasInstance::from_blas_transformed(&triangle, transform);
        instance.custom_data = 70 + index as u32;
        world[index] = Some(instance);
    }
    let geometry = wgpu::BlasTriangleGeometry {
        size: &size,
        vertex_buffer: &buffer(device, bytemuck::cast_slice(&CORNERS), Usages::BLAS_INPUT),
        first_vertex: 0,
        vertex_stride: 12,
        index_buffer: None,
        first_index: None,
        transform_buffer: None,
        transform_buffer_offset: None,
    };
    let entry = wgpu::BlasBuildEntry {
        blas: &triangle,
        geometry: wgpu::BlasGeometries::TriangleGeometries(vec![geometry]),
    };
    encoder.build_acceleration_structures([&entry], [&world]);
    world
}

fn trace(device: &wgpu::Device, encoder: &mut wgpu::CommandEncoder, world: &wgpu::Tlas, hits: &wgpu::Buffer) {
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(SHADER.into()),
    });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let entry = |binding, resource| wgpu::BindGroupEntry { binding, resource };
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[entry(0, world.as_binding()), entry(1, hits.as_entire_binding())],
    });
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &group, &[]);
    pass.dispatch_workgroups(RAYS, 1, 1);
}

fn main() -> Result<(), Box<dyn Error>> {
    let (device, queue) = open(&std::env::args().nth(1).ok_or("name an adapter")?)?;
    let zeros = [0; 16 * RAYS as usize];
    let hits = buffer(&device, &zeros, Usages::STORAGE | Usages::COPY_SRC);
    let copy = buffer(&device, &zeros, Usages::MAP_READ | Usages::COPY_DST);
    let mut encoder = device.create_command_encoder(&Default::default());
    let world = build_world(&device, &mut encoder);
    trace(&device, &mut encoder, &world, &hits);
    encoder.copy_buffer_to_buffer(&hits, 0, &copy, 0, None);
    queue.submit([encoder.finish()]);
    copy.map_async(wgpu::MapMode::Read, .., |mapped| {
        mapped.expect("the buffer can be mapped")
    });
    device.poll(wgpu::PollType::wait_indefinitely())?;
    println!(
        "{:?}",
        bytemuck::cast_slice::<u8, [f32; 4]>(&copy.get_mapped_range(..)?)
    );
    Ok(())
}
