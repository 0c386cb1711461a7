"""JUnit XML, which continuous-integration servers read."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from armwright.files.encoders import xml_bytes

VERSION = 1


class Test(NamedTuple):
    """One test case. Its text is its output, and also the reason for a failure or a skip."""

    name: str
    text: str
    failed: bool
    skipped: bool = False


def add_suite(root: Element, title: str, tests: Iterable[Test | tuple[str, str, bool]]) -> None:
    """Add a suite of tests to a `testsuites` element."""
    suite = SubElement(root, "testsuite", name=title)
    properties = SubElement(suite, "properties")
    SubElement(properties, "property", name="version", value=str(VERSION))
    for test in tests:
        name, text, failed, skipped = Test(*test)
        element = SubElement(suite, "testcase", classname=title, name=name)
        if failed:
            SubElement(element, "failure", message=text)
        if skipped:
            SubElement(element, "skipped", message=text)
        SubElement(element, "system-out").text = text


def finish_xml(root: Element) -> bytes:
    """Give the root and each suite their counts of tests, and return the file's content."""
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        element.set("failures", str(len(element.findall(".//failure"))))
        element.set("skipped", str(len(element.findall(".//skipped"))))
        element.set("errors", "0")
    return xml_bytes(root)
