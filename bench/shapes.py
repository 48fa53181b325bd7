"""Modules that grow in one respect, for finding costs that grow faster than the input.

Each function takes a count and yields the lines of a module whose length is proportional to it.
"""

from collections.abc import Callable, Iterable, Iterator

Lines = Iterator[str]


def function(*parts: Iterable[str], result: str = "%x") -> Lines:
    """The parts run from the entry block to the returning one."""
    yield "declare i32 @outside(ptr, i32)"
    yield "define i32 @f(ptr %p, i32 %x) {\nentry:"
    for part in parts:
        yield from part
    yield f"ret i32 {result}\n}}"


def test(name: str, taken: str, other: str) -> str:
    """A branch that nothing can decide."""
    return (
        f"%{name}.v = load volatile i32, ptr %p\n%{name}.c = icmp eq i32 %{name}.v, %x\n"
        f"br i1 %{name}.c, label %{taken}, label %{other}"
    )


def call(argument: object, pointer: str = "%p") -> str:
    return f"call i32 @outside(ptr {pointer}, i32 {argument})"


def total(values: Iterable[str]) -> Lines:
    """Leaves their sum in %total."""
    last = "0"
    for index, value in enumerate(values):
        yield f"%t{index} = add i32 {last}, {value}"
        last = f"%t{index}"
    yield f"%total = xor i32 {last}, %x"


def diamonds(count: int) -> Lines:
    steps = (
        f"{test(f'b{n}', f'a{n}', f'j{n}')}\na{n}:\n{call(n)}\nbr label %j{n}\nj{n}:"
        for n in range(count)
    )
    return function(steps)


def early_exits(count: int) -> Lines:
    steps = (f"{test(f'b{n}', 'done', f'b{n}')}\nb{n}:" for n in range(count))
    inputs = "".join(f", [%b{n + 1}.v, %b{n}]" for n in range(count - 1))
    end = f"br label %done\ndone:\n%r = phi i32 [0, %entry], [1, %b{count - 1}]{inputs}"
    return function(steps, [end], result="%r")


def nested_branches(count: int) -> Lines:
    down = (f"{test(f'b{n}', f'b{n}', f'j{n}')}\nb{n}:" for n in range(count))
    up = (f"{call(n)}\nbr label %j{n}\nj{n}:" for n in reversed(range(count)))
    return function(down, up)


def counted_loops(count: int) -> Lines:
    loops = (
        f"store i32 0, ptr %i\nbr label %h{n}\nh{n}:\n%k{n} = load i32, ptr %i\n"
        f"%c{n} = icmp slt i32 %k{n}, %x\nbr i1 %c{n}, label %b{n}, label %d{n}\nb{n}:\n"
        f"%q{n} = getelementptr [3 x i32], ptr %p, i32 %k{n}\nstore i32 {n}, ptr %q{n}\n"
        f"%n{n} = add nsw i32 %k{n}, 1\nstore i32 %n{n}, ptr %i\nbr label %h{n}\nd{n}:"
        for n in range(count)
    )
    return function(["%i = alloca i32"], loops)


def nested_loops(count: int) -> Lines:
    down = (f"br label %h{n}\nh{n}:\n{call(n)}" for n in range(count))
    up = (f"{test(f'b{n}', f'h{n}', f'd{n}')}\nd{n}:" for n in reversed(range(count)))
    return function(down, up)


def nested_loops_with_slot(count: int) -> Lines:
    down = (
        f"br label %h{n}\nh{n}:\n%o{n} = load i32, ptr %s\n"
        f"%w{n} = {call(f'%o{n}')}\nstore i32 %w{n}, ptr %s"
        for n in range(count)
    )
    up = (f"{test(f'b{n}', f'h{n}', f'd{n}')}\nd{n}:" for n in reversed(range(count)))
    return function(["%s = alloca i32\nstore i32 0, ptr %s"], down, up)


def irreducible(count: int) -> Lines:
    steps = (
        f"b{n}:\n{test(f'b{n}', f'b{n + 1}', f'b{(n * 7919 + 1) % count}')}" for n in range(count)
    )
    return function(["br label %b0"], steps, [f"b{count}:"])


def rotating_phis(count: int) -> Lines:
    phis = (f"%v{n} = phi i32 [{n}, %entry], [%v{(n + 1) % count}, %loop]" for n in range(count))
    end = f"{test('b', 'loop', 'done')}\ndone:"
    return function(["br label %loop\nloop:"], phis, [end], result="%v0")


def chained_phis(count: int) -> Lines:
    steps = (
        f"{test(f'b{n}', f'a{n}', f'j{n + 1}')}\na{n}:\n%w{n} = {call(f'%v{n}')}\n"
        f"br label %j{n + 1}\nj{n + 1}:\n%v{n + 1} = phi i32 [%v{n}, %j{n}], [%w{n}, %a{n}]"
        for n in range(count)
    )
    return function(["%v0 = add i32 %x, 1\nbr label %j0\nj0:"], steps, result=f"%v{count}")


def live_values(count: int) -> Lines:
    values = (f"%v{n} = {call(n)}" for n in range(count))
    return function(values, total(f"%v{n}" for n in range(count)), result="%total")


def live_across_blocks(count: int) -> Lines:
    steps = (
        f"%v{n} = {call(n)}\n{test(f'b{n}', f'a{n}', f'j{n}')}\n"
        f"a{n}:\n{call(n)}\nbr label %j{n}\nj{n}:"
        for n in range(count)
    )
    return function(steps, total(f"%v{n}" for n in range(count)), result="%total")


def switch(subject: str, cases: Iterable[tuple[int, str]]) -> str:
    listed = "\n".join(f"i32 {value}, label %{target}" for value, target in cases)
    return f"switch i32 {subject}, label %done [\n{listed}]"


def switch_to_phi(count: int, spacing: int = 1) -> Lines:
    arms = (f"c{n}:\nbr label %done" for n in range(count))
    inputs = "".join(f", [{n * n % 1009}, %c{n}]" for n in range(count))
    start = switch("%x", ((n * spacing, f"c{n}") for n in range(count)))
    return function([start], arms, [f"done:\n%r = phi i32 [0, %entry]{inputs}"], result="%r")


def sparse_switch(count: int) -> Lines:
    return switch_to_phi(count, spacing=1009)


def falling_switch(count: int) -> Lines:
    start = switch("%x", ((n, f"c{n}") for n in range(count)))
    arms = (f"c{n}:\n{call(n)}\nbr label %c{n + 1}" for n in range(count))
    return function([start], arms, [f"c{count}:\nbr label %done\ndone:"])


def interpreter(count: int) -> Lines:
    start = "%s = alloca i32\nstore i32 %x, ptr %s\nbr label %next\nnext:\n%op = load i32, ptr %p"
    dispatch = switch("%op", ((n, f"c{n}") for n in range(count)))
    arms = (
        f"c{n}:\n%o{n} = load i32, ptr %s\n%w{n} = {call(f'%o{n}')}\n"
        f"store i32 %w{n}, ptr %s\nbr label %next"
        for n in range(count)
    )
    return function([start, dispatch], arms, ["done:"])


def slots(count: int) -> Lines:
    return (f"%s{n} = alloca i32" for n in range(count))


def promoted_slots(count: int) -> Lines:
    steps = (
        f"store i32 %x, ptr %s{n}\n{test(f'b{n}', f'a{n}', f'j{n}')}\na{n}:\n%w{n} = {call(n)}\n"
        f"store i32 %w{n}, ptr %s{n}\nbr label %j{n}\nj{n}:\n%v{n} = load i32, ptr %s{n}\n"
        + call(f"%v{n}")
        for n in range(count)
    )
    return function(slots(count), steps)


def slots_in_nested_branches(count: int) -> Lines:
    down = (
        f"{test(f'b{n}', f'b{n}', f'j{n}')}\nb{n}:\nstore i32 %b{n}.v, ptr %s{n}\n"
        f"{test(f'e{n}', f'a{n}', f'e{n}')}\na{n}:\nstore i32 {n}, ptr %s{n}\nbr label %e{n}\n"
        f"e{n}:\n%v{n} = load i32, ptr %s{n}\n{call(f'%v{n}')}"
        for n in range(count)
    )
    up = (f"{call(n)}\nbr label %j{n}\nj{n}:" for n in reversed(range(count)))
    return function(slots(count), down, up)


def slots_read_at_the_end(count: int) -> Lines:
    """In SSA form, each would need a phi with an entry for every exit."""
    steps = (
        f"store i32 {n}, ptr %s{n}\n{test(f'b{n}', 'done', f'b{n}')}\nb{n}:" for n in range(count)
    )
    zeros = (f"store i32 %x, ptr %s{n}" for n in range(count))
    loads = (f"%v{n} = load i32, ptr %s{n}" for n in range(count))
    sums = total(f"%v{n}" for n in range(count))
    end = ["br label %done\ndone:"]
    return function(slots(count), zeros, steps, end, loads, sums, result="%total")


def escaped_slots(count: int) -> Lines:
    steps = (f"store i32 {n}, ptr %s{n}\n{call(n, f'%s{n}')}" for n in range(count))
    return function(slots(count), steps)


def call_chain(count: int, linkage: str = "internal", attribute: str = "", calls: int = 1) -> Lines:
    yield f"define {linkage} i32 @f0(i32 %v0) {{\nret i32 %v0\n}}"
    for n in range(1, count):
        yield f"define {linkage} i32 @f{n}(i32 %x) {attribute} {{\n%v0 = xor i32 %x, {n}"
        yield from (f"%v{k + 1} = call i32 @f{n - 1}(i32 %v{k})" for k in range(calls))
        yield f"%r = mul i32 %v{calls}, %x\nret i32 %r\n}}"
    yield from function([f"%r = call i32 @f{count - 1}(i32 %x)"], result="%r")


def public_chain(count: int) -> Lines:
    return call_chain(count, linkage="")


def doubling_chain(count: int) -> Lines:
    return call_chain(count, calls=2)


def forced_chain(count: int) -> Lines:
    return call_chain(count, attribute="alwaysinline")


def many_calls(count: int) -> Lines:
    yield f"define internal i32 @g(ptr %p, i32 %x) {{\n{test('b', 'one', 'other')}"
    yield "one:\nret i32 1\nother:\nret i32 %b.v\n}"
    calls = (f"%v{n + 1} = call i32 @g(ptr %p, i32 %v{n})" for n in range(count))
    yield from function(["%v0 = add i32 %x, 1"], calls, result=f"%v{count}")


SHAPES: dict[str, Callable[[int], Lines]] = {
    "blocks: diamonds in a row": diamonds,
    "blocks: early exits": early_exits,
    "blocks: nested branches": nested_branches,
    "blocks: loops in a row": counted_loops,
    "blocks: nested loops": nested_loops,
    "blocks: nested loops that share a slot": nested_loops_with_slot,
    "blocks: irreducible": irreducible,
    "phis: rotating in one loop": rotating_phis,
    "phis: in a chain": chained_phis,
    "values: live across calls": live_values,
    "values: live across blocks": live_across_blocks,
    "cases: dense": switch_to_phi,
    "cases: sparse": sparse_switch,
    "cases: falling through": falling_switch,
    "cases: an interpreter": interpreter,
    "allocas: short-lived": promoted_slots,
    "allocas: in nested branches": slots_in_nested_branches,
    "allocas: read after many exits": slots_read_at_the_end,
    "allocas: escaped": escaped_slots,
    "calls: a private chain": call_chain,
    "calls: a public chain": public_chain,
    "calls: two at each depth": doubling_chain,
    "calls: an alwaysinline chain": forced_chain,
    "calls: many of one callee": many_calls,
}


def mixed_work(count: int) -> Lines:
    """About `count` instructions of loads, arithmetic, branches and calls, ending in %total."""
    last = "%x"
    for index in range(count // 10):
        name = f"%w{index}"
        yield f"{name}.p = getelementptr i32, ptr %p, i32 {index % 64}"
        yield f"{name}.v = load i32, ptr {name}.p"
        yield f"{name}.m = mul i32 {name}.v, {last}\n{name}.c = icmp ult i32 {name}.m, {index}"
        yield f"br i1 {name}.c, label {name}.then, label {name}.next\n{name[1:]}.then:"
        yield f"{name}.r = {call(f'{name}.m')}\nstore i32 {name}.r, ptr {name}.p"
        yield f"br label {name}.next\n{name[1:]}.next:\n{name} = xor i32 {name}.m, {index}"
        last = name
    yield f"%total = add i32 {last}, 1"


def many_functions(count: int, size: int) -> Lines:
    declaration, _, *body = function(mixed_work(size), result="%total")
    yield declaration
    for index in range(count):
        yield f"define i32 @f{index}(ptr %p, i32 %x) {{\nentry:"
        yield from body


# Each takes a divisor of its full size.
HUGE: dict[str, Callable[[int], Lines]] = {
    "3 million instructions": lambda part: many_functions(10_000 // part, 300),
    "one function of 500,000": lambda part: many_functions(1, 500_000 // part),
    "100,000 functions": lambda part: many_functions(100_000 // part, 10),
    "a 100 MB initialiser": lambda part: iter(
        [f'@g = constant [{10**8 // part} x i8] c"{"0123456789" * (10**7 // part)}"']
    ),
}
