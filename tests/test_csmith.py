"""Random programs from csmith print the checksums that clang's builds print, on both targets.

As a script, lists the disagreements in a range of seeds: test_csmith.py FIRST LAST
Starting clang costs more than compiling one program, so several share a module.
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

import pytest
from toolchain import AARCH64, CHECKED, CLANG, COMMAND, HOST, UNOPTIMISED, attempt, output_of

FLAGS = ("-w", "-I/usr/include/csmith")
BATCH = 25
# Milliseconds of CPU time for one program. Many never end.
REFERENCE_LIMIT = 20
LIMIT = 5000

DRIVER = r"""
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **words) {
  int limit = atoi(words[1]);
  struct itimerval timer = {.it_value = {limit / 1000, limit % 1000 * 1000}};
  for (int index = 2; index < count; index++) {
    int status;
    printf("%s: ", words[index]);
    fflush(stdout);
    if (fork() == 0) {
      setitimer(ITIMER_VIRTUAL, &timer, NULL);
      switch (atoi(words[index])) { CASES }
    }
    wait(&status);
    if (status != 0) printf("ended with status %d\n", status);
  }
  return 0;
}
"""


def source_of(seeds, functions, folder):
    """One C program, which runs the seeds named in its arguments, each in a process of its own."""
    parts = []
    for seed in seeds:
        text = output_of("csmith", "--seed", str(seed), "--max-funcs", str(functions), cwd=folder)
        parts.append(re.sub(r"\b((?:g_|func_|S|U)\d+|main)\b", rf"\1_{seed}", text))
    cases = " ".join(f"case {seed}: exit(main_{seed}(1, words));" for seed in seeds)
    return "".join(parts) + DRIVER.replace("CASES", cases)


def results(output):
    return dict(line.split(": ", 1) for line in output.splitlines())


def compare(seeds, target, ways, folder, functions=4):
    """How many of the programs end, and the disagreements. Each way is a list of options."""
    source, ir, program = (folder / name for name in ["program.c", "program.ll", "program"])
    source.write_text(source_of(seeds, functions, folder))
    output_of(CLANG, *target.flags, *UNOPTIMISED, *FLAGS, "-S", "-emit-llvm", source, "-o", ir)
    # Unoptimised, so that it cannot finish by deleting a loop that we have to run.
    output_of(CLANG, *target.flags, "-O0", ir, "-o", program)
    limit = REFERENCE_LIMIT * (3 if target.emulator else 1)
    printed = results(target.output_of(program, str(limit), *map(str, seeds)))
    expected = {seed: line for seed, line in printed.items() if line.startswith("checksum")}
    problems = []
    for way in ways:
        where = f"{target.name} {' '.join(way)}"
        built = attempt(COMMAND, "build", *way, CHECKED, ir, "-o", program)
        if built.status != 0:
            problems.append(f"seeds {seeds[0]} to {seeds[-1]}, {where}: {built.describe()}")
            continue
        printed = results(target.output_of(program, str(LIMIT), *expected))
        problems += [
            f"seed {seed}, {where}: {printed[seed]}, but clang's build prints {line}"
            for seed, line in expected.items()
            if printed[seed] != line
        ]
    return len(expected), problems


def ways_for(target):
    highest = ["-O3", "--cpu", "native"] if target is HOST else ["-O3"]
    return [["-O0"], ["-O2"], highest]


@pytest.mark.parametrize(("first", "target"), [(1, HOST), (11, HOST), (21, HOST), (31, AARCH64)])
def test_agrees_with_clang(first, target, tmp_path):
    seeds = range(first, first + 10)
    compared, problems = compare(seeds, target, ways_for(target), tmp_path, functions=10)
    assert problems == []
    assert compared >= 5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    arguments = parser.parse_args()
    compared = disagreements = 0
    with tempfile.TemporaryDirectory() as folder:
        for first in range(arguments.first, arguments.last + 1, BATCH):
            seeds = range(first, min(first + BATCH, arguments.last + 1))
            target = AARCH64 if first // BATCH % 5 == 4 else HOST
            count, problems = compare(seeds, target, ways_for(target), Path(folder))
            compared += count
            disagreements += len(problems)
            summary = f"to {seeds[-1]}: {compared} compared, {disagreements} disagreements"
            print(*problems, summary, sep="\n", flush=True)
    return int(disagreements > 0)


if __name__ == "__main__":
    sys.exit(main())
