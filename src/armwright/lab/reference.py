"""A short reference to all that a lab program can use, which the app shows beside the editor."""

from __future__ import annotations

from typing import NamedTuple

from armwright.lab.calls import CALLS, RobotCall


class Entry(NamedTuple):
    """One row of the reference. All of it is plain text.

    Attributes:
        form: How it is written, such as `inv(A)`.
        meaning: What it does.
        example: A line of code that runs on the lab's own arm.
        result: The example's value, as code. It is empty if there is none to show.
    """

    form: str
    meaning: str
    example: str
    result: str = ""


class Section(NamedTuple):
    """Entries on one subject. Their examples are in `language`: "Matrix/C" or "Python"."""

    title: str
    language: str
    entries: tuple[Entry, ...]


def _entry_for(call: RobotCall) -> Entry:
    return Entry(f"{call.name}({', '.join(call.parameters)})", call.meaning, call.example)


_MATRICES = (
    Entry("matrix A", "Declares a matrix. Assigning it copies it", "matrix A = [1, 2; 3, 4];"),
    Entry("[a, b; c, d]", "Commas part the entries, and semicolons the rows", "[1, 2; 3, 4]"),
    Entry("[A, B], [A; B]", "Side by side, and one above the other", "[[1; 2]; 3]", "[1; 2; 3]"),
    Entry("A(i, j), v(i)", "An entry, counted from 1. It can be assigned", "[5; 6](2)", "6"),
    Entry("A'", "The transpose", "[1, 2]'", "[1; 2]"),
    Entry("A + B, A - B", "Entry by entry. Either may be a number", "[1, 2] + 1", "[2, 3]"),
    Entry("A * B", "The matrix product. Either may be a number", "[1, 2] * [3; 4]", "11"),
    Entry("A / x", "Divides by a number", "[2, 4] / 2", "[1, 2]"),
    Entry("A .* B, A ./ B", "Entry by entry", "[1, 2] .* [3, 4]", "[3, 8]"),
    Entry(
        "A \\ b",
        "Solves A * x = b, by least squares if A is not square",
        "[2, 0; 0, 4] \\ [6; 8]",
        "[3; 2]",
    ),
    Entry("inv(A), pinv(A)", "The inverse, and the pseudo-inverse", "pinv([3, 4])", "[0.12; 0.16]"),
    Entry("det(A)", "The determinant", "det([1, 2; 3, 4])", "-2"),
    Entry("norm(A)", "A vector's length, or the largest singular value", "norm([3; 4])", "5"),
    Entry(
        "zeros(m, n), ones(m, n), eye(m, n)",
        "Zeros, ones, and the identity. One size gives a square",
        "eye(2)",
        "[1, 0; 0, 1]",
    ),
    Entry("rows(A), cols(A)", "The size", "cols([1, 2, 3])", "3"),
)
_MATHS = (
    Entry("+ - * / %", "As in C, so dividing two ints drops the fraction", "7 / 2", "3"),
    Entry("PI, M_PI", "Half a turn, in radians", "PI / 2", "1.5708"),
    Entry("sin(x), cos(x), tan(x)", "Of radians, or of each entry", "cos([0, PI])", "[1, -1]"),
    Entry("asin(x), acos(x), atan(x)", "Their inverses", "acos(-1)", "PI"),
    Entry("atan2(y, x)", "The angle of the point (x, y), from -PI to PI", "atan2(1, 0)", "PI / 2"),
    Entry("hypot(x, y)", "That point's distance from the origin", "hypot(3, 4)", "5"),
    Entry("pow(x, y)", "x to the power y. The operator ^ is not a power", "pow(2, 3)", "8"),
    Entry("sqrt(x), cbrt(x)", "The square root, and the cube root", "sqrt(9)", "3"),
    Entry("exp(x), log(x), log2(x), log10(x)", "log is to the base e", "log10(1000)", "3"),
    Entry("sinh(x), cosh(x), tanh(x)", "The hyperbolic functions", "cosh(0)", "1"),
    Entry("abs(x), fabs(x)", "The magnitude", "abs(-1.5)", "1.5"),
    Entry("copysign(x, y)", "x with the sign of y", "copysign(2, -5)", "-2"),
    Entry("fmin(x, y), fmax(x, y)", "The smaller, and the larger", "fmin(2, 5)", "2"),
    Entry("fmod(x, y)", "The remainder of x / y", "fmod(5.5, 2)", "1.5"),
    Entry(
        "floor(x), ceil(x), trunc(x), round(x)",
        "Rounds down, up, towards zero, and to the nearest",
        "floor(-1.5)",
        "-2",
    ),
    Entry("isnan(x), isinf(x)", "Gives true or false", "isnan(acos(2))", "true"),
    Entry(
        "printf(format, ...)",
        "%d prints an int, and %g or %f a number or a whole matrix",
        'printf("%g\\n", tip_position());',
    ),
)
_PYTHON = (
    Entry("import", "Brings in the robot's calls", "from armwright.lab.program import *"),
    Entry("np", "The matrices and the maths are NumPy's", "import numpy as np"),
    Entry("[a, b]", "A vector is a list, or a 1-D array", "set_joint_velocities([0.1, 0])"),
    Entry("np.array([[a, b], [c, d]])", "A matrix, row by row", "np.array([[1, 2], [3, 4]])"),
    Entry("A[i, j], v[i]", "An entry, counted from 0", "np.array([5, 6])[1]", "6"),
    Entry("A.T", "The transpose", "np.array([[1, 2]]).T", "[[1], [2]]"),
    Entry("A @ B", "The matrix product. * is entry by entry", "np.array([1, 2]) @ [3, 4]", "11"),
    Entry(
        "np.linalg.solve(A, b)",
        "Solves A @ x = b. np.linalg has inv, pinv, det and norm too",
        "np.linalg.solve([[2, 0], [0, 4]], [6, 8])",
        "[3, 2]",
    ),
    Entry("np.sin(x), np.atan2(y, x), np.pi", "And so on", "np.atan2(1, 0)", "np.pi / 2"),
    Entry("x ** y, x / y", "A power, and a division that keeps the fraction", "7 / 2", "3.5"),
    Entry("print(...)", "Prints anything", "print(tip_position())"),
)
SECTIONS = (
    Section("The robot", "Matrix/C", tuple(_entry_for(call) for call in CALLS)),
    Section("Matrices", "Matrix/C", _MATRICES),
    Section("Maths and printing", "Matrix/C", _MATHS),
    Section("What differs in Python", "Python", _PYTHON),
)
