"""The margins of a loop with drives at one pose, and the frequencies at which they are sought."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from armwright.linear.broken_loop import Band, LoopAnalysis, analyse_loops, broken_loop_gains
from armwright.linear.drive_response import BrokenAtTheTorque, has_harmonics, law_has_feedback
from armwright.linear.frequency import frequency_grid
from armwright.simulation.linearization.lifting import lift, with_continuous_drives
from armwright.simulation.linearization.systems import Drivetrain, FrozenLoop
from armwright.type_aliases import Array

_PAST_THE_FASTEST_POLE = 30.0
_SHORT_OF_NYQUIST = 1 - 1e-7  # There, a drive of half the rate has its integrators' infinite gain.
_FAST_POLE = 1e-6  # A smaller pole, over one tick, makes no sharp resonance.
_MOST_ALIASES = 32
_SMOOTH_CHANGE = 0.25  # Of the logarithm of a gain, from one frequency to the next.
_GAINS_THAT_MATTER = (1e-2, 1e2)
_FILLING_ROUNDS = 2
_CUTS = np.arange(1, 6) / 6  # Where an interval is cut in each round.
_HIGHEST_TRIED_GAIN = 40.0  # This and the next are in dB.
_GAIN_PRECISION = 0.02
_CLEARLY_UNSTABLE = 1 + 1e-6  # A spectral radius.


def analyse_drives(
    loop: FrozenLoop, closed_poles: Array, of_the_law: Array, *, is_stable: bool
) -> LoopAnalysis:
    """Return the margins at each drive's demand. `of_the_law` are frequencies to include."""
    drivetrain = loop.drivetrain
    assert drivetrain is not None
    open_loop = BrokenAtTheTorque(loop)
    resonances = np.concatenate(
        [np.linalg.eigvals(drivetrain.arm.A), np.linalg.eigvals(with_continuous_drives(drivetrain))]
    )
    bands = _bands(drivetrain, loop.period, fastest=np.abs(resonances).max())
    tops = [band.highest for band in bands]
    poles = np.append(resonances, _unfolded(closed_poles, open_loop, loop.period, max(tops)))
    frequencies = np.union1d(frequency_grid(of_the_law[0], max(tops), poles), tops)
    if law_has_feedback(loop):  # The lowest of the law's frequencies is there already.
        frequencies = np.union1d(frequencies, of_the_law[of_the_law < max(tops)][1:])
    frequencies = _filled_in(open_loop, frequencies)
    analysis = analyse_loops(open_loop, frequencies, bands, is_stable=is_stable)
    if not (is_stable and has_harmonics(loop)):
        return analysis
    loops = [
        replace(each, upper_gain_margin=_true_gain_margin(loop, j, each.upper_gain_margin))
        for j, each in enumerate(analysis.loops)
    ]
    return analysis._replace(loops=loops)


def _true_gain_margin(loop: FrozenLoop, joint: int, predicted: float) -> float:
    """Return an upper gain margin in dB, lowered if the lifted loop is unstable before it.

    The frequency response predicts it for a gain on one harmonic, and a real gain is on them all.
    """
    stable = 0.0
    unstable = min(predicted - _GAIN_PRECISION, _HIGHEST_TRIED_GAIN)
    if _radius_with_gain(loop, joint, unstable) <= _CLEARLY_UNSTABLE:
        return predicted
    while unstable - stable > _GAIN_PRECISION:
        middle = (stable + unstable) / 2
        if _radius_with_gain(loop, joint, middle) <= _CLEARLY_UNSTABLE:
            stable = middle
        else:
            unstable = middle
    return stable


def _radius_with_gain(loop: FrozenLoop, joint: int, decibels: float) -> float:
    """Return the spectral radius if one motor gives more torque than it is known to."""
    assert loop.drivetrain is not None
    stronger = loop.drivetrain.rows(np.newaxis)
    B = stronger.arm.B.copy()
    C = stronger.arm.C.copy()
    gain = 10 ** (decibels / 20)
    B[..., joint] *= gain
    C[:, 2 * len(stronger.drives) + joint] /= gain
    stronger = stronger._replace(arm=stronger.arm._replace(B=B, C=C))
    closed = loop._replace(plant=lift(stronger, loop.period).system.rows(0)).closed()
    return float(abs(np.linalg.eigvals(closed)).max())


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


def _filled_in(open_loop: Callable[[Array], Array], frequencies: Array) -> Array:
    """Return more frequencies wherever a loop's gain passes 1 or turns sharply."""

    def gains_at(at: Array) -> Array:
        L = open_loop(at)
        return broken_loop_gains(np.linalg.inv(np.eye(L.shape[-1]) + L)) + 1e-300

    least, greatest = _GAINS_THAT_MATTER
    gains = gains_at(frequencies)
    for _ in range(_FILLING_ROUNDS):
        matters = (abs(gains) > least) & (abs(gains) < greatest)
        is_sharp = abs(np.log(gains[1:] / gains[:-1])) > _SMOOTH_CHANGE
        passes_one = np.diff(abs(gains) > 1, axis=0)
        is_cut = passes_one | (is_sharp & (matters[1:] | matters[:-1]))
        after = np.flatnonzero(is_cut.any(axis=1)) + 1
        if not len(after):
            break
        places = np.repeat(after, len(_CUTS))
        shares = np.tile(_CUTS, len(after))
        more = frequencies[places - 1] ** (1 - shares) * frequencies[places] ** shares
        frequencies = np.insert(frequencies, places, more)
        gains = np.insert(gains, places, gains_at(more), axis=0)
    return frequencies
