"""Measures Dropforge beside LLVM 22, and prints Markdown tables with each figure's target."""

import argparse
import re
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))

import numba_speed
import python_binding
import python_ir
import toolchain
import tradeoff
import viper_speed
from measure import Command, Sample, Table, Target, least_cpu, race
from programs import PROGRAMS, Program
from shapes import HUGE, SHAPES
from toolchain import COMMAND, ToolError, output_of

LLC = ("llc-22", "-filetype=obj", "-relocation-model=pic")
PARSE_ONLY = ("opt-22", "-disable-verify", "-disable-output")
SPEED_UP = ("LLVM, ms", "Dropforge, ms", "Times faster")


@dataclass(frozen=True)
class Bench:
    programs: list[Program]
    repeats: int
    folder: Path

    def ours(self, ir: Path, *options: str) -> Command:
        return [COMMAND, "build", "-c", *options, ir, "-o", self.folder / "ours.o"]

    def llc(self, ir: Path, *options: str) -> Command:
        return [*LLC, *options, ir, "-o", self.folder / "llc.o"]

    def empty_module(self) -> Path:
        (self.folder / "empty.ll").write_text("")
        return self.folder / "empty.ll"

    def race(self, **commands: Command) -> dict[str, list[Sample]]:
        return race(commands, self.repeats)

    def race_at_o0(self, program: Program, level: str = "-O0") -> dict[str, list[Sample]]:
        return self.race(llvm=self.llc(program.ir(), "-O0"), ours=self.ours(program.ir(), level))


def print_speed_ups(
    title: str, method: str, times: Mapping[str, Mapping[str, float]], target: Target
) -> None:
    table = Table(title, method, SPEED_UP)
    for name, time in times.items():
        table.add(name, time["llvm"], time["ours"], target)
    table.add_mean(target)


def compile_time(bench: Bench) -> None:
    samples = {program.name: bench.race_at_o0(program) for program in bench.programs}
    times = {name: least_cpu(runs) for name, runs in samples.items()}
    method = f"Whole process, against `{' '.join(LLC)} -O0`. Both verify their input."
    print_speed_ups("-O0: from .ll to object", method, times, Target(least=6))

    columns = ("LLVM, MB", "Dropforge, MB", "Times smaller")
    table = Table("-O0: peak memory", "Resident memory in the same runs.", columns)
    for name, runs in samples.items():
        llvm, ours = (min(run.peak_bytes for run in runs[who]) / 1e6 for who in ["llvm", "ours"])
        table.add(name, llvm, ours, Target(least=3))


def our_stages(run: Sample) -> tuple[float, float]:
    """Milliseconds up to the end of parsing, and after it."""
    stages = {name: float(time) for time, name in re.findall(r"([\d.]+) ms +(.+)", run.errors)}
    parsing = stages["read"] + stages["parse"]
    return parsing, stages["total"] - parsing


def llvm_parsing(run: Sample) -> float:
    """The lesser of the CPU and wall times, which end the row of llc's timer."""
    row = next(line for line in run.errors.splitlines() if line.endswith("Parse IR"))
    return 1000 * min(float(time) for time in re.findall(r"([\d.]+) \(", row)[-2:])


def stages(bench: Bench) -> None:
    parsing, back_end = {}, {}
    empty = bench.empty_module()
    for program in bench.programs:
        ir = program.ir()
        runs = bench.race(
            ours=bench.ours(ir, "-O0", "--time-passes"),
            timed=bench.llc(ir, "-O0", "-time-passes"),
            llc=bench.llc(ir, "-O0"),
            llc_start=bench.llc(empty, "-O0"),
            parse=[*PARSE_ONLY, ir],
            parse_start=[*PARSE_ONLY, empty],
        )
        cpu = least_cpu(runs)
        before, after = zip(*map(our_stages, runs["ours"]), strict=True)
        parsing[program.name] = {"llvm": min(map(llvm_parsing, runs["timed"])), "ours": min(before)}
        llvm = (cpu["llc"] - cpu["llc_start"]) - (cpu["parse"] - cpu["parse_start"])
        back_end[program.name] = {"llvm": llvm, "ours": min(after)}

    method = "llc's `Parse IR` timer, against `read` and `parse` of `--time-passes` (wall time)."
    print_speed_ups("Parsing alone", method, parsing, Target(least=5))
    method = (
        "Ours is every later stage of `--time-passes` (wall time), with verifying and writing. "
        "LLVM's pass timers slow it down, so its figure is a run of llc without them, less llc "
        f"on an empty module, less what `{' '.join(PARSE_ONLY)}` needs to parse and free the "
        "module. On a small input that difference is noisy."
    )
    print_speed_ups("-O0: back end alone", method, back_end, Target(least=8))


def ir_size(bench: Bench) -> None:
    columns = ("Bytes", "Instructions", "Bytes an instruction")
    table = Table("Size of the IR", "The whole module, after parsing.", columns)
    tool = COMMAND.parent / "bench" / "ir_size"
    all_sizes = all_instructions = 0
    for program in bench.programs:
        size, instructions = map(int, output_of(tool, program.ir()).split())
        table.add(program.name, size, instructions, Target(most=48))
        all_sizes += size
        all_instructions += instructions
    table.add("**all together**", all_sizes, all_instructions, Target(most=48))


def start_up(bench: Bench) -> None:
    empty = bench.empty_module()
    commands = {"llvm": bench.llc(empty, "-O0"), "ours": bench.ours(empty, "-O0")}
    cpu = least_cpu(race(commands, 5 * bench.repeats))
    print(
        f"\n## Start-up\n\nAn empty module to an object: {cpu['ours']:.2f} ms "
        f"({Target(most=2).judge(cpu['ours'])}), against llc's {cpu['llvm']:.2f} ms."
    )


def compare_code(
    bench: Bench,
    level: str,
    rival: Callable[[Program], Path],
    table: Table,
    stage: Sequence[str] = toolchain.UNOPTIMISED,
) -> None:
    each, mean = (Target(most=1),) * 2 if level == "-O0" else (Target(most=1.5), Target(most=1.15))
    for program in bench.programs:
        ours, size = bench.folder / program.name, str(program.bench_size)
        output_of(COMMAND, "build", level, program.ir(stage=stage), "-o", ours)
        runs = bench.race(ours=[ours, size], llvm=[rival(program), size])
        if any(run.output != runs["llvm"][0].output for run in runs["ours"]):
            raise ToolError(f"{program.name} prints the wrong output at {level}")
        cpu = least_cpu(runs)
        table.add(program.name, cpu["ours"], cpu["llvm"], each)
    table.add_mean(mean)


def unoptimised_code(bench: Bench) -> None:
    def built_by_llc(program: Program) -> Path:
        def build(path: Path) -> None:
            output_of(*bench.llc(program.ir(), "-O0"))
            output_of("cc", bench.folder / "llc.o", "-lm", "-o", path)

        key = [toolchain.version_of(LLC[0]), LLC, "-O0", program.ir().name]
        return toolchain.cached(program.name, key, build)

    columns = ("Dropforge, ms", "llc -O0, ms", "Ratio")
    table = Table("-O0: run time", "Executables made from the same IR.", columns)
    compare_code(bench, "-O0", built_by_llc, table)


def optimised_code(bench: Bench) -> None:
    columns = ("Dropforge, ms", "clang -O2, ms", "Ratio")
    table = Table("-O2: run time", "Executables for baseline x86-64; clang vectorises.", columns)
    compare_code(bench, "-O2", Program.reference, table)


def vectorised_code(bench: Bench) -> None:
    method = f"From the IR of `clang-22 {' '.join(toolchain.AVX2)}`, against its own build."
    table = Table("-O2: run time of vector IR", method, ("Dropforge, ms", "clang -O3, ms", "Ratio"))
    compare_code(bench, "-O2", Program.vectorised_reference, table, toolchain.AVX2)


def other_languages(bench: Bench) -> None:
    sources, folder = toolchain.ROOT / "bench" / "languages", bench.folder
    columns = ("Dropforge, ms", "Own compiler, ms", "Ratio")
    method = "From the IR of `clang-22 -O3`, and of `rustc -O -Clto=fat`, against their own builds."
    table = Table("-O2: C++ and Rust", method, columns)

    def compare(name: str, ir: Path, rival: Path, *flags: str) -> None:
        output_of(COMMAND, "build", "-O2", *flags, "-l", "stdc++", ir, "-o", folder / "ours")
        runs = bench.race(ours=[folder / "ours"], rival=[rival])
        if runs["ours"][0].output != runs["rival"][0].output:
            raise ToolError(f"{name} prints the wrong output")
        cpu = least_cpu(runs)
        table.add(" ".join([name, *flags]), cpu["ours"], cpu["rival"], Target(most=1.15))

    orders, stage = sources / "orders.cc", ("-O3", "-march=x86-64-v3")
    by_clang = toolchain.clang(orders, "", *stage, "-lstdc++", "-lm")
    for flags in ([], ["-g"]):
        compare("C++", toolchain.emit_ir(orders, *flags, stage=stage), by_clang, *flags)
        emit = f"--emit=llvm-ir={folder / 'index.ll'},link={folder / 'index'}"
        output_of("rustc", "-O", "-Clto=fat", *flags, emit, sources / "index.rs", cwd=folder)
        compare("Rust", folder / "index.ll", folder / "index", *flags)
    compare("C++, from unoptimised IR", toolchain.emit_ir(orders, stage[1]), by_clang)


def optimised_compile_time(bench: Bench) -> None:
    times = {}
    bitcode = bench.folder / "optimised.bc"
    for program in bench.programs:
        runs = bench.race(
            opt=["opt-22", "-O2", program.ir(), "-o", bitcode],
            llc=bench.llc(bitcode, "-O2"),
            ours=bench.ours(program.ir(), "-O2"),
        )
        cpu = least_cpu(runs)
        times[program.name] = {"llvm": cpu["opt"] + cpu["llc"], "ours": cpu["ours"]}
    method = "Whole processes: `opt-22 -O2` to bitcode, then `llc-22 -O2`."
    print_speed_ups("-O2: from .ll to object, against LLVM's -O2", method, times, Target(least=25))


def optimised_against_o0(bench: Bench) -> None:
    times = {each.name: least_cpu(bench.race_at_o0(each, "-O2")) for each in bench.programs}
    method = "Whole process, against `llc-22 -O0`."
    print_speed_ups("-O2: from .ll to object, against LLVM's -O0", method, times, Target(least=1))


def threads(bench: Bench) -> None:
    largest = max(bench.programs, key=lambda program: program.ir().stat().st_size)
    ir = largest.ir()
    commands = {"one": bench.ours(ir, "-O2", "-j1"), "two": bench.ours(ir, "-O2", "-j2")}
    runs = race(commands, 5 * bench.repeats)  # Wall time is noisier than CPU time.
    one, two = (min(run.wall for run in runs[count]) for count in ["one", "two"])
    columns = ("-j 1, ms", "-j 2, ms", "Times faster")
    table = Table("-O2: two threads", "Wall time, whole process, on the largest input.", columns)
    table.add(largest.name, one, two, Target(least=1.5))


def print_growth(
    title: str, method: str, sizes: tuple[str, str], runs: Mapping[str, Mapping[str, list[Sample]]]
) -> None:
    table = Table(f"{title}: time", method, (f"{sizes[0]}, ms", f"{sizes[1]}, ms", "Ratio"))
    for name, cpu in zip(runs, map(least_cpu, runs.values()), strict=True):
        table.add(name, cpu["large"], cpu["small"], Target(most=15))
    method = "Peak resident memory in the same runs."
    table = Table(f"{title}: memory", method, (f"{sizes[0]}, MB", f"{sizes[1]}, MB", "Ratio"))
    for name, samples in runs.items():
        large, small = (
            min(run.peak_bytes for run in samples[size]) / 1e6 for size in ("large", "small")
        )
        table.add(name, large, small, Target(most=15))


def scaling(bench: Bench) -> None:
    counts = {"small": 2_000, "large": 20_000}
    for level in toolchain.LEVELS:
        runs = {}
        for name, shape in SHAPES.items():
            for size, count in counts.items():
                (bench.folder / f"{size}.ll").write_text("\n".join(shape(count)))
            runs[name] = bench.race(
                **{size: bench.ours(bench.folder / f"{size}.ll", level) for size in counts}
            )
        method = "Whole process, on the modules of bench/shapes.py."
        print_growth(f"{level} at scale", method, ("20,000", "2,000"), runs)


def huge_inputs(bench: Bench) -> None:
    runs = {}
    for name, shape in HUGE.items():
        for size, part in {"small": 10, "large": 1}.items():
            (bench.folder / f"{size}.ll").write_text("\n".join(shape(part)))
        for level in toolchain.LEVELS:
            commands = {
                size: bench.ours(bench.folder / f"{size}.ll", level) for size in ("small", "large")
            }
            runs[f"{name}, {level}"] = race(commands, 1)
    print_growth("Huge inputs", "Whole process, once.", ("Full size", "A tenth"), runs)


SECTIONS: dict[str, Callable[[Bench], None]] = {
    "compile": compile_time,
    "viper": lambda bench: viper_speed.measure(bench.folder),
    "stages": stages,
    "size": ir_size,
    "start": start_up,
    "run": unoptimised_code,
    "o2-run": optimised_code,
    "vector-run": vectorised_code,
    "languages": other_languages,
    "o2-compile": optimised_compile_time,
    "o2-against-o0": optimised_against_o0,
    "threads": threads,
    "scaling": scaling,
    "tradeoff": lambda bench: tradeoff.report(bench.programs, bench.folder),
    "huge": huge_inputs,
    "python-ir": lambda bench: python_ir.report(bench.repeats),
    "python-binding": lambda bench: python_binding.report(bench.repeats),
    "numba": lambda bench: numba_speed.report(bench.repeats),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-s", "--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("-p", "--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("-r", "--repeats", type=int, help="runs of each command (default 3)")
    parser.add_argument("-q", "--quick", action="store_true", help="only o2-run, with one run each")
    arguments = parser.parse_args()
    repeats = arguments.repeats
    if repeats is None:
        repeats = 1 if arguments.quick else 3
    if repeats < 1:
        parser.error("--repeats must be positive")

    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(
        f"# Dropforge beside LLVM\n\nOn {processor[1] if processor else 'an unknown processor'}. "
        "Unless a table says otherwise, times are CPU time (user and system) on one thread, "
        f"the best of {repeats} interleaved runs."
    )
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench([PROGRAMS[name] for name in arguments.programs], repeats, Path(folder))
        for section in ["o2-run"] if arguments.quick else arguments.sections:
            SECTIONS[section](bench)


if __name__ == "__main__":
    try:
        main()
    except (ToolError, FileNotFoundError) as error:
        sys.exit(str(error))
