"""What the back end cannot compile is refused by name, with its place."""

import pytest

PERSONALITY = "declare i32 @p(...)\ndefine void @f() personality ptr @p {\n"

CASES = {
    "invoke instruction": PERSONALITY + "invoke void @f() to label %a unwind label %b\n"
    "a: ret void\nb: landingpad i32 cleanup\nret void }",
    "inline assembly whose template": 'define void @f() { call void asm "nop", ""()\nret void }',
    "module-level inline assembly": 'module asm "nop"',
    "llvm.x86.sse2.pause": "define void @f() { call void @llvm.x86.sse2.pause()\nret void }\n"
    "declare void @llvm.x86.sse2.pause()",
    "scalable vectors": "define void @f(<vscale x 2 x i64> %v) { ret void }",
    "ppc_fp128": "define void @f(ppc_fp128 %v) { ret void }",
    "addrspace(256)": "define void @f(ptr addrspace(256) %p) { ret void }",
    "20000 bits": "define void @f(i20000 %v) { ret void }",
    "<4 x i1>": "define void @f(<4 x i1> %v) { ret void }",
    "naked attribute": "define void @f() naked { unreachable }",
    "calling convention 79": "define win64cc void @f() { ret void }",
    "swiftself": "define void @f(ptr swiftself %p) { ret void }",
    'bundle "deopt"': 'define void @f() { call void @f() [ "deopt"() ]\nret void }',
    "stack frame of 2 GiB": "declare void @g(ptr)\n"
    "define void @f() { %a = alloca [4294967296 x i8]\ncall void @g(ptr %a)\nret void }",
    "no linker can compute": "@a = global i8 0\n"
    "@b = global i64 xor (i64 ptrtoint (ptr @a to i64), i64 1)",
}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("name", CASES)
def test_refused_by_name(dropforge, tmp_path, name, level):
    (tmp_path / "input.ll").write_text(CASES[name])
    result = dropforge("build", level, "-c", "input.ll", "-o", "output.o")
    assert result.returncode == 1
    assert result.stderr.startswith("input.ll:")
    assert "Unsupported: " in result.stderr
    assert name in result.stderr
    assert not (tmp_path / "output.o").exists()
