"""Margins from a loop's frequency response, with one loop broken at a time."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from armwright.errors import InputError
from armwright.linear.frequency import MAX_STABLE_RADIUS, frequency_grid, transfer_matrices
from armwright.simulation.linearization.systems import StateSpace
from armwright.type_aliases import Array

if TYPE_CHECKING:
    import control

_REFINEMENT = 4  # Into how many parts an interval of interest between two frequencies is cut.
_FLAT_SLOPE = 0.01  # In decades of gain for each decade of frequency.
_OSBORNE_ITERATIONS = 12


@dataclass(frozen=True, eq=False)
class LoopMargins:
    """The margins of one loop, which is broken while any others stay closed.

    If the closed loop is unstable or open, they mean nothing, and `phase_margin`, `gain_margin` and
    `disk_margin` are NaN.

    Attributes:
        is_stable: Whether the closed loop is stable.
        crossovers: Every frequency at which the gain is 1, in rad/s.
        phase_margins: The phase margin at each crossover, in rad.
        upper_gain_margin: By how much the gain may rise, in dB.
        lower_gain_margin: By how much the gain may fall, in dB. It is negative.
        disk_margin: 1 / max |S - 1/2|, where S is the sensitivity.
        frequencies: The frequencies of `response`, in rad/s.
        response: The complex gain of the broken loop at each frequency.
        is_open: Whether the loop has no gain or, for an arm's joint, none that ever reaches 1.

    Example:
        >>> import control
        >>> from armwright.linear import loop_margins
        >>> found = loop_margins(control.tf([2], [1, 3, 2, 0]))
        >>> found.is_stable, found.crossovers.round(2), round(found.upper_gain_margin, 1)
        (True, array([0.75]), 9.5)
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
        """The highest crossover, in rad/s.

        It is 0 if the gain never reaches 1, and infinite if the gain never falls below 1.
        """
        return math.inf if abs(self.response[-1]) >= 1 else float(self.crossovers.max(initial=0))

    @property
    def phase_margin(self) -> float:
        """The least phase margin, in rad. It is pi if there is no crossover."""
        return float(self.phase_margins.min(initial=math.pi)) if self._has_margins else math.nan

    @property
    def gain_margin(self) -> float:
        """By how much the gain may rise or fall, whichever is less, in dB."""
        nearer = min(self.upper_gain_margin, -self.lower_gain_margin)
        return nearer if self._has_margins else math.nan

    @property
    def _has_margins(self) -> bool:
        return self.is_stable and not self.is_open


class LoopAnalysis(NamedTuple):
    """The margins of each loop of a system, and its sensitivity matrix at their frequencies."""

    loops: list[LoopMargins]
    sensitivity: Array


class Band(NamedTuple):
    """Up to which frequency a loop is analysed, and whether that is its Nyquist frequency."""

    highest: float
    is_sampled: bool


def loop_margins(system: control.LTI) -> LoopMargins:
    """Compute the margins of one open loop under negative feedback.

    Args:
        system: A python-control transfer function or state-space system, continuous or sampled,
            with one input and one output.

    Returns:
        The loop's margins and its frequency response.

    Raises:
        InputError: The system is not of that kind, or its loop can't be closed.

    Example:
        >>> import math
        >>> import control
        >>> from armwright.linear import loop_margins
        >>> found = loop_margins(control.tf([1], [1, 1, 0]))
        >>> round(math.degrees(found.phase_margin)), round(found.crossover, 2)
        (52, 0.79)
    """
    loop = _as_state_space(system)
    matrices = StateSpace(loop.A, loop.B, loop.C, loop.D)
    dt = float(loop.dt or 0)
    closed_poles = np.linalg.eigvals(loop.A - loop.B @ loop.C / (1 + loop.D))
    if dt:
        is_stable = bool((abs(closed_poles) <= MAX_STABLE_RADIUS).all())
    else:
        is_stable = bool((closed_poles.real <= 1e-9).all())

    def open_loop(at: Array) -> Array:
        return transfer_matrices(matrices, np.exp(1j * at * dt) if dt else 1j * at)

    frequencies = _frequencies_for(loop, closed_poles, dt)
    band = Band(frequencies[-1], is_sampled=bool(dt))
    (margins,) = analyse_loops(open_loop, frequencies, [band], is_stable=is_stable).loops
    return margins


def analyse_loops(
    open_loop: Callable[[Array], Array], frequencies: Array, bands: list[Band], *, is_stable: bool
) -> LoopAnalysis:
    """Break each loop of a system under negative feedback in turn, and find its margins.

    `open_loop` gives the matrix L at each of some frequencies. A coarse pass at `frequencies` finds
    the crossovers and peaks, and a fine pass refines them. Each loop has its own band.
    """

    def sensitivity_at(at: Array) -> Array:
        L = open_loop(at)
        return np.linalg.inv(np.eye(L.shape[-1]) + L)

    coarse = sensitivity_at(frequencies)
    extra = _refinements(frequencies, broken_loop_gains(coarse))
    merged = np.append(frequencies, extra)
    order = np.argsort(merged)
    frequencies = merged[order]
    sensitivity = np.vstack([coarse, sensitivity_at(extra)])[order]
    loops = []
    for response, (highest, is_sampled) in zip(
        broken_loop_gains(sensitivity).T, bands, strict=True
    ):
        kept = frequencies <= highest
        loops.append(
            _margins(frequencies[kept], response[kept], is_stable=is_stable, is_sampled=is_sampled)
        )
    return LoopAnalysis(loops, sensitivity)


def combined_disk_margin(sensitivity: Array) -> float:
    """Return the disk margin with a complex gain on every channel at once.

    It comes from an upper bound on the peak of μ, by Osborne's scaling.
    """
    identity = np.eye(sensitivity.shape[-1])
    M = sensitivity - identity / 2
    off_diagonal_squares = abs(M) ** 2 * (1 - identity) + 1e-30
    scale = np.ones(M.shape[:2])
    for _ in range(_OSBORNE_ITERATIONS):
        column_sums = (scale[:, None] @ off_diagonal_squares)[:, 0]
        row_sums = (off_diagonal_squares @ (1 / scale)[..., None])[..., 0]
        scale = np.sqrt(scale * np.sqrt(column_sums / row_sums))
    scaled = M * np.sqrt(scale[:, :, None] / scale[:, None, :])
    largest_eigenvalues = np.linalg.eigvalsh(scaled.conj().mT @ scaled)[:, -1]
    return float(1 / np.sqrt(largest_eigenvalues.max()))


def _as_state_space(system: control.LTI) -> control.StateSpace:
    import control

    try:
        loop = control.ss(system) if isinstance(system, control.LTI) else None
    except (TypeError, ValueError):
        loop = None
    if loop is None or not loop.issiso() or loop.D == -1:
        raise InputError(
            "this is not a proper python-control system with one input and output",
            "Give a transfer function or a state-space system whose loop can be closed.",
        )
    return loop


def _frequencies_for(loop: control.StateSpace, closed_poles: Array, dt: float) -> Array:
    """Return frequencies to well past every pole and zero, or up to the Nyquist frequency."""
    closed_poles = closed_poles[closed_poles != 0]
    roots = np.concatenate([closed_poles, np.linalg.eigvals(loop.A), loop.zeros()]).astype(complex)
    if dt:
        roots = np.log(roots[roots != 0]) / dt
    corners = np.ones(1)
    if roots.any():
        # Rounding moves a repeated integrator off zero. The closed loop has no such poles.
        noise = np.where(np.arange(len(roots)) < len(closed_poles), 1e-12, 1e-4)
        corners = abs(roots[abs(roots) > noise * abs(roots).max()])
    highest = math.pi / dt if dt else 1e3 * corners.max()
    return frequency_grid(1e-2 * corners.min(), highest, roots)


def broken_loop_gains(sensitivity: Array) -> Array:
    """Return the gain of each loop with the others closed, in a row for each frequency."""
    return 1 / np.diagonal(sensitivity, axis1=1, axis2=2) - 1


def _refinements(frequencies: Array, gains: Array) -> Array:
    """Return more frequencies where a loop has a crossover, a phase of -180° or its disk's peak."""
    crosses_unit_gain = np.diff(abs(gains) > 1, axis=0)
    crosses_negative_axis = np.diff(gains.imag > 0, axis=0) & (gains.real[1:] < 0)
    is_refined = np.asarray((crosses_unit_gain | crosses_negative_axis).any(axis=1))
    peaks = abs(1 / (1 + gains) - 0.5).argmax(axis=0)
    is_refined[np.clip([peaks - 1, peaks], 0, len(is_refined) - 1)] = True
    cuts = np.geomspace(frequencies[:-1][is_refined], frequencies[1:][is_refined], _REFINEMENT + 1)
    return cuts[1:-1].ravel()


def _margins(
    frequencies: Array, response: Array, *, is_stable: bool, is_sampled: bool
) -> LoopMargins:
    """Return the margins of one loop. Phases are measured from -180°."""
    logarithm = np.log(-response + 1e-300)
    log_gain = logarithm.real
    wrapped_phase = logarithm.imag

    gain_crossings = _zero_crossings(log_gain, largest_jump=math.inf)
    phases = _at_indices(np.unwrap(wrapped_phase), gain_crossings)

    # The gain can be raised or lowered to instability wherever the response is real and negative.
    # That can also be so at both ends: at DC, and at the Nyquist frequency.
    phase_crossings = _zero_crossings(wrapped_phase, largest_jump=math.pi)
    ends = []
    first_step = math.log(frequencies[1] / frequencies[0])
    starts_flat = abs(log_gain[1] - log_gain[0]) < _FLAT_SLOPE * first_step
    if starts_flat and response[0].real < 0:
        ends.append(0)
    if is_sampled and response[-1].real < 0:
        ends.append(-1)
    critical_log_gains = np.append(_at_indices(log_gain, phase_crossings), log_gain[ends])
    decibels = 20 / math.log(10) * -critical_log_gains

    return LoopMargins(
        is_stable=is_stable,
        crossovers=np.exp(_at_indices(np.log(frequencies), gain_crossings)),
        phase_margins=abs(np.angle(np.exp(1j * phases))),
        upper_gain_margin=float(decibels[decibels > 0].min(initial=math.inf)),
        lower_gain_margin=float(decibels[decibels <= 0].max(initial=-math.inf)),
        disk_margin=float(1 / abs(1 / (1 + response) - 0.5).max()) if is_stable else math.nan,
        frequencies=frequencies,
        response=response,
        is_open=not response.any(),
    )


def _zero_crossings(values: Array, *, largest_jump: float) -> Array:
    """Return the fractional indices at which the values change sign, ignoring large jumps."""
    is_jump = abs(np.diff(values)) > largest_jump
    i = np.flatnonzero(np.diff(values > 0) & ~is_jump)
    return i + values[i] / (values[i] - values[i + 1])


def _at_indices(values: Array, indices: Array) -> Array:
    """Return the values at fractional indices, by linear interpolation."""
    return np.interp(indices, np.arange(len(values)), values)
