"""Timing commands side by side, and printing figures beside their targets."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import toolchain

Command = Sequence[toolchain.Word]


@dataclass(frozen=True)
class Sample:
    cpu: float  # User and system time, in milliseconds.
    wall: float
    peak_bytes: int
    output: str
    errors: str


def sample(command: Command) -> Sample:
    launcher = toolchain.clang(Path(__file__).resolve().with_name("launcher.c"), "", "-O2")
    outcome = toolchain.attempt(launcher, *command)
    if outcome.status != 0:
        raise toolchain.ToolError(f"{' '.join(map(str, command))}: {outcome.describe()}")
    errors, _, usage = outcome.errors.rstrip().rpartition("\n")
    cpu, wall, peak = usage.split()
    return Sample(float(cpu) * 1000, float(wall) * 1000, int(peak), outcome.output, errors)


def race(commands: Mapping[str, Command], repeats: int) -> dict[str, list[Sample]]:
    """The commands take turns, so that a change in the machine's load touches them all."""
    samples: dict[str, list[Sample]] = {name: [] for name in commands}
    for _ in range(repeats):
        for name, command in commands.items():
            samples[name].append(sample(command))
    return samples


def least_cpu(samples: Mapping[str, Sequence[Sample]]) -> dict[str, float]:
    return {name: min(run.cpu for run in runs) for name, runs in samples.items()}


@dataclass(frozen=True)
class Target:
    least: float | None = None
    most: float | None = None

    def judge(self, figure: float) -> str:
        if self.least is not None:
            return f"≥ {self.least:g}, {'met' if figure >= self.least else '**missed**'}"
        if self.most is not None:
            return f"≤ {self.most:g}, {'met' if figure <= self.most else '**missed**'}"
        return ""


def print_row(*cells: str | float) -> None:
    texts = [f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print("|", " | ".join(texts), "|", flush=True)


class Table:
    """Markdown, printed as it is measured. A row is a name, two figures and their ratio."""

    def __init__(self, title: str, method: str, columns: tuple[str, str, str]) -> None:
        print(f"\n## {title}\n\n{method}\n")
        print_row("Program", *columns, "Target")
        print("|---|--:|--:|--:|---|")
        self.ratios: list[float] = []

    def add(self, name: str, numerator: float, denominator: float, target: Target) -> None:
        ratio = numerator / denominator
        if ratio <= 0:
            print_row(name, numerator, denominator, "", "lost in noise")
            return
        self.ratios.append(ratio)
        print_row(name, numerator, denominator, ratio, target.judge(ratio))

    def add_mean(self, target: Target) -> None:
        if len(self.ratios) > 1:
            mean = statistics.geometric_mean(self.ratios)
            print_row("**geometric mean**", "", "", mean, target.judge(mean))
