"""Stability and margins of the sampled, coupled loop, frozen at poses along its move."""

from __future__ import annotations

import functools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from armwright.errors import InputError
from armwright.linear.arrays import finite
from armwright.linear.frequency import (
    MAX_STABLE_RADIUS,
    LoopMargins,
    analyse,
    combined_disk_margin,
    grid,
    transfer,
)
from armwright.linear.stability import MAX_STATES, Stability
from armwright.simulation import Run
from armwright.simulation.linearization.runs import Runs
from armwright.simulation.linearization.systems import FrozenLoop
from armwright.simulation.results import setup_of
from armwright.type_aliases import Array

METRICS = ("phase_margin", "gain_margin", "disk_margin", "crossover")


class Margins:
    """`loops[i][j]` is joint j's loop at the pose q[i], which the move reaches at t[i].

    `radius` is the closed loop's spectral radius at each pose. The frequency responses are
    worked out when they are first needed. `margins` makes one of these.
    """

    def __init__(
        self,
        t: Array,
        q: Array,
        frozen: list[FrozenLoop],
        names: tuple[str, ...],
        *,
        is_sound: Array | None = None,
    ) -> None:
        self.t = t
        self.q = q
        self._frozen = frozen
        self._names = names
        self._poles = [np.linalg.eigvals(loop.closed()) for loop in frozen]
        self.radius = np.array([abs(poles).max() for poles in self._poles])
        self._is_sound = self.radius <= MAX_STABLE_RADIUS if is_sound is None else is_sound

    @property
    def is_stable(self) -> bool:
        """False too if the loop is open, so that nothing holds a joint in its place."""
        return bool(self._is_sound.all())

    @property
    def loops(self) -> list[list[LoopMargins]]:
        return [loops for loops, _ in self._analysed]

    @functools.cached_property
    def combined_disk_margin(self) -> Array:
        """At each pose, with all loops perturbed together and independently. It errs low."""
        return np.array(
            [
                combined_disk_margin(S) if loops[0].is_stable else math.nan
                for loops, S in self._analysed
            ]
        )

    def along(self, name: str) -> Array:
        """One attribute of the loops, poses x joints."""
        return np.array([[getattr(loop, name) for loop in loops] for loops in self.loops])

    @functools.cached_property
    def metrics(self) -> dict[str, Array]:
        """By joint, the worst along the move."""
        return {
            name: (np.max if name == "crossover" else np.min)(self.along(name), axis=0)
            for name in METRICS
        }

    def plot(self) -> Any:
        """The phase margins along the move, as a Plotly figure."""
        from armwright.linear.plots import over_time

        curves = dict(zip(self._names, np.degrees(self.along("phase_margin")).T, strict=True))
        return over_time(self.t, curves, "phase margin, degrees")

    @functools.cached_property
    def _analysed(self) -> list[tuple[list[LoopMargins], Array]]:
        found = []
        for loop, closed, is_sound in zip(self._frozen, self._poles, self._is_sound, strict=True):
            poles = np.append(closed, np.linalg.eigvals(loop.plant[0])).astype(complex)
            poles = np.log(poles[abs(poles) > 0.5]) / loop.period
            w = grid(min(0.03, 1e-3 / loop.period), math.pi / loop.period, poles)
            # A long delay turns the phase quickly, and every turn is a gain margin.
            w = np.union1d(w, np.linspace(0, w[-1], 4 * loop.delay + 2)[1:-1])
            loops, S = analyse(functools.partial(_open_loop, loop), w, bool(is_sound), True)
            found.append(([replace(x, is_open=x.crossover == 0) for x in loops], S))
        return found


def margins(run: Run, times: Any = None) -> Margins:
    """Of the loop that made a run, at the given times of its move.

    By default these are its ends, its middle, wherever a joint is lightest or heaviest, and others
    spread between those.

    The loop is frozen at rest, without quantisation, noise, clipping or Coulomb friction, and is
    broken at the joints' torques. A payload's estimate is held at its last value. A user's law is
    taken in the state that it had reached, at the highest gains that it has near the reference; if
    it switches between several such, a default time is listed once for each. A law that can't be
    traced is measured from outside. One that no linear model fits raises `InputError`.
    """
    if not isinstance(run, Run):
        raise InputError(f"run is a {type(run).__name__}", "Give what `simulate` returns.")
    t = None if times is None else np.atleast_1d(finite("times", times))
    if t is not None and (t.ndim != 1 or not len(t)):
        raise InputError("times is not a list of finite numbers", "Give one.")
    stability = Stability(Runs.of(run), t)
    return margins_of(stability, setup_of(run).arm.joint_names, one_a_pose=t is not None)


def margins_of(stability: Stability, names: tuple[str, ...], *, one_a_pose: bool) -> Margins:
    """Of one run's analysis. With `one_a_pose`, each pose keeps only its least damped loop."""
    if stability.is_too_large:
        raise InputError(
            f"with its delay the loop has more than {MAX_STATES} states", "Lower loop.rate."
        )
    if not stability.has_models:
        raise InputError(
            "no linear model fits the law",
            "Give it gains that are steady from tick to tick, and keep its memory in Python.",
        )
    rows = np.arange(len(stability.pose))
    if one_a_pose:
        order = np.lexsort((stability.damping, stability.is_sound, stability.pose))
        rows = order[np.unique(stability.pose[order], return_index=True)[1]]
    poses = stability.poses.rows(stability.pose[rows])
    frozen = [stability.loops.rows(row) for row in rows]
    return Margins(poses.t, poses.q, frozen, names, is_sound=stability.is_sound[rows])


def _open_loop(loop: FrozenLoop, w: Array) -> Array:
    """From the torque on the arm to the torque that the loop applies, with the sign turned."""
    z, n = np.exp(1j * w * loop.period), loop.plant[1].shape[1]
    delayed = transfer(*loop.controller, z) * (z**-loop.delay)[:, None, None]
    feedback = delayed[..., : 2 * n] @ transfer(*loop.plant, z)
    if (remembered := delayed[..., 2 * n :]).any():  # An observer is told the last torque.
        feedback = np.linalg.solve(np.eye(n) - remembered / z[:, None, None], feedback)
    return -feedback
