"""The npm package: the module in `npm`, with the driver's files."""

import json
import shutil
import subprocess
from pathlib import Path

from project import DESCRIPTION, HERE, LICENSE, VERSION, Platform


def make(platform: Platform, files: Path, staging: Path, out: Path) -> None:
    shutil.copytree(HERE / "npm", staging)
    shutil.copytree(files, staging / "driver")
    description = {
        "name": "swiftlet",
        "version": VERSION,
        "description": DESCRIPTION,
        "license": LICENSE,
        "os": [platform.node_system],
        "cpu": [platform.node_cpu],
        "engines": {"node": ">=18"},
        "main": "index.js",
        "types": "types.d.ts",
        "bin": {"swiftlet": f"driver/{platform.command}"},
    }
    (staging / "package.json").write_text(json.dumps(description, indent=2) + "\n")
    packed = subprocess.check_output(["npm", "pack", "--loglevel=error"], cwd=staging, text=True).strip()
    shutil.move(staging / packed, out / f"swiftlet-{VERSION}-{platform.name}-npm.tgz")
