"""Random programs in IR print the same at every level, on both targets, as under LLVM.

As a script, lists the disagreements in a range of seeds: test_random_ir.py FIRST LAST
Each seed makes twelve functions: six of scalars, and six with vectors and aggregates too.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pytest
import random_composites
import random_ir
from toolchain import AARCH64, CHECKED, COMMAND, attempt

GENERATORS = {"scalars": random_ir, "composites": random_composites}
CPUS = ["native", "x86-64"]
SEEDS_WITH_LATE_PHI_INPUTS = [1026, 1150]  # A block's one predecessor is laid out after it.
# A narrow vector is spilled where operands may swap; the low part of a constant vector is copied.
SEEDS_WITH_NARROW_VECTORS = [50049, 50083, 50110]
TIMEOUT = 30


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


def disagreement(kind, seed, folder, *, is_thorough=False):
    source = folder / "random.ll"
    source.write_text(GENERATORS[kind].program(seed))
    expected = None
    for way, outcome in outcomes(source, seed, is_thorough=is_thorough):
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
    assert disagreement(kind, seed, tmp_path, is_thorough=seed < 6) is None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    parser.add_argument("--quick", action="store_true", help="only our own levels on this machine")
    arguments = parser.parse_args()
    cases = [
        (kind, seed) for seed in range(arguments.first, arguments.last + 1) for kind in GENERATORS
    ]
    disagreements = 0
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            if problem := disagreement(*case, Path(folder), is_thorough=not arguments.quick):
                disagreements += 1
                print(problem, flush=True)
    print(f"{len(cases)} programs compared, {disagreements} disagreements")
    return int(disagreements > 0)


if __name__ == "__main__":
    sys.exit(main())
