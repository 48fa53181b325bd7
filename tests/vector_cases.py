"""Every vector operation at many shapes, as modules for vectors/driver.c.

A case computes %r from the vectors %a, %b and %c. In its text, V is their type, M the mask of as
many lanes, and `splat(n)` a constant of type V.
"""

import random
import re

from operation_cases import FLOAT_PREDICATES, INTEGER_PREDICATES

BITS = {"i8": 8, "i16": 16, "i32": 32, "i64": 64, "half": 16, "float": 32, "double": 64}
INTEGERS = [lane for lane in BITS if lane.startswith("i")]
FLOATS = [lane for lane in BITS if lane not in INTEGERS]


def counts(lane):
    """Part of a register, whole ones of both sizes, several, and several with a remainder."""
    per_half = 128 // BITS[lane]
    return sorted(
        {2, 3, max(per_half // 2, 2), per_half, per_half * 2, per_half * 4, per_half * 3 + 1}
    )


class Shape:
    def __init__(self, lane, count, rng):
        self.lane, self.count, self.rng, self.bits = lane, count, rng, BITS[lane]
        self.kind, self.mask = self.of(lane), self.of("i1")
        self.less = "icmp slt" if lane in INTEGERS else "fcmp olt"

    def of(self, lane, count=None):
        return f"<{count or self.count} x {lane}>"

    def mangled(self, lane=None):
        lane = lane or self.lane
        return f"v{self.count}{lane if lane.startswith('i') else f'f{BITS[lane]}'}"

    def call(self, name, *operands, extra=""):
        listed = ", ".join(f"V {operand}" for operand in operands)
        return f"call V @llvm.{name}.{self.mangled()}({listed}{extra})"

    def shown(self, mask):
        """A mask's bits have no settled padding in memory."""
        return f"%m = {mask}|%r = sext M %m to {self.of('i8')}", self.of("i8")

    def splat_of(self, scalar):
        return (
            f"%one = insertelement V poison, {self.lane} {scalar}, i32 0"
            f"|%all = shufflevector V %one, V poison, {self.of('i32')} zeroinitializer"
        )

    def arithmetic(self):
        bits, top = self.bits, 1 << self.bits - 1
        for opcode in ("add", "sub", "mul", "and", "or", "xor"):
            yield opcode, f"%r = {opcode} V %a, %b"
        for number in (3, -1, top - 1):
            yield f"mul.{number}", f"%r = mul V %a, splat({number})"
        low = (1 << bits // 2) - 1
        yield (
            "mul.halves",
            f"%x = and V %a, splat({low})|%y = lshr V %b, splat({bits // 2})|%r = mul V %x, %y",
        )
        yield "andn", "%x = xor V %a, splat(-1)|%r = and V %b, %x"
        for opcode in ("shl", "lshr", "ashr"):
            within = f"%n = and V %b, splat({bits - 1})"
            yield opcode, f"{within}|%r = {opcode} V %a, %n"
            first = f"{within}|%e = extractelement V %n, i32 0|{self.splat_of('%e')}"
            yield f"{opcode}.uniform", f"{first}|%r = {opcode} V %a, %all"
            for count in (1, 5, bits - 1):
                yield f"{opcode}.{count}", f"%r = {opcode} V %a, splat({count})"
        for opcode in ("udiv", "sdiv", "urem", "srem"):
            yield opcode, f"%h = lshr V %b, splat(1)|%n = or V %h, splat(1)|%r = {opcode} V %a, %n"
            for number in (4, 7, 10, 127, -3, -top):
                yield f"{opcode}.{number}", f"%r = {opcode} V %a, splat({number})"
        for name in (
            "smin",
            "smax",
            "umin",
            "umax",
            "sadd.sat",
            "uadd.sat",
            "ssub.sat",
            "usub.sat",
        ):
            yield name, f"%r = {self.call(name, '%a', '%b')}"
        for name in ("abs", "ctlz", "cttz"):
            yield name, f"%r = {self.call(name, '%a', extra=', i1 false')}"
        for name in ("ctpop", "bitreverse", "bswap")[: 2 if bits == 8 else 3]:
            yield name, f"%r = {self.call(name, '%a')}"
        for name in ("fshl", "fshr"):
            for low in ("%a", "%b"):
                for amount in ("%c", "splat(3)", f"splat({bits})"):
                    yield f"{name}.{low}.{amount[-2]}", f"%r = {self.call(name, '%a', low, amount)}"
        for name in ("sadd", "uadd", "ssub", "usub", "umul"):
            both = f"%p = call {{V, M}} @llvm.{name}.with.overflow.{self.mangled()}(V %a, V %b)"
            parts = "%s = extractvalue {V, M} %p, 0|%m = extractvalue {V, M} %p, 1"
            yield f"{name}.overflow", f"{both}|{parts}|%r = select M %m, V %c, V %s"
        for name in ("add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"):
            reduce = f"@llvm.vector.reduce.{name}.{self.mangled()}"
            yield f"reduce.{name}", f"%r = call {self.lane} {reduce}(V %a)", self.lane
        for predicate in INTEGER_PREDICATES:
            yield predicate, *self.shown(f"icmp {predicate} V %a, %b")
            yield (
                f"{predicate}.select",
                f"%m = icmp {predicate} V %a, splat(2)|%r = select M %m, V %b, V %c",
            )

    def integer_conversions(self):
        yield "trunc.i1", *self.shown("trunc V %a to M")
        for other in BITS:
            if other in FLOATS:
                casts = ["sitofp", "uitofp"]
            else:
                casts = (
                    ["zext", "sext"]
                    if BITS[other] > self.bits
                    else ["trunc"] * (other != self.lane)
                )
            for cast in casts:
                yield f"{cast}.{other}", f"%r = {cast} V %a to {self.of(other)}", self.of(other)
        wide = self.of("i64")
        for cast in ("zext", "sext") if self.bits < 64 else ():
            both = f"%x = {cast} V %a to {wide}|%y = {cast} V %b to {wide}"
            yield f"mul.{cast}", f"{both}|%r = mul {wide} %x, %y", wide
        whole = f"i{self.bits * self.count}"
        yield (
            "bitcast",
            f"%x = bitcast V %a to {whole}|%y = add {whole} %x, 77|%r = bitcast {whole} %y to V",
        )

    def floating(self):
        for opcode in ("fadd", "fsub", "fmul", "fdiv"):
            yield opcode, f"%r = {opcode} V %a, %b"
        yield "fneg", "%r = fneg V %a"
        for name in ("sqrt", "fabs", "floor", "ceil", "trunc", "rint", "round"):
            yield name, f"%r = {self.call(name, '%a')}"
        yield "copysign", f"%r = {self.call('copysign', '%a', '%b')}"
        if self.lane != "half":  # Random bits include signalling NaNs.
            for name in ("minimum", "maximum"):
                yield name, f"%r = {self.call(name, '%a', '%b')}"
            for name in ("minnum", "maxnum"):  # Which of two zeros these give is not settled.
                yield name, f"%x = {self.call(name, '%a', '%b')}|%r = fadd V %x, splat(1.0)"
            negated = "%x = fneg V %a|%z = fneg V %c"
            for a, c in (("%a", "%c"), ("%x", "%c"), ("%a", "%z"), ("%x", "%z")):
                yield f"fma.{a}.{c}", f"{negated}|%r = {self.call('fma', a, '%b', c)}"
            exact = f"%x = bitcast V %a to {self.of(f'i{self.bits}')}"
            exact += f"|%y = trunc {self.of(f'i{self.bits}')} %x to {self.of('i8')}"
            exact += f"|%z = sitofp {self.of('i8')} %y to V"
            reduce = f"call reassoc {self.lane} @llvm.vector.reduce.fadd.{self.mangled()}"
            yield "reduce.fadd", f"{exact}|%r = {reduce}({self.lane} 2.0, V %z)", self.lane
        for predicate in FLOAT_PREDICATES:
            yield predicate, *self.shown(f"fcmp {predicate} V %a, %b")
        for other in FLOATS:
            if other != self.lane:
                cast = "fpext" if BITS[other] > self.bits else "fptrunc"
                yield f"{cast}.{other}", f"%r = {cast} V %a to {self.of(other)}", self.of(other)
        for other in INTEGERS:
            for cast in ("fptosi", "fptoui"):
                result = self.of(other)
                name = f"@llvm.{cast}.sat.{self.mangled(other)}.{self.mangled()}"
                yield f"{cast}.{other}", f"%r = call {result} {name}(V %a)", result

    def masks(self):
        two = f"%p = {self.less} V %a, %b|%q = {self.less} V %b, %c"
        number, numbers = f"i{self.count}", self.of("i16")
        for opcode in ("and", "or", "xor"):
            yield f"mask.{opcode}", f"{two}|%m = {opcode} M %p, %q|%r = select M %m, V %a, V %c"
        other = f"{two}|%w = zext M %q to {numbers}|%n = icmp eq {numbers} %w, zeroinitializer"
        yield (
            "mask.widths",
            f"{other}|%m = select M %p, M %n, M %q|%r = select M %m, V zeroinitializer, V %c",
        )
        yield (
            "mask.bits",
            f"{two}|%n = bitcast M %p to {number}|%r = zext {number} %n to i128",
            "i128",
        )
        back = (
            f"%n = bitcast M %p to {number}|%k = mul {number} %n, -1|%m = bitcast {number} %k to M"
        )
        if self.count <= 16 or self.count % 8 == 0:  # LLVM 22 gets the others wrong.
            yield "mask.from.bits", f"{two}|{back}|%r = select M %m, V %a, V zeroinitializer"
        for name in ("and", "or"):
            reduced = f"%t = call i1 @llvm.vector.reduce.{name}.v{self.count}i1(M %p)"
            yield f"mask.reduce.{name}", f"{two}|{reduced}|%r = select i1 %t, V %a, V %b"
        moved = "%t = extractelement M %q, i32 1|%m = insertelement M %p, i1 %t, i32 0"
        yield "mask.lanes", f"{two}|{moved}|%r = select M %m, V %a, V %b"
        indices = self.indices(self.rng.choices(range(self.count * 2), k=self.count))
        yield (
            "mask.shuffle",
            f"{two}|%m = shufflevector M %p, M %q, {indices}|%r = select M %m, V %a, V %b",
        )
        joined = "br i1 %t, label %then, label %end|then:|br label %end|end:"
        phis = (
            "%m = phi M [%p, %entry], [%q, %then]|%v = phi V [%a, %entry], [zeroinitializer, %then]"
        )
        yield (
            "phi",
            f"{two}|%t = extractelement M %q, i32 0|{joined}|{phis}|%r = select M %m, V %v, V %c",
        )
        suffix = f"{self.mangled()}.p0"
        yield "masked.load", f"{two}|%r = call V @llvm.masked.load.{suffix}(ptr %pc, M %p, V %a)"
        stored = f"call void @llvm.masked.store.{suffix}(V %a, ptr %pc, M %p)"
        yield "masked.store", f"{two}|{stored}|%r = load V, ptr %pc, align 1"

    def indices(self, numbers):
        listed = ", ".join("i32 poison" if each is None else f"i32 {each}" for each in numbers)
        return f"{self.of('i32', len(numbers))} <{listed}>"

    def patterns(self):
        count, rng = self.count, self.rng
        lanes, half = range(count), max(128 // self.bits, 2)
        yield from ([lane] * count for lane in (0, count - 1))
        yield from (range(start, count * 2, 2) for start in (0, 1))
        yield from (range(start, start + count) for start in (1, count // 2, count - 1))
        yield from (
            range(count * 2),
            lanes[::-1],
            lanes[count // 2 :],
            range(count * 2)[::3] or lanes,
        )
        yield [lane // 2 + lane % 2 * count for lane in range(count * 2)]
        yield [lane // 2 for lane in lanes]
        yield [lane + count * rng.randrange(2) for lane in lanes]
        for sources in (1, 2):
            for group in (1, 2, 4):
                runs = [rng.randrange(0, count * sources, group) for _ in lanes]
                yield [(runs[lane // group] + lane % group) % (count * 2) for lane in lanes]
                order = [
                    rng.randrange(0, half, group) + count * rng.randrange(sources)
                    for _ in range(half)
                ]
                yield [
                    (lane // half * half + order[lane % half // group] + lane % group) % (count * 2)
                    for lane in lanes
                ]
            yield rng.choices(range(count * sources), k=rng.randrange(2, 33))

    def moves(self):
        for number, pattern in enumerate(map(list, self.patterns())):
            size = len(pattern)
            result = self.of(self.lane, size)
            yield (
                f"shuffle.{number}",
                f"%r = shufflevector V %a, V %b, {self.indices(pattern)}",
                result,
            )
            # Undefined lanes let more instructions match. A second shuffle replaces them.
            holes = [None if self.rng.random() < 0.5 else each for each in pattern]
            kept = [size if each is None else lane for lane, each in enumerate(holes)]
            first = f"%s = shufflevector V %a, V %b, {self.indices(holes)}"
            second = f"shufflevector {result} %s, {result} zeroinitializer, {self.indices(kept)}"
            yield f"shuffle.{number}.holes", f"{first}|%r = {second}", result
        computed = f"%m = {self.less} V %b, %c|%v = select M %m, V %a, V %b"
        for number in range(4):
            source, place = (self.rng.randrange(self.count) for _ in range(2))
            taken = f"%e = extractelement V {'%v' if number else '%a'}, i32 {source}"
            base = "zeroinitializer" if number == 1 else "%c"
            yield (
                f"move.{number}",
                f"{computed}|{taken}|%r = insertelement V {base}, {self.lane} %e,"
                f" i32 {place * (number != 1)}",
            )
        index = f"%byte = load i8, ptr %pc|%i = urem i8 %byte, {self.count}"
        index += "|%e = extractelement V %a, i8 %i"
        yield "move.variable", f"{index}|%r = insertelement V %b, {self.lane} %e, i8 %i"
        yield (
            "splat",
            f"%e = load {self.lane}, ptr %pb, align 1|{self.splat_of('%e')}|%r = freeze V %all",
        )
        steps = [
            f"%e{lane} = extractelement V %v, i32 {(lane * 5 + 1) % self.count}"
            f"|%s{lane} = insertelement"
            f" V {f'%s{lane - 1}' if lane else 'poison'}, {self.lane} %e{lane}, i32 {lane}"
            for lane in range(self.count)
        ]
        yield "build", f"{computed}|{'|'.join(steps)}|%r = freeze V %s{self.count - 1}"

    def pressure(self):
        """More values than registers, alive across a call and around a loop."""
        add, many = "add" if self.lane in INTEGERS else "fadd", range(20)
        made = [f"%v{at} = {add} V {f'%v{at - 1}' if at else '%a'}, %b" for at in many]
        turned = [
            f"%w{at} = phi V [%v{at}, %entry], [%w{(at + 1) % len(many)}, %loop]" for at in many
        ]
        loop = "%i = phi i32 [0, %entry], [%next, %loop]|%next = add i32 %i, 1"
        loop += "|%more = icmp ult i32 %i, 2"
        summed = [
            f"%t{at} = {add} V {f'%t{at - 1}' if at else '%c'}, %w{at}" for at in many[::-1][::-1]
        ]
        steps = [*made, "call i32 @getpid()|br label %loop|loop:", *turned, loop]
        steps += ["br i1 %more, label %loop, label %end|end:", *summed, f"%r = {add} V %t19, %w3"]
        yield "pressure", "|".join(steps)

    def cases(self):
        own = (
            [self.arithmetic(), self.integer_conversions()]
            if self.lane in INTEGERS
            else [self.floating()]
        )
        for group in (*own, self.masks(), self.moves(), self.pressure()):
            yield from ((name, body, *rest, self.kind)[:3] for name, body, *rest in group)

    def function(self, symbol, body, result):
        loads = "".join(f"%{name} = load V, ptr %p{name}, align 1|" for name in "abc")
        text = f"entry:|{loads}{body}|store {result} %r, ptr %out, align 1|ret void"
        text = re.sub(r"splat\((.*?)\)", rf"splat ({self.lane} \1)", text)
        text = re.sub(r"\bM\b", self.mask, re.sub(r"\bV\b", self.kind, text))
        return f"define void @{symbol}(ptr %pa, ptr %pb, ptr %pc, ptr %out) {{|{text}|}}".replace(
            "|", "\n"
        )


def with_table(parts, rows):
    """Each row is a name, a function, and the numbers of driver.c's `struct Case`."""
    kind = "{ptr, ptr, i32, i32, i32, i32}"
    entries = []
    for number, (name, symbol, *sizes) in enumerate(rows):
        parts.append(f'@name{number} = private constant [{len(name) + 1} x i8] c"{name}\\00"')
        entries.append(
            f"{kind} {{ptr @name{number}, ptr @{symbol},"
            f" {', '.join(f'i32 {each}' for each in sizes)}}}"
        )
    entries.append(f"{kind} zeroinitializer")
    return "\n".join(
        [*parts, f"@cases = constant [{len(entries)} x {kind}] [{', '.join(entries)}]\n"]
    )


def program(lane, seed=0):
    rng = random.Random(f"{lane} {seed}")
    parts, rows = ["declare i32 @getpid()"], []
    for count in counts(lane):
        shape = Shape(lane, count, rng)
        for name, body, result in shape.cases():
            symbol = f"f{len(rows)}"
            parts.append(shape.function(symbol, body, result))
            real = next((BITS[each] // 8 for each in FLOATS if each in result), 0)
            size = BITS[lane] // 8
            rows.append(
                (f"{symbol}:{count}:{name}", symbol, count * size, size, int(lane in FLOATS), real)
            )
    return with_table(parts, rows)


def calls(kinds):
    """Two modules: functions that pass each vector to the other's, and those that give one back."""
    callers, callees, rows = [], [], []
    for number, (count, lane) in enumerate(kinds):
        kind = f"<{count} x {lane}>"
        stored = kind if lane in BITS else f"<{count} x i8>"
        narrow, widen = ("bitcast", "bitcast") if lane in BITS else ("trunc", "zext")
        parameters = ", ".join(f"{kind} %v{at}" for at in range(10))
        callees.append(
            f"define {kind} @callee{number}({parameters}, i32 %which) {{"
            "|%first = trunc i32 %which to i1"
            f"|%r = select i1 %first, {kind} %v1, {kind} %v9|ret {kind} %r|}}"
        )
        arguments = ", ".join(f"{kind} %{'cacccccccb'[at]}" for at in range(10))
        loads = "".join(
            f"|%{name}0 = load {stored}, ptr %p{name}, align 1"
            f"|%{name} = {narrow} {stored} %{name}0 to {kind}"
            for name in "abc"
        )
        callers.append(
            f"declare {kind} @callee{number}({parameters}, i32)"
            f"|define void @caller{number}(ptr %pa, ptr %pb, ptr %pc, ptr %out) {{{loads}"
            f"|%byte = load i8, ptr %pc|%which = zext i8 %byte to i32"
            f"|%r = call {kind} @callee{number}({arguments}, i32 %which)"
            f"|%s = {widen} {kind} %r to {stored}|store {stored} %s, ptr %out, align 1|ret void|}}"
        )
        rows.append((f"{count}x{lane}", f"caller{number}", count * BITS.get(lane, 8) // 8, 1, 0, 0))
    return (text.replace("|", "\n") for text in (with_table(callers, rows), "\n".join(callees)))
