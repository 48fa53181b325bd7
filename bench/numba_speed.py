"""Numba under the drop-in beside Numba on llvmlite, on the programs of numba_workloads.py."""

import json
import math
import sys
from collections.abc import Iterator
from typing import Any

from measure import HERE, Bench
from tables import Column, Table, Target
from toolchain import ToolError

WORKLOADS = HERE / "numba_workloads.py"
ONE_THREAD = ["env", "NUMBA_NUM_THREADS=1", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1"]
COMMANDS = {
    "llvmlite": [*ONE_THREAD, sys.executable, str(WORKLOADS)],
    "Dropforge": [*ONE_THREAD, sys.executable, "-m", "dropforge.dropin", str(WORKLOADS)],
}


def agree(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
    if "fast" in ours["name"]:
        return math.isclose(ours["sum"], theirs["sum"], rel_tol=1e-5)
    return bool(ours["checksum"] == theirs["checksum"])


def report(bench: Bench) -> Iterator[Table]:
    table = Table(
        "Program",
        "First call, ms",
        Column("Of llvmlite's", Target(most=1), Target(most=0.5)),
        "Later calls, µs",
        Column("Of llvmlite's", Target(most=2), Target(most=1.2)),
    )
    theirs, ours = (
        zip(*(map(json.loads, run.output.splitlines()) for run in runs.samples), strict=True)
        for runs in bench.race(COMMANDS).values()
    )
    for pair in zip(ours, theirs, strict=True):
        name = pair[0][0]["name"]
        if not agree(pair[0][0], pair[1][0]):
            raise ToolError(f"the result of {name} differs from that on llvmlite")
        cells: list[float] = []
        for figure, scale in [("first", 1e3), ("steady", 1e6)]:
            mine, other = (min(run[figure] for run in runs) for runs in pair)
            cells += mine * scale, mine / other
        table.add(f"`{name}`", *cells)
    yield table
