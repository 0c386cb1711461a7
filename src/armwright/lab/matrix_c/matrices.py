"""MATLAB's arithmetic, on 2-D arrays that are never changed in place."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from armwright.lab.errors import ProgramError
from armwright.type_aliases import Array

MAX_ENTRIES = 10_000
EMPTY = np.zeros((0, 0))
_WORST_CONDITION = 1e13  # A matrix with a higher condition number counts as singular.

Operand: TypeAlias = Array | float
"""A side of a binary operator. At most one of the two is a float."""
Operator: TypeAlias = Callable[[Operand, Operand], Operand]


def _size_text(A: Array) -> str:
    return f"{A.shape[0]} x {A.shape[1]}"


def _checked_shape(rows: int, columns: int) -> tuple[int, int]:
    if min(rows, columns) < 0 or max(rows * columns, rows, columns) > MAX_ENTRIES:
        raise ProgramError(
            f"A matrix can't be {rows} x {columns}. It may have from 0 to {MAX_ENTRIES:,} entries."
        )
    return rows, columns


def from_number(x: float) -> Array:
    """Return a number as a 1 x 1 matrix."""
    return np.array([[x]], dtype=np.float64)


def to_number(A: Array) -> float:
    """Return the one entry of a 1 x 1 matrix."""
    if A.size != 1:
        raise ProgramError(
            f"One number is needed here, and this is a {_size_text(A)} matrix. Pick an entry, as "
            "in v(1)."
        )
    return float(A[0, 0])


def literal(rows: int) -> Callable[..., Array]:
    """Return a function that makes a matrix with so many rows from its entries, row by row."""
    return lambda *entries: np.array(entries, dtype=np.float64).reshape(rows, -1)


def constructor(make: Callable[[tuple[int, int]], Array]) -> Callable[..., Array]:
    """Return a function such as zeros(m, n). With one size, it makes a square."""

    def construct(rows: int, columns: int | None = None) -> Array:
        return make(_checked_shape(rows, rows if columns is None else columns))

    return construct


def for_each_entry(function: Callable[[float], float]) -> Callable[[Array], Array]:
    """Return a function that applies this one to each entry of a matrix."""
    return lambda A: np.array([function(x) for x in A.ravel().tolist()]).reshape(A.shape)


def side_by_side(*parts: Array) -> Array:
    """Return [A, B, ...]. Empty parts are left out."""
    filled = [part for part in parts if part.size] or [EMPTY]
    rows = filled[0].shape[0]
    for part in filled:
        if part.shape[0] != rows:
            raise _mismatch(filled[0], part, "side by side: their rows must match.")
    _checked_shape(rows, sum(part.shape[1] for part in filled))
    return np.concatenate(filled, 1)


def one_above_another(*parts: Array) -> Array:
    """Return [A; B; ...]. Empty parts are left out."""
    filled = [part for part in parts if part.size] or [EMPTY]
    columns = filled[0].shape[1]
    for part in filled:
        if part.shape[1] != columns:
            raise _mismatch(filled[0], part, "one above the other: their columns must match.")
    _checked_shape(sum(part.shape[0] for part in filled), columns)
    return np.concatenate(filled, 0)


def _mismatch(A: Array, B: Array, how: str) -> ProgramError:
    return ProgramError(f"A {_size_text(A)} and a {_size_text(B)} matrix can't stand {how}")


def numpy_index(A: Array, i: int, j: int | None = None) -> tuple[int, int]:
    """Return NumPy's index for the entry A(i, j). One index counts down each column in turn."""
    rows, columns = A.shape
    if j is None and 1 <= i <= A.size:
        return (i - 1) % rows, (i - 1) // rows
    if j is not None and 1 <= i <= rows and 1 <= j <= columns:
        return i - 1, j - 1
    indices = f"{i}" if j is None else f"{i}, {j}"
    message = f"There is no entry ({indices}) in a {_size_text(A)} matrix."
    if 0 in (i, j):
        message += " Matrices count from 1."
    elif not A.size:
        message += " Make it larger first, as with zeros(2, 2)."
    raise ProgramError(message)


def entry(A: Array, i: int, j: int | None = None) -> float:
    """Return A(i) or A(i, j)."""
    return A.item(numpy_index(A, i, j))


def _entrywise(function: Operator, symbol: str) -> Operator:
    """Return an operator that refuses matrices of two sizes, unless one of them is 1 x 1."""

    def entrywise(A: Operand, B: Operand) -> Operand:
        if not isinstance(A, np.ndarray) or not isinstance(B, np.ndarray):
            return function(A, B)
        if A.shape != B.shape and A.size != 1 and B.size != 1:
            advice = " Transpose one with '." if A.shape == B.shape[::-1] else ""
            raise ProgramError(
                f"{symbol} needs two matrices of one size, and these are {_size_text(A)} and "
                f"{_size_text(B)}.{advice}"
            )
        return function(A, B)

    return entrywise


def _multiply(A: Operand, B: Operand) -> Operand:
    if not isinstance(A, np.ndarray) or not isinstance(B, np.ndarray):
        return A * B
    if A.size == 1 or B.size == 1:
        return A * B
    if A.shape[1] != B.shape[0]:
        raise ProgramError(
            f"A {_size_text(A)} matrix can't multiply a {_size_text(B)} one: the first's columns "
            "must match the second's rows. Entry by entry, it is .*"
        )
    _checked_shape(A.shape[0], B.shape[1])
    return A.dot(B)


def _divide(A: Operand, B: Operand) -> Operand:
    if isinstance(B, np.ndarray) and B.size != 1:
        raise ProgramError(
            f"This divides by a {_size_text(B)} matrix. Use A \\ b to solve, or ./ entry by entry."
        )
    return A / B


def _solve(A: Operand, B: Operand) -> Operand:
    """Return A \\ B, by least squares if A is not square."""
    if not isinstance(A, np.ndarray):
        A = from_number(A)
    if not isinstance(B, np.ndarray):
        B = from_number(B)
    rows, columns = A.shape
    if A.size != 1 and rows != B.shape[0]:
        raise ProgramError(
            f"In A \\ b both need as many rows, and these are {_size_text(A)} and {_size_text(B)}."
        )
    if rows != columns:
        return _multiply(pseudo_inverse(A), B)
    # The product with the inverse is always made, since it refuses a singular matrix. Above
    # 2 x 2, elimination then gives a more exact result.
    result = _multiply(inverse(A), B)
    return np.linalg.solve(A, B) if rows > 2 else result


def _checked_square(A: Array, name: str, advice: str = "") -> Array:
    if A.shape[0] != A.shape[1]:
        raise ProgramError(f"{name} needs a square matrix, and this is {_size_text(A)}.{advice}")
    return A


def _checked_finite(A: Array) -> Array:
    if not np.isfinite(A).all():
        raise ProgramError("This matrix holds an infinity or a NaN. Look for a division by zero.")
    return A


def inverse(A: Array) -> Array:
    """Return inv(A), and refuse a matrix that is singular or nearly so."""
    try:
        result = np.linalg.inv(_checked_square(A, "inv", advice=" Try pinv."))
        # The Frobenius norms give a quick upper bound on the condition number.
        if np.vdot(A, A) * np.vdot(result, result) < _WORST_CONDITION**2:
            return result
        if np.linalg.cond(A / np.maximum(abs(A).max(axis=0), 1)) < _WORST_CONDITION:
            return result  # The matrix is only badly scaled, as with powers of a large time.
    except np.linalg.LinAlgError:
        pass
    _checked_finite(A)
    raise ProgramError(
        f"This {_size_text(A)} matrix is singular, so it has no inverse. If it is a Jacobian, the "
        "arm is stretched out or folded, or the formula is wrong."
    )


def pseudo_inverse(A: Array) -> Array:
    """Return pinv(A)."""
    return np.linalg.pinv(_checked_finite(A), 1e-15 * max(A.shape))


def norm(A: Array) -> float:
    """Return a vector's length, or a matrix's largest singular value."""
    if min(A.shape) <= 1:
        return float(np.vdot(A, A) ** 0.5)
    return float(np.linalg.norm(_checked_finite(A), 2))


def determinant(A: Array) -> float:
    """Return det(A)."""
    return float(np.linalg.det(_checked_square(A, "det")))


OPERATORS: dict[str, Operator] = {
    "+": _entrywise(np.add, "+"),
    "-": _entrywise(np.subtract, "-"),
    ".*": _entrywise(np.multiply, ".*"),
    "./": _entrywise(np.divide, "./"),
    "*": _multiply,
    "/": _divide,
    "\\": _solve,
}
