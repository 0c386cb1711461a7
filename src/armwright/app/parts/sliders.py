"""A slider for each joint."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from nicegui import ui

from armwright.app.parts.view import Drawing
from armwright.app.parts.widgets import FIELD, box, labelled
from armwright.compiler import Array


def slider(
    name: str,
    low: float,
    high: float,
    value: float,
    change: Callable[[float], None],
    unit: str = "",
) -> ui.number:
    """With a field beside it, which takes values past the slider's ends too."""
    step = 10 ** math.floor(math.log10((high - low) / 100 or 1))
    ends = math.ceil(low / step - 1e-6) * step, math.floor(high / step + 1e-6) * step
    with box("slider"):
        ui.label(name)
        bar = ui.slider(min=ends[0], max=ends[1], step=step, value=value).props("dense")
        field = labelled(
            ui.number(value=round(value, 4), step=step, suffix=unit).props(f"{FIELD} debounce=300"),
            name,
        )

    def typed() -> None:
        if field.value is not None and math.isfinite(field.value):
            bar.value = field.value
            change(field.value)

    def slid() -> None:
        if field.value is None or bar.value != np.clip(field.value, *ends):
            field.value = round(bar.value, 6)

    field.on_value_change(typed)
    labelled(bar, f"{name} slider").on_value_change(slid)
    return field


def joint_sliders(drawing: Drawing, start: Array, change: Callable[[Array], None]) -> None:
    arm, q = drawing.arm, np.array(start)
    fields: list[ui.number] = []
    for j, name in enumerate(arm.joint_names):
        turns = arm.joint_types[j] == "revolute"
        scale, far = (180 / math.pi, math.pi) if turns else (1.0, drawing.size / 2)
        low, high = np.where(np.isfinite(arm.range[j]), arm.range[j], [-far, far]) * scale

        def moved(value: float, j: int = j, scale: float = scale) -> None:
            q[j] = np.clip(value / scale, *arm.range[j])
            if q[j] != value / scale:
                fields[j].value = round(float(q[j] * scale), 4)
            change(q.copy())

        fields.append(
            slider(name, float(low), float(high), float(q[j] * scale), moved, "°" * turns)
        )


def tip_text(drawing: Drawing, q: Array) -> str:
    digits = max(3 - math.floor(math.log10(drawing.size)), 0)
    return "Tip  " + "   ".join(
        f"{axis} {x:z.{digits}f}" for axis, x in zip("xyz", drawing.arm.pose(q)[:3, 3], strict=True)
    )
