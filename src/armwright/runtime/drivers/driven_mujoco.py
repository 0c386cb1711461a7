"""A simulated arm with the drives, motors and gears of its file, in MuJoCo."""

from __future__ import annotations

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.flat import FlatKernel
from armwright.compiler.nests import flatten, refill
from armwright.compiler.program import Program
from armwright.mechanics import Arm
from armwright.runtime.drivers.drive_electronics import TimedSetpoint
from armwright.runtime.drivers.driven_plants import DrivenArm, DrivenState, greater_slip
from armwright.runtime.drivers.drivetrains import is_self_locking
from armwright.type_aliases import Array, Nest

_RUNAWAY_SPEED = 1e3  # In rad/s or m/s. Soon after, MuJoCo would print warnings and write a log.


class MujocoDrivenArm(DrivenArm):
    """A driven arm in MuJoCo, with contact between links. A kernel gives each step's forces.

    Its gears have no losses, but one that is self-locking holds without power as a brake does.
    """

    engine = "mujoco"

    def __init__(self, arm: Arm, rate: float, bandwidth: float, payload: float) -> None:
        from armwright.simulation.mujoco_plant import MujocoPlant  # MuJoCo is slow to import.

        super().__init__(arm, rate, bandwidth, payload)
        self._plant = MujocoPlant(self._dynamics, "implicit-fast", self.step, contacts=True)
        self._is_self_locking = is_self_locking(arm)
        size = self._dynamics.size
        freedoms = len(self._plant.all_velocities)
        motion = 3 * self._joint_count
        sizes = (size, size, freedoms, len(self._state) - 2 * size, motion + 2, 1)
        self._powered = FlatKernel(self._trace_powered, *sizes)
        self._unpowered = FlatKernel(self._trace_unpowered, size, size, freedoms)

    def settle_at(self, q: Array) -> None:
        super().settle_at(q)
        self._plant = self._plant.at_rest(self._state[: self._dynamics.size])

    def _follow(self, count: int, setpoint: TimedSetpoint) -> None:
        if np.isnan(self._state[0]):
            return
        plant = self._plant
        plant.brake(0 * self._brake_levels)
        size = self._dynamics.size
        forces_end = size + len(plant.all_velocities)
        rest = self._state[2 * size :]
        fixed = np.append(setpoint.motion, [setpoint.period, setpoint.braking])
        for elapsed in setpoint.elapsed + self.step * np.arange(count)[:, None]:
            row = self._powered(plant.x, plant.v, plant.all_velocities, rest, fixed, elapsed)
            if not row[-1]:
                self._state = np.full(len(self._state), np.nan)
                return
            plant.step(force=row[:size], h=self.step, damping=row[size:forces_end])
            rest = row[forces_end:-1]
        self._state = np.concatenate([plant.x, plant.v, rest])

    def _coast(self, count: int, is_braked: Array) -> None:
        if np.isnan(self._state[0]):
            return
        plant = self._plant
        plant.brake((is_braked | self._is_self_locking) * self._brake_levels)
        size = self._dynamics.size
        for _ in range(count):
            row = self._unpowered(plant.x, plant.v, plant.all_velocities)
            plant.step(force=row[:size], h=self.step, damping=row[size:])
        self._state = np.concatenate([plant.x, plant.v, self._state[2 * size :]])

    def _trace_powered(self, program: Program, *inputs: Array) -> list[Nest]:
        """Return a step's force and damping, the rest of the next state, and 0 on a runaway."""
        x, v, all_velocities, rest, fixed, elapsed = inputs
        state = refill(self._layout, [*x, *v, *rest])
        setpoint = TimedSetpoint(fixed[:-2], fixed[-2], fixed[-1], elapsed[0])
        motors = self._dynamics.motor_state(x, v)
        command, commands = self._electronics.step(state.commands, setpoint, motors)
        during = self._drives.start_step(state.arm.actuators, command, motors, self.step)
        torque = during.later(-0.5 * self.step)  # Euler's method takes it at the step's start.
        after = DrivenState(
            state.arm._replace(actuators=torque.next_state(motors)),
            commands,
            greater_slip(state.slip, torque.slip(motors)),
            self._greater_peaks(state.peaks, v, torque.demand(motors)),
        )
        force = self._dynamics.on_motors(torque.at(motors)) + self._plant.damping_of_teeth(x, v)
        is_sound = np.all(abs(v) < _RUNAWAY_SPEED) & np.all(abs(force) < np.inf)
        return [
            force,
            self._plant.damping_at(all_velocities),
            traced(flatten(after))[2 * len(x) :],
            np.where(is_sound, 1.0, 0.0),
        ]

    def _trace_unpowered(
        self, program: Program, x: Array, v: Array, all_velocities: Array
    ) -> list[Nest]:
        return [self._plant.damping_of_teeth(x, v), self._plant.damping_at(all_velocities)]
