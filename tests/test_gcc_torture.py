"""GCC's execution tests. Each one that LLVM passes must pass, or be refused by name.

As a script, lists the failures with their IR:
test_gcc_torture.py [-O0] [--target aarch64] [--refusals] [NAME...]
"""

import argparse
import re
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import toolchain
from toolchain import (
    CHECKED,
    COMMAND,
    HOST,
    LEVELS,
    ToolError,
    attempt,
    cached,
    cached_text,
    version_of,
)

SUITE = "gcc.c-torture/execute"
OLD_C = ["-std=gnu17", "-w", "-Wno-implicit-function-declaration", "-Wno-implicit-int"]
OLD_C += ["-Wno-int-conversion", "-Wno-incompatible-pointer-types", "-Wno-return-mismatch"]
MEANINGFUL_OPTION = re.compile(
    r"-fwrapv|-fno-strict-(?:aliasing|overflow)|-std=\w+|-fgnu89-inline|-fno-builtin[\w-]*"
    r"|-f(?:un)?signed-char|-fno-common|-fno-trapping-math|-finstrument-functions"
)
TIMEOUT = 20
LEAST_REFERENCE_TESTS = 1500
EMULATED_SHARE = 12  # The test runs one in this many under an emulator; the script runs all.
LEAST_PASS_RATE = 0.995


def sources():
    tarball = max(Path("/usr/src/gcc-12").glob("gcc-12*.tar.xz"))
    members = [f"*/gcc/testsuite/{SUITE}/*"]

    def extract(folder):
        folder.mkdir()
        options = ["--strip-components=3", "--wildcards"]
        toolchain.output_of("tar", "-xf", tarball, *options, *members, cwd=folder)

    suite = cached("gcc-tests", [tarball.name, members], extract) / SUITE
    return sorted([*suite.glob("*.c"), *suite.glob("ieee/*.c")])


def options_of(source, target):
    """Those that change the program's meaning, and that are not for some other target."""
    directive = r"dg-(?:additional-)?options\s+(.*)"
    lines = re.findall(directive, source.read_text(errors="replace"))
    general = [line for line in lines if "target" not in line or target.name in line]
    return MEANINGFUL_OPTION.findall(" ".join(general))


def flags_for(source, target):
    flags = [*target.flags, *OLD_C, *options_of(source, target)]
    # Some ask for this with GCC's `optimize` attribute, which clang ignores.
    if re.search(rb'optimize ?\(\s*"-fno-strict-aliasing', source.read_bytes()):
        flags.append("-fno-strict-aliasing")
    return flags


def reference_ir(source, folder):
    """The test's IR, or None unless clang accepts the test and LLVM passes it."""
    flags = flags_for(source, HOST)

    def judge():
        try:
            ir = toolchain.emit_ir(source, *flags)
        except ToolError:
            return "rejected"
        outcome = attempt("lli-22", "-O0", ir, cwd=folder, timeout=TIMEOUT)
        return "passes" if outcome.status == 0 else "fails"

    key = [version_of(toolchain.CLANG), version_of("lli-22"), flags, source.read_bytes()]
    passes = cached_text(f"{source.stem}.verdict", key, judge) == "passes"
    return toolchain.emit_ir(source, *flags) if passes else None


@dataclass
class Tally:
    total: int = 0
    passed: int = 0
    refusals: dict = field(default_factory=lambda: defaultdict(list))
    failures: list = field(default_factory=list)

    def add(self, ir, outcome):
        self.total += 1
        if outcome.status == 0:
            self.passed += 1
        elif reason := toolchain.refusal(outcome):
            self.refusals[re.sub(r", in .*", "", reason)].append(ir)
        else:
            self.failures.append(f"{ir}: {outcome.describe()}")

    def summary(self, *, lists_refusals=False):
        refused = self.total - self.passed - len(self.failures)
        lines = [
            f"{self.passed} of {self.total} pass ({self.passed / max(self.total, 1):.1%}), "
            f"{refused} are refused, {len(self.failures)} fail"
        ]
        for reason, files in sorted(self.refusals.items(), key=lambda item: -len(item[1])):
            lines.append(f"{len(files):6}  {reason}")
            if lists_refusals:
                lines += [f"          {ir}" for ir in files]
        return "\n".join(lines)


def run_emulated(compiler, ir, target, folder):
    built = attempt(*compiler, ir, "-lm", "-o", "program", cwd=folder)
    if built.status != 0:
        return built
    return attempt(*target.emulator, "./program", cwd=folder, timeout=TIMEOUT)


def add_emulated(tally, source, level, target, folder):
    """Emulation is slow, so LLVM is asked only about the tests that Dropforge does not pass."""
    try:
        ir = toolchain.emit_ir(source, *flags_for(source, target))
    except ToolError:
        return
    outcome = run_emulated([COMMAND, "build", level, CHECKED], ir, target, folder)
    llvm = [toolchain.CLANG, "-w", *target.flags]
    if outcome.status == 0 or run_emulated(llvm, ir, target, folder).status == 0:
        tally.add(ir, outcome)


def run_suite(tests, level, folder, target=HOST):
    tally = Tally()
    for source in tests:
        if target.emulator:
            add_emulated(tally, source, level, target, folder)
        elif ir := reference_ir(source, folder):
            tally.add(ir, attempt(COMMAND, "run", level, CHECKED, ir, cwd=folder, timeout=TIMEOUT))
    return tally


def test_passes_or_refuses(level, target, tmp_path, capsys):
    share = EMULATED_SHARE if target.emulator else 1
    tally = run_suite(sources()[::share], level, tmp_path, target)
    with capsys.disabled():
        print(f"\nGCC's tests for {target.name} at {level}: {tally.summary()}", file=sys.stderr)
    assert not tally.failures, "\n".join(tally.failures)
    assert tally.total >= LEAST_REFERENCE_TESTS / share
    assert tally.passed >= LEAST_PASS_RATE * tally.total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only tests whose names hold one of these")
    parser.add_argument("-O", dest="level", choices=["0", "2"], help="default: both")
    parser.add_argument("--target", choices=toolchain.TARGETS, default=HOST.name)
    parser.add_argument("--refusals", action="store_true", help="list the refused tests too")
    arguments = parser.parse_args()
    names = arguments.names or [""]
    tests = [source for source in sources() if any(name in source.name for name in names)]
    failed = False
    for level in [f"-O{arguments.level}"] if arguments.level else LEVELS:
        with tempfile.TemporaryDirectory() as folder:
            tally = run_suite(tests, level, Path(folder), toolchain.TARGETS[arguments.target])
        summary = tally.summary(lists_refusals=arguments.refusals)
        print(*tally.failures, f"{level}: {summary}", sep="\n", flush=True)
        failed |= bool(tally.failures)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
