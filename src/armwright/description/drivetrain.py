"""What moves a joint: its motor, its gear and its drive, as a data sheet gives them. All in SI.

Each number is declared once, on its field. Reading it, checking it, writing it, `vary`, `tune` and
the choice of the integrator's step follow from that. In a kernel, any number may be traced. A key
that a file leaves out is None, unless it has a plain default.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal, cast

from armwright.errors import Place
from armwright.parsing import units
from armwright.type_aliases import Scalar
from armwright.user_code.deferred_class import DeferredClass

Command = Literal["torque", "position", "velocity"]
"""What a law sends to the drives."""

COMMANDS: tuple[Command, ...] = ("torque", "position", "velocity")

STEPS_PER_TOOTH = 4
"""A stepper's full steps from one tooth of its rotor to the next."""


@dataclass(frozen=True, kw_only=True)
class Number:
    """What one numeric field may hold.

    Attributes:
        unit: The kind of quantity. A word such as "stiffness" depends on the joint's type.
        may_be_zero: Whether it may be zero.
        may_be_negative: Whether it may be less, as only a setting of a user's drive may.
        at_most: Its greatest value, if it has one.
        is_whole: Whether it must be a whole number.
        can_vary: Whether the runs of one batch may differ in it.
        hardest_at: Which end of a range needs the shorter step, or None if it does not matter.
    """

    unit: units.Kind | str
    may_be_zero: bool = False
    may_be_negative: bool = False
    at_most: float | None = None
    is_whole: bool = False
    can_vary: bool = True
    hardest_at: Literal["least", "greatest", "either"] | None = None


def declared(number: Number) -> Mapping[str, Number]:
    """Return the metadata that declares a dataclass field as a number."""
    return {"number": number}


@functools.cache
def numbers_of(part: type) -> Mapping[str, Number]:
    """Return the numbers that a part declares, by the names of their fields."""
    fields = dataclasses.fields(part)
    return {each.name: each.metadata["number"] for each in fields if "number" in each.metadata}


@dataclass(frozen=True, kw_only=True)
class Motor:
    """A motor, at its own shaft. It has a speed-torque curve, or is a DC motor, or has neither."""

    speed_torque: tuple[tuple[Scalar, Scalar], ...] | None = None
    """Points of speed and peak torque, with rising speeds. The first torque holds from rest."""
    torque_constant: Scalar | None = field(
        default=None, metadata=declared(Number(unit=units.TORQUE_CONSTANT, hardest_at="greatest"))
    )
    resistance: Scalar | None = field(
        default=None, metadata=declared(Number(unit=units.RESISTANCE, hardest_at="least"))
    )
    voltage: Scalar | None = field(
        default=None, metadata=declared(Number(unit=units.VOLTAGE, hardest_at="greatest"))
    )
    max_current: Scalar | None = field(default=None, metadata=declared(Number(unit=units.CURRENT)))
    rated_torque: Scalar | None = field(default=None, metadata=declared(Number(unit=units.TORQUE)))
    current_bandwidth: Scalar | None = field(
        default=None, metadata=declared(Number(unit=units.FREQUENCY, hardest_at="either"))
    )

    @property
    def is_dc(self) -> bool:
        """Whether it has a torque constant, and so a resistance and a voltage too."""
        return self.torque_constant is not None


@dataclass(frozen=True, kw_only=True)
class Gear:
    """A gear, at the joint."""

    efficiency: Scalar = field(
        default=1.0, metadata=declared(Number(unit=units.NUMBER, at_most=1.0, hardest_at="least"))
    )
    back_efficiency: Scalar | None = field(
        default=None,
        metadata=declared(
            Number(unit=units.NUMBER, may_be_zero=True, at_most=1.0, hardest_at="least")
        ),
    )
    stiffness: Scalar | None = field(
        default=None, metadata=declared(Number(unit="stiffness", hardest_at="greatest"))
    )
    damping_ratio: Scalar | None = field(
        default=None,
        metadata=declared(Number(unit=units.NUMBER, may_be_zero=True, hardest_at="greatest")),
    )
    backlash: Scalar = field(
        default=0.0,
        metadata=declared(Number(unit="position", may_be_zero=True, hardest_at="greatest")),
    )
    encoder_side: Literal["motor", "link"] = "motor"


@dataclass(frozen=True, kw_only=True)
class Stribeck:
    """Friction at a speed v is greater than the Coulomb level by extra * exp(-(v / speed)²)."""

    extra: Scalar = field(
        metadata=declared(Number(unit="torque", may_be_zero=True, hardest_at="greatest"))
    )
    speed: Scalar = field(metadata=declared(Number(unit="velocity", hardest_at="least")))


@dataclass(frozen=True, kw_only=True)
class TorqueDrive:
    """A drive that passes the law's torque on to its motor."""

    type: ClassVar[str] = "torque"
    takes: ClassVar[tuple[Command, ...]] = ("torque",)


@dataclass(frozen=True, kw_only=True)
class Servo:
    """A position servo. It has a `stiffness` or, on a DC motor, a `gain`."""

    type: ClassVar[str] = "servo"
    takes: ClassVar[tuple[Command, ...]] = ("position",)

    stiffness: Scalar | None = field(
        default=None, metadata=declared(Number(unit="stiffness", hardest_at="greatest"))
    )
    damping: Scalar = field(
        default=0.0,
        metadata=declared(Number(unit="damping", may_be_zero=True, hardest_at="either")),
    )
    gain: Scalar | None = field(
        default=None, metadata=declared(Number(unit="duty_gain", hardest_at="greatest"))
    )
    max_duty: Scalar = field(default=1.0, metadata=declared(Number(unit=units.NUMBER, at_most=1.0)))
    dead_band: Scalar = field(
        default=0.0, metadata=declared(Number(unit="position", may_be_zero=True))
    )
    encoder: Scalar = field(
        default=0.0, metadata=declared(Number(unit="position", may_be_zero=True))
    )
    """The size of one count."""
    range: tuple[float, float] | None = None
    """Targets are clipped to it, as to the `ctrlrange` of an MJCF actuator."""


@dataclass(frozen=True, kw_only=True)
class Notch:
    """The filter (s² + depth width s + ω²) / (s² + width s + ω²), where ω is the frequency."""

    frequency: Scalar = field(metadata=declared(Number(unit=units.FREQUENCY)))
    width: Scalar | None = field(default=None, metadata=declared(Number(unit=units.FREQUENCY)))
    relative_width: Scalar = field(default=1.0, metadata=declared(Number(unit=units.NUMBER)))
    """The width as a fraction of the frequency. A file gives it as a `width` with no unit."""
    depth: Scalar = field(
        default=0.0, metadata=declared(Number(unit=units.NUMBER, may_be_zero=True, at_most=1.0))
    )
    """The gain that is left at the frequency. A file may give it in dB."""


@dataclass(frozen=True, kw_only=True)
class Cascade:
    """A proportional position loop around a PI velocity loop."""

    type: ClassVar[str] = "cascade"
    takes: ClassVar[tuple[Command, ...]] = ("position", "velocity")

    velocity_gain: Scalar = field(metadata=declared(Number(unit="damping")))
    position_gain: Scalar | None = field(
        default=None, metadata=declared(Number(unit=units.PER_SECOND))
    )
    """Only position commands need it."""
    integral_time: Scalar | None = field(default=None, metadata=declared(Number(unit=units.TIME)))
    feedforward: Scalar = field(
        default=1.0, metadata=declared(Number(unit=units.NUMBER, may_be_zero=True, at_most=2.0))
    )
    notch: Notch | None = None
    rate: float | None = field(
        default=None, metadata=declared(Number(unit=units.RATE, can_vary=False))
    )


@dataclass(frozen=True, kw_only=True)
class Stepper:
    """A stepper motor with an open-loop driver. Its holding torque is at its own shaft."""

    type: ClassVar[str] = "stepper"
    takes: ClassVar[tuple[Command, ...]] = ("position",)

    holding_torque: Scalar = field(
        metadata=declared(Number(unit=units.TORQUE, hardest_at="greatest"))
    )
    steps: float = field(
        default=200.0, metadata=declared(Number(unit=units.NUMBER, is_whole=True, can_vary=False))
    )
    microsteps: float | None = field(
        default=None, metadata=declared(Number(unit=units.NUMBER, is_whole=True, can_vary=False))
    )


@dataclass(frozen=True, kw_only=True)
class OwnDrive:
    """A user's class, which says what it takes. Its file is not run until a loop is set up."""

    file: Path
    class_name: str
    place: Place = field(compare=False)
    code: DeferredClass = field(compare=False, repr=False)
    settings: Mapping[str, object] = field(default_factory=dict, hash=False)
    rate: float | None = field(
        default=None, metadata=declared(Number(unit=units.RATE, can_vary=False))
    )

    def numeric_settings(self) -> dict[str, Scalar]:
        """Return the settings that are one number in a run, which may be traced or a column."""
        return {
            name: cast(Scalar, value)
            for name, value in self.settings.items()
            if not isinstance(value, str | bool | list | dict)
        }


Drive = TorqueDrive | Servo | Cascade | Stepper | OwnDrive
