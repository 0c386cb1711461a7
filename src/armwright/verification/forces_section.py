"""A study's `plant.forces`."""

from __future__ import annotations

from armwright.errors import match
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.settings.vectors import read_vector
from armwright.simulation import ExternalForce
from armwright.simulation.force_checks import MAX_FORCES

FORCE_KEYS = ("force", "torque", "frame", "from", "to")
_NONE = (0.0, 0.0, 0.0)


def read_forces(section: Entry, arm: Arm) -> tuple[ExternalForce, ...]:
    """Read the list. Its frames and its times are checked with the rest of the setup."""
    items = section.items()
    if len(items) > MAX_FORCES:
        raise section.error(f"lists {len(items)} forces", f"Keep to {MAX_FORCES}.")
    return tuple(_read_force(item, arm) for item in items)


def _read_force(item: Entry, arm: Arm) -> ExternalForce:
    keys = item.fields(FORCE_KEYS)
    if not (keys["force"] or keys["torque"]):
        raise item.error("has neither `force` nor `torque`", "Add one, as in force: [20 N, 0, 0].")
    written = keys["frame"].text()
    frame = match(written, [*description_of(arm).link_names, "tool"]) or written
    return ExternalForce(
        force=read_vector(keys["force"], units.FORCE, "[20 N, 0, 0]") if keys["force"] else _NONE,
        torque=read_vector(keys["torque"], units.TORQUE, "[0, 0, 2 N m]")
        if keys["torque"]
        else _NONE,
        frame=frame if keys["frame"] else None,
        start=keys["from"].non_negative(units.TIME),
        end=keys["to"].non_negative(units.TIME) if keys["to"] else None,
    )
