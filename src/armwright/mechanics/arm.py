"""`Arm`: the kinematics and dynamics of one description."""

from __future__ import annotations

import copy
import functools
import logging
import math
import os
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from armwright.compiler.arrays import is_traced, traced
from armwright.compiler.linear_systems import solve_positive
from armwright.description.conversion import write_description
from armwright.description.model import Description, Inertia, tensor_of
from armwright.description.reader import locate, read_description
from armwright.description.sources import record_sources
from armwright.errors import InputError, Place, suggest
from armwright.files.input_record import InputFiles, current_inputs, records_inputs
from armwright.mechanics import friction as joint_friction
from armwright.mechanics import kinematics
from armwright.mechanics.collision import Clearance, Collider
from armwright.mechanics.evaluation import Evaluator, joint_values
from armwright.mechanics.inverse_kinematics import Solution, Solver, floats, targets
from armwright.mechanics.joint_path import JointPath, follow
from armwright.mechanics.model import Load, Model, Payloads
from armwright.parsing.entry import Entry
from armwright.type_aliases import Array

_log = logging.getLogger(__name__)


@records_inputs
def load_arm(source: str | os.PathLike[str], arguments: Mapping[str, object] | None = None) -> Arm:
    """Read an arm file, a DH table in CSV, a URDF, a xacro or an MJCF, or a bundled arm by name.

    `arguments` are a xacro file's. The arm's `warnings` are logged too.
    """
    given = {k: Entry(str(v), Place(key=f"argument {k}")) for k, v in (arguments or {}).items()}
    arm = Arm(read_description(locate(os.fspath(source), Path(), Place()), given))
    for warning in arm.warnings:
        _log.warning("%s", warning)
    return arm


def _constant(values: Any) -> Array:
    array = np.array(values, dtype=np.float64)
    array.flags.writeable = False
    return array


class Arm:
    """A fixed-base tree of revolute and prismatic joints. It never changes once made.

    Every method takes one vector with a value for each of `joint_names`, or a batch of them
    along the first axis, or traced values inside a control law. Units are SI; for a prismatic
    joint read metres for radians and newtons for torque. A limit that is not given is infinite.
    """

    def __init__(self, description: Description) -> None:
        self._description = description
        self._inputs = current_inputs()
        """The arm's files, and all that were read with them, such as a study's."""
        record_sources(description, self._inputs)
        self._model = Model(description)
        self._evaluate = Evaluator()
        self._collider = Collider(self._model.tree, self._evaluate)
        self._solvers = functools.cache(functools.partial(Solver, self._model.tree))
        self._loads: tuple[Load, ...] = ()
        self._masses: tuple[Any, ...] = ()
        joints = description.free_joints
        self.name = description.name
        self.joint_names = tuple(joint.name for joint in joints)
        self.joint_types = tuple(joint.type for joint in joints)
        self.frame_names = tuple(self._model.tree.frames)
        self.tool = description.tool
        self.warnings = description.warnings
        self.range = _constant([joint.range for joint in joints])
        self.max_torque = _constant([joint.max_torque for joint in joints])
        self.max_velocity = _constant([joint.max_velocity for joint in joints])
        self.max_acceleration = _constant([joint.max_acceleration for joint in joints])
        self.armature = _constant(self._model.armature)
        self.damping = _constant(self._model.damping)
        self.poses = {
            name: _constant([pose[joint] for joint in self.joint_names])
            for name, pose in description.poses.items()
        }

    def __repr__(self) -> str:
        return f"<Arm {self.name!r}: {', '.join(self.joint_names)}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Arm:
        return self

    def __copy__(self) -> Arm:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        """Kernels stay behind: another process compiles its own."""
        names = ("_loads", "_masses", "armature", "_inputs")
        changed = {name: vars(self)[name] for name in names}
        return type(self), (self._description,), changed

    def pose(self, q: ArrayLike, frame: str | None = None) -> Array:
        """X_WF, the 4x4 pose of a frame in the world. The default frame is the tool."""
        tree = self._model.tree
        where = tree.frame(frame)
        return self._evaluate(
            ("pose", where), lambda _, q: kinematics.pose(tree, q, where), (), self._values("q", q)
        )

    def jacobian(
        self, q: ArrayLike, frame: str | None = None, expressed_in: str = "world"
    ) -> Array:
        """6 x n: the velocity of the frame's origin, then its angular velocity.

        Both are in the world's axes, or with `expressed_in="tool"` in the frame's own.
        """
        if expressed_in not in ("world", "tool"):
            raise InputError(
                f"expressed_in is {expressed_in!r}", suggest(str(expressed_in), ("world", "tool"))
            )
        tree, own = self._model.tree, expressed_in == "tool"
        where = tree.frame(frame)
        return self._evaluate(
            ("jacobian", where, own),
            lambda _, q: kinematics.jacobian(tree, q, where, in_frame=own),
            (),
            self._values("q", q),
        )

    def mass_matrix(self, q: ArrayLike) -> Array:
        """n x n, armature included."""
        return self._dynamics("mass", self._mass_matrix, q=q)

    def gravity_torque(self, q: ArrayLike) -> Array:
        """The torque that holds the arm still, against gravity and any joint springs."""
        rest = traced([0.0] * len(self.joint_names))
        return self._dynamics(
            "gravity", lambda payloads, q: self._model.rigid_torque(payloads, q, rest, rest), q=q
        )

    def friction_torque(self, qd: ArrayLike) -> Array:
        """Viscous and Coulomb friction: damping * qd + friction * tanh(qd / 0.01)."""
        return self._evaluate(
            "friction", lambda _, qd: self._friction(qd), (), self._values("qd", qd)
        )

    def inverse_dynamics(
        self, q: ArrayLike, qd: ArrayLike, qdd: ArrayLike, friction: bool = True
    ) -> Array:
        """The torque that gives the acceleration qdd, with or without `friction_torque`."""

        def torque(payloads: Payloads, q: Array, qd: Array, qdd: Array) -> Array:
            rigid = self._model.rigid_torque(payloads, q, qd, qdd) + self.armature * qdd
            return rigid + self._friction(qd) if friction else rigid

        return self._dynamics(("inverse", bool(friction)), torque, q=q, qd=qd, qdd=qdd)

    def forward_dynamics(
        self, q: ArrayLike, qd: ArrayLike, tau: ArrayLike, friction: bool = True
    ) -> Array:
        """The acceleration under the torque tau, which is not clipped."""

        def acceleration(payloads: Payloads, q: Array, qd: Array, tau: Array) -> Array:
            net = tau - self._model.rigid_torque(payloads, q, qd, 0 * qd)
            net = net - self._friction(qd) if friction else net
            return solve_positive(self._mass_matrix(payloads, q), net)

        return self._dynamics(("forward", bool(friction)), acceleration, q=q, qd=qd, tau=tau)

    def inverse_kinematics(
        self,
        pose: ArrayLike,
        frame: str | None = None,
        guess: ArrayLike | None = None,
        *,
        position_tolerance: float = 1e-6,
        orientation_tolerance: float = 1e-6,
    ) -> Solution:
        """Joint values that put a frame at a 4x4 pose, or at a position of 3 numbers.

        Only the joints between the base and the frame move from `guess`, whose default is the
        middle of each range. Of the answers that it finds, it gives the nearest to a given guess.
        """
        target, with_rotation, is_batch = targets(pose)
        solver = self._solvers(frame, with_rotation)
        solve = solver.many if is_batch else solver.one
        return solve(target, guess, (position_tolerance, orientation_tolerance))

    def inverse_kinematics_path(
        self,
        t: ArrayLike,
        poses: ArrayLike,
        frame: str | None = None,
        guess: ArrayLike | None = None,
        *,
        velocities: ArrayLike | None = None,
        accelerations: ArrayLike | None = None,
    ) -> JointPath:
        """Follow poses or positions through the times t, on the branch that `guess` starts.

        Joint velocities and accelerations come from a quintic spline through the answers. They
        are exact where the frame's own are given, as rows like the Jacobian's. Raises
        `PathError` with the time at which the path can be followed no further.
        """
        target, with_rotation, is_batch = targets(poses)
        return follow(
            self._solvers(frame, with_rotation),
            lambda q: self.jacobian(q, frame),
            floats(t).copy(),
            target if is_batch else target[None],
            *(guess, velocities, accelerations),
        )

    def clearance(self, q: ArrayLike) -> Clearance:
        """The least distance between the arm's own links. It can't be traced."""
        return self._collider.clearance(np.asarray(self._values("q", q), dtype=np.float64))

    def save(self, path: str | os.PathLike[str]) -> list[str]:
        """Write URDF (.urdf) or MJCF (.xml). Gives a warning for each thing that is lost."""
        lost = write_description(self._description, Path(path), self._inputs)
        if self._loads or (self.armature != self._model.armature).any():
            lost.append("the arm is written as it was loaded, with its armature and no payload")
        return lost

    def with_payload(
        self,
        mass: float,
        com: ArrayLike = (0.0, 0.0, 0.0),
        inertia: ArrayLike | None = None,
        frame: str | None = None,
    ) -> Arm:
        """A new arm that carries this too: a point mass at the tool, unless told more.

        `com` is in the frame. `inertia` is about the centre of mass, in the frame's axes:
        3 x 3, or xx yy zz and optionally xy xz yz. Only the mass may be a traced value.
        """
        if not is_traced(mass) and not 0 <= _numbers("mass", mass, ()) < math.inf:
            raise InputError(f"the payload's mass is {mass}", "Give zero or more kilograms.")
        where, centre = self._model.tree.frame(frame), _numbers("com", com, (3,))
        parts = [(Inertia(1.0, centre), mass)]
        if inertia is not None:
            tensor = _numbers("inertia", inertia, (3,), (6,), (3, 3))
            tensor = tensor if tensor.ndim == 2 else tensor_of(tensor.tolist())
            if not np.allclose(tensor, tensor.T) or np.linalg.eigvalsh(tensor)[0] < -1e-12:
                raise InputError(
                    "no body has the payload's inertia",
                    "Give a symmetric one with no negative moment.",
                )
            parts.append((Inertia(0.0, centre, tensor), 1.0))
        arm = copy.copy(self)
        arm._loads += tuple(Load(where, tuple(part.moments().flat)) for part, _ in parts)
        arm._masses += tuple(weight for _, weight in parts)
        return arm

    def without_armature(self) -> Arm:
        """A new arm whose rotors have no inertia."""
        return with_armature(self, np.zeros(len(self.joint_names)))

    def _values(self, name: str, value: ArrayLike) -> Array:
        return joint_values(name, value, self.joint_names)

    def _mass_matrix(self, payloads: Payloads, q: Array) -> Array:
        return self._model.mass_matrix(payloads, self.armature, q)

    def _friction(self, qd: Array) -> Array:
        return self.damping * qd + traced(joint_friction.coulomb(self._model.tree, qd))

    def _dynamics(self, key: Hashable, function: Callable[..., Array], **vectors: Any) -> Array:
        require_dynamics(self)
        if self.armature.dtype.hasobject:
            vectors = {name: traced(self._values(name, v)) for name, v in vectors.items()}
        return self._evaluate(
            (key, self._loads, self.armature.tobytes()),
            lambda masses, *args: function(list(zip(self._loads, masses, strict=True)), *args),
            self._masses,
            *(self._values(name, value) for name, value in vectors.items()),
        )


def require_dynamics(arm: Arm) -> None:
    """Refuse an arm that has kinematics only, naming the link at fault."""
    if obstacle := arm._model.obstacle:
        place, problem, fix = obstacle
        raise place.error(problem, fix)


def with_armature(arm: Arm, armature: Array) -> Arm:
    changed = copy.copy(arm)
    changed.armature = traced(armature) if is_traced(armature) else _constant(armature)
    return changed


def _numbers(name: str, value: Any, *shapes: tuple[int, ...]) -> Array:
    try:
        array = np.asarray(value, dtype=np.float64)
    except ValueError:
        array = np.array(math.nan)
    if array.shape not in shapes or not np.isfinite(array).all():
        wanted = " or ".join("x".join(map(str, shape)) or "one" for shape in shapes)
        raise InputError(
            f"the payload's {name} is {value!r}", f"Give {wanted} finite number(s), in SI."
        )
    return array


def inputs_of(arm: Arm) -> InputFiles:
    """Return the files that an arm was read from."""
    return arm._inputs  # noqa: SLF001
