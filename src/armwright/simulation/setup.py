"""All that defines one closed-loop run, and which of its numbers a kernel takes as inputs."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, is_dataclass, replace
from typing import TypeVar, cast

import numpy as np

from armwright.controllers import Context, Controller
from armwright.description.drivetrain import Command
from armwright.description.model import Joint
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of, with_armature
from armwright.mechanics.variants import with_heavier_links
from armwright.motion import Move
from armwright.motion.plan import plan_of
from armwright.settings.parameter import Parameter, dotted_parameters
from armwright.simulation.job import Job
from armwright.simulation.loop import Loop
from armwright.simulation.plant import Plant
from armwright.type_aliases import Array, Scalar

Owner = TypeVar("Owner")

SETTING = "controller.settings."
"""What the dotted key of a law's own setting begins with."""

SECTIONS = {"move": Move, "plant": Plant, "loop": Loop, "controller": Controller}

PARAMETERS: Mapping[str, Parameter] = {
    key: parameter
    for name, section in SECTIONS.items()
    for key, parameter in dotted_parameters(section, name).items()
}
"""Every declared parameter by its dotted key, such as "plant.flexibility.resonance"."""


@dataclass(frozen=True, eq=False)
class Setup:
    """One closed loop. Its numbers are plain, or traced, or have a row for each run of a batch."""

    arm: Arm
    move: Move
    controller: Controller
    loop: Loop
    plant: Plant
    is_idealised: bool = False
    """Whether the loop is the one that linear analysis takes.

    That has no Coulomb or Stribeck friction, losses, backlash, dead band, counts or torque limits.
    """

    @property
    def output(self) -> Command:
        """What the law sends to the drives."""
        return cast(Command, getattr(self.controller.law, "output", "torque"))

    @property
    def job(self) -> Job:
        """The steps of the run."""
        return Job((self.move,))

    @property
    def period(self) -> float:
        """The length of a tick, in seconds."""
        return 1 / self.loop.rate

    @property
    def delay_ticks(self) -> int:
        return round(self.loop.delay * self.loop.rate)

    @property
    def ticks(self) -> Scalar:
        """How many ticks the run has."""
        return np.ceil(self.job.length * self.loop.rate - 1e-6)

    def described_arm(self) -> Arm:
        """Return the arm that the plant and the law's model both start from."""
        if self.plant.armature is None:
            return self.arm
        return with_armature(self.arm, self["plant.armature"])

    def true_arm(self) -> Arm:
        """Return the arm that is simulated, with its payload."""
        arm = with_heavier_links(self.described_arm(), self.plant.mass_scale)
        return arm.with_payload(self.plant.payload)

    def true_joints(self) -> tuple[Joint, ...]:
        """Return the true arm's free joints, with their motors, gears and drives."""
        return description_of(self.true_arm()).free_joints

    def model(self) -> Arm:
        """Return the law's model. If the law identifies its payload, the model has none yet."""
        arm = self.described_arm()
        if not self.controller.identifies:
            payload = self.controller.payload
            arm = arm.with_payload(self.plant.payload if isinstance(payload, str) else payload)
        return arm if self.controller.armature else arm.without_armature()

    def context(self) -> Context:
        """Return what the law knows before the run."""
        return Context(self.model(), self.period, self.delay_ticks * self.period, self.move)

    def numbers(self) -> dict[str, Array]:
        """Return all that can vary from run to run of a batch, by dotted key."""
        fixed = self._fixed_by_planning()
        keys = [key for key, declared in PARAMETERS.items() if declared.can_vary]
        keys += [SETTING + name for name in self.controller.settings]
        return {key: self[key] for key in keys if key not in fixed and is_numeric(self[key])}

    def parameters(self, varied: Collection[str] = ()) -> dict[str, Array]:
        """Return the numbers that a kernel takes as inputs: all but those that are switched off."""
        return {
            key: value
            for key, value in self.numbers().items()
            if key in varied or not self.is_off(key)
        }

    def is_off(self, key: str) -> bool:
        """Return whether a parameter is known to have the value at which it has no effect."""
        off_at = PARAMETERS[key].off_at if key in PARAMETERS else None
        if off_at is None:
            return False
        value = np.asarray(self[key])
        return not value.dtype.hasobject and bool(np.all(value == off_at))

    def value(self, key: str) -> object:
        """Return what a dotted key holds, which is None inside a section that is not there."""
        if key.startswith(SETTING):
            return self.controller.settings[key.removeprefix(SETTING)]
        found: object = self
        for name in key.split("."):
            if found is not None:
                found = getattr(found, name)
        return found

    def __getitem__(self, key: str) -> Array:
        """Return the numbers that a dotted key holds, in a setup that has been checked."""
        return cast(Array, self.value(key))

    def with_values(self, values: Mapping[str, object]) -> Setup:
        """Return a copy in which these dotted keys have other values."""
        setup = self
        for key, value in values.items():
            setup = _with_value(setup, key.split(".", 2), value)
        return setup

    def with_shapes_only(self, parameters: Mapping[str, Array]) -> Setup:
        """Return a copy with each parameter's shape in place of its value, as a kernel's key."""
        return self.with_values({key: np.shape(value) for key, value in parameters.items()})

    def _fixed_by_planning(self) -> list[str]:
        """Return the keys of the move that can't change unless it is planned anew."""
        fixed = []
        plan = plan_of(self.move)
        if plan is not None and (plan.path is not None or plan.timing is not None):
            fixed += ["move.start", "move.target"]
        if self.move.profile in ("step", "time-optimal"):
            fixed.append("move.duration")
        return fixed


@functools.cache
def study_key(key: str) -> str:
    """Return how a study spells a setup's dotted key: "move.from" for "move.start"."""
    spelling = PARAMETERS[key].spelling if key in PARAMETERS else None
    if spelling is None:
        return key
    return f"{key.rpartition('.')[0]}.{spelling}"


def _with_value(owner: Owner, path: list[str], value: object) -> Owner:
    name, *rest = path
    if isinstance(owner, Mapping):
        return cast(Owner, {**owner, name: value})
    if rest:
        value = _with_value(getattr(owner, name), rest, value)
    return replace(owner, **{name: value})  # type: ignore[type-var]


def signature(value: object) -> Hashable:
    """Return a key that is equal for equal setups. Arms, curves and classes count by identity."""
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    if is_dataclass(value) and not isinstance(value, type):
        return signature(vars(value))
    if isinstance(value, Mapping):
        return tuple((key, signature(item)) for key, item in sorted(value.items()))
    if isinstance(value, list | tuple):
        return tuple(map(signature, value))
    return value if isinstance(value, Hashable) else id(value)


def is_numeric(value: object) -> bool:
    """Return whether a value is a number, or a rectangular nest of them. A truth value is not."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "iuf" and value.size > 0
    if isinstance(value, list | tuple):
        return all(map(is_numeric, value)) and len({np.shape(item) for item in value}) == 1
    return isinstance(value, numbers.Real) and not isinstance(value, bool)
