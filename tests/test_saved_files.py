"""A file as people save it gives the same result as a clean one, or a message with the cause."""

import gzip
import re
import subprocess

import pytest

SPELLED = "größe \\22;\\0A$(x)"
IR = f"""; Größe
@"{SPELLED}" = global i32 41
define i32 @main() {{
  %old = load i32, ptr @"{SPELLED}"
  %new = add i32 %old, 1
  ret i32 %new
}}
"""
MACHINE_IR = """; Dropforge machine IR
define i32 @main() { unreachable }
machine @main {
bb.entry:
  %new:i32 = G_ADD i32 41, i32 1  ; Größe
  RETURN ($rax = %new)
}
"""
VIPER = """# Größe
def main() -> int:
    old = 41
    if old > 0:
        return old + 1
    return 0
"""
SOURCES = {".ll": IR, ".mir": MACHINE_IR, ".vp": VIPER}
FORMS = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace("    ", "\t").replace("  ", "\t"),
    "no final newline": lambda text: text.rstrip("\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n") + "\n\n",
    "as Notepad saves it": lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
}


@pytest.mark.parametrize("suffix", SOURCES)
@pytest.mark.parametrize("form", FORMS)
def test_gives_the_same_result(dropforge, tmp_path, suffix, form):
    path = tmp_path / "мои файлы" / f"-größe 1{suffix}"
    path.parent.mkdir()
    path.write_bytes(FORMS[form](SOURCES[suffix]).encode())
    result = dropforge("run", path)
    assert (result.returncode, result.stderr) == (42, "")
    if suffix != ".vp":
        assert dropforge("run", "-", input=path.read_bytes(), text=False).returncode == 42


def test_machine_ir_with_carriage_returns_alone(dropforge, tmp_path):
    (tmp_path / "a.mir").write_bytes(MACHINE_IR.replace("\n", "\r").encode())
    result = dropforge("run", "a.mir")
    assert (result.returncode, result.stderr) == (42, "")

    errors = set()
    for ending in ("\n", "\r"):
        broken = MACHINE_IR.replace("RETURN", "RETRUN").replace("\n", ending)
        (tmp_path / "a.mir").write_bytes(broken.encode())
        errors.add(dropforge("run", "a.mir").stderr)
    assert len(errors) == 1
    assert "unknown opcode RETRUN" in errors.pop()


def test_names_stay_data_in_assembly_text(dropforge, tmp_path):
    (tmp_path / "a.ll").write_text(IR)
    refusal = dropforge("build", "-S", "a.ll").stderr
    assert re.fullmatch(
        r'a.ll: Unsupported: the symbol name ".*\\012.*" in assembly text\n', refusal
    )
    (tmp_path / "a.ll").write_text(IR.replace("\\0A", " # "))
    assert dropforge("build", "-S", "a.ll").returncode == 0
    subprocess.run(["cc", "a.s"], cwd=tmp_path, check=True)
    assert subprocess.run(tmp_path / "a.out").returncode == 42


def test_names_stay_data_in_the_arguments_of_the_linker(dropforge, tmp_path):
    (tmp_path / "a.ll").write_text(IR)
    for output in ("-o $(touch hit); x", "@a.ll"):
        assert dropforge("build", "a.ll", f"-o{output}").returncode == 0
        assert subprocess.run(tmp_path / output).returncode == 42
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.ll", b"", "the file is empty"),
        ("a.bc", b"", "the file is empty"),
        ("a.ll", IR.encode()[:-12], "found the end of the file"),
        ("a.bc", b"BC\xc0\xde\x35\x14\x00\x00", "the file lacks a module"),
        ("a.ll", IR.encode("utf-16"), "encoded as UTF-16"),
        ("a.vp", VIPER.encode("utf-16"), "UTF-16"),
        ("a.ll", gzip.compress(IR.encode()), "a binary file"),
        ("a.ll", b"\x7fELF\x02\x01\x01" + bytes(57), "an ELF file"),
    ],
)
def test_the_cause_is_named(dropforge, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    result = dropforge("run", name)
    assert result.returncode == 1
    assert result.stderr.startswith(name)
    assert cause in result.stderr
