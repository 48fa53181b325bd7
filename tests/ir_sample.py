"""A module with one of nearly everything in dropforge.ir.

pickles/ holds `sample()` as earlier builds pickled it, beside its text. Those files are never made
again: `python ir_sample.py NAME` adds a set.
"""

import pickle
import sys
from pathlib import Path

from dropforge import ir

PICKLES = Path(__file__).parent / "pickles"
i1, i8, i32, i64, double = *map(ir.IntType, [1, 8, 32, 64]), ir.DoubleType()


def add_variable(module, name, content, **settings):
    variable = ir.GlobalVariable(module, content.type, name)
    variable.initializer = content
    for setting, value in settings.items():
        setattr(variable, setting, value)
    return variable


def add_data(module):
    node = module.context.get_identified_type("node")
    node.set_body(i64, node.as_pointer())
    module.context.get_identified_type("unknown")
    letters = ir.ArrayType(i8, 4)(bytearray(b'a"\xff\0'))
    text = add_variable(module, "text", letters, linkage="private", global_constant=True)
    text.unnamed_addr = True
    head = add_variable(module, 'the "head"', node(None), align=16, section="lists")
    head.initializer = node([2**64 - 3, head])
    head.set_metadata("note", module.add_metadata([head, None, "é", [i32(1)]]))
    add_variable(module, "second", text.gep([i32(0), i32(1)]), linkage="internal")
    numbers = [ir.HalfType()(0.1), ir.FloatType()(0.1), double(-0.0), ir.BFloatType()(3.0)]
    numbers += [ir.FP128Type()(1.5), ir.IntType(130)(-(2**100)), i8(-128), i1(True), i32(ir.Poison)]
    add_variable(module, "numbers", ir.Constant.literal_struct(numbers, packed=True))
    ir.GlobalVariable(module, ir.VectorType(i32, 2), "lanes").linkage = "weak"
    ir.GlobalVariable(module, i32, "elsewhere")
    ir.GlobalAlias(module, head, "first").linkage = "internal"
    module.add_named_metadata("tool.version", ["sample", i32(1)])
    return text, head


def plain_sample():
    """Gives a module that needs no trip through text, and a builder in its unfinished function."""
    module = ir.Module("sample", ir.Context())
    module.triple = "x86_64-unknown-linux-gnu"
    text, head = add_data(module)
    printf = ir.Function(module, ir.FunctionType(i32, [i8.as_pointer()], var_arg=True), "printf")
    printf.args[0].add_attribute("nocapture")
    printf.attributes.add("nounwind")

    function = ir.Function(module, ir.FunctionType(i64, [i64, double.as_pointer()]), "f")
    function.linkage, function.calling_convention = "weak_odr", "fastcc"
    function.attributes.add("argmemonly")
    function.attributes.alignstack = 16
    function.return_value.add_attribute("noundef")
    count, array = function.args
    count.name, array.name, array.attributes.align = "count", "array", 8
    builder = ir.IRBuilder(function.append_basic_block("entry"))
    start = text.bitcast(i8.as_pointer())
    builder.call(printf, [start, count], "shown", attrs=["cold"], arg_attrs={1: ["noundef"]})
    with builder.if_then(builder.icmp_signed(">", count, i64(0), "any"), likely=True):
        fill = module.declare_intrinsic("llvm.memset", [array.type, i64])
        builder.call(fill, [array, i8(0), count, i1(0)])
    value = builder.load(head.gep([i32(0), i32(0)]), "value")
    value.set_metadata("range", module.add_metadata([i64(0), i64(9)]))
    builder.xor(value, i64(0x9E3779B97F4A7C15), "mixed")
    return module, builder


def sample():
    module, builder = plain_sample()
    count, array = builder.function.args
    file = module.add_debug_info("DIFile", {"filename": "a.py", "directory": "/"})
    module.add_named_metadata("files", file)
    builder.comment("atomics")
    slot = builder.alloca(i64, name="slot")
    builder.atomic_rmw("add", slot, count, "monotonic")
    builder.store_atomic(builder.load_atomic(slot, "acquire", 8), slot, "release", 8)
    builder.cmpxchg(slot, count, count, "seq_cst")
    builder.fence("seq_cst")
    builder.asm(ir.FunctionType(ir.VoidType(), []), "nop", "", [], True)
    normal, pad, done = (builder.append_basic_block(name) for name in ["normal", "pad", "done"])
    builder.function.attributes.personality = module.get_global("printf")
    builder.invoke(builder.function, [count, array], normal, pad)
    builder.position_at_end(pad)
    caught = builder.landingpad(ir.LiteralStructType([i8.as_pointer(), i32]))
    caught.add_clause(ir.CatchClause(i8.as_pointer()(None)))
    builder.resume(caught)
    builder.position_at_end(normal)
    builder.switch(count, done).add_case(3, normal)
    builder.position_at_end(done)
    builder.phi(i64, "result").add_incoming(count, normal)
    module.note, builder.function.note = "of the module", "of the function"
    return module, builder


if __name__ == "__main__":
    (PICKLES / f"{sys.argv[1]}.txt").write_text(str(sample()[0]))
    for protocol in (0, 5):
        stored = PICKLES / f"{sys.argv[1]}.protocol{protocol}.pickle"
        stored.write_bytes(pickle.dumps(sample(), protocol))
