"""Past a limit the refusal is quick, and just below it the input compiles; both under caps."""

import resource

import pytest

MEMORY, SECONDS = 1 << 30, 20


def function(kind, operation, repeats=1):
    steps = "".join(f"%v{at + 1} = {operation.format(kind, f'%v{at}')}\n" for at in range(repeats))
    return (
        f"define void @f(ptr %p) {{\n%v0 = load {kind}, ptr %p\n{steps}"
        f"store {kind} %v{repeats}, ptr %p\nret void\n}}\n"
    )


def nested(depth):
    return f"@g = global {'[1 x ' * depth}i8{']' * depth} zeroinitializer"


def copies(count):
    copy = "call void @llvm.memcpy.inline.p0.p0.i64(ptr %p, ptr %q, i64 1000000, i1 0)\n"
    return f"define void @f(ptr %p, ptr %q) {{\n{copy * count}ret void\n}}\n"


SQUARE, SAME, CHANGE = "mul {0} {1}, {1}", "freeze {0} {1}", "insertvalue {0} {1}, i8 1, 7"
# What is just within a limit, what is past it, and the message.
LIMITS = {
    "width": (function("i16383", SQUARE), function("i16384", SQUARE), "16384 bits"),
    "lanes": (function("<1023 x i128>", SQUARE), function("<1024 x i8>", SQUARE), "1024 lanes"),
    "vector": (function("<8 x i16320>", SQUARE), function("<1023 x i4096>", SQUARE), "131072 bits"),
    "members": (
        function("[65536 x i8]", SAME),
        function("[4000000000 x i8]", SAME),
        "65536 members",
    ),
    "aggregate": (
        function("[1000 x <1023 x i8>]", SAME),
        function("[65536 x <1023 x i3>]", SAME),
        "1 MiB",
    ),
    "nesting": (nested(250), nested(100_000), "256 levels"),
    "data": (
        "@g = global [2000000000 x i8] zeroinitializer",
        "@g = global [1000000000000 x i8] zeroinitializer",
        "2 GiB",
    ),
    "insertions": (
        function("[60000 x i8]", CHANGE, 20),
        function("[60000 x i8]", CHANGE, 20_000),
        "four million",
    ),
    "copies": (copies(4), copies(500), "four million"),
}


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))


@pytest.mark.parametrize("limit", LIMITS)
def test_limit(dropforge, tmp_path, level, limit):
    within, past, message = LIMITS[limit]
    (tmp_path / "within.ll").write_text(within)
    (tmp_path / "past.ll").write_text(past)
    result = dropforge("build", "-c", level, "within.ll", preexec_fn=cap)
    assert (result.returncode, result.stderr) == (0, "")
    result = dropforge("build", "-c", level, "past.ll", preexec_fn=cap)
    assert result.returncode == 1
    assert ": Unsupported: " in result.stderr
    assert message in result.stderr
