"""A study's verdict as JUnit XML: a suite for each case, a test for each check.

What was waived or could not be checked is a skipped test.
"""

from __future__ import annotations

from xml.etree.ElementTree import Element

from armwright.description.drivetrain import Stepper
from armwright.reports.junit import Test, add_suite, finish_xml
from armwright.simulation.faults import FAULT_KINDS
from armwright.verification.campaign import summary_text
from armwright.verification.campaign.results import Campaign, details_of
from armwright.verification.case_result import CaseResult, case_of, gaps_of
from armwright.verification.coverage import CoverageGap
from armwright.verification.judged_study import JudgedStudy
from armwright.verification.matrix import Cell, cell_of, contact_line


def render(result: JudgedStudy) -> bytes:
    """Return the content of the JUnit file."""
    root = Element("testsuites", name=result.title)
    for case in result.cases:
        add_suite(root, case.name, _case_tests(case))
    if result.campaign:
        add_suite(root, "campaign", _campaign_tests(result.campaign))
    return finish_xml(root)


def _case_tests(case: CaseResult) -> list[Test]:
    joints = case_of(case).setup.true_joints()
    has_steppers = any(isinstance(joint.drive, Stepper) for joint in joints)
    can_occur = {"lost_steps": has_steppers, "no_contact": bool(case_of(case).setup.surfaces)}
    kinds = [kind for kind in FAULT_KINDS if can_occur.get(kind, True)]
    tests = [_fault_test(case, kind) for kind in kinds]
    for check in case.checks:
        cell = cell_of(case, check)
        failed = cell.status in ("fail", "unexpected")
        tests.append(Test(f"{cell.requirement}[{cell.joint}]", _describe(cell), failed))
    return tests + _skipped_tests(gaps_of(case))


def _campaign_tests(campaign: Campaign) -> list[Test]:
    tests = [Test("every run", summary_text.verdict(campaign), failed=not campaign.passed)]
    for name, worst in campaign.worst.items():
        if worst.check:
            text = _describe(cell_of(worst.result, worst.check))
        else:
            faults = [str(fault) for fault in worst.result.faults if fault.kind == name]
            text = "; ".join(faults) or "this fault"
        failed = worst.check is None or not worst.check.passed
        tests.append(Test(name, f"{text} with {worst.options}", failed))
    return tests + _skipped_tests(details_of(campaign).gaps)


def _fault_test(case: CaseResult, kind: str) -> Test:
    reasons = [str(fault) for fault in case.faults if fault.kind == kind]
    reasons += [f"waived: {fault}" for fault in case.waived if fault.kind == kind]
    text = "; ".join(reasons) or "no such fault"
    if kind in case.expect_failure:
        text += " (the study expects this fault)"
    if kind == "stability" and (line := contact_line(case)):
        text += f". {line}"
    return Test(kind, text, failed=kind in case.surprises)


def _skipped_tests(gaps: tuple[CoverageGap, ...]) -> list[Test]:
    """Return one test for each check that has a gap, so that no two have the same name."""
    by_check: dict[str, list[str]] = {}
    for gap in gaps:
        by_check.setdefault(gap.check, []).append(str(gap))
    return [
        Test(f"not checked: {check}", ". ".join(lines), failed=False, skipped=True)
        for check, lines in by_check.items()
    ]


def _describe(cell: Cell) -> str:
    value = f"{cell.value} {cell.where}".strip()
    return f"{value}, limit {cell.limit}, margin {cell.margin}: {cell.verdict}"
