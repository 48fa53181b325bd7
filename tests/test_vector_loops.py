"""Random loops over arrays, many of which overlap, print what clang's unoptimised build does.

Run `python test_vector_loops.py FIRST LAST` to try any range of seeds.
"""

import random
import re
import sys
import tempfile
from pathlib import Path

import pytest
import toolchain
from toolchain import AARCH64, CHECKED, COMMAND, HOST, host_has, output_of

INTEGERS = [f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float", "double"]
KERNELS = 60
FLAGS = ("-w", "-fno-strict-aliasing", "-ffp-contract=off")

# Floats hold small whole numbers, whose sums are exact in any order.
DRIVER = r"""
#include <stdint.h>
#include <stdio.h>
#define ROOM 1200
#define CHECK(kernel, A, B, C) { \
  static A a[ROOM * 3]; static B b[ROOM]; static C c[ROOM]; \
  uint64_t hash = 0, state = 1; \
  for (int round = 0; round < 40; ++round) { \
    _Pragma("nounroll") for (volatile int at = 0; at < ROOM * 3; ++at) { \
      state = state * 6364136223846793005u + 1442695040888963407u; \
      a[at] = DRAW(A, state >> 3); b[at / 3] = DRAW(B, state >> 9); \
      c[at / 3] = DRAW(C, state >> 17); \
    } \
    const int trips = round < 20 ? round * round / 4 : (state >> 40) % 140; \
    A* out = a + ROOM + ROOM / 2; \
    void* in = __builtin_types_compatible_p(A, B) && round % 2 \
        ? (void*)(out + (int)(state >> 50) % 81 - 40) : (void*)(b + ROOM / 2); \
    hash = hash * 31 + kernel(out, in, c + ROOM / 2, trips, (int)(state >> 60) % 4 - 1); \
    for (volatile int at = 0; at < ROOM * 3; ++at) hash = hash * 1099511628211u + BITS(a[at]); \
  } \
  printf(#kernel " %llx\n", (unsigned long long)hash); }
#define DRAW(T, bits) \
  ((T)0.5 ? (T)((int)((bits) >> 20 & 31) - 12) : (T)((bits) >> 8 ^ (bits) << 24))
#define BITS(x) _Generic(x, float: real_bits, double: real_bits, default: whole_bits)(x)
static uint64_t whole_bits(uint64_t whole) { return whole; }
static uint64_t real_bits(double real) {
  union { double real; uint64_t bits; } both = {real};
  return real == real ? both.bits : 1;
}
"""


class Kernel:
    def __init__(self, name, rng):
        self.name, self.rng = name, rng
        family = FLOATS if rng.random() < 0.35 else INTEGERS
        self.is_float = family is FLOATS
        first = rng.choice(family)
        self.types = [first, *(first if rng.random() < 0.7 else rng.choice(family) for _ in "bc")]
        # Integers compute without a sign, where nothing is undefined.
        self.work = first if self.is_float else "uint64_t" if "64" in first else "uint32_t"

    def element(self, array):
        usual = ["i", "i", "i", "i", "i + 1", "i - 1", f"i + {self.rng.randrange(-20, 20)}"]
        rare = ["-i", "n - i", "2 * i", "3 * i + 1", "i * k", "5", "k"]
        return f"{array}[{self.rng.choice(usual if self.rng.random() < 0.85 else rare)}]"

    def condition(self):
        left, right = (
            self.element(self.rng.choice("bc")),
            self.rng.choice([self.element("c"), "3", "k"]),
        )
        return f"{left} {self.rng.choice(['<', '>', '<=', '==', '!='])} {right}"

    def value(self, depth=2):
        rng = self.rng
        if depth == 0 or rng.random() < 0.15:
            leaves = [self.element(array) for array in "abbbcc"] + ["i", "k", "7", "step"]
            return f"({self.work}){rng.choice(leaves)}"
        a, b = self.value(depth - 1), self.value(depth - 1)
        forms = [f"{a} + {b}", f"{a} - {b}", f"{a} * {b}", f"{self.condition()} ? {a} : {b}"]
        if self.is_float:
            suffix = "f" * (self.work == "float")
            forms += [
                f"{a} / 3",
                f"-{a}",
                f"__builtin_elementwise_sqrt(__builtin_fabs{suffix}({a}))",
            ]
        else:
            forms += [
                f"{a} ^ {b}",
                f"{a} & {b}",
                f"{a} >> 3",
                f"{a} << ({b} & 7)",
                f"{a} / 10",
                f"{a} % 8",
            ]
            forms += [f"__builtin_elementwise_max({a}, {b})", f"({self.work})({self.condition()})"]
        return f"({rng.choice(forms)})"

    def statement(self, depth=2):
        rng, choice = self.rng, self.rng.random()
        if depth and choice < 0.2:
            otherwise = f" else {{ {self.statement(depth - 1)} }}" if rng.random() < 0.5 else ""
            return f"if ({self.condition()}) {{ {self.statement(depth - 1)} }}{otherwise}"
        if choice < 0.65:
            return f"{self.element('a')} = {self.value()};"
        if choice < 0.7:
            return f"last = {self.value(1)};"
        if self.is_float:
            term = f"{self.element('c')} * {self.element('c')}"
            return f'{{ _Pragma("clang fp reassociate(on)") sum {rng.choice("+-")}= {term}; }}'
        if choice < 0.8:
            update = f"if (x {rng.choice('<>')} best) best = x;"
            return f"{{ {self.types[1]} x = {self.element('b')}; {update} }}"
        return f"sum {rng.choice('++-^|*')}= {self.value(1)};"

    def text(self):
        rng, (a, b, c) = self.rng, self.types
        counter = rng.choice(["int", "long", "long"])
        header = rng.choice(
            [f"{counter} i = 0; i < n; ++i"] * 4
            + [f"{counter} i = n - 1; i >= 0; --i", f"{counter} i = k; i <= n; ++i"]
            + [
                f"{counter} i = 0; i != n; ++i",
                f"{counter} i = 0; i < {rng.choice([64, 100, 129])}; ++i",
            ]
        )
        body = " ".join(self.statement() for _ in range(rng.choice([1, 1, 2, 3])))
        restrict = "restrict" * (rng.random() < 0.5)
        return (
            f"__attribute__((noinline)) uint64_t {self.name}("
            f"{a}* a, {b}* b, {c}* {restrict} c, int n, int k) {{\n"
            f"  {self.work} sum = 1, last = 0; {b} best = 5; uint16_t step = 9;\n"
            f"  for ({header}, step += 1000) {{ {body} }}\n"
            f"  return BITS(sum) * 3 + BITS(last) * 5 + BITS(best);\n}}\n"
        )


def program(seed):
    rng = random.Random(seed)
    kernels = [Kernel(f"kernel{number}", rng) for number in range(KERNELS)]
    checks = "".join(f"  CHECK({each.name}, {', '.join(each.types)})\n" for each in kernels)
    return DRIVER + "".join(each.text() for each in kernels) + f"int main(void) {{\n{checks}}}\n"


def check(seed, folder, builds):
    """Returns how many kernels each build has vectorised."""
    source, executable = folder / f"loops{seed}.c", folder / "loops"
    source.write_text(program(seed))
    expected = output_of(toolchain.clang(source, "", *FLAGS)).splitlines()
    assert len(expected) == KERNELS
    counts = []
    for target, *flags in builds:
        ir = toolchain.emit_ir(source, *FLAGS, *target.flags)
        output_of(COMMAND, "build", CHECKED, *target.flags, *flags, ir, "-o", executable)
        wrong = set(target.output_of(executable).splitlines()) - set(expected)
        assert not wrong, (seed, flags)
        text = output_of(COMMAND, "build", "--emit=ll", *target.flags, *flags, ir, "-o", "-")
        counts.append(
            sum(" x " in body for body in re.findall(r"@kernel\d+\(.*?\n}", text, re.S)[:KERNELS])
        )
    return counts


BUILDS = [(HOST, "-O2"), (HOST, "-O2", "--cpu=native"), (HOST, "-O3", "--cpu=native")]


@pytest.mark.parametrize("seed", range(4))
def test_random_loops(tmp_path, seed):
    counts = check(seed, tmp_path, [*BUILDS, (AARCH64, "-O2")] if seed == 0 else BUILDS)
    assert min(counts) >= 15
    assert counts[1] > counts[0] or not host_has("avx2")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
            print(number, check(number, Path(scratch), BUILDS), flush=True)
