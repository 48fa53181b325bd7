"""Building, shuffling, reducing and masking vectors, against Python's lists."""

import functools
import operator

from operation_cases import integer_samples, signed

from opcodes import floats
from opcodes.harness import FLOATS, Case, call, ir_type, pack, shape, size, statement, width

KINDS = ["<4 x i32>", "<3 x i16>", "<16 x i8>", "<2 x i128>", "<5 x i3>", "<4 x f32>", "<2 x f64>"]
ROWS = 40


class Vectors:
    def __init__(self, kind, rng):
        self.kind, self.rng = kind, rng
        self.lanes, self.scalar = shape(kind)
        self.mask, self.double = f"<{self.lanes} x i1>", f"<{self.lanes * 2} x {self.scalar}>"

    def random(self, kind):
        lanes, scalar = shape(kind)
        if scalar in FLOATS:
            samples = floats.samples_of(scalar, self.rng)
        else:
            samples = integer_samples(width(scalar), self.rng)
        return tuple(self.rng.choices(samples, k=lanes)) if lanes else self.rng.choice(samples)

    def case(self, operands, results, mir, ir, formula):
        rows = [tuple(map(self.random, operands)) for _ in range(ROWS)]
        return Case(operands, results, rows, mir, ir, formula)

    def intrinsic(self, name, operands, results, formula, constant=None):
        after = "" if constant is None else f", {constant}"
        mir = statement(f"G_INTRINSIC {name}", operands, results, "(", f"{after})")
        return self.case(operands, results, mir, call(name, operands, results, after), formula)

    def building(self):
        kind, lanes, scalar, double = self.kind, self.lanes, self.scalar, self.double
        pair, bits = f"<2 x {scalar}>", f"i{width(kind)}"
        for opcode, operands, results, formula in (
            ("G_SPLAT_VECTOR %a", [scalar], [kind], lambda a: (a,) * lanes),
            ("G_BUILD_VECTOR (%a, %b)", [scalar] * 2, [pair], lambda *row: row),
            ("G_CONCAT_VECTORS (%a, %b)", [kind] * 2, [double], operator.add),
            ("G_UNMERGE_VALUES %a", [double], [kind] * 2, lambda a: [a[:lanes], a[lanes:]]),
            ("G_BITCAST %a", [kind], [bits], lambda a: pack(kind, a)),
            (f"G_EXTRACT %a, {width(scalar)}", [kind], [scalar], lambda a: a[1]),
        ):
            yield self.case(operands, results, statement(opcode, [], results), None, formula)
        yield self.case(
            [kind, scalar, "i1"],
            [kind, scalar],
            f"%r:{kind} = G_INSERT_VECTOR_ELT %a, %b, %c|%s:{scalar} = G_EXTRACT_VECTOR_ELT %a, %c",
            None,
            lambda a, b, at: [(*a[:at], b, *a[at + 1 :]), a[at]],
        )
        for at in (0, lanes):
            yield self.case(
                [double],
                [kind],
                f"%r:{kind} = G_EXTRACT_SUBVECTOR %a, {at}",
                call("vector.extract", [double], [kind], f", i64 {at}"),
                lambda a, at=at: a[at : at + lanes],
            )
            yield self.case(
                [double, kind],
                [double],
                f"%r:{double} = G_INSERT_SUBVECTOR %a, %b, {at}",
                call("vector.insert", [double, kind], [double], f", i64 {at}"),
                lambda a, b, at=at: a[:at] + b + a[at + lanes :],
            )

    def shuffling(self):
        kind, lanes, double, two = self.kind, self.lanes, self.double, [self.kind] * 2
        order = self.rng.choices(range(lanes * 2), k=lanes * 2)
        indices = ", ".join(f"i32 {index}" for index in order)
        mir = f"%r:{double} = G_SHUFFLE_VECTOR %a, %b ({indices})"
        yield self.case(two, [double], mir, None, lambda a, b: tuple((a + b)[at] for at in order))
        yield self.intrinsic("vector.reverse", [kind], [kind], lambda a: a[::-1])
        for name, distance, first in (
            (".left", 1, 1),
            (".right", 1, lanes - 1),
            ("", 1, 1),
            ("", -lanes, 0),
        ):
            yield self.intrinsic(
                f"vector.splice{name}",
                two,
                [kind],
                lambda a, b, first=first: (a + b)[first : first + lanes],
                f"i32 {distance}",
            )
        yield self.intrinsic(
            "vector.interleave2", two, [double], lambda a, b: sum(zip(a, b, strict=True), ())
        )
        yield self.intrinsic("vector.deinterleave2", [double], two, lambda a: [a[::2], a[1::2]])
        operands = [kind, self.mask, kind]
        mir = statement("G_VECTOR_COMPRESS", operands, [kind])
        ir = call("experimental.vector.compress", operands, [kind])
        yield self.case(operands, [kind], mir, ir, compressed)

    def masked(self):
        kind, lanes, mask, name = self.kind, self.lanes, self.mask, ir_type(self.kind)
        operands, addresses = [kind, mask, kind], f"<{lanes} x i64>"
        # Gathers and scatters go through @cell backwards, and their idle lanes point nowhere.
        steps = [size(self.scalar) * lane for lane in reversed(range(lanes))]
        mir_pointers = (
            f"%all:{addresses} = G_BUILD_VECTOR ({', '.join(f'@cell + {at}' for at in steps)})"
            f"|%p:{addresses} = G_SELECT %b, %all, {addresses} 0|"
        )
        offsets = ", ".join(f"i64 {at}" for at in steps)
        ir_pointers = (
            f"%all = getelementptr i8, ptr @cell, {addresses} <{offsets}>"
            f"|%p = select {mask} %b, <{lanes} x ptr> %all, <{lanes} x ptr> zeroinitializer|"
        )
        for access, formula in (
            ("load", blended),
            ("expandload", expanded),
            ("gather", lambda a, b, c: blended(a[::-1], b, c)),
            ("store", blended),
            ("compressstore", compressed),
            ("scatter", lambda a, b, c: blended(a[::-1], b[::-1], c)),
        ):
            scatters = access in ("gather", "scatter")
            place, typed = ("%p", f"<{lanes} x ptr> %p") if scatters else ("@cell", "ptr @cell")
            callee = f"@llvm.masked.{access}.v{lanes}{self.scalar}"
            opcode = f"G_INTRINSIC_W_SIDE_EFFECTS masked.{access}"
            # The second spelling is LLVM 21's.
            for alignment in [""] + [", i32 1"] * (len(access) < 8):
                if access in ("load", "expandload", "gather"):
                    mir = f"G_STORE %a, @cell|%r:{kind} = {opcode} ({place}, %b, %c)"
                    ir = f"store {name} %a, ptr @cell|%r = call {name} {callee}"
                    ir += f"({typed}{alignment}, {mask} %b, {name} %c)"
                else:
                    mir = f"G_STORE %c, @cell|{opcode} (%a, {place}, %b)|%r:{kind} = G_LOAD @cell"
                    ir = f"store {name} %c, ptr @cell|call void {callee}"
                    ir += f"({name} %a, {typed}{alignment}, {mask} %b)|%r = load {name}, ptr @cell"
                mir, ir = mir_pointers * scatters + mir, ir_pointers * scatters + ir
                yield self.case(operands, [kind], mir, ir, formula)

    def of_integers(self):
        kind, lanes, scalar, bits = self.kind, self.lanes, self.scalar, width(self.scalar)
        for name, step in {
            **{
                name: getattr(operator, f"__{name}__")
                for name in ("add", "mul", "and", "or", "xor")
            },
            "umax": max,
            "umin": min,
            "smax": functools.partial(max, key=lambda lane: signed(lane, bits)),
            "smin": functools.partial(min, key=lambda lane: signed(lane, bits)),
        }.items():
            mir = statement(f"G_VECREDUCE_{name.upper()}", [kind], [scalar])
            ir = call(f"vector.reduce.{name}", [kind], [scalar])
            yield self.case([kind], [scalar], mir, ir, functools.partial(functools.reduce, step))
        mir = f"%r:{kind} = G_STEP_VECTOR -3"
        yield self.case([], [kind], mir, None, lambda: tuple(range(0, -3 * lanes, -3)))
        yield self.case([], [kind], None, call("stepvector", [], [kind]), lambda: range(lanes))
        mir = f"%r:<2 x {scalar}> = G_BUILD_VECTOR_TRUNC (%a, %b)"
        yield self.case([f"i{bits + 8}"] * 2, [f"<2 x {scalar}>"], mir, None, lambda *row: row)
        yield self.case(
            [kind] * 2,
            [kind],
            f"%r:{kind} = G_UMULFIXSAT %a, %b, 2",
            call("umul.fix.sat", [kind] * 2, [kind], ", i32 2"),
            lambda a, b: tuple(min(x * y >> 2, 2**bits - 1) for x, y in zip(a, b, strict=True)),
        )
        active = self.intrinsic(
            "get.active.lane.mask",
            [scalar] * 2,
            [self.mask],
            lambda a, b: tuple(a + lane < b for lane in range(lanes)),
        )
        active.mir = active.mir.replace("G_INTRINSIC", "G_INTRINSIC_CONVERGENT")
        yield active
        first = self.intrinsic(
            "experimental.cttz.elts", [self.mask], ["i32"], lambda a: (*a, 1).index(1), "i1 0"
        )
        first.mir = first.mir.replace("G_INTRINSIC", "G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS")
        yield first

    def of_floats(self):
        """LLVM is the reference."""
        kind, scalar = self.kind, self.scalar
        for name, neutral in (("fadd", "-0.0"), ("fmul", "1.0")):
            mir = statement(f"G_VECREDUCE_SEQ_{name.upper()}", [scalar, kind], [scalar])
            ir = call(f"vector.reduce.{name}", [scalar, kind], [scalar])
            yield self.case([scalar, kind], [scalar], mir, ir, None)
            mir = f"%r:{scalar} = G_VECREDUCE_{name.upper()} %b"
            case = self.case([scalar, kind], [scalar], mir, ir.replace("%a", neutral), None)
            # The order is free, so these lanes give one result in any.
            exact = [floats.encode(scalar, number) for number in (-3, 0.5, 2, 7, -0.0)]
            case.rows = [(a, tuple(self.rng.choices(exact, k=self.lanes))) for a, _ in case.rows]
            yield case
        for name in ("fmax", "fmin", "fmaximum", "fminimum"):
            mir = statement(f"G_VECREDUCE_{name.upper()}", [kind], [scalar])
            case = self.case(
                [kind], [scalar], mir, call(f"vector.reduce.{name}", [kind], [scalar]), None
            )
            if name in ("fmax", "fmin"):  # Which of two zeros these give is not settled.
                case.rows = [row for row in case.rows if 0 not in row[0]]
            yield case
        for name, result, after in (
            ("fdiv", kind, floats.STRICT),
            ("fcmps", self.mask, ', metadata !"olt", metadata !"fpexcept.strict"'),
        ):
            before = "olt, " * (name == "fcmps")
            mir = statement(f"G_STRICT_{name.upper()}", [kind] * 2, [result], before)
            ir = call(f"experimental.constrained.{name}", [kind] * 2, [result], after) + " strictfp"
            case = self.case([kind] * 2, [result], mir, ir, None)
            case.checks_exceptions = True
            yield case


def blended(chosen, mask, others):
    return tuple(a if is_on else c for a, is_on, c in zip(chosen, mask, others, strict=True))


def compressed(source, mask, others):
    chosen = tuple(lane for lane, is_on in zip(source, mask, strict=True) if is_on)
    return chosen + others[len(chosen) :]


def expanded(source, mask, others):
    return blended([source[sum(mask[:lane])] for lane in range(len(mask))], mask, others)


def cases(kind, rng):
    table = Vectors(kind, rng)
    yield from table.building()
    yield from table.shuffling()
    if width(table.scalar) % 8 == 0:
        yield from table.masked()
    yield from table.of_floats() if table.scalar in FLOATS else table.of_integers()
