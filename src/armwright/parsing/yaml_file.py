"""YAML 1.2 to entries, within limits on nesting and on what aliases expand to."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from armwright.errors import Place, quoted
from armwright.parsing.blocks import Block, Position, spaces
from armwright.parsing.entry import Entry, join
from armwright.parsing.indentation import indentation_error
from armwright.parsing.limits import MAX_DEPTH, MAX_VALUES

_NULLS = ("", "~", "null", "Null", "NULL")
_SYNTAX_FIX = (
    "Check this line and the one before: use plain spaces (no tabs, no no-break spaces), close "
    "every bracket and quote, and put text that holds a colon in quotes."
)


def decode(content: bytes, file: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Place(file, line).error("is not UTF-8 text", "Save the file as UTF-8.") from None


def parse_yaml(
    text: str, file: str, *, numbered: bool = True, is_sound: Callable[[str], bool] | None = None
) -> Entry:
    """The one document in a text. Without `numbered`, places carry no line.

    If the indentation is wrong, `is_sound` is asked which of the mended texts make sense.
    """
    try:
        return _Reader(text, file, numbered).document()
    except MarkedYAMLError as error:
        # An unclosed bracket or quote shows only later; its context is where it was opened.
        opened = error.context_mark if "block" not in (error.context or "block") else None
        mark = opened or error.problem_mark
        if numbered and mark and (found := indentation_error(text, file, mark.line + 1, is_sound)):
            raise found from None
        place = Place(file, mark.line + 1 if mark and numbered else None)
        raise place.error(f"not valid YAML: {error.problem}", _SYNTAX_FIX) from None
    except (YAMLError, AssertionError) as error:  # ruamel asserts on an unknown %YAML version.
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        raise Place(file, line if numbered else None).error(
            f"not valid YAML: {str(error).splitlines()[0]}", "Save the file as plain UTF-8 text."
        ) from None


class _Reader:
    def __init__(self, text: str, file: str, numbered: bool) -> None:
        self.text = text
        self.file = file
        self.numbered = numbered
        self.events: Iterator[Any] = YAML(typ="safe", pure=True).parse(text)
        self.anchors: dict[str, list[Any]] = {}
        self.seen: list[Any] = []
        self.values = 0
        self.open_block: Block | None = None
        self.block_above: Block | None = None

    def document(self) -> Entry:
        entries = []
        for event in self.events:
            if isinstance(event, events.NodeEvent):
                self.seen.append(event)
                entry = self.entry(event, self.events, self.place(event, None), 1)
                entries += [entry] if entry or entry.is_null else []
        if len(entries) > 1:
            raise entries[1].error("a second document starts here", "Remove the `---` above it.")
        return (
            entries[0] if entries else Entry(None, Place(self.file, 1 if self.numbered else None))
        )

    def place(self, event: Any, key: str | None) -> Place:
        return Place(self.file, event.start_mark.line + 1 if self.numbered else None, key)

    def take(self, source: Iterator[Any]) -> Any:
        event = next(source)
        if source is self.events:
            self.seen.append(event)
        return event

    def entry(self, event: Any, source: Iterator[Any], place: Place, depth: int) -> Entry:
        self.values += 1
        if depth > MAX_DEPTH or self.values > MAX_VALUES:
            raise replace(place, key=None).error(
                f"nests deeper than {MAX_DEPTH} levels"
                if depth > MAX_DEPTH
                else f"holds more than {MAX_VALUES} values, with its aliases expanded",
                "Write it more simply.",
            )
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self.anchors:
                raise place.error(
                    f"no anchor &{event.anchor} comes before this alias",
                    "Define it first, or put text that starts with * in quotes.",
                )
            replay = iter(self.anchors[str(event.anchor)])
            return self.entry(next(replay), replay, place, depth + 1)
        if event.tag not in (None, "!"):
            raise place.error(f"the tag {quoted(event.tag)} is not supported", "Remove it.")
        first = len(self.seen) - 1
        if isinstance(event, events.ScalarEvent):
            is_null = not event.style and event.value in _NULLS
            entry = Entry(
                None if is_null else _text(event, place),
                place,
                bool(event.style),
                is_null and bool(event.value),
            )
        elif isinstance(event, events.SequenceStartEvent):
            entry = self.sequence(source, place, depth)
        elif event.flow_style or source is not self.events or not self.numbered:
            entry = self.mapping(source, place, depth, None)
        else:
            entry = self.block(source, place, depth)
        if event.anchor and source is self.events:
            self.anchors[event.anchor] = self.seen[first:]
        return entry

    def sequence(self, source: Iterator[Any], place: Place, depth: int) -> Entry:
        items: list[Entry] = []
        scalars = []
        while not isinstance(event := self.take(source), events.SequenceEndEvent):
            at = self.place(event, f"{place.key or ''}[{len(items)}]")
            items.append(self.entry(event, source, at, depth + 1))
            scalars += [event] if isinstance(event, events.ScalarEvent) else []
        for scalar in scalars:
            self.refuse_swallowed_item(scalar, place)
        for above, item in itertools.pairwise(items):
            _refuse_stray_item(above, item)
        _refuse_decimal_commas(scalars, place)
        return Entry(items, place)

    def refuse_swallowed_item(self, scalar: Any, place: Place) -> None:
        """YAML reads an item that is indented too far as more text of the item above it."""
        start = scalar.start_mark
        lines = self.text[start.index : scalar.end_mark.index].splitlines()
        for offset, line in enumerate(lines[1:], 1):
            if not scalar.style and line.lstrip().startswith("- ") and self.numbered:
                raise replace(place, line=start.line + 1 + offset).error(
                    f"this item is indented further than the one on line {start.line + 1}",
                    "Indent all items of a list alike.",
                )

    def block(self, source: Iterator[Any], place: Place, depth: int) -> Entry:
        """A mapping that is written by indentation. Its first key gives its depth."""
        block = Block(place.key, 0, self.open_block)
        self.open_block = block
        entry = self.mapping(source, place, depth, block)
        self.open_block = block.parent
        return entry

    def mapping(
        self, source: Iterator[Any], place: Place, depth: int, block: Block | None
    ) -> Entry:
        children: dict[str, Entry] = {}
        merged: dict[str, Entry] = {}
        while not isinstance(event := self.take(source), events.MappingEndEvent):
            key = self.entry(event, source, self.place(event, place.key), depth + 1).text("null")
            at = self.place(event, place.key if key == "<<" else join(place.key, key))
            position = None
            if block:
                block.depth = event.start_mark.column
                position = Position(block, self.block_above)
                self.block_above = block
            value = replace(self.entry(self.take(source), source, at, depth + 1), position=position)
            if key == "<<":
                for base in value.value if isinstance(value.value, list) else [value]:
                    merged = base.mapping() | merged
            elif key in children:
                raise at.error(
                    f"{quoted(key)} is given twice, first on line {children[key].place.line}",
                    f"Remove one of the two. {position.hint() if position else ''}".strip(),
                )
            else:
                children[key] = value
        return Entry(merged | children, place)


def _text(event: Any, place: Place) -> str:
    """A scalar's text. JSON writers escape some characters as pairs, which are joined here."""
    try:
        return event.value.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise place.error("an escape is not a character", "Type the character itself.") from None


def _refuse_stray_item(above: Entry, item: Entry) -> None:
    """YAML reads an item that is indented too little as one more of the list further out."""
    if not item or isinstance(item.value, dict):
        return
    key = ""
    last = above
    while isinstance(last.value, dict) and last.value:
        key, last = list(last.value.items())[-1]
    if last.position and not last and not last.is_removal:
        raise item.error(
            f"this item is not indented under {quoted(key)}, which is left empty",
            f"Indent it by {spaces(last.position.block.depth + 2)} in all.",
        )


def _refuse_decimal_commas(scalars: list[Any], place: Place) -> None:
    """[0,5, 1,2] has two kinds of comma, and its writer meant two numbers, not four."""
    pairs = list(itertools.pairwise(scalars))
    tight = [(a, b) for a, b in pairs if b.start_mark.index == a.end_mark.index + 1]
    split = [(a, b) for a, b in tight if a.value.lstrip("+-").isdigit() and b.value[:1].isdigit()]
    spaced = len(tight) < len(pairs) or any(";" in scalar.value for scalar in scalars)
    if split and spaced and not any("." in scalar.value for scalar in scalars):
        whole, decimals = split[0][0].value, split[0][1].value.partition(";")[0]
        raise place.error(
            f"'{whole},{decimals}' looks like a decimal comma",
            f"Write {whole}.{decimals} for one number, or put a space after the comma for two.",
        )
