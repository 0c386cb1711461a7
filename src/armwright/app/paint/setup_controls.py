"""The sliders that set up the canvas and the gun."""

from __future__ import annotations

from collections.abc import Callable

from nicegui import ui

from armwright.app.components.sliders import slider
from armwright.app.components.widgets import FIELD_PROPS, box
from armwright.app.paint.open_program import SetupChanges
from armwright.errors import InputError
from armwright.lab import LabSetup
from armwright.lab.calls import MAX_FLOW, SIZES
from armwright.lab.canvas import SHAPES, Canvas
from armwright.mechanics.arm import require_dynamics

Change = Callable[[SetupChanges], None]


def setup_controls(setup: LabSetup, reach: float, change: Change) -> None:
    """Create the controls of a set-up. `reach` is the arm's, and gives the sliders their ends."""
    with box("columns"):
        with box("stack"):
            _canvas_controls(setup.canvas, reach, change)
        with box("stack"):
            _gun_controls(setup, reach, change)
            _dynamics_box(setup, change)


def _canvas_controls(canvas: Canvas, reach: float, change: Change) -> None:
    pairs = {"position": list(canvas.position), "size": list(canvas.size)}

    def pair_slider(name: str, key: str, i: int, low: float) -> None:
        """Create the slider for element `i` of a pair. A change writes the whole pair."""

        def changed(value: float) -> None:
            pairs[key][i] = value
            change({f"canvas.{key}": list(pairs[key])})

        slider(name, low, reach, pairs[key][i], changed)

    def reshape() -> None:
        is_curved = shape.value != "flat"
        change({"canvas.shape": shape.value, "canvas.radius": radius.value if is_curved else None})

    shape = ui.select(list(SHAPES), value=canvas.shape, label="Shape", on_change=reshape)
    shape.props(FIELD_PROPS)
    pair_slider("Canvas x", "position", 0, low=-reach)
    pair_slider("Canvas y", "position", 1, low=-reach)
    slider("Offset z", -reach / 2, reach / 2, canvas.offset, _setter("canvas.offset", change))
    pair_slider("Width", "size", 0, low=reach / 50)
    pair_slider("Height", "size", 1, low=reach / 50)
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
    """Create the checkbox for dynamics, which is disabled for an arm without masses."""

    def on_toggle() -> None:
        if checkbox.value:
            change({"dynamics": True})
        else:
            change({"dynamics": None, "payload": None})

    checkbox = ui.checkbox("Dynamics", value=setup.dynamics).props("dense")
    checkbox.on_value_change(on_toggle)
    try:
        require_dynamics(setup.arm)
    except InputError:
        checkbox.text = "Dynamics: needs an arm with masses"
        checkbox.enabled = False
