"""A pendulum with one driven joint, and laws that send its drive simple commands."""

import numpy as np

import armwright as aw

LINK_INERTIA = 0.5
"""Of the pendulum about its joint: 2 kg at 0.5 m."""
WEIGHT = 2 * 9.81 * 0.5
"""Its gravity torque when it is level, at q = 0."""

CASCADE = "type: cascade, position_gain: 30, velocity_gain: 120, integral_time: 25 ms"
GEARED = "gear_ratio: 100, rotor_inertia: 3e-5"
"""The motor's inertia at the joint is 0.3."""


def pendulum(write, keys, gravity=9.81, name="pendulum.yaml"):
    """Return the arm, with these further keys on its joint."""
    text = f"""
version: 1
convention: standard
gravity: [0, {-gravity}, 0]
joints:
  - {{name: hinge, a: 0.5, mass: 2 kg, {keys}}}
"""
    return aw.load_arm(write(name, text))


def follow(arm, move, loop=None, plant=None, **options):
    """Return the run under `setpoint`."""
    return aw.simulate(arm, move, aw.Controller(aw.Setpoint), loop, plant, **options)


def stay(at=0.0, seconds=2.0):
    return aw.Move([at], [at], duration=0.5 * seconds, settle=0.5 * seconds)


class Ramp:
    """Commands a position that rises at a steady speed from the start."""

    output = "position"

    def __init__(self, context, speed):
        self.start = context.move.start
        self.speed = speed

    def initial_state(self, measured):
        return None

    def step(self, state, measured, reference):
        return self.start + self.speed * measured.t, state


class Steady:
    """Commands one torque all the time."""

    def __init__(self, context, value):
        self.value = value * np.ones(len(context.arm.joint_names))

    def initial_state(self, measured):
        return None

    def step(self, state, measured, reference):
        return self.value, state


class SteadyVelocity(Steady):
    output = "velocity"


class SteadyPosition(Steady):
    output = "position"
