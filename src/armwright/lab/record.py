"""The columns of a run's record, which has a row for the start and a row for each tick.

A row holds the joints' positions, velocities and torques after the tick, and then the gun's state
during it. That state is the flow, which is NaN while the gun is off, and the height and width of
the spot at the gun's stand-off.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.type_aliases import Array

# The columns within the gun's state.
FLOW = 0
HEIGHT = 1
NOZZLE = slice(1, 3)  # The height and the width.
_GUN_COLUMNS = 3


class RecordColumns(NamedTuple):
    """Views of a record. `gun` has three columns, and the others have one for each joint."""

    q: Array
    qd: Array
    torque: Array
    gun: Array


def split_record(record: Array) -> RecordColumns:
    """Return the parts of a record by name, without copying them."""
    q, qd, torque = np.split(record[:, :-_GUN_COLUMNS], 3, axis=1)
    return RecordColumns(q, qd, torque, gun=record[:, -_GUN_COLUMNS:])


def unstarted_record(start: Array) -> Array:
    """Return the record of a program that never ran, in which only the start pose is known."""
    unknown = np.full(2 * len(start) + _GUN_COLUMNS, np.nan)
    return np.array([[*start, *unknown]])
