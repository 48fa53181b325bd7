"""dropforge.binding where it goes beyond llvmlite, and where llvmlite's own tests do not look."""

import contextlib
import ctypes
import inspect
import itertools
import random
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import toolchain

import dropforge
from dropforge import binding

SAMPLE = """
%pair = type { i32, [2 x double] }
@pair = global %pair zeroinitializer
@count = internal global i64 7
declare i32 @outside(ptr nonnull, ...) nounwind
define i64 @f(i64 %x) {
entry:
  %slot = alloca i64
  store i64 %x, ptr %slot
  %small = icmp slt i64 %x, 10
  br i1 %small, label %pick, label %done
pick:
  switch i64 %x, label %done [ i64 1, label %one ]
one:
  %got = call i32 (ptr, ...) @outside(ptr @pair, half 1.5, x86_fp80 0xKC000C000000000000000)
  %wide = add i128 -1, 18446744073709551616
  br label %done
done:
  %result = phi i64 [ 0, %entry ], [ 1, %pick ], [ %x, %one ]
  ret i64 %result
}
"""


def machine(**options):
    return binding.Target.from_default_triple().create_target_machine(**options)


def engine_for(*texts):
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), machine())
    for text in texts:
        engine.add_module(binding.parse_assembly(text))
    return engine


def call(engine, name, *arguments):
    prototype = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * len(arguments))
    address = engine.get_function_address(name)
    assert address
    return prototype(address)(*arguments)


def constant_function(name, number):
    return f"define i64 @{name}() {{ ret i64 {number} }}"


def forwarding_function(name, callee, linkage=""):
    return f"define {linkage} i64 @{name}() {{ %r = call i64 @{callee}() \n ret i64 %r }}\n"


def optimise(module, package=binding):
    target = package.Target.from_default_triple().create_target_machine()
    builder = package.create_pass_builder(target, package.create_pipeline_tuning_options(2))
    builder.getModulePassManager().run(module, builder)


def outline(package):
    def describe(value):
        is_number = value.value_kind.name in ("constant_int", "constant_fp")
        number = value.get_constant_value(signed_int=True) if is_number else None
        return value.name, value.value_kind, str(value.type), value.is_constant, number

    module = package.parse_assembly(SAMPLE)
    for function in module.functions:
        yield describe(function), list(function.attributes), function.linkage
        yield [(*describe(each), list(each.attributes)) for each in function.arguments]
        for instruction in itertools.chain(*(block.instructions for block in function.blocks)):
            yield describe(instruction), instruction.opcode
            yield [describe(operand) for operand in instruction.operands]
    for variable in module.global_variables:
        yield describe(variable), str(variable), variable.linkage


def test_references_show_what_llvmlites_show():
    assert list(outline(binding)) == list(outline(pytest.importorskip("llvmlite.binding")))


UNRESOLVED = (
    "declare i64 @absent()\n"
    + forwarding_function("inner", "absent", "internal")
    + forwarding_function("broken", "inner")
    + constant_function("sound", 5)
)


def test_only_code_that_reaches_an_unresolved_symbol_is_refused():
    engine = engine_for(UNRESOLVED)
    engine.finalize_object()
    assert call(engine, "sound") == 5
    later = "declare i64 @broken()\n" + forwarding_function("later", "broken")
    engine.add_module(binding.parse_assembly(later))
    for name in ("broken", "inner", "later"):
        with pytest.raises(RuntimeError, match="undefined symbol 'absent'"):
            engine.get_function_address(name)


def test_an_unresolved_symbol_may_be_supplied_after_the_error():
    engine = engine_for(UNRESOLVED)
    with pytest.raises(RuntimeError, match="absent"):
        engine.get_function_address("broken")
    engine.add_module(binding.parse_assembly(constant_function("absent", 9)))
    assert call(engine, "broken") == 9


def test_unresolved_symbols_are_traced_through_object_files_and_data():
    text = "declare i64 @absent()\n@table = global ptr @absent\n" + constant_function("sound", 5)
    image = machine().emit_object(binding.parse_assembly(text))
    engine = engine_for()
    engine.add_object_file(binding.ObjectFileRef.from_data(image))
    assert call(engine, "sound") == 5
    with pytest.raises(RuntimeError, match="absent"):
        engine.get_global_value_address("table")


def test_added_symbols_and_mappings_resolve_declarations():
    callback = ctypes.CFUNCTYPE(ctypes.c_int64)(lambda: 11)
    binding.add_symbol("added_by_the_test", ctypes.cast(callback, ctypes.c_void_p).value)
    engine = engine_for(
        "declare i64 @added_by_the_test()\n" + forwarding_function("f", "added_by_the_test")
    )
    mapped = binding.parse_assembly("declare i64 @m()\n" + forwarding_function("g", "m"))
    engine.add_module(mapped)
    engine.add_global_mapping(mapped.get_function("m"), callback)
    assert (call(engine, "f"), call(engine, "g")) == (11, 11)
    assert engine.get_function_address("nowhere") == 0


def test_a_later_definition_hides_an_earlier_one_whose_code_stays():
    engine = engine_for(constant_function("f", 0), constant_function("f", 1))
    first = engine.get_function_address("f")
    engine.add_module(binding.parse_assembly(constant_function("f", 2)))
    assert call(engine, "f") == 2
    assert ctypes.CFUNCTYPE(ctypes.c_int64)(first)() == 1


def test_two_engines_share_a_target_machine():
    shared = machine()
    modules = [binding.parse_assembly(constant_function("f", number)) for number in (1, 2)]
    first, second = (binding.create_mcjit_compiler(module, shared) for module in modules)
    first.close()
    shared.close()
    assert call(second, "f") == 2


def test_another_targets_intrinsic_raises_and_spoils_nothing_else():
    name = "llvm.nvvm.read.ptx.sreg.clock64"
    engine = engine_for(
        f"declare i64 @{name}()\n" + forwarding_function("f", name), constant_function("g", 3)
    )
    with pytest.raises(dropforge.Error, match="nvvm"):
        engine.finalize_object()
    assert call(engine, "g") == 3
    with pytest.raises(dropforge.Error, match="nvvm"):
        engine.get_function_address("f")


@pytest.mark.parametrize("fault", [lambda: 1 / 0, lambda: b"no object"])
def test_a_module_is_compiled_later_if_the_cache_fails_once(fault):
    engine = engine_for("define void @f() { ret void }")
    faults = [fault]
    engine.set_object_cache(
        None, lambda module: faults.pop()() if faults and "@f" in str(module) else None
    )
    with pytest.raises((ZeroDivisionError, dropforge.Error)):
        engine.finalize_object()
    assert engine.get_function_address("f") != 0


def test_a_target_says_who_generates_its_code():
    for architecture, generator in [("aarch64", "Dropforge"), ("riscv64", "LLVM")]:
        assert generator in binding.Target.from_triple(f"{architecture}-linux").description


def test_passes_and_compiles_verify_first():
    module = binding.parse_assembly("define i32 @f() { %x = add i32 %x, 1 \n ret i32 %x }")
    for use in (optimise, machine().emit_object, dropforge.jit):
        with pytest.raises(dropforge.InvalidInput, match="VerifyError"):
            use(module)


def test_wide_division_and_half_floats_find_their_routines():
    engine = engine_for("""
        define i64 @f(i64 %a, i64 %b) {
          %wide = sext i64 %a to i128
          %above = shl i128 %wide, 64
          %below = sext i64 %b to i128
          %quotient = sdiv i128 %above, %below
          %top = ashr i128 %quotient, 64
          %half = sitofp i128 %top to double
          %narrow = fptrunc double %half to half
          %twice = fadd half %narrow, %narrow
          %result = fptosi half %twice to i64
          ret i64 %result
        }""")
    assert call(engine, "f", 84, 4) == 42


def test_a_reference_that_a_pass_made_stale_raises():
    module = binding.parse_assembly(SAMPLE)
    function, unused = module.get_function("f"), module.get_global_variable("count")
    block = next(function.blocks)
    optimise(module)
    assert "alloca" not in str(function)
    for stale in (block, unused):
        with pytest.raises(dropforge.InvalidInput, match="a pass"):
            str(stale)


def test_a_function_pass_leaves_other_functions_alone():
    body = "(i64 %x) { %y = add i64 %x, 0 \n ret i64 %y }\n"
    module = binding.parse_assembly(f"define i64 @f{body} define internal i64 @g{body}")
    manager = binding.create_function_pass_manager(module)
    binding.create_pass_manager_builder().populate(manager)
    manager.initialize()
    manager.run(module.get_function("f"))
    assert ["add" in str(function) for function in module.functions] == [False, True]


def test_the_namer_names_every_value():
    module = binding.parse_assembly("define i64 @f(i64) { %2 = add i64 %0, 1 \n ret i64 %2 }")
    manager = binding.ModulePassManager()
    manager.add_instruction_namer_pass()
    manager.run(module)
    assert "bb:\n  %i = add i64 %arg, 1" in str(module)


def test_the_flow_graph_has_each_edge():
    graph = binding.get_function_cfg(binding.parse_assembly(SAMPLE).get_function("f"))
    assert (graph.count("shape=record"), graph.count(" -> ")) == (4, 5)


@pytest.mark.bridge
def test_llvm_optimises_and_compiles_on_request():
    target = machine(backend="llvm")
    module = binding.parse_assembly(SAMPLE + constant_function("g", 6))
    builder = binding.create_pass_builder(target, binding.create_pipeline_tuning_options(2))
    builder.getModulePassManager().run(module, builder)
    assert "local_unnamed_addr" in str(module.get_function("g"))
    assert call(binding.create_mcjit_compiler(module, target), "g") == 6


def test_threads_share_a_module_and_an_engine():
    shared, engine = binding.parse_assembly(SAMPLE), engine_for()

    def work(number):
        optimise(shared)
        module = binding.parse_assembly(constant_function(f"f{number}", number))
        engine.add_module(module)
        return call(engine, f"f{number}"), shared.clone().get_function("f").name

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(200))) == [(number, "f") for number in range(200)]


# The short waits end the thread in its first call, which imports modules from native code.
@pytest.mark.parametrize("wait", [0.005, 0.01, 0.02, 0.05, 0.2])
def test_python_exits_cleanly_while_a_daemon_thread_compiles(wait):
    code = f"""if True:
        import threading, time, dropforge
        def compile_forever():
            while True:
                dropforge.jit({constant_function("f", 1)!r})
        threading.Thread(target=compile_forever, daemon=True).start()
        time.sleep({wait})"""
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0


def test_memory_stays_flat():
    def resident_after(count):
        for _ in range(count):
            module = binding.parse_assembly(constant_function("f", 1))
            optimise(module)
            binding.create_mcjit_compiler(module, machine()).finalize_object()
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1]) * resource.getpagesize()

    before = resident_after(1000)
    assert resident_after(20_000) - before < 1 << 20


# These would touch files, the process's symbols or other programs, or run code.
NOT_CALLED = {"from_path", "add_object_file", "add_native_assembly", "set_object_cache"}


def members_of(reference):
    names = [name for name in dir(type(reference)) if name[0] != "_" and name not in NOT_CALLED]
    return [name for name in names if not name.endswith("_pass") or "refprune" in name]


@pytest.mark.parametrize("seed", range(4))
def test_random_calls_raise_or_return(seed):
    chance = random.Random(seed)
    plain = [None, 0, 1, -1, 2**70, "", "f", "pair", "internal", "noinline", "\0", b"x", 1.5]
    returned = 0
    for _ in range(60):
        module, target = binding.parse_assembly(SAMPLE), machine()
        builder = binding.create_pass_builder(target, binding.create_pipeline_tuning_options(2))
        function = module.get_function("f")
        pool = [module, module.clone(), target, target.target_data, builder, function]
        pool += [builder.getModulePassManager(), builder.getFunctionPassManager()]
        pool += [binding.create_mcjit_compiler(module, target), *function.blocks]
        for _ in range(300):
            reference = chance.choice(pool)
            name = chance.choice([*members_of(reference), "__str__", "__hash__"])
            with contextlib.suppress(Exception):
                member = getattr(reference, name)
                if callable(member):
                    count = chance.randint(0, len(inspect.signature(member).parameters))
                    member = member(*chance.choices(pool + plain, k=count))
                elif chance.random() < 0.2:
                    setattr(reference, name, chance.choice(plain))
                results = list(member) if hasattr(member, "__next__") else [member]
                pool += [each for each in results if isinstance(each, binding.ffi.ObjectRef)]
                returned += 1
    assert returned > 5000


@pytest.mark.parametrize("is_wanted", [False, True])
def test_loops_are_vectorised_only_if_wanted(is_wanted):
    module = binding.parse_assembly((toolchain.ROOT / "tests" / "opt" / "vectors.ll").read_text())
    options = binding.create_pipeline_tuning_options(2)
    options.loop_vectorization = is_wanted
    builder = binding.create_pass_builder(machine(), options)
    builder.getModulePassManager().run(module, builder)
    assert ("x double>" in str(module.get_function("checks_for_overlap"))) == is_wanted
