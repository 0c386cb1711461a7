"""What a control law is given, and what it must provide. Built-in laws use nothing more."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from armwright.mechanics import Arm
from armwright.motion import Move, Reference
from armwright.parsing import units
from armwright.settings.parameter import Parameter, declare
from armwright.type_aliases import Array

PAYLOAD_WORDS = ("known", "identify")
"""What a controller's payload may be, besides a mass."""


@dataclass(frozen=True)
class Context:
    """What a law knows before the run. `arm` is its model, which the true arm may differ from."""

    arm: Arm
    period: float
    delay: float
    move: Move


class Measured(NamedTuple):
    """What the sensors give at time t. `torque` is what was applied over the last tick."""

    t: float
    q: Array
    qd: Array
    torque: Array


class Law(Protocol):
    """A class made as `Law(context, **settings)`.

    All that it remembers from tick to tick belongs in the state: numbers and arrays, in lists,
    tuples or dicts. A law that breaks this rule, or can't be traced, is called from Python.
    """

    def initial_state(self, measured: Measured) -> Any: ...

    def step(self, state: Any, measured: Measured, reference: Reference) -> tuple[Array, Any]:
        """The torque to demand, and the state for the next tick."""
        ...


@dataclass(frozen=True, eq=False)
class Controller:
    """A law's class with its settings, and how the law's model is made from the arm.

    `payload` is the mass that the model carries at the tool, "known" for the true one, or
    "identify" for an estimate that is renewed on every tick. With `armature=False` the model
    leaves the rotors' inertia out. `observer` is the bandwidth, in rad/s, of a disturbance
    observer whose estimate is added to the law's torque.
    """

    law: type[Law]
    settings: Mapping[str, Any] = field(default_factory=dict)
    payload: float | str = field(
        default=0.0,
        metadata=declare(Parameter(unit=units.MASS, choices=PAYLOAD_WORDS, is_in_model=True)),
    )
    armature: bool = True
    observer: Any = field(
        default=None,
        metadata=declare(
            Parameter(
                unit=units.FREQUENCY, per_joint=True, sign="positive", spelling="observer.bandwidth"
            )
        ),
    )

    @property
    def identifies(self) -> bool:
        return isinstance(self.payload, str) and self.payload == "identify"
