"""Where the wheel keeps its native files."""

import sys
from pathlib import Path

DRIVER = Path(__file__).resolve().with_name("driver")
STAND_IN = DRIVER.with_name("stand_in")
COMMAND = DRIVER / ("swiftlet.exe" if sys.platform == "win32" else "swiftlet")
#: The driver's manifest, for the Vulkan loader.
MANIFEST = DRIVER / "vk_swiftshader_icd.json"
