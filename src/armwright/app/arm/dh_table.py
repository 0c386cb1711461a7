"""An arm file's DH table as cells of text. Keys that the table does not show are preserved."""

from __future__ import annotations

import contextlib
import copy
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from armwright.app.arm import joint_references
from armwright.app.arm.joint_references import JointPose, YamlMapping, key_as_written, lookup
from armwright.description.model import MAX_JOINTS
from armwright.errors import InputError, match, quoted
from armwright.parsing import units

NEW_ARM = """\
version: 1
convention: standard
joints:
  - {name: shoulder, a: 40, max_acceleration: 360 deg/s^2}
  - {name: elbow, a: 30, max_acceleration: 360 deg/s^2}
poses:
  home: [0, 90 deg]
"""
_LIST_KEYS = ("range", "com", "inertia")
_LINKAGE_KEYS = ("joint", "ratio")
_IN_JOINT_UNITS = (
    "range",
    "max_velocity",
    "max_acceleration",
    "max_torque",
    "damping",
    "friction",
    "armature",
)


class Cell(NamedTuple):
    """A place in the table: a row, counted from 0, and the key of a column."""

    row: int
    key: str


def is_table(document: YamlMapping) -> bool:
    """Return whether a YAML document is a DH table that can be edited cell by cell."""
    rows = lookup(document, "joints")
    return (
        lookup(document, "convention") is not None
        and isinstance(lookup(document, "poses", {}), dict)
        and isinstance(rows, list)
        and all(isinstance(row, dict) for row in rows)
        and all(isinstance(lookup(row, "follows", {}), dict) for row in rows)
        and len(set(map(id, rows))) == len(rows)  # An alias makes two rows one object.
    )


class DHTable:
    """A view of a YAML document for which `is_table` holds, to read and change it by cell.

    Rows count from 0. Where a cell is an angle, a bare number is degrees, and the file gets the
    unit.

    Attributes:
        dropped: What the changes so far took out of the file, besides the cells that were typed
            over, such as "range" or "value in the pose home".
    """

    def __init__(self, document: YamlMapping) -> None:
        self.document = document
        self.dropped: list[str] = []
        self._rows: list[YamlMapping] = lookup(document, "joints")

    @property
    def names(self) -> list[str]:
        return [str(lookup(row, "name", f"joint{i + 1}")) for i, row in enumerate(self._rows)]

    @property
    def convention(self) -> str:
        return str(lookup(self.document, "convention")).lower()

    @property
    def tool_offset(self) -> str:
        tool = lookup(self.document, "tool")
        return _cell_text(lookup(tool, "xyz", ""), "") if isinstance(tool, dict) else ""

    def cell(self, i: int, key: str) -> str:
        """Return a cell's text. Besides a joint's keys, there are `home`, `joint` and `ratio`."""
        row = self._rows[i]
        if key == "name":
            return self.names[i]
        if key == "type":
            return str(lookup(row, key, "revolute")).lower()
        if key in _LINKAGE_KEYS:
            return str(lookup(lookup(row, "follows", {}), key, ""))
        if key == "home":
            home = lookup(self._poses, "home", 0)
            value = "" if self._has_a_tool_home else self._value_in(home, i)
        else:
            value = lookup(row, key, "")
        return _cell_text(value, self._unit(i, key))

    def cell_at(self, error: InputError) -> Cell | None:
        """Return the cell that an error is about, if it is about one."""
        if found := re.match(r"joints\[(\d+)\]\.(?:follows\.)?(\w+)", error.key or ""):
            row, key = found.groups()
            return Cell(int(row), key.replace("follows", "joint"))
        if found := re.match(r"poses\.home\[(\d+)\]", error.key or ""):
            index = int(found[1])
            if index < len(self._free_rows):
                return Cell(self._free_rows[index], "home")
        return None

    def change(self, i: int, key: str, text: str) -> None:
        """Set a cell to what was typed. Empty text removes the key from the file."""
        text = text.strip()
        unit = self._unit(i, key)
        if key == "name":
            self._rename(i, text)
        elif key == "type":
            self._change_type(i, text)
        elif key == "home":
            self._set_home(i, _parse_value(text, unit) or 0)
        elif key in _LINKAGE_KEYS:
            self._set_linkage(i, key, text if key == "joint" else _parse_value(text, unit))
        elif key == "reversed":
            _set(self._rows[i], key, True if text else "")
        elif key in _LIST_KEYS:
            _set(self._rows[i], key, _parse_list(text, unit))
        else:
            _set(self._rows[i], key, _parse_value(text, unit))

    def set_convention(self, convention: str) -> None:
        _set(self.document, "convention", convention)

    def set_tool_offset(self, text: str) -> None:
        tool = lookup(self.document, "tool", {})
        if not isinstance(tool, dict):
            tool = {"frame": tool}
        _set(tool, "xyz", _parse_list(text.strip(), ""))
        _set(self.document, "tool", tool or "")

    def add(self) -> None:
        """Add a joint at the end, with a value of 0 in each pose."""
        if len(self._rows) >= MAX_JOINTS:
            raise InputError(f"An arm has at most {MAX_JOINTS} joints", "Remove one first.")
        numbers = itertools.count(len(self._rows) + 1)
        name = next(f"joint{n}" for n in numbers if f"joint{n}" not in self.names)
        with self._keeping_poses_aligned():
            self._rows.append({"name": name})

    def remove(self, i: int) -> None:
        """Remove a joint, with its values in the poses and the other references to it."""
        if len(self._rows) == 1:
            raise InputError("An arm needs a joint", "Add another before you remove this one.")
        names = self.names
        for row, name in zip(self._rows[i + 1 :], names[i + 1 :], strict=True):
            # A default name depends on the row's position, which changes.
            if lookup(row, "name") is None:
                _set(row, "name", name)
        with self._keeping_poses_aligned():
            joint_references.forget_joint(self.document, names, i)
            del self._rows[i]

    def _rename(self, i: int, text: str) -> None:
        """Rename a joint, in its row and wherever the file refers to it."""
        names = self.names
        new = text or f"joint{i + 1}"
        if new != names[i] and new in names:
            raise InputError(f"Another joint is named {quoted(new)}", "Give each its own name.")
        if names.count(names[i]) == 1:
            for k in range(len(names)):
                if match(self.cell(k, "joint"), names) == names[i]:
                    self._set_linkage(k, "joint", new)
            joint_references.rename_joint(self.document, names, i, new)
        _set(self._rows[i], "name", text)

    def _change_type(self, i: int, kind: str) -> None:
        """Change a joint's type, and drop the values that were in the old type's units."""
        row = self._rows[i]
        for key in _IN_JOINT_UNITS:
            if lookup(row, key) is not None:
                self.dropped.append(key)
                _set(row, key, "")
        for pose in joint_references.joint_poses(self.document, self.names):
            if self._value_in(pose.values, i) not in (0, ""):
                self.dropped.append(f"value in the pose {pose.name}")
                self._set_in_pose(pose, i, 0)
        _set(row, "type", kind)

    def _set_home(self, i: int, value: object) -> None:
        if i not in self._free_rows:
            problem = f"The joint {quoted(self.names[i])} is linked or locked"
            raise InputError(problem, "Leave its Home empty.")
        if self._has_a_tool_home:
            raise InputError(
                "The pose home is a target for the tool, and has no joint values",
                "Press Edit to change it as text.",
            )
        if lookup(self._poses, "home") is None:
            _set(self.document, "poses", self._poses or {"home": 0})
            _set(self._poses, "home", 0)
        home = JointPose("home", self._poses, key_as_written(self._poses, "home"))
        self._set_in_pose(home, i, value)

    def _set_linkage(self, i: int, key: str, value: object) -> None:
        """Set `joint` or `ratio` in a row's `follows`, which is removed once it has neither."""
        linkage = copy.copy(lookup(self._rows[i], "follows", {}))  # Another row may share it.
        _set(linkage, key, value)
        if all(lookup(linkage, each) is None for each in _LINKAGE_KEYS):
            self.dropped += map(str, linkage)
            linkage = ""
        with self._keeping_poses_aligned():
            _set(self._rows[i], "follows", linkage)

    @property
    def _poses(self) -> YamlMapping:
        return lookup(self.document, "poses", {})

    @property
    def _has_a_tool_home(self) -> bool:
        return joint_references.is_tool_pose(lookup(self._poses, "home"), self.names)

    @property
    def _free_rows(self) -> list[int]:
        """The rows that have a value in each pose."""
        names = self.names
        locked = joint_references.locked_joints(self.document, names)
        return [
            i
            for i, row in enumerate(self._rows)
            if lookup(row, "follows") is None and names[i] not in locked
        ]

    def _value_in(self, pose: object, i: int) -> object:
        """Return a joint's value in a pose, or "" if it has none.

        A pose is a list, a mapping by joint name or type, or one value for all joints.
        """
        free = self._free_rows
        if i not in free or pose is None:
            return ""
        if isinstance(pose, dict):
            return lookup(pose, self.names[i], lookup(pose, self.cell(i, "type"), ""))
        if isinstance(pose, list):
            return pose[free.index(i)] if free.index(i) < len(pose) else ""
        return pose

    def _set_in_pose(self, place: JointPose, i: int, value: object) -> None:
        free = self._free_rows
        pose = copy.deepcopy(place.values)  # Another pose may be an alias of this one.
        if isinstance(pose, dict):
            _set(pose, self.names[i], value)
        else:
            if not isinstance(pose, list):
                pose = [pose] * len(free)
            pose.extend([0] * (len(free) - len(pose)))
            pose[free.index(i)] = value
        place.owner[place.key] = pose

    @contextlib.contextmanager
    def _keeping_poses_aligned(self) -> Iterator[None]:
        """Keep each pose's values aligned with the joints, as one value is added or removed."""
        before = [self.names[i] for i in self._free_rows]
        places = joint_references.joint_poses(self.document, self.names)
        yield
        after = [self.names[i] for i in self._free_rows]
        gone = [name for name in before if name not in after]
        new = [name for name in after if name not in before]
        for place in places:
            pose = place.values
            if isinstance(pose, dict):
                lost = [pose.pop(key_as_written(pose, name), 0) for name in gone]
                pose.update(dict.fromkeys(new, 0))
            elif isinstance(pose, list) and len(pose) == len(before):
                lost = [pose.pop(before.index(name)) for name in gone]
                for name in new:
                    pose.insert(after.index(name), 0)
            else:
                continue
            if any(lost):
                self.dropped.append(f"value in the pose {place.name}")

    def _unit(self, i: int, key: str) -> str:
        """Return the unit of a bare number in a cell, where it is not the file's."""
        is_revolute = self.cell(i, "type") == "revolute"
        if key in ("theta", "alpha") or (is_revolute and key in ("range", "home")):
            return "deg"
        if is_revolute and key == "max_acceleration":
            return "deg/s^2"
        return ""


def _set(mapping: YamlMapping, key: str, value: object) -> None:
    """Set a key, however the file spells it. An empty text takes the key out."""
    if value == "":
        mapping.pop(key_as_written(mapping, key), None)
    else:
        mapping[key_as_written(mapping, key)] = value


def _cell_text(value: object, unit: str) -> str:
    """Return a value of the file as it shows in a cell whose bare numbers are in `unit`."""
    if isinstance(value, list):
        return ", ".join(_cell_text(each, unit) for each in value)
    if unit and isinstance(value, int | float) and value:
        return f"{value} {unit.replace('deg', 'rad')}"
    return str(value).removesuffix(f" {unit}")


def _parse_list(text: str, unit: str) -> list[float | str] | str:
    """Return the file's value for a cell of comma-separated values, or "" for an empty one."""
    if not text:
        return ""
    return [_parse_value(part.strip(), unit) for part in text.split(",")]


def _parse_value(text: str, unit: str) -> float | str:
    """Return the file's value for a cell's text. A bare number is given the cell's unit."""
    quantity = units.split(text)
    if quantity is None:
        return text
    _, typed_unit = quantity
    if typed_unit:
        return text
    if unit:
        return f"{text} {unit}"
    for number_type in (int, float):
        with contextlib.suppress(ValueError):
            return number_type(text)
    return text
