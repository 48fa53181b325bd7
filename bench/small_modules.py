"""Small modules of several shapes. Each takes a package's `ir`, and defines `i64 f0(i64, i64)`."""

from typing import Any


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


SMALL_MODULES = (loop, data, structs)
