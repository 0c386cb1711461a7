"""Checking that a user's class is a metric, and finding out what kind of one it is."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from armwright.errors import InputError, match
from armwright.simulation.meter import Meter
from armwright.simulation.metric_tracing_check import made_up_trace
from armwright.simulation.metrics.catalog import METRICS
from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.metrics.user_metric import UserMetric, has_own, place_of
from armwright.simulation.replay import replay_move
from armwright.simulation.results import Run
from armwright.simulation.runner import Runner
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import StepRequest
from armwright.simulation.trace import Trace
from armwright.user_code.exceptions import as_input_error
from armwright.user_code.hidden_state import StateSnapshot
from armwright.user_code.quiet import without_output

MAX_CUSTOM_METRICS = 50
REPLACEABLE_METRICS = (
    "rms_torque",
    "peak_power",
    "speed_torque_reserve",
    "cycle_time",
    "tool_final_error",
    "tool_orientation_error",
    "tool_settling_time",
    "peak_tool_speed",
    "peak_force",
    "final_force",
    "force_error",
    "bounces",
    "detection_time",
)
"""The built-in metrics whose place a user's own metric of the same name takes."""
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,59}")
_LONGEST_UNIT = 40


def define_custom_metrics(classes: Mapping[str, type], setup: Setup) -> dict[str, MetricDefinition]:
    """Return the definitions of a user's metrics. An error's key is "metrics.NAME"."""
    if not isinstance(classes, Mapping):
        raise InputError(f"is {classes!r}", "Give a dict of classes by name.", key="custom_metrics")
    check_metric_count(len(classes))
    definitions = {}
    for name, implementation in classes.items():
        _check_name(name)
        _check_class(name, implementation)
        definitions[name] = _define(name, implementation, setup)
    return definitions


def check_metric_count(count: int) -> None:
    """Refuse more metrics of a user's own than a loop may have."""
    if count > MAX_CUSTOM_METRICS:
        raise InputError(f"names {count} metrics", f"Keep to {MAX_CUSTOM_METRICS}.", key="metrics")


def _check_name(name: str) -> None:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} can't be the name of a metric",
            "Use up to 60 letters, digits and underscores, and begin with a letter.",
            key=f"metrics.{name}",
        )
    if match(name, METRICS) and not match(name, REPLACEABLE_METRICS):
        raise InputError(
            f"'{name}' is the name of a built-in metric", "Choose another.", key=f"metrics.{name}"
        )


def _check_class(name: str, implementation: type) -> None:
    def error(problem: str, fix: str) -> InputError:
        return InputError(f"{implementation.__name__} {problem}", fix, key=f"metrics.{name}")

    if not isinstance(implementation, type):
        raise InputError(
            f"is a {type(implementation).__name__}, not a class",
            "Give the metric's class itself.",
            key=f"metrics.{name}",
        )
    unit = getattr(implementation, "unit", None)
    if not isinstance(unit, str):
        raise error("has no unit", 'Add one such as `unit = "N m s"`, or "" for a plain number.')
    if len(unit) > _LONGEST_UNIT or not unit.isprintable():
        raise error("has a unit that is not one short line", 'Give a symbol such as "N m s".')
    for flag in ("at_least", "per_joint", "each_step", "needs_run"):
        if not isinstance(getattr(implementation, flag, False), bool):
            raise error(f"has `{flag}` set to neither True nor False", "Give one of the two.")
    if hasattr(implementation, "from_trace"):
        if getattr(implementation, "each_step", False):
            raise error("has both `from_trace` and `each_step`", "Remove one of the two.")
        return
    for method, arguments in (("initial_state", "self, sample"), ("result", "self, state")):
        if not hasattr(implementation, method):
            raise error(f"has no method {method}", f"Add `def {method}({arguments})`.")
    takes_samples = any(has_own(implementation, each) for each in ("step", "substep", "finish"))
    if not takes_samples and getattr(implementation, "needs_run", True):
        raise error("has no method step", "Add `def step(self, state, sample)`.")


def _define(name: str, implementation: type, setup: Setup) -> MetricDefinition:
    """Try the metric out, which shows its mistakes and the shape of its result."""
    found = replace(MetricDefinition.of(implementation), is_custom=True)
    if reason := _why_it_does_not_apply(implementation, setup):
        return replace(found, does_not_apply=reason)
    try:
        per_joint = _has_a_value_for_each_joint(name, found, setup, made_up_trace(setup))
    except InputError:
        # Made-up rows are quick, but a correct metric may need the real rate, length or speeds.
        run = _trial_run(setup)
        if run.has_stopped:  # Such a run has no value for the metric anyway.
            return found
        per_joint = _has_a_value_for_each_joint(name, found, setup, run.trace)
    if found.depends_on_the_joint and not per_joint:
        raise InputError(
            f"{implementation.__name__} gives one number for the arm, and its unit "
            f"'{found.unit}' depends on the joint",
            'Return a value for each joint, or give a unit such as "rad" or "N m".',
            key=f"metrics.{name}",
        )
    return replace(found, per_joint=per_joint)


def _trial_run(setup: Setup) -> Run:
    """Run the loop with no metrics, and undo whatever a user's law leaves in its globals."""
    shared = StateSnapshot(setup.controller.law)
    try:
        with without_output():
            return Runner(setup, {}, StepRequest("auto", None, "native")).run()
    finally:
        shared.restore()


def _has_a_value_for_each_joint(
    name: str, definition: MetricDefinition, setup: Setup, trace: Trace
) -> bool:
    implementation = definition.implementation
    assert implementation is not None
    shared = StateSnapshot(implementation)
    context = MetricContext(setup)
    try:
        with without_output(), np.errstate(all="ignore"):
            metric = UserMetric(implementation, context, getattr(implementation, "per_joint", None))
            if definition.needs_trace:
                return metric.from_trace(trace).ndim > 0
            meter = Meter({name: definition}, context, step_count=1, metrics={name: metric})
            return np.ndim(replay_move(meter, setup, trace).results[name]) > 0
    finally:
        shared.restore()


def _why_it_does_not_apply(implementation: type, setup: Setup) -> str | None:
    why_not = getattr(implementation, "why_not", None)
    try:
        reason = None if why_not is None else why_not(MetricContext(setup))
    except (Exception, SystemExit) as error:
        raise as_input_error(error, place_of(implementation), what="metric") from error
    return str(reason) if reason else None
