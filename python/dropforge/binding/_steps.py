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


def tidy(unit: Unit, machine: native.Machine, times: Times | None) -> None:
    stages = native.tidy(unit, machine, times is not None)
    if times is not None:
        times += stages


def _pipeline(level: int) -> Step:
    def optimise(unit: Unit, machine: native.Machine, times: Times | None) -> None:
        stages = native.optimise(unit, machine, level, times is not None)
        if times is not None:
            times += stages

    return optimise


# Only LLVM's tools tell the levels apart.
PIPELINES = {level: _pipeline(level) for level in (1, 2, 3)}
optimise = PIPELINES[2]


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


def prune_refcounts(patterns: int, subgraph_limit: int) -> Step:
    def prune(unit: Unit, machine: native.Machine, times: Times | None) -> None:
        counts = native.prune_refcounts(unit, patterns, subgraph_limit)
        if any(counts):
            with _pruned_lock:
                pruned[:] = map(sum, zip(pruned, counts, strict=True))

    return prune


def append(steps: list[Step], step: Step) -> None:
    """Leaves out a step that the one before it has just done."""
    if step is not tidy and step not in PIPELINES.values():
        steps.append(step)
    elif steps and steps[-1] is tidy:
        steps[-1] = step
    elif not steps or steps[-1] not in PIPELINES.values():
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
