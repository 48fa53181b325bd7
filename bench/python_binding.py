"""dropforge.binding and dropforge.jit beside llvmlite, in one process."""

import ctypes
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from itertools import repeat
from typing import Any

from measure import Bench, Call
from python_modules import SMALL_MODULES, Recipe, large_module, tiny_module
from tables import Column, Table, Target
from toolchain import ToolError

import dropforge

CALLS = 100_000


class Package:
    """llvmlite's way from a module to a callable, written once for both packages."""

    def __init__(self, name: str) -> None:
        self.ir: Any = import_module(f"{name}.ir")
        self.binding: Any = import_module(f"{name}.binding")
        self.binding.initialize_native_target()
        self.binding.initialize_native_asmprinter()
        self.target = self.binding.Target.from_default_triple()
        self.prototype = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)

    def parse(self, text: str) -> Any:
        module = self.binding.parse_assembly(text)
        module.verify()
        return module

    def optimise(self, module: Any, machine: Any, level: int) -> None:
        options = self.binding.create_pipeline_tuning_options(level)
        options.loop_unrolling = False
        builder = self.binding.create_pass_builder(machine, options)
        builder.getModulePassManager().run(module, builder)

    def compile(self, recipe: Recipe, level: int) -> tuple[Any, Any]:
        module = self.parse(str(recipe(self.ir)))
        machine = self.target.create_target_machine(opt=level)
        if level > 0:
            self.optimise(module, machine, level)
        engine = self.binding.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        return engine, self.prototype(engine.get_function_address("f0"))

    def run(self, recipe: Recipe, level: int) -> object:
        _engine, function = self.compile(recipe, level)
        return function(10, 20)


def run_with_jit(recipe: Recipe, ir: Any, level: int) -> object:
    return dropforge.jit(recipe(ir), opt=level).f0(10, 20)


def call_often(function: Callable[[int, int], object]) -> None:
    for _ in repeat(None, CALLS):
        function(10, 20)


def race_to_answer(bench: Bench, repeats: int, *rivals: Callable[[], object]) -> list[float]:
    answers: set[object] = set()

    def timed(rival: Callable[[], object]) -> Call:
        return Call(lambda _: answers.add(rival()), repeats=repeats)

    times = bench.race_calls(*map(timed, rivals))
    if len(answers) != 1:
        raise ToolError(f"the rivals disagree: {answers}")
    return times


def report(bench: Bench) -> Iterator[Table]:
    theirs, ours = Package("llvmlite"), Package("dropforge")
    ways = ("llvmlite, ms", "`binding`", "`jit`", "Target")
    table = Table(
        "Module",
        Column("Parse and verify", Target(least=4)),
        *(each for level in (0, 2) for each in (f"`opt={level}`: {ways[0]}", *ways[1:])),
    )
    modules = {
        "Ten instructions": tiny_module,
        **SMALL_MODULES,
        "90,000 instructions": large_module,
    }
    for name, recipe in modules.items():
        repeats, leasts = (1, (12, 25)) if recipe is large_module else (50, (15, 30))
        text = partial(str, str(recipe(theirs.ir)))
        slow, fast = bench.race_calls(*(Call(each.parse, text, repeats) for each in (theirs, ours)))
        cells: list[float | str] = [slow / fast]
        for level, least in zip((0, 2), leasts, strict=True):
            slow, same_calls, direct = race_to_answer(
                bench,
                repeats,
                partial(theirs.run, recipe, level),
                partial(ours.run, recipe, level),
                partial(run_with_jit, recipe, ours.ir, level),
            )
            target = Target(least=least)
            cells += slow, target.mark(slow / same_calls), target.mark(slow / direct), str(target)
        table.add(name, *cells)
    yield table

    _engine, through_ctypes = theirs.compile(tiny_module, 2)
    compiled = dropforge.jit(tiny_module(ours.ir)).f0
    times = bench.race_calls(
        Call(call_often, lambda: through_ctypes), Call(call_often, lambda: compiled)
    )
    slow, fast = (time * 1e6 / CALLS for time in times)
    table = Table("One call", "`ctypes`, ns", "`jit`, ns", Column("Times faster", Target(least=3)))
    table.add("With two integers", slow, fast, slow / fast)
    yield table
