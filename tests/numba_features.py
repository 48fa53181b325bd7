"""One check of each of Numba's features, for test_numba.py to run under the drop-in."""

import ctypes
import unittest

import llvmlite
import numba
import numpy as np
from numba import cfunc, guvectorize, jit, njit, objmode, prange, vectorize
from numba.core.runtime import rtsys
from numba.experimental import jitclass
from numba.typed import Dict, List
from numpy.testing import assert_allclose, assert_array_equal

VALUES = np.random.default_rng(0).random(1001)


@njit
def is_even(n):
    if n == 0:
        return True
    return is_odd(n - 1)


@njit
def is_odd(n):
    if n == 0:
        return False
    return is_even(n - 1)


@njit
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def native_function(compiled):
    """The IR of the function itself, without its wrappers and callees."""
    text = compiled.inspect_llvm(compiled.signatures[0])
    return text[text.index("\ndefine") :].partition("\n}")[0]


class Features(unittest.TestCase):
    def like_python(self, function, *arguments, **options):
        compiled = njit(**options)(function)
        np.testing.assert_equal(compiled(*arguments), function(*arguments))
        return compiled

    def test_this_is_the_dropin(self):
        assert llvmlite.__dropforge__

    def test_indices_may_be_negative(self):
        def shifted(values, start, stop):
            out = np.zeros(len(values))
            for i in range(start, stop):
                out[i] = values[i - 2] - values[-i]
            return out

        compiled = self.like_python(shifted, VALUES, 2, 900)
        for bounds in [(0, 900), (-50, 50), (-900, -10), (5, 5), (9, 3)]:
            assert_array_equal(compiled(VALUES, *bounds), shifted(VALUES, *bounds))

    def test_a_plain_loop_has_no_checks_or_reference_counts(self):
        def total(values):
            result = 0.0
            for i in range(len(values)):
                result += values[i]
            return result

        text = native_function(self.like_python(total, VALUES))
        assert "select" not in text and "NRT_" not in text, text

    def test_an_enumerating_loop_is_vectorised(self):
        def rectify(values):
            out = np.empty_like(values)
            for i, value in enumerate(values):
                if value > 0.5:
                    out[i] = value
                else:
                    out[i] = 0.01 * value
            return out

        assert "vector.body" in native_function(self.like_python(rectify, VALUES))

    def test_arrays_broadcast_and_overlap(self):
        compiled = njit(lambda a, b, c, d: a * b + c - d)
        square = VALUES[:400].reshape(20, 20)
        for other in (square, square[:1].copy(), square[:, :1].copy()):
            assert_array_equal(
                compiled(square, other, other, square),
                compiled.py_func(square, other, other, square),
            )

        @njit
        def add_to(out, values):
            for i in range(len(out)):
                out[i] += values[i]

        ours, wanted = VALUES.copy(), VALUES.copy()
        add_to(ours[1:], ours)
        add_to.py_func(wanted[1:], wanted)
        assert_array_equal(ours, wanted)

    def test_memory_is_freed(self):
        @njit
        def churn(values):
            kept = values
            for i in range(10):
                fresh = values.copy()
                if i % 3 == 0:
                    kept = fresh[1:]
            return kept[0]

        churn(VALUES)
        before = rtsys.get_allocation_stats()
        assert churn(VALUES) == VALUES[1]
        after = rtsys.get_allocation_stats()
        assert after.alloc - before.alloc == after.free - before.free >= 10

    def test_cfunc(self):
        function = cfunc("float64(float64, int64)")(lambda x, n: x * n)
        pointer = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double, ctypes.c_int64)(
            function.address
        )
        assert pointer(1.5, 4) == njit(lambda f: f(1.5, 4))(function) == 6

    def test_vectorize(self):
        for target in ("cpu", "parallel"):
            ufunc = vectorize(["f8(f8, f8)"], target=target)(lambda x, y: x * y + 1)
            assert_array_equal(ufunc(VALUES, VALUES[::-1]), VALUES * VALUES[::-1] + 1)

    def test_guvectorize(self):
        @guvectorize(["f8[:], f8, f8[:]"], "(n),()->(n)")
        def scale(values, factor, out):
            for i in range(len(values)):
                out[i] = values[i] * factor

        for rows in (VALUES.reshape(7, 143), VALUES.reshape(7, 143).T):
            assert_array_equal(scale(rows, 3), rows * 3)

    def test_parallel_and_fastmath(self):
        @njit(parallel=True, fastmath=True)
        def norm(values):
            total = 0.0
            for i in prange(len(values)):
                total += values[i] ** 2 / 3
            return total**0.5

        assert_allclose(norm(VALUES), norm.py_func(VALUES))
        assert numba.threading_layer()

    def test_typed_containers_and_strings(self):
        @njit
        def lengths(words):
            table = Dict()
            for word in words:
                table[word + "!"] = len(word)
            return table

        assert dict(lengths(List(["año", "€"]))) == {"año!": 3, "€!": 1}

    def test_generators(self):
        @njit
        def squares(limit):
            for i in range(limit):
                yield i * i

        assert list(squares(4)) == [0, 1, 4, 9]

    def test_exceptions(self):
        @njit(boundscheck=True)
        def share(values, count, divisor):
            total = 0.0
            for i in range(count):
                total += values[i] / divisor
            return total

        @njit
        def guarded(values, count):
            try:
                return share(values, count, 1)
            except Exception:
                pass
            raise ValueError("too many", count)

        self.assertRaises(ZeroDivisionError, share, VALUES, 1, 0)
        self.assertRaises(IndexError, share, VALUES, 1002, 1)
        assert share(VALUES, 0, 0) == 0
        assert guarded(VALUES, 1001) == sum(VALUES)
        self.assertRaisesRegex(ValueError, "too many.*1002", guarded, VALUES, 1002)

    def test_recursion(self):
        assert njit(lambda: fibonacci(20))() == 6765
        assert is_even(8) and not is_odd(8)

    def test_jitclass(self):
        @jitclass
        class Counter:
            count: int

            def __init__(self):
                self.count = 0

            def add(self, step):
                self.count += step
                return self

        assert Counter().add(2).add(3).count == 5

    def test_object_mode(self):
        @njit
        def digits(n):
            with objmode(count="intp"):
                count = len(format(n, ","))
            return count

        assert digits(1234567) == 9
        assert jit(forceobj=True)(lambda items: sorted(items, key=str))([10, 9]) == [10, 9]

    def test_debug_and_inspection(self):
        def doubled(values, i):
            return values[i] * 2

        compiled = self.like_python(doubled, VALUES, 3, debug=True)
        assert "fadd" in native_function(compiled)
        assert "!dbg" in native_function(compiled) and "%arg.i" in native_function(compiled)
        line = doubled.__code__.co_firstlineno + 1
        assert f"!DILocation(line: {line}, " in compiled.inspect_llvm(compiled.signatures[0])
        assert ".loc" in compiled.inspect_asm(compiled.signatures[0])
        assert compiled.get_metadata(compiled.signatures[0])["timers"]["llvm_lock"] > 0

    def test_a_function_argument_is_inlined(self):
        double = njit(lambda x: 2 * x)

        @njit(numba.int64(numba.types.FunctionType(numba.int64(numba.int64)), numba.int64))
        def apply(function, x):
            return function(x) + 1

        compiled = njit(lambda x: apply(double, x))
        assert compiled(4) == 9
        assert "call " not in native_function(compiled)


if __name__ == "__main__":
    unittest.main()
