"""dropforge.jit and dropforge.build."""

import array
import ctypes
import gc
import subprocess
import threading

import numpy as np
import pytest

import dropforge
from dropforge import binding, ir


def identity(type_name, attribute=""):
    text = f"define {attribute} {type_name} @f({type_name} {attribute} %x) {{ ret {type_name} %x }}"
    return dropforge.jit(text).f


def first_item(item, **options):
    """A function that returns the first item of an array, and leaves a zero there."""
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(item, [item.as_pointer()]), "take")
    builder = ir.IRBuilder(function.append_basic_block())
    value = builder.load(function.args[0])
    builder.store(item(0), function.args[0])
    builder.ret(value)
    return dropforge.jit(module, **options).take


@pytest.mark.parametrize(
    ("type_name", "attribute", "given", "returned"),
    [
        ("i1", "", True, True),
        ("i8", "", 255, -1),
        ("i8", "zeroext", -1, 255),
        ("i24", "", -(2**23), -(2**23)),
        ("i64", "", 2**64 - 1, -1),
        ("i64", "", np.int32(-4), -4),
        ("float", "", 0.1, float(np.float32(0.1))),
        ("double", "", -1, -1.0),
        ("ptr", "", None, 0),
        ("ptr", "", 2**63, 2**63),
        ("ptr", "", ctypes.c_void_p(64), 64),
    ],
)
def test_values_make_the_round_trip(type_name, attribute, given, returned):
    result = identity(type_name, attribute)(given)
    assert (result, type(result)) == (returned, type(returned))


@pytest.mark.parametrize(
    ("type_name", "arguments", "error"),
    [
        ("i8", [256], OverflowError),
        ("i8", [-129], OverflowError),
        ("i64", [2**64], OverflowError),
        ("i64", [1.5], TypeError),
        ("i64", [], TypeError),
        ("i64", [1, 2], TypeError),
        ("double", ["1"], TypeError),
        ("ptr", ["text"], TypeError),
        ("ptr", [np.zeros(4)[::2]], ValueError),
        ("ptr", [memoryview(b"read-only")], ValueError),
        ("i128", [1], TypeError),
        ("{i8, i8}", [1], TypeError),
    ],
)
def test_wrong_arguments_raise(type_name, arguments, error):
    with pytest.raises(error):
        identity(type_name)(*arguments)


@pytest.mark.parametrize("opt", [0, 2])
def test_arguments_beyond_the_registers(opt):
    types = ["i32", "double", "i64", "float"] * 6
    lines = ["%sum0 = fadd double 0.0, 0.0"]
    for index, name in enumerate(types):
        widen = {"double": "bitcast", "float": "fpext"}.get(name, "sitofp")
        lines.append(f"%wide{index} = {widen} {name} %x{index} to double")
        lines.append(f"%term{index} = fmul double %wide{index}, {index + 1}.0")
        lines.append(f"%sum{index + 1} = fadd double %sum{index}, %term{index}")
    parameters = ", ".join(f"{name} %x{index}" for index, name in enumerate(types))
    body = "\n".join(lines)
    code = dropforge.jit(
        f"define double @f({parameters}) {{ {body}\n ret double %sum24 }}", opt=opt
    )
    assert code.f(*range(-5, 19)) == sum((index + 1) * (index - 5) for index in range(24))


def test_buffers_are_shared_and_checked_against_the_pointee():
    take = first_item(ir.DoubleType())
    numbers, cell = np.array([2.5, 1.0]), ctypes.c_double(4.5)
    assert (take(numbers), numbers[0]) == (2.5, 0)
    assert take(array.array("d", [3.5])) == 3.5
    assert (take(ctypes.pointer(cell)), cell.value) == (4.5, 0)
    for wrong in (np.zeros(2, np.float32), np.zeros(2, np.int64), np.zeros(2, ">f8")):
        with pytest.raises(TypeError, match="must hold 64-bit floats"):
            take(wrong)


def test_a_buffer_is_released_after_the_call():
    content = bytearray(b"a")
    assert first_item(ir.IntType(8))(content) == ord("a")
    content.extend(b"more")
    assert content == b"\0more"


CALLER = "declare i64 @g()\n define i64 @f() { %r = call i64 @g() \n ret i64 %r }"


def test_a_function_keeps_its_code_and_its_imports_alive():
    callee = dropforge.jit("define i64 @g() { ret i64 8 }")["g"]
    callback = ctypes.CFUNCTYPE(ctypes.c_int64)(lambda: 9)
    functions = [dropforge.jit(CALLER, symbols={"g": each}).f for each in (callee, callback)]
    del callee, callback
    gc.collect()
    assert [function() for function in functions] == [8, 9]


def test_a_cycle_through_an_import_is_freed_after_the_destructors_have_used_it():
    text = """
        @llvm.global_dtors = appending global [1 x {i32, ptr, ptr}]
          [{i32, ptr, ptr} {i32 1, ptr @end, ptr null}]
        declare void @tell()
        define void @end() {
          call void @tell()
          ret void
        }"""
    told = []
    for closes_cycle in (False, True):
        held = []
        callback = ctypes.CFUNCTYPE(None)(lambda held=held: told.append(len(held)))
        function = dropforge.jit(text, symbols={"tell": callback}).end
        held += [function] * closes_cycle
        del callback, held, function
        gc.collect()
    assert told == [0, 1]


@pytest.mark.parametrize(
    ("linkage", "opt", "has_code"),
    [("available_externally", 0, False), ("linkonce_odr", 2, False), ("linkonce_odr", 0, True)],
)
def test_a_function_without_code_is_not_exported(linkage, opt, has_code):
    code = dropforge.jit(f"define {linkage} i32 @f() {{ ret i32 1 }}", opt=opt)
    assert hasattr(code, "f") == ("f" in code) == has_code


def test_a_library_with_debug_information_has_lines(tmp_path):
    text = """
        define void @f() !dbg !1 { ret void, !dbg !2 }
        !llvm.dbg.cu = !{!3}
        !0 = !DIFile(filename: "lines.c", directory: "/")
        !1 = distinct !DISubprogram(name: "f", file: !0, line: 6, unit: !3)
        !2 = !DILocation(line: 7, scope: !1)
        !3 = distinct !DICompileUnit(language: DW_LANG_C, file: !0)"""
    dropforge.build(text, tmp_path / "f.so", shared=True)
    assert b"lines.c" in subprocess.check_output(["readelf", "-wL", tmp_path / "f.so"])


def test_a_module_sees_nothing_of_the_one_whose_memory_it_takes_over():
    text = """@count = global i64 0
        define i64 @next() { %old = atomicrmw add ptr @count, i64 1 seq_cst
                             ret i64 %old }"""
    assert [dropforge.jit(text).next() for _ in range(3)] == [0, 0, 0]


def test_an_unresolved_symbol_is_named():
    with pytest.raises(dropforge.InvalidInput, match="undefined symbol 'g'"):
        dropforge.jit(CALLER)


def test_constructors_run_and_variables_have_addresses():
    module = binding.parse_assembly("""
        @state = global i32 0
        @llvm.global_ctors = appending global [1 x {i32, ptr, ptr}]
            [{i32, ptr, ptr} {i32 1, ptr @start, ptr null}]
        define internal void @start() { store i32 5, ptr @state
                                        ret void }""")
    before = str(module)
    code = dropforge.jit(module)
    assert ctypes.c_int32.from_address(code.address_of("state")).value == 5
    assert not hasattr(code, "start") and str(module) == before


def test_another_thread_runs_while_the_gil_is_released():
    code = dropforge.jit(
        """define void @wait(ptr %started, ptr %flag) {
          store volatile i8 1, ptr %started
          br label %spin
        spin:
          %seen = load volatile i8, ptr %flag
          %set = icmp ne i8 %seen, 0
          br i1 %set, label %done, label %spin
        done:
          ret void
        }""",
        release_gil=True,
    )
    started, flag = bytearray(1), bytearray(1)
    thread = threading.Thread(target=code.wait, args=(started, flag), daemon=True)
    thread.start()
    while not started[0]:
        pass
    flag[0] = 1
    thread.join(60)
    assert not thread.is_alive()


def test_one_call_builds_an_executable_or_a_library(tmp_path):
    text = "define i32 @main() { ret i32 42 }"
    dropforge.build(text, tmp_path / "program")
    dropforge.build(binding.parse_assembly(text), tmp_path / "library.so", shared=True)
    assert subprocess.run([tmp_path / "program"]).returncode == 42
    assert ctypes.CDLL(str(tmp_path / "library.so")).main() == 42
    with pytest.raises(dropforge.InvalidInput, match="LinkError"):
        dropforge.build(CALLER, tmp_path / "broken")
