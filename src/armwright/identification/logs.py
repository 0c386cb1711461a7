"""A log as equations: smoothed derivatives, and both sides through the same filter."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.signal import butter, sosfiltfilt

from armwright.errors import Place
from armwright.identification.parameters import Parameters
from armwright.motion.signals_file import read_signals, unwrapped
from armwright.type_aliases import Array

CUTOFF = 8 * math.tau
_LEAST_ROWS = 100
_CHUNK = 5000  # Samples whose regressor is in memory at once.
_SLOW = (
    0.03  # Below this speed a joint's friction is not known, and its equation counts for little.
)


@dataclass(frozen=True, eq=False)
class Log:
    """On even times. The torque is as it was logged."""

    path: Path
    period: float
    cutoff: float
    q: Array
    qd: Array
    qdd: Array
    torque: Array
    unused: list[str]

    def filtered(self, values: Array) -> Array:
        return _low_pass(values, self.cutoff, self.period)

    def predicted(self, parameters: Parameters, values: Array) -> Array:
        chunks = range(0, len(self.q), _CHUNK)
        return np.vstack([self._regressor(parameters, i, i + _CHUNK) @ values for i in chunks])

    def equations(self, parameters: Parameters) -> tuple[Array, Array]:
        """Samples x joints x columns, and the torques, thinned to about independent samples.

        One more column than parameters is the torque's rate, whose factor is the time by which
        the logged torque runs ahead of the motion. A held torque does so by half a sample.
        """
        torque = self.filtered(self.torque - parameters.known_torque(self.q, self.qd, self.qdd))
        rate, stride = (
            np.gradient(torque, self.period, axis=0),
            max(1, int(math.pi / self.cutoff / self.period)),
        )
        edge, blocks = 4 * stride, []
        for first in range(edge, len(torque) - edge, stride * (_CHUNK // stride + 1)):
            low = max(0, first - 5 * edge)
            end = min(first + stride * (_CHUNK // stride + 1), len(torque) - edge)
            block = self.filtered(self._regressor(parameters, low, end + 5 * edge))
            blocks.append(block[first - low : end - low : stride])
        kept = slice(edge, len(torque) - edge, stride)
        weights = np.where(abs(self.qd) < _SLOW, 0.2, 1.0)[kept]
        columns = np.concatenate([np.concatenate(blocks), rate[kept, :, None]], axis=2)
        return columns * weights[..., None], torque[kept] * weights

    def _regressor(self, parameters: Parameters, first: int, end: int) -> Array:
        return parameters.regressor(self.q[first:end], self.qd[first:end], self.qdd[first:end])


def read_log(path: Path, parameters: Parameters, cutoff: float | None) -> Log:
    arm = parameters.arm
    signals = read_signals(path, arm)
    q, torque, t = (
        signals.required("position", arm),
        signals.required("torque", arm),
        signals.t - signals.t[0],
    )
    steps, period = np.diff(t), float(np.median(np.diff(t)))
    cutoff = min(cutoff or CUTOFF, 0.25 * math.pi / period)

    def at(row: int) -> Place:
        return Place(str(path), signals.lines[row])

    if period > 0.1:
        raise at(1).error(
            f"rows are {period:g} s apart",
            "Log faster, or give the time's unit, as in `time (ms)`.",
        )
    if steps.max() > 20 * period:
        raise at(int(steps.argmax()) + 1).error(
            f"there is a gap of {steps.max():g} s", "Split the log here."
        )
    if len(t) < _LEAST_ROWS or t[-1] < 20 * math.pi / cutoff:
        raise at(-1).error(
            f"{len(t)} rows over {t[-1]:g} s are too few", "Log some seconds of motion."
        )
    q = unwrapped(q, np.array(arm.joint_types) == "revolute")
    even = np.linspace(0, t[-1], round(t[-1] / period) + 1)
    # The derivatives keep more than the equations do, so that they lose nothing that matters.
    smooth = CubicSpline(even, _low_pass(CubicSpline(t, q)(even), 2.5 * cutoff, even[1]))
    if (speed := np.abs(smooth(even, 1)).max()) > 60:
        raise at(0).error(
            f"a joint would move at {speed:.0f} rad/s or m/s",
            "Give the positions' unit, as in `q1 (deg)`.",
        )
    torque = np.column_stack([np.interp(even, t, column) for column in torque.T])
    return Log(
        path,
        even[1],
        cutoff,
        smooth(even),
        smooth(even, 1),
        smooth(even, 2),
        torque,
        signals.unused,
    )


def _low_pass(values: Array, cutoff: float, period: float) -> Array:
    """Forwards and backwards, so with no delay."""
    sections, pad = butter(4, cutoff * period / math.pi, output="sos"), int(20 / (cutoff * period))
    return sosfiltfilt(sections, values, axis=0, padlen=min(pad, len(values) - 1))
