"""The joints through one tick: held to their limits, and with dynamics under a servo."""

from __future__ import annotations

import collections
import math
from typing import Any

import numpy as np

from armwright.compiler.flat import FlatKernel
from armwright.compiler.program import Program
from armwright.lab.setup import LabSetup
from armwright.simulation import Plant
from armwright.simulation.integrators import INTEGRATORS
from armwright.simulation.plant import Dynamics
from armwright.type_aliases import Array

_STEP, _BANDWIDTH = 0.001, 100.0  # Of the velocity servo, in s and rad/s.


class Joints:
    """`held` counts the ticks on which each joint was held back, by what."""

    def __init__(self, setup: LabSetup) -> None:
        arm, count = setup.arm, len(setup.start)
        self._setup, self._count = setup, count
        self.q, self.qd, self.torque = setup.start.tolist(), [0.0] * count, [math.nan] * count
        self.held: collections.Counter[tuple[int, str]] = collections.Counter()
        self._ranges = arm.range.tolist()
        self._limits = np.column_stack(
            [arm.max_velocity, arm.max_acceleration * setup.tick]
        ).tolist()
        self.pose = FlatKernel(lambda _, q: [arm.pose(q)], count)
        self._servo = FlatKernel(self._driven, count, count, count) if setup.dynamics else None

    def advance(self, wanted: list[float]) -> None:
        tick, qd = self._setup.tick, []
        for j, (v, now, (fastest, change)) in enumerate(
            zip(wanted, self.qd, self._limits, strict=True)
        ):
            if abs(v) > fastest:
                v = math.copysign(fastest, v)
                self.held[j, "velocity limit"] += 1
            if abs(v - now) > change:
                v = now + math.copysign(change, v - now)
                self.held[j, "acceleration limit"] += 1
            qd.append(v)
        if self._servo:
            q, qd, self.torque, clipped = self._servo(self.q, self.qd, qd).reshape(4, -1).tolist()
            self.held.update((j, "torque limit") for j in range(self._count) if clipped[j])
        else:
            q = [x + v * tick for x, v in zip(self.q, qd, strict=True)]
        for j, (lower, upper) in enumerate(self._ranges):
            if q[j] < lower or q[j] > upper:
                q[j], qd[j] = min(max(q[j], lower), upper), 0.0
                self.held[j, "range"] += 1
        self.q, self.qd = q, qd

    def _driven(self, program: Program, q: Array, start: Array, wanted: Array) -> Any:
        """The velocity ramps to the one wanted, as far as the motors' torque allows."""
        setup = self._setup
        arm, count = setup.arm.with_payload(setup.payload), math.ceil(setup.tick / _STEP)
        plant, h, most = Dynamics(arm, Plant()), setup.tick / count, arm.max_torque.clip(None, 1e30)
        slope = (wanted - start) / setup.tick

        def step(state: Any) -> Any:
            q, qd, total, clipped, ramp = state
            demand = arm.inverse_dynamics(q, qd, slope + _BANDWIDTH * (ramp - qd))
            torque = np.clip(demand, -most, most)
            q, qd = INTEGRATORS["implicit"](program, plant, q, qd, torque, h)
            return q, qd, total + torque / count, clipped + abs(demand - torque), ramp + h * slope

        return program.repeat(count, step, (q, start, 0 * q, 0 * q, start))[:4]
