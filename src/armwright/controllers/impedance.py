"""Cartesian impedance control: a spring and a damper at the tool."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from armwright.controllers import task_space
from armwright.controllers.interface import Context, Measured
from armwright.controllers.settings import LinearAndAngular, OneNumber, PerAxis
from armwright.motion import Reference
from armwright.parsing import units
from armwright.type_aliases import Array, Scalar

# The damping needs 1/ω for each mode, but a compiled law can't find eigenvalues. It can solve
# linear systems, and 1/ω is the integral of (2/π) / (ω² + w²) over all w > 0. The trapezoidal rule
# in log w gives that within 2 % for ω from 1 to 1,000 rad/s, from these nodes in rad/s.
_NODES = np.array([0.4, 2.0, 10.0, 50.0, 250.0, 1250.0])
_NODE_RATIO = 5.0
_WITH_TAIL = _NODE_RATIO / (_NODE_RATIO - 1)  # An end node stands for all those beyond it too.
_WEIGHTS = (2 / math.pi) * math.log(_NODE_RATIO) * _NODES * [_WITH_TAIL, 1, 1, 1, 1, _WITH_TAIL]

_SINGULAR_SHARE = 0.03  # A joint motion that moves the tool by less of its reach a radian is null.
_FILTER_ORDER = 4


class Impedance:
    """u = Jᵀ (K e + D e' + press) + C(q, v) v + G(q) + posture.

    Here e is the tool's error from its reference, in position and orientation, and J is its
    Jacobian. K is diagonal in the world's axes, so a steady force F moves the tool by F / K. D is
    worked out on every tick from K and the mass matrix, so that each mode has the damping ratio ζ.

    The posture term pulls the joints toward their reference, but only by motions that leave the
    tool where it is. Those are the spare motions of a redundant arm, those along any axis that has
    no stiffness, and those that the tool loses near a singularity. The law never inverts J.

    While a step presses, the spring is taken out along the direction of `press`, and that force
    acts instead. The law does not read the force sensor and does not compensate friction. So the
    joints' friction, and any load that the model lacks, show in the force.

    Args:
        context: The law's model of the arm, and the move. A simulation supplies it.
        stiffness: A dict with "linear" in N/m and "angular" in N m/rad, each one value or three.
            "angular" is zero by default. A value that is no dict is the linear stiffness.
        zeta: The damping ratio ζ.
        posture: The natural frequency in rad/s at which the posture returns.

    Attributes:
        SETTINGS: What each setting may be.

    Example:
        >>> import armwright as aw
        >>> move = aw.Move([0.0, 0.8], [0.5, 1.4], duration=1.0, settle=1.0)
        >>> controller = aw.Controller(aw.Impedance, {"stiffness": {"linear": 2000.0}})
        >>> aw.simulate(aw.load_arm("two-link"), move, controller).q[-1].round(1)
        array([0.5, 1.4])
    """

    SETTINGS: ClassVar = {
        "stiffness": LinearAndAngular(
            linear=PerAxis(units.STIFFNESS, "1000 N/m"),
            angular=PerAxis(units.JOINT_KINDS["revolute"]["stiffness"], "50 N m/rad"),
        ),
        "zeta": OneNumber(units.NUMBER, "1"),
        "posture": OneNumber(units.FREQUENCY, "5 rad/s"),
    }

    def __init__(
        self,
        context: Context,
        stiffness: Mapping[str, Scalar] | Scalar,
        zeta: Scalar = 1.0,
        posture: Scalar = 5.0,
    ) -> None:
        parts = task_space.linear_and_angular(stiffness, "controller.settings.stiffness")
        self.arm = context.arm
        self.linear = task_space.on_each_axis(parts["linear"])
        self.angular = task_space.on_each_axis(parts["angular"])
        self.zeta = zeta
        self.posture = posture

    def initial_state(self, measured: Measured) -> None:
        """Return None, since the law remembers nothing.

        Args:
            measured: The first measurement.
        """
        return None

    def step(self, state: None, measured: Measured, reference: Reference) -> tuple[Array, None]:
        """Compute one tick's torque.

        Args:
            state: None.
            measured: What the sensors give at this tick.
            reference: What the move asks for at this tick.

        Returns:
            The torque to demand in N m, of shape (n,), and the state.
        """
        arm = self.arm
        J = arm.jacobian(measured.q)
        mass = arm.mass_matrix(measured.q)
        error = task_space.pose_error(arm.pose(reference.q), arm.pose(measured.q))
        error_rate = arm.jacobian(reference.q) @ reference.qd - J @ measured.qd

        along = task_space.projection_onto(reference.press)
        across = np.eye(3) - along
        spring = across @ np.diag(self.linear) @ across
        wrench = np.concatenate([spring @ error[:3] + reference.press, self.angular * error[3:]])

        # The pressed direction is damped as if it still had its spring, or else the stiffest one.
        pressed_stiffness = np.sum(np.diag(along) * self.linear)
        pressed_stiffness = np.where(pressed_stiffness > 0, pressed_stiffness, np.max(self.linear))
        damped_springs = spring + pressed_stiffness * along
        damping = self._damping_acceleration(J, mass, damped_springs, error_rate)
        posture = self._posture_acceleration(J, along, measured, reference)
        bias = arm.inverse_dynamics(measured.q, measured.qd, 0 * measured.q, friction=False)
        return J.T @ wrench + mass @ (damping + posture) + bias, state

    def _damping_acceleration(
        self, J: Array, mass: Array, linear: Array, error_rate: Array
    ) -> Array:
        """Return M⁻¹ Jᵀ D e', which is 2 ζ ω e' in each mode that the springs give the arm."""
        joint_stiffness = task_space.normal_matrix(J, linear, np.diag(self.angular))
        pull = J.T @ np.concatenate([linear @ error_rate[:3], self.angular * error_rate[3:]])
        critical = 0 * pull
        for node, weight in zip(_NODES, _WEIGHTS, strict=True):
            shifted = joint_stiffness + node**2 * mass
            critical = critical + 2 * weight * task_space.solve(shifted, pull)
        return self.zeta * critical

    def _posture_acceleration(
        self, J: Array, along: Array, measured: Measured, reference: Reference
    ) -> Array:
        """Return the joints' acceleration toward their reference, without what moves the tool."""
        held_travels = np.diag(np.where(self.linear > 0, 1.0, 0.0)) + along
        held_turns = np.diag(np.where(self.angular > 0, task_space.weight_of_turns(J), 0.0))
        threshold = _SINGULAR_SHARE**2 * task_space.squared_reach(J)
        held = task_space.normal_matrix(J, held_travels, held_turns)
        acceleration = self.posture * (
            self.posture * (reference.q - measured.q) + 2 * self.zeta * (reference.qd - measured.qd)
        )
        # Each pass keeps a motion in the null space whole, and all but removes any other.
        for _ in range(_FILTER_ORDER):
            damped = held + threshold * np.eye(len(held))
            acceleration = threshold * task_space.solve(damped, acceleration)
        return acceleration
