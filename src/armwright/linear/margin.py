"""Stability and margins of the sampled, coupled loop, frozen at poses along its move."""

from __future__ import annotations

import functools
import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from armwright.errors import InputError
from armwright.linear.broken_loop import (
    LoopAnalysis,
    LoopMargins,
    combined_disk_margin,
)
from armwright.linear.force_margins import analyse_force_loops
from armwright.linear.frequency import MAX_STABLE_RADIUS
from armwright.linear.input_checks import finite_array
from armwright.linear.joint_margins import analyse_commands, analyse_joints, frequencies_of_the_law
from armwright.linear.poses import places_at
from armwright.linear.stability import MAX_STATES, Stability
from armwright.linear.stiffest_surface import ContactLoops, stiffest_by_surface
from armwright.simulation import Run
from armwright.simulation.linearization.runs import Runs, Touches
from armwright.simulation.linearization.systems import FrozenLoop
from armwright.simulation.results import setup_of
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_LESSER_OF = {
    "phase_margin": np.fmin,
    "gain_margin": np.fmin,
    "disk_margin": np.fmin,
    "upper_gain_margin": np.fmin,
    "lower_gain_margin": np.fmax,
}


class Margins:
    """The margins of each joint's loop at poses along a move. `margins` makes one of these.

    The frequency responses are computed when they are first needed.

    Args:
        t: The time at which the move reaches each pose, in seconds.
        q: The poses, (poses, joints).
        frozen: The linear loop at each pose.
        names: The names of the joints.
        is_sound: For each pose, whether its loop is stable and holds every joint. By default the
            spectral radius alone decides.
        in_contact: For each pose, whether a surface's spring is in its loop. By default none is.

    Attributes:
        t: The time of each pose, in seconds.
        q: The poses, (poses, joints).
        radius: The closed loop's spectral radius at each pose.
        in_contact: Whether the tool's tip touches a surface at each pose.

    Example:
        >>> import armwright as aw
        >>> from armwright.linear import margins
        >>> move = aw.Move([0, 0.5], [1.2, 1.8], duration=1)
        >>> controller = aw.Controller(aw.FeedforwardPID, {"omega": 30})
        >>> found = margins(aw.simulate(aw.load_arm("two-link"), move, controller), times=[0, 1])
        >>> found.is_stable, found.along("crossover").round()
        (True, array([[ 94., 166.],
               [122.,  92.]]))
    """

    def __init__(
        self,
        t: Array,
        q: Array,
        frozen: list[FrozenLoop],
        names: tuple[str, ...],
        *,
        is_sound: Array | None = None,
        in_contact: Array | None = None,
        _contact_loops: ContactLoops | None = None,
    ) -> None:
        self.in_contact = np.full(len(t), False) if in_contact is None else in_contact
        self._contact_loops = _contact_loops
        self.t = t
        self.q = q
        self._frozen = frozen
        self._names = names
        self._poles = [np.linalg.eigvals(loop.closed()) for loop in frozen]
        self.radius = np.array([abs(poles).max() for poles in self._poles])
        self._is_sound = self.radius <= MAX_STABLE_RADIUS if is_sound is None else is_sound

    @property
    def is_stable(self) -> bool:
        """Whether the loop is stable at every pose.

        It is False too if the loop is open, so that nothing holds a joint in its place, or if
        it touches a surface that is stiffer than one on which it chatters.
        """
        return bool(self._is_sound.all())

    @property
    def loops(self) -> list[list[LoopMargins]]:
        """The margins of every loop: `loops[i][j]` is that of joint j at the pose q[i]."""
        return [analysis.loops for analysis in self._analyses]

    @property
    def command_loops(self) -> list[list[LoopMargins]]:
        """The margins of a law's own feedback around the drives, broken at its command.

        They are arranged as `loops` is. A pose has none if the law commands torque, or if it feeds
        nothing back.
        """
        return [[] if analysis is None else analysis.loops for analysis in self._command_analyses]

    @property
    def force_loops(self) -> list[list[LoopMargins]]:
        """The margins of a law's feedback of the contact force, broken at the force sensor.

        Each pose has a loop for each direction in which the surfaces resist. It has none in free
        space, or if the law reads no force.
        """
        return [[] if analysis is None else analysis.loops for analysis in self._force_analyses]

    @functools.cached_property
    def stiffest_by_surface(self) -> dict[str, float]:
        """The stiffness in N/m from which the loop chatters on each surface that it touches.

        The damping and the friction stay as they are. It is infinite if the loop does not chatter
        up to 1e8 N/m. Surfaces that are touched together are scaled together, and the figure is
        that of the stiffest.
        """
        return {} if self._contact_loops is None else stiffest_by_surface(self._contact_loops)

    @property
    def stiffest_surface(self) -> float:
        """The least of `stiffest_by_surface`, or NaN if the tip touches nothing."""
        return min(self.stiffest_by_surface.values(), default=math.nan)

    @functools.cached_property
    def combined_disk_margin(self) -> Array:
        """The disk margin at each pose, with all loops perturbed together and independently.

        It is a lower bound, and is NaN where the loop is unstable.
        """
        by_pose = np.full(len(self.t), math.nan)
        for i in np.flatnonzero(self._is_sound):
            analyses = [self._analyses[i], self._command_analyses[i], self._force_analyses[i]]
            by_pose[i] = min(combined_disk_margin(each.sensitivity) for each in analyses if each)
        return by_pose

    def along(self, name: str) -> Array:
        """Return one attribute of every loop, in the shape (poses, joints).

        Where a joint is among the `command_loops` too, a margin is the lesser of its two. Every
        joint takes part in the `force_loops`, so no margin is more than theirs.

        Args:
            name: An attribute of `LoopMargins` that is one number, such as "phase_margin".
        """
        values = np.array([[getattr(loop, name) for loop in loops] for loops in self.loops])
        if name not in _LESSER_OF:
            return values
        for row, commands, forces in zip(values, self.command_loops, self.force_loops, strict=True):
            lesser = row
            if commands:
                lesser = _LESSER_OF[name](lesser, [getattr(loop, name) for loop in commands])
            for loop in forces:
                lesser = _LESSER_OF[name](lesser, getattr(loop, name))
            row[:] = np.where(np.isnan(row), row, lesser)
        return values

    @functools.cached_property
    def metrics(self) -> dict[str, Array]:
        """Each joint's least margins along the move, and its highest crossover, by name."""
        return {
            "phase_margin": self.along("phase_margin").min(axis=0),
            "gain_margin": self.along("gain_margin").min(axis=0),
            "disk_margin": self.along("disk_margin").min(axis=0),
            "crossover": self.along("crossover").max(axis=0),
        }

    def plot(self) -> Figure:
        """Return the phase margins along the move as a Plotly figure."""
        from armwright.linear.plots import plot_over_time

        curves = dict(zip(self._names, np.degrees(self.along("phase_margin")).T, strict=True))
        return plot_over_time(self.t, curves, "phase margin, degrees")

    @functools.cached_property
    def _analyses(self) -> list[LoopAnalysis]:
        return [
            analyse_joints(
                loop, poles, is_stable=bool(self._is_sound[i]), in_contact=self.in_contact[i]
            )
            for i, (loop, poles) in enumerate(zip(self._frozen, self._poles, strict=True))
        ]

    @functools.cached_property
    def _force_analyses(self) -> list[LoopAnalysis | None]:
        analyses: list[LoopAnalysis | None] = [None] * len(self.t)
        for i in np.flatnonzero(self.in_contact):
            loop = self._frozen[i]
            frequencies = frequencies_of_the_law(loop, self._poles[i])
            analyses[i] = analyse_force_loops(loop, frequencies, is_stable=bool(self._is_sound[i]))
        return analyses

    @functools.cached_property
    def _command_analyses(self) -> list[LoopAnalysis | None]:
        return [
            analyse_commands(loop, poles, is_stable=bool(is_sound))
            for loop, poles, is_sound in zip(self._frozen, self._poles, self._is_sound, strict=True)
        ]


def margins(run: Run, times: ArrayLike | None = None) -> Margins:
    """Compute the stability margins of the loop that made a run, at poses of its move.

    The loop is frozen at rest, without quantisation, noise, clipping or Coulomb friction, and is
    broken at the joints' torques, which with drives are those that the drives ask for. A payload's
    estimate is held at its last value. A user's law is taken in the state that it had reached, at
    the highest gains that it has near the reference; if it switches between several such, a default
    time is listed once for each. A law that can't be traced is measured from outside.

    Where the tool's tip touches a surface, the loop is also frozen in the arm's true pose, with the
    surface's spring and damper in it. At a given time, that pose takes the place of the free one.

    Args:
        run: What `simulate` returns.
        times: The times of the poses, in seconds. By default they are the move's ends, its middle,
            wherever a joint is lightest or heaviest, and others spread between those.

    Returns:
        The margins of each joint's loop at each pose.

    Raises:
        InputError: No linear model fits the law, or the delay gives the loop too many states.

    Example:
        >>> import numpy as np
        >>> import armwright as aw
        >>> from armwright.linear import margins
        >>> move = aw.Move([0, 0.5], [1.2, 1.8], duration=1)
        >>> controller = aw.Controller(aw.FeedforwardPID, {"omega": 30})
        >>> run = aw.simulate(aw.load_arm("two-link"), move, controller)
        >>> np.degrees(margins(run).metrics["phase_margin"]).round()
        array([74., 72.])
    """
    if not isinstance(run, Run):
        raise InputError(f"run is a {type(run).__name__}", "Give what `simulate` returns.")
    t = None if times is None else np.atleast_1d(finite_array("times", times))
    if t is not None and (t.ndim != 1 or not len(t)):
        raise InputError("times is not a list of finite numbers", "Give one.")
    runs = Runs.of(run)
    if t is not None and runs.touches is not None:
        ticks = np.clip(np.rint(t * runs.setup.loop.rate), 0, len(run.t) - 1).astype(int)
        touches = Touches(0 * ticks, places_at(runs.setup, t), t, np.nan_to_num(run.q[ticks]))
        runs = replace(runs, touches=touches)
    stability = Stability(runs, t)
    return margins_of(stability, setup_of(run).arm.joint_names, one_per_pose=t is not None)


def margins_of(stability: Stability, names: tuple[str, ...], *, one_per_pose: bool) -> Margins:
    """Return the margins from one run's analysis.

    With `one_per_pose`, each pose keeps only its least damped loop, chosen among those that are
    unstable or let a joint drift, if there are any.
    """
    if stability.is_too_large:
        raise InputError(
            f"with its delay the loop has more than {MAX_STATES} states", "Lower loop.rate."
        )
    if not stability.has_models:
        raise InputError(
            f"no linear model fits {stability.nonlinear_part}",
            "Give it gains that are steady from tick to tick, and keep its memory in Python.",
        )
    rows = np.arange(len(stability.pose))
    if one_per_pose:
        place = stability.pose_order[stability.pose]
        is_free = ~stability.in_contact[stability.pose]
        order = np.lexsort((stability.damping, stability.is_sound, is_free, place))
        _, first_of_each_pose = np.unique(place[order], return_index=True)
        rows = order[first_of_each_pose]
    rows = rows[np.argsort(stability.pose_order[stability.pose[rows]], kind="stable")]
    poses = stability.poses.rows(stability.pose[rows])
    frozen = [stability.loops.rows(row) for row in rows.tolist()]
    return Margins(
        poses.t,
        poses.q,
        frozen,
        names,
        is_sound=stability.is_sound[rows],
        in_contact=stability.in_contact[stability.pose[rows]],
        _contact_loops=stability.contact_loops,
    )
