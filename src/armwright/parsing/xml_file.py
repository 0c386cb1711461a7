"""XML to elements that know their line, with no entities and bounded nesting."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from armwright.errors import InputError, Place, quoted
from armwright.parsing import units
from armwright.parsing.limits import MAX_DEPTH

_LARGEST = 1e16


@dataclass
class Element:
    """An XML element that knows where it was written. Its methods raise errors at that place."""

    tag: str
    attributes: dict[str, str]
    place: Place
    children: list[Element] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)
    """The runs of text between its tags."""

    @property
    def content(self) -> str:
        """The text between its tags, without that of its children."""
        return "".join(self.pieces).strip()

    def error(self, problem: str, fix: str) -> InputError:
        """Return the error for a problem with this element."""
        return self.place.error(problem, fix)

    def all(self, tag: str) -> list[Element]:
        """Return the children that have this tag."""
        return [child for child in self.children if child.tag == tag]

    def descendants(self) -> Iterator[Element]:
        """Yield every element inside this one, in the file's order."""
        for child in self.children:
            yield child
            yield from child.descendants()

    def one(self, tag: str) -> Element | None:
        """Return the child that has this tag, if there is one. A second one is an error."""
        found = self.all(tag)
        if len(found) > 1:
            raise found[1].error(f"<{self.tag}> has more than one <{tag}>", "Keep one.")
        return found[0] if found else None

    def required(self, tag: str) -> Element:
        """Return the one child that has this tag."""
        child = self.one(tag)
        if child is None:
            raise self.error(f"has no <{tag}>", "Add one.")
        return child

    def text(self, attribute: str) -> str:
        """Return an attribute that must be there."""
        if attribute not in self.attributes:
            raise self.error(f"has no {attribute}", f'Add {attribute}="...".')
        return self.attributes[attribute]

    def numbers(self, attribute: str, count: int, default: float | None = None) -> list[float]:
        """Read an attribute as `count` bare numbers. It may be absent if there is a default."""
        if default is not None and attribute not in self.attributes:
            return [default] * count
        text = self.text(attribute)
        parsed = [units.bare_number(word) for word in text.split()]
        values = [value for value in parsed if value is not None and abs(value) <= _LARGEST]
        if not len(values) == len(parsed) == count:
            wanted = "a number" if count == 1 else f"{count} numbers separated by spaces"
            if "$" in text:
                fix = "Expand the file with xacro first."
            else:
                fix = f"Write {wanted}, in SI, with a point for decimals."
            raise self.error(f"{attribute}={quoted(text)} is not {wanted}", fix)
        return values

    def number(
        self, attribute: str, default: float | None = None, unbounded: bool = False
    ) -> float:
        """Read an attribute as a number. With `unbounded`, "inf" or a huge one gives infinity."""
        if unbounded:
            with contextlib.suppress(ValueError):
                value = float(self.attributes.get(attribute, ""))
                if abs(value) >= _LARGEST:
                    return math.copysign(math.inf, value)
        return self.numbers(attribute, 1, default)[0]


def parse_xml(content: bytes, file: str) -> Element:
    """Parse XML, and return its root element."""
    parser = expat.ParserCreate()
    document = Element("", {}, Place(file))
    stack = [document]  # The elements that are open, from the outermost.

    def start(tag: str, attributes: dict[str, str]) -> None:
        name = attributes.get("name")
        key = f"<{tag} name={quoted(name)}>" if name else f"<{tag}>"
        element = Element(tag, attributes, Place(file, parser.CurrentLineNumber, key))
        if len(stack) > MAX_DEPTH:
            raise element.error(f"nests deeper than {MAX_DEPTH} levels", "Write it more simply.")
        stack[-1].children.append(element)
        stack.append(element)

    def refuse_entity(name: str, *_: object) -> None:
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
        if stack[-1] is document:
            fix = "Check how the file starts and ends."
        else:
            fix = f"Check that {stack[-1].place.key} is whole and closed."
        raise Place(file, parser.ErrorLineNumber).error(f"not valid XML: {problem}", fix) from None
    return document.children[0]
