"""Each operation gives what LLVM's does, with and without the CPU's extensions."""

import subprocess

import operation_cases
import pytest
from toolchain import AARCH64, CHECKED, CLANG, COMMAND, LEVELS, output_of

KINDS = [f"i{bits}" for bits in operation_cases.WIDTHS] + list(operation_cases.FLOATS)


@pytest.mark.parametrize("kind", KINDS)
def test_operations_agree_with_llvm(dropforge, tmp_path, kind):
    source = tmp_path / "operations.ll"
    source.write_text(operation_cases.program(kind))
    subprocess.run(
        ["clang-22", "-O0", "-w", source, "-lm", "-o", tmp_path / "reference"], check=True
    )
    expected = subprocess.run(
        [tmp_path / "reference"], capture_output=True, text=True, check=True
    ).stdout
    assert len(expected.splitlines()) > 50
    for level in ("-O0", "-O2"):
        for cpu in ("x86-64", "native"):
            result = dropforge("run", level, CHECKED, "--cpu", cpu, source)
            assert (result.returncode, result.stderr) == (0, "")
            assert set(result.stdout.splitlines()) ^ set(expected.splitlines()) == set(), (
                level,
                cpu,
            )


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "x86_fp80"])
def test_operations_agree_with_llvm_on_aarch64(tmp_path, kind):
    source, program = tmp_path / "operations.ll", tmp_path / "program"
    source.write_text(operation_cases.program(kind, without="x86_fp80"))
    output_of(CLANG, *AARCH64.flags, "-O0", "-w", source, "-lm", "-o", program)
    expected = AARCH64.output_of(program).splitlines()
    assert len(expected) > 50
    for level in LEVELS:
        output_of(COMMAND, "build", level, CHECKED, *AARCH64.flags, source, "-o", program)
        assert set(AARCH64.output_of(program).splitlines()) ^ set(expected) == set(), level
