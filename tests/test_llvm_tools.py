"""The bridge to LLVM's `opt` and `llc`: on request, and for other targets."""

import os
from pathlib import Path

import pytest
from toolchain import output_of

PROGRAM = """
@text = private constant [3 x i8] c"hi\\00"
@zero = global i32 0
declare i32 @puts(ptr)
define i32 @main() {
  call i32 @puts(ptr @text)
  call void asm sideeffect "nop", ""()
  %status = load i32, ptr @zero
  ret i32 %status
}
"""


@pytest.fixture(autouse=True)
def program(tmp_path):
    (tmp_path / "in.ll").write_text(PROGRAM)


def install_tool(path: Path, script: str):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return os.environ | {"DROPFORGE_LLVM": str(path.parent)}


@pytest.mark.bridge
def test_runs_and_builds_on_request(dropforge, tmp_path, level):
    result = dropforge("run", level, "--backend=llvm", "--time-passes", "in.ll")
    assert (result.returncode, result.stdout) == (0, "hi\n")
    assert "LLVM's llc" in result.stderr
    assert ("LLVM's opt" in result.stderr) == (level == "-O2")

    result = dropforge("build", level, "in.ll", env=os.environ | {"DROPFORGE_BACKEND": "llvm"})
    assert (result.returncode, result.stderr) == (0, "")
    assert output_of(tmp_path / "a.out") == "hi\n"


def test_never_falls_back_for_our_own_target(dropforge, tmp_path):
    (tmp_path / "in.ll").write_text("define void @f(ppc_fp128 %v) { ret void }")
    asks_for_llvm = os.environ | {"DROPFORGE_BACKEND": "llvm"}
    assert "Unsupported" in dropforge("build", "-c", "in.ll").stderr
    result = dropforge("build", "-c", "--backend=dropforge", "in.ll", env=asks_for_llvm)
    assert "Unsupported" in result.stderr


@pytest.mark.parametrize(
    ("triple", "magic"),
    [
        ("riscv64-unknown-linux-gnu", b"\x7fELF"),
        ("wasm32-unknown-unknown", b"\0asm"),
        ("x86_64-pc-windows-msvc", b"\x64\x86"),
        ("arm64-apple-darwin", b"\xcf\xfa\xed\xfe"),
    ],
)
@pytest.mark.bridge
def test_other_targets(dropforge, tmp_path, triple, magic):
    result = dropforge("build", "-c", "--target", triple, "in.ll")
    assert result.returncode == 0, result.stderr
    assert f"{triple} is left to LLVM" in result.stderr
    assert (tmp_path / "in.o").read_bytes().startswith(magic)
    for action in ("run", "build"):
        assert "Unsupported" in dropforge(action, "--target", triple, "in.ll").stderr


@pytest.mark.bridge
def test_assembly_for_another_target(dropforge):
    result = dropforge("build", "-S", "--target", "nvptx64-nvidia-cuda", "in.ll", "-o", "-")
    assert ".visible .func" in result.stdout


def test_says_what_to_install(dropforge, tmp_path):
    environment = install_tool(tmp_path / "old" / "llc", "echo LLVM version 14.0.6")
    result = dropforge("run", "-O0", "--backend=llvm", "in.ll", env=environment)
    assert result.returncode == 1
    assert "'llc' from LLVM 19 or newer" in result.stderr
    assert "apt install" in result.stderr


def test_an_abort_of_the_newest_tool_is_an_error(dropforge, tmp_path):
    install_tool(tmp_path / "tools" / "llc-19", "exit 0")
    environment = install_tool(tmp_path / "tools" / "llc-23", "echo no luck >&2; kill -ABRT $$")
    result = dropforge("build", "-c", "-O0", "--backend=llvm", "in.ll", env=environment)
    assert result.returncode == 1
    assert result.stderr.startswith("in.ll: LLVMError: ")
    assert result.stderr.endswith("llc-23 was ended by signal 6:\nno luck\n")
    assert not (tmp_path / "in.o").exists()


def test_an_unknown_backend_is_an_error(dropforge):
    result = dropforge("run", "in.ll", env=os.environ | {"DROPFORGE_BACKEND": "gcc"})
    assert "DROPFORGE_BACKEND is 'gcc'" in result.stderr
