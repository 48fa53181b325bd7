"""Reads and writes IR as text and as bitcode, with LLVM 22 as the judge of what each means."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

TEXTS = Path(__file__).parent / "text"


def run(*command, given=None):
    result = subprocess.run(command, input=given, capture_output=True, check=False)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout


def as_bitcode(content):
    is_bitcode = content.startswith((b"BC\xc0\xde", b"\xde\xc0\x17\x0b"))
    return content if is_bitcode else run("llvm-as-22", given=content)


def as_llvm_sees(content):
    """Without what depends on the order of reading: use lists, and where declarations stand."""
    listing = run("llvm-dis-22", given=as_bitcode(content)).decode()
    groups = dict(re.findall(r"^attributes (#\d+) = (.*)", listing, re.MULTILINE))
    listing = re.sub(r"(?<= )#\d+", lambda match: groups.get(match[0], match[0]), listing)
    lines = [re.sub(r" *; preds = .*", "", line) for line in listing.splitlines()]
    # Upgrading a lifetime marker leaves LLVM with a stray declaration of the old one.
    ignored = re.compile(r"$| *(;|uselistorder|\^|attributes|declare .*@llvm\.lifetime\.\w+\.i64)")
    lines = [line for line in lines if not ignored.match(line)]
    declarations = sorted(line for line in lines if line.startswith("declare"))
    return [line for line in lines if not line.startswith("declare")] + declarations


@pytest.fixture
def reprint(dropforge, tmp_path):
    def through_dropforge(content, form="ll"):
        (tmp_path / "in.ll").write_bytes(content)
        result = dropforge("build", "in.ll", f"--emit={form}", "-O0", "-o", "out.ll")
        assert result.returncode == 0, result.stderr
        return (tmp_path / "out.ll").read_bytes()

    return through_dropforge


def check_bitcode(reprint, bitcode):
    expected = as_llvm_sees(bitcode)
    assert as_llvm_sees(reprint(bitcode)) == expected
    assert as_llvm_sees(reprint(bitcode, "bc")) == expected


def check_round_trip(reprint, text):
    expected = as_llvm_sees(text)
    printed = reprint(text)
    assert as_llvm_sees(printed) == expected
    assert reprint(printed) == printed

    written = reprint(text, "bc")
    assert as_llvm_sees(written) == expected
    assert as_llvm_sees(reprint(written)) == expected
    assert as_llvm_sees(reprint(as_bitcode(text))) == expected
    return printed


@pytest.mark.parametrize("path", sorted(TEXTS.glob("*.ll")), ids=lambda path: path.stem)
def test_every_construct(reprint, path):
    text = path.read_bytes()
    printed = check_round_trip(reprint, text)
    from_windows = b"\xef\xbb\xbf" + text.rstrip().replace(b"\n  ", b"\n\t").replace(b"\n", b"\r\n")
    assert reprint(from_windows) == printed


@pytest.mark.parametrize(
    "options", ["-O0", "-O0 -g -fno-discard-value-names", "-O2 -ffast-math", "-O2 -g -flto=thin"]
)
@pytest.mark.parametrize(
    ("compiler", "source"),
    [("clang-19", "program.c"), ("clang-22", "program.c"), ("clang++-22", "program.cc")],
)
def test_clang(reprint, compiler, source, options):
    command = [compiler, *options.split(), "-emit-llvm", TEXTS / source, "-o", "-"]
    check_round_trip(reprint, run(*command, "-S"))
    check_bitcode(reprint, run(*command, "-c"))


@pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc")
@pytest.mark.parametrize("options", ["-g", "-O"])
def test_rustc(reprint, tmp_path, options):
    run("rustc", options, "--emit=llvm-ir,llvm-bc", TEXTS / "program.rs", "--out-dir", tmp_path)
    check_round_trip(reprint, (tmp_path / "program.ll").read_bytes())
    check_bitcode(reprint, (tmp_path / "program.bc").read_bytes())


@pytest.mark.parametrize("seed", range(4))
def test_generated(reprint, seed):
    check_round_trip(reprint, run("llvm-stress-22", f"-seed={seed}", "-size=500"))


def test_wrapped_bitcode(reprint):
    bitcode = as_bitcode(b'target triple = "arm64-apple-macosx14.0.0"\n@a = global i8 1')
    assert bitcode.startswith(b"\xde\xc0\x17\x0b")
    assert b"@a = global i8 1" in reprint(bitcode)


def test_runs_bitcode(dropforge, tmp_path):
    (tmp_path / "seven.ll").write_text("define i32 @main() { ret i32 7 }")
    assert dropforge("build", "--emit=bc", "seven.ll").returncode == 0
    assert dropforge("run", "seven.bc").returncode == 7


def test_llvmlite(reprint):
    ir = pytest.importorskip("llvmlite.ir")
    byte, word, real = ir.IntType(8), ir.IntType(64), ir.FloatType()
    module = ir.Module("built")
    table = ir.GlobalVariable(module, ir.ArrayType(real, 2), "a table")
    table.initializer = ir.Constant(table.value_type, [0.1, float("inf")])
    function = ir.Function(module, ir.FunctionType(real, [word.as_pointer()]), "function")
    function.args[0].add_attribute("noalias")
    function.attributes.add("nounwind")

    builder = ir.IRBuilder(function.append_basic_block("entry"))
    count = builder.load(function.args[0])
    memset = module.declare_intrinsic("llvm.memset", [byte.as_pointer(), word])
    with builder.if_then(builder.icmp_signed(">", count, word(0)), likely=True):
        builder.call(memset, [table.bitcast(byte.as_pointer()), byte(0), count, ir.IntType(1)(0)])
    builder.ret(builder.load(table.gep([word(0), word(1)])))

    printed = check_round_trip(reprint, str(module).encode())
    assert b"@llvm.memset.p0.i64(ptr" in printed
    binding = pytest.importorskip("llvmlite.binding")
    check_bitcode(reprint, binding.parse_assembly(str(module)).as_bitcode())
