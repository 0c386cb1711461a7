"""The requirements of a job: those at the top of the study, and those that its steps add."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from armwright.mechanics import Arm
from armwright.motion.job import job_plan
from armwright.motion.job_planner import errors_in_step
from armwright.parsing.entry import Entry
from armwright.simulation import StepResult
from armwright.simulation.job_steps import schedule_of
from armwright.simulation.metrics.catalog import OUTSIDE_THE_KERNEL
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array
from armwright.verification.requirements import (
    MARGIN_METRICS,
    Check,
    Limits,
    bound_of,
    fractions_of_travel,
    joint_index,
    judge,
    read_requirements,
)

Metrics = Mapping[str, MetricDefinition]


class StepLimits(NamedTuple):
    """The limits that one `requirements` section puts on one step of a cycle."""

    number: int
    section: Entry
    limits: Limits


@dataclass(frozen=True)
class Requirements:
    """All of a case's limits.

    Attributes:
        whole: The limits on values of the whole run. A single move has no others.
        of_steps: The limits on the values of single steps, in every cycle.
        order: The names at the top of a study with a job, as it lists them.
    """

    whole: Limits
    of_steps: tuple[StepLimits, ...] = ()
    order: tuple[str, ...] = ()

    def tightest(self, metrics: Metrics) -> Limits:
        """Return the tightest limit anywhere, for each metric and joint that has any."""
        found: dict[str, dict[str | None, float]] = {name: {} for name in self.order}
        for limits in (self.whole, *(each.limits for each in self.of_steps)):
            for name, by_joint in limits.items():
                tighter = max if metrics[name].is_lower_bound else min
                kept = found.setdefault(name, {})
                for joint, limit in by_joint.items():
                    kept[joint] = tighter(limit, kept.get(joint, limit))
        return found


def read_all_requirements(document: Entry, setup: Setup, metrics: Metrics) -> Requirements:
    """Read a study's `requirements`, and those of its job's steps."""
    section = document.child("requirements")
    if setup.job is None:
        return Requirements(read_requirements(section, setup, metrics))
    plan = job_plan(setup.job)
    top = read_requirements(section, setup, metrics, travels=plan.travels.min(axis=0))
    fractions = fractions_of_travel(section, setup.arm, metrics)
    in_every_step = {name: top[name] for name in top if not is_of_the_whole_job(name, metrics)}
    simulated = set(schedule_of(setup).numbers.tolist())
    of_steps = []
    for number, item in enumerate(document.child("job").child("steps").items()):
        travels = plan.travels[number]
        own_section = item.child("requirements")
        with errors_in_step(number, plan.steps[number].name):
            own = read_requirements(own_section, setup, metrics, travels=travels)
            _refuse_unmeasured(own_section, own, metrics, has_ticks=number in simulated)
        scaled = _scaled_by_travel(in_every_step, fractions, travels, setup.arm)
        of_steps += [StepLimits(number, section, scaled), StepLimits(number, own_section, own)]
    whole = {name: top[name] for name in top if name not in in_every_step}
    judged = tuple(each for each in of_steps if each.limits and each.number in simulated)
    return Requirements(whole, judged, order=tuple(top))


def is_of_the_whole_job(name: str, metrics: Metrics) -> bool:
    """Return whether a requirement at the top is on the whole run, and not on each step."""
    return metrics[name].spans_the_job or not _has_step_values(name, metrics)


def judge_steps(
    requirements: Requirements, metrics: Metrics, setup: Setup, steps: Sequence[StepResult]
) -> list[tuple[Check, ...]]:
    """Return the checks of each step of a job's run, with one for each metric and joint."""
    assert setup.job is not None
    by_number: dict[int, list[Limits]] = {}
    for each in requirements.of_steps:
        by_number.setdefault(each.number, []).append(each.limits)
    numbers = job_plan(setup.job).numbers
    checks: list[tuple[Check, ...]] = [()] * len(steps)
    for index in schedule_of(setup).indices.tolist():
        step = steps[index]
        found = []
        for limits in by_number.get(numbers[index], ()):
            found += judge(limits, metrics, step.metrics, setup.arm)
        checks[index] = tuple(replace(x, step=step.name) for x in worst_checks(found, metrics))
    return checks


def worst_checks(checks: Sequence[Check], metrics: Metrics) -> list[Check]:
    """Return the check with the least margin for each metric and joint. The earliest wins a tie."""

    def margin(check: Check) -> float:
        room = bound_of(metrics[check.requirement], check.limit).room(np.array(check.value))
        return float(np.nan_to_num(room / (abs(check.limit) or 1.0), nan=-np.inf))

    worst: dict[tuple[str, str | None], Check] = {}
    for check in checks:
        key = (check.requirement, check.joint)
        worst[key] = min(worst.get(key, check), check, key=margin)
    return list(worst.values())


def limits_by_number(
    requirements: Requirements, name: str, joint: str | None, setup: Setup, *, is_lower_bound: bool
) -> Array:
    """Return the tightest limit on a metric in each step of a cycle, or NaN for none."""
    tighter = np.fmax if is_lower_bound else np.fmin
    limits = np.full(len(setup.moves), requirements.whole.get(name, {}).get(joint, np.nan))
    for number, _, own in requirements.of_steps:
        limits[number] = tighter(limits[number], own.get(name, {}).get(joint, np.nan))
    return limits


def limits_by_place(requirements: Requirements, name: str, setup: Setup) -> Array:
    """Return the tightest lower bound on a metric of the arm in each simulated step, or NaN."""
    by_number = limits_by_number(requirements, name, None, setup, is_lower_bound=True)
    return by_number if setup.job is None else by_number[schedule_of(setup).numbers]


def idle_limits(requirements: Requirements, metrics: Metrics) -> Iterator[str]:
    """Yield a notice for each step's own limit that is looser than the one at the top."""
    for top, own in zip(requirements.of_steps, requirements.of_steps[1:], strict=False):
        if top.number != own.number:
            continue
        for name in own.limits.keys() & top.limits.keys():
            sign = -1 if metrics[name].is_lower_bound else 1
            shared = own.limits[name].keys() & top.limits[name].keys()
            if any(sign * own.limits[name][j] > sign * top.limits[name][j] for j in shared):
                yield (
                    f"{own.section.child(name).place}: this is looser than requirements.{name}, "
                    "which holds for every step too"
                )


def _has_step_values(name: str, metrics: Metrics) -> bool:
    if metrics[name].is_custom:
        return not metrics[name].needs_trace
    return name not in (*MARGIN_METRICS, *OUTSIDE_THE_KERNEL)


def _refuse_unmeasured(section: Entry, own: Limits, metrics: Metrics, *, has_ticks: bool) -> None:
    for name in own:
        if not _has_step_values(name, metrics):
            raise section.child(name).error(
                f"{name} is taken over the whole job, and has no value in one step",
                "Move it to the study's own `requirements`.",
            )
        if not has_ticks:
            raise section.child(name).error(
                f"{name} can't be measured, since the step takes less than one tick",
                "Give the step a `settle`.",
            )


def _scaled_by_travel(
    limits: Limits, fractions: Mapping[str, Array], travels: Array, arm: Arm
) -> Limits:
    """Return the limits, with each one that is a percentage taken of these travels."""
    scaled = {name: dict(by_joint) for name, by_joint in limits.items()}
    for name in fractions.keys() & limits.keys():
        for joint in limits[name]:
            j = joint_index(arm, joint)
            if not np.isnan(fractions[name][j]):
                scaled[name][joint] = float(fractions[name][j] * travels[j])
    return scaled
