"""A small study to vary, and a way to run the command line on it."""

from typer.testing import CliRunner

from armwright.cli.options import app

STUDY = """\
version: 1
title: A move
arm: two-link
move:
  from: [0, 0.5]
  to: [1.2, 1.8]
  duration: 1 s
  settle: 0.3 s
controller:
  type: feedforward-pid
  omega: 30 rad/s
loop:
  delay: 1 ms
requirements:
  tracking_error: 5 mrad
  overshoot: 0.5 mrad
  peak_torque: [40 Nm, 12 Nm]
"""

LIMITED_ARM = """\
version: 1
convention: standard
gravity: [0, -9.81, 0]
joints:
  - {name: shoulder, a: 0.4, mass: 3, com: [-0.2, 0, 0], range: [-1, 1.5], max_velocity: 3}
  - {name: elbow, a: 0.3, mass: 2, com: [-0.1, 0, 0], range: [0, 2], max_torque: 12}
poses:
  home: [0, 0.5]
"""


def edited(text, *pairs):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


WORN = """\
version: 1
arm: two-link
move: {from: [0, 0.5], to: [1.2, 1.8], duration: 1 s, settle: 0.3 s}
controller: {type: feedforward-pid, omega: 30 rad/s, payload: known}  # as built
loop: {delay: 1 ms, encoder: 0.1 mrad, velocity_filter: 0.25}
requirements:
  tracking_error: 5 mrad
  overshoot: 0.5 mrad
samples: 200
vary:
  plant.payload: {from: 0, to: 0.5 kg}
  plant.friction_scale: {from: 0.7, to: 1.3}
"""

OWN_LAW = """\
import numpy as np
from damping import DAMPING

class Law:
    def __init__(self, context, stiffness, bump=0.0):
        self.arm = context.arm
        self.stiffness = stiffness * (1 - 0.9 / (1 + ((bump - 0.6183) / 0.002) ** 2))
    def initial_state(self, measured):
        return []
    def step(self, state, measured, reference):
        error = self.stiffness * (reference.q - measured.q) + DAMPING * (reference.qd - measured.qd)
        return self.arm.inverse_dynamics(measured.q, measured.qd, error), state
"""


def with_own_law(write, rest):
    """A law with a neighbour, and a setting that weakens it in a narrow band."""
    write("own/law.py", OWN_LAW)
    write("own/damping.py", "DAMPING = 40.0")
    return write(
        "own/study.yaml",
        "version: 1\narm: two-link\nmove: {from: [0, 0.5], to: [1, 1], duration: 1 s}\n"
        "controller: {type: 'law.py:Law', settings: {stiffness: 900}}\n" + rest,
    )
