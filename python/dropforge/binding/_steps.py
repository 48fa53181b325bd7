"""What passes come down to, and the figures that they leave.

A step is called with a module or a function, a target machine, and the list that collects stage
times, or None if nobody is timing.
"""

from __future__ import annotations

from _thread import allocate_lock

from dropforge._native import binding as native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Unit = native.Module | native.Value
    Times = list[tuple[str, float]]
    Step = Callable[[Unit, native.Machine, Times | None], object]

# llvmlite's interface makes these counts the process's.
pruned = [0, 0, 0, 0]
_pruned_lock = allocate_lock()
global_times: Times | None = None  # Of work that has no pass builder, while it is timed.


def tidy(unit: Unit, machine: native.Machine, times: Times | None) -> None:
    stages = native.tidy(unit, machine, times is not None)
    if times is not None:
        times += stages


class Pipeline:
    """The whole optimiser. With `pruning`, it prunes reference counts between its passes."""

    def __init__(
        self, level: int, vectorises: bool = True, pruning: tuple[int, int] | None = None
    ) -> None:
        self.level, self.vectorises, self.pruning = level, vectorises, pruning

    def __call__(self, unit: Unit, machine: native.Machine, times: Times | None) -> None:
        stages, counts = native.optimise(
            unit, machine, self.level, self.vectorises, self.pruning, times is not None
        )
        _count_pruned(counts)
        if times is not None:
            times += stages


optimise = Pipeline(2)


def verify(unit: Unit, machine: native.Machine, times: Times | None) -> None:
    if isinstance(unit, native.Module):
        unit.verify()


def time_verifying(unit: Unit) -> float:
    """Steps verify their input unless it is known to be valid. A timed run does so up front."""
    from time import perf_counter

    start = perf_counter()
    if isinstance(unit, native.Module):
        unit.verify()
    return perf_counter() - start


def remove_dead_globals(unit: Unit, machine: native.Machine, times: Times | None) -> None:
    if isinstance(unit, native.Module):
        native.remove_dead_globals(unit)


def name_values(unit: Unit, machine: native.Machine, times: Times | None) -> None:
    native.name_values(unit)


class Pruning:
    def __init__(self, patterns: int, subgraph_limit: int) -> None:
        self.options = patterns, subgraph_limit

    def __call__(self, unit: Unit, machine: native.Machine, times: Times | None) -> None:
        _count_pruned(native.prune_refcounts(unit, *self.options))


def _count_pruned(counts: tuple[int, ...]) -> None:
    if any(counts):
        with _pruned_lock:
            pruned[:] = map(sum, zip(pruned, counts, strict=True))


def append(steps: list[Step], step: Step) -> None:
    """Leaves out a step that the one before it has just done."""
    last = steps[-1] if steps else None
    if isinstance(step, Pruning) and isinstance(last, Pipeline):
        steps[-1] = Pipeline(last.level, last.vectorises, step.options)
    if step is not tidy and not isinstance(step, Pipeline):
        steps.append(step)
    elif last is tidy:
        steps[-1] = step
    elif not isinstance(last, Pipeline):
        steps.append(step)


def report(times: Times) -> str:
    """In the layout of LLVM's report, which Numba parses. Empty if nothing ran."""
    if not times:
        return ""
    totals: dict[str, float] = {}
    for name, seconds in times:
        totals[name] = totals.get(name, 0) + seconds
    total = max(sum(totals.values()), 1e-9)
    rule = f"==={'-' * 73}==="
    lines = [rule, "Pass execution timing report".center(79).rstrip(), rule]
    lines += [f"  Total Execution Time: {total:.6f} seconds ({total:.6f} wall clock)", ""]
    lines.append("   ---Wall Time---  --- Name ---")
    for name, seconds in [*sorted(totals.items(), key=lambda row: -row[1]), ("Total", total)]:
        lines.append(f"   {seconds:.6f} ({100 * seconds / total:5.1f}%)  {name}")
    return "\n".join(lines) + "\n"
