"""Modules of several shapes and sizes, built through the `ir` of either package."""

from collections.abc import Callable
from typing import Any

Recipe = Callable[[Any], Any]  # From a package's `ir` to a module with `i64 f0(i64, i64)`.

LOOPS_A_FUNCTION = 12


def begin(ir: Any) -> tuple[Any, Any, Any]:
    word = ir.IntType(64)
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(word, [word, word]), "f0")
    return word, module, ir.IRBuilder(function.append_basic_block("entry"))


def loop(ir: Any) -> Any:
    """Phis, a branch and floating-point arithmetic."""
    word, module, builder = begin(ir)
    real = ir.DoubleType()
    count, limit = builder.function.args
    entry, body = builder.block, builder.append_basic_block("body")
    builder.branch(body)
    builder.position_at_end(body)
    index, total = builder.phi(word, "index"), builder.phi(real, "total")
    index.add_incoming(word(0), entry)
    total.add_incoming(real(0.0), entry)
    with builder.if_then(builder.icmp_signed(">", index, limit)):
        builder.ret(builder.neg(index))
    larger = builder.fadd(total, builder.fmul(builder.sitofp(index, real), real(1.5)))
    following = builder.add(index, word(1), "next")
    index.add_incoming(following, builder.block)
    total.add_incoming(larger, builder.block)
    done = builder.append_basic_block("done")
    builder.cbranch(builder.icmp_signed("<", following, count), body, done)
    builder.position_at_end(done)
    builder.ret(builder.fptosi(larger, word))
    return module


def data(ir: Any) -> Any:
    """A string, a table and a call into the C library."""
    word, module, builder = begin(ir)
    byte = ir.IntType(8)
    variables = []
    for name, content in [
        ("text", ir.Constant(ir.ArrayType(byte, 6), bytearray(b"hello\0"))),
        ("table", ir.Constant(ir.ArrayType(word, 4), [2, 3, 5, 7])),
    ]:
        variable = ir.GlobalVariable(module, content.type, name)
        variable.initializer, variable.linkage, variable.global_constant = content, "private", True
        variables.append(variable)
    text, table = variables
    strlen = ir.Function(module, ir.FunctionType(word, [byte.as_pointer()]), "strlen")
    length = builder.call(strlen, [builder.bitcast(text, byte.as_pointer())])
    index = builder.and_(builder.function.args[0], word(3))
    builder.ret(builder.add(length, builder.load(builder.gep(table, [word(0), index]))))
    return module


def structs(ir: Any) -> Any:
    """In Numba's manner: aggregates, slots, attributes and a result that goes through a pointer."""
    word, module, builder = begin(ir)
    pair = ir.LiteralStructType([word, word])
    signature = ir.FunctionType(ir.IntType(32), [word.as_pointer(), pair])
    helper = ir.Function(module, signature, "helper")
    helper.linkage = "internal"
    helper.args[0].add_attribute("noalias")
    inner = ir.IRBuilder(helper.append_basic_block("entry"))
    left, right = (inner.extract_value(helper.args[1], index) for index in (0, 1))
    inner.store(inner.mul(left, right), helper.args[0])
    inner.ret(ir.IntType(32)(0))

    packed = pair(ir.Undefined)
    for index, argument in enumerate(builder.function.args):
        packed = builder.insert_value(packed, argument, index)
    with builder.goto_entry_block():
        slot = builder.alloca(word, name="result")
    status = builder.call(helper, [slot, packed])
    with builder.if_then(builder.icmp_signed("!=", status, status.type(0)), likely=False):
        builder.ret(word(-1))
    builder.ret(builder.load(slot))
    return module


SMALL_MODULES: dict[str, Recipe] = {
    "A small loop": loop,
    "A small module with data": data,
    "A small module with structs": structs,
}


def tiny_module(ir: Any) -> Any:
    """One function of ten instructions."""
    word, module, builder = begin(ir)
    value, other = builder.function.args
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


def large_module(ir: Any, functions: int = 200) -> Any:
    """About 450 instructions a function."""
    word = ir.IntType(64)
    module = ir.Module()
    for number in range(functions):
        function = ir.Function(module, ir.FunctionType(word, [word, word]), f"f{number}")
        builder = ir.IRBuilder(function.append_basic_block())
        slots = [builder.alloca(word) for _ in range(3)]
        for slot in slots:
            builder.store(word(number), slot)
        for seed in range(LOOPS_A_FUNCTION):
            add_loop(ir, builder, slots, number + seed)
        builder.ret(builder.load(slots[1]))
    return module


def straight_line(ir: Any, functions: int, rounds: int) -> Any:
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


def chain(ir: Any, instructions: int) -> Any:
    """What the programs of bench/interfaces build."""
    word, module, builder = begin(ir)
    value = argument = builder.function.args[0]
    for step in range(instructions // 3):
        value = builder.xor(builder.add(builder.mul(value, word(step + 3)), argument), value)
    builder.ret(value)
    return module


def described(ir: Any, instructions: int) -> Any:
    """Each instruction has a source line of its own."""
    word, module, builder = begin(ir)
    file = module.add_debug_info("DIFile", {"filename": "sum.py", "directory": "."})
    scope = module.add_debug_info("DISubprogram", {"name": "f0", "file": file}, is_distinct=True)
    builder.function.set_metadata("dbg", scope)
    value = builder.function.args[0]
    for line in range(instructions):
        place = {"line": line, "column": 1, "scope": scope}
        builder.debug_metadata = module.add_debug_info("DILocation", place)
        value = builder.add(value, word(line))
    builder.ret(value)
    return module
