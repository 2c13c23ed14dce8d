"""Makes the archive, the .deb, the wheel and the npm package of each platform, with their checksums."""

import argparse
import functools
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import npm_package
import python_wheel
from project import GLIBC, PLATFORMS, ROOT, VERSION, Platform

#: Its `swiftlet` command makes the tarball and the .deb of every Linux platform.
HOST = PLATFORMS[f"{os.uname().machine}-linux"]
MANIFEST = "vk_swiftshader_icd.json"


@functools.cache
def compile_for(platform: Platform) -> Path:
    """Returns the folder of a stripped release build."""
    # Zig links against any version of glibc, and for macOS with no SDK.
    verb = "build" if platform.system == "windows" else "zigbuild"
    target = f"{platform.rust_target}.{GLIBC}" if platform.system == "linux" else platform.rust_target
    builds = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
    subprocess.run(
        ["cargo", verb, "--release", "--locked", "--package=swiftlet", "--target", target, "--target-dir", builds],
        cwd=ROOT,
        env={**os.environ, "CARGO_PROFILE_RELEASE_STRIP": "symbols"},
        check=True,
    )
    return builds / platform.rust_target / "release"


def package_linux(platform: Platform, build: Path, staging: Path, out: Path) -> str:
    """Writes the tarball and the .deb, and unpacks the tarball in `staging`. Returns the wheel's platform tag."""
    swiftlet = (build if platform == HOST else compile_for(HOST)) / "swiftlet"
    tarball, deb = subprocess.check_output([swiftlet, "package", "--from", build, out], text=True).splitlines()
    subprocess.run(["tar", "-xf", tarball, "-C", staging], check=True)
    # The field starts like this: libc6 (>= 2.17)
    depends = subprocess.check_output(["dpkg-deb", "--field", deb, "Depends"], text=True)
    major, minor = depends.removeprefix("libc6 (>= ").partition(")")[0].split(".")[:2]
    return f"manylinux_{major}_{minor}_{platform.cpu}"


def package_other(platform: Platform, build: Path, staging: Path, out: Path) -> str:
    """Writes the zip or the tarball, and leaves its contents in `staging`. Returns the wheel's platform tag."""
    is_windows = platform.system == "windows"
    files = staging / "swiftlet"
    files.mkdir()
    for file in [build / platform.library, build / platform.command, ROOT / "LICENSE"]:
        shutil.copy(file, files)
    manifest = json.loads((ROOT / MANIFEST).read_text())
    manifest["ICD"]["library_path"] = (".\\" if is_windows else "./") + platform.library
    (files / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
    name = str(out / f"swiftlet-{VERSION}-{platform.name}")
    shutil.make_archive(name, "zip" if is_windows else "gztar", staging, files.name, owner="root", group="root")
    return "win_amd64" if is_windows else python_wheel.macos_tag(files / platform.library)


def package(platform: Platform, build: Path, out: Path) -> None:
    package_natively = package_linux if platform.system == "linux" else package_other
    with tempfile.TemporaryDirectory() as folder:
        staging = Path(folder)
        tag = package_natively(platform, build, staging, out)
        python_wheel.make(platform, tag, staging / "swiftlet", staging / "wheel", out)
        npm_package.make(platform, staging / "swiftlet", staging / "npm", out)


def write_checksums(out: Path) -> None:
    packages = sorted(file for file in out.glob(f"swiftlet[-_]{VERSION}[-_]*") if file.is_file())
    sums = "".join(f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in packages)
    (out / "SHA256SUMS").write_text(sums)
    print(sums, end="")


def main() -> None:
    parser = argparse.ArgumentParser(prog="icd/packages/build", description=__doc__)
    parser.add_argument("--platform", action="append", choices=PLATFORMS, help="may be repeated; all by default")
    parser.add_argument("--from", dest="build", type=Path, help="a folder with one platform's library and command")
    parser.add_argument("folder", type=Path, help="where the packages go")
    arguments = parser.parse_args()
    platforms = [PLATFORMS[name] for name in arguments.platform or PLATFORMS]
    if arguments.build and len(platforms) != 1:
        parser.error("--from needs one --platform")
    out = arguments.folder.resolve()
    out.mkdir(parents=True, exist_ok=True)
    for platform in platforms:
        package(platform, arguments.build.resolve() if arguments.build else compile_for(platform), out)
    write_checksums(out)


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
