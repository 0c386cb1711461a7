"""Which of the arm's solids must keep clear of which obstacles, in each step of a run."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.cache import Cache
from armwright.mechanics import Arm
from armwright.mechanics.arm import model_of
from armwright.mechanics.obstacles.scene import ObstacleScene
from armwright.motion import Job, Move
from armwright.motion.job import job_plan
from armwright.motion.job_reference import EDGE
from armwright.signature import signature
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Scalar

LIFTED = 0.05
"""What is lifted off an obstacle is watched again at this distance from it, in metres."""

_RESTING = -1e-3  # What the reference puts deeper than this is not resting, in metres.
_LEAST_CLIMB = 0.1  # Of the tool's travel. What gains less distance is being dragged.
_SLACK = 1e-4  # In metres.
_LIFT_SAMPLES = 401

_watches: Cache[Watch] = Cache(capacity=16)
_scenes: Cache[ObstacleScene] = Cache(capacity=16)


class Watch(NamedTuple):
    """What is watched in each step of a cycle. A single move is one step.

    After a grasp or a release at an obstacle, the tool and the parts have to leave it in the next
    step. Their `touch` goes on for as long as the reference lifts them steadily away.

    Attributes:
        scene: The arm's solids and the obstacles.
        table: Each different set of watched pairs, as `ObstacleScene.watched` gives them.
        steps: A row for each step: the row of `table` during a lift, the row after it, and the
            time that the lift takes in seconds, which is 0 if there is none.
    """

    scene: ObstacleScene
    table: Array
    steps: Array


def watch_of(setup: Setup) -> Watch:
    """Return the watch of a setup that has obstacles. It does not depend on a batch's numbers."""
    job = setup.job
    grasped = set() if job is None else {name for step in job.steps for name in step.grasp}
    parts = {} if job is None else {name: job.parts[name] for name in sorted(grasped)}
    solids = {
        name: np.asarray(part.com, dtype=np.float64) if part.collision is None else part.collision
        for name, part in parts.items()
    }
    of_the_scene = (model_of(setup.arm).collider, signature(setup.obstacles), signature(solids))
    scene = _scenes.get(of_the_scene, lambda: ObstacleScene(setup.arm, setup.obstacles, solids))
    if job is None:
        return Watch(scene, np.array([scene.watched(())]), np.zeros((1, 3)))
    return _watches.get((of_the_scene, job_plan(job)), lambda: _of_a_job(scene, job, setup.arm))


def end_of_lift(start_time: Scalar, lift_time: Scalar, rate: float) -> Scalar:
    """Return the time of the first tick at which what was lifted is watched again."""
    return np.ceil((start_time + lift_time - EDGE) * rate) / rate


def _of_a_job(scene: ObstacleScene, job: Job, arm: Arm) -> Watch:
    plan = job_plan(job)
    rows: dict[tuple[tuple[str, ...], tuple[str, ...]], int] = {}
    steps = []
    for number, (step, held) in enumerate(zip(plan.steps, plan.held, strict=True)):
        lifts = {}
        before = plan.steps[number - 1]
        if number > 0 and (before.grasp or before.release):
            for obstacle in (name for name in before.touch if name not in step.touch):
                leaving = scene.excused(held, [obstacle])
                if time := _lift_time(scene, arm, plan.moves[number], leaving):
                    lifts[obstacle] = time
        during = rows.setdefault((held, (*step.touch, *lifts)), len(rows))
        after = rows.setdefault((held, tuple(step.touch)), len(rows))
        steps.append([during, after, min(lifts.values(), default=0.0)])
    table = np.array([scene.watched(held, touch) for held, touch in rows])
    return Watch(scene, table, np.array(steps, dtype=np.float64))


def _lift_time(scene: ObstacleScene, arm: Arm, move: Move, pairs: Array) -> float:
    """Return for how long a move takes some solids steadily off an obstacle that they rest on."""
    if not move.duration:
        return 0.0
    t = np.linspace(0, move.duration, _LIFT_SAMPLES)
    q = move.at(t).q
    distance = scene.profile(q, pairs)
    if not _RESTING <= distance[0] < LIFTED:
        return 0.0
    tool_steps = np.linalg.norm(np.diff(arm.pose(q)[:, :3, 3], axis=0), axis=1)
    climb = distance - _LEAST_CLIMB * np.append(0.0, np.cumsum(tool_steps))
    is_climbing = climb >= np.maximum.accumulate(climb) - _SLACK
    goes_on = is_climbing & (distance < LIFTED)
    return float(t[-1] if goes_on.all() else t[np.argmin(goes_on)])
