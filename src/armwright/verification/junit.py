"""A study's verdict as JUnit XML: a suite for each case, a test for each check.

What was waived or could not be checked is a skipped test.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from armwright.parsing import xml_bytes
from armwright.simulation import FAULT_KINDS
from armwright.verification.campaign import words
from armwright.verification.coverage import check_of
from armwright.verification.matrix import Cell, cell
from armwright.verification.results import CaseResult, StudyResult

VERSION = 1


class Test(NamedTuple):
    name: str
    text: str
    failed: bool
    skipped: bool = False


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


def counted(root: Element) -> bytes:
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        element.set("failures", str(len(element.findall(".//failure"))))
        element.set("skipped", str(len(element.findall(".//skipped"))))
        element.set("errors", "0")
    return xml_bytes(root)


def _text(c: Cell) -> str:
    return f"{c.value}, limit {c.limit}, margin {c.margin}: {c.verdict}"


def add_suite(root: Element, title: str, tests: Iterable[Test | tuple[str, str, bool]]) -> None:
    suite = SubElement(root, "testsuite", name=title)
    SubElement(SubElement(suite, "properties"), "property", name="version", value=str(VERSION))
    for name, text, failed, skipped in (Test(*test) for test in tests):
        test = SubElement(suite, "testcase", classname=title, name=name)
        if failed:
            SubElement(test, "failure", message=text)
        if skipped:
            SubElement(test, "skipped", message=text)
        SubElement(test, "system-out").text = text
