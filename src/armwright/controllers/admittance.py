"""Admittance control: the measured force moves the setpoint of position-driven joints."""

from __future__ import annotations

from typing import ClassVar, NamedTuple

import numpy as np

from armwright.controllers import task_space
from armwright.controllers.interface import Context, Measured
from armwright.controllers.settings import PerAxis
from armwright.mechanics.arm import model_of
from armwright.mechanics.chain import Chain
from armwright.motion import Reference
from armwright.parsing import units
from armwright.type_aliases import Array, Scalar

_JOINTS_FOR_A_POSE = 6
_SINGULAR_SHARE = 0.01  # Of the arm's reach. It damps the steps of the inverse kinematics.
_RETURN_RATE = 5.0  # At which a redundant arm's spare motion returns to its reference, in 1/s.


class Yield(NamedTuple):
    """How far the tool has given way, how fast it does so, and how far that moves each joint."""

    offset: Array
    velocity: Array
    joint_offset: Array


class Admittance:
    """M x'' + D x' + K x = F + press, and the tool's setpoint is its reference plus x.

    Here F is the force in `measured.wrench`, and M, D and K are diagonal in the world's axes. While
    a step presses, the spring is taken out along the direction of `press`, so the tool advances
    until the surface pushes back as hard. The equation takes one backward Euler step a tick.

    Inverse kinematics turns x into a command for each joint, by one damped Newton step a tick. The
    tool keeps its reference's orientation if six joints or more move it. It yields to no torque.

    The law assumes that every joint has a drive that takes positions, as `Setpoint` does. The
    drives' lag and the loop's delay limit the stiffness of the surfaces that it can touch.

    Args:
        context: The law's model of the arm, and the move. A simulation supplies it.
        mass: M in kg, one value or three.
        damping: D in N s/m, one value or three.
        stiffness: K in N/m, one value or three. With zero, the tool stays where it is pushed to.

    Attributes:
        SETTINGS: What each setting may be.
        output: What it commands, which is "position".

    Example:
        >>> import pathlib
        >>> import armwright as aw
        >>> _ = pathlib.Path("arm.yaml").write_text('''
        ... version: 1
        ... from: two-link
        ... joints:
        ...   - {name: shoulder, drive: {type: servo, stiffness: 20000, damping: 300}}
        ...   - {name: elbow, drive: {type: servo, stiffness: 10000, damping: 60}}
        ... ''')
        >>> move = aw.Move([0.3, 1.2], [0.3, 1.2], duration=0.1, settle=1.5)
        >>> law = aw.Controller(aw.Admittance, {"mass": 5, "damping": 200, "stiffness": 1000})
        >>> plant = aw.Plant(forces=[aw.ExternalForce([-10.0, 0.0, 0.0])])
        >>> run = aw.simulate(aw.load_arm("arm.yaml"), move, law, plant=plant)
        >>> float(run.metrics["tool_final_error"].round(3))
        0.01
    """

    SETTINGS: ClassVar = {
        "mass": PerAxis(units.MASS, "5 kg", may_be_zero=False),
        "damping": PerAxis(units.DAMPING, "500 N s/m", may_be_zero=False),
        "stiffness": PerAxis(units.STIFFNESS, "1000 N/m"),
    }
    output: ClassVar[str] = "position"

    def __init__(
        self, context: Context, mass: Scalar, damping: Scalar, stiffness: Scalar = 0.0
    ) -> None:
        self.arm = context.arm
        self.period = context.period
        self.mass = task_space.on_each_axis(mass)
        self.damping = task_space.on_each_axis(damping)
        self.stiffness = task_space.on_each_axis(stiffness)
        tree = model_of(context.arm).tree
        chain = Chain(tree, tree.frame(None), has_rotation=True)
        self._keeps_orientation = len(chain.coordinates) >= _JOINTS_FOR_A_POSE

    def initial_state(self, measured: Measured) -> Yield:
        """Return the state in which the tool has not given way.

        Args:
            measured: The first measurement.
        """
        return Yield(np.zeros(3), np.zeros(3), np.zeros(len(measured.q)))

    def step(self, state: Yield, measured: Measured, reference: Reference) -> tuple[Array, Yield]:
        """Compute one tick's command.

        Args:
            state: What `initial_state` or the last `step` returned.
            measured: What the sensors give at this tick.
            reference: What the move asks for at this tick.

        Returns:
            The joints' setpoints in rad or m, of shape (n,), and the next state.
        """
        h = self.period
        across = np.eye(3) - task_space.projection_onto(reference.press)
        spring = across @ np.diag(self.stiffness) @ across
        force = measured.wrench[:3] + reference.press - spring @ state.offset
        inertia = np.diag(self.mass + h * self.damping) + h * h * spring
        velocity = task_space.solve(inertia, self.mass * state.velocity + h * force)
        offset = state.offset + h * velocity
        joint_offset = self._joint_offset(reference.q, offset, state.joint_offset)
        return reference.q + joint_offset, Yield(offset, velocity, joint_offset)

    def _joint_offset(self, q: Array, offset: Array, last: Array) -> Array:
        """Return the change of q that moves the tool by an offset, from that of the last tick."""
        J = self.arm.jacobian(q + last)
        error = task_space.pose_error(self.arm.pose(q), self.arm.pose(q + last))
        travel = error[:3] + offset
        of_turns = task_space.weight_of_turns(J) if self._keeps_orientation else 0.0
        squared_reach = task_space.squared_reach(J)
        least_damping = _SINGULAR_SHARE**2 * squared_reach
        # Damping that grows with the error keeps the step steady if the target is out of reach.
        damping = least_damping + task_space.length_of(travel) * np.sqrt(squared_reach)
        normal = task_space.normal_matrix(J, np.eye(3), of_turns * np.eye(3))
        pull = J.T @ np.concatenate([travel, of_turns * error[3:]])
        pull = pull - least_damping * _RETURN_RATE * self.period * last
        return last + task_space.solve(normal + damping * np.eye(len(q)), pull)
