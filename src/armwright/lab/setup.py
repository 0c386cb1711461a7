"""`lab.yaml`: the arm, the clock, the canvas and the gun. Lengths are in the student's own unit."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from armwright.description.reader import locate, read_description
from armwright.errors import Place
from armwright.files.input_record import records_inputs
from armwright.files.reading import MEGABYTE, read_bytes
from armwright.lab.calls import MAX_FLOW, SIZES
from armwright.lab.canvas import SHAPES, Canvas
from armwright.lab.gun import DIRECTIONS, Gun
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of, require_dynamics
from armwright.parsing import units
from armwright.parsing.entry import Entry, versioned_fields
from armwright.parsing.yaml_file import decode, parse_yaml
from armwright.settings.changes import given_changes
from armwright.settings.joint_values import read_pose
from armwright.type_aliases import Array, FilePath

VERSION = 1
KEYS = ("version", "arm", "start", "tick", "time_limit", "dynamics", "payload", "canvas", "gun")
MAX_TICKS = 1_000_000
MAX_PIXELS = 4_000_000
MAX_STRENGTH = 1e9
_MIN_PIXELS_A_SIDE = 4
_DEFAULT_TICK = 0.05  # Seconds.
_DEFAULT_TIME_LIMIT = 3600.0  # Seconds.
_KEYS_OF_OTHER_FILES = ("joints", "move", "safety")  # They mark an arm, a study and a robot's file.


@dataclass(frozen=True, eq=False)
class LabSetup:
    """The arm, the clock, the canvas and the gun with which a program runs.

    `load_setup` makes one, and checks its values.

    Attributes:
        arm: The arm that carries the gun.
        start: The joint positions at the start, of shape (n,), in radians or lengths.
        tick: The simulated time between two ticks, in seconds.
        time_limit: The simulated time after which a program is stopped, in seconds.
        dynamics: Whether motors drive the joints against the arm's masses. If not, the joints
            take the commanded velocities, within their limits.
        payload: The mass at the tool, in kg. It has an effect only with dynamics.
        canvas: The canvas's shape, size and place.
        gun: The spray gun's settings at the start.

    Example:
        >>> from armwright.lab import load_setup
        >>> setup = load_setup()
        >>> setup.arm.name, setup.tick, setup.canvas.size, setup.gun.flow
        ('painter', 0.05, (20.0, 10.0), 7.0)
    """

    arm: Arm
    start: Array
    tick: float
    time_limit: float
    dynamics: bool
    payload: float
    canvas: Canvas
    gun: Gun


@records_inputs
def load_setup(path: FilePath | None = None, set: Mapping[str, object] | None = None) -> LabSetup:
    """Read the lab's set-up from a `lab.yaml`, or start from the defaults.

    Args:
        path: The set-up's file. Without one, the lab has its defaults and the arm `painter`.
        set: Values by dotted key, which replace those of the file. None removes a key.

    Returns:
        The set-up, which `paint` takes.

    Raises:
        InputError: A file can't be read, or a value is wrong.

    Example:
        >>> from armwright.lab import load_setup
        >>> setup = load_setup(set={"tick": "20 ms", "canvas.shape": "dome"})
        >>> setup.tick, setup.canvas.shape
        (0.02, 'dome')
    """
    text = decode(read_bytes(Path(path), MEGABYTE), str(path)) if path else "version: 1"
    document = parse_yaml(text, str(path or "the set-up"))
    if not isinstance(document.value, dict) or any(map(document.child, _KEYS_OF_OTHER_FILES)):
        raise Place(str(path), 1).error(
            "this is not a set-up of the lab",
            "Start from the lab.yaml that `armwright example lab` writes.",
        )
    return read_setup(document.changed(given_changes(set or {})), Path(path or ".").parent)


def arm_file(document: Entry, folder: Path) -> Path:
    """Return the file of the arm that a set-up names, without reading it."""
    entry = document.child("arm")
    return locate(entry.text("painter"), folder, entry.place)


def default_pose(arm: Arm) -> Array:
    """Return the arm's pose `home`, or else the pose within its range that is nearest to zero."""
    return arm.poses.get("home", np.clip(0, *arm.range.T))


def read_setup(document: Entry, folder: Path, arm: Arm | None = None) -> LabSetup:
    """Read a set-up's keys. Its arm's file is looked for in `folder`, unless `arm` is given."""
    keys = versioned_fields(document, KEYS, VERSION)
    if arm is None:
        arm = Arm(read_description(arm_file(document, folder)))
    tick = _read_tick(keys["tick"])
    time_limit = _read_time_limit(keys["time_limit"], tick)
    has_dynamics = keys["dynamics"].flag(False)
    if has_dynamics:
        require_dynamics(arm)
    elif keys["payload"]:
        raise keys["payload"].error("has no effect without dynamics", "Add `dynamics: true`.")
    start = default_pose(arm)
    if keys["start"]:
        start = read_pose(keys["start"], arm, start)
    return LabSetup(
        arm=arm,
        start=start,
        tick=tick,
        time_limit=time_limit,
        dynamics=has_dynamics,
        payload=keys["payload"].non_negative(units.MASS),
        canvas=_read_canvas(keys["canvas"]),
        gun=_read_gun(keys["gun"]),
    )


def differing_keys(first: LabSetup, second: LabSetup) -> list[str]:
    """Return the dotted keys in which two set-ups differ. Arms are compared by their files."""
    if description_of(first.arm).files != description_of(second.arm).files:
        return ["arm"]
    others = _values_by_key(second)
    return [key for key, value in _values_by_key(first).items() if value != others[key]]


def _values_by_key(setup: LabSetup) -> dict[str, object]:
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


def _read_tick(entry: Entry) -> float:
    tick = entry.non_negative(units.TIME, _DEFAULT_TICK)
    if not 0.001 <= tick <= 1:
        raise entry.error(f"is {tick:g} s", "Give from 1 ms to 1 s.")
    return tick


def _read_time_limit(entry: Entry, tick: float) -> float:
    longest = MAX_TICKS * tick
    time_limit = entry.positive(units.TIME, min(_DEFAULT_TIME_LIMIT, longest))
    if time_limit > longest:
        raise entry.error(f"is over {MAX_TICKS:,} ticks", f"Give up to {longest:g} s.")
    return time_limit


def _read_lengths(entry: Entry, default: tuple[float, ...]) -> tuple[float, ...]:
    """Read as many positive lengths as the default has."""
    lengths = tuple(entry.vector(units.LENGTH, len(default))) if entry else default
    if min(lengths) <= 0:
        raise entry.error(f"is {entry}", "Give lengths of more than zero.")
    return lengths


def _read_canvas(section: Entry) -> Canvas:
    keys = section.fields(("size", "position", "offset", "resolution", "shape", "radius", "axis"))
    position = keys["position"]
    canvas = Canvas(
        size=_read_lengths(keys["size"], Canvas.size),
        position=tuple(position.vector(units.LENGTH, 2)) if position else Canvas.position,
        offset=keys["offset"].quantity(units.LENGTH, Canvas.offset),
        resolution=keys["resolution"].positive(units.NUMBER, Canvas.resolution),
        shape=keys["shape"].choice(SHAPES, Canvas.shape, "shape"),
        radius=keys["radius"].quantity(units.LENGTH, Canvas.radius),
        axis=keys["axis"].choice(("x", "y"), Canvas.axis, "axis"),
    )
    across, down = canvas.pixels
    if min(across, down) < _MIN_PIXELS_A_SIDE or across * down > MAX_PIXELS:
        raise (keys["resolution"] or keys["size"]).error(
            f"makes the canvas {across} by {down} pixels",
            f"Change `resolution`, for at least {_MIN_PIXELS_A_SIDE} each way and at most "
            f"{MAX_PIXELS:,} in all.",
        )
    least_radius = _least_radius(canvas)
    if abs(canvas.radius) < least_radius:
        raise keys["radius"].error(
            f"bends the canvas round more than half a {canvas.shape}",
            f"Give {1.005 * least_radius:.3g} or more.",  # The factor makes up for the rounding.
        )
    if keys["radius"] and canvas.shape == "flat":
        raise keys["radius"].error(
            "has no effect on a flat canvas", "Add `shape: cylinder` or `dome`."
        )
    return canvas


def _least_radius(canvas: Canvas) -> float:
    """Return the radius at which the canvas bends round just half of its sphere or cylinder."""
    width, height = canvas.size
    if canvas.shape == "dome":
        return math.hypot(width, height) / 8**0.5
    if canvas.shape == "cylinder":
        arc_length = height if canvas.axis == "x" else width
        return arc_length / math.pi
    return 0.0


def _read_gun(section: Entry) -> Gun:
    keys = section.fields(
        ("flow", "height", "width", "sizes", "stand_off", "strength", "direction")
    )
    flow = keys["flow"].non_negative(units.NUMBER, Gun.flow)
    if flow > MAX_FLOW:
        raise keys["flow"].error(f"is {flow:g}", f"Give from 0 to {MAX_FLOW:g}.")
    strength = keys["strength"]
    if strength.non_negative(units.NUMBER) > MAX_STRENGTH:
        raise strength.error(f"is {strength}", f"Give up to {MAX_STRENGTH:g}.")
    return Gun(
        flow=flow,
        nozzle=(_read_nozzle_size(keys["height"]), _read_nozzle_size(keys["width"])),
        sizes=_read_lengths(keys["sizes"], Gun.sizes),
        stand_off=keys["stand_off"].positive(units.LENGTH, Gun.stand_off),
        strength=strength.positive(units.NUMBER, Gun.strength),
        direction=keys["direction"].choice(DIRECTIONS, Gun.direction, "direction"),
    )


def _read_nozzle_size(entry: Entry) -> int:
    name = entry.choice(map(str.lower, SIZES), "medium", "size")
    return SIZES[name.upper()]
