"""Keeps the C++ builder and the verifier's tests complete."""

import re
from pathlib import Path

import pytest
from llvmlite import ir

ROOT = Path(__file__).resolve().parent.parent
CPP_KEYWORDS = {"asm", "switch", "xor"}
LITERALS = re.compile(r'(?:"(?:[^"\\\n]|\\.)*"\s*)+')


def literals(path):
    """The strings of a C++ file, with adjacent ones joined."""
    code = re.sub(r"^\s*//.*|'\"'", "", path.read_text(), flags=re.MULTILINE)
    return [re.sub(r'"\s*"', "", match.strip()[1:-1]) for match in LITERALS.findall(code)]


def test_builder_has_every_operation_of_llvmlite():
    header = (ROOT / "include/dropforge/builder.h").read_text()
    declared = set(re.findall(r"^  [\w()&]+ (\w+)\(", header.split(" private:")[0], re.MULTILINE))
    names = {name for name in dir(ir.IRBuilder) if not name.startswith("_")}
    assert len(names) > 80
    assert {name + "_" if name in CPP_KEYWORDS else name for name in names} - declared == set()


@pytest.mark.parametrize(
    "pattern", ["verify_*.cpp", "typing.*", "constant_checker.*", "*_rules.cpp"]
)
def test_every_verifier_message_has_a_test(pattern):
    tested = "\n".join(literals(ROOT / "tests/unit/ir_verifier_test.cpp"))
    sources = (ROOT / "src/ir").glob(pattern)
    messages = {text for path in sources for text in literals(path) if len(text.split()) >= 3}
    assert messages
    assert {message for message in messages if message not in tested} == set()
