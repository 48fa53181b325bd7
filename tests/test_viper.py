"""Runs the cases in tests/viper/ and the examples in docs/viper.md.

In a case, `#> text` is a line of output, `#! Kind: message` an error on that line, `#panic text`
the end of the panic's message, and `#file path` starts another file.
"""

import json
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
COMMAND = ROOT / "build/bin/dropforge"


def read_cases():
    for path in sorted((ROOT / "tests/viper").glob("*.txt")):
        for part in path.read_text().split("#case ")[1:]:
            name, _, text = part.partition("\n")
            yield pytest.param(text, id=f"{path.stem}: {name}")
    manual = (ROOT / "docs/viper.md").read_text()
    for number, text in enumerate(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)):
        yield pytest.param(text, id=f"manual: {number}")


def dropforge(folder, *words, text=""):
    return subprocess.run(
        [COMMAND, *words], cwd=folder, input=text, capture_output=True, text=True, check=False
    )


def write_files(folder, text):
    files = {}
    for part in f"main.vp\n{text}".split("#file "):
        name, _, files[name] = part.partition("\n")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(files[name])
    return files


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("text", list(read_cases()))
def test_case(tmp_path, text, level):
    errors = [
        f"{name}:{number}: {line.partition('#! ')[2]}"
        for name, content in write_files(tmp_path, text).items()
        for number, line in enumerate(content.splitlines(), start=1)
        if "#! " in line
    ]
    result = dropforge(tmp_path, "run", level, "main.vp")
    headers = re.findall(r"^(\S+:\d+):\d+(: (?!note).*)", result.stderr, re.MULTILINE)
    assert ["".join(header) for header in headers] == errors
    assert result.stdout.splitlines() == re.findall(r"#> (.*)", text), result.stderr
    panic = re.search(r"#panic (.*)", text)
    assert result.returncode == (1 if panic or errors else 0), result.stderr
    if panic:
        line = text[: panic.start()].count("\n") + 1
        assert result.stderr == f"main.vp:{line}: panic: {panic[1]}\n"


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


def test_project_builds_with_a_depfile(tmp_path):
    settings = '{"source_dir": "src", "build_dir": "out", "includes": ["lib"], "name": "app"}'
    write_files(
        tmp_path,
        f"#file project.vpj\n{settings}#file src/main.vp\nimport a\nprint(a.N)\n"
        "#file lib/a.vp\ndefine N = 7\n",
    )
    assert dropforge(tmp_path, "build", ".", "--depfile", "deps").stderr == ""
    assert subprocess.check_output(tmp_path / "out/app") == b"7\n"
    assert (tmp_path / "deps").read_text() == "./out/app: ./src/main.vp ./project.vpj ./lib/a.vp\n"


def test_interface_and_object_replace_the_source(tmp_path):
    write_files(
        tmp_path,
        "import a\ndef main():\n    try: a.f()\n    except ValueError: print(a.n, a.same(1.5))\n"
        "#file a.vp\nn = 1\n"
        "def f(by: int = 2):\n    global n\n    n += by\n    raise ValueError()\n"
        "def same[T](x: T) -> T: return x\n",
    )
    for form in ["--emit=vpi", "-c"]:
        assert dropforge(tmp_path, "build", form, "a.vp").stderr == ""
    (tmp_path / "a.vp").unlink()
    assert dropforge(tmp_path, "build", "-c", "main.vp").stderr == ""
    subprocess.check_call(["cc", "main.o", "a.o"], cwd=tmp_path)
    assert subprocess.check_output(tmp_path / "a.out") == b"3 1.5\n"


def test_prompt_survives_errors_and_panics(tmp_path):
    lines = 'x = 2\ndef f(n: int) -> int:\n    return x / n\n\ny\nf(0)\nf(1)\nx = 6\nf"{f(2)}!"\n'
    result = dropforge(tmp_path, "repl", text=lines)
    assert result.stdout == "2\n'3!'\n"
    assert "NameError" in result.stderr
    assert "panic: division by zero" in result.stderr


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_examples(level):
    def run(name, text=""):
        return dropforge(ROOT / "examples", "run", level, f"{name}.vp", text=text)

    assert run("hello").stdout == "Hello from Viper!\n"
    data = {"a": [1, -2.5e30, None, True, {}], "b": {"c": '\u00e9"'}}
    assert run("json_format", json.dumps(data)).stdout == json.dumps(data, indent=2) + "\n"
    assert run("json_format", "[1,\n2 3]").stderr == "json_format: line 2: expected ',' or ']'\n"
    assert run("formula", "-(x + 1) * 2 / 4").stdout.split() == ["-0.5", "-1.0", "-1.5", "-2.0"]
    assert run("word_count", "b a, B b").stdout == "       3  75.0% b\n       1  25.0% a\n"

    tracer = ROOT / "examples/ray_tracer.vp"
    image = subprocess.check_output([COMMAND, "run", level, tracer, "--", "80"])
    header, _, pixels = image.partition(b"\n")
    assert (header, len(pixels)) == (b"P6 80 60 255", 80 * 60 * 3)
    red, green, _ = pixels[(32 * 80 + 20) * 3 :][:3]
    assert red > green * 1.2, "the left sphere is red"


def test_volatile_holds_through_every_base(tmp_path):
    write_files(
        tmp_path,
        "import other\nstruct S:\n    f: volatile int\n    a: [2]volatile int\n    n: int\n"
        "g: volatile int\nextern def at() -> volatile int*\n"
        "def f(s: S*, whole: volatile S*, i: int) -> int:\n    x: volatile int\n"
        "    h = lambda: x\n    return g + other.v + s.f + s.a[i] + whole.n + at()[i] + x + h()\n"
        "#file other.vp\nv: volatile int\n",
    )
    result = dropforge(tmp_path, "build", "-O0", "--emit=ll", "main.vp")
    assert result.stdout.count("load volatile") == 8, result.stderr
