"""Numba under the drop-in beside Numba on llvmlite, on the programs of numba_workloads.py."""

import json
import math
import sys
from pathlib import Path
from typing import Any

from measure import Table, Target, race

WORKLOADS = Path(__file__).resolve().with_name("numba_workloads.py")
ONE_THREAD = ["env", "NUMBA_NUM_THREADS=1", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1"]
COMMANDS = {
    "llvmlite": [*ONE_THREAD, sys.executable, str(WORKLOADS)],
    "Dropforge": [*ONE_THREAD, sys.executable, "-m", "dropforge.dropin", str(WORKLOADS)],
}


def agree(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
    if "fast" in ours["name"]:
        return math.isclose(ours["sum"], theirs["sum"], rel_tol=1e-5)
    return bool(ours["checksum"] == theirs["checksum"])


def report(repeats: int) -> None:
    theirs, ours = (
        list(zip(*(map(json.loads, run.output.splitlines()) for run in runs), strict=True))
        for runs in race(COMMANDS, repeats).values()
    )
    pairs = list(zip(ours, theirs, strict=True))
    if differing := [mine[0]["name"] for mine, other in pairs if not agree(mine[0], other[0])]:
        sys.exit(f"Numba's results differ from those on llvmlite: {', '.join(differing)}")

    for figure, title, unit, scale, most, most_in_mean in [
        ("first", "first call", "ms", 1e3, 1, 0.5),
        ("steady", "later calls", "µs", 1e6, 2, 1.2),
    ]:
        method = (
            "In one process for each compiler, after one trivial compile. The results are the same "
            "bits, except under fast-math."
        )
        columns = (f"Dropforge, {unit}", f"llvmlite, {unit}", "Ratio")
        table = Table(f"Numba: {title}", method, columns)
        for pair in pairs:
            mine, other = (min(run[figure] for run in runs) * scale for runs in pair)
            table.add(pair[0][0]["name"], mine, other, Target(most=most))
        table.add_mean(Target(most=most_in_mean))
