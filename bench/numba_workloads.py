"""Programs in the styles that Numba's users write. Nothing here knows which compiler runs it.

`python numba_workloads.py [NAME...]` prints a line of JSON for each: the CPU seconds of its first
call and of its fastest later one, and its result. One that uses fast-math has "fast" in its name.
With `--in-step` first, it waits for a line of input before each.
"""

# mypy: allow-untyped-defs, allow-untyped-calls, allow-untyped-decorators
# Annotations would mean something to Numba, in a jitclass.

import gc
import json
import math
import sys
import time
import zlib
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import guvectorize, njit, prange, vectorize
from numba.experimental.jitclass.decorators import jitclass
from numba.typed import Dict, List

Call = Callable[[], Any]
WORKLOADS: dict[str, Callable[[], Call]] = {}
STEADY_SECONDS = 0.05


def reals(*shape: int, seed: int = 0) -> Any:
    return np.random.default_rng([seed, *shape]).random(shape)


def integers(limit: int, *shape: int, seed: int = 0) -> Any:
    return np.random.default_rng([seed, *shape]).integers(0, limit, shape)


def workload(prepare: Callable[[], Call]) -> None:
    WORKLOADS[prepare.__name__] = prepare


def kernel(arguments: Callable[[], tuple[Any, ...]], **options: Any) -> Callable[[Any], None]:
    """A workload that is one function, compiled with these options."""

    def register(function: Any) -> None:
        def prepare() -> Call:
            compiled, given = njit(**options)(function), arguments()
            return lambda: compiled(*given)

        WORKLOADS[function.__name__] = prepare

    return register


@kernel(lambda: (2.5, reals(4000), reals(4000, seed=1), np.empty(4000)))
def saxpy(a, x, y, out):
    for _ in range(50):
        for i in range(len(x)):
            out[i] = a * x[i] + y[i]
    return out


@kernel(lambda: (reals(20_000).astype(np.float32), reals(20_000).astype(np.float32)), fastmath=True)
def fast_dot(x, y):
    total = np.float32(0)
    for i in range(x.shape[0]):
        total += x[i] * y[i]
    return total


@kernel(lambda: (reals(10_000), reals(10_000, seed=1), reals(10_000, seed=2)))
def array_expression(a, b, c):
    return a * b + 2.0 * c - np.sqrt(a)


@kernel(lambda: (reals(120, 120), 10))
def jacobi(grid, steps):
    old, new = grid.copy(), grid.copy()
    for _ in range(steps):
        for i in range(1, old.shape[0] - 1):
            for j in range(1, old.shape[1] - 1):
                new[i, j] = 0.25 * (old[i - 1, j] + old[i + 1, j] + old[i, j - 1] + old[i, j + 1])
        old, new = new, old
    return old


@kernel(lambda: (reals(20_000) - 0.5,))
def leaky_clip(x):
    out = np.empty_like(x)
    for i, value in enumerate(x):
        if value > 0:
            out[i] = min(value, 0.4)
        else:
            out[i] = 0.01 * value
    return out


@kernel(lambda: (integers(1000, 30_000),))
def integer_statistics(values):
    total, even, largest = 0, 0, 0
    for value in values:
        total += value
        largest = max(largest, value)
        if value % 2 == 0:
            even += 1
    return total, even, largest


@kernel(lambda: (reals(80, 80), reals(80, 80, seed=1)))
def matrix_product(a, b):
    out = np.zeros((a.shape[0], b.shape[1]))
    for i in range(a.shape[0]):
        for k in range(a.shape[1]):
            for j in range(b.shape[1]):
                out[i, j] += a[i, k] * b[k, j]
    return out


@kernel(lambda: (100, 60))
def mandelbrot(size, limit):
    image = np.zeros((size, size), np.uint8)
    for row in range(size):
        for column in range(size):
            c, z = complex(3 * column / size - 2, 2 * row / size - 1), 0j
            for step in range(limit):
                z = z * z + c
                if z.real * z.real + z.imag * z.imag >= 4:
                    image[row, column] = step
                    break
    return image


@kernel(lambda: (reals(150, 3), reals(150)))
def gravity(positions, masses):
    pull = np.zeros_like(positions)
    for i in range(len(masses)):
        for j in range(len(masses)):
            if i != j:
                apart = positions[j] - positions[i]
                pull[i] += masses[j] * apart / np.sum(apart**2) ** 1.5
    return pull


@kernel(lambda: (integers(4, 400), integers(4, 500)))
def edit_distance(a, b):
    table = np.zeros((len(a) + 1, len(b) + 1), np.int32)
    table[:, 0] = np.arange(len(a) + 1)
    table[0, :] = np.arange(len(b) + 1)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            change = table[i - 1, j - 1] + (a[i - 1] != b[j - 1])
            table[i, j] = min(table[i - 1, j] + 1, table[i, j - 1] + 1, change)
    return table[-1, -1]


@kernel(lambda: (200_000,))
def sieve(limit):
    is_prime = np.ones(limit, np.bool_)
    is_prime[:2] = False
    for i in range(2, int(limit**0.5) + 1):
        if is_prime[i]:
            for multiple in range(i * i, limit, i):
                is_prime[multiple] = False
    return np.nonzero(is_prime)[0]


@kernel(lambda: (20_000,))
def monte_carlo(paths):
    np.random.seed(1)
    total = 0.0
    for _ in range(paths):
        total += max(100 * math.exp(0.03 + 0.2 * np.random.randn()) - 105, 0.0)
    return total / paths


@kernel(lambda: (reals(10_000),))
def sorting(x):
    order = np.argsort(x)
    return np.cumsum(x[order])[::100], np.median(x)


@kernel(lambda: (reals(300, 40),))
def standardise(x):
    out = np.empty_like(x)
    for column in range(x.shape[1]):
        values = x[:, column]
        out[:, column] = (values - values.mean()) / values.std()
    return np.where(out > 1.5, 1.5, out).sum(axis=0)


@kernel(lambda: (integers(2000, 20_000),))
def count_in_dict(keys):
    counts = Dict.empty(numba.int64, numba.int64)
    for key in keys:
        counts[key] = counts.get(key, 0) + 1
    return len(counts), max(counts.values())


@kernel(lambda: (integers(5000, 5000, 4),))
def breadth_first(edges):
    depth = np.full(len(edges), -1)
    depth[0] = 0
    queue, head = List([0]), 0
    while head < len(queue):
        node = queue[head]
        head += 1
        for other in edges[node]:
            if depth[other] < 0:
                depth[other] = depth[node] + 1
                queue.append(other)
    return depth


@kernel(lambda: ("the quick brown fox jumps over the lazy dog " * 100,))
def words(text):
    return len("-".join([word.upper() for word in text.split(" ") if "o" in word]))


@kernel(lambda: (reals(200, 32),), parallel=True)
def parallel_distances(points):
    out = np.empty((len(points), len(points)))
    for i in prange(len(points)):
        for j in range(len(points)):
            total = 0.0
            for k in range(points.shape[1]):
                total += (points[i, k] - points[j, k]) ** 2
            out[i, j] = math.sqrt(total)
    return out


@workload
def ufunc() -> Call:
    @vectorize
    def relative_difference(x, y):
        return 2 * abs(x - y) / (x + y + 1)

    x, y = reals(20_000), reals(20_000, seed=1)
    return lambda: relative_difference(x, y)


@workload
def moving_mean() -> Call:
    @guvectorize("(n),()->(n)")
    def mean(values, window, out):
        total = 0.0
        for i in range(len(values)):
            total += values[i] - (values[i - window] if i >= window else 0)
            out[i] = total / min(i + 1, window)

    rows, out = reals(50, 1000), np.empty((50, 1000))
    return lambda: mean(rows, 20, out)


@workload
def union_find() -> Call:
    @jitclass([("parents", numba.int64[:])])
    class Sets:
        def __init__(self, size):
            self.parents = np.arange(size)

        def find(self, item):
            while self.parents[item] != item:
                self.parents[item] = self.parents[self.parents[item]]
                item = self.parents[item]
            return item

    @njit
    def components(size, pairs):
        sets = Sets(size)
        for left, right in pairs:
            one, other = sets.find(left), sets.find(right)
            sets.parents[one] = other
            size -= one != other
        return size

    pairs = integers(10_000, 10_000, 2)
    return lambda: components(10_000, pairs)


@workload
def recursion_and_generator() -> Call:
    @njit
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    @njit
    def collatz(n):
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            yield n

    @njit
    def total(limit):
        steps = fibonacci(22)
        for start in range(1, limit):
            for _ in collatz(start):
                steps += 1
        return steps

    return lambda: total(1000)


@workload
def stumpy_fast_math() -> Call:
    import stumpy

    series = reals(1500)
    return lambda: stumpy.stump(series, 30)[:, 0].astype(float)


def summary(result: Any) -> tuple[int, float]:
    """A checksum of its bits, and a sum for results that fast-math may change."""
    parts = result if isinstance(result, tuple) else (result,)
    numbers = np.concatenate([np.ravel(part).astype(float) for part in parts])
    return zlib.crc32(numbers.tobytes()), float(numbers.sum())


def cpu_seconds(call: Call) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def main() -> None:
    njit(lambda x: x + 1)(1)  # Pays for Numba's own imports.
    is_in_step = sys.argv[1:2] == ["--in-step"]
    for name in sys.argv[1 + is_in_step :] or WORKLOADS:
        if is_in_step and not sys.stdin.readline():
            return
        call = WORKLOADS[name]()
        gc.collect()  # Or a collection of what came before could land in this call.
        first = cpu_seconds(call)
        later = [cpu_seconds(call) for _ in range(3)]
        later += [cpu_seconds(call) for _ in range(min(int(STEADY_SECONDS / min(later)), 1000))]
        checksum, total = summary(call())
        figures = {"first": first, "steady": min(later), "checksum": checksum, "sum": total}
        print(json.dumps({"name": name, **figures}), flush=True)


if __name__ == "__main__":
    main()
