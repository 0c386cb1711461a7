"""Inverse kinematics along a path: one branch, with velocities and accelerations."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from armwright.errors import InputError
from armwright.mechanics.inverse_kinematics import Solution, Solver, floats
from armwright.type_aliases import Array

_TOLERANCES = (1e-6, 1e-6)
_SINGULAR = 1e-3  # The least singular value of the Jacobian, with lengths in the chain's size.
_JUMP = 0.7  # No joint may move this far from one sample to the next.


class JointPath(NamedTuple):
    """Joint positions, velocities and accelerations, with a row for each time."""

    t: Array
    q: Array
    qd: Array
    qdd: Array


class PathError(InputError):
    """The arm can't follow a path past `time`. `kind` is "workspace", "range" or "singularity"."""

    def __init__(self, problem: str, fix: str, kind: str = "", time: float = 0.0) -> None:
        super().__init__(problem, fix)
        self.kind, self.time = kind, time


def follow(
    solver: Solver,
    jacobian: Callable[[Array], Array],
    t: Array,
    targets: Array,
    guess: Any,
    velocities: Any,
    accelerations: Any,
) -> JointPath:
    from scipy.interpolate import make_interp_spline

    chain = solver.chain
    if (
        t.shape != (len(targets),)
        or len(t) < 2
        or not (np.isfinite(t).all() and (np.diff(t) > 0).all())
    ):
        raise InputError(
            f"t does not give rising times for the {len(targets)} targets",
            "Give two or more targets, and for each a time later than the one before.",
        )
    q, stop = _one_branch(solver, t, targets, guess)
    J = jacobian(q)
    rank = _rank(solver, jacobian, q[0])
    if (first := _first_singular(chain.scaled(J), rank)) is not None and (
        stop is None or stop.kind == "singularity" or first < len(q) - 2
    ):
        stop = _singular(t[first])
    if stop is not None:
        raise stop
    spline = make_interp_spline(t, q - q[0], k=min(5, len(t) - 1))
    qd, qdd = spline(t, 1), spline(t, 2)
    # Where the path's own derivatives are given, they correct those of the spline.
    J, inverse = J[:, : chain.rows], np.linalg.pinv(J[:, : chain.rows], rtol=1e-9)
    if velocities is not None:
        qd += _times(inverse, _derivative("velocities", velocities, J) - _times(J, qd))
        if abs(_times(J, qd) - velocities).max() > 1e-6 * (1 + np.abs(velocities).max()):
            raise InputError(
                "the arm can't move its frame at these velocities", "Give the path's own."
            )
    if accelerations is not None:
        h = 1e-5 / max(1.0, np.abs(qd).max())
        Jd = (jacobian(q + h * qd) - jacobian(q - h * qd))[:, : chain.rows] / (2 * h)
        made = _times(J, qdd) + _times(Jd, qd)
        qdd += _times(inverse, _derivative("accelerations", accelerations, J) - made)
    return JointPath(t, q, qd, qdd)


def _one_branch(
    solver: Solver, t: Array, targets: Array, guess: Any
) -> tuple[Array, PathError | None]:
    """The joint values as far as they can be followed, and what stops them there."""
    chain, start = solver.chain, solver.one(targets[0], guess, _TOLERANCES)
    if not start.solved:
        raise _outside(start, t[0])
    path = [solver.beside(targets[0], start.q, _TOLERANCES)[:-4]]
    for time, target in zip(t[1:], targets[1:], strict=True):
        near = Solution(solver.beside(target, path[-1], _TOLERANCES))
        moved = (near.q - path[-1])[chain.moving]
        if near.solved and np.abs(moved / chain.unit).max() < _JUMP:
            path.append(near.q)
            continue
        if not np.isfinite(target).all():
            raise InputError(f"the target at {time:.6g} s is not finite", "Give finite numbers.")
        anywhere, q = solver.one(target, None, _TOLERANCES), near.q[chain.moving]
        stuck = (
            (q <= chain.lower)
            | (q >= chain.upper)
            | (chain.periodic & (abs(moved) > 2 * np.pi - _JUMP))
        )
        if stuck.any():
            name = chain.tree.description.free_joints[chain.moving[np.argmax(stuck)]].name
            other = (
                "Give a guess on another branch, or move the path."
                if anywhere.solved
                else "Move the path."
            )
            problem = f"at {time:.6g} s the path takes '{name}' out of its range"
            return np.array(path), PathError(problem, other, "range", float(time))
        return np.array(path), _singular(time) if anywhere.solved else _outside(anywhere, time)
    return np.array(path), None


def _outside(closest: Solution, time: float) -> PathError:
    angle = closest.orientation_error
    off = f"{closest.position_error:.3g} m" + (f" and {angle:.3g} rad" if angle == angle else "")
    problem = f"at {time:.6g} s the path is outside the workspace, by {off}"
    return PathError(problem, "Move the path within reach.", "workspace", float(time))


def _singular(time: float) -> PathError:
    return PathError(
        f"at {time:.6g} s the joints would have to jump: the path meets a singularity, "
        "or its samples are too far apart",
        "Add samples, move the path, or give a guess on another branch.",
        "singularity",
        float(time),
    )


def _rank(solver: Solver, jacobian: Callable[[Array], Array], q: Array) -> int:
    """The rank away from singularities. A planar arm has 2, and is not singular for that."""
    chain, samples = solver.chain, np.tile(q, (8, 1))
    samples[:, chain.moving] = [chain.seed(attempt) for attempt in range(1, 9)]
    return int(np.linalg.matrix_rank(chain.scaled(jacobian(samples)), tol=1e-9).max())


def _first_singular(J: Array, rank: int) -> int | None:
    """The first sample that is nearly singular, or that has passed a singularity since the last."""
    U, sizes, Vt = np.linalg.svd(J, full_matrices=False)
    turned = np.linalg.det(U[:-1, :, :rank].mT @ J[1:] @ Vt[:-1, :rank].mT) < 0
    found = np.flatnonzero((sizes[:, rank - 1] < _SINGULAR) | np.append(False, turned))
    return int(found[0]) if len(found) else None


def _times(matrices: Array, vectors: Array) -> Array:
    return np.einsum("tij,tj->ti", matrices, vectors)


def _derivative(name: str, values: Any, J: Array) -> Array:
    array = floats(values)
    if array.shape != J.shape[:2] or not np.isfinite(array).all():
        raise InputError(
            f"{name} has shape {array.shape}", f"Give finite numbers of shape {J.shape[:2]}."
        )
    return array
