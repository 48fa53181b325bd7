"""Measures the CPU time of Viper to start, compile and run, beside Python, clang and tcc."""

import random
import resource
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMAND = ROOT / "build/bin/dropforge"
LINES = 100_000
ENTRIES = 1000

# Each statement in Viper, and in C.
STATEMENTS = [
    ("a = a * {n} + b", "a = a * {n} + b;"),
    ("b ^= p.y >> {s}", "b ^= p->y >> {s};"),
    ("p.x += a - {n}", "p->x += a - {n};"),
    ("w[a & 7] = b", "w[a & 7] = b;"),
    ("if a > {n}:\n        b += w[b & 7]", "if (a > {n})\n  b += w[b & 7];"),
    ("for i in range(b):\n        a += p.x ^ i", "for (int i = 0; i < b; ++i)\n  a += p->x ^ i;"),
    ("p.z = p.z * 0.5 + a", "p->z = p->z * 0.5 + a;"),
    ("a = f{f}(b, {n}, p)", "a = f{f}(b, {n}, p);"),
]


def generate() -> tuple[str, str]:
    chance = random.Random(1)
    viper = ["struct P:\n    x: int\n    y: int\n    z: double\nw: [8]int\n"]
    twin = ["typedef struct { int x, y; double z; } P;\nint w[8];\n"]
    number = lines = 0
    while lines < LINES:
        viper.append(f"def f{number}(a: int, b: int, p: P*) -> int:\n")
        twin.append(f"int f{number}(int a, int b, P* p) {{\n")
        for mine, theirs in chance.choices(STATEMENTS, k=chance.randint(4, 24)):
            fields = {"n": chance.randint(2, 999), "s": lines % 31, "f": chance.randint(0, number)}
            viper.append(f"    {mine.format(**fields)}\n")
            twin.append(f"{theirs.format(**fields)}\n")
            lines += mine.count("\n") + 1
        viper.append("    return a + b\n")
        twin.append("return a + b; }\n")
        number += 1
        lines += 2
    return "".join(viper), "".join(twin)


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
    for path, text in zip((mine, theirs), generate(), strict=True):
        path.write_text(text)
    builds: dict[str, list[str | Path]] = {
        "dropforge -O0": [COMMAND, "build", "-O0", mine],
        "dropforge -O2": [COMMAND, "build", "-O2", mine],
        "clang -O0": ["clang-22", "-O0", theirs],
    }
    if shutil.which("tcc"):
        builds["tcc"] = ["tcc", theirs]
    for name, words in builds.items():
        print(f"{name}: {LINES / seconds(*words, '-c', '-o', output, runs=2):,.0f} lines a second")

    ratios = []
    for source in sorted((ROOT / "bench/viper").glob("*.vp")):
        twin = folder / "twin"
        subprocess.check_call([COMMAND, "build", source, "-o", output])
        subprocess.check_call(["clang-22", "-O2", source.with_suffix(".c"), "-o", twin])
        if subprocess.check_output(output) != subprocess.check_output(twin):
            sys.exit(f"{source.stem}: the outputs differ")
        ratios.append(seconds(output) / seconds(twin))
        print(f"{source.stem}: {ratios[-1]:.2f}x the time of clang -O2")
    print(f"geometric mean: {statistics.geometric_mean(ratios):.2f}x")
