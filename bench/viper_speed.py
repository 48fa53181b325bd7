"""Measures the CPU time of Viper to start, compile and run, beside Python, clang and tcc."""

import resource
import statistics
import subprocess
import sys
from pathlib import Path

import viper_program

ROOT = Path(__file__).resolve().parent.parent
COMMAND = ROOT / "build/bin/dropforge"
LINES = 100_000
ENTRIES = 1000


def seconds(*words: str | Path, runs: int = 3, text: bytes = b"") -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    times = []
    for _ in range(runs):
        before = spent()
        subprocess.run(words, input=text, stdout=subprocess.DEVNULL, check=True)
        times.append(spent() - before)
    return min(times)


def measure(folder: Path) -> None:
    hello = seconds(COMMAND, "run", ROOT / "examples/hello.vp", runs=20)
    python = seconds(sys.executable, "-c", "pass", runs=20)
    print(f"hello: {hello * 1e3:.2f} ms; python -c pass: {python * 1e3:.2f} ms")
    entries = seconds(COMMAND, "repl", text=b"x = 1\n" + b"x = x + 2\nx * 3\n" * (ENTRIES // 2))
    print(f"a line at the prompt: {entries / ENTRIES * 1e3:.3f} ms")

    mine, theirs, output = folder / "large.vp", folder / "large.c", folder / "out"
    program = viper_program.generate(LINES, seed=2)
    mine.write_text(program.viper)
    theirs.write_text(program.c)
    builds: dict[str, list[str | Path]] = {
        "dropforge -O0": [COMMAND, "build", "-O0", mine],
        "dropforge -O2": [COMMAND, "build", "-O2", mine],
        "clang -O0": ["clang-22", "-w", "-O0", theirs],
        "tcc": ["tcc", theirs],
    }
    for name, words in builds.items():
        time = seconds(*words, "-c", "-o", output, runs=1 if name.startswith("clang") else 3)
        print(f"{name}: {LINES / time:,.0f} lines a second")

    ratios = []
    for source in sorted((ROOT / "bench/viper").glob("*.vp")):
        twin = folder / "twin"
        subprocess.check_call([COMMAND, "build", source, "-o", output])
        subprocess.check_call(["clang-22", "-O2", source.with_suffix(".c"), "-o", twin, "-lm"])
        if subprocess.check_output(output) != subprocess.check_output(twin):
            sys.exit(f"{source.stem}: the outputs differ")
        ratios.append(seconds(output) / seconds(twin))
        print(f"{source.stem}: {ratios[-1]:.2f}x the time of clang -O2")
    print(f"geometric mean: {statistics.geometric_mean(ratios):.2f}x")
