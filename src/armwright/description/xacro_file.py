"""Expanding a xacro file with ROS's own expander, keeping each element's file and line."""

from __future__ import annotations

import io
import re
import threading
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch
from xml.dom import minidom

import xacro
from xacro import color, substitution_args

from armwright.description.model import MAX_SIZE
from armwright.description.package_paths import PathFinder
from armwright.description.xacro_arguments import HOW_TO_GIVE, Arguments
from armwright.errors import InputError, Place, suggest
from armwright.files.reading import read_bytes
from armwright.parsing.entry import Entry
from armwright.parsing.xml_file import Element, parse_xml

MAX_ELEMENTS = 50_000
_PLACE_ATTRIBUTE = "armwright_place"  # It carries an element's place through the expansion.
_LONGEST_MESSAGE = 400
_LOCK = threading.Lock()  # The expander keeps its state in globals.
_eval_all = xacro.eval_all  # The original, which is patched during each expansion.


def expand(path: Path, arguments: Mapping[str, Entry]) -> tuple[Element, list[str], Arguments]:
    """Return the URDF that the file yields, the expander's warnings, and the arguments in use."""
    expansion = _Expansion(path)
    stderr = io.StringIO()
    # Redirecting the real stderr would also collect what other threads write to it.
    system = SimpleNamespace(stderr=stderr)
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
            raise expansion.as_input_error(error, given) from None
    for name, entry in arguments.items():
        if name not in given.asked:
            raise entry.error(f"{path.name} takes no argument '{name}'", suggest(name, given.asked))
    root = parse_xml(document.toxml().encode(), str(path))
    for element in (root, *root.descendants()):
        if place_index := element.attributes.pop(_PLACE_ATTRIBUTE, None):
            element.place = replace(expansion.places[int(place_index)], key=element.place.key)
    printed = stderr.getvalue()
    warnings = [f"{path}: {' '.join(printed.split())}"] if printed else []
    return root, warnings, given


class _Expansion:
    """The functions that replace the expander's own for one file, and what they keep.

    Attributes:
        place: The place of the element that is being expanded.
        places: The place of each element that was parsed, by the index in its `_PLACE_ATTRIBUTE`.
        refusal: The error that one of these functions raised, if one did.
    """

    def __init__(self, path: Path) -> None:
        self.finder = PathFinder(path)
        self.place = Place(str(path))
        self.places: list[Place] = []
        self.refusal: InputError | None = None
        self._elements_expanded = 0

    def refuse(self, error: InputError) -> InputError:
        """Keep the error, since the expander wraps whatever passes through it."""
        self.refusal = error
        return error

    def parse(self, _: None, filename: str) -> minidom.Document:
        """Parse a file and mark its elements. An included file has the same limits as the first."""
        try:
            content = read_bytes(Path(filename), MAX_SIZE)
            root = parse_xml(content, filename)
        except InputError as error:
            if error.file:
                raise self.refuse(error) from None
            # The expander skips an optional include by catching this exact exception.
            raise xacro.XacroException("can't include", exc=FileNotFoundError(filename)) from None
        document = minidom.parseString(content)
        nodes = document.getElementsByTagName("*")
        for node, element in zip(nodes, (root, *root.descendants()), strict=True):
            if not element.tag.startswith("xacro:"):
                node.setAttribute(_PLACE_ATTRIBUTE, str(len(self.places)))
                self.places.append(element.place)
        return document

    def eval_all(self, node: minidom.Element, *scope: object) -> None:
        """Expand an element, keeping count of the elements and track of the place."""
        outer = self.place
        self._elements_expanded += 1
        if self._elements_expanded > MAX_ELEMENTS:
            raise self.refuse(
                outer.error(f"expands to more than {MAX_ELEMENTS} elements", "Check its macros.")
            )
        if place_index := node.getAttribute(_PLACE_ATTRIBUTE):
            self.place = self.places[int(place_index)]
        _eval_all(node, *scope)
        self.place = outer

    def find(self, name: str) -> str:
        """Return the folder that `$(find name)` stands for."""
        if package := self.finder.package(name):
            return package.as_posix()
        raise self.refuse(
            self.place.error(
                f"the package '{name}' was not found",
                "Put it beside this one, or on ROS_PACKAGE_PATH or AMENT_PREFIX_PATH.",
            )
        )

    def as_input_error(self, error: Exception, arguments: Arguments) -> InputError:
        """Return an error of the expander as one with a place and a fix."""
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
            f"xacro can't expand it: {text[:_LONGEST_MESSAGE]}",
            arguments.advice(text) or "Mend it in this element.",
        )
