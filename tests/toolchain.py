"""Dropforge and the reference compilers, for the tests and the benchmarks.

Whatever clang and LLVM produce is kept in build/cache, or in the folder that DROPFORGE_CACHE
names. An entry's name holds a hash of all that it depends on, so none goes stale, and entries
appear by renaming, so that processes can share the folder.
"""

import functools
import hashlib
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMAND = Path(os.environ.get("DROPFORGE", ROOT / "build" / "bin" / "dropforge")).resolve()
CACHE = Path(os.environ.get("DROPFORGE_CACHE", ROOT / "build" / "cache")).resolve()
CLANG = "clang-22"
LEVELS = ("-O0", "-O2")
CHECKED = "--check-allocation"

# IR as a front end leaves it: annotated for an optimiser, but untouched by one.
UNOPTIMISED = ("-O2", "-Xclang", "-disable-llvm-passes")

# Fused multiplications would change what the programs print.
AVX2 = ("-O3", "-march=x86-64-v3", "-ffp-contract=off")

Word = str | Path


class ToolError(Exception):
    """A command that had to succeed did not."""


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None if the time ran out; negative for a signal.
    output: str
    errors: str

    def describe(self) -> str:
        if self.status is None:
            return "timed out"
        ending = signal.Signals(-self.status).name if self.status < 0 else f"status {self.status}"
        return f"{ending} {self.errors.strip()[:2000]}".strip()


def attempt(*command: Word, cwd: Path | None = None, timeout: float = 300) -> Outcome:
    try:
        result = subprocess.run(
            command,
            cwd=cwd,
            timeout=timeout,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
    except subprocess.TimeoutExpired:
        return Outcome(None, "", "")
    return Outcome(result.returncode, result.stdout, result.stderr)


def output_of(*command: Word, cwd: Path | None = None) -> str:
    outcome = attempt(*command, cwd=cwd)
    if outcome.status != 0:
        raise ToolError(f"{' '.join(map(str, command))}: {outcome.describe()}\n{outcome.output}")
    return outcome.output


@functools.cache
def version_of(tool: str) -> str:
    """Without the lines that describe the machine."""
    with tempfile.TemporaryDirectory() as folder:  # csmith leaves a file behind.
        lines = output_of(tool, "--version", cwd=Path(folder)).splitlines()
    return "\n".join(line for line in lines if re.search(r"\d+\.\d+\.\d+", line))


@functools.cache
def host_has(flag: str) -> bool:
    return flag in Path("/proc/cpuinfo").read_text().split()


def cached(name: str, key: Sequence[object], make: Callable[[Path], object]) -> Path:
    """The file or folder that `make` creates, at the path that it is given, for this `key`."""
    digest = hashlib.sha256(repr(list(key)).encode()).hexdigest()[:16]
    path = CACHE / f"{Path(name).stem}-{digest}{Path(name).suffix}"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            draft = Path(folder) / name
            make(draft)
            try:
                draft.rename(path)
            except OSError:
                if not path.exists():  # Otherwise another process made the same folder first.
                    raise
    return path


def cached_text(name: str, key: Sequence[object], compute: Callable[[], str]) -> str:
    return cached(name, key, lambda path: path.write_text(compute())).read_text()


def fingerprint(source: Path, flags: Sequence[str]) -> str:
    """A hash of the source, and of the headers that it names, beside it or in `-I` folders."""
    text = source.read_bytes()
    digest = hashlib.sha256(text)
    folders = [source.parent, *(Path(flag[2:]) for flag in flags if flag.startswith("-I"))]
    for name in re.findall(rb'^#\s*include\s*["<](.+?)[">]', text, re.MULTILINE):
        for folder in folders:
            if (header := folder / name.decode()).is_file():
                digest.update(header.read_bytes())
    return digest.hexdigest()


def clang(source: Path, suffix: str, *flags: str) -> Path:
    """What clang makes of `source`. The bare file name keeps the checkout's path out of it."""
    return cached(
        source.stem + suffix,
        [version_of(CLANG), flags, fingerprint(source, flags)],
        lambda path: output_of(CLANG, source.name, *flags, "-o", path, cwd=source.parent),
    )


def emit_ir(source: Path, *flags: str, stage: Sequence[str] = UNOPTIMISED) -> Path:
    return clang(source, ".ll", *stage, "-S", "-emit-llvm", *flags)


@dataclass(frozen=True)
class Target:
    """A machine to compile for, with what it takes to link and run its programs here."""

    name: str
    prefix: str = ""  # Of the GNU tools' names.
    flags: tuple[str, ...] = ()  # Both clang and Dropforge take these.
    emulator: tuple[str, ...] = ()

    @property
    def gcc(self) -> str:
        return f"{self.prefix}gcc"

    def output_of(self, program: Word, *arguments: Word) -> str:
        return output_of(*self.emulator, program, *arguments)


HOST = Target("x86_64")
AARCH64 = Target(
    "aarch64",
    "aarch64-linux-gnu-",
    ("--target=aarch64-linux-gnu",),
    ("qemu-aarch64", "-cpu", "cortex-a72", "-L", "/usr/aarch64-linux-gnu"),
)
LATER_ARM = tuple(word.replace("cortex-a72", "neoverse-n1") for word in AARCH64.emulator)
TARGETS = {target.name: target for target in (HOST, AARCH64)}


def refusal(outcome: Outcome) -> str | None:
    """The construct that Dropforge refused by name, if that is how it ended."""
    match = re.search(r": Unsupported: (.*)", outcome.errors)
    return match[1] if match and outcome.status == 1 else None
