"""Reads and prints textual IR, with LLVM 22's assembler as the judge of what a text means."""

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


def as_llvm_sees(text):
    """Without what depends on the order of reading: use lists, and where declarations stand."""
    listing = run("llvm-dis-22", given=run("llvm-as-22", given=text)).decode()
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
    def through_dropforge(text):
        (tmp_path / "in.ll").write_bytes(text)
        result = dropforge("build", "in.ll", "--emit=ll", "-O0", "-o", "out.ll")
        assert result.returncode == 0, result.stderr
        return (tmp_path / "out.ll").read_bytes()

    return through_dropforge


def check_round_trip(reprint, text):
    printed = reprint(text)
    assert as_llvm_sees(printed) == as_llvm_sees(text)
    assert reprint(printed) == printed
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
    text = run(compiler, *options.split(), "-S", "-emit-llvm", TEXTS / source, "-o", "-")
    check_round_trip(reprint, text)


@pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc")
@pytest.mark.parametrize("options", ["-g", "-O"])
def test_rustc(reprint, tmp_path, options):
    output = tmp_path / "rust.ll"
    run("rustc", options, "--emit=llvm-ir", TEXTS / "program.rs", "-o", output)
    check_round_trip(reprint, output.read_bytes())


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
