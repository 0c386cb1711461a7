"""Joint values that put a frame at a pose or a position."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from armwright.compiler.kernel import Kernel, native_lanes
from armwright.compiler.program import Program
from armwright.description.model import Description
from armwright.errors import InputError
from armwright.mechanics.chain import Chain
from armwright.mechanics.evaluation import joint_values
from armwright.mechanics.ik_kernels import (
    IS_BAD_INPUT,
    IS_SOLVED,
    JOINTS,
    ORIENTATION_ERROR,
    POSITION_ERROR,
    RESTARTS,
    descend,
    search,
)
from armwright.mechanics.tree import Tree
from armwright.type_aliases import Array

Tolerances = tuple[float, float]
"""The tolerance of the position in m, and that of the orientation in rad."""
_Method = Callable[[Program, Chain], None]

_VECTOR_FROM = 32  # From this many targets on, the vector kernel is worth compiling.
_THREADS_FROM = 1000  # From this many targets on, threads are worth starting.


class Solution:
    """The answer of `Arm.inverse_kinematics`.

    For a batch of targets, every attribute has a first axis with an item for each target.

    Args:
        rows: The solver's own output. Only the solver makes a `Solution`.

    Example:
        >>> import armwright as aw
        >>> solution = aw.load_arm("two-link").inverse_kinematics([5.0, 0.0, 0.0])
        >>> solution.solved, round(float(solution.position_error), 2)  # It is out of reach.
        (False, 4.3)
    """

    __slots__ = ("_rows",)

    def __init__(self, rows: Array) -> None:
        self._rows = rows

    @property
    def q(self) -> Array:
        """The joint positions in rad, of shape (n,). If unsolved, they are the closest found."""
        return self._rows[..., JOINTS]

    @property
    def position_error(self) -> float | Array:
        """The distance from the frame to the target, in m."""
        return self._rows.T[POSITION_ERROR]

    @property
    def orientation_error(self) -> float | Array:
        """The angle from the frame to the target in rad, or NaN if the target is a position."""
        return self._rows.T[ORIENTATION_ERROR]

    @property
    def solved(self) -> bool | Array:
        """Whether `q` is within both tolerances of the target, and inside the joints' ranges."""
        solved = self._rows.T[IS_SOLVED] != 0
        return solved if solved.ndim else bool(solved)

    def __repr__(self) -> str:
        names = ("solved", "q", "position_error", "orientation_error")
        return f"Solution({', '.join(f'{name}={getattr(self, name)}' for name in names)})"


def as_float_array(values: object) -> Array:
    """Return an array of floats. Anything else becomes one NaN, for the caller to refuse."""
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        return np.array(math.nan)


def read_targets(pose: ArrayLike) -> tuple[Array, bool, bool]:
    """Return the targets as an array, whether they are full poses, and whether they are a batch."""
    array = as_float_array(pose)
    shape = array.shape
    if shape[-2:] == (4, 4) and len(shape) <= 3:
        return array, True, len(shape) == 3
    if shape[-1:] == (3,) and len(shape) <= 2:
        return array, False, len(shape) == 2
    raise InputError(
        f"the target has shape {shape}" if shape else "the target is not an array of numbers",
        "Give a 4x4 pose, a position of 3 numbers, or a batch of either along a first axis.",
    )


class Solver:
    """The inverse kinematics of one frame, either for its poses or for its positions."""

    def __init__(self, tree: Tree, frame: str | None, has_rotation: bool) -> None:
        self.chain = Chain(tree, tree.frame(frame), has_rotation)
        if not self.chain.coordinates:
            raise InputError(
                f"no joint moves the frame {frame or tree.description.tool!r}", "Name another."
            )
        joints = tree.description.free_joints
        self._joint_names = [joint.name for joint in joints]
        self._default_guess = middle_of_ranges(tree.description)
        self._kernels: dict[tuple[_Method, int], Kernel] = {}
        self._packed_defaults: dict[Tolerances, Array] = {}
        """The inputs of the last search without a guess, in which only the target must change."""

    def solve(self, target: Array, guess: ArrayLike | None, tolerances: Tolerances) -> Solution:
        """Search for one target. If that fails, descend to the closest pose."""
        kernel = self._kernels.get((search, 1)) or self._kernel(search, lanes=1)
        packed: Array | None
        if guess is None:
            packed = self._packed_defaults.get(tolerances)
            if packed is None:
                options = _options(tolerances, prefer_nearest=False)
                packed = kernel.pack((target, self._default_guess, options))
                self._packed_defaults = {tolerances: packed}
        else:
            guess = joint_values("guess", guess, self._joint_names, batch=False)
            packed = kernel.pack((target, guess, _options(tolerances, prefer_nearest=True)))
        row = kernel.run_with_first_input(packed, target)
        if not row[IS_SOLVED] or row[IS_BAD_INPUT]:
            _refuse_bad_input(row[None], is_batch=False)
            return self.refine(target, row[JOINTS], tolerances)
        return Solution(row)

    def solve_batch(
        self, targets: Array, guess: ArrayLike | None, tolerances: Tolerances
    ) -> Solution:
        """Do the same as `solve` for each of the targets."""
        count = len(targets)
        options = _options(tolerances, prefer_nearest=guess is not None)
        if guess is None:
            guesses = self._default_guess
        else:
            guesses = joint_values("guess", guess, self._joint_names)
        if guesses.shape[:-1] not in ((), (count,)):
            raise InputError(
                f"there are {len(guesses)} guesses for {count} targets", "Give one, or one each."
            )
        rows = self._run_batch(search, (targets, guesses, options), count)
        _refuse_bad_input(rows, is_batch=True)
        missed = rows[:, IS_SOLVED] == 0
        if missed.any():
            inputs = (targets[missed], rows[missed, JOINTS], options)
            rows[missed] = self._run_batch(descend, inputs, int(missed.sum()))
        return Solution(rows)

    def refine(self, target: Array, q: Array, tolerances: Tolerances) -> Solution:
        """Descend to the solution next to q, or else to the closest pose.

        The descent aims for a millionth of the tolerances.
        """
        options = _options(tolerances, prefer_nearest=False)
        (row,) = self._kernel(descend, lanes=1).run((target, q, options))
        return Solution(row)

    def refine_batch(self, targets: Array, guesses: Array, tolerances: Tolerances) -> Solution:
        """Do the same as `refine` from each guess, for one target or for one each."""
        inputs = (targets, guesses, _options(tolerances, prefer_nearest=False))
        (rows,) = self._kernel(descend, lanes=1).run_batch(inputs, len(guesses))
        return Solution(rows)

    def _run_batch(self, method: _Method, inputs: Sequence[Array], count: int) -> Array:
        kernel = self._kernel(method, lanes=native_lanes() if count >= _VECTOR_FROM else 1)
        (rows,) = kernel.run_batch(inputs, count, jobs=None if count >= _THREADS_FROM else 0)
        return rows

    def _kernel(self, method: _Method, lanes: int) -> Kernel:
        if (method, lanes) not in self._kernels:
            with Program() as program:
                method(program, self.chain)
                self._kernels[method, lanes] = Kernel(program, lanes)
        return self._kernels[method, lanes]


def middle_of_ranges(description: Description) -> Array:
    """Return the middle of each free joint's range, or 0 for a joint that has none."""
    return np.array([_middle(*joint.range) for joint in description.free_joints])


def _middle(lower: float, upper: float) -> float:
    return (lower + upper) / 2 if math.isfinite(upper - lower) else 0.0


def _options(tolerances: Tolerances, *, prefer_nearest: bool) -> Array:
    """Return the kernels' last input."""
    if not all(isinstance(value, numbers.Real) and 0 < value < math.inf for value in tolerances):
        raise InputError(f"the tolerances are {tolerances}", "Give numbers of more than zero.")
    return np.array([*tolerances, RESTARTS, prefer_nearest], dtype=np.float64)


def _refuse_bad_input(rows: Array, *, is_batch: bool) -> None:
    is_bad = rows[:, IS_BAD_INPUT]
    if is_bad.any():
        which = f"target {np.argmax(is_bad)}" if is_batch else "the target"
        raise InputError(
            f"{which} is not a pose or a position, or its guess is not finite",
            "Give finite numbers; a pose needs a rotation in its top left and 0 0 0 1 below.",
        )
