"""The sliders that set up the canvas and the gun."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from nicegui import ui

from armwright.app.parts.sliders import slider
from armwright.app.parts.widgets import FIELD, box
from armwright.lab import LabSetup
from armwright.lab.calls import MAX_FLOW, SIZES
from armwright.lab.canvas import SHAPES
from armwright.mechanics import require_dynamics
from armwright.parsing import InputError

Change = Callable[[dict[str, Any]], None]


def setup_controls(setup: LabSetup, reach: float, change: Change) -> None:
    """`reach` is the arm's, which gives the sliders their ends."""
    canvas, gun, sizes = setup.canvas, setup.gun, [name.lower() for name in SIZES]
    pairs = {"position": list(canvas.position), "size": list(canvas.size)}

    def one(name: str, key: str, low: float, high: float, value: float) -> ui.number:
        return slider(name, low, high, value, lambda x: change({key: x}))

    def of_pair(name: str, key: str, i: int, low: float) -> None:
        def changed(value: float) -> None:
            pairs[key][i] = value
            change({f"canvas.{key}": list(pairs[key])})

        slider(name, low, reach, pairs[key][i], changed)

    def reshape() -> None:
        is_curved = shape.value != "flat"
        change({"canvas.shape": shape.value, "canvas.radius": radius.value if is_curved else None})

    with box("columns"):
        with box("stack"):
            of_pair("Canvas x", "position", 0, -reach)
            of_pair("Canvas y", "position", 1, -reach)
            one("Offset z", "canvas.offset", -reach / 2, reach / 2, canvas.offset)
            of_pair("Width", "size", 0, reach / 50)
            of_pair("Height", "size", 1, reach / 50)
            radius = slider("Radius", -reach, reach, canvas.radius, lambda _: reshape())
        with box("stack"):
            with box("bar even"):
                shape = ui.select(
                    list(SHAPES), value=canvas.shape, label="Shape", on_change=reshape
                ).props(FIELD)
                for key, size in zip(("height", "width"), gun.nozzle, strict=True):
                    chosen = ui.select(sizes, value=sizes[size - 1], label=f"Nozzle {key}").props(
                        FIELD
                    )
                    chosen.on_value_change(
                        lambda event, key=key: change({f"gun.{key}": event.value})
                    )
            one("Flow", "gun.flow", 0, MAX_FLOW, gun.flow)
            one("Stand-off", "gun.stand_off", reach / 100, reach / 4, gun.stand_off)
            one("Pixels a unit", "canvas.resolution", 70 / reach, 3500 / reach, canvas.resolution)
            one("Tick, s", "tick", 0.01, 0.2, setup.tick)
            _dynamics_box(setup, change)
    radius.parent_slot.parent.bind_visibility_from(shape, "value", lambda kind: kind != "flat")  # type: ignore[union-attr]


def _dynamics_box(setup: LabSetup, change: Change) -> None:
    tick = ui.checkbox("Dynamics", value=setup.dynamics).props("dense")
    tick.on_value_change(
        lambda: change({"dynamics": True} if tick.value else {"dynamics": None, "payload": None})
    )
    try:
        require_dynamics(setup.arm)
    except InputError:
        tick.text, tick.enabled = "Dynamics: needs an arm with masses", False
