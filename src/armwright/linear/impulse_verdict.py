"""Which impulse tests a loop gets, and what their results say of its stability.

An impulse test gives the joints of the simulated arm a sudden speed. Messages and the manual call
it a knock.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.errors import InputError
from armwright.simulation.linearization.impulse_test import (
    HARD_IMPULSE,
    RAMP_DISTANCE,
    SOFT_IMPULSE,
    ImpulseResponse,
)
from armwright.simulation.linearization.measured_law import MeasuredLaw
from armwright.simulation.linearization.traced_law import TracedLaw
from armwright.type_aliases import Array

_SMALL_SPEED = HARD_IMPULSE / 4
_MAX_LAG = 0.8  # A joint that lags the creep by a larger fraction does not follow it.
_MAX_GROWTH = 3.0  # Of the speed, over half of the test.
_MIN_DRIFT = 1e-3  # In rad or m. A smaller error may be the hunting of a dead band.
_DRIFT_RATE = 0.005  # The fraction by which an error must grow in each quarter of the test.
# An error levels off if it grows by less than this fraction of its previous growth.
_LEVELLING_OFF = 0.95
# Multiples of the first push. They are not round numbers, as a quantised law's steps are.
_OTHER_PUSHES = (1.237, 0.829)


class Failure(NamedTuple):
    """Why an impulse test does not establish stability, and whether it shows an instability."""

    reason: str
    shows_instability: bool


def impulse_failures(
    law: TracedLaw | MeasuredLaw,
    *,
    soft: Array,
    hard: Array,
    moving: Array,
    unmodelled: Array,
    in_contact: Array,
    nonlinear_part: str,
) -> dict[int, Failure]:
    """Run impulse tests, and return the first failure at each pose that has one.

    Each mask has an element for each pose.

    Args:
        law: The law under test.
        soft: Where the loop at rest gets a soft impulse.
        hard: Where the loop at rest gets a hard impulse.
        moving: Where the loop gets a soft impulse with the gains that it has on the move.
        unmodelled: Where the law has no linear model, so that the tests alone must show stability.
        in_contact: Where a surface may keep the arm from following its reference.
        nonlinear_part: The words for what has no model there, such as "the law".
    """
    failures: dict[int, Failure] = {}
    for mask, speed, is_moving in (
        (soft, SOFT_IMPULSE, False),
        (hard, HARD_IMPULSE, False),
        (moving, SOFT_IMPULSE, True),
    ):
        poses = np.flatnonzero(mask)
        if failures and not law.is_exact:
            break  # A law in Python is slow, and is examined one run at a time.
        if not len(poses):
            continue
        try:
            responses = law.impulse_test(poses, speed, is_moving=is_moving)
            if not is_moving:
                responses.errors[_only_coasting(law, poses, speed, responses)] = 0.0
        except InputError as error:
            failure = _undecided_failure(f"the law failed on the bench ({error.problem})")
            return dict.fromkeys(poses.tolist(), failure) | failures
        for row, pose in enumerate(poses.tolist()):
            must_follow = speed == SOFT_IMPULSE and not is_moving and not in_contact[pose]
            response = ImpulseResponse(*(column[row] for column in responses))
            if reason := _why_unstable(response, is_moving=is_moving):
                failures.setdefault(pose, Failure(reason, shows_instability=True))
            elif unmodelled[pose] and (why := _why_undecided(response, must_follow=must_follow)):
                failure = _undecided_failure(f"{nonlinear_part} has no linear model, and {why}")
                failures.setdefault(pose, failure)
    return failures


def undecided_reason(why: str) -> str:
    """Return the reason of a fault, for a loop that is neither shown stable nor shown unstable."""
    return f"stability could not be decided: {why}, in the pose"


def _undecided_failure(why: str) -> Failure:
    return Failure(undecided_reason(why), shows_instability=False)


def _only_coasting(
    law: TracedLaw | MeasuredLaw, poses: Array, speed: float, responses: ImpulseResponse
) -> Array:
    """Return the rows in which a joint seemed to drift, but rests under a harder and a softer push.

    A push that equals one level of a quantised torque leaves a joint free to coast within that
    level.
    """
    is_suspect = np.array([_drifts(errors) for errors in responses.errors])
    rows = np.flatnonzero(is_suspect.any(axis=1))
    for multiple in _OTHER_PUSHES:
        if not len(rows):
            break
        again = law.impulse_test(poses[rows], speed, is_moving=False, push_share=multiple)
        rises = np.array([_rises(errors) for errors in again.errors])
        has_run_away = np.isinf(again.late_speed)
        rows = rows[~(rises & is_suspect[rows]).any(axis=1) & ~has_run_away]
    return rows


def _why_unstable(response: ImpulseResponse, *, is_moving: bool) -> str | None:
    """Return how one test shows an instability, if it does."""
    unstable = "the loop is unstable: without friction,"
    if is_moving:
        unstable += " and with the gains that it has on the move,"
    if np.isinf(response.late_speed):
        return f"{unstable} a knock sends the arm away from the pose"
    is_large = response.late_speed > max(HARD_IMPULSE, response.early_speed / 2)
    is_growing = response.late_speed > max(SOFT_IMPULSE, _MAX_GROWTH * response.early_speed)
    if is_large or is_growing:
        motion = f"a motion of {response.late_speed:.2g} rad/s"
        return f"{unstable} a knock grows into {motion} in the pose"
    if not is_moving and _drifts(response.errors).any():
        return "the loop drifts: without friction, a steady push takes it ever farther off the pose"
    return None


def _why_undecided(response: ImpulseResponse, *, must_follow: bool) -> str | None:
    """Return why one test is not enough to show stability without a model, if it is not."""
    if response.late_speed > max(_SMALL_SPEED, response.early_speed / 2):
        return f"a knock leaves the arm moving at {response.late_speed:.2g} rad/s"
    if must_follow and (response.offset > _MAX_LAG * RAMP_DISTANCE).any():
        return "the arm does not follow its reference"
    return None


def _drifts(errors: Array) -> Array:
    """Return, for each joint, whether its mean error rises and does not level off."""
    second, third, fourth = _along_last_error(errors)
    return np.asarray(_rises(errors) & (fourth - third >= _LEVELLING_OFF * (third - second)))


def _rises(errors: Array) -> Array:
    """Return, for each joint, whether its mean error grows from the second quarter to the third."""
    second, third, _ = _along_last_error(errors)
    return np.asarray((second > _MIN_DRIFT) & (third > (1 + _DRIFT_RATE) * second))


def _along_last_error(errors: Array) -> Array:
    """Return the mean errors of the last three quarters, signed so that the last is positive."""
    return errors * np.sign(errors[-1])
