"""Our code and LLVM's call each other with random IR types, on most of which the ABIs are silent.

The callee records each argument and the caller each result, so the output is the same whoever
compiles either side. `python test_ir_calls.py FIRST LAST` tries more seeds.
"""

import itertools
import random
import re
import sys
import tempfile
from pathlib import Path

import pytest
from toolchain import AARCH64, COMMAND, HOST, Target, host_has, output_of

FUNCTIONS = 60
SCALARS = [
    *(f"i{bits}" for bits in (1, 8, 16, 24, 32, 48, 64, 65, 96, 128, 128, 192, 256)),
    *("ptr", "half", "bfloat", "float", "double", "fp128"),
]
VECTORS = {
    "i1": (4, 8, 16),
    "i8": (1, 2, 4, 8),
    "i16": (1, 2),
    "i32": (1, 3, 8),
    "i64": (1,),
    "ptr": (2,),
    "half": (1, 2, 4),
    "bfloat": (1, 8),
    "float": (1, 2, 4, 16),
    "double": (1, 4),
}
X86_VECTORS = {
    "i1": (1, 2, 3, 32),
    "i8": (3,),
    "i16": (3, 5),
    "i24": (2,),
    "i128": (1, 2),
    "half": (3, 5, 12),
    "bfloat": (2, 3),
    "float": (3, 6),  # For AArch64, llc crashes on three floats in a stack argument.
    "double": (3,),
    "fp128": (1,),
}

# No float made of these bytes is a NaN, whose bits a move may change.
RECORDER = r"""
#include <stdio.h>
#include <string.h>
_Alignas(64) unsigned char source[1024];
static unsigned char records[1000][64];
static int count;
__attribute__((constructor)) static void fill(void) {
  for (unsigned at = 0, state = 1; at < sizeof source; ++at)
    source[at] = (state = state * 1103515245 + 12345) >> 16 & 0xb7;
}
void* next_record(void) { return records[count++]; }
void print_records(int function) {
  printf("f%d:", function);
  for (int index = 0; index < count; ++index) {
    unsigned hash = 0;
    for (int at = 0; at < 64; ++at) hash = hash * 31 + records[index][at];
    printf(" %x", hash);
  }
  puts("");
  memset(records, 0, sizeof records);
  count = 0;
}
"""


def vectors_of(table):
    return [f"<{lanes} x {lane}>" for lane, counts in table.items() for lanes in counts]


def text_of(kind):
    """A kind is a type's name, a list of an array's members, or a tuple of a structure's."""
    if isinstance(kind, list):
        return f"[{len(kind)} x {text_of(kind[0])}]"
    return kind if isinstance(kind, str) else "{" + ", ".join(map(text_of, kind)) + "}"


def leaves_of(kind, path=""):
    if isinstance(kind, str):
        yield path, kind
        return
    for index, member in enumerate(kind):
        yield from leaves_of(member, f"{path}, {index}")


def in_whole_bytes(leaf):
    return re.sub(r"\bi65\b", "i72", re.sub(r"\bi1\b", "i8", leaf))


class Generator:
    def __init__(self, seed, target, features):
        self.random = random.Random(seed)
        self.names = (f"%t{number}" for number in itertools.count())
        self.scalars = SCALARS + (["x86_fp80"] if target == HOST else [])
        self.vectors = vectors_of(VECTORS) + (vectors_of(X86_VECTORS) if target == HOST else [])
        header = [
            "@source = external global i8",
            "declare ptr @next_record()",
            "declare void @print_records(i32)",
            f'attributes #0 = {{ "target-features"="{features}" }}',
        ]
        self.callee, self.caller = list(header), list(header)
        for number in range(FUNCTIONS):
            self.add_function(number)
        calls = [f"call void @call{number}()" for number in range(FUNCTIONS)]
        self.caller += ["define i32 @main() {", *calls, "ret i32 0 }"]

    def kind(self, depth=0):
        choice = self.random.random()
        if choice < 0.5 or (depth > 1 and choice < 0.8):
            return self.random.choice(self.scalars)
        if choice < 0.7 or depth > 1:
            return self.random.choice(self.vectors)
        if choice < 0.85:
            return [self.kind(depth + 1)] * self.random.randint(1, 4)
        return tuple(self.kind(depth + 1) for _ in range(self.random.randint(1, 3)))

    def parameter(self):
        """Its kind, and its type and attributes as a signature has them."""
        if self.random.random() < 0.07:
            kind = self.random.choice(["i8", "i64", "double", ["i32"] * 3, ["i8"] * 5])
            return kind, f"ptr byval({text_of(kind)}) align {2 ** self.random.randrange(6)}"
        kind = self.kind()
        extends = isinstance(kind, str) and kind.startswith("i") and self.random.random() < 0.5
        return kind, text_of(kind) + (self.random.choice([" zeroext", " signext"]) * extends)

    def put(self, lines, instruction):
        name = next(self.names)
        lines.append(f"{name} = {instruction}")
        return name

    def somewhere(self):
        return f"getelementptr (i8, ptr @source, i64 {self.random.randrange(30) * 32})"

    def make(self, lines, kind):
        whole = "poison"
        for path, leaf in leaves_of(kind):
            if leaf == "x86_fp80":
                value = self.put(lines, f"uitofp i32 {self.random.randrange(999)} to {leaf}")
            else:
                value = self.put(lines, f"load {in_whole_bytes(leaf)}, ptr {self.somewhere()}")
            if in_whole_bytes(leaf) != leaf:
                value = self.put(lines, f"trunc {in_whole_bytes(leaf)} {value} to {leaf}")
            if not path:
                return value
            whole = self.put(lines, f"insertvalue {text_of(kind)} {whole}, {leaf} {value}{path}")
        return whole

    def record(self, lines, kind, whole):
        for path, leaf in leaves_of(kind):
            value = whole
            if path:
                value = self.put(lines, f"extractvalue {text_of(kind)} {whole}{path}")
            if in_whole_bytes(leaf) != leaf:
                value = self.put(lines, f"zext {leaf} {value} to {in_whole_bytes(leaf)}")
            place = self.put(lines, "call ptr @next_record()")
            lines.append(f"store {in_whole_bytes(leaf)} {value}, ptr {place}, align 1")

    def add_function(self, number):
        parameters = [self.parameter() for _ in range(self.random.randint(1, 14))]
        result = self.kind()
        named = ", ".join(f"{text} %a{index}" for index, (_, text) in enumerate(parameters))
        function = f"{text_of(result)} @f{number}"

        self.callee.append(f"define {function}({named}) #0 {{")
        for index, (kind, text) in enumerate(parameters):
            value = f"%a{index}"
            if "byval" in text:
                value = self.put(self.callee, f"load {text_of(kind)}, ptr {value}, align 1")
            self.record(self.callee, kind, value)
        returned = self.make(self.callee, result)
        self.callee.append(f"ret {text_of(result)} {returned} }}")

        self.caller += [f"declare {function}({named})", f"define void @call{number}() #0 {{"]
        arguments = ", ".join(
            f"{text} {self.somewhere() if 'byval' in text else self.make(self.caller, kind)}"
            for kind, text in parameters
        )
        self.record(self.caller, result, self.put(self.caller, f"call {function}({arguments})"))
        self.caller += [f"call void @print_records(i32 {number})", "ret void }"]


def compare(folder: Path, seed: int, target: Target, features: str) -> None:
    program = Generator(seed, target, features)
    triple = f"{target.name}-linux-gnu"
    compilers = {
        "llvm": ("llc-22", "-O1", f"-mtriple={triple}", "-relocation-model=pic", "-filetype=obj"),
        "ours": (COMMAND, "build", "-O2" if seed % 2 else "-O0", f"--target={triple}", "-c"),
    }
    for side, lines in {"caller": program.caller, "callee": program.callee}.items():
        (folder / f"{side}.ll").write_text("\n".join(lines))
        for name, command in compilers.items():
            output_of(*command, f"{side}.ll", "-o", f"{name}-{side}.o", cwd=folder)
    (folder / "recorder.c").write_text(RECORDER)
    output_of(target.gcc, "-c", "recorder.c", cwd=folder)

    def run(caller, callee):
        output_of(target.gcc, f"{caller}-caller.o", f"{callee}-callee.o", "recorder.o", cwd=folder)
        return target.output_of(folder / "a.out").splitlines()

    expected = run("llvm", "llvm")
    assert len(expected) == FUNCTIONS
    for pair in (("ours", "llvm"), ("llvm", "ours")):
        for line, wanted in zip(run(*pair), expected, strict=True):
            assert line == wanted, f"seed {seed}, {target.name} {features}, {pair}: {line}"


MACHINES = {"x86-64": (HOST, ""), "AArch64": (AARCH64, "")}
if host_has("avx2"):
    MACHINES["AVX2"] = (HOST, "+avx2")


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("machine", MACHINES)
def test_calls_agree_with_llvm(tmp_path, machine, seed):
    compare(tmp_path, seed, *MACHINES[machine])


if __name__ == "__main__":
    for each_seed in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
        for each_machine in MACHINES.values():
            with tempfile.TemporaryDirectory() as scratch:
                compare(Path(scratch), each_seed, *each_machine)
