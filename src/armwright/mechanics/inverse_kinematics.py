"""Joint values that put a frame at a pose or a position."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from armwright.compiler.kernel import Kernel, native_lanes
from armwright.compiler.program import Program
from armwright.errors import InputError
from armwright.mechanics.evaluation import joint_values
from armwright.mechanics.ik_kernels import RESTARTS, Chain, descend, search
from armwright.mechanics.tree import Tree
from armwright.type_aliases import Array

_VECTOR_FROM, _THREADS_FROM = 32, 1000


class Solution:
    """The answer for one target or, with a first axis on everything, for a batch.

    `solved` means within both tolerances and inside the joints' ranges. Otherwise `q` is the
    closest that was found, and the errors say how far off it is. For a target that is only a
    position, `orientation_error` is NaN.
    """

    __slots__ = ("_rows",)

    def __init__(self, rows: Array) -> None:
        self._rows = rows

    @property
    def q(self) -> Array:
        return self._rows[..., :-4]

    @property
    def position_error(self) -> Any:
        return self._rows.T[-4]

    @property
    def orientation_error(self) -> Any:
        return self._rows.T[-3]

    @property
    def solved(self) -> Any:
        solved = self._rows.T[-2] != 0
        return solved if solved.ndim else bool(solved)

    def __repr__(self) -> str:
        names = ("solved", "q", "position_error", "orientation_error")
        return f"Solution({', '.join(f'{name}={getattr(self, name)}' for name in names)})"


def floats(values: Any) -> Array:
    """What is not an array of numbers becomes one of no shape, for the caller's check to refuse."""
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        return np.array(math.nan)


def targets(pose: Any) -> tuple[Array, bool, bool]:
    """The array, whether it has rotations, and whether it is a batch."""
    array = floats(pose)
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
    """For one frame, and for poses or for positions."""

    def __init__(self, tree: Tree, frame: str | None, with_rotation: bool) -> None:
        self.chain = Chain(tree, tree.frame(frame), with_rotation)
        if not self.chain.moving:
            raise InputError(
                f"no joint moves the frame {frame or tree.description.tool!r}", "Name another."
            )
        self._joints = [joint.name for joint in tree.description.free_joints]
        ranges = [joint.range for joint in tree.description.free_joints]
        self._middle = np.array([(a + b) / 2 if math.isfinite(b - a) else 0.0 for a, b in ranges])
        self._kernels: dict[tuple[Any, int], Kernel] = {}
        self._heads: dict[tuple[float, float], Array] = {}

    def one(self, target: Array, guess: Any, tolerances: tuple[float, float]) -> Solution:
        kernel = self._kernels.get((search, 1)) or self._kernel(search, 1)
        if guess is not None:
            guess = joint_values("guess", guess, self._joints, batch=False)
            head = kernel.pack((target, guess, _options(tolerances, True)))
        elif (head := self._heads.get(tolerances)) is None:  # type: ignore[assignment]
            head = kernel.pack((target, self._middle, _options(tolerances, False)))
            self._heads = {tolerances: head}
        row = kernel.run_changed(head, target)
        if not row[-2] or row[-1]:
            _refuse_bad(row[None], False)
            row = self.beside(target, row[:-4], tolerances)
        return Solution(row)

    def many(self, target: Array, guess: Any, tolerances: tuple[float, float]) -> Solution:
        count, options = len(target), _options(tolerances, guess is not None)
        guess = self._middle if guess is None else joint_values("guess", guess, self._joints)
        if guess.shape[:-1] not in ((), (count,)):
            raise InputError(
                f"there are {len(guess)} guesses for {count} targets", "Give one, or one each."
            )
        rows = self._batch(search, (target, guess, options), count)
        _refuse_bad(rows, True)
        missed = rows[:, -2] == 0
        if missed.any():
            rows[missed] = self._batch(
                descend, (target[missed], rows[missed, :-4], options), missed.sum()
            )
        return Solution(rows)

    def beside(self, target: Array, q: Array, tolerances: tuple[float, float]) -> Array:
        """The answer next to q, a million times closer than the tolerances ask; or the
        closest pose."""
        return self._kernel(descend, 1).run((target, q, _options(tolerances, False)))[0]

    def _batch(self, method: Callable[[Program, Chain], None], inputs: Any, count: int) -> Array:
        kernel = self._kernel(method, native_lanes() if count >= _VECTOR_FROM else 1)
        return kernel.run_batch(inputs, int(count), None if count >= _THREADS_FROM else 0)[0]

    def _kernel(self, method: Callable[[Program, Chain], None], lanes: int) -> Kernel:
        if (method, lanes) not in self._kernels:
            with Program() as program:
                method(program, self.chain)
                self._kernels[method, lanes] = Kernel(program, lanes)
        return self._kernels[method, lanes]


def _options(tolerances: tuple[float, float], prefer_nearest: bool) -> Array:
    if not all(isinstance(value, numbers.Real) and 0 < value < math.inf for value in tolerances):
        raise InputError(f"the tolerances are {tolerances}", "Give numbers of more than zero.")
    return np.array([*tolerances, RESTARTS, prefer_nearest], dtype=np.float64)


def _refuse_bad(rows: Array, is_batch: bool) -> None:
    if rows[:, -1].any():
        which = f"target {np.argmax(rows[:, -1])}" if is_batch else "the target"
        raise InputError(
            f"{which} is not a pose or a position, or its guess is not finite",
            "Give finite numbers; a pose needs a rotation in its top left and 0 0 0 1 below.",
        )
