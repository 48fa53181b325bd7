"""What C++, Rust and inline assembly need: exceptions, the assembler, and line tables."""

import os
import re
from pathlib import Path

import pytest
import toolchain
from toolchain import AARCH64, CHECKED, COMMAND, HOST, output_of

SOURCES = Path(__file__).parent / "languages"
STAGES = {"plain": toolchain.UNOPTIMISED, "optimised": ("-O2", "-g")}
PROGRAMS = [
    (HOST, "exceptions.cpp", ["-std=c++17"]),
    (HOST, "assembly.c", []),
    (HOST, "jumps.c", []),
    (HOST, "intel.c", ["-masm=intel"]),
    (AARCH64, "exceptions.cpp", ["-std=c++17"]),
    (AARCH64, "assembly_aarch64.c", []),
]


def expected_output(source, flags, target):
    def build_and_run():
        return target.output_of(toolchain.clang(source, "", *flags, "-lstdc++"))

    return toolchain.cached_text(f"{source.stem}.txt", [source.read_bytes(), flags], build_and_run)


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize(
    ("machine", "name", "flags"), PROGRAMS, ids=[f"{row[0].name}-{row[1]}" for row in PROGRAMS]
)
def test_every_route(dropforge, tmp_path, machine, name, flags, stage, level):
    source, flags = SOURCES / name, [*flags, *machine.flags]
    ir = toolchain.emit_ir(source, *flags, stage=STAGES[stage])
    expected = expected_output(source, flags, machine)
    if machine == HOST:
        result = dropforge("run", level, "-l", "stdc++", ir)
        assert (result.stderr, result.stdout) == ("", expected)

    def build(*arguments):
        assert dropforge("build", level, "-g", CHECKED, *arguments).stderr == ""

    build("--emit=gmir", ir, "-o", "text.mir")
    for program in (ir, "text.mir"):
        build("-l", "stdc++", program, "-o", "linked")
        assert machine.output_of(tmp_path / "linked") == expected

    build("-S", ir, "-o", "text.s")
    output_of(machine.gcc, "text.s", "-lstdc++", "-o", "assembled", cwd=tmp_path)
    assert machine.output_of(tmp_path / "assembled") == expected


@pytest.mark.parametrize("debug", [[], ["-g"]], ids=["plain", "debug"])
def test_rust(dropforge, tmp_path, level, debug):
    source = SOURCES / "collections.rs"
    key = [toolchain.version_of("rustc"), source.read_bytes(), debug]

    # The standard library joins the IR only when rustc also links.
    def compile_to(path):
        emit = f"--emit=llvm-ir={path},link={tmp_path / 'reference'}"
        output_of("rustc", "-O", "-Clto=fat", *debug, emit, source, cwd=tmp_path)
        with path.open("a") as ir:
            ir.writelines(
                f"; prints: {line}\n" for line in output_of(tmp_path / "reference").splitlines()
            )

    ir = toolchain.cached("rust.ll", key, compile_to)
    expected = re.findall(r"^; prints: (.*\n)", ir.read_text(), re.MULTILINE)
    assert dropforge("build", level, *debug, ir, "-o", "program").stderr == ""
    assert output_of(tmp_path / "program") == "".join(expected) != ""


def test_a_mistake_in_assembly_is_an_error(dropforge, tmp_path):
    (tmp_path / "typo.ll").write_text('define void @f() { call void asm "nopp", ""()\nret void }')
    result = dropforge("build", "-c", "typo.ll")
    assert result.returncode == 1
    assert result.stderr.startswith("typo.ll: AssemblyError: ")
    assert "nopp" in result.stderr


STEPS = """#include <stdio.h>
__attribute__((noinline)) static void inner(int n) {
  puts("first");
  printf("%d\\n", n);
  puts("last"); fflush(0); }
int main(int argc, char** argv) {
  inner(argc);
  return 0;
}
"""


def steps_ir(folder, machine=HOST):
    (folder / "steps.c").write_text(STEPS)
    command = [toolchain.CLANG, "-g", *toolchain.UNOPTIMISED, "-S", "-emit-llvm", "steps.c"]
    output_of(*command, *machine.flags, cwd=folder)
    return folder / "steps.ll"


def build_steps(folder, level, option, machine=HOST):
    product = "steps.o" if option == "-c" else "steps.s"
    source = steps_ir(folder, machine)
    output_of(COMMAND, "build", level, "-g", option, source, "-o", product, cwd=folder)
    output_of(machine.gcc, product, "-o", "steps", cwd=folder)
    return folder / "steps"


@pytest.mark.parametrize("route", ["-c", "-S", "run"])
def test_a_debugger_stops_at_a_line(tmp_path, level, route):
    if route == "run":
        command = [COMMAND, "run", level, "-g", steps_ir(tmp_path)]
    else:
        command = [build_steps(tmp_path, level, route)]
    script = ["set breakpoint pending on", "break steps.c:4", "run", "backtrace"]
    options = [word for line in script for word in ("-ex", line)]
    session = output_of("gdb", "-nx", "-batch", *options, "--args", *command, cwd=tmp_path)
    frames = [line for line in session.splitlines() if line.startswith("#")]
    assert "inner" in frames[0]
    assert frames[0].endswith("steps.c:4")
    assert "main" in frames[1]
    assert frames[1].endswith("steps.c:7")
    assert route != "run" or "Application::run" in frames[2]


@pytest.mark.parametrize("option", ["-c", "-S"])
def test_lines_of_calls_on_aarch64(tmp_path, level, option):
    program = build_steps(tmp_path, level, option, AARCH64)
    code = output_of(f"{AARCH64.prefix}objdump", "-d", program)
    calls = re.findall(r"^ *(\w+):.*\tbl?\t\w+ <(?:puts|printf|inner)\b", code, re.MULTILINE)
    places = output_of(f"{AARCH64.prefix}addr2line", "-fs", "-e", program, *calls).split()
    assert sorted(zip(places[::2], places[1::2], strict=True)) == [
        ("inner", "steps.c:3"),
        ("inner", "steps.c:4"),
        ("inner", "steps.c:5"),
        ("main", "steps.c:7"),
    ]


@pytest.mark.parametrize("is_wanted", [False, True])
def test_a_perf_map_is_written_on_request(dropforge, tmp_path, is_wanted):
    (tmp_path / "self.c").write_text(
        "int printf(const char*, ...), getpid(void);\n"
        'int main() { printf("%d %lu", getpid(), main); }'
    )
    environment = os.environ | {"DROPFORGE_PERF_MAP": str(int(is_wanted))}
    result = dropforge("run", toolchain.emit_ir(tmp_path / "self.c", "-w"), env=environment)
    process, address = result.stdout.split()
    path = Path(f"/tmp/perf-{process}.map")
    assert path.exists() == is_wanted
    if is_wanted:
        start, size, name = path.read_text().split()
        path.unlink()
        assert (int(start, 16), name) == (int(address), "main")
        assert 0 < int(size, 16) < 100
