"""What each pass must do, and must leave alone, as seen in the optimised IR of the files in opt/.

Comments before a function say what is expected of its text, by regular expressions: `; has: X`,
`; has N: X` for exactly N matches, and `; lacks: X`. `; gone` expects it to be removed.
"""

import re
from pathlib import Path

import pytest
from programs import PROGRAMS
from toolchain import COMMAND, output_of

FILES = sorted((Path(__file__).parent / "opt").glob("*.ll"))
FUNCTION = re.compile(r"((?:^;.*\n)*)^define [^@]*@(\w+)(.*\n(?:.*\n)*?\}$)", re.MULTILINE)
EXPECTATION = re.compile(r"^; (has|lacks|gone)(?: (\d+))?(?:: (.*))?$", re.MULTILINE)
CASES = [
    pytest.param(source, name, expectations, id=f"{source.stem}-{name}")
    for source in FILES
    for comments, name, _ in FUNCTION.findall(source.read_text())
    if (expectations := EXPECTATION.findall(comments))
]


def optimised(source, *options):
    return output_of(COMMAND, "build", "-O2", "--emit=ll", *options, source, "-o", "-")


@pytest.mark.parametrize(("source", "name", "expectations"), CASES)
def test_function(source, name, expectations):
    text = {each: text for _, each, text in FUNCTION.findall(optimised(source))}.get(name)
    for kind, count, pattern in expectations:
        assert (text is None) == (kind == "gone")
        if kind == "has" and count:
            assert len(re.findall(pattern, text)) == int(count), f"{pattern} in {text}"
        elif kind != "gone":
            assert bool(re.search(pattern, text)) == (kind == "has"), f"{pattern} in {text}"


def test_every_expectation_belongs_to_a_function():
    written = sum(len(EXPECTATION.findall(source.read_text())) for source in FILES)
    assert written == sum(len(case.values[2]) for case in CASES)


@pytest.mark.parametrize("source", [*FILES, *PROGRAMS], ids=lambda each: Path(each).stem)
def test_llvm_accepts_the_result_which_threads_do_not_change(source, tmp_path):
    ir = PROGRAMS[source].ir() if source in PROGRAMS else source
    text = optimised(ir)
    (tmp_path / "optimised.ll").write_text(text)
    output_of("llvm-as-22", "-disable-output", tmp_path / "optimised.ll")
    assert optimised(ir, "-j", "2") == text


def test_a_remainder_is_not_vectorised_again(tmp_path):
    once = optimised(Path(__file__).parent / "opt" / "vectors.ll")
    (tmp_path / "once.ll").write_text(once)
    assert optimised(tmp_path / "once.ll").count("load <") == once.count("load <") > 0
