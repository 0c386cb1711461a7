"""Which of the arm's solids must keep clear of which obstacles, in each step of a run."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.cache import Cache
from armwright.description.obstacles import Contact, Obstacle
from armwright.mechanics.arm import model_of
from armwright.mechanics.obstacles.scene import ObstacleScene
from armwright.motion import Job
from armwright.motion.job import job_plan
from armwright.signature import signature
from armwright.simulation.obstacles.lift_off import Floor, LiftOff, left_behind, lift_off
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array

_Names = tuple[str, ...]

_WATCHED_TICKS = 1.001
"""A lift ends at least this long before its step does, so the last tick shows how far it got."""

_watches: Cache[Watch] = Cache(capacity=16)
_scenes: Cache[ObstacleScene] = Cache(capacity=16)


class Floors(NamedTuple):
    """The sunk copies of obstacles that a job lifts off, and a table of their watched pairs."""

    scene: ObstacleScene
    table: Array


class Watch(NamedTuple):
    """What is watched in each step of a cycle. A single move is one step.

    Attributes:
        scene: The arm's solids and the obstacles.
        table: Each different set of watched pairs, as `ObstacleScene.watched` gives them.
        steps: A row for each step: the row of `table` while it lifts off, the row after that, the
            time that lifting off takes in seconds or else 0, and the row of the floors' table.
        floors: What is watched instead while a step lifts off, if any does.
        is_complete: False if it leaves out a lift, which depends on where a run has its obstacle.
    """

    scene: ObstacleScene
    table: Array
    steps: Array
    floors: Floors | None = None
    is_complete: bool = True


def watch_of(setup: Setup, moved: tuple[str, ...] = ()) -> Watch:
    """Return the watch of a setup that has obstacles. It does not depend on a batch's numbers.

    Args:
        setup: The loop.
        moved: The names of obstacles whose positions are a kernel's inputs. The watch then has only
            the pairs that count wherever those are. It leaves out their pairs with the fixed
            solids, and with what may lift off them, for the whole of that step.
    """
    job = setup.job
    grasped = set() if job is None else {name for step in job.steps for name in step.grasp}
    parts = {} if job is None else {name: job.parts[name] for name in sorted(grasped)}
    solids = {
        name: np.asarray(part.com, dtype=np.float64) if part.collision is None else part.collision
        for name, part in parts.items()
    }
    obstacles = tuple(map(_without_varied_numbers, setup.obstacles))
    of_the_scene = (model_of(setup.arm).collider, signature(obstacles), signature(solids))
    scene = _scenes.get(of_the_scene, lambda: ObstacleScene(setup.arm, obstacles, solids))
    if job is None:
        return Watch(scene, _table(scene, [scene.watched(())], moved), np.zeros((1, 4)))
    key = (of_the_scene, job_plan(job), setup.period, moved)
    return _watches.get(key, lambda: _of_a_job(scene, job, setup.period, moved))


def _table(scene: ObstacleScene, rows: list[Array], moved: Collection[str]) -> Array:
    """Return some sets of watched pairs, without those of a fixed solid and a moved obstacle."""
    is_moved = np.array([obstacle.name in moved for obstacle in scene.obstacles], dtype=bool)
    return np.array(rows) & ~np.outer(scene.is_fixed, is_moved)


def _without_varied_numbers(obstacle: Obstacle) -> Obstacle:
    """Return an obstacle where the setup's own run has it, with no numbers of its contact."""
    contact = None if obstacle.contact is None else Contact(stiffness=1.0)
    return replace(obstacle, contact=contact, varied_position=None)


def _of_a_job(scene: ObstacleScene, job: Job, period: float, moved: Collection[str]) -> Watch:
    plan = job_plan(job)
    rows: dict[tuple[_Names, _Names, _Names], int] = {}
    rows_of_floors: dict[tuple[_Names, _Names], int] = {}
    floors: dict[str, Floor] = {}
    steps = []
    is_complete = True
    for number, (step, held) in enumerate(zip(plan.steps, plan.held, strict=True)):
        left = tuple(left_behind(plan, number))
        is_known = not any(name in moved for name in left)
        is_complete &= is_known
        lift = lift_off(scene, plan, number) if is_known else LiftOff()
        own_floors = {floor.name: floor for floor in lift.floors}
        floors |= own_floors
        lifted = tuple(floor.obstacle for floor in lift.floors)
        during = rows.setdefault((held, tuple(step.touch), lifted if is_known else left), len(rows))
        after = rows.setdefault((held, tuple(step.touch), ()), len(rows)) if is_known else during
        of_floors = rows_of_floors.setdefault((held, tuple(own_floors)), len(rows_of_floors))
        longest_lift = max(plan.moves[number].length - _WATCHED_TICKS * period, 0.0)
        steps.append([during, after, min(lift.time, longest_lift), of_floors])
    watched = [
        scene.watched(held, touch) & ~scene.resting(held, lifted) for held, touch, lifted in rows
    ]
    table = _table(scene, watched, moved)
    watch = Watch(scene, table, np.array(steps, dtype=np.float64), is_complete=is_complete)
    if not floors:
        return watch
    copies = [floor.in_scene(scene) for floor in floors.values()]
    sunk = ObstacleScene(scene.arm, copies, scene.parts)
    table = np.array([sunk.resting(held, names) for held, names in rows_of_floors])
    return watch._replace(floors=Floors(sunk, table))
