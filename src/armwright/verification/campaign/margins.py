"""Each run's margin on each requirement, for many runs at once."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from armwright.motion.move import joint_travels
from armwright.parsing.entry import Entry
from armwright.simulation.job_steps import schedule_of
from armwright.simulation.setup_keys import is_joint_key
from armwright.type_aliases import Array
from armwright.verification.case import Case
from armwright.verification.requirements import (
    Limits,
    bound_of,
    fractions_of_travel,
    joint_index,
    limits_by_torque,
)

Columns = Mapping[str, Array]
"""For each number of the setup that differs between some runs, a row for each run."""


class RunValues(NamedTuple):
    """The metrics of some runs by name.

    Attributes:
        whole: Those of the whole run, with a row for each run.
        by_step: Those of the steps, with a first axis for the simulated steps.
        has_stopped: Whether a fault ended each run early.
    """

    whole: Mapping[str, Array]
    by_step: Mapping[str, Array]
    has_stopped: Array


def requirement_margins(case: Case, columns: Columns, values: RunValues) -> Array:
    """Return `Outcome.requirement_margins`. In a job, each is that of the worst step."""
    runs = len(values.has_stopped)
    least: dict[str, Array] = {}

    def add(limits: Limits, scaled: Mapping[str, Array], by_step: Mapping[str, Array]) -> None:
        for name in limits.keys() & by_step.keys():
            margins = _margins(case, name, limits, scaled, by_step[name])
            least[name] = np.minimum(least.get(name, np.inf), margins)

    top = case.document.child("requirements")
    of_the_top = _limits_by_travel(case, columns) | _limits_by_torque(case, top, columns, runs)
    add(case.requirements.whole, of_the_top, {name: x[None] for name, x in values.whole.items()})
    for number, section, limits in case.requirements.of_steps:
        is_own = section.place.key != top.place.key
        scaled = _limits_by_torque(case, section, columns, runs) if is_own else of_the_top
        places = schedule_of(case.setup).numbers == number
        if places.any():
            add(limits, scaled, {name: values.by_step[name][places] for name in limits})

    margins = np.full((runs, len(case.limits)), np.nan)
    for column, name in enumerate(case.limits):
        if name in least:
            has_no_value = np.isnan(least[name])
            if case.metrics[name].needs_run:
                has_no_value &= ~values.has_stopped  # Such a run fails by its fault instead.
            margins[:, column] = np.where(has_no_value, -np.inf, least[name])
    return margins


def as_rows(column: Array) -> Array:
    """Return a column with two axes, even if each run has one value for all of its joints."""
    return np.reshape(column, (len(column), -1))


def _margins(
    case: Case, name: str, limits: Limits, scaled: Mapping[str, Array], by_step: Array
) -> Array:
    """Return each run's least margin over some steps and the joints. `scaled` limits come first."""
    joints = [joint_index(case.setup.arm, joint) for joint in limits[name]]
    bounds = np.array(list(limits[name].values()))
    if name in scaled:
        of_each_run = scaled[name][:, joints]
        bounds = np.where(np.isnan(of_each_run), bounds, of_each_run)
    values = by_step.reshape(*by_step.shape[:2], -1)[..., joints]
    room = bound_of(case.metrics[name], bounds).room(values)
    return np.asarray((room / np.where(bounds, abs(bounds), 1.0)).min(axis=(0, 2)))


def _limits_by_torque(case: Case, section: Entry, columns: Columns, runs: int) -> dict[str, Array]:
    """Return, by metric, each run's limits that are a share of its own torques, or else NaN."""
    of_joints = {key: column for key, column in columns.items() if is_joint_key(key)}
    if not of_joints:
        return {}
    setup = case.setup.with_values(of_joints)
    limits = limits_by_torque(section, setup, case.metrics)
    shape = (runs, len(setup.arm.joint_names))
    return {name: np.broadcast_to(limit, shape) for name, limit in limits.items()}


def _limits_by_travel(case: Case, columns: Columns) -> dict[str, Array]:
    """Return, by metric, each run's limits that are a fraction of its travel, or else NaN."""
    ends = {key: as_rows(columns[key]) for key in ("move.start", "move.target") if key in columns}
    if not ends:
        return {}
    fractions = fractions_of_travel(
        case.document.child("requirements"), case.setup.arm, case.metrics
    )
    (move,) = case.setup.with_values(ends).moves
    return {name: fraction * joint_travels(move) for name, fraction in fractions.items()}
