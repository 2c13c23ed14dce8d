"""wgpu_scene.py DEVICE PICTURE: animates a lit and shadowed pygfx scene, and prints the milliseconds of a frame."""

import statistics
import sys
import time

import numpy as np
import pygfx
from numpy.typing import NDArray
from rendercanvas.offscreen import RenderCanvas

from wgpu_harness import find_adapter


def build() -> tuple[pygfx.Scene, list[pygfx.Mesh]]:
    x, y = np.mgrid[:512, :512]
    shade = np.where((x ^ y) & 128, 200, 140) + 20 * np.sin(x / 9) * np.sin(y / 9)
    texels = np.dstack([shade, shade, shade - 15, np.full_like(shade, 255)]).astype(np.uint8)
    tiles = pygfx.Texture(texels, dim=2, generate_mipmaps=True)
    floor = pygfx.Mesh(pygfx.plane_geometry(24, 24), pygfx.MeshStandardMaterial(map=tiles))
    floor.local.euler_x = -np.pi / 2
    floor.receive_shadow = True
    shapes = [pygfx.torus_knot_geometry(0.5, 0.18, 96, 12), pygfx.sphere_geometry(0.7), pygfx.box_geometry()]
    things = []
    for index in range(12):
        material = pygfx.MeshStandardMaterial(color=pygfx.Color.from_hsl(index / 12, 0.7, 0.5), roughness=0.4)
        thing = pygfx.Mesh(shapes[index % 3], material)
        thing.local.position = ((index % 4 - 1.5) * 3.5, 1.5, (index // 4 - 1) * 3.5)
        thing.local.scale = 1.6
        thing.cast_shadow = thing.receive_shadow = True
        things.append(thing)
    sun = pygfx.DirectionalLight(intensity=2.5, cast_shadow=True)
    sun.local.position = (-6, 12, 4)
    sun.shadow.camera.width = sun.shadow.camera.height = 22
    lamp = pygfx.PointLight("#ffc080", 0.8)
    lamp.local.position = (3, 4, 3)
    scene = pygfx.Scene().add(pygfx.Background.from_color("#203040"), floor, *things, sun, lamp, pygfx.AmbientLight())
    return scene, things


def main() -> None:
    pygfx.renderers.wgpu.select_adapter(find_adapter(sys.argv[1]))
    canvas = RenderCanvas(size=(1280, 720))
    renderer = pygfx.WgpuRenderer(canvas, pixel_ratio=1)
    scene, things = build()
    camera = pygfx.PerspectiveCamera(65, 1280 / 720, depth_range=(0.5, 60))
    camera.local.position = (0, 7, 11)
    camera.look_at((0, 0, 0))
    canvas.request_draw(lambda: renderer.render(scene, camera))

    def draw(frame: int) -> NDArray[np.uint8]:
        for index, thing in enumerate(things):
            thing.local.euler = (index, index + frame / 30, 0)
        return np.asarray(canvas.draw())[..., :3]

    picture = draw(0).copy()
    assert np.abs(picture[2, 2] - np.array([32, 48, 64])).max() <= 1, f"the sky is {picture[2, 2]}"
    assert picture[360:].std() > 20, "the scene is blank"
    np.save(sys.argv[2], picture)
    marks = [time.perf_counter()]
    while len(marks) <= 5 or marks[-1] - marks[0] < 2:
        draw(len(marks))
        marks.append(time.perf_counter())
    print(statistics.median(np.diff(marks)) * 1000)


if __name__ == "__main__":
    main()
