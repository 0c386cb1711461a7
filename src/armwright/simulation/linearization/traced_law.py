"""The modes of a law that can be traced, from its exact Jacobians."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np

from armwright.controllers.settings import is_built_in
from armwright.simulation.linearization.held_loop import HeldPose
from armwright.simulation.linearization.impulse_test import (
    PUSH_ERROR,
    PUSH_TIME,
    ImpulseResponse,
    resistible_test_torque,
    trace_impulse_test,
)
from armwright.simulation.linearization.law_gains import (
    GAIN_TICKS,
    NO_FEEDBACK_SHARE,
    SAME_GAIN_TOLERANCE,
    gains_differ,
    gains_of,
    rise_and_fall,
    slow_gains_of,
    stiffness_of,
)
from armwright.simulation.linearization.law_jacobian import trace_jacobian_at_rest
from armwright.simulation.linearization.law_modes import LawModes, select_modes
from armwright.simulation.linearization.linear_plant import LinearPlant
from armwright.simulation.linearization.operating_point import (
    DIRECTION_TOLERANCE,
    LEAD_TICKS,
    LOW_SPEED_SHARE,
    PROBE_COUNT,
    PROBE_ERRORS,
)
from armwright.simulation.linearization.runs import Poses, Runs
from armwright.simulation.linearization.saturation import probe_errors
from armwright.simulation.linearization.steady_state import demand_range
from armwright.simulation.linearization.systems import StateSpace
from armwright.simulation.linearization.traced_states import LawStates, Linearization, TracedStates
from armwright.type_aliases import Array

_WATCHED_TICKS_BY_ERROR = {0.0: 1100, 1.1e-2: 48}
"""At which errors the gains are watched for changes, and for how many ticks. An error that is
held for long would only wind an integral up."""
_UNCHANGED_SHARE = 1e-9  # A Jacobian that changes by less is the same as before.
_MAX_WATCHED_CHANGES = 64
_ERROR_REDUCTION = 0.8  # The factor by which a saturated joint's error falls.


class _Probes(NamedTuple):
    """The law's probes at rest, or those on the move, with a row for each pose.

    `jacobian` is the mean of that with the arm ahead of its reference and that with it behind.
    """

    errors: Array
    jacobian: Array
    demand_ahead: Array
    demand_behind: Array


class TracedLaw:
    """The law of some runs, linearised at their poses."""

    is_exact = True

    def __init__(self, runs: Runs, poses: Poses, plant: LinearPlant) -> None:
        self._states = TracedStates(runs, poses, plant)
        self._runs = runs.idealised()
        self._poses = poses
        self._plant = plant
        self._is_built_in = is_built_in(runs.setup.controller.law)

    @property
    def is_smooth(self) -> bool:
        """Whether the law has no switch, limit or rounding, so that its Jacobian says all."""
        return self._is_built_in or self._states.traced.is_smooth

    @functools.cached_property
    def modes(self) -> LawModes:
        """The law's linear models at every pose."""
        return self._built_in_modes() if self._is_built_in else self._probed_modes()

    def impulse_test(
        self, pose: Array, speed: float, *, is_moving: bool, push_share: float = 1.0
    ) -> ImpulseResponse:
        """Run the impulse test at these poses, with this fraction of the usual push."""
        states = self._states
        poses = self._poses.rows(pose)
        speed_share = 1.0 if is_moving else 0.0
        qd = speed_share * poses.qd
        qdd = speed_share * poses.qdd
        if is_moving:
            law = states.moving.rows(pose)
            demand = states.demand(law.without_offsets(), pose, speed_share=speed_share)
            law = states.settled(law, pose, demand, speed_share=speed_share)
            _, state, demand = states.linearize(
                law, pose, np.zeros(len(pose)), speed_share=speed_share
            )
            law = law.after(LEAD_TICKS, state)
            push = np.zeros_like(qd)
        else:
            law = states.at_rest.rows(pose)
            demand = states.demand(law, pose, speed_share=speed_share)
            push = push_share * self._push(pose)
        start = HeldPose(law.tick, poses.q + law.offset, qd, qdd, demand)
        kernel = self._runs.loop_kernel(trace_impulse_test)
        inputs = [*self._runs.law_inputs(poses.run), *start, push, speed, law.is_fresh, law.state]
        return ImpulseResponse(*kernel.run_batch(inputs, len(pose), jobs=None))

    def _push(self, pose: Array) -> Array:
        """Return a steady torque that the law at rest can resist."""
        ticks = math.ceil(PUSH_TIME * self._runs.setup.loop.rate)
        law = self._states.at_rest.rows(pose)

        def demand_at(error: Array) -> Array:
            return self._states.linearize(
                law, pose, error, speed_share=0.0, lead_ticks=ticks, is_growing=False
            ).demand

        error = np.full(len(pose), PUSH_ERROR)
        return resistible_test_torque(demand_at(-error), demand_at(0 * error), demand_at(error))

    def _built_in_modes(self) -> LawModes:
        """Return one mode a pose, from the Jacobian at rest.

        That serves, since a built-in law's gains depend on no state and have no switch.
        """
        runs = self._runs
        poses = self._poses
        count, n = poses.q.shape
        kernel = runs.compiled(trace_jacobian_at_rest, runs.method.parameters)
        inputs = [
            *runs.law_inputs(poses.run),
            poses.t,
            poses.q,
            self._plant.measured_q,
            self._plant.holding_torque,
        ]
        (jacobian,) = kernel.run_batch(inputs, count)
        return LawModes(
            laws=StateSpace.of_jacobian(jacobian, states=jacobian.shape[1] - n),
            pose=np.arange(count),
            is_dominant=np.full(count, True),
            error=np.zeros(count),
            is_moving=np.full(count, False),
            restoring_torque=np.zeros((count, len(PROBE_ERRORS), n)),
            has_moving_model=np.full(count, True),
        )

    def _probed_modes(self) -> LawModes:
        """Return the modes that probes at rest and on the move show."""
        setup = self._runs.setup
        at_rest = self._probes_at_rest()
        probes = _Probes(*map(np.hstack, zip(at_rest, self._probes_on_the_move(), strict=True)))
        demands = np.abs([probes.demand_ahead, probes.demand_behind])
        is_clipped = np.asarray((demands >= demand_range(setup).limit).any(axis=(0, 3)))
        is_linear = np.isfinite(probes.jacobian.sum(axis=(2, 3)))
        if self._states.traced.has_varying_gains:
            is_linear &= ~self._has_unsteady_gains()[self._poses.run, None]
        is_distinct, is_dominant = select_modes(
            self._gains(probes.jacobian),
            slow_gains_of(self._systems(probes.jacobian), setup.loop.rate),
            is_linear=is_linear,
            is_clipped=is_clipped,
        )
        pose, probe = np.nonzero(is_distinct)
        restoring_torque = (at_rest.demand_behind - at_rest.demand_ahead) / 2
        return LawModes(
            laws=self._systems(probes.jacobian[is_distinct]),
            pose=pose,
            is_dominant=is_dominant[is_distinct],
            error=probes.errors[pose, probe].max(axis=1),
            is_moving=probe >= PROBE_COUNT,
            restoring_torque=restoring_torque[:, : len(PROBE_ERRORS)],
            has_moving_model=np.asarray(is_linear[:, PROBE_COUNT:].any(axis=1)),
        )

    def _probes_at_rest(self) -> _Probes:
        law = self._states.at_rest
        errors = self._probe_errors(law, speed_share=0.0)
        ahead = self._probe(law, errors, speed_share=0.0)
        behind = self._probe(law, -errors, speed_share=0.0)
        return _Probes(errors, (ahead.jacobian + behind.jacobian) / 2, ahead.demand, behind.demand)

    def _probes_on_the_move(self) -> _Probes:
        """Probe the moving law. Each mirror image goes backward, unless the direction matters."""
        law = self._states.moving
        errors = self._probe_errors(law, speed_share=1.0)
        ahead = self._probe(law, errors, speed_share=1.0)
        behind = self._probe(law, -errors, speed_share=1.0)
        backward = self._probe(law, -errors, speed_share=-1.0)
        one_way = (ahead.jacobian + behind.jacobian) / 2
        both_ways = (ahead.jacobian + backward.jacobian) / 2
        differs_at_speed = gains_differ(
            self._gains(one_way), self._gains(both_ways), DIRECTION_TOLERANCE
        )
        slowly_forward = self._probe(law, errors, speed_share=LOW_SPEED_SHARE).jacobian
        slowly_backward = self._probe(law, errors, speed_share=-LOW_SPEED_SHARE).jacobian
        differs_at_low_speed = gains_differ(
            self._gains(slowly_forward), self._gains(slowly_backward), SAME_GAIN_TOLERANCE
        )
        direction_matters = differs_at_speed | differs_at_low_speed
        jacobian = np.where(direction_matters[..., None, None], one_way, both_ways)
        return _Probes(errors, jacobian, ahead.demand, behind.demand)

    def _has_unsteady_gains(self) -> Array:
        """Return, for each run, whether the gains jump up and down under a steady input.

        Those of a law that acts on every fourth tick do. They are watched where the run ends.
        """
        count = len(self._runs)
        last_pose = np.searchsorted(self._poses.run, np.arange(count), side="right") - 1
        is_unsteady = np.zeros(count, dtype=bool)
        for error, ticks in _WATCHED_TICKS_BY_ERROR.items():
            jacobians = self._successive_jacobians(last_pose, np.full(count, error), ticks)
            is_unsteady |= rise_and_fall(self._gains(np.stack(jacobians, axis=1)))
        return is_unsteady

    def _successive_jacobians(self, pose: Array, error: Array, ticks: int) -> list[Array]:
        """Run the law at rest tick by tick, and return its Jacobian each time that it changes."""
        law = self._states.at_rest.rows(pose)
        seen: list[Array] = []
        for lead_ticks in [LEAD_TICKS] + [1] * ticks:
            jacobian, state, _ = self._states.linearize(
                law, pose, error, speed_share=0.0, lead_ticks=lead_ticks
            )
            jacobian = np.where(np.isfinite(jacobian), jacobian, 0.0)
            law = law._replace(tick=law.tick + lead_ticks, state=state)
            if not seen or abs(jacobian - seen[-1]).max() > _UNCHANGED_SHARE * abs(jacobian).max():
                seen.append(jacobian)
            if len(seen) > _MAX_WATCHED_CHANGES:
                break
        return seen

    def _gains(self, jacobian: Array) -> Array:
        return gains_of(self._systems(jacobian).pulse_response(GAIN_TICKS))

    def _systems(self, jacobian: Array) -> StateSpace:
        finite = np.where(np.isfinite(jacobian), jacobian, 0.0)
        return StateSpace.of_jacobian(finite, self._states.traced.state_size)

    def _probe_errors(self, law: LawStates, *, speed_share: float) -> Array:
        """Return each joint's error in each probe at each pose.

        A joint saturates where it reaches `max_torque`, or where it has lost its stiffness to a
        limit of the law's own.
        """
        count, n = self._poses.q.shape
        usual_errors = np.broadcast_to(PROBE_ERRORS[:, None], (count, len(PROBE_ERRORS), n))
        usual = self._probe(law, usual_errors, speed_share=speed_share)
        stiffest = stiffness_of(self._gains(usual.jacobian)).max(axis=1)
        limit = demand_range(self._runs.setup).limit

        def is_saturated(pose: Array, errors: Array) -> Array:
            found = np.zeros(errors.shape, dtype=bool)
            for side in (errors, -errors):
                jacobian, _, demand = self._states.linearize(
                    law.rows(pose), pose, side, speed_share=speed_share
                )
                found |= abs(demand) >= limit
                found |= stiffness_of(self._gains(jacobian)) < NO_FEEDBACK_SHARE * stiffest[pose]
            return found

        return probe_errors(is_saturated, poses=count, joints=n, reduction=_ERROR_REDUCTION)

    def _probe(self, law: LawStates, errors: Array, *, speed_share: float) -> Linearization:
        """Linearise the law at errors that have a row for each pose and a column for each probe.

        The result has the same rows and columns, and is NaN where the errors are.
        """
        pose, probe = np.nonzero(np.isfinite(errors).all(axis=2))
        found = self._states.linearize(
            law.rows(pose), pose, errors[pose, probe], speed_share=speed_share
        )
        tables = []
        for values in found:
            table = np.full((*errors.shape[:2], *values.shape[1:]), np.nan)
            table[pose, probe] = values
            tables.append(table)
        return Linearization(*tables)
