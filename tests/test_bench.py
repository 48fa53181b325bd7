"""The benchmarks' own logic: tables, turns, and the page that they write. Nothing here is timed."""

import re
import sys

import pytest
from toolchain import ROOT, ToolError

sys.path.append(str(ROOT / "bench"))
import measure
import run
from tables import Column, Table, Target


def test_a_table_marks_each_miss_and_shows_its_targets():
    table = Table("Program", "Count", Column("Ratio", Target(least=2), Target(least=5)))
    table.add("one", 12_345, 1.0)
    table.add("two", None, 16.0)
    assert str(table).splitlines()[2:] == [
        "| one | 12,345 | **1.00** ✗ |",
        "| two |  | 16.0 |",
        "| *Target* |  | ≥ 2 |",
        "| **Geometric mean** |  | **4.00** ✗ |",
        "| *Its target* |  | ≥ 5 |",
    ]


def test_short_work_is_repeated_and_long_work_is_not(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(measure.time, "monotonic", lambda: clock[0])

    def taking(seconds):
        return lambda: clock.__setitem__(0, clock[0] + seconds)

    results = measure.take_turns({each: taking(each) for each in (0.02, 0.5, 3)}, rounds=2)
    assert [len(runs) for runs in results.values()] == [6, 2, 1]


def test_the_page_has_a_region_for_each_section():
    assert sorted(re.findall(r"<!-- bench: (.*) -->", run.PAGE.read_text())) == sorted(
        ["run", *run.SECTIONS]
    )


def test_a_section_that_fails_loses_nothing_else(tmp_path):
    def good(bench):
        yield Table("Finished")

    def bad(bench):
        yield from good(bench)
        raise ToolError("no such tool")

    page = tmp_path / "page.md"
    page.write_text(
        "".join(f"{name}\n<!-- bench: {name} -->\nold\n<!-- end -->\n" for name in "abc")
    )
    assert not run.measure_all(None, {"a": bad, "c": good}, page, note="")
    first, second, third, _ = page.read_text().split("<!-- end -->")
    assert "Finished" in first and "failed" in first and "old" not in first
    assert "old" in second and "Finished" in third and "failed" not in third
    with pytest.raises(ToolError):
        run.replace_region(page, "d", "")
