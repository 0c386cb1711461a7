"""Remedies that change how long a move takes, or the steps of a job, and how long they settle."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from armwright.errors import InputError
from armwright.motion.planner import least_duration
from armwright.parsing import units
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import rounded
from armwright.verification.remedies import symptoms
from armwright.verification.remedies.replay import Edits
from armwright.verification.remedies.requirement_changes import more_time
from armwright.verification.remedies.steps import CaseStep, steps_of, suspect_steps
from armwright.verification.remedies.trials import Proposal, Trials

_STRETCHES = (1.25, 1.5, 2.0, 3.0, 5.0)  # Multiples of the least duration.
_SMOOTH_STRETCHES = (1, 2, 4, 8)  # The same, for the smooth move that replaces a step.
_TORQUE_FRACTIONS = (0.8, 0.6, 0.4)  # Fractions of a time-optimal move's present usable torque.
_SPARE_TOOL_SPEED = 1.02
_SHARES_OF_THE_SETTLING = (0.9, 0.7, 0.5)  # Of a limit on the settling time, for the motion.
_MORE_SETTLING = (0.1, 0.3, 1.0, 3.0)  # In seconds.
_FAILURES_AT_THE_END = (
    *("final_error", "tool_final_error", "settling_time", "tool_settling_time"),
    *("final_force", "no_contact"),
)


class Retiming(NamedTuple):
    """The edits to one step, and its times after them. Only planning knows a NaN duration."""

    step: CaseStep
    edits: Edits
    duration: float
    settle: float


def slower_move(trials: Trials) -> Proposal:
    """Propose a gentler move, in each step that fails.

    A jump becomes a smooth move. Limits on `move_time` and `cycle_time` are raised too, if the
    slower move would fail them.
    """
    case = trials.case
    steps = steps_to_slow(case)
    only_jumps = steps and all(step.move.profile == "step" for step in steps)
    name = "A smooth move" if only_jumps else "A slower move"
    if symptoms.linear_loop_fails(case):
        return Proposal(name, [], "Not tried: the loop's margins are the same at any speed.")
    if overload := symptoms.overload(case):
        return Proposal(name, [], f"Not tried: {overload}.")
    options = _in_all_steps([_slower(step) for step in steps])
    return Proposal(name, [_with_more_time(trials, option) for option in options])


def steps_to_slow(case: CaseResult) -> list[CaseStep]:
    """Return the suspect steps that move. For one that only waits, the move before it stands in."""
    job = case_of(case).setup.job
    suspects = set(suspect_steps(case))
    chosen: dict[int, CaseStep] = {}
    last_move = None
    for step in steps_of(case):
        if not symptoms.stands_still(step.move):
            last_move = step
        elif job and (job.steps[step.number].grasp or job.steps[step.number].release):
            last_move = None  # The change of load upsets the arm, and not the move before it.
        if step in suspects and last_move is not None:
            chosen[last_move.number] = last_move
    return list(chosen.values())


def faster_move(case: CaseResult) -> Proposal:
    """Propose each move in the time that `move_time` allows."""
    name = "A faster move"
    edits: Edits = {}
    for step in (step for step in steps_of(case) if "move_time" in step.failures):
        allowed = time_allowed(step)
        if step.move.profile == "time-optimal":
            return Proposal(name, [], f"Not tried: the move{step.where} is time-optimal already.")
        if allowed <= 0 or allowed < least_duration(step.move, step.setup.arm):
            return Proposal(
                name, [], f"Not tried: the arm's limits allow none so fast{step.where}."
            )
        edits |= with_duration(step, allowed).edits
    return Proposal(name, [edits])


def earlier_arrival(case: CaseResult) -> Proposal:
    """Propose a faster move where the reference leaves the tool too little time to settle."""
    by_step = []
    for step in steps_of(case):
        failed = [check for check in step.checks if not check.passed]
        limits = [check.limit for check in failed if check.requirement == "tool_settling_time"]
        if not limits or step.move.profile in ("step", "time-optimal"):
            continue
        least = float(least_duration(step.move, step.setup.arm))
        durations = [share * min(limits) for share in _SHARES_OF_THE_SETTLING]
        by_step.append(
            [with_duration(step, x) for x in durations if least < x < step.move.duration]
        )
    return Proposal("A faster move", [edits_of(option) for option in _in_all_steps(by_step)])


def longer_settling(trials: Trials) -> Proposal:
    """Propose more time at rest: in a step that ends badly, or else before a step that fails."""
    steps = steps_of(trials.case)
    ending_badly = [step for step in steps if not step.failures.isdisjoint(_FAILURES_AT_THE_END)]
    before = [
        earlier
        for earlier, step in itertools.pairwise(steps)
        if not step.failures.issubset(_FAILURES_AT_THE_END)
    ]
    by_step = [
        [with_settle(step, step.move.settle + more) for more in _MORE_SETTLING]
        for step in steps
        if step in ending_badly or step in before
    ]
    options = [_with_more_time(trials, option) for option in _in_all_steps(by_step)]
    return Proposal("Longer settling", options, only_if_it_cures=not ending_badly)


def with_duration(step: CaseStep, duration: float) -> Retiming:
    """Return a step with about this duration. One that has a `speed` gets another speed."""
    written = step.written.child("speed")
    if not written:
        edits: Edits = {f"{step.key}.duration": _seconds(duration)}
        return Retiming(step, edits, rounded(duration, math.floor), step.move.settle)
    distance = written.positive(units.JOINT_KINDS["prismatic"]["velocity"]) * step.move.duration
    speed = rounded(distance / duration, math.ceil if duration < step.move.duration else math.floor)
    edits = {f"{step.key}.speed": f"{speed:.4g} m/s"}
    return Retiming(step, edits, distance / speed, step.move.settle)


def with_settle(step: CaseStep, settle: float) -> Retiming:
    """Return a step that settles for about this long."""
    edits: Edits = {f"{step.key}.settle": _seconds(settle)}
    return Retiming(step, edits, step.move.duration, rounded(settle, math.floor))


def edits_of(retimings: Sequence[Retiming]) -> Edits:
    """Return the edits of several steps together."""
    return {key: value for each in retimings for key, value in each.edits.items()}


def time_allowed(step: CaseStep) -> float:
    """Return the tightest limit on a step's `move_time`, in seconds."""
    limits = [check.limit for check in step.checks if check.requirement == "move_time"]
    return min(limits, default=math.inf)


def _in_all_steps(by_step: Sequence[Sequence[Retiming]]) -> list[list[Retiming]]:
    """Return the first choice of every step, then the second, and so on. A last choice is kept."""
    count = max(map(len, by_step), default=0)
    return [[own[min(i, len(own) - 1)] for own in by_step if own] for i in range(count)]


def _slower(step: CaseStep) -> list[Retiming]:
    move = step.move
    if move.profile == "time-optimal":
        reserves = [1 - (1 - move.reserve) * fraction for fraction in _TORQUE_FRACTIONS]
        return [
            Retiming(step, {f"{step.key}.reserve": f"{reserve:.3g}"}, math.nan, move.settle)
            for reserve in reserves
        ]
    if move.profile == "step":
        return _smooth_moves(step)
    return [with_duration(step, duration) for duration in _longer_durations(step)]


def _longer_durations(step: CaseStep) -> list[float]:
    """Return the durations to try for a slower move, in order."""
    move = step.move
    least = max(move.duration, float(least_duration(move, step.setup.arm)))
    stretched = {stretch * least for stretch in _STRETCHES}
    if least < time_allowed(step) < max(stretched):
        stretched.add(time_allowed(step))
    for check in step.checks:
        if check.requirement == "peak_tool_speed" and check.value > check.limit > 0:
            enough = max(least, _SPARE_TOOL_SPEED * move.duration * check.value / check.limit)
            stretched = {enough} | {duration for duration in stretched if duration > enough}
    durations = sorted(stretched)
    # This has no margin, but the longer ones may be too long to simulate.
    if least > move.duration:
        durations.append(rounded(least, math.ceil))
    return durations


def _smooth_moves(step: CaseStep) -> list[Retiming]:
    """Return quintic moves to take a jump's place, from the quickest."""
    least = float(least_duration(replace(step.move, profile="quintic"), step.setup.arm))
    shortest = max(step.move.settle / 4, 1.1 * least)
    timed = [with_duration(step, stretch * shortest) for stretch in _SMOOTH_STRETCHES]
    return [each._replace(edits={f"{step.key}.profile": "quintic", **each.edits}) for each in timed]


def _with_more_time(trials: Trials, retimings: Sequence[Retiming]) -> Edits:
    """Return the steps' edits, with those to the limits on time that they make necessary."""
    case = case_of(trials.case)
    edits = edits_of(retimings)
    if {"move_time", "cycle_time"}.isdisjoint(case.limits):
        return edits
    times = [(move.duration, move.settle) for move in case.setup.moves]
    for each in retimings:
        times[each.step.number] = (each.duration, each.settle)
    if any(math.isnan(each.duration) for each in retimings):
        try:
            times = [(move.duration, move.settle) for move in trials.read(edits).setup.moves]
        except InputError:  # The trial reports this error.
            return edits
    return edits | more_time(trials.case, times)


def _seconds(duration: float) -> str:
    return f"{rounded(duration, math.floor):.4g} s"
