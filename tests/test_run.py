"""Each file in run/ prints its `; prints:` lines, however it is compiled."""

import re
import subprocess
from pathlib import Path

import pytest
from toolchain import CHECKED

FILES = sorted((Path(__file__).parent / "run").glob("*.ll"))
each_file = pytest.mark.parametrize("source", FILES, ids=lambda path: path.stem)
each_level = pytest.mark.parametrize("level", ["-O0", "-O2"])


def expected_output(source):
    lines = re.findall(r"^; prints: (.*\n)", source.read_text(), re.MULTILINE)
    assert lines
    return "".join(lines)


def output_of(executable):
    return subprocess.run(
        [executable], capture_output=True, text=True, check=True, timeout=60
    ).stdout


@each_file
def test_llvm_agrees_with_the_expectation(tmp_path, source):
    subprocess.run(
        ["clang-22", "-O1", "-w", source, "-lm", "-latomic", "-o", tmp_path / "program"], check=True
    )
    assert output_of(tmp_path / "program") == expected_output(source)


@each_file
@pytest.mark.parametrize("level", ["-O0", "-O2", "-O3"])
def test_in_memory(dropforge, source, level):
    result = dropforge("run", level, CHECKED, source)
    assert (result.returncode, result.stderr, result.stdout) == (0, "", expected_output(source))


@each_file
@each_level
def test_as_executable(dropforge, tmp_path, source, level, target):
    assert dropforge("build", level, *target.flags, source, "-o", "program").stderr == ""
    assert target.output_of(tmp_path / "program") == expected_output(source)


@each_file
@each_level
def test_as_assembly(dropforge, tmp_path, source, level, target):
    assert dropforge("build", level, *target.flags, "-S", source, "-o", "program.s").stderr == ""
    subprocess.run(
        [target.gcc, "program.s", "-lm", "-latomic", "-o", "program"], cwd=tmp_path, check=True
    )
    assert target.output_of(tmp_path / "program") == expected_output(source)
