"""What run-time systems and profilers ask for: stack maps, patchable entries and hooks."""

import re

import pytest
import toolchain
from toolchain import CHECKED, CLANG, COMMAND, HOST, output_of

ROUTES = ["-c", "-S"]

MAPPED = """
@__LLVM_StackMaps = external global i8
declare void @llvm.experimental.stackmap(i64, i32, ...)
declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)
declare void @llvm.experimental.patchpoint.void(i64, i32, ptr, i32, ...)
declare i64 @inspect(i64)

define ptr @maps() { ret ptr @__LLVM_StackMaps }

define i64 @mapped(i64 %n) {
  %slot = alloca i64
  store i64 77, ptr %slot
  %triple = mul i64 %n, 3
  %narrow = trunc i64 %n to i32
  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 1, i32 8, i64 -5, i64 1099511627776)
  call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(
      i64 2, i32 12, ptr null, i32 0)
  %r = call i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(
      i64 3, i32 16, ptr @inspect, i32 1, i64 %n, i64 %triple, i32 %narrow, ptr %slot)
  %sum = add i64 %r, %triple
  ret i64 %sum
}
"""

# It reads the live values as a run-time system would: by the map, from its caller's frame.
INSPECTOR = r"""
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unwind.h>
struct Place { uint8_t kind, zero; uint16_t size, reg, unused; int32_t offset; };
struct Record { uint64_t id; uint32_t offset; uint16_t flags, count; struct Place places[]; };
struct Maps { uint32_t version, functions, constants, records; char* code; uint64_t frame, count;
              int64_t pool[]; };
struct Maps* maps(void);
long mapped(long);

static _Unwind_Reason_Code visit(struct _Unwind_Context* frame, void* unused) {
  struct Maps* all = maps();
  if ((char*)_Unwind_GetRegionStart(frame) != all->code) return _URC_NO_REASON;
  struct Record* record = (struct Record*)(all->pool + all->constants);
  for (uint32_t index = 0; index < all->records; ++index) {
    long distance = (char*)_Unwind_GetIP(frame) - all->code - record->offset;
    printf("%d%s:", (int)record->id, distance > 0 && distance <= 4 ? " here" : "");
    for (struct Place* place = record->places; place < record->places + record->count; ++place) {
      int64_t value = place->kind == 5 ? all->pool[place->offset] : place->offset;
      if (place->kind < 4) {
        int is_sp = place->reg == 7 || place->reg == 31;
        char* base = (char*)(is_sp ? _Unwind_GetCFA(frame) : _Unwind_GetGR(frame, place->reg));
        value = 0;
        memcpy(&value, base + place->offset, place->size);
      }
      printf(" %ld", (long)value);
    }
    puts("");
    record = (struct Record*)((char*)record + (16 + record->count * 12 + 7) / 8 * 8 + 8);
  }
  return _URC_END_OF_STACK;
}
long inspect(long n) { _Unwind_Backtrace(visit, 0); return n + 1; }
int main(void) { printf("%ld\n", mapped(10)); }
"""
INSPECTED = "1: -5 1099511627776\n2:\n3 here: 30 10 77\n41\n"


def build(folder, source, route, *flags):
    product = folder / ("ours.o" if route == "-c" else "ours.s")
    output_of(COMMAND, "build", CHECKED, *flags, route, source, "-o", product, cwd=folder)
    return product


@pytest.mark.parametrize("route", [*ROUTES, "mir"])
def test_stack_maps_locate_live_values(tmp_path, level, target, route):
    source = tmp_path / "mapped.ll"
    source.write_text(MAPPED)
    (tmp_path / "inspector.c").write_text(INSPECTOR)
    if route == "mir":
        text = output_of(COMMAND, "build", level, *target.flags, "--emit=gmir", source)
        source, route = tmp_path / "mapped.mir", "-c"
        source.write_text(text)
    product = build(tmp_path, source, route, level, *target.flags)
    output_of(target.gcc, "inspector.c", product, cwd=tmp_path)
    assert target.output_of(tmp_path / "a.out") == INSPECTED
    if route == "-c":
        assert "Num Records: 3" in output_of("llvm-readobj-22", "--stackmap", product)


def compile_c(folder, text, target, *flags):
    (folder / "program.c").write_text(text)
    stage = [*toolchain.UNOPTIMISED, "-S", "-emit-llvm"]
    output_of(CLANG, *stage, *target.flags, *flags, "program.c", cwd=folder)
    return folder / "program.ll"


@pytest.mark.parametrize("route", ROUTES)
def test_patchable_entries_are_listed(tmp_path, level, target, route):
    text = r"""
    #include <stdio.h>
    extern char *__start___patchable_function_entries[], *__stop___patchable_function_entries[];
    __attribute__((patchable_function_entry(5, 2), noinline)) double half(int n) { return n * .51; }
    int main(int count, char** arguments) {
      char** table = __start___patchable_function_entries;
      printf("%ld %ld %.2f", __stop___patchable_function_entries - table, (char*)half - table[0],
             half(count));
    }"""
    output_of(
        target.gcc, build(tmp_path, compile_c(tmp_path, text, target), route, level), cwd=tmp_path
    )
    assert target.output_of(tmp_path / "a.out") == ("1 2 0.51" if target == HOST else "1 8 0.51")
    code = output_of(f"{target.prefix}objdump", "--disassemble=half", tmp_path / "a.out")
    first = re.findall(r"^ *\w+:\t(.*?) *\t(\w+)", code, re.MULTILINE)
    no_ops = [bytes.fromhex(bits) for bits, name in first[:4] if name.startswith("nop")]
    assert sum(map(len, no_ops)) == (3 if target == HOST else 12)


def test_hooks_see_each_call(tmp_path, level, target):
    text = r"""
    #include <stdio.h>
    #define HOOK __attribute__((no_instrument_function)) void
    static int inner(int n) { return n + 1; }
    int outer(int n) { return inner(n); }
    HOOK __cyg_profile_func_enter(void* f, void* from) { printf("%s(", f == inner ? "in" : "out"); }
    HOOK __cyg_profile_func_exit(void* f, void* from) { printf(")"); }
    __attribute__((no_instrument_function)) int main(void) { printf("%d", outer(1)); }"""
    source = compile_c(tmp_path, text, target, "-finstrument-functions")
    output_of(COMMAND, "build", level, source, cwd=tmp_path)
    assert target.output_of(tmp_path / "a.out") == "out(in())2"


def test_fentry_comes_before_the_prologue(dropforge, tmp_path, level):
    text = r"""
    #include <stdio.h>
    char* seen;
    __asm__("__fentry__: pushq (%rsp)\npopq seen(%rip)\nret");
    int main(void) { printf("%ld", seen - (char*)main); }"""
    source = compile_c(tmp_path, text, HOST, "-pg", "-mfentry")
    output_of(COMMAND, "build", level, source, cwd=tmp_path)
    assert output_of(tmp_path / "a.out") == "5"
