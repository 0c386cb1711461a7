"""What a campaign found."""

from __future__ import annotations

import dataclasses
import json
import math
import shlex
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.verification.campaign.cell import Outcome
    from armwright.verification.campaign.findings import Parameter
    from armwright.verification.campaign.space import Space
    from armwright.verification.requirements import Check
    from armwright.verification.results import CaseResult


@dataclass(frozen=True, eq=False)
class WorstCase:
    """The worst run for a requirement, or a run with a kind of fault, which has no `check`.

    `aw.verify(study, worst.set)` replays it alone.
    """

    set: dict[str, Any]
    check: Check | None
    result: CaseResult = field(repr=False)

    @classmethod
    def of(cls, name: str, settings: dict[str, Any], result: CaseResult) -> WorstCase:
        checks = (check for check in result.checks if check.requirement == name)
        return cls(settings, min(checks, key=_margin, default=None), result)

    @property
    def options(self) -> str:
        """`set`, as it is typed in a shell."""
        pairs = (f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in self.set.items())
        return " ".join(f"--set {shlex.quote(pair)}" for pair in pairs)

    @property
    def _rank(self) -> tuple[bool, float]:
        """Faults first. A check that is met exactly, as a move's time is, can't get worse."""
        return (True, _margin(self.check) or math.inf) if self.check else (False, 0.0)


def _margin(check: Check) -> float:
    return -math.inf if math.isnan(check.margin) else check.margin


@dataclass(frozen=True, eq=False)
class Campaign:
    """`runs` counts the samples, the corners and the worst cases that the search ended on.

    `failed` of them fail, and `failures` counts those by cause. `failing_share` is of the evenly
    spread runs alone. `worst` and `parameters` are in order, the most serious first.
    `stability_checked` of the runs had their loops analysed and their shapes followed, and
    `not_checked` lists what was waived or could not be checked.
    """

    runs: int
    failed: int
    samples: int
    corners: int
    searched: int
    seed: int
    failing_share: float
    failures: dict[str, int]
    worst: dict[str, WorstCase] = field(repr=False)
    parameters: tuple[Parameter, ...] = field(repr=False)
    stability_checked: int = field(kw_only=True)
    not_checked: tuple[str, ...] = field(kw_only=True)
    _space: Space = field(repr=False)
    _points: Array = field(repr=False)
    """Some of the runs, to plot."""
    _outcome: Outcome = field(repr=False)
    _worst_points: Array = field(repr=False)

    @property
    def passed(self) -> bool:
        return not self.failed

    def to_dict(self) -> dict[str, Any]:
        plain = {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.repr}
        worst = {
            name: (dataclasses.asdict(case.check) if case.check else {"passed": False})
            | {
                "faults": [dataclasses.asdict(fault) for fault in case.result.faults],
                "set": case.set,
            }
            for name, case in self.worst.items()
        }
        found = [dataclasses.asdict(parameter) for parameter in self.parameters]
        return {"passed": self.passed} | plain | {"worst": worst, "parameters": found}
