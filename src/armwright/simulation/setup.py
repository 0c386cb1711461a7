"""All that defines one closed-loop run, and which of its numbers a kernel takes as inputs."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from armwright.controllers import Context, Controller
from armwright.controllers.output import output_of
from armwright.controllers.settings import is_built_in
from armwright.description.drivetrain import Command, Number
from armwright.description.model import Description, Joint, Link
from armwright.description.obstacles import Obstacle
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of, with_armature
from armwright.mechanics.carried import PARAMETER_COUNT, with_carried
from armwright.mechanics.joint_numbers import (
    Changes,
    declared_numbers,
    joint_links,
    split_key,
    value_at,
    with_changes,
)
from armwright.mechanics.variants import (
    idealised,
    with_changed_armatures,
    with_heavier_links,
    with_joint_changes,
)
from armwright.motion import Job, Move
from armwright.motion.plan import plan_of
from armwright.settings.parameter import Parameter
from armwright.settings.payload import Payload
from armwright.settings.true_joints import TrueValues
from armwright.signature import signature
from armwright.simulation.forces.held_contact import HeldContact
from armwright.simulation.loop import Loop
from armwright.simulation.plant import Plant
from armwright.simulation.setting_keys import (
    path_of_setting,
    setting_names,
    setting_parameters,
    setting_value,
)
from armwright.simulation.setup_keys import (
    JOINTS,
    OF_ONE_POSE,
    PARAMETERS,
    PART_PARAMETERS,
    PARTS,
    PLANT_JOINTS,
    SETTING,
    is_joint_key,
    is_numeric,
    part_and_number,
    values_under,
    with_value_at,
)
from armwright.simulation.world_keys import (
    FORCES,
    OBSTACLES,
    force_value,
    is_position_key,
    is_world_key,
    obstacle_value,
    with_force_value,
    with_obstacle_value,
    world_parameters,
)
from armwright.type_aliases import Array, Scalar


@dataclass(frozen=True, eq=False)
class Setup:
    """One closed loop. Its numbers are plain, or traced, or have a row for each run of a batch."""

    arm: Arm
    move: Move | Job
    controller: Controller
    loop: Loop
    plant: Plant
    is_idealised: bool = False
    """Whether the loop is the one that linear analysis takes.

    That has no Coulomb or Stribeck friction, losses, backlash, dead band, counts or torque limits.
    """
    joints: Changes = field(default_factory=dict)
    """The numbers of `arm` that a batch varies, by keys such as "elbow.gear.backlash"."""
    obstacles: tuple[Obstacle, ...] = ()
    """What stands around the arm. `checked` adds those of the arm's own file."""
    carried: Array | None = None
    """The inertial parameters of the parts that the tool holds, or None if the run has no parts.

    They are zeros, as before a job begins, unless this is the setup of one of the job's steps.
    """
    held_contact: Array | None = None
    """The numbers of a `HeldContact`, if this is the setup of one pose of the linear analysis."""

    @property
    def output(self) -> Command:
        """What the law sends to the drives."""
        return output_of(self.controller.law)

    @property
    def job(self) -> Job | None:
        """The job, or None if the run is one move."""
        return self.move if isinstance(self.move, Job) else None

    @property
    def moves(self) -> tuple[Move, ...]:
        """The one move, or that of each step in a cycle of the job."""
        return self.move.moves if isinstance(self.move, Job) else (self.move,)

    @property
    def surfaces(self) -> tuple[Obstacle, ...]:
        """The obstacles that push back on the tool's tip."""
        return tuple(obstacle for obstacle in self.obstacles if obstacle.contact is not None)

    @property
    def has_forces(self) -> bool:
        """Whether anything outside may push on the arm, so that the force sensor has work to do."""
        return bool(self.plant.forces or self.surfaces)

    @property
    def contact_at_the_pose(self) -> HeldContact | None:
        """The contact that the linear analysis takes. Only an idealised loop has one."""
        if self.held_contact is None or not self.is_idealised:
            return None
        return HeldContact.from_numbers(self.held_contact, len(self.arm.joint_names))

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
        return np.ceil(self.move.length * self.loop.rate - 1e-6)

    def described_arm(self) -> Arm:
        """Return the arm that the plant and the law's model both start from."""
        arm = with_joint_changes(self.arm, self.joints)
        if self.joints:
            arm = self._idealised_again(arm)
        if self.plant.armature is None:
            return arm
        return with_armature(arm, self["plant.armature"])

    def true_arm(self) -> Arm:
        """Return the arm that is simulated, with its payload and the parts that it holds."""
        mass_scale = self["plant.mass_scale"]
        arm = with_heavier_links(self._with_true_joints(), mass_scale)
        if self.joints or self.plant.joints or np.ndim(mass_scale):
            arm = self._idealised_again(arm)
        arm = self.true_payload.on(arm)
        return arm if self.carried is None else with_carried(arm, self.carried)

    @property
    def true_payload(self) -> Payload:
        return Payload(self.plant.payload, self.plant.payload_com, self.plant.payload_inertia)

    @property
    def modelled_payload(self) -> Payload | None:
        """The payload in the law's model, or None if the law identifies it."""
        controller = self.controller
        if isinstance(controller.payload, str):
            return None if controller.identifies else self.true_payload
        return Payload(controller.payload, controller.payload_com, controller.payload_inertia)

    @property
    def models_the_payload(self) -> bool:
        """Whether the law's model has the true payload from the start, and any parts too."""
        if self.carried is not None:
            return self.knows_the_load
        return signature(self.modelled_payload) == signature(self.true_payload)

    @property
    def knows_the_load(self) -> bool:
        """Whether the law is told of whatever the true arm carries."""
        return isinstance(self.controller.payload, str) and self.controller.payload == "known"

    def holding_nothing(self) -> Setup:
        """Return the setup as it is before the first step of its job."""
        return self if self.carried is None else replace(self, carried=np.zeros(PARAMETER_COUNT))

    def true_description(self) -> Description:
        """Return the description with all changes to its joints, which may have rows of values."""
        described = with_changes(description_of(self.arm), self.joints)
        return with_changes(described, self.plant.joints)

    def true_joints(self) -> tuple[Joint, ...]:
        """Return the true arm's free joints, with their motors, gears and drives.

        Each has the armature of its coordinate. Its friction is before `plant.friction_scale`.
        """
        arm = self._with_true_joints()
        pairs = zip(description_of(arm).free_joints, arm.armature.tolist(), strict=True)
        joints = [replace(joint, armature=armature) for joint, armature in pairs]
        if self.is_idealised:
            joints = [replace(joint, friction=(0.0, 0.0), stribeck=None) for joint in joints]
        if self.is_idealised and is_built_in(self.controller.law):
            joints = [replace(joint, max_torque=math.inf) for joint in joints]
        return tuple(joints)

    def _with_true_joints(self) -> Arm:
        described = with_joint_changes(self.arm, self.joints)
        arm = with_joint_changes(described, self.plant.joints, keep_counterbalance=True)
        if self.plant.armature is None:
            return arm
        return with_changed_armatures(arm, self["plant.armature"], self.plant.joints)

    def _idealised_again(self, amended: Arm) -> Arm:
        """Take out of an amended arm the friction and limits that came back with its joints."""
        if not self.is_idealised:
            return amended
        return idealised(amended, keep_limits=not is_built_in(self.controller.law))

    def model(self) -> Arm:
        """Return the law's model. If the law identifies its payload, the model has none yet."""
        arm = self.described_arm()
        if (payload := self.modelled_payload) is not None:
            arm = payload.on(arm)
        if self.carried is not None and self.knows_the_load:
            arm = with_carried(arm, self.carried)
        return arm if self.controller.armature else arm.without_armature()

    def context(self) -> Context:
        """Return what the law knows before the run."""
        model = self.holding_nothing().model()
        return Context(model, self.period, self.delay_ticks * self.period, self.move)

    def numbers(self) -> dict[str, Array]:
        """Return all that can vary from run to run of a batch, by dotted key."""
        joint_numbers = {}
        for prefix in (JOINTS, PLANT_JOINTS):
            for name, link in self.links(prefix).items():
                for path, number in declared_numbers(link).items():
                    value = value_at(link, path)
                    if number.can_vary and value is not None:
                        joint_numbers[f"{prefix}{name}.{path}"] = cast(Array, value)
        return self.section_numbers() | joint_numbers

    def declared(self) -> dict[str, Parameter]:
        """Return the parameters that this run has. A job has its parts' in place of a move's."""
        declared = {**PARAMETERS, **world_parameters(self.obstacles, self.plant.forces)}
        declared |= setting_parameters(self.controller)
        if self.job is None:
            return declared
        declared = {key: each for key, each in declared.items() if not key.startswith("move.")}
        for name in self.job.parts:
            declared |= {f"{PARTS}{name}.{key}": each for key, each in PART_PARAMETERS.items()}
        return declared

    def section_numbers(self) -> dict[str, Array]:
        """Return those `numbers` that are not a joint's."""
        fixed = self._fixed_by_planning()
        declared = self.declared()
        keys = [key for key in declared if declared[key].can_vary and not key.startswith(SETTING)]
        keys += [SETTING + name for name in setting_names(self.controller)]
        return {key: self[key] for key in keys if key not in fixed and is_numeric(self[key])}

    def parameters(self, varied: Collection[str] = ()) -> dict[str, Array]:
        """Return the numbers that a kernel takes as inputs: all but those that are switched off.

        A joint's number, a part's, an obstacle's position and those `OF_ONE_POSE` are inputs only
        if they are varied.
        """
        parameters = {
            key: value
            for key, value in self.section_numbers().items()
            if key in varied
            or not (key.startswith(PARTS) or is_position_key(key) or self.is_off(key))
        }
        others = [key for key in sorted(varied) if is_joint_key(key) or key in OF_ONE_POSE]
        return parameters | {key: self[key] for key in others}

    def declaration(self, key: str) -> Parameter | Number | None:
        """Return what a dotted key may hold, with its `hardest_at`, or None if that is unknown."""
        if not is_joint_key(key):
            return self.declared().get(key)
        found = self._link_and_path(key)
        return None if found is None else declared_numbers(found[0]).get(found[1])

    def links(self, prefix: str) -> dict[str, Link]:
        """Return each joint's link: as described, or for `PLANT_JOINTS` as it truly is."""
        if prefix == PLANT_JOINTS:
            return joint_links(self.true_description())
        return joint_links(with_changes(description_of(self.arm), self.joints))

    def _link_and_path(self, key: str) -> tuple[Link, str] | None:
        prefix = JOINTS if key.startswith(JOINTS) else PLANT_JOINTS
        links = self.links(prefix)
        found = split_key(key.removeprefix(prefix), links)
        return None if found is None else (links[found[0]], found[1])

    def is_off(self, key: str) -> bool:
        """Return whether a parameter is known to have the value at which it has no effect."""
        declared = self.declared()[key] if is_world_key(key) else PARAMETERS.get(key)
        off_at = None if declared is None else declared.off_at
        if off_at is None:
            return False
        value = np.asarray(self[key])
        return not value.dtype.hasobject and bool(np.all(value == off_at))

    def value(self, key: str) -> object:
        """Return what a dotted key holds, which is None inside a section that is not there."""
        if key.startswith(SETTING):
            return setting_value(self.controller, key)
        if key.startswith(PARTS) and self.job is not None:
            part, number = part_and_number(key)
            return getattr(self.job.parts[part], number)
        if key.startswith(OBSTACLES):
            return obstacle_value(self.obstacles, key)
        if key.startswith(FORCES):
            return force_value(self.plant.forces, key)
        if is_joint_key(key):
            link_and_path = self._link_and_path(key)
            return None if link_and_path is None else value_at(*link_and_path)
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
            if key.startswith(PARTS):
                setup = with_value_at(setup, ["move", "parts", *part_and_number(key)], value)
            elif key.startswith(OBSTACLES):
                setup = replace(setup, obstacles=with_obstacle_value(setup.obstacles, key, value))
            elif key.startswith(FORCES):
                forces = with_force_value(setup.plant.forces, key, value)
                setup = with_value_at(setup, ["plant", "forces"], forces)
            elif key.startswith(SETTING):
                path = ["controller", "settings", *path_of_setting(self.controller, key)]
                setup = with_value_at(setup, path, value)
            elif not is_joint_key(key):
                setup = with_value_at(setup, key.split(".", 2), value)
        if described := values_under(JOINTS, values):
            setup = replace(setup, joints={**self.joints, **described})
        if true := values_under(PLANT_JOINTS, values):
            joints = TrueValues({**setup.plant.joints, **true})
            setup = replace(setup, plant=replace(setup.plant, joints=joints))
        return setup

    def with_amended_arm(self) -> Setup:
        """Return the same loop, with the plain numbers of `joints` in its `arm`."""
        if not self.joints:
            return self
        return replace(self, arm=with_joint_changes(self.arm, self.joints), joints={})

    def with_shapes_only(self, parameters: Mapping[str, Array]) -> Setup:
        """Return a copy with each parameter's shape in place of its value, as a kernel's key."""
        return self.with_values({key: np.shape(value) for key, value in parameters.items()})

    def _fixed_by_planning(self) -> list[str]:
        """Return the keys of the move that can't change unless it is planned anew."""
        if isinstance(self.move, Job):  # A part with no shape meets obstacles at its centre.
            points = [name for name, part in self.move.parts.items() if part.collision is None]
            return [f"{PARTS}{name}.com" for name in points if self.obstacles]
        fixed = []
        plan = plan_of(self.move)
        if plan is not None and (plan.path is not None or plan.timing is not None):
            fixed += ["move.start", "move.target"]
        if self.move.profile in ("step", "time-optimal"):
            fixed.append("move.duration")
        return fixed
