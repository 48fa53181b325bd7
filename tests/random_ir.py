"""Seeded random programs in IR, with no undefined behaviour, for what csmith's C never makes.

They have irreducible loops, phis that swap, more live values than registers, long argument lists,
floats, odd and wide integers, switches, and memory that is copied and read as other types. Each
function keeps a set of variables in SSA form: a block that has several ways in gets a phi for each.
"""

import random
from dataclasses import dataclass, field

COMMON_INTEGERS = ["i1", "i8", "i16", "i24", "i32", "i64", "i128"]
ODD_INTEGERS = ["i5", "i13", "i33", "i48", "i63", "i65", "i96", "i256"]
INTEGERS = {name: int(name[1:]) for name in COMMON_INTEGERS + ODD_INTEGERS}
FLOATS = {"float": "f32", "double": "f64"}
TYPES = [*COMMON_INTEGERS, *FLOATS, *["i32", "i64"] * 3, "double"]
BYTES = {"i8": 1, "i16": 2, "i24": 3, "i32": 4, "i64": 8, "i128": 16, "float": 4, "double": 8}
INTEGER_TESTS = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
FLOAT_TESTS = ["oeq", "one", "olt", "ole", "ogt", "oge", "ord", "uno", "ueq", "une", "ult", "uge"]
RECORD_BYTES = 24
ARRAY_BYTES = 256
MOST_STEPS = 20_000
MOST_CALLEES = 5


@dataclass
class Block:
    name: str
    lines: list[str] = field(default_factory=list)
    ways_in: list[tuple[str, list[str]]] = field(default_factory=list)
    phis: list[str] = field(default_factory=list)


class Function:
    kinds = TYPES

    def __init__(self, rng, name, callees):
        self.rng, self.name, self.callees = rng, name, callees
        self.parameters = rng.choices(self.kinds, k=rng.choice([0, 1, 2, 3, 8, 20]))
        self.types = self.parameters + rng.choices(self.kinds, k=rng.choice([2, 4, 8, 30]))
        self.values = [f"%a{index}" for index in range(len(self.parameters))]
        self.values += map(self.constant, self.types[len(self.values) :])
        self.counters = []  # Those of the loops around the current block; each is 0 to 11.
        self.repeats = 1  # How often the current block can run.
        self.steps = self.name_count = 0
        self.blocks = []
        self.block = self.new_block()
        self.write_body()

    def fresh(self):
        self.name_count += 1
        return f"%v{self.name_count}"

    def do(self, line):
        self.block.lines.append(line)

    def compute(self, text):
        self.do(f"{(name := self.fresh())} = {text}")
        return name

    # Values.

    def constant(self, kind):
        if kind in FLOATS:
            return f"{self.rng.choice([0.0, -0.0, 1.0, 2.0, -0.5, self.rng.randint(-99, 99) / 8])}"
        bits = INTEGERS[kind]
        power = 1 << self.rng.randrange(bits)
        choices = [0, 1, -1, self.rng.randint(-9, 9), power, power - 1, self.rng.getrandbits(bits)]
        half = 1 << bits - 1
        return str((self.rng.choice(choices) + half) % (2 * half) - half)

    def convert(self, value, source, kind):
        if source == kind:
            return value
        if source in FLOATS and kind not in FLOATS:
            whole = self.compute(
                f"call i64 @llvm.fptosi.sat.i64.{FLOATS[source]}({source} {value})"
            )
            return self.convert(whole, "i64", kind)
        return self.compute(f"{self.cast(source, kind)} {source} {value} to {kind}")

    def cast(self, source, kind):
        if source in FLOATS:
            return "fpext" if kind == "double" else "fptrunc"
        if kind in FLOATS:
            return self.rng.choice(["sitofp", "uitofp"])
        return self.rng.choice(["sext", "zext"]) if INTEGERS[kind] > INTEGERS[source] else "trunc"

    def variable(self, kind):
        known = [*zip(self.values, self.types, strict=True), *((n, "i32") for n in self.counters)]
        alike = [pair for pair in known if pair[1] == kind]
        value, source = self.rng.choice(alike if alike and self.rng.random() < 0.8 else known)
        return self.convert(value, source, kind)

    def compared_kind(self):
        return self.rng.choice(self.types)

    def comparison(self, depth):
        kind = self.compared_kind()
        left, right = self.value(kind, depth), self.value(kind, 0)
        if kind in FLOATS:
            return self.compute(f"fcmp {self.rng.choice(FLOAT_TESTS)} {kind} {left}, {right}")
        return self.compute(f"icmp {self.rng.choice(INTEGER_TESTS)} {kind} {left}, {right}")

    def arithmetic(self, kind, left, right):
        if kind in FLOATS:
            operation = self.rng.choice(["fadd", "fsub", "fmul", "fdiv"])
            return self.compute(f"{operation} {kind} {left}, {right}")
        operation = self.rng.choice(
            ["add", "sub", "mul", "and", "or", "xor"] * 3
            + ["shl", "lshr", "ashr"] * 2
            + ["udiv", "urem", "sdiv", "srem", "smin", "umax", "fshl", "uadd.sat"]
        )
        if operation in ("smin", "umax", "uadd.sat"):
            return self.compute(
                f"call {kind} @llvm.{operation}.{kind}({kind} {left}, {kind} {right})"
            )
        if operation == "fshl":
            operands = ", ".join(f"{kind} {each}" for each in [left, self.variable(kind), right])
            return self.compute(f"call {kind} @llvm.fshl.{kind}({operands})")
        if kind == "i1" and operation not in ("add", "sub", "mul", "and", "or"):
            operation = "xor"
        elif operation in ("shl", "lshr", "ashr"):
            right = self.compute(f"urem {kind} {right}, {INTEGERS[kind]}")
        elif operation[1:] in ("div", "rem"):
            above = self.compute(f"add {kind} {right}, 1")
            traps = self.compute(f"icmp ule {kind} {above}, 1")
            right = self.compute(f"select i1 {traps}, {kind} 7, {kind} {right}")
        return self.compute(f"{operation} {kind} {left}, {right}")

    def value(self, kind, depth):
        choice = self.rng.random()
        if depth == 0 or choice < 0.1:
            return self.constant(kind) if self.rng.random() < 0.35 else self.variable(kind)
        if choice < 0.25:
            source = self.rng.choice(self.kinds)
            return self.convert(self.value(source, depth - 1), source, kind)
        if choice < 0.35 or (kind == "i1" and choice < 0.6):
            return self.convert(self.comparison(depth - 1), "i1", kind)
        if choice < 0.45 and kind in BYTES:
            return self.compute(f"load {kind}, ptr {self.address(BYTES[kind])}, align 1")
        left, right = self.value(kind, depth - 1), self.value(kind, self.rng.randrange(depth))
        if choice < 0.53:
            return self.compute(f"select i1 {self.value('i1', 1)}, {kind} {left}, {kind} {right}")
        return self.arithmetic(kind, left, right)

    def without_nan(self, value, kind):
        """Which NaN an operation gives is not defined, so none may be seen as bits."""
        if kind not in FLOATS:
            return value
        is_nan = self.compute(f"fcmp uno {kind} {value}, 0.0")
        return self.compute(f"select i1 {is_nan}, {kind} 3.0, {kind} {value}")

    # Memory.

    def address(self, size):
        base = self.rng.choice(["%one", "%other", "%array", "%shared", "@array"])
        room = RECORD_BYTES if base in ("%one", "%other") else 40
        offset = self.rng.randrange(0, room - size + 1, self.rng.choice([1, 4, 4, 8, 8, 8]))
        if room != RECORD_BYTES and self.rng.random() < 0.5:
            if self.counters:
                index = self.compute(
                    f"mul nsw i32 {self.rng.choice(self.counters)}, {size % 2 + 1}"
                )
                index = self.compute(f"add nsw i32 {index}, {self.rng.randrange(3)}")
            else:
                index = self.compute(f"and i32 {self.variable('i32')}, 15")
            element = self.rng.choice(["i8", "i32", "i64", "[7 x i8]"])
            base = self.compute(f"getelementptr inbounds {element}, ptr {base}, i32 {index}")
        return self.compute(f"getelementptr inbounds i8, ptr {base}, i64 {offset}")

    def store(self):
        kind = self.rng.choice(list(BYTES))
        place, value = self.address(BYTES[kind]), self.value(kind, 2)
        if self.rng.random() < 0.5:
            value = self.arithmetic(kind, self.compute(f"load {kind}, ptr {place}, align 1"), value)
        self.do(f"store {kind} {self.without_nan(value, kind)}, ptr {place}, align 1")

    def copy(self):
        size = self.rng.choice([1, 3, 4, 8, 12, 16, RECORD_BYTES])
        to = self.address(size)
        if self.rng.random() < 0.3:
            self.do(f"call void @llvm.memset(ptr {to}, i8 {self.value('i8', 0)}, i64 {size}, i1 0)")
        elif self.rng.random() < 0.3:
            self.do(f"call void @llvm.memcpy(ptr %one, ptr %other, i64 {size}, i1 0)")
        else:
            self.do(
                f"call void @llvm.memmove(ptr {to}, ptr {self.address(size)}, i64 {size}, i1 0)"
            )

    # Control flow.

    def new_block(self):
        self.blocks.append(Block(self.fresh()))
        return self.blocks[-1]

    def leave(self, terminator, targets):
        self.do(terminator)
        for target in targets:
            target.ways_in.append((self.block.name, list(self.values)))

    def jump(self, target):
        self.leave(f"br label {target.name}", [target])

    def branch(self, flag, one, other):
        self.leave(f"br i1 {flag}, label {one.name}, label {other.name}", [one, other])

    def fork(self, targets):
        if len(targets) == 2:
            return self.branch(self.value("i1", self.rng.randint(1, 2)), *targets)
        subject = self.compute(f"and i32 {self.value('i32', 1)}, 15")
        cases = zip(self.rng.sample(range(12), len(targets) - 1), targets[1:], strict=True)
        listed = " ".join(f"i32 {case}, label {target.name}" for case, target in cases)
        return self.leave(f"switch i32 {subject}, label {targets[0].name} [{listed}]", targets)

    def enter(self, block, *, has_all_ways_in=True):
        self.block = block
        if has_all_ways_in and len(block.ways_in) == 1:
            self.values = list(block.ways_in[0][1])
        else:
            block.phis = [self.fresh() for _ in self.types]
            self.values = list(block.phis)

    def choose(self, depth):
        join = self.new_block()
        arms = [self.new_block() for _ in range(self.rng.choice([1, 2, 2, 5]))]
        extra = self.rng.choices([join, *arms], k=3) if len(arms) > 2 else []
        self.fork([*arms, join] if len(arms) == 1 else arms + extra)
        for arm in arms:
            self.enter(arm)
            self.statements(depth)
            self.jump(join)
        self.enter(join)

    def loop(self, depth):
        header, body, latch, done = (self.new_block() for _ in range(4))
        counter, following = self.fresh(), self.fresh()
        limit = self.rng.choice([1, 2, 3, 11, self.compute(f"and i32 {self.variable('i32')}, 7")])
        header.lines.append(
            f"{counter} = phi i32 [0, {self.block.name}], [{following}, {latch.name}]"
        )
        self.jump(header)
        self.enter(header, has_all_ways_in=False)
        self.branch(self.compute(f"icmp slt i32 {counter}, {limit}"), body, done)
        self.enter(body)
        self.counters.append(counter)
        self.repeats *= 11
        self.statements(depth)
        self.fork([latch, done]) if self.rng.random() < 0.3 else self.jump(latch)
        self.enter(latch)
        self.statements(0)
        self.repeats //= 11
        self.counters.pop()
        self.do(f"{following} = add nsw i32 {counter}, 1")
        self.jump(header)
        self.enter(done)

    def tangle(self, depth):
        """Blocks that jump to one another at random; going backwards takes fuel."""
        blocks = [self.new_block() for _ in range(self.rng.randint(3, 6))]
        self.fork(blocks[:2])
        self.repeats *= 5
        for index, block in enumerate(blocks[:-1]):
            self.enter(block, has_all_ways_in=False)
            self.statements(depth // 2)
            if self.rng.random() < 0.5:
                fuel = self.compute(f"sub i32 {self.compute('load i32, ptr %fuel')}, 1")
                self.do(f"store i32 {fuel}, ptr %fuel")
                back = self.rng.choice(blocks[: index + 1])
                self.branch(self.compute(f"icmp sgt i32 {fuel}, 0"), back, blocks[index + 1])
            else:
                others = self.rng.choices(blocks[index + 1 :], k=self.rng.choice([1, 1, 4]))
                self.fork([blocks[index + 1], *others])
        self.repeats //= 5
        self.enter(blocks[-1])

    # Statements.

    def assign(self):
        index = self.rng.randrange(len(self.types))
        self.values[index] = self.value(self.types[index], self.rng.randrange(4))

    def permute(self):
        kind = self.rng.choice(self.types)
        indices = [index for index, each in enumerate(self.types) if each == kind]
        moved = self.rng.sample([self.values[index] for index in indices], len(indices))
        for index, value in zip(indices, moved, strict=True):
            self.values[index] = value

    def call(self):
        affordable = [each for each in self.callees if each.steps * self.repeats < MOST_STEPS]
        if not affordable:
            return
        callee = self.rng.choice(affordable)
        self.steps += callee.steps * self.repeats
        arguments = [f"ptr {self.rng.choice(['%array', '%shared', '@array'])}"]
        arguments += [f"{kind} {self.value(kind, 0)}" for kind in callee.parameters]
        result = self.compute(f"call i64 @{callee.name}({', '.join(arguments)})")
        index = self.rng.randrange(len(self.types))
        self.values[index] = self.convert(result, "i64", self.types[index])

    def statements(self, depth):
        simple = [self.assign] * 4 + [self.permute, self.store, self.store, self.copy, self.call]
        for _ in range(self.rng.randint(0, 3) + depth):
            self.steps += self.repeats
            if depth > 0 and self.rng.random() < 0.35:
                self.rng.choice([self.choose, self.choose, self.loop, self.tangle])(depth - 1)
            else:
                self.rng.choice(simple)()

    def digest(self):
        total = "0"
        words = [
            (
                self.compute(
                    f"load i64, ptr {self.compute(f'getelementptr i8, ptr {base}, i64 {at}')}"
                ),
                "i64",
            )
            for base in ["%one", "%other", "%array"]
            for at in range(0, RECORD_BYTES, 8)
        ]
        for value, kind in [*zip(self.values, self.types, strict=True), *words]:
            word = self.convert(
                self.without_nan(value, kind), kind, "double" if kind in FLOATS else "i64"
            )
            if kind in FLOATS:
                word = self.compute(f"bitcast double {word} to i64")
            total = self.compute(
                f"add i64 {self.compute(f'mul i64 {total}, 1099511628211')}, {word}"
            )
            total = self.compute(f"xor i64 {total}, {self.compute(f'lshr i64 {total}, 29')}")
        return total

    def write_body(self):
        self.do("%fuel = alloca i32\n  store i32 12, ptr %fuel")
        for name, kind, size in [
            ("%one", "{i32, float, double, i16, i8}", RECORD_BYTES),
            ("%other", "[3 x i64]", RECORD_BYTES),
            ("%array", f"[{ARRAY_BYTES} x i8]", ARRAY_BYTES),
        ]:
            self.do(f"{name} = alloca {kind}, align 8")
            self.do(f"call void @llvm.memcpy(ptr {name}, ptr %shared, i64 {size}, i1 0)")
        self.statements(self.rng.randrange(4))
        self.do(f"ret i64 {self.digest()}")

    def text(self):
        parameters = "".join(f", {kind} %a{index}" for index, kind in enumerate(self.parameters))
        attribute = self.rng.choice(["", "noinline ", "noinline ", "alwaysinline "])
        lines = [f"define internal i64 @{self.name}(ptr %shared{parameters}) {attribute}{{"]
        for block in self.blocks:
            lines.append(f"{block.name[1:]}:")
            for index, phi in enumerate(block.phis):
                inputs = ", ".join(f"[{values[index]}, {way}]" for way, values in block.ways_in)
                lines.append(f"  {phi} = phi {self.types[index]} {inputs}")
            lines += [f"  {line}" for line in block.lines]
        return "\n".join([*lines, "}\n"])


def program(seed, function_class, count):
    """It prints a line for each of its functions."""
    rng = random.Random(seed)
    functions = []
    for index in range(count):
        functions.append(function_class(rng, f"f{index}", functions[-MOST_CALLEES:]))
    main = []
    for index, function in enumerate(functions * 2):
        arguments = "".join(f", {kind} {function.constant(kind)}" for kind in function.parameters)
        main.append(f"  %r{index} = call i64 @{function.name}(ptr @array{arguments})")
        main.append(f"  call i32 (ptr, ...) @printf(ptr @format, i64 %r{index})")
    contents = "".join(f"\\{byte:02X}" for byte in rng.randbytes(ARRAY_BYTES))
    return "\n".join(
        [
            f'@array = internal global [{ARRAY_BYTES} x i8] c"{contents}", align 8',
            '@format = private constant [5 x i8] c"%lx\\0A\\00"',
            "declare i32 @printf(ptr, ...)",
            *(function.text() for function in functions),
            "define i32 @main() {",
            *main,
            "  ret i32 0\n}\n",
        ]
    )
