"""dropforge.ir beside llvmlite.ir: building, printing and importing."""

import sys
from collections.abc import Iterator
from functools import partial
from importlib import import_module

from measure import Bench, Call, Command
from python_modules import SMALL_MODULES, Recipe, straight_line
from tables import Column, Table, Target
from toolchain import ToolError

PACKAGES = ("llvmlite", "dropforge")

# With how many are built at a time.
MODULES: dict[str, tuple[Recipe, int]] = {
    "One function of 100,000 instructions": (partial(straight_line, functions=1, rounds=10_000), 1),
    "100 functions of 1,000": (partial(straight_line, functions=100, rounds=100), 1),
    "A module of 10": (partial(straight_line, functions=1, rounds=1), 500),
    **{name: (recipe, 500) for name, recipe in SMALL_MODULES.items()},
}


def importing(package: str, modules: list[str]) -> Command:
    names = ", ".join(f"{package}.{module}" for module in modules)
    source = f"from time import process_time as t; s = t(); import {names}; print(1000 * (t() - s))"
    # -E: an installed package has its bytecode cached, whatever the environment says.
    return [sys.executable, "-E", "-c", source]


def report(bench: Bench) -> Iterator[Table]:
    table = Table(
        "Module",
        *("Building: llvmlite, ns", "Dropforge, ns", Column("Times faster", Target(least=15))),
        *("`str`: llvmlite, ns", "Dropforge, ns", Column("Times faster", Target(least=20))),
    )
    packages = [f"{package}.ir" for package in PACKAGES]
    for name, (recipe, count) in MODULES.items():
        builders = [partial(recipe, import_module(package)) for package in packages]
        text, other_text = (str(build()) for build in builders)
        if text != other_text:
            raise ToolError(f"the two packages print this differently: {name}")
        scale = 1e6 / text.count("\n  ")
        building = (Call(recipe, partial(import_module, package), count) for package in packages)
        printing = (Call(str, build, count) for build in builders)  # llvmlite caches its text.
        cells: list[float] = []
        for slow, fast in (bench.race_calls(*building), bench.race_calls(*printing)):
            cells += slow * scale, fast * scale, slow / fast
        table.add(name, *cells)
    yield table

    table = Table(
        "Import", "llvmlite, ms", "Dropforge, ms", Column("Times faster", Target(least=5))
    )
    for modules in (["ir"], ["ir", "binding"]):
        commands = {package: importing(package, modules) for package in PACKAGES}
        slow, fast = (runs.reported for runs in bench.race(commands, 3 * bench.rounds).values())
        table.add(" and ".join(f"`{module}`" for module in modules), slow, fast, slow / fast)
    yield table
