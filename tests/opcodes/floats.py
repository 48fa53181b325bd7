"""Arithmetic and the maths functions against LLVM, and conversions against exact fractions."""

import dataclasses
import itertools
import math
import operator
from fractions import Fraction

from operation_cases import FLOAT_PREDICATES, integer_samples, signed

from opcodes.harness import FLOATS, Case, call, decode, encode, ir_type, statement, width
from opcodes.integers import atomic_update

NAMED_ALIKE = "abs sqrt floor ceil rint nearbyint sin cos tan asin acos atan sinh cosh tanh"
NAMED_ALIKE += " exp exp2 exp10 log log2 log10"
ROUNDINGS = ["towardzero", "tonearest", "upward", "downward", "tonearestaway"]
STRICT = ', metadata !"round.dynamic", metadata !"fpexcept.strict"'


def samples_of(kind, rng):
    numbers = [0.0, -0.0, math.inf, -math.inf, math.nan, 1, -1, 0.5, -2.5, 3.5, Fraction(1, 3)]
    numbers += [255.75, -(2**15), *(rng.uniform(-100, 100) for _ in range(3))]
    largest = encode(kind, 2**20000, 0)
    return [encode(kind, number) for number in numbers] + [1, largest]


def is_finite(number):
    return not isinstance(number, float) or math.isfinite(number)


def fraction_and_whole(kind, bits):
    sign = bits & 1 << width(kind) - 1
    return [sign | encode(kind, part) for part in reversed(divmod(abs(decode(kind, bits)), 1))]


def arithmetic(kind, rng):
    samples, name = samples_of(kind, rng), ir_type(kind)
    singles, pairs = [(a,) for a in samples], list(itertools.product(samples, repeat=2))
    triples = [(a, b, rng.choice(samples)) for a, b in pairs]
    scalings = [(a, power % 2**32) for a in samples for power in (0, 1, 3, -2, 40)]
    one, two = [kind], [kind] * 2

    def intrinsic(opcode, ir, rows, operands=None, results=one):
        operands = operands or one * len(rows[0])
        mir = statement(opcode, operands, results)
        return Case(operands, results, rows, mir, call(ir, operands, results))

    for ir in ("fadd", "fsub", "fmul", "fdiv", "frem"):
        yield Case(
            two, one, pairs, statement(f"G_{ir.upper()}", two, one), f"%r = {ir} {name} %a, %b"
        )
    yield Case(one, one, singles, statement("G_FNEG", one, one), f"%r = fneg {name} %a")
    for ir in NAMED_ALIKE.split():
        yield intrinsic(f"G_F{ir.upper()}", "fabs" if ir == "abs" else ir, singles)
    for ir in ("trunc", "round", "roundeven"):
        yield intrinsic(f"G_INTRINSIC_{ir.upper()}", ir, singles)
    for ir in ("pow", "atan2", "copysign"):
        yield intrinsic(f"G_F{ir.upper()}", ir, pairs)
    yield intrinsic("G_FMA", "fma", triples)
    unfused = f"%p = fmul {name} %a, %b|%r = fadd {name} %p, %c"
    yield Case(one * 3, one, triples, statement("G_FMAD", one * 3, one), unfused)
    yield intrinsic("G_FPOWI", "powi", scalings, [kind, "i32"])
    yield intrinsic("G_FLDEXP", "ldexp", scalings, [kind, "i32"])
    finite = [(a,) for a in samples if is_finite(decode(kind, a))]
    yield intrinsic("G_FFREXP", "frexp", finite, results=[kind, "i32"])
    parts = intrinsic("G_FMODF", "modf", finite, results=two)
    yield dataclasses.replace(parts, expected=lambda a: fraction_and_whole(kind, a))
    apart = call("sin", one, one) + "|" + call("cos", one, one).replace("%r", "%s")
    yield Case(one, two, singles, statement("G_FSINCOS", one, two), apart)
    for predicate in FLOAT_PREDICATES:
        mir = statement("G_FCMP", two, ["i1"], f"{predicate}, ")
        yield Case(two, ["i1"], pairs, mir, f"%r = fcmp {predicate} {name} %a, %b")
    for ir in ("fadd", "fsub") if kind in ("f32", "f64") else ():
        yield Case(two, two, pairs, *atomic_update(ir, kind, name))


def strict(kind, rng):
    """In each rounding mode, with the exceptions that are raised."""
    samples = samples_of(kind, rng)

    def case(opcode, ir, operands, result, rows, before="", after=STRICT):
        mode = "%" + "abcd"[len(operands)]
        mir = opcode and statement(opcode, operands, [result], before)
        ir = call(f"experimental.constrained.{ir}", operands, [result], after)
        set_mode = "call void @llvm.set.rounding(i32 {}) strictfp"
        return Case(
            [*operands, "i32"],
            [result],
            [(*row, direction) for row in rows for direction in range(4)],
            mir and f"G_SET_ROUNDING {mode}|{mir}|G_SET_ROUNDING i32 1",
            f"{set_mode.format(mode)}|{ir} strictfp|{set_mode.format(1)}",
            checks_exceptions=True,
        )

    singles, pairs = [(a,) for a in samples], list(itertools.product(samples, repeat=2))
    exceptions = STRICT[STRICT.rindex(",") :]
    for ir in ("fadd", "fsub", "fmul", "fdiv", "frem"):
        yield case(f"G_STRICT_{ir.upper()}", ir, [kind] * 2, kind, pairs)
    yield case("G_STRICT_FMA", "fma", [kind] * 3, kind, [(*p, rng.choice(samples)) for p in pairs])
    yield case("G_STRICT_FSQRT", "sqrt", [kind], kind, singles)
    scalings = [(a, power % 2**32) for a in samples for power in (0, 9, -140)]
    yield case("G_STRICT_FLDEXP", "ldexp", [kind, "i32"], kind, scalings)
    for ir, predicate in itertools.product(("fcmp", "fcmps"), ("oeq", "olt", "uge", "uno")):
        after = f', metadata !"{predicate}"{exceptions}'
        yield case(f"G_STRICT_{ir.upper()}", ir, [kind] * 2, "i1", pairs, f"{predicate}, ", after)
    for ir in ("sin", "exp", "log", "rint", "nearbyint"):
        yield case(None, ir, [kind], kind, singles)
    for ir in ("floor", "round"):
        yield case(None, ir, [kind], kind, singles, after=exceptions)
    yield case(None, "maxnum", [kind] * 2, kind, pairs, after=exceptions)
    integers = [(a,) for a in integer_samples(64, rng)]
    yield from (case(None, ir, ["i64"], kind, integers) for ir in ("sitofp", "uitofp"))
    small = [(a,) for a in samples if 0 <= decode(kind, a) < 1000]
    for ir in ("fptosi", "fptoui"):
        yield case(None, ir, [kind], "i64", small, after=exceptions)
    if kind == "f32":
        yield case(None, "fpext", [kind], "f64", singles, after=exceptions)
    else:
        yield case(None, "fptrunc", [kind], "f32", singles)
    # An operation whose result is unused still raises its exceptions.
    unused = call("experimental.constrained.fdiv", [kind] * 2, [kind], STRICT) + " strictfp"
    mir = statement("G_STRICT_FDIV", [kind] * 2, [kind])
    yield Case([kind] * 2, [], pairs, mir, unused, checks_exceptions=True)


def extremes(kind, rng):
    quiet, signalling = encode(kind, math.nan), encode(kind, math.inf) + 1
    pairs = list(itertools.product(samples_of(kind, rng), repeat=2))
    two = [kind] * 2

    def order(bits):
        return (decode(kind, bits), -(bits >> width(kind) - 1))

    for name, choose in (("min", min), ("max", max)):

        def number(*row, choose=choose):
            return choose((a for a in row if a != quiet), key=order, default=quiet)

        def propagating(*row, number=number):
            return quiet if quiet in row else number(*row)

        def unsigned_zeros(a, b, number=number):
            return None if decode(kind, a) == decode(kind, b) == 0 else number(a, b)

        for ending, formula in (
            ("num", unsigned_zeros),
            ("imum", propagating),
            ("imumnum", number),
        ):
            mir = statement(f"G_F{(name + ending).upper()}", two, [kind])
            yield Case(two, [kind], pairs, mir, call(name + ending, two, [kind]), formula)
            if kind != "f80":
                mir, _ = atomic_update(f"f{name}{ending * (ending != 'num')}", kind, "")
                rows = [row for row in pairs if formula(*row) is not None]
                yield Case(two, two, rows, mir, expected=lambda a, b, f=formula: [a, f(a, b)])
        yield Case(
            two,
            [kind],
            [*pairs, (signalling, 0), (0, signalling)],
            statement(f"G_F{name.upper()}NUM_IEEE", two, [kind]),
            expected=lambda *row, number=number: quiet if signalling in row else number(*row),
        )


def classes(kind, rng):
    samples = samples_of(kind, rng)
    singles = [(a,) for a in [*samples, encode(kind, math.inf) + 1]]
    sign = 1 << width(kind) - 1
    smallest_normal = Fraction(2) ** (2 - 2 ** (FLOATS[kind][1] - 1))

    def class_of(bits):
        size = abs(decode(kind, bits))
        if size != size:
            return int(bits == encode(kind, math.nan))
        rank = (size > 0) + (size >= smallest_normal) + (size == math.inf)
        return 5 - rank if bits & sign else 6 + rank

    for mask in (0x001, 0x002, 0x204, 0x0AA, 0x150):
        mir = f"%r:i1 = G_IS_FPCLASS %a, {mask}"
        yield Case([kind], ["i1"], singles, mir, expected=lambda a, m=mask: m >> class_of(a) & 1)
    yield Case([kind], [kind], singles, statement("G_FCANONICALIZE", [kind], [kind]), expected=int)
    bits = f"i{width(kind)}"
    yield Case([kind], [bits], singles, f"%r:{bits} = G_BITCAST %a", expected=int)
    mir = f"%r:{kind} = G_FCONSTANT {kind} {samples[10]:#x}"
    yield Case([], [kind], [()], mir, expected=lambda: samples[10])
    ordinary = [(a,) for a in samples if abs(decode(kind, a)) < 2**40]
    for opcode, rounded in (
        ("G_INTRINSIC_LRINT", round),
        ("G_INTRINSIC_LLRINT", round),
        ("G_LROUND", lambda a: int(a * 2) - int(a)),
        ("G_LLROUND", lambda a: int(a * 2) - int(a)),
    ):
        mir = f"%r:i64 = {opcode} %a"
        yield Case([kind], ["i64"], ordinary, mir, expected=lambda a, f=rounded: f(decode(kind, a)))
    # LLVM needs routines for these on bfloat that not every run-time library has.
    finite = [a for a in samples if is_finite(decode(kind, a)) and decode(kind, a)]
    for opcode, exact in (("G_FMUL", operator.mul), ("G_FDIV", operator.truediv)):
        yield Case(
            [kind] * 2,
            [kind],
            list(itertools.product(finite, repeat=2)),
            statement(opcode, [kind] * 2, [kind]),
            expected=lambda a, b, f=exact: encode(kind, f(decode(kind, a), decode(kind, b))),
        )
    # The product is midway between two floats, so the smallest addend decides.
    factor = encode(kind, 1 + Fraction(2, 2 ** FLOATS[kind][2]))
    yield Case(
        [kind] * 3,
        [kind],
        [(encode(kind, a), factor, c) for a in (1.5, -1.5, 5) for c in (0, 1, sign + 1, *finite)],
        statement("G_FMA", [kind] * 3, [kind]),
        expected=lambda a, b, c: encode(
            kind, decode(kind, a) * decode(kind, b) + Fraction(decode(kind, c))
        ),
    )


def near_ties(kind, scale):
    """Numbers from `scale` up that are at, and just beside, midpoints between floats."""
    unit = Fraction(scale, 2 ** FLOATS[kind][2])
    nudges = [0, *(sign * unit / 2**depth for sign in (1, -1) for depth in (3, 30))]
    nudges += [1, -1] * (unit > 1)
    return [scale + unit * step + nudge for step in (1, 3) for nudge in nudges]


def cast(ir, source, result, rows, formula):
    text = f"%r = {ir} {ir_type(source)} %a to {ir_type(result)}"
    mir = statement(f"G_{ir.upper()}", [source], [result])
    return Case([source], [result], rows, mir, text, formula)


def between_floats(wide, narrow, rng):
    numbers = [sign * number for number in near_ties(narrow, 4) for sign in (1, -1)]
    numbers += [decode(narrow, 1) * Fraction(share, 4) for share in (1, 2, 3, 6)]
    wides = [(a,) for a in samples_of(wide, rng) + [encode(wide, number) for number in numbers]]
    narrows = [(a,) for a in samples_of(narrow, rng)]

    def narrowed(a, direction=1):
        return encode(narrow, decode(wide, a), direction)

    def widened(a):
        return encode(wide, decode(narrow, a))

    yield cast("fptrunc", wide, narrow, wides, narrowed)
    yield cast("fpext", narrow, wide, narrows, widened)
    if narrow != "bf16":
        mir = f"%r:{wide} = G_FPEXTLOAD @in, {width(narrow)}"
        yield Case([narrow], [wide], narrows, mir, expected=widened)
        mir = f"G_FPTRUNCSTORE %a, @cell, {width(narrow)}|%r:{narrow} = G_LOAD @cell"
        yield Case([wide], [narrow], wides, mir, expected=narrowed)
    for direction, name in enumerate(ROUNDINGS if narrow != "f80" else []):
        mir = f"%r:{narrow} = G_INTRINSIC_FPTRUNC_ROUND %a, {direction}"
        ir = call("fptrunc.round", [wide], [narrow], f', metadata !"round.{name}"')
        yield Case([wide], [narrow], wides, mir, ir, lambda a, way=direction: narrowed(a, way))


def with_integers(kind, bits, letter, rng):
    integer, top = f"i{bits}", 1 << bits
    low, high = (-top // 2, top // 2 - 1) if letter == "s" else (0, top - 1)
    numbers = [int(n) for shift in (bits // 2, bits - 2) for n in near_ties(kind, 1 << shift)]
    numbers += [-number for number in numbers] + integer_samples(bits, rng)

    def to_float(a):
        return encode(kind, signed(a, bits) if letter == "s" else a)

    def saturated(a):
        number = decode(kind, a)
        return 0 if number != number else int(max(low, min(high, number)))

    yield cast(f"{letter}itofp", integer, kind, [(number % top,) for number in numbers], to_float)
    reals = samples_of(kind, rng) + [encode(kind, n) for n in [*numbers, low, high, top]]
    fitting = [(a,) for a in reals if low - 1 < decode(kind, a) < high + 1]
    yield cast(f"fpto{letter}i", kind, integer, fitting, saturated)
    mir = statement(f"G_FPTO{letter.upper()}I_SAT", [kind], [integer])
    ir = call(f"fpto{letter}i.sat", [kind], [integer])
    yield Case([kind], [integer], [(a,) for a in reals], mir, ir, saturated)


def cases(kind, known_floats, rng):
    if kind != "bf16":
        yield from arithmetic(kind, rng)
    if kind in ("f32", "f64", "f80"):
        yield from strict(kind, rng)
    yield from extremes(kind, rng)
    yield from classes(kind, rng)
    for narrow in known_floats:
        if width(narrow) < width(kind):
            yield from between_floats(kind, narrow, rng)
    for bits, letter in itertools.product((8, 25, 32, 64, 128, 129, 1100), "su"):
        yield from with_integers(kind, bits, letter, rng)
