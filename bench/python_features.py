"""The jobs that only Python has, beside llvmlite."""

import copy
import pickle
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import toolchain
from features import BUILT_INSTRUCTIONS, SIZES, TWICE
from measure import Bench, Call, log
from python_binding import Package
from python_modules import described, large_module, structs
from tables import Column, Table


def parsed(package: Package, size: str) -> Callable[[], Any]:
    return partial(package.binding.parse_assembly, toolchain.emit_ir(SIZES[size]).read_text())


def built(package: Package, size: str) -> Callable[[], Any]:
    return partial(structs if size == "small" else partial(large_module, functions=66), package.ir)


def instructions_of(module: Any) -> Iterator[Any]:
    for function in module.functions:
        for block in function.blocks:
            yield from block.instructions


def walk_parsed(module: Any) -> None:
    for instruction in instructions_of(module):
        _ = instruction.opcode, [operand.name for operand in instruction.operands]


def ask_types(module: Any) -> None:
    for instruction in instructions_of(module):
        _ = instruction.type.type_kind, instruction.value_kind


def ask_globals(module: Any) -> None:
    for function in module.functions:
        _ = function.name, function.linkage, function.is_declaration, list(function.attributes)
        _ = [str(argument.type) for argument in function.arguments]


def print_main(module: Any) -> None:
    for block in module.get_function("main").blocks:
        _ = [str(instruction) for instruction in block.instructions]


def walk_built(module: Any) -> None:
    for instruction in instructions_of(module):
        _ = instruction.opname, [operand.type for operand in instruction.operands]


def jobs_of(package: Package, size: str) -> dict[str, Call]:
    parse, build = parsed(package, size), built(package, size)
    pickled = pickle.dumps(build())
    layout = package.target.create_target_machine().target_data
    record = package.ir.LiteralStructType([package.ir.IntType(8), package.ir.DoubleType()] * 4)
    instructions = BUILT_INSTRUCTIONS[size] // (1 if size == "small" else 10)
    return {
        "`binding`: opcodes and operands": Call(walk_parsed, parse),
        "`binding`: types and kinds": Call(ask_types, parse),
        "`binding`: functions and their attributes": Call(ask_globals, parse),
        "`binding`: the text of each instruction of `main`": Call(print_main, parse),
        "`binding`: the flow graph of `main`": Call(
            lambda module: package.binding.get_function_cfg(module.get_function("main")), parse
        ),
        "`ir`: opcodes and operands": Call(walk_built, build),
        "`ir`: pickling": Call(pickle.dumps, build),
        "`ir`: unpickling": Call(pickle.loads, lambda: pickled),
        "`ir`: `copy.deepcopy`": Call(copy.deepcopy, build),
        "`ir`: building and printing, with a `DILocation` each": Call(
            lambda _: str(described(package.ir, instructions))
        ),
        "`ir`: `get_abi_size`": Call(lambda _: record.get_abi_size(layout)),
    }


def report(bench: Bench) -> Iterator[Table]:
    packages = Package("llvmlite"), Package("dropforge")
    speed_ups: dict[str, list[float]] = {}
    for size in SIZES:
        theirs, ours = (jobs_of(package, size) for package in packages)
        for title in ours:
            slow, fast = bench.race_calls(theirs[title], ours[title])
            log.debug("%s, %s: %.3f ms against %.3f", title, size, fast, slow)
            speed_ups.setdefault(title, []).append(slow / fast)
    table = Table("Job", *(Column(size.title(), TWICE) for size in SIZES))
    for title, cells in speed_ups.items():
        table.add(title, *cells)
    yield table
