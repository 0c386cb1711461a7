"""Half a million ticks in CI, and a tenth of that elsewhere."""

import math
import os
import random

import numpy as np
import pytest
from support.teleop import PerfectDriver, rover

from armwright.description.transforms import wxyz_of
from armwright.runtime import Bench, ClearEStop, EStop, Jog, JointGoal, Leave, PoseGoal, Twist

SEEDS = int(os.environ.get("ARMWRIGHT_SEQUENCE_SEEDS", "10"))
TICKS = 50_000 if os.environ.get("CI") else 5_000
INPUTS = ("stick", "script", "page")


def motion(numbers, config, q):
    """A command, and whether it is surely not neutral."""
    arm, kind = config.arm, numbers.integers(8)
    somewhere = numbers.uniform(*(1.05 * arm.range.T))
    if kind < 3:
        speeds = numbers.normal(0, 1.5, 7) * config.limits.velocity * (numbers.random(7) < 0.6)
        speeds[2] -= 0.4  # Folded up is where it meets itself.
        return Jog(speeds), True
    if kind == 3:
        return JointGoal(somewhere), False
    if kind < 6:
        linear, angular = numbers.normal(0, [[0.2], [0.6]], (2, 3))
        return Twist(
            linear, angular * (kind == 4), ("base", "tool")[numbers.integers(2)], 0.1
        ), True
    if kind == 6:
        pose = arm.pose(q + 0.4 * (somewhere - q))
        return PoseGoal(pose[:3, 3], wxyz_of(pose) if numbers.random() < 0.7 else None), False
    return (Jog([math.nan] * 7), Twist(frame="moon"), Jog([1]))[numbers.integers(3)], True


@pytest.mark.parametrize("seed", range(SEEDS))
def test_nothing_breaks_a_limit_or_a_latch(seed):
    config, supervisor, _ = rover()
    numbers, dice = np.random.default_rng(seed), random.Random(seed)
    driver = PerfectDriver(config.gate.start)
    made, streams, pressed = Bench(config, driver, supervisor), {}, set()
    must_stop, is_asked, last_heard, last_fed, neutral = False, False, 0.0, 0.0, set()
    log, seen = [], set()
    for _ in range(TICKS):
        source, roll, messages = dice.choice(INPUTS), dice.random(), []
        if roll < 0.015:
            streams[source] = motion(numbers, config, made.status.q)
        elif roll < 0.06:
            messages.append((source, Jog()))
        elif roll < 0.063:
            streams.pop(source, None)
        elif roll < 0.065:
            streams.pop(source, None)
            messages.append((source, Leave(gone=True)))
            pressed.discard(source)
        elif roll < 0.0658:
            messages.append((source, EStop()))
            pressed.add(source)
        elif roll < 0.0662:
            fault, value = dice.choice(
                [("estop", True), ("faults", ("x",)), ("is_connected", False), ("offset", 0.3)]
            )
            setattr(driver, fault, value)
        elif roll < 0.13:
            messages.append((source, EStop(False)))
            pressed.discard(source)
            driver.estop, driver.faults, driver.is_connected = False, (), True
        elif roll < 0.16:
            messages.append((source, ClearEStop()))
        messages += [(name, command) for name, (command, _) in streams.items()]
        late = dice.choice((0.003, 0.02, 0.15)) * dice.random() if dice.random() < 0.02 else 0.0
        status = made.tick(*messages, late=late)
        is_wild, driver.offset = driver.is_connected and np.any(driver.offset), 0.0

        # The rules, from the outside.
        last_fed = made.time if driver.is_connected else last_fed
        is_active = pressed or driver.estop or driver.faults or made.time - last_fed > 0.1
        must_stop |= bool(is_active or is_wild)
        is_asked |= any(isinstance(command, ClearEStop) for _, command in messages)
        is_asked &= must_stop and not (pressed or driver.estop)
        if must_stop and not status.latched:
            assert is_asked and not is_active and not is_wild
            must_stop, neutral = False, set()
        assert status.latched == must_stop, status.errors
        neutral |= {n for n, c in messages if isinstance(c, Jog) and c.velocity is None}
        neutral |= {name for name, (_, is_sure) in streams.items() if not is_sure}
        assert status.holder is None or status.holder in neutral
        last_heard = made.time if status.holder in dict(messages) else last_heard
        is_driven = bool(status.holder) and not must_stop
        assert not is_driven or made.time - last_heard < 0.2 + 1e-9
        log.append((status.setpoint.time, is_driven, *status.setpoint.q, *status.setpoint.qd))
        seen |= {status.state, *(limit.partition(":")[0] for limit in status.limits)}

    log, limits = np.array(log), config.limits
    dt, is_driven, q, qd = np.diff(log[:, :1], axis=0), log[:-1, 1] > 0, log[:, 2:9], log[:, 9:]
    assert (q >= limits.range[:, 0] - 1e-9).all() and (q <= limits.range[:, 1] + 1e-9).all()
    assert (abs(np.diff(q, axis=0)) <= limits.velocity * dt + 1e-9).all()
    assert (abs(np.diff(qd, axis=0)) <= limits.acceleration * dt + 1e-9).all()
    # The positions alone show the same: no jump hides between two velocities.
    slopes = np.diff(q, axis=0) / dt
    assert (
        abs(np.diff(slopes, axis=0)) <= limits.acceleration * (dt[1:] + dt[:-1]) / 2 + 1e-7
    ).all()
    braking = (abs(qd) / limits.acceleration).max(axis=1)
    assert (braking[1:] <= np.maximum(braking[:-1] - dt[:, 0], 0) + 1e-9)[~is_driven].all()
    assert config.arm.clearance(q[::5]).distance.min() > 0.0025
    assert seen >= {"moving", "velocity", "acceleration", "range"} and seen & {"estop", "fault"}
