"""The programs of random_ir.py, with vectors and aggregates among their variables."""

import random_ir
from random_ir import FLOAT_TESTS, FLOATS, INTEGER_TESTS, INTEGERS, TYPES

SHAPES = [
    (16, "i8"),
    (4, "i8"),
    (8, "i16"),
    (4, "i32"),
    (3, "i32"),
    (8, "i32"),
    (2, "i64"),
    (4, "i64"),
]
SHAPES += [
    (2, "float"),
    (8, "float"),
    (2, "double"),
    (4, "double"),
    (4, "i1"),
    (8, "i1"),
    (2, "i24"),
]
AGGREGATES = {
    "{i32, double}": ["i32", "double"],
    "[3 x i16]": ["i16"] * 3,
    "{i1, [3 x i16], <4 x i32>, i128}": ["i1", "[3 x i16]", "<4 x i32>", "i128"],
}


def vector(count, lane):
    return f"<{count} x {lane}>"


def shape_of(kind):
    """The count and the lane of a vector, or None."""
    return (int(kind[1:].split()[0]), kind[:-1].split()[2]) if kind.startswith("<") else None


def mangled(kind):
    count, lane = shape_of(kind)
    return f"v{count}{FLOATS.get(lane, lane)}"


def members_of(kind):
    shape = shape_of(kind)
    return [shape[1]] * shape[0] if shape else AGGREGATES.get(kind)


class Function(random_ir.Function):
    kinds = (*TYPES, *(vector(*shape) for shape in SHAPES), *AGGREGATES)

    def constant(self, kind):
        members = members_of(kind)
        if not members:
            return super().constant(kind)
        if self.rng.random() < 0.2:
            return "zeroinitializer"
        if shape_of(kind) and self.rng.random() < 0.4:
            return f"splat ({members[0]} {self.constant(members[0])})"
        listed = ", ".join(f"{member} {self.constant(member)}" for member in members)
        return f"{kind[0]}{listed}{kind[-1]}"

    def compared_kind(self):
        return self.rng.choice(TYPES)

    def member(self, value, kind, index):
        if shape_of(kind):
            return self.compute(f"extractelement {kind} {value}, i32 {index}")
        return self.compute(f"extractvalue {kind} {value}, {index}")

    def shuffle(self, kind, left, right, count):
        picks = self.rng.choices(range(shape_of(kind)[0] * 2), k=count)
        if self.rng.random() < 0.5:
            picks = [(picks[0] + step) % (shape_of(kind)[0] * 2) for step in range(count)]
        indices = ", ".join(f"i32 {pick}" for pick in picks)
        return self.compute(
            f"shufflevector {kind} {left}, {kind} {right}, {vector(count, 'i32')} <{indices}>"
        )

    def convert_vector(self, value, source, kind):
        (_, old), (count, new) = shape_of(source), shape_of(kind)
        if shape_of(source)[0] != count:
            value, source = self.shuffle(source, value, value, count), vector(count, old)
        if old == new:
            return value
        if old in FLOATS and new not in FLOATS:
            whole = vector(count, "i32")
            name = f"llvm.fptosi.sat.{mangled(whole)}.{mangled(source)}"
            return self.convert(
                self.compute(f"call {whole} @{name}({source} {value})"), whole, kind
            )
        return self.compute(f"{self.cast(old, new)} {source} {value} to {kind}")

    def convert(self, value, source, kind):
        if source == kind or not (members_of(source) or members_of(kind)):
            return super().convert(value, source, kind)
        if shape_of(source) and shape_of(kind):
            return self.convert_vector(value, source, kind)
        if members := members_of(source):
            if shape_of(source) and members[0] in INTEGERS and self.rng.random() < 0.3:
                step = self.rng.choice(["add", "xor", "umax"])
                name = f"llvm.vector.reduce.{step}.{mangled(source)}"
                return self.convert(
                    self.compute(f"call {members[0]} @{name}({source} {value})"), members[0], kind
                )
            total = "1"
            for index, member in enumerate(members):
                word = self.convert(self.member(value, source, index), member, "i64")
                total = self.compute(f"add i64 {self.compute(f'mul i64 {total}, 31')}, {word}")
            return self.convert(total, "i64", kind)
        index = self.rng.randrange(len(members_of(kind)))
        member = members_of(kind)[index]
        known = [each for each, has in zip(self.values, self.types, strict=False) if has == kind]
        base, part = (
            self.rng.choice([*known, self.constant(kind)]),
            self.convert(value, source, member),
        )
        if not shape_of(kind):
            return self.compute(f"insertvalue {kind} {base}, {member} {part}, {index}")
        changed = self.compute(f"insertelement {kind} {base}, {member} {part}, i32 {index}")
        if self.rng.random() < 0.6:
            return changed
        indices = f"{vector(shape_of(kind)[0], 'i32')} splat (i32 {index})"
        return self.compute(f"shufflevector {kind} {changed}, {kind} poison, {indices}")

    def arithmetic(self, kind, left, right):
        if kind in AGGREGATES:
            index = self.rng.randrange(len(AGGREGATES[kind]))
            member = AGGREGATES[kind][index]
            result = self.arithmetic(
                member, *(self.member(each, kind, index) for each in (left, right))
            )
            return self.compute(f"insertvalue {kind} {left}, {member} {result}, {index}")
        if not shape_of(kind):
            return super().arithmetic(kind, left, right)
        (count, lane), choice = shape_of(kind), self.rng.random()
        if choice < 0.2:
            return self.shuffle(kind, left, right, count)
        if choice < 0.4:
            test = (
                f"fcmp {self.rng.choice(FLOAT_TESTS)}"
                if lane in FLOATS
                else f"icmp {self.rng.choice(INTEGER_TESTS)}"
            )
            mask = self.compute(f"{test} {kind} {left}, {right}")
            return self.compute(
                f"select {vector(count, 'i1')} {mask}, {kind} {right}, {kind} {self.variable(kind)}"
            )
        operations = (
            ["fadd", "fsub", "fmul", "fdiv"]
            if lane in FLOATS
            else ["add", "sub", "mul", "and", "or", "xor"]
        )
        if lane in FLOATS or lane == "i1" or choice < 0.75:
            return self.compute(f"{self.rng.choice(operations)} {kind} {left}, {right}")
        if choice < 0.85:
            name = self.rng.choice(["smin", "umax", "sadd.sat", "usub.sat"])
            return self.compute(
                f"call {kind} @llvm.{name}.{mangled(kind)}({kind} {left}, {kind} {right})"
            )
        operation = self.rng.choice(["shl", "lshr", "ashr", "sdiv", "urem"])
        small = f"splat ({lane} {self.rng.randint(1, 7)})"
        if operation.startswith(("sh", "l", "a")) and self.rng.random() < 0.5:
            small = self.compute(f"and {kind} {right}, {small}")
        return self.compute(f"{operation} {kind} {left}, {small}")

    def store(self):
        """Vectors go through memory too, where scalars overlap them."""
        kind = self.rng.choice(
            ["<4 x i32>", "<4 x i8>", "<3 x i32>", "<2 x i64>", "[3 x i16]", None, None]
        )
        if kind is None:
            return super().store()
        loaded = self.compute(f"load {kind}, ptr {self.address(16)}, align 1")
        result = self.arithmetic(kind, loaded, self.value(kind, 1))
        return self.do(f"store {kind} {result}, ptr {self.address(16)}, align 1")
