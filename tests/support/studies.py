"""A small study to vary, and a way to run the command line on it."""

from typer.testing import CliRunner

from armwright.cli.commands import app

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
