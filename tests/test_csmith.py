"""Random programs from csmith print the checksums that clang's builds print.

As a script, lists the disagreements in a range of seeds: test_csmith.py FIRST LAST [-O2]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pytest
import toolchain
from toolchain import CLANG, COMMAND, LEVELS, attempt, cached, output_of, version_of

SEEDS = range(1, 41)
FLAGS = ("-w", "-I/usr/include/csmith")
REFERENCE_TIMEOUT = 1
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


def disagreement(ir, expected, level):
    outcome = attempt(COMMAND, "run", level, ir, timeout=TIMEOUT)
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
    parser.add_argument("-O", dest="level", choices=["0", "2"], help="default: both")
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.last + 1)
    compared = disagreements = 0
    for case in filter(None, map(reference, seeds)):
        compared += 1
        for level in [f"-O{arguments.level}"] if arguments.level else LEVELS:
            if problem := disagreement(*case, level):
                disagreements += 1
                print(problem, flush=True)
    print(f"{compared} compared, {len(seeds) - compared} skipped, {disagreements} disagreements")
    return int(disagreements > 0)


if __name__ == "__main__":
    sys.exit(main())
