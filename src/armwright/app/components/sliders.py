"""Sliders with number fields, and the text that gives the tool's position."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from nicegui import ui

from armwright.app.components.drawing import Drawing
from armwright.app.components.widgets import FIELD_PROPS, box, labelled
from armwright.type_aliases import Array

_ROUNDING = 1e-6  # In steps. An end that lies this close to a step counts as on it.


def slider(
    name: str,
    low: float,
    high: float,
    value: float,
    on_change: Callable[[float], None],
    unit: str = "",
) -> ui.number:
    """Create a slider and return the field beside it, which takes values past its ends too."""
    # The step is a power of ten that gives 100 to 1000 steps, and the ends lie on steps.
    step = 10 ** math.floor(math.log10((high - low) / 100 or 1))
    first = math.ceil(low / step - _ROUNDING) * step
    last = math.floor(high / step + _ROUNDING) * step
    with box("slider"):
        ui.label(name)
        bar = ui.slider(min=first, max=last, step=step, value=value).props("dense")
        field = ui.number(value=round(value, 4), step=step, suffix=unit)
        labelled(field.props(f"{FIELD_PROPS} debounce=300"), name)

    def on_typing() -> None:
        if field.value is not None and math.isfinite(field.value):
            bar.value = field.value
            on_change(field.value)

    def on_sliding() -> None:
        if field.value is None or bar.value != np.clip(field.value, first, last):
            field.value = round(bar.value, 6)

    field.on_value_change(on_typing)
    labelled(bar, f"{name} slider").on_value_change(on_sliding)
    return field


def joint_sliders(drawing: Drawing, start: Array, change: Callable[[Array], None]) -> None:
    """Create a slider for each joint, in degrees if it turns.

    Args:
        drawing: The arm. Its size gives the ends of a sliding joint that has no range.
        start: The joint values to show, in radians or the arm's unit of length.
        change: Gets all the joint values, in those units, whenever one moves.
    """
    arm = drawing.arm
    q = np.array(start, float)

    def add_slider(j: int) -> None:
        if arm.joint_types[j] == "revolute":
            scale = 180 / math.pi
            far = math.pi
            unit = "°"
        else:
            scale = 1.0
            far = drawing.size / 2
            unit = ""
        low, high = np.where(np.isfinite(arm.range[j]), arm.range[j], [-far, far]) * scale

        def moved(value: float) -> None:
            q[j] = np.clip(value / scale, *arm.range[j])
            if q[j] != value / scale:
                field.value = round(float(q[j] * scale), 4)
            change(q.copy())

        name = arm.joint_names[j]
        field = slider(
            name, float(low), float(high), value=float(q[j] * scale), on_change=moved, unit=unit
        )

    with box("joint-sliders"):
        for j in range(len(arm.joint_names)):
            add_slider(j)


def length_decimals(drawing: Drawing) -> int:
    """Return how many decimals show a length to a thousandth of the arm's reach, or better."""
    return max(3 - math.floor(math.log10(drawing.size)), 0)


def tip_text(drawing: Drawing, q: Array) -> str:
    """Return the tool's position in the world, such as "Tip x 40.00 y 30.00 z 0.00"."""
    decimals = length_decimals(drawing)
    position = drawing.arm.pose(q)[:3, 3]
    texts = [f"{axis} {x:z.{decimals}f}" for axis, x in zip("xyz", position, strict=True)]
    return "Tip  " + "   ".join(texts)
