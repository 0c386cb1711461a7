"""The margins of a loop with drives at one pose, and the frequencies at which they are sought."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from armwright.linear.broken_loop import Band, LoopAnalysis, analyse_loops, broken_loop_gains
from armwright.linear.drive_response import broken_at_the_torque
from armwright.linear.frequency import frequency_grid
from armwright.simulation.linearization.lifting import with_continuous_drives
from armwright.simulation.linearization.systems import Drivetrain, FrozenLoop
from armwright.type_aliases import Array

_PAST_THE_FASTEST_POLE = 30.0
_SHORT_OF_NYQUIST = 1 - 1e-7  # There, a drive of half the rate has its integrators' infinite gain.
_FAST_POLE = 1e-6  # A smaller pole, over one tick, makes no sharp resonance.
_MOST_ALIASES = 32
_SMOOTH_CHANGE = 0.25  # Of the logarithm of a gain, from one frequency to the next.
_GAINS_THAT_MATTER = (1e-2, 1e2)
_HALVINGS = 6


def analyse_drives(
    loop: FrozenLoop, closed_poles: Array, of_the_law: Array, *, is_stable: bool
) -> LoopAnalysis:
    """Return the margins at each drive's demand. `of_the_law` are frequencies to include."""
    drivetrain = loop.drivetrain
    assert drivetrain is not None
    open_loop = functools.partial(broken_at_the_torque, loop)
    resonances = np.concatenate(
        [np.linalg.eigvals(drivetrain.arm.A), np.linalg.eigvals(with_continuous_drives(drivetrain))]
    )
    bands = _bands(drivetrain, loop.period, fastest=np.abs(resonances).max())
    tops = [band.highest for band in bands]
    poles = np.append(resonances, _unfolded(closed_poles, open_loop, loop.period, max(tops)))
    frequencies = frequency_grid(of_the_law[0], max(tops), poles)
    frequencies = np.union1d(frequencies, tops)
    frequencies = _without_near_repeats(frequencies, of_the_law[of_the_law < max(tops)])
    return analyse_loops(open_loop, _filled_in(open_loop, frequencies), bands, is_stable=is_stable)


def _bands(drivetrain: Drivetrain, period: float, fastest: float) -> list[Band]:
    """A sampled drive's band ends at its Nyquist frequency, and another's well past every pole."""
    nyquist = _SHORT_OF_NYQUIST * math.pi / period
    return [
        Band(max(_PAST_THE_FASTEST_POLE * fastest, nyquist), is_sampled=False)
        if drive.samples is None
        else Band(drive.samples * nyquist, is_sampled=True)
        for drive in drivetrain.drives
    ]


def _unfolded(
    poles: Array, open_loop: Callable[[Array], Array], period: float, highest: float
) -> Array:
    """Return the closed loop's ringing poles in continuous time.

    A pole over one tick stands for many frequencies. The true one is where the loop is most
    sensitive.
    """
    folded = np.log(poles[(abs(poles) > _FAST_POLE) & (poles.imag > 0)].astype(complex)) / period
    turns = min(math.ceil(highest * period / math.tau), _MOST_ALIASES)
    shifts = np.arange(-turns, turns) * math.tau / period
    aliases = abs(folded.imag[:, None] + shifts) * (1 + 1e-7)
    if not aliases.size:
        return folded
    L = open_loop(aliases.ravel())
    sensitivity = np.linalg.inv(np.eye(L.shape[-1]) + L)
    peaks = abs(np.diagonal(sensitivity, axis1=1, axis2=2) - 1).max(axis=1).reshape(aliases.shape)
    best = np.where(aliases < highest, peaks, 0.0).argmax(axis=1)
    return folded.real + 1j * aliases[np.arange(len(folded)), best]


def _without_near_repeats(frequencies: Array, more: Array) -> Array:
    """Return the frequencies with those of some more that are not as good as among them."""
    is_repeat = np.isclose(more[:, None], frequencies, rtol=1e-6, atol=0).any(axis=1)
    return np.union1d(frequencies, more[~is_repeat])


def _filled_in(open_loop: Callable[[Array], Array], frequencies: Array) -> Array:
    """Return more frequencies wherever a loop's gain passes 1, or turns as sharply as at a notch."""

    def gains_at(at: Array) -> Array:
        L = open_loop(at)
        return broken_loop_gains(np.linalg.inv(np.eye(L.shape[-1]) + L)) + 1e-300

    least, greatest = _GAINS_THAT_MATTER
    gains = gains_at(frequencies)
    for _ in range(_HALVINGS):
        matters = (abs(gains) > least) & (abs(gains) < greatest)
        is_sharp = abs(np.log(gains[1:] / gains[:-1])) > _SMOOTH_CHANGE
        passes_one = np.diff(abs(gains) > 1, axis=0)
        is_halved = passes_one | (is_sharp & (matters[1:] | matters[:-1]))
        after = np.flatnonzero(is_halved.any(axis=1)) + 1
        if not len(after):
            break
        middles = np.sqrt(frequencies[after - 1] * frequencies[after])
        frequencies = np.insert(frequencies, after, middles)
        gains = np.insert(gains, after, gains_at(middles), axis=0)
    return frequencies
