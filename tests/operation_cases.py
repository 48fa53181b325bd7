"""Every scalar operation at many types, on edge and random values, as programs that print a hash.

Each operation is applied three ways: to loaded values, to one loaded value and a constant, and to
constants alone. That reaches the legaliser, the selector's immediate forms and the constant folder.
"""

import math
import random
import struct
from dataclasses import dataclass, field

WIDTHS = [1, 3, 8, 13, 16, 24, 32, 37, 64, 65, 80, 127, 128, 200]
FLOATS = {"float": "f32", "double": "f64", "x86_fp80": "f80"}
INTEGER_PREDICATES = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"]
FLOAT_PREDICATES = [
    "false",
    "oeq",
    "ogt",
    "oge",
    "olt",
    "ole",
    "one",
    "ord",
    "uno",
    "ueq",
    "ugt",
    "uge",
    "ult",
    "ule",
    "une",
    "true",
]


@dataclass
class Case:
    """`body` computes %r, of type `result`, from {0}, {1}, ..., which have the types `operands`."""

    name: str
    operands: list[str]
    result: str
    body: str
    inputs: list[tuple] = field(default_factory=list)


def integer_samples(bits, rng):
    top = 1 << bits
    edges = [0, 1, 2, 3, 7, 10, 255, top - 1, top - 2, top // 2, top // 2 - 1, top // 2 + 1]
    edges += [(1 << shift) + step for shift in (31, 32, 63, 64) for step in (-1, 0)]
    return sorted({number % top for number in edges + [rng.getrandbits(bits) for _ in range(4)]})


def signed(number, bits):
    return number - (number >> (bits - 1) << bits)


def integer_cases(bits, rng):
    kind = f"i{bits}"
    samples = integer_samples(bits, rng)
    singles = [(a,) for a in samples]
    pairs = [(a, b) for a in samples for b in samples]
    counts = sorted({count % bits for count in (0, 1, 2, 7, 31, 32, 63, 64, 65, bits - 1)})
    shifts = [(a, count) for a in samples for count in counts]
    divisions = [(a, b) for a, b in pairs if b and (a, b) != (1 << bits - 1, (1 << bits) - 1)]

    def plain(opcode, inputs):
        return Case(opcode, [kind] * 2, kind, f"%r = {opcode} {kind} {{0}}, {{1}}", inputs)

    def intrinsic(name, inputs, extra=""):
        arity = len(inputs[0])
        arguments = ", ".join(f"{kind} {{{index}}}" for index in range(arity))
        body = f"%r = call {kind} @llvm.{name}.{kind}({arguments}{extra})"
        return Case(name, [kind] * arity, kind, body, inputs)

    yield from (plain(opcode, pairs) for opcode in ("add", "sub", "mul", "and", "or", "xor"))
    yield from (plain(opcode, shifts) for opcode in ("shl", "lshr", "ashr"))
    yield from (plain(name, divisions) for name in ("udiv", "sdiv", "urem", "srem") if divisions)
    for predicate in INTEGER_PREDICATES:
        test = f"icmp {predicate} {kind} {{0}}, {{1}}"
        yield Case(predicate, [kind] * 2, "i1", f"%r = {test}", pairs)
        choice = f"%c = {test}\n%r = select i1 %c, {kind} {{1}}, {kind} {{0}}"
        yield Case(f"select.{predicate}", [kind] * 2, kind, choice, pairs)
    for name in ["smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"]:
        yield intrinsic(name, pairs)
    yield from (intrinsic(name, shifts) for name in ("sshl.sat", "ushl.sat"))
    yield from (intrinsic(name, singles, ", i1 false") for name in ("abs", "ctlz", "cttz"))
    yield from (intrinsic(name, singles) for name in ("ctpop", "bitreverse"))
    if bits % 16 == 0:
        yield intrinsic("bswap", singles)
    for name in ("fshl", "fshr") if bits <= 128 else ():  # LLVM has none wider to compare with.
        yield intrinsic(name, [(a, rng.choice(samples), count) for a, count in pairs])
        body = f"%r = call {kind} @llvm.{name}.{kind}({kind} {{0}}, {kind} {{0}}, {kind} {{1}})"
        yield Case(f"rotate.{name}", [kind] * 2, kind, body, pairs)
    for name in ("sadd", "uadd", "ssub", "usub", "smul", "umul"):
        both = f"{{{{{kind}, i1}}}}"
        call = f"%p = call {both} @llvm.{name}.with.overflow.{kind}({kind} {{0}}, {kind} {{1}})"
        yield Case(
            f"{name}.sum", [kind] * 2, kind, f"{call}\n%r = extractvalue {both} %p, 0", pairs
        )
        yield Case(
            f"{name}.flag", [kind] * 2, "i1", f"{call}\n%r = extractvalue {both} %p, 1", pairs
        )
    for other in WIDTHS:
        for cast in ["trunc"] if other < bits else ["zext", "sext"] if other > bits else []:
            body = f"%r = {cast} {kind} {{0}} to i{other}"
            yield Case(f"{cast}.i{other}", [kind], f"i{other}", body, singles)
    for real in FLOATS if bits <= 128 else []:
        for cast in ("sitofp", "uitofp"):
            yield Case(
                f"{cast}.{real}", [kind], real, f"%r = {cast} {kind} {{0}} to {real}", singles
            )


def float_cases(kind, rng):
    suffix = FLOATS[kind]
    ordinary = [1.0, -1.0, 0.5, -2.5, 3.5, 255.75, 2.0**31, -(2.0**31), 2.0**63, 2.0**70, 2.0**-130]
    ordinary += [struct.unpack("f", struct.pack("f", rng.uniform(-1e4, 1e4)))[0] for _ in range(3)]
    samples = [0.0, -0.0, math.inf, -math.inf, math.nan, *ordinary]
    singles = [(a,) for a in samples]
    pairs = [(a, b) for a in samples for b in samples]

    def intrinsic(name, inputs):
        arity = len(inputs[0])
        arguments = ", ".join(f"{kind} {{{index}}}" for index in range(arity))
        body = f"%r = call {kind} @llvm.{name}.{suffix}({arguments})"
        return Case(name, [kind] * arity, kind, body, inputs)

    for opcode in ("fadd", "fsub", "fmul", "fdiv", "frem"):
        yield Case(opcode, [kind] * 2, kind, f"%r = {opcode} {kind} {{0}}, {{1}}", pairs)
    yield Case("fneg", [kind], kind, f"%r = fneg {kind} {{0}}", singles)
    for predicate in FLOAT_PREDICATES:
        test = f"fcmp {predicate} {kind} {{0}}, {{1}}"
        yield Case(predicate, [kind] * 2, "i1", f"%r = {test}", pairs)
        for name, result, choices in (
            ("keep", kind, f"{kind} {{0}}, {kind} {{1}}"),
            ("swap", kind, f"{kind} {{1}}, {kind} {{0}}"),
            ("int", "i32", "i32 7, i32 9"),
        ):
            body = f"%c = {test}\n%r = select i1 %c, {choices}"
            yield Case(f"{name}.{predicate}", [kind] * 2, result, body, pairs)
    for name in [
        "fabs",
        "sqrt",
        "floor",
        "ceil",
        "trunc",
        "rint",
        "nearbyint",
        "round",
        "roundeven",
    ]:
        yield intrinsic(name, singles)
    yield intrinsic("copysign", pairs)
    yield intrinsic("fma", [(a, b, rng.choice(samples)) for a, b in pairs])
    # Which of two zeros these return is not settled.
    yield from (intrinsic(name, [p for p in pairs if any(p)]) for name in ("minnum", "maxnum"))
    if kind != "x86_fp80":  # LLVM has none to compare with.
        for name in ("minimum", "maximum", "minimumnum", "maximumnum"):
            yield intrinsic(name, pairs)
    for mask in [1 << bit for bit in range(10)] + [3, 0x204, 0x1F8]:
        body = f"%r = call i1 @llvm.is.fpclass.{suffix}({kind} {{0}}, i32 {mask})"
        yield Case(f"class.{mask}", [kind], "i1", body, singles)
    for other in FLOATS:
        if other != kind:
            cast = "fpext" if list(FLOATS).index(other) > list(FLOATS).index(kind) else "fptrunc"
            yield Case(
                f"{cast}.{other}", [kind], other, f"%r = {cast} {kind} {{0}} to {other}", singles
            )
    for bits in (8, 24, 32, 37, 64, 80, 128):
        result = f"i{bits}"
        for cast, low, high in (
            ("fptosi", -(2 ** (bits - 1)), 2 ** (bits - 1)),
            ("fptoui", 0, 2**bits),
        ):
            inputs = [(a,) for a in samples if low <= a < high]
            yield Case(
                f"{cast}.{result}", [kind], result, f"%r = {cast} {kind} {{0}} to {result}", inputs
            )
            body = f"%r = call {result} @llvm.{cast}.sat.{result}.{suffix}({kind} {{0}})"
            yield Case(f"{cast}.sat.{result}", [kind], result, body, singles)


def literal(kind, number):
    if kind not in FLOATS:
        return str(number)
    if kind != "x86_fp80":
        return "0x" + struct.pack(">d", number).hex()
    sign = 0x8000 if math.copysign(1, number) < 0 else 0
    if not math.isfinite(number):
        return f"0xK{sign | 0x7FFF:04X}{'C' if math.isnan(number) else '8'}{0:015}"
    fraction, exponent = math.frexp(abs(number))
    return f"0xK{sign | (exponent + 16382 if number else 0):04X}{int(fraction * 2**64):016X}"


def absorb(kind):
    """A function that mixes a value into the hash. All NaNs count as one."""
    bits = int(FLOATS.get(kind, kind)[1:])
    words = -(-bits // 64)
    wide = f"i{words * 64 + 64}"
    lines = [f"define void @absorb.{kind}({kind} %v) noinline {{"]
    if kind in FLOATS:
        lines += [f"%nan = fcmp uno {kind} %v, %v", f"%raw = bitcast {kind} %v to i{bits}"]
        lines += [f"%bits = select i1 %nan, i{bits} 1, i{bits} %raw"]
    lines += [f"%wide = zext i{bits} {'%bits' if kind in FLOATS else '%v'} to {wide}"]
    lines += ["%h0 = load i64, ptr @hash"]
    for word in range(words):
        lines += [
            f"%s{word} = lshr {wide} %wide, {word * 64}",
            f"%w{word} = trunc {wide} %s{word} to i64",
            f"%x{word} = xor i64 %h{word}, %w{word}",
            f"%m{word} = mul i64 %x{word}, 6364136223846793005",
            f"%t{word} = lshr i64 %m{word}, 29",
            f"%u{word} = add i64 %m{word}, %t{word}",
            f"%h{word + 1} = add i64 %u{word}, 1",
        ]
    return "\n".join([*lines, f"store i64 %h{words}, ptr @hash", "ret void", "}"])


def program(kind, without=None):
    """Prints a line for each case of an integer or float type."""
    rng = random.Random(kind)
    cases = list(float_cases(kind, rng) if kind in FLOATS else integer_cases(int(kind[1:]), rng))
    cases = [case for case in cases if not without or without not in repr(case)]
    text = ["@hash = global i64 0", "declare i32 @printf(ptr, ...)"]
    text += [absorb(result) for result in sorted({case.result for case in cases})]
    main = []
    for number, case in enumerate(cases):
        row = "{" + ", ".join(case.operands) + "}"
        literals = [list(map(literal, case.operands, values)) for values in case.inputs]
        rows = (
            "{" + ", ".join(map(" ".join, zip(case.operands, values, strict=True))) + "}"
            for values in literals
        )
        table = ", ".join(f"{row} {members}" for members in rows)
        text.append(f"@table{number} = global [{len(literals)} x {row}] [{table}]")

        def apply(name, constants, case=case, row=row):
            lines = [f"define void @{name}(ptr %row) noinline {{"]
            for index, operand in enumerate(case.operands):
                lines.append(f"%p{index} = getelementptr {row}, ptr %row, i64 0, i32 {index}")
                lines.append(f"%a{index} = load {operand}, ptr %p{index}")
            lines.append(
                case.body.format(*(constants.get(index, f"%a{index}") for index in range(3)))
            )
            return "\n".join(
                [*lines, f"call void @absorb.{case.result}({case.result} %r)", "ret void", "}"]
            )

        text.append(apply(f"case{number}", {}))
        each = len(main)
        main += [
            f"call void @each(ptr @case{number}, ptr @table{number}, "
            f"ptr getelementptr ({row}, ptr null, i64 1), i64 {len(literals)})"
        ]
        # A constant divisor takes a path of its own, so each is tried on every dividend.
        divides = case.name in ("udiv", "sdiv", "urem", "srem")
        for position, divisor in enumerate(sorted({row[1] for row in literals}) if divides else ()):
            if int(divisor) + 1 != 1 << int(case.result[1:]):
                text.append(apply(f"case{number}.by{position}", {1: divisor}))
                main.append(main[each].replace(f"@case{number},", f"@case{number}.by{position},"))
        for trial in range(9):
            index = rng.randrange(len(literals))
            constants = dict(enumerate(literals[index]))
            if trial % 3 and len(constants) > 1:
                del constants[(trial % 3 - 1) % len(constants)]
            text.append(apply(f"case{number}.{trial}", constants))
            address = f"getelementptr ({row}, ptr @table{number}, i64 {index})"
            main.append(f"call void @case{number}.{trial}(ptr {address})")
        text.append(
            f'@name{number} = constant [{len(case.name) + 6} x i8] c"{case.name} %lx\\0A\\00"'
        )
        main += [
            f"%h{number} = load i64, ptr @hash",
            f"call i32 (ptr, ...) @printf(ptr @name{number}, i64 %h{number})",
            "store i64 0, ptr @hash",
        ]
    text.append("""
define void @each(ptr %case, ptr %table, ptr %stride, i64 %count) noinline {
entry:
  %step = ptrtoint ptr %stride to i64
  br label %loop
loop:
  %row = phi ptr [%table, %entry], [%next, %loop]
  %left = phi i64 [%count, %entry], [%fewer, %loop]
  call void %case(ptr %row)
  %next = getelementptr i8, ptr %row, i64 %step
  %fewer = sub i64 %left, 1
  %done = icmp eq i64 %fewer, 0
  br i1 %done, label %exit, label %loop
exit:
  ret void
}""")
    return "\n".join([*text, "define i32 @main() {", *main, "ret i32 0", "}", ""])
