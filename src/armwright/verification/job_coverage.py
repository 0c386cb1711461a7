"""What the checks of collisions and of a job's parts leave out, in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from armwright.errors import quoted
from armwright.mechanics.obstacles.tip import NEAR_THE_TIP
from armwright.mechanics.overlaps import unchecked_overlaps
from armwright.motion.job import job_plan
from armwright.motion.step import step_words
from armwright.simulation import Run
from armwright.simulation.held_parts import links_inside
from armwright.simulation.job_steps import schedule_of
from armwright.simulation.obstacles.lift_off import DEEPEST_MEETING
from armwright.simulation.obstacles.passages import deepest_touch
from armwright.simulation.obstacles.watch import watch_of
from armwright.simulation.setup import Setup

_MOST_NAMED = 3


def collision_gaps(setup: Setup, run: Run | None) -> Iterator[str]:
    """Yield what is not checked for collisions, within the arm and with the obstacles."""
    own = unchecked_overlaps(setup.arm)
    if not setup.obstacles:
        yield from own
    else:
        yield from (f"within the arm, {reason}" for reason in own)
        yield from (f"against obstacles, {reason}" for reason in watch_of(setup).scene.gaps)
        yield from _gaps_at_surfaces(setup)
    if setup.job is None:
        return
    grasped = dict.fromkeys(name for step in setup.job.steps for name in step.grasp)
    shapeless = [name for name in grasped if not setup.job.parts[name].collision]
    if shapeless and not own:
        yield f"a part with no shape is not checked against the arm's links: {_listed(shapeless)}"
    for name in grasped:
        if links := links_inside(setup, setup.job.parts[name]):
            yield f"the part {quoted(name)} overlaps {_listed(links)} in every pose"
    if run is not None and not run.has_stopped and (deepest := deepest_touch(setup, run.q)):
        approach, step = deepest
        if approach.distance < -DEEPEST_MEETING:
            yield (
                f"`touch` excuses {approach.solid}, which goes {-1e3 * approach.distance:.3g} mm "
                f"into '{approach.obstacle}' in {step_words(step)}"
            )


def _gaps_at_surfaces(setup: Setup) -> Iterator[str]:
    scene = watch_of(setup).scene
    if scene.at_the_tip.any():
        names = _listed([surface.name for surface in setup.surfaces])
        yield (
            f"against {names}, the tool's shapes within {1e3 * NEAR_THE_TIP:g} mm of its tip are "
            f"excused while they are at most {1e3 * scene.tip.allowed_lead:.3g} mm nearer or "
            "deeper than the tip, and nothing pushes back on them"
        )


def loads_never_simulated(setup: Setup) -> Iterator[str]:
    """Yield a sentence if any part is grasped, and is then not held for even one tick."""
    if setup.job is None:
        return
    plan = job_plan(setup.job)
    simulated = set(schedule_of(setup).numbers.tolist())
    waiting: set[str] = set()
    missed = []
    for number, step in enumerate(plan.steps):
        missed += [name for name in step.release if name in waiting]
        waiting = (waiting - set(step.release)) | set(step.grasp)
        if number in simulated:
            waiting.clear()
    if names := list(dict.fromkeys([*missed, *sorted(waiting)])):
        yield (
            f"no time passes after a grasp of {_listed(names)}, so neither its weight nor its "
            "shape is checked there; give that step a `settle`"
        )


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(map(quoted, names[:_MOST_NAMED]))
    others = len(names) - _MOST_NAMED
    return f"{shown} and {others} more" if others > 0 else shown
