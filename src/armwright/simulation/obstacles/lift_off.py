"""Leaving an obstacle after a grasp or a release at it.

The tool and the parts still rest on the obstacle as the next step begins. So their `touch` goes on
while the reference lifts them steadily away. Meanwhile they must stay above a floor, which is a
copy of the obstacle that is moved `DEEPEST_MEETING` away from them. Whichever way it is moved, what
is clear of that copy is at most that deep in the obstacle, so a part which drops is still caught.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.description import transforms
from armwright.description.obstacles import Obstacle
from armwright.mechanics.arm import description_of
from armwright.mechanics.obstacles.pair_distances import PRECISION
from armwright.mechanics.obstacles.scene import ObstacleScene
from armwright.motion.job_planner import JobPlan
from armwright.motion.job_reference import EDGE
from armwright.type_aliases import Array, Scalar

LIFTED = 0.05
"""What is lifted off an obstacle is watched again at this distance from it, in metres."""

DEEPEST_MEETING = 3e-3
"""An arm that sags this far into an obstacle is still only meeting it, in metres."""

_RESTING = -1e-3  # What the reference puts deeper than this is not resting, in metres.
_LEAST_CLIMB = 0.1  # Of the tool's travel. What gains less distance is being dragged.
_SLACK = 1e-4  # In metres.
_SAMPLES = 401
_DECIMALS = 6  # Of a floor's offset in metres, so that equal lifts share one floor.


class Floor(NamedTuple):
    """An obstacle's name, and how far its sunk copy is from it in the world, in metres."""

    obstacle: str
    offset: tuple[float, ...]

    @property
    def name(self) -> str:
        return f"{self.obstacle} {self.offset}"

    def in_scene(self, scene: ObstacleScene) -> Obstacle:
        """Return the sunk copy of the obstacle."""
        (obstacle,) = [each for each in scene.obstacles if each.name == self.obstacle]
        X_WS = transforms.translation(self.offset) @ obstacle.shape.X_LS
        return replace(obstacle, name=self.name, shape=replace(obstacle.shape, X_LS=X_WS))


class LiftOff(NamedTuple):
    """How a step leaves the obstacles that the step before it grasped or released at.

    Attributes:
        time: For how long the reference takes the tool and the parts steadily away from the nearest
            of them, in seconds.
        floors: One for each obstacle that is left.
    """

    time: float = 0.0
    floors: tuple[Floor, ...] = ()


def left_behind(plan: JobPlan, number: int) -> list[str]:
    """Return the obstacles that a step may lift off, wherever they are."""
    before = plan.steps[number - 1]
    if number == 0 or not (plan.moves[number].duration and (before.grasp or before.release)):
        return []
    return [name for name in before.touch if name not in plan.steps[number].touch]


def lift_off(scene: ObstacleScene, plan: JobPlan, number: int) -> LiftOff:
    """Return how a step lifts off. Most steps do not, and have no floors."""
    left = left_behind(plan, number)
    if not left:
        return LiftOff()
    move = plan.moves[number]
    t = np.linspace(0, move.duration, _SAMPLES)
    q = move.at(t).q
    tool = scene.arm.pose(q)[:, :3, 3]
    travel = np.append(0.0, np.cumsum(np.linalg.norm(np.diff(tool, axis=0), axis=1)))
    floors = []
    least_distance = np.full(len(t), np.inf)
    for obstacle in left:
        pairs = scene.resting(plan.held[number], [obstacle])
        distance = scene.profile(q, pairs)
        climb = slice(_end_of_climb(distance, travel) + 1)
        if _is_lifted_off(distance[climb]):
            offset = _offset_of_floor(scene, pairs, q[climb], distance[climb])
            floors.append(Floor(obstacle, tuple((offset.round(_DECIMALS) + 0.0).tolist())))
            least_distance = np.minimum(least_distance, distance)
    if not floors:
        return LiftOff()
    return LiftOff(float(t[_end_of_climb(least_distance, travel)]), tuple(floors))


def end_of_lift(start_time: Scalar, lift_time: Scalar, rate: float) -> Scalar:
    """Return the time of the first tick at which what was lifted is watched again."""
    return np.ceil((start_time + lift_time - EDGE) * rate) / rate


def _is_lifted_off(distance: Array) -> bool:
    """Return whether a climb starts on or near an obstacle, and gets away from it."""
    if not _RESTING <= distance[0] < LIFTED:
        return False
    return bool(distance.max() >= min(distance[0] + DEEPEST_MEETING, LIFTED))


def _offset_of_floor(scene: ObstacleScene, pairs: Array, q: Array, distance: Array) -> Array:
    """Return the offset that leaves the most room between a climb's poses and the floor.

    At one face, that is along the normal. In a V or a corner, the normal of one face leaves no room
    at the other, so straight down and back along the lift are tried too.
    """
    first_clear = int(np.argmax(distance > _SLACK))
    start, end = scene.arm.pose(q[[0, -1]])[:, :3, 3]
    down = np.array(description_of(scene.arm).gravity)
    directions = [-scene.normal(q[first_clear], pairs), down, start - end]
    offsets = [DEEPEST_MEETING * each / np.linalg.norm(each) for each in directions if each.any()]
    rooms = np.array([scene.least_if_moved(q, pairs, offset) for offset in offsets])
    first_good = int(np.argmax(rooms >= rooms.max() - 2 * PRECISION))
    return offsets[first_good]


def _end_of_climb(distance: Array, travel: Array) -> int:
    """Return the first sample that is `LIFTED` or that has stopped climbing, or else the last."""
    climb = distance - _LEAST_CLIMB * travel
    is_climbing = climb >= np.maximum.accumulate(climb) - _SLACK
    goes_on = is_climbing & (distance < LIFTED)
    return len(distance) - 1 if goes_on.all() else int(np.argmin(goes_on))
