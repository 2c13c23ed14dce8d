"""Swiftlet, a Vulkan driver that needs no GPU."""

import os

from . import _loader
from ._files import MANIFEST

__all__ = ["MANIFEST", "activate"]


def activate() -> None:
    """Makes Swiftlet the only Vulkan driver of this process, and of those that it starts.

    Call it before anything creates a Vulkan instance or asks wgpu for an adapter.
    """
    os.environ["VK_DRIVER_FILES"] = str(MANIFEST)
    os.environ["VK_ICD_FILENAMES"] = str(MANIFEST)
    # wgpu hides a driver whose conformance version is 0. It has a variable to stop that, which wgpu-py does not read.
    os.environ["WGPU_ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER"] = "1"
    os.environ.setdefault("SWIFTLET_CONFORMANCE_VERSION", "1.4.5.5")
    # wgpu-py would otherwise prefer a GPU that it reaches through OpenGL, Direct3D or Metal.
    os.environ.setdefault("WGPUPY_WGPU_ADAPTER_NAME", "Swiftlet")
    _loader.provide()
