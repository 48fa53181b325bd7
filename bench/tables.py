"""Markdown tables that show each figure's target, and mark the figures that miss it."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

Cell = float | str | None


def spell(cell: Cell) -> str:
    """A measurement gets three digits, and a count all of them."""
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, int) or cell >= 99.95:
        return f"{cell:,.0f}"
    return f"{cell:.1f}" if cell >= 9.995 else f"{cell:.2f}" if cell >= 0.1 else f"{cell:.2g}"


@dataclass(frozen=True)
class Target:
    least: float = -math.inf
    most: float = math.inf

    def __str__(self) -> str:
        if self.least > -math.inf:
            return f"≥ {self.least:,g}"
        return f"≤ {self.most:,g}" if self.most < math.inf else ""

    def mark(self, cell: Cell) -> str:
        is_missed = isinstance(cell, int | float) and not self.least <= cell <= self.most
        return f"**{spell(cell)}** ✗" if is_missed else spell(cell)


NO_TARGET = Target()


@dataclass(frozen=True)
class Column:
    title: str
    each: Target = NO_TARGET
    mean: Target | None = None  # None if the column has no mean.


class Table:
    """The first column names the rows. Targets come below them, and then geometric means."""

    def __init__(self, subject: str, *columns: Column | str) -> None:
        self.subject = subject
        self.columns = [Column(each) if isinstance(each, str) else each for each in columns]
        self.rows: list[tuple[str, Sequence[Cell]]] = []

    def add(self, name: str, *cells: Cell) -> None:
        self.rows.append((name, cells))

    def _means(self) -> list[str]:
        means = []
        for index, column in enumerate(self.columns):
            figures = [cell for _, cells in self.rows if isinstance(cell := cells[index], float)]
            is_shown = column.mean is not None and figures
            mean = statistics.geometric_mean(figures) if is_shown else None
            means.append((column.mean or NO_TARGET).mark(mean))
        return means

    def __str__(self) -> str:
        rows = [
            [name, *(each.each.mark(cell) for each, cell in zip(self.columns, cells, strict=True))]
            for name, cells in self.rows
        ]
        footers = {
            "*Target*": [str(column.each) for column in self.columns],
            "**Geometric mean**": self._means(),
            "*Its target*": [str(column.mean or NO_TARGET) for column in self.columns],
        }
        rows += [[name, *cells] for name, cells in footers.items() if any(cells)]
        header = [self.subject, *(column.title for column in self.columns)]
        lines = [f"| {' | '.join(row)} |" for row in [header, *rows]]
        return "\n".join([lines[0], "|---|" + "--:|" * len(self.columns), *lines[1:]])
