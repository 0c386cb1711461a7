"""`Arm`: the kinematics and dynamics of one description."""

from __future__ import annotations

import copy
import logging
import math
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from armwright.compiler.arrays import is_traced, traced
from armwright.compiler.linear_systems import solve_positive
from armwright.description.conversion import write_description
from armwright.description.model import Description, Inertia, tensor_of
from armwright.description.reader import locate, read_description
from armwright.description.sources import record_sources
from armwright.description.torque_limits import torque_limit
from armwright.errors import InputError, Place, suggest
from armwright.files.input_record import InputFiles, current_inputs, records_inputs
from armwright.mechanics import kinematics
from armwright.mechanics.collision import Clearance
from armwright.mechanics.evaluation import joint_values
from armwright.mechanics.friction import coulomb
from armwright.mechanics.inverse_kinematics import Solution, read_targets
from armwright.mechanics.joint_path import JointPath
from armwright.mechanics.model import ArmModel
from armwright.mechanics.multibody import Load, Payloads
from armwright.mechanics.named_poses import with_solved_poses
from armwright.parsing.entry import Entry
from armwright.type_aliases import Array, FilePath, Scalar

_log = logging.getLogger(__name__)


@records_inputs
def load_arm(source: FilePath, arguments: Mapping[str, object] | None = None) -> Arm:
    """Read an arm from a file, or take a bundled arm by its name.

    Anything doubtful in the description is logged, and is kept in the arm's `warnings`.

    Args:
        source: The path of an arm file (YAML), a DH table (CSV), a URDF, a xacro or an MJCF.
            Or the name of a bundled arm, such as "two-link".
        arguments: The values of a xacro file's arguments, by name.

    Returns:
        The arm.

    Raises:
        InputError: The file is missing or wrong. The message says where, and how to fix it.

    Example:
        >>> import armwright as aw
        >>> aw.load_arm("two-link").joint_names
        ('shoulder', 'elbow')
    """
    entries = {
        name: Entry(str(value), Place(key=f"argument {name}"))
        for name, value in (arguments or {}).items()
    }
    path = locate(os.fspath(source), Path(), Place())
    arm = Arm(read_description(path, entries))
    for warning in arm.warnings:
        _log.warning("%s", warning)
    return arm


class _PickledState(NamedTuple):
    """What an arm has beyond its description."""

    load_frames: list[str | None]
    """The name of each load's frame, since the copy has frames of its own."""
    loads_without_frames: list[Load]
    masses: tuple[Scalar, ...]
    armature: Array
    inputs: InputFiles


class Arm:
    """A fixed-base tree of n revolute and prismatic joints. Make one with `load_arm`.

    An arm never changes: `with_payload` and `without_armature` give a new one. Its motion obeys

        M(q) qdd + C(q, qd) qd + G(q) + F(qd) = tau

    A joint vector has shape (n,), in the order of `joint_names`. Where a method takes one, it
    also takes a batch of shape (rows, n), and its result then has the same first axis. Inside a
    control law it takes traced values too. Each method is compiled when it is first called.

    Units are SI. For a prismatic joint, read metres for radians and newtons for newton metres.
    A limit that the description does not give is infinite.

    Args:
        description: The arm's links and joints, as `load_arm` reads them.

    Attributes:
        name: The arm's name.
        joint_names: The names of the n joints. A joint that follows another is not among them.
        joint_types: "revolute" or "prismatic", for each joint.
        frame_names: The frames whose pose can be asked for.
        tool: The name of the frame that methods use unless they are given another.
        warnings: What is doubtful in the description, as sentences.
        range: Each joint's lowest and highest position in rad, of shape (n, 2).
        max_torque: Each joint's limit in N m, of shape (n,).
        max_velocity: Each joint's limit in rad/s, of shape (n,).
        max_acceleration: Each joint's limit in rad/s², of shape (n,).
        armature: The inertia of each rotor reflected to its joint, in kg m², of shape (n,).
        damping: Each joint's viscous friction in N m s/rad, of shape (n,).
        poses: The joint vectors that the description names, by name.

    Example:
        >>> import armwright as aw
        >>> arm = aw.load_arm("two-link")
        >>> arm.pose([0.3, 0.8])[:3, 3].round(3)  # Where the tool is, in m.
        array([0.518, 0.386, 0.   ])
        >>> arm.gravity_torque([[0.0, 0.0], [0.3, 0.8]]).round(2)  # A batch of two poses.
        array([[16.68,  2.94],
               [14.46,  1.33]])
    """

    def __init__(self, description: Description) -> None:
        inputs = current_inputs()
        record_sources(description, inputs)
        description = with_solved_poses(description, inputs)
        self._model = ArmModel.of_description(description, inputs)
        joints = description.free_joints
        self.name = description.name
        self.joint_names = tuple(joint.name for joint in joints)
        self.joint_types = tuple(joint.type for joint in joints)
        self.frame_names = tuple(self._model.tree.frames)
        self.tool = description.tool
        self.warnings = description.warnings
        self.range = _read_only([joint.range for joint in joints])
        self.max_torque = _read_only([torque_limit(joint) for joint in joints])
        self.max_velocity = _read_only([joint.max_velocity for joint in joints])
        self.max_acceleration = _read_only([joint.max_acceleration for joint in joints])
        self.armature = _read_only(self._model.multibody.armature)
        self.damping = _read_only(self._model.multibody.damping)
        self.poses = {
            name: _read_only([pose[joint] for joint in self.joint_names])
            for name, pose in description.poses.items()
        }

    def __repr__(self) -> str:
        return f"<Arm {self.name!r}: {', '.join(self.joint_names)}>"

    def __deepcopy__(self, memo: dict[int, object]) -> Arm:
        return self

    def __copy__(self) -> Arm:
        duplicate = object.__new__(type(self))
        vars(duplicate).update(vars(self))
        return duplicate

    def __reduce__(self) -> tuple[type[Arm], tuple[Description], _PickledState]:
        """Leave the kernels behind, since another process compiles its own."""
        model = self._model
        names = {frame: name for name, frame in model.tree.frames.items()}
        state = _PickledState(
            load_frames=[names[load.frame] if load.frame else None for load in model.loads],
            loads_without_frames=[replace(load, frame=None) for load in model.loads],
            masses=model.masses,
            armature=self.armature,
            inputs=model.inputs,
        )
        return type(self), (model.tree.description,), state

    def __setstate__(self, state: _PickledState) -> None:
        tree = self._model.tree
        frames = [None if name is None else tree.frames[name] for name in state.load_frames]
        pairs = zip(state.loads_without_frames, frames, strict=True)
        loads = tuple(replace(load, frame=frame) for load, frame in pairs)
        self._model = self._model._replace(loads=loads, masses=state.masses, inputs=state.inputs)
        self.armature = state.armature

    def pose(self, q: ArrayLike, frame: str | None = None) -> Array:
        """Return the pose of a frame in the world (forward kinematics).

        Args:
            q: Joint positions in rad, of shape (n,) or (rows, n).
            frame: One of `frame_names`, or the name of the joint that moves it. The default is
                the tool.

        Returns:
            X_WF, a homogeneous transform of shape (4, 4) or (rows, 4, 4), with lengths in m.

        Raises:
            InputError: `q` has the wrong shape, or the arm has no such frame.

        Example:
            >>> import armwright as aw
            >>> X_WL = aw.load_arm("two-link").pose([0.3, 0.8], frame="link1")
            >>> X_WL[:3, 3].round(3)  # The far end of the first link.
            array([0.382, 0.118, 0.   ])
        """
        model = self._model
        tree = model.multibody.tree
        located = tree.frame(frame)
        return model.evaluate(
            ("pose", located),
            lambda _, q: kinematics.pose(tree, q, located),
            (),
            joint_values("q", q, self.joint_names),
        )

    def jacobian(
        self, q: ArrayLike, frame: str | None = None, expressed_in: str = "world"
    ) -> Array:
        """Return the geometric Jacobian of a frame, which turns qd into the frame's twist.

        Args:
            q: Joint positions in rad, of shape (n,) or (rows, n).
            frame: The frame's name, as for `pose`. The default is the tool.
            expressed_in: "world" for the world's axes, or "tool" for the frame's own.

        Returns:
            An array of shape (6, n) or (rows, 6, n). The first three of the six rows give the
            velocity of the frame's origin, and the last three give its angular velocity.

        Raises:
            InputError: `q` has the wrong shape, or `frame` or `expressed_in` is unknown.

        Example:
            >>> import armwright as aw
            >>> twist = aw.load_arm("two-link").jacobian([0.3, 0.8]) @ [1.0, 0.0]
            >>> twist[:3].round(3)  # The tool's velocity in m/s, as the shoulder turns.
            array([-0.386,  0.518,  0.   ])
        """
        if expressed_in not in ("world", "tool"):
            raise InputError(
                f"expressed_in is {expressed_in!r}", suggest(str(expressed_in), ("world", "tool"))
            )
        located = self._model.multibody.tree.frame(frame)
        q = joint_values("q", q, self.joint_names)
        return self._model.jacobian(located, q, in_own_axes=expressed_in == "tool")

    def mass_matrix(self, q: ArrayLike) -> Array:
        """Return M(q), with the armature on its diagonal.

        Args:
            q: Joint positions in rad, of shape (n,) or (rows, n).

        Returns:
            The mass matrix in kg m², of shape (n, n) or (rows, n, n).

        Raises:
            InputError: `q` has the wrong shape, or the description lacks masses.

        Example:
            >>> import armwright as aw
            >>> aw.load_arm("two-link").mass_matrix([0.3, 0.8]).round(3)
            array([[0.707, 0.144],
                   [0.144, 0.06 ]])
        """
        return self._dynamics("mass", self._mass_matrix, q=q)

    def gravity_torque(self, q: ArrayLike) -> Array:
        """Return G(q), the torque that holds the arm still against gravity and joint springs.

        Args:
            q: Joint positions in rad, of shape (n,) or (rows, n).

        Returns:
            The torque in N m, in the shape of `q`.

        Raises:
            InputError: `q` has the wrong shape, or the description lacks masses.

        Example:
            >>> import armwright as aw
            >>> aw.load_arm("two-link").gravity_torque([0.3, 0.8]).round(2)
            array([14.46,  1.33])
        """
        still = traced([0.0] * len(self.joint_names))

        def torque(payloads: Payloads, q: Array) -> Array:
            return self._model.multibody.rigid_torque(payloads, q, still, still)

        return self._dynamics("gravity", torque, q=q)

    def friction_torque(self, qd: ArrayLike) -> Array:
        """Return F(qd) = damping qd + friction tanh(qd / 0.01), the viscous and Coulomb friction.

        At a joint with Stribeck friction, the level is friction + extra exp(-(qd / speed)²).

        Args:
            qd: Joint velocities in rad/s, of shape (n,) or (rows, n).

        Returns:
            The torque that overcomes the friction, in N m, in the shape of `qd`.

        Raises:
            InputError: `qd` has the wrong shape.

        Example:
            >>> import armwright as aw
            >>> aw.load_arm("two-link").friction_torque([1.0, -1.0]).round(2)
            array([ 1.5, -0.6])
        """
        qd = joint_values("qd", qd, self.joint_names)
        if self._model.multibody.is_traced:
            qd = traced(qd)
        return self._model.evaluate("friction", lambda _, qd: self._friction(qd), (), qd)

    def inverse_dynamics(
        self, q: ArrayLike, qd: ArrayLike, qdd: ArrayLike, friction: bool = True
    ) -> Array:
        """Return the torque that gives an acceleration: M(q) qdd + C(q, qd) qd + G(q) + F(qd).

        A single vector may be mixed with batches, and is then broadcast to every row.

        Args:
            q: Joint positions in rad, of shape (n,) or (rows, n).
            qd: Joint velocities in rad/s, of shape (n,) or (rows, n).
            qdd: Joint accelerations in rad/s², of shape (n,) or (rows, n).
            friction: Whether to include F, which is `friction_torque`.

        Returns:
            The torque in N m, of shape (n,) or (rows, n).

        Raises:
            InputError: An argument has the wrong shape, or the description lacks masses.

        Example:
            >>> import armwright as aw
            >>> arm = aw.load_arm("two-link")
            >>> arm.inverse_dynamics(q=[0.3, 0.8], qd=[1.0, -0.5], qdd=[0.0, 2.0]).round(2)
            array([16.31,  1.04])
        """

        def torque(payloads: Payloads, q: Array, qd: Array, qdd: Array) -> Array:
            rigid = self._model.multibody.rigid_torque(payloads, q, qd, qdd) + self.armature * qdd
            return rigid + self._friction(qd) if friction else rigid

        return self._dynamics(("inverse", bool(friction)), torque, q=q, qd=qd, qdd=qdd)

    def forward_dynamics(
        self, q: ArrayLike, qd: ArrayLike, tau: ArrayLike, friction: bool = True
    ) -> Array:
        """Return the acceleration that a torque gives. It is the inverse of `inverse_dynamics`.

        Args:
            q: Joint positions in rad, of shape (n,) or (rows, n).
            qd: Joint velocities in rad/s, of shape (n,) or (rows, n).
            tau: Joint torques in N m, of shape (n,) or (rows, n). They are not clipped.
            friction: Whether `friction_torque` acts.

        Returns:
            The acceleration in rad/s², of shape (n,) or (rows, n).

        Raises:
            InputError: An argument has the wrong shape, or the description lacks masses.

        Example:
            >>> import armwright as aw
            >>> arm = aw.load_arm("two-link")
            >>> arm.forward_dynamics(q=[0.3, 0.8], qd=[0, 0], tau=[0, 0]).round(2)  # It falls.
            array([-30.98,  51.89])
        """

        def acceleration(payloads: Payloads, q: Array, qd: Array, tau: Array) -> Array:
            net = tau - self._model.multibody.rigid_torque(payloads, q, qd, 0 * qd)
            if friction:
                net = net - self._friction(qd)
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
        """Find joint positions, within their ranges, that put a frame at a pose or a position.

        A target that is out of reach is not an error: look at the result's `solved`. This
        method can't be traced.

        Args:
            pose: A 4x4 pose in the world, or a position of 3 numbers, in m. Or a batch of
                either along a first axis.
            frame: The frame's name, as for `pose`. The default is the tool.
            guess: Joint positions in rad, of shape (n,), or (rows, n) for a batch. Of the answers
                that are found, the nearest to it is given. Only the joints between the base and
                the frame move from it. Without it, the search starts in the middle of each range.
            position_tolerance: How far the frame may be from the target, in m.
            orientation_tolerance: How far it may be turned from the target, in rad.

        Returns:
            The joint positions, with their errors and whether they reach the target.

        Raises:
            InputError: The target is not a pose or a position, or no joint moves the frame.

        Example:
            >>> import armwright as aw
            >>> arm = aw.load_arm("two-link")
            >>> position = arm.pose([0.3, 0.8])[:3, 3]
            >>> solution = arm.inverse_kinematics(position, guess=[0.0, 1.0])
            >>> solution.solved, solution.q.round(3)
            (True, array([0.3, 0.8]))
        """
        target, has_rotation, is_batch = read_targets(pose)
        solver = self._model.solver_for(frame, has_rotation)
        solve = solver.solve_batch if is_batch else solver.solve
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
        """Follow a path of poses or positions, and stay on one branch of the inverse kinematics.

        The joints' velocities and accelerations come from a quintic spline through their
        positions. They are exact where the frame's own are given.

        Args:
            t: Two or more rising times in s, of shape (rows,).
            poses: Poses of shape (rows, 4, 4), or positions of shape (rows, 3), in m.
            frame: The frame's name, as for `pose`. The default is the tool.
            guess: Joint positions in rad, of shape (n,), near those at the first time. They
                choose the branch, such as elbow up or elbow down.
            velocities: The frame's velocities in the world, ordered like the Jacobian's rows. The
                shape is (rows, 6) for poses, and (rows, 3) for positions.
            accelerations: The frame's accelerations, in the same shape.

        Returns:
            The joints' positions, velocities and accelerations at each time.

        Raises:
            PathError: The path leaves the workspace or a joint's range, or meets a singularity.
                The error's `time` says when.
            InputError: An argument has the wrong shape, or the times do not rise.

        Example:
            >>> import numpy as np
            >>> import armwright as aw
            >>> arm = aw.load_arm("two-link")
            >>> ends = arm.pose([[0.3, 0.8], [0.5, 1.2]])[:, :3, 3]
            >>> line = np.linspace(*ends, 11)
            >>> path = arm.inverse_kinematics_path(np.linspace(0, 1, 11), line, guess=[0.3, 0.8])
            >>> path.q[-1].round(3)
            array([0.5, 1.2])
        """
        return self._model.follow_path(
            t, poses, frame, guess=guess, velocities=velocities, accelerations=accelerations
        )

    def clearance(self, q: ArrayLike) -> Clearance:
        """Find the least distance between the arm's own links. This method can't be traced.

        Neighbouring links are left out, since they touch. A mesh counts as its convex hull.

        Args:
            q: Joint positions in rad, of shape (n,) or (rows, n).

        Returns:
            The distance in m and the two links, or the reason why nothing could be checked.

        Raises:
            InputError: `q` has the wrong shape.

        Example:
            >>> import armwright as aw
            >>> clearance = aw.load_arm("seven-axis").clearance([0.3] * 7)
            >>> clearance.is_clear, round(clearance.distance, 3), clearance.links
            (True, 0.155, ('link4', 'link7'))
        """
        q = np.asarray(joint_values("q", q, self.joint_names), dtype=np.float64)
        return self._model.collider.clearance(q)

    def save(self, path: FilePath) -> list[str]:
        """Write the arm, as it was loaded, in another format.

        Args:
            path: The file to write: URDF if it ends in .urdf, and MJCF if it ends in .xml.

        Returns:
            A warning for each thing that the file does not hold.

        Raises:
            InputError: The format is unknown, or the path is one of the arm's own files.

        Example:
            >>> import armwright as aw
            >>> warnings = aw.load_arm("two-link").save("arm.urdf")
            >>> aw.load_arm("arm.urdf").joint_names
            ('shoulder', 'elbow')
        """
        model = self._model
        lost = write_description(model.tree.description, Path(path), model.inputs)
        if model.loads or (self.armature != model.multibody.armature).any():
            lost.append("the arm is written as it was loaded, with its armature and no payload")
        return lost

    def with_payload(
        self,
        mass: Scalar,
        com: ArrayLike = (0.0, 0.0, 0.0),
        inertia: ArrayLike | None = None,
        frame: str | None = None,
    ) -> Arm:
        """Return a new arm that carries one more payload, by default a point mass at the tool.

        Args:
            mass: The payload's mass in kg. Of these arguments, only this may be a traced value.
            com: Its centre of mass in the frame, in m, of shape (3,).
            inertia: Its inertia about the centre of mass, in the frame's axes, in kg m². Give a
                3x3 matrix, or xx, yy, zz and optionally xy, xz, yz.
            frame: The frame that carries it, as for `pose`. The default is the tool.

        Returns:
            The arm with this payload, and with any that it had before.

        Raises:
            InputError: The mass is negative, or no body could have the inertia.

        Example:
            >>> import armwright as aw
            >>> arm = aw.load_arm("two-link")
            >>> q = [0.3, 0.8]
            >>> (arm.with_payload(1.0).gravity_torque(q) - arm.gravity_torque(q)).round(2)
            array([5.08, 1.33])
        """
        if not is_traced(mass) and not 0 <= _payload_numbers("mass", mass, ()) < math.inf:
            raise InputError(f"the payload's mass is {mass}", "Give zero or more kilograms.")
        model = self._model
        carrier = model.tree.frame(frame)
        centre = _payload_numbers("com", com, (3,))
        loads = [*model.loads, Load(carrier, tuple(Inertia(1.0, centre).moments().flat))]
        masses = [*model.masses, mass]
        # This is a separate load, since the inertia does not scale with the mass.
        if inertia is not None:
            massless = Inertia(0.0, centre, _payload_tensor(inertia))
            loads.append(Load(carrier, tuple(massless.moments().flat)))
            masses.append(1.0)
        return with_model(self, model._replace(loads=tuple(loads), masses=tuple(masses)))

    def without_armature(self) -> Arm:
        """Return a new arm whose rotors have no inertia.

        Returns:
            The same arm, with an `armature` of zero.

        Example:
            >>> import armwright as aw
            >>> aw.load_arm("two-link").without_armature().armature
            array([0., 0.])
        """
        return with_armature(self, np.zeros(len(self.joint_names)))

    def _mass_matrix(self, payloads: Payloads, q: Array) -> Array:
        return self._model.multibody.mass_matrix(payloads, self.armature, q)

    def _friction(self, qd: Array) -> Array:
        return self.damping * qd + traced(coulomb(self._model.multibody.tree, qd))

    def _dynamics(
        self, key: Hashable, function: Callable[..., Array], **arguments: ArrayLike
    ) -> Array:
        """Evaluate `function(payloads, *arguments)`, with the masses as inputs of the kernel."""
        model = self._model
        if defect := model.multibody.defect:
            raise defect.error()
        names = self.joint_names
        if self.armature.dtype.hasobject or model.multibody.is_traced:  # So is the result, then.
            arguments = {
                name: traced(joint_values(name, value, names)) for name, value in arguments.items()
            }
        vectors = [joint_values(name, value, names) for name, value in arguments.items()]
        return model.evaluate(
            (key, model.loads, self.armature.tobytes()),
            lambda masses, *rows: function(list(zip(model.loads, masses, strict=True)), *rows),
            model.masses,
            *vectors,
        )


def model_of(arm: Arm) -> ArmModel:
    """Return an arm's internals, which the other packages need and users do not."""
    return arm._model  # noqa: SLF001


def set_model(arm: Arm, model: ArmModel) -> None:
    """Replace an arm's internals in place. No arm that a user holds may be changed so."""
    arm._model = model  # noqa: SLF001


def with_model(arm: Arm, model: ArmModel) -> Arm:
    """Return a copy of an arm that has other internals."""
    changed = copy.copy(arm)
    set_model(changed, model)
    return changed


def with_armature(arm: Arm, armature: Array) -> Arm:
    """Return a copy of an arm that has another armature, which may be traced."""
    changed = copy.copy(arm)
    changed.armature = _traced_or_read_only(armature)
    return changed


def set_joint_values(arm: Arm) -> None:
    """Take a new copy's limits and damping from its description, whose numbers may be traced."""
    multibody = model_of(arm).multibody
    joints = multibody.tree.description.free_joints
    arm.range = _read_only([joint.range for joint in joints])
    arm.max_torque = _traced_or_read_only([torque_limit(joint) for joint in joints])
    arm.max_velocity = _read_only([joint.max_velocity for joint in joints])
    arm.max_acceleration = _read_only([joint.max_acceleration for joint in joints])
    arm.damping = _traced_or_read_only(multibody.damping)


def description_of(arm: Arm) -> Description:
    """Return the description that an arm was made from."""
    return model_of(arm).multibody.tree.description


def inputs_of(arm: Arm) -> InputFiles:
    """Return the files that an arm was read from."""
    return model_of(arm).inputs


def require_dynamics(arm: Arm) -> None:
    """Refuse an arm that has kinematics only, and name the link at fault."""
    if defect := model_of(arm).multibody.defect:
        raise defect.error()


def _read_only(values: ArrayLike | Sequence[Scalar]) -> Array:
    array = np.array(values, dtype=np.float64)
    array.flags.writeable = False
    return array


def _traced_or_read_only(values: ArrayLike | Sequence[Scalar]) -> Array:
    return traced(values) if is_traced(values) else _read_only(values)


def _payload_tensor(inertia: ArrayLike) -> Array:
    """Return a payload's inertia as a 3x3 matrix, or refuse it."""
    tensor = _payload_numbers("inertia", inertia, (3,), (6,), (3, 3))
    if tensor.ndim == 1:
        tensor = tensor_of(tensor.tolist())
    if not np.allclose(tensor, tensor.T) or np.linalg.eigvalsh(tensor)[0] < -1e-12:
        raise InputError(
            "no body has the payload's inertia", "Give a symmetric one with no negative moment."
        )
    return tensor


def _payload_numbers(name: str, value: ArrayLike, *shapes: tuple[int, ...]) -> Array:
    """Return an argument of `with_payload` as a finite array of one of the shapes, or refuse it."""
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
