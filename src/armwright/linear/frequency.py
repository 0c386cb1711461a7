"""Margins from a loop's frequency response, one loop broken at a time."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from armwright.errors import InputError
from armwright.type_aliases import Array

MAX_STABLE_RADIUS = 1 + 1e-9
"""A sampled loop with a larger spectral radius is unstable."""
_PER_DECADE = 24
_BESIDE = np.array([-3, -1.5, -0.6, 0, 0.6, 1.5, 3])  # Around a sharp pole, in its widths.


@dataclass(frozen=True, eq=False)
class LoopMargins:
    """One loop, broken with any others closed. Frequencies are in rad/s.

    `phase_margins` (rad) go with `crossovers`. The gain may rise by `upper_gain_margin` or fall by
    `lower_gain_margin` (dB, negative). `disk_margin` is 1 / max |S - 1/2|. If the closed loop is
    unstable they mean nothing, and `phase_margin`, `gain_margin` and `disk_margin` are NaN. So
    they are if it `is_open`: it has no gain or, for an arm's joint, none that ever reaches 1.
    """

    is_stable: bool
    crossovers: Array
    phase_margins: Array
    upper_gain_margin: float
    lower_gain_margin: float
    disk_margin: float
    frequencies: Array = field(repr=False)
    response: Array = field(repr=False)
    is_open: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        if self.is_open:
            object.__setattr__(self, "disk_margin", math.nan)

    @property
    def crossover(self) -> float:
        """The highest; 0 if the gain never reaches 1, and infinite if it never falls below."""
        return math.inf if abs(self.response[-1]) >= 1 else float(self.crossovers.max(initial=0))

    @property
    def phase_margin(self) -> float:
        return float(self.phase_margins.min(initial=math.pi)) if self._has_margins else math.nan

    @property
    def gain_margin(self) -> float:
        """The nearer side."""
        nearer = min(self.upper_gain_margin, -self.lower_gain_margin)
        return nearer if self._has_margins else math.nan

    @property
    def _has_margins(self) -> bool:
        return self.is_stable and not self.is_open


def grid(lowest: float, highest: float, poles: Array) -> Array:
    """Even in the logarithm, and dense around those of these continuous poles that are sharp."""
    even = np.geomspace(lowest, highest, math.ceil(_PER_DECADE * math.log10(highest / lowest)))
    sharp = poles[poles.imag > 6 * abs(poles.real)]
    extra = (
        sharp.imag[:, None] * (1 + 1e-7)
        + np.maximum(abs(sharp.real), 1e-6 * sharp.imag)[:, None] * _BESIDE
    ).ravel()
    return np.union1d(even, extra[(extra > lowest) & (extra < highest)])


def transfer(A: Array, B: Array, C: Array, D: Array, z: Array) -> Array:
    if len(A):  # By modes where they are distinct enough, which is several times as fast.
        poles, modes = np.linalg.eig(A)
        if np.linalg.cond(modes) < 1e5:
            residues = (C @ modes).T[:, :, None] * np.linalg.solve(modes, B)[:, None]
            return D + (1 / (z[:, None] - poles) @ residues.reshape(len(A), -1)).reshape(
                -1, *D.shape
            )
    return D + C @ np.linalg.solve(z[:, None, None] * np.eye(len(A)) - A, B[None].astype(complex))


def analyse(
    loop: Callable[[Array], Array], w: Array, is_stable: bool, is_sampled: bool
) -> tuple[list[LoopMargins], Array]:
    """Each loop of the matrix L(w) under negative feedback, and the sensitivity matrices."""

    def sensitivity(at: Array) -> Array:
        L = loop(at)
        return np.linalg.inv(np.eye(L.shape[-1]) + L)

    def broken(S: Array) -> Array:
        return 1 / np.diagonal(S, axis1=1, axis2=2) - 1

    # A coarse pass finds where anything happens, and a fine one looks there.
    S = sensitivity(w)
    coarse = broken(S)
    turns: Any = (
        np.diff(abs(coarse) > 1, axis=0)
        | (np.diff(coarse.imag > 0, axis=0) & (coarse.real[1:] < 0))
    ).any(axis=1)
    peaks = abs(1 / (1 + coarse) - 0.5).argmax(axis=0)
    turns[np.clip([peaks - 1, peaks], 0, len(turns) - 1)] = True
    extra = np.geomspace(w[:-1][turns], w[1:][turns], 5)[1:-1].ravel()
    order = np.argsort(w := np.append(w, extra))
    w, S = w[order], np.vstack([S, sensitivity(extra)])[order]
    found = [_margins(w, response, is_stable, is_sampled) for response in broken(S).T]
    return found, S


def _margins(w: Array, response: Array, is_stable: bool, is_sampled: bool) -> LoopMargins:
    logarithm = np.log(-response + 1e-300)  # Its imaginary part is the distance from -180°.
    size, phase = logarithm.real, np.unwrap(logarithm.imag)

    def zeros(values: Array, jumps: Array) -> Array:
        i = np.flatnonzero(np.diff(values > 0) & ~jumps)
        return i + values[i] / (values[i] - values[i + 1])

    def between(values: Array, places: Array) -> Array:
        return np.interp(places, np.arange(len(w)), values)

    crossings = zeros(size, np.zeros(len(w) - 1, dtype=bool))
    critical = -between(size, zeros(logarithm.imag, abs(np.diff(logarithm.imag)) > math.pi))
    # The response is real at both ends too: at rest, and at half the sample rate.
    flat = abs(size[1] - size[0]) < 0.01 * math.log(w[1] / w[0])
    ends = [i for i, counts in ((0, flat), (-1, is_sampled)) if counts and response[i].real < 0]
    decibels = 20 / math.log(10) * np.append(critical, -size[ends])
    return LoopMargins(
        is_stable,
        np.exp(between(np.log(w), crossings)),
        abs(np.angle(np.exp(1j * between(phase, crossings)))),
        float(decibels[decibels > 0].min(initial=math.inf)),
        float(decibels[decibels <= 0].max(initial=-math.inf)),
        float(1 / abs(1 / (1 + response) - 0.5).max()) if is_stable else math.nan,
        w,
        response,
        is_open=not response.any(),
    )


def combined_disk_margin(S: Array) -> float:
    """From an upper bound on the peak of μ for a complex gain on each channel, by Osborne's
    scaling."""
    M = S - np.eye(S.shape[-1]) / 2
    squares, scale = abs(M) ** 2 * (1 - np.eye(M.shape[-1])) + 1e-30, np.ones(M.shape[:2])
    for _ in range(12):
        columns, rows = (scale[:, None] @ squares)[:, 0], (squares @ (1 / scale)[..., None])[..., 0]
        scale = np.sqrt(scale * np.sqrt(columns / rows))
    scaled = M * np.sqrt(scale[:, :, None] / scale[:, None, :])
    return float(1 / np.sqrt(np.linalg.eigvalsh(scaled.conj().mT @ scaled)[:, -1].max()))


def loop_margins(system: Any) -> LoopMargins:
    """The margins of one open loop, continuous or sampled, given as a python-control system."""
    import control

    try:
        s = control.ss(system) if isinstance(system, control.LTI) else None
    except (TypeError, ValueError):
        s = None
    if s is None or not s.issiso() or s.D == -1:
        raise InputError(
            "this is not a proper python-control system with one input and output",
            "Give a transfer function or a state-space system whose loop can be closed.",
        )
    dt = float(s.dt or 0)
    closed = np.linalg.eigvals(s.A - s.B @ s.C / (1 + s.D))
    poles = np.concatenate([closed[closed != 0], np.linalg.eigvals(s.A), s.zeros()]).astype(complex)
    poles = np.log(poles[poles != 0]) / dt if dt else poles
    # Rounding moves a repeated integrator off zero. The closed loop has no such poles.
    noise = np.where(np.arange(len(poles)) < np.count_nonzero(closed), 1e-12, 1e-4)
    sizes = (
        abs(poles[abs(poles) > noise * abs(poles).max(initial=0)]) if poles.any() else np.ones(1)
    )
    w = grid(1e-2 * sizes.min(), math.pi / dt if dt else 1e3 * sizes.max(), poles)
    is_stable = bool(
        (abs(closed) <= MAX_STABLE_RADIUS).all() if dt else (closed.real <= 1e-9).all()
    )

    def loop(at: Array) -> Array:
        return transfer(s.A, s.B, s.C, s.D, np.exp(1j * at * dt) if dt else 1j * at)

    return analyse(loop, w, is_stable, bool(dt))[0][0]
