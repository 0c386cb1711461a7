"""A target for the tool: its joint values, or by how much and why it can't be reached."""

from __future__ import annotations

import functools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.cache import Cache
from armwright.description.model import Description
from armwright.errors import InputError
from armwright.mechanics import kinematics
from armwright.mechanics.inverse_kinematics import Solution, Solver, middle_of_ranges
from armwright.mechanics.joint_path import sample_jacobians, usual_rank
from armwright.mechanics.model import ArmModel
from armwright.mechanics.nearest_solution import (
    TOLERANCES,
    descents,
    distances_from,
    nearest_solution,
    turned_towards,
)
from armwright.mechanics.tree import Tree
from armwright.signature import signature
from armwright.type_aliases import Array


class Miss(NamedTuple):
    """How far the tool is from a target, in m and rad. A position has no angle."""

    distance: float
    angle: float = math.nan

    def __str__(self) -> str:
        millimetres = f"{_figure(1000 * self.distance)} mm"
        if math.isnan(self.angle):
            return millimetres
        return f"{millimetres} and {_figure(math.degrees(self.angle))} deg"

    def is_within(self, limit: Miss) -> bool:
        """Return whether neither the distance nor the angle is over a limit's."""
        return self.distance <= limit.distance and not self.angle > limit.angle


ROUNDING = Miss(distance=1e-3, angle=math.radians(1))
"""What an arm with too few joints may miss a target by, since no rounded pose is quite its own."""
EXACT = Miss(*TOLERANCES)


class ToolTarget(NamedTuple):
    """Where the tool is to be."""

    pose: Array
    """A 4x4 pose in the world, or a position."""
    near: Array | None = None
    """The joint values that choose the solution, in place of where the arm is."""
    slack: Miss = ROUNDING


class Mobility(NamedTuple):
    """What an arm's joints can do with its tool."""

    freedoms: int
    """In how many independent ways the tool can move, up to 6."""
    can_orient: bool
    """Whether the tool's orientation is independent of its position, as on a six-joint arm, a
    SCARA or a planar arm of three joints."""


_solutions: Cache[Array] = Cache(capacity=8192)
_mobilities: Cache[Mobility] = Cache(capacity=64)


def mobility_of(model: ArmModel) -> Mobility:
    """Return what an arm's joints can do with its tool."""

    def find() -> Mobility:
        chain = model.solver_for(None, True).chain
        jacobians = sample_jacobians(chain, functools.partial(model.jacobian, chain.frame))
        freedoms = usual_rank(jacobians)
        # If the tool has the same freedoms at every pose, then so it has along any line.
        return Mobility(freedoms, can_orient=usual_rank(np.hstack(list(jacobians))) == freedoms)

    return _mobilities.get(model.solver_for, find)


def first_guess(description: Description) -> Array:
    """Return what stands for where the arm is before it has been anywhere."""
    home = description.poses.get("home")
    if home is None:
        return middle_of_ranges(description)
    return np.array([np.clip(home[joint.name], *joint.range) for joint in description.free_joints])


def solve_target(model: ArmModel, target: ToolTarget, current: Array | None) -> Array:
    """Return the solution nearest to the target's `near`, or else to where the arm is now.

    The joints that do not move the tool stay where they are.

    Raises:
        InputError: The target can't be reached. The problem reads on from the target's name.
    """
    if current is None:
        current = first_guess(model.tree.description) if target.near is None else target.near
    near = current.copy()
    if target.near is not None:
        coordinates = model.solver_for(None, True).chain.coordinates
        near[coordinates] = target.near[coordinates]
    key = (model.solver_for, signature((target.pose, near)), target.slack)
    return _solutions.get(key, lambda: _solve(model, target, near)).copy()


def miss_of(model: ArmModel, pose: Array, q: Array) -> Miss:
    """Return how far the tool is from a pose or a position, at these joint values."""
    X_WT = np.asarray(kinematics.pose(model.tree, q, model.tree.frame(None)), dtype=np.float64)
    if pose.ndim == 1:
        return Miss(float(np.linalg.norm(pose - X_WT[:3, 3])))
    half_chord = np.linalg.norm(pose[:3, :3] - X_WT[:3, :3]) / math.sqrt(8)
    distance = np.linalg.norm(pose[:3, 3] - X_WT[:3, 3])
    return Miss(float(distance), 2 * math.asin(min(half_chord, 1.0)))


def _solve(model: ArmModel, target: ToolTarget, near: Array) -> Array:
    pose = target.pose
    solver = model.solver_for(None, pose.ndim == 2)
    beside = solver.refine(pose, near, TOLERANCES)
    if beside.solved and abs(beside.q - near).max() < 1e-10:
        return near  # The tool is there already.
    found = descents(solver, pose, near)
    if np.any(found.solved):
        return nearest_solution(model, pose, found.q[found.solved], near)
    if mobility_of(model).freedoms < 6 and (close := _close_enough(model, target, found)):
        chain = solver.chain
        turned = turned_towards(chain, np.array(close), near)
        return turned[np.argmin(distances_from(chain, turned, near))]
    raise _unreachable(model, target, found, near)


def _close_enough(model: ArmModel, target: ToolTarget, found: Solution) -> list[Array]:
    """Return the poses within the slack. The position is met first, and then the angle."""
    chain = model.solver_for(None, True).chain
    slack = target.slack
    reach = slack.distance + chain.length * slack.angle
    candidates = found.q[found.position_error <= reach]
    if target.pose.ndim == 2 and len(candidates):
        solver = model.solver_for(None, False)
        candidates = solver.refine_batch(target.pose[:3, 3], candidates, TOLERANCES).q
    _, distinct = np.unique(candidates.round(4), axis=0, return_index=True)
    return [q for q in candidates[distinct] if miss_of(model, target.pose, q).is_within(slack)]


def _unreachable(model: ArmModel, target: ToolTarget, found: Solution, near: Array) -> InputError:
    pose = target.pose
    chain = model.solver_for(None, True).chain
    costs = (found.position_error / chain.length) ** 2 + np.nan_to_num(found.orientation_error) ** 2
    miss = miss_of(model, pose, found.q[np.argmin(costs)])
    problem = f"can't be reached: the nearest that the tool gets is {miss} from it"
    if need := _need_beyond_ranges(model, target, near):
        return InputError(f"{problem}, since {need}", "Move the target, or widen that range.")
    problem += ", and no joint's range is the cause"
    if pose.ndim == 2 and np.any(descents(model.solver_for(None, False), pose[:3, 3], near).solved):
        return InputError(
            problem,
            "The position alone can be reached, so change `rpy`, or give a position without it.",
        )
    return InputError(problem, "Move the target within reach. A bare length is in metres.")


def _need_beyond_ranges(model: ArmModel, target: ToolTarget, near: Array) -> str | None:
    """Say which joint would have to leave its range, if an arm without ranges reaches a target."""
    description = model.tree.description
    unlimited = description.with_links(
        *(
            replace(link, joint=replace(link.joint, range=(-math.inf, math.inf)))
            for link in description.links
            if link.joint
        )
    )
    solver = Solver(Tree(unlimited), None, target.pose.ndim == 2)
    middle = middle_of_ranges(description)
    found = descents(solver, target.pose, near)
    slack = target.slack if mobility_of(model).freedoms < 6 else EXACT
    reaches = (found.position_error <= slack.distance) & ~(found.orientation_error > slack.angle)
    if not np.any(reaches):
        return None
    solutions = turned_towards(solver.chain, found.q[reaches], middle)
    lower, upper = np.array([joint.range for joint in description.free_joints]).T
    excesses = abs(solutions - solutions.clip(lower, upper))
    best = np.argmin(excesses.sum(axis=1))
    j = int(np.argmax(excesses[best]))
    joint = description.free_joints[j]
    factor, unit = (math.degrees(1), "deg") if joint.type == "revolute" else (1000, "mm")
    return (
        f"'{joint.name}' would have to be at {factor * solutions[best, j]:.5g} {unit}, outside "
        f"its range of {factor * lower[j]:.5g} to {factor * upper[j]:.5g} {unit}"
    )


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{round(value, 4):.3g}"
