"""The result of `verify`, and its three forms: JSON, a report and JUnit XML."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from armwright.files.encoders import json_ready
from armwright.files.writing import write_output
from armwright.type_aliases import FilePath, Json
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.judged_study import JudgedStudy
from armwright.verification.step_verdict import StepVerdict

JSON_VERSION = 1


@dataclass(frozen=True, eq=False)
class StudyResult(JudgedStudy):
    """The verdict on a study, case by case and check by check. It is true if the study passed.

    Attributes:
        title: The study's title, or else the name of its file.
        joint_names: The arm's joints, in the order that every per-joint value has.
        cases: The result of each case, in the study's order.
        notices: Remarks that do not change the verdict, such as a key that had no effect.
        campaign: What the campaign found, or None if the study varies nothing.

    Example:
        >>> import armwright as aw
        >>> from armwright.verification import write_example
        >>> (study,) = write_example("pick-and-place")
        >>> result = aw.verify(study)
        >>> result.passed, [case.passed for case in result.cases]
        (True, [True, False, True])
        >>> result.write_junit("results.xml")
    """

    def to_dict(self) -> dict[str, Json]:
        """Return what `armwright verify --json` prints.

        Returns:
            Plain data in SI, in which a number that is not finite is None.
        """
        data: dict[str, Json] = {
            "version": JSON_VERSION,
            "title": self.title,
            "passed": self.passed,
            "joints": self.joint_names,
            "cases": [_case_to_dict(case) for case in self.cases],
            "campaign": self.campaign.to_dict() if self.campaign else None,
            "not_checked": self.not_checked,
            "notices": self.notices,
        }
        return json_ready(data)

    def write_report(self, path: FilePath) -> None:
        """Write the report, as one HTML file that opens offline.

        For a case that fails, this simulates the remedies that the report offers.

        Args:
            path: The file to write.

        Raises:
            InputError: If the path is one of the study's own files, or can't be written.
        """
        from armwright.verification.report.page import render  # Plotly is slow to import.

        self._write(Path(path), render(self).encode(errors="replace"))

    def write_junit(self, path: FilePath) -> None:
        """Write the verdict as JUnit XML, with a suite for each case and a test for each check.

        Args:
            path: The file to write.

        Raises:
            InputError: If the path is one of the study's own files, or can't be written.
        """
        from armwright.verification.junit import render

        self._write(Path(path), render(self))

    def _write(self, path: Path, content: bytes) -> None:
        self._study.check_output(path)
        write_output(path, content)


def _case_to_dict(case: CaseResult) -> dict[str, Json]:
    margins = case.margins
    return {
        "name": case.name,
        "passed": case.passed,
        "as_expected": case.as_expected,
        "expect_failure": case.expect_failure,
        "faults": [dataclasses.asdict(fault) for fault in case.faults],
        "waived": [dataclasses.asdict(fault) for fault in case.waived],
        "not_checked": case.not_checked,
        "payload_estimate": float(case.run.payload_estimate),
        "spectral_radius": float(margins.radius.max()) if margins else None,
        "combined_disk_margin": float(margins.combined_disk_margin.min()) if margins else None,
        "engine": case.run.engine,
        "integrator": case.run.integrator,
        "step": case.run.step,
        "compiled": case.run.compiled,
        "metrics": {name: values.tolist() for name, values in case.metrics.items()},
        "checks": [dataclasses.asdict(check) for check in case.checks],
        "steps": [_step_to_dict(step) for step in case.steps],
        **_forces_to_dict(case),
    }


def _forces_to_dict(case: CaseResult) -> dict[str, Json]:
    """Return the keys that only a case with a surface, or with a `detection_time`, has."""
    data: dict[str, Json] = {}
    if case_of(case).setup.surfaces:
        data["margins_in_contact"] = bool(case.margins and case.margins.in_contact.any())
        data["stiffest_surface"] = case.stiffest_surface
    if "detection_time" in case.metrics:
        data["why_no_detection_time"] = case.why_no_detection_time
    return data


def _step_to_dict(step: StepVerdict) -> dict[str, Json]:
    return {
        "name": step.name,
        "cycle": step.cycle,
        "start": step.start,
        "end": step.end,
        "held": step.held,
        "passed": step.passed,
        "metrics": {name: values.tolist() for name, values in step.metrics.items()},
        "checks": [dataclasses.asdict(check) for check in step.checks],
    }
