"""A user's test of wgpu-py. Run it where the wheel is installed, with `pytest --swiftlet`."""

import array

import wgpu

SQUARE = """
@group(0) @binding(0) var<storage, read_write> numbers: array<u32>;
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) { numbers[i] *= numbers[i]; }
"""


def test_a_shader_squares_numbers_on_swiftlet():
    adapter = wgpu.gpu.request_adapter_sync()
    assert adapter.info["device"].startswith("Swiftlet")
    device = adapter.request_device_sync()
    buffer = device.create_buffer_with_data(data=array.array("I", [2, 3, 5, 7]), usage="STORAGE|COPY_SRC")
    stage = {"module": device.create_shader_module(code=SQUARE)}
    pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
    entries = [{"binding": 0, "resource": {"buffer": buffer}}]
    group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
    encoder = device.create_command_encoder()
    compute = encoder.begin_compute_pass()
    compute.set_pipeline(pipeline)
    compute.set_bind_group(0, group)
    compute.dispatch_workgroups(1)
    compute.end()
    device.queue.submit([encoder.finish()])
    assert device.queue.read_buffer(buffer).cast("I").tolist() == [4, 9, 25, 49]
