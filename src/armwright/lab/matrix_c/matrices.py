"""MATLAB's arithmetic, on 2-D arrays that are never changed in place."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from armwright.lab.errors import ProgramError
from armwright.type_aliases import Array

MAX_ENTRIES = 10_000
EMPTY = np.zeros((0, 0))
_WORST_CONDITION = 1e13


def size_of(A: Array) -> str:
    return f"{A.shape[0]} x {A.shape[1]}"


def _room_for(rows: int, columns: int) -> tuple[int, int]:
    if min(rows, columns) < 0 or max(rows * columns, rows, columns) > MAX_ENTRIES:
        raise ProgramError(
            f"A matrix can't be {rows} x {columns}. It may have from 0 to {MAX_ENTRIES:,} entries."
        )
    return rows, columns


def of_number(x: float) -> Array:
    return np.array([[x]], dtype=np.float64)


def to_number(A: Array) -> float:
    if A.size != 1:
        raise ProgramError(
            f"One number is needed here, and this is a {size_of(A)} matrix. Pick an entry, as in "
            "v(1)."
        )
    return float(A[0, 0])


def of_numbers(rows: int) -> Callable[..., Array]:
    return lambda *entries: np.array(entries, dtype=np.float64).reshape(rows, -1)


def joined(axis: int) -> Callable[..., Array]:
    def join(*parts: Array) -> Array:
        full = [part for part in parts if part.size] or [EMPTY]
        for part in full:
            if part.shape[1 - axis] != full[0].shape[1 - axis]:
                raise ProgramError(
                    f"A {size_of(full[0])} and a {size_of(part)} matrix can't stand "
                    + (
                        "side by side: their rows must match."
                        if axis
                        else "one above the other: their columns must match."
                    )
                )
        length, other = sum(part.shape[axis] for part in full), full[0].shape[1 - axis]
        _room_for(*((other, length) if axis else (length, other)))
        return np.concatenate(full, axis)

    return join


def locate(A: Array, i: int, j: int | None = None) -> tuple[int, int]:
    """One index counts down each column in turn."""
    rows, columns = A.shape
    if j is None and 1 <= i <= A.size:
        return (i - 1) % rows, (i - 1) // rows
    if j is not None and 1 <= i <= rows and 1 <= j <= columns:
        return i - 1, j - 1
    advice = (
        " Matrices count from 1."
        if 0 in (i, j)
        else " Make it larger first, as with zeros(2, 2)." * (not A.size)
    )
    raise ProgramError(
        f"There is no entry ({i}{'' if j is None else f', {j}'}) in a {size_of(A)} matrix.{advice}"
    )


def _entrywise(function: Callable[[Any, Any], Array], symbol: str) -> Callable[[Any, Any], Array]:
    def entrywise(A: Any, B: Any) -> Array:
        if type(A) is type(B) and A.shape != B.shape and A.size != 1 and B.size != 1:
            advice = " Transpose one with '." * (A.shape == B.shape[::-1])
            raise ProgramError(
                f"{symbol} needs two matrices of one size, and these are {size_of(A)} and "
                f"{size_of(B)}.{advice}"
            )
        return function(A, B)

    return entrywise


def _product(A: Any, B: Any) -> Array:
    if type(A) is not type(B) or A.size == 1 or B.size == 1:
        return A * B
    if A.shape[1] != B.shape[0]:
        raise ProgramError(
            f"A {size_of(A)} matrix can't multiply a {size_of(B)} one: the first's columns must "
            "match the second's rows. Entry by entry, it is .*"
        )
    _room_for(A.shape[0], B.shape[1])
    return A.dot(B)


def _over(A: Any, B: Any) -> Array:
    if type(B) is not float and B.size != 1:
        raise ProgramError(
            f"This divides by a {size_of(B)} matrix. Use A \\ b to solve, or ./ entry by entry."
        )
    return A / B


def _square(A: Array, name: str) -> Array:
    if A.shape[0] != A.shape[1]:
        raise ProgramError(
            f"{name} needs a square matrix, and this is {size_of(A)}."
            + " Try pinv." * (name == "inv")
        )
    return A


def _finite(A: Array) -> Array:
    if not np.isfinite(A).all():
        raise ProgramError("This matrix holds an infinity or a NaN. Look for a division by zero.")
    return A


def inverse(A: Array) -> Array:
    try:
        result = np.linalg.inv(_square(A, "inv"))
        if np.vdot(A, A) * np.vdot(result, result) < _WORST_CONDITION**2:
            return result
        if np.linalg.cond(A / np.maximum(abs(A).max(axis=0), 1)) < _WORST_CONDITION:
            return result  # Only its columns' sizes differ, as with powers of a late time.
    except np.linalg.LinAlgError:
        pass
    _finite(A)
    raise ProgramError(
        f"This {size_of(A)} matrix is singular, so it has no inverse. If it is a Jacobian, the arm "
        "is stretched out or folded, or the formula is wrong."
    )


def pseudo_inverse(A: Array) -> Array:
    return np.linalg.pinv(_finite(A), 1e-15 * max(A.shape))


def _solved(A: Any, B: Any) -> Array:
    A, B = (of_number(x) if type(x) is float else x for x in (A, B))
    if A.size != 1 and A.shape[0] != B.shape[0]:
        raise ProgramError(
            f"In A \\ b both need as many rows, and these are {size_of(A)} and {size_of(B)}."
        )
    result = _product(inverse(A) if A.shape[0] == A.shape[1] else pseudo_inverse(A), B)
    return np.linalg.solve(A, B) if A.shape[0] == A.shape[1] > 2 else result  # More exact.


def norm(A: Array) -> float:
    return float(np.vdot(A, A) ** 0.5 if min(A.shape) <= 1 else np.linalg.norm(_finite(A), 2))


def determinant(A: Array) -> float:
    return float(np.linalg.det(_square(A, "det")))


def maker(function: Callable[[tuple[int, int]], Array]) -> Callable[..., Array]:
    return lambda rows, columns=None: function(
        _room_for(rows, rows if columns is None else columns)
    )


def mapped(function: Callable[[float], float]) -> Callable[[Array], Array]:
    return lambda A: np.array([function(x) for x in A.ravel().tolist()]).reshape(A.shape)


OPERATORS: dict[str, Callable[[Any, Any], Array]] = {
    "+": _entrywise(np.add, "+"),
    "-": _entrywise(np.subtract, "-"),
    ".*": _entrywise(np.multiply, ".*"),
    "./": _entrywise(np.divide, "./"),
    "*": _product,
    "/": _over,
    "\\": _solved,
}
"""Either side may be a float."""
