"""The arm and the gun as a program sees them, and the clock that moves them."""

from __future__ import annotations

import collections
import inspect
import itertools
import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from armwright.lab.calls import MAX_FLOW, SIZES
from armwright.lab.errors import ProgramError
from armwright.lab.joints import Joints
from armwright.lab.setup import LabSetup
from armwright.type_aliases import Array

MAX_QUEUED, MAX_CALLBACKS, MAX_POWERS = 100_000, 100, 20
_LARGEST = 1e9


class Robot:
    """A row of the record has the joints' positions, velocities and torques after a tick, and then
    the flow and the nozzle's height and width during it. The flow is NaN while the gun is off."""

    def __init__(self, setup: LabSetup) -> None:
        self._setup, self.joints, self.ticks = setup, Joints(setup), 0
        self._wanted = self._rest = [0.0] * len(setup.start)
        self._state = {
            "on": False,
            "flow": setup.gun.flow,
            "nozzle": setup.gun.nozzle,
            "done": False,
        }
        self._callbacks: list[Callable[[], object]] = []
        self._queue: collections.deque[Any] = collections.deque()
        """Polynomials as (their integrals, duration), and changes of the state."""
        self._into = 0.0  # Of the first polynomial.
        self._ticks_left, self._stride = 0, 0.0
        self._pose: Array | None = None
        self.notices: list[str] = []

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

    def set_joint_velocities(self, v: Any) -> None:
        array, count = _array(v, "The velocities"), len(self._rest)
        if array.size != count or max(array.shape, default=1) != count:
            raise ProgramError(
                f"The arm takes {count} x 1 velocities, and these are {_size(array)}."
            )
        if self._queue:
            raise ProgramError(
                "Polynomials are still queued, and they set the velocities. Use one way or the "
                "other."
            )
        self._wanted = array.ravel().tolist()

    def queue_velocity_polynomials(self, P: Any, duration: Any) -> None:
        array, count = _array(P, "The polynomials"), len(self._rest)
        if array.ndim != 2 or len(array) != count or not 1 <= array.shape[1] <= MAX_POWERS:
            raise ProgramError(
                f"The polynomials are {_size(array)}. Give {count} rows, one for each joint, of 1 "
                f"to {MAX_POWERS} coefficients."
            )
        if not isinstance(duration, numbers.Real) or not 0 < float(duration) < _LARGEST:
            raise ProgramError(f"The duration is {duration!s:.40}. Give more than 0 seconds.")
        integrals = (array / np.arange(1, array.shape[1] + 1))[:, ::-1].tolist()
        self._enqueue((integrals, float(duration)))

    def on_tick(self, function: Any) -> None:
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
        self._callbacks = [*self._callbacks, function]

    def finish(self) -> None:
        if self.ticks:
            self._queue.clear()
        self._change(done=True)

    def gun_on(self) -> None:
        self._change(on=True)

    def gun_off(self) -> None:
        self._change(on=False)

    def set_flow(self, f: Any) -> None:
        if not isinstance(f, numbers.Real) or not 0 <= float(f) <= MAX_FLOW:
            raise ProgramError(f"The flow is {f!s:.40}. Give from 0 to {MAX_FLOW:g}.")
        self._change(flow=float(f))

    def set_nozzle(self, height: Any, width: Any) -> None:
        if not all(
            isinstance(x, numbers.Integral) and x in SIZES.values() for x in (height, width)
        ):
            raise ProgramError("A nozzle's height and width are each SMALL, MEDIUM or LARGE.")
        self._change(nozzle=(int(height), int(width)))

    @property
    def is_finished(self) -> bool:
        return bool(self._state["done"]) or not (self._callbacks or self._queue)

    def begin(self) -> None:
        """After the program's own end."""
        if self.is_finished and self._callbacks:
            self.notices.append(
                "finish() came before the first tick; call it from the on_tick function"
            )
        elif self.is_finished and (any(self._wanted) or self._state["on"]):
            self.notices.append("no time passed; queue polynomials, or give on_tick a function")

    def move(self) -> list[float]:
        """The first half of a tick. Gives its row of the record."""
        state: Any = self._state
        flow, sizes = state["flow"] if state["on"] else math.nan, self._setup.gun.sizes
        height, width = sizes[state["nozzle"][0] - 1], sizes[state["nozzle"][1] - 1]
        self.joints.advance(self._queued_velocities() if self._queue else self._wanted)
        self.ticks, self._pose = self.ticks + 1, None
        return [*self.joints.q, *self.joints.qd, *self.joints.torque, flow, height, width]

    def call_back(self) -> None:
        for callback in self._callbacks:
            if not self._state["done"]:
                try:
                    callback()
                except SystemExit as ending:
                    if ending.code:
                        raise
                    self.finish()

    def _change(self, **changes: Any) -> None:
        if self._queue:
            self._enqueue(changes)
        else:
            self._state |= changes

    def _enqueue(self, item: Any) -> None:
        if len(self._queue) >= MAX_QUEUED:
            raise ProgramError(
                f"{MAX_QUEUED:,} things are queued, which is the most. Does this loop end?"
            )
        self._queue.append(item)

    def _queued_velocities(self) -> list[float]:
        """Their means over the tick, so that the joints travel just what the polynomials say.

        Those between two gun calls are slowed to fill whole ticks, so the gun switches on time.
        """
        tick, travel, queue = self._setup.tick, self._rest, self._queue
        if not self._ticks_left:
            run = itertools.takewhile(lambda item: not isinstance(item, dict), queue)
            total = sum(duration for _, duration in run)
            self._ticks_left = max(math.ceil(total / tick - 1e-6), 1)
            self._stride = total / self._ticks_left
        left, self._ticks_left = self._stride, self._ticks_left - 1
        while queue and not isinstance(queue[0], dict) and left > 1e-6 * self._stride:
            (integrals, duration), start = queue[0], self._into
            end = duration if start + left > duration - 1e-6 * self._stride else start + left
            travel = [
                x + _integral(row, end) - _integral(row, start)
                for x, row in zip(travel, integrals, strict=True)
            ]
            left, self._into = left - (end - start), end
            if end == duration:
                queue.popleft()
                self._into = 0.0
        while queue and isinstance(queue[0], dict):
            self._state |= queue.popleft()
        self._wanted = self._rest
        return [x / tick for x in travel]


def _integral(coefficients: list[float], t: float) -> float:
    total = 0.0
    for coefficient in coefficients:
        total = (total + coefficient) * t
    return total


def _array(value: Any, what: str) -> Array:
    try:
        array = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError):
        raise ProgramError(f"{what} must be numbers, in rows of one length.") from None
    if not np.vdot(array, array) < _LARGEST**2:
        raise ProgramError(
            f"{what} hold a NaN or a huge value. Look for a division by zero, or an acos of over 1."
        )
    return array


def _size(array: Array) -> str:
    return " x ".join(map(str, (*array.shape, 1, 1)[: max(array.ndim, 2)]))
