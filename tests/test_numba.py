"""Numba, unchanged, under the drop-in. numba_suite.py runs more of its own tests."""

import re
import textwrap
from pathlib import Path

import pytest
from test_python_dropin import python

TESTS = Path(__file__).parent
DROPIN = ("-m", "dropforge.dropin")


def test_features(tmp_path):
    outcome = python(*DROPIN, TESTS / "numba_features.py", folder=tmp_path, NUMBA_NRT_STATS="1")
    assert outcome.returncode == 0 and outcome.stderr.endswith("\nOK\n"), outcome.stderr


def test_a_share_of_numbas_own_tests(tmp_path):
    outcome = python(TESTS / "numba_suite.py", "outcomes", "--sample=80", folder=tmp_path)
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    assert int(re.search(r"(\d+) passed", outcome.stdout)[1]) >= 70


CACHED = """
    import numpy as np
    from numba import njit, vectorize

    @njit(cache=True)
    def norm(row):
        return np.sqrt(sum([value * value for value in row]))

    @njit(cache=True)
    def norms(matrix):
        return [norm(row) for row in matrix]

    @vectorize(["f8(f8)"], cache=True)
    def double(x):
        return 2 * x

    matrix = np.array([[3.0, 4.0], [5.0, 12.0]])
    assert norms(matrix) == [5, 13] and double(matrix)[1, 1] == 24
    assert njit(lambda matrix: norms(matrix)[1])(matrix) == 13  # It links the cached bitcode.
    print(len(norms.stats.cache_hits))
"""


@pytest.mark.parametrize("order", [((), DROPIN), (DROPIN, ())], ids=["llvmlite", "dropforge"])
def test_each_compiler_keeps_its_own_cache_whichever_comes_first(tmp_path, order):
    (tmp_path / "program.py").write_text(textwrap.dedent(CACHED))
    for hits in ("0", "1"):
        for options in order:
            outcome = python(*options, "program.py", folder=tmp_path)
            assert outcome.stdout.split() == [hits], outcome.stderr


WORKERS = """
    import multiprocessing
    import numpy as np
    from numba import njit

    @njit
    def triangle(n):
        return np.arange(n + 1).sum()

    def work(n):
        import llvmlite
        assert llvmlite.__dropforge__
        return int(njit(lambda: triangle(n) + n)())

    if __name__ == "__main__":
        assert triangle(3) == 6
        for method in ("fork", "spawn", "forkserver"):
            with multiprocessing.get_context(method).Pool(2) as pool:
                print(*pool.map(work, [4, 5], chunksize=1))
        assert work(6) == 27  # The children have not written over this process's code.
"""

DASK = """
    from distributed import Client
    from numba import njit

    @njit
    def cube(n):
        return n**3

    def work(n):
        import llvmlite
        assert llvmlite.__dropforge__
        return cube(n)

    if __name__ == "__main__":
        local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
        with Client(n_workers=2, threads_per_worker=2, **local) as client:
            print(*client.gather(client.map(work, range(4))))
"""


@pytest.mark.parametrize(
    ("source", "expected"), [(WORKERS, "14 20\n" * 3), (DASK, "0 1 8 27\n")], ids=["pools", "dask"]
)
def test_workers_compile(tmp_path, source, expected):
    (tmp_path / "program.py").write_text(textwrap.dedent(source))
    outcome = python(*DROPIN, "program.py", folder=tmp_path)
    assert (outcome.returncode, outcome.stdout) == (0, expected), outcome.stderr
