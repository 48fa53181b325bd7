"""Machine IR's text form: round trips, files written as machine IR, and every diagnostic."""

import random
import re
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent
PROGRAMS = sorted(TESTS.glob("run/*.ll")) + sorted(TESTS.glob("mir/*.mir"))
MAIN = "@tls = thread_local global i32 0\ndefine i32 @main() { unreachable }\n"


def succeed(result):
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def machine_functions(text):
    return text[text.index("\nmachine @") :]


def with_main(body):
    """`|` separates lines. The body starts on line 4."""
    return MAIN + "machine @main {\n" + body.replace("|", "\n") + "\n}\n"


@pytest.mark.parametrize("path", sorted(TESTS.glob("mir/*.mir")), ids=lambda path: path.stem)
def test_a_machine_file_runs(dropforge, path):
    expected = re.findall(r"^; prints: (.*)", path.read_text(), re.MULTILINE)
    assert succeed(dropforge("check", path)) == ""
    assert succeed(dropforge("run", path)).splitlines() == expected


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("form", ["gmir", "mir"])
@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_printed_code_prints_and_runs_the_same(dropforge, path, form, level):
    text = succeed(dropforge("build", level, f"--emit={form}", path))
    again = succeed(dropforge("build", level, f"--emit={form}", "-", input=text))
    assert machine_functions(again) == machine_functions(text)
    original = dropforge("run", level, path)
    printed = dropforge("run", level, "-", input=text)
    assert succeed(printed) == succeed(original)


@pytest.mark.parametrize("form", ["gmir", "mir"])
def test_a_switch_that_cannot_miss_and_an_unsigned_division(dropforge, form):
    source = """
    define i32 @main(i32 %count) {
      switch i32 %count, label %never [i32 1, label %one  i32 2, label %two]
    one:
      %quotient = udiv i32 42, %count
      ret i32 %quotient
    two:
      ret i32 2
    never:
      unreachable
    }"""
    text = succeed(dropforge("build", "-O0", f"--emit={form}", "-", input=source))
    assert dropforge("run", "-", input=text).returncode == 42


@pytest.mark.parametrize(
    "constant",
    [
        "f64 -0.0",
        "f64 5e-324",
        "f32 0.1",
        "f32 0x7FA00001",
        "f64 0xFFF0000000000000",
        "f128 0x3FFF0000000000000000000000000001",
        "i1 1",
        "i24 -5",
        "i64 -9223372036854775808",
    ],
)
def test_constants_keep_their_bits(dropforge, tmp_path, constant):
    line = f"%0:{constant.split()[0]} = COPY {constant}"
    (tmp_path / "a.mir").write_text(with_main(f"bb.0:|{line}|UNREACHABLE"))
    assert f"  {line}\n" in succeed(dropforge("build", "--emit=gmir", "a.mir"))


def test_odd_names_and_strings_do_not_confuse_the_split(dropforge, tmp_path):
    (tmp_path / "a.mir").write_text(
        '@s = constant [11 x i8] c"\nmachine @x" ; "\n'
        'define i32 @"a b;\\22"() { ret i32 1 }\n'
        'define i32 @main() {\n%r = call i32 @"a b;\\22"()\nret i32 %r }\n'
        'machine @"a b;\\22" {\nbb.0:\nRETURN ($rax = i32 9)\n}'
    )
    text = succeed(dropforge("build", "--emit=mir", "a.mir"))
    assert dropforge("run", "-", input=text).returncode == 9


DIAMOND = "bb.0:|ARGUMENTS (%c:i1 = $rdi)|G_BRCOND %c, bb.1, bb.2|bb.1:|%a:i8 = COPY i8 1|G_BR bb.2"
JOIN = DIAMOND + "|bb.2:|"

# Each follows `bb.0:` and `%r:i64 = COPY i64 0`, so it is on line 6.
BAD_INSTRUCTIONS = [
    ("G_NOTHING", "1: SyntaxError: unknown opcode G_NOTHING"),
    ("G_TRAP.32", "1: SyntaxError: G_TRAP takes no size"),
    ("CMP %r, %r", "1: SyntaxError: CMP needs a size"),
    ("G_ADD %r, %r", "1: SyntaxError: G_ADD has 1 result"),
    ("%a = COPY %r", "4: SyntaxError: expected `:`"),
    ("%a:i0 = COPY %r", "4: SyntaxError: expected a type"),
    ("%a:i64 = COPY 1", "15: SyntaxError: expected a value"),
    ("%a:i64 = COPY %r %r", "18: SyntaxError: expected the end of the line"),
    ("%a:i64 = COPY %r, %r", "19: SyntaxError: expected no more operands"),
    ("%a:i64 = COPY i64", "18: SyntaxError: expected a number"),
    ('%a:i64 = COPY @"open', "15: SyntaxError: expected a symbol"),
    ("%a:i1 = G_ICMP oeq, %r, %r", "16: SyntaxError: expected a predicate for integers"),
    ("%a:i1 = G_FCMP eq, %r, %r", "16: SyntaxError: expected a predicate for floats"),
    ("%a:i1 = SET maybe", "13: SyntaxError: expected a condition"),
    ("G_STORE %r, %r, fast", "17: SyntaxError: expected a memory flag"),
    ("G_MEMCPY %r, %r, %r, offset 1", "22: SyntaxError: expected a memory flag"),
    ("G_BRCOND i1 1, bb.0, bb.0, often", "28: SyntaxError: expected `likely`"),
    ("G_BR there", "6: SyntaxError: expected `bb.NAME`"),
    ("RETURN ($r99 = %r)", "10: SyntaxError: expected the name of a physical register"),
    ("FLD32 [%r + %r * 3]", "18: SyntaxError: expected a power of two"),
    ("CMP_IMM.64 %r, 4294967296", "16: SyntaxError: expected a number from"),
    ("CMP.64 %r, _", "12: SyntaxError: expected a register"),
    ("%r:i64 = COPY i64 1", "1: NameError: %r is defined twice"),
    ("%a:i64 = COPY %a", "15: NameError: %a is not defined before this use"),
    ("CALL @nobody ()", "6: NameError: @nobody is neither in the module nor a routine"),
    ("FLD32 [stack.0]", "8: NameError: stack.0 is not declared"),
    ("G_BR bb.9", "6: NameError: bb.9 is never defined"),
    ("bb.0:", "1: NameError: the block is defined twice"),
    ("%a:i8 = COPY i8 256", "17: TypeError: 256 is not a constant of i8"),
    ("%a:i8 = COPY i8 -129", "17: TypeError: -129 is not a constant of i8"),
    ("%a:f16 = COPY f16 0x10000", "19: TypeError: 0x10000 is not a constant of f16"),
    ("%a:i64 = G_ADD %r, i8 1", "1: TypeError: operand 2 must be i64, not i8: `%a:i64 = G_ADD"),
    ("%a:i64 = G_ADD _, %r", "1: TypeError: operand 1 must be an integer, not none"),
    ("%a:i64 = G_FNEG %r", "1: TypeError: operand 1 must be a float"),
    ("%a:i64 = G_VECREDUCE_ADD %r", "1: TypeError: operand 1 must be a vector"),
    ("G_STORE _, %r", "1: TypeError: operand 1 must be a value"),
    ("%a:i8 = G_TRUNC <2 x i16> 0", "1: TypeError: the result must be <2 x i8>"),
    ("%a:i64, %b:i8 = G_UADDO %r, %r", "1: TypeError: the second result must be i1"),
    ("%a:i8 = G_VECREDUCE_FADD <2 x i8> 0", "1: TypeError: the lanes must be floats"),
    ("%a:f32 = G_VECREDUCE_OR <2 x f32> 0", "1: TypeError: the lanes must be integers"),
    ("%a:i8 = G_ZEXT %r", "1: TypeError: the result must be wider"),
    ("%a:i64 = G_TRUNC %r", "1: TypeError: the result must be narrower"),
    ("%a:f32 = G_BITCAST %r", "1: TypeError: the sizes must be equal"),
    ("%a:i8 = G_BSWAP i8 1", "1: TypeError: the width must be a multiple of 16"),
    ("%a:i1 = G_SCMP %r, %r", "1: TypeError: the result needs at least two bits"),
    ("%a:i64 = G_SMULFIX %r, %r, 65", "1: Unsupported: G_SMULFIX with the immediate 65"),
    ("%a:i32 = G_EXTRACT %r, 33", "1: Unsupported: G_EXTRACT with the immediate 33"),
    ("%a:i64 = G_READ_REGISTER 0", "1: Unsupported: reading a register other than"),
    ("%a:i64 = G_INTRINSIC ctpop (%r)", "1: Unsupported: the intrinsic ctpop"),
    ("%a:i64 = G_INTRINSIC masked.load (%r)", "1: TypeError: the operands do not fit"),
    ("%a:i65 = G_MERGE_VALUES (%r, %r)", "1: TypeError: the operands do not fit"),
    ("%a:i8, %b:i8 = G_UNMERGE_VALUES %r", "1: TypeError: the operands do not fit"),
    ("STATEPOINT ()", "1: Unsupported: STATEPOINT"),
    ("STACKMAP (i64 1)", "1: VerifyError: the list is too short"),
    ("STACKMAP (i64 1, %r)", "1: VerifyError: a stack map starts with its number"),
    ("PATCHPOINT %r (i64 1, i32 8)", "1: VerifyError: PATCHPOINT passes its callee in the list"),
    ("INLINEASM nop ()", "11: SyntaxError: expected a text in quotes"),
    ("RECEIVE ()", "1: VerifyError: RECEIVE must open its block"),
    ("G_VASTART %r", "1: VerifyError: G_VASTART needs `ARGUMENTS variadic`"),
    ("%a:i99999 = COPY %r", "1: Unsupported: an integer of 99999 bits"),
    ("%a:f64 = COPY %r", "1: VerifyError: a copy may change its type only within"),
    ("RETURN ()", "1: VerifyError: a terminator must end its block: `RETURN ()`, in @main"),
    ("ARGUMENTS ()", "1: VerifyError: ARGUMENTS must open the function"),
    ("%a:i8 = G_PHI ()", "1: VerifyError: the entry block cannot have phis"),
    ("%a:i128 = ZERO", "1: VerifyError: no register holds the result's type"),
    (
        "CALL %r (%a:i128 = $rax)\nG_STORE %a, %r",
        "1: VerifyError: no register holds the result's type",
    ),
    ("%a:i64 = G_DYN_STACKALLOC %r, 24", "1: Unsupported: G_DYN_STACKALLOC with the alignment 24"),
    ("%a:i128 = G_LOAD %r, offset 2147483647", "29: SyntaxError: expected a number from"),
    ("%a:i512 = G_MERGE_VALUES (v256 0x0, v256 0x0)", "1: TypeError: the operands do not fit"),
    ("CALL %r ($rdi = i128 0)", "1: VerifyError: an operand must be one virtual register"),
    ("CALL %r ($rdi = @tls)", "1: VerifyError: a thread-local address must come from"),
    ("CALL %r ($rdi = %r, $rdi = %r)", "1: VerifyError: the list names a register twice"),
    ("CALL %r ($rsp = %r)", "1: VerifyError: the list names a reserved register"),
    ("CALL %r ($xmm0 = %r)", "1: VerifyError: a list entry is in the wrong register bank"),
    ("CALL %r (%a:i64 = $rax, $rdi = %a)", "1: VerifyError: a definition is laid out after"),
    ("%a:f32 = ZERO", "1: VerifyError: a result is in the wrong register bank"),
    ("UCOMISS %r, %r", "1: VerifyError: an operand is in the wrong register bank"),
    ("CMP.64 %r, i64 1", "1: VerifyError: the instruction needs a register"),
    ("CMP.64 %r, $rax", "1: VerifyError: only a reserved register may be named"),
    ("FLD32 [i64 8]", "1: VerifyError: a base must be a register"),
    ("FLD32 [@main + %r]", "1: VerifyError: a symbol or constant takes no index"),
    ("FLD32 [@tls]", "1: VerifyError: the symbol cannot be reached this way"),
    ("FLD32 [%r + $rsp]", "1: VerifyError: rsp cannot be an index"),
    ("CMP_IMM.8 %r, 256", "1: VerifyError: the immediate is too large"),
    ("%a:i1 = SET oeq", "1: VerifyError: only BRANCH takes this condition"),
    ("%a:i64 = TLS_ADDRESS %r, %r", "1: VerifyError: both operands must be symbols"),
    ("SET_STACK %r", "1: VerifyError: the frame is not dynamic"),
    ("%a:i64 = CQO f64 0.0", "1: VerifyError: an operand is in the wrong register bank"),
    ("BT.8 %r, %r", "1: VerifyError: the instruction has no form of this size"),
]

BAD_BODIES = [
    ("", "5:1: SyntaxError: expected a block"),
    ("RETURN ()", "4:1: SyntaxError: expected a declaration or a block"),
    ("pad bb.1 = 0", "4:5: SyntaxError: `personality` must come before a pad"),
    ("types @main|filters 1", "5:10: SyntaxError: expected the 0 that ends a filter"),
    ("bb.0:|INVOKE @main, bb.1, bb.2 ()", "5:1: VerifyError: the block that it unwinds to is not"),
    (
        "personality @main|pad bb.1 = 0|bb.0:|INVOKE @main, bb.1, bb.1 ()|bb.1:|RETURN ()",
        "7:1: VerifyError: both blocks of an INVOKE must open with RECEIVE",
    ),
    ("bb.0:|RECEIVE ()|RETURN ()", "5:1: VerifyError: only one INVOKE or INLINEASM_BR may lead"),
    ("frame big", "4:7: SyntaxError: expected a property of the frame"),
    ("frame guard stack.top", "4:1: VerifyError: the guard must be a declared slot"),
    ("slot stack.top, size 1, align 1", "4:6: NameError: stack.top is defined twice"),
    ("slot stack.0, size 4294967296, align 1", "4:1: Unsupported: a stack frame of 2 GiB"),
    ("label @tls = bb.0", "4:1: NameError: no blockaddress of this function awaits"),
    ("bb.0:", "4:1: VerifyError: the block lacks a terminator"),
    ("bb.0:|G_TRAP", "5:1: VerifyError: the block lacks a terminator"),
    ("bb.0:|G_BR bb.0", "5:1: VerifyError: nothing may branch to the entry block"),
    ("bb.0:|UNREACHABLE|bb.1:|RETURN ()", "7:1: VerifyError: the block is unreachable"),
    ("bb.0:|RETURN (%a:i8 = $rax)", "5:1: VerifyError: the instruction has no results in its list"),
    ("bb.0:|ARGUMENTS ($rdi = i8 0)|UNREACHABLE", "5:1: VerifyError: ARGUMENTS has only results"),
    ("bb.0:|TAIL_CALL i64 0 ()", "5:1: VerifyError: an indirect tail call passes"),
    (JOIN + "RETURN ($rax = %a)", "11:1: VerifyError: a definition does not dominate its use"),
    (JOIN + "%p:i8 = G_PHI (bb.0: %a, bb.1: %a)|UNREACHABLE", "11:1: VerifyError: a definition"),
    (JOIN + "%p:i8 = G_PHI (bb.1: %a)|UNREACHABLE", "11:1: VerifyError: the phi lacks an input"),
    (JOIN + "%p:i8 = G_PHI (bb.2: _)|UNREACHABLE", "11:1: VerifyError: an input's block is not"),
    (JOIN + "%p:i8 = G_PHI (bb.1: _, bb.1: _)|UNREACHABLE", "11:1: VerifyError: the phi has two"),
    (JOIN + "%p:i8 = G_PHI (bb.1: %c)|UNREACHABLE", "11:22: TypeError: the phi takes i8, not i1"),
    (JOIN + "G_TRAP|%p:i8 = G_PHI ()|UNREACHABLE", "12:1: VerifyError: phis must open their"),
]

BAD_FILES = [
    (MAIN + "machine @main {\nbb.0:\n", "3:9: SyntaxError: the function is never closed"),
    (MAIN + "machine @tls {\n}\n", "3:9: NameError: the module defines no function @tls"),
    (MAIN + "machine @main {\n}\n" * 2, "5:9: NameError: @main is defined twice"),
    (MAIN + "machine @main {\n}\ndeclare void @f()", "5:1: SyntaxError: expected `machine`"),
    (
        "@p = global ptr blockaddress(@f, %b)\ndefine void @f() { br label %b b: ret void }\n"
        "machine @f {\nbb.0:\nRETURN ()\n}",
        "3:9: NameError: the label @.Lf.block1 has no block",
    ),
    *[(with_main(body), message) for body, message in BAD_BODIES],
    *[
        (with_main(f"bb.0:|%r:i64 = COPY i64 0|{line}|UNREACHABLE"), f"6:{message}")
        for line, message in BAD_INSTRUCTIONS
    ],
]


@pytest.mark.parametrize(("text", "message"), BAD_FILES, ids=[row[1] for row in BAD_FILES])
def test_diagnostic(dropforge, tmp_path, text, message):
    (tmp_path / "a.mir").write_text(text)
    result = dropforge("check", "a.mir")
    assert result.returncode == 1
    assert result.stderr.startswith(f"a.mir:{message}")


def assert_compiles_or_is_refused(dropforge, tmp_path, text):
    (tmp_path / "a.mir").write_text(text)
    result = dropforge("build", "-c", "a.mir")
    assert result.returncode in (0, 1), text + result.stderr
    assert result.returncode == 0 or re.match(r"a\.mir:\d+:\d+: ", result.stderr), result.stderr
    return result.returncode == 0


@pytest.mark.parametrize(
    ("integer", "other_integer", "real", "other_real"),
    [
        ("i32", "i64", "f32", "f64"),
        ("i128", "i24", "f80", "f16"),
        ("i1", "i200", "bf16", "f128"),
        ("<3 x i16>", "<3 x i8>", "<3 x f64>", "<3 x f32>"),
    ],
)
def test_every_opcode_compiles_or_is_refused(
    dropforge, tmp_path, integer, other_integer, real, other_real
):
    types = {"T": real, "U": integer, "I": integer, "J": other_integer, "F": real}
    types |= {"G": other_real, "V": "<2 x i8>", "e": "i8", "C": "i1", "p": "i64", "L": "i1"}
    types["c"] = "<3 x i1>" if "x" in integer else "i1"
    compiled = 0
    for row in succeed(dropforge("opcodes")).splitlines():
        name, signature = row.split(maxsplit=1)
        results, sources = signature.split()[0].split("=")
        loads = [f"%s{at}:{types[letter]} = G_LOAD %p" for at, letter in enumerate(sources)]
        items = ["ult"] * ("?" in signature) + [f"%s{at}" for at in range(len(sources))]
        items += ["1"] * ("#" in signature)
        defined = ", ".join(f"%r{at}:{types[letter]}" for at, letter in enumerate(results))
        line = (defined and defined + " = ") + name + " " + ", ".join(items)
        stores = [f"G_STORE %r{at}, %p" for at in range(len(results))]
        body = "|".join(["bb.0:|ARGUMENTS (%p:i64 = $rdi)", *loads, line, *stores, "RETURN ()"])
        compiled += assert_compiles_or_is_refused(dropforge, tmp_path, with_main(body))
    assert compiled > 100


@pytest.mark.parametrize("path", sorted(TESTS.glob("mir/*.mir")), ids=lambda path: path.stem)
def test_damaged_text_compiles_or_is_refused(dropforge, tmp_path, path):
    header, functions = path.read_text().split("\nmachine ")
    tokens = re.findall(r"[%$@]?[\w.]+|\s+|.", functions)
    generator = random.Random(0)
    for _ in range(200):
        damaged = list(tokens)
        at = generator.randrange(len(tokens))
        alike = [token for token in tokens if token[0] == tokens[at][0]]
        damaged[at] = generator.choice(alike if generator.random() < 0.7 else [*tokens, "_", ""])
        assert_compiles_or_is_refused(dropforge, tmp_path, f"{header}\nmachine {''.join(damaged)}")


def function_of(body):
    return f"define void @f() {{ unreachable }}\nmachine @f {{\nbb.0:\n{body}\nRETURN ()\n}}\n"


def test_wide_atomic_accesses_call_the_library(dropforge, tmp_path, target):
    body = "%v:f128 = G_LOAD @f, acquire\nG_STORE %v, @f, release"
    (tmp_path / "f.mir").write_text(function_of(body))
    assert dropforge("build", *target.flags, "-S", "f.mir").stderr == ""
    calls = re.findall(r"__atomic_\w+", (tmp_path / "f.s").read_text())
    assert calls == ["__atomic_load", "__atomic_store"]


def test_v256_needs_a_register(dropforge, tmp_path, target):
    (tmp_path / "f.mir").write_text(function_of("%v:v256 = G_LOAD @f\nG_STORE %v, @f"))
    assert "Unsupported: v256 on " in dropforge("build", *target.flags, "-c", "f.mir").stderr


def test_intrinsic_of_the_target(dropforge, tmp_path):
    body = "%a:<8 x i16> = G_LOAD @f\n%b:<4 x i32> = G_INTRINSIC x86.sse2.pmadd.wd (%a, %a)\n"
    (tmp_path / "f.mir").write_text(function_of(body + "G_STORE %b, @f"))
    assert dropforge("build", "-S", "f.mir").stderr == ""
    assert "pmaddwd" in (tmp_path / "f.s").read_text()
