"""A function for each row of src/ir/intrinsics.def, with types drawn at random.

The types need not suit the intrinsic, so a call may be invalid.
"""

import re

from toolchain import ROOT

ROWS = re.findall(
    r'^INTRINSIC\(\w+, "(.+?)", "(.+?)"', (ROOT / "src/ir/intrinsics.def").read_text(), re.M
)
INTEGERS = ["i1", "i7", "i8", "i16", "i32", "i32", "i64", "i64", "i128", "i200"]
FLOATS = ["half", "bfloat", "float", "float", "double", "double", "x86_fp80", "fp128"]
COUNTS = [1, 2, 3, 4, 4, 8, 16]
NUMBERS = [0, 0, 1, 1, 2, 4, 7, 31, 64, 200, -1, -5]


def bindings(rng):
    """For each variable, its number of lanes (or None) and its scalar type."""
    count = rng.choice([None, rng.choice(COUNTS)])
    kinds = {"I": INTEGERS, "J": INTEGERS, "F": FLOATS, "G": FLOATS, "T": INTEGERS + FLOATS}
    bound = {name: (count, rng.choice(choices)) for name, choices in kinds.items()}
    lanes = [rng.choice(INTEGERS + FLOATS + ["ptr"]) for _ in range(2)]
    bound["V"] = (rng.choice(COUNTS), lanes[0])
    bound["W"] = (rng.choice(COUNTS), rng.choice([lanes[0], *lanes]))
    bound["P"] = (rng.choice([None, None, bound["V"][0]]), "ptr")
    bound["Q"] = (None, "ptr")
    return bound


def type_of(word, bound):
    if word.startswith("{"):
        return f"{{{', '.join(type_of(each, bound) for each in word[1:-1].split(','))}}}"
    if word.startswith("element"):
        return bound[word[-2]][1]
    count, lane = (bound[word[-2]][0], "i1") if "(" in word else bound.get(word, (None, word))
    return f"<{count} x {lane}>" if count else lane


def function(name, signature, rng):
    bound = bindings(rng)
    result, *words = signature.removesuffix(" ...").split()
    lines, arguments = [], []
    for number, word in enumerate(words):
        kind = type_of(word.lstrip("#"), bound)
        if kind == "metadata":
            is_last = number == len(words) - 1 and "constrained" in name
            text = "fpexcept.strict" if is_last else "olt" if "fcmp" in name else "round.tonearest"
            arguments.append(f'metadata !"{text}"')
        elif word.startswith("#"):
            arguments.append(f"{kind} {0.5 if kind == 'double' else rng.choice(NUMBERS)}")
        elif rng.random() < 0.2:
            arguments.append(f"{kind} {rng.choice(['zeroinitializer', 'poison'])}")
        else:
            lines.append(f"%a{number} = load volatile {kind}, ptr %p")
            arguments.append(f"{kind} %a{number}")
    kind = type_of(result, bound)
    call = f"call {kind} @llvm.{name}({', '.join(arguments)})"
    lines += [call] if kind == "void" else [f"%r = {call}", f"store {kind} %r, ptr %p"]
    return "\n  ".join(["define void @f(ptr %p, ...) {", *lines, "ret void\n}\n"])


def functions(rng):
    return (function(name, signature, rng) for name, signature in ROWS)
