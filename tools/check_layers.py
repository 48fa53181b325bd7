"""Fails if a source file includes a header of a layer that is not below its own."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Each folder of src/, and the layers directly below it. It may include those and all below them.
LAYERS: dict[str, list[str]] = {
    "support": [],
    "target": ["support"],
    "ir": ["target"],
    "format": ["ir"],
    "opt": ["ir"],
    "object": ["target"],
    "mir": ["target"],
    "codegen": ["ir", "mir", "object"],
    "x86_64": ["codegen"],
    "aarch64": ["codegen"],
    "jit": ["object"],
    "llvm_tools": ["support"],
    "viper": ["ir"],
    "driver": ["viper", "llvm_tools", "format", "opt", "x86_64", "aarch64", "jit"],
    "capi": ["driver"],
    "cli": ["driver"],
    "python": ["driver"],
}
PUBLIC = "dropforge"
INCLUDE = re.compile(r'\s*#\s*include\s+"([^"/]+)/')


def reachable(layer: str) -> set[str]:
    return {layer}.union(*(reachable(lower) for lower in LAYERS[layer]))


def violations(path: Path, allowed: set[str]) -> Iterator[str]:
    for number, line in enumerate(path.read_text().splitlines(), start=1):
        include = INCLUDE.match(line)
        if include and include[1] not in allowed:
            yield f"{path.relative_to(ROOT)}:{number}: may not include from {include[1]}/"


def problems() -> Iterator[str]:
    for path in sorted((ROOT / "include").rglob("*.h")):
        yield from violations(path, {PUBLIC})
    for folder in sorted((ROOT / "src").iterdir()):
        if folder.name not in LAYERS:
            yield f"src/{folder.name}: not a layer; add it to tools/check_layers.py"
            continue
        for path in sorted(folder.rglob("*.*")):
            yield from violations(path, reachable(folder.name) | {PUBLIC})


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or 0)
