"""Viper through the command: errors, projects, interfaces, debugging, the prompt and examples."""

import json
import os
import pty
import subprocess
import sys
import termios
import time

import pytest
from toolchain import COMMAND, ROOT, output_of
from viper_cases import dropforge, run, write_files

sys.path.append(str(ROOT / "bench"))
import viper_program

EXAMPLES = ROOT / "examples"


def test_errors_show_the_line_or_are_json(tmp_path):
    write_files(tmp_path, "total = 1\nprint(totl)\n")
    assert dropforge(tmp_path, "check", "main.vp").stderr.splitlines() == [
        "main.vp:2:7: NameError: 'totl' is not defined",
        "   2 | print(totl)",
        "     |       ^^^^",
        "     = help: did you mean 'total'?",
    ]
    error = json.loads(dropforge(tmp_path, "check", "--diagnostics=json", "main.vp").stderr)
    assert (error["kind"], error["line"], error["end_column"]) == ("NameError", 2, 11)


def test_errors_have_colour_on_a_terminal(tmp_path):
    write_files(tmp_path, "nothing\n")
    ours, theirs = pty.openpty()
    subprocess.run([COMMAND, "check", "main.vp"], cwd=tmp_path, stderr=theirs, env={})
    assert b"\33[1;31mNameError:\33[0m" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


def test_an_error_in_a_generic_shows_its_uses(tmp_path):
    write_files(tmp_path, "def inner[T](x: T): -x\ndef outer[T](x: T): inner(x)\nouter('ab')\n")
    error = json.loads(dropforge(tmp_path, "check", "--diagnostics=json", "main.vp").stderr)
    assert [(note["line"], note["message"]) for note in error["notes"]] == [
        (2, "in 'inner[str]', used here"),
        (3, "in 'outer[str]', used here"),
    ]


def test_a_hidden_module_is_named(tmp_path):
    write_files(tmp_path, "import c\nc.mine()\n#file c.vp\ndef mine(): pass\n")
    assert "of that name hides c.vp" in dropforge(tmp_path, "check", "main.vp").stderr


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (b"\xef\xbb\xbfif 1:\r\n\tprint('''a\r\nb''')", "a\nb\n"),
        (b"if 1:\r  print(1)\r", "1\n"),
        (b"print('caf\xe9')\n", "main.vp:1:7: SyntaxError: this string is not UTF-8"),
        ("print(1)".encode("utf-16"), "main.vp:1:1: SyntaxError: the file is UTF-16"),
    ],
)
def test_files_as_editors_save_them(tmp_path, source, expected):
    (tmp_path / "main.vp").write_bytes(source)
    result = dropforge(tmp_path, "run", "main.vp")
    assert (result.stdout + result.stderr).startswith(expected)


def test_main_takes_arguments_and_gives_the_status(tmp_path):
    write_files(
        tmp_path, "def main(argc: int, argv: str*) -> int:\n print(argv[1])\n return argc\n"
    )
    result = dropforge(tmp_path, "run", "main.vp", "--", "-x", "y")
    assert (result.stdout, result.returncode) == ("-x\n", 3)


def test_what_a_target_lacks_is_refused(tmp_path):
    write_files(tmp_path, "import c\nc.Asm('nop')\n")
    result = dropforge(tmp_path, "build", "--target=aarch64-linux-gnu", "main.vp")
    assert "Unsupported: inline assembly on this target" in result.stderr
    result = dropforge(tmp_path, "build", "--target=x86_64-pc-windows-msvc", "main.vp")
    assert "Unsupported: Viper for x86_64-pc-windows-msvc" in result.stderr


def test_project_builds_with_a_depfile(tmp_path):
    settings = {"source_dir": "src", "build_dir": "out", "includes": ["lib"], "name": "app"}
    write_files(
        tmp_path,
        f"#file project.vpj\n{json.dumps(settings)}#file src/main.vp\nimport a\nprint(a.N)\n"
        "#file lib/a.vp\ndefine N = 7\n",
    )
    assert dropforge(tmp_path, "build", ".", "--depfile", "deps").stderr == ""
    assert output_of(tmp_path / "out/app") == "7\n"
    assert (tmp_path / "deps").read_text() == "./out/app: ./src/main.vp ./project.vpj ./lib/a.vp\n"


def test_project_runs_no_command_and_keeps_its_target_for_when_asked(tmp_path):
    settings = {
        "source_dir": ".\\src",
        "build_dir": None,
        "compiler": {"cmd": "touch ran"},
        "linker": {"cmd": "touch ran", "output": "tool"},
        "target": {"triple": "aarch64-linux-gnu"},
    }
    write_files(tmp_path, f"#file project.vpj\n{json.dumps(settings)}#file src/main.vp\nprint(1)\n")
    assert dropforge(tmp_path, "build", "project.vpj").stderr == ""
    assert output_of(tmp_path / "tool") == "1\n"
    assert not (tmp_path / "ran").exists()
    result = dropforge(tmp_path, "build", ".", "--target=project", "--emit=ll")
    assert 'triple = "aarch64' in result.stdout


LIBRARY = """import t
define STEP = 2
n = 1
table: t.CArray[int] = [1, 2, 3]
print("top level")
class Base:
    def name(self) -> str: return "base"
class Child(Base):
    def name(self) -> str: return "child"
def f(by: int = STEP):
    global n
    n += by
    raise ValueError()
@life(willFree(p))
def close(p: int*): pass
def same[T](x: T) -> T: return x
"""


@pytest.mark.parametrize("module", ["a", "pack.a"])
def test_interface_and_object_replace_the_source(tmp_path, module, level):
    stem = module.replace(".", "/")
    write_files(
        tmp_path,
        f"import {module} as a\ntry: a.f()\nexcept ValueError: print(a.n, a.same(1.5), a.table)\n"
        "def main():\n    it: a.Base* = a.Child()\n    print(it.name())\n"
        f"#file wrong.vp\nimport {module} as a\ndef f(p: int*): a.close(p); a.close(p)\n"
        f"#file pack/__init__.vp\n#file {stem}.vp\n{LIBRARY}",
    )
    for form, suffix in [("--emit=vpi", "vpi"), ("-c", "o")]:
        words = ["build", level, form, f"{stem}.vp", "-o", f"{stem}.{suffix}"]
        assert dropforge(tmp_path, *words).stderr == ""
    (tmp_path / f"{stem}.vp").unlink()
    expected = "top level\n3 1.5 [1, 2, 3]\nchild\n"
    assert dropforge(tmp_path, "run", level, "main.vp").stdout == expected
    assert dropforge(tmp_path, "build", level, "main.vp", f"{stem}.o").stderr == ""
    assert output_of(tmp_path / "a.out") == expected
    assert dropforge(tmp_path, "build", level, "-c", "main.vp").stderr == ""
    output_of("cc", "main.o", f"{stem}.o", "-o", "by_hand", cwd=tmp_path)
    assert output_of(tmp_path / "by_hand") == expected
    assert "LifetimeError" in dropforge(tmp_path, "check", "wrong.vp").stderr


def test_symbols_follow_their_linkage(tmp_path):
    write_files(
        tmp_path,
        "export def plain(): hidden()\ndef qualified(): pass\nstatic def hidden(): pass\n"
        "@__attribute__(weak)\nexport def feeble(): pass\nexport shared: int = 1\n",
    )
    assert dropforge(tmp_path, "build", "-O0", "-c", "main.vp").stderr == ""
    symbols = {line[17:] for line in output_of("nm", tmp_path / "main.o").splitlines()}
    assert {"T plain", "T main.qualified", "t main.hidden", "W feeble", "D shared"} <= symbols


def test_a_debugger_stops_at_a_line(tmp_path, level):
    write_files(
        tmp_path,
        "import other\ndef main():\n    print(1)\n    other.f(2)\n    print(3)\n"
        "#file other.vp\n@__attribute__(noinline)\ndef f(n: int):\n    print(n)\n    print(-n)\n",
    )
    assert dropforge(tmp_path, "build", "-g", level, "main.vp").stderr == ""
    commands = ["-ex=break other.vp:4", "-ex=run", "-ex=backtrace"]
    session = run(tmp_path, "gdb", "-batch", "-nx", *commands, "a.out").stdout
    assert "4\t    print(-n)" in session
    assert "main.vp:4" in session
    assert (
        dropforge(tmp_path, "build", "-g", "-O0", "--emit=ll", "-o", "a.ll", "main.vp").stderr == ""
    )
    assert run(tmp_path, "llvm-as-22", "a.ll").stderr == ""


def test_prompt_keeps_everything_through_errors_and_panics(tmp_path):
    entries = """import math
x = 2
def f(n: int) -> int:
    return x / n

y
f(0)
raise KeyError("k")
f(1)
x = 6
f"{f(2)}!"
class A:
    n: int
    def name(self) -> str: return "A"

def describe(a: A*): print(a.name())
class B(A):
    def name(self) -> str: return "B"

describe(B())
A(4)
if x < 0: print("below")
else: print("above")
[math.floor(2.5),
 3]
def broken() -> int: return missing
def f(n: int) -> int: return -n
f(x), None
"""
    result = dropforge(tmp_path, "repl", text=entries)
    assert result.stdout == "2\n'3!'\nB\nA(n=4)\nabove\n[2.0, 3.0]\n(-6, None)\n"
    for words in ["'y' is not", "panic: division by zero", "panic: KeyError: k", "'missing' is"]:
        assert words in result.stderr


def test_prompt_refuses_what_had_an_error(tmp_path):
    write_files(tmp_path, "#file bad.vp\ndef f() -> int: return missing\n")
    result = dropforge(tmp_path, "repl", text="import bad\nimport bad; bad.f()\n1\n")
    assert "this uses a definition that had an error" in result.stderr
    assert result.stdout == "1\n"


def test_prompt_on_a_terminal_has_history():
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [COMMAND, "repl"], stdin=theirs, stdout=theirs, env={"TERM": "vt100"}
    ) as prompt:
        seen = b""
        # A line, the same again by ^P, and ^D.
        for answers, keys in enumerate([b"6 * 7\n", b"\x10\n", b"\x04"]):
            while seen.count(b"42") < answers:
                seen += os.read(ours, 4096)
            while termios.tcgetattr(theirs)[3] & termios.ICANON:  # The editor is not reading yet.
                time.sleep(0.01)
            os.write(ours, keys)
        assert prompt.wait(60) == 0
    assert seen.count(b"42") == 2
    os.close(ours)
    os.close(theirs)


def example(name, level, *arguments, text=""):
    return dropforge(EXAMPLES, "run", level, f"{name}.vp", "--", *arguments, text=text)


def test_hello(level):
    assert example("hello", level).stdout == "Hello from Viper!\n"


def test_json_format(level):
    data = {"b": [1, -2.5e30, None, True, {}], "a": {"c": '\u00e9"', "d": []}}
    text = json.dumps(data)
    assert example("json_format", level, text=text).stdout == json.dumps(data, indent=2) + "\n"
    compact = example("json_format", level, "--compact", "--sort-keys", text=text).stdout
    assert compact == json.dumps(data, separators=(",", ":"), sort_keys=True) + "\n"
    assert example("json_format", level, "--get", "b.3", text=text).stdout == "true\n"
    failure = example("json_format", level, text="[1,\n2 3]").stderr
    assert failure == "json_format: line 2, column 3: expected ',' or ']'\n"


def test_word_count(level):
    text = "The cat's hat, the CAT'S mat\nthe end\n"
    assert example("word_count", level, "--top", "2", text=text).stdout.splitlines() == [
        "        3  37.5%  the    " + "#" * 30,
        "        2  25.0%  cat's  " + "#" * 20,
        "8 in all, 5 different, on 2 lines",
    ]
    pairs = json.loads(example("word_count", level, "--pairs", "--json", text=text).stdout)
    assert next(iter(pairs["top"].items())) == ("the cat's", 2)
    assert example("word_count", level, "absent").stderr == "word_count: cannot open absent\n"


FORMULAS = "fib(n) = n if n < 2 else fib(n - 1) + fib(n - 2)\nfib(20)\nf(1)\nsum(k, 1, 4, -k ^ 2)\n"


def test_formula(level):
    result = example("formula", level, text=FORMULAS)
    assert result.stdout == "6765\n-30\n"
    assert result.stderr == "formula: line 3: there is no function 'f'\n"


def test_mlirlite_works_in_an_executable(tmp_path):
    assert dropforge(tmp_path, "build", EXAMPLES / "formula.vp").stderr == ""
    assert run(tmp_path, "./a.out", text=FORMULAS).stdout == "6765\n-30\n"


def test_ray_tracer(level):
    image = subprocess.check_output(
        [COMMAND, "run", level, EXAMPLES / "ray_tracer.vp", "--", "80", "2"]
    )
    header, _, pixels = image.partition(b"\n")
    assert (header, len(pixels)) == (b"P6 80 60 255", 80 * 60 * 3)
    red, green, _ = pixels[(28 * 80 + 19) * 3 :][:3]
    assert red > green * 2, "the left sphere is red"


@pytest.mark.parametrize("seed", range(3))
def test_a_generated_program_agrees_with_its_twin_in_c(tmp_path, seed, level):
    program = viper_program.generate(3000, seed)
    write_files(tmp_path, f"{program.viper}#file twin.c\n{program.c}")
    output_of("cc", "-w", "-fwrapv", "twin.c", cwd=tmp_path)
    assert dropforge(tmp_path, "run", level, "main.vp").stdout == output_of(tmp_path / "a.out")
