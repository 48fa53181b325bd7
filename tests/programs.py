"""The C programs in bench/programs, which the tests check and the benchmarks time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import toolchain

DUKTAPE = Path("/usr/share/duktape")
FLAGS = ("-w", "-DSTBI_NO_SIMD", "-DXXH_VECTOR=0", "-I/usr/include/stb", f"-I{DUKTAPE}")


@dataclass(frozen=True)
class Program:
    name: str
    test_size: int
    bench_size: int  # About 0.3 seconds under clang -O2.

    @property
    def source(self) -> Path:
        return toolchain.ROOT / "bench" / "programs" / f"{self.name}.c"

    def ir(self, *flags: str, stage: Sequence[str] = toolchain.UNOPTIMISED) -> Path:
        return toolchain.emit_ir(self.source, *FLAGS, *flags, stage=stage)

    def reference(self, target: toolchain.Target = toolchain.HOST) -> Path:
        """The executable that clang -O2 builds; -O0 for an emulator, where nothing is timed."""
        level = "-O0" if target.emulator else "-O2"
        return toolchain.clang(self.source, "", level, *FLAGS, *target.flags, "-lm")

    def vectorised_reference(self) -> Path:
        return toolchain.clang(self.source, "", *toolchain.AVX2, *FLAGS, "-lm")

    def expected_output(self, size: int, target: toolchain.Target = toolchain.HOST) -> str:
        reference = self.reference(target)
        return toolchain.cached_text(
            f"{self.name}.txt",
            [reference.name, size],
            lambda: target.output_of(reference, str(size)),
        )


PROGRAMS = {
    program.name: program
    for program in [
        Program("javascript", 2, 120),
        Program("images", 1, 30),
        Program("hashes", 3, 5_800),
        Program("lexer", 1, 560),
        Program("json", 1, 3_900),
        Program("bytecode", 300, 110_000),
        Program("formatting", 2000, 620_000),
        Program("nbody", 200, 170_000),
        Program("matrix", 2, 320),
        Program("noise", 1, 700),
        Program("resize", 2, 130),
        Program("textures", 2, 670),
        Program("maps", 50000, 1_800_000),
        Program("trees", 10000, 720_000),
        Program("sorting", 1, 74),
    ]
}
