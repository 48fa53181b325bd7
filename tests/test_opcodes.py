"""Every machine opcode runs, from machine IR and from IR, and agrees with a reference.

The cases are in the opcodes folder. A target needs only a row in TARGETS.
"""

import functools
import random
import re
import subprocess
from dataclasses import dataclass

import pytest
from opcodes import floats, harness, integers, structure, vectors
from toolchain import AARCH64, CLANG, COMMAND, LEVELS, cached, output_of, version_of

MOST_REFUSED = 15


@dataclass(frozen=True)
class Target:
    arch: str
    cpus: tuple[str, ...]  # One for each of LEVELS.
    floats: tuple[str, ...]
    stack_pointer: str
    stack_pointer_number: int
    jump: str
    linker: str = "cc"
    emulator: tuple[str, ...] = ()

    @property
    def triple(self):
        return f"{self.arch}-unknown-linux-gnu"

    def run(self, compiled, data=b""):
        """Links an object and runs it."""
        program = compiled.with_suffix("")
        output_of(self.linker, compiled, "-lm", "-latomic", "-o", program)
        return subprocess.run(
            [*self.emulator, program], input=data, capture_output=True, timeout=60
        )

    def build(self, source, *flags):
        compiled = source.with_suffix(".o")
        output_of(COMMAND, "build", "--target", self.triple, *flags, "-c", source, "-o", compiled)
        return compiled


TARGETS = [
    Target("x86_64", ("x86-64", "native"), tuple(harness.FLOATS), "rsp", 4, "jmp"),
    Target(
        "aarch64",
        ("generic", "generic"),
        tuple(name for name in harness.FLOATS if name != "f80"),
        "sp",
        31,
        "b",
        AARCH64.gcc,
        AARCH64.emulator,
    ),
]


def groups_of(target):
    return [*(f"i{bits}" for bits in integers.WIDTHS), *target.floats, *vectors.KINDS, "structure"]


@functools.cache
def cases_of(target, group):
    rng = random.Random(group)
    if group == "structure":
        return list(structure.cases(target, rng))
    if group in target.floats:
        return list(floats.cases(group, target.floats, rng))
    if group in vectors.KINDS:
        return list(vectors.cases(group, rng))
    return list(integers.cases(int(group[1:]), rng))


def results_of(target, compiled, cases):
    result = target.run(compiled, harness.input_of(cases))
    assert result.returncode == 0
    return harness.parse_output(cases, result.stdout)


def references(target, cases, folder):
    """What each case should give, by its id."""
    wanted = {id(case): harness.computed(case) for case in cases if case.expected}
    others = [case for case in cases if not case.expected]
    if others:
        source = folder / "reference.ll"
        source.write_text(harness.program(others, "ir"))
        flags = [f"--target={target.triple}", "-O0", "-w", "-fPIC", "-c"]
        compiled = cached(
            "opcodes.o",
            [version_of(CLANG), flags, source.read_text()],
            lambda path: output_of(CLANG, *flags, source, "-o", path),
        )
        source.with_suffix(".o").write_bytes(compiled.read_bytes())
        results = results_of(target, source.with_suffix(".o"), others)
        wanted |= zip(map(id, others), results, strict=True)
    return wanted


@pytest.mark.parametrize(
    ("target", "group"),
    [(target, group) for target in TARGETS for group in groups_of(target)],
    ids=lambda value: getattr(value, "arch", value),
)
def test_opcodes_agree_with_the_reference(tmp_path, target, group):
    wanted = references(target, cases_of(target, group), tmp_path)
    faults = []
    for form, suffix in (("mir", "mir"), ("ir", "ll")):
        cases = [case for case in cases_of(target, group) if getattr(case, form)]
        source = tmp_path / f"cases.{suffix}"
        support = structure.SUPPORT if (form, group) == ("mir", "structure") else ("", "")
        source.write_text(harness.program(cases, form, support))
        for level, cpu in zip(LEVELS, target.cpus, strict=True):
            compiled = target.build(source, level, "--cpu", cpu)
            for case, results in zip(cases, results_of(target, compiled, cases), strict=True):
                faults += [
                    f"{level} {getattr(case, form)}: {row} gives {got}, not {right}"
                    for row, got, right in zip(case.rows, results, wanted[id(case)], strict=True)
                    if got != right
                ][:1]
    assert not faults, "\n".join(faults)


@pytest.fixture(params=TARGETS, ids=lambda target: target.arch)
def target(request):
    return request.param


def write_main(folder, line):
    source = folder / "main.mir"
    body = f"machine @main {{\nbb.entry:\n{line}\nRETURN ()\n}}\n"
    source.write_text("define i32 @main() { unreachable }\n" + body)
    return source


@pytest.mark.parametrize("line", structure.TRAPS)
def test_traps_stop_the_program(tmp_path, target, line):
    assert target.run(target.build(write_main(tmp_path, line))).returncode < 0


def standings(target):
    rows = output_of(COMMAND, "opcodes").splitlines()
    return {row.split()[0]: re.search(rf" {target.arch}: (.*?)(  |$)", row)[1] for row in rows}


def test_every_opcode_has_a_case(target):
    texts = [case.mir or "" for group in groups_of(target) for case in cases_of(target, group)]
    tested = set(re.findall(r"\w+", " ".join([*texts, *structure.TRAPS, structure.SUPPORT[1]])))
    listed = standings(target)
    refused = {name for name, standing in listed.items() if standing.startswith("refused")}
    assert len(listed) == 330
    assert set(listed) - refused - tested == set()
    assert len(refused) <= MOST_REFUSED
    assert not [name for name in refused if name.startswith("G_")]


def test_refused_opcodes_give_their_reason(dropforge, tmp_path, target):
    for name, standing in standings(target).items():
        if standing.startswith("refused: "):
            result = dropforge(
                "build", "--target", target.triple, "--emit=mir", write_main(tmp_path, name)
            )
            assert result.returncode == 1
            assert (
                f"Unsupported: {name}, because {standing.removeprefix('refused: ')}"
                in result.stderr
            )


def test_standings_follow_the_legaliser():
    listed = standings(TARGETS[0])
    names = ("G_ADD", "G_SET_ROUNDING", "G_CLMUL", "G_FSIN", "DBG_VALUE")
    assert [listed[name] for name in names] == [
        "instruction",
        "lowered",
        "expansion",
        "library",
        "marker",
    ]


def test_masked_accesses_of_older_bitcode(dropforge, tmp_path):
    (tmp_path / "old.ll").write_text("""
        @data = global <2 x i32> <i32 1, i32 2>
        define i32 @main() {
          call void @llvm.masked.store(<2 x i32> <i32 30, i32 40>, ptr @data, i32 4,
                                       <2 x i1> <i1 0, i1 1>)
          %v = call <2 x i32> @llvm.masked.load(ptr @data, i32 4, <2 x i1> <i1 0, i1 1>,
                                                <2 x i32> splat (i32 5))
          %sum = call i32 @llvm.vector.reduce.add(<2 x i32> %v)
          ret i32 %sum
        }""")
    output_of("clang-19", "-w", "-c", "-emit-llvm", "old.ll", "-o", "old.bc", cwd=tmp_path)
    assert dropforge("run", "old.bc").returncode == 45
