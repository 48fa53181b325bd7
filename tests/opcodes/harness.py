"""Turns cases into programs that read operands from standard input and write the results.

Types are spelt as in machine IR. A scalar is its bits, as an unsigned integer, and a vector is a
tuple of those. A case's function takes no arguments, so its text is the same for every target.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

# The IR's name, and the bits of the exponent and of the significand.
FLOATS = {
    "f16": ("half", 5, 11),
    "bf16": ("bfloat", 8, 8),
    "f32": ("float", 8, 24),
    "f64": ("double", 11, 53),
    "f80": ("x86_fp80", 15, 64),
    "f128": ("fp128", 15, 113),
}
TOWARD_ZERO, NEAREST, UPWARD, DOWNWARD, NEAREST_AWAY = range(5)


@dataclass
class Case:
    """`mir` and `ir` each compute %r, %s, ... from %a, %b, ...; `|` parts their lines.

    `expected` gives the results for one row, or None if they are undefined. Without it, LLVM's
    build of `ir` does. Either text may be absent.
    """

    operands: list[str]
    results: list[str]
    rows: list[tuple]
    mir: str | None
    ir: str | None = None
    expected: Callable | None = None
    checks_exceptions: bool = False

    def __post_init__(self):
        if self.expected:
            self.rows = [row for row in self.rows if self.expected(*row) is not None]
        assert self.rows, self.mir or self.ir


def shape(kind):
    """The number of lanes, or 0, and the scalar type."""
    match = re.fullmatch(r"<(\d+) x (\w+)>", kind)
    return (int(match[1]), match[2]) if match else (0, kind)


def width(kind):
    lanes, scalar = shape(kind)
    return max(lanes, 1) * int(scalar.lstrip("bfi"))


def size(kind):
    return -(-width(kind) // 8)


def pack(kind, value):
    lanes, scalar = shape(kind)
    return sum(lane << at * width(scalar) for at, lane in enumerate(value)) if lanes else value


def unpack(kind, bits):
    lanes, scalar = shape(kind)
    if not lanes:
        return bits % (1 << width(kind))
    return tuple(unpack(scalar, bits >> at * width(scalar)) for at in range(lanes))


def canonical(kind, value):
    """Integers wrap, and all NaNs count as one."""
    lanes, scalar = shape(kind)
    if lanes:
        return tuple(canonical(scalar, lane) for lane in value)
    bits = int(value) % (1 << width(kind))
    is_nan = kind in FLOATS and bits % (1 << width(kind) - 1) > encode(kind, math.inf)
    return "nan" if is_nan else bits


def encode(kind, number, direction=NEAREST):
    """The bits of a float or an exact number, rounded once."""
    _, exponent_bits, precision = FLOATS[kind]
    bias = (1 << exponent_bits - 1) - 1
    leading = 1 << precision - 1
    is_negative = number < 0 or (number == 0 and math.copysign(1, number) < 0)
    infinity = (bias * 2 + 1) * leading
    if isinstance(number, float) and not math.isfinite(number):
        ordinal = infinity + (leading // 2 if math.isnan(number) else 0)
    elif number == 0:
        ordinal = 0
    else:
        magnitude = abs(Fraction(number))
        exponent = magnitude.numerator.bit_length() - magnitude.denominator.bit_length()
        exponent = max(exponent - (magnitude < Fraction(2) ** exponent), 1 - bias)
        units, rest = divmod(magnitude / Fraction(2) ** (exponent - precision + 1), 1)
        goes_out = direction == (DOWNWARD if is_negative else UPWARD)
        is_nearest = direction in (NEAREST, NEAREST_AWAY)
        wins_tie = rest * 2 == 1 and (direction == NEAREST_AWAY or units % 2 == 1)
        units += (rest * 2 > 1 or wins_tie) if is_nearest else goes_out and rest > 0
        largest = infinity if is_nearest or goes_out else infinity - 1
        ordinal = min((exponent + bias - 1) * leading + units, largest)
    if kind == "f80":  # Its leading bit is stored.
        ordinal = (
            ordinal // leading * leading * 2 + ordinal % leading + leading * (ordinal >= leading)
        )
    return is_negative << width(kind) - 1 | ordinal


def decode(kind, bits):
    """A fraction; or a float, for the zeros, the infinities and NaN."""
    _, exponent_bits, precision = FLOATS[kind]
    stored = width(kind) - 1 - exponent_bits
    leading = 1 << precision - 1
    sign = -1 if bits >> width(kind) - 1 else 1
    exponent, fraction = bits >> stored & (1 << exponent_bits) - 1, bits % leading
    if exponent == (1 << exponent_bits) - 1:
        return math.nan if fraction else sign * math.inf
    scale = Fraction(2) ** (max(exponent, 1) - (1 << exponent_bits - 1) - precision + 2)
    return sign * (fraction + leading * (exponent > 0)) * scale or sign * 0.0


def ir_type(kind):
    return re.sub(r"\bb?f\d+", lambda match: FLOATS[match[0]][0], kind)


def defined(results):
    return ", ".join(f"%{name}:{kind}" for name, kind in zip("rstu", results, strict=False))


def statement(opcode, operands, results, before="", after=""):
    """One machine instruction on all of a case's operands."""
    sources = ", ".join(f"%{name}" for name in "abcd"[: len(operands)])
    return f"{defined(results)} = {opcode} {before}{sources}{after}"


def call(name, operands, results, after=""):
    """The same for an intrinsic."""
    suffix = "".join(
        re.sub(r"<(\d+) x (\w+)>", r"v\1\2", f".{kind}") for kind in results + operands
    )
    typed = ", ".join(f"{ir_type(kind)} %{at}" for at, kind in zip("abcd", operands, strict=False))
    callee = f"@llvm.{name}{suffix}({typed}{after})"
    if len(results) == 1:
        return f"%r = call {ir_type(results[0])} {callee}"
    both = "{" + ", ".join(map(ir_type, results)) + "}"
    return (
        f"%p = call {both} {callee}|%r = extractvalue {both} %p, 0|%s = extractvalue {both} %p, 1"
    )


def places(names, kinds):
    offset = 0
    for name, kind in zip(names, kinds, strict=False):
        yield name, kind, offset
        offset += size(kind)


def machine_function(name, case):
    lines = [f"machine @{name} {{", "slot stack.spare, size 64, align 16", "bb.entry:"]
    for value, kind, offset in places("abcd", case.operands):
        lines.append(f"%{value}:{kind} = G_LOAD @in, offset {offset}")
    lines += case.mir.split("|")
    lines += [f"G_STORE %{r}, @out, offset {at}" for r, _, at in places("rstu", case.results)]
    return "\n".join([*lines, "RETURN ()", "}"])


def ir_function(name, case):
    def place(buffer, offset):
        return f"ptr getelementptr (i8, ptr @{buffer}, i64 {offset}), align 1"

    lines = [f"define void @{name}() noinline {'strictfp' * case.checks_exceptions} {{"]
    for value, kind, offset in places("abcd", case.operands):
        lines.append(f"%{value} = load {ir_type(kind)}, {place('in', offset)}")
    lines += case.ir.split("|")
    for value, kind, offset in places("rstu", case.results):
        lines.append(f"store {ir_type(kind)} %{value}, {place('out', offset)}")
    return "\n".join([*lines, "ret void", "}"])


DRIVER = """
@in = global [4096 x i8] zeroinitializer, align 64
@out = global [4096 x i8] zeroinitializer, align 64
@cell = global [4096 x i8] zeroinitializer, align 64
@flags = global i32 0
@stdin = external global ptr
@stdout = external global ptr
declare i64 @fread(ptr, i64, i64, ptr)
declare i64 @fwrite(ptr, i64, i64, ptr)
declare i32 @feclearexcept(i32)
declare i32 @fetestexcept(i32)

define void @each(ptr %case, i64 %count, i64 %taken, i64 %given) noinline {
entry:
  %input = load ptr, ptr @stdin
  %output = load ptr, ptr @stdout
  br label %loop
loop:
  %left = phi i64 [%count, %entry], [%fewer, %loop]
  call i64 @fread(ptr @in, i64 1, i64 %taken, ptr %input)
  call i32 @feclearexcept(i32 -1)
  call void %case()
  %raised = call i32 @fetestexcept(i32 -1)
  store i32 %raised, ptr @flags
  call i64 @fwrite(ptr @out, i64 1, i64 %given, ptr %output)
  call i64 @fwrite(ptr @flags, i64 1, i64 4, ptr %output)
  %fewer = sub i64 %left, 1
  %done = icmp eq i64 %fewer, 0
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
"""


def program(cases, form, support=("", "")):
    """`form` is "mir" or "ir". `support` is more IR, and more machine functions."""
    module, machine, main = [DRIVER, support[0]], [support[1]], []
    for number, case in enumerate(cases):
        name = f"case{number}"
        if form == "mir":
            module.append(f"define void @{name}() {{ unreachable }}")
            machine.append(machine_function(name, case))
        else:
            module.append(ir_function(name, case))
        taken, given = (sum(map(size, kinds)) for kinds in (case.operands, case.results))
        main.append(f"call void @each(ptr @{name}, i64 {len(case.rows)}, i64 {taken}, i64 {given})")
    module += ["define i32 @main() {", *main, "ret i32 0", "}"]
    return "\n".join(module + machine * (form == "mir")) + "\n"


def input_of(cases):
    return b"".join(
        pack(kind, value).to_bytes(size(kind), "little")
        for case in cases
        for row in case.rows
        for kind, value in zip(case.operands, row, strict=True)
    )


def parse_output(cases, output):
    """For each case, the results of each row; and its exception flags, if they count."""
    position = 0

    def take(kind):
        nonlocal position
        position += size(kind)
        bits = int.from_bytes(output[position - size(kind) : position], "little")
        return canonical(kind, unpack(kind, bits))

    def take_row(case):
        results, flags = [take(kind) for kind in case.results], take("i32")
        return results + [flags] * case.checks_exceptions

    parsed = [[take_row(case) for _ in case.rows] for case in cases]
    assert position == len(output)
    return parsed


def computed(case):
    """What `parse_output` should give for a case that has its own reference."""
    answers = (case.expected(*row) for row in case.rows)
    listed = (answer if isinstance(answer, list) else [answer] for answer in answers)
    return [list(map(canonical, case.results, answer)) for answer in listed]
