"""Expanding a xacro file with ROS's own expander, keeping each element's file and line."""

from __future__ import annotations

import io
import re
import threading
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch
from xml.dom import minidom

import xacro
from xacro import color, substitution_args

from armwright.description.model import MAX_SIZE
from armwright.description.package_paths import Finder
from armwright.description.xacro_arguments import HOW_TO_GIVE, Arguments
from armwright.errors import InputError, Place, suggest
from armwright.files.reading import read_bytes
from armwright.parsing.entry import Entry
from armwright.parsing.xml_file import Element, parse_xml

MAX_ELEMENTS = 50_000
_STAMP = "armwright_place"
_LOCK = threading.Lock()  # The expander keeps its state in globals.
_eval_all = xacro.eval_all  # The expander's own, which each expansion replaces for its time.


def expand(path: Path, arguments: Mapping[str, Entry]) -> tuple[Element, list[str], Arguments]:
    """The URDF that the file yields, what the expander warned of, and the arguments in effect."""
    expansion = _Expansion(path)
    said = io.StringIO()
    # Redirecting the real stderr would also collect what other threads write to it.
    system = SimpleNamespace(stderr=said)
    given = Arguments({name: entry.text() for name, entry in arguments.items()})
    with (
        _LOCK,
        patch.multiple(xacro, parse=expansion.parse, eval_all=expansion.eval_all, sys=system),
        patch.object(color, "sys", system),
        patch.object(substitution_args, "_eval_find", expansion.find),
    ):
        try:
            xacro.init_stacks(str(path.absolute()))
            document = expansion.parse(None, str(path))
            xacro.process_doc(document, mappings=given)
        except Exception as error:  # The file's expressions can raise anything.
            raise expansion.explained(error, given) from None
    for name, entry in arguments.items():
        if name not in given.asked:
            raise entry.error(f"{path.name} takes no argument '{name}'", suggest(name, given.asked))
    root = parse_xml(document.toxml().encode(), str(path))
    for element in (root, *root.descendants()):
        if stamp := element.attributes.pop(_STAMP, None):
            element.place = replace(expansion.places[int(stamp)], key=element.place.key)
    warnings = [f"{path}: {' '.join(said.getvalue().split())}"] if said.getvalue() else []
    return root, warnings, given


class _Expansion:
    def __init__(self, path: Path) -> None:
        self.finder, self.place = Finder(path), Place(str(path))
        self.places: list[Place] = []
        self.refusal: InputError | None = None
        self._count = 0

    def refuse(self, error: InputError) -> InputError:
        """Keep the error, since the expander wraps whatever passes through it."""
        self.refusal = error
        return error

    def parse(self, _: None, filename: str) -> Any:
        """Every included file is held to the same limits as the first."""
        try:
            content = read_bytes(Path(filename), MAX_SIZE)
            root = parse_xml(content, filename)
        except InputError as error:
            if error.file:
                raise self.refuse(error) from None
            # The expander passes over an optional include by this very exception.
            raise xacro.XacroException("can't include", exc=FileNotFoundError(filename)) from None
        document = minidom.parseString(content)
        nodes = document.getElementsByTagName("*")
        for node, element in zip(nodes, (root, *root.descendants()), strict=True):
            if not element.tag.startswith("xacro:"):
                node.setAttribute(_STAMP, str(len(self.places)))
                self.places.append(element.place)
        return document

    def eval_all(self, node: Any, *scope: Any) -> None:
        outer, self._count = self.place, self._count + 1
        if self._count > MAX_ELEMENTS:
            raise self.refuse(
                outer.error(f"expands to more than {MAX_ELEMENTS} elements", "Check its macros.")
            )
        if stamp := node.getAttribute(_STAMP):
            self.place = self.places[int(stamp)]
        _eval_all(node, *scope)
        self.place = outer

    def find(self, name: str) -> str:
        if package := self.finder.package(name):
            return package.as_posix()
        raise self.refuse(
            self.place.error(
                f"the package '{name}' was not found",
                "Put it beside this one, or on ROS_PACKAGE_PATH or AMENT_PREFIX_PATH.",
            )
        )

    def explained(self, error: Exception, arguments: Arguments) -> InputError:
        if self.refusal:
            return arguments.with_advice(self.refusal)
        text = " ".join(str(error).split())
        if needed := re.search(r"Undefined substitution argument (\S+)", text):
            given = f" Given: {', '.join(arguments.given)}." if arguments.given else ""
            return self.place.error(
                f"needs the argument '{needed[1]}'",
                f"Give it as {HOW_TO_GIVE.format(name=needed[1])}.{given}",
            )
        return self.place.error(
            f"xacro can't expand it: {text[:400]}",
            arguments.advice(text) or "Mend it in this element.",
        )
