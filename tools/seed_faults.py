"""Plants one fault at a time in a copy of the compiler, and checks that a hunt finds each.

Run it with the Python that `./dev test` leaves in build/venv. Arguments choose faults by file.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Fault:
    file: str
    right: str
    wrong: str
    hunt: str


FAULTS = [
    Fault(
        "mir/expand_integer.cpp",
        "expand.pick(Predicate::Ugt)",
        "expand.pick(Predicate::Sgt)",
        "small_widths",
    ),
    Fault(
        "mir/division.cpp",
        "return {power / divisor + 1, shift}",
        "return {power / divisor, shift}",
        "random_ir",
    ),
    Fault(
        "ir/type_layout.cpp",
        "type.is_packed ? 1 : field.alignment.abi",
        "field.alignment.abi",
        "csmith",
    ),
    Fault("x86_64/simd_convert.cpp", "packed, 0xd8)", "packed, 0xe4)", "vectors"),
    Fault(
        "opt/vector/dependences.cpp",
        "std::abs(step) * lanes - 1",
        "std::abs(step) * 2 - 1",
        "vector_loops",
    ),
    Fault(
        "opt/alias.cpp", "|| -distance < other.size", "|| -distance + 1 < other.size", "random_ir"
    ),
    Fault(
        "codegen/allocator/parallel_moves.cpp",
        "    ++place(moves_[index].from).readers;\n",
        "",
        "random_ir",
    ),
]


def is_found(fault: Fault, tree: Path) -> bool:
    source = tree / "src" / fault.file
    original = source.read_text()
    if original.count(fault.right) != 1:
        raise SystemExit(f"{fault.file} no longer has one place for this fault")
    source.write_text(original.replace(fault.right, fault.wrong))
    subprocess.run(
        ["cmake", "--build", tree / "build", "--target", "command"],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    source.write_text(original)
    hunt = [sys.executable, "-m", "pytest", "-x", "-q", f"tests/test_{fault.hunt}.py"]
    environment = os.environ | {"DROPFORGE": str(tree / "build" / "bin" / "dropforge")}
    return subprocess.run(hunt, cwd=ROOT, env=environment, capture_output=True).returncode == 1


def main() -> int:
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder) / "tree"
        shutil.copytree(ROOT, tree, ignore=shutil.ignore_patterns("build", ".git"))
        subprocess.run(
            ["cmake", "-S", tree, "-B", tree / "build", "-G", "Ninja"],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        for fault in FAULTS:
            if sys.argv[1:] and fault.file not in sys.argv:
                continue
            found = is_found(fault, tree)
            missed += not found
            print(
                f"{fault.file}: {'found' if found else 'MISSED'} by test_{fault.hunt}.py",
                flush=True,
            )
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
