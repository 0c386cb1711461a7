"""A study's verdict as JUnit XML: a suite for each case, a test for each check.

What was waived or could not be checked is a skipped test.
"""

from __future__ import annotations

from xml.etree.ElementTree import Element

from armwright.reports.junit import Test, add_suite, counted
from armwright.simulation.faults import FAULT_KINDS
from armwright.verification.campaign import words
from armwright.verification.coverage import check_of
from armwright.verification.matrix import Cell, cell
from armwright.verification.results import CaseResult, StudyResult


def render(result: StudyResult) -> bytes:
    root = Element("testsuites", name=result.title)
    for case in result.cases:
        tests = [_fault_test(case, kind) for kind in FAULT_KINDS]
        for check in case.checks:
            c = cell(case, check)
            failed = c.status in ("fail", "unexpected")
            tests.append(Test(f"{c.requirement}[{c.joint}]", _text(c), failed))
        add_suite(root, case.name, tests + _skipped(case.not_checked))
    if campaign := result.campaign:
        tests = [Test("every run", words.verdict(campaign), not campaign.passed)]
        for name, worst in campaign.worst.items():
            text = _text(cell(worst.result, worst.check)) if worst.check else "this fault"
            failed = not (worst.check and worst.check.passed)
            tests.append(Test(name, f"{text} with {worst.options}", failed))
        add_suite(root, "campaign", tests + _skipped(campaign.not_checked))
    return counted(root)


def _fault_test(case: CaseResult, kind: str) -> Test:
    reasons = [str(fault) for fault in case.faults if fault.kind == kind]
    reasons += [f"waived: {fault}" for fault in case.waived if fault.kind == kind]
    text = "; ".join(reasons) or "no such fault"
    if kind in case.expect_failure:
        text += " (the study expects this fault)"
    return Test(kind, text, kind in case.surprises)


def _skipped(not_checked: tuple[str, ...]) -> list[Test]:
    """One test for each check that has a gap, so that no two have the same name."""
    by_check: dict[str, list[str]] = {}
    for item in not_checked:
        by_check.setdefault(check_of(item), []).append(item)
    return [
        Test(f"not checked: {check}", ". ".join(items), failed=False, skipped=True)
        for check, items in by_check.items()
    ]


def _text(c: Cell) -> str:
    return f"{c.value}, limit {c.limit}, margin {c.margin}: {c.verdict}"
