"""Pages in headless Chromium, with ANGLE, Dawn and the compositor all on the driver."""

import functools
import io
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Page, Playwright, Route, sync_playwright

from driver import HERE, PATIENCE, Driver, Run, Workload, require

WEBGL = ["--enable-gpu", "--use-gl=angle", "--use-angle=vulkan", "--ignore-gpu-blocklist"]
WEBGPU = [*WEBGL, "--enable-features=Vulkan", "--use-vulkan=native", "--enable-unsafe-webgpu"]
#: Frames are not held to 60 a second, slow drivers are not taken for hung, and adapters tell their names.
MEASURING = ["--disable-frame-rate-limit", "--disable-gpu-watchdog", "--enable-webgpu-developer-features"]


@functools.cache
def bare_chromium() -> tempfile.TemporaryDirectory[str]:
    """A Chromium with no SwiftShader of its own to prefer. It looks for libraries beside its real executable."""
    folder = tempfile.TemporaryDirectory()
    for file in Path(os.environ.get("CHROMIUM_DIR", "/usr/lib/chromium")).iterdir():
        if file.name == "chromium":
            shutil.copy(file, folder.name)
        elif "swiftshader" not in file.name:
            Path(folder.name, file.name).symlink_to(file)
    return folder


def serve(route: Route) -> None:
    path = route.request.url.removeprefix("http://localhost/")
    if path:
        route.fulfill(path=HERE / "web" / path)
    else:
        imports = '{"imports": {"three": "./node_modules/three/build/three.module.js"}}'
        route.fulfill(
            body=f'<script type="importmap">{imports}</script><body style="margin: 0">', content_type="text/html"
        )


@contextmanager
def new_page(playwright: Playwright, driver: Driver, folder: Path, flags: list[str]) -> Iterator[Page]:
    """An empty page in a new browser. Its requests are answered from `web`, with no server."""
    executable = Path(bare_chromium().name, "chromium")
    with playwright.chromium.launch(
        executable_path=executable, args=flags + MEASURING, env={**driver.environment(folder)}
    ) as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(PATIENCE * 1000)
        page.route("http://localhost/**", serve)
        page.goto("http://localhost/")
        yield page


def three(driver: Driver, folder: Path) -> Run:
    bare_chromium()
    with sync_playwright() as playwright:
        start = time.perf_counter()
        with new_page(playwright, driver, folder, WEBGL) as page:
            renderer = page.evaluate("import('/scene.js').then(scene => scene.rendererName())")
            screenshot = page.screenshot()
            launch = (time.perf_counter() - start) * 1000
            require(driver.device.replace(",", "") in renderer, f"WebGL ran on {renderer}")
            frame = page.evaluate("import('/scene.js').then(scene => scene.frameTime())")
    picture = np.asarray(Image.open(io.BytesIO(screenshot)).convert("RGB"))
    require(tuple(picture[2, 2]) == (32, 48, 64), f"the sky is {picture[2, 2]}")
    require(picture[360:].std() > 20, "the scene is blank")
    return Run([launch, frame], picture)


def webgpu(driver: Driver, folder: Path) -> Run:
    with sync_playwright() as playwright, new_page(playwright, driver, folder, WEBGPU) as page:
        adapter, step = page.evaluate("import('/compute.js').then(compute => compute.measure())")
    require(adapter == driver.device, f"WebGPU ran on {adapter}")
    return Run([step])


WORKLOADS = [Workload("three", ["three-launch", "three-frame"], three), Workload("webgpu", ["webgpu-compute"], webgpu)]
