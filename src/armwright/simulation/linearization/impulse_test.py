"""The impulse test: the simulated loop holds a pose, and the joints are given a sudden speed.

Nothing hides an instability here, since there is no Coulomb friction and no clipping. Meanwhile the
reference ramps out and back, which takes a law out of its dead band and shows whether it follows.
Then a steady push sets in, under which a slow instability shows as an error that keeps growing.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.kernel import Kernel
from armwright.compiler.program import Program
from armwright.simulation.linearization.held_loop import HeldLoop, HeldState
from armwright.simulation.linearization.steady_state import demand_range
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import Stepping
from armwright.type_aliases import Array, Scalar

SOFT_IMPULSE = 0.03
HARD_IMPULSE = 0.3
"""The speeds that the joints are given, in rad/s or m/s."""
RAMP_DISTANCE = 0.03
"""In rad or m. The reference goes this far in one window, stays for one, and returns in one."""
PUSH_ERROR = 0.01
PUSH_TIME = 0.2
"""The push is half of the torque with which the law meets this error, once it has stood so long.

A law that commands position or velocity is pushed through that command, since a drive's integral
would keep a torque from it. A user's drive then gets a torque of its own as well.
"""
_HARDEST_PUSH = 20.0  # As the acceleration of a free joint.
_MOST_SCALE = 100.0
_RAMP_WINDOWS = 3
_WINDOW = 0.5  # In seconds, unless that is fewer ticks than the next.
_LEAST_TICKS = 50
_WINDOWS = 20
_CALM = 0.01  # Of the impulse's speed.
_CALM_WINDOWS = 2
_MOST_FALLS = 3  # An error that falls in more windows than this is only wandering.
_STEADY = 1.001  # An error that grows by less than this factor in a window, or
_TINY_ERROR = 2e-6  # by less than this much, is at rest.


class ImpulseResponse(NamedTuple):
    """For each test, the peak speeds in the second and in the last quarter of the test.

    The late one is infinite if the arm ran away. If it came to rest early, both are its last.
    `offset` is how far each joint was from its reference, when that began to return. `errors`
    is each joint's mean error in the last three quarters, as under the full push, and zero unless
    it rose steadily.
    """

    early_speed: Array
    late_speed: Array
    offset: Array
    errors: Array


class _Window(NamedTuple):
    """One window of the test so far: its ticks, its peak speed, and each joint's mean error."""

    ticks: Scalar
    speed: Scalar
    error: Array


class _Record(NamedTuple):
    """What the windows so far have shown. `falls` counts those in which each error fell."""

    windows: Scalar
    calm_windows: Scalar
    last: _Window
    early_speed: Scalar
    late_speed: Scalar
    offset: Array
    errors: Array
    falls: Array


def resistible_test_torque(behind: Array, resting: Array, ahead: Array) -> Array:
    """Return a steady disturbance torque that the law can resist: half of its answer to an error.

    The arguments are its demands at errors of -PUSH_ERROR, 0 and PUSH_ERROR.
    A law that clips itself has less torque to spare on the side that carries the load.
    """
    room = np.minimum(abs(behind - resting), abs(resting - ahead))
    return np.sign(behind - ahead) * room / 2


def trace_impulse_test(
    program: Program, setup: Setup, stepping: Stepping, law_in_python: bool, lanes: int
) -> Kernel:
    """The kernel takes the inputs of a `HeldLoop`, a push that the law can resist, the impulse's
    speed and the law's state. It gives the fields of `ImpulseResponse`."""
    n = len(setup.arm.joint_names)
    held = HeldLoop(program, setup, stepping, law_in_python)
    given_push = program.input(n)
    speed = program.input()
    window = max(_LEAST_TICKS, math.ceil(_WINDOW * setup.loop.rate))
    # Neighbours go opposite ways, which stirs an arm's fastest modes, and no two go alike.
    pattern = np.array([(-1) ** j * (1 - 0.3 * (0.618 * j % 1)) for j in range(n)])
    most_torque = _HARDEST_PUSH * np.diag(held.dynamics.arm.mass_matrix(held.pose.q))
    commands_torque = setup.output == "torque"
    most = most_torque if commands_torque else demand_range(setup).scale
    full_push = np.where(np.isfinite(given_push), given_push, 0.0)
    push = np.clip(full_push, -most, most)
    # A stiff law gets a fraction of its push, and its errors are scaled up to match.
    scale = np.clip(abs(full_push) / most, 1.0, _MOST_SCALE)
    torque = push
    if not commands_torque:  # Drives are stiff, and a gentle push would stay in their dead bands.
        most_on_drives = _MOST_SCALE * most_torque
        torque = np.clip(_push_on_drives(held), -most_on_drives, most_on_drives)

    def reference(ticks: Scalar) -> Array:
        """It goes against the impulse, so that no joint follows it by coasting."""
        share = np.minimum(ticks / window, _RAMP_WINDOWS - ticks / window)
        return held.measured_q - RAMP_DISTANCE * np.sign(pattern) * np.clip(share, 0.0, 1.0)

    def tick(now: tuple[HeldState, _Window]) -> tuple[tuple[HeldState, _Window], Scalar]:
        loop, watched = now
        share = np.clip(loop.ticks / window - _RAMP_WINDOWS + 1, 0.0, 1.0)
        support = held.support if commands_torque else held.support + share * push
        loop, error = held.step(loop, reference(loop.ticks), support, share * torque)
        watched = _Window(
            ticks=watched.ticks + 1,
            speed=np.maximum(watched.speed, held.speed(loop)),
            error=watched.error + scale * error / window,
        )
        return (loop, watched), ~np.isfinite(watched.speed) | (watched.ticks >= window)

    def watch(now: tuple[HeldState, _Record]) -> tuple[tuple[HeldState, _Record], Scalar]:
        loop, record = now
        loop, watched = program.until(tick, (loop, _Window(0.0, 0.0, np.zeros(n))))
        offset = abs(held.dynamics.sensed(loop.x) - reference(loop.ticks))
        record = _recorded(record, watched, offset, _CALM * speed)
        is_over = (record.windows >= _WINDOWS) | (record.calm_windows >= _CALM_WINDOWS)
        return (loop, record), is_over | ~np.isfinite(watched.speed)

    loop = held.initial_state(speed * pattern)
    blank = _Record(
        windows=0.0,
        calm_windows=0.0,
        last=_Window(0.0, 0.0, np.zeros(n)),
        early_speed=0.0,
        late_speed=0.0,
        offset=np.zeros(n),
        errors=np.zeros((3, n)),
        falls=np.zeros(n),
    )
    _, record = program.until(watch, (loop, blank))
    ended_early = (record.calm_windows >= _CALM_WINDOWS) | ~np.isfinite(record.last.speed)
    program.output(np.where(ended_early, record.last.speed, record.early_speed))
    program.output(np.where(ended_early, record.last.speed, record.late_speed))
    program.output(record.offset)
    program.output(np.where(ended_early | (record.falls > _MOST_FALLS), 0.0, record.errors))
    return Kernel(program, lanes)


def _push_on_drives(held: HeldLoop) -> Array:
    """Return a torque that each user's drive can resist. The other drives are linear."""
    assert held.drives is not None
    torques = []
    for drive in held.drives.resting:
        demands = [traced([drive.demand(offset)]) for offset in (PUSH_ERROR, 0.0, -PUSH_ERROR)]
        torques.append(resistible_test_torque(*demands)[0] if drive.is_users else 0.0)
    return traced(torques)


def _recorded(record: _Record, window: _Window, offset: Array, calm_speed: Scalar) -> _Record:
    """Return the record after one more window. A speed or an error that grows is not calm."""
    is_slowing = (window.speed < calm_speed) & (window.speed <= record.last.speed)
    is_steady = np.all(abs(window.error) <= _STEADY * abs(record.last.error) + _TINY_ERROR)
    is_calm = is_slowing & is_steady & (record.windows >= _RAMP_WINDOWS)
    has_fallen = abs(window.error) < abs(record.last.error)
    quarter = np.floor(4 * record.windows / _WINDOWS)
    shares = np.stack([np.where(quarter == k, 4 / _WINDOWS, 0.0) for k in (1, 2, 3)])
    return _Record(
        windows=record.windows + 1,
        calm_windows=np.where(is_calm, record.calm_windows + 1, 0.0),
        last=window,
        early_speed=np.maximum(record.early_speed, np.where(quarter == 1, window.speed, 0.0)),
        late_speed=np.maximum(record.late_speed, np.where(quarter == 3, window.speed, 0.0)),
        offset=np.where(record.windows == 1, offset, record.offset),
        errors=record.errors + np.outer(shares, window.error),
        falls=record.falls + np.where(has_fallen & (quarter >= 1), 1.0, 0.0),
    )
