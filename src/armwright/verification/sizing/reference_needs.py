"""What the reference asks of each motor, by the inverse dynamics of the true arm and its load."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.description.drivetrain import Gear
from armwright.mechanics.arm import description_of
from armwright.mechanics.friction import SMOOTHING
from armwright.motion import Move, Reference
from armwright.motion.job import job_plan
from armwright.simulation.gear_losses import back_efficiency_of
from armwright.simulation.job_steps import setups_by_step
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array
from armwright.verification.sizing.design import Choice, Design, Mount

_SAMPLES = 1000
_SAMPLES_OF_A_JOB = 3000
_LEAST_SAMPLES_OF_A_STEP = 50


def sampled_reference(move: Move) -> Reference:
    """Return the reference at even times. One cycle stands for all of them."""
    length = min(move.legs, 2) * (move.duration + move.settle)
    return move.at((np.arange(_SAMPLES) + 0.5) / _SAMPLES * length)


class Stretch(NamedTuple):
    """A move or a step with its load, at samples that each stand for some seconds of it."""

    setup: Setup
    reference: Reference
    seconds: Array


def stretches_of(setup: Setup) -> list[Stretch]:
    """Return the one stretch of a move, or one for each step of a job that takes any time."""
    if isinstance(setup.move, Move):
        return [Stretch(setup, sampled_reference(setup.move), np.ones(_SAMPLES))]
    count = max(_SAMPLES_OF_A_JOB // len(setup.moves), _LEAST_SAMPLES_OF_A_STEP)
    stretches = []
    presses = job_plan(setup.move).presses
    for step, move, press in zip(setups_by_step(setup), setup.moves, presses, strict=True):
        times = np.append((np.arange(count) + 0.5) / count * move.duration, move.length)
        seconds = np.append(np.full(count, move.duration / count), move.settle)
        lasts = seconds > 0
        if lasts.any():
            reference = move.at(times[lasts])._replace(press=press)
            stretches.append(Stretch(step, reference, seconds[lasts]))
    return stretches


class ReferenceNeeds:
    """The needs of any design in one case, at the cost of a few sums.

    The torque is linear in each motor's mass, so the dynamics are evaluated once for each mount.

    Args:
        setup: The case's loop, on an arm that carries no motor's mass.
        mounts: Where each joint's motor sits.
    """

    def __init__(self, setup: Setup, mounts: Sequence[Mount | None]) -> None:
        arm = setup.true_arm()
        stretches = stretches_of(setup)
        q, qd, qdd = np.concatenate([each.reference for each in stretches], axis=1)
        self._seconds = np.concatenate([each.seconds for each in stretches])
        links = replace(setup, carried=None).true_arm().without_armature()
        own_armature = [joint.armature for joint in description_of(arm).free_joints]
        self._joints = setup.true_joints()
        self._qd = qd
        self._qdd = qdd
        self._load = np.vstack([_load_of(each) for each in stretches])
        without_parts = links.inverse_dynamics(q, qd, qdd, friction=False)
        self._load_per_kilogram = np.zeros((len(mounts), *q.shape))
        for j, mount in enumerate(mounts):
            if mount is not None:
                loaded = links.with_payload(1.0, mount.point, frame=mount.link)
                added = loaded.inverse_dynamics(q, qd, qdd, friction=False) - without_parts
                self._load_per_kilogram[j] = added
        friction_scale = np.asarray(setup["plant.friction_scale"])
        of_followers = (arm.armature - own_armature) * qdd
        self._other_torque = friction_scale * arm.friction_torque(qd) + of_followers
        self._load_friction = friction_scale * [joint.load_friction for joint in self._joints]
        self._direction = np.tanh(qd / SMOOTHING)

    def of(self, design: Design) -> Array:
        """Return each joint's peak torque, RMS torque and peak speed, in a row for each."""
        masses = [choice.row.mass for choice in design]
        load = self._load + np.tensordot(masses, self._load_per_kilogram, axes=1)
        forward, backward = np.array([self._efficiencies(*pair) for pair in enumerate(design)]).T
        driving_share = 1 / forward - 1 + self._load_friction
        driven_share = np.minimum(1 - backward + self._load_friction, 1.0)
        share = np.where(load * self._qd > 0, driving_share, driven_share)
        of_rotors = self._qdd * [choice.armature for choice in design]
        torque = load + share * abs(load) * self._direction + of_rotors + self._other_torque
        rms = np.sqrt(np.average(torque**2, axis=0, weights=self._seconds))
        return np.column_stack([abs(torque).max(axis=0), rms, abs(self._qd).max(axis=0)])

    def _efficiencies(self, j: int, choice: Choice) -> tuple[float, float]:
        """Return the efficiency when the motor drives the load, and when the load drives it."""
        gear = self._joints[j].gear or Gear()
        if choice.row.efficiency is not None:
            gear = Gear(efficiency=choice.row.efficiency)
        return float(gear.efficiency), float(back_efficiency_of(gear))


def _load_of(stretch: Stretch) -> Array:
    """Return the torque for the links, their load and any press, without friction or rotors."""
    links = stretch.setup.true_arm().without_armature()
    reference = stretch.reference
    torque = links.inverse_dynamics(*reference, friction=False)
    if reference.press.any():
        torque = torque + reference.press @ links.jacobian(reference.q)[:, :3]
    return torque
