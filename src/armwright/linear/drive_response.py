"""The frequency response of a loop with drives, broken at the torque that they ask for.

It is exact if every drive acts continuously, or if all sample at one rate. Between drives of
different rates, only the fundamental harmonic of a held demand is taken. The law's feedback is
part of the returned torque. If the law is slower than the drives, its commands also have harmonics,
whose loops stay closed. That is what a frequency analyser would measure.
"""

from __future__ import annotations

import numpy as np

from armwright.linear.frequency import transfer_matrices
from armwright.linear.time_response import augmented
from armwright.simulation.linearization.systems import (
    COMMAND_INPUTS,
    FEEDBACK_INPUTS,
    Drivetrain,
    FrozenLoop,
    LinearDrive,
    StateSpace,
)
from armwright.type_aliases import Array


def law_has_feedback(loop: FrozenLoop) -> bool:
    """Return whether the law's command depends on what it measures."""
    return bool(loop.controller.C.any() or loop.controller.D.any())


def has_harmonics(loop: FrozenLoop) -> bool:
    """Return whether a law feeds back what it samples more slowly than some drive acts."""
    assert loop.drivetrain is not None
    return law_has_feedback(loop) and any(drive.samples != 1 for drive in loop.drivetrain.drives)


def broken_at_the_command(loop: FrozenLoop, frequencies: Array) -> Array:
    """Return L at each frequency: from the command that arrives to minus the one that returns."""
    z = np.exp(1j * frequencies * loop.period)
    return -_delayed_law(loop, z) @ transfer_matrices(loop.plant, z)


def broken_at_the_torque(loop: FrozenLoop, frequencies: Array) -> Array:
    """Return L at each frequency: from the applied demand to minus the one that returns."""
    drivetrain = loop.drivetrain
    assert drivetrain is not None
    n = len(drivetrain.drives)
    arm = _ArmResponse(drivetrain, loop.period, frequencies)
    inner = np.zeros((len(frequencies), n, n), dtype=complex)
    for j, drive in enumerate(drivetrain.drives):
        feedback = arm.as_sampled(drivetrain.feedback_rows(j), drive.samples)
        inner[:, [j]] = _from_feedback(drive, loop.period, frequencies) @ feedback
    if not law_has_feedback(loop):
        return -inner

    z = np.exp(1j * frequencies * loop.period)
    by_drive = [_from_command(drive, loop.period, frequencies) for drive in drivetrain.drives]
    from_command = np.column_stack(by_drive)[:, :, None] * np.eye(n)
    sensed = arm.as_sampled(list(range(3 * n)), samples=1)
    sensed[:, 2 * n :] *= ((1 - 1 / z) / loop.period)[:, None, None]  # From an integral to a mean.
    is_torque = (np.arange(3 * n) >= 2 * n)[:, None]

    # The torque that the law measures is that of the demand which returns, as with no drives.
    by_applied = sensed * ~is_torque + sensed * is_torque @ inner
    by_command = sensed * is_torque @ from_command
    if has_harmonics(loop):
        fundamental = sensed @ np.linalg.solve(np.eye(n) - inner, from_command)
        by_command += transfer_matrices(loop.plant, z) - fundamental
    law = _delayed_law(loop, z)
    command = np.linalg.solve(np.eye(n) - law @ by_command, law @ by_applied)
    return -inner - from_command @ command


def _delayed_law(loop: FrozenLoop, z: Array) -> Array:
    return transfer_matrices(loop.controller, z) * (z**-loop.delay)[:, None, None]


class _ArmResponse:
    """The response of the arm's outputs to each drive's demand, held as that drive holds it."""

    def __init__(self, drivetrain: Drivetrain, period: float, frequencies: Array) -> None:
        self._samples = [drive.samples for drive in drivetrain.drives]
        n = len(self._samples)
        A, B, C, D = drivetrain.arm
        self._arm = StateSpace(A, B[:, :n], C, D[:, :n])
        self._period = period
        self._s = 1j * frequencies
        self._known: dict[int | None, Array] = {}

    def as_sampled(self, rows: list[int], samples: int | None) -> Array:
        """Return the response of some outputs, for one who reads them so many times a tick."""
        columns = []
        for j, held in enumerate(self._samples):
            if held is None or (samples is not None and held % samples == 0):
                columns.append(self._response(held)[:, rows, j])
            else:
                hold = _mean_of_exponential(self._s * self._period / held)
                columns.append(self._response(None)[:, rows, j] * hold[:, None])
        return np.stack(columns, axis=-1)

    def _response(self, samples: int | None) -> Array:
        if samples not in self._known:
            self._known[samples] = self._compute(samples)
        return self._known[samples]

    def _compute(self, samples: int | None) -> Array:
        from scipy.linalg import expm

        arm = self._arm
        if samples is None:
            return transfer_matrices(arm, self._s)
        step = self._period / samples
        states = len(arm.A)
        (transition,) = expm(augmented(arm.A[None], arm.B[None]) * step)
        A, B = np.split(transition[:states], [states], axis=1)
        return transfer_matrices(arm._replace(A=A, B=B), np.exp(self._s * step))


def _from_feedback(drive: LinearDrive, period: float, frequencies: Array) -> Array:
    """Return the response of a drive's demand to its feedback, with its mean gains over a tick."""
    mean = StateSpace(*(matrix.mean(axis=0) for matrix in drive.gains))
    z = np.exp(1j * frequencies * period / (drive.samples or 1))
    return transfer_matrices(mean, z)[..., FEEDBACK_INPUTS]


def _from_command(drive: LinearDrive, period: float, frequencies: Array) -> Array:
    """Return the fundamental harmonic of a drive's demand, for commands of each frequency."""
    x = 1j * frequencies * period
    value_and_rate = np.column_stack([np.ones(len(x)), -np.expm1(-x) / period])
    A, B, C, D = drive.gains
    if drive.samples is None:  # Its gains change steadily from the start of a tick to the end.
        mean = _mean_of_exponential(x)
        of_the_end = (mean - np.exp(-x)) / x
        weights = np.column_stack([mean - of_the_end, of_the_end])
        return np.sum(weights @ D[:, 0, COMMAND_INPUTS] * value_and_rate, axis=1)
    shares = np.arange(drive.samples) / drive.samples
    weights = np.exp(-np.outer(x, shares)) / drive.samples
    to_memory_and_demand = np.concatenate([B, D], axis=1)[..., COMMAND_INPUTS]
    fundamental = np.einsum("fk,kij,fj->fi", weights, to_memory_and_demand, value_and_rate)
    size = A.shape[-1]
    memory = StateSpace(A.mean(axis=0), np.eye(size), C.mean(axis=0), np.zeros((1, size)))
    through_memory = transfer_matrices(memory, np.exp(x / drive.samples))[:, 0]
    return np.sum(through_memory * fundamental[:, :-1], axis=1) + fundamental[:, -1]


def _mean_of_exponential(x: Array) -> Array:
    """Return the mean of exp(-x t) for t from 0 to 1, which is the response of a hold."""
    return -np.expm1(-x) / x
