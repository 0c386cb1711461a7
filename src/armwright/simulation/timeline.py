"""What a run is asked to do at each time: its reference, and the step that it is in."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from armwright.motion import Move, Reference
from armwright.motion.job_reference import EDGE
from armwright.motion.move import TOOL_BAND, joint_travels
from armwright.type_aliases import Array, Scalar


@dataclass(frozen=True, kw_only=True)
class JobStep:
    """The step of the job that a run is in. A move has one, or one for each leg of its cycles.

    Attributes:
        index: Which step of the run it is, from 0. It goes on counting in each cycle.
        elapsed: The time since it began, in seconds.
        duration: For how long its reference moves, in seconds. The settling time comes after.
        start: The joints' positions where it begins, in rad or m.
        target: Their positions where it ends.
        band: How close to its target each joint counts as settled, in rad or m.
        tool_band: How close to its target the tool counts as settled, in m.
        press: The force with which the tool is to press, in N along the world's axes, or zeros.

    Example:
        >>> import armwright as aw
        >>> from armwright.simulation import Metric
        >>> class FinalMiss(Metric):
        ...     unit = "position"
        ...     each_step = True
        ...     def finish(self, state, sample):
        ...         return abs(sample.job_step.target - sample.q)
        >>> arm = aw.load_arm("two-link")
        >>> move = aw.Move([0, 0], [1, 0.5], duration=1.0, settle=0.5)
        >>> controller = aw.Controller(aw.PD, {"omega": 20.0})
        >>> run = aw.simulate(arm, move, controller, custom_metrics={"mine": FinalMiss})
        >>> run.metrics["mine"].round(3)
        array([0.001, 0.013])
    """

    index: Scalar
    elapsed: Scalar
    duration: Scalar
    start: Array
    target: Array
    band: Array
    tool_band: Scalar = TOOL_BAND
    press: Array = field(default_factory=lambda: np.zeros(3))

    def later(self, seconds: Scalar) -> JobStep:
        """Return the same step, further on.

        Args:
            seconds: How much later.
        """
        return dataclasses.replace(self, elapsed=self.elapsed + seconds)


class Timeline(Protocol):
    """A whole move, or one step of a job. Times are from the run's start, and may be traced."""

    def reference(self, t: Scalar) -> Reference:
        """Return where the joints are asked to be."""
        ...

    def step_at(self, t: Scalar) -> JobStep:
        """Return the step that the run is in."""
        ...

    def is_moving(self, t: Scalar) -> Scalar:
        """Return whether the arm is to track its reference, and is not left to settle."""
        ...


@dataclass(frozen=True)
class MoveTimeline:
    """A move as a job of one step, or of one for each leg of its cycles. It may be traced."""

    move: Move

    def reference(self, t: Scalar) -> Reference:
        return self.move.at(t)

    def step_at(self, t: Scalar) -> JobStep:
        move = self.move
        leg, elapsed, goes_back = move.leg_at(t)
        return JobStep(
            index=leg,
            elapsed=elapsed,
            duration=move.duration,
            start=np.where(goes_back, move.target, move.start),
            target=np.where(goes_back, move.start, move.target),
            band=settling_band(move),
            tool_band=move.tool_band,
        )

    def is_moving(self, t: Scalar) -> Scalar:
        step = self.step_at(t)
        return step.elapsed <= step.duration + EDGE


def settling_band(move: Move, travels: Array | None = None) -> Array:
    """Return how close to its target each joint counts as settled.

    A relative band is a share of the `travels`, which by default are the move's own.
    """
    if move.band is not None:
        return np.asanyarray(move.band).copy()  # A user's metric may change what it is given.
    return move.relative_band * (joint_travels(move) if travels is None else travels)
