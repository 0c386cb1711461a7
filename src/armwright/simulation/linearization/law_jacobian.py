"""Kernels that give a traced law's Jacobian, by its state and by what it measures."""

from __future__ import annotations

from typing import NamedTuple, cast

from armwright.compiler.derivatives import depends_on, is_smooth, jacobian
from armwright.compiler.kernel import Kernel
from armwright.compiler.nests import flatten, refill
from armwright.compiler.program import Program
from armwright.controllers import Measured
from armwright.controllers.running_law import RunningLaw
from armwright.motion import Reference
from armwright.simulation.forces.held_contact import in_contact
from armwright.simulation.linearization.held_loop import given_state
from armwright.simulation.linearization.operating_point import LEAD_TICKS, OperatingPoint
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Nest, Scalar


class JacobianKernel(NamedTuple):
    """The kernel of `trace_jacobian`, and what tracing showed of the law.

    Attributes:
        kernel: The compiled kernel.
        state_size: How many numbers the law's state has.
        is_smooth: Whether the law has no switch, limit or rounding.
        has_varying_gains: Whether its gains can depend on its state or on the time.
    """

    kernel: Kernel
    state_size: int
    is_smooth: bool
    has_varying_gains: bool


def trace_jacobian_at_rest(program: Program, setup: Setup) -> Kernel:
    """Return a kernel that gives the Jacobian of a law in its initial state, at rest.

    It takes the payload's estimate, the time, the reference's position, the measured position and
    the measured torque.
    """
    n = len(setup.arm.joint_names)
    law = _law_with_payload_input(program, setup)
    t = cast(float, program.input())  # `Measured` has the type that laws see.
    q = program.input(n)
    measured_q = program.input(n)
    torque = program.input(n)
    contact = setup.contact_at_the_pose
    measured, reference = in_contact(
        contact, Measured(t, measured_q, 0 * q, torque), Reference(q, 0 * q, 0 * q)
    )
    state = law.initial_state(measured)
    program.output(_jacobian(law, state, measured, reference, by_wrench=contact is not None))
    return Kernel(program)


def trace_jacobian(program: Program, setup: Setup) -> JacobianKernel:
    """Return a kernel that runs a law up to an operating point, and linearises it there.

    It takes the payload's estimate, the fields of an `OperatingPoint`, the number of ticks that
    lead up to the point, and the law's first state as `given_state` takes it. It gives the
    Jacobian, the state with one number to spare, and the demand.
    """
    n = len(setup.arm.joint_names)
    rate = setup.loop.rate
    law = _law_with_payload_input(program, setup)
    point = OperatingPoint(
        tick=program.input(),
        q=program.input(n),
        qd=program.input(n),
        qdd=program.input(n),
        torque=program.input(n),
        error=program.input(n),
        is_growing=program.input(),
        offset=program.input(n),
        velocity_offset=program.input(n),
    )
    lead_ticks = program.input()
    contact = setup.contact_at_the_pose

    def signals(ticks_later: Scalar) -> tuple[Measured, Reference]:
        return in_contact(contact, *point.signals(ticks_later, rate), ticks_later >= -LEAD_TICKS)

    first_measured, _ = signals(-lead_ticks)
    first_state = given_state(program, law.initial_state(first_measured))

    def advance(now: tuple[Scalar, Nest]) -> tuple[tuple[Scalar, Nest], Scalar]:
        ticks_later, state = now
        _, state = law.step(state, *signals(ticks_later))
        return (ticks_later + 1, refill(first_state, flatten(state))), ticks_later + 1 >= 0

    _, state = program.until(advance, (-lead_ticks, first_state))
    measured, reference = signals(0.0)
    # The law gets a copy of its state, which it may change in place.
    demand, next_state = law.step(refill(state, flatten(state)), measured, reference)
    derivatives = _jacobian(law, state, measured, reference, by_wrench=contact is not None)
    program.output(derivatives)
    program.output([*flatten(state), 0.0])
    program.output(demand)
    return JacobianKernel(
        Kernel(program),
        state_size=len(flatten(state)),
        is_smooth=is_smooth([demand, next_state]),
        has_varying_gains=depends_on(derivatives, [state, point.tick]),
    )


def _law_with_payload_input(program: Program, setup: Setup) -> RunningLaw:
    """Return the law, with the payload's estimate held at the program's next input."""
    law = RunningLaw(setup.controller, setup.context())
    law.set_payload(program.input())
    law.set_carried(setup.carried)
    return law


def _jacobian(
    law: RunningLaw, state: Nest, measured: Measured, reference: Reference, *, by_wrench: bool
) -> Array:
    """Return the derivative of the next state and the demand, by the state and the measurements."""

    def tick(at: tuple[Nest, Array, Array, Array, Array | None]) -> tuple[Nest, Array]:
        old_state, q, qd, torque, wrench = at
        given = Measured(measured.t, q, qd, torque, wrench=wrench)
        demand, new_state = law.step(old_state, given, reference)
        return new_state, demand

    state_size = len(flatten(state))
    angles = slice(state_size, state_size + len(measured.q))
    wrench = measured.wrench if by_wrench else None
    return jacobian(tick, (state, measured.q, measured.qd, measured.torque, wrench), angles=angles)
