"""The verdict of a study, case by case and check by check."""

from __future__ import annotations

import dataclasses
import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from armwright.files.encoders import json_ready
from armwright.files.writing import write_output
from armwright.linear import Margins
from armwright.simulation import Fault, Run
from armwright.simulation.metrics import PLANNED
from armwright.type_aliases import Array
from armwright.verification.campaign.results import Campaign
from armwright.verification.coverage import merged
from armwright.verification.requirements import MARGIN_METRICS, Check
from armwright.verification.study import Case, Study

JSON_VERSION = 1


@dataclass(frozen=True, eq=False)
class CaseResult:
    name: str
    checks: tuple[Check, ...] = field(repr=False)
    faults: tuple[Fault, ...]
    expect_failure: tuple[str, ...]
    run: Run = field(repr=False)
    margins: Margins | None = field(repr=False)
    """None if no linear model fits the loop."""
    _case: Case = field(repr=False)
    waived: tuple[Fault, ...] = field(default=(), kw_only=True)
    """The faults that occurred, and that the study accepts. They are not among `faults`."""
    not_checked: tuple[str, ...] = field(default=(), kw_only=True, repr=False)
    """What was waived or could not be checked. Each item is a check, a colon, and the reason."""
    _nearness: tuple[float, float] = field(default=(math.nan, math.nan), kw_only=True, repr=False)
    """How near the loop is to instability, as a campaign's outcome has it."""

    @property
    def metrics(self) -> dict[str, Array]:
        return self.run.metrics | (self.margins.metrics if self.margins else {})

    @property
    def failures(self) -> tuple[str, ...]:
        """The kinds of fault that occurred, and the requirements that failed."""
        failed = (check.requirement for check in self.checks if not check.passed)
        return tuple(dict.fromkeys([*(fault.kind for fault in self.faults), *failed]))

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def surprises(self) -> tuple[str, ...]:
        """What failed and should not have, and what passed and should not have.

        An expected fault excuses the checks which it leaves without a value, and an expected
        instability excuses the speed and the collisions of its swings.
        """
        differing = set(self.failures) ^ set(self.expect_failure)
        if "stability" in set(self.failures) & set(self.expect_failure):
            differing -= {
                c.requirement
                for c in self.checks
                if math.isnan(c.value) and c.requirement in MARGIN_METRICS
            }
            differing -= {"speed", "collision"} - set(self.expect_failure)
        if self.run.has_stopped and self.faults[0].kind in self.expect_failure:
            differing -= {
                check.requirement
                for check in self.checks
                if math.isnan(check.value) and check.requirement not in PLANNED
            }
        return tuple(
            n for n in dict.fromkeys(self.failures + self.expect_failure) if n in differing
        )

    @property
    def as_expected(self) -> bool:
        """Whether exactly what `expect_failure` lists has failed."""
        return not self.surprises


@dataclass(frozen=True, eq=False)
class StudyResult:
    title: str
    joint_names: tuple[str, ...]
    cases: tuple[CaseResult, ...]
    notices: tuple[str, ...]
    campaign: Campaign | None
    """None if the study varies nothing."""
    _study: Study = field(repr=False)

    @property
    def passed(self) -> bool:
        """Whether every case came out as expected, and every run of the campaign passed."""
        return all(case.as_expected for case in self.cases) and not (
            self.campaign and self.campaign.failed
        )

    @property
    def not_checked(self) -> tuple[str, ...]:
        """What was waived or could not be checked, in the cases and in the campaign."""
        by_case = {f"'{case.name}'": case.not_checked for case in self.cases}
        if self.campaign:
            by_case["the campaign"] = self.campaign.not_checked
        return tuple(merged(by_case))

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. A number that is not finite is None."""
        cases = [
            {
                "name": case.name,
                "passed": case.passed,
                "as_expected": case.as_expected,
                "expect_failure": case.expect_failure,
                "faults": [dataclasses.asdict(fault) for fault in case.faults],
                "waived": [dataclasses.asdict(fault) for fault in case.waived],
                "not_checked": case.not_checked,
                "payload_estimate": float(case.run.payload_estimate),
                "spectral_radius": case.margins and float(case.margins.radius.max()),
                "combined_disk_margin": case.margins
                and float(case.margins.combined_disk_margin.min()),
                "engine": case.run.engine,
                "integrator": case.run.integrator,
                "step": case.run.step,
                "compiled": case.run.compiled,
                "metrics": {name: values.tolist() for name, values in case.metrics.items()},
                "checks": [dataclasses.asdict(check) for check in case.checks],
            }
            for case in self.cases
        ]
        head = {"version": JSON_VERSION, "title": self.title, "passed": self.passed}
        campaign = self.campaign and self.campaign.to_dict()
        rest = {
            "joints": self.joint_names,
            "cases": cases,
            "campaign": campaign,
            "not_checked": self.not_checked,
            "notices": self.notices,
        }
        return json_ready(head | rest)

    def write_report(self, path: str | os.PathLike[str]) -> None:
        """One HTML file that opens offline."""
        from armwright.verification.report.page import render

        self._write(Path(path), render(self).encode(errors="replace"))

    def write_junit(self, path: str | os.PathLike[str]) -> None:
        from armwright.verification.junit import render

        self._write(Path(path), render(self))

    def _write(self, path: Path, content: bytes) -> None:
        self._study.check_output(path)
        write_output(path, content)


def case_of(result: CaseResult) -> Case:
    """Return the case that a result is of."""
    return result._case  # noqa: SLF001


def study_of(result: StudyResult) -> Study:
    """Return the study that a result is of."""
    return result._study  # noqa: SLF001
