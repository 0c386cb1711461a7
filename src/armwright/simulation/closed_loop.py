"""The sampled loop, as a short function over its parts.

    job -> reference -> law -> delay -> actuators -> dynamics <- forces
                         ^                              |
                         +---------- sensors <----------+-> samples -> metrics

Tracing flattens the parts into one program, so they cost nothing when it runs.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.program import Program
from armwright.controllers import Measured
from armwright.simulation.actuated_arm import ActuatedArm, ArmState
from armwright.simulation.columns import Columns
from armwright.simulation.control import ControlState, LawWithEstimators
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.fault_monitor import FaultMonitor, MonitorState
from armwright.simulation.integrators import INTEGRATORS
from armwright.simulation.meter import Meter, MeterState
from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.parts import actuators_of, dynamics_of, initial_torque, sensors_of
from armwright.simulation.sample import Interval, Sample
from armwright.simulation.sensors.sensor import SensorReading
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import Stepping
from armwright.type_aliases import Array, Nest, Scalar


class LoopState(NamedTuple):
    """All that the loop carries into a tick. `demand` and `torque` are those of the tick before."""

    tick: Scalar
    arm: ArmState
    demand: Array
    torque: Array
    sensors: list[Nest]
    control: ControlState
    meter: MeterState
    monitor: MonitorState


class _Substep(NamedTuple):
    number: Scalar
    arm: ArmState
    meter: MeterState
    monitor: MonitorState


class ClosedLoop:
    """One run, traced into a program.

    Args:
        program: The program that is being traced.
        setup: The loop, in which the program's inputs stand for some of the numbers.
        stepping: How the plant is integrated.
        metrics: The metrics to compute in the loop, by name.
        law_in_python: Whether the program calls back for the law. That call is before MuJoCo's.
        series: The columns to record at each tick, if any.
    """

    def __init__(
        self,
        program: Program,
        setup: Setup,
        stepping: Stepping,
        metrics: Mapping[str, MetricDefinition],
        *,
        law_in_python: bool,
        series: Columns | None = None,
    ) -> None:
        integrator = (
            _call_mujoco if stepping.engine == "mujoco" else INTEGRATORS[stepping.integrator]
        )
        self.job = setup.job
        self.sensors = sensors_of(setup)
        self.control = LawWithEstimators(program, setup, law_in_python)
        self.dynamics = dynamics_of(setup)
        self.arm = ActuatedArm(program, actuators_of(setup), self.dynamics, integrator)
        self.meter = Meter(metrics, MetricContext(setup, program), self.job.step_count)
        self.monitor = FaultMonitor(setup, stepping.substeps)
        self._program = program
        self._rate = setup.loop.rate
        self._delay_ticks = setup.delay_ticks
        self._stepping = stepping
        self._series = series
        self._initial_torque = traced(initial_torque(setup))

    def initial_state(self) -> LoopState:
        """Return the state at rest at the job's start."""
        torque = self._initial_torque
        arm = self.arm.initial_state(traced(self.dynamics.at_rest(self.job.start)), torque)
        sensors = self.sensors.initial_state(self.dynamics.sensed(arm.x))
        measured, _ = self._measure(0.0, arm, sensors, torque)
        control = self.control.initial_state(measured)
        signals = self._signals(arm, measured, control, torque, torque)
        meter = self.meter.initial_state(Sample(self.job, 0.0, signals))
        monitor = self.monitor.initial_state()
        return LoopState(
            tick=0.0,
            arm=arm,
            demand=torque,
            torque=torque,
            sensors=sensors,
            control=control,
            meter=meter,
            monitor=monitor,
        )

    def step(self, state: LoopState) -> LoopState:
        """Return the state one tick later."""
        measured, sensors = self._measure(state.tick, state.arm, state.sensors, state.torque)
        t = measured.t
        reference = self.job.reference(t)
        demand, control = self.control.step(state.control, measured, reference)
        command = self._program.delay(demand, self._delay_ticks, self._initial_torque)
        torque = self.arm.torque(state.arm, command, self._stepping.step)

        signals = self._signals(state.arm, measured, control, demand, torque)
        self._record(signals)
        sample = Sample(self.job, t, signals | {"reference": reference.q})
        meter = state.meter
        monitor = state.monitor
        if self.job.step_count > 1:
            before = Sample(self.job, (state.tick - 1) / self._rate, signals)
            meter = self.meter.change_job_step(meter, before, sample)
            monitor = self.monitor.change_job_step(monitor, before, sample)
        meter = self.meter.step(meter, sample)
        monitor = self.monitor.step(monitor, sample)

        after = self._program.repeat(
            self._stepping.substeps,
            lambda now: self._substep(now, command, t),
            _Substep(0.0, state.arm, meter, monitor),
        )
        monitor = self.monitor.end_tick(after.monitor)
        return LoopState(
            tick=state.tick + 1,
            arm=after.arm,
            demand=demand,
            torque=torque,
            sensors=sensors,
            control=control,
            meter=after.meter,
            monitor=monitor,
        )

    def is_over(self, state: LoopState, ticks: Scalar) -> Scalar:
        """Return whether the run has had its ticks, or a fault ends it."""
        q = self.dynamics.links(state.arm.x)
        return ~((state.tick < ticks) & self.monitor.may_go_on(state.monitor, q, state.demand))

    def run(self, ticks: Scalar) -> LoopState:
        """Return the state after so many ticks, or where a fault ends the run."""

        def tick(state: LoopState) -> tuple[LoopState, Scalar]:
            state = self.step(state)
            return state, self.is_over(state, ticks)

        return self._program.until(tick, self.initial_state())

    def finish(self, state: LoopState) -> Sample:
        """Return the sample at the end of a run, and record it."""
        measured, _ = self._measure(state.tick, state.arm, state.sensors, state.torque)
        signals = self._signals(state.arm, measured, state.control, state.demand, state.torque)
        self._record(signals)
        return Sample(self.job, (state.tick - 1) / self._rate, signals)

    def _substep(self, now: _Substep, command: Array, tick_time: Scalar) -> _Substep:
        h = self._stepping.step
        arm = self.arm.step(now.arm, command, h)
        t = tick_time + now.number * h
        interval = Interval(
            start=Sample(self.job, tick_time, self._motion(t, now.arm)),
            end=Sample(self.job, tick_time, self._motion(t + h, arm)),
            duration=h,
        )
        meter = self.meter.substep(now.meter, interval)
        return _Substep(now.number + 1, arm, meter, self.monitor.substep(now.monitor, interval))

    def _measure(
        self, tick: Scalar, arm: ArmState, sensors: list[Nest], last_torque: Array
    ) -> tuple[Measured, list[Nest]]:
        true = SensorReading(self.dynamics.sensed(arm.x), self.dynamics.sensed(arm.v))
        reading, sensors = self.sensors.step(sensors, true)
        return Measured(tick / self._rate, reading.q, reading.qd, last_torque), sensors

    def _motion(self, t: Scalar, arm: ArmState) -> dict[str, Scalar]:
        return {"t": t, "q": self.dynamics.links(arm.x), "qd": self.dynamics.links(arm.v)}

    def _signals(
        self, arm: ArmState, measured: Measured, control: ControlState, demand: Array, torque: Array
    ) -> dict[str, Scalar]:
        """Return what a `Sample` has at a tick, and what a `Trace` has in a row."""
        signals = self._motion(measured.t, arm)
        signals["demand"] = demand
        signals["torque"] = torque
        signals["measured"] = measured.q
        signals["measured_qd"] = measured.qd
        signals["payload_estimate"] = np.nan
        if control.payload is not None:
            signals["payload_estimate"] = control.payload.mass
        return signals

    def _record(self, signals: Mapping[str, Scalar]) -> None:
        if self._series is not None:
            self._program.record(self._series.arrange(signals))


def _call_mujoco(
    program: Program, dynamics: Dynamics, x: Array, v: Array, torque: Array, h: Scalar
) -> tuple[Array, Array]:
    """Take the place of an integrator, and call back for a `MujocoPlant` to take the step."""
    x_next, v_next = np.split(program.call([x, v, torque], 2 * len(x)), 2)
    return x_next, v_next
