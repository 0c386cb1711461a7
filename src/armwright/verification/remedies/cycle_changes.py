"""The remedy for a `cycle_time` that is too long."""

from __future__ import annotations

import numpy as np

from armwright.motion.planner import least_duration
from armwright.type_aliases import Array
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.remedies import symptoms
from armwright.verification.remedies.replay import Edits
from armwright.verification.remedies.requirement_changes import legs_in_a_cycle, limit_sets
from armwright.verification.remedies.steps import CaseStep, steps_of
from armwright.verification.remedies.timing_changes import time_allowed, with_duration, with_settle
from armwright.verification.remedies.trials import Proposal

_FACTORS = np.linspace(1, 0.05, 1901)  # What the times are multiplied by, from the mildest.
_SPARE = 1.002  # A duration stays this far above the least, since it is rounded.


def shorter_cycle(case: CaseResult) -> Proposal:
    """Propose to shorten the moves in proportion, then their settling too, and then that alone.

    A step that holds still keeps its time, which a gripper or a machine may need.
    """
    options: list[Edits] = []
    for hurries, settles_less in ((True, False), (True, True), (False, True)):
        edits = _shortened(case, hurries=hurries, settles_less=settles_less)
        if edits and edits not in options:
            options.append(edits)
    why_none = "Not tried: the arm's limits and the steps that hold still allow none so short."
    return Proposal("A shorter cycle", options, why_none)


def _shortened(case: CaseResult, *, hurries: bool, settles_less: bool) -> Edits:
    """Return edits that meet each `cycle_time`, if any do."""
    times = np.array([(move.duration, move.settle) for move in case_of(case).setup.moves])
    least = times.copy()
    moving = [step for step in steps_of(case) if not symptoms.stands_still(step.move)]
    for step in moving:
        shortest = _shortest_duration(step)
        duration = max(min(step.move.duration, time_allowed(step)), shortest)
        times[step.number, 0] = duration
        least[step.number] = (
            shortest if hurries else duration,
            0.0 if settles_less else step.move.settle,
        )
    for each in sorted(limit_sets(case), key=lambda each: each.number is None):
        if "cycle_time" not in each.limits:
            continue
        rows = slice(None) if each.number is None else slice(each.number, each.number + 1)
        allowed = each.limits["cycle_time"][None] / legs_in_a_cycle(case)
        fitted = _fitted(times[rows], least[rows], allowed)
        if fitted is None:
            return {}
        times[rows] = fitted
    edits: Edits = {}
    for step in moving:
        duration, settle = times[step.number]
        if duration != step.move.duration:
            edits |= with_duration(step, duration).edits
        if settle < step.move.settle:
            edits |= with_settle(step, settle).edits
    return edits


def _shortest_duration(step: CaseStep) -> float:
    """Return how short a move may be. One that is too fast for the arm must get longer."""
    move = step.move
    if move.profile in ("step", "time-optimal"):
        return move.duration
    within_limits = _SPARE * float(least_duration(move, step.setup.arm))
    return within_limits if "reference" in step.failures else min(move.duration, within_limits)


def _fitted(times: Array, least: Array, allowed: float) -> Array | None:
    """Return the times with the mildest factor that brings their sum within a limit, or None."""
    for factor in _FACTORS:
        scaled = np.maximum(factor * times, least)
        if scaled.sum() <= allowed * (1 + 1e-12):
            return scaled
    return None
