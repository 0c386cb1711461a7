"""Requirements: a limit on a metric for each joint, and the checks that judge a run by them."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from armwright.bounds import Bound
from armwright.description.torque_limits import rated_torque, torque_limit
from armwright.errors import match, quoted
from armwright.mechanics import Arm
from armwright.motion.move import joint_travels
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.settings.joint_values import joint_entries, joint_quantity
from armwright.simulation.metrics.catalog import METRICS as SIMULATED_METRICS
from armwright.simulation.metrics.catalog import why_not
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Scalar
from armwright.verification.custom_metrics import read_in_unit

MARGIN_METRICS = {
    "phase_margin": MetricDefinition(
        "phase", "Least phase margin along the move", is_lower_bound=True
    ),
    "gain_margin": MetricDefinition(
        "decibels", "Least gain margin, up or down", is_lower_bound=True
    ),
    "disk_margin": MetricDefinition(
        "number", "Least disk margin along the move", is_lower_bound=True
    ),
    "crossover": MetricDefinition("frequency", "Highest crossover along the move"),
}
"""The metrics that come from the linearised loop, and not from the time response."""
METRICS = SIMULATED_METRICS | MARGIN_METRICS
"""The built-in metrics. Look a name up in `Case.metrics`, and not here."""

_NEED_A_TORQUE_LIMIT = ("saturation_time", "torque_reserve")
_JUDGED_BY_MAGNITUDE = ("predicted_sag",)
_KINDS_OF_THE_ARM = {
    "length": units.LENGTH,
    "time": units.TIME,
    "tool_angle": units.ANGLE,
    "tool_speed": units.JOINT_KINDS["prismatic"]["velocity"],
    "force": units.FORCE,
    "count": units.NUMBER,
}
"""The quantities of the built-in metrics that have one value for the arm. None is negative."""

Limits = Mapping[str, Mapping[str | None, float]]
"""Limits in SI, by metric and then by joint. None stands for the whole arm."""


@dataclass(frozen=True)
class Check:
    """One requirement, judged on one joint or on the whole arm.

    Attributes:
        requirement: The name of the metric.
        joint: The name of the joint, or None for a metric of the whole arm.
        value: The metric, in SI. It is NaN if the run gave it no value.
        limit: The maximum that passes, or the minimum for a metric such as a phase margin, in SI.
        margin: The distance from the value to the limit, as a fraction of the limit. It is negative
            beyond the limit.
        passed: Whether the value meets the limit. NaN never does.
        step: The name of the job's step that the value is of, or None if it is of the whole run.

    Example:
        >>> import armwright as aw
        >>> from armwright.verification import write_example
        >>> (study,) = write_example("pick-and-place")
        >>> check = aw.verify(study, {"cases": None}).cases[0].checks[2]
        >>> check.requirement, check.joint, check.limit, check.passed
        ('tracking_error', 'shoulder', 0.005, True)
    """

    requirement: str
    joint: str | None
    value: float
    limit: float
    margin: float
    passed: bool
    step: str | None = field(default=None, kw_only=True)


def bound_of(metric: MetricDefinition, limit: Scalar) -> Bound:
    """Return the bound that a limit puts on a metric."""
    return Bound(">=" if metric.is_lower_bound else "<=", limit)


def joint_index(arm: Arm, joint: str | None) -> int:
    """Return the index of a limit's joint. The whole arm has one value, and so has index 0."""
    return 0 if joint is None else arm.joint_names.index(joint)


def judged_value(name: str, values: Mapping[str, Array]) -> Array:
    """Return what a metric's limit is compared with."""
    value = np.asarray(values[name])
    return abs(value) if name in _JUDGED_BY_MAGNITUDE else value


def judge(
    limits: Limits, metrics: Mapping[str, MetricDefinition], values: Mapping[str, Array], arm: Arm
) -> list[Check]:
    """Return a check for each limit, given the values of one run's metrics."""
    checks = []
    for name, by_joint in limits.items():
        for joint, limit in by_joint.items():
            value = float(judged_value(name, values).flat[joint_index(arm, joint)])
            bound = bound_of(metrics[name], limit)
            check = Check(
                requirement=name,
                joint=joint,
                value=value,
                limit=limit,
                margin=bound.margin(value),
                passed=bound.is_met(value),
            )
            checks.append(check)
    return checks


def read_requirements(
    section: Entry,
    setup: Setup,
    metrics: Mapping[str, MetricDefinition],
    travels: Array | None = None,
) -> Limits:
    """Read some `requirements`, which may name any of `metrics`. They keep their order.

    A percentage of a position is of the `travels`, which by default are those of the one move.
    """
    if travels is None:
        travels = joint_travels(setup.moves[0])
    fields = section.fields(metrics, "metric")
    limits: dict[str, Mapping[str | None, float]] = {}
    for written in section.mapping():
        name = match(written, metrics)
        if name is None or not fields[name]:  # A case has removed it.
            continue
        entry = fields[name]
        metric = metrics[name]
        if reason := metric.does_not_apply if metric.is_custom else why_not(name, setup):
            raise entry.error(reason, "Remove this requirement; in a case, set it to null.")
        if metrics[name].per_joint:
            limits[name] = _read_joint_limits(entry, name, metrics[name], setup, travels)
        else:
            limits[name] = {None: _read_limit_of_the_arm(entry, metrics[name], setup, travels)}
    return limits


def fractions_of_travel(
    section: Entry, arm: Arm, metrics: Mapping[str, MetricDefinition]
) -> dict[str, Array]:
    """Return, by metric, each joint's limit as a fraction of its travel, or NaN if absolute."""
    return _fractions(section, arm, metrics, "position")


def limits_by_torque(
    section: Entry, setup: Setup, metrics: Mapping[str, MetricDefinition]
) -> dict[str, Array]:
    """Return, by metric, each joint's limit if it is a share of a true torque, or else NaN.

    The setup may have a row for each run, and then so may the limits.
    """
    limits = {}
    for name, fractions in _fractions(section, setup.arm, metrics, "torque").items():
        wholes = np.broadcast_arrays(*_whole_torques(name, metrics[name], setup))
        limits[name] = fractions * np.stack(wholes, axis=-1)
    return limits


def _is_of_the_rated_torque(name: str, metric: MetricDefinition) -> bool:
    return name == "rms_torque" and not metric.is_custom


def _whole_torques(name: str, metric: MetricDefinition, setup: Setup) -> list[Scalar]:
    """Return what 100 % of a metric is at each true joint. It is infinite where it is unknown."""
    joints = setup.true_description().free_joints
    if not _is_of_the_rated_torque(name, metric):
        return [torque_limit(joint) for joint in joints]
    return [math.inf if rated is None else rated for rated in map(rated_torque, joints)]


def _fractions(
    section: Entry, arm: Arm, metrics: Mapping[str, MetricDefinition], quantity: str
) -> dict[str, Array]:
    fractions = {}
    for name, entry in section.fields(metrics).items():
        if entry and metrics[name].quantity == quantity:
            items = entry.per_joint(arm.joint_names, arm.joint_types)
            fractions[name] = np.array(
                [item.quantity(units.NUMBER) if _is_percent(item) else math.nan for item in items]
            )
    return fractions


def _is_percent(entry: Entry) -> bool:
    return entry.unit in ("%", "percent")


def _read_limit_of_the_arm(
    entry: Entry, metric: MetricDefinition, setup: Setup, travels: Array
) -> float:
    if not metric.is_custom and metric.quantity in _KINDS_OF_THE_ARM:
        return entry.non_negative(_KINDS_OF_THE_ARM[metric.quantity])
    return _read_limit(entry, metric, setup, 0, travels)


def _read_joint_limits(
    entry: Entry, name: str, metric: MetricDefinition, setup: Setup, travels: Array
) -> dict[str | None, float]:
    arm = setup.arm
    whole_torques = _whole_torques(name, metric, setup)
    limits: dict[str | None, float] = {}
    for j, item in enumerate(joint_entries(entry, arm)):
        if not item:
            continue
        is_percent_of_torque = _is_percent(item) and metric.quantity == "torque"
        needs_torque_limit = name in _NEED_A_TORQUE_LIMIT or is_percent_of_torque
        is_unknown = needs_torque_limit and not math.isfinite(whole_torques[j])
        if is_unknown and _is_of_the_rated_torque(name, metric):
            raise item.error(
                f"{quoted(item.text())} is a share of the rated torque, and "
                f"'{arm.joint_names[j]}' has none",
                "Give that joint a `motor.rated_torque`, or give the limit as a torque, or give "
                "this requirement for other joints by name.",
            )
        if is_unknown:
            raise item.error(
                f"needs the torque limit of '{arm.joint_names[j]}', and the arm gives none",
                "Add the limit to the arm's file, or give this requirement for other joints by "
                "name.",
            )
        if is_percent_of_torque:
            limit = item.quantity(units.NUMBER) * float(whole_torques[j])
        else:
            limit = _read_limit(item, metric, setup, j, travels)
        if limit < 0 and not metric.is_custom:
            raise item.error(f"{quoted(item.text())} is negative", "Give a limit of zero or more.")
        limits[arm.joint_names[j]] = limit
    if not limits:
        raise entry.error("names no joint", "Give a limit, or remove the key.")
    return limits


def _read_limit(
    entry: Entry, metric: MetricDefinition, setup: Setup, j: int, travels: Array
) -> float:
    """Read the limit of joint `j`, in SI or in the unit that a user's metric has."""
    quantity = metric.quantity
    if metric.unit == "W" or quantity == "power":
        return entry.quantity(units.POWER)
    if quantity == "other":
        return read_in_unit(entry, metric.unit)
    if quantity == "length":
        return entry.quantity(units.LENGTH)
    if quantity == "time":
        return entry.quantity(units.TIME)
    if quantity == "frequency":
        return entry.frequency()
    if quantity == "share" and metric.is_custom:
        return _read_fraction(entry)
    if quantity == "number":
        return entry.quantity(units.NUMBER)
    if quantity == "decibels":
        return _read_decibels(entry)
    if quantity == "phase":
        return _read_phase(entry)
    if quantity == "share":
        return _read_reserve(entry)
    if quantity == "position" and _is_percent(entry):
        return _read_fraction_of_travel(entry, float(travels[j]))
    return joint_quantity(entry, setup.arm, j, quantity)


def _read_fraction(entry: Entry) -> float:
    fraction = entry.quantity(units.NUMBER)
    if abs(fraction) > 1 and not _is_percent(entry):
        raise entry.error(
            f"{quoted(entry.text())} would be {100 * fraction:g} %",
            f"Write it in percent, as in '{entry.text()} %'.",
        )
    return fraction


def _read_decibels(entry: Entry) -> float:
    if entry.unit in ("", "%"):
        raise entry.error(f"{entry} could be dB or a factor", "Write it in dB: 2 times is '6 dB'.")
    without_unit = re.sub(r"(?i)\s*db$", "", entry.text())
    return replace(entry, value=without_unit).quantity(units.NUMBER)


def _read_phase(entry: Entry) -> float:
    phase = entry.quantity(units.ANGLE)
    if phase > math.pi:
        raise entry.error(
            f"{quoted(entry.text())} is more than half a turn", "Write it as '45 deg'."
        )
    return phase


def _read_reserve(entry: Entry) -> float:
    fraction = entry.quantity(units.NUMBER)
    if fraction >= 1:
        raise entry.error(
            f"{quoted(entry.text())} asks for all of the limit or more",
            "Write a share such as '20 %' or 0.2.",
        )
    return fraction


def _read_fraction_of_travel(entry: Entry, travel: float) -> float:
    if not travel:
        raise entry.error("is a share of the travel, and no joint travels", "Give it in rad or m.")
    return entry.quantity(units.NUMBER) * travel
