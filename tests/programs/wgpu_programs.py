"""The programs in `clients`, which use wgpu. Each checks its results and prints its milliseconds."""

import sys
from pathlib import Path

import numpy as np

from driver import HERE, Driver, Run, Workload, output_of


def scene(driver: Driver, folder: Path) -> Run:
    picture = folder / "picture.npy"
    time = output_of(
        [sys.executable, HERE / "clients/wgpu_scene.py", driver.device, picture], driver.environment(folder)
    )
    return Run([float(time)], np.load(picture))


def suite(driver: Driver, folder: Path) -> Run:
    time = output_of([sys.executable, HERE / "clients/wgpu_suite.py", driver.device], driver.environment(folder))
    return Run([float(time)])


WORKLOADS = [Workload("wgpu-scene", ["wgpu-scene"], scene), Workload("wgpu-suite", ["wgpu-suite"], suite)]
