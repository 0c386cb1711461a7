"""The frequency response of a loop with drives, broken at the torque that they ask for.

It is exact if every drive acts continuously, or if all sample at one rate. Between drives of
different rates, only the fundamental harmonic of a held demand is taken. The law's feedback is
part of the returned torque. If the law is slower than the drives, its commands also have harmonics,
whose loops stay closed. That is what a frequency analyser would measure.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from armwright.linear.frequency import transfer_function, transfer_matrices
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
    delayed_law = transfer_matrices(loop.controller, z) * (z**-loop.delay)[:, None, None]
    return -delayed_law @ transfer_matrices(loop.plant, z)


class BrokenAtTheTorque:
    """Gives L at some frequencies: from the applied demand to minus the one that returns."""

    def __init__(self, loop: FrozenLoop) -> None:
        assert loop.drivetrain is not None
        self._loop = loop
        self._drivetrain = loop.drivetrain
        self._arm = _ArmResponse(loop.drivetrain, loop.period)
        self._drives = [_DriveResponse(drive, loop.period) for drive in loop.drivetrain.drives]
        self._law = transfer_function(loop.controller)

    def __call__(self, frequencies: Array) -> Array:
        s = 1j * frequencies
        has_feedback = law_has_feedback(self._loop)
        readers = {drive.samples for drive in self._drives} | ({1} if has_feedback else set())
        as_sampled = self._arm.as_sampled(s, readers)
        rows = []
        for j, drive in enumerate(self._drives):
            feedback = as_sampled[drive.samples][:, self._drivetrain.feedback_rows(j)]
            rows.append(drive.from_feedback(s) @ feedback)
        inner = np.concatenate(rows, axis=1)
        if not has_feedback:
            return -inner
        sensed = as_sampled[1][:, self._drivetrain.rows_for_the_law]
        return -inner - self._through_the_law(s, sensed, inner)

    def _through_the_law(self, s: Array, sensed: Array, inner: Array) -> Array:
        """Return the law's part of the returned demand, where `inner` is the drives' own part."""
        loop = self._loop
        n = len(self._drives)
        z = np.exp(s * loop.period)
        by_drive = np.column_stack([drive.from_command(s) for drive in self._drives])
        from_command = by_drive[:, :, None] * np.eye(n)
        is_torque = (np.arange(sensed.shape[1]) // n == 2)[:, None]
        motion = sensed * ~is_torque
        mean_torque = sensed * is_torque * ((1 - 1 / z) / loop.period)[:, None, None]

        # The torque that the law measures is that of the demand which returns, as with no drives.
        by_applied = motion + mean_torque @ inner
        by_command = mean_torque @ from_command
        if has_harmonics(loop):
            demand = np.linalg.solve(np.eye(n) - inner, from_command)
            by_command += self._lifted(z) - (motion + mean_torque) @ demand
        law = self._law(z) * (z**-loop.delay)[:, None, None]
        return from_command @ np.linalg.solve(np.eye(n) - law @ by_command, law @ by_applied)

    @functools.cached_property
    def _lifted(self) -> Callable[[Array], Array]:
        return transfer_function(self._loop.plant)


class _ArmResponse:
    """The response of the arm's outputs to each drive's demand, held as that drive holds it."""

    def __init__(self, drivetrain: Drivetrain, period: float) -> None:
        self._samples = [drive.samples for drive in drivetrain.drives]
        n = len(self._samples)
        A, B, C, D = drivetrain.arm
        self._arm = StateSpace(A, B[:, :n], C, D[:, :n])
        self._period = period
        self._function = functools.cache(self._function_of_s)

    def as_sampled(self, s: Array, readers: set[int | None]) -> dict[int | None, Array]:
        """Return the response for each of some readers, who take so many samples a tick."""
        response = functools.cache(lambda samples: self._function(samples)(s))

        def to_demand(j: int, samples: int | None) -> Array:
            held = self._samples[j]
            if held is None or (samples is not None and held % samples == 0):
                return response(held)[..., j]
            return response(None)[..., j] * _mean_of_exponential(s * self._period / held)[:, None]

        joints = range(len(self._samples))
        return {each: np.stack([to_demand(j, each) for j in joints], axis=-1) for each in readers}

    def _function_of_s(self, samples: int | None) -> Callable[[Array], Array]:
        from scipy.linalg import expm

        arm = self._arm
        if samples is None:
            return transfer_function(arm)
        step = self._period / samples
        states = len(arm.A)
        (transition,) = expm(augmented(arm.A[None], arm.B[None]) * step)
        A, B = np.split(transition[:states], [states], axis=1)
        of_z = transfer_function(arm._replace(A=A, B=B))
        return lambda s: of_z(np.exp(s * step))


class _DriveResponse:
    """The response of one drive's demand. Its own loop has its mean gains over a tick."""

    def __init__(self, drive: LinearDrive, period: float) -> None:
        self.samples = drive.samples
        self._gains = drive.gains
        self._period = period
        A, B, C, D = (matrix.mean(axis=0) for matrix in drive.gains)
        self._of_feedback = np.vstack([B, D])[:, FEEDBACK_INPUTS]
        size = len(A)
        adding = StateSpace(A, np.eye(size, size + 1), C, np.eye(1, size + 1, size))
        self._from_memory_and_demand = transfer_function(adding)

    def from_feedback(self, s: Array) -> Array:
        """Return the response to each field of its feedback."""
        return self._from_additions(s) @ self._of_feedback

    def from_command(self, s: Array) -> Array:
        """Return the fundamental harmonic of its response to commands."""
        x = s * self._period
        if self.samples is None:  # Its gains change steadily from the start of a tick to the end.
            mean = _mean_of_exponential(x)
            of_the_end = (mean - np.exp(-x)) / x
            weights = np.column_stack([mean - of_the_end, of_the_end])
        else:
            weights = np.exp(-np.outer(x, np.arange(self.samples) / self.samples)) / self.samples
        of_command = np.concatenate([self._gains.B, self._gains.D], axis=1)[..., COMMAND_INPUTS]
        fundamental = np.tensordot(weights, of_command, axes=1)
        value_and_rate = np.column_stack([np.ones(len(x)), -np.expm1(-x) / self._period])
        return (self._from_additions(s) @ fundamental @ value_and_rate[..., None]).ravel()

    def _from_additions(self, s: Array) -> Array:
        """Return the response to what is added to its next memory, and to its demand."""
        return self._from_memory_and_demand(np.exp(s * self._period / (self.samples or 1)))


def _mean_of_exponential(x: Array) -> Array:
    """Return the mean of exp(-x t) for t from 0 to 1, which is the response of a hold."""
    return -np.expm1(-x) / x
