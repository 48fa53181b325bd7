"""Vectors of many shapes give what LLVM's do, on each level of CPU."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
import toolchain
import vector_cases
from toolchain import AARCH64, CHECKED, CLANG, COMMAND, HOST, LATER_ARM, LEVELS, host_has, output_of

FOLDER = Path(__file__).parent / "vectors"
NEEDS = {
    "x86-64": "sse2",
    "core2": "ssse3",
    "x86-64-v2": "sse4_2",
    "sandybridge": "avx",
    "x86-64-v3": "avx2",
}
MACHINES = [*NEEDS, "aarch64"]


class Machine:
    def __init__(self, name, folder):
        if name in NEEDS and not host_has(NEEDS[name]):
            pytest.skip(f"this CPU cannot run code for {name}")
        self.folder = folder
        self.target = HOST if name in NEEDS else AARCH64
        self.ours = ("--cpu", name) if name in NEEDS else AARCH64.flags
        self.theirs = (f"-march={name}",) if name in NEEDS else AARCH64.flags

    def compile(self, text, level):
        source, result = self.folder / "ours.ll", self.folder / "ours.o"
        source.write_text(text)
        output_of(COMMAND, "build", "-c", level, CHECKED, *self.ours, source, "-o", result)
        return result

    def reference(self, text, flags):
        def make(path):
            source = path.with_suffix(".ll")
            source.write_text(text)
            output_of(CLANG, "-c", "-O0", "-w", "-fPIC", *flags, source, "-o", path)

        return toolchain.cached("vectors.o", [toolchain.version_of(CLANG), flags, text], make)

    def lines_of(self, *objects):
        driver = toolchain.clang(FOLDER / "driver.c", ".o", "-c", "-O2", *self.target.flags)
        program = self.folder / "program"
        output_of(self.target.gcc, driver, *objects, "-lm", "-o", program)
        outcome = toolchain.attempt(*self.target.emulator, program)
        assert outcome.status == 0, (outcome.describe(), outcome.output[-80:])
        return set(outcome.output.splitlines())


@pytest.fixture(params=MACHINES)
def machine(request, tmp_path):
    return Machine(request.param, tmp_path)


@pytest.mark.parametrize("lane", vector_cases.BITS)
def test_operations_agree_with_llvm(machine, lane):
    text = vector_cases.program(lane)
    baseline = Machine("x86-64", machine.folder)
    expected = baseline.lines_of(baseline.reference(text, ()))
    assert len(expected) > 300
    for level in LEVELS:
        assert sorted(machine.lines_of(machine.compile(text, level)) - expected) == [], level


def test_calls_agree_with_llvm(machine, level):
    kinds = [(count, lane) for lane in vector_cases.BITS for count in (2, 4, 8, 16)]
    kinds += [(3, "float"), (3, "i32")]
    kinds += [(count, "i1") for count in (2, 4, 8, 16)]
    if machine.target is HOST:
        kinds += [(3, "i1"), (3, "double"), (5, "i32"), (3, "i8"), (4, "i3"), (32, "i8")]
    callers, callees = vector_cases.calls(kinds)
    their_callers, their_callees = (
        machine.reference(text, machine.theirs) for text in (callers, callees)
    )
    expected = machine.lines_of(their_callers, their_callees)
    assert len(expected) == len(kinds)
    assert machine.lines_of(machine.compile(callers, level), their_callees) - expected == set()
    assert machine.lines_of(their_callers, machine.compile(callees, level)) - expected == set()


@pytest.mark.parametrize("cpu", ["x86-64-v2", "x86-64-v3"])
@pytest.mark.parametrize("stage", ["-O0", "-O2"])
def test_x86_intrinsics_agree_with_llvm(tmp_path, cpu, stage, level):
    machine = Machine(cpu, tmp_path)
    source, flags = FOLDER / "x86.c", (*machine.theirs, "-maes", "-mpclmul", "-fPIC")
    expected = machine.lines_of(toolchain.clang(source, ".o", "-c", *flags))
    assert len(expected) > 100
    text = toolchain.emit_ir(source, *flags, stage=[stage]).read_text()
    assert machine.lines_of(machine.compile(text, level)) - expected == set()


@pytest.mark.parametrize("stage", ["-O0", "-O2"])
def test_neon_intrinsics_agree_with_llvm(tmp_path, stage, level):
    machine = Machine("aarch64", tmp_path)
    machine.target = replace(AARCH64, emulator=LATER_ARM)
    source, flags = FOLDER / "neon.c", (*machine.theirs, "-mcpu=neoverse-n1", "-fPIC")
    expected = machine.lines_of(toolchain.clang(source, ".o", "-c", *flags))
    assert len(expected) > 600
    text = toolchain.emit_ir(source, *flags, stage=[stage]).read_text()
    assert machine.lines_of(machine.compile(text, level)) - expected == set()
    for form in (["-S", "-o", "a.s"], ["--emit=gmir", "-o", "a.mir"]):
        output_of(COMMAND, "build", level, *form, "ours.ll", cwd=tmp_path)
    output_of(COMMAND, "build", level, "-c", "a.mir", cwd=tmp_path)
    assert machine.lines_of(tmp_path / "a.s") == machine.lines_of(tmp_path / "a.o") == expected


@pytest.mark.parametrize("cpu", ["x86-64", "x86-64-v3", "aarch64"])
def test_no_lane_leaves_its_register(dropforge, tmp_path, cpu):
    shape = vector_cases.Shape("i32", 8, None)
    wanted = ("add", "mul", "shl.5", "sdiv.7", "umin", "abs", "ctpop", "ult.select", "sadd.sat")
    bodies = [body for name, body, *_ in shape.arithmetic() if name in wanted]
    functions = (shape.function(f"f{at}", body, shape.kind) for at, body in enumerate(bodies))
    (tmp_path / "a.ll").write_text("\n".join(functions))
    flags = AARCH64.flags if cpu == "aarch64" else ("--cpu", cpu)
    text = dropforge("build", "-S", *flags, "a.ll", "-o", "-").stdout
    assert text.count("\tret") == len(wanted)
    assert re.findall(r"%e|%rsp|\bw\d|\bsp\b", text) == []
    assert ("%ymm" in text) == ("vzeroupper" in text) == (cpu == "x86-64-v3")


def test_machine_ir_of_vectors_reads_back(tmp_path):
    machine, text = Machine("x86-64-v3", tmp_path), vector_cases.program("i32")
    expected = machine.lines_of(machine.compile(text, "-O2"))
    for stage in ("gmir", "mir"):
        printed, result = tmp_path / "a.mir", tmp_path / "again.o"
        output_of(
            COMMAND, "build", f"--emit={stage}", *machine.ours, tmp_path / "ours.ll", "-o", printed
        )
        output_of(COMMAND, "build", "-c", *machine.ours, printed, "-o", result)
        assert machine.lines_of(result) == expected
