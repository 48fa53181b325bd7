"""Compile time against run time, for each level of Dropforge and of LLVM, as a table and a plot."""

import statistics
from collections.abc import Sequence
from pathlib import Path

import toolchain
from measure import Command, least_cpu, print_row, race
from programs import Program
from toolchain import CLANG, COMMAND, ToolError, output_of

LEVELS = {"Dropforge": ("-O0", "-O2", "-O3"), "LLVM 22": ("-O0", "-O1", "-O2", "-O3")}
COLOURS = {"Dropforge": "#c2410c", "LLVM 22": "#475569"}
LABEL_OFFSETS = {"-O0": (7, -2), "-O1": (-27, -5), "-O2": (-10, -16), "-O3": (7, -2)}
PLOT = toolchain.ROOT / "build" / "tradeoff.svg"

Points = dict[str, tuple[float, float]]


def steps_of(compiler: str, level: str, ir: Path, output: Path) -> list[Command]:
    if compiler == "Dropforge":
        return [[COMMAND, "build", "-c", level, ir, "-o", output]]
    llc: Command = ["llc-22", level, "-filetype=obj", "-relocation-model=pic", "-o", output]
    if level == "-O0":
        return [[*llc, ir]]
    optimised = output.with_suffix(".bc")
    return [["opt-22", level, ir, "-o", optimised], [*llc, optimised]]


def measure_program(program: Program, folder: Path) -> Points:
    """Milliseconds to compile it, and to run it."""
    points, outputs = {}, set()
    for compiler, levels in LEVELS.items():
        for level in levels:
            steps = steps_of(compiler, level, program.ir(), folder / "program.o")
            compiling = least_cpu(race({str(at): step for at, step in enumerate(steps)}, 1))
            output_of(CLANG, folder / "program.o", "-lm", "-o", folder / "program")
            runs = race({"run": [folder / "program", str(program.bench_size // 4)]}, 2)
            outputs.add(runs["run"][0].output)
            points[f"{compiler} {level}"] = sum(compiling.values()), least_cpu(runs)["run"]
    if len(outputs) != 1:
        raise ToolError(f"the builds of {program.name} print different things")
    return points


def draw(points: Points) -> None:
    import matplotlib.pyplot as plt  # It is slow to import, and only this section needs it.

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "dropforge"}
    figure, axes = plt.subplots(figsize=(6.4, 3.4), layout="constrained")
    for compiler, levels in LEVELS.items():
        own = [points[f"{compiler} {level}"] for level in levels]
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
    figure.savefig(PLOT, metadata={"Date": None})


def report(programs: Sequence[Program], folder: Path) -> None:
    measured = [measure_program(program, folder) for program in programs]
    points = {
        name: (
            statistics.geometric_mean(each[name][0] for each in measured),
            statistics.geometric_mean(each[name][1] / each["LLVM 22 -O2"][1] for each in measured),
        )
        for name in measured[0]
    }
    print(
        f"\n## Compile time against run time\n\nGeometric means. The plot is build/{PLOT.name}.\n"
    )
    print_row("Compiler", "Compile, ms", "Run time, LLVM -O2 = 1")
    print("|---|--:|--:|")
    for name, point in points.items():
        print_row(name, *point)
    draw(points)
