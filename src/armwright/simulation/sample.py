"""What a metric is shown: one moment of a run, or the interval between two."""

from __future__ import annotations

import copy
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from armwright.simulation.timeline import JobStep, Timeline
from armwright.type_aliases import Array, Scalar


class MissingSignalError(AttributeError):
    """A metric asked a sample for a signal that it does not have. `name` is the signal's."""


class Sample:
    """One moment of a run, as a metric sees it. Each array has a value for each joint, in SI.

    Its numbers are traced in a compiled run, and plain when a `Trace` is measured. A sample of a
    log has only the signals that the log holds.

    Attributes:
        t: The time since the start of the run, in seconds.
        q: The links' true position.
        qd: Their true velocity.
        motor_qd: The motors' true velocity, in the units of their joints. It is `qd` if the gears
            are rigid, or if a log does not hold it.
        command: What the law sends at this tick: a torque, a position or a velocity.
        demand: The torque that the law asks for at this tick or, if the law commands position or
            velocity, the torque that the drive asks for.
        torque: The torque that is applied from this tick on, after the delay and the clipping.
        measured: The position that the encoders give.
        measured_qd: The velocity that the law is given.
        payload_estimate: The mass that the loop has found, in kg, or NaN if it identifies none.
        contact_force: The true force of the surfaces on the tool's tip, in N along the world's
            axes, of shape (3,). Only a run that has a surface or an external force has it.
        surface_forces: The size of each surface's own force, in such a run. If a log does not hold
            them, there is one, which is the size of `contact_force`.
        wrench: What the force sensor gives the law, of shape (6,), in such a run.

    Example:
        >>> import numpy as np
        >>> import armwright as aw
        >>> from armwright.simulation import Metric
        >>> class PeakPower(Metric):
        ...     unit = "W"
        ...     def step(self, state, sample):
        ...         return np.maximum(state, abs(sample.torque * sample.qd))
        >>> arm = aw.load_arm("two-link")
        >>> move = aw.Move([0, 0], [1, 0.5], duration=1.0, settle=0.5)
        >>> controller = aw.Controller(aw.PD, {"omega": 20.0})
        >>> run = aw.simulate(arm, move, controller, custom_metrics={"mine": PeakPower})
        >>> run.metrics["mine"].round(1)
        array([36.8,  4. ])
    """

    t: Scalar
    q: Array
    qd: Array
    motor_qd: Array
    command: Array
    demand: Array
    torque: Array
    measured: Array
    measured_qd: Array
    payload_estimate: Scalar
    contact_force: Array
    surface_forces: Array
    wrench: Array

    def __init__(self, _job: Timeline, _tick_time: Scalar, _signals: Mapping[str, Scalar]) -> None:
        """The job's step changes only at a tick, so `_tick_time` says which step this is in."""
        self._job = _job
        self._tick_time = _tick_time
        self._signals = _signals
        vars(self).update(_signals)

    @functools.cached_property
    def reference(self) -> Array:
        """The position that the move asks for."""
        return self._job.reference(self.t).q

    @functools.cached_property
    def is_moving(self) -> Scalar:
        """Whether the reference is on its way, and not waiting for the arm to settle."""
        return self._job.is_moving(self.t)

    @functools.cached_property
    def job_step(self) -> JobStep:
        """The step of the job that the run is in."""
        return self._job.step_at(self._tick_time).later(self.t - self._tick_time)

    def __copy__(self) -> Sample:
        """Return a sample with arrays of its own, which a user's metric may change."""
        signals = {name: copy.copy(value) for name, value in self._signals.items()}
        return Sample(self._job, self._tick_time, signals)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Array:
            if name == "motor_qd":
                return self.qd
            if name == "surface_forces":
                return np.stack([np.linalg.norm(self.contact_force)])
            raise MissingSignalError(f"this sample has no signal `{name}`", name=name, obj=self)


@dataclass(frozen=True, kw_only=True)
class Interval:
    """One step of the integrator or, in a `Trace`, the time from one row to the next.

    Attributes:
        start: The sample at its start. Between ticks, a sample has only the time, the true
            motion, the contact forces, the reference and the job's step. This one also has the
            `demand` and the `torque`, which are their means over the interval.
        end: The sample at its end.
        duration: Its length, in seconds.

    Example:
        >>> import armwright as aw
        >>> from armwright.simulation import Metric
        >>> class DistanceTravelled(Metric):
        ...     unit = "position"
        ...     def substep(self, state, interval):
        ...         return state + abs(interval.end.q - interval.start.q)
        >>> arm = aw.load_arm("two-link")
        >>> move = aw.Move([0, 0], [1, 0.5], duration=1.0, settle=0.5)
        >>> controller = aw.Controller(aw.PD, {"omega": 20.0})
        >>> run = aw.simulate(arm, move, controller, custom_metrics={"mine": DistanceTravelled})
        >>> run.metrics["mine"].round(2)
        array([1.02, 0.54])
    """

    start: Sample
    end: Sample
    duration: float
