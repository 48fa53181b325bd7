"""Random programs from csmith print the checksums that clang's builds print.

As a script, lists the disagreements in a range of seeds: test_csmith.py FIRST LAST [-O2]
Its programs are smaller than the tests', and are not kept, so that thousands take minutes.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pytest
import toolchain
from toolchain import CHECKED, CLANG, COMMAND, LEVELS, attempt, cached, output_of, version_of

SEEDS = range(1, 41)
FLAGS = ("-w", "-I/usr/include/csmith")
REFERENCE_TIMEOUT = 1
QUICK_TIMEOUT = 0.1
TIMEOUT = 30


def generate(seed):
    def write(path):
        path.write_text(output_of("csmith", "--seed", str(seed), cwd=path.parent))

    return cached(f"csmith{seed}.c", [version_of("csmith"), seed], write)


def reference(seed):
    """The program's IR and output, or None if it runs too long.

    The reference is unoptimised, so that it cannot finish by deleting a loop that we have to run.
    """
    source = generate(seed)

    def run():
        with tempfile.TemporaryDirectory() as folder:
            executable = Path(folder) / "program"
            output_of(CLANG, "-O0", *FLAGS, source, "-o", executable)
            outcome = attempt(executable, timeout=REFERENCE_TIMEOUT)
        return outcome.output if outcome.status == 0 else ""

    expected = toolchain.cached_text(f"csmith{seed}.txt", [version_of(CLANG), source.name], run)
    return (toolchain.emit_ir(source, *FLAGS), expected) if expected else None


def quick_reference(seed, folder):
    """Like `reference`, for a program of at most four functions, without the cache."""
    source, ir, executable = (folder / name for name in ["program.c", "program.ll", "program"])
    source.write_text(output_of("csmith", "--seed", str(seed), "--max-funcs", "4", cwd=folder))
    output_of(CLANG, *toolchain.UNOPTIMISED, *FLAGS, "-S", "-emit-llvm", source, "-o", ir)
    output_of(CLANG, "-O0", ir, "-o", executable)
    outcome = attempt(executable, timeout=QUICK_TIMEOUT)
    return (ir, outcome.output) if outcome.status == 0 else None


def disagreement(ir, expected, level):
    outcome = attempt(COMMAND, "run", level, CHECKED, ir, timeout=TIMEOUT)
    if outcome.status != 0:
        return f"{ir} at {level}: {outcome.describe()}"
    if outcome.output != expected:
        return f"{ir} at {level}: {outcome.output!r}, but clang's build prints {expected!r}"
    return None


@pytest.mark.parametrize("seed", SEEDS)
def test_agrees_with_clang(seed, level):
    case = reference(seed)
    if case is None:
        pytest.skip("runs too long under clang")
    assert disagreement(*case, level) is None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    parser.add_argument("-O", dest="level", choices=["0", "2", "3"], help="default: 0 and 2")
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.last + 1)
    compared = disagreements = 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in seeds:
            if (case := quick_reference(seed, Path(folder))) is None:
                continue
            compared += 1
            for level in [f"-O{arguments.level}"] if arguments.level else LEVELS:
                if problem := disagreement(*case, level):
                    disagreements += 1
                    print(f"seed {seed}: {problem}", flush=True)
    print(f"{compared} compared, {len(seeds) - compared} skipped, {disagreements} disagreements")
    return int(disagreements > 0)


if __name__ == "__main__":
    sys.exit(main())
