"""JUnit XML, which continuous-integration servers read."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from armwright.files.encoders import xml_bytes

VERSION = 1


class Test(NamedTuple):
    name: str
    text: str
    failed: bool
    skipped: bool = False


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


def counted(root: Element) -> bytes:
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        element.set("failures", str(len(element.findall(".//failure"))))
        element.set("skipped", str(len(element.findall(".//skipped"))))
        element.set("errors", "0")
    return xml_bytes(root)
