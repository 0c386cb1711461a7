"""All that defines one closed-loop run, and which of its numbers a kernel takes as parameters."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, is_dataclass, replace
from typing import Any

import numpy as np

from armwright.controllers import Context, Controller
from armwright.mechanics import Arm
from armwright.mechanics.arm import with_armature
from armwright.mechanics.variants import with_heavier_links
from armwright.motion import Move
from armwright.motion.plan import plan_of
from armwright.type_aliases import Array

SETTING = "controller.settings."
# These cost operations on every step, so they enter a kernel only when they are in use.
_IDLE = {"loop.encoder": 0.0, "loop.noise": 0.0, "plant.mass_scale": 1.0}


@dataclass(frozen=True, eq=False)
class Loop:
    """The sampled loop around the law.

    The law runs at `rate` (Hz). Its torque is held for a tick, and applied `delay` seconds
    later, a whole number of ticks. Until then `initial_torque` applies: "hold", the gravity
    torque of the law's model, or "zero". `encoder` is the size of one count, for all joints
    or each; 0 is exact. `noise` is the standard deviation of white noise on the position before
    it is counted. `velocity_filter` is a in v += a ((q - q_before) / dt - v); without it the
    law gets the true velocity.
    """

    rate: float = 1000.0
    delay: float = 0.0
    encoder: Any = 0.0
    velocity_filter: float | None = None
    initial_torque: str = "hold"
    noise: Any = 0.0
    noise_seed: int = 0


@dataclass(frozen=True, eq=False)
class Flexibility:
    """A spring and a damper between each motor and its link.

    They give each joint, taken alone and unloaded halfway through the move, this `resonance`
    (rad/s) and `damping_ratio`. The motor's inertia is the joint's armature, and friction acts
    on the motor. `encoder_side` is "motor" or "link"; errors are always judged on the link.
    """

    resonance: Any
    damping_ratio: Any = 0.02
    encoder_side: str = "motor"


@dataclass(frozen=True, eq=False)
class Plant:
    """How the true arm differs from its description. It always clips torque at the limits.

    It carries `payload` kilograms at the tool. Its Coulomb and viscous friction are
    `friction_scale` times the described ones, and its links' masses `mass_scale` times.
    `friction_model` is "smooth" (tanh) or "stick-slip", which holds still below the friction
    level. `armature` replaces the arm's own, in the law's model too.
    """

    payload: float = 0.0
    friction_scale: float = 1.0
    mass_scale: float = 1.0
    friction_model: str = "smooth"
    armature: Any = None
    flexibility: Flexibility | None = None


@dataclass(frozen=True, eq=False)
class Setup:
    """Its numbers are plain, or traced, or have a first axis with a row for each run."""

    arm: Arm
    move: Move
    controller: Controller
    loop: Loop
    plant: Plant

    @property
    def period(self) -> float:
        return 1 / self.loop.rate

    @property
    def delay_ticks(self) -> int:
        return round(self.loop.delay * self.loop.rate)

    @property
    def ticks(self) -> Any:
        return np.ceil(self.move.length * self.loop.rate - 1e-6)

    def described_arm(self) -> Arm:
        armature = self.plant.armature
        return self.arm if armature is None else with_armature(self.arm, armature)

    def true_arm(self) -> Arm:
        arm = with_heavier_links(self.described_arm(), self.plant.mass_scale)
        return arm.with_payload(self.plant.payload)

    def model(self) -> Arm:
        """The law's. If it identifies its payload, this is before it knows anything."""
        arm, payload = self.described_arm(), self.controller.payload
        if not self.controller.identifies:
            arm = arm.with_payload(self.plant.payload if isinstance(payload, str) else payload)
        return arm if self.controller.armature else arm.without_armature()

    def context(self) -> Context:
        return Context(self.model(), self.period, self.delay_ticks * self.period, self.move)

    def numbers(self) -> dict[str, Any]:
        """All that can vary from run to run, by dotted name."""
        plan, keys = plan_of(self.move), ["move.settle", "move.relative_band", "move.band"]
        if plan is None or (plan.path is None and plan.timing is None):
            keys += ["move.start", "move.target"]
        keys += ["move.duration"] if self.move.profile not in ("step", "time-optimal") else []
        keys += ["plant.payload", "plant.friction_scale", "plant.mass_scale", "plant.armature"]
        if self.plant.flexibility is not None:
            keys += ["plant.flexibility.resonance", "plant.flexibility.damping_ratio"]
        keys += ["loop.encoder", "loop.noise", "loop.noise_seed", "loop.velocity_filter"]
        keys += ["controller.payload", "controller.observer"]
        keys += [SETTING + name for name in self.controller.settings]
        return {key: self[key] for key in keys if is_numeric(self[key])}

    def parameters(self, varied: Collection[str] = ()) -> dict[str, Any]:
        """The numbers that a kernel takes as inputs."""
        return {
            key: value
            for key, value in self.numbers().items()
            if key in varied or key not in _IDLE or np.any(value != _IDLE[key])
        }

    def __getitem__(self, key: str) -> Any:
        if key.startswith(SETTING):
            return self.controller.settings[key.removeprefix(SETTING)]
        found: Any = self
        for name in key.split("."):
            found = getattr(found, name)
        return found

    def with_values(self, values: Mapping[str, Any]) -> Setup:
        setup = self
        for key, value in values.items():
            setup = _with(setup, key.split(".", 2), value)
        return setup

    def blanked(self, parameters: Mapping[str, Any]) -> Setup:
        """With shapes in the place of these numbers: all that a kernel which takes them fixes."""
        return self.with_values({key: np.shape(value) for key, value in parameters.items()})

    def corridor(self) -> tuple[Array, Array]:
        """Where each joint has run away: a turn, or 10 m, beyond its move."""
        room = np.array([math.tau if kind == "revolute" else 10.0 for kind in self.arm.joint_types])
        ends, plan = (self.move.start, self.move.target), plan_of(self.move)
        if plan is not None and plan.path is not None:
            ends = plan.path.extremes.low, plan.path.extremes.high
        return np.minimum(*ends) - room, np.maximum(*ends) + room


def _with(owner: Any, path: list[str], value: Any) -> Any:
    if isinstance(owner, Mapping):
        return {**owner, path[0]: value}
    value = _with(getattr(owner, path[0]), path[1:], value) if path[1:] else value
    return replace(owner, **{path[0]: value})


def signature(value: Any) -> Hashable:
    """Equal for setups that are equal. Arms, curves and classes count by identity."""
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    if is_dataclass(value) and not isinstance(value, type):
        return signature(vars(value))
    if isinstance(value, Mapping):
        return tuple((key, signature(item)) for key, item in sorted(value.items()))
    if isinstance(value, list | tuple):
        return tuple(map(signature, value))
    return value if isinstance(value, Hashable) else id(value)


def is_idle(value: Array) -> bool:
    """Plain, and all zero."""
    return not value.dtype.hasobject and not value.any()


def is_numeric(value: Any) -> bool:
    """A number that is not a truth value, or a rectangular nest of such."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "iuf" and value.size > 0
    if isinstance(value, list | tuple):
        return all(map(is_numeric, value)) and len({np.shape(item) for item in value}) == 1
    return isinstance(value, numbers.Real) and not isinstance(value, bool)
