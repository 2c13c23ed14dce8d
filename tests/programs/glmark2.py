"""glmark2 in an X window, with OpenGL provided by Mesa's Zink."""

import os
import re
import statistics
from pathlib import Path

from driver import Driver, Run, Workload, output_of, require

#: Zink accepts a CPU device only in Mesa's software mode.
ZINK = {"LIBGL_ALWAYS_SOFTWARE": "1", "GALLIUM_DRIVER": "zink", "MESA_LOADER_DRIVER_OVERRIDE": "zink"}
#: The scenes that have reference pixels.
CHECKED_SCENES = 27


def run(driver: Driver, folder: Path) -> Run:
    environment = driver.environment(folder) | ZINK | {"LD_LIBRARY_PATH": os.environ.get("MESA_DIR", "")}
    glmark2 = ["xvfb-run", "--auto-servernum", "glmark2"]
    verdicts = output_of([*glmark2, "--validate"], environment)
    require(re.search(f"GL_RENDERER: +zink.*{re.escape(driver.device)}", verdicts), "OpenGL is not Zink on this driver")
    valid = verdicts.count("Validation: Success")
    require(valid >= CHECKED_SCENES and "Validation: Failure" not in verdicts, f"only {valid} scenes are right")
    report = output_of([*glmark2, "--benchmark", ":duration=0.5"], environment)
    return Run([statistics.geometric_mean(map(float, re.findall(r"FrameTime: ([\d.]+) ms", report)))])


WORKLOADS = [Workload("glmark2", ["glmark2"], run)]
