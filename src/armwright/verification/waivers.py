"""A study's `waive`: the kinds of fault that it accepts."""

from __future__ import annotations

from armwright.parsing.entry import Entry
from armwright.simulation.faults import FAULT_KINDS


def read_waivers(entry: Entry, expect_failure: tuple[str, ...]) -> tuple[str, ...]:
    """Return the kinds that the entry lists, except those that the case expects to occur."""
    items = entry.one_or_more()
    kinds = dict.fromkeys(item.choice(FAULT_KINDS, what="kind of fault") for item in items)
    return tuple(kind for kind in kinds if kind not in expect_failure)
