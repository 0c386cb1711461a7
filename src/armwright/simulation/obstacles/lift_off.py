"""Leaving an obstacle after a grasp or a release at it.

The tool and the parts still rest on the obstacle as the next step begins. So their `touch` goes on
while the reference lifts them steadily away. Meanwhile they must stay above a floor, which is a
copy of the obstacle that is sunk a little, so that a part which drops is still caught.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.description import transforms
from armwright.description.obstacles import Obstacle
from armwright.mechanics.obstacles.scene import ObstacleScene
from armwright.motion import Move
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
_DECIMALS = 5  # Of a floor's offset in metres, so that equal lifts share one floor.


class LiftOff(NamedTuple):
    """How a step leaves one obstacle.

    Attributes:
        obstacle: The obstacle's name.
        time: For how long the reference takes the tool and the parts steadily away, in seconds.
        offset: How far the floor is from the obstacle, in the world. It is the way back from where
            the reference has gained `DEEPEST_MEETING`.
    """

    obstacle: str
    time: float
    offset: tuple[float, ...]

    @property
    def floor_name(self) -> str:
        return f"{self.obstacle} {self.offset}"

    def floor(self, scene: ObstacleScene) -> Obstacle:
        """Return the sunk copy of the obstacle."""
        (obstacle,) = [each for each in scene.obstacles if each.name == self.obstacle]
        X_WS = transforms.translation(self.offset) @ obstacle.shape.X_LS
        return replace(obstacle, name=self.floor_name, shape=replace(obstacle.shape, X_LS=X_WS))


def lift_offs(scene: ObstacleScene, plan: JobPlan, number: int) -> Iterator[LiftOff]:
    """Yield how a step leaves each obstacle that the step before it grasped or released at."""
    before = plan.steps[number - 1]
    if number == 0 or not (before.grasp or before.release):
        return
    for obstacle in before.touch:
        if obstacle not in plan.steps[number].touch:
            pairs = scene.excused(plan.held[number], [obstacle])
            if found := _lift_off(scene, plan.moves[number], obstacle, pairs):
                yield found


def end_of_lift(start_time: Scalar, lift_time: Scalar, rate: float) -> Scalar:
    """Return the time of the first tick at which what was lifted is watched again."""
    return np.ceil((start_time + lift_time - EDGE) * rate) / rate


def _lift_off(scene: ObstacleScene, move: Move, obstacle: str, pairs: Array) -> LiftOff | None:
    if not move.duration:
        return None
    t = np.linspace(0, move.duration, _SAMPLES)
    q = move.at(t).q
    distance = scene.profile(q, pairs)
    if not _RESTING <= distance[0] < LIFTED:
        return None
    tool = scene.arm.pose(q)[:, :3, 3]
    travel = np.append(0.0, np.cumsum(np.linalg.norm(np.diff(tool, axis=0), axis=1)))
    climb = distance - _LEAST_CLIMB * travel
    is_climbing = climb >= np.maximum.accumulate(climb) - _SLACK
    goes_on = is_climbing & (distance < LIFTED)
    last = len(t) - 1 if goes_on.all() else int(np.argmin(goes_on))
    gained = np.maximum.accumulate(distance[: last + 1] - distance[0])
    if gained[-1] < DEEPEST_MEETING and distance[last] < LIFTED:
        return None
    way_back = [np.interp(DEEPEST_MEETING, gained, x) for x in (tool[0] - tool[: last + 1]).T]
    return LiftOff(obstacle, float(t[last]), tuple((np.round(way_back, _DECIMALS) + 0.0).tolist()))
