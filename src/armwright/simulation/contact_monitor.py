"""Watching the tip's contact inside the compiled loop, one step of a job at a time.

It finds what fails a run whatever its requirements say, and it keeps some of the poses in which the
tip touches, for the stability check.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.mechanics.arm import description_of
from armwright.simulation.chatter import NEVER, Chatter, after_one_sample, no_chatter
from armwright.simulation.forces.surface import half_thickness
from armwright.simulation.forces.tip_contact import ContactState
from armwright.simulation.sample import Interval
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Scalar

LAST_TOUCH = 0
"""The row of `ContactRecord.touches` that has a step's last touch."""

_PARTS_OF_A_MOVE = 6
_OPPOSITE = -0.5  # The cosine from which two normals are those of opposite faces.
_DEEPEST_SHARE = 0.75  # Of the way to a solid's middle. A tip that sinks deeper is not stopped.


class ContactRecord(NamedTuple):
    """What a step has shown so far.

    Attributes:
        touches: Rows of a time and the joints' positions: the step's last touch, the deepest in
            each part of its move, and the deepest while it settles. With several surfaces, there is
            then a row for the deepest touch of each.
        depths: How deep each of those is, in m.
        chatter: The bounces on each surface.
        breach_times: When the tip first passed through each surface.
    """

    touches: Array
    depths: Array
    chatter: list[Chatter]
    breach_times: Array


def touch_count(setup: Setup) -> int:
    """Return how many rows `ContactRecord.touches` has."""
    surfaces = len(setup.surfaces)
    return 1 + _PARTS_OF_A_MOVE + 1 + (surfaces if surfaces > 1 else 0)


def contact_widths(setup: Setup) -> dict[str, int | None]:
    """Return the columns that `ContactMonitor.results` fills."""
    if not setup.surfaces:
        return {}
    return {
        "touches": touch_count(setup) * (1 + len(setup.arm.joint_names)),
        "chatter_times": len(setup.surfaces),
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
        return ContactRecord(
            touches=touches,
            depths=np.zeros(len(touches)),
            chatter=[no_chatter() for _ in setup.surfaces],
            breach_times=np.full(len(setup.surfaces), NEVER),
        )

    def substep(
        self,
        record: ContactRecord | None,
        interval: Interval,
        before: ContactState | None,
        after: ContactState | None,
    ) -> ContactRecord | None:
        """Return the record after one step of the integrator."""
        if record is None or before is None or after is None:
            return record
        depths = _depths_by_row(interval, after)
        is_kept = depths > record.depths
        is_kept[LAST_TOUCH] = depths[LAST_TOUCH] > 0
        # The time is within the interval, so that it can't be taken for one of the next step's.
        row = traced([interval.start.t + 0.5 * interval.duration, *interval.end.q])
        is_breached = np.logical_and(self._passes_through(before, after), record.breach_times < 0)
        forces = interval.end.surface_forces
        return ContactRecord(
            touches=np.where(is_kept[:, None], row, record.touches),
            depths=np.where(is_kept, depths, record.depths),
            chatter=[
                after_one_sample(chatter, force, interval.end)
                for chatter, force in zip(record.chatter, forces, strict=True)
            ],
            breach_times=np.where(is_breached, interval.end.t, record.breach_times),
        )

    def results(self, record: ContactRecord | None) -> dict[str, Scalar]:
        """Return the values of the `contact_widths`."""
        if record is None:
            return {}
        return {
            "touches": record.touches,
            "chatter_times": traced([chatter.time for chatter in record.chatter]),
            "breach_times": record.breach_times,
        }

    def _passes_through(self, before: ContactState, after: ContactState) -> Array:
        """Return, for each surface, whether the tip is near its middle, or has jumped across it."""
        radius = description_of(self._setup.arm).tool_radius
        travel = np.linalg.norm(after.X_WT[:3, 3] - before.X_WT[:3, 3])
        found = []
        for surface, old, new in zip(
            self._setup.surfaces, before.touches, after.touches, strict=True
        ):
            is_near_the_middle = -new.gap - radius > _DEEPEST_SHARE * half_thickness(surface)
            has_changed_sides = old.normal @ new.normal < _OPPOSITE
            has_jumped = np.logical_and(has_changed_sides, old.gap + new.gap < travel)
            found.append(np.logical_or(is_near_the_middle, has_jumped))
        return traced(found)


def _depths_by_row(interval: Interval, contact: ContactState) -> Array:
    """Return the depth with which a moment competes for each row of `touches`, or else 0."""
    depths = traced([-touch.gap for touch in contact.touches])
    deepest = np.max(depths)
    step = interval.start.job_step
    share = step.elapsed / np.where(step.duration > 0, step.duration, 1.0)
    is_settling = step.elapsed >= step.duration
    part = np.where(is_settling, _PARTS_OF_A_MOVE, np.floor(_PARTS_OF_A_MOVE * share))
    by_part = [np.where(part == i, deepest, 0.0) for i in range(_PARTS_OF_A_MOVE + 1)]
    return traced([deepest, *by_part, *(depths if len(depths) > 1 else [])])
