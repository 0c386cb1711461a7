"""An arm file's DH table as cells of text. What the table does not show stays in the file."""

from __future__ import annotations

import contextlib
import re
from typing import Any

from armwright.app.workspace import Workspace
from armwright.parsing import InputError, units

NEW_ARM = """\
version: 1
convention: standard
joints:
  - {name: shoulder, a: 40, max_acceleration: 360 deg/s^2}
  - {name: elbow, a: 30, max_acceleration: 360 deg/s^2}
poses:
  home: [0, 90 deg]
"""


class Table:
    """Where a cell is an angle, a bare number is degrees. The file gets the unit."""

    def __init__(self, space: Workspace, name: str) -> None:
        self._space, self._name, self.document = space, name, space.load(name)
        self.rows: list[Any] = self.document.get("joints")
        poses = self.document.get("poses") or {}
        self.is_editable = (
            "convention" in self.document
            and isinstance(self.rows, list)
            and isinstance(poses, dict)
            and all(
                isinstance(row, dict) and isinstance(row.get("follows", {}), dict)
                for row in self.rows
            )
        )
        if self.is_editable:
            self._poses = {name: self._by_row(pose) for name, pose in poses.items()}

    def name_of(self, i: int) -> str:
        return str(self.rows[i].get("name", f"joint{i + 1}"))

    def cell(self, i: int, key: str) -> str:
        row = self.rows[i]
        if key in ("joint", "ratio"):
            return str(row.get("follows", {}).get(key, ""))
        value = (
            self._poses.get("home", [0] * len(self.rows))[i] if key == "home" else row.get(key, "")
        )
        unit = self._unit(i, key)

        def shown(x: Any) -> str:
            is_radians = unit and isinstance(x, int | float) and x
            return (
                f"{x} {unit.replace('deg', 'rad')}"
                if is_radians
                else str(x).removesuffix(f" {unit}")
            )

        return ", ".join(map(shown, value)) if isinstance(value, list) else shown(value)

    def change(self, i: int, key: str, value: Any) -> None:
        row, unit = self.rows[i], self._unit(i, key)
        value = value.strip() if isinstance(value, str) else value
        if key == "name":
            for tie in (other.get("follows", {}) for other in self.rows):
                if tie.get("joint") == self.name_of(i):
                    tie["joint"] = value or f"joint{i + 1}"
        elif key == "type":  # Its limits were in another unit.
            for stale in ("range", "max_velocity", "max_acceleration"):
                row.pop(stale, None)
            for pose in self._poses.values():
                pose[i] = 0
        elif key == "range":
            value = value and [_typed(part.strip(), unit) for part in value.split(",")]
        elif isinstance(value, str) and key != "joint":
            value = _typed(value, unit)
        if key == "home":
            self._poses.setdefault("home", [0] * len(self.rows))[i] = value or 0
        else:
            target = row.setdefault("follows", {}) if key in ("joint", "ratio") else row
            target[key] = value
            if value == "" or value is False:
                del target[key]
            if not row.get("follows", {}).keys() & {"joint", "ratio"}:
                row.pop("follows", None)
        self.save()

    def set_convention(self, convention: str) -> None:
        self.document["convention"] = convention
        self.save()

    @property
    def tool(self) -> str:
        tool = self.document.get("tool")
        offset = tool.get("xyz", "") if isinstance(tool, dict) else ""
        return ", ".join(map(str, offset)) if isinstance(offset, list) else str(offset)

    def move_tool(self, text: str) -> None:
        tool = self.document.get("tool") or {}
        tool = self.document["tool"] = tool if isinstance(tool, dict) else {"frame": tool}
        tool["xyz"] = [_typed(part.strip(), "") for part in text.split(",")]
        if not text.strip():
            del tool["xyz"]
        if not tool:
            del self.document["tool"]
        self.save()

    def cell_at(self, error: InputError) -> tuple[int, str] | None:
        """The row and the column that an error is about."""
        if found := re.match(r"joints\[(\d+)\]\.(?:follows\.)?(\w+)", error.key or ""):
            return int(found[1]), found[2].replace("follows", "joint")
        if found := re.match(r"poses\.home\[(\d+)\]", error.key or ""):
            return self._free[int(found[1])], "home"
        return None

    def add(self) -> None:
        taken = set(map(self.name_of, range(len(self.rows))))
        name = next(
            f"joint{n}"
            for n in range(len(taken) + 1, 2 * len(taken) + 2)
            if f"joint{n}" not in taken
        )
        self.rows.append({"name": name})
        for pose in self._poses.values():
            pose.append(0)
        self.save()

    def remove(self, i: int) -> None:
        for values in (self.rows, *self._poses.values()):
            del values[i]
        self.save()

    def save(self) -> None:
        for name, pose in self._poses.items():
            self.document.setdefault("poses", {})[name] = [pose[i] for i in self._free]
        self._space.save(self._name, self.document)

    @property
    def _free(self) -> list[int]:
        return [i for i, row in enumerate(self.rows) if "follows" not in row]

    def _unit(self, i: int, key: str) -> str:
        turns = str(self.rows[i].get("type", "revolute")).lower() == "revolute"
        if key in ("theta", "alpha") or (turns and key in ("range", "home")):
            return "deg"
        return "deg/s^2" if turns and key == "max_acceleration" else ""

    def _by_row(self, pose: Any) -> list[Any]:
        if isinstance(pose, dict):
            return [pose.get(self.name_of(i), 0) for i in range(len(self.rows))]
        values = iter(pose if isinstance(pose, list) else [pose] * len(self.rows))
        return [0 if "follows" in row else next(values, 0) for row in self.rows]


def _typed(text: str, unit: str) -> Any:
    if (parts := units.split(text)) and not parts[1]:
        for kind in () if unit else (int, float):
            with contextlib.suppress(ValueError):
                return kind(text)
        return f"{text} {unit}".strip()
    return text
