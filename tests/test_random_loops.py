"""Random loops in the style of array code, compared unoptimised and at levels 2 and 3.

They aim at what reasons about counters: ranges, versions of loops, and idioms. Their counters start
near zero and near the ends of the type, and wrap. `python test_random_loops.py FIRST LAST` runs any
range of seeds.
"""

import array
import random
import sys

import pytest

import dropforge

MOST, LEAST = 2**63 - 1, -(2**63)
SMALL = [0, 0, 1, 1, -1, 2, -2, 3, 4, 7, 8, -8, 16]
EXTREME = [MOST, MOST - 1, MOST - 4, LEAST, LEAST + 1, LEAST + 5, 2**62, -(2**62), 2**32, 2**31 - 1]
PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
WORDS = 1024  # The pointer is to the middle of this many.


class Program:
    """Variables are stack slots, as a front end has them."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines, self.slots, self.names = [], [], 0
        self.total = self.slot(0)
        self.variables = [self.slot(name) for name in ("%a", "%b", "%c")]
        self.counters = []
        for _ in range(2):
            self.loop(depth=0)
        self.lines.append(f"ret i64 {self.load(self.total)}")

    def text(self):
        checked = [
            f"declare {{i64, i1}} @llvm.s{name}.with.overflow.i64(i64, i64)"
            for name in ("add", "sub", "mul")
        ] + ["declare i64 @llvm.umin.i64(i64, i64)"]
        start = "define i64 @f(ptr %memory, i64 %a, i64 %b, i64 %c, i64 %stride, i64 %gap) {"
        failure = ["failed:", f"%so_far = load i64, ptr {self.total}", "ret i64 %so_far", "}"]
        weights = '!0 = !{!"branch_weights", i32 1, i32 99}'
        return "\n".join([*checked, start, *self.slots, *self.lines, *failure, weights])

    def name(self):
        self.names += 1
        return f"n{self.names}"

    def value(self, text):
        name = f"%{self.name()}"
        self.lines.append(f"{name} = {text}")
        return name

    def slot(self, content):
        name = f"%{self.name()}"
        self.slots.append(f"{name} = alloca i64")
        self.store(content, name)
        return name

    def load(self, address):
        return self.value(f"load i64, ptr {address}")

    def store(self, content, address):
        self.lines.append(f"store i64 {content}, ptr {address}")

    def apply(self, operation, left, right):
        return self.value(f"{operation} i64 {left}, {right}")

    def select(self, flag, if_true, if_false):
        return self.value(f"select i1 {flag}, i64 {if_true}, i64 {if_false}")

    def branch(self, flag, weights="", if_true=None):
        onward, other = self.name(), if_true or self.name()
        self.lines += [f"br i1 {flag}, label %{other}, label %{onward}{weights}", f"{onward}:"]
        return other

    def observe(self, value):
        mixed = self.apply("mul", self.load(self.total), 31)
        self.store(self.apply("xor", mixed, value), self.total)

    def leaf(self):
        kind = self.random.random()
        if kind < 0.3:
            return self.random.choice(SMALL if kind < 0.27 else EXTREME)
        use_counter = kind < 0.75 and self.counters
        return self.load(self.random.choice(self.counters if use_counter else self.variables))

    def index(self):
        index = self.load(self.counters[-1])
        for _ in range(self.random.randrange(3)):
            index = self.apply(self.random.choice(["add", "sub", "mul"]), index, self.leaf())
        return index

    def wrapped(self, index):
        from_end = self.apply("add", index, 100)
        return self.select(self.apply("icmp slt", index, 0), from_end, index)

    def floored(self, dividend):
        divisor = self.random.choice([2, 3, 4, 8, -4, 10])
        quotient, rest = (self.apply(each, dividend, divisor) for each in ("sdiv", "srem"))
        differs = self.apply("icmp slt", self.apply("xor", rest, divisor), 0)
        self.observe(self.apply("xor", quotient, rest) if self.random.random() < 0.3 else 0)
        corrects = self.value(f"and i1 {differs}, {self.apply('icmp ne', rest, 0)}")
        plain, step = self.random.choice([(quotient, -1), (rest, divisor)])
        return self.select(corrects, self.apply("add", plain, step), plain)

    def flag(self):
        choose = self.random.choice
        if self.random.random() < 0.15:
            real = self.value(f"{choose(['sitofp', 'uitofp'])} i64 {self.leaf()} to float")
            predicate = choose("ou") + choose(["eq", "ne", "lt", "le", "gt", "ge"])
            return self.value(f"fcmp {predicate} float {real}, {choose([*SMALL, 0.5, 2**32]):.1f}")
        return self.apply(f"icmp {self.random.choice(PREDICATES)}", self.number(1), self.leaf())

    def number(self, depth=2):
        if depth == 0:
            return self.leaf()
        choose, left = self.random.choice, self.number(self.random.randrange(depth))
        match self.random.randrange(9):
            case 0:
                return self.wrapped(left)
            case 1:
                return self.floored(left)
            case 2:
                return self.apply(choose(["shl", "lshr", "ashr"]), left, choose([1, 3, 62, 63]))
            case 3:
                divisor = self.apply("add", self.apply("and", self.leaf(), 15), 1)
                return self.apply(choose(["sdiv", "srem", "udiv", "urem"]), left, divisor)
            case 4:
                narrow = choose(["i8", "i32"])
                part = self.value(f"trunc i64 {left} to {narrow}")
                return self.value(f"{choose(['sext', 'zext'])} {narrow} {part} to i64")
            case 5:
                callee = f"@llvm.s{choose(['add', 'sub', 'mul'])}.with.overflow.i64"
                pair = self.value(f"call {{i64, i1}} {callee}(i64 {left}, i64 {self.leaf()})")
                result, flag = (self.value(f"extractvalue {{i64, i1}} {pair}, {n}") for n in (0, 1))
                return self.select(flag, 5, result)
            case 6:
                test = self.apply(f"icmp {choose(PREDICATES)}", left, choose(SMALL))
                return self.select(test, *self.random.sample([left, self.leaf()], 2))
            case _:
                return self.apply(choose(["add", "sub", "mul", "and", "or"]), left, self.leaf())

    def element(self, index):
        return self.value(f"getelementptr i64, ptr %memory, i64 {self.apply('and', index, 255)}")

    def either(self, *arms):
        join, other = self.name(), self.branch(self.flag())
        for arm, follower in zip(arms, (other, join), strict=True):
            arm()
            self.lines += [f"br label %{join}", f"{follower}:"]

    def statement(self, depth):
        match self.random.randrange(13):
            case 0 if depth < 2:
                self.loop(depth + 1)
            case 1:
                self.store(self.number(), self.random.choice(self.variables))
            case 2:
                self.either(*[lambda: self.observe(self.number())] * 2)
            case 3:
                places = [self.counters[-1], self.random.choice(self.counters)]
                place = lambda: self.element(self.wrapped(self.load(places.pop())))  # noqa: E731
                self.either(*[lambda: self.store(self.leaf(), place())] * 2)
            case 4:
                predicate = self.random.choice(["sge", "uge", "sgt"])
                bound = self.random.choice([12, 40, "%c"])
                fails = self.apply(f"icmp {predicate}", self.wrapped(self.index()), bound)
                self.branch(fails, ", !prof !0", "failed")
            case 5:
                flag = self.apply("icmp sgt", self.random.choice(["%a", "%b", "%c"]), 1)
                self.observe(self.select(flag, self.index(), self.load(self.total)))
            case 6:
                self.observe(self.number())
            case 7:
                clamped = f"call i64 @llvm.umin.i64(i64 {self.index()}, i64 {self.leaf()})"
                self.observe(self.value(clamped))
            case 8:
                chosen = self.random.choice(self.variables)
                fetch = lambda: self.store(self.load(self.element(self.leaf())), chosen)  # noqa: E731
                self.either(fetch, fetch)
            case 9:
                kept = self.random.choice(self.variables)
                flag = self.random.choice([self.flag, lambda: self.apply("icmp sgt", "%a", 1)])()
                self.store(self.select(flag, self.index(), self.load(kept)), kept)
                self.observe(self.load(kept))
            case 10:
                logic = self.random.choice(["and", "and", "or"])
                fails = self.value(f"{logic} i1 {self.flag()}, {self.flag()}")
                self.branch(fails, ", !prof !0", "failed")
            case _:
                self.observe(self.wrapped(self.index()))

    def loop(self, depth):
        """Of at most 15 trips, with an index that may or may not be what ends it."""
        choose = self.random.choice
        is_plain = self.random.random() < 0.2
        trips = self.apply("sub", self.apply("and", self.leaf(), 15), choose([0, 0, 2]))
        trips = self.select(self.apply("icmp sle", trips, 0), 0, trips)
        start = self.apply("and", self.leaf(), 7) if is_plain else self.leaf()
        step = choose([1, 1, 1, -1, -1, 2, -3] + ([] if is_plain else [self.leaf()]))
        index, left = self.slot(start), self.slot(trips)
        end = self.apply("add", start, self.apply("mul", trips, step))
        top = self.name()
        self.lines += [f"br label %{top}", f"{top}:"]
        if step in (1, -1) and self.random.random() < 0.5:
            predicate = choose(["eq", "sge", "uge"] if step == 1 else ["eq", "sle", "ule"])
            done = self.branch(self.apply(f"icmp {predicate}", self.load(index), end))
        else:
            done = self.branch(self.apply("icmp sle", self.load(left), 0))
        self.counters.append(index)
        if is_plain and self.random.random() < 0.4:
            self.store(self.apply("add", self.load(self.total), self.index()), self.total)
        elif is_plain:
            offset = self.apply("mul", self.load(index), choose([8, 8, 4, "%stride"]))
            if self.random.random() < 0.2:
                offset = self.apply("shl", self.apply("mul", self.load(index), "%gap"), 3)
            address = self.value(f"getelementptr i8, ptr %memory, i64 {offset}")
            self.store(choose([0, 0, -1, 1, self.load(index)]), address)
        for _ in range(0 if is_plain else self.random.randint(1, 3)):
            self.statement(depth)
        self.counters.pop()
        self.store(self.apply("add", self.load(index), step), index)
        self.store(self.apply("add nsw", self.load(left), -1), left)
        if self.random.random() < 0.3:
            kept, is_last = choose(self.variables), self.apply("icmp sle", self.load(left), 0)
            self.store(self.select(is_last, self.leaf(), self.load(kept)), kept)
        self.lines += [f"br label %{top}", f"{done}:"]
        if self.random.random() < 0.3:
            self.observe(self.load(index))


def disagreement(seed):
    text = Program(seed).text()
    versions = {level: dropforge.jit(text, opt=level) for level in (0, 2, 3)}
    inputs = random.Random(seed)
    for _ in range(30):
        arguments = [inputs.choice(SMALL * 2 + EXTREME) for _ in range(3)]
        arguments += [inputs.choice([8, 8, 16, -8, 0]), inputs.choice([1, 1, 2, -1, 0])]
        outcomes = set()
        for code in versions.values():
            memory = array.array("q", range(WORDS))
            result = code.f(memory.buffer_info()[0] + WORDS * 4, *arguments)
            outcomes.add((result, memory.tobytes()))
        if len(outcomes) > 1:
            return f"seed {seed} differs on {arguments}"
    return None


@pytest.mark.parametrize("first", range(0, 600, 100))
def test_levels_agree(first):
    assert list(filter(None, map(disagreement, range(first, first + 100)))) == []


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]), int(sys.argv[2]) + 1)
    problems = list(filter(None, map(disagreement, seeds)))
    print(*problems, f"{len(seeds)} compared, {len(problems)} disagreements", sep="\n")
    sys.exit(bool(problems))
