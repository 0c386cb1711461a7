"""Traced NumPy against plain NumPy, and the inlined functions against libm."""

import math

import numpy as np
import pytest

from armwright.compiler.expression import TraceError
from armwright.compiler.kernel import WIDTHS, Kernel
from armwright.compiler.linear_systems import solve_positive
from armwright.compiler.program import Program

SPECIAL = [
    0.0,
    -0.0,
    1e-300,
    -1e-9,
    1.0,
    709.7,
    709.9,
    -745.0,
    -746.5,
    1e9,
    np.inf,
    -np.inf,
    np.nan,
]


def compiled(function, *arrays, lanes=1):
    program = Program()
    program.output(function(*(program.input(*array.shape[1:]) for array in arrays)))
    return Kernel(program, lanes).run_batch(arrays, len(arrays[0]))[0]


@pytest.mark.parametrize("name", ["sin", "cos", "exp", "tanh"])
def test_inlined_functions_match_libm_with_the_same_bits_at_every_width(name):
    random = np.random.default_rng(1)
    x = random.normal(size=50_001) * 10 ** random.uniform(-8, 6, 50_001)
    x = np.concatenate([x, np.arange(-200, 200) * np.pi / 2, SPECIAL])

    def libm(value):
        try:
            return getattr(math, name)(value)
        except OverflowError:
            return np.inf
        except ValueError:
            return np.nan

    results = [compiled(getattr(np, name), x, lanes=lanes) for lanes in WIDTHS]
    absolute = 4e-16 if name == "cos" else 5e-324
    np.testing.assert_allclose(results[0], list(map(libm, x)), rtol=7e-16, atol=absolute)
    for result in results[1:]:
        np.testing.assert_array_equal(result, results[0])


def test_an_angle_too_large_to_reduce_gives_nan_and_not_a_wrong_number():
    assert np.isnan(compiled(np.sin, np.array([1e13, -1e300]))).all()


@pytest.mark.parametrize("lanes", WIDTHS)
@pytest.mark.parametrize(
    "function",
    [
        np.minimum,
        np.maximum,
        lambda a, b: np.clip(a, -1.0, 1.0) + np.clip(0.5, -abs(b), abs(b)),
        lambda a, b: np.sign(a) + b,
        lambda a, b: np.where(a > 0, a, b),
    ],
)
def test_nan_passes_exactly_where_numpy_passes_it(function, lanes):
    a, b = (x.ravel() for x in np.meshgrid([np.nan, -2.0, 0.0, 3.0], [np.nan, -1.0, 4.0]))
    np.testing.assert_array_equal(compiled(function, a, b, lanes=lanes), function(a, b))


def in_place(v, m):
    total = v * 2
    total += m[0]
    total[1] = v[0]
    return total


@pytest.mark.parametrize(
    "function",
    [
        lambda v, m: m @ v + v @ m + m.T.dot(v) + np.dot(v, v),
        lambda v, m: v[:, None] * v + np.outer(v, v) - np.diag(v) + np.diag(m),
        lambda v, m: np.linalg.solve(m, v) + np.linalg.inv(m)[0],
        lambda v, m: solve_positive(m @ m.T + np.eye(3), v),
        lambda v, m: np.array([np.linalg.norm(v), np.sum(m), v.max(), np.min(m), v.sum()]),
        lambda v, m: np.concatenate([v[1:], np.zeros_like(v), np.stack([v, v]).ravel()]),
        lambda v, m: np.where((v > 0) & ~(m[0] <= 0.2) | (v == 9), np.sqrt(abs(v)), -v),
        lambda v, m: np.arctan2(v, m[0]) + np.log(1 + v**2) + abs(v) ** 1.5 + 2**v + np.tan(v),
        lambda v, m: v % 0.7 + v // 0.3 + np.floor(v) + np.round(v, 1) + np.radians(v),
        lambda v, m: v.clip(-0.5, None) + np.clip(v, m[0] - 3, 0.3) + np.cross(v, m[1]),
        lambda v, m: v * np.any(v > 1) + np.all(m > -1) + np.mean(v) + np.cumsum(v),
        lambda v, m: np.sin(np.array([v[0], v[1]])) * np.float64(2) + np.ones(2) / v[2],
        lambda v, m: np.float64(3) * v[0] + 1 / v[1],
        lambda v, m: np.stack(
            [np.linalg.norm(v, 1), np.std(v), np.sum(v > 0), np.log10(abs(v[0]))]
        ),
        lambda v, m: np.clip(np.stack([v[0], 0.5]), -0.1, 0.1) + np.sign(np.hstack([v[1], v[2]])),
        in_place,
    ],
)
def test_traced_arrays_behave_as_numpy_does(function):
    random = np.random.default_rng(2)
    v, m = random.normal(size=(21, 3)), random.normal(size=(21, 3, 3))
    expected = np.array([function(*row) for row in zip(v, m, strict=True)], dtype=float)
    np.testing.assert_allclose(compiled(function, v, m, lanes=4), expected, rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("function", [math.sin, float, int, bool, lambda x: max(x, 0), np.cbrt])
def test_asking_for_a_traced_value_is_an_error_and_not_nan(function):
    with pytest.raises(TraceError):
        function(Program().input())
