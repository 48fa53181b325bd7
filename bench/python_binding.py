"""dropforge.binding and dropforge.jit beside llvmlite, in one process."""

import ctypes
import gc
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import repeat
from typing import Any

from measure import Table, Target
from small_modules import SMALL_MODULES

import dropforge

Work = Callable[[], object]
Recipe = Callable[[Any], Any]  # From a package's `ir` to a module with a function `f0`.

LARGE_FUNCTIONS = 200
LOOPS_A_FUNCTION = 12
CALLS = 100_000


def tiny_module(ir: Any) -> Any:
    """One function of ten instructions."""
    word = ir.IntType(64)
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(word, [word, word]), "f0")
    builder = ir.IRBuilder(function.append_basic_block())
    value, other = function.args
    for constant in (3, 5, 7):
        value = builder.xor(builder.add(builder.mul(value, word(constant)), other), value)
    builder.ret(value)
    return module


def add_loop(ir: Any, builder: Any, slots: list[Any], seed: int) -> None:
    """A counted loop with a branch in it, with its variables in slots as a front end has them."""
    word = ir.IntType(64)
    count, step = builder.function.args
    index, total, mixed = slots
    test, body, done = (builder.append_basic_block() for _ in range(3))
    builder.store(word(0), index)
    builder.branch(test)
    builder.position_at_end(test)
    builder.cbranch(builder.icmp_signed("<", builder.load(index), count), body, done)
    builder.position_at_end(body)
    value = builder.add(builder.mul(builder.load(mixed), word(2 * seed + 3)), builder.load(index))
    for shift in (7, 13, 3, 17):
        value = builder.add(builder.xor(value, builder.lshr(value, word(shift))), step)
    with builder.if_then(builder.icmp_unsigned(">", builder.and_(value, word(255)), word(seed))):
        builder.store(builder.add(builder.load(total), builder.sub(value, step)), total)
    builder.store(value, mixed)
    builder.store(builder.add(builder.load(index), word(1)), index)
    builder.branch(test)
    builder.position_at_end(done)


def large_module(ir: Any) -> Any:
    """About 90,000 instructions."""
    word = ir.IntType(64)
    module = ir.Module()
    for number in range(LARGE_FUNCTIONS):
        function = ir.Function(module, ir.FunctionType(word, [word, word]), f"f{number}")
        builder = ir.IRBuilder(function.append_basic_block())
        slots = [builder.alloca(word) for _ in range(3)]
        for slot in slots:
            builder.store(word(number), slot)
        for seed in range(LOOPS_A_FUNCTION):
            add_loop(ir, builder, slots, number + seed)
        builder.ret(builder.load(slots[1]))
    return module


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

    def compile(self, recipe: Recipe, level: int) -> tuple[Any, Any]:
        module = self.parse(str(recipe(self.ir)))
        machine = self.target.create_target_machine(opt=level)
        if level > 0:
            options = self.binding.create_pipeline_tuning_options(level)
            options.loop_unrolling = False
            builder = self.binding.create_pass_builder(machine, options)
            builder.getModulePassManager().run(module, builder)
        engine = self.binding.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        return engine, self.prototype(engine.get_function_address("f0"))

    def run(self, recipe: Recipe, level: int) -> object:
        _engine, function = self.compile(recipe, level)
        return function(10, 20)


def run_with_jit(recipe: Recipe, ir: Any, level: int) -> object:
    return dropforge.jit(recipe(ir), opt=level).f0(10, 20)


def least_times(repeats: int, rounds: int, *rivals: Work) -> list[float]:
    """Microseconds a round. The rivals take turns, and must agree on any number they return."""
    times: list[list[float]] = [[] for _ in rivals]
    answers = set()
    for _ in range(repeats):
        for work, samples in zip(rivals, times, strict=True):
            gc.collect()
            start = time.process_time()
            for _ in range(rounds):
                answer = work()
            samples.append((time.process_time() - start) * 1e6 / rounds)
            answers.add(answer if isinstance(answer, int) else None)
    if len(answers) != 1:
        raise AssertionError(f"the rivals disagree: {answers}")
    return [min(samples) for samples in times]


def call_often(function: Callable[[int, int], object]) -> object:
    for _ in repeat(None, CALLS):
        answer = function(10, 20)
    return answer


def report(repeats: int) -> None:
    theirs, ours = Package("llvmlite"), Package("dropforge")
    columns = ("llvmlite, µs", "Dropforge, µs", "Times faster")
    sizes = [("tiny", tiny_module, 200, (15, 30)), ("large", large_module, 1, (12, 25))]
    sizes += [(f"small: {each.__name__}", each, 50, (15, 30)) for each in SMALL_MODULES]

    table = Table("Python: parse and verify", "The same text, as llvmlite prints it.", columns)
    for size, recipe, rounds, _ in sizes:
        text = str(recipe(theirs.ir))
        rivals = (partial(theirs.parse, text), partial(ours.parse, text))
        slow, fast = least_times(repeats, rounds, *rivals)
        table.add(size, slow, fast, Target(least=4))

    method = (
        "Building, compiling, one call and freeing it all. `binding` is llvmlite's own sequence of "
        "calls, through text; `jit` is `dropforge.jit`. Loop unrolling is off in llvmlite."
    )
    table = Table("Python: from `ir.Module()` to a callable", method, columns)
    for size, recipe, rounds, targets in sizes:
        for level, target in zip((0, 2), targets, strict=True):
            slow, same_calls, direct = least_times(
                repeats,
                rounds,
                partial(theirs.run, recipe, level),
                partial(ours.run, recipe, level),
                partial(run_with_jit, recipe, ours.ir, level),
            )
            table.add(f"{size}, opt={level}, binding", slow, same_calls, Target(least=target))
            table.add(f"{size}, opt={level}, jit", slow, direct, Target(least=target))

    _engine, through_ctypes = theirs.compile(tiny_module, 2)
    compiled = dropforge.jit(tiny_module(ours.ir)).f0
    rivals = (partial(call_often, through_ctypes), partial(call_often, compiled))
    slow, fast = (1000 * total / CALLS for total in least_times(repeats, 1, *rivals))
    columns = ("ctypes, ns", "dropforge.jit, ns", "Times faster")
    table = Table("Python: one call", "With the loop that makes it.", columns)
    table.add("two integers", slow, fast, Target(least=3))
