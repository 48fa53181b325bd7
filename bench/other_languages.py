"""The run time of C++ and Rust programs, from the IR of their own compilers."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import toolchain
from measure import HERE, Bench, require_same_output
from tables import Column, Table, Target
from toolchain import COMMAND, output_of

SOURCES = HERE / "languages"
CPU = "-march=x86-64-v3"


def built_by_rustc(*flags: str) -> Path:
    """A folder with index.ll and the executable `index`."""

    def build(folder: Path) -> None:
        folder.mkdir()
        emit = "--emit=llvm-ir=index.ll,link=index"
        output_of("rustc", "-O", "-Clto=fat", *flags, emit, SOURCES / "index.rs", cwd=folder)

    key = [toolchain.version_of("rustc"), flags, toolchain.fingerprint(SOURCES / "index.rs", [])]
    return toolchain.cached("index", key, build)


def report(bench: Bench) -> Iterator[Table]:
    ratio = Column("Ratio", Target(most=1.15))
    table = Table("Program", "Dropforge, ms", "Its own compiler, ms", ratio)

    def compare(name: str, ir: Path, rival: Path, *flags: str) -> None:
        built = bench.folder / f"language-{len(table.rows)}"
        output_of(COMMAND, "build", "-O2", *flags, "-l", "stdc++", ir, "-o", built)
        # Threads make these times noisy, so each row times its own copy of the rival.
        copy = shutil.copy(rival, built.with_suffix(".rival"))
        ours, theirs = bench.race({"ours": [built], "rival": [copy]}, 3 * bench.rounds).values()
        require_same_output(name, ours, theirs)
        title = f"{name}, with `-g`" if flags else name
        table.add(title, ours.cpu, theirs.cpu, ours.cpu / theirs.cpu)

    orders = SOURCES / "orders.cc"
    by_clang = toolchain.clang(orders, "", "-O3", CPU, "-lstdc++", "-lm")
    for flags in ([], ["-g"]):
        compare("C++", toolchain.emit_ir(orders, *flags, stage=("-O3", CPU)), by_clang, *flags)
        by_rustc = built_by_rustc(*flags)
        compare("Rust", by_rustc / "index.ll", by_rustc / "index", *flags)
    compare("C++, from unoptimised IR", toolchain.emit_ir(orders, CPU), by_clang)
    yield table
