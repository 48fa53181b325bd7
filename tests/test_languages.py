"""What C++, Rust and inline assembly need: exceptions, the assembler, and line tables."""

import re
from pathlib import Path

import pytest
import toolchain
from toolchain import AARCH64, CHECKED, HOST, output_of

SOURCES = Path(__file__).parent / "languages"
OPTIMISED = ("-O2",)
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


@pytest.mark.parametrize("stage", [toolchain.UNOPTIMISED, OPTIMISED], ids=["plain", "optimised"])
@pytest.mark.parametrize(
    ("machine", "name", "flags"), PROGRAMS, ids=[f"{row[0].name}-{row[1]}" for row in PROGRAMS]
)
def test_every_route(dropforge, tmp_path, machine, name, flags, stage, level):
    source, flags = SOURCES / name, [*flags, *machine.flags]
    ir = toolchain.emit_ir(source, *flags, stage=stage)
    expected = expected_output(source, flags, machine)
    if machine == HOST:
        result = dropforge("run", level, "-l", "stdc++", ir)
        assert (result.stderr, result.stdout) == ("", expected)

    def build(*arguments):
        assert dropforge("build", level, CHECKED, *arguments).stderr == ""

    build("--emit=gmir", ir, "-o", "text.mir")
    for program in (ir, "text.mir"):
        build("-l", "stdc++", program, "-o", "linked")
        assert machine.output_of(tmp_path / "linked") == expected

    build("-S", ir, "-o", "text.s")
    output_of(machine.gcc, "text.s", "-lstdc++", "-o", "assembled", cwd=tmp_path)
    assert machine.output_of(tmp_path / "assembled") == expected


def test_rust(dropforge, tmp_path, level):
    source = SOURCES / "collections.rs"
    key = [toolchain.version_of("rustc"), source.read_bytes()]

    # The standard library joins the IR only when rustc also links.
    def compile_to(path):
        emit = f"--emit=llvm-ir={path},link={tmp_path / 'reference'}"
        output_of("rustc", "-O", "-Clto=fat", emit, source, cwd=tmp_path)
        with path.open("a") as ir:
            ir.writelines(
                f"; prints: {line}\n" for line in output_of(tmp_path / "reference").splitlines()
            )

    ir = toolchain.cached("rust.ll", key, compile_to)
    expected = re.findall(r"^; prints: (.*\n)", ir.read_text(), re.MULTILINE)
    assert dropforge("build", level, ir, "-o", "program").stderr == ""
    assert output_of(tmp_path / "program") == "".join(expected) != ""


def test_a_mistake_in_assembly_is_an_error(dropforge, tmp_path):
    (tmp_path / "typo.ll").write_text('define void @f() { call void asm "nopp", ""()\nret void }')
    result = dropforge("build", "-c", "typo.ll")
    assert result.returncode == 1
    assert result.stderr.startswith("typo.ll: AssemblyError: ")
    assert "nopp" in result.stderr


@pytest.mark.parametrize("route", ["object", "assembly"])
def test_a_debugger_stops_at_a_line(dropforge, tmp_path, level, route):
    (tmp_path / "steps.c").write_text(
        "#include <stdio.h>\n"
        "__attribute__((noinline)) static void inner(int n) {\n"
        '  puts("first");\n'
        '  printf("%d\\n", n);\n'
        '  puts("last"); fflush(0); }\n'
        "int main(int argc, char** argv) {\n"
        "  inner(argc);\n"
        "  return 0;\n}\n"
    )
    command = [toolchain.CLANG, "-g", *toolchain.UNOPTIMISED, "-S", "-emit-llvm", "steps.c"]
    output_of(*command, cwd=tmp_path)
    option, product = ("-c", "steps.o") if route == "object" else ("-S", "steps.s")
    assert dropforge("build", level, "-g", option, "steps.ll", "-o", product).stderr == ""
    output_of("cc", product, "-o", "steps", cwd=tmp_path)
    script = ["-ex", "break steps.c:4", "-ex", "run", "-ex", "backtrace"]
    session = output_of("gdb", "-nx", "-batch", *script, "./steps", cwd=tmp_path)
    frames = [line for line in session.splitlines() if line.startswith("#")]
    assert "inner" in frames[0]
    assert frames[0].endswith("steps.c:4")
    assert "main" in frames[1]
    assert frames[1].endswith("steps.c:7")
