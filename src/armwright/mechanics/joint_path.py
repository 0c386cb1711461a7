"""Inverse kinematics along a path: one branch, with velocities and accelerations."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from armwright.errors import InputError
from armwright.mechanics.chain import Chain
from armwright.mechanics.inverse_kinematics import Solution, Solver, as_float_array
from armwright.type_aliases import Array

_TOLERANCES = (1e-6, 1e-6)
_SINGULAR = 1e-3  # The threshold on the least singular value of the dimensionless Jacobian.
_JUMP = 0.7  # No joint may move this far from one sample to the next.
_RANK_SAMPLES = 8


class JointPath(NamedTuple):
    """The joints' motion along a path, as `Arm.inverse_kinematics_path` finds it.

    Attributes:
        t: The times in s, of shape (rows,).
        q: The joint positions in rad, of shape (rows, n).
        qd: The joint velocities in rad/s, of the same shape.
        qdd: The joint accelerations in rad/s², of the same shape.

    Example:
        >>> import numpy as np
        >>> import armwright as aw
        >>> arm = aw.load_arm("two-link")
        >>> t = np.linspace(0, 1, 11)
        >>> arc = arm.pose([0.3, 0.8] + np.outer(t, [0.5, 0.2]))
        >>> arm.inverse_kinematics_path(t, arc, guess=[0.3, 0.8]).qd[5].round(3)
        array([0.5, 0.2])
    """

    t: Array
    q: Array
    qd: Array
    qdd: Array


class PathError(InputError):
    """The arm can't follow a path past some time.

    Args:
        problem: What stops the arm, and when.
        fix: What to change.
        kind: "workspace" if the path goes out of reach, "range" if a joint meets a limit, or
            "singularity" if the joints would have to jump.
        time: The time of the first sample that can't be followed, in s.

    Example:
        >>> import armwright as aw
        >>> from armwright.mechanics import PathError
        >>> arm = aw.load_arm("two-link")
        >>> try:
        ...     arm.inverse_kinematics_path([2.0, 3.0], [[5.0, 0.0, 0.0], [6.0, 0.0, 0.0]])
        ... except PathError as error:
        ...     print(error.kind, error.time)
        workspace 2.0
    """

    def __init__(self, problem: str, fix: str, kind: str = "", time: float = 0.0) -> None:
        super().__init__(problem, fix)
        self.kind = kind
        self.time = time


class PathWording(NamedTuple):
    """How a `PathError` names a place along the path, and the guess that chose its branch."""

    when: Callable[[float], str] = "at {:.6g} s".format
    guess: str = "a guess"


IN_SECONDS = PathWording()


class PathFollower:
    """Follows one frame's targets from each to the next, without changing branch."""

    def __init__(
        self, solver: Solver, jacobian: Callable[[Array], Array], wording: PathWording
    ) -> None:
        self._solver = solver
        self._chain = solver.chain
        self._jacobian = jacobian
        self._wording = wording

    def follow(
        self,
        t: Array,
        targets: Array,
        *,
        guess: ArrayLike | None,
        velocities: ArrayLike | None,
        accelerations: ArrayLike | None,
    ) -> JointPath:
        """Return the joints' motion. The arguments are those of `Arm.inverse_kinematics_path`."""
        from scipy.interpolate import make_interp_spline

        _check_times(t, len(targets))
        q, error = self.follow_until_stopped(t, targets, guess)
        if error is not None:
            raise error
        spline = make_interp_spline(t, q - q[0], k=min(5, len(t) - 1))
        path = JointPath(t, q, qd=spline(t, 1), qdd=spline(t, 2))
        jacobians = self._jacobian(q)[:, : self._chain.rows]
        return self._corrected(path, jacobians, velocities, accelerations)

    def follow_until_stopped(
        self, t: Array, targets: Array, guess: ArrayLike | None
    ) -> tuple[Array, PathError | None]:
        """Return the joint values as far as they were found, and the first thing that is wrong."""
        q, error = self._follow_branch(t, targets, guess)
        singular_row = self.first_singular(q)
        if singular_row is not None:
            # An arm is singular just before it leaves its workspace, so report the workspace
            # instead.
            is_just_before = singular_row >= len(q) - 2
            if error is None or error.kind == "singularity" or not is_just_before:
                error = self._singularity_error(t[singular_row])
        return q, error

    def first_singular(self, q: Array) -> int | None:
        """Find the first row that is nearly singular, or that has just passed a singularity."""
        rank = usual_rank(sample_jacobians(self._chain, self._jacobian))
        return _first_singular(self._chain.scaled(self._jacobian(q)), rank)

    def _corrected(
        self,
        path: JointPath,
        jacobians: Array,
        velocities: ArrayLike | None,
        accelerations: ArrayLike | None,
    ) -> JointPath:
        """Correct the spline's derivatives by the frame's own, where those are given."""
        t, q, qd, qdd = path
        inverses = np.linalg.pinv(jacobians, rtol=1e-9)
        if velocities is not None:
            wanted = _twists("velocities", velocities, jacobians)
            qd += _multiply_rows(inverses, wanted - _multiply_rows(jacobians, qd))
            if abs(_multiply_rows(jacobians, qd) - wanted).max() > 1e-6 * (1 + abs(wanted).max()):
                raise InputError(
                    "the arm can't move its frame at these velocities", "Give the path's own."
                )
        if accelerations is not None:
            dt = 1e-5 / max(1.0, np.abs(qd).max())
            changes = self._jacobian(q + dt * qd) - self._jacobian(q - dt * qd)
            jacobian_rates = changes[:, : self._chain.rows] / (2 * dt)
            reached = _multiply_rows(jacobians, qdd) + _multiply_rows(jacobian_rates, qd)
            wanted = _twists("accelerations", accelerations, jacobians)
            qdd += _multiply_rows(inverses, wanted - reached)
        return JointPath(t, q, qd, qdd)

    def _follow_branch(
        self, t: Array, targets: Array, guess: ArrayLike | None
    ) -> tuple[Array, PathError | None]:
        """Return the joint values as far as they can be followed, and what stops them there."""
        chain = self._chain
        start = self._solver.solve(targets[0], guess, _TOLERANCES)
        if not start.solved:
            raise self._workspace_error(start, t[0])
        rows = [self._solver.refine(targets[0], start.q, _TOLERANCES).q]
        for time, target in zip(t[1:], targets[1:], strict=True):
            near = self._solver.refine(target, rows[-1], _TOLERANCES)
            moved = (near.q - rows[-1])[chain.coordinates]
            if not (near.solved and np.abs(moved / chain.joint_scales).max() < _JUMP):
                return np.array(rows), self._diagnose(time, target, near, moved)
            rows.append(near.q)
        return np.array(rows), None

    def _diagnose(self, time: float, target: Array, near: Solution, moved: Array) -> PathError:
        """Say why a target can't be reached from the one before. `near` is the closest solution."""
        chain = self._chain
        if not np.isfinite(target).all():
            raise InputError(f"the target at {time:.6g} s is not finite", "Give finite numbers.")
        on_any_branch = self._solver.solve(target, None, _TOLERANCES)
        q = near.q[chain.coordinates]
        has_wrapped = chain.is_periodic & (abs(moved) > 2 * np.pi - _JUMP)
        is_at_limit = (q <= chain.lower) | (q >= chain.upper) | has_wrapped
        if is_at_limit.any():
            joint = chain.tree.description.free_joints[chain.coordinates[np.argmax(is_at_limit)]]
            problem = f"{self._wording.when(time)} the path takes '{joint.name}' out of its range"
            if on_any_branch.solved:
                fix = f"Give {self._wording.guess} on another branch, or move the path."
            else:
                fix = "Move the path."
            return PathError(problem, fix, kind="range", time=float(time))
        if on_any_branch.solved:
            return self._singularity_error(time)
        return self._workspace_error(on_any_branch, time)

    def _workspace_error(self, closest: Solution, time: float) -> PathError:
        miss = f"{closest.position_error:.3g} m"
        if not np.isnan(closest.orientation_error):
            miss += f" and {closest.orientation_error:.3g} rad"
        return PathError(
            f"{self._wording.when(time)} the path is outside the workspace, by {miss}",
            "Move the path within reach.",
            kind="workspace",
            time=float(time),
        )

    def _singularity_error(self, time: float) -> PathError:
        return PathError(
            f"{self._wording.when(time)} the joints would have to jump: the path meets a "
            "singularity, or its samples are too far apart",
            f"Add samples, move the path, or give {self._wording.guess} on another branch.",
            kind="singularity",
            time=float(time),
        )


def sample_jacobians(chain: Chain, jacobian: Callable[[Array], Array]) -> Array:
    """Return a chain's dimensionless Jacobians at a few poses that are spread over its ranges."""
    samples = np.zeros((_RANK_SAMPLES, chain.tree.size))
    samples[:, chain.coordinates] = chain.restart_pose(np.arange(1, _RANK_SAMPLES + 1)[:, None])
    return chain.scaled(jacobian(samples))


def usual_rank(jacobians: Array) -> int:
    """Return the rank of sample Jacobians away from singularities, which is 2 for a planar arm."""
    return int(np.linalg.matrix_rank(jacobians, tol=1e-9).max())


def _check_times(t: Array, count: int) -> None:
    if t.shape != (count,) or count < 2 or not np.isfinite(t).all() or (np.diff(t) <= 0).any():
        raise InputError(
            f"t does not give rising times for the {count} targets",
            "Give two or more targets, and for each a time later than the one before.",
        )


def _first_singular(jacobians: Array, rank: int) -> int | None:
    """Find the first sample that is nearly singular, or has passed a singularity since the last."""
    left, singular_values, right = np.linalg.svd(jacobians, full_matrices=False)
    in_previous_bases = left[:-1, :, :rank].mT @ jacobians[1:] @ right[:-1, :rank].mT
    has_flipped = np.append(False, np.linalg.det(in_previous_bases) < 0)
    rows = np.flatnonzero((singular_values[:, rank - 1] < _SINGULAR) | has_flipped)
    return int(rows[0]) if len(rows) else None


def _multiply_rows(matrices: Array, vectors: Array) -> Array:
    """Return each time's matrix times that time's vector."""
    return np.einsum("tij,tj->ti", matrices, vectors)


def _twists(name: str, values: ArrayLike, jacobians: Array) -> Array:
    """Return the frame's velocities or accelerations as an array, or refuse them."""
    array = as_float_array(values)
    shape = jacobians.shape[:2]
    if array.shape != shape or not np.isfinite(array).all():
        raise InputError(
            f"{name} has shape {array.shape}", f"Give finite numbers of shape {shape}."
        )
    return array
