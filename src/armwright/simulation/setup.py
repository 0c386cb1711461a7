"""All that defines one closed-loop run, and which of its numbers a kernel takes as parameters."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from armwright.compiler import Array
from armwright.controllers import Context, Controller
from armwright.mechanics import Arm
from armwright.motion import Move

SETTING = "controller.settings."


@dataclass(frozen=True, eq=False)
class Loop:
    """The sampled loop around the law.

    The law runs at `rate` (Hz). Its torque is held for a tick, and applied `delay` seconds
    later, a whole number of ticks. Until then `initial_torque` applies: "hold", the gravity
    torque of the law's model, or "zero". `encoder` is the size of one count, for all joints
    or each; 0 is exact. `velocity_filter` is a in v += a ((q - q_before) / dt - v); without
    it the law gets the true velocity.
    """

    rate: float = 1000.0
    delay: float = 0.0
    encoder: Any = 0.0
    velocity_filter: float | None = None
    initial_torque: str = "hold"


@dataclass(frozen=True, eq=False)
class Plant:
    """How the true arm differs from its description.

    It carries `payload` kilograms at the tool, and its Coulomb and viscous friction are
    `friction_scale` times the described ones. It always clips torque at the joints' limits.
    """

    payload: float = 0.0
    friction_scale: float = 1.0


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
        return np.ceil((self.move.duration + self.move.settle) * self.loop.rate - 1e-6)

    def true_arm(self) -> Arm:
        return self.arm.with_payload(self.plant.payload)

    def context(self) -> Context:
        payload = self.controller.payload
        model = self.arm.with_payload(self.plant.payload if isinstance(payload, str) else payload)
        model = model if self.controller.armature else model.without_armature()
        return Context(model, self.period, self.delay_ticks * self.period, self.move)

    def parameters(self) -> dict[str, Any]:
        """The numbers that can change without a new kernel, by dotted name."""
        keys = ["move.start", "move.target", "move.duration", "move.settle"]
        keys += ["plant.payload", "plant.friction_scale"]
        keys += ["controller.payload"] if not isinstance(self.controller.payload, str) else []
        keys += ["loop.encoder"] if np.any(self.loop.encoder) else []
        keys += ["loop.velocity_filter"] if self.loop.velocity_filter is not None else []
        keys += [SETTING + k for k, value in self.controller.settings.items() if is_numeric(value)]
        return {key: self[key] for key in keys}

    def __getitem__(self, key: str) -> Any:
        if key.startswith(SETTING):
            return self.controller.settings[key.removeprefix(SETTING)]
        section, name = key.split(".")
        return getattr(getattr(self, section), name)

    def with_values(self, values: Mapping[str, Any]) -> Setup:
        changes: dict[str, dict[str, Any]] = {
            "controller": {"settings": {**self.controller.settings}}
        }
        for key, value in values.items():
            if key.startswith(SETTING):
                changes["controller"]["settings"][key.removeprefix(SETTING)] = value
            else:
                section, name = key.split(".")
                changes.setdefault(section, {})[name] = value
        sections = {name: replace(getattr(self, name), **new) for name, new in changes.items()}
        return replace(self, **sections)

    def corridor(self) -> tuple[Array, Array]:
        """Where each joint has run away: a turn, or 10 m, past either end of its move."""
        room = np.array([math.tau if kind == "revolute" else 10.0 for kind in self.arm.joint_types])
        ends = (self.move.start, self.move.target)
        return np.minimum(*ends) - room, np.maximum(*ends) + room


def is_numeric(value: Any) -> bool:
    """A number that is not a truth value, or a rectangular nest of such."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "iuf" and value.size > 0
    if isinstance(value, list | tuple):
        return all(map(is_numeric, value)) and len({np.shape(item) for item in value}) == 1
    return isinstance(value, numbers.Real) and not isinstance(value, bool)
