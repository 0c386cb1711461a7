"""The metric `predicted_sag`: where a PD law comes to rest, from statics alone."""

from __future__ import annotations

import numpy as np

from armwright.controllers import PD, Context
from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.metric import TraceMetric
from armwright.simulation.trace import Trace
from armwright.type_aliases import Array

_LOAD_STAGES = 10
_NEWTON_PASSES = 8
_LARGEST_CORRECTION = 0.3  # In rad or m.
_NUDGE = 1e-6  # In rad or m, for the slopes of Newton's method.


class PredictedSag(TraceMetric):
    """Steady error, from statics alone.

    It is the e = target - q at which kp e carries the load that is not compensated. The load is
    taken where the arm hangs, and not at the target. Friction is left out.

    If the arm finds no such rest within its torque limits, each overloaded joint has NaN. The
    other joints that carry load have infinity, since they go with the arm as it falls, and a
    joint that never carries any has 0.
    """

    unit = "position"
    needs_run = False

    @classmethod
    def why_not(cls, context: MetricContext) -> str | None:
        if context.controller.law is not PD:
            return "sag is predicted for the pd law alone"
        if context.controller.identifies:
            return "statics alone can't say what payload the loop will estimate"
        return None

    def __init__(self, context: MetricContext) -> None:
        super().__init__(context)
        self._law = PD(
            Context(context.model, context.period, context.loop.delay, context.move),
            **context.controller.settings,
        )

    def from_trace(self, trace: Trace) -> Array:
        worst = np.zeros(len(self.context.arm.joint_names))
        for sag in self.context.at_each_target(self._sag_at):
            worst = np.where((abs(sag) > abs(worst)) | np.isnan(sag), sag, worst)
        return worst

    def why_no_value(self) -> str | None:
        """Return why the arm finds no rest, or None if it finds one."""
        return next(filter(None, self.context.at_each_target(self._why_no_rest)), None)

    def _why_no_rest(self, target: Array) -> str | None:
        arm = self.context.arm
        rest = self._rest_near(target)
        load = self._load(target if rest is None else rest)
        overloaded = []
        for j in np.flatnonzero(load > arm.max_torque):
            unit = "N" if arm.joint_types[j] == "prismatic" else "N m"
            overloaded.append(
                f"'{arm.joint_names[j]}' is overloaded (it needs {load[j]:.4g} {unit} to hold "
                f"the arm, and its limit is {arm.max_torque[j]:g} {unit})"
            )
        if overloaded:
            return f"predicted_sag has no value, since {' and '.join(overloaded)}"
        if rest is None:
            return (
                "predicted_sag has no value, since no pose was found where these gains hold the arm"
            )
        return None

    def _sag_at(self, target: Array) -> Array:
        rest = self._rest_near(target)
        is_overloaded = self._load(target if rest is None else rest) > self.context.arm.max_torque
        if rest is not None and not is_overloaded.any():
            return target - rest
        carries_load = self._carries_load()
        if is_overloaded.any():
            return np.where(is_overloaded, np.nan, np.where(carries_load, np.inf, 0.0))
        return np.where(carries_load, np.nan, 0.0)

    def _load(self, q: Array) -> Array:
        return abs(self.context.arm.gravity_torque(q))

    def _carries_load(self) -> Array:
        """Return which joints gravity loads in any pose, on the true arm or in the law's model."""
        poses = np.random.default_rng(0).uniform(-1, 1, (8, len(self.context.arm.joint_names)))
        loads = self._load(poses) + abs(self.context.model.gravity_torque(poses))
        return loads.max(axis=0) > 1e-9 * loads.max()

    def _rest_near(self, target: Array) -> Array | None:
        """Return where the arm would hang if its torques had no limits, if such a pose is found."""
        context = self.context
        law = self._law

        def imbalance(q: Array, load_share: float) -> Array:
            """Return how far the error is from the one that carries this fraction of the load."""
            seen = context.encoder_position(q)
            if context.controller.observer is not None:  # It supplies what the model does not.
                load = context.model.gravity_torque(seen)
            else:
                load = context.arm.gravity_torque(q)
            surplus = law.compensation(seen, 0 * q) - load
            return (target - seen) + load_share * surplus / law.stiffness_at(seen)

        q = np.array(target)
        # The load comes on by degrees, so that Newton's method follows the arm as it sinks.
        for share in np.linspace(1 / _LOAD_STAGES, 1, _LOAD_STAGES):
            for _ in range(_NEWTON_PASSES):
                here = imbalance(q, share)
                if abs(here).max() < 1e-12:
                    break
                changes = [imbalance(q + nudge, share) - here for nudge in _NUDGE * np.eye(len(q))]
                correction, *_ = np.linalg.lstsq(np.column_stack(changes) / _NUDGE, here)
                q = q - correction.clip(-_LARGEST_CORRECTION, _LARGEST_CORRECTION)
        return q if abs(imbalance(q, 1.0)).max() < 1e-9 else None
