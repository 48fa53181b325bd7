"""The plot of compile time against run time, for each level of Dropforge and of LLVM."""

from collections.abc import Mapping
from pathlib import Path

LEVELS = {"Dropforge": ("-O0", "-O2", "-O3"), "LLVM 22": ("-O0", "-O1", "-O2", "-O3")}
COLOURS = {"Dropforge": "#c2410c", "LLVM 22": "#475569"}
LABEL_OFFSETS = {"-O0": (7, -2), "-O1": (-27, -5), "-O2": (-10, -16), "-O3": (7, -2)}
PLOT = "tradeoff.svg"


def draw(points: Mapping[tuple[str, str], tuple[float, float]], path: Path) -> None:
    import matplotlib.pyplot as plt  # It is slow to import, and only this section needs it.

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "dropforge"}
    figure, axes = plt.subplots(figsize=(6.4, 3.4), layout="constrained")
    for compiler, levels in LEVELS.items():
        own = [points[compiler, level] for level in levels]
        axes.plot(*zip(*own, strict=True), "o-", color=COLOURS[compiler], label=compiler)
        for level, point in zip(levels, own, strict=True):
            offset = LABEL_OFFSETS[level]
            axes.annotate(
                level, point, xytext=offset, textcoords="offset points", color=COLOURS[compiler]
            )
    axes.set(
        xscale="log",
        xlabel="Time to compile, ms",
        ylabel="Time to run, LLVM -O2 = 1",
        ylim=(0, 1.1 * max(run for _, run in points.values())),
    )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(0.1)
    axes.legend(frameon=False)
    figure.savefig(path, metadata={"Date": None})
