"""Ideal arms, and walls for them to press on."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

import armwright as aw

POSES = {
    "two-link": np.array([0.3, 1.2]),
    "seven-axis": np.array([0.2, 0.5, 0.1, 1.6, -0.2, 1.0, 0.3]),
}
NORMALS = {"two-link": np.array([-0.8, -0.6, 0.0]), "seven-axis": np.array([-0.36, 0.48, 0.8])}
ANGULAR = {"two-link": 0.0, "seven-axis": 20.0}
SERVOS = {
    "two-link": [(3e4, 200.0), (1e4, 40.0)],
    "seven-axis": [(6e4, 600.0)] * 4 + [(1e4, 40.0)] * 3,
}
"""Each joint's stiffness and damping."""


class Bench(NamedTuple):
    """An arm in a pose, and the direction in which a wall pushes on its tip."""

    name: str
    arm: aw.Arm
    q: np.ndarray
    normal: np.ndarray

    @property
    def tip(self):
        return self.arm.pose(self.q)[:3, 3]

    @property
    def mass(self):
        """The mass that the tip seems to have along the normal."""
        along = self.normal @ self.arm.jacobian(self.q)[:3]
        return 1 / (along @ np.linalg.solve(self.arm.mass_matrix(self.q), along))

    def wall(self, stiffness, depth=0.0, **contact):
        """Return a plane that the tip is so far inside, and that the links may pass through."""
        turn, _ = Rotation.align_vectors([self.normal], [[0, 0, 1]])
        return {
            "name": "wall",
            "type": "plane",
            "xyz": (self.tip + depth * self.normal).tolist(),
            "rpy": turn.as_euler("xyz").tolist(),
            "ignore": list(self.arm.joint_names),
            "contact": {"stiffness": stiffness, **contact},
        }

    def stay(self, seconds):
        return aw.Move(self.q, self.q, duration=0.01, settle=seconds)

    def press(self, force, *seconds):
        """Return a job that presses on the wall, with a step for each of some times."""
        return aw.Job(self.q, [aw.Step(hold=each, press=-force * self.normal) for each in seconds])

    def impedance(self, linear, **settings):
        stiffness = {"linear": linear, "angular": ANGULAR[self.name] * np.max(linear) / 1000}
        return aw.Controller(aw.Impedance, {"stiffness": stiffness, **settings})


def bench(write, name, *, servos=False, stiffer=1.0, radius=0.0):
    """Return a bundled arm with no weight, friction or torque limit to speak of.

    Its servos are `stiffer` times as stiff as the `SERVOS`, with the same damping ratios.
    """
    rows = []
    for joint, (stiffness, damping) in zip(
        aw.load_arm(name).joint_names, SERVOS[name], strict=True
    ):
        gains = f"stiffness: {stiffer * stiffness}, damping: {stiffer**0.5 * damping}"
        drive = f", drive: {{type: servo, {gains}}}"
        keys = f"friction: 0, damping: 0, max_torque: 1e5, collision: []{drive if servos else ''}"
        rows.append(f"  - {{name: {joint}, {keys}}}\n")
    text = f"version: 1\nfrom: {name}\ngravity: [0, 0, 0]\nbase: {{collision: []}}\n"
    text += f"tool: {{radius: {radius}}}\njoints:\n{''.join(rows)}"
    path = write(f"ideal-{name}{'-servos' if servos else ''}.yaml", text)
    return Bench(name, aw.load_arm(path), POSES[name], NORMALS[name])


class Launch:
    """A law that gives the joints a velocity in its first tick, and then lets the arm coast."""

    def __init__(self, context, velocity):
        self.arm = context.arm
        self.acceleration = np.asarray(velocity) / context.period

    def initial_state(self, measured):
        return 1.0

    def step(self, is_first, measured, reference):
        return is_first * (self.arm.mass_matrix(measured.q) @ self.acceleration), 0.0
