"""Generates C functions with random signatures, and their callers. Both check every value."""

import random
from dataclasses import dataclass

INTEGER_BITS = {"_Bool": 1, "signed char": 8, "unsigned char": 8, "short": 16}
INTEGER_BITS |= {"unsigned short": 16, "int": 32, "unsigned": 32, "long": 64, "void*": 64}
INTEGER_BITS |= {"__int128": 128, "unsigned __int128": 128}
# Bits of precision, and the suffix of a literal.
FLOATS = {"float": (24, "f"), "double": (53, ""), "long double": (64, "L")}
SCALARS = [*INTEGER_BITS, *FLOATS, *(f"_Complex {name}" for name in FLOATS)]
PROMOTED = {"float", *(name for name, bits in INTEGER_BITS.items() if bits < 32)}

PRELUDE = """\
#include <stdarg.h>
int printf(const char*, ...);
extern int failures;
#define CHECK(x) if (!(x)) failures++, printf("%s: %s\\n", __func__, #x)
"""


@dataclass(frozen=True)
class Array:
    element: object
    length: int


@dataclass(frozen=True)
class Record:
    members: tuple
    keyword: str = "struct"
    attribute: str = ""


def struct(*members, attribute=""):
    return Record(members, "struct", attribute)


def union(*members):
    return Record(members, "union")


# One of each way to classify a record's eightbytes, and to end up in memory.
CLASSES = [
    struct("signed char"),
    struct(Array("unsigned char", 3)),
    struct(Array("short", 7)),
    struct("long", "void*"),
    struct("float"),
    struct("float", "float"),
    struct(Array("float", 3)),
    struct(Array("float", 4)),
    struct("double", "double"),
    struct("float", "int"),
    struct("double", "int"),
    struct("long", "float", "float"),
    struct("float", "_Complex float"),
    struct("__int128"),
    struct("long double"),
    struct("long double", "int"),
    struct("signed char", "long", attribute="packed"),
    struct("long", "double", attribute="aligned(16)"),
    struct("int", attribute="aligned(32)"),
    struct("double", Array("int", 20), attribute="aligned(64)"),
    struct(Array("long", 3)),
    struct(Array("unsigned char", 67)),
    union("float", "int"),
    union("double", Array("float", 4)),
    union("long double", "long"),
    union(Array("double", 2), "short"),
]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = {}
        self.declarations, self.callees, self.callers = [], [], []

    def pick_type(self, depth=0):
        roll = self.random.random()
        if roll < 0.55 or depth == 2:
            return self.random.choice(SCALARS)
        if roll < 0.8:
            return self.random.choice(CLASSES)
        members = [self.pick_type(depth + 1) for _ in range(self.random.randint(1, 3))]
        if self.random.random() < 0.3:
            members[0] = Array(self.random.choice(SCALARS), self.random.randint(1, 4))
        return union(*members) if roll > 0.95 else struct(*members)

    def spell(self, kind):
        if isinstance(kind, str):
            return kind
        if kind not in self.names:
            if isinstance(kind, Array):
                before, after = self.spell(kind.element), f"[{kind.length}]"
            else:
                members = "".join(f"{self.spell(m)} m{i}; " for i, m in enumerate(kind.members))
                attribute = f" __attribute__(({kind.attribute}))" if kind.attribute else ""
                before, after = f"{kind.keyword}{attribute} {{ {members}}}", ""
            self.names[kind] = f"T{len(self.names)}"
            self.declarations.append(f"typedef {before} {self.names[kind]}{after};")
        return self.names[kind]

    def literal(self, kind):
        bits = self.random.getrandbits
        if kind.startswith("_Complex "):
            part = kind.removeprefix("_Complex ")
            return f"__builtin_complex({self.literal(part)}, {self.literal(part)})"
        if kind in FLOATS:
            precision, suffix = FLOATS[kind]
            return f"{self.random.choice('+-')}{bits(precision):#x}p-{bits(5)}{suffix}"
        if INTEGER_BITS[kind] == 128:
            return f"({kind})((unsigned __int128){bits(64):#x}u << 64 | {bits(64):#x}u)"
        return f"({kind}){bits(INTEGER_BITS[kind]):#x}u"

    def pick_value(self, kind, path):
        """Each scalar within the value, as an lvalue and a literal."""
        if isinstance(kind, str):
            return [(path, self.literal(kind))]
        if isinstance(kind, Array):
            parts = [(kind.element, f"{path}[{i}]") for i in range(kind.length)]
        else:
            parts = [(member, f"{path}.m{i}") for i, member in enumerate(kind.members)]
            if kind.keyword == "union":
                parts = [self.random.choice(parts)]
        return [leaf for part in parts for leaf in self.pick_value(*part)]

    def transfer(self, kind, name):
        """Statements that define a variable on one side, and that check it on the other."""
        leaves = self.pick_value(kind, name)
        define = [f"{self.spell(kind)} {name};", *(f"{path} = {value};" for path, value in leaves)]
        return define, [f"CHECK({path} == {value});" for path, value in leaves]

    def pick_parameters(self):
        # A run of one kind first uses up its registers, so that what follows meets the boundary.
        filler = self.random.choice(["long", "double"])
        kinds = [filler] * self.random.choice([0, 0, 0, 4, 5, 6, 7, 8])
        return kinds + [self.pick_type() for _ in range(self.random.choice([1, 2, 4, 8, 16]))]

    def add_function(self, name, result):
        kinds = self.pick_parameters()
        variable = []
        if self.random.random() < 0.35:
            variable = [kind for kind in self.pick_parameters() if kind not in PROMOTED]
            kinds = [*kinds[: self.random.randint(0, 6)], "int"]
        parameters = [f"{self.spell(kind)} a{i}" for i, kind in enumerate(kinds)]
        callee, caller = [], []
        if variable:
            parameters.append("...")
            callee.append(f"va_list list; va_start(list, a{len(kinds) - 1});")
        for i, kind in enumerate(kinds + variable):
            define, check = self.transfer(kind, f"a{i}")
            if i >= len(kinds):
                callee.append(f"{self.spell(kind)} a{i} = va_arg(list, {self.spell(kind)});")
            caller += define
            callee += check
        if variable:
            callee.append("va_end(list);")

        call = f"{name}({', '.join(f'a{i}' for i in range(len(kinds + variable)))});"
        if result == "void":
            caller.append(call)
        else:
            define, check = self.transfer(result, "result")
            callee += [*define, "return result;"]
            caller += [f"{self.spell(result)} result = {call}", *check]
        signature = f"{self.spell(result)} {name}({', '.join(parameters)})"
        self.declarations.append(f"{signature};")
        self.callees.append(function(signature, callee))
        self.callers.append(function(f"void call_{name}(void)", caller))


def function(signature, statements):
    return "\n  ".join([f"{signature} {{", *statements]) + "\n}"


def generate(seed):
    """The sources of the callers, with `main`, and of the callees. Success prints nothing."""
    generator = Generator(seed)
    results = ["void", *SCALARS, *CLASSES, *(generator.pick_type() for _ in range(10))]
    for i, result in enumerate(results):
        generator.add_function(f"f{i}", result)
    calls = [f"call_f{i}();" for i in range(len(results))]
    main = function("int main(void)", [*calls, "return failures != 0;"])
    header = [PRELUDE, *generator.declarations]
    return {
        "caller": "\n".join([*header, "int failures;", *generator.callers, main, ""]),
        "callee": "\n".join([*header, *generator.callees, ""]),
    }
