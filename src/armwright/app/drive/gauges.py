"""The joints and the tool, as numbers and bars."""

from __future__ import annotations

import math
from typing import NamedTuple

from nicegui import ui

from armwright.app.components.orientation import angles_text
from armwright.app.components.widgets import box, labelled
from armwright.app.drive.limit_warnings import joint_text, near_end
from armwright.runtime import Config, Status


class Bar:
    """A horizontal gauge, on which a point or an interval is marked."""

    def __init__(self) -> None:
        with box("gauge"):
            self._mark = box("mark")
        self._shown: tuple[object, ...] = ()

    def show(self, start: float, end: float, is_limited: bool = False) -> None:
        """Mark the interval between two positions, which run from 0 to 1 along the bar."""
        low, high = sorted(round(100 * min(max(x, 0), 1)) for x in (start, end))
        if (low, high, is_limited) != self._shown:
            self._shown = low, high, is_limited
            self._mark.style(replace=f"left: {low}%; width: {high - low}%")
            self._mark.classes(replace="mark limited" if is_limited else "mark")


class _Row(NamedTuple):
    """The elements that show one joint."""

    place: Bar
    position: ui.label
    speed: ui.label


class JointGauges:
    """Each joint in its soft range, and its speed against its limit."""

    def __init__(self, config: Config) -> None:
        self._config = config
        with box("gauges"):
            for title in ("Joint", "", "Range", ""):
                ui.label(title).classes("head")
            for title in ("Position", "Speed"):
                ui.label(title).classes("head right")
            self._rows = [self._row(j, name) for j, name in enumerate(config.arm.joint_names)]

    def show(self, status: Status) -> None:
        config = self._config
        for j, row in enumerate(self._rows):
            q = float(status.q[j])
            qd = float(status.qd[j])
            low, high = config.limits.range[j].tolist()
            if math.isfinite(high - low):
                place = (q - low) / (high - low)
            else:
                place = (q / math.tau + 0.5) % 1  # The bar spans one turn, with 0 in the middle.
            is_near = near_end(config, j, q, qd) is not None
            row.place.show(place, place, is_near)
            row.position.text = joint_text(config, j, q)
            row.position.classes(replace="figures right near" if is_near else "figures right")
            row.speed.text = f"{joint_text(config, j, qd, 0)}/s"

    def _row(self, j: int, name: str) -> _Row:
        config = self._config
        ui.label(name).classes("name")
        self._jog_button(j, f"{name} down", "remove", -1)
        with box("range"):
            place = Bar()
            for end in config.limits.range[j]:
                text = joint_text(config, j, end) if math.isfinite(end) else "no end"
                ui.label(text).classes("limit")
        self._jog_button(j, f"{name} up", "add", 1)
        position = ui.label().classes("figures right")
        with box("right"):
            speed = ui.label().classes("rate")
            ui.label(f"of {joint_text(config, j, config.limits.velocity[j], 0)}/s").classes("limit")
        return _Row(place, position, speed)

    def _jog_button(self, j: int, label: str, icon: str, way: int) -> None:
        """Create a hold-to-run button that moves joint `j` in the direction `way`, 1 or -1.

        It has no handler here: held_controls.js finds it by its attributes.
        """
        config = self._config
        jog = ui.button(icon=icon).props(f"flat dense round size=sm data-joint={j} data-way={way}")
        jog.enabled = "joint" in config.modes.enabled or config.arm.joint_names[j] == config.gripper
        labelled(jog, label)


def tool_text(config: Config, status: Status) -> str:
    """Return the tool's position and orientation in the base frame, on two lines."""
    pose = config.arm.pose(status.q)
    position = [f"{axis} {x:z.3f} m" for axis, x in zip("xyz", pose[:3, 3], strict=True)]
    return f"Tip  {'   '.join(position)}\n{angles_text(pose, 1)}"
