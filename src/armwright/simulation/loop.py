"""The parameters of the sampled loop: its rate, its delay and its sensors."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass, field

from armwright.errors import InputError
from armwright.parsing import units
from armwright.settings.parameter import Parameter, declare
from armwright.simulation.sensors.noise import MAX_SEED
from armwright.type_aliases import JointValues


def _check_encoder(count: float) -> None:
    if count > 1:
        raise InputError(
            f"is {count:g}, and it should be the size of one count",
            f"For {count:g} counts a turn, give {math.tau / count:.6g} rad.",
        )


def _check_velocity_filter(weight: float) -> None:
    if weight > 1:
        raise InputError(
            f"is {weight:g}", "Give the weight of the newest sample: above 0, and at most 1."
        )


def _check_seed(seed: float) -> None:
    if seed > MAX_SEED:
        raise InputError(f"is {seed:g}", f"Give a whole number up to {MAX_SEED}.")


@dataclass(frozen=True, eq=False)
class Loop:
    """The sampled loop around the law. The law's torque is held for one tick.

    Args:
        rate: How often the law runs, in Hz.
        delay: The time from the law's demand until it is applied, in seconds. It must be a whole
            number of ticks.
        encoder: The size of one count in rad or m, for all joints or for each. 0 is exact.
        velocity_filter: The weight a in v += a ((q - q_before) / dt - v). Without it the law gets
            the true velocity.
        initial_torque: What is applied until the first demand arrives: "hold", the gravity torque
            of the law's model, or "zero".
        noise: The standard deviation, in rad or m, of white noise on the position before it is
            counted, for all joints or for each.
        noise_seed: The seed of that noise, a whole number.
        force_noise: The standard deviation, in N, of white noise on each of the three forces that
            the force sensor reads.
        force_filter: The cutoff, in rad/s, of a first-order low-pass filter on all that the force
            sensor reads. With None there is no filter.

    Example:
        >>> import math
        >>> from armwright import Loop
        >>> loop = Loop(rate=500.0, delay=0.002, encoder=2 * math.pi / 4096)
        >>> loop.delay * loop.rate
        1.0
    """

    rate: float = field(
        default=1000.0,
        metadata=declare(Parameter(unit=units.RATE, sign="positive", can_vary=False)),
    )
    delay: float = field(default=0.0, metadata=declare(Parameter(unit=units.TIME, can_vary=False)))
    encoder: JointValues = field(
        default=0.0,
        metadata=declare(
            Parameter(unit="position", per_joint=True, check=_check_encoder, off_at=0.0)
        ),
    )
    velocity_filter: float | None = field(
        default=None,
        metadata=declare(
            Parameter(unit=units.NUMBER, sign="positive", check=_check_velocity_filter)
        ),
    )
    initial_torque: str = field(
        default="hold", metadata=declare(Parameter(choices=("hold", "zero")))
    )
    noise: JointValues = field(
        default=0.0, metadata=declare(Parameter(unit="position", per_joint=True, off_at=0.0))
    )
    noise_seed: int = field(
        default=0, metadata=declare(Parameter(unit=units.NUMBER, is_whole=True, check=_check_seed))
    )
    _: KW_ONLY
    force_noise: float = field(
        default=0.0, metadata=declare(Parameter(unit=units.FORCE, off_at=0.0))
    )
    force_filter: float | None = field(
        default=None, metadata=declare(Parameter(unit=units.FREQUENCY, sign="positive"))
    )
