"""The simulated loop at one pose, with no Coulomb friction and no clipping."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.nests import flatten, refill
from armwright.compiler.program import Program
from armwright.controllers import Measured
from armwright.motion import Reference
from armwright.simulation.closed_loop import Control
from armwright.simulation.integrators import INTEGRATORS
from armwright.simulation.plant import dynamics_of
from armwright.simulation.sensors import Sensors
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import Stepping
from armwright.type_aliases import Array

_RUNAWAY_SPEED = 30.0
_RUNAWAY_DISTANCE = 1.0


class Start(NamedTuple):
    """Where the loop is held.

    The law is told that the reference and the arm move at `qd` and `qdd`, though they stay at `q`.
    There it demands `demand`.
    """

    tick: Any
    q: Array
    qd: Array
    qdd: Array
    demand: Array


class LoopState(NamedTuple):
    """After so many `ticks`."""

    ticks: Any
    x: Array
    v: Array
    torque: Array
    sensed: Any
    memory: Any


class HeldLoop:
    """It takes the program's next inputs: the payload's estimate, and the fields of a `Start`.

    The encoders read `seen` at the pose. `support` is the steady torque that makes the pose a rest,
    so that a law which sags is tested there too.
    """

    def __init__(self, program: Program, setup: Setup, stepping: Stepping, called: bool) -> None:
        n = len(setup.arm.joint_names)
        self._program = program
        self._setup = setup
        self._stepping = stepping
        self._control = Control(program, setup, called, held_payload=program.input())
        self.start = Start(program.input(), *(program.input(n) for _ in Start._fields[1:]))
        self.plant = dynamics_of(setup)
        self._sensors = Sensors(setup)
        self._rest = traced(self.plant.at_rest(self.start.q))
        self._holding = traced(self.plant.arm.gravity_torque(self.start.q))
        self.seen = self.plant.sensed(self._rest)
        demand = self.start.demand
        self.support = np.where(np.isfinite(demand), self._holding - demand, 0.0)

    def initial_state(self, qd: Array) -> LoopState:
        """With the joints at this velocity, and the law's state as `given_state` takes it."""
        t = self.start.tick / self._setup.loop.rate
        memory = self._control.initial_state(Measured(t, self.seen, self.start.qd, self._holding))
        memory = memory._replace(law=given_state(self._program, memory.law))
        v = np.concatenate([qd, np.zeros(len(self._rest) - len(qd))])
        sensed = self._sensors.initial_state(self.seen)
        return LoopState(0.0, self._rest, v, self._holding, sensed, memory)

    def step(
        self, state: LoopState, reference: Array, support: Array, push: Array | float
    ) -> tuple[LoopState, Array]:
        """The state a tick later, and the error that the law saw. The motors give the `support`,
        while the `push` comes from outside."""
        program = self._program
        plant = self.plant
        start = self.start
        stepping = self._stepping
        q, qd, sensed = self._sensors.read(
            state.sensed, plant.sensed(state.x), plant.sensed(state.v)
        )
        t = (start.tick + state.ticks) / self._setup.loop.rate
        measured = Measured(t, q, qd + start.qd, state.torque)
        wanted = Reference(reference, start.qd, start.qdd)
        demand, memory = self._control.step(state.memory, measured, wanted)
        torque = program.delay(demand + support, self._setup.delay_ticks, self._holding)

        def integrate(motion: tuple[Array, Array]) -> tuple[Array, Array]:
            integrator = INTEGRATORS[stepping.integrator]
            return integrator(program, plant, *motion, torque + push, stepping.step)

        x, v = program.repeat(stepping.substeps, integrate, (state.x, state.v))
        return LoopState(state.ticks + 1, x, v, torque, sensed, memory), q - reference

    def speed(self, state: LoopState) -> Any:
        """That of the fastest joint. It is infinite if the arm has run away."""
        fastest = np.max(abs(self.plant.links(state.v)))
        farthest = np.max(abs(state.x - self._rest))
        is_near = (fastest < _RUNAWAY_SPEED) & (farthest < _RUNAWAY_DISTANCE)
        return np.where(is_near, fastest, np.inf)


def given_state(program: Program, initial: Any) -> Any:
    """A law's state from the program's next two inputs: whether to take the initial state, and
    otherwise its numbers, with one to spare so that the input is never empty."""
    is_fresh = program.input()
    numbers = flatten(initial)
    given = program.input(len(numbers) + 1)
    chosen = [np.where(is_fresh > 0, x, y) for x, y in zip(numbers, given[:-1], strict=True)]
    return refill(initial, flatten(chosen))
