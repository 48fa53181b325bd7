"""Measures Dropforge beside its peers, and prints the tables of docs/performance.md."""

import argparse
import logging
import os
import platform
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))

import c_programs
import features
import numba_speed
import other_languages
import python_binding
import python_features
import python_ir
import scale
import toolchain
import tradeoff
import viper_speed
from measure import Bench, log
from programs import PROGRAMS
from tables import Table

PAGE = toolchain.ROOT / "docs" / "performance.md"

Section = Callable[[Bench], Iterator[Table]]

# The page has a region of each name.
SECTIONS: dict[str, Section] = {
    "o0": c_programs.unoptimised,
    "o2": c_programs.optimised,
    "levels": c_programs.every_level,
    "threads": c_programs.threads,
    "languages": other_languages.report,
    "aarch64": c_programs.aarch64,
    "python-ir": python_ir.report,
    "python-binding": python_binding.report,
    # These come later, as they leave much in llvmlite's global context.
    "features": features.report,
    "python-features": python_features.report,
    "numba": numba_speed.report,
    "viper-start": viper_speed.starting,
    "viper-compile": viper_speed.compiling,
    "viper-run": viper_speed.running,
    "shapes": scale.shapes,
    "huge": scale.huge_inputs,
}


def replace_region(page: Path, name: str, content: str) -> None:
    opening = f"<!-- bench: {name} -->\n"
    before, found, rest = page.read_text().partition(opening)
    _, closing, after = rest.partition("<!-- end -->")
    if not found or not closing:
        raise toolchain.ToolError(f"{page} has no region {name!r}")
    page.write_text(f"{before}{opening}\n{content}\n\n{closing}{after}")


def measure_all(bench: Bench, sections: dict[str, Section], page: Path | None, note: str) -> bool:
    """Whether all went well. A section that fails keeps the tables that it has finished."""
    succeeded = True
    for name, section in sections.items():
        start, parts = time.monotonic(), []
        try:
            for table in section(bench):
                parts.append(str(table))
        except Exception:
            log.exception("%s failed", name)
            parts.append("**This section failed.**")
            succeeded = False
        print(f"## {name}", *parts, sep="\n\n", end="\n\n", flush=True)
        log.info("%s took %.0f s", name, time.monotonic() - start)
        if page is not None:
            replace_region(page, name, "\n\n".join(filter(None, [*parts, note])))
    return succeeded


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-s", "--sections", nargs="+", choices=SECTIONS)
    parser.add_argument("-p", "--programs", nargs="+", choices=PROGRAMS)
    parser.add_argument("-r", "--rounds", "--repeats", type=int, help="turns for each (default 2)")
    parser.add_argument("-v", "--verbose", action="store_true", help="show every time as it comes")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("-q", "--quick", action="store_true", help="only the run time at -O2")
    choice.add_argument("--write", action="store_true", help="update the page and its plot")
    arguments = parser.parse_args()
    if arguments.rounds is None:
        arguments.rounds = 1 if arguments.quick else 2
    if arguments.rounds < 1:
        parser.error("--rounds must be positive")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.DEBUG if arguments.verbose else logging.INFO)
    sections = {name: SECTIONS[name] for name in arguments.sections or SECTIONS}
    if arguments.quick:
        sections = {"quick": c_programs.only_run_time}
    programs = [PROGRAMS[name] for name in arguments.programs or PROGRAMS]

    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{processor[1] if processor else 'a machine'} with {os.cpu_count()} cores"
    command = " ".join(["./dev bench", *sys.argv[1:]])
    origin = f"`{command}`, on {machine} and Python {platform.python_version()}"
    is_partial = bool(arguments.sections or arguments.programs)
    if arguments.write and not is_partial:
        replace_region(PAGE, "run", f"The tables are from one run of {origin}.")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(programs, arguments.rounds, Path(folder))
        note = f"*From a separate run: `{command}`.*" if is_partial else ""
        succeeded = measure_all(bench, sections, PAGE if arguments.write else None, note)
        if (plot := bench.folder / tradeoff.PLOT).exists():
            shutil.copy(plot, PAGE.parent if arguments.write else toolchain.ROOT / "build")
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
