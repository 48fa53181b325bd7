"""How the cost of a compile grows when its input is ten times as large."""

from collections.abc import Iterator

from measure import Bench, Command
from shapes import HUGE, SHAPES, Lines
from tables import Column, Table, Target
from toolchain import COMMAND, LEVELS

LINEAR = Target(most=15)


def growth_table(subject: str) -> Table:
    growth = Column("Time grows", LINEAR), Column("Memory grows", LINEAR)
    return Table(subject, *(each for level in LEVELS for each in (f"`{level}`, ms", "MB", *growth)))


def add_growth(bench: Bench, table: Table, name: str, small: Lines, large: Lines) -> None:
    files = [
        bench.write(f"{table.subject}-{len(table.rows)}-{size}.ll", "\n".join(lines))
        for size, lines in [("small", small), ("large", large)]
    ]
    cells: list[float] = []
    for level in LEVELS:
        build: Command = [COMMAND, "build", "-c", level, "-o", bench.folder / "scale.o"]
        tenth, whole = bench.race({file: [*build, file] for file in files}, rounds=1).values()
        cells += whole.cpu, whole.megabytes
        cells += whole.cpu / tenth.cpu, whole.megabytes / tenth.megabytes
    table.add(name, *cells)
    for file in files:
        file.unlink()


def shapes(bench: Bench) -> Iterator[Table]:
    table = growth_table("Shape")
    for name, shape in SHAPES.items():
        add_growth(bench, table, name, shape(2_000), shape(20_000))
    yield table


def huge_inputs(bench: Bench) -> Iterator[Table]:
    table = growth_table("Input")
    for name, shape in HUGE.items():
        add_growth(bench, table, name, shape(10), shape(1))
    yield table
