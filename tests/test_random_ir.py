"""Random programs in IR print the same at every level, on both targets, as under LLVM.

As a script, lists the disagreements in a range of seeds: test_random_ir.py FIRST LAST
Each seed there makes 30 functions with each of the three generators.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pytest
import random_composites
import random_ir
import random_rarities
from toolchain import AARCH64, CHECKED, COMMAND, attempt

GENERATORS = {
    "scalars": random_ir.Function,
    "composites": random_composites.Function,
    "rarities": random_rarities.Function,
}
FUNCTIONS_IN_A_HUNT = 30
CPUS = ["native", "x86-64"]
SEEDS_WITH_LATE_PHI_INPUTS = [1026, 1150]  # A block's one predecessor is laid out after it.
# A narrow vector is spilled where operands may swap; the low part of a constant vector is copied.
SEEDS_WITH_NARROW_VECTORS = [50049, 50083, 50110]
TIMEOUT = 120


def outcomes(source, seed, *, is_thorough):
    """Pairs of a way to run the program and what came of it. The first is the reference."""
    if is_thorough:
        yield "LLVM", attempt("lli-22", "-O0", "--jit-kind=mcjit", source, timeout=TIMEOUT)
    for level in ("-O0", "-O3" if seed % 4 >= 2 else "-O2"):
        run = (COMMAND, "run", "--cpu", CPUS[seed % 2], level, CHECKED, source)
        yield level, attempt(*run, timeout=TIMEOUT)
    if is_thorough:
        level, program = "-O0" if seed % 3 == 0 else "-O2", source.with_suffix("")
        built = attempt(COMMAND, "build", *AARCH64.flags, level, CHECKED, source, "-o", program)
        ran = built if built.status != 0 else attempt(*AARCH64.emulator, program, timeout=TIMEOUT)
        yield f"AArch64 {level}", ran


def disagreement(kind, seed, functions, folder, *, is_thorough):
    source = folder / "random.ll"
    source.write_text(random_ir.program(seed, GENERATORS[kind], functions))
    expected = None
    for way, outcome in outcomes(source, seed, is_thorough=is_thorough):
        if way == "LLVM" and "LLVM ERROR" in outcome.errors:
            continue  # It cannot compile a few; our -O0 is then the reference.
        if outcome.status != 0:
            return f"{kind} {seed}, {way}: {outcome.describe()}"
        expected = expected or outcome.output
        if outcome.output != expected:
            return f"{kind} {seed}, {way}: the output differs"
    return None if expected else f"{kind} {seed}: no output"


@pytest.mark.parametrize("kind", GENERATORS)
@pytest.mark.parametrize(
    "seed", [*range(60), *SEEDS_WITH_LATE_PHI_INPUTS, *SEEDS_WITH_NARROW_VECTORS]
)
def test_all_agree(kind, seed, tmp_path):
    assert disagreement(kind, seed, 6, tmp_path, is_thorough=seed < 6) is None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    parser.add_argument("--quick", action="store_true", help="only our own levels on this machine")
    arguments = parser.parse_args()
    cases = [
        (kind, seed) for seed in range(arguments.first, arguments.last + 1) for kind in GENERATORS
    ]
    disagreements, is_thorough = 0, not arguments.quick
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            if problem := disagreement(
                *case, FUNCTIONS_IN_A_HUNT, Path(folder), is_thorough=is_thorough
            ):
                disagreements += 1
                print(problem, flush=True)
    print(f"{len(cases) * FUNCTIONS_IN_A_HUNT} functions compared, {disagreements} disagreements")
    return int(disagreements > 0)


if __name__ == "__main__":
    sys.exit(main())
