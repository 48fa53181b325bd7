"""The command's options, exit statuses and handling of files."""

import ctypes
import os
import re
import resource
import signal
import subprocess

import pytest
import toolchain

HELLO = """
@text = private constant [6 x i8] c"hello\\00"
declare i32 @puts(ptr)
define i32 @main() {
  call i32 @puts(ptr @text)
  ret i32 7
}
"""

ECHO = """
declare i32 @puts(ptr)
define i32 @main(i32 %count, ptr %arguments) {
entry:
  br label %loop
loop:
  %cursor = phi ptr [%arguments, %entry], [%next, %print]
  %argument = load ptr, ptr %cursor
  %is_end = icmp eq ptr %argument, null
  br i1 %is_end, label %done, label %print
print:
  call i32 @puts(ptr %argument)
  %next = getelementptr ptr, ptr %cursor, i64 1
  br label %loop
done:
  ret i32 %count
}
"""

LIFETIME = """
@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}]
  [{i32, ptr, ptr} {i32 65535, ptr @first, ptr null}]
@llvm.global_dtors = appending global [1 x {i32, ptr, ptr}]
  [{i32, ptr, ptr} {i32 65535, ptr @last, ptr null}]
declare i32 @putchar(i32)
declare i32 @atexit(ptr)
declare void @exit(i32)
define void @first() {
  call i32 @putchar(i32 97)
  ret void
}
define void @handler() {
  call i32 @putchar(i32 98)
  ret void
}
define void @last() {
  call i32 @putchar(i32 99)
  ret void
}
define i32 @main() {
  call i32 @atexit(ptr @handler)
  ENDING
  ret i32 3
}
"""

ANSWER = "define i32 @answer() {\n  ret i32 42\n}\n"
ASKER = """
declare i32 @answer()
define i32 @main() {
  %status = call i32 @answer()
  ret i32 %status
}
"""


@pytest.fixture(autouse=True)
def inputs(tmp_path):
    for name, text in {"hello": HELLO, "echo": ECHO, "answer": ANSWER, "asker": ASKER}.items():
        (tmp_path / f"{name}.ll").write_text(text)


def outcome(result):
    return result.returncode, result.stdout, result.stderr


def execute(path):
    return outcome(subprocess.run([path], capture_output=True, text=True, cwd="/"))


def assert_refused(result, pattern):
    assert (result.returncode, result.stdout or "") == (1, "")
    assert re.match(pattern, result.stderr, re.DOTALL), result.stderr


def test_help_and_version(dropforge):
    assert re.fullmatch(r"dropforge \d+\.\d+\.\d+\n", dropforge("--version").stdout)
    result = dropforge("--help")
    assert result.returncode == 0
    assert {"run", "build", "check", "opcodes"} <= set(result.stdout.split())
    assert "--shared" in dropforge("build", "--help").stdout


@pytest.mark.parametrize(
    "line",
    [
        "",
        "compile hello.ll",
        "run",
        "run hello.ll stray",
        "run hello.ll -c",
        "run hello.ll -O7",
        "run hello.ll -j 0",
        "build",
        "build hello.ll -c -S",
        "build hello.ll --emit=wasm",
        "build hello.ll -o -",
        "check hello.ll echo.ll",
    ],
)
def test_wrong_command_line_exits_with_2(dropforge, line):
    result = dropforge(*line.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr


@pytest.mark.parametrize("options", ["", "-O0", "-O2 -j 2", "--cpu x86-64", "-l m -lpthread"])
def test_run_gives_the_programs_output_and_status(dropforge, options):
    assert outcome(dropforge("run", *options.split(), "hello.ll")) == (7, "hello\n", "")


def test_run_passes_arguments_as_typed(dropforge):
    arguments = ["--help", "--", "[a,b]", "", "two words"]
    result = dropforge("run", "echo.ll", "--", *arguments)
    assert (result.returncode, result.stdout.splitlines()) == (6, ["echo.ll", *arguments])


def test_void_main_exits_with_0(dropforge):
    program = ASKER.replace("i32 @main", "void @main").replace("ret i32 %status", "ret void")
    program = program.replace("declare i32 @answer()", ANSWER)
    assert outcome(dropforge("run", "-", input=program)) == (0, "", "")


@pytest.mark.parametrize("ending", ["", "call void @exit(i32 3)"])
def test_constructors_handlers_and_destructors_run_in_order(dropforge, ending):
    assert outcome(dropforge("run", "-", input=LIFETIME.replace("ENDING", ending))) == (
        3,
        "abc",
        "",
    )


def test_link_errors_name_what_is_missing(dropforge, tmp_path):
    assert_refused(dropforge("run", "answer.ll"), r"answer.ll: LinkError: .*'main'")
    assert_refused(dropforge("run", "asker.ll"), r"asker.ll: LinkError: .*'answer'")
    assert_refused(dropforge("run", "hello.ll", "-l", "absent"), r"LinkError: .*'absent'")
    assert_refused(dropforge("build", "asker.ll"), r"a.out: LinkError: .*answer")
    assert_refused(dropforge("build", "hello.ll", env={"PATH": str(tmp_path)}), r".*run 'cc'")
    assert not (tmp_path / "a.out").exists()


@pytest.mark.parametrize("command", ["run", "build", "check"])
def test_bad_input_is_reported_with_its_place(dropforge, command):
    assert_refused(dropforge(command, "-", input="\n  nonsense"), r"<stdin>:2:3: SyntaxError: ")
    assert_refused(dropforge(command, "absent.ll"), r"absent.ll: FileError: .*No such file")
    assert_refused(dropforge(command, "."), r"\.: FileError: .*Is a directory")


def test_unknown_cpu_and_target_are_named(dropforge):
    assert_refused(dropforge("build", "-c", "hello.ll", "--cpu", "abacus"), r".*abacus")
    assert_refused(dropforge("build", "hello.ll", "--target", "sparcv9"), r".*sparcv9")


def test_check_is_silent_on_good_input(dropforge):
    assert outcome(dropforge("check", "hello.ll")) == (0, "", "")


def test_large_input_is_read_from_a_file_or_a_pipe(dropforge, tmp_path):
    program = "; padding\n" * 50_000 + HELLO
    (tmp_path / "large.ll").write_text(program)
    assert dropforge("run", "large.ll").stdout == "hello\n"
    assert dropforge("run", "-", input=program).stdout == "hello\n"


def test_build_links_several_inputs(dropforge, tmp_path):
    assert outcome(dropforge("build", "asker.ll", "answer.ll", "-o", "@odd name")) == (0, "", "")
    assert execute(tmp_path / "@odd name") == (42, "", "")


@pytest.mark.parametrize("position", range(3))
def test_each_linked_input_is_verified_under_its_own_name(dropforge, tmp_path, position):
    (tmp_path / "wrong.ll").write_text("define internal i32 @unused() { ret void }")
    inputs = ["asker.ll", "answer.ll"]
    inputs.insert(position, "wrong.ll")
    status, _, errors = outcome(dropforge("build", "-c", *inputs))
    assert status == 1 and errors.startswith("wrong.ll:")


@pytest.mark.parametrize(("flag", "output"), [("-c", "hello.o"), ("-S", "hello.s")])
def test_objects_and_assembly_link_with_cc(dropforge, tmp_path, flag, output):
    assert outcome(dropforge("build", flag, tmp_path / "hello.ll")) == (0, "", "")
    subprocess.run(["cc", output, "-Wl,--fatal-warnings"], cwd=tmp_path, check=True)
    assert execute(tmp_path / "a.out") == (7, "hello\n", "")


def test_shared_library_serves_run_build_and_others(dropforge, tmp_path):
    assert outcome(dropforge("build", "--shared", "answer.ll")) == (0, "", "")
    assert ctypes.CDLL(str(tmp_path / "libanswer.so")).answer() == 42
    assert dropforge("run", "asker.ll", "-l", "./libanswer.so").returncode == 42
    assert outcome(dropforge("build", "asker.ll", "-l", "libanswer.so")) == (0, "", "")
    assert execute(tmp_path / "a.out") == (42, "", "")


@pytest.mark.parametrize("form", ["ll", "gmir", "mir"])
def test_emitted_text_runs(dropforge, form):
    text = dropforge("build", f"--emit={form}", "hello.ll").stdout
    assert outcome(dropforge("run", "-", input=text)) == (7, "hello\n", "")


def test_opcodes_lists_each_once(dropforge):
    names = [line.split()[0] for line in dropforge("opcodes").stdout.splitlines()]
    assert len(names) == len(set(names)) > 100


def test_time_passes_goes_to_standard_error(dropforge):
    result = dropforge("run", "--time-passes", "hello.ll")
    assert result.stdout == "hello\n"
    assert re.fullmatch(r"( *\d+\.\d{3} ms  .+\n){2,} *\d+\.\d{3} ms  total\n", result.stderr)


def test_print_after_shows_each_stage(dropforge):
    result = dropforge("run", "--print-after", "all", "hello.ll")
    assert result.stdout == "hello\n"
    assert re.search(
        r"; After simplify\n+define i32 @main.*; After select\nmachine @main", result.stderr, re.S
    )
    only = dropforge("run", "--print-after", "allocate", "hello.ll").stderr
    assert re.findall(r"; After (.*)", only) == ["allocate"]
    assert "$rdi" in only


def test_control_flow_is_drawn_for_graphviz(dropforge):
    source = toolchain.ROOT / "tests" / "opt" / "vectors.ll"
    graphs = dropforge("build", "-O0", "--emit=dot", source).stdout.split("digraph")[1:]
    assert len(graphs) == source.read_text().count("define")
    assert re.findall(r"0x(\d)\S* -> Node0x(\d)", graphs[0]) == [("0", "1"), ("1", "1"), ("1", "2")]


def test_an_input_is_never_overwritten(dropforge, tmp_path):
    (tmp_path / "link").symlink_to("hello.ll")
    for output in ["hello.ll", "link"]:
        assert_refused(dropforge("build", "-c", "hello.ll", "-o", output), r".*overwrite an input")
    assert (tmp_path / "hello.ll").read_text() == HELLO


def test_output_goes_through_pipes_and_links(dropforge, tmp_path):
    expected = dropforge("build", "-c", "hello.ll", "-o", "-", text=False).stdout
    assert expected.startswith(b"\x7fELF")

    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        dropforge("build", "-c", "hello.ll", "-o", "pipe")
        assert pipe.read() == expected

    (tmp_path / "link").symlink_to("real.o")
    dropforge("build", "-c", "hello.ll", "-o", "link")
    assert (tmp_path / "real.o").read_bytes() == expected


def test_failed_write_is_reported_and_leaves_the_old_output(dropforge, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    (tmp_path / "hello.o").write_text("old")
    (tmp_path / "link").symlink_to("hello.o")
    before = set(tmp_path.iterdir())
    for output in ("hello.o", "link"):
        result = dropforge("build", "-c", "hello.ll", "-o", output, preexec_fn=limit_file_size)
        assert_refused(result, r".*hello.o: FileError: .*File too large")
        assert (tmp_path / "hello.o").read_text() == "old"
        assert set(tmp_path.iterdir()) == before

    assert_refused(dropforge("build", "-c", "hello.ll", "-o", "absent/x.o"), r".*No such file")
    with open("/dev/full", "w") as full:
        assert_refused(dropforge("build", "-S", "hello.ll", "-o", "-", stdout=full), r".*No space")
