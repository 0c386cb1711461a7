"""YAML 1.2 to entries, within limits on nesting and on what aliases expand to."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from armwright.errors import InputError, Place, quoted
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
    """Return a file's content as text. It must be UTF-8, and may start with a byte order mark."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Place(file, line).error("is not UTF-8 text", "Save the file as UTF-8.") from None


def parse_yaml(
    text: str, file: str, *, numbered: bool = True, is_valid: Callable[[str], bool] | None = None
) -> Entry:
    """Parse the one document in a text. Without `numbered`, places carry no line.

    If the indentation is wrong, `is_valid` is asked which of the repaired texts make sense.
    """
    try:
        return _Reader(text, file, numbered).document()
    except MarkedYAMLError as error:
        # An unclosed bracket or quote shows only later; its context is where it was opened.
        is_unclosed = bool(error.context) and "block" not in error.context
        mark = error.context_mark if is_unclosed and error.context_mark else error.problem_mark
        if numbered and mark:
            misindented = indentation_error(text, file, mark.line + 1, is_valid)
            if misindented:
                raise misindented from None
        place = Place(file, mark.line + 1 if mark and numbered else None)
        raise place.error(f"not valid YAML: {error.problem}", _SYNTAX_FIX) from None
    except (YAMLError, AssertionError) as error:  # ruamel asserts on an unknown %YAML version.
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        raise Place(file, line if numbered else None).error(
            f"not valid YAML: {str(error).splitlines()[0]}", "Save the file as plain UTF-8 text."
        ) from None


class _Reader:
    """Builds entries from the parser's events.

    A method's `source` gives the events that follow. It is the parser itself or, within an alias,
    a replay of the anchor's events. `depth` counts the levels of nesting, aliases included.
    """

    def __init__(self, text: str, file: str, numbered: bool) -> None:
        self._text = text
        self._file = file
        self._numbered = numbered
        self._parser: Iterator[events.Event] = YAML(typ="safe", pure=True).parse(text)
        self._parsed_events: list[events.Event] = []
        self._anchors: dict[str, list[events.Event]] = {}
        self._value_count = 0
        self._open_block: Block | None = None
        self._block_above: Block | None = None

    def document(self) -> Entry:
        """Read the whole text, which may hold only one document that is not blank."""
        documents = []
        for event in self._parser:
            if isinstance(event, events.NodeEvent):
                self._parsed_events.append(event)
                entry = self._entry(event, self._parser, self._place(event, None), depth=1)
                if entry or entry.is_null:
                    documents.append(entry)
        if not documents:
            return Entry(None, Place(self._file, 1 if self._numbered else None))
        if len(documents) > 1:
            raise documents[1].error("a second document starts here", "Remove the `---` above it.")
        return documents[0]

    def _place(self, event: events.Event, key: str | None) -> Place:
        return Place(self._file, event.start_mark.line + 1 if self._numbered else None, key)

    def _next_event(self, source: Iterator[events.Event]) -> events.Event:
        event = next(source)
        if source is self._parser:
            self._parsed_events.append(event)
        return event

    def _events_until(
        self, end: type[events.Event], source: Iterator[events.Event]
    ) -> Iterator[events.Event]:
        """Yield the first event of each item or key of a collection, up to the collection's end."""
        while True:
            event = self._next_event(source)
            if isinstance(event, end):
                return
            yield event

    def _entry(
        self, event: events.Event, source: Iterator[events.Event], place: Place, depth: int
    ) -> Entry:
        """Read the value that starts with this event."""
        self._value_count += 1
        if depth > MAX_DEPTH:
            raise _too_complex(place, f"nests deeper than {MAX_DEPTH} levels")
        if self._value_count > MAX_VALUES:
            raise _too_complex(
                place, f"holds more than {MAX_VALUES} values, with its aliases expanded"
            )
        if isinstance(event, events.AliasEvent):
            return self._alias(event, place, depth)
        assert isinstance(event, events.ScalarEvent | events.CollectionStartEvent)
        if event.tag not in (None, "!"):
            raise place.error(f"the tag {quoted(event.tag)} is not supported", "Remove it.")
        first_event = len(self._parsed_events) - 1
        is_replay = source is not self._parser
        if isinstance(event, events.ScalarEvent):
            entry = _scalar(event, place)
        elif isinstance(event, events.SequenceStartEvent):
            entry = self._sequence(source, place, depth)
        elif event.flow_style or is_replay or not self._numbered:
            entry = self._mapping(source, place, depth, block=None)
        else:
            entry = self._block(source, place, depth)
        if event.anchor and not is_replay:
            self._anchors[event.anchor] = self._parsed_events[first_event:]
        return entry

    def _alias(self, event: events.AliasEvent, place: Place, depth: int) -> Entry:
        if event.anchor not in self._anchors:
            raise place.error(
                f"no anchor &{event.anchor} comes before this alias",
                "Define it first, or put text that starts with * in quotes.",
            )
        replay = iter(self._anchors[str(event.anchor)])
        return self._entry(next(replay), replay, place, depth + 1)

    def _sequence(self, source: Iterator[events.Event], place: Place, depth: int) -> Entry:
        items: list[Entry] = []
        scalars = []
        for event in self._events_until(events.SequenceEndEvent, source):
            item_place = self._place(event, f"{place.key or ''}[{len(items)}]")
            items.append(self._entry(event, source, item_place, depth + 1))
            if isinstance(event, events.ScalarEvent):
                scalars.append(event)
        for scalar in scalars:
            self._refuse_swallowed_item(scalar, place)
        for above, item in itertools.pairwise(items):
            _refuse_stray_item(above, item)
        _refuse_decimal_commas(scalars, place)
        return Entry(items, place)

    def _refuse_swallowed_item(self, scalar: events.ScalarEvent, place: Place) -> None:
        """Refuse an item that is indented too far, which YAML reads as text of the one above."""
        if scalar.style or not self._numbered:
            return
        first_line = scalar.start_mark.line + 1
        lines = self._text[scalar.start_mark.index : scalar.end_mark.index].splitlines()
        for number, line in enumerate(lines[1:], first_line + 1):
            if line.lstrip().startswith("- "):
                raise replace(place, line=number).error(
                    f"this item is indented further than the one on line {first_line}",
                    "Indent all items of a list alike.",
                )

    def _block(self, source: Iterator[events.Event], place: Place, depth: int) -> Entry:
        """Read a mapping that is written by indentation. Its keys will give the block its depth."""
        block = Block(name=place.key, depth=0, parent=self._open_block)
        self._open_block = block
        entry = self._mapping(source, place, depth, block)
        self._open_block = block.parent
        return entry

    def _mapping(
        self, source: Iterator[events.Event], place: Place, depth: int, block: Block | None
    ) -> Entry:
        children: dict[str, Entry] = {}
        merged: dict[str, Entry] = {}
        for event in self._events_until(events.MappingEndEvent, source):
            key = self._entry(event, source, self._place(event, place.key), depth + 1).text("null")
            is_merge = key == "<<"
            key_place = self._place(event, place.key if is_merge else join(place.key, key))
            position = None
            if block:
                block.depth = event.start_mark.column
                position = Position(block, self._block_above)
                self._block_above = block
            child = self._entry(self._next_event(source), source, key_place, depth + 1)
            child = replace(child, position=position)
            if is_merge:
                bases = child.value if isinstance(child.value, list) else [child]
                for base in bases:
                    merged = base.mapping() | merged
            elif key in children:
                hint = position.hint() if position else ""
                raise key_place.error(
                    f"{quoted(key)} is given twice, first on line {children[key].place.line}",
                    f"Remove one of the two. {hint}".strip(),
                )
            else:
                children[key] = child
        return Entry(merged | children, place)


def _too_complex(place: Place, problem: str) -> InputError:
    return replace(place, key=None).error(problem, "Write it more simply.")


def _scalar(event: events.ScalarEvent, place: Place) -> Entry:
    is_quoted = bool(event.style)
    if not is_quoted and event.value in _NULLS:
        return Entry(None, place, is_null=bool(event.value))
    try:
        # JSON writers escape some characters as surrogate pairs, which this joins.
        text = event.value.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise place.error("an escape is not a character", "Type the character itself.") from None
    return Entry(text, place, is_quoted=is_quoted)


def _refuse_stray_item(above: Entry, item: Entry) -> None:
    """Refuse an item that is indented too little, which YAML reads as one of an outer list."""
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


def _refuse_decimal_commas(scalars: list[events.ScalarEvent], place: Place) -> None:
    """Refuse a list such as [0,5, 1,2], whose writer meant two numbers and not four."""
    if any("." in scalar.value for scalar in scalars):
        return
    pairs = list(itertools.pairwise(scalars))
    unspaced = [
        (left, right) for left, right in pairs if right.start_mark.index == left.end_mark.index + 1
    ]
    has_semicolon = any(";" in scalar.value for scalar in scalars)
    if len(unspaced) == len(pairs) and not has_semicolon:
        return  # All its separators are alike, as in [0,5,1,2].
    for left, right in unspaced:
        if left.value.lstrip("+-").isdigit() and right.value[:1].isdigit():
            digits = left.value
            decimals = right.value.partition(";")[0]
            raise place.error(
                f"'{digits},{decimals}' looks like a decimal comma",
                f"Write {digits}.{decimals} for one number, "
                "or put a space after the comma for two.",
            )
