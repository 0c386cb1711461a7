"""Watching the tip's contact inside the compiled loop, one step of a job at a time.

It finds what fails a run whatever its requirements say, and it keeps some of the poses in which the
tip touches, for the stability check.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.selection import select
from armwright.simulation.forces.tip_contact import ContactState
from armwright.simulation.sample import Interval, Sample
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Scalar

NEVER = -1.0
"""The time of something that has not happened."""

CHATTER_BOUNCES = 8
"""So many bounces in a row, none of them less than half as hard as the first, are chatter."""

PARTS_OF_A_STEP = 5
"""A step's time is cut into so many parts, and the last touch in each is kept."""

_LEAST_CHATTER_FORCE = 1.0  # In N. A tip that only grazes a surface does not chatter.
_OPPOSITE = -0.5  # The cosine from which two normals are those of opposite faces.


class _Bounces(NamedTuple):
    """The latest series of bounces. Forces are the peaks of single touches, in N."""

    count_so_far: Scalar
    first_force: Scalar
    present_force: Scalar


class ContactRecord(NamedTuple):
    """What a step has shown so far.

    Attributes:
        touches: A row with a time and the joints' positions for each part of the step. With several
            surfaces, there is then a row for the last touch of each.
        bounces: The series that may turn out to be chatter.
        chatter_time: When it did.
        breach_times: When the tip first passed through each surface.
    """

    touches: Array
    bounces: _Bounces
    chatter_time: Scalar
    breach_times: Array


def touch_count(setup: Setup) -> int:
    """Return how many rows `ContactRecord.touches` has."""
    surfaces = len(setup.surfaces)
    return PARTS_OF_A_STEP + (surfaces if surfaces > 1 else 0)


def contact_widths(setup: Setup) -> dict[str, int | None]:
    """Return the columns that `ContactMonitor.results` fills."""
    if not setup.surfaces:
        return {}
    return {
        "touches": touch_count(setup) * (1 + len(setup.arm.joint_names)),
        "chatter_time": None,
        "breach_times": len(setup.surfaces),
    }


class ContactMonitor:
    """Keeps a `ContactRecord`. If there is no surface, it adds nothing to the program."""

    def __init__(self, setup: Setup, *, is_watching: bool) -> None:
        self._setup = setup
        self._is_watching = is_watching and bool(setup.surfaces)

    def initial_state(self) -> ContactRecord | None:
        """Return the record with which a run or a job's step begins."""
        if not self._is_watching:
            return None
        setup = self._setup
        touches = np.zeros((touch_count(setup), 1 + len(setup.arm.joint_names)))
        touches[:, 0] = NEVER
        no_breach = np.full(len(setup.surfaces), NEVER)
        return ContactRecord(touches, _Bounces(0.0, 0.0, 0.0), NEVER, no_breach)

    def substep(
        self,
        record: ContactRecord | None,
        interval: Interval,
        before: ContactState | None,
        after: ContactState | None,
        step_length: Scalar,
    ) -> ContactRecord | None:
        """Return the record after one step of the integrator, in a job's step of this length."""
        if record is None or before is None or after is None:
            return record
        t = interval.end.t
        bounces = _after_one_step(record.bounces, interval.end)
        chatters = np.logical_and(bounces.count_so_far >= CHATTER_BOUNCES, record.chatter_time < 0)
        is_breached = np.logical_and(_passes_through(before, after), record.breach_times < 0)
        return ContactRecord(
            touches=_with_touch(record.touches, interval, after, step_length),
            bounces=bounces,
            chatter_time=np.where(chatters, t, record.chatter_time),
            breach_times=np.where(is_breached, t, record.breach_times),
        )

    def results(self, record: ContactRecord | None) -> dict[str, Scalar]:
        """Return the values of the `contact_widths`."""
        if record is None:
            return {}
        return {
            "touches": record.touches,
            "chatter_time": record.chatter_time,
            "breach_times": record.breach_times,
        }


def _with_touch(
    touches: Array, interval: Interval, contact: ContactState, step_length: Scalar
) -> Array:
    is_touching = traced([touch.gap < 0 for touch in contact.touches])
    part = np.floor(PARTS_OF_A_STEP * interval.start.job_step.elapsed / step_length)
    part = np.minimum(part, PARTS_OF_A_STEP - 1)
    is_kept = [np.logical_and(np.any(is_touching), part == i) for i in range(PARTS_OF_A_STEP)]
    if len(is_touching) > 1:
        is_kept += list(is_touching)
    # The time is within the interval, so that it can't be taken for one of the next step's.
    row = traced([interval.start.t + 0.5 * interval.duration, *interval.end.q])
    return np.where(traced(is_kept)[:, None], row, touches)


def _after_one_step(bounces: _Bounces, sample: Sample) -> _Bounces:
    """Return the series of bounces after one more sample.

    A reference that moves may mean to tap the surface. Unless it presses, that ends the series.
    """
    force = np.linalg.norm(sample.contact_force)
    peak = np.maximum(bounces.present_force, force)
    has_left = np.logical_and(force == 0, peak > _LEAST_CHATTER_FORCE)
    goes_on = np.logical_and(bounces.count_so_far > 0, peak >= 0.5 * bounces.first_force)
    one_more = _Bounces(
        count_so_far=np.where(goes_on, bounces.count_so_far + 1, 1.0),
        first_force=np.where(goes_on, bounces.first_force, peak),
        present_force=0.0,
    )
    following = select(has_left, one_more, bounces._replace(present_force=peak))
    presses = np.any(traced(sample.job_step.press != 0))
    is_at_rest = sample.job_step.elapsed >= sample.job_step.duration
    counts = np.logical_or(presses, is_at_rest)
    return following._replace(count_so_far=np.where(counts, following.count_so_far, 0.0))


def _passes_through(before: ContactState, after: ContactState) -> Array:
    """Return, for each surface, whether the tip has gone from one face to the opposite one."""
    travel = np.linalg.norm(after.X_WT[:3, 3] - before.X_WT[:3, 3])
    return traced(
        [
            np.logical_and(old.normal @ new.normal < _OPPOSITE, old.gap + new.gap < travel)
            for old, new in zip(before.touches, after.touches, strict=True)
        ]
    )
