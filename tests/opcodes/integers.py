"""Integer arithmetic, bit fields and atomics, against Python's integers."""

import functools
import itertools
import operator

from operation_cases import INTEGER_PREDICATES, integer_samples, signed

from opcodes.harness import Case, call, statement

WIDTHS = [1, 8, 13, 32, 64, 128, 200]


def truncated_quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def carryless(a, b):
    return functools.reduce(
        operator.xor, (a << at for at in range(b.bit_length()) if b >> at & 1), 0
    )


class Integers:
    """The cases of one width. In a formula, `s` reads an operand as signed."""

    def __init__(self, bits, rng):
        self.bits, self.kind, self.top, self.rng = bits, f"i{bits}", 1 << bits, rng
        self.samples = integer_samples(bits, rng)
        self.counts = sorted({count % bits for count in (0, 1, 7, 31, 32, 63, 64, 65, bits - 1)})
        self.singles = [(a,) for a in self.samples]
        self.pairs = list(itertools.product(self.samples, repeat=2))
        self.shifts = list(itertools.product(self.samples, self.counts))
        self.triples = [(a, rng.choice(self.samples), b) for a, b in self.pairs]

    def s(self, number):
        return signed(number, self.bits)

    def limits(self, letter):
        """How to read an operand, and the range of results, for S or U."""
        return (
            (self.s, -self.top // 2, self.top // 2 - 1) if letter == "S" else (int, 0, self.top - 1)
        )

    def case(self, opcode, ir, rows, formula, results=None, immediate=None, after=""):
        """`ir` is an instruction, `@` and an intrinsic, or nothing."""
        operands, results = [self.kind] * len(rows[0]), results or [self.kind]
        mir = statement(
            opcode, operands, results, after="" if immediate is None else f", {immediate}"
        )
        if ir and ir.startswith("@"):
            ir = call(
                ir[1:], operands, results, after if immediate is None else f", i32 {immediate}"
            )
        elif ir:
            ir = f"%r = {ir} {self.kind} %a, %b"
        return Case(operands, results, rows, mir, ir, formula)

    def plain(self):
        for name in ("add", "sub", "mul", "and", "or", "xor"):
            yield self.case(f"G_{name.upper()}", name, self.pairs, getattr(operator, f"__{name}__"))
        yield self.case("G_SHL", "shl", self.shifts, operator.lshift)
        yield self.case("G_LSHR", "lshr", self.shifts, operator.rshift)
        yield self.case("G_ASHR", "ashr", self.shifts, lambda a, b: self.s(a) >> b)
        yield self.case("G_CLMUL", "@clmul", self.pairs, carryless)
        yield self.case("G_ABS", "@abs", self.singles, lambda a: abs(self.s(a)), after=", i1 false")
        for name in INTEGER_PREDICATES:
            read, test = self.s if name[0] == "s" else int, getattr(operator, name[-2:])
            yield Case(
                [self.kind] * 2,
                ["i1", self.kind],
                self.pairs,
                f"%r:i1 = G_ICMP {name}, %a, %b|%s:{self.kind} = G_SELECT %r, %b, %a",
                expected=lambda a, b, read=read, test=test: (
                    [1, b] if test(read(a), read(b)) else [0, a]
                ),
            )

    def either_sign(self, letter):
        read, low, high = self.limits(letter)
        small, kind, bits = letter.lower(), self.kind, self.bits

        def clamp(number):
            return max(low, min(high, number))

        def case(name, ir, formula, rows=self.pairs, **keywords):
            return self.case(
                f"G_{name.replace('?', letter)}",
                ir and ir.replace("?", small),
                rows,
                lambda *row: formula(*map(read, row)),
                **keywords,
            )

        def checked(number):
            return [number, clamp(number) != number]

        yield case("?MIN", "@?min", min)
        yield case("?MAX", "@?max", max)
        yield case("ABD?", None, lambda a, b: abs(a - b))
        yield case("?AVGFLOOR", None, lambda a, b: a + b >> 1)
        yield case("?AVGCEIL", None, lambda a, b: a + b + 1 >> 1)
        yield case("?MULH", None, lambda a, b: a * b >> bits)
        yield case("?CMP", "@?cmp", lambda a, b: (a > b) - (a < b), results=["i8"])
        yield case("?SHLSAT", "@?shl.sat", lambda a, b: clamp(a << b), self.shifts)
        for name in ("add", "sub", "mul"):
            exact, upper = getattr(operator, name), name.upper()
            yield case(
                f"?{upper}O",
                f"@?{name}.with.overflow",
                lambda a, b, exact=exact: checked(exact(a, b)),
                results=[kind, "i1"],
            )
            if name == "mul":
                continue
            yield case(f"?{upper}SAT", f"@?{name}.sat", lambda a, b, f=exact: clamp(f(a, b)))
            yield Case(
                [kind, kind, "i1"],
                [kind, "i1"],
                [(*pair, carry) for pair in self.pairs for carry in (0, 1)],
                f"%r:{kind}, %s:i1 = G_{letter}{upper}E %a, %b, %c",
                expected=lambda a, b, c, f=exact: checked(f(f(read(a), read(b)), c)),
            )

        def both(a, b):
            return [truncated_quotient(a, b), a - b * truncated_quotient(a, b)]

        valid = [(a, b) for a, b in self.pairs if b and both(read(a), read(b))[0] <= high]
        yield case("?DIV", "?div", truncated_quotient, valid)
        yield case("?REM", "?rem", lambda a, b: both(a, b)[1], valid)
        yield case("?DIVREM", None, both, valid, results=[kind] * 2)

        nonzero = [(a, b) for a, b in self.pairs if b]
        for scale in sorted({0, bits // 2, bits - (letter == "S")}):
            for name, exact, rows in (
                ("mul", lambda a, b, scale=scale: a * b >> scale, self.pairs),
                ("div", lambda a, b, scale=scale: (a << scale) // b, nonzero),
            ):
                fitting = [(a, b) for a, b in rows if low <= exact(read(a), read(b)) <= high]
                opcode, ir = f"?{name.upper()}FIX", f"@?{name}.fix"
                yield case(opcode, ir, exact, fitting, immediate=scale)
                yield case(
                    f"{opcode}SAT",
                    f"{ir}.sat",
                    lambda a, b, exact=exact: clamp(exact(a, b)),
                    rows,
                    immediate=scale,
                )

        def field(a, start, length):
            taken = (a >> start) % (1 << length)
            return signed(taken, length) if letter == "S" else taken

        fields = [(a, at, self.rng.randint(1, bits - at)) for a, at in self.shifts]
        yield self.case(f"G_{letter}BFX", None, fields, field)

    def counting(self):
        bits, s = self.bits, self.s
        for name, count in (
            ("ctlz", lambda a: bits - a.bit_length()),
            ("cttz", lambda a: (a & -a).bit_length() - 1 if a else bits),
        ):
            opcode, ir = f"G_{name.upper()}", f"@{name}"
            yield self.case(opcode, ir, self.singles, count, after=", i1 false")
            yield self.case(f"{opcode}_ZERO_POISON", ir, self.singles[1:], count, after=", i1 true")
        for opcode, ir, formula in (
            ("G_CTLS", None, lambda a: bits - 1 - max(s(a), ~s(a)).bit_length()),
            ("G_CTPOP", "@ctpop", int.bit_count),
            ("G_BITREVERSE", "@bitreverse", lambda a: int(f"{a:0{bits}b}"[::-1], 2)),
        ):
            yield self.case(opcode, ir, self.singles, formula)
        if bits % 16 == 0:
            yield self.case(
                "G_BSWAP",
                "@bswap",
                self.singles,
                lambda a: int.from_bytes(a.to_bytes(bits // 8, "big"), "little"),
            )

        def left(a, b, count):
            return (a << bits | b) << count % bits >> bits

        def right(a, b, count):
            return (a << bits | b) >> count % bits

        yield self.case("G_FSHL", "@fshl", self.triples, left)
        yield self.case("G_FSHR", "@fshr", self.triples, right)
        yield self.case("G_ROTL", None, self.pairs, lambda a, count: left(a, a, count))
        yield self.case("G_ROTR", None, self.pairs, lambda a, count: right(a, a, count))

    def copies(self):
        for opcode in ("COPY", "KILL", "ARITH_FENCE", "G_FREEZE", "G_CONSTANT_FOLD_BARRIER"):
            yield self.case(opcode, None, self.singles, int)
        for opcode in ("COPY_TO_REGCLASS", "COPY_LANEMASK"):
            yield self.case(opcode, None, self.singles, int, immediate=1)
        for opcode in ("G_ASSERT_SEXT", "G_ASSERT_ZEXT"):
            yield self.case(opcode, None, self.singles, int, immediate=self.bits)
        yield self.case("G_ASSERT_ALIGN", None, self.singles, int, immediate=1)
        kind, constant = self.kind, self.samples[-1]
        for opcode in ("IMPLICIT_DEF", "INIT_UNDEF", "G_IMPLICIT_DEF"):
            mir = f"%any:{kind} = {opcode}|%all:{kind} = G_OR %any, %a|%r:{kind} = G_AND %all, %a"
            yield Case([kind], [kind], self.singles, mir, expected=int)
        mir = f"%r:{kind} = G_CONSTANT {kind} {constant:#x}"
        yield Case([], [kind], [()], mir, expected=lambda: constant)
        yield Case([], [kind], [()], f"%r:{kind} = G_VSCALE 3", expected=lambda: 3)
        yield Case([], [kind], [()], None, call("vscale", [], [kind]), lambda: 1)

    def with_narrower(self, other):
        kind, narrow, top = self.kind, f"i{other}", 1 << other
        lows = [(a,) for a in integer_samples(other, self.rng)]

        def case(operands, results, rows, mir, formula):
            return Case(operands, results, rows, mir, expected=formula)

        for opcode, formula in (
            ("G_TRUNC", int),
            ("G_TRUNC_SSAT_S", lambda a: max(-top // 2, min(top // 2 - 1, self.s(a)))),
            ("G_TRUNC_SSAT_U", lambda a: max(0, min(top - 1, self.s(a)))),
            ("G_TRUNC_USAT_U", lambda a: min(top - 1, a)),
        ):
            yield self.case(opcode, None, self.singles, formula, [narrow])
        yield self.case(
            "G_SEXT_INREG", None, self.singles, lambda a: signed(a % top, other), immediate=other
        )
        mir = f"%any:{kind} = G_ANYEXT %a|%r:{narrow} = G_TRUNC %any"
        yield case([narrow], [narrow], lows, mir, int)
        for letter, read in (("Z", int), ("S", lambda a: signed(a, other))):
            yield case([narrow], [kind], lows, f"%r:{kind} = G_{letter}EXT %a", read)
            mir = f"%r:{kind} = G_{letter}EXTLOAD @in, {other}"
            yield case([narrow], [kind], lows, mir, read)
            for is_before, base in ((0, "@in"), (1, "@in - 24")) if other % 8 == 0 else ():
                mir = (
                    f"%r:{kind}, %next:i64 = G_INDEXED_{letter}EXTLOAD {base}, i64 24, "
                    f"{other + is_before}|%s:i64 = G_SUB %next, {base}"
                )
                yield case([narrow], [kind, "i64"], lows, mir, lambda a, read=read: [read(a), 24])
        inserts = [(a, self.rng.choice(lows)[0]) for a in self.samples]
        for at in sorted({0, (self.bits - other) // 2, self.bits - other}):
            for opcode in ("G_EXTRACT", "EXTRACT_SUBREG"):
                yield self.case(opcode, None, self.singles, lambda a, at=at: a >> at, [narrow], at)
            for opcode in ("G_INSERT", "INSERT_SUBREG"):
                mir = f"%r:{kind} = {opcode} %a, %b, {at}"
                yield case(
                    [kind, narrow],
                    [kind],
                    inserts,
                    mir,
                    lambda a, b, at=at: a & ~(top - 1 << at) | b << at,
                )
            mir = f"%r:{kind} = SUBREG_TO_REG %a, {at}"
            yield case([narrow], [kind], lows, mir, lambda a, at=at: a << at)

    def pieces(self):
        kind, whole = self.kind, f"i{self.bits * 3}"

        def merged(*pieces):
            return sum(piece << at * self.bits for at, piece in enumerate(pieces))

        for opcode in ("G_MERGE_VALUES", "REG_SEQUENCE"):
            mir = statement(opcode, [kind] * 3, [whole], "(", ")")
            yield Case([kind] * 3, [whole], self.triples, mir, expected=merged)
        yield Case(
            [whole],
            [kind] * 3,
            [(merged(*row),) for row in self.triples],
            statement("G_UNMERGE_VALUES", [whole], [kind] * 3),
            expected=lambda a: [a, a >> self.bits, a >> self.bits * 2],
        )

    def memory(self):
        kind, s = self.kind, self.s
        for is_before, base in ((0, "@cell"), (1, "@cell - 40")):
            yield Case(
                [kind],
                [kind, "i64"],
                self.singles,
                f"%stored:i64 = G_INDEXED_STORE %a, {base}, i64 40, {is_before}"
                f"|%r:{kind}, %next:i64 = G_INDEXED_LOAD @cell - 8, i64 8, 1"
                "|%s:i64 = G_SUB %stored, %next",
                expected=lambda a, is_before=is_before: [a, 0 if is_before else 40],
            )
        if self.bits not in (8, 32, 64, 128):
            return
        for name, formula in {
            "xchg": lambda _, b: b,
            "add": operator.add,
            "sub": operator.sub,
            "and": operator.and_,
            "nand": lambda a, b: ~(a & b),
            "or": operator.or_,
            "xor": operator.xor,
            "max": lambda a, b: max(s(a), s(b)),
            "min": lambda a, b: min(s(a), s(b)),
            "umax": max,
            "umin": min,
            "uinc_wrap": lambda a, b: 0 if a >= b else a + 1,
            "udec_wrap": lambda a, b: b if a == 0 or a > b else a - 1,
            "usub_cond": lambda a, b: a - b if a >= b else a,
            "usub_sat": lambda a, b: max(0, a - b),
        }.items():
            mir, ir = atomic_update(name, kind, kind)
            yield Case(
                [kind] * 2, [kind] * 2, self.pairs, mir, ir, lambda a, b, f=formula: [a, f(a, b)]
            )
        rows = [(a, b, c) for a, c, b in self.triples]
        for results, opcode in (
            ("", "G_ATOMIC_CMPXCHG"),
            (", %t:i1", "G_ATOMIC_CMPXCHG_WITH_SUCCESS"),
        ):
            yield Case(
                [kind] * 3,
                [kind, kind] + ["i1"] * bool(results),
                rows,
                f"G_STORE %a, @cell|%r:{kind}{results} = {opcode} @cell, %b, %c, seq_cst"
                f"|G_FENCE seq_cst|%s:{kind} = G_LOAD @cell, acquire",
                expected=lambda a, b, c: [a, c if a == b else a, a == b],
            )


def atomic_update(name, kind, ir_kind):
    """Both texts. The results are the old value and the new."""
    return (
        f"G_STORE %a, @cell|%r:{kind} = G_ATOMICRMW_{name.upper()} @cell, %b, seq_cst"
        f"|%s:{kind} = G_LOAD @cell",
        f"store {ir_kind} %a, ptr @cell|%r = atomicrmw {name} ptr @cell, {ir_kind} %b seq_cst"
        f"|%s = load {ir_kind}, ptr @cell",
    )


def cases(bits, rng):
    table = Integers(bits, rng)
    yield from table.plain()
    yield from table.either_sign("U")
    yield from table.either_sign("S")
    yield from table.counting()
    yield from table.copies()
    yield from table.pieces()
    yield from table.memory()
    for other in (1, 8, 24, 64, 72):
        if other < bits:
            yield from table.with_narrower(other)
