"""The sliders that set up the canvas and the gun."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from nicegui import ui

from armwright.app.components.sliders import slider
from armwright.app.components.widgets import FIELD_PROPS, box
from armwright.errors import InputError
from armwright.lab import LabSetup
from armwright.lab.calls import MAX_FLOW, SIZES
from armwright.lab.canvas import SHAPES, Canvas
from armwright.mechanics.arm import require_dynamics

Change = Callable[[dict[str, Any]], None]


def setup_controls(setup: LabSetup, reach: float, change: Change) -> None:
    """`reach` is the arm's, which gives the sliders their ends."""
    with box("columns"):
        with box("stack"):
            _canvas_controls(setup.canvas, reach, change)
        with box("stack"):
            _gun_controls(setup, reach, change)
            _dynamics_box(setup, change)


def _canvas_controls(canvas: Canvas, reach: float, change: Change) -> None:
    pairs = {"position": list(canvas.position), "size": list(canvas.size)}

    def of_pair(name: str, key: str, i: int, low: float) -> None:
        def changed(value: float) -> None:
            pairs[key][i] = value
            change({f"canvas.{key}": list(pairs[key])})

        slider(name, low, reach, pairs[key][i], changed)

    def reshape() -> None:
        is_curved = shape.value != "flat"
        change({"canvas.shape": shape.value, "canvas.radius": radius.value if is_curved else None})

    shape = ui.select(list(SHAPES), value=canvas.shape, label="Shape", on_change=reshape)
    shape.props(FIELD_PROPS)
    of_pair("Canvas x", "position", 0, -reach)
    of_pair("Canvas y", "position", 1, -reach)
    slider("Offset z", -reach / 2, reach / 2, canvas.offset, _setter("canvas.offset", change))
    of_pair("Width", "size", 0, reach / 50)
    of_pair("Height", "size", 1, reach / 50)
    with box("stack").bind_visibility_from(shape, "value", lambda kind: kind != "flat"):
        radius = slider("Radius", -reach, reach, canvas.radius, lambda _: reshape())


def _gun_controls(setup: LabSetup, reach: float, change: Change) -> None:
    gun = setup.gun
    sizes = [name.lower() for name in SIZES]
    with box("bar even"):
        for key, size in zip(("height", "width"), gun.nozzle, strict=True):
            chosen = ui.select(sizes, value=sizes[size - 1], label=f"Nozzle {key}").props(
                FIELD_PROPS
            )
            chosen.on_value_change(lambda event, key=key: change({f"gun.{key}": event.value}))
    slider("Flow", 0, MAX_FLOW, gun.flow, _setter("gun.flow", change))
    slider("Stand-off", reach / 100, reach / 4, gun.stand_off, _setter("gun.stand_off", change))
    set_resolution = _setter("canvas.resolution", change)
    slider("Pixels a unit", 70 / reach, 3500 / reach, setup.canvas.resolution, set_resolution)
    slider("Tick, s", 0.01, 0.2, setup.tick, _setter("tick", change))


def _setter(key: str, change: Change) -> Callable[[float], None]:
    return lambda value: change({key: value})


def _dynamics_box(setup: LabSetup, change: Change) -> None:
    tick = ui.checkbox("Dynamics", value=setup.dynamics).props("dense")
    tick.on_value_change(
        lambda: change({"dynamics": True} if tick.value else {"dynamics": None, "payload": None})
    )
    try:
        require_dynamics(setup.arm)
    except InputError:
        tick.text = "Dynamics: needs an arm with masses"
        tick.enabled = False
