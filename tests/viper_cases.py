"""The cases in tests/viper/ and the examples in docs/viper.md, and how one is judged.

In a case, `#> text` is a line of output, `#! Kind: message` an error or a warning on that line,
`#panic [LINE] text` the end of a panic's message, and `#file path` starts another file.
"""

import re
import subprocess

from toolchain import COMMAND, ROOT


def read_cases():
    cases = {}
    for path in sorted((ROOT / "tests/viper").glob("*.txt")):
        for part in path.read_text().split("#case ")[1:]:
            name, _, text = part.partition("\n")
            assert f"{path.stem}: {name}" not in cases
            cases[f"{path.stem}: {name}"] = text
    manual = (ROOT / "docs/viper.md").read_text()
    for number, text in enumerate(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)):
        cases[f"manual: {number}"] = text
    return cases


CASES = read_cases()


def write_files(folder, text):
    files = {}
    for part in f"main.vp\n{text}".split("#file "):
        name, _, files[name] = part.partition("\n")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(files[name])
    return files


def run(folder, *words, text=""):
    return subprocess.run(
        words, cwd=folder, input=text, capture_output=True, errors="replace", timeout=120
    )


def dropforge(folder, *words, text=""):
    return run(folder, COMMAND, *words, text=text)


def has_errors(text):
    return re.search(r"#! (?!Warning)", text) is not None


def check_outcome(result, text):
    assert result.stdout.splitlines() == re.findall(r"#> ?(.*)", text), result.stderr
    panic = re.search(r"#panic (\d+ )?(.*)", text)
    assert result.returncode == (1 if panic or has_errors(text) else 0), result.stderr
    if panic:
        line = int(panic[1] or text[: panic.start()].count("\n") + 1)
        assert result.stderr == f"main.vp:{line}: panic: {panic[2]}\n"


def check_case(folder, text, level):
    errors = [
        f"{name}:{number}: {line.partition('#! ')[2]}"
        for name, content in write_files(folder, text).items()
        for number, line in enumerate(content.splitlines(), start=1)
        if "#! " in line
    ]
    result = dropforge(folder, "run", level, "main.vp")
    headers = re.findall(r"^(\S+:\d+):\d+(: (?!note).*)", result.stderr, re.MULTILINE)
    assert ["".join(header) for header in headers] == errors, result.stderr
    check_outcome(result, text)
