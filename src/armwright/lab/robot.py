"""The arm and the gun as a program sees them, and the clock that moves them."""

from __future__ import annotations

import collections
import inspect
import math
import numbers
from collections.abc import Callable
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from armwright.lab.calls import MAX_FLOW, SIZES
from armwright.lab.errors import ProgramError
from armwright.lab.joints import Joints
from armwright.lab.setup import LabSetup
from armwright.type_aliases import Array

MAX_QUEUED = 100_000
MAX_CALLBACKS = 100
MAX_COEFFICIENTS = 20
_LARGEST = 1e9  # The bound on any number that a program gives.
_ROUNDING = 1e-6  # Times that differ by less than this fraction of a tick are the same.


class _Settings(TypedDict, total=False):
    """What a program has set, or a change to some of it that waits in the queue."""

    is_gun_on: bool
    flow: float
    nozzle: tuple[int, ...]
    is_done: bool


class _Polynomials(NamedTuple):
    """One queued move.

    Attributes:
        travel: For each joint, the coefficients of its travel since the move began. The highest
            power is first, and the constant, which is zero, is left out.
        duration: How long the move lasts, in seconds.
    """

    travel: list[list[float]]
    duration: float


class Robot:
    """Carries out a program's calls, which `armwright.lab.program` documents.

    The arguments of those calls come from a student's code, so each is checked. The program's
    process calls `begin` once, and then `move` and `call_back` for each tick.

    Attributes:
        joints: The joints' state.
        ticks: How many ticks have passed.
        notices: Warnings about how the program used the calls.
    """

    def __init__(self, setup: LabSetup) -> None:
        self.joints = Joints(setup)
        self.ticks = 0
        self.notices: list[str] = []
        self._setup = setup
        self._zeros = [0.0] * len(setup.start)
        self._commanded = self._zeros  # The joint velocities, unless polynomials are queued.
        self._settings = _Settings(
            is_gun_on=False, flow=setup.gun.flow, nozzle=setup.gun.nozzle, is_done=False
        )
        self._callbacks: list[Callable[[], object]] = []
        self._pose: Array | None = None  # Cached until the next tick.
        self._queue: collections.deque[_Polynomials | _Settings] = collections.deque()
        self._elapsed = 0.0  # The time that the queue's first move has used.
        # A stretch is the moves that are queued between two changes of the settings.
        self._stretch_ticks_left = 0
        self._stretch_time_a_tick = 0.0

    def joint_positions(self) -> Array:
        return np.array(self.joints.q)

    def joint_velocities(self) -> Array:
        return np.array(self.joints.qd)

    def tip_pose(self) -> Array:
        if self._pose is None:
            self._pose = self.joints.pose(self.joints.q).reshape(4, 4)
        return self._pose.copy()

    def tip_position(self) -> Array:
        return self.tip_pose()[:3, 3]

    def tip_velocity(self) -> Array:
        return self._setup.arm.jacobian(self.joints.q)[:3] @ self.joints.qd

    def time(self) -> float:
        return self.ticks * self._setup.tick

    def tick_period(self) -> float:
        return self._setup.tick

    def set_joint_velocities(self, v: ArrayLike) -> None:
        velocities = _checked_array(v, "The velocities")
        count = len(self._zeros)
        if velocities.size != count or max(velocities.shape, default=1) != count:
            raise ProgramError(
                f"The arm takes {count} x 1 velocities, and these are {_size_text(velocities)}."
            )
        if self._queue:
            raise ProgramError(
                "Polynomials are still queued, and they set the velocities. Use one way or the "
                "other."
            )
        self._commanded = velocities.ravel().tolist()

    def queue_velocity_polynomials(self, P: ArrayLike, duration: float) -> None:
        coefficients = _checked_array(P, "The polynomials")
        count = len(self._zeros)
        has_a_row_a_joint = coefficients.ndim == 2 and len(coefficients) == count
        if not has_a_row_a_joint or not 1 <= coefficients.shape[1] <= MAX_COEFFICIENTS:
            raise ProgramError(
                f"The polynomials are {_size_text(coefficients)}. Give {count} rows, one for each "
                f"joint, of 1 to {MAX_COEFFICIENTS} coefficients."
            )
        if not isinstance(duration, numbers.Real) or not 0 < float(duration) < _LARGEST:
            raise ProgramError(f"The duration is {duration!s:.40}. Give more than 0 seconds.")
        integrated = coefficients / np.arange(1, coefficients.shape[1] + 1)
        self._enqueue(_Polynomials(integrated[:, ::-1].tolist(), float(duration)))

    def on_tick(self, function: Callable[[], object]) -> None:
        if not callable(function):
            raise ProgramError(
                "on_tick takes a function's name, with no brackets: on_tick(control)."
            )
        try:
            inspect.signature(function).bind()
        except TypeError:
            raise ProgramError("A function for on_tick takes no parameters.") from None
        if len(self._callbacks) >= MAX_CALLBACKS:
            raise ProgramError(
                f"on_tick has been called {MAX_CALLBACKS} times. Once is enough for all ticks."
            )
        # The list is a new one, since `call_back` may be going through the old one.
        self._callbacks = [*self._callbacks, function]

    def finish(self) -> None:
        if self.ticks:
            self._queue.clear()
        self._change({"is_done": True})

    def gun_on(self) -> None:
        self._change({"is_gun_on": True})

    def gun_off(self) -> None:
        self._change({"is_gun_on": False})

    def set_flow(self, f: float) -> None:
        if not isinstance(f, numbers.Real) or not 0 <= float(f) <= MAX_FLOW:
            raise ProgramError(f"The flow is {f!s:.40}. Give from 0 to {MAX_FLOW:g}.")
        self._change({"flow": float(f)})

    def set_nozzle(self, height: int, width: int) -> None:
        self._change({"nozzle": (_checked_nozzle_size(height), _checked_nozzle_size(width))})

    @property
    def is_finished(self) -> bool:
        """Whether the program has called `finish`, or has left nothing to do on a tick."""
        return self._settings["is_done"] or not (self._callbacks or self._queue)

    def begin(self) -> None:
        """Add a notice if no time will pass. Call this when the program's own code has ended."""
        if self.is_finished and self._callbacks:
            self.notices.append(
                "finish() came before the first tick; call it from the on_tick function"
            )
        elif self.is_finished and (any(self._commanded) or self._settings["is_gun_on"]):
            self.notices.append("no time passed; queue polynomials, or give on_tick a function")

    def move(self) -> list[float]:
        """Move the joints through one tick, and return the tick's row of the record.

        `armwright.lab.record` describes the columns.
        """
        # The gun is read first, since the queue may change it at the end of this tick.
        settings = self._settings
        flow = settings["flow"] if settings["is_gun_on"] else math.nan
        height_number, width_number = settings["nozzle"]
        sizes = self._setup.gun.sizes
        height = sizes[height_number - 1]
        width = sizes[width_number - 1]
        self.joints.advance(self._queued_velocities() if self._queue else self._commanded)
        self.ticks += 1
        self._pose = None
        return [*self.joints.q, *self.joints.qd, *self.joints.torque, flow, height, width]

    def call_back(self) -> None:
        """Call the program's on_tick functions. One that exits with no error ends the run."""
        for callback in self._callbacks:
            if not self._settings["is_done"]:
                try:
                    callback()
                except SystemExit as ending:
                    if ending.code:
                        raise
                    self.finish()

    def _change(self, changes: _Settings) -> None:
        """Change the settings now, or after the moves that are queued."""
        if self._queue:
            self._enqueue(changes)
        else:
            self._settings |= changes

    def _enqueue(self, item: _Polynomials | _Settings) -> None:
        if len(self._queue) >= MAX_QUEUED:
            raise ProgramError(
                f"{MAX_QUEUED:,} things are queued, which is the most. Does this loop end?"
            )
        self._queue.append(item)

    def _queued_velocities(self) -> list[float]:
        """Use up one tick of the queue, and return the mean joint velocities over it.

        With the means, the joints travel just as far as the polynomials say.
        """
        if not self._stretch_ticks_left:
            self._begin_stretch()
        self._stretch_ticks_left -= 1
        queue = self._queue
        time_left = self._stretch_time_a_tick
        negligible = _ROUNDING * self._stretch_time_a_tick
        travel = self._zeros
        while queue and isinstance(queue[0], _Polynomials) and time_left > negligible:
            rows, duration = queue[0]
            start = self._elapsed
            end = duration if start + time_left > duration - negligible else start + time_left
            travel = [
                so_far + _travel_at(row, end) - _travel_at(row, start)
                for so_far, row in zip(travel, rows, strict=True)
            ]
            time_left -= end - start
            self._elapsed = end
            if end == duration:
                queue.popleft()
                self._elapsed = 0.0
        while queue and not isinstance(queue[0], _Polynomials):
            self._settings |= queue[0]
            queue.popleft()
        self._commanded = self._zeros
        tick = self._setup.tick
        return [distance / tick for distance in travel]

    def _begin_stretch(self) -> None:
        """Slow the moves up to the next change to fill whole ticks, so the gun switches on time."""
        durations = []
        for item in self._queue:
            if not isinstance(item, _Polynomials):
                break
            durations.append(item.duration)
        total = sum(durations)
        self._stretch_ticks_left = max(math.ceil(total / self._setup.tick - _ROUNDING), 1)
        self._stretch_time_a_tick = total / self._stretch_ticks_left


def _travel_at(coefficients: list[float], t: float) -> float:
    """Evaluate a row of `_Polynomials.travel` by Horner's rule."""
    total = 0.0
    for coefficient in coefficients:
        total = (total + coefficient) * t
    return total


def _checked_array(value: object, subject: str) -> Array:
    """Convert a program's value to floats. An error's message begins with `subject`."""
    try:
        array = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError):
        raise ProgramError(f"{subject} must be numbers, in rows of one length.") from None
    if not np.vdot(array, array) < _LARGEST**2:
        raise ProgramError(
            f"{subject} hold a NaN or a huge value. Look for a division by zero, or an acos of "
            "over 1."
        )
    return array


def _checked_nozzle_size(size: object) -> int:
    if not isinstance(size, numbers.Integral) or int(size) not in SIZES.values():
        raise ProgramError("A nozzle's height and width are each SMALL, MEDIUM or LARGE.")
    return int(size)


def _size_text(array: Array) -> str:
    """Return a size such as "2 x 1". A vector counts as a column, and a number as 1 x 1."""
    shape = list(array.shape)
    while len(shape) < 2:
        shape.append(1)
    return " x ".join(map(str, shape))
