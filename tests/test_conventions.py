"""What the ABIs and the IR's attributes promise to code that another compiler made.

Each case is our IR and a C program for GCC, which exits with 0 if all is well. LLVM has to pass
from the same IR, so that the expectation is not ours alone.
"""

import re

import pytest
from toolchain import AARCH64, CHECKED, CLANG, COMMAND, HOST, attempt, output_of

BOOLS = (
    """
declare void @take(i1, i1, i64, i64, i64, i64, i64, i64, i1)
define i1 @yes() { ret i1 true }
define i1 @lowest(i32 %n) {
  %bit = trunc i32 %n to i1
  call void @take(i1 true, i1 %bit, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i1 %bit)
  ret i1 %bit
}""",
    """
typedef unsigned char Byte;
Byte yes(void), lowest(int);
int taken;
void take(Byte a, Byte b, long c, long d, long e, long f, long g, long h, Byte i) {
  taken = a + b + i;
}
int main(void) { return yes() != 1 || lowest(-1) != 1 || taken != 3; }""",
)

# Eight results that nobody pops fill the x87 stack.
DROPPED_RESULTS = (
    """
declare { x86_fp80 } @wrapped()
define <3 x double> @three() noinline {
  %lane = load volatile double, ptr @source
  %lanes = insertelement <3 x double> zeroinitializer, double %lane, i32 2
  ret <3 x double> %lanes
}
@source = global double 1.0
define void @drop_wrapped() { tail call { x86_fp80 } @wrapped()
  ret void }
define void @drop_three() { tail call <3 x double> @three()
  ret void }""",
    """
void drop_wrapped(void), drop_three(void);
long double wrapped(void) { return 2; }
int main(void) {
  volatile long double one = 1;
  for (int round = 0; round < 8; ++round) drop_wrapped(), drop_three();
  return one + one != 2;
}""",
)

MISALIGNED_CALLER = r"""
int is_aligned(void) { return (long)__builtin_frame_address(0) % 16 == 0; }
int enter(void);
asm("enter: call realigned; ret");
int main(void) { return !enter(); }"""
REALIGNED = """
declare i32 @is_aligned()
define i32 @realigned() {} {{
  %answer = tail call i32 @is_aligned()
  ret i32 %answer
}}"""

OVERRIDDEN_ALIGNMENT = (
    REALIGNED.format('"stackrealign"')
    + """
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"override-stack-alignment", i32 64}""",
    """
int realigned(void);
int is_aligned(void) { return ((long)__builtin_frame_address(0) + 16) % 64 == 0; }
int deeper(int depth) { return depth == 0 ? realigned() : deeper(depth - 1) & realigned(); }
int main(void) { return !deeper(4); }""",
)

THUNK = (
    """
declare void @target(...)
declare void @scramble()
define void @thunk(...) "thunk" {
  call void @scramble()
  musttail call void (...) @target(...)
  ret void
}""",
    """
struct Large { long words[4]; } thunk(long);
struct Large target(long n) { return (struct Large){{1, 2, 3, n}}; }
void scramble(void) { asm volatile("mov x8, #0" ::: "x8"); }
int main(void) { return thunk(4).words[3] != 4; }""",
)

STACK_POINTER = (
    """
define ptr @stack_pointer() {
  %top = call ptr asm "", "={sp}"()
  ret ptr %top
}""",
    """
char* stack_pointer(void);
int main(void) { char here; return (unsigned long)(&here - stack_pointer()) > 256; }""",
)

NAMED_REGISTERS = (
    """
define i32 @passed(i32 %n) {
  %same = call i32 asm "", "={ecx},{cx}"(i32 %n)
  ret i32 %same
}
define void @spoil() {
  call void asm sideeffect "movb $$7, %bh; movq $$7, %r12", "~{bh},~{R12}"()
  ret void
}""",
    r"""
int passed(int);
long survivors(void);
asm("survivors: push %rbx; push %r12; push %rax; xor %ebx, %ebx; xor %r12, %r12; call spoil\n"
    "lea (%rbx,%r12), %rax; pop %rcx; pop %r12; pop %rbx; ret");
int main(void) { return passed(5) != 5 || survivors() != 0; }""",
)

TRAP_HANDLER = (
    """
define void @fail() {
  call void @llvm.ubsantrap(i8 200) "trap-func-name"="report"
  unreachable
}""",
    """
void fail(void), exit(int);
void report(unsigned char kind) { exit(kind != 200); }
int main(void) { fail(); return 1; }""",
)

SECTIONS = (
    """
@set = global i32 5 "data-section"="own_data" "bss-section"="own_zeros"
@unset = global i32 0 "data-section"="own_data" "bss-section"="own_zeros"
@fixed = constant i32 6 "rodata-section"="own_constants"
""",
    """
extern int set, unset, fixed, __start_own_data[], __start_own_zeros[], __start_own_constants[];
int main(void) {
  int* volatile starts[] = {__start_own_data, __start_own_zeros, __start_own_constants};
  return starts[0] != &set || starts[1] != &unset || starts[2] != &fixed;
}""",
)

WIDE_LANES = (
    "@lanes = global <3 x i65> <i65 -1, i65 0, i65 u0x10000000000000001>",
    """
extern unsigned long lanes[];
int main(void) { return lanes[0] != -1ul || lanes[1] != 1 || lanes[2] != 4 || lanes[3] % 8 != 4; }
""",
)

UNSIGNED_CONSTANT = (
    """
define i64 @masked(i64 %n) {
  %low = call i64 asm "and $0, $1, $2; add $0, $0, $3", "=&r,r,L,rZ"(i64 %n, i32 -2, i64 0)
  ret i64 %low
}""",
    "long masked(long);\nint main(void) { return masked(-1) != 0xfffffffe; }",
)

BOTH = (HOST, AARCH64)
CASES = {
    "bools fill a byte": (BOOLS, [AARCH64]),
    "dropped results leave the x87 stack": (DROPPED_RESULTS, [HOST]),
    "alignstack": ((REALIGNED.format("alignstack(16)"), MISALIGNED_CALLER), [HOST]),
    "stackrealign": ((REALIGNED.format('"stackrealign"'), MISALIGNED_CALLER), [HOST]),
    "override-stack-alignment": (OVERRIDDEN_ALIGNMENT, [HOST]),
    "a thunk passes on x8": (THUNK, [AARCH64]),
    "blank assembly reads the stack pointer": (STACK_POINTER, BOTH),
    "registers have several names": (NAMED_REGISTERS, [HOST]),
    "masks in assembly have no sign": (UNSIGNED_CONSTANT, [AARCH64]),
    "trap-func-name": (TRAP_HANDLER, BOTH),
    "pragma clang section": (SECTIONS, BOTH),
    "wide lanes in an initialiser": (WIDE_LANES, [HOST]),
}
COMPILERS = {
    "LLVM": (CLANG, "-w", "-fPIC"),
    "-O0": (COMMAND, "build", "-O0", CHECKED),
    "-O2": (COMMAND, "build", "-O2", CHECKED),
}


def check(folder, case, compiler, target):
    (folder / "ours.ll").write_text(case[0])
    (folder / "theirs.c").write_text(case[1])
    output_of(*COMPILERS[compiler], *target.flags, "-c", "ours.ll", "-o", "ours.o", cwd=folder)
    output_of(target.gcc, "theirs.c", "ours.o", cwd=folder)
    assert attempt(*target.emulator, folder / "a.out").describe() == "status 0"


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    ("case", "machine"),
    [
        pytest.param(case, machine, id=f"{name}, {machine.name}")
        for name, (case, machines) in CASES.items()
        for machine in machines
    ],
)
def test_agrees_with_gcc(tmp_path, case, machine, compiler):
    check(tmp_path, case, compiler, machine)


def test_bools_fill_a_byte_on_x86_too(tmp_path, level):
    """LLVM promises only the lowest bit there."""
    check(tmp_path, BOOLS, level, HOST)


def listing_of(folder, text, *flags):
    (folder / "input.ll").write_text(text)
    output_of(COMMAND, "build", *flags, "-S", "input.ll", "-o", "input.s", cwd=folder)
    return (folder / "input.s").read_text()


@pytest.mark.parametrize("route", ["-c", "-S"])
def test_used_globals_survive_the_linker(tmp_path, level, target, route):
    (tmp_path / "input.ll").write_text("""
@in_section = internal constant [8 x i8] c"retain-1", section "own"
@anywhere = internal global [8 x i8] c"retain-2"
@unused = global [8 x i8] c"retain-3"
@llvm.used = appending global [3 x ptr] [ptr @in_section, ptr @anywhere, ptr @main],
  section "llvm.metadata"
define i32 @main() { ret i32 0 }""")
    product = "ours.o" if route == "-c" else "ours.s"
    flags = (level, *target.flags, route)
    output_of(COMMAND, "build", *flags, "input.ll", "-o", product, cwd=tmp_path)
    output_of(target.gcc, "-Wl,--gc-sections", product, cwd=tmp_path)
    assert sorted(re.findall(rb"retain-(\d)", (tmp_path / "a.out").read_bytes())) == [b"1", b"2"]


def test_no_jump_tables(tmp_path, level, target):
    cases = " ".join(f"i32 {index}, label %case{index}" for index in range(8))
    blocks = "".join(f"case{index}: call void @f{index}()\nret void\n" for index in range(8))
    text = "".join(f"declare void @f{index}()\n" for index in range(8))
    text += f"define void @pick(i32 %n) #0 {{ switch i32 %n, label %case0 [{cases}]\n{blocks}}}\n"
    for forbidden in ("false", "true"):
        attributes = f'attributes #0 = {{ "no-jump-tables"="{forbidden}" }}'
        listing = listing_of(tmp_path, text + attributes, level, *target.flags)
        assert (".long" in listing) == (forbidden == "false")


@pytest.mark.parametrize("attribute", ["", "noimplicitfloat"])
def test_noimplicitfloat_leaves_vector_registers_alone(tmp_path, level, target, attribute):
    text = f"""
define i64 @f(ptr %to, ptr %from, ptr %cleared, i64 %n) {attribute} {{
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 64, i1 false)
  call void @llvm.memset.p0.i64(ptr %cleared, i8 0, i64 64, i1 false)
  %ones = call i64 @llvm.ctpop.i64(i64 %n)
  ret i64 %ones
}}"""
    listing = listing_of(tmp_path, text, level, *target.flags)
    assert bool(re.search(r"%xmm|\t[vqd]\d", listing)) == (not attribute)
