"""The parts of an arm file that name a joint, or depend on its position in the table.

Each function changes a YAML document in place, and touches no more of it than it must.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias  # noqa: TID251  (YAML documents have no types.)

from armwright.errors import match

YamlMapping: TypeAlias = dict[Any, Any]
"""A mapping as ruamel.yaml loads it, with its comments."""


class JointPose(NamedTuple):
    """The name of a pose, and the mapping and the key under which it has its joint values."""

    name: str
    owner: YamlMapping
    key: str

    @property
    def values(self) -> object:
        """A list, a mapping by joint name or type, or one value for all joints."""
        return self.owner.get(self.key)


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


def is_tool_pose(pose: object, names: list[str]) -> bool:
    """Return whether a pose is a target for the tool. A joint named `xyz` takes one number."""
    if not isinstance(pose, dict):
        return False
    values = {key: lookup(pose, key) for key in ("xyz", "rpy")}
    return any(
        isinstance(value, list) or (value is not None and not match(key, names))
        for key, value in values.items()
    )


def joint_poses(document: YamlMapping, names: list[str]) -> list[JointPose]:
    """Return where the poses have joint values. A target for the tool has them in its `near`."""
    poses = lookup(document, "poses", {})
    found = []
    for name, pose in poses.items():
        if not is_tool_pose(pose, names):
            found.append(JointPose(str(name), poses, name))
        elif match(str(lookup(pose, "near")), map(str, poses)) is None:  # Not a pose's name.
            found.append(JointPose(str(name), pose, key_as_written(pose, "near")))
    return [pose for pose in found if pose.values is not None]


def rename_joint(document: YamlMapping, names: list[str], i: int, new: str) -> None:
    """Use a new name for joint `i` in the poses, the locks and the frames."""
    old = names[i]

    def renamed(entry: object) -> object:
        return new if match(str(entry), names) == old else entry

    lock = lookup(document, "lock")
    for mapping in (lock, *(pose.values for pose in joint_poses(document, names))):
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
    """Remove joint `i` from the locks and from what is ignored, and renumber the links after it.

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
    for obstacle in _obstacles(document):
        ignored = lookup(obstacle, "ignore", [])
        if isinstance(ignored, list):
            _remove_items(ignored, is_its_frame)
        elif is_its_frame(ignored):
            obstacle[key_as_written(obstacle, "ignore")] = []
    _replace_frames(document, renumbered)


def _replace_frames(document: YamlMapping, replace: Callable[[object], object]) -> None:
    """Apply `replace` to each frame that the ignored pairs, the obstacles and the tool name.

    An alias or a merge shares a value between places, and that value must be replaced only once.
    """
    places = [(obstacle, "ignore") for obstacle in _obstacles(document)]
    tool = lookup(document, "tool")
    places.append((tool, "frame") if isinstance(tool, dict) else (document, "tool"))
    values = [lookup(mapping, key) for mapping, key in places]
    lists = [value for value in (*_ignored_pairs(document), *values) if isinstance(value, list)]
    for frames in {id(each): each for each in lists}.values():
        _replace_items(frames, replace)
    for (mapping, key), value in zip(places, values, strict=True):
        if value is not None and not isinstance(value, list | dict) and replace(value) != value:
            mapping[key_as_written(mapping, key)] = replace(value)


def _obstacles(document: YamlMapping) -> list[YamlMapping]:
    obstacles = lookup(document, "obstacles")
    if not isinstance(obstacles, list):
        return []
    return [obstacle for obstacle in obstacles if isinstance(obstacle, dict)]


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
