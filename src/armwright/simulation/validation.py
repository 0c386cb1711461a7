"""Refusing a setup that can't be run. Errors carry the dotted key, for a study to locate."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from armwright.controllers.inherited_settings import check_inherited, check_interface
from armwright.controllers.running_law import RunningLaw
from armwright.controllers.settings import (
    LinearAndAngular,
    declared_settings,
    is_built_in,
)
from armwright.controllers.task_space import linear_and_angular
from armwright.description.drivetrain import Number
from armwright.errors import InputError, Place, suggest
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of, require_dynamics
from armwright.motion import Job, Move
from armwright.motion.job import has_a_jump
from armwright.motion.range_check import check_path_in_range
from armwright.settings.parameter import Parameter, default_of
from armwright.simulation.drive_checks import check_drives
from armwright.simulation.drive_tracing_check import check_own_drives
from armwright.simulation.force_checks import check_force_times, check_presses, with_checked_forces
from armwright.simulation.job_checks import (
    check_job_length,
    with_planned_job,
    with_the_arms_obstacles,
)
from armwright.simulation.joint_columns import (
    LEAST_BACKLASH,
    SCALES,
    check_joint_columns,
    is_only_play,
    scale_items,
    with_setup_keys,
    with_whole_scales,
)
from armwright.simulation.plant_checks import (
    check_motor_inertia,
    check_true_masses,
    with_checked_payloads,
    with_read_joints,
)
from armwright.simulation.setup import Setup
from armwright.simulation.setup_keys import PARTS, SECTIONS, SETTING, is_joint_key, is_numeric
from armwright.simulation.world_keys import is_world_key
from armwright.type_aliases import Array, Scalar

MAX_TICKS = 1_000_000
MAX_DELAY_TICKS = 500
MAX_RUNS = 10_000_000


def checked(setup: Setup) -> Setup:
    """Return the setup with its move planned, and its numbers as floats and arrays in shape."""
    _check_classes(setup)
    setup = setup.with_amended_arm()
    require_dynamics(setup.arm)
    law = setup.controller.law
    settings = setup.controller.settings
    check_interface(law, settings)
    setup = with_checked_forces(_with_both_parts(setup))

    numbers = {}
    for key, parameter in setup.declared().items():
        if _holds_a_number(setup, key, parameter):
            numbers[key] = _shaped(key, setup.value(key), parameter, setup.arm)
    arrays = {
        SETTING + name: np.array(value)
        for name, value in setup.controller.settings.items()
        if is_numeric(value) and np.ndim(value)
    }
    setup = setup.with_values(arrays | numbers)
    setup = with_read_joints(with_checked_payloads(setup))
    _check_values(setup, numbers)
    check_true_masses(setup)

    setup = with_the_arms_obstacles(setup)
    setup = _with_planned_move(setup) if setup.job is None else with_planned_job(setup)
    _check_delay(setup)
    check_drives(setup)
    check_own_drives(setup)
    _check_length(setup)
    check_presses(setup)
    check_force_times(setup)
    check_inherited(law, setup.controller.settings, setup.context())
    if is_built_in(law) and hasattr(law, "NEEDS_NUMBERS"):  # Its design can fail, so try it now.
        RunningLaw(setup.controller, setup.context())
    return setup


def _with_both_parts(setup: Setup) -> Setup:
    """Return the setup with each `LinearAndAngular` setting as a dict of the two."""
    whole = {
        SETTING + name: linear_and_angular(setup.controller.settings[name], SETTING + name)
        for name, setting in declared_settings(setup.controller.law).items()
        if isinstance(setting, LinearAndAngular) and name in setup.controller.settings
    }
    return setup.with_values(whole)


def _with_planned_move(setup: Setup) -> Setup:
    given = cast(Move, setup.move)
    move = given.planned(setup.model())
    if not is_numeric(given.duration) and move.profile != "step":
        move = replace(move, duration=max(move.duration, setup.period))
    check_path_in_range(move, setup.arm)
    return replace(setup, move=move)


def checked_columns(setup: Setup, vary: Mapping[str, ArrayLike]) -> dict[str, Array]:
    """Return a batch's values as arrays of floats, each with a row for each run."""
    numbers = setup.section_numbers()
    columns = {}
    for key, values in with_setup_keys(vary).items():
        columns[key] = _column(key, values, _shape_in_a_batch(setup, numbers, key, values))
    counts = {len(column) for column in columns.values()}
    if len(counts) != 1 or max(counts) > MAX_RUNS:
        raise InputError(
            f"the keys to vary have {sorted(counts) or 'no'} values",
            f"Give each key one value for each run, up to {MAX_RUNS:,} runs.",
        )
    columns = with_whole_scales(setup, columns)
    of_all_runs = setup.with_values(columns)
    _check_values(of_all_runs, columns)
    _check_length(of_all_runs)
    check_force_times(of_all_runs)
    for key, column in columns.items():
        if is_only_play(setup, key):
            columns[key] = np.maximum(column, LEAST_BACKLASH)
    check_joint_columns(setup, columns)
    return columns


def _shape_in_a_batch(
    setup: Setup, numbers: Mapping[str, Array], key: str, values: ArrayLike
) -> tuple[int, ...]:
    """Return the shape of one run's value, or refuse a key that can't vary."""
    if key in SCALES and is_numeric(values) and np.ndim(values) > 1:
        return (len(setup.arm.joint_names),)
    if key in numbers:
        return np.shape(numbers[key])
    declared = setup.declaration(str(key))
    if key in scale_items(setup) or (isinstance(declared, Number) and declared.can_vary):
        return ()
    known = setup.numbers() if is_joint_key(str(key)) else numbers
    raise InputError(f"{key!r} can't vary in this batch", suggest(str(key), known))


def check_choice(key: str, value: object, choices: tuple[str, ...]) -> None:
    """Refuse a value that is not one of some words."""
    if value not in choices:
        raise InputError(f"unknown value {value!r}", suggest(str(value), choices), key=key)


def _check_classes(setup: Setup) -> None:
    for name, kind in {"arm": Arm, **SECTIONS}.items():
        given = getattr(setup, name)
        if not isinstance(given, kind) and not (kind is Move and isinstance(given, Job)):
            maker = "load_arm" if kind is Arm else kind.__name__
            raise InputError(
                f"is a {type(given).__name__}", f"Make it with {maker}(...).", key=name
            )
    settings = setup.controller.settings
    if not isinstance(settings, Mapping):
        raise InputError(f"is {settings!r}", "Give a dict by name.", key="controller.settings")
    armature = setup.controller.armature
    if not isinstance(armature, bool | np.bool_):
        raise InputError(f"is {armature!r}", "Give True or False.", key="controller.armature")


def _holds_a_number(setup: Setup, key: str, parameter: Parameter) -> bool:
    """Return whether a key's value is to be checked as a number, and check any other here."""
    if key.startswith(PARTS) or is_world_key(key):  # These are checked as a whole.
        return False
    value = setup.value(key)
    if not key.startswith(SETTING):
        section_key, _, name = key.rpartition(".")
        section = setup.value(section_key)
        if section is None or (value is None and default_of(type(section), name) is None):
            return False
    if key == "move.duration":  # Planning settles one that is not a number.
        return is_numeric(value) and not has_a_jump(setup.move)
    if key == "move.cycles":  # It stays an int.
        if not isinstance(value, int | np.integer) or value < 0:
            raise InputError(f"is {value!r}", "Give a whole number.", key=key)
        return False
    if parameter.section is not None:
        if not isinstance(value, parameter.section):
            maker = parameter.section.__name__
            raise InputError(f"is {value!r}", f"Make it with {maker}(...).", key=key)
        return False
    if parameter.unit is None or (parameter.choices and isinstance(value, str)):
        check_choice(key, value, parameter.choices)
        return False
    return True


def _shaped(key: str, value: object, parameter: Parameter, arm: Arm) -> Scalar:
    """Return a float or, for a parameter with a value for each joint or axis, an array."""
    if parameter.per_axis:
        if not is_numeric(value) or np.shape(cast(Array, value)) not in ((), (3,)):
            fix = "Give one number in SI, or one for each of x, y and z."
            raise InputError(f"is {value!r}", fix, key=key)
        return np.full(3, value, dtype=np.float64)
    if parameter.may_be_per_joint and isinstance(value, Mapping):
        for name in value:
            check_choice(key, name, arm.joint_names)
        value = [value.get(name, 1.0) for name in arm.joint_names]
    is_a_list = parameter.may_be_per_joint and isinstance(value, list | tuple | np.ndarray)
    is_per_joint = parameter.per_joint or (is_a_list and getattr(value, "ndim", 1) > 0)
    shape = (len(arm.joint_names),) if is_per_joint else ()
    if not is_numeric(value) or np.asarray(value).shape not in ((), shape):
        each = f", or one for each of {', '.join(arm.joint_names)}" if shape else ""
        raise InputError(f"is {value!r}", f"Give one number in SI{each}.", key=key)
    numbers = np.full(shape, value, dtype=np.float64)
    return numbers if is_per_joint else float(numbers)


def _column(key: str, values: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Return a row of this shape for each run. A run's single number goes to all its joints."""
    column = np.asarray(values, dtype=np.float64) if is_numeric(values) else np.empty(())
    if column.ndim == 0 or column.shape[1:] not in ((), shape):
        raise InputError(
            "does not hold a value for each run",
            f"Give an array of numbers of shape {('runs', *shape)}.",
            key=key,
        )
    if column.ndim == 1:
        column = column.reshape(-1, *(1 for _ in shape))
    return np.broadcast_to(column, (len(column), *shape))


def _check_values(setup: Setup, values: Mapping[str, Scalar]) -> None:
    parameters = setup.declared()
    for key, value in values.items():
        if key in parameters:
            _check_bounds(key, value, parameters[key])
        elif isinstance(number := setup.declaration(key), Number):
            _check_joint_number(key, value, number)
        if key in ("move.start", "move.target"):
            _check_in_range(key, np.asarray(value), setup.arm)
    if setup.plant.flexibility is not None:
        check_motor_inertia(setup)


def _check_bounds(key: str, value: Scalar, parameter: Parameter) -> None:
    least = float(np.min(value))
    most = float(np.max(value))
    if not math.isfinite(least + most):
        raise InputError("is not a finite number", "Give one.", key=key)
    if parameter.sign == "positive" and least <= 0:
        raise InputError(f"is {least:g}", "Give a value of more than zero.", key=key)
    if parameter.sign == "not negative" and least < 0:
        raise InputError(f"is {least:g}", "Give a value of zero or more.", key=key)
    if parameter.is_whole and np.any(value % 1):
        raise InputError(f"is {most:g}", "Give a whole number.", key=key)
    if parameter.check is not None:
        try:
            parameter.check(most)
        except InputError as error:
            raise InputError(error.problem, error.fix, key=key) from None


def _check_joint_number(key: str, value: Scalar, number: Number) -> None:
    bounds = Parameter(sign="not negative" if number.may_be_zero else "positive")
    _check_bounds(key, value, Parameter(sign="any") if number.may_be_negative else bounds)
    most = float(np.max(value))
    if number.at_most is not None and most > number.at_most:
        raise InputError(f"is {most:g}", f"Give a value of {number.at_most:g} or less.", key=key)


def _check_in_range(key: str, poses: Array, arm: Arm) -> None:
    for j, joint in enumerate(description_of(arm).free_joints):
        for end in (poses[..., j].min(), poses[..., j].max()):
            joint.check_in_range(float(end), Place(key=f"{key}[{j}]"))


def _check_delay(setup: Setup) -> None:
    loop = setup.loop
    ticks = loop.delay * loop.rate
    if ticks > MAX_DELAY_TICKS:
        raise InputError(
            f"{loop.delay:g} s is {ticks:g} ticks, over the limit of {MAX_DELAY_TICKS}",
            "Check its unit: a bare number is seconds.",
            key="loop.delay",
        )
    if abs(ticks - round(ticks)) > 1e-4:
        shorter = 1e3 * math.floor(ticks) / loop.rate
        longer = 1e3 * math.ceil(ticks) / loop.rate
        raise InputError(
            f"{1e3 * loop.delay:g} ms is not a whole number of ticks at {loop.rate:g} Hz",
            f"Give {shorter:.8g} ms or {longer:.8g} ms.",
            key="loop.delay",
        )


def _check_length(setup: Setup) -> None:
    rate = setup.loop.rate
    if setup.job is not None:
        check_job_length(setup, MAX_TICKS)
        return
    key = "move.settle" if has_a_jump(setup.move) else "move.duration"
    shortest = np.min(setup[key])
    if shortest * rate < 1 - 1e-9:
        raise InputError(
            f"{shortest:g} s is less than one tick at {rate:g} Hz",
            "Give the move more time, or raise loop.rate.",
            key=key,
        )
    ticks = np.max(setup.ticks)
    if ticks <= MAX_TICKS:
        return
    if setup.move.cycles > 1:
        key = "move.cycles"
    elif np.max(setup["move.settle"]) > np.max(setup["move.duration"]):
        key = "move.settle"
    else:
        key = "move.duration"
    raise InputError(
        f"the run takes {ticks:,.0f} ticks at {rate:g} Hz; the limit is {MAX_TICKS:,}",
        "Shorten it, or lower loop.rate.",
        key=key,
    )
