"""`lab.yaml`: the arm, the clock, the canvas and the gun. Lengths are in the student's own unit."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from armwright.description.reader import locate, read_description
from armwright.errors import Place
from armwright.files.input_record import records_inputs
from armwright.files.reading import MEGABYTE, read_bytes
from armwright.lab.calls import MAX_FLOW, SIZES
from armwright.lab.canvas import SHAPES, Canvas
from armwright.mechanics import Arm
from armwright.mechanics.arm import require_dynamics
from armwright.mechanics.parts import description_of
from armwright.parsing import units
from armwright.parsing.entry import Entry, versioned_fields
from armwright.parsing.yaml_file import decode, parse_yaml
from armwright.settings.changes import given_changes
from armwright.settings.joint_values import read_pose
from armwright.type_aliases import Array

VERSION = 1
MAX_TICKS, MAX_PIXELS = 1_000_000, 4_000_000
MAX_STRENGTH = 1e9
DIRECTIONS = {
    "-z": (0.0, 0.0, -1.0),
    "z": (0.0, 0.0, 1.0),
    "-y": (0.0, -1.0, 0.0),
    "y": (0.0, 1.0, 0.0),
    "-x": (-1.0, 0.0, 0.0),
    "x": (1.0, 0.0, 0.0),
}
KEYS = ("version", "arm", "start", "tick", "time_limit", "dynamics", "payload", "canvas", "gun")


@dataclass(frozen=True)
class Gun:
    """`nozzle` is a height and a width from 1 to 3, and `sizes` what those are at `stand_off`.

    `strength` multiplies the paint of every flow, so that flows suit a canvas of any size.
    `direction` is the axis of the tool along which it sprays.
    """

    flow: float = 7.0
    nozzle: tuple[int, ...] = (2, 2)
    sizes: tuple[float, ...] = (0.35, 0.55, 0.75)
    stand_off: float = 2.0
    strength: float = 1.0
    direction: str = "-z"

    @property
    def aim(self) -> tuple[float, float, float]:
        """The direction of the spray, as a unit vector in the tool's frame."""
        return DIRECTIONS[self.direction]


@dataclass(frozen=True, eq=False)
class LabSetup:
    arm: Arm
    start: Array
    tick: float
    time_limit: float
    dynamics: bool
    payload: float
    canvas: Canvas
    gun: Gun


@records_inputs
def load_setup(
    path: str | os.PathLike[str] | None = None, set: Mapping[str, Any] | None = None
) -> LabSetup:
    """Read a `lab.yaml`, with changes by dotted key. The default is the arm `painter`."""
    text = decode(read_bytes(Path(path), MEGABYTE), str(path)) if path else "version: 1"
    document = parse_yaml(text, str(path or "the set-up"))
    if not isinstance(document.value, dict) or any(
        map(document.child, ("joints", "move", "safety"))
    ):
        raise Place(str(path), 1).error(
            "this is not a set-up of the lab",
            "Start from the lab.yaml that `armwright example lab` writes.",
        )
    return read_setup(document.changed(given_changes(set or {})), Path(path or ".").parent)


def arm_file(document: Entry, folder: Path) -> Path:
    """Return the file of the arm that a set-up names, without reading it."""
    entry = document.child("arm")
    return locate(entry.text("painter"), folder, entry.place)


def read_setup(document: Entry, folder: Path, arm: Arm | None = None) -> LabSetup:
    """Read a set-up's keys. Its arm's file is looked for in `folder`, unless `arm` is given."""
    keys = versioned_fields(document, KEYS, VERSION)
    if arm is None:
        arm = Arm(read_description(arm_file(document, folder)))
    usual = arm.poses.get("home", np.clip(0, *arm.range.T))
    tick, limit = keys["tick"].size(units.TIME, 0.05), keys["time_limit"]
    if not 0.001 <= tick <= 1:
        raise keys["tick"].error(f"is {tick:g} s", "Give from 1 ms to 1 s.")
    if (
        seconds := limit.size(units.TIME, min(3600.0, MAX_TICKS * tick), zero=False)
    ) > MAX_TICKS * tick:
        raise limit.error(f"is over {MAX_TICKS:,} ticks", f"Give up to {MAX_TICKS * tick:g} s.")
    if has_dynamics := keys["dynamics"].flag(False):
        require_dynamics(arm)
    elif keys["payload"]:
        raise keys["payload"].error("has no effect without dynamics", "Add `dynamics: true`.")
    start = read_pose(keys["start"], arm, usual) if keys["start"] else usual
    payload = keys["payload"].size(units.MASS)
    return LabSetup(
        arm, start, tick, seconds, has_dynamics, payload, _canvas(keys["canvas"]), _gun(keys["gun"])
    )


def differences(first: LabSetup, second: LabSetup) -> list[str]:
    """Return the dotted keys in which two set-ups differ. Arms are told apart by their files."""
    if description_of(first.arm).files != description_of(second.arm).files:
        return ["arm"]
    others = _values(second)
    return [key for key, value in _values(first).items() if value != others[key]]


def _values(setup: LabSetup) -> dict[str, object]:
    values: dict[str, object] = {
        "start": setup.start.tolist(),
        "tick": setup.tick,
        "time_limit": setup.time_limit,
        "dynamics": setup.dynamics,
        "payload": setup.payload,
    }
    values |= {f"canvas.{key}": value for key, value in vars(setup.canvas).items()}
    values |= {f"gun.{key}": value for key, value in vars(setup.gun).items() if key != "nozzle"}
    values["gun.height"], values["gun.width"] = setup.gun.nozzle
    return values


def _lengths(entry: Entry, usual: tuple[float, ...]) -> tuple[float, ...]:
    lengths = tuple(entry.vector(units.LENGTH, len(usual))) if entry else usual
    if min(lengths) <= 0:
        raise entry.error(f"is {entry}", "Give lengths of more than zero.")
    return lengths


def _canvas(section: Entry) -> Canvas:
    keys = section.fields(("size", "position", "offset", "resolution", "shape", "radius", "axis"))
    canvas = Canvas(
        _lengths(keys["size"], Canvas.size),
        tuple(keys["position"].vector(units.LENGTH, 2)) if keys["position"] else Canvas.position,
        keys["offset"].quantity(units.LENGTH, Canvas.offset),
        keys["resolution"].size(units.NUMBER, Canvas.resolution, zero=False),
        keys["shape"].choice(SHAPES, Canvas.shape, "shape"),
        keys["radius"].quantity(units.LENGTH, Canvas.radius),
        keys["axis"].choice("xy", Canvas.axis, "axis"),
    )
    if min(canvas.pixels) < 4 or math.prod(canvas.pixels) > MAX_PIXELS:
        raise (keys["resolution"] or keys["size"]).error(
            "makes the canvas {} by {} pixels".format(*canvas.pixels),
            f"Change `resolution`, for at least 4 each way and at most {MAX_PIXELS:,} in all.",
        )
    least = {
        "dome": math.hypot(*canvas.size) / 8**0.5,
        "cylinder": canvas.size[canvas.axis == "x"] / math.pi,
    }
    if abs(canvas.radius) < least.get(canvas.shape, 0):
        raise keys["radius"].error(
            f"bends the canvas round more than half a {canvas.shape}",
            f"Give {1.005 * least[canvas.shape]:.3g} or more.",
        )
    if keys["radius"] and canvas.shape == "flat":
        raise keys["radius"].error(
            "has no effect on a flat canvas", "Add `shape: cylinder` or `dome`."
        )
    return canvas


def _gun(section: Entry) -> Gun:
    flow, height, width, sizes, stand_off, strength, direction = section.fields(
        ("flow", "height", "width", "sizes", "stand_off", "strength", "direction")
    ).values()
    if (rate := flow.size(units.NUMBER, Gun.flow)) > MAX_FLOW:
        raise flow.error(f"is {rate:g}", f"Give from 0 to {MAX_FLOW:g}.")
    if strength.size(units.NUMBER) > MAX_STRENGTH:
        raise strength.error(f"is {strength}", f"Give up to {MAX_STRENGTH:g}.")
    nozzle = tuple(
        SIZES[entry.choice(map(str.lower, SIZES), "medium", "size").upper()]
        for entry in (height, width)
    )
    return Gun(
        rate,
        nozzle,
        _lengths(sizes, Gun.sizes),
        stand_off.size(units.LENGTH, Gun.stand_off, zero=False),
        strength.size(units.NUMBER, Gun.strength, zero=False),
        direction.choice(DIRECTIONS, Gun.direction, "direction"),
    )
