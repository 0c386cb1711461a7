"""XML to elements that know their line, with no entities and bounded nesting."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.parsers import expat

from armwright.errors import InputError, Place, quoted
from armwright.parsing import units
from armwright.parsing.limits import MAX_DEPTH

_LARGEST = 1e16


@dataclass
class Element:
    tag: str
    attributes: dict[str, str]
    place: Place
    children: list[Element] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)
    """The runs of text between its tags."""

    @property
    def content(self) -> str:
        return "".join(self.pieces).strip()

    def error(self, problem: str, fix: str) -> InputError:
        return self.place.error(problem, fix)

    def all(self, tag: str) -> list[Element]:
        return [child for child in self.children if child.tag == tag]

    def descendants(self) -> Iterator[Element]:
        for child in self.children:
            yield child
            yield from child.descendants()

    def one(self, tag: str) -> Element | None:
        found = self.all(tag)
        if len(found) > 1:
            raise found[1].error(f"<{self.tag}> has more than one <{tag}>", "Keep one.")
        return found[0] if found else None

    def required(self, tag: str) -> Element:
        if (child := self.one(tag)) is None:
            raise self.error(f"has no <{tag}>", "Add one.")
        return child

    def text(self, attribute: str) -> str:
        if attribute not in self.attributes:
            raise self.error(f"has no {attribute}", f'Add {attribute}="...".')
        return self.attributes[attribute]

    def numbers(self, attribute: str, count: int, default: float | None = None) -> list[float]:
        if default is not None and attribute not in self.attributes:
            return [default] * count
        text = self.text(attribute)
        parts = [units.split(word) for word in text.split()]
        values = [part[0] for part in parts if part and not part[1] and abs(part[0]) <= _LARGEST]
        if not len(values) == len(parts) == count:
            wanted = "a number" if count == 1 else f"{count} numbers separated by spaces"
            raise self.error(
                f"{attribute}={quoted(text)} is not {wanted}",
                "Expand the file with xacro first."
                if "$" in text
                else f"Write {wanted}, in SI, with a point for decimals.",
            )
        return values

    def number(
        self, attribute: str, default: float | None = None, unbounded: bool = False
    ) -> float:
        """With `unbounded`, "inf" and a huge number stand for no limit."""
        if unbounded:
            with contextlib.suppress(ValueError):
                value = float(self.attributes.get(attribute, ""))
                if abs(value) >= _LARGEST:
                    return math.copysign(math.inf, value)
        return self.numbers(attribute, 1, default)[0]


def parse_xml(content: bytes, file: str) -> Element:
    parser = expat.ParserCreate()
    stack = [Element("", {}, Place(file))]

    def start(tag: str, attributes: dict[str, str]) -> None:
        name = attributes.get("name")
        key = f"<{tag} name={quoted(name)}>" if name else f"<{tag}>"
        element = Element(tag, attributes, Place(file, parser.CurrentLineNumber, key))
        if len(stack) > MAX_DEPTH:
            raise element.error(f"nests deeper than {MAX_DEPTH} levels", "Write it more simply.")
        stack[-1].children.append(element)
        stack.append(element)

    def refuse_entity(name: str, *_: Any) -> None:
        raise Place(file, parser.CurrentLineNumber).error(
            f"declares the XML entity {quoted(name)}", "Write its text in place instead."
        )

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: stack.pop()
    parser.CharacterDataHandler = lambda text: stack[-1].pieces.append(text)
    parser.buffer_text = True
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(content, True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        problem = expat.ErrorString(error.code) if isinstance(error, expat.ExpatError) else error
        inside = f"Check that {stack[-1].place.key} is whole and closed."
        raise Place(file, parser.ErrorLineNumber).error(
            f"not valid XML: {problem}",
            inside if stack[1:] else "Check how the file starts and ends.",
        ) from None
    return stack[0].children[0]
