"""dropforge.viper.compile: calling Viper from Python."""

import array
import doctest
import gc
import threading

import pytest
from toolchain import ROOT

import dropforge
from dropforge import viper

SOURCE = """
import stdlib
calls = start()
def start() -> int: return 10
struct Point:
    x: float
    y: int8
def add(a: int, b: int = 5) -> int:
    global calls
    calls += 1
    return a + b
def count() -> int: return calls
def largest() -> uint64: return -1
def is_even(n: uint8) -> bool: return n % 2 == 0
def scale(items: double*, n: sizet, by: double):
    for i in range(n): items[i] *= by
def first(items: const int*) -> int: return items[0] if items else -1
def shout(text: str) -> str: return text.upper() if text else None
def flip(p: Point) -> tuple[Point, int]: return Point(p.y, int8(p.x)), 1
def divide(a: int, b: int) -> int: return a / b
def order(a: int*, b: int*) -> int: return divide(*a, *b)
def sort(): stdlib.qsort([1, 0, 0], 3, 4, order)
def throws(): raise ValueError("why")
static def private(): pass
"""


@pytest.fixture(params=[0, 2])
def module(request):
    return viper.compile(SOURCE, opt=request.param)


def test_numbers_defaults_and_keywords(module):
    assert (module.add(1, 2), module.add(1), module["add"](b=1, a=-3)) == (3, 6, -2)
    assert module.count() == 13
    assert module.largest() == 2**64 - 1
    assert module.is_even(254) is True
    assert module.add.signature == "add(a: int, b: int = ...) -> int"
    assert "add" in module
    assert not hasattr(module, "private")


def test_buffers_strings_and_structs(module):
    items = array.array("d", [1, 2])
    assert module.scale(items, 2, 1.5) is None
    assert list(items) == [1.5, 3]
    assert (module.first(array.array("i", [7])), module.first(None)) == (7, -1)
    assert (module.shout("aé"), module.shout(b"b"), module.shout(None)) == ("Aé", "B", None)
    assert module.flip((2.0, -3)) == ((-3.0, 2), 1)


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (TypeError, lambda m: m.add()),
        (TypeError, lambda m: m.add(1, 2, 3)),
        (TypeError, lambda m: m.add(1, a=2)),
        (TypeError, lambda m: m.add(1, c=2)),
        (TypeError, lambda m: m.add(1.5)),
        (OverflowError, lambda m: m.add(2**31)),
        (OverflowError, lambda m: m.is_even(-1)),
        (TypeError, lambda m: m.scale(array.array("f", [1]), 1, 1)),
        (ValueError, lambda m: m.scale(memoryview(array.array("d", [1])).toreadonly(), 1, 1)),
        (ValueError, lambda m: m.shout("a\0b")),
        (TypeError, lambda m: m.flip((1,))),
    ],
)
def test_wrong_arguments_are_refused(module, error, call):
    with pytest.raises(error):
        call(module)


def test_a_panic_is_an_exception(module):
    with pytest.raises(viper.Panic, match=r"^<viper>:20: panic: division by zero$"):
        module.divide(1, 0)
    with pytest.raises(viper.Panic, match="division by zero"):
        module.sort()
    with pytest.raises(viper.Panic, match="ValueError: why"):
        module.throws()
    with pytest.raises(viper.Panic, match="assertion failed"):
        viper.compile("assert False")
    assert module.divide(6, 3) == 2


def test_a_function_outlives_its_module_and_runs_on_any_thread():
    throws = viper.compile(SOURCE).throws
    gc.collect()
    caught = []

    def call():
        try:
            throws()
        except viper.Panic as panic:
            caught.append(panic)

    thread = threading.Thread(target=call)
    thread.start()
    thread.join()
    assert len(caught) == 1


def test_errors_and_warnings():
    with pytest.raises(dropforge.InvalidInput) as caught:
        viper.compile("x = 1\nprint(y)\nprint(z)", filename="a.vp")
    assert (caught.value.kind, caught.value.file, caught.value.line) == ("NameError", "a.vp", 2)
    assert str(caught.value).startswith("a.vp:2:7: NameError: 'y' is not defined\n   2 | print(y)")
    assert "'z' is not defined" in str(caught.value)
    with pytest.warns(SyntaxWarning, match="compares addresses"):
        viper.compile("def f(s: str) -> bool: return s == 'ab'")


def test_imports_output_and_mlirlite(tmp_path, capfd):
    (tmp_path / "other.vp").write_text("define TEXT = 'define i32 @f() { ret i32 7 }'\n")
    source = """
import mlirlite, other
def main():
    with mlirlite.LLVMModule() as module:
        module.parse(other.TEXT)
        print(module.jit("f")())
"""
    module = viper.compile(source, search_path=[tmp_path])
    assert capfd.readouterr().out == ""
    module.main()
    assert capfd.readouterr().out == "7\n"


def test_the_manual():
    result = doctest.testfile(str(ROOT / "docs/viper-tools.md"), module_relative=False)
    assert result.attempted > 0
    assert result.failed == 0
