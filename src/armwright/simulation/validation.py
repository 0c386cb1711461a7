"""Refusing a setup that can't be run. Errors carry the dotted key, for a study to locate."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from armwright.compiler import Array
from armwright.controllers import Controller, check_interface, declared
from armwright.mechanics import Arm, description_of, require_dynamics
from armwright.motion import PROFILES, Move
from armwright.parsing import InputError, Place, suggest
from armwright.simulation.setup import SETTING, Loop, Plant, Setup, is_numeric

MAX_TICKS = 1_000_000
MAX_DELAY_TICKS = 500
MAX_RUNS = 10_000_000

_PER_JOINT = ("move.start", "move.target", "loop.encoder")
_NOT_NEGATIVE = (
    *("move.settle", "plant.payload", "plant.friction_scale", "controller.payload"),
    *("loop.delay", "loop.encoder"),
)
_POSITIVE = ("move.duration", "loop.rate", "loop.velocity_filter")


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
    check_choice("move.profile", setup.move.profile, PROFILES)
    check_choice("loop.initial_torque", setup.loop.initial_torque, ("hold", "zero"))
    if isinstance(setup.controller.payload, str):
        check_choice("controller.payload", setup.controller.payload, ("known",))
    per_joint = [*_PER_JOINT, *(SETTING + name for name in declared(law) if name in settings)]
    values: dict[str, Any] = {}
    for key in dict.fromkeys([*per_joint, "loop.rate", "loop.delay", *setup.parameters()]):
        value = setup[key]
        if key in per_joint:
            values[key] = _shaped(key, value, (len(setup.arm.joint_names),), setup.arm)
        elif not key.startswith(SETTING):
            values[key] = float(_shaped(key, value, (), setup.arm))
        elif np.ndim(value):
            values[key] = np.array(value)
    setup = setup.with_values(values)
    _check_values(setup, values)
    return setup


def checked_columns(setup: Setup, vary: Mapping[str, Any]) -> tuple[dict[str, Array], int]:
    """A batch's values as arrays with a row for each run, and the number of runs."""
    parameters, columns = setup.parameters(), {}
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
    positive = (*_POSITIVE, *(SETTING + name for name in declared(setup.controller.law)))
    for key, value in values.items():
        least, most = float(np.min(value)), float(np.max(value))
        if key.startswith(SETTING) and key not in positive:
            continue
        if not math.isfinite(least + most):
            raise InputError("is not a finite number", "Give one.", key=key)
        if (key in _NOT_NEGATIVE and least < 0) or (key in positive and least <= 0):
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
    _check_timing(setup)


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
    if np.min(setup.move.duration) * loop.rate < 1 - 1e-9:
        raise InputError(
            f"{np.min(setup.move.duration):g} s is less than one tick at {loop.rate:g} Hz",
            "Give the move more time, or raise loop.rate.",
            key="move.duration",
        )
    if (ticks := np.max(setup.ticks)) > MAX_TICKS:
        longer = "settle" if np.max(setup.move.settle) > np.max(setup.move.duration) else "duration"
        raise InputError(
            f"the run takes {ticks:,.0f} ticks at {loop.rate:g} Hz; the limit is {MAX_TICKS:,}",
            "Shorten it, or lower loop.rate.",
            key=f"move.{longer}",
        )
