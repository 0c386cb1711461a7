"""The law with its estimators: the part of the loop that computes a command."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.program import Program
from armwright.compiler.selection import select
from armwright.controllers import Measured
from armwright.controllers.estimators import (
    DisturbanceEstimate,
    MomentumObserver,
    PayloadEstimate,
    PayloadEstimator,
)
from armwright.controllers.running_law import RunningLaw
from armwright.mechanics.carried import set_carried
from armwright.mechanics.payloads import set_last_payload
from armwright.motion import Reference
from armwright.simulation.called_law import CalledLaw
from armwright.simulation.job_steps import CurrentStep
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Nest, Scalar


class ControlState(NamedTuple):
    """The states of the law and of its estimators. One that the controller lacks has None."""

    law: Nest = None
    payload: PayloadEstimate | None = None
    disturbance: DisturbanceEstimate | None = None


class LawWithEstimators:
    """The payload estimator, the disturbance observer and the law, traced into a program.

    Args:
        program: The program that is being traced.
        setup: The loop.
        law_in_python: Whether the law stays in Python, and is called on every tick.
        held_payload: A mass that takes the place of the payload's estimate.
    """

    def __init__(
        self,
        program: Program,
        setup: Setup,
        law_in_python: bool,
        held_payload: Scalar | None = None,
    ) -> None:
        controller = setup.controller
        context = setup.context()
        self._law = CalledLaw(program) if law_in_python else RunningLaw(controller, context)
        self._model = context.arm
        self._restart_time: Scalar | None = None
        self._rate = setup.loop.rate
        self.set_carried(setup.carried)
        self._payload_estimator = None
        if controller.identifies:
            self._model = context.arm.with_payload(0.0)
            if held_payload is None:
                self._payload_estimator = PayloadEstimator(context.arm, setup.period)
            else:
                self._set_payload(held_payload)
        self._observer = None
        if controller.observer is not None:
            bandwidth = setup["controller.observer"]
            self._observer = MomentumObserver(self._model, setup.period, bandwidth)

    def begin_step(self, step: CurrentStep) -> None:
        """Follow the load of a job's step. An estimate of it starts afresh if it has changed."""
        self.set_carried(step.carried)
        if step.carried is not None:
            self._restart_time = np.where(step.changes_load > 0, step.first_tick, -1.0) / self._rate

    def set_carried(self, parameters: Array | None) -> None:
        """Put the parts that are held into the law's model and the observer's, if they are known.

        The two are one object then.
        """
        if parameters is not None:
            set_carried(self._model, parameters)

    def initial_state(self, measured: Measured) -> ControlState:
        state = ControlState(law=self._law.initial_state(measured))
        if self._payload_estimator is not None:
            state = state._replace(payload=self._payload_estimator.initial_state(measured))
        if self._observer is not None:
            state = state._replace(disturbance=self._observer.initial_state(measured))
        return state

    def step(
        self,
        state: ControlState,
        measured: Measured,
        reference: Reference,
        load_has_changed: Scalar | None = None,
    ) -> tuple[Array, ControlState]:
        """Return the command for the drives, and the state for the next tick.

        If the load has changed, its estimate starts afresh. By default `begin_step` says when.
        """
        if load_has_changed is None and self._restart_time is not None:
            load_has_changed = np.abs(measured.t - self._restart_time) < 0.5 / self._rate
        payload = None
        if self._payload_estimator is not None and state.payload is not None:
            payload = self._payload_estimator.step(state.payload, measured)
            if load_has_changed is not None:
                afresh = self._payload_estimator.initial_state(measured)
                payload = select(load_has_changed, afresh, payload)
            self._set_payload(payload.mass)
        disturbance = None
        if self._observer is not None and state.disturbance is not None:
            disturbance = self._observer.step(state.disturbance, measured)
        demand, law_state = self._law.step(state.law, measured, reference)
        if disturbance is not None:
            demand = demand + disturbance.torque
        return traced(demand), ControlState(law_state, payload, disturbance)

    def _set_payload(self, mass: Scalar) -> None:
        """Put a mass into the models of the law and of the observer."""
        self._law.set_payload(mass)
        set_last_payload(self._model, mass)
