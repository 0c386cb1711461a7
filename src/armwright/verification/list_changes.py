"""Changes that reach into a job's steps and parts, the obstacles and the external forces."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from armwright.errors import folded, match, quoted, suggest
from armwright.motion.job_planner import default_name
from armwright.parsing.entry import Entry

STEPS = "job.steps"
OBSTACLES = "obstacles"
FORCES = "plant.forces"
_PARTS = "job.parts"
_INSIDE_A_LIST = re.compile(
    r"(?P<list>job\.steps|obstacles|plant\.forces)"
    r"(\.(?P<named>.+)|\[(?P<index>[0-9]{1,9})\](\.(?P<rest>.+))?)",
    re.IGNORECASE | re.ASCII,
)


class ItemKey(NamedTuple):
    """A key of one step, one obstacle or one force."""

    section: str
    """`STEPS`, `OBSTACLES` or `FORCES`."""
    position: int
    """The item's index in its list."""
    inner: str
    """The dotted key within the item, or "" for the item itself."""

    @property
    def item(self) -> str:
        """The key of the item, as an error spells it."""
        return f"{self.section}[{self.position}]"

    def __str__(self) -> str:
        return f"{self.item}.{self.inner}" if self.inner else self.item


def is_inside_a_list(key: str) -> bool:
    """Return whether a key, as a user spells it, is a step's, an obstacle's or a force's."""
    return _INSIDE_A_LIST.fullmatch(key) is not None


def find_item(document: Entry, key: str) -> ItemKey | None:
    """Find a key's item by name, by a step's or force's number from 1, or by an [index]."""
    found = _INSIDE_A_LIST.fullmatch(key)
    if found is None:
        return None
    section = found["list"].lower()
    names = _names(document, section)
    if found["index"]:
        index = int(found["index"])
        return ItemKey(section, index, found["rest"] or "") if index < len(names) else None
    parts = found["named"].split(".")
    for length in range(len(parts), 0, -1):  # A name may hold dots.
        if name := match(".".join(parts[:length]), names):
            return ItemKey(section, names.index(name), ".".join(parts[length:]))
    number = folded(parts[0]).removeprefix("step_")
    numbers = [str(index + 1) for index in range(len(names))]
    if section != OBSTACLES and number in numbers:
        return ItemKey(section, numbers.index(number), ".".join(parts[1:]))
    return None


def one_spelling(document: Entry, key: str) -> str:
    """Return a key with its step or its obstacle by index, whichever way it was named."""
    found = find_item(document, key)
    return key if found is None else str(found)


def items_of(document: Entry, section: str) -> list[Entry]:
    """Return the items of one of the lists, or none if they are not a list."""
    entry = _list_entry(document, section)
    return entry.value if isinstance(entry.value, list) else []


def single_changes(document: Entry, changes: Mapping[str, Entry]) -> dict[str, Entry]:
    """Return the changes, with a mapping for a part, a step or an obstacle split into its keys.

    The item thus keeps its other keys, such as a part's shapes.
    """
    single: dict[str, Entry] = {}
    for written, value in changes.items():
        for key, entry in _divided(document, written, value):
            if key in single:
                raise entry.error(f"{key} is set twice", "Remove one of the two.")
            single[key] = entry
    _refuse_unknown_parts(document, single)
    return single


def _refuse_unknown_parts(document: Entry, changes: Mapping[str, Entry]) -> None:
    """Refuse one value for a misspelt part, which would make a new part that no step grasps."""
    parts = document.child("job").child("parts").value
    names = list(parts) if isinstance(parts, dict) else []
    of_parts = {
        key.split(".", 2)[2]: entry
        for key, entry in changes.items()
        if folded(key).startswith(f"{_PARTS}.")
    }
    names += [name for name, entry in of_parts.items() if entry.child("mass")]
    for key, entry in of_parts.items():
        if not any(f"{folded(key)}.".startswith(f"{folded(name)}.") for name in names):
            name = key.partition(".")[0]
            raise entry.error(
                f"the job has no part named {quoted(name)}",
                f"{suggest(name, names)} To add one, set job.parts.NAME to {{mass: 1 kg}}.",
            )


def item_changes(document: Entry, changes: Mapping[str, Entry]) -> dict[ItemKey, Entry]:
    """Return changes to steps and obstacles by their places, or refuse one that has no item."""
    by_place: dict[ItemKey, Entry] = {}
    for written, entry in single_changes(document, changes).items():
        key = _required_item(document, written, entry)
        if match(str(key), map(str, by_place)):  # A step has both a name and a number.
            raise entry.error(f"{written} is set twice", "Remove one of the two.")
        by_place[key] = entry
    removed = {key.item for key, entry in by_place.items() if not key.inner and not entry}
    for key, entry in by_place.items():
        if key.inner and entry and key.item in removed:
            raise entry.error(
                f"{key} is set, but another change removes {key.item}", "Remove one of the two."
            )
    return by_place


def _divided(document: Entry, key: str, entry: Entry) -> Iterator[tuple[str, Entry]]:
    found = find_item(document, key)
    if found is not None:
        is_divisible = folded(found.inner) in ("", "requirements", "contact")
    else:
        owner, _, name = key.rpartition(".")
        is_a_part = match(owner, [_PARTS]) and document.child("job").child("parts").child(name)
        is_divisible = bool(is_a_part or match(key, [STEPS, _PARTS]))
    if not (is_divisible and isinstance(entry.value, dict) and entry.value):
        yield key, entry
        return
    for name, child in entry.value.items():
        if not child and not child.is_null:
            raise child.error("has no value", "Give it one, or write null to remove the key.")
        yield from _divided(document, f"{key}.{name}", child)


def with_new_obstacles(document: Entry, changes: Mapping[str, Entry]) -> Entry:
    """Return the study with a named item for each change that gives a whole new obstacle."""
    for key, entry in changes.items():
        section, _, name = key.partition(".")
        is_whole = match(section, [OBSTACLES]) and name and entry.child("type")
        if is_whole and find_item(document, key) is None:
            old = document.child(OBSTACLES)
            item = Entry({"name": Entry(name, entry.place)}, entry.place)
            added = Entry([*old.items(), item], old.place if old else entry.place)
            document = document.changed({OBSTACLES: added})
    return document


def _required_item(document: Entry, key: str, entry: Entry) -> ItemKey:
    """Find the item that a change is for, or refuse the change."""
    if found := find_item(document, key):
        return found
    parts = _INSIDE_A_LIST.fullmatch(key)
    assert parts is not None
    section = parts["list"].lower()
    _list_entry(document, section).items()  # This refuses anything but a list.
    names = _names(document, section)
    name = (parts["named"] or f"[{parts['index']}]").partition(".")[0]
    if section == STEPS:
        fix = f"{suggest(name, names)} A step's number counts from 1."
        raise entry.error(f"the job has no step {quoted(name)}", fix)
    if section == FORCES:
        fix = "Give a force's number, counting from 1. To add one, set the whole list."
        raise entry.error(f"plant.forces lists {len(names)}, and has no force {quoted(name)}", fix)
    raise entry.error(
        f"the study has no obstacle named {quoted(name)}",
        f"{suggest(name, names)} To add one, set obstacles.NAME to all its keys, with a `type`. "
        "To change one of the arm file's, list it in the study under the same name.",
    )


def with_item_changes(document: Entry, changes: Mapping[ItemKey, Entry]) -> Entry:
    """Return the study with these changes. An empty entry removes its key, or its whole item."""
    for section in dict.fromkeys(key.section for key in changes):
        items = list(items_of(document, section))
        removed = set()
        for key, entry in changes.items():
            if key.section != section:
                continue
            if key.inner:
                items[key.position] = items[key.position].changed({key.inner: entry})
            elif entry:
                raise entry.error(
                    f"{quoted(str(entry))} names none of the keys of {key.item}",
                    "Give a mapping of the keys to change, or null to remove the whole item.",
                )
            else:
                removed.add(key.position)
        kept = [item for position, item in enumerate(items) if position not in removed]
        document = document.changed({section: replace(_list_entry(document, section), value=kept)})
    return document


def _list_entry(document: Entry, section: str) -> Entry:
    return functools.reduce(Entry.child, section.split("."), document)


def _names(document: Entry, section: str) -> Sequence[str]:
    names = []
    for index, item in enumerate(items_of(document, section)):
        name = item.child("name").value
        unnamed = default_name(index) if section == STEPS else ""
        names.append(name.strip() if isinstance(name, str) and name.strip() else unnamed)
    return names
