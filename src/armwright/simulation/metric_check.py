"""Whether a user's class is a metric, and whether it gives the same compiled as in Python."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from armwright.compiler.expression import TraceError
from armwright.compiler.kernel import Kernel
from armwright.compiler.program import Program
from armwright.errors import InputError, Place, match
from armwright.simulation.loop_kernels import with_inputs
from armwright.simulation.meter import Meter
from armwright.simulation.metrics.catalog import METRICS
from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.metrics.user_metric import UserMetric, has_own, place_of
from armwright.simulation.setup import Setup
from armwright.simulation.trace import Trace
from armwright.simulation.trace_metrics import measure, replay
from armwright.type_aliases import Array
from armwright.user_code.exceptions import as_input_error, origin
from armwright.user_code.hidden_state import Snapshot
from armwright.user_code.quiet import without_output

MAX_CUSTOM_METRICS = 50
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,59}")
_LONGEST_UNIT = 40
_MADE_UP_ROWS = 120
_TOLERANCE = 1e-9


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
    if match(name, METRICS):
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
    """Try the metric on a made-up trace, which shows its mistakes and the shape of its result."""
    _refuse_if_it_does_not_apply(name, implementation, setup)
    found = MetricDefinition.of(implementation)
    shared = Snapshot(implementation)
    context = MetricContext(setup)
    trace = _made_up_trace(setup)
    try:
        with without_output(), np.errstate(all="ignore"):
            metric = UserMetric(implementation, context, getattr(implementation, "per_joint", None))
            if found.needs_trace:
                value = metric.from_trace(trace)
            else:
                meter = Meter({}, context, step_count=1)
                meter.metrics[name] = metric
                value = np.asarray(replay(meter, setup, trace)[name])
    finally:
        shared.restore()
    per_joint = value.ndim > 0
    if found.depends_on_the_joint and not per_joint:
        raise InputError(
            f"{implementation.__name__} gives one number for the arm, and its unit "
            f"'{found.unit}' depends on the joint",
            'Return a value for each joint, or give a unit such as "rad" or "N m".',
            key=f"metrics.{name}",
        )
    return replace(found, per_joint=per_joint)


def _refuse_if_it_does_not_apply(name: str, implementation: type, setup: Setup) -> None:
    why_not = getattr(implementation, "why_not", None)
    try:
        reason = None if why_not is None else why_not(MetricContext(setup))
    except (Exception, SystemExit) as error:
        raise as_input_error(error, place_of(implementation), what="metric") from error
    if reason:
        raise InputError(str(reason), "Leave this metric out.", key=f"metrics.{name}")


def obstacle_to_compiling(
    name: str, metric: MetricDefinition, setup: Setup, parameters: Mapping[str, Array]
) -> str | None:
    """Return why a user's metric can't be traced with these as inputs, and where; None if it can.

    As with a law, three things can stand in the way: code that needs a traced number's value,
    which raises; memory outside the state, which a snapshot shows; and all the rest, such as
    chance or the clock, which only a comparison with Python can show.
    """
    assert metric.implementation is not None
    place = place_of(metric.implementation)
    shared = Snapshot(metric.implementation)
    trace = _made_up_trace(setup)
    try:
        with without_output(), np.errstate(all="ignore"), Program() as program:
            TraceError.latest = None
            traced_setup = with_inputs(program, setup, parameters)
            context = MetricContext(traced_setup, program)
            meter = Meter({name: metric}, context, setup.job.step_count)
            own = Snapshot(getattr(meter.metrics[name], "instance", None))
            program.output(replay(meter, traced_setup, trace, program)[name])
            if TraceError.latest is not None:  # It caught that, and took a path it never would.
                raise TraceError.latest
            if hidden := _hidden_memory(own, own, place) or _hidden_memory(shared, own, place):
                return hidden
            kernel = Kernel(program)
    except (InputError, TraceError) as error:
        cause = error.__cause__ or error
        reason = str(cause) if isinstance(cause, TraceError) else f"{type(cause).__name__}: {cause}"
        return f"{origin(cause) or place}: {reason}"
    finally:
        shared.restore()
    (compiled,) = kernel.run(list(parameters.values()))
    with without_output():
        plain = measure(name, metric, setup, trace)
    size = np.max(abs(plain), initial=0.0, where=np.isfinite(plain))
    if np.allclose(compiled, plain, rtol=0, atol=_TOLERANCE * size, equal_nan=True):
        return None
    return (
        f"{place}: traced, it gives other numbers than when it is called, so it depends on "
        "something besides its arguments (chance, the clock, a type or hidden state)"
    )


def _hidden_memory(snapshot: Snapshot, code: Snapshot, otherwise: Place) -> str | None:
    name = snapshot.changed() or snapshot.opaque
    if not name:
        return None
    line = code.line_of(name)
    place = Place(*line) if line else otherwise
    return f"{place}: it keeps `{name}` from tick to tick outside the state that step() returns"


def _made_up_trace(setup: Setup) -> Trace:
    """Return rows spread over the run, with the arm off its reference by errors of every size."""
    t = np.linspace(0, float(setup.ticks) * setup.period, _MADE_UP_ROWS)
    reference = setup.job.positions(t)
    random = np.random.default_rng(0)

    def errors() -> Array:
        return random.normal(size=reference.shape) * 10 ** random.uniform(-5, 0, size=(len(t), 1))

    q = reference + errors()
    qd = np.gradient(reference, t, axis=0) + 10 * errors()
    demand = 100 * errors()
    torque = np.clip(demand, -setup.arm.max_torque, setup.arm.max_torque)
    return Trace(
        t=t,
        q=q,
        qd=qd,
        reference=reference,
        demand=demand,
        torque=torque,
        measured=q + 1e-3 * errors(),
        measured_qd=qd + errors(),
        payload_estimate=random.random(len(t)) if setup.controller.identifies else None,
        initial_torque=torque[0],
    )
