"""The wheel: the module in `python`, with the driver's files and a stand-in for the Vulkan loader."""

import shutil
import subprocess
import sys
from pathlib import Path

from macholib.mach_o import LC_BUILD_VERSION
from macholib.MachO import MachO

from project import DESCRIPTION, HERE, LICENSE, ROOT, VERSION, Platform

METADATA = f"""\
Metadata-Version: 2.4
Name: swiftlet
Version: {VERSION}
Summary: {DESCRIPTION}
License-Expression: {LICENSE}
License-File: LICENSE
Requires-Python: >=3.9
"""

ENTRY_POINTS = """\
[console_scripts]
swiftlet = swiftlet.__main__:main

[pytest11]
swiftlet = swiftlet._pytest_plugin
"""

#: An object file for x86-64 Windows that is only a header.
EMPTY_OBJECT = b"\x64\x86" + bytes(18)


def make(platform: Platform, tag: str, files: Path, staging: Path, out: Path) -> None:
    module = staging / "swiftlet"
    shutil.copytree(HERE / "python/swiftlet", module, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(files, module / "driver")
    if platform.system != "macos":
        link_stand_in(platform, module)
    information = staging / f"swiftlet-{VERSION}.dist-info"
    (information / "licenses").mkdir(parents=True)
    shutil.copy(ROOT / "LICENSE", information / "licenses")
    (information / "METADATA").write_text(METADATA)
    (information / "entry_points.txt").write_text(ENTRY_POINTS)
    (information / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-{tag}\n")
    command = [sys.executable, "-m", "wheel", "pack", "--dest-dir", str(out), str(staging)]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def macos_tag(library: Path) -> str:
    """Names the oldest macOS that the library was linked for."""
    commands = MachO(str(library)).headers[0].commands
    oldest = next(command.minos for header, command, _ in commands if header.cmd == LC_BUILD_VERSION)
    major = oldest >> 16
    return f"macosx_{major}_0_arm64"


def link_stand_in(platform: Platform, module: Path) -> None:
    """Makes a library with the loader's name and no code, whose `vkGetInstanceProcAddr` is the driver's."""
    folder = module / "stand_in"
    folder.mkdir()
    if platform.system == "linux":
        # `dlsym` also searches the libraries that this one needs.
        arguments = ["-flavor", "gnu", "-shared", "-soname=libvulkan.so.1", "-o", "libvulkan.so.1"]
        arguments += ["--disable-new-dtags", "-rpath=$ORIGIN/../driver", "-L../driver", "-lvk_swiftshader"]
    else:
        arguments = ["-flavor", "link", "/dll", "/noentry", "/noimplib", "/machine:x64", "/out:vulkan-1.dll"]
        arguments += ["/export:vkGetInstanceProcAddr=vk_swiftshader.vkGetInstanceProcAddr", "empty.obj"]
        # The linker wants an input.
        (folder / "empty.obj").write_bytes(EMPTY_OBJECT)
    # Rust's own linker serves every platform.
    libraries = subprocess.check_output(["rustc", "--print", "target-libdir"], text=True).strip()
    subprocess.run([str(Path(libraries).with_name("bin") / "rust-lld"), *arguments], cwd=folder, check=True)
    (folder / "empty.obj").unlink(missing_ok=True)
