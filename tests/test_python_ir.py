"""dropforge.ir against llvmlite.ir, and what it adds."""

import copy
import gc
import inspect
import pickle
import shutil
import subprocess
import sys
import weakref
from importlib import import_module
from pathlib import Path
from xml.etree import ElementTree

import llvmlite.binding
import llvmlite.ir
import pytest
from ir_sample import PICKLES, add_variable, plain_sample

import dropforge.binding
from dropforge import ir
from dropforge._native.ir import lowered_text

i8, i32, i64, double = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.DoubleType()
SUBMODULES = ["types", "values", "instructions", "builder", "module", "context", "transforms"]


def begin(result=i32, parameters=(i32, i32), module=None, name="f"):
    module = module or ir.Module(context=ir.Context())
    function = ir.Function(module, ir.FunctionType(result, parameters), name)
    return module, ir.IRBuilder(function.append_basic_block("entry")), *function.args


def as_llvm_reads(text):
    parsed = llvmlite.binding.parse_assembly(text, llvmlite.binding.create_context())
    parsed.verify()
    return str(parsed)


@pytest.mark.parametrize("typed_pointers", ["0", "1"])
def test_llvmlites_own_tests(typed_pointers, monkeypatch):
    monkeypatch.setenv("LLVMLITE_ENABLE_IR_LAYER_TYPED_POINTERS", typed_pointers)
    source = """if True:
        import sys, unittest, llvmlite, dropforge.ir
        llvmlite.ir = sys.modules["llvmlite.ir"] = dropforge.ir
        unittest.main("llvmlite.tests.test_ir")
    """
    report = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True).stderr
    assert "Ran 152 tests" in report and report.endswith("OK\n"), report


def public_names(thing):
    members = {name: getattr(thing, name) for name in dir(thing) if not name.startswith("_")}
    return {
        name: member
        for name, member in members.items()
        if not inspect.ismodule(member) and getattr(member, "__module__", "") != "builtins"
    }


def parameters_of(function):
    # llvmlite's decorators report parameters that they do not take, except on context managers.
    is_context_manager = inspect.isgeneratorfunction(getattr(function, "__wrapped__", None))
    signature = inspect.signature(function, follow_wrapped=is_context_manager)
    return [
        (each.name, () if each.default == [] else each.default)
        for each in signature.parameters.values()
        if each.name not in ("self", "context")
    ]


@pytest.mark.parametrize("submodule", ["", *(f".{name}" for name in SUBMODULES)])
def test_every_class_and_function_is_in_its_module(submodule):
    theirs, ours = (import_module(f"{name}.ir{submodule}") for name in ["llvmlite", "dropforge"])
    defined = {
        name
        for name, member in public_names(theirs).items()
        if getattr(member, "__module__", "").startswith(theirs.__name__)
    }
    assert defined and defined <= set(dir(ours))


CLASSES = {
    name: member
    for name, member in public_names(llvmlite.ir).items()
    if inspect.isclass(member) and member.__module__.startswith("llvmlite")
}


@pytest.mark.parametrize("name", CLASSES)
def test_classes_have_the_same_bases_members_and_signatures(name):
    theirs, ours = CLASSES[name], getattr(ir, name)
    for base_name, base in CLASSES.items():
        assert issubclass(ours, getattr(ir, base_name)) == issubclass(theirs, base), base_name
    members = public_names(theirs)
    assert set(members) <= set(dir(ours))
    if inspect.isfunction(theirs.__init__) and name not in ("GlobalValue", "Constant"):
        members["__init__"] = theirs.__init__
    for member_name, member in members.items():
        if inspect.isfunction(member) or inspect.ismethod(member):
            assert parameters_of(getattr(ours, member_name)) == parameters_of(member), member_name


def test_edits_after_printing_show():
    module, builder, a, b = begin()
    struct = ir.LiteralStructType([i8, i32])
    variable = ir.GlobalVariable(module, ir.ArrayType(struct, 2), "table")
    constant = i32(1)
    total = builder.add(a, constant, "total")
    builder.ret(total)
    str(module)
    total.flags.append("nsw")
    total.name, constant.constant, variable.linkage, struct.packed = "sum", 2, "internal", True
    total.operands = (b, constant)
    text = str(module)
    assert '%"sum" = add nsw i32 %".2", 2\n  ret i32 %"sum"' in text
    assert "internal global [2 x <{i8, i32}>] undef" in text


def test_attributes_and_identity_outlive_the_callers_reference():
    _, builder, a, b = begin()
    builder.add(a, b).note = "kept"
    builder.sub(a, b)
    gc.collect()
    first, second = builder.block.instructions
    assert first.note == "kept" and first.operands[0] is a
    address = id(second)
    del second
    assert id(builder.block.instructions[1]) == address


def test_views_are_live():
    module, builder, a, b = begin()
    instructions = builder.block.instructions
    call = builder.call(builder.function, [a, a])
    phi = builder.phi(i32)
    incomings = phi.incomings
    phi.add_incoming(a, builder.block)
    incomings.append((b, builder.block))
    call.operands[2] = b
    instructions.reverse()
    assert instructions == [phi, call] and incomings == [(a, builder.block), (b, builder.block)]
    assert '(i32 %".1", i32 %".2")\n}' in str(module)


def test_subclasses_supply_their_own_text():
    class Extended(ir.Type):
        def _to_string(self):
            return "x86_fp80"

    class One(ir.Constant):
        def get_reference(self):
            return "0xK3FFF8000000000000000"

    class Twice(ir.Instruction):
        def descr(self, buf):
            value = self.operands[0].get_reference()
            buf.append(f"fadd {self.type} {value}, {value}")

    class Counting(ir.IRBuilder):
        count = 0

        def _insert(self, instr):
            self.count += 1
            super()._insert(instr)

    extended = Extended()
    module, builder = begin(extended, [])
    builder = Counting(builder.block)
    twice = Twice(builder.block, extended, "twice", [One(extended, None)])
    builder._insert(twice)
    builder.ret(twice)
    assert "fadd x86_fp80 0xK3FFF8000000000000000, 0xK3FFF" in as_llvm_reads(str(module))
    assert builder.count == 2 and lowered_text(module) is None


@pytest.mark.parametrize("protocol", [0, pickle.HIGHEST_PROTOCOL, None])
def test_copies_can_be_built_on(protocol):
    module, builder, a, b = begin()
    value = builder.add(a, b, "x")
    for _ in range(5000):  # Too long a chain for llvmlite to pickle.
        value = builder.mul(value, i32(3), "x")
    value.set_metadata("note", module.add_metadata([builder.function, "text"]))
    a.attributes.add("noundef")
    pair = value, builder
    other_value, other = (
        copy.deepcopy(pair) if protocol is None else pickle.loads(pickle.dumps(pair, protocol))
    )
    before = str(module)
    other.ret(other.add(other_value, other_value, "x"))
    assert str(module) == before and other.block.instructions[-3] is other_value
    builder.ret(builder.add(value, value, "x"))
    assert str(other.module) == str(module)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_copies_keep_nodes_unique_whatever_they_start_from(duplicate):
    module, builder, *_ = begin()
    scope = module.add_debug_info("DISubprogram", {"name": "f"}, is_distinct=True)
    builder.function.set_metadata("dbg", scope)
    module.add_debug_info("DILocation", {"line": 1, "scope": scope})
    module.add_metadata([scope, i32(1)])
    other_scope = duplicate(duplicate(builder.function)).metadata["dbg"]
    other = other_scope.parent
    assert other.add_debug_info("DILocation", {"line": 1, "scope": other_scope}).name == "1"
    assert other.add_metadata([other_scope, i32(1)]).name == "2"
    assert str(duplicate(scope).parent) == str(other) == str(module)


def test_types_and_constants_keep_their_attributes_and_cycles_in_a_pickle():
    node = ir.Context().get_identified_type("node")
    pointer, noted, number = node.as_pointer(), ir.ArrayType(i8, 2), i32(5)
    node.set_body(pointer, ir.VectorType(double, 2), ir.LiteralStructType([noted], packed=True))
    noted.note = number.note = "kept"
    things = [pointer, noted, number, ir.PointerType(addrspace=3), ir.FunctionType(i8, [], True)]
    copies = pickle.loads(pickle.dumps(things))
    assert copies == things and copies[1].note == copies[2].note == "kept"
    assert copies[0].pointee.get_declaration() == node.get_declaration()


def test_damaged_code_in_a_pickle_is_refused():
    function = plain_sample()[1].function
    kind, arguments, (objects, stems, handles, words) = function._code.__reduce__()
    for state in [(objects[:2], stems, handles, words), (objects, stems, [], words[:-4])]:
        with pytest.raises(ValueError, match="pickled state"):
            kind(*arguments).__setstate__(state)


@pytest.mark.parametrize("path", sorted(PICKLES.glob("*.pickle")), ids=lambda path: path.stem)
def test_pickles_of_earlier_builds_load(path):
    module, builder = pickle.loads(path.read_bytes())
    assert str(module) == path.with_suffix("").with_suffix(".txt").read_text()
    function = module.get_global("f")
    assert builder.function is function and function.module is module
    assert (module.note, function.note) == ("of the module", "of the function")
    with pytest.raises(NameError):
        ir.Function(module, function.ftype, "f")
    builder.ret(builder.add(function.args[0], i64(1), "slot"))
    assert "ret i64 %slot.1" in as_llvm_reads(str(pickle.loads(pickle.dumps(module))))


def test_subclasses_and_patches_of_constructors_take_effect(monkeypatch):
    class Unique(ir.GlobalVariable):
        deduplicate_name = True

    class Logging(ir.Module):
        def add_global(self, globalvalue):
            super().add_global(globalvalue)
            self.last = globalvalue.name

    module = Logging(name="m")
    Unique(module, i8, "v"), Unique(module, typ=i8, name="v")
    assert module.last == "v.1" and str(module).endswith('@"v.1" = external global i8')
    monkeypatch.setattr(ir.Module, "__init__", lambda self: setattr(self, "name", "patched"))
    assert ir.Module().name == "patched"


def test_deep_nesting_is_an_error_and_can_be_freed():
    typ, content, constant = i8, 0, i8(0)
    for _ in range(200_000):
        typ, content = ir.ArrayType(typ, 1), [content]
        constant = typ([constant])
    for work in [lambda: str(typ), lambda: typ(content), constant.get_reference]:
        with pytest.raises(RecursionError):
            work()


def test_a_module_is_freed():
    module, builder, a, b = begin()
    constant = i32(1)
    constant.owner = module
    builder.ret(builder.add(a, constant)).note = builder
    watcher = weakref.ref(module)
    del module, builder, a, b, constant
    gc.collect()
    assert watcher() is None


def test_what_llvmlite_lacks():
    module, builder, value, arguments = begin(parameters=[i32, ir.PointerType()])
    builder.function.attributes.add("memory(argmem: readwrite)")
    builder.function.attributes.add("willreturn")
    arguments.attributes.add("captures(address)")
    builder.freeze(i32(ir.Poison))
    builder.ret(builder.add(value, builder.va_arg(arguments, i32)))
    ir.GlobalAlias(module, builder.function, "other")
    for name, typ, number in [("b", ir.BFloatType(), 1.01), ("q", ir.FP128Type(), -1.5)]:
        ir.GlobalVariable(module, typ, name).initializer = typ(number)
    text = as_llvm_reads(str(module))
    for expected in [
        "freeze i32 poison",
        "va_arg ptr %.2, i32",
        "@other = alias i32 (i32, ptr), ptr @f",
        "bfloat 0xR3F81",
        "fp128 0xL0000000000000000BFFF800000000000",
        "willreturn memory(argmem: readwrite)",
    ]:
        assert expected in text


def test_bodies_are_lowered_without_text():
    module, builder, count, array = begin(double, [i64, double.as_pointer()])
    entry, loop, done = builder.block, *(builder.append_basic_block(name) for name in "ab")
    pair = ir.LiteralStructType([double, ir.IntType(1)])
    slot = builder.alloca(pair, name="slot")
    builder.store(pair([1.5, True]), slot, align=8)
    builder.switch(count, loop).add_case(-1, done)
    builder.position_at_end(loop)
    index = builder.phi(i64, "index")
    address = builder.gep(array, [index], inbounds=True, name="address")
    root = module.declare_intrinsic("llvm.sqrt", [double])
    builder.call(root, [builder.load(address, "x")], "root", tail=True, fastmath=["nnan"])
    following = builder.add(index, i64(1), "next", flags=["nuw"])
    index.add_incoming(i64(0), entry)
    index.add_incoming(following, loop)
    builder.cbranch(builder.icmp_unsigned("<", following, count, "more"), loop, done)
    builder.position_at_end(done)
    builder.ret(builder.extract_value(builder.load(slot, "pair"), 0, "result"))
    count.name, array.name = "count", "array"
    assert as_llvm_reads(lowered_text(module)) == as_llvm_reads(str(module))


def test_globals_constants_and_metadata_are_lowered_without_text():
    module, builder = plain_sample()
    builder.ret(builder.block.instructions[-1])
    assert as_llvm_reads(lowered_text(module)) == as_llvm_reads(str(module))


@pytest.mark.parametrize(
    ("setting", "value", "complaint"),
    [
        ("linkage", "outer", "expected 'global' or 'constant'"),
        ("linkage", "external", "expected a definition"),
        ("align", 3, "power of two"),
        ("initializer", ir.FormattedConstant(i64, "ptrtoint (ptr @w to i64)"), "undefined global"),
        ("initializer", ir.FormattedConstant(i64, "1 2"), "expected a definition"),
        ("initializer", i64(0.5), "cannot have type"),
    ],
)
def test_what_the_parser_rejects_is_not_lowered(setting, value, complaint):
    module = ir.Module(context=ir.Context())
    add_variable(module, "v", i64(1), **{setting: value})
    with pytest.raises(dropforge.InvalidInput, match=f"<string>:5:.*{complaint}"):
        dropforge.jit(module)


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_a_notebook_shows_a_functions_flow_graph(monkeypatch):
    module, builder, a, b = begin()
    function = builder.function
    with builder.if_then(builder.icmp_signed("<", a, b, 'a <"{é}">| b')):
        builder.ret(a)
    assert function._repr_svg_() is None  # It is not finished.
    builder.ret(b)
    parsed = dropforge.binding.parse_assembly(str(module)).get_function("f")
    for picture in [function._repr_svg_(), parsed._repr_svg_()]:
        drawing = ElementTree.fromstring(picture)
        counts = [len(drawing.findall(f".//*[@class='{part}']")) for part in ["node", "edge"]]
        assert counts == [3, 2] and "icmp slt" in "".join(drawing.itertext()).replace("\xa0", " ")
    assert next(parsed.blocks)._repr_svg_() is None
    assert ir.Function(module, function.ftype, "declared")._repr_svg_() is None
    monkeypatch.setenv("PATH", "")
    assert function._repr_svg_() is None


def test_parsed_text_can_be_edited():
    module = ir.parse("""
        declare i32 @g(i32 noundef)
        define i32 @f(i32 %x, ptr %p) {
          %1 = load volatile i32, ptr %p
          %sum = add nsw i32 %x, %1
          %r = call i32 @g(i32 noundef %sum)
          ret i32 %r
        }""")
    function = module.get_global("f")
    _, total, call, _ = function.blocks[0].instructions
    assert isinstance(call, ir.CallInstr) and total.flags == ["nsw"]
    function.args[1].name = "address"
    total.opname = "sub"
    builder = ir.IRBuilder()
    builder.position_before(call)
    call.operands[1] = builder.mul(total, i32(2), "twice")
    text = as_llvm_reads(str(module))
    assert "volatile i32, ptr %address" in text and "sub nsw" in text and "noundef %twice)" in text
    with pytest.raises(dropforge.InvalidInput, match="1:1: SyntaxError"):
        ir.parse("nonsense")


SAMPLES = sorted(Path(__file__).parent.glob("[rt][ue][nx]*/*.ll"))


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_parsing_loses_nothing(path):
    def canonical(text):
        command = ["opt-22", "-S", "-passes=strip-nondebug", "-disable-verify"]
        outcome = subprocess.run(command, input=text, capture_output=True, text=True)
        assert outcome.returncode == 0, outcome.stderr
        return outcome.stdout

    # What `dissect` prints has a name for every value.
    named = dropforge._native.ir.dissect(path.read_text())[0]
    assert canonical(str(ir.parse(path.read_text()))) == canonical(named)
