"""Stands in for the Vulkan loader where there is none that would find the driver.

wgpu opens the loader by its name, and takes only `vkGetInstanceProcAddr` from it. The stand-in is a library of that
name which leads to the driver's own function. Once it is in the process, asking for the name finds it.
"""

import ctypes
import os
import sys
from pathlib import Path

from ._files import DRIVER, STAND_IN


def provide() -> None:
    if sys.platform == "linux":
        if not _can_load("libvulkan.so.1"):
            ctypes.CDLL(str(STAND_IN / "libvulkan.so.1"))
            _search_first("LD_LIBRARY_PATH", STAND_IN)
    elif sys.platform == "win32":
        # In an elevated process the loader ignores VK_DRIVER_FILES.
        if ctypes.windll.shell32.IsUserAnAdmin() or not _can_load("vulkan-1.dll"):
            ctypes.CDLL(str(DRIVER / "vk_swiftshader.dll"))
            ctypes.CDLL(str(STAND_IN / "vulkan-1.dll"))
            _search_first("PATH", DRIVER)
            _search_first("PATH", STAND_IN)


def _can_load(name: str) -> bool:
    try:
        # Mode 0 has Windows search where it does for any other program.
        ctypes.CDLL(name, winmode=0)
    except OSError:
        return False
    return True


def _search_first(variable: str, folder: Path) -> None:
    """Has the processes that this one starts look for libraries in `folder`."""
    others = os.environ.get(variable)
    os.environ[variable] = f"{folder}{os.pathsep}{others}" if others else str(folder)
