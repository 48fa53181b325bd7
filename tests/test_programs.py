"""Real C programs print what clang's builds of them print, by every way through Dropforge."""

import pytest
import toolchain
from programs import DUKTAPE, PROGRAMS
from toolchain import AARCH64, CHECKED, COMMAND, HOST, output_of

STAGES = {
    "unoptimised": toolchain.UNOPTIMISED,
    "debug": (*toolchain.UNOPTIMISED, "-g"),
    "optimised": ("-O2",),
    "avx2": toolchain.AVX2,
    "avx2-debug": (*toolchain.AVX2, "-g"),
}


@pytest.fixture(params=PROGRAMS)
def program(request):
    return PROGRAMS[request.param]


@pytest.fixture
def build(level, tmp_path):
    def build_file(name, *arguments):
        output_of(COMMAND, "build", level, *arguments, "-o", tmp_path / name)
        return tmp_path / name

    return build_file


def check(program, *command, target=HOST):
    size = program.test_size
    assert target.output_of(*command, str(size)) == program.expected_output(size, target)


def test_every_source_is_listed():
    sources = {program.source for program in PROGRAMS.values()}
    assert sources == set((toolchain.ROOT / "bench" / "programs").glob("*.c"))


@pytest.mark.parametrize("stage", STAGES)
def test_in_memory(program, level, stage):
    if stage.startswith("avx2") and not toolchain.host_has("avx2"):
        pytest.skip("this CPU lacks AVX2")
    check(program, COMMAND, "run", level, CHECKED, program.ir(stage=STAGES[stage]), "--")


def test_as_executable(program, build, target):
    check(program, build("program", program.ir(*target.flags)), target=target)


def test_as_assembly(program, build, target, tmp_path):
    text = build("program.s", "-S", program.ir(*target.flags))
    output_of(target.gcc, text, "-lm", "-o", tmp_path / "program")
    check(program, tmp_path / "program", target=target)


def test_as_shared_library(program, build, tmp_path):
    # The executable is only the C library's start-up code, which finds `main` in the library.
    library = build("libprogram.so", "--shared", program.ir("-fPIC"))
    output_of("cc", library, "-lm", "-o", tmp_path / "program")
    check(program, tmp_path / "program")


def test_two_threads_give_the_same_bytes(program, build):
    one, two = (build(f"{jobs}.o", "-c", "-j", jobs, program.ir()) for jobs in "12")
    assert one.read_bytes() == two.read_bytes()


def test_library_linked_with_its_user(build):
    program = PROGRAMS["javascript"]
    library = toolchain.emit_ir(DUKTAPE / "duktape.c", "-w")
    check(program, build("program", program.ir("-DDUKTAPE_IS_LINKED"), library))


def test_programs_linked_into_one(build, tmp_path):
    """Their private functions, variables and types share names, and must stay apart."""
    programs = [PROGRAMS[name] for name in ["json", "trees", "sorting", "maps", "nbody", "lexer"]]
    calls = "".join(
        f"  int {program.name}_main(int, char**);\n"
        f'  {program.name}_main(2, (char*[]){{"", "{program.test_size}"}});\n'
        for program in programs
    )
    (tmp_path / "all.c").write_text(f"int main(void) {{\n{calls}}}\n")
    parts = [program.ir(f"-Dmain={program.name}_main") for program in programs]
    executable = build("all", toolchain.emit_ir(tmp_path / "all.c"), *parts)
    expected = "".join(program.expected_output(program.test_size) for program in programs)
    assert output_of(executable) == expected


def test_vectorised_for_aarch64(program, build):
    ir = program.ir(*AARCH64.flags, stage=("-O3",))
    check(program, build("program", CHECKED, ir), target=AARCH64)
