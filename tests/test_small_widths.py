"""Integer expressions of two i4 variables give the right value for every input.

At this width a wrong peephole or expansion has nowhere to hide. The reference is NumPy, which also
follows poison and undefined behaviour, so that those inputs are left out.

As a script: `test_small_widths.py pairs` checks every operation applied to every other, with every
constant; `test_small_widths.py FIRST LAST` checks batches of random, deeper expressions.
"""

import itertools
import random
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from toolchain import COMMAND, output_of

BITS, BATCH = 4, 8000
INPUTS = 1 << BITS * 2
DRIVER = r"""
#include <stdio.h>
extern unsigned char (*const functions[])(unsigned char, unsigned char);
int main(void) {  // Replaces each byte that is 1 in the file by the result.
  FILE *wanted = fopen("wanted", "r"), *results = fopen("results", "w");
  for (long at = 0, byte; (byte = getc_unlocked(wanted)) != EOF; ++at)
    putc_unlocked(byte ? functions[at / 256](at >> 4 & 15, at & 15) : 0, results);
}
"""


@dataclass(frozen=True, eq=False)
class Node:
    """`text` has a {} for each operand. The arrays have an entry for each input."""

    bits: int
    text: str
    operands: tuple
    value: np.ndarray
    poison: np.ndarray
    undefined: np.ndarray

    @property
    def signed(self):
        return self.value - (self.value >> self.bits - 1 << self.bits)


NEVER = np.zeros(INPUTS, bool)
A = Node(BITS, "%a", (), np.arange(INPUTS) >> BITS, NEVER, NEVER)
B = Node(BITS, "%b", (), np.arange(INPUTS) % (1 << BITS), NEVER, NEVER)


def constant(bits, number):
    number %= 1 << bits
    return Node(bits, str(number), (), np.full(INPUTS, number), NEVER, NEVER)


def node(bits, text, operands, value, poison=NEVER, undefined=NEVER):
    for operand in operands:
        poison, undefined = poison | operand.poison, undefined | operand.undefined
    return Node(bits, text, operands, value.astype(np.int64) & (1 << bits) - 1, poison, undefined)


def arithmetic(operation, flag, x, y):
    half, amount = 1 << x.bits - 1, y.value % x.bits
    apply = {
        "add": np.add,
        "sub": np.subtract,
        "mul": np.multiply,
        "shl": lambda a, _: a << amount,
    }[operation]
    unsigned, signed = apply(x.value, y.value), apply(x.signed, y.signed)
    poison = (y.value >= x.bits) & (operation == "shl")
    poison |= ((unsigned < 0) | (unsigned >= half * 2)) & (flag == "nuw")
    return unsigned, poison | ((signed < -half) | (signed >= half)) & (flag == "nsw"), NEVER


def division(operation, flag, x, y):
    a, b = (x.signed, y.signed) if operation[0] == "s" else (x.value, y.value)
    undefined = (b == 0) | y.poison | (((a == -(1 << x.bits - 1)) | x.poison) & (b == -1))
    b = np.where(b == 0, 1, b)
    remainder = np.fmod(a, b)
    return (
        remainder if operation[1:] == "rem" else (a - remainder) // b,
        (remainder != 0) & (flag == "exact"),
        undefined,
    )


def shift(operation, flag, x, y):
    amount = y.value % x.bits
    lost = (x.value % (1 << amount) != 0) & (flag == "exact")
    return (
        (x.signed if operation == "ashr" else x.value) >> amount,
        (y.value >= x.bits) | lost,
        NEVER,
    )


def logic(operation, flag, x, y):
    apply = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}[operation]
    return apply(x.value, y.value), (x.value & y.value != 0) & (flag == "disjoint"), NEVER


INSTRUCTIONS = {
    **{
        f"{name} {flag}": arithmetic
        for name in ("add", "sub", "mul", "shl")
        for flag in ("", "nsw", "nuw")
    },
    **dict.fromkeys(["udiv ", "sdiv ", "udiv exact", "sdiv exact", "urem ", "srem "], division),
    **dict.fromkeys(["lshr ", "ashr ", "lshr exact", "ashr exact"], shift),
    **dict.fromkeys(["and ", "or ", "or disjoint", "xor "], logic),
}
INTRINSICS = {
    "smin": lambda x, y: np.minimum(x.signed, y.signed),
    "smax": lambda x, y: np.maximum(x.signed, y.signed),
    "umin": lambda x, y: np.minimum(x.value, y.value),
    "umax": lambda x, y: np.maximum(x.value, y.value),
    "uadd.sat": lambda x, y: np.minimum(x.value + y.value, (1 << x.bits) - 1),
    "usub.sat": lambda x, y: np.maximum(x.value - y.value, 0),
    "sadd.sat": lambda x, y: np.clip(
        x.signed + y.signed, -(1 << x.bits - 1), (1 << x.bits - 1) - 1
    ),
    "ssub.sat": lambda x, y: np.clip(
        x.signed - y.signed, -(1 << x.bits - 1), (1 << x.bits - 1) - 1
    ),
}
OPERATIONS = [*INSTRUCTIONS, *INTRINSICS]
ORDERS = {"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal}
PREDICATES = {
    "eq": np.equal,
    "ne": np.not_equal,
    **{sign + name: test for sign in "us" for name, test in ORDERS.items()},
}


def binary(operation, x, y):
    kind = f"i{x.bits}"
    if operation in INTRINSICS:
        text = f"call {kind} @llvm.{operation}.{kind}({kind} {{}}, {kind} {{}})"
        return node(x.bits, text, (x, y), INTRINSICS[operation](x, y))
    outcome = INSTRUCTIONS[operation](*operation.split(" "), x, y)
    return node(x.bits, f"{operation} {kind} {{}}, {{}}", (x, y), *outcome)


def compare(predicate, x, y):
    a, b = (x.signed, y.signed) if predicate[0] == "s" else (x.value, y.value)
    return node(1, f"icmp {predicate} i{x.bits} {{}}, {{}}", (x, y), PREDICATES[predicate](a, b))


def cast(operation, x, bits):
    value = x.signed if operation in ("sext", "trunc nsw") else x.value
    poison = {
        "zext nneg": x.signed < 0,
        "trunc nuw": value >> bits != 0,
        "trunc nsw": (value + (1 << bits - 1)) >> bits != 0,
    }.get(operation, NEVER)
    return node(bits, f"{operation} i{x.bits} {{}} to i{bits}", (x,), value, poison)


def select(flag, x, y):
    chosen = [
        np.where(flag.value != 0, *pair) for pair in ((x.value, y.value), (x.poison, y.poison))
    ]
    text = f"select i1 {{}}, i{x.bits} {{}}, i{x.bits} {{}}"
    undefined = flag.undefined | x.undefined | y.undefined
    return Node(x.bits, text, (flag, x, y), chosen[0], chosen[1] | flag.poison, undefined)


def pairs():
    constants = [constant(BITS, number) for number in range(1 << BITS)]
    for first in OPERATIONS:
        for operands in [
            (A, A),
            (A, B),
            *((A, each) for each in constants),
            *((each, A) for each in constants),
        ]:
            inner = binary(first, *operands)
            for other in (A, B, *constants):
                yield from (compare(predicate, inner, other) for predicate in PREDICATES)
                for second in OPERATIONS:
                    yield from (binary(second, inner, other), binary(second, other, inner))


def random_expression(rng):
    """Each step builds on the latest ones, so that values are shared and patterns recur."""
    pool = [A, B]

    def pick(bits):
        known = [each for each in pool if each.bits == bits]
        if known and rng.random() < 0.6:
            return rng.choice(known[-3:])
        return constant(
            bits,
            rng.choice(
                [
                    0,
                    1,
                    -1,
                    1 << bits - 1,
                    1 << rng.randrange(bits),
                    rng.randrange(bits),
                    rng.getrandbits(bits),
                ]
            ),
        )

    for _ in range(rng.randint(2, 6)):
        x, choice = rng.choice([pool[-1], pool[-1], rng.choice(pool)]), rng.random()
        flags = [each for each in pool if each.bits == 1]
        operands = rng.choice([(x, pick(x.bits))] * 3 + [(pick(x.bits), x)])
        if choice < 0.2:
            bits = rng.choice([each for each in (1, 3, 4, 8) if each != x.bits])
            casts = (
                ["zext", "sext", "zext nneg"]
                if bits > x.bits
                else ["trunc", "trunc nuw", "trunc nsw"]
            )
            pool.append(cast(rng.choice(casts), x, bits))
        elif choice < 0.45:
            pool.append(compare(rng.choice(list(PREDICATES)), *operands))
        elif choice < 0.65 and flags:
            bits = rng.choice(pool).bits
            pool.append(select(rng.choice(flags[-2:]), pick(bits), pick(bits)))
        else:
            pool.append(binary(rng.choice(["and ", "or ", "xor ", "add ", *OPERATIONS]), *operands))
    return pool[-1]


def function_of(number, root):
    lines, names = [], {}

    def name_of(each):
        if each.operands and each not in names:
            text = each.text.format(*map(name_of, each.operands))
            names[each] = f"%v{len(names)}"
            lines.append(f"{names[each]} = {text}")
        return names.get(each, each.text)

    result = f"{'zext' if root.bits < 8 else 'bitcast'} i{root.bits} {name_of(root)} to i8"
    body = "\n".join(["%a = trunc i8 %x to i4", "%b = trunc i8 %y to i4", *lines])
    return f"define i8 @f{number}(i8 %x, i8 %y) {{\n{body}\n%r = {result}\nret i8 %r\n}}\n"


def wrong_ones(roots, level, folder):
    table = ", ".join(f"ptr @f{number}" for number in range(len(roots)))
    text = "".join(itertools.starmap(function_of, enumerate(roots)))
    (folder / "all.ll").write_text(f"{text}@functions = constant [{len(roots)} x ptr] [{table}]")
    (folder / "driver.c").write_text(DRIVER)
    wanted = np.array([~(root.poison | root.undefined) for root in roots])
    wanted.tofile(folder / "wanted")
    output_of(COMMAND, "build", "-c", level, "all.ll", cwd=folder)
    output_of("cc", "-O1", "driver.c", "all.o", cwd=folder)
    output_of("./a.out", cwd=folder)
    results = np.fromfile(folder / "results", np.uint8).reshape(wanted.shape)
    is_wrong = ((results != np.array([root.value for root in roots])) & wanted).any(axis=1)
    return [function_of(number, roots[number]) for number in np.flatnonzero(is_wrong)]


def random_batch(seed):
    rng = random.Random(seed)
    return [random_expression(rng) for _ in range(BATCH)]


@pytest.mark.parametrize("seed", range(3))
def test_random_expressions(tmp_path, level, seed):
    assert wrong_ones(random_batch(seed), level, tmp_path)[:3] == []


def main():
    if sys.argv[1] == "pairs":
        every = pairs()
        batches = iter(lambda: list(itertools.islice(every, BATCH * 4)), [])
    else:
        batches = map(random_batch, range(int(sys.argv[1]), int(sys.argv[2]) + 1))
    count = faults = 0
    with tempfile.TemporaryDirectory() as folder:
        for batch in batches:
            wrong = wrong_ones(batch, "-O2", Path(folder))
            print(*wrong[:3], sep="", end="", flush=True)
            count, faults = count + len(batch), faults + len(wrong)
    print(f"{count} expressions checked, {faults} wrong")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
