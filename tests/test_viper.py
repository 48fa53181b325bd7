"""The Viper language: the cases in tests/viper/, the manual's examples, and generated tables."""

import itertools
import re

import pytest
from toolchain import AARCH64, CLANG, ROOT, output_of
from viper_cases import (
    CASES,
    check_case,
    check_outcome,
    dropforge,
    has_errors,
    run,
    write_files,
)

# Too large or too odd to stand in a text file.
GENERATED = {
    "deep brackets": "a = "
    + "(" * 500
    + ")" * 500
    + "  #! SyntaxError: this is nested too deeply\n",
    "long chain": "a = 1" + " < 1" * 99 + "  #! SyntaxError: this is nested too deeply\n",
    "a ladder of diamonds": "class A0: pass\n"
    + "".join(
        f"class L{n}(A{n}): pass\nclass R{n}(A{n}): pass\nclass A{n + 1}(L{n}, R{n}): pass\n"
        for n in range(40)
    )
    + "print(isinstance(A40(), A0))\n#> True\n",
}


@pytest.mark.parametrize("name", CASES | GENERATED)
def test_case(tmp_path, name, level):
    check_case(tmp_path, (CASES | GENERATED)[name], level)


@pytest.mark.parametrize(
    "name",
    [name for name, text in CASES.items() if not has_errors(text) and "mlirlite" not in text],
)
def test_case_on_aarch64(tmp_path, name):
    write_files(tmp_path, CASES[name])
    level = "-O0" if len(name) % 2 else "-O2"
    built = dropforge(tmp_path, "build", level, *AARCH64.flags, "main.vp")
    assert built.returncode == 0, built.stderr
    check_outcome(run(tmp_path, *AARCH64.emulator, "./a.out"), CASES[name])


def messages_in_the_compiler():
    """The string literals in the arguments that give a diagnostic its message."""
    literal = r'"(?:[^"\\]|\\.)*"'
    positions = {"type_error": 1, "report": 2, "fail": 2, "refuse": 0, "expected": 0}
    for path in sorted((ROOT / "src/viper").glob("[lpc]*/*.cpp")):
        source = path.read_text()
        for call in re.finditer(rf"(?<![:\w])({'|'.join(positions)})\(", source):
            arguments, depth = [[]], 0
            for token in re.finditer(rf"{literal}|'.'|[(){{}},]", source[call.end() :]):
                depth += (token[0] in "({") - (token[0] in ")}")
                if depth < 0:
                    break
                if token[0] == "," and depth == 0:
                    arguments.append([])
                elif token[0].startswith('"'):
                    arguments[-1].append(token[0][1:-1])
            has_kind = source.startswith("Problem::", call.end())
            position = min(positions[call[1]], 2 if has_kind else 1)
            for text in arguments[position] if position < len(arguments) else []:
                yield path.name, text


def test_every_diagnostic_has_a_test():
    expected = "\n".join(re.findall(r"#! (.*)", "".join((CASES | GENERATED).values())))
    expected += (ROOT / "tests/test_viper_command.py").read_text()
    messages = set(messages_in_the_compiler())
    assert len(messages) > 200
    assert sorted(each for each in messages if each[1] not in expected) == []


# Each kind of base, as a way to reach a value of type `T`: what it needs, and the expression.
BASES = {
    "local": ("x: T", "x"),
    "global": ("", "g"),
    "imported": ("", "other.v"),
    "imported by name": ("", "v"),
    "captured": ("x: T", "x"),
    "field": ("s: S", "s.f"),
    "field through a pointer": ("s: S; p = &s", "p.f"),
    "element": ("a: [3]T; i = 1", "a[i]"),
    "nested element": ("a: [2][3]T; i = 1", "a[i][2]"),
    "element of a field": ("s: S; i = 1", "s.a[i]"),
    "dereference": ("p: rawptr[T] = rawptr(&g)", "(*p)"),
    "call result": ("", "(*at())"),
    "field of a call result": ("", "holder().f"),
    "field of a generic": ("b: Box[T]", "b.item"),
}


def program_on(base, element, prelude, lines):
    """Runs the lines, in which `$` stands for the base, on a value of type `element`."""
    setup, place = BASES[base]
    body = [line.replace("$", place) for line in lines]
    if base == "captured":
        body = ["def inner():", "    nonlocal x", *(f"    {line}" for line in body), "inner()"]
    return (
        "import other\nfrom other import *\nfrom other import v\n"
        "struct S:\n    pad: char\n    f: T\n    a: [2]T\nstruct Box[U]:\n    item: U\n"
        "g: T\nkept: S\ndef at() -> rawptr[T]: return rawptr(&g)\ndef holder() -> S*: return kept\n"
        "def main():\n    global g, v\n"
        + "".join(f"    {line}\n" for line in [setup or "pass", *body])
        + f"#file other.vp\nimport t\n{prelude}\ntypedef T = {element}\nv: T\n"
    )


@pytest.mark.parametrize("base", BASES)
@pytest.mark.parametrize(("order", "low_byte"), [("BigEndian", 3), ("LittleEndian", 0)])
def test_byte_order_holds(tmp_path, base, order, low_byte, level):
    lines = ["$ = 0x100", "$ += 2", f"print($, uint8*(&$)[{low_byte}])  #> 258 2"]
    check_case(tmp_path, program_on(base, f"uint32 | t.{order}", "", lines), level)


@pytest.mark.parametrize("base", BASES)
def test_const_holds(tmp_path, base):
    lines = ["print($)", "$ = 1  #! TypeError: this is 'const int', and cannot be changed"]
    check_case(tmp_path, program_on(base, "const int", "", lines), "-O0")


@pytest.mark.parametrize("base", BASES)
def test_volatile_holds(tmp_path, base, level):
    write_files(tmp_path, program_on(base, "volatile int", "", ["$ = 12345", "$ = 12345", "$; $"]))
    text = dropforge(tmp_path, "build", level, "--emit=ll", "main.vp").stdout
    copies = text.count("store volatile i32 12345") // 2  # The optimiser may inline a closure.
    assert copies > 0
    assert "store i32 12345" not in text
    assert text.count("load volatile i32") == 2 * copies


# Each kind of thing that can be indexed: its type, and how `$` is given a value.
INDEXED = {
    "array": ("[4]int16", "pass"),
    "pointer": ("int16*", "$ = storage"),
    "list": ("list[int16]", "for _ in range(4): $.append(0)"),
    "pointer to a list": ("list[int16]*", "$ = [0, 0, 0, 0]"),
    "class": ("Cells", "pass"),
    "pointer to a class": ("Cells*", "$ = new Cells()"),
}
CELLS = """storage: [4]int16
class Cells:
    cells: [4]int16
    def __getitem__(self, i: int) -> int16: return self.cells[3 - i]
    def __setitem__(self, i: int, value: int16): self.cells[3 - i] = value"""


@pytest.mark.parametrize(("base", "kind"), list(itertools.product(BASES, INDEXED)))
def test_subscripts(tmp_path, base, kind, level):
    element, setup = INDEXED[kind]
    lines = [setup, "k: uint8 = 2", "$[k] = -5", "$[1] = 7", "$[k] += $[1]"]
    lines.append("print($[0], $[1], $[k], $[3])  #> 0 7 2 0")
    check_case(tmp_path, program_on(base, element, CELLS, lines), level)


def test_format_specifications_are_pythons(tmp_path, level):
    layouts = ["", "8", "<8", "*^9", "+", " ", "08", "=+9", "#", "010,", "_", ">14,"]
    samples = [
        ([0, 42, -1234567], ["", "d", "x", "X", "o", "b", ".2f", "e"]),
        (
            [0.0, -2.5, 1234567.891, 1e-7, 1e22, 100.0],
            ["", "f", ".0f", ".3e", "g", ".3G", ".3", ".1%"],
        ),
        (["", "ab", "größe"], ["", "s", ".2"]),
    ]
    lines = []
    for values, kinds in samples:
        for value, layout, kind in itertools.product(values, layouts, kinds):
            try:
                expected = format(value, layout + kind)
            except ValueError:
                continue
            lines.append(f'print(f"[{{{value!r}:{layout}{kind}}}]")  #> [{expected}]\n')
    check_case(tmp_path, "".join(lines), level)


STRUCTS = [
    ["char"],
    ["char", "char", "char"],
    ["int", "float"],
    ["float"],
    ["float", "float", "float"],
    ["double", "long"],
    ["short", "double"],
    ["float", "double"],
    ["long", "long"],
    ["double", "double", "double", "double"],
    ["float", "float", "float", "float", "float"],
    ["long", "char", "long"],
]


@pytest.mark.parametrize("leading", [0, 5, 7])
def test_structs_pass_as_in_c(tmp_path, target, level, leading):
    """Each goes to C and back again, after enough other arguments to use up the registers."""
    before = [("long", "double")[index % 2] for index in range(2 * leading)]
    names = "".join(f"p{index}, " for index in range(len(before)))
    mine = "".join(f"p{index}: {each}, " for index, each in enumerate(before))
    theirs = "".join(f"{each} p{index}, " for index, each in enumerate(before))
    viper, c = [], []
    for number, fields in enumerate(STRUCTS):
        name, last = f"S{number}", f"f{len(fields) - 1}"
        values = ", ".join(str(index + 1) for index in range(len(fields)))
        members = "".join(f"{each} f{index}; " for index, each in enumerate(fields))
        viper += [
            f"struct {name}: " + "; ".join(f"f{n}: {each}" for n, each in enumerate(fields)),
            f"extern def in_c{number}({mine}s: {name}, n: int) -> {name}",
            f"export def back{number}({mine}s: {name}, n: int) -> {name}:",
            f"    s.{last} += char(n)\n    return s",
            f"s{number} = in_c{number}({'0, ' * len(before)}{name}({values}), 10)",
            "print(" + ", ".join(f"int(s{number}.f{n})" for n in range(len(fields))) + ")",
            "#> " + " ".join([*map(str, range(1, len(fields))), str(len(fields) + 30)]),
        ]
        c += [
            f"typedef struct {{ {members}}} {name}; {name} back{number}({theirs}{name}, int);",
            f"{name} in_c{number}({theirs}{name} s, int n) {{",
            f"  s.{last} += n; return back{number}({names}s, 2 * n); }}",
        ]
    text = "\n".join(viper) + "\n"
    write_files(tmp_path, text + "#file other.c\n" + "\n".join(c))
    output_of(CLANG, *target.flags, "-fPIC", "-c", "other.c", cwd=tmp_path)
    assert dropforge(tmp_path, "build", level, *target.flags, "main.vp", "other.o").stderr == ""
    check_outcome(run(tmp_path, *target.emulator, "./a.out"), text)


def test_only_calls_that_may_raise_are_tested(tmp_path):
    write_files(
        tmp_path,
        "def safe(): pass\ndef risky(): raise KeyError\n"
        "def quiet():\n    safe()\n    print(1)\ndef loud(): risky()\ndef main(): pass\n",
    )
    text = dropforge(tmp_path, "build", "-O0", "--emit=ll", "main.vp").stdout
    bodies = dict(re.findall(r"^define .*?@main\.(\w+)\((.*?)^}", text, re.DOTALL | re.MULTILINE))
    assert "pending" in bodies["loud"]
    assert "pending" not in bodies["quiet"]
    assert "invoke" not in text


def test_define_functions_are_inlined_and_closures_stay_in_the_frame(tmp_path):
    write_files(
        tmp_path,
        "define twice(n: int) -> int: return 2 * n\n"
        "def apply(f: callable[[], int]) -> int: return f()\n"
        "def f(n: int) -> int: return twice(apply(lambda: n))\n",
    )
    text = dropforge(tmp_path, "build", "-O0", "--emit=ll", "main.vp").stdout
    assert "call i32 @main.apply" in text
    assert not re.search(r"call .*(twice|malloc|allocate|trampoline)", text)
