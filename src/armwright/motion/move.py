"""A move: where the joints are asked to be at each time."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from armwright.compiler.arrays import is_traced, traced
from armwright.errors import InputError
from armwright.mechanics import Arm
from armwright.motion import profiles
from armwright.motion.plan import Plan
from armwright.motion.planner import plan_move
from armwright.motion.profiles import RECORDED, Timing
from armwright.motion.reference import Reference
from armwright.parsing import units
from armwright.settings.parameter import Parameter, declare
from armwright.type_aliases import Array, Scalar

SAME_POSE = 1e-6
"""Joint values that differ by no more than this are the same, in rad or m.

A joint that is to stay still gets far smaller differences from inverse kinematics.
"""

TOOL_BAND = 1e-3
"""The default distance within which the tool has settled, in metres."""

_EDGE = 1e-9  # A time within this fraction of a leg before the leg's end is in the next leg.


class _Options(TypedDict, total=False):
    """The keyword-only arguments of `Move`."""

    via: ArrayLike
    cycles: int
    band: ArrayLike | None
    relative_band: float
    reserve: float
    tool_band: float


@dataclass(frozen=True, eq=False)
class Move:
    """A move from rest at `start` to rest at `target`, followed by a time to settle.

    The joints are synchronised on one path, which is straight in joint space or a smooth curve
    through the poses in `via`. The profile says how quickly they go along it:

        "quintic"       A polynomial whose acceleration is zero at both ends.
        "cubic"         A polynomial whose acceleration jumps at both ends.
        "trapezoid"     Constant acceleration, a cruise, and constant deceleration.
        "s-curve"       A trapezoid whose acceleration rises and falls gradually.
        "time-optimal"  As fast as the limits of torque, velocity and acceleration allow.
        "line"          The tool goes along straight lines, and stops at each of the `via`.
        "step"          The reference jumps to the target at once.

    Units are SI. For a prismatic joint, read metres for radians.

    Args:
        start: The joint positions at the start in rad, of shape (n,).
        target: The joint positions at the end in rad, of shape (n,).
        duration: The time of the motion in s, or "fastest" for the least that the arm's limits
            of velocity and acceleration allow. Leave it out for a step or a time-optimal move.
        settle: How long the reference then stays at the target, in s.
        profile: One of the profiles above.
        via: Poses to pass through in rad, of shape (poses, n).
        cycles: How many times to go there and back, settling after each leg. With 0, the move
            only goes there.
        band: How close to its target a joint must stay to have settled, in rad. Give one value
            for all joints, or one for each.
        relative_band: The band as a fraction of each joint's travel, if `band` is not given.
        reserve: The fraction of each torque limit that a time-optimal move leaves for feedback.
        tool_band: How close to its target the tool must stay to have settled, in m.

    Example:
        >>> import armwright as aw
        >>> move = aw.Move([0.0, 0.5], [1.0, 1.0], duration=2.0, settle=0.5)
        >>> move.length
        2.5
        >>> move.at(1.0).q  # Halfway.
        array([0.5 , 0.75])
    """

    # These are the types of a planned move. Until then, it holds its arguments as they were given.
    start: Array = field(
        metadata=declare(Parameter(unit="position", per_joint=True, sign="any", spelling="from"))
    )
    target: Array = field(
        metadata=declare(Parameter(unit="position", per_joint=True, sign="any", spelling="to"))
    )
    duration: float = field(  # type: ignore[assignment]
        default=None,
        metadata=declare(Parameter(unit=units.TIME, sign="positive", hardest_at="greatest")),
    )
    settle: float = field(
        default=0.0, metadata=declare(Parameter(unit=units.TIME, hardest_at="greatest"))
    )
    profile: str = "quintic"
    via: Array = field(default=(), kw_only=True)  # type: ignore[arg-type]
    cycles: int = field(
        default=0,
        kw_only=True,
        metadata=declare(Parameter(unit=units.NUMBER, is_whole=True, can_vary=False)),
    )
    band: Scalar | None = field(
        default=None,
        kw_only=True,
        metadata=declare(Parameter(unit="position", per_joint=True, sign="positive")),
    )
    relative_band: float = field(
        default=0.01,
        kw_only=True,
        metadata=declare(Parameter(unit=units.NUMBER, sign="positive", spelling="band")),
    )
    reserve: float = field(
        default=0.2,
        kw_only=True,
        metadata=declare(Parameter(unit=units.NUMBER, sign="any", can_vary=False)),
    )
    tool_band: float = field(
        default=TOOL_BAND,
        kw_only=True,
        metadata=declare(Parameter(unit=units.LENGTH, sign="positive")),
    )
    _plan: Plan | None = field(default=None, kw_only=True, repr=False)

    if TYPE_CHECKING:

        def __init__(
            self,
            start: ArrayLike,
            target: ArrayLike,
            duration: float | str | None = None,
            settle: float = 0.0,
            profile: str = "quintic",
            *,
            _plan: Plan | None = None,
            **options: Unpack[_Options],
        ) -> None: ...

    @classmethod
    def through(
        cls, t: ArrayLike, q: ArrayLike, settle: float = 0.0, **options: Unpack[_Options]
    ) -> Move:
        """Make a move that follows a recorded path.

        The path is a cubic spline through the rows. It is at rest at both ends, and during a pause.

        Args:
            t: Two or more rising times in s, of shape (rows,). They need not be evenly spaced,
                and the move begins at the first.
            q: The joint positions at those times in rad, of shape (rows, n).
            settle: How long the reference then stays at the last row, in s.
            **options: `cycles`, `band` or `relative_band`, as for `Move`.

        Returns:
            The move, whose `profile` is "recorded".

        Raises:
            InputError: The times do not rise, or there is not a finite row for each.

        Example:
            >>> import armwright as aw
            >>> move = aw.Move.through([0, 1, 3], [[0, 0], [0.4, 1], [1, 1]])
            >>> move.duration, move.at(1.0).q.round(3)
            (3.0, array([0.4, 1. ]))
        """
        from armwright.motion.recorded_path import fit_recording

        recording = fit_recording(t, q)
        return cls(
            recording.start,
            recording.target,
            duration=recording.duration,
            settle=settle,
            profile=RECORDED,
            _plan=Plan(recording.path),
            **options,
        )

    def planned(self, arm: Arm) -> Move:
        """Compute all that depends on the arm: the curve, the timing and a "fastest" duration.

        A simulation does this itself. Call it to look at such a move beforehand.

        Args:
            arm: The arm that makes the move, with any payload that the timing must allow for.

        Returns:
            A move whose `duration` is a number, and whose `at` can be called.

        Raises:
            InputError: The move does not suit the arm, or the arm lacks a limit that it needs.

        Example:
            >>> import armwright as aw
            >>> arm = aw.load_arm("rover")
            >>> move = aw.Move(arm.poses["home"], arm.poses["ground"], duration="fastest")
            >>> print(round(move.planned(arm).duration, 2))
            1.91
        """
        return plan_move(self, arm)

    @property
    def legs(self) -> int:
        """The number of times that the path is travelled: 1, or 2 for each cycle."""
        return 2 * self.cycles or 1

    @property
    def length(self) -> float:
        """The time of the whole run in s, with every leg and its settling."""
        return self.legs * (self.duration + self.settle)

    def leg_at(self, t: Scalar) -> tuple[Scalar, Scalar, bool | Array]:
        """Find where a time falls among the legs.

        Args:
            t: The time from the start of the run in s, or an array of such times.

        Returns:
            The leg's number from 0, the time since it began in s, and whether it goes back.

        Example:
            >>> import armwright as aw
            >>> leg, time, goes_back = aw.Move([0], [1], 1.0, settle=0.5, cycles=2).leg_at(2.0)
            >>> print(leg, time, goes_back)
            1.0 0.5 True
        """
        if not self.cycles:
            return 0.0, t, False
        leg_length = self.duration + self.settle
        leg = np.clip(np.floor(t * (1 / leg_length) + _EDGE), 0.0, self.legs - 1.0)
        is_odd = leg - 2 * np.floor(leg * 0.5) > 0
        return leg, np.maximum(t - leg * leg_length, 0.0), is_odd

    def at(self, t: ArrayLike) -> Reference:
        """Return the reference at some time. Before and after the move, it holds still.

        Args:
            t: The time from the start of the run in s, or many times, of shape (rows,).

        Returns:
            The position, velocity and acceleration, each of shape (n,) or (rows, n).

        Raises:
            InputError: The move depends on the arm, and has not been `planned`.

        Example:
            >>> import armwright as aw
            >>> move = aw.Move([0.0], [1.0], duration=1.0, profile="cubic")
            >>> move.at([0.0, 0.5, 1.0]).qd.ravel()
            array([0. , 1.5, 0. ])
        """
        start = as_array(self.start)
        target = as_array(self.target)
        _, time, goes_back = self.leg_at(as_array(t)[..., None])
        if self.profile == "step":
            q = np.where(goes_back | (time < 0), start, target)
            return Reference(q, np.zeros(q.shape), np.zeros(q.shape))
        plan = self._plan or self._plan_without_arm()
        travel = target - start
        rate = 1 / self.duration
        # x is the normalised time and s the path parameter. Both run from 0 to 1.
        x = np.clip(time * rate, 0.0, 1.0)
        s, speed, acceleration = self._timing(plan, x, travel)
        polynomial = profiles.POLYNOMIALS.get(self.profile)
        if polynomial is None or not polynomial.derivatives_vanish_at_ends:
            is_moving = (time >= 0) & (x < 1 - 1e-12)
            speed = np.where(is_moving, speed, 0.0)
            acceleration = np.where(is_moving, acceleration, 0.0)
        if self.cycles:
            if plan.timing is not None:  # An asymmetric timing is reversed for the return leg.
                back_s, back_speed, back_acceleration = plan.timing.at(1 - x)
                s = np.where(goes_back, 1 - back_s, s)
                speed = np.where(goes_back, back_speed * is_moving, speed)
                acceleration = np.where(goes_back, -back_acceleration * is_moving, acceleration)
            s = np.where(goes_back, 1 - s, s)
            speed = np.where(goes_back, 0 - speed, speed)  # Negation would give -0.0 at rest.
            acceleration = np.where(goes_back, 0 - acceleration, acceleration)
        speed = speed * rate
        acceleration = acceleration * (rate * rate)
        if plan.path is None:
            return Reference(start + travel * s, travel * speed, travel * acceleration)
        q, slope, curvature = plan.path.at(np.clip(s, 0.0, 1.0))
        return Reference(q, slope * speed, slope * acceleration + curvature * (speed * speed))

    def _timing(self, plan: Plan, x: Array, travel: Array) -> Timing:
        """Return the path parameter s at the normalised time x, with ds/dx and d²s/dx²."""
        if plan.timing is not None:
            return plan.timing.at(x)
        if self.profile in profiles.RAMP:
            ramp = profiles.RAMP[self.profile]
            travel_over_velocity = np.max(abs(travel) * (1 / plan.max_velocity))
            travel_over_acceleration = np.max(abs(travel) * (1 / plan.max_acceleration))
            blend = profiles.blend_within(
                travel_over_velocity, travel_over_acceleration, self.duration, ramp
            )
            return profiles.cruising(x, blend, ramp)
        if polynomial := profiles.POLYNOMIALS.get(self.profile):
            return polynomial.evaluate(x)
        if self.profile in profiles.TIMED_BY_PLAN:  # The path is already a function of time.
            return x, np.ones(x.shape), np.zeros(x.shape)
        raise profiles.no_timing_law(self.profile)

    def _plan_without_arm(self) -> Plan:
        """Return the plan of a move that was not planned, or refuse one that had to be."""
        if (
            self.profile not in profiles.TIMING_LAWS
            or len(self.via)
            or isinstance(self.duration, str | None)
            or (not is_traced(self.duration) and self.duration <= 0)
        ):
            raise InputError(
                "this move depends on the arm, or has no duration", "Use move.planned(arm)."
            )
        return Plan()


def joint_travels(move: Move) -> Array:
    """Return what a percentage is of: each joint's travel or, if it stays still, the largest."""
    travel = abs(move.target - move.start)
    largest = travel.max(axis=1)[:, None] if travel.ndim > 1 else np.max(travel)
    return np.where(travel > SAME_POSE, travel, largest)


def as_array(value: ArrayLike) -> Array:
    """Return an array of floats, or of traced values if there are any."""
    return traced(value) if is_traced(value) else np.asarray(value, dtype=np.float64)
