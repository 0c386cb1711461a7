"""What the app keeps of one run, to play it in 3D."""

from __future__ import annotations

import bisect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwright.description.obstacles import Obstacle
from armwright.mechanics import Arm
from armwright.motion import Part
from armwright.motion.job_reference import EDGE
from armwright.type_aliases import Array


class ReplayStep(NamedTuple):
    """One step of a job: its name, its cycle from 1, its start in seconds, and what it holds."""

    name: str
    cycle: int
    start: float
    held: tuple[str, ...]


class Collision(NamedTuple):
    """When two solids first meet, in seconds, a sentence that says so, and the solids' names."""

    time: float
    text: str
    links: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()
    obstacles: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Replay:
    """The true motion of one run, with all that is around the arm.

    Attributes:
        arm: The arm.
        t: The time of each frame, in seconds.
        q: The joint positions, with a row for each frame.
        obstacles: The study's obstacles, and the arm's own.
        parts: The job's parts, by name.
        steps: The steps of the job that the run got to. A move has none.
        collisions: The first one with an obstacle and the first with a link, in order of time.
        notes: Sentences on the run, such as why it ends early.
        contact_force: The size of the force on the tool's tip at each frame, in N, if there is a
            surface.
    """

    arm: Arm
    t: Array
    q: Array
    obstacles: tuple[Obstacle, ...]
    parts: Mapping[str, Part]
    steps: tuple[ReplayStep, ...]
    collisions: tuple[Collision, ...]
    notes: tuple[str, ...]
    contact_force: Array | None = None

    def q_at(self, t: float) -> Array:
        """Return the joint positions at a time, on the straight line between two frames."""
        after = int(np.searchsorted(self.t, t))
        around = slice(max(after - 1, 0), after + 1)
        return np.array([np.interp(t, self.t[around], joint) for joint in self.q[around].T])

    def steps_begun(self, t: float) -> int:
        """Return how many steps have begun by a time. The last of them is the current one."""
        return bisect.bisect_right(self.steps, t + EDGE, key=lambda step: step.start)

    def step_at(self, t: float) -> ReplayStep | None:
        """Return the current step at a time, or None if the run is one move."""
        return self.steps[self.steps_begun(t) - 1] if self.steps else None

    def collisions_by(self, t: float) -> list[Collision]:
        """Return the collisions that have happened by a time."""
        return [collision for collision in self.collisions if collision.time <= t + EDGE]

    def resting_poses(self, t: float) -> dict[str, Array]:
        """Return where the parts lie that are not held at a time, each as a pose of the tool.

        A part lies where it was last released in this cycle, or else where it will next be
        grasped. A part that the cycle never grasps is nowhere.
        """
        current = self.step_at(t)
        if current is None:
            return {}
        begun = self.steps_begun(t)
        times: dict[str, float] = {}
        for step in reversed(self.steps[begun:]):
            if step.cycle == current.cycle:
                times |= dict.fromkeys(step.held, step.start)
        for step, following in zip(self.steps[: begun - 1], self.steps[1:], strict=False):
            if step.cycle == current.cycle:
                times |= dict.fromkeys(step.held, following.start)
        return {
            name: self.arm.pose(np.nan_to_num(self.q_at(time)))
            for name, time in times.items()
            if name not in current.held
        }
