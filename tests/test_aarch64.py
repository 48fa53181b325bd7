"""What only AArch64 needs: the short reach of its branches and offsets, and its JIT linker."""

import re
from pathlib import Path

import pytest
import toolchain
from test_run import FILES, expected_output
from toolchain import AARCH64, COMMAND, LATER_ARM, ROOT, output_of


def far_program(stores):
    """A loop whose branches, constant and jump table are all `stores` instructions away."""
    filler = "  store volatile i64 %i, ptr %slot\n" * stores
    return f"""
@format = constant [9 x i8] c"%ld %.3f\\00"
declare i32 @printf(ptr, ...)
define i32 @main(i32 %count) {{
entry:
  %slot = alloca i64
  %wide = sext i32 %count to i64
  %real = sitofp i32 %count to double
  %scaled = fmul double %real, 1.234e+00
  br label %loop
loop:
  %i = phi i64 [ %wide, %entry ], [ %next, %latch ]
  switch i64 %i, label %test [ i64 1, label %a  i64 2, label %b  i64 3, label %latch
                               i64 4, label %a  i64 5, label %b  i64 6, label %latch ]
a:
  store volatile i64 10, ptr %slot
  br label %test
b:
  store volatile i64 20, ptr %slot
  br label %latch
test:
  %bit = and i64 %i, 8
  %is_set = icmp ne i64 %bit, 0
  br i1 %is_set, label %latch, label %long
long:
{filler}  br label %latch
latch:
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, 12
  br i1 %again, label %loop, label %done
done:
  %last = load volatile i64, ptr %slot
  call i32 (ptr, ...) @printf(ptr @format, i64 %last, double %scaled)
  ret i32 0
}}
"""


@pytest.mark.parametrize("option", ["-c", "-S"])
@pytest.mark.parametrize("stores", [9_000, 270_000], ids=["beyond tbz", "beyond all but b"])
def test_far_references(tmp_path, level, stores, option):
    source, product = tmp_path / "far.ll", tmp_path / ("far.o" if option == "-c" else "far.s")
    source.write_text(far_program(stores))
    output_of(COMMAND, "build", level, *AARCH64.flags, option, source, "-o", product)
    output_of(AARCH64.gcc, product, "-o", tmp_path / "program")
    assert AARCH64.output_of(tmp_path / "program") == "7 1.234"


VECTORS = """#define WIDEN(narrow) __builtin_convertvector(narrow, I)
typedef int I __attribute__((vector_size(16))); typedef short S __attribute__((vector_size(8)));"""
SELECTIONS = {
    "long f(int* p, int i) { return p[i]; }": r"ldrsw\tx0, \[x0, w1, sxtw #2\]",
    "long f(long a, long b, long c) { return a * b + c; }": r"madd\tx0, x0, x1, x2",
    "long f(long a, int b, int c) { return a - (long)b * c; }": r"smsubl\tx0, w1, w2, x0",
    "long f(long a, unsigned long b) { return a ^ b >> 7; }": r"eor\tx0, x0, x1, lsr #7",
    "long f(long a) { return a & 0xff00ff00ff00ff; }": r"and\tx0, x0, #0xff00ff00ff00ff",
    "unsigned f(unsigned a) { return a >> 3 & 31; }": r"ubfx\tw0, w0, #3, #5",
    "long f(long a, long b) { return a < b ? a : 0; }": r"csel\tx0, x0, xzr, lt",
    "void f(long a, volatile int* p) { if (a) *p = 0; }": r"cbn?z\tx0",
    "void f(long a, volatile int* p) { if (a & 64) *p = 0; }": r"tbn?z\tx0, #6",
    f"{VECTORS} I f(I a, I b, I c) {{ return a * b + c; }}": r"mla\tv\d+.4s",
    f"{VECTORS} I f(I a, I b) {{ return a & ~b; }}": r"bic\tv0.16b, v0.16b, v1.16b",
    f"{VECTORS} I f(S a, S b) {{ return WIDEN(a) * WIDEN(b); }}": r"smull\tv0.4s, v0.4h, v1.4h",
    f"{VECTORS} I f(I a, I b) {{ return __builtin_shufflevector(a, b, 1, 3, 5, 7); }}": "uzp2",
    "double f(double a, double b) { return a * b + 0.5; }": r"fmadd\td0",
}


@pytest.mark.parametrize("function", SELECTIONS, ids=lambda text: text.replace(VECTORS, ""))
def test_selection(tmp_path, function):
    (tmp_path / "f.c").write_text(function)
    ir = toolchain.emit_ir(tmp_path / "f.c", *AARCH64.flags)
    output_of(COMMAND, "build", "-O2", "-S", ir, "-o", tmp_path / "f.s")
    assert re.search(SELECTIONS[function], (tmp_path / "f.s").read_text())


@pytest.mark.parametrize("source", FILES, ids=lambda path: path.stem)
def test_machine_ir_reads_back(tmp_path, source):
    """So all that is selected also passes the verifier."""
    first, second = tmp_path / "first.mir", tmp_path / "second.mir"
    output_of(COMMAND, "build", "-O0", *AARCH64.flags, "--emit", "mir", source, "-o", first)
    output_of(COMMAND, "build", "-O0", *AARCH64.flags, "--emit", "mir", first, "-o", second)
    assert first.read_text() == second.read_text()


@pytest.fixture(scope="module")
def jit_loader():
    src = ROOT / "src"
    sources = [Path(__file__).with_name("jit_loader.cc"), *sorted(src.glob("object/elf_*.cpp"))]
    sources += [
        *sorted(src.glob("jit/*.cpp")),
        src / "support/error.cpp",
        src / "support/arena.cpp",
        src / "support/quoting.cpp",
    ]
    sources.remove(src / "jit" / "session.cpp")
    headers = [*src.glob("jit/*.h"), *src.glob("object/*.h"), *src.glob("support/*.h")]
    command = [f"{AARCH64.prefix}g++", "-std=c++20", "-no-pie", f"-I{src}", f"-I{ROOT}/include"]
    key = [path.read_bytes() for path in sorted(sources + headers)]
    return toolchain.cached(
        "jit_loader", key, lambda path: output_of(*command, *sources, "-o", path)
    )


def test_jit_linker(jit_loader, tmp_path):
    for source in FILES:
        output_of(COMMAND, "build", *AARCH64.flags, "-c", source, "-o", tmp_path / "ours.o")
        if "thread_local" not in source.read_text():  # An object's are not those for the JIT.
            assert AARCH64.output_of(jit_loader, tmp_path / "ours.o") == expected_output(source)

    (tmp_path / "far.c").write_text(
        "int is_far_from_host(void*), puts(const char*), atexit(void (*)(void));\n"
        "__thread int answer = 41;\n"
        'static void leave(void) { puts("left"); }\n'
        "int main(void) { atexit(leave); return !is_far_from_host(main) || ++answer != 42; }\n"
    )
    output_of(AARCH64.gcc, "-c", "-fPIC", "-mtls-dialect=trad", "far.c", cwd=tmp_path)
    assert AARCH64.output_of(jit_loader, tmp_path / "far.o") == "left\n"


# What only the JIT makes, or supplies: its way to a thread-local, and a resolver's arguments.
JIT_ONLY = """
@answer = thread_local global i32 41
@chosen = ifunc i32 (), ptr @choose
declare i64 @getauxval(i64)

define ptr @address() { unreachable }
define i32 @right() { ret i32 1 }
define i32 @wrong() { ret i32 0 }
define ptr @choose(i64 %capabilities, ptr %record) {
  %known = call i64 @getauxval(i64 16)
  %marked = or i64 %known, u0x4000000000000000
  %field = getelementptr i64, ptr %record, i64 1
  %recorded = load i64, ptr %field
  %first = icmp eq i64 %capabilities, %marked
  %second = icmp eq i64 %recorded, %known
  %both = and i1 %first, %second
  %function = select i1 %both, ptr @right, ptr @wrong
  ret ptr %function
}
define i32 @main() {
  %address = call ptr @address()
  %answer = load i32, ptr %address
  %step = call i32 @chosen()
  %sum = add i32 %answer, %step
  %status = sub i32 %sum, 42
  ret i32 %status
}

machine @address {
  routine @__tls_get_addr
bb.entry:
  %address:i64 = TLS_ADDRESS @answer, @__tls_get_addr
  RETURN ($x0 = %address)
}
"""


def test_jit_thread_locals_and_resolvers(jit_loader, tmp_path):
    (tmp_path / "ours.mir").write_text(JIT_ONLY)
    output_of(COMMAND, "build", *AARCH64.flags, "-c", "ours.mir", "-o", "ours.o", cwd=tmp_path)
    assert AARCH64.output_of(jit_loader, tmp_path / "ours.o") == ""


def test_atomics_of_later_processors(tmp_path, level):
    source = FILES[0].with_name("atomics.ll")
    output_of(COMMAND, "build", level, *AARCH64.flags, "--cpu", "neoverse-n1", source, cwd=tmp_path)
    code = output_of(f"{AARCH64.prefix}objdump", "-d", tmp_path / "a.out")
    assert re.search(r"\tldadd.*\tcas|\tcas.*\tldadd", code, re.DOTALL)
    assert not re.search(r"\tlda?xr", code)
    assert output_of(*LATER_ARM, tmp_path / "a.out") == expected_output(source)


def test_constants_are_marked_as_data(tmp_path):
    (tmp_path / "f.c").write_text("double f(double a) { return a + 1.234; } int g() { return 7; }")
    ir = toolchain.emit_ir(tmp_path / "f.c", *AARCH64.flags)
    output_of(COMMAND, "build", "-c", ir, "-o", tmp_path / "f.o")
    code = output_of(f"{AARCH64.prefix}objdump", "-d", tmp_path / "f.o")
    assert re.search(r"\tret\n.*\.word\t0x3ff3be76\n.*<g>:.*\tret\n", code, re.DOTALL)
