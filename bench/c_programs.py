"""The programs of bench/programs: the time to compile them, and the time that their code takes."""

import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import toolchain
import tradeoff
from measure import Bench, Command, Runs, Sample, require_same_output
from programs import Program
from tables import NO_TARGET, Column, Table, Target
from toolchain import COMMAND, output_of

LLC = ("llc-22", "-filetype=obj", "-relocation-model=pic")
PARSE_ONLY = ("opt-22", "-disable-verify", "-disable-output")
OURS, LLVM = tradeoff.LEVELS
EACH_RUN, MEAN_RUN = Target(most=1.5), Target(most=1.15)


@dataclass(frozen=True)
class Build:
    """One compiler's way from an IR file to an object."""

    compiler: str
    level: str
    ir: Path

    def object(self, bench: Bench) -> Path:
        return bench.folder / f"{self.ir.stem}-{self.compiler.split()[0]}{self.level}.o"

    def steps(self, bench: Bench) -> list[Command]:
        output = self.object(bench)
        if self.compiler == OURS:
            return [[COMMAND, "build", "-c", self.level, self.ir, "-o", output]]
        if self.level == "-O0":
            return [[*LLC, self.level, self.ir, "-o", output]]
        optimised = output.with_suffix(".bc")
        return [
            ["opt-22", self.level, self.ir, "-o", optimised],
            [*LLC, self.level, optimised, "-o", output],
        ]

    def executable(self, bench: Bench) -> Path:
        path = self.object(bench).with_suffix("")
        if self.compiler == OURS:
            output_of(COMMAND, "build", self.level, self.ir, "-o", path)
        else:
            compile_times(bench, self)
            output_of("cc", self.object(bench), "-lm", "-o", path)
        return path


def compile_times(bench: Bench, *builds: Build, rounds: int = 0) -> list[float]:
    steps = {build: [tuple(step) for step in build.steps(bench)] for build in builds}
    runs = bench.race({step: step for each in steps.values() for step in each}, rounds)
    return [sum(runs[step].cpu for step in steps[build]) for build in builds]


def run_times(bench: Bench, program: Program, *executables: Path) -> list[float]:
    commands: dict[Path, Command] = {each: [each, str(program.bench_size)] for each in executables}
    runs = bench.race(commands)
    require_same_output(program.name, *runs.values())
    return [runs[each].cpu for each in executables]


def our_stages(run: Sample) -> tuple[float, float]:
    """Milliseconds up to the end of parsing, and after it."""
    stages = {name: float(time) for time, name in re.findall(r"([\d.]+) ms +(.+)", run.errors)}
    parsing = stages["read"] + stages["parse"]
    return parsing, stages["total"] - parsing


def llvm_parsing(run: Sample) -> float:
    """The lesser of the CPU and wall times, which end the row of llc's timer."""
    row = next(line for line in run.errors.splitlines() if line.endswith("Parse IR"))
    return 1000 * min(float(time) for time in re.findall(r"([\d.]+) \(", row)[-2:])


def race_at_o0(bench: Bench, ir: Path) -> dict[str, Runs]:
    # Start-up is subtracted, so it is timed anew beside each input.
    empty = bench.write(f"beside-{ir.name}", "")
    [ours], [llc] = (Build(compiler, "-O0", ir).steps(bench) for compiler in (OURS, LLVM))
    commands: dict[str, Command] = {
        "ours": ours,
        "llc": llc,
        "our stages": [*ours, "--time-passes"],
        "llc's stages": [*llc, "-time-passes"],
        "opt": [*PARSE_ONLY, ir],
        "llc's start": Build(LLVM, "-O0", empty).steps(bench)[0],
        "opt's start": [*PARSE_ONLY, empty],
    }
    return bench.race(commands)


def unoptimised(bench: Bench) -> Iterator[Table]:
    compact = Target(most=48)
    table = Table(
        "Program",
        "Instructions",
        "Compile, ms",
        Column("Whole process", Target(least=6), Target(least=6)),
        Column("Parsing", Target(least=5), Target(least=5)),
        Column("Back end", Target(least=8), Target(least=8)),
        Column("Peak memory", Target(least=3)),
        Column("IR bytes an instruction", compact),
        Column("Run time, LLVM = 1", Target(most=1), Target(most=1)),
    )
    all_bytes = all_instructions = 0
    for program in bench.programs:
        ir = program.ir()
        runs = race_at_o0(bench, ir)
        parsing, back_end = map(min, zip(*map(our_stages, runs["our stages"].samples), strict=True))
        llc, parse_only = (runs[name].cpu - runs[f"{name}'s start"].cpu for name in ("llc", "opt"))
        size, instructions = map(int, output_of(COMMAND.parent / "bench" / "ir_size", ir).split())
        all_bytes += size
        all_instructions += instructions
        executables = (Build(compiler, "-O0", ir).executable(bench) for compiler in (OURS, LLVM))
        ours, theirs = run_times(bench, program, *executables)
        table.add(
            program.name,
            instructions,
            runs["ours"].cpu,
            runs["llc"].cpu / runs["ours"].cpu,
            min(map(llvm_parsing, runs["llc's stages"].samples)) / parsing,
            (llc - parse_only) / back_end if llc > parse_only else "lost in noise",
            runs["llc"].megabytes / runs["ours"].megabytes,
            size // instructions,
            ours / theirs,
        )
    yield table

    table = Table("Also", "Dropforge", "Target", "`llc`")
    quick, empty = Target(most=2), bench.write("empty.ll", "")
    builds = (Build(compiler, "-O0", empty) for compiler in (OURS, LLVM))
    ours, theirs = compile_times(bench, *builds, rounds=3 * bench.rounds)
    table.add("An empty module, ms", quick.mark(ours), str(quick), theirs)
    together = compact.mark(all_bytes / all_instructions)
    table.add("IR bytes an instruction, in all the programs together", together, str(compact), None)
    yield table


def run_time_at_o2(bench: Bench, program: Program) -> float:
    executable = Build(OURS, "-O2", program.ir()).executable(bench)
    ours, clang = run_times(bench, program, executable, program.reference())
    return ours / clang


def only_run_time(bench: Bench) -> Iterator[Table]:
    table = Table("Program", Column("Run time at `-O2`, clang = 1", EACH_RUN, MEAN_RUN))
    for program in bench.programs:
        table.add(program.name, run_time_at_o2(bench, program))
    yield table


def optimised(bench: Bench) -> Iterator[Table]:
    table = Table(
        "Program",
        "Compile, ms",
        Column("Times faster than `-O2`", mean=Target(least=25)),
        Column("Times faster than `-O0`", Target(least=1), Target(least=1)),
        Column("Run time, clang = 1", EACH_RUN, MEAN_RUN),
        Column("From vector IR", EACH_RUN, MEAN_RUN),
    )
    for program in bench.programs:
        ir = program.ir()
        builds = Build(OURS, "-O2", ir), Build(LLVM, "-O2", ir), Build(LLVM, "-O0", ir)
        ours, at_o2, at_o0 = compile_times(bench, *builds)
        vectorised = Build(OURS, "-O2", program.ir(stage=toolchain.AVX2)).executable(bench)
        vector, clang = run_times(bench, program, vectorised, program.vectorised_reference())
        run_time = run_time_at_o2(bench, program)
        table.add(program.name, ours, at_o2 / ours, at_o0 / ours, run_time, vector / clang)
    yield table


def threads(bench: Bench) -> Iterator[Table]:
    largest = max(bench.programs, key=lambda program: program.ir().stat().st_size)
    [command] = Build(OURS, "-O2", largest.ir()).steps(bench)
    # Wall time is noisier than CPU time.
    runs = bench.race({count: [*command, f"-j{count}"] for count in (1, 2)}, 5 * bench.rounds)
    table = Table("Program", "`-j 1`, ms", "`-j 2`, ms", Column("Times faster", Target(least=1.5)))
    table.add(largest.name, runs[1].wall, runs[2].wall, runs[1].wall / runs[2].wall)
    yield table


def every_level(bench: Bench) -> Iterator[Table]:
    """Compiles that no other section has timed get one round."""
    levels = [(compiler, level) for compiler, own in tradeoff.LEVELS.items() for level in own]
    compiling, running = [], []
    for program in bench.programs:
        builds = [Build(compiler, level, program.ir()) for compiler, level in levels]
        compiling.append(compile_times(bench, *builds, rounds=1))
        executables = [
            program.reference() if level == (LLVM, "-O2") else build.executable(bench)
            for level, build in zip(levels, builds, strict=True)
        ]
        times = run_times(bench, program, *executables)
        running.append([time / times[levels.index((LLVM, "-O2"))] for time in times])

    table = Table("Compiler", "Compile, ms", "Run time, LLVM `-O2` = 1")
    points = {}
    for index, (compiler, level) in enumerate(levels):
        point = points[compiler, level] = (
            statistics.geometric_mean(each[index] for each in compiling),
            statistics.geometric_mean(each[index] for each in running),
        )
        table.add(f"{compiler} `{level}`", *point)
    yield table
    tradeoff.draw(points, bench.folder / tradeoff.PLOT)


def aarch64(bench: Bench) -> Iterator[Table]:
    table = Table(
        "Program",
        "`-O0`, ms",
        Column("Times faster", Target(least=2), NO_TARGET),
        "`-O2`, ms",
        Column("Times faster", Target(least=2), NO_TARGET),
    )
    for program in bench.programs:
        ir = program.ir(*toolchain.AARCH64.flags)
        cells: list[float] = []
        for level in toolchain.LEVELS:
            builds = Build(OURS, level, ir), Build(LLVM, level, ir)
            ours, theirs = compile_times(bench, *builds, rounds=1)
            cells += ours, theirs / ours
        table.add(program.name, *cells)
    yield table
