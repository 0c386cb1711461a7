"""The verdict on a whole study, which reports and remedies are made from."""

from __future__ import annotations

from dataclasses import dataclass, field

from armwright.verification.campaign.results import Campaign
from armwright.verification.case_result import CaseResult
from armwright.verification.coverage import merge_gaps
from armwright.verification.study import Study


@dataclass(frozen=True, eq=False)
class JudgedStudy:
    """A study's results and its verdict. `StudyResult` adds the ways to write them out."""

    title: str
    joint_names: tuple[str, ...]
    cases: tuple[CaseResult, ...]
    notices: tuple[str, ...]
    campaign: Campaign | None
    _study: Study = field(repr=False)

    @property
    def passed(self) -> bool:
        """Whether every case came out as expected, and every run of the campaign passed."""
        if self.campaign and not self.campaign.passed:
            return False
        return all(case.as_expected for case in self.cases)

    @property
    def not_checked(self) -> tuple[str, ...]:
        """What was waived or could not be checked, in the cases and in the campaign."""
        by_case = {f"'{case.name}'": case.not_checked for case in self.cases}
        if self.campaign:
            by_case["the campaign"] = self.campaign.not_checked
        return tuple(merge_gaps(by_case))

    def __bool__(self) -> bool:
        return self.passed


def study_of(result: JudgedStudy) -> Study:
    """Return the study that a result is of."""
    return result._study  # noqa: SLF001
