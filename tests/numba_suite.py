"""Runs Numba's own tests under the drop-in, and counts the outcomes.

Outcomes are appended to a file, and a test that has one there is not run again; so a long run can
be stopped and resumed. A test that crashes takes only its own process down.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
import unittest
from collections import Counter
from pathlib import Path

CORE_MODULES = [
    "test_operators",
    "test_mathlib",
    "test_complex",
    "test_tuples",
    "test_generators",
    "test_try_except",
    "test_dyn_array",
    "test_dictobject",
    "test_unicode",
    "test_jitclasses",
    "npyufunc.test_gufunc",
    "test_parfors_passes",
    "test_cfunc",
    "test_nrt",
    "test_recursion",
    "test_caching",
]
BAD = ("failed", "crashed")


def flatten(suite):
    for each in suite:
        yield from flatten(each) if isinstance(each, unittest.TestSuite) else [each]


def read_records(results):
    """The last line about each test. One that only says "crashed" was written as it began."""
    lines = results.read_text().splitlines() if results.exists() else []
    return {record["test"]: record for record in map(json.loads, lines)}


def list_tests(modules):
    from numba.testing.loader import TestLoader

    names = [f"numba.tests.{module}".rstrip(".") for module in modules]
    suite = TestLoader().loadTestsFromNames(names)
    print(*sorted({test.id() for test in flatten(suite)}), sep="\n")


def run_tests(results, seconds):
    """Of the tests that standard input names."""
    deadline = time.monotonic() + seconds

    def note(**record):
        with results.open("a") as file:
            print(json.dumps(record), file=file)

    for name in sys.stdin.read().splitlines():
        if time.monotonic() > deadline:
            return
        note(test=name, outcome="crashed")
        result, start = unittest.TestResult(), time.monotonic()
        unittest.defaultTestLoader.loadTestsFromName(name).run(result)
        reports = [report for _, report in result.errors + result.failures]
        outcome = "skipped" if result.skipped else "passed"
        outcome = outcome if result.wasSuccessful() else "failed"
        note(test=name, outcome=outcome, seconds=time.monotonic() - start, reports=reports[:1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the file of outcomes")
    parser.add_argument("modules", nargs="*", default=CORE_MODULES, help='"" for the whole suite')
    parser.add_argument("--sample", type=int, help="run only this many tests, chosen at random")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=1e9, help="start no test after this long")
    parser.add_argument("--llvmlite", action="store_true", help="without the drop-in")
    parser.add_argument("--job", choices=["list", "run"], help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    results = arguments.results.resolve()
    if arguments.job == "list":
        return list_tests(arguments.modules)
    if arguments.job == "run":
        return run_tests(results, arguments.seconds)

    deadline = time.monotonic() + arguments.seconds
    dropin = [] if arguments.llvmlite else ["-m", "dropforge.dropin"]
    child = [sys.executable, *dropin, Path(__file__).resolve(), results, *arguments.modules]
    listing = subprocess.check_output([*child, "--job=list"], text=True).splitlines()
    tests = [line for line in listing if line.startswith("numba.tests.")]
    random.Random(arguments.seed).shuffle(tests)  # A larger sample holds each smaller one.
    tests = sorted(tests[: arguments.sample])

    while (left := deadline - time.monotonic()) > 0:
        known = read_records(results)
        if not (waiting := "\n".join(test for test in tests if test not in known)):
            break
        with tempfile.TemporaryDirectory() as folder:
            job = [*child, "--job=run", f"--seconds={left}"]
            last = subprocess.run(job, input=waiting, text=True, cwd=folder, capture_output=True)
        if last.returncode != 0 and len(read_records(results)) == len(known):
            return last.stderr

    known = read_records(results)
    outcomes = {test: known[test]["outcome"] if test in known else "not run" for test in tests}
    for test, outcome in outcomes.items():
        if outcome in BAD:
            print(outcome, test)
    print(*(f"{count} {name}" for name, count in Counter(outcomes.values()).items()), sep=", ")
    return int(any(outcome in BAD for outcome in outcomes.values()))


if __name__ == "__main__":
    sys.exit(main())
