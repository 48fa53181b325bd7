"""Random programs in IR print the same at both levels.

As a script, lists the disagreements in a range of seeds: test_random_ir.py FIRST LAST
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pytest
import random_ir
from toolchain import CHECKED, CLANG, COMMAND, attempt, output_of

CPUS = ["native", "x86-64"]
SEEDS_WITH_LATE_PHI_INPUTS = [1026, 1150]  # A block's one predecessor is laid out after it.


def write_program(seed, folder):
    (folder / "random.ll").write_text(random_ir.program(seed))
    return folder / "random.ll"


def disagreement(seed, folder):
    run = (COMMAND, "run", "--cpu", CPUS[seed % 2], write_program(seed, folder))
    plain = attempt(*run, "-O0", timeout=30)
    optimised = attempt(*run, "-O2", CHECKED, timeout=30)
    for level, outcome in [("-O0", plain), ("-O2", optimised)]:
        if outcome.status != 0:
            return f"seed {seed} at {level}: {outcome.describe()}"
    return f"seed {seed}: the levels differ" if plain.output != optimised.output else None


@pytest.mark.parametrize("seed", [*range(100), *SEEDS_WITH_LATE_PHI_INPUTS])
def test_levels_agree(seed, tmp_path):
    assert disagreement(seed, tmp_path) is None


@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_clang(seed, tmp_path):
    source = write_program(seed, tmp_path)
    output_of(CLANG, "-O0", "-w", source, "-o", tmp_path / "program")
    assert output_of(COMMAND, "run", "-O0", CHECKED, source) == output_of(tmp_path / "program")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.last + 1)
    disagreements = 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in seeds:
            if problem := disagreement(seed, Path(folder)):
                disagreements += 1
                print(problem, flush=True)
    print(f"{len(seeds)} compared, {disagreements} disagreements")
    return int(disagreements > 0)


if __name__ == "__main__":
    sys.exit(main())
