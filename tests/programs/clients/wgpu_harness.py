"""Terse helpers for small wgpu tests."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import wgpu
from numpy.typing import NDArray
from wgpu.backends.wgpu_native.extras import set_instance_extras

#: The side of every render target.
SIZE = 64
#: A vertex shader whose three vertices cover the target. The instance sets the depth, in quarters.
COVER = """
struct Corner { @builtin(position) place: vec4f, @location(0) uv: vec2f, @location(1) @interpolate(flat) instance: u32 }
@vertex fn cover(@builtin(vertex_index) index: u32, @builtin(instance_index) instance: u32) -> Corner {
    let uv = vec2f(vec2u(index & 1, index >> 1)) * 2;
    return Corner(vec4f(uv.x * 2 - 1, 1 - uv.y * 2, f32(instance) / 4, 1), uv, instance);
}"""


def find_adapter(name: str) -> Any:
    set_instance_extras(backends=["Vulkan"])
    adapters = [adapter for adapter in wgpu.gpu.enumerate_adapters_sync() if adapter.info["device"] == name]
    assert adapters, f"wgpu has no Vulkan adapter called {name}"
    return adapters[0]


class Gpu:
    """A device of its own."""

    def __init__(self, adapter: Any) -> None:
        self.device = adapter.request_device_sync()

    def buffer(self, data: NDArray[Any]) -> Any:
        return self.device.create_buffer_with_data(data=data, usage="STORAGE|UNIFORM|VERTEX|INDEX|INDIRECT|COPY_SRC")

    def texture(self, texels: NDArray[np.uint8], dimension: str = "2d", view: str | None = None) -> Any:
        """A view of layers of rows of RGBA."""
        size = texels.shape[2::-1]
        texture = self.device.create_texture(
            size=size, dimension=dimension, format="rgba8unorm", usage="TEXTURE_BINDING|COPY_DST"
        )
        layout = {"bytes_per_row": 4 * size[0], "rows_per_image": size[1]}
        self.device.queue.write_texture({"texture": texture}, texels, layout, size)
        return texture.create_view(dimension=view)

    def target(self, form: str, samples: int = 1, usage: str = "RENDER_ATTACHMENT|TEXTURE_BINDING|COPY_SRC") -> Any:
        return self.device.create_texture(size=(SIZE, SIZE, 1), format=form, sample_count=samples, usage=usage)

    def read(self, texture: Any, kind: type[np.generic]) -> NDArray[Any]:
        """The rows of a target of four channels."""
        layout = {"bytes_per_row": SIZE * 4 * np.dtype(kind).itemsize}
        data = self.device.queue.read_texture({"texture": texture}, layout, (SIZE, SIZE, 1))
        return np.frombuffer(data, kind).reshape(SIZE, SIZE, 4)

    def bind(self, work: Any, pipeline: Any, resources: Sequence[Any]) -> None:
        work.set_pipeline(pipeline)
        if resources:
            entries = [{"binding": index, "resource": resource} for index, resource in enumerate(resources)]
            work.set_bind_group(
                0, self.device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
            )

    def dispatch(self, code: str, resources: Sequence[Any], *groups: int) -> None:
        module = self.device.create_shader_module(code=code)
        encoder = self.device.create_command_encoder()
        work = encoder.begin_compute_pass()
        self.bind(work, self.device.create_compute_pipeline(layout="auto", compute={"module": module}), resources)
        work.dispatch_workgroups(*groups)
        work.end()
        self.device.queue.submit([encoder.finish()])

    def compute(self, code: str, data: NDArray[Any], *groups: int) -> NDArray[Any]:
        """Runs a shader that reads `input` and writes `output`, which is of the same size and starts as zeros."""
        output = self.buffer(np.zeros_like(data))
        self.dispatch(code, [self.buffer(data), output], *groups)
        return np.frombuffer(self.device.queue.read_buffer(output), data.dtype).reshape(data.shape)

    def draw(
        self,
        code: str,
        resources: Sequence[Any] = (),
        *,
        form: str = "rgba8unorm",
        instances: int = 1,
        samples: int = 1,
        blend: dict[str, str] | None = None,
        depth: Any = None,
        vertices: NDArray[np.float32] | None = None,
        topology: str = "triangle-list",
    ) -> Any:
        """Draws on a new, cleared target. Without `vertices`, pairs of floats, the vertex shader is `COVER`."""
        module = self.device.create_shader_module(code=code + (COVER if vertices is None else ""))
        layout = {"array_stride": 8, "attributes": [{"format": "float32x2", "offset": 0, "shader_location": 0}]}
        colour = {"format": form, "blend": {"color": blend, "alpha": blend} if blend else None}
        pipeline = self.device.create_render_pipeline(
            layout="auto",
            vertex={"module": module, "buffers": [] if vertices is None else [layout]},
            primitive={"topology": topology},
            depth_stencil=depth and {"format": depth.format, "depth_write_enabled": True, "depth_compare": "less"},
            multisample={"count": samples},
            fragment={"module": module, "targets": [colour]},
        )
        target = self.target(form)
        attachment = {"view": target.create_view(), "load_op": "clear", "store_op": "store", "clear_value": (0,) * 4}
        if samples > 1:
            multisampled = self.target(form, samples, "RENDER_ATTACHMENT").create_view()
            attachment |= {"view": multisampled, "resolve_target": attachment["view"]}
        clear_depth = {"depth_load_op": "clear", "depth_store_op": "store", "depth_clear_value": 1}
        encoder = self.device.create_command_encoder()
        work = encoder.begin_render_pass(
            color_attachments=[attachment],
            depth_stencil_attachment=depth and {"view": depth.create_view(), **clear_depth},
        )
        self.bind(work, pipeline, resources)
        if vertices is not None:
            work.set_vertex_buffer(0, self.buffer(vertices))
        work.draw(3 if vertices is None else len(vertices), instances)
        work.end()
        self.device.queue.submit([encoder.finish()])
        return target
