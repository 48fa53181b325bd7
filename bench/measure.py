"""Timing rivals side by side, as commands or as calls in this process."""

import gc
import logging
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import toolchain
from programs import Program

HERE = Path(__file__).resolve().parent
TURN_SECONDS = 0.05
ENOUGH_SECONDS = 2

log = logging.getLogger("bench")

Command = Sequence[toolchain.Word]
Name = TypeVar("Name", bound=Hashable)
Result = TypeVar("Result")


def take_turns(
    rivals: Mapping[Name, Callable[[], Result]], rounds: int
) -> dict[Name, list[Result]]:
    """Each round gives every rival a turn, so that a change in the machine's load touches them all.

    Short work is noisy, so it is repeated until its turn is over. Long work is not, so a rival that
    has had enough time sits out the remaining rounds.
    """
    results: dict[Name, list[Result]] = {name: [] for name in rivals}
    spent = dict.fromkeys(rivals, 0.0)
    for _ in range(rounds):
        for name, run in rivals.items():
            if spent[name] >= ENOUGH_SECONDS:
                continue
            start, elapsed = time.monotonic(), 0.0
            while elapsed < TURN_SECONDS:
                results[name].append(run())
                elapsed = time.monotonic() - start
            spent[name] += elapsed
    return results


@dataclass(frozen=True)
class Sample:
    cpu: float  # User and system time, in milliseconds.
    wall: float
    peak_bytes: int
    output: str
    errors: str


@cache
def launcher() -> Path:
    return toolchain.clang(HERE / "launcher.c", "", "-O2")


def sample(command: Command) -> Sample:
    outcome = toolchain.attempt(launcher(), *command)
    if outcome.status != 0:
        raise toolchain.ToolError(f"{' '.join(map(str, command))}: {outcome.describe()}")
    errors, _, usage = outcome.errors.rstrip().rpartition("\n")
    cpu, wall, peak = usage.split()
    return Sample(float(cpu) * 1000, float(wall) * 1000, int(peak), outcome.output, errors)


@dataclass(frozen=True)
class Runs:
    """All the runs of one command. Each figure is the best of them."""

    samples: list[Sample]

    @property
    def cpu(self) -> float:
        return min(run.cpu for run in self.samples)

    @property
    def wall(self) -> float:
        return min(run.wall for run in self.samples)

    @property
    def megabytes(self) -> float:
        return min(run.peak_bytes for run in self.samples) / 1e6

    @property
    def reported(self) -> float:
        """For a command that times itself, and prints the figure."""
        return min(float(run.output) for run in self.samples)


def require_same_output(subject: str, *rivals: Runs) -> None:
    if len({run.output for runs in rivals for run in runs.samples}) != 1:
        raise toolchain.ToolError(f"the builds of {subject} print different things")


@dataclass(frozen=True)
class Call:
    """Work in this process. Each repeat gets a new result of `prepare`, which is not timed."""

    work: Callable[[Any], object]
    prepare: Callable[[], object] = lambda: None
    repeats: int = 1

    def milliseconds(self) -> float:
        subjects = [self.prepare() for _ in range(self.repeats)]
        gc.collect()  # Or this call could pay for its rival's garbage.
        start = time.process_time()
        results = [self.work(subject) for subject in subjects]
        return (time.process_time() - start) * 1000 / len(results)


@dataclass(frozen=True)
class Bench:
    """One run of the benchmarks. It times no command twice, whichever sections ask for it."""

    programs: list[Program]
    rounds: int
    folder: Path
    _known: dict[tuple[toolchain.Word, ...], Runs] = field(default_factory=dict)

    def race(self, commands: Mapping[Name, Command], rounds: int = 0) -> dict[Name, Runs]:
        """A command's first run comes after that of those before it, so it may read their files."""
        keys = {name: tuple(command) for name, command in commands.items()}
        new = {key: partial(sample, key) for key in keys.values() if key not in self._known}
        for key, samples in take_turns(new, rounds or self.rounds).items():
            runs = self._known[key] = Runs(samples)
            log.debug("%10.2f ms of %2d: %s", runs.cpu, len(samples), " ".join(map(str, key)))
        return {name: self._known[key] for name, key in keys.items()}

    def race_calls(self, *calls: Call) -> list[float]:
        """The least milliseconds of each."""
        gc.collect()
        gc.freeze()  # The collector stays on, but does not charge a call for what was here before.
        try:
            times = take_turns(dict(enumerate(call.milliseconds for call in calls)), self.rounds)
        finally:
            gc.unfreeze()
        return [min(each) for each in times.values()]

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name
