"""Stability and margins of the sampled, coupled loop, frozen at poses along its move."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from armwright.compiler import Array
from armwright.linear.arrays import finite
from armwright.linear.frequency import (
    UNSTABLE,
    LoopMargins,
    analyse,
    combined_disk_margin,
    grid,
    transfer,
)
from armwright.motion import Move
from armwright.parsing import InputError
from armwright.simulation import FrozenLoop, Run, Setup, frozen_loops

MAX_STATES = 1200
_POSES = 11
_ALIKE = 0.002  # Inertias that differ by less than this share need no pose each.
METRICS = ("phase_margin", "gain_margin", "disk_margin", "crossover")


class Margins:
    """`loops[i][j]` is joint j's loop at the pose q[i], which the move reaches at t[i].

    `radius` is the closed loop's spectral radius at each pose. The frequency responses are
    worked out when they are first needed.
    """

    def __init__(
        self, t: Array, q: Array, frozen: list[FrozenLoop], names: tuple[str, ...]
    ) -> None:
        self.t, self.q, self._frozen, self._names = t, q, frozen, names
        self._poles = [np.linalg.eigvals(loop.closed()) for loop in frozen]
        self.radius = np.array([abs(poles).max() for poles in self._poles])

    @property
    def is_stable(self) -> bool:
        return bool((self.radius <= UNSTABLE).all())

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
        for loop, closed, radius in zip(self._frozen, self._poles, self.radius, strict=True):
            poles = np.append(closed, np.linalg.eigvals(loop.plant[0])).astype(complex)
            poles = np.log(poles[abs(poles) > 0.5]) / loop.period
            w = grid(min(0.03, 1e-3 / loop.period), math.pi / loop.period, poles)
            # A long delay turns the phase quickly, and every turn is a gain margin.
            w = np.union1d(w, np.linspace(0, w[-1], 4 * loop.delay + 2)[1:-1])
            found.append(analyse(functools.partial(_open_loop, loop), w, radius <= UNSTABLE, True))
        return found


def margins(run: Run, times: Any = None) -> Margins:
    """Of the loop that made a run, at the given times of its move.

    By default these are its ends, its middle, wherever a joint is lightest or heaviest, and others
    spread between those.

    The loop is frozen at rest, without quantisation, noise, clipping or Coulomb friction, and is
    broken at the joints' torques. A payload's estimate is held at its last value.
    """
    if not isinstance(run, Run):
        raise InputError(f"run is a {type(run).__name__}", "Give what `simulate` returns.")
    move = run._setup.move
    if not run.compiled:
        raise InputError(
            "the law is called from Python, so it can't be differentiated", "Make it traceable."
        )
    if len(move.start) * (run._setup.delay_ticks + 8) > MAX_STATES:
        raise InputError(
            f"with its delay the loop has more than {MAX_STATES} states", "Lower loop.rate."
        )
    t = _telling_times(run._setup) if times is None else np.atleast_1d(finite("times", times))
    if t.ndim != 1 or not len(t):
        raise InputError("times is not a list of finite numbers", "Give one.")
    q = _poses(move, t)
    return Margins(t, q, frozen_loops(run, t, q), run._setup.arm.joint_names)


def _poses(move: Move, t: Array) -> Array:
    """A step passes its poses at no set time, so they are spread evenly over its settling."""
    if move.duration:
        return move.at(t).q
    return move.start + np.outer(np.clip(t / move.settle, 0, 1), move.target - move.start)


def _telling_times(setup: Setup) -> Array:
    """A loop's gain goes with the inverse of the mass matrix, so its extremes are looked for."""
    move = setup.move
    is_curved = move._plan is not None and move._plan.path is not None
    share = np.linspace(0, 1, 2001 if is_curved else 201)
    q = _poses(move, t := share * (move.duration or move.settle))
    mass = setup.true_arm().mass_matrix(q)
    scale = np.sqrt(np.diag(mass[len(t) // 2]))
    mass = mass / np.outer(scale, scale)
    lightness = np.diagonal(np.linalg.inv(mass), axis1=1, axis2=2)
    traits = np.log(np.hstack([lightness, np.linalg.eigvalsh(mass)[:, [0, -1]]]))
    chosen = [0, len(t) // 2, len(t) - 1]
    for trait in np.hstack([traits, -traits]).T:
        if trait.max() > trait[chosen].max() + _ALIKE:
            chosen.append(int(trait.argmax()))
    places = np.column_stack([q / (np.ptp(q, axis=0).max() or 1), 0.2 * share])
    while len(chosen) < _POSES:
        gaps = np.linalg.norm(places[:, None] - places[chosen], axis=2).min(axis=1)
        chosen.append(int(gaps.argmax()))
    return np.sort(t[chosen])


def _open_loop(loop: FrozenLoop, w: Array) -> Array:
    """From the torque on the arm to the torque that the loop applies, with the sign turned."""
    z, n = np.exp(1j * w * loop.period), loop.plant[1].shape[1]
    delayed = transfer(*loop.controller, z) * (z**-loop.delay)[:, None, None]
    feedback = delayed[..., : 2 * n] @ transfer(*loop.plant, z)
    if (remembered := delayed[..., 2 * n :]).any():  # An observer is told the last torque.
        feedback = np.linalg.solve(np.eye(n) - remembered / z[:, None, None], feedback)
    return -feedback
