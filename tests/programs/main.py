"""Time real programs on Vulkan drivers side by side, and check their results."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path
from subprocess import TimeoutExpired, check_output

import numpy as np
from PIL import Image
from playwright.sync_api import Error as PlaywrightError

import browser
import glmark2
import llama
import wgpu_programs
from driver import Driver, Run, Workload, WorkloadError, require

WORKLOADS = {
    workload.name: workload for module in (browser, glmark2, llama, wgpu_programs) for workload in module.WORKLOADS
}


def rounds_of(workload: Workload, drivers: list[Driver], rounds: int) -> dict[Driver, list[Run]]:
    """The runs of the drivers that passed. They take turns, so that a change in the machine's load hits all alike."""
    runs: dict[Driver, list[Run]] = {driver: [] for driver in drivers}
    for driver in drivers * rounds:
        if driver in runs:
            try:
                with tempfile.TemporaryDirectory() as folder:
                    runs[driver].append(workload.run(driver, Path(folder)))
            except (WorkloadError, PlaywrightError, OSError, TimeoutExpired) as error:
                print(f"{driver.name} failed {workload.name}: {error}", file=sys.stderr)
                del runs[driver]
    return runs


def check_pictures(workload: Workload, runs: dict[Driver, list[Run]], output: Path | None) -> None:
    """Compares the first driver's picture with the others'. Filtering and edges may differ a little."""
    pictures = {driver.name: each[0].picture for driver, each in runs.items() if each[0].picture is not None}
    for name, picture in pictures.items():
        if output:
            Image.fromarray(picture).save(output / f"{workload.name}-{name}.png")
    for name, picture in pictures.items():
        differing = (np.abs(next(iter(pictures.values())).astype(int) - picture).max(axis=2) > 16).mean()
        require(differing < 0.01, f"{workload.name}: {differing:.1%} of the pixels differ from those of {name}")


def line(cells: list[str]) -> str:
    return f"| {cells[0]:14} |" + "".join(f" {cell:>11} |" for cell in cells[1:])


def save_chart(title: str, ratios: dict[str, float], path: Path) -> None:
    """Draws the speed-ups with the program that draws those of the benchmark."""
    command = ["cargo", "run", "--quiet", "--release", "--bin", "chart", "--", title]
    bars = [f"{name}={ratio}" for name, ratio in ratios.items()]
    path.write_bytes(check_output([*command, *bars], cwd=Path(__file__).parents[2]))


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/programs/bench", description=__doc__)
    parser.add_argument("drivers", nargs="+", type=Driver, metavar="NAME=MANIFEST", help="the subject, then its peers")
    parser.add_argument("--only", action="append", choices=WORKLOADS, help="run this workload; may be repeated")
    parser.add_argument("--rounds", type=int, default=1, help="runs of each workload, of which the median counts")
    parser.add_argument("--output", type=Path, help="write programs.md, programs.svg and the pictures in this folder")
    arguments = parser.parse_args()
    drivers: list[Driver] = arguments.drivers
    if arguments.output:
        arguments.output.mkdir(parents=True, exist_ok=True)

    report: list[str] = []

    def say(text: str) -> None:
        print(text, flush=True)
        report.append(text)

    say(line(["ms", *(driver.name for driver in drivers), "speed-up", "no Vulkan"]))
    say(line(["---"] + ["---:"] * (len(drivers) + 2)))
    ratios: dict[str, float] = {}
    passed = True
    for workload in (WORKLOADS[name] for name in arguments.only or WORKLOADS):
        runs = rounds_of(workload, drivers, arguments.rounds)
        passed &= drivers[0] in runs
        check_pictures(workload, runs, arguments.output)
        native = workload.native() if workload.native and runs else None
        for index, figure in enumerate(workload.figures):
            times = {driver: statistics.median(run.times[index] for run in each) for driver, each in runs.items()}
            cells = [f"{times[driver]:.2f}" if driver in times else "failed" for driver in drivers]
            own = times.pop(drivers[0], None)
            ratio = min(times.values()) / own if own and times else None
            ratios |= {figure: ratio} if ratio else {}
            say(line([figure, *cells, f"{ratio:.2f}" if ratio else "", f"{native[index]:.2f}" if native else ""]))
    if ratios:
        mean, worst = statistics.geometric_mean(ratios.values()), min(ratios.values())
        say(f"\nSpeed-up over the better peer: mean {mean:.2f}, worst {worst:.2f}")
    if arguments.output:
        (arguments.output / "programs.md").write_text("\n".join(report) + "\n")
        if ratios:
            save_chart(f"{drivers[0].name} against the better peer", ratios, arguments.output / "programs.svg")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
