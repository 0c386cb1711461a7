"""The modes of a law that can't be traced, identified from its inputs and outputs.

The law is taken through its run again, and saved at each pose. There it is fed small pulses, and a
linear model is fitted to its responses. A model counts only if it then predicts the law's response
to a random input.
"""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.errors import InputError
from armwright.simulation.called_law import Caller, unpack
from armwright.simulation.linearization import steady_state
from armwright.simulation.linearization.held_loop import HeldPose
from armwright.simulation.linearization.impulse_test import (
    PUSH_ERROR,
    PUSH_TIME,
    ImpulseResponse,
    resistible_test_torque,
    trace_impulse_test,
)
from armwright.simulation.linearization.law_checkpoint import LawCheckpoint
from armwright.simulation.linearization.law_gains import (
    GAIN_TICKS,
    SLOW_RATES,
    gains_of,
    slow_gains_of,
)
from armwright.simulation.linearization.law_measurement import (
    Measurement,
    fit_models,
    measure_probes,
)
from armwright.simulation.linearization.law_modes import LawModes, select_modes
from armwright.simulation.linearization.linear_plant import LinearPlant
from armwright.simulation.linearization.operating_point import (
    LEAD_TICKS,
    PROBE_COUNT,
    PROBE_ERRORS,
    OperatingPoint,
)
from armwright.simulation.linearization.realization import stack_systems
from armwright.simulation.linearization.runs import Poses, Runs
from armwright.simulation.linearization.systems import StateSpace
from armwright.simulation.loop_kernels import trace_law_state
from armwright.simulation.parts import law_input_count
from armwright.type_aliases import Array, Scalar
from armwright.user_code.hidden_state import StateSnapshot
from armwright.user_code.quiet import without_output

_NO_STATE = (1.0, np.zeros(1))  # For a kernel that takes the law's state, which Python holds here.


class _LawAtTick(NamedTuple):
    """The law at a tick, and what it demands with no error but the arm's `offset`."""

    checkpoint: LawCheckpoint
    tick: Scalar
    demand: Array
    offset: Scalar = 0.0


class _Approach(NamedTuple):
    """The law LEAD_TICKS before a pose of its run, and the signals that it was given there.

    `checkpoint` and `tick` are those before the pose, while `signals` are those at the pose.
    """

    pose: int
    checkpoint: LawCheckpoint
    tick: int
    signals: Array


class MeasuredLaw:
    """The law of some runs, measured at their poses. It has the interface of `TracedLaw`."""

    is_exact = False
    is_smooth = False

    def __init__(self, runs: Runs, poses: Poses, plant: LinearPlant) -> None:
        self._real_runs = runs
        self._runs = runs.idealised()
        self._poses = poses
        self._plant = plant
        self._sizes = steady_state.demand_range(self._runs.setup)
        # `modes` fills these by pose, and the impulse tests start from them.
        self._at_rest: dict[int, _LawAtTick] = {}
        self._moving: dict[int, _LawAtTick] = {}
        self._moving_without_offsets: dict[int, _LawAtTick] = {}

    @functools.cached_property
    def modes(self) -> LawModes:
        """The law's linear models at every pose."""
        pose_count, n = self._poses.q.shape
        models: dict[tuple[int, int], StateSpace] = {}
        demands = np.zeros((pose_count, 2 * PROBE_COUNT, 2, n))  # At a point and at its mirror.
        errors = np.zeros((pose_count, 2 * PROBE_COUNT))
        for run in range(len(self._runs)):
            with self._without_side_effects():
                for approach in self._approaches(run):
                    measurements = self._measure(approach)
                    for probe, measurement in measurements.items():
                        demands[approach.pose, probe] = measurement.demands
                        errors[approach.pose, probe] = measurement.error
                    for probe, model in fit_models(measurements).items():
                        models[approach.pose, probe] = model
        return self._modes_among(models, demands, errors)

    def impulse_test(
        self, pose: Array, speed: float, *, is_moving: bool, push_share: float = 1.0
    ) -> ImpulseResponse:
        """Run the impulse test at these poses, with this fraction of the usual push."""
        by_pose = [self._impulse_test(index, speed, is_moving, push_share) for index in pose]
        return ImpulseResponse(*map(np.array, zip(*by_pose, strict=True)))

    def _modes_among(
        self, models: dict[tuple[int, int], StateSpace], demands: Array, errors: Array
    ) -> LawModes:
        """Select the modes from the models, whose keys are a pose and a probe."""
        setup = self._runs.setup
        n = self._poses.q.shape[1]
        is_linear = np.zeros(errors.shape, dtype=bool)
        gains = np.zeros((*errors.shape, n, 2, 3))
        slow_gains = np.zeros((*errors.shape, n, 2, 2 * len(SLOW_RATES)))
        for place, model in models.items():
            is_linear[place] = True
            gains[place] = gains_of(model.pulse_response(GAIN_TICKS))
            slow_gains[place] = slow_gains_of(model, setup.loop.rate)
        is_clipped = np.asarray((abs(demands) >= self._sizes.limit).any(axis=(2, 3)))
        is_distinct, is_dominant = select_modes(
            gains, slow_gains, is_linear=is_linear, is_clipped=is_clipped
        )
        poses, probes = np.nonzero(is_distinct)
        laws = [models[place] for place in zip(poses.tolist(), probes.tolist(), strict=True)]
        ahead, behind = np.moveaxis(demands[:, : len(PROBE_ERRORS)], 2, 0)
        return LawModes(
            laws=stack_systems(laws, outputs=n, inputs=law_input_count(setup)),
            pose=poses,
            is_dominant=is_dominant[is_distinct],
            error=errors[is_distinct],
            is_moving=probes >= PROBE_COUNT,
            restoring_torque=(behind - ahead) / 2,
            has_moving_model=np.asarray(is_linear[:, PROBE_COUNT:].any(axis=1)),
        )

    def _impulse_test(
        self, pose: int, speed: float, is_moving: bool, push_share: float
    ) -> list[Array]:
        poses = self._poses
        speed_share = 1.0 if is_moving else 0.0
        qd = speed_share * poses.qd[pose]
        qdd = speed_share * poses.qdd[pose]
        if is_moving:
            with self._without_side_effects():
                settled = self._settled(pose, self._moving_without_offsets[pose], speed_share)
            law = settled or self._moving[pose]
            push = np.zeros_like(qd)
        else:
            law = self._at_rest[pose]
            push = push_share * self._push(pose)
        start = HeldPose(law.tick, poses.q[pose] + law.offset, qd, qdd, law.demand)
        kernel = self._runs.loop_kernel(trace_impulse_test)
        inputs = [*self._runs.law_inputs(poses.run[pose]), *start, push, speed, *_NO_STATE]
        checkpoint = law.checkpoint
        with self._without_side_effects(), checkpoint.experiment():
            return kernel.run(inputs, [checkpoint.step_from_row])

    def _push(self, pose: int) -> Array:
        """Return a steady torque that the law at rest can resist."""
        law = self._at_rest[pose]
        checkpoint = law.checkpoint
        ticks = math.ceil(PUSH_TIME * checkpoint.rate)
        on_reference = self._point_at_rest(pose, law.tick + ticks)._replace(is_growing=0.0)
        point = on_reference._replace(error=PUSH_ERROR)
        with self._without_side_effects():
            ahead = checkpoint.advance_to(point, ticks).demand
            behind = checkpoint.advance_to(point.mirrored(backward=False), ticks).demand
            resting = checkpoint.advance_to(on_reference, ticks).demand
        return resistible_test_torque(behind, resting, ahead)

    def _point_at_rest(self, pose: int, tick: Scalar) -> OperatingPoint:
        """Return the operating point at which the arm stands at a pose, with no error."""
        q = self._plant.measured_q[pose]
        holding = self._plant.holding_torque[pose]
        return OperatingPoint(tick, q, qd=0 * q, qdd=0 * q, torque=holding, error=0.0)

    @contextlib.contextmanager
    def _without_side_effects(self) -> Iterator[None]:
        """Hide what the law prints, and afterwards restore what its class and globals held."""
        snapshot = StateSnapshot(self._runs.setup.controller.law)
        try:
            with without_output(), np.errstate(all="ignore"):
                yield
        finally:
            snapshot.restore()

    def _approaches(self, run: int) -> Iterator[_Approach]:
        """Replay a run's signals to its law, and stop shortly before each of the run's poses."""
        setup = self._runs.setup_of(run)
        rate = setup.loop.rate
        with self._without_side_effects():
            signals = self._recorded_signals(run)
        caller = Caller(setup)
        last_time = (setup.ticks - 1) / rate
        poses = np.flatnonzero(self._poses.run == run)
        ticks_done = 0
        for pose in poses[np.argsort(self._poses.t[poses], kind="stable")]:
            tick = max(round(self._poses.t[pose] * rate) - LEAD_TICKS, 1)
            for row in signals[ticks_done:tick]:
                caller(row)
            ticks_done = tick
            checkpoint = LawCheckpoint(caller, self._runs.payload_estimates[run], rate, last_time)
            at_the_pose = signals[min(tick + LEAD_TICKS, len(signals) - 1)]
            yield _Approach(int(pose), checkpoint, tick, at_the_pose)
            checkpoint.restore()

    def _recorded_signals(self, run: int) -> list[Array]:
        """Simulate a real run again, and return what its law was given on each tick."""
        runs = self._real_runs
        setup = runs.setup_of(run)
        caller = Caller(setup)
        signals: list[Array] = []

        def record_and_call(row: Array) -> Array:
            signals.append(row)
            return caller(row)

        stepping = replace(runs.method.stepping, engine="native")
        kernel = runs.loop_kernel(trace_law_state, stepping)
        kernel.run([*runs.values(runs.method.parameters, run), setup.ticks], [record_and_call])
        return signals

    def _measure(self, approach: _Approach) -> dict[int, Measurement]:
        """Return the measurements at one pose, by their columns in `select_modes`."""
        pose, checkpoint, tick, signals = approach
        poses = self._poses
        holding = self._plant.holding_command[pose]

        moving = self._point_at_rest(pose, tick + LEAD_TICKS)
        moving = moving._replace(qd=poses.qd[pose], qdd=poses.qdd[pose])
        self._moving_without_offsets[pose] = _advanced(checkpoint, moving, LEAD_TICKS)
        if moving.qd.any():
            moving = _with_offsets(checkpoint, moving, signals, holding, self._sizes)
        self._moving[pose] = _advanced(checkpoint, moving, LEAD_TICKS)

        rest_ticks = LEAD_TICKS + round(poses.hold[pose] * checkpoint.rate)
        rested = _advanced(checkpoint, self._point_at_rest(pose, tick + rest_ticks), rest_ticks)
        rested = self._settled(pose, rested, speed_share=0.0) or rested
        self._at_rest[pose] = rested

        at_rest = self._point_at_rest(pose, rested.tick + LEAD_TICKS)
        measurements = measure_probes(rested.checkpoint, at_rest, self._sizes.limit)
        measurements += measure_probes(checkpoint, moving, self._sizes.limit)
        return {probe: found for probe, found in enumerate(measurements) if found is not None}

    def _settled(self, pose: int, law: _LawAtTick, speed_share: float) -> _LawAtTick | None:
        """Return the law in its steady state, or None if it is there already or does not get there.

        The reference moves at `speed_share` times its own velocity.
        """
        runs = self._runs
        poses = self._poses
        holding = self._plant.holding_command[pose]
        sizes = self._sizes
        if not steady_state.is_unsettled(law.demand, holding, sizes):
            return None
        qd = speed_share * poses.qd[pose]
        qdd = speed_share * poses.qdd[pose]
        start = HeldPose(law.tick, poses.q[pose], qd, qdd, law.demand)
        kernel = runs.loop_kernel(steady_state.trace_settling)
        inputs = [*runs.law_inputs(poses.run[pose]), *start, *_NO_STATE]
        tick = law.tick + (steady_state.settling_ticks(runs.setup) + LEAD_TICKS)
        point = self._point_at_rest(pose, tick)._replace(qd=qd, qdd=qdd)
        checkpoint = law.checkpoint
        with contextlib.suppress(InputError):  # The law raises on the way.
            with checkpoint.experiment():
                is_calm, _ = kernel.run(inputs, [checkpoint.step_from_row])
            settled = _advanced(checkpoint.current(), point, LEAD_TICKS)
            if is_calm and steady_state.is_more_settled(settled.demand, law.demand, holding, sizes):
                return settled
        return None


def _advanced(checkpoint: LawCheckpoint, point: OperatingPoint, ticks: int) -> _LawAtTick:
    """Return the law after the ticks that lead up to a point."""
    advanced, demand = checkpoint.advance_to(point, ticks)
    return _LawAtTick(advanced, point.tick, demand, point.offset)


def _with_offsets(
    checkpoint: LawCheckpoint,
    point: OperatingPoint,
    signals: Array,
    holding: Array,
    sizes: steady_state.DemandRange,
) -> OperatingPoint:
    """Return a moving point with the run's own errors on the joints that need them.

    `signals` are what the law was given there in its run, and `holding` is the demand that
    holds the arm there.
    """
    measured, reference, _ = unpack(signals)
    offset = measured.q - reference.q
    velocity_offset = measured.qd - reference.qd

    def demands_around(at: OperatingPoint) -> Array:
        points = [at._replace(error=error) for error in steady_state.RESPONSE_ERRORS]
        return np.array([checkpoint.advance_to(each, LEAD_TICKS).demand for each in points])

    with_offsets = point._replace(offset=offset, velocity_offset=velocity_offset)
    try:
        demands_without = demands_around(point)
        demands_with = demands_around(with_offsets)
    except InputError:  # The law raises there.
        return point
    joints = steady_state.lagging_joints(demands_with, demands_without, holding, sizes)
    return point._replace(
        offset=np.where(joints, offset, 0.0),
        velocity_offset=np.where(joints, velocity_offset, 0.0),
    )
