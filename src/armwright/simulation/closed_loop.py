"""The sampled loop, as a short function over its parts.

    job -> reference -> law -> delay -> actuators -> dynamics <- forces
                         ^                              |
                         +---------- sensors <----------+-> samples -> metrics

Tracing flattens the parts into one program, so they cost nothing when it runs.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, cast

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.program import Program
from armwright.controllers import Measured
from armwright.motion import Move
from armwright.simulation.actuated_arm import ActuatedArm, ArmState
from armwright.simulation.columns import Columns
from armwright.simulation.command_link import CommandLink, LinkState
from armwright.simulation.contact_monitor import ContactMonitor, ContactRecord
from armwright.simulation.control import ControlState, LawWithEstimators
from armwright.simulation.fault_monitor import FaultMonitor, MonitorState
from armwright.simulation.forces.surroundings import Surroundings, WorldForce
from armwright.simulation.forces.tip_contact import ContactState
from armwright.simulation.integrators import INTEGRATORS
from armwright.simulation.loop_sensors import LoopSensors, SensorStates
from armwright.simulation.meter import AnyMeter, Meter, MeterState
from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.mujoco_call import call_mujoco
from armwright.simulation.obstacles.between_ticks import poses_between_ticks, recorded_substeps
from armwright.simulation.obstacles.monitor import ObstacleMonitor, ObstacleState
from armwright.simulation.parts import (
    actuators_of,
    drives_make_the_demand,
    dynamics_of,
    initial_command,
    initial_position,
    initial_torque,
)
from armwright.simulation.sample import Interval, Sample
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import Stepping
from armwright.simulation.timeline import MoveTimeline, Timeline
from armwright.type_aliases import Array, Nest, Scalar


class LoopState(NamedTuple):
    """All that the loop carries into a tick. The demand and the torque are of the tick before."""

    tick: Scalar
    arm: ArmState
    link: LinkState
    demand: Array
    torque: Array
    contact: ContactState | None
    sensors: SensorStates
    control: ControlState
    meter: Nest
    monitor: MonitorState
    obstacles: ObstacleState
    contact_record: ContactRecord | None
    between_ticks: list[Array]
    """The poses inside the tick before, if they are recorded."""


class _Substep(NamedTuple):
    number: Scalar
    arm: ArmState
    contact: ContactState | None
    torque_sum: Array | None
    """The sum of the steps' torques so far, if they differ."""
    meter: Nest
    monitor: MonitorState
    obstacles: ObstacleState
    contact_record: ContactRecord | None
    between_ticks: list[Array]


class _Efforts(NamedTuple):
    command: Array
    demand: Array
    torque: Array


class _Tick(NamedTuple):
    """What is the same in all the steps of a tick. The demand is None if the drives make it."""

    t: Scalar
    link: LinkState
    command: Array
    demand: Array | None


class ClosedLoop:
    """One run of a move, traced into a program. `JobLoop` takes it through the steps of a job.

    Args:
        program: The program that is being traced.
        setup: The loop, in which the program's inputs stand for some of the numbers.
        stepping: How the plant is integrated.
        metrics: The metrics to compute in the loop, by name.
        law_in_python: Whether the program calls back for the law. That call is before MuJoCo's.
        series: The columns to record at each tick, if any.
        gives_results: Whether the run is made for its results, and so watches the obstacles.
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
        gives_results: bool = False,
    ) -> None:
        setup = setup.holding_nothing()
        self.program = program
        self.setup = setup
        self.metrics = metrics
        self.gives_results = gives_results
        self._stepping = stepping
        self._surroundings = Surroundings(setup)
        self.contact_monitor = ContactMonitor(setup, is_watching=gives_results)
        self.control = LawWithEstimators(program, setup, law_in_python)
        self._actuators = actuators_of(setup)
        self.set_true_arm(setup)
        self._sensors = LoopSensors(setup, self.dynamics, self._surroundings)
        self.link = CommandLink(program, setup, traced(initial_command(setup)))
        self.obstacles = ObstacleMonitor(program, setup, is_watching=gives_results)
        self.monitor = FaultMonitor(setup, stepping.substeps)
        self._rate = setup.loop.rate
        self._commands_torque = not drives_make_the_demand(setup)
        self._series = series
        poses = 0 if series is None else poses_between_ticks(setup)
        self._recorded_substeps = recorded_substeps(poses, stepping.substeps).tolist()
        self._initial_position = traced(initial_position(setup, self.dynamics, self._actuators))
        hanging = self.dynamics.links(self._initial_position)
        self._initial_torque = traced(initial_torque(setup, hanging))
        self._legs = 1
        self.timeline: Timeline
        self.meter: AnyMeter
        if isinstance(setup.move, Move):  # A job has a timeline and metrics for each of its steps.
            self._legs = setup.move.legs
            self.timeline = MoveTimeline(setup.move)
            self.meter = Meter(metrics, MetricContext(setup, program), self._legs)

    def set_true_arm(self, setup: Setup) -> None:
        """Simulate this setup's true arm from now on, with the parts that it holds."""
        stepping = self._stepping
        is_mujoco = stepping.engine == "mujoco"
        integrator = call_mujoco if is_mujoco else INTEGRATORS[stepping.integrator]
        self.dynamics = dynamics_of(setup)
        self.arm = ActuatedArm(self.program, self._actuators, self.dynamics, integrator)

    def initial_state(self) -> LoopState:
        """Return the state at rest at the job's start."""
        torque = self._initial_torque
        arm = self.arm.initial_state(self._initial_position, torque)
        link = self.link.initial_state()
        contact = self._surroundings.initial_contact(self.dynamics.links(arm.x))
        sensors = self._sensors.initial_state(arm, contact)
        measured, _ = self._sensors.step(sensors, 0.0, arm, contact, torque)
        control = self.control.initial_state(measured)
        efforts = _Efforts(self.link.initial_command, torque, torque)
        signals = self._signals(arm, contact, measured, control, efforts)
        meter = self.meter.initial_state(Sample(self.timeline, 0.0, signals))
        monitor = self.monitor.initial_state()
        return LoopState(
            tick=0.0,
            arm=arm,
            link=link,
            demand=torque,
            torque=torque,
            contact=contact,
            sensors=sensors,
            control=control,
            meter=meter,
            monitor=monitor,
            obstacles=self.obstacles.initial_state(self.dynamics.links(arm.x)),
            contact_record=self.contact_monitor.initial_state(),
            between_ticks=[self.dynamics.links(arm.x) for _ in self._recorded_substeps],
        )

    def step(self, state: LoopState) -> LoopState:
        """Return the state one tick later."""
        measured, sensors = self._measure_at(state)
        t = measured.t
        reference = self.timeline.reference(t)
        command, control = self.control.step(state.control, measured, reference)
        arrived, link = self.link.step(state.link, command)
        at_once = self.link.for_actuators(state.link, arrived, elapsed=0.0)
        demand, torque = self.arm.demand_and_torque(state.arm, at_once)
        if self._commands_torque:
            demand = command

        efforts = _Efforts(command, demand, torque)
        signals = self._signals(state.arm, state.contact, measured, control, efforts)
        self._record(signals, state)
        sample = Sample(self.timeline, t, signals | {"reference": reference.q})
        meter = state.meter
        monitor = state.monitor
        if isinstance(self.meter, Meter) and self._legs > 1:
            before = Sample(self.timeline, (state.tick - 1) / self._rate, signals)
            meter = self.meter.change_job_step(cast(MeterState, meter), before, sample)
            is_new = sample.job_step.index > before.job_step.index
            monitor = self.monitor.change_job_step(monitor, is_new)
        meter = self.meter.step(meter, sample)
        monitor = self.monitor.step(monitor, sample)

        tick = _Tick(t, state.link, arrived, demand if self._commands_torque else None)
        no_torque = 0 * torque if self.link.has_drives else None
        first = _Substep(
            number=0.0,
            arm=state.arm,
            contact=state.contact,
            torque_sum=no_torque,
            meter=meter,
            monitor=monitor,
            obstacles=state.obstacles,
            contact_record=state.contact_record,
            between_ticks=state.between_ticks,
        )
        substeps = self._stepping.substeps
        after = self.program.repeat(substeps, lambda now: self._substep(now, tick), first)
        if after.torque_sum is not None:
            torque = after.torque_sum * (1 / substeps)
        monitor = self.monitor.end_tick(after.monitor)
        return LoopState(
            tick=state.tick + 1,
            arm=after.arm,
            link=link,
            demand=demand,
            torque=torque,
            contact=after.contact,
            sensors=sensors,
            control=control,
            meter=after.meter,
            monitor=monitor,
            obstacles=after.obstacles,
            contact_record=after.contact_record,
            between_ticks=after.between_ticks,
        )

    def is_over(self, state: LoopState, ticks: Scalar) -> Scalar:
        """Return whether the run has had its ticks, or a fault ends it."""
        q = self.dynamics.links(state.arm.x)
        may_go_on = self.monitor.may_go_on(state.monitor, q, self._last_efforts(state).command)
        return ~((state.tick < ticks) & may_go_on)

    def run(self, ticks: Scalar) -> LoopState:
        """Return the state after so many ticks, or where a fault ends the run."""
        return self.run_until(self.initial_state(), ticks)

    def run_until(self, start: LoopState, ticks: Scalar) -> LoopState:
        """Go on from a state as `run` does, for one tick at least."""

        def tick(state: LoopState) -> tuple[LoopState, Scalar]:
            state = self.step(state)
            return state, self.is_over(state, ticks)

        return self.program.until(tick, start)

    def finish(self, state: LoopState) -> Sample:
        """Return the sample at the end of a run, and record it."""
        self._record(self._signals_between_ticks(state), state)
        return self.sample(state, in_step_of=state.tick - 1)

    def sample(self, state: LoopState, in_step_of: Scalar) -> Sample:
        """Return the sample of a state, as a part of the step that some tick is in."""
        return Sample(self.timeline, in_step_of / self._rate, self._signals_between_ticks(state))

    def _signals_between_ticks(self, state: LoopState) -> dict[str, Scalar]:
        measured, _ = self._measure_at(state)
        efforts = self._last_efforts(state)
        return self._signals(state.arm, state.contact, measured, state.control, efforts)

    def _substep(self, now: _Substep, tick: _Tick) -> _Substep:
        h = self._stepping.step
        elapsed = now.number * h
        command = self.link.for_actuators(tick.link, tick.command, elapsed)
        t = tick.t + elapsed
        arm = self.arm
        world = self._surroundings
        if world:
            arm = arm.under(WorldForce(world, world.during(t, h, now.contact)))
        step = arm.measured_step(now.arm, command, h)
        q, qd = map(self.dynamics.links, (step.state.x, step.state.v))
        contact = world.contact_after(now.contact, q, qd)
        at_start = self._motion(t, now.arm, now.contact)
        at_start["demand"] = step.demand if tick.demand is None else tick.demand
        at_start["torque"] = step.torque
        interval = Interval(
            start=Sample(self.timeline, tick.t, at_start),
            end=Sample(self.timeline, tick.t, self._motion(t + h, step.state, contact)),
            duration=h,
        )
        return _Substep(
            number=now.number + 1,
            arm=step.state,
            contact=contact,
            torque_sum=None if now.torque_sum is None else now.torque_sum + step.torque,
            meter=self.meter.substep(now.meter, interval),
            monitor=self.monitor.substep(now.monitor, interval, step.slip),
            obstacles=self.obstacles.substep(now.obstacles, interval),
            contact_record=self.contact_monitor.substep(
                now.contact_record, interval, now.contact, contact
            ),
            between_ticks=[
                np.where(now.number < count, interval.end.q, pose)
                for count, pose in zip(self._recorded_substeps, now.between_ticks, strict=True)
            ],
        )

    def _last_efforts(self, state: LoopState) -> _Efforts:
        command = state.demand if state.link.sent is None else state.link.sent
        return _Efforts(command, state.demand, state.torque)

    def _measure_at(self, state: LoopState) -> tuple[Measured, SensorStates]:
        return self._sensors.step(state.sensors, state.tick, state.arm, state.contact, state.torque)

    def _motion(self, t: Scalar, arm: ArmState, contact: ContactState | None) -> dict[str, Scalar]:
        signals = {
            "t": t,
            "q": self.dynamics.links(arm.x),
            "qd": self.dynamics.links(arm.v),
            "motor_qd": self.dynamics.motors(arm.v),
        }
        if self._surroundings:
            signals["contact_force"] = np.zeros(3) if contact is None else contact.wrench[:3]
        if contact is not None and len(contact.touches) > 1:
            forces = [np.linalg.norm(touch.wrench[:3]) for touch in contact.touches]
            signals["surface_forces"] = traced(forces)
        return signals

    def _signals(
        self,
        arm: ArmState,
        contact: ContactState | None,
        measured: Measured,
        control: ControlState,
        efforts: _Efforts,
    ) -> dict[str, Scalar]:
        """Return what a `Sample` has at a tick, and what a `Trace` has in a row."""
        signals = self._motion(measured.t, arm, contact) | efforts._asdict()
        signals["measured"] = measured.q
        signals["measured_qd"] = measured.qd
        if self._surroundings:
            signals["wrench"] = measured.wrench
        signals["payload_estimate"] = np.nan
        if control.payload is not None:
            signals["payload_estimate"] = control.payload.mass
        return signals

    def _record(self, signals: Mapping[str, Scalar], state: LoopState) -> None:
        if self._series is not None:
            row: dict[str, Nest] = dict(signals)
            row["last_torque"] = state.torque
            row["between_ticks"] = state.between_ticks
            self.program.record(self._series.arrange(row))
