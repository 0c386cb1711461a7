"""A simulated arm with the drives, motors and gears of its file, and its native engine.

Its steps are all of one length, since digital drives sample at fixed times. So it may be up to one
step behind the driver's clock.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.flat import FlatKernel
from armwright.compiler.nests import flatten, refill
from armwright.compiler.program import Program
from armwright.mechanics import Arm
from armwright.mechanics.arm import require_dynamics
from armwright.runtime.drivers.drive_electronics import (
    CommandState,
    DriveElectronics,
    TimedSetpoint,
)
from armwright.runtime.drivers.drivetrains import setup_of, steps_per_tick
from armwright.runtime.drivers.simulated_arm import (
    BRAKE,
    NO_LIMIT,
    Peaks,
    SimulatedArm,
    servo_gains,
)
from armwright.runtime.signals import Setpoint
from armwright.simulation.actuated_arm import ActuatedArm, ArmState
from armwright.simulation.actuators.actuation import HeldTorque
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.forces.brakes import Brakes
from armwright.simulation.forces.force import Force
from armwright.simulation.gears import encoder_sides
from armwright.simulation.integrators import implicit
from armwright.simulation.parts import driven_joints_of, dynamics_of, initial_position
from armwright.type_aliases import Array, Nest, Scalar


class DrivenState(NamedTuple):
    """All that changes. As a flat array, it begins with x and v."""

    arm: ArmState
    commands: CommandState
    slip: Array
    """Each stepper's greatest slip under power. Above 1 it has lost steps."""
    peaks: Peaks
    """Over the steps under power since they were last taken. They end the flat array."""


class DrivenArm(SimulatedArm):
    """An arm whose joints follow setpoints through their own drives, motors and gears.

    Args:
        arm: The arm as described.
        rate: How often the drives are sent a target, in Hz.
        bandwidth: That of the ideal servo on each joint with no drive of its own, in rad/s.
        payload: The mass that the arm really carries, in kg.

    Attributes:
        step: The integrator's step, in seconds.
    """

    engine: ClassVar[str]

    def __init__(self, arm: Arm, rate: float, bandwidth: float, payload: float) -> None:
        require_dynamics(arm)
        self._setup = setup_of(arm, rate, payload)
        gains = servo_gains(bandwidth)
        count = steps_per_tick(self._setup, gains.velocity, self.engine)
        self.step = self._setup.period / count
        self._dynamics = self._dynamics_with([])
        self._drives = driven_joints_of(self._setup)
        self._electronics = DriveElectronics(self._setup, gains, count, self._dynamics.losses)
        self._brake_levels = BRAKE * np.minimum(arm.max_torque, NO_LIMIT)
        self._joint_count = len(arm.joint_names)
        self._at_rest = FlatKernel(self._trace_rest, self._joint_count)
        self._state = np.zeros(len(flatten(self._layout)))
        self._switch_on = FlatKernel(self._trace_switching_on, len(self._state))
        self._switch_off = FlatKernel(self._trace_switching_off, len(self._state))
        self._read = FlatKernel(self._trace_reading, len(self._state))
        self._time_behind = 0.0

    def settle_at(self, q: Array) -> None:
        self._state = self._at_rest(q)
        self._time_behind = 0.0
        self._observe()

    def reset_servo(self) -> None:
        self._state = self._switch_on(self._state)
        self._observe()

    def reading(self) -> tuple[Array, Array]:
        return self._reading

    def take_peaks(self) -> Peaks:
        start = len(self._state) - 2 * self._joint_count
        speed, demand = self._state[start:].reshape(2, -1)
        self._state = np.concatenate([self._state[:start], np.zeros(2 * self._joint_count)])
        return Peaks(np.maximum(speed, abs(self.qd)), demand)

    def follow(self, duration: float, setpoint: Setpoint, start: float) -> None:
        elapsed = start - self._time_behind - setpoint.time
        if count := self._steps_in(duration):
            motion = np.concatenate([setpoint.q, setpoint.qd, setpoint.qdd])
            self._follow(count, TimedSetpoint(motion, setpoint.period, setpoint.braking, elapsed))
            self._observe()

    def coast(self, duration: float, braked_at: Array, is_braked: Array) -> None:
        self._state = self._switch_off(self._state)
        if count := self._steps_in(duration):
            self._coast(count, is_braked)
        self._observe()

    @abstractmethod
    def _follow(self, count: int, setpoint: TimedSetpoint) -> None:
        """Take so many steps under power."""

    @abstractmethod
    def _coast(self, count: int, is_braked: Array) -> None:
        """Take so many steps without power."""

    def _dynamics_with(self, forces: list[Force]) -> Dynamics:
        """Return the true arm with these further forces. MuJoCo can't solve for a gear's losses."""
        setup = self._setup
        dynamics = dynamics_of(setup)
        losses = None if self.engine == "mujoco" else dynamics.losses
        return Dynamics(setup.true_arm(), [*dynamics.forces, *forces], encoder_sides(setup), losses)

    def _steps_in(self, duration: float) -> int:
        count = math.floor((self._time_behind + duration) / self.step + 1e-3)
        self._time_behind += duration - count * self.step
        return count

    def _observe(self) -> None:
        self.q, self.qd, q, qd, slip = self._read(self._state).reshape(5, -1)
        self._reading = (q, qd)
        self.out_of_step = tuple(j for j, each in enumerate(slip.tolist()) if each > 1)

    def _holding(self, x: Array, v: Array, target: Array, slip: Array) -> DrivenState:
        """Return the state in which the drives have found the torque that holds the arm."""
        dynamics = self._dynamics
        limit = self._setup.arm.max_torque
        torque = np.clip(dynamics.arm.gravity_torque(dynamics.links(x)), -limit, limit)
        motors = dynamics.motor_state(x, v)
        arm = ArmState(x, v, self._drives.initial_state(motors, torque))
        commands = self._electronics.initial_state(target, motors, torque)
        return DrivenState(arm, commands, slip, Peaks(0 * target, 0 * target))

    def _greater_peaks(self, so_far: Peaks, v: Array, demand: Array) -> Peaks:
        speed = np.maximum(so_far.speed, np.abs(self._dynamics.links(v)))
        return Peaks(speed, np.maximum(so_far.demand, np.abs(demand)))

    def _reading_in(self, state: DrivenState) -> tuple[Array, Array]:
        sensed = self._dynamics.sensed
        return self._electronics.reading(state.commands, sensed(state.arm.x), sensed(state.arm.v))

    def _trace_rest(self, program: Program, q: Array) -> list[Nest]:
        setup = self._setup.with_values({"move.start": q})
        x = initial_position(setup, self._dynamics, self._drives)
        self._layout = self._holding(x, 0 * x, target=q, slip=0 * q)
        return [traced(flatten(self._layout))]

    def _trace_switching_on(self, program: Program, row: Array) -> list[Nest]:
        state = refill(self._layout, row)
        target, _ = self._reading_in(state)
        return [traced(flatten(self._holding(state.arm.x, state.arm.v, target, state.slip)))]

    def _trace_switching_off(self, program: Program, row: Array) -> list[Nest]:
        state = refill(self._layout, row)
        commands = self._electronics.without_power(state.commands)
        return [traced(flatten(state._replace(commands=commands)))]

    def _trace_reading(self, program: Program, row: Array) -> list[Nest]:
        state = refill(self._layout, row)
        links = self._dynamics.links
        return [links(state.arm.x), links(state.arm.v), *self._reading_in(state), state.slip]


class NativeDrivenArm(DrivenArm):
    """A driven arm on the native engine, where one kernel call takes any number of steps."""

    engine = "native"

    def __init__(self, arm: Arm, rate: float, bandwidth: float, payload: float) -> None:
        super().__init__(arm, rate, bandwidth, payload)
        n = self._joint_count
        self._powered = FlatKernel(self._trace_powered, len(self._state), 3 * n, 4)
        self._unpowered = FlatKernel(self._trace_unpowered, len(self._state), n, 1)

    def _follow(self, count: int, setpoint: TimedSetpoint) -> None:
        motion, *times = setpoint
        self._state = self._powered(self._state, motion, np.array([*times, count]))

    def _coast(self, count: int, is_braked: Array) -> None:
        self._state = self._unpowered(self._state, is_braked * self._brake_levels, [count])

    def _trace_powered(
        self, program: Program, row: Array, motion: Array, times: Array
    ) -> list[Nest]:
        period, braking, elapsed, count = times
        arm = ActuatedArm(program, self._drives, self._dynamics, implicit)

        def step(state: DrivenState, done: Scalar) -> DrivenState:
            setpoint = TimedSetpoint(motion, period, braking, elapsed + done * self.step)
            motors = self._dynamics.motor_state(state.arm.x, state.arm.v)
            command, commands = self._electronics.step(state.commands, setpoint, motors)
            taken = arm.measured_step(state.arm, command, self.step)
            peaks = self._greater_peaks(state.peaks, taken.state.v, taken.demand)
            return DrivenState(taken.state, commands, greater_slip(state.slip, taken.slip), peaks)

        return self._repeated(program, step, row, count)

    def _trace_unpowered(
        self, program: Program, row: Array, levels: Array, count: Array
    ) -> list[Nest]:
        dynamics = self._dynamics_with([Brakes(levels)])
        no_torque = HeldTorque(traced(np.zeros(self._joint_count)))

        def step(state: DrivenState, done: Scalar) -> DrivenState:
            x, v = implicit(program, dynamics, state.arm.x, state.arm.v, no_torque, self.step)
            return state._replace(arm=state.arm._replace(x=x, v=v))

        return self._repeated(program, step, row, count[0])

    def _repeated(
        self,
        program: Program,
        step: Callable[[DrivenState, Scalar], DrivenState],
        row: Array,
        count: Scalar,
    ) -> list[Nest]:
        """Return the flat state after so many steps. Each is told how many are done."""

        def next_pass(now: tuple[Scalar, Array]) -> tuple[tuple[Scalar, Array], Scalar]:
            done, before = now
            after = traced(flatten(step(refill(self._layout, before), done)))
            return (done + 1, after), done + 1.5 > count

        start: tuple[Scalar, Array] = (0.0, row)
        _, last = program.until(next_pass, start)
        return [last]


def greater_slip(so_far: Array, in_a_step: Array | None) -> Array:
    """Return each joint's greatest slip after a step. An arm with no stepper has none in it."""
    return so_far if in_a_step is None else np.maximum(so_far, in_a_step)
