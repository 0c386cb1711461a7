"""The simulated loop held at one pose, with no Coulomb friction and no clipping."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.nests import flatten, refill
from armwright.compiler.program import Program
from armwright.controllers import Measured
from armwright.motion import Reference
from armwright.simulation.actuators.actuation import HeldTorque
from armwright.simulation.control import ControlState, LawWithEstimators
from armwright.simulation.forces.held_contact import WRENCH_SIZE
from armwright.simulation.integrators import INTEGRATORS
from armwright.simulation.linearization.held_drives import DrivesState, HeldDrives
from armwright.simulation.linearization.linear_drivetrain import has_drive_dynamics
from armwright.simulation.parts import dynamics_of, held_wrench, sensors_of
from armwright.simulation.sensors.force_sensor import ForceSensor, ForceSensorState
from armwright.simulation.sensors.sensor import SensorReading
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import Stepping
from armwright.type_aliases import Array, Nest, Scalar

_RUNAWAY_SPEED = 30.0  # In rad/s or m/s.
_RUNAWAY_DISTANCE = 1.0  # In rad or m.


class HeldPose(NamedTuple):
    """Where the loop is held, and from which tick on.

    The law is told that the reference and the arm move at `qd` and `qdd`, though they stay at `q`.
    There it demands `demand`.
    """

    tick: Scalar
    q: Array
    qd: Array
    qdd: Array
    demand: Array


class HeldState(NamedTuple):
    """The held loop's state after so many `ticks`."""

    ticks: Scalar
    x: Array
    v: Array
    torque: Array
    sensors: list[Nest]
    force_sensor: ForceSensorState
    control: ControlState
    drives: DrivesState | None


class HeldLoop:
    """The loop at one pose. Its inputs are the payload's estimate and the fields of a `HeldPose`.

    Attributes:
        pose: Those inputs.
        dynamics: The true arm.
        measured_q: What the encoders read at the pose.
        drives: Its drives, or None if the law's demand is simply the motors' torque.
        support: What must be added to the law's demand to make the pose a rest, so that a law which
            sags is tested there too. It is a position or a velocity if the demand is.
    """

    def __init__(
        self, program: Program, setup: Setup, stepping: Stepping, law_in_python: bool
    ) -> None:
        joints = len(setup.arm.joint_names)
        self._program = program
        self._setup = setup
        self._stepping = stepping
        self._control = LawWithEstimators(
            program, setup, law_in_python, held_payload=program.input()
        )
        self.pose = HeldPose(
            tick=program.input(),
            q=program.input(joints),
            qd=program.input(joints),
            qdd=program.input(joints),
            demand=program.input(joints),
        )
        self.dynamics = dynamics_of(setup)
        self._sensors = sensors_of(setup)
        self._force_sensor = ForceSensor(setup)
        self._contact = setup.contact_at_the_pose
        self._rest = traced(self.dynamics.at_rest(self.pose.q))
        self._holding = traced(self.dynamics.holding_torque(self.pose.q))
        self.measured_q = self.dynamics.sensed(self._rest)
        self.drives = None
        needed = self._holding
        if has_drive_dynamics(setup):
            t = self.pose.tick / setup.loop.rate
            self.drives = HeldDrives(
                program, setup, stepping, t=t, rest=self._rest, holding=self._holding
            )
            needed = self.drives.command
        demand = self.pose.demand
        self.support = np.where(np.isfinite(demand), needed - demand, 0.0)

    def initial_state(self, qd: Array) -> HeldState:
        """Return the state with the links at this velocity, and the law's from `given_state`."""
        t = self.pose.tick / self._setup.loop.rate
        measured = Measured(
            t,
            self.measured_q,
            self.pose.qd,
            self._holding,
            wrench=self._wrench(self._rest, 0 * self._rest),
        )
        control = self._control.initial_state(measured)
        control = control._replace(law=given_state(self._program, control.law))
        v = np.concatenate([qd, np.zeros(len(self._rest) - len(qd))])
        sensors = self._sensors.initial_state(self.measured_q)
        return HeldState(
            ticks=0.0,
            x=self._rest,
            v=v,
            torque=self._holding,
            sensors=sensors,
            force_sensor=self._force_sensor.initial_state(measured.wrench),
            control=control,
            drives=None if self.drives is None else self.drives.initial_state(),
        )

    def step(
        self, state: HeldState, reference: Array, support: Array, push: Array
    ) -> tuple[HeldState, Array]:
        """Return the state a tick later, and the error that the law saw.

        The `support` is added to the law's demand, while the `push` is a torque from outside.
        """
        dynamics = self.dynamics
        pose = self.pose
        true = SensorReading(dynamics.sensed(state.x), dynamics.sensed(state.v))
        reading, sensors = self._sensors.step(state.sensors, true)
        t = (pose.tick + state.ticks) / self._setup.loop.rate
        wrench = self._wrench(state.x, state.v)
        wrench, force_sensor = self._force_sensor.step(state.force_sensor, wrench)
        measured = Measured(t, reading.q, reading.qd + pose.qd, state.torque, wrench=wrench)
        press = None if self._contact is None else self._contact.press
        wanted = Reference(reference, pose.qd, pose.qdd, press=press)
        demand, control = self._control.step(state.control, measured, wanted)
        command = demand + support
        drives = state.drives
        if self.drives is None or drives is None:
            torque = self._program.delay(command, self._setup.delay_ticks, self._holding)
            x, v = self._under_held_torque(state, HeldTorque(torque + push))
        else:
            x, v, torque, drives = self.drives.step(state.x, state.v, drives, command, push)
        following = HeldState(
            ticks=state.ticks + 1,
            x=x,
            v=v,
            torque=torque,
            sensors=sensors,
            force_sensor=force_sensor,
            control=control,
            drives=drives,
        )
        return following, reading.q - reference

    def _wrench(self, x: Array, v: Array) -> Array:
        if self._contact is None:
            return np.zeros(WRENCH_SIZE)
        return held_wrench(self._setup, self.dynamics, x, v)

    def _under_held_torque(self, state: HeldState, applied: HeldTorque) -> tuple[Array, Array]:
        def integrate(motion: tuple[Array, Array]) -> tuple[Array, Array]:
            integrator = INTEGRATORS[self._stepping.integrator]
            return integrator(self._program, self.dynamics, *motion, applied, self._stepping.step)

        return self._program.repeat(self._stepping.substeps, integrate, (state.x, state.v))

    def speed(self, state: HeldState) -> Scalar:
        """Return the speed of the fastest joint. It is infinite if the arm has run away."""
        fastest = np.max(abs(self.dynamics.links(state.v)))
        farthest = np.max(abs(state.x - self._rest))
        is_near = (fastest < _RUNAWAY_SPEED) & (farthest < _RUNAWAY_DISTANCE)
        return np.where(is_near, fastest, np.inf)


def given_state(program: Program, initial: Nest) -> Nest:
    """Return a law's state from the program's next two inputs.

    The first says whether to take the initial state. The second holds the numbers to take
    otherwise, with one to spare so that it is never empty.
    """
    is_fresh = program.input()
    numbers = flatten(initial)
    *given, _ = program.input(len(numbers) + 1)
    chosen = [np.where(is_fresh > 0, x, y) for x, y in zip(numbers, given, strict=True)]
    return refill(initial, flatten(chosen))
