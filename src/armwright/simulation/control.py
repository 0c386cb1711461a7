"""The law with its estimators: the part of the loop that computes a command."""

from __future__ import annotations

from typing import NamedTuple

from armwright.compiler.arrays import traced
from armwright.compiler.program import Program
from armwright.controllers import Measured
from armwright.controllers.estimators import (
    DisturbanceEstimate,
    MomentumObserver,
    PayloadEstimate,
    PayloadEstimator,
)
from armwright.controllers.running_law import RunningLaw
from armwright.mechanics.payloads import set_last_payload
from armwright.motion import Reference
from armwright.simulation.called_law import CalledLaw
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

    def initial_state(self, measured: Measured) -> ControlState:
        state = ControlState(law=self._law.initial_state(measured))
        if self._payload_estimator is not None:
            state = state._replace(payload=self._payload_estimator.initial_state(measured))
        if self._observer is not None:
            state = state._replace(disturbance=self._observer.initial_state(measured))
        return state

    def step(
        self, state: ControlState, measured: Measured, reference: Reference
    ) -> tuple[Array, ControlState]:
        """Return the command for the drives, and the state for the next tick."""
        payload = None
        if self._payload_estimator is not None and state.payload is not None:
            payload = self._payload_estimator.step(state.payload, measured)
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
