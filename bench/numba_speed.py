"""Numba under the drop-in beside Numba on llvmlite, on the programs of numba_workloads.py."""

import contextlib
import json
import math
import os
import sys
from collections.abc import Iterator
from subprocess import PIPE, Popen
from typing import Any

from measure import HERE, Bench
from tables import Column, Table, Target
from toolchain import ToolError

WORKLOADS = [str(HERE / "numba_workloads.py"), "--in-step"]
ONE_THREAD = {"NUMBA_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

Figures = dict[str, Any]


def results_of(*options: str) -> Iterator[Figures]:
    """A workload runs only when its figures are asked for, so two processes can take turns."""
    command = [sys.executable, *options, *WORKLOADS]
    with Popen(command, stdin=PIPE, stdout=PIPE, bufsize=0, env=os.environ | ONE_THREAD) as process:
        assert process.stdin and process.stdout
        while True:
            with contextlib.suppress(BrokenPipeError):  # It has ended.
                process.stdin.write(b"\n")
            if not (line := process.stdout.readline()):
                break
            yield json.loads(line)
    if process.returncode != 0:
        raise ToolError(f"{' '.join(command)}: status {process.returncode}")


def agree(ours: Figures, theirs: Figures) -> bool:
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
    for ours, theirs in zip(results_of("-m", "dropforge.dropin"), results_of(), strict=True):
        if not agree(ours, theirs):
            raise ToolError(f"the result of {ours['name']} differs from that on llvmlite")
        cells: list[float] = []
        for figure, scale in [("first", 1e3), ("steady", 1e6)]:
            cells += ours[figure] * scale, ours[figure] / theirs[figure]
        table.add(f"`{ours['name']}`", *cells)
    yield table
