"""Measures dropforge.ir beside llvmlite.ir: building, printing and importing."""

import gc
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))

from measure import Table, Target
from small_modules import SMALL_MODULES

PACKAGES = ("llvmlite", "dropforge")


def build(ir: Any, functions: int, rounds: int) -> Any:
    """Arithmetic with new constants, memory, comparisons and calls: ten instructions a round."""
    i64 = ir.IntType(64)
    module = ir.Module()
    signature = ir.FunctionType(i64, [i64, i64.as_pointer()])
    for number in range(functions):
        function = ir.Function(module, signature, f"f{number}")
        builder = ir.IRBuilder(function.append_basic_block("entry"))
        value, array = function.args
        for step in range(rounds):
            address = builder.gep(array, [value])
            loaded = builder.load(address)
            total = builder.add(loaded, ir.Constant(i64, step), name="total")
            product = builder.mul(total, value)
            mixed = builder.xor(product, loaded)
            is_less = builder.icmp_signed("<", mixed, total)
            least = builder.select(is_less, mixed, total)
            builder.store(least, address)
            value = builder.sub(builder.call(function, [least, array]), i64(1))
        builder.ret(value)
    return module


def cpu_seconds(work: Callable[[Any], Any], inputs: list[Any]) -> tuple[float, list[Any]]:
    gc.collect()
    start = time.process_time()
    results = [work(each) for each in inputs]
    return time.process_time() - start, results


def build_and_print(ir: Any, recipe: Callable[[Any], Any], modules: int) -> tuple[list[float], str]:
    """Nanoseconds an instruction for each, and the text. llvmlite caches text: each prints once."""
    building, built = cpu_seconds(recipe, [ir] * modules)
    printing, texts = cpu_seconds(str, built)
    scale = 1e9 / (modules * texts[0].count("\n  "))
    return [building * scale, printing * scale], texts[0]


def import_milliseconds(package: str, modules: list[str]) -> float:
    names = ", ".join(f"{package}.{module}" for module in modules)
    source = f"from time import process_time as t; s = t(); import {names}; print(t() - s)"
    # -E: an installed package has its bytecode cached, whatever the environment says.
    return 1000 * float(subprocess.check_output([sys.executable, "-E", "-c", source]))


def report(repeats: int) -> None:
    shapes: dict[str, tuple[Callable[[Any], Any], int]] = {
        "one function of 100,000 instructions": (lambda ir: build(ir, 1, 10_000), 1),
        "100 functions of 1,000": (lambda ir: build(ir, 100, 100), 1),
        "a module of 10": (lambda ir: build(ir, 1, 1), 1000),
        **{f"small: {each.__name__}": (each, 500) for each in SMALL_MODULES},
    }
    packages = [import_module(f"{package}.ir") for package in PACKAGES]
    best = {}
    for name, shape in shapes.items():
        runs = [[build_and_print(ir, *shape) for ir in packages] for _ in range(repeats)]
        if runs[0][0][1] != runs[0][1][1]:
            sys.exit(f"the two packages print {name} differently")
        best[name] = [[min(run[who][0][job] for run in runs) for who in (0, 1)] for job in (0, 1)]

    columns = ("llvmlite, ns", "Dropforge, ns", "Times faster")
    for job, (title, least) in enumerate([("building", 15), ("str(module)", 20)]):
        table = Table(f"Python: {title}", "For each instruction, with the collector on.", columns)
        for name, times in best.items():
            table.add(name, times[job][0], times[job][1], Target(least=least))

    columns = ("llvmlite, ms", "Dropforge, ms", "Times faster")
    table = Table("Python: import", "In a new interpreter, from cached bytecode.", columns)
    for modules in (["ir"], ["ir", "binding"]):
        theirs, ours = (
            min(import_milliseconds(package, modules) for _ in range(repeats + 2))
            for package in PACKAGES
        )
        table.add(" and ".join(modules), theirs, ours, Target(least=5))


if __name__ == "__main__":
    report(repeats=3)
