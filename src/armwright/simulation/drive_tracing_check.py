"""Whether a user's drive gives the same compiled as it does in Python.

`RunningDrive` refuses code that needs a traced number's value, and hidden state. Chance shows in
the random generators. The rest (the clock, tests of type) only a comparison can show.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from armwright.cache import Cache
from armwright.compiler.derivatives import depends_on
from armwright.compiler.kernel import Kernel
from armwright.compiler.nests import flatten, refill
from armwright.compiler.program import Program
from armwright.controllers import Measured
from armwright.description.drivetrain import OwnDrive
from armwright.errors import InputError, Place
from armwright.signature import signature
from armwright.simulation.drives.assembly import drive_context
from armwright.simulation.drives.context import DriveContext
from armwright.simulation.drives.running_drive import RunningDrive
from armwright.simulation.parts import initial_command, initial_torque, nominal_joints, own_drives
from armwright.simulation.setup import Setup
from armwright.simulation.tracing_obstacle import OTHER_NUMBERS
from armwright.type_aliases import Array, Scalar
from armwright.user_code.chance import global_generators
from armwright.user_code.exceptions import definition
from armwright.user_code.hidden_state import StateSnapshot

_MADE_UP_SAMPLES = 300
_TRIES = 3
_TOLERANCE = 1e-9
_SIGNALS = 5  # The four of a `Measured`, and the command.

_uses_time: Cache[bool] = Cache(capacity=256)
"""For each drive that has passed the check, whether it depends on the time."""


class _RestingJoint(NamedTuple):
    """A joint as a run starts: its position, the torque that holds it, and the first command."""

    q: float
    torque: float
    command: float


class _TracedDrive(NamedTuple):
    program: Program
    uses_time: bool


class _PlainCalls(NamedTuple):
    """What a drive gave in Python. There is one more row of states than there are demands."""

    states: Array
    demands: Array


def check_own_drives(setup: Setup) -> tuple[str, ...]:
    """Refuse a drive that can't be compiled, or that gives no finite torque for a joint at rest.

    Return a notice for each drive that depends on the time, which linear analysis does not follow.
    """
    if not own_drives(setup):
        return ()
    notices = []
    joints = zip(setup.true_joints(), nominal_joints(setup), strict=True)
    start = np.array([setup.move.start, initial_torque(setup), initial_command(setup)])
    for (joint, nominal), numbers in zip(joints, start.T.tolist(), strict=True):
        if isinstance(joint.drive, OwnDrive):
            context = drive_context(joint.drive, nominal, setup.output, setup.loop.rate)
            arguments = (joint.drive, context, _RestingJoint(*numbers))
            if _uses_time.get(signature(arguments), functools.partial(_check, *arguments)):
                notices.append(
                    f"the drive of '{joint.name}' depends on the time, and its stability and "
                    "margins are those that it has after the end of the run"
                )
    return tuple(notices)


def _check(drive: OwnDrive, context: DriveContext, rest: _RestingJoint) -> bool:
    """Refuse the drive, or return whether it depends on the time."""
    drive_class = drive.code.load()
    _refuse_chance(drive, context)
    signals = _made_up_signals(context, rest)
    plain = _call(drive, context, signals)
    if not np.isfinite(plain.demands[0]):
        raise definition(drive_class).error(
            f"{drive.class_name}.step() returns a torque of {plain.demands[0]} for "
            f"'{context.joint}' at rest at the start of the move",
            "Look for a division by zero, a root of a negative number or an infinite max_torque.",
        )
    # A type test may treat a setting in another way once it varies, so try both.
    for inputs in ({}, _traceable_settings(drive, context)):
        traced = _trace(drive, context, inputs)
        kernel = Kernel(traced.program)
        arguments = [*inputs.values(), signals[0], signals, plain.states[:-1]]
        expected = (plain.states[:1], plain.demands, plain.states[1:])
        if not all(map(_is_close, kernel.run_batch(arguments, len(signals)), expected)):
            raise definition(drive_class).error(
                f"{drive.class_name} can't be compiled: {OTHER_NUMBERS}",
                "Work the torque out from the context, the settings and step()'s arguments alone.",
            )
    return traced.uses_time


def _refuse_chance(drive: OwnDrive, context: DriveContext) -> None:
    """Trace the drive, and again if a number was drawn, since another thread may have drawn it."""
    for _ in range(_TRIES):
        before = global_generators()
        _trace(drive, context, {})
        if global_generators() == before:
            return
    drive_class = drive.code.load()
    line = StateSnapshot(drive_class).line_of("random")
    raise (Place(*line) if line else definition(drive_class)).error(
        f"{drive.class_name} draws random numbers, which a compiled drive would draw only once",
        "Take them out. To try many values of a setting, give it a range under `vary`.",
    )


def _trace(drive: OwnDrive, context: DriveContext, inputs: Mapping[str, Scalar]) -> _TracedDrive:
    """Return the drive as a program.

    It takes these settings, the first sample's signals, a sample's signals and the state. It gives
    the initial state, the demand and the next state. Each state has a zero at its end, so that it
    is never empty.
    """
    with Program() as program:
        settings = {**drive.settings, **{name: program.input() for name in inputs}}
        *first, _ = program.input(_SIGNALS)
        *measured, command = program.input(_SIGNALS)
        running = RunningDrive(drive.code.load(), context, settings)
        state = running.initial_state(Measured(*first))
        program.output([*flatten(state), 0.0])
        state = refill(state, program.input(len(flatten(state)) + 1))
        demand, state = running.step(state, Measured(*measured), command)
        program.output(demand)
        program.output([*flatten(state), 0.0])
    return _TracedDrive(program, depends_on([demand, state], measured[0]))


def _traceable_settings(drive: OwnDrive, context: DriveContext) -> dict[str, Scalar]:
    """Return the settings that can be traced. Any other is refused by the batch that varies it."""
    traceable = {}
    for name, value in drive.numeric_settings().items():
        try:
            _trace(drive, context, {name: value})
        except InputError:
            continue
        traceable[name] = value
    return traceable


def _call(drive: OwnDrive, context: DriveContext, signals: Array) -> _PlainCalls:
    running = RunningDrive(drive.code.load(), context, drive.settings)
    with running.guarded("step"):
        state = running.instance.initial_state(Measured(*signals[0, :-1]))
        states = [[*flatten(state), 0.0]]
        demands = []
        for *measured, command in signals:
            answer = running.instance.step(copy.deepcopy(state), Measured(*measured), command)
            demand, state = running.checked_answer(answer, state)
            demands.append(demand)
            states.append([*flatten(state), 0.0])
    return _PlainCalls(np.array(states, dtype=np.float64), np.array(demands, dtype=np.float64))


def _is_close(compiled: Array, plain: Array) -> bool:
    scale = np.median(np.abs(np.where(np.isfinite(plain), plain, 0.0)), axis=0)
    floor = _TOLERANCE * (0.1 + scale)
    return compiled.shape[1:] == plain.shape[1:] and bool(
        np.isclose(compiled, plain, _TOLERANCE, floor, equal_nan=True).all()
    )


def _made_up_signals(context: DriveContext, rest: _RestingJoint) -> Array:
    """Return a sample at rest, and then samples with errors of every size, or none."""
    random = np.random.default_rng(0)
    shape = (_MADE_UP_SAMPLES, _SIGNALS - 1)
    errors = random.normal(size=shape) * 10 ** random.uniform(-5, 0, size=(shape[0], 1))
    errors[::10] = 0
    t = np.arange(_MADE_UP_SAMPLES) * context.period
    command_size = {"position": 1, "velocity": 10, "torque": 100}[context.command]
    at_rest = [rest.q, 0.0, rest.torque, rest.command]
    return np.column_stack([t, at_rest + errors * [1, 10, 100, command_size]])
