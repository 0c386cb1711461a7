"""A log as equations: smoothed derivatives, and both sides through the same filter."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.signal import butter, sosfiltfilt

from armwright.identification.parameters import Parameters
from armwright.mechanics import Arm
from armwright.motion.signals_file import Signals, read_signals, unwrapped
from armwright.type_aliases import Array

CUTOFF = 8 * math.tau
"""The default frequency above which a log is treated as noise, in rad/s."""
_LEAST_ROWS = 100
_LONGEST_PERIOD = 0.1
_LONGEST_GAP = 20  # In periods.
_FASTEST = 60  # A speed above this, in SI, shows that the positions are in another unit.
_CHUNK = 5000  # The number of samples whose regressor is in memory at once.
_SLOW = 0.03  # Below this speed a joint's friction is uncertain, so its equation gets less weight.
_WEIGHT_WHEN_SLOW = 0.2


@dataclass(frozen=True, eq=False, kw_only=True)
class Log:
    """A log at evenly spaced times. Its motion is smoothed, and its torque is as logged."""

    path: Path
    period: float
    cutoff: float
    q: Array
    qd: Array
    qdd: Array
    torque: Array
    unused_columns: list[str]

    def residual(self, parameters: Parameters, values: Array) -> Array:
        """Return the logged torque, minus the torque that these values predict."""
        firsts = range(0, len(self.q), _CHUNK)
        fitted = np.vstack([self._regressor(parameters, i, i + _CHUNK) @ values for i in firsts])
        predicted = fitted + parameters.known_torque(self.q, self.qd, self.qdd)
        return self.torque - self._filtered(predicted)  # Filter out the acceleration's noise.

    def equations(self, parameters: Parameters) -> tuple[Array, Array]:
        """Return the regressor and the torques, filtered and decimated to near independence.

        The regressor's shape is (samples, n, parameters + 1). The last column is the torque's
        rate, whose coefficient is the time by which the logged torque runs ahead of the motion. A
        held torque does so by half a sample.
        """
        torque = self._filtered(self.torque - parameters.known_torque(self.q, self.qd, self.qdd))
        torque_rate = np.gradient(torque, self.period, axis=0)
        stride = max(1, int(math.pi / self.cutoff / self.period))
        edge = 4 * stride  # The filter has transients this near to an end.
        kept = slice(edge, len(torque) - edge, stride)
        regressor = self._filtered_regressor(parameters, kept, overlap=5 * edge)
        columns = np.concatenate([regressor, torque_rate[kept, :, None]], axis=2)
        weights = np.where(abs(self.qd) < _SLOW, _WEIGHT_WHEN_SLOW, 1.0)[kept]
        return columns * weights[..., None], torque[kept] * weights

    def _filtered_regressor(self, parameters: Parameters, kept: slice, overlap: int) -> Array:
        """Filter the regressor in chunks that overlap, and return the kept samples."""
        chunk_length = kept.step * (_CHUNK // kept.step + 1)
        chunks = []
        for first in range(kept.start, kept.stop, chunk_length):
            end = min(first + chunk_length, kept.stop)
            offset = max(0, first - overlap)
            chunk = self._filtered(self._regressor(parameters, offset, end + overlap))
            chunks.append(chunk[first - offset : end - offset : kept.step])
        return np.concatenate(chunks)

    def _filtered(self, values: Array) -> Array:
        return _low_pass(values, self.cutoff, self.period)

    def _regressor(self, parameters: Parameters, first: int, end: int) -> Array:
        return parameters.regressor(self.q[first:end], self.qd[first:end], self.qdd[first:end])


def read_log(path: Path, arm: Arm, cutoff: float | None) -> Log:
    """Read a log's positions and torques, resample uniformly, and differentiate the positions."""
    signals = read_signals(path, arm)
    q = signals.required("position", arm)
    torque = signals.required("torque", arm)
    t = signals.t - signals.t[0]
    usual_period = float(np.median(np.diff(t)))
    cutoff = min(cutoff or CUTOFF, 0.25 * math.pi / usual_period)
    _check_sampling(signals, t, usual_period, cutoff)
    q = unwrapped(q, np.array(arm.joint_types) == "revolute")
    even_times = np.linspace(0, t[-1], round(t[-1] / usual_period) + 1)
    period = even_times[1]
    # The derivatives have a higher cutoff than the equations, so they lose nothing that matters.
    smoothed = _low_pass(CubicSpline(t, q)(even_times), 2.5 * cutoff, period)
    spline = CubicSpline(even_times, smoothed)
    qd = spline(even_times, 1)
    top_speed = np.abs(qd).max()
    if top_speed > _FASTEST:
        raise signals.place(0).error(
            f"a joint would move at {top_speed:.0f} rad/s or m/s",
            "Give the positions' unit, as in `q1 (deg)`.",
        )
    return Log(
        path=path,
        period=period,
        cutoff=cutoff,
        q=spline(even_times),
        qd=qd,
        qdd=spline(even_times, 2),
        torque=np.column_stack([np.interp(even_times, t, column) for column in torque.T]),
        unused_columns=signals.unused,
    )


def _check_sampling(signals: Signals, t: Array, period: float, cutoff: float) -> None:
    """Refuse a log that is too coarse, that has a gap, or that is too short for the filter."""
    if period > _LONGEST_PERIOD:
        raise signals.place(1).error(
            f"rows are {period:g} s apart",
            "Log faster, or give the time's unit, as in `time (ms)`.",
        )
    steps = np.diff(t)
    if steps.max() > _LONGEST_GAP * period:
        raise signals.place(int(steps.argmax()) + 1).error(
            f"there is a gap of {steps.max():g} s", "Split the log here."
        )
    ten_cycles = 20 * math.pi / cutoff
    if len(t) < _LEAST_ROWS or t[-1] < ten_cycles:
        raise signals.place(len(t) - 1).error(
            f"{len(t)} rows over {t[-1]:g} s are too few", "Log some seconds of motion."
        )


def _low_pass(values: Array, cutoff: float, period: float) -> Array:
    """Filter forwards and backwards, which adds no delay."""
    sections = butter(4, cutoff * period / math.pi, output="sos")
    padding = min(int(20 / (cutoff * period)), len(values) - 1)
    return sosfiltfilt(sections, values, axis=0, padlen=padding)
