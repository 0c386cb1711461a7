"""Traced `%`, `//` and divmod against NumPy's, bit for bit."""

import ctypes
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armwright.compiler.c_source import CWriter
from armwright.compiler.derivatives import jacobian
from armwright.compiler.kernel import WIDTHS, Kernel
from armwright.compiler.program import Program

SIZES = np.array([0.0, 5e-324, 1e-20, 0.1, 0.3, 0.5, 1.0, 2 * np.pi, 6.0, 2.0**53, 1e300, np.inf])
SPECIAL = np.concatenate([SIZES, -SIZES, [np.nan]])


def pairs():
    """All pairs of awkward numbers, and dividends that are nearly multiples of their divisors."""
    random = np.random.default_rng(0)
    b = random.integers(-99, 99, 5000) / 10
    a = random.integers(-999, 999, 5000) / 10
    grid = [values.ravel() for values in np.meshgrid(SPECIAL, SPECIAL)]
    return np.concatenate([grid[0], a, np.round(a) * b]), np.concatenate([grid[1], b, b])


def operators(a, b):
    return [a // b, a % b, *divmod(a, b)]


def kernel_of(function, lanes=1):
    program = Program()
    program.output(function(program.input(), program.input()))
    return Kernel(program, lanes)


def assert_as_numpy(results, function, a, b):
    with np.errstate(all="ignore"):
        expected = np.column_stack(function(a, b))
    np.testing.assert_array_equal(results, expected)
    is_number = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(results[is_number]), np.signbit(expected[is_number]))


@pytest.mark.parametrize("lanes", WIDTHS)
def test_both_operands_traced(lanes):
    a, b = pairs()
    assert_as_numpy(kernel_of(operators, lanes).run_batch([a, b], len(a))[0], operators, a, b)


def test_any_two_floats():
    kernel = kernel_of(operators)

    @given(st.lists(st.tuples(st.floats(), st.floats()), min_size=1, max_size=30))
    def check(rows):
        a, b = np.array(rows).T.copy()
        assert_as_numpy(kernel.run_batch([a, b], len(a))[0], operators, a, b)

    check()


@pytest.mark.parametrize("number", [0.1, -0.1, 1, -1.0, 2, np.float64(-2.5), np.inf])
def test_a_plain_number_on_either_side(number):
    def function(a, b):
        return [*operators(a, number), *operators(number, b)]

    a, b = pairs()
    assert_as_numpy(kernel_of(function).run_batch([a, b], len(a))[0], function, a, b)


def test_arrays_broadcast():
    def function(a, b):
        return [*np.concatenate(divmod(np.stack([a, b]), np.stack([b])))]

    a, b = pairs()
    assert_as_numpy(kernel_of(function).run_batch([a, b], len(a))[0], function, a, b)


@pytest.mark.parametrize("divisor", [2.0, -2.0])
def test_a_remainder_keeps_its_slope_of_one_even_at_zero(divisor):
    kernel = kernel_of(lambda a, b: jacobian(lambda x: x % divisor, a))
    a = np.array([0.0, 0.5, -0.5, 4.0])
    assert kernel.run_batch([a, a], len(a))[0].ravel().tolist() == [1, 1, 1, 1]


def test_exported_c(tmp_path):
    program = Program()
    program.output(operators(program.input(), program.input()))
    body = CWriter().body(program, ["a", "b"], ["out"])
    source = tmp_path / "division.c"
    source.write_text(f"#include <math.h>\nvoid f(double a, double b, double *out) {{{body}}}\n")
    gcc = shutil.which("gcc") or pytest.skip("needs gcc on the path")
    library = tmp_path / "division.so"
    subprocess.run([gcc, "-O2", "-shared", "-fPIC", source, "-o", library, "-lm"], check=True)
    function = ctypes.CDLL(str(library)).f
    a, b = pairs()
    results = np.empty((len(a), 4))
    for x, y, row in zip(a, b, results, strict=True):
        function(ctypes.c_double(x), ctypes.c_double(y), row.ctypes.data_as(ctypes.c_void_p))
    assert_as_numpy(results, operators, a, b)
