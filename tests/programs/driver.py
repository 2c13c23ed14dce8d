"""A driver under comparison, and what a workload reports about it."""

import json
import os
import re
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).resolve().parent
#: Seconds after which a program counts as hung.
PATIENCE = 240


class WorkloadError(Exception):
    """The driver cannot run a workload, or got a wrong result."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise WorkloadError(reason)


def output_of(command: Sequence[str | Path], environment: dict[str, str] | None = None) -> str:
    """Runs a program to its end, and returns what it printed."""
    done = subprocess.run(
        command, check=False, env=environment, capture_output=True, text=True, errors="replace", timeout=PATIENCE
    )
    require(done.returncode == 0, f"{command[0]} ended with {done.returncode}: {done.stderr.strip()[-400:]}")
    return done.stdout


class Driver:
    """A driver by its `NAME=MANIFEST`."""

    def __init__(self, text: str) -> None:
        self.name, manifest = text.split("=", 1)
        path = Path(manifest).resolve(strict=True)
        self.variables = {
            "VK_DRIVER_FILES": str(path),
            "VK_ICD_FILENAMES": str(path),
            "NODEVICE_SELECT": "1",
            "SWIFTLET_CONFORMANCE_VERSION": "1.4.5.5",
            "LD_PRELOAD": private_libraries(path.parent / json.loads(path.read_text())["ICD"]["library_path"]),
        }
        summary = output_of(["vulkaninfo", "--summary"], os.environ | self.variables)
        self.device: str = re.findall(r"deviceName *= (.*)", summary)[0]

    def environment(self, folder: Path) -> dict[str, str]:
        """What makes this a program's only driver, with no display and with its caches in `folder`."""
        inherited = {name: value for name, value in os.environ.items() if not name.endswith("DISPLAY")}
        return inherited | self.variables | {"XDG_CACHE_HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}


def private_libraries(library: Path) -> str:
    """A driver's own copies of system libraries. It cannot load once a program has mapped the older ones."""
    needed = subprocess.run(["ldd", library], check=False, capture_output=True, text=True).stdout
    return ":".join(re.findall(r"lib(?:stdc|drm|xcb)\S* => (?!/usr/lib|/lib)(/\S+)", needed))


@dataclass
class Run:
    """What one run of a workload gave. It has already passed the workload's own checks."""

    #: Milliseconds, in the order of `Workload.figures`.
    times: list[float]
    #: A picture that must resemble the other drivers'.
    picture: NDArray[np.uint8] | None = None


@dataclass(frozen=True)
class Workload:
    name: str
    figures: list[str]
    #: Takes an empty folder.
    run: Callable[[Driver, Path], Run]
    #: The same times without Vulkan, if the program can do that.
    native: Callable[[], list[float]] | None = None
