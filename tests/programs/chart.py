"""Speed-ups as a bar chart."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure


def save(title: str, ratios: dict[str, float], path: Path) -> None:
    """Writes an SVG with a bar for each ratio, on a logarithmic axis that crosses at 1."""
    figure = Figure(figsize=(7.2, 1 + len(ratios) / 4), layout="constrained")
    axes = figure.add_subplot(title=title, xmargin=0.1)
    bars = axes.barh(list(ratios), [ratio - 1 for ratio in ratios.values()], left=1, color="#2a6f97")
    axes.bar_label(bars, [f"{ratio:.1f}x" for ratio in ratios.values()], padding=4)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.invert_yaxis()
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
