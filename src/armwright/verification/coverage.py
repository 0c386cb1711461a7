"""What a verdict does not cover: the faults that a study waives, and checks that can't be made."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from armwright.mechanics.overlaps import unchecked_overlaps
from armwright.simulation import Fault
from armwright.verification.case import Case

_MOST_NAMED = 3  # More cases than this are counted, and not named.


class CoverageGap(NamedTuple):
    """A check that was waived or could not be made, and why."""

    check: str
    reason: str

    def __str__(self) -> str:
        return f"{self.check}: {self.reason}"


def find_gaps(
    case: Case, waived: Sequence[Fault] = (), why_no_margins: str | None = None
) -> tuple[CoverageGap, ...]:
    """Return what a case leaves unchecked. `waived` has the waived faults that occurred."""
    gaps = []
    for kind in case.waived:
        occurred = "; ".join(str(fault) for fault in waived if fault.kind == kind)
        gaps.append(CoverageGap(kind, f"waived, and {occurred}" if occurred else "waived"))
    if why_no_margins:
        gaps.append(CoverageGap("margins", why_no_margins))
    arm = case.setup.arm
    if case.setup.move.profile == "step" and np.isfinite(arm.max_acceleration).any():
        gaps.append(
            CoverageGap("reference", "a step has no acceleration to compare with max_acceleration")
        )
    limits = zip(arm.joint_names, arm.max_velocity, strict=True)
    if unlimited := [name for name, limit in limits if math.isinf(limit)]:
        gaps.append(
            CoverageGap("speed", f"the arm gives no max_velocity for {', '.join(unlimited)}")
        )
    gaps += [CoverageGap("collision", reason) for reason in unchecked_overlaps(arm)]
    return tuple(gaps)


def merge_gaps(by_case: Mapping[str, Iterable[str]]) -> list[str]:
    """Return each gap's text once. A gap that applies to only some cases names them."""
    cases_of: dict[str, list[str]] = {}
    for name, gaps in by_case.items():
        for gap in gaps:
            cases_of.setdefault(gap, []).append(name)
    lines = []
    for gap, names in cases_of.items():
        if len(names) == len(by_case):
            lines.append(gap)
        elif len(names) <= _MOST_NAMED:
            lines.append(f"{gap} (in {', '.join(names)})")
        else:
            lines.append(f"{gap} (in {len(names)} cases)")
    return lines
