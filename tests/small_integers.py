"""LLVM's integer instructions in NumPy, on all inputs of two i4 variables at once.

The model follows poison and undefined behaviour. An expression can be written out as a function,
and a function without branches can be read back.
"""

import functools
import re
from dataclasses import dataclass

import numpy as np

BITS = 4
INPUTS = 1 << BITS * 2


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
X = Node(8, "%x", (), np.arange(INPUTS) >> BITS, NEVER, NEVER)
Y = Node(8, "%y", (), np.arange(INPUTS) % (1 << BITS), NEVER, NEVER)
# Expressions share their parts, and most of what the optimiser leaves was built just before.
shared = functools.lru_cache(maxsize=50_000)


@shared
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
    if "nuw" in flag:
        poison = poison | (unsigned < 0) | (unsigned >= half * 2)
    if "nsw" in flag:
        poison = poison | (signed < -half) | (signed >= half)
    return unsigned, poison, NEVER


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
        for flag in ("", "nsw", "nuw", "nuw nsw")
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


@shared
def binary(operation, x, y):
    kind = f"i{x.bits}"
    if operation in INTRINSICS:
        text = f"call {kind} @llvm.{operation}.{kind}({kind} {{}}, {kind} {{}})"
        return node(x.bits, text, (x, y), INTRINSICS[operation](x, y))
    outcome = INSTRUCTIONS[operation](*operation.split(" ", 1), x, y)
    return node(x.bits, f"{operation} {kind} {{}}, {{}}", (x, y), *outcome)


@shared
def compare(predicate, x, y):
    """The predicate may begin with `samesign`."""
    name = predicate.removeprefix("samesign ")
    a, b = (x.signed, y.signed) if name[0] == "s" else (x.value, y.value)
    poison = NEVER if name == predicate else (x.signed < 0) != (y.signed < 0)
    text = f"icmp {predicate} i{x.bits} {{}}, {{}}"
    return node(1, text, (x, y), PREDICATES[name](a, b), poison)


@shared
def cast(operation, x, bits):
    poison = NEVER
    if "nneg" in operation:
        poison = x.signed < 0
    if "nuw" in operation:
        poison = x.value >> bits != 0
    if "nsw" in operation:
        poison = poison | ((x.signed + (1 << bits - 1)) >> bits != 0)
    value = x.signed if operation == "sext" else x.value
    return node(bits, f"{operation} i{x.bits} {{}} to i{bits}", (x,), value, poison)


def select(flag, x, y):
    chosen = [
        np.where(flag.value != 0, *pair) for pair in ((x.value, y.value), (x.poison, y.poison))
    ]
    text = f"select i1 {{}}, i{x.bits} {{}}, i{x.bits} {{}}"
    undefined = flag.undefined | x.undefined | y.undefined
    return Node(x.bits, text, (flag, x, y), chosen[0], chosen[1] | flag.poison, undefined)


def checked(operation, x, y):
    """The result and the overflow bit of signed `add`, `sub` or `mul`."""
    kind = f"i{x.bits}"
    value, overflows, _ = arithmetic(operation, "nsw", x, y)
    text = (
        f"call {{{{{kind}, i1}}}} @llvm.s{operation}.with.overflow.{kind}({kind} {{}}, {kind} {{}})"
    )
    both = node(x.bits, text, (x, y), value)
    member = f"extractvalue {{{{{kind}, i1}}}} {{}}"
    return node(x.bits, f"{member}, 0", (both,), value), node(1, f"{member}, 1", (both,), overflows)


def guarded(flag, x):
    """Only as a root: `x` is computed behind a branch on `flag`, and otherwise the result is 0."""
    runs = flag.value != 0
    undefined = flag.poison | flag.undefined | runs & x.undefined
    return Node(x.bits, "br", (flag, x), x.value * runs, runs & x.poison, undefined)


A, B = cast("trunc", X, BITS), cast("trunc", Y, BITS)


def function_of(number, root):
    lines, names = [], {}

    def name_of(each):
        if each.operands and each not in names:
            text = each.text.format(*map(name_of, each.operands))
            names[each] = f"%v{len(names)}"
            lines.append(f"{names[each]} = {text}")
        return names.get(each, each.text)

    if root.text == "br":
        flag, root = root.operands
        lines.append(f"br i1 {name_of(flag)}, label %yes, label %no\nno:\nret i8 0\nyes:")
    result = name_of(root if root.bits == 8 else cast("zext", root, 8))
    body = "\n".join(lines)
    return f"define i8 @f{number}(i8 %x, i8 %y) {{\n{body}\nret i8 {result}\n}}\n"


DEFINITION = re.compile(r"^define .*\(i8 (%\w+), i8 (%\w+)\).*\n((?:.+\n|\n)*?)\}", re.MULTILINE)
INSTRUCTION = re.compile(r"(%\w+) = (?:tail )?([a-z ]+?) (?:i(\d+)|\{.*?\}) (.*)")
OPERAND = re.compile(r"(?:\bi(\d+) |^|, )(%\w+|-?\d+|true|false|undef|poison)\b")


def result_of(x, y, body, frozen):
    """What straight-line IR returns, if `freeze` makes each poison value `frozen`."""
    values = {x: X, y: Y}

    def operands_in(text, bits):
        for own_bits, word in OPERAND.findall(text):
            bits = int(own_bits or bits or 32)
            if word in ("undef", "poison"):
                yield Node(bits, word, (), constant(bits, frozen).value, ~NEVER, NEVER)
            else:
                yield values.get(word) or constant(
                    bits, int({"true": 1, "false": 0}.get(word, word))
                )

    for name, operation, bits, rest in INSTRUCTION.findall(body):
        first, *others = operands_in(rest, bits)
        opcode, _, flags = operation.partition(" ")
        if opcode == "call":
            callee = re.search(r"@llvm\.(.*)\.i\d+", rest)[1]
            is_checked = callee.endswith("overflow")
            value = (
                checked(callee[1:4], first, *others)
                if is_checked
                else binary(callee, first, *others)
            )
        elif opcode == "extractvalue":
            value = first[others[0].value[0]]
        elif opcode == "icmp":
            value = compare(flags, first, *others)
        elif opcode == "select":
            value = select(first, *others)
        elif opcode == "freeze":
            chosen = np.where(first.poison, constant(first.bits, frozen).value, first.value)
            value = Node(first.bits, "freeze", (first,), chosen, NEVER, first.undefined)
        elif others:
            value = binary(f"{opcode} {flags}", first, *others)
        else:
            value = cast(operation, first, int(rest.rpartition(" to i")[2]))
        values[name] = value
    (result,) = operands_in(body.rpartition("ret ")[2], 8)
    return result
