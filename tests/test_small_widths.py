"""Integer expressions of two i4 variables give the right value for every input.

At this width a wrong peephole or expansion has nowhere to hide. The machine code is run on the
inputs for which small_integers.py says that the result is defined. The back end ignores `nsw` and
its like, so the optimised IR is read back too: it may not be poison for any of those inputs.

As a script: `test_small_widths.py pairs` checks every operation applied to every other, and
`test_small_widths.py shapes` the larger patterns, both with every constant;
`test_small_widths.py FIRST LAST` checks batches of random, deeper expressions.
"""

import itertools
import random
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from small_integers import (
    BITS,
    DEFINITION,
    OPERATIONS,
    ORDERS,
    PREDICATES,
    A,
    B,
    binary,
    cast,
    checked,
    compare,
    constant,
    function_of,
    guarded,
    node,
    result_of,
    select,
)
from toolchain import COMMAND, output_of

BATCH = 8000
EVERY_CONSTANT = [constant(BITS, number) for number in range(1 << BITS)]
SOME_CONSTANTS = [constant(BITS, number) for number in (0, 1, 2, 7, 8, 15)]
EXTENSIONS = ["zext", "sext", "zext nneg"]
TRUNCATIONS = ["trunc", "trunc nuw", "trunc nsw"]
DRIVER = r"""
#include <stdio.h>
extern unsigned char (*const functions[])(unsigned char, unsigned char);
int main(void) {  // Replaces each byte that is 1 in the file by the result.
  FILE *wanted = fopen("wanted", "r"), *results = fopen("results", "w");
  for (long at = 0, byte; (byte = getc_unlocked(wanted)) != EOF; ++at)
    putc_unlocked(byte ? functions[at / 256](at >> 4 & 15, at & 15) : 0, results);
}
"""


def pairs(constants):
    for first in OPERATIONS:
        for operands in [(A, A), (A, B), *product([A], constants), *product(constants, [A])]:
            inner = binary(first, *operands)
            for other in (A, B, *constants):
                yield from (compare(predicate, inner, other) for predicate in PREDICATES)
                for second in OPERATIONS:
                    yield from (binary(second, inner, other), binary(second, other, inner))


def comparisons(x, constants):
    return [compare(predicate, x, each) for predicate, each in product(PREDICATES, constants)]


def two_tests(constants):
    true, false = constant(1, 1), constant(1, 0)
    for one, other in product(comparisons(A, constants), repeat=2):
        yield from (binary("and ", one, other), binary("or ", one, other), guarded(one, other))
    for one, predicate in product(comparisons(A, constants), ["ult", "samesign ult"]):
        for other in (
            compare(predicate, x, constant(BITS, 5)) for x in (A, binary("add nsw", A, B))
        ):
            for fixed in (true, false):
                yield from (select(one, other, fixed), select(one, fixed, other))
    for first, second in product(PREDICATES, repeat=2):
        for other in (compare(second, A, B), compare(second, B, A)):
            one = compare(first, A, B)
            yield from (binary("and ", one, other), binary("or ", one, other), guarded(one, other))


def choices(constants):
    zero, one = constant(BITS, 0), constant(BITS, 1)
    for flag, fixed in product(comparisons(A, constants), constants):
        for chosen in (select(flag, A, fixed), select(flag, fixed, A)):
            yield from (compare(predicate, chosen, zero) for predicate in ("sgt", "ugt", "eq"))
    flag = cast("trunc", B, 1)
    for x, y in product(constants, repeat=2):
        chosen = select(flag, x, y)
        yield from (chosen, cast("sext", chosen, 8), *comparisons(chosen, constants[:2]))
    for other in (select(flag, A, B), *(binary(add, A, one) for add in ("add ", "add nuw nsw"))):
        yield from (select(flag, other, A), select(flag, A, other))
    yield select(binary("xor ", flag, constant(1, 1)), A, B)
    for divisor, correction, operation in product(constants, constants, ["srem ", "sdiv "]):
        plain, is_negative = (
            binary(operation, A, divisor),
            compare("slt", binary("srem ", A, divisor), zero),
        )
        yield select(is_negative, binary("add ", plain, correction), plain)


def masks(constants):
    zero = constant(BITS, 0)
    for first, second in product(constants, repeat=2):
        yield binary("or ", binary("and ", A, first), binary("and ", A, second))
        yield compare("eq", binary("and ", binary("lshr ", A, first), second), zero)
        for extension in EXTENSIONS:
            masked = binary("and ", cast(extension, cast("trunc", A, 2), BITS), second)
            yield from (masked, compare("ne", masked, first))
        field = binary("and ", B, first)
        for operation, operands in product(
            ["or ", "xor "], [(A, field), (field, cast("zext", cast("trunc", A, 3), BITS))]
        ):
            word = binary(operation, *operands)
            yield from (
                binary("and ", word, second),
                binary("lshr ", word, second),
                cast("trunc", word, 2),
            )


def conversions(constants):
    wide = binary("ashr ", binary("mul ", cast("sext", A, 8), cast("zext", B, 8)), constant(8, 2))
    wide_constants = [
        constant(8, int(each.signed[0]) * scale) for each, scale in product(constants, [1, 2])
    ]
    for extension, operation in product(EXTENSIONS, OPERATIONS):
        extended = cast(extension, A, 8)
        for other in (cast(extension, B, 8), *wide_constants):
            yield cast("trunc", binary(operation, extended, other), BITS)
        for truncation, other in product(TRUNCATIONS, (B, constants[2])):
            yield cast(extension, binary(operation, cast(truncation, wide, BITS), other), 8)
    for extension, truncation, bits in product(EXTENSIONS, TRUNCATIONS, [1, 3, 4]):
        for source in (wide, binary("lshr ", wide, constant(8, 1))):
            yield from (cast(extension, cast(truncation, source, bits), to) for to in (6, 8))
    for extension, mask in product(EXTENSIONS, wide_constants):
        masked = binary("and ", cast(extension, binary("add ", A, B), 8), mask)
        yield compare("eq", masked, constant(8, 0))
        yield binary("xor ", cast(extension, compare("slt", A, B), 8), mask)
    for extension, predicate in product(EXTENSIONS, PREDICATES):
        for other in (*(cast(each, B, 8) for each in EXTENSIONS), *wide_constants):
            yield compare(predicate, cast(extension, A, 8), other)


def arithmetic(constants):
    """Where the promise of one step could be passed on to another that breaks it."""
    steps = [
        "add nsw",
        "add nuw",
        "sub nsw",
        "mul nsw",
        "mul nuw",
        "shl nsw",
        "shl nuw",
        "lshr exact",
        "ashr exact",
        "sdiv exact",
    ]
    for first, second, x, y in product(steps, steps, constants, constants):
        yield binary(second, binary(first, A, x), y)
    for first, second in product(OPERATIONS, ["add ", "sub ", "xor ", "urem "]):
        for operands in [(A, B), (constants[0], B), (constants[1], B), (A, constants[-1])]:
            inner = binary(first, *operands)
            for other in (A, B, constants[1]):
                yield from (binary(second, inner, other), binary(second, other, inner))
    for operation, x, y in product(["add", "sub", "mul"], [A, *constants], [A, *constants]):
        yield from checked(operation, x, y)
    for flag, divisor, operation in product(
        comparisons(A, constants), constants, ["sdiv ", "srem "]
    ):
        yield guarded(flag, binary(operation, A, divisor))


def long_integers(constants):
    """Offsets, and comparisons as floats. Of an i64, the model follows only the lowest byte."""

    def extended(x):
        return node(8, "sext i4 {} to i64", (x,), x.signed)

    def apply(operation, x, y):
        return node(8, f"{operation} i64 {{}}, {{}}", (x, y), binary(f"{operation} ", x, y).value)

    def offset(base, x):
        return node(8, "getelementptr i8, ptr {}, i64 {}", (base, x), base.value + x.value)

    def converted(text, x):
        return node(8, text, (x,), x.value)

    base = offset(converted("inttoptr i64 {} to ptr", extended(B)), extended(A))
    for add, step, other, scale in product(
        ["add ", "add nsw", "add nuw"], constants, constants[:4], ["add", "mul", "shl"]
    ):
        number = constant(8, int(other.value[0]))
        index = apply(scale, extended(binary(add, A, step)), number)
        for address in (
            offset(base, index),
            offset(offset(base, number), apply("add", index, extended(B))),
        ):
            end, start = (converted("ptrtoint ptr {} to i64", each) for each in (address, base))
            yield from (
                converted("trunc i64 {} to i8", each) for each in (end, apply("sub", end, start))
            )
    tests = {"eq": np.equal, "ne": np.not_equal, **ORDERS}
    for sign, order, name, bound in product("su", "ou", tests, [-2.0, -0.0, 0.5, 1.0, 7.0]):
        real = converted(f"{sign}itofp i64 {{}} to double", extended(A))
        value = np.where((A.signed < 0) & (sign == "u"), 2.0**64, A.signed)
        yield node(
            1, f"fcmp {order}{name} double {{}}, {bound}", (real,), tests[name](value, bound)
        )


SHAPES = [two_tests, choices, masks, conversions, arithmetic, long_integers]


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
            casts = EXTENSIONS if bits > x.bits else TRUNCATIONS
            pool.append(cast(rng.choice(casts), x, bits))
        elif choice < 0.45:
            predicate = rng.choice(["", "", "samesign "]) + rng.choice(list(PREDICATES))
            pool.append(compare(predicate, *operands))
        elif choice < 0.65 and flags:
            bits = rng.choice(pool).bits
            pool.append(select(rng.choice(flags[-2:]), pick(bits), pick(bits)))
        else:
            pool.append(binary(rng.choice(["and ", "or ", "xor ", "add ", *OPERATIONS]), *operands))
    flags = [each for each in pool[:-1] if each.bits == 1]
    return guarded(rng.choice(flags), pool[-1]) if flags and rng.random() < 0.3 else pool[-1]


def is_wrong_in_machine_code(roots, level, folder):
    (folder / "driver.c").write_text(DRIVER)
    wanted = np.array([~(root.poison | root.undefined) for root in roots])
    wanted.tofile(folder / "wanted")
    output_of(COMMAND, "build", "-c", level, "all.ll", cwd=folder)
    output_of("cc", "-O1", "driver.c", "all.o", cwd=folder)
    output_of("./a.out", cwd=folder)
    results = np.fromfile(folder / "results", np.uint8).reshape(wanted.shape)
    return ((results != np.array([root.value for root in roots])) & wanted).any(axis=1)


def is_wrong_in_ir(root, x, y, body):
    if "br " in body or "i64" in body:  # The model cannot read these.
        return False
    results = (result_of(x, y, body, frozen) for frozen in ((0, -1) if "freeze" in body else (0,)))
    return any(
        (
            (each.poison | each.undefined | (each.value != root.value))
            > (root.poison | root.undefined)
        ).any()
        for each in results
    )


def wrong_ones(roots, level, folder):
    table = ", ".join(f"ptr @f{number}" for number in range(len(roots)))
    text = "".join(itertools.starmap(function_of, enumerate(roots)))
    (folder / "all.ll").write_text(f"{text}@functions = constant [{len(roots)} x ptr] [{table}]")
    is_wrong = is_wrong_in_machine_code(roots, level, folder)
    if level != "-O0":
        optimised = output_of(COMMAND, "build", "--emit=ll", level, "all.ll", "-o", "-", cwd=folder)
        is_wrong |= [
            is_wrong_in_ir(root, *parts)
            for root, parts in zip(roots, DEFINITION.findall(optimised), strict=True)
        ]
    return [function_of(number, roots[number]) for number in np.flatnonzero(is_wrong)]


def random_batch(seed):
    rng = random.Random(seed)
    return [random_expression(rng) for _ in range(BATCH)]


@pytest.mark.parametrize("seed", range(3))
def test_random_expressions(tmp_path, level, seed):
    assert wrong_ones(random_batch(seed), level, tmp_path)[:3] == []


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes(tmp_path, shape):
    assert wrong_ones(list(shape(SOME_CONSTANTS)), "-O2", tmp_path)[:3] == []


def test_a_promise_that_does_not_follow_is_noticed():
    root = cast("zext", binary("add nuw", A, B), 8)
    (parts,) = DEFINITION.findall(function_of(0, root).replace("add nuw", "add nsw"))
    assert is_wrong_in_ir(root, *parts)


def main():
    if families := {"pairs": [pairs], "shapes": SHAPES}.get(sys.argv[1]):
        every = itertools.chain.from_iterable(family(EVERY_CONSTANT) for family in families)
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
