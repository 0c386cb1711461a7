"""The parts of an arm file that name a joint, or depend on its position in the table.

Each function changes a YAML document in place, and touches no more of it than it must.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, TypeAlias  # noqa: TID251  (ruamel.yaml's documents have no types.)

from armwright.errors import match

YamlMapping: TypeAlias = dict[Any, Any]
"""A mapping as ruamel.yaml loads it, with its comments."""


def key_as_written(mapping: YamlMapping, key: str) -> Any:
    """Return a key as the file spells it, since `Max torque` is read as `max_torque`."""
    written = {str(each): each for each in mapping}
    found = match(key, written)
    return written[found] if found else key


def lookup(mapping: YamlMapping, key: str, default: object = None) -> Any:
    """Return a key's value, however the file spells the key."""
    value = mapping.get(key_as_written(mapping, key))
    return default if value is None else value


def locked_joints(document: YamlMapping, names: list[str]) -> set[str]:
    """Return those of the joints that `lock` fixes."""
    lock = lookup(document, "lock", [])
    entries = lock if isinstance(lock, list | dict) else [lock]
    matches = [match(str(entry), names) for entry in entries]
    return {name for name in matches if name}


def rename_joint(document: YamlMapping, names: list[str], i: int, new: str) -> None:
    """Use a new name for joint `i` in the poses, the locks and the frames."""
    old = names[i]

    def renamed(entry: object) -> object:
        return new if match(str(entry), names) == old else entry

    lock = lookup(document, "lock")
    for mapping in (lock, *lookup(document, "poses", {}).values()):
        if isinstance(mapping, dict):
            for position, key in enumerate(list(mapping)):
                if renamed(key) != key:
                    mapping.insert(position, new, mapping.pop(key))  # type: ignore[attr-defined]
    if isinstance(lock, list):
        _replace_items(lock, renamed)
    elif isinstance(lock, str):
        document[key_as_written(document, "lock")] = renamed(lock)

    def renamed_frame(frame: object) -> object:
        if _is_link(str(frame)) or renamed(frame) == frame:
            return frame
        # A link's name has priority over a joint's.
        return f"link{i + 1}" if _is_link(new) else new

    _replace_frames(document, renamed_frame)


def forget_joint(document: YamlMapping, names: list[str], i: int) -> None:
    """Remove joint `i` from the locks and the ignored pairs, and renumber the links after it.

    A tool on that joint's link still names the joint, which the arm file's reader then reports.
    """
    name = names[i]

    def is_this_joint(entry: object) -> bool:
        return match(str(entry), names) == name

    lock = lookup(document, "lock")
    if isinstance(lock, dict):
        for key in list(filter(is_this_joint, lock)):
            del lock[key]
    elif isinstance(lock, list):
        _remove_items(lock, is_this_joint)
    elif lock is not None and is_this_joint(lock):
        del document[key_as_written(document, "lock")]

    def is_its_frame(frame: object) -> bool:
        if _is_link(str(frame)):
            return _link_number(frame) == i + 1
        return is_this_joint(frame)

    def renumbered(frame: object) -> object:
        number = _link_number(frame)
        if number == i + 1:
            return f"{name} (removed)"
        return f"link{number - 1}" if number > i + 1 else frame

    def has_its_frame(pair: object) -> bool:
        return isinstance(pair, list) and any(is_its_frame(frame) for frame in pair)

    _remove_items(_ignored_pairs(document), has_its_frame)
    _replace_frames(document, renumbered)


def _replace_frames(document: YamlMapping, replace: Callable[[object], object]) -> None:
    """Apply `replace` to each frame that the ignored pairs and the tool name."""
    for pair in _ignored_pairs(document):
        if isinstance(pair, list):
            _replace_items(pair, replace)
    tool = lookup(document, "tool")
    if isinstance(tool, str):
        document[key_as_written(document, "tool")] = replace(tool)
    elif isinstance(tool, dict):
        frame = lookup(tool, "frame")
        if frame:
            tool[key_as_written(tool, "frame")] = replace(frame)


def _ignored_pairs(document: YamlMapping) -> list[object]:
    pairs = lookup(document, "ignore_collisions")
    return pairs if isinstance(pairs, list) else []


def _replace_items(items: list[object], replace: Callable[[object], object]) -> None:
    for k, item in enumerate(items):
        items[k] = replace(item)


def _remove_items(items: list[object], is_unwanted: Callable[[object], bool]) -> None:
    for k in reversed(range(len(items))):
        if is_unwanted(items[k]):
            del items[k]


def _is_link(frame: str) -> bool:
    return frame.lower() in ("base", "tool") or _link_number(frame) > 0


def _link_number(frame: object) -> int:
    """Return 3 for `link3`, and 0 for a frame that has no number."""
    found = re.fullmatch(r"link(\d{1,3})", str(frame), re.IGNORECASE)
    return int(found[1]) if found else 0
