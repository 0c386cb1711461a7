"""What a verdict does not cover: the faults that a study waives, and checks that can't be made."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from armwright.mechanics.overlaps import unchecked_overlaps
from armwright.simulation import Fault
from armwright.verification.study import Case

_NAMED = 3  # More cases than this are counted, and not named.


def not_checked(case: Case, waived: Sequence[Fault], why_no_margins: str | None) -> tuple[str, ...]:
    """Each item is the name of a check, a colon, and the reason."""
    items = []
    for kind in case.waived:
        occurred = "; ".join(str(fault) for fault in waived if fault.kind == kind)
        items.append(f"{kind}: waived, and {occurred}" if occurred else f"{kind}: waived")
    if why_no_margins:
        items.append(f"margins: {why_no_margins}")
    arm = case.setup.arm
    if case.setup.move.profile == "step" and np.isfinite(arm.max_acceleration).any():
        items.append("reference: a step has no acceleration to compare with max_acceleration")
    limits = zip(arm.joint_names, arm.max_velocity, strict=True)
    if unlimited := [name for name, limit in limits if math.isinf(limit)]:
        items.append(f"speed: the arm gives no max_velocity for {', '.join(unlimited)}")
    items += [f"collision: {gap}" for gap in unchecked_overlaps(arm)]
    return tuple(items)


def check_of(item: str) -> str:
    """The name of the check that an item is about."""
    return item.partition(":")[0]


def merged(by_case: Mapping[str, Iterable[str]]) -> list[str]:
    """Each item once. One that holds for only some of the cases says which."""
    cases_of: dict[str, list[str]] = {}
    for name, items in by_case.items():
        for item in items:
            cases_of.setdefault(item, []).append(name)
    lines = []
    for item, names in cases_of.items():
        if len(names) == len(by_case):
            lines.append(item)
        elif len(names) <= _NAMED:
            lines.append(f"{item} (in {', '.join(names)})")
        else:
            lines.append(f"{item} (in {len(names)} cases)")
    return lines
