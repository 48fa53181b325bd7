"""What the back end cannot compile is refused by name, with its place."""

import pytest

CASES = {
    'constraint "y"': 'define void @f(i64 %x) { call void asm "emms", "y"(i64 %x)\nret void }',
    "llvm.x86.avx.vzeroall": "define void @f() { call void @llvm.x86.avx.vzeroall()\nret void }\n"
    "declare void @llvm.x86.avx.vzeroall()",
    "scalable vectors": "define void @f(<vscale x 2 x i64> %v) { ret void }",
    "ppc_fp128": "define void @f(ppc_fp128 %v) { ret void }",
    "addrspace(256)": "define void @f(ptr addrspace(256) %p) { ret void }",
    "20000 bits": "define void @f(i20000 %v) { ret void }",
    "<2 x i65>": "define void @f(<2 x i65> %v) { ret void }",
    "naked function that returns": "define void @f() naked { ret void }",
    "calling convention 79": "define win64cc void @f() { ret void }",
    "swiftself": "define void @f(ptr swiftself %p) { ret void }",
    'bundle "deopt"': 'define void @f() { call void @f() [ "deopt"() ]\nret void }',
    "feature +retpoline": 'define void @f() "target-features"="+sse2,+retpoline" { ret void }',
    "feature +reserve-x20": 'target triple = "aarch64-linux-gnu"\n'
    'define void @f() "target-features"="+reserve-x18,+reserve-x20" { ret void }',
    "feature -x87": 'define x86_fp80 @f(x86_fp80 %x) "target-features"="-x87" { ret x86_fp80 %x }',
    '"ptrauth-returns"': 'define void @f() "ptrauth-returns" { ret void }',
    'flag "stack-protector-guard"': "define void @f() sspreq { ret void }\n"
    '!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"stack-protector-guard", !"global"}',
    "address of @f, which has calling convention 14": "define ptr @g() { ret ptr @f }\n"
    "define internal preserve_mostcc void @f() { ret void }",
    "address of @f, which has calling convention 9": "@g = global ptr @f\n"
    "define internal coldcc void @f() { ret void }",
    "<8 x f32> as an unnamed argument": "declare void @g(...)\n"
    "define void @f() { call void (...) @g(<8 x float> zeroinitializer)\nret void }",
    "no linker can compute: getelementptr": "@a = global i8 0\n"
    "@b = global <2 x ptr> getelementptr (i8, ptr @a, <2 x i64> zeroinitializer)",
    "only informs the compiler, in @note": "define ptr @f() { ret ptr @note }\n"
    '@note = private constant i32 1, section "llvm.metadata"',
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
