"""What every package says about the project, and the platforms that it is built for."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent

_workspace = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]
VERSION: str = _workspace["version"]
LICENSE: str = _workspace["license"]
DESCRIPTION: str = tomllib.loads((ROOT / "icd/Cargo.toml").read_text())["package"]["description"]

#: The oldest C library that the Linux binaries run on.
GLIBC = "2.17"


@dataclass(frozen=True)
class Platform:
    """One CPU and operating system, with the name that each tool has for it."""

    cpu: str
    system: str
    rust_target: str
    node_cpu: str
    node_system: str
    library: str
    command: str

    @property
    def name(self) -> str:
        return f"{self.cpu}-{self.system}"


_ROWS = [
    Platform("x86_64", "linux", "x86_64-unknown-linux-gnu", "x64", "linux", "libvk_swiftshader.so", "swiftlet"),
    Platform("aarch64", "linux", "aarch64-unknown-linux-gnu", "arm64", "linux", "libvk_swiftshader.so", "swiftlet"),
    Platform("x86_64", "windows", "x86_64-pc-windows-gnu", "x64", "win32", "vk_swiftshader.dll", "swiftlet.exe"),
    Platform("aarch64", "macos", "aarch64-apple-darwin", "arm64", "darwin", "libvk_swiftshader.dylib", "swiftlet"),
]
PLATFORMS = {platform.name: platform for platform in _ROWS}
