"""Refusing a setup that can't be run. Errors carry the dotted key, for a study to locate."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from armwright.controllers import Controller
from armwright.controllers.inherited_settings import check_inherited, check_interface
from armwright.controllers.running_law import RunningLaw
from armwright.controllers.settings import PerJoint, declared, is_built_in
from armwright.errors import InputError, Place, suggest
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of, require_dynamics
from armwright.motion import Move
from armwright.motion.range_check import check_path_in_range
from armwright.simulation.sensors import MAX_SEED
from armwright.simulation.setup import SETTING, Flexibility, Loop, Plant, Setup, is_numeric
from armwright.type_aliases import Array

FRICTION_MODELS = ("smooth", "stick-slip")
PAYLOAD_WORDS = ("known", "identify")
MAX_TICKS = 1_000_000
MAX_DELAY_TICKS = 500
MAX_RUNS = 10_000_000

_PER_JOINT = (
    *("move.start", "move.target", "move.band", "loop.encoder", "loop.noise", "plant.armature"),
    *("plant.flexibility.resonance", "plant.flexibility.damping_ratio", "controller.observer"),
)
_OPTIONAL = ("move.band", "loop.velocity_filter", "plant.armature", "controller.observer")
_NOT_NEGATIVE = (
    *(
        "move.settle",
        "plant.payload",
        "plant.friction_scale",
        "controller.payload",
        "plant.armature",
    ),
    *(
        "loop.delay",
        "loop.encoder",
        "loop.noise",
        "loop.noise_seed",
        "plant.flexibility.damping_ratio",
    ),
)
_POSITIVE = (
    *("move.duration", "move.band", "move.relative_band", "loop.rate", "loop.velocity_filter"),
    *("plant.mass_scale", "plant.flexibility.resonance", "controller.observer"),
)


def checked(setup: Setup) -> Setup:
    """The setup with its numbers as floats and arrays of the right shape."""
    sections = {"arm": Arm, "move": Move, "controller": Controller, "loop": Loop, "plant": Plant}
    for name, kind in sections.items():
        if not isinstance(getattr(setup, name), kind):
            maker = "load_arm" if kind is Arm else kind.__name__
            raise InputError(
                f"is a {type(getattr(setup, name)).__name__}",
                f"Make it with {maker}(...).",
                key=name,
            )
    require_dynamics(setup.arm)
    law, settings = setup.controller.law, setup.controller.settings
    if not isinstance(settings, Mapping):
        raise InputError(f"is {settings!r}", "Give a dict by name.", key="controller.settings")
    if not isinstance(setup.controller.armature, bool | np.bool_):
        raise InputError(
            f"is {setup.controller.armature!r}", "Give True or False.", key="controller.armature"
        )
    check_interface(law, settings)
    _check_choices(setup)
    numeric = [
        SETTING + n
        for n, kind in declared(law).items()
        if n in settings and isinstance(kind, PerJoint)
    ]
    values: dict[str, Any] = {}
    for key in dict.fromkeys([*_PER_JOINT, *_NOT_NEGATIVE, *_POSITIVE, *numeric]):
        value = None if "flexibility" in key and not setup.plant.flexibility else setup[key]
        if key == "move.duration" and (not is_numeric(value) or setup.move.profile == "step"):
            continue  # Planning settles it.
        if (value is None and (key in _OPTIONAL or "flexibility" in key)) or (key, type(value)) == (
            "controller.payload",
            str,
        ):
            continue
        per_joint = key in _PER_JOINT or key in numeric
        shaped = _shaped(key, value, (len(setup.arm.joint_names),) * per_joint, setup.arm)
        values[key] = shaped if per_joint else float(shaped)
    arrays = {SETTING + n: np.array(v) for n, v in settings.items() if is_numeric(v) and np.ndim(v)}
    setup = setup.with_values(arrays | values)
    _check_values(setup, values)
    move = setup.move.planned(setup.model())
    if not is_numeric(setup.move.duration) and move.profile != "step":
        move = replace(move, duration=max(move.duration, setup.period))
    setup = replace(setup, move=move)
    check_path_in_range(move, setup.arm)
    _check_timing(setup)
    check_inherited(law, setup.controller.settings, setup.context())
    if is_built_in(law) and hasattr(law, "NEEDS_NUMBERS"):  # Its design can fail, so try it now.
        RunningLaw(setup.controller, setup.context())
    return setup


def _check_choices(setup: Setup) -> None:
    check_choice("loop.initial_torque", setup.loop.initial_torque, ("hold", "zero"))
    check_choice("plant.friction_model", setup.plant.friction_model, FRICTION_MODELS)
    if isinstance(setup.controller.payload, str):
        check_choice("controller.payload", setup.controller.payload, PAYLOAD_WORDS)
    cycles, flexibility = setup.move.cycles, setup.plant.flexibility
    if not isinstance(cycles, int | np.integer) or cycles < 0:
        raise InputError(f"is {cycles!r}", "Give a whole number.", key="move.cycles")
    if not isinstance(flexibility, Flexibility | None):
        raise InputError(
            f"is {flexibility!r}", "Make it with Flexibility(...).", key="plant.flexibility"
        )
    if flexibility:
        check_choice("plant.flexibility.encoder_side", flexibility.encoder_side, ("motor", "link"))


def checked_columns(setup: Setup, vary: Mapping[str, Any]) -> tuple[dict[str, Array], int]:
    """A batch's values as arrays with a row for each run, and the number of runs."""
    parameters, columns = setup.numbers(), {}
    for key, values in vary.items():
        if key not in parameters:
            raise InputError(f"{key!r} can't vary in this batch", suggest(str(key), parameters))
        shape = np.shape(parameters[key])
        column = np.asarray(values, dtype=np.float64) if is_numeric(values) else np.empty(())
        if column.ndim == 0 or column.shape[1:] not in ((), shape):
            raise InputError(
                "does not hold a value for each run",
                f"Give an array of numbers of shape {('runs', *shape)}.",
                key=key,
            )
        if column.ndim == 1:
            column = column.reshape(-1, *(1 for _ in shape))
        columns[key] = np.broadcast_to(column, (len(column), *shape))
    runs = {len(column) for column in columns.values()}
    if len(runs) != 1 or max(runs) > MAX_RUNS:
        raise InputError(
            f"the keys to vary have {sorted(runs) or 'no'} values",
            f"Give each key one value for each run, up to {MAX_RUNS:,} runs.",
        )
    _check_values(setup.with_values(columns), columns)
    _check_timing(setup.with_values(columns))
    return columns, runs.pop()


def check_choice(key: str, value: Any, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"unknown value {value!r}", suggest(str(value), choices), key=key)


def _shaped(key: str, value: Any, shape: tuple[int, ...], arm: Arm) -> Array:
    if not is_numeric(value) or np.shape(value) not in ((), shape):
        each = f", or one for each of {', '.join(arm.joint_names)}" if shape else ""
        raise InputError(f"is {value!r}", f"Give one number in SI{each}.", key=key)
    return np.full(shape, value, dtype=np.float64)


def _check_values(setup: Setup, values: Mapping[str, Any]) -> None:
    settings = {
        SETTING + n: x for n, x in declared(setup.controller.law).items() if isinstance(x, PerJoint)
    }
    positive = (*_POSITIVE, *(key for key, setting in settings.items() if not setting.may_be_zero))
    for key, value in values.items():
        least, most = float(np.min(value)), float(np.max(value))
        if key.startswith(SETTING) and key not in settings:
            continue
        if not math.isfinite(least + most):
            raise InputError("is not a finite number", "Give one.", key=key)
        if (key in (*_NOT_NEGATIVE, *settings) and least < 0) or (key in positive and least <= 0):
            bound = "more than zero" if key in positive else "zero or more"
            raise InputError(f"is {least:g}", f"Give a value of {bound}.", key=key)
        if key == "loop.velocity_filter" and most > 1:
            raise InputError(
                f"is {most:g}",
                "Give the weight of the newest sample: above 0, and at most 1.",
                key=key,
            )
        if key == "loop.encoder" and most > 1:
            raise InputError(
                f"is {most:g}, and it should be the size of one count",
                f"For {most:g} counts a turn, give {math.tau / most:.6g} rad.",
                key=key,
            )
        if key in ("move.start", "move.target"):
            for j, joint in enumerate(description_of(setup.arm).free_joints):
                for end in (value[..., j].min(), value[..., j].max()):
                    joint.check_in_range(float(end), Place(key=f"{key}[{j}]"))
        if key == "loop.noise_seed" and (most > MAX_SEED or np.any(value % 1)):
            raise InputError(f"is {most:g}", f"Give a whole number up to {MAX_SEED}.", key=key)
    rotors = np.atleast_2d(
        setup.arm.armature if setup.plant.armature is None else setup.plant.armature
    ).min(axis=0)
    if setup.plant.flexibility and not rotors.all():
        raise InputError(
            "needs the inertia of each motor, and "
            f"'{setup.arm.joint_names[np.argmin(rotors)]}' has no armature",
            "Give plant.armature, or the joint's armature in an arm file.",
            key="plant.flexibility",
        )


def _check_timing(setup: Setup) -> None:
    loop, delay = setup.loop, setup.loop.delay * setup.loop.rate
    if delay > MAX_DELAY_TICKS:
        raise InputError(
            f"{loop.delay:g} s is {delay:g} ticks, over the limit of {MAX_DELAY_TICKS}",
            "Check its unit: a bare number is seconds.",
            key="loop.delay",
        )
    if abs(delay - round(delay)) > 1e-4:
        near = " or ".join(f"{1e3 * f(delay) / loop.rate:.8g} ms" for f in (math.floor, math.ceil))
        raise InputError(
            f"{1e3 * loop.delay:g} ms is not a whole number of ticks at {loop.rate:g} Hz",
            f"Give {near}.",
            key="loop.delay",
        )
    name = "settle" if setup.move.profile == "step" else "duration"
    if (least := np.min(getattr(setup.move, name))) * loop.rate < 1 - 1e-9:
        raise InputError(
            f"{least:g} s is less than one tick at {loop.rate:g} Hz",
            "Give the move more time, or raise loop.rate.",
            key=f"move.{name}",
        )
    if (ticks := np.max(setup.ticks)) > MAX_TICKS:
        longer = "settle" if np.max(setup.move.settle) > np.max(setup.move.duration) else "duration"
        raise InputError(
            f"the run takes {ticks:,.0f} ticks at {loop.rate:g} Hz; the limit is {MAX_TICKS:,}",
            "Shorten it, or lower loop.rate.",
            key="move.cycles" if setup.move.cycles > 1 else f"move.{longer}",
        )
