"""No source text may crash the compiler, or make IR that fails to verify.

The test cases are mutated by a seeded generator. `python tests/test_viper_fuzz.py FIRST LAST` tries
any range of seeds, and prints the programs that fail.
"""

import random
import re
import sys
import tempfile
from pathlib import Path

import pytest
from toolchain import COMMAND, attempt
from viper_cases import CASES, has_errors, write_files

TOKEN = re.compile(r"""\w+|"[^"\n{]*"|[-+*/<>=!&|]+|\S|\s+""")
TYPES = [
    *["int", "uint8", "int64", "bool", "char", "float", "double", "str", "rawptr", "None", "int*"],
    *["[2]int", "[0]char", "[]int", "list[int]", "dict", "tuple[int, double]", "Exception"],
    *["callable[[int], int]", "volatile int", "const str", "(uint | __big_endian__)"],
]
VALUES = [
    *["0", "-1", "1.5", "'a'", '"ab"', "None", "True", "1 << 63", "[1, 2]", "(1, 2.5)", "f'{1}'"],
    *["(lambda: 1)", "print()", "main", "list[int]()", "(new heap slife int(1))", "KeyError()"],
    *["(w := 1)", "(1 in [1])", "(1 / 0)"],
]
MARKS = [*"+-*/%&|<=,.()[]:\\\0'{", "", "**", "<<", "==", "+="]
LINES = ["return", "break", "continue", "raise", "raise KeyError", "assert False", "return 1"]
HEADS = ["if True:", "while True:", "for _ in [1]:", "def f():", "try:", "cif 1:", "define f():"]
SOURCES = [re.sub(r" *#[>!p].*", "", text) for text in CASES.values()]
# Most mutants should get past the checker, so most start from a program that does.
SOUND = [
    source for source, text in zip(SOURCES, CASES.values(), strict=True) if not has_errors(text)
]


def change_a_token(chance, line, text):
    tokens = TOKEN.findall(line)
    places = [index for index, each in enumerate(tokens) if not each.isspace()]
    if not places:
        return line
    at = chance.choice(places)
    old = tokens[at]
    if old in TYPES:
        choices = TYPES
    elif old[0].isalnum() or old[0] == '"':
        choices = [*chance.choices(re.findall(r"\w+", text), k=20), *VALUES]
        choices += [f"({prefix}{old})" for prefix in ["&", "*", "-", "not "]] + [f"{old}[0]"]
    else:
        choices = [old * 2, *MARKS]
    tokens[at] = chance.choice(choices)
    return "".join(tokens)


def mutate(chance):
    text = chance.choice(SOUND if chance.random() < 0.85 else SOURCES)
    lines = text.splitlines()
    for _ in range(chance.choice([1, 1, 1, 2, 3])):
        at = chance.randrange(len(lines))
        line = lines[at]
        if line.startswith("#file"):
            continue
        margin = line[: len(line) - len(line.lstrip())]
        match chance.randrange(10):
            case 0:
                lines[at] = ""
            case 1:
                lines.insert(at, margin + chance.choice(lines).strip().removeprefix("#file"))
            case 2:
                lines.insert(at, margin + chance.choice(LINES))
            case 3:
                head = chance.choice(HEADS)
                tail = f"\n{margin}finally: {chance.choice(LINES)}" * (head == "try:")
                lines[at] = f"{margin}{head}\n {line}{tail}"
            case _:
                lines[at] = change_a_token(chance, line, text)
    return "\n".join(lines) + "\n"


def failure(seed, folder):
    """Compiling verifies the IR, and any error but a diagnostic of the source is a fault."""
    chance = random.Random(seed)
    text = mutate(chance)
    write_files(folder, text)
    flags = chance.choice([["-O0"], ["-O2"], ["-O0", "-g"], ["-O2", "--target=aarch64-linux-gnu"]])
    outcome = attempt(COMMAND, "build", "-c", *flags, "main.vp", cwd=folder, timeout=60)
    is_diagnosed = re.match(r"\S+:\d+:\d+: \w+: .*\n.*\d \|", outcome.errors) or re.match(
        r"main.vp\S* (AssemblyError|LinkError|Unsupported)", outcome.errors
    )
    if outcome.status == 0 or (outcome.status == 1 and is_diagnosed):
        return None
    return f"seed {seed}, {flags}: {outcome.describe()}\n{text}"


@pytest.mark.parametrize("batch", range(8))
def test_mutants_compile_or_are_diagnosed(tmp_path, batch):
    for seed in range(batch * 250, (batch + 1) * 250):
        assert (problem := failure(seed, tmp_path)) is None, problem


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
            if found := failure(number, Path(scratch)):
                print(found)
