"""Our code and GCC's call each other, and ours keeps the platform's other conventions."""

from pathlib import Path

import pytest
import signatures
import toolchain
from toolchain import CHECKED, COMMAND, HOST, cached, output_of, version_of

RUNTIME = Path(__file__).parent / "runtime"
each_seed = pytest.mark.parametrize("seed", range(6))
each_side = pytest.mark.parametrize("side", ["caller", "callee"])
each_program = pytest.mark.parametrize(
    "source", sorted(RUNTIME.glob("*.c")), ids=lambda path: path.stem
)


def gcc(source, suffix, *flags, driver="gcc"):
    key = [version_of(driver), flags, toolchain.fingerprint(source, flags)]
    return cached(
        source.stem + suffix, key, lambda path: output_of(driver, source, *flags, "-o", path)
    )


def halves(seed, side, target):
    """The source of one side, and GCC's object for the other."""
    sources = {
        name: cached(f"{name}.c", [text], lambda path, text=text: path.write_text(text))
        for name, text in signatures.generate(seed).items()
    }
    source = sources.pop(side)
    (other,) = sources.values()
    return source, gcc(other, ".o", "-c", "-O1", "-w", "-Wno-psabi", driver=target.gcc)


def link_and_run(folder, target, *objects):
    output_of(target.gcc, *objects, "-o", folder / "program")
    return target.output_of(folder / "program")


@each_seed
@each_side
def test_clang_agrees_with_gcc_on_the_signatures(seed, side, target, tmp_path):
    source, other = halves(seed, side, target)
    theirs = toolchain.clang(source, ".o", "-c", "-w", *target.flags)
    assert link_and_run(tmp_path, target, theirs, other) == ""


@each_seed
@each_side
def test_signatures(seed, side, level, target, tmp_path):
    source, other = halves(seed, side, target)
    ir = toolchain.emit_ir(source, "-w", *target.flags)
    output_of(COMMAND, "build", level, CHECKED, "-c", ir, "-o", tmp_path / "ours.o")
    assert link_and_run(tmp_path, target, tmp_path / "ours.o", other) == ""


def host_library(target):
    """The library that the programs in runtime/ use. Each of them prints `ok` if all is well."""
    return gcc(RUNTIME / "host.cc", ".so", "-O2", "-shared", "-fPIC", driver=f"{target.prefix}g++")


@pytest.fixture
def host():
    return host_library(HOST)


@each_program
def test_program_holds_under_clang(source, host):
    flags = ["-O2", "-fexceptions", "-fstack-clash-protection", str(host), "-lm"]
    assert output_of(toolchain.clang(source, "", *flags)) == "ok\n"


@each_program
def test_in_memory(source, level, host):
    ir = toolchain.emit_ir(source, "-fexceptions")
    assert output_of(COMMAND, "run", level, CHECKED, ir, "-l", host) == "ok\n"


@each_program
def test_in_executable(source, level, target, tmp_path):
    ir = toolchain.emit_ir(source, "-fexceptions", *target.flags)
    output_of(COMMAND, "build", level, ir, "-l", host_library(target), "-o", tmp_path / "program")
    assert target.output_of(tmp_path / "program") == "ok\n"


@each_program
def test_in_shared_library(source, level, target, tmp_path):
    ir = toolchain.emit_ir(source, "-fexceptions", "-fPIC", *target.flags)
    ours = tmp_path / "ours.so"
    output_of(COMMAND, "build", level, "--shared", ir, "-l", host_library(target), "-o", ours)
    assert link_and_run(tmp_path, target, ours) == "ok\n"


def test_library_by_name(level, tmp_path):
    (tmp_path / "user.c").write_text(
        "unsigned ns_get16(const unsigned char*);\n"
        'int main(void) { return ns_get16((const unsigned char*)"\\1\\2") != 0x102; }\n'
    )
    ir = toolchain.emit_ir(tmp_path / "user.c")
    assert "ns_get16" in toolchain.attempt(COMMAND, "run", level, CHECKED, ir).errors
    output_of(COMMAND, "run", level, CHECKED, ir, "-l", "resolv")
    output_of(COMMAND, "build", level, ir, "-l", "resolv", "-o", tmp_path / "program")
    output_of(tmp_path / "program")
