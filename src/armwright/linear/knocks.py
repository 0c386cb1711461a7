"""Which knocks a loop gets, and what its answers to them say of its stability."""

from __future__ import annotations

import numpy as np

from armwright.errors import InputError
from armwright.simulation.linearization.knock import CREEP, HARD_KNOCK, SOFT_KNOCK, Answers
from armwright.simulation.linearization.measured_law import MeasuredLaw
from armwright.simulation.linearization.traced_law import TracedLaw
from armwright.type_aliases import Array

UNDECIDED = "stability could not be decided"
_SMALL_SPEED = HARD_KNOCK / 4
_LAGGING = 0.8  # A joint that is short of the creep by a larger share does not follow it.
_GROWTH = 3.0  # Of the speed, over half of the test.
_LEAST_DRIFT = 1e-3  # In rad or m. A smaller error may be the hunting of a dead band.
_DRIFT_RATE = 0.005  # The share by which an error must grow in each quarter of the test.
_OTHER_PUSHES = (1.237, 0.829)  # As shares of the first. They are not round, as a law's steps are.


def knock_failures(
    law: TracedLaw | MeasuredLaw, *, soft: Array, hard: Array, passing: Array, unmodelled: Array
) -> dict[int, str]:
    """By pose, why its knocks do not establish stability.

    The first three masks say at which poses the held loop gets a soft knock and a hard one, and
    at which the loop gets a soft one with the gains that it has on its way through. Where the law
    is `unmodelled`, the knocks alone must show that it is stable.
    """
    failures: dict[int, str] = {}
    for mask, speed, is_passing in (
        (soft, SOFT_KNOCK, False),
        (hard, HARD_KNOCK, False),
        (passing, SOFT_KNOCK, True),
    ):
        poses = np.flatnonzero(mask)
        if failures and not law.is_exact:
            break  # A law in Python is slow, and is examined one run at a time.
        if not len(poses):
            continue
        try:
            answers = law.knock(poses, speed, is_passing=is_passing)
            if not is_passing:
                answers.errors[_only_coasting(law, poses, speed, answers)] = 0.0
        except InputError as error:
            why = undecided(f"the law failed on the bench ({error.problem})")
            return dict.fromkeys(poses.tolist(), why) | failures
        for row, pose in enumerate(poses.tolist()):
            answer = Answers(*(column[row] for column in answers))
            reason = _why_unstable(answer, is_passing)
            if not reason and unmodelled[pose]:
                reason = _why_undecided(answer, must_follow=speed == SOFT_KNOCK and not is_passing)
            if reason:
                failures.setdefault(pose, reason)
    return failures


def undecided(why: str) -> str:
    """The reason of a fault, for a loop that is neither shown stable nor shown unstable."""
    return f"{UNDECIDED}: {why}, in the pose"


def _only_coasting(
    law: TracedLaw | MeasuredLaw, poses: Array, speed: float, answers: Answers
) -> Array:
    """The rows in which a joint seemed to drift, but rests under a harder push and a softer one.

    A push that equals a step of a rounded torque leaves a joint free to coast along that step.
    """
    suspects = np.array([_drifts(errors) for errors in answers.errors])
    rows = np.flatnonzero(suspects.any(axis=1))
    for share in _OTHER_PUSHES:
        if not len(rows):
            break
        again = law.knock(poses[rows], speed, is_passing=False, push_share=share)
        rises = np.array([_rises(errors) for errors in again.errors])
        has_run_away = np.isinf(again.late_speed)
        rows = rows[~(rises & suspects[rows]).any(axis=1) & ~has_run_away]
    return rows


def _why_unstable(answer: Answers, is_passing: bool) -> str | None:
    unstable = "the loop is unstable: without friction,"
    if is_passing:
        unstable += " and with the gains that it has on the move,"
    if np.isinf(answer.late_speed):
        return f"{unstable} a knock sends the arm away from the pose"
    is_large = answer.late_speed > max(HARD_KNOCK, answer.early_speed / 2)
    is_growing = answer.late_speed > max(SOFT_KNOCK, _GROWTH * answer.early_speed)
    if is_large or is_growing:
        return (
            f"{unstable} a knock grows into a motion of {answer.late_speed:.2g} rad/s in the pose"
        )
    if not is_passing and _drifts(answer.errors).any():
        return "the loop drifts: without friction, a steady push takes it ever farther off the pose"
    return None


def _why_undecided(answer: Answers, *, must_follow: bool) -> str | None:
    if answer.late_speed > max(_SMALL_SPEED, answer.early_speed / 2):
        motion = f"a knock leaves the arm moving at {answer.late_speed:.2g} rad/s"
        return undecided(f"the law has no linear model, and {motion}")
    if must_follow and (answer.offset > _LAGGING * CREEP).any():
        return undecided("the law has no linear model, and the arm does not follow its reference")
    return None


def _drifts(errors: Array) -> Array:
    """For each joint, whether its mean error rises and does not level off."""
    first, second, third = errors * np.sign(errors[-1])
    return np.asarray(_rises(errors) & (third - second >= 0.95 * (second - first)))


def _rises(errors: Array) -> Array:
    """For each joint, whether its mean error grows from the second quarter to the third."""
    first, second, _ = errors * np.sign(errors[-1])
    return np.asarray((first > _LEAST_DRIFT) & (second > (1 + _DRIFT_RATE) * first))
