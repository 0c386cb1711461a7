"""The replays of a study's cases, and of its campaign's worst runs."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from armwright.app.replay import Collision, Replay, ReplayStep
from armwright.motion.job_reference import EDGE
from armwright.simulation import Fault
from armwright.simulation.faults import collision_fault
from armwright.simulation.obstacles.watch import watch_of
from armwright.simulation.results import output_of, setup_of
from armwright.verification import CaseResult, StudyResult

_EVEN_FRAMES = 2000  # Each step's start and each collision has a frame too.
_FRAMES_PER_SECOND = 25  # A long job gets this many, so that its corners are not cut.


def replays_of(result: StudyResult) -> dict[str, Replay]:
    """Return each run's replay by its label. Those with a collision come first."""
    replays = {case.name: _replay_of(case) for case in result.cases}
    worst_runs = result.campaign.worst if result.campaign else {}
    for requirement, worst in worst_runs.items():
        label = f"worst for {requirement}"
        while label in replays:  # A case may have any name.
            label += " (campaign)"
        replay = _replay_of(worst.result)
        values = [
            f"{key} = {value}"
            for key, value in worst.set.items()
            if value is not None and not key.startswith("simulation.")
        ]
        notes = (f"This run has {', '.join(values)}.",) if values else ()
        replays[label] = replace(replay, notes=notes + replay.notes)
    return dict(sorted(replays.items(), key=lambda item: not item[1].collisions))


def _replay_of(case: CaseResult) -> Replay:
    run = case.run
    setup = setup_of(run)
    end = float(run.t[-1])
    steps = [
        ReplayStep(step.name, step.cycle, step.start, step.held)
        for step in (run.steps if setup.job else ())
        if step.start <= end + EDGE
    ]
    found = [_obstacle_collision(case), _own_collision(case)]
    collisions = sorted(collision for collision in found if collision)

    stride = 1 + len(run.t) // max(_EVEN_FRAMES, int(_FRAMES_PER_SECOND * end))
    moments = [end, *(step.start for step in steps), *(each.time for each in collisions)]
    t = np.union1d(run.t[::stride], np.minimum(moments, end))
    force = None
    if setup.surfaces:
        force = np.interp(t, run.t, np.linalg.norm(run.contact_force, axis=1))
    return Replay(
        arm=setup.arm,
        t=t,
        q=np.column_stack([np.interp(t, run.t, positions) for positions in run.q.T]),
        obstacles=setup.obstacles,
        parts=dict(setup.job.parts) if setup.job else {},
        steps=tuple(steps),
        collisions=tuple(collisions),
        notes=(f"The run ends early: {run.fault}.",) if run.has_stopped else (),
        contact_force=force,
    )


def _obstacle_collision(case: CaseResult) -> Collision | None:
    output = output_of(case.run)
    fault = output.obstacle_collision()
    if fault is None:
        return None
    # A contact between two ticks is not on the record, and is put at the closest approach.
    encounters = [passage.collision for passage in output.passages if passage.collision]
    encounters += sorted(passage.closest for passage in output.passages)
    hit = next(each for each in encounters if each.time == fault.time)
    solids = [solid for solid in watch_of(output.setup).scene.solids if solid.words == hit.solid]
    return Collision(
        fault.time,
        _text_of(fault, case),
        links=tuple(sorted({solid.link for solid in solids if solid.link})),
        parts=tuple({solid.part for solid in solids if solid.part}),
        obstacles=(str(hit.obstacle),),
    )


def _own_collision(case: CaseResult) -> Collision | None:
    output = output_of(case.run)
    fault = output.own_collision()
    if fault is None:
        return None
    without_step = replace(fault, step=None)
    period = output.setup.period
    hit = next(each for each in output.overlaps if collision_fault(each, period) == without_step)
    first, second = hit.links
    if hit.is_of_a_part:
        return Collision(fault.time, _text_of(fault, case), links=(second,), parts=(first,))
    return Collision(fault.time, _text_of(fault, case), links=(first, second))


def _text_of(fault: Fault, case: CaseResult) -> str:
    waiver = " The study waives this." if fault in case.waived else ""
    return f"Collision: {fault}.{waiver}"
