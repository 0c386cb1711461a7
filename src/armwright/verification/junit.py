"""A study's verdict as JUnit XML: a suite for each case, a test for each check."""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement

from armwright.parsing import xml_bytes
from armwright.simulation import FAULT_KINDS
from armwright.verification.campaign import words
from armwright.verification.matrix import Cell, cell
from armwright.verification.results import StudyResult

VERSION = 1


def render(result: StudyResult) -> bytes:
    root = Element("testsuites", name=result.title)
    for case in result.cases:
        tests = []
        for kind in FAULT_KINDS:
            reasons = [str(fault) for fault in case.faults if fault.kind == kind]
            text = "; ".join(reasons) or "no such fault"
            text += " (the study expects this fault)" if kind in case.expect_failure else ""
            tests.append((kind, text, kind in case.surprises))
        for check in case.checks:
            c = cell(case, check)
            text = _text(c)
            tests.append((f"{c.requirement}[{c.joint}]", text, c.status in ("fail", "unexpected")))
        add_suite(root, case.name, tests)
    if campaign := result.campaign:
        tests = [("every run", words.verdict(campaign), not campaign.passed)]
        for name, worst in campaign.worst.items():
            text = _text(cell(worst.result, worst.check)) if worst.check else "this fault"
            failed = not (worst.check and worst.check.passed)
            tests.append((name, f"{text} with {worst.options}", failed))
        add_suite(root, "campaign", tests)
    return counted(root)


def counted(root: Element) -> bytes:
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        element.set("failures", str(len(element.findall(".//failure"))))
        element.set("errors", "0")
    return xml_bytes(root)


def _text(c: Cell) -> str:
    return f"{c.value}, limit {c.limit}, margin {c.margin}: {c.verdict}"


def add_suite(root: Element, title: str, tests: list[tuple[str, str, bool]]) -> None:
    suite = SubElement(root, "testsuite", name=title)
    SubElement(SubElement(suite, "properties"), "property", name="version", value=str(VERSION))
    for name, text, failed in tests:
        test = SubElement(suite, "testcase", classname=title, name=name)
        if failed:
            SubElement(test, "failure", message=text)
        SubElement(test, "system-out").text = text
