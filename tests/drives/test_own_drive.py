"""A drive that is a user's class."""

import numpy as np
import pytest
from support.drives import GEARED, WEIGHT, follow, pendulum, stay

SPRING = """
import numpy as np

class Spring:
    def __init__(self, context, kp, kd=40):
        self.kp = kp
        self.kd = kd

    def initial_state(self, measured):
        return 0.0

    def step(self, state, measured, command):
        t, q, qd, torque = measured
        return self.kp * (command - q) - self.kd * qd, state
"""
DRIVE = "drive: {type: mine.py:Spring, settings: {kp: 1000}}"


def driven(write, code=SPRING, keys=DRIVE, **options):
    write("mine.py", code)
    return pendulum(write, f"{GEARED}, {keys}", **options)


def test_a_spring_sags_until_it_carries_the_load(write):
    run = follow(driven(write), stay())
    q = run.q[-1, 0]
    assert run.compiled
    assert -1000 * q == pytest.approx(WEIGHT * np.cos(q), rel=1e-6)
