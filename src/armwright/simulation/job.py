"""A run as a job of steps. A move is a job of one step, or of one for each leg of its cycles."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from armwright.motion import Move, Reference
from armwright.motion.move import joint_travels
from armwright.motion.plan import path_of
from armwright.simulation.selection import select
from armwright.type_aliases import Array, Nest, Scalar

Value = TypeVar("Value", bound=Nest)

_EDGE = 1e-9  # In seconds. Rounding may put a tick this far to either side of a step's edge.


@dataclass(frozen=True, kw_only=True)
class JobStep:
    """The step of the job that a run is in. A move has one, or one for each leg of its cycles.

    Attributes:
        index: Which step it is, from 0.
        elapsed: The time since it began, in seconds.
        duration: For how long its reference moves, in seconds. The settling time comes after.
        start: The joints' positions where it begins, in rad or m.
        target: Their positions where it ends.
        band: How close to its target each joint counts as settled, in rad or m.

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

    def later(self, seconds: Scalar) -> JobStep:
        """Return the same step, further on.

        Args:
            seconds: How much later.
        """
        return dataclasses.replace(self, elapsed=self.elapsed + seconds)


class _StepFields(NamedTuple):
    """A `JobStep` as a nest of numbers, among which a traced time can select."""

    number: Scalar
    elapsed: Scalar
    duration: Scalar
    start: Array
    target: Array
    band: Array


@dataclass(frozen=True)
class Job:
    """Planned moves, one after the other. Each starts where the one before it ends.

    The law, the plant and the sensors keep their state from step to step. Times and the moves'
    numbers may be plain or traced.
    """

    moves: tuple[Move, ...]

    @property
    def start(self) -> Array:
        """The joints' positions at which the job begins."""
        return self.moves[0].start

    @property
    def length(self) -> Scalar:
        """The time that all steps take, with their settling, in seconds."""
        return self._start_times()[-1] + self.moves[-1].length

    @property
    def step_count(self) -> int:
        return sum(move.legs for move in self.moves)

    def reference(self, t: Scalar) -> Reference:
        """Return where the joints are asked to be at one time."""
        return self._of_the_current_move(t, lambda move, since, _: move.at(since))

    def positions(self, times: Array) -> Array:
        """Return the reference's position at many times, with a row for each."""
        return self._of_the_current_move(
            times[:, None], lambda move, since, _: move.at(np.ravel(since)).q
        )

    def step_at(self, t: Scalar) -> JobStep:
        """Return the step that the job is in at one time."""
        step = self._of_the_current_move(t, _fields_of_the_step)
        return JobStep(
            index=step.number,
            elapsed=step.elapsed,
            duration=step.duration,
            start=step.start,
            target=step.target,
            band=step.band,
        )

    def is_moving(self, t: Scalar) -> Scalar:
        """Return whether the reference moves at one time, and is not waiting for the arm."""
        step = self.step_at(t)
        return step.elapsed <= step.duration + _EDGE

    def extent(self) -> tuple[Array, Array]:
        """Return the least and the greatest position that each joint is asked to have."""
        poses: list[Array] = []
        for move in self.moves:
            path = path_of(move)
            if path is None:
                poses += [move.start, move.target]
            else:
                poses += [path.extremes.low, path.extremes.high]
        lowest = poses[0]
        highest = poses[0]
        for pose in poses[1:]:
            lowest = np.minimum(lowest, pose)
            highest = np.maximum(highest, pose)
        return lowest, highest

    def _start_times(self) -> list[Scalar]:
        lengths = (move.length for move in self.moves[:-1])
        return list(itertools.accumulate(lengths, initial=0.0))

    def _of_the_current_move(
        self, t: Scalar, evaluate: Callable[[Move, Scalar, int], Value]
    ) -> Value:
        """Return `evaluate(move, time since its start, steps before it)` for the move at t."""
        found = evaluate(self.moves[0], t, 0)
        steps_before = self.moves[0].legs
        for move, start_time in zip(self.moves[1:], self._start_times()[1:], strict=True):
            since = np.maximum(t - start_time, 0.0)
            has_begun = t >= start_time - _EDGE
            found = select(has_begun, evaluate(move, since, steps_before), found)
            steps_before += move.legs
        return found


def _fields_of_the_step(move: Move, t: Scalar, steps_before: int) -> _StepFields:
    leg, elapsed, goes_back = move.leg_at(t)
    return _StepFields(
        number=steps_before + leg,
        elapsed=elapsed,
        duration=move.duration,
        start=np.where(goes_back, move.target, move.start),
        target=np.where(goes_back, move.start, move.target),
        band=settling_band(move),
    )


def settling_band(move: Move) -> Array:
    """Return how close to its target each joint counts as settled."""
    if move.band is not None:
        return np.asanyarray(move.band).copy()  # A user's metric may change what it is given.
    return move.relative_band * joint_travels(move)
