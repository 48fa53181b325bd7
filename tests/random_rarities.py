"""The programs of random_ir.py, with what front ends seldom write.

That is odd widths, more intrinsics, poison that a select then discards, pointers that are chosen at
run time, and atomic and volatile accesses.
"""

import random_ir
from random_ir import FLOATS, INTEGERS, ODD_INTEGERS, TYPES

OF_TWO = ["smax", "umin", "fshr", "sadd.sat", "ssub.sat", "usub.sat", "scmp", "ucmp"]
ROUNDINGS = ["floor", "ceil", "trunc", "rint", "round", "fabs", "sqrt"]
UPDATES = ["xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin"]


class Function(random_ir.Function):
    kinds = (*TYPES, *ODD_INTEGERS)

    def intrinsic(self, name, kind, *operands, result=None, flag=""):
        listed = ", ".join(f"{kind} {operand}" for operand in operands)
        suffix = FLOATS.get(kind, kind)
        return self.compute(f"call {result or kind} @llvm.{name}.{suffix}({listed}{flag})")

    def convert(self, value, source, kind):
        if (source, kind) == ("i256", "float"):  # LLVM 22 gives garbage where infinity is due.
            value, source = self.convert(value, source, "double"), "double"
        return super().convert(value, source, kind)

    def guarded(self, kind, is_poison, value):
        other = self.value(kind, 0)
        return self.compute(f"select i1 {is_poison}, {kind} {other}, {kind} {value}")

    def with_overflow(self, kind, left, right):
        sign, operation = self.rng.choice("su"), self.rng.choice(["add", "sub", "mul"])
        pair = f"{{{kind}, i1}}"
        both = self.intrinsic(f"{sign}{operation}.with.overflow", kind, left, right, result=pair)
        overflows = self.compute(f"extractvalue {pair} {both}, 1")
        exact = self.compute(f"{operation} n{sign}w {kind} {left}, {right}")
        # The same value again, which must not inherit the flag.
        wrapped = self.rng.choice(
            [f"extractvalue {pair} {both}, 0", f"{operation} {kind} {left}, {right}"]
        )
        return self.compute(
            f"xor {kind} {self.guarded(kind, overflows, exact)}, {self.compute(wrapped)}"
        )

    def with_poison(self, kind, left, right):
        choice = self.rng.randrange(4)
        if choice == 0:
            shift = self.rng.choice(["shl", "lshr", "ashr"])
            risky, test = f"{shift} {kind} {left}, {right}", f"uge {kind} {right}, {INTEGERS[kind]}"
        elif choice == 1:
            common = self.compute(f"and {kind} {left}, {right}")
            risky, test = f"or disjoint {kind} {left}, {right}", f"ne {kind} {common}, 0"
        elif choice == 2:
            low = self.compute(f"and {kind} {left}, 1")
            operation = self.rng.choice(["lshr exact {}, 1", "ashr exact {}, 1"])
            risky, test = operation.format(f"{kind} {left}"), f"ne {kind} {low}, 0"
        else:
            count = self.rng.choice(["ctlz", "cttz"])
            risky, test = f"call {kind} @llvm.{count}.{kind}({kind} {left}, i1 1)", None
        is_poison = self.compute(f"icmp {test or f'eq {kind} {left}, 0'}")
        return self.guarded(kind, is_poison, self.compute(risky))

    def float_arithmetic(self, kind, left, right):
        choice = self.rng.random()
        if choice < 0.5:
            return self.intrinsic(self.rng.choice(ROUNDINGS), kind, left)
        if choice < 0.7:
            return self.compute(f"fneg {kind} {left}")
        name = self.rng.choice(["minimum", "maximum", "copysign"])
        return self.intrinsic(name, kind, left, self.without_nan(right, kind))

    def arithmetic(self, kind, left, right):
        choice = self.rng.random()
        if choice < 0.5 or kind == "i1":
            return super().arithmetic(kind, left, right)
        if kind in FLOATS:
            return self.float_arithmetic(kind, left, right)
        if choice < 0.6:
            return self.with_overflow(kind, left, right)
        if choice < 0.7:
            return self.with_poison(kind, left, right)
        if choice < 0.75:
            return self.intrinsic(
                self.rng.choice(["ctlz", "cttz", "abs"]), kind, left, flag=", i1 0"
            )
        if choice < 0.8:
            names = ["ctpop", "bitreverse", *["bswap"] * (INTEGERS[kind] % 16 == 0)]
            return self.intrinsic(self.rng.choice(names), kind, left)
        if choice < 0.83:
            return self.compute(f"freeze {kind} {left}")
        name = self.rng.choice(OF_TWO)
        if name == "fshr":
            return self.intrinsic(name, kind, left, self.variable(kind), right)
        return self.intrinsic(f"{name}.{kind}" if "cmp" in name else name, kind, left, right)

    def address(self, size):
        one = super().address(size)
        if self.rng.random() < 0.8:
            return one
        other = super().address(size)
        return self.compute(f"select i1 {self.variable('i1')}, ptr {one}, ptr {other}")

    def store(self):
        choice = self.rng.random()
        if choice < 0.6:
            return super().store()
        bits = self.rng.choice([8, 16, 32, 64])
        kind, base = f"i{bits}", self.rng.choice(["%one", "%array", "%shared", "@array"])
        place = self.compute(f"getelementptr {kind}, ptr {base}, i64 {self.rng.randrange(3)}")
        value = self.value(kind, 1)
        if choice < 0.7:
            old = self.compute(f"load volatile {kind}, ptr {place}")
            self.do(f"store atomic {kind} {value}, ptr {place} release, align {bits // 8}")
        elif choice < 0.9:
            update = self.rng.choice(UPDATES)
            old = self.compute(f"atomicrmw {update} ptr {place}, {kind} {value} seq_cst")
        else:
            present = self.compute(f"load {kind}, ptr {place}")
            guess = self.rng.choice([present, self.variable(kind)])
            pair = self.compute(
                f"cmpxchg ptr {place}, {kind} {guess}, {kind} {value} acq_rel monotonic"
            )
            old = self.compute(f"extractvalue {{{kind}, i1}} {pair}, 0")
        index = self.rng.randrange(len(self.types))
        self.values[index] = self.convert(old, kind, self.types[index])
        return None
