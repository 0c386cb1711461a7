"""Bounds on a run's least clearance from obstacles, kept inside its compiled loop.

Steps are gathered into a window, which is measured as a whole. During it, a solid stays within its
`stray` of the hull of its first and last poses, which gives the lower bound. The distance at the
last pose gives the upper one. A body is passed over while it can't have travelled far enough to
matter, and so is a piece of an obstacle that a rough bound shows to be too far away.

Windows end at steps whose numbers are multiples of a power of two. So the runs that share a vector
mostly measure together, though each decides for itself.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.nests import flatten
from armwright.compiler.program import Program
from armwright.compiler.selection import select
from armwright.mechanics.obstacles.scene import ObstacleScene
from armwright.mechanics.obstacles.solid_bounds import Bounds, SolidBounds, SolidMotion
from armwright.mechanics.obstacles.travel import Excursion, body_poses
from armwright.mechanics.obstacles.window import Window
from armwright.type_aliases import Array, Scalar

_NO_ROW = -1.0
_LONGEST_WINDOW = 32
# A window is kept short enough to stay within these, in metres, or this share of the clearance.
_MOST_STRAY = 1e-3
_MOST_TRAVEL = 0.04
_SHARE_OF_CLEARANCE = 0.02


class TrackerState(NamedTuple):
    """What a `ClearanceTracker` carries from step to step."""

    window: Window
    row: Scalar
    """The row of the table that the window's steps were taken under."""
    excuses: Scalar | None
    """The flags of the surfaces that the shapes at the tip were excused from, if they can be."""
    clock: Scalar
    """The number of steps since either of those changed."""
    measured: _Measured


class _Measured(NamedTuple):
    """What is known up to the window's start."""

    lower: Scalar
    upper: Scalar
    clearances: Array
    """For each body that has solids, a lower bound on their distance at the window's start."""


class ClearanceTracker:
    """Traces a lower and an upper bound on the least distance of the watched pairs.

    Args:
        program: The program that is being traced.
        scene: The arm and its obstacles.
        watched_table: A stack of results of `scene.watched`.
        offsets: How far some obstacles are from where the scene has them, by their numbers. They
            may be traced. None of these obstacles may be a mesh.

    Attributes:
        takes_excuses: Whether any watched pair is `scene.at_the_tip`.
    """

    def __init__(
        self,
        program: Program,
        scene: ObstacleScene,
        watched_table: Array,
        offsets: Mapping[int, Array] | None = None,
    ) -> None:
        self._program = program
        self._tree = scene.tree
        self._levers = scene.levers
        table = np.asarray(watched_table, dtype=bool)
        self._last_row = len(table) - 1
        solids = scene.pairs.solids
        bodies = solids.bodies[: solids.count]
        is_used = table.any(axis=(0, 2))
        self._bodies = np.unique(bodies[is_used])
        self.takes_excuses = bool((table & scene.at_the_tip).any())
        flags = 2.0 ** np.cumsum(scene.is_surface)
        self._flags = flags[scene.is_surface]
        listed = table * np.where(scene.at_the_tip, flags, 1.0) if self.takes_excuses else table
        self._solid_bounds = SolidBounds(program, scene.pairs, listed, offsets or {})

        # For each body, the longest levers of those of its solids that are ever watched.
        both = np.stack([scene.levers.lengths, scene.levers.grows], axis=1)
        of_bodies = [both[is_used & (bodies == body)].max(axis=0) for body in self._bodies]
        self._body_levers = np.array(of_bodies)

        # For each row and body, where its watched solids start and end in the list of entries.
        entries: list[tuple[int, int]] = []
        spans = []
        for row, watched in enumerate(table):
            is_watched = watched.any(axis=1)
            for body in self._bodies:
                first = len(entries)
                of_body = np.flatnonzero(is_watched & (bodies == body)).tolist()
                entries += [(row, solid) for solid in of_body]
                spans.append((first, len(entries)))
        self._spans = np.array(spans, dtype=float)
        self._entries = np.array(entries, dtype=float)

    def initial_state(self, q: Array) -> TrackerState:
        """Return the state at a pose, which is measured with the first step."""
        unknown = _Measured(np.inf, np.inf, traced(np.full(len(self._bodies), np.inf)))
        excuses = 0.0 if self.takes_excuses else None
        return TrackerState(Window.at(q), _NO_ROW, excuses, 0.0, unknown)

    def step(
        self,
        state: TrackerState,
        q: Array,
        row: Scalar,
        is_last: Scalar = False,
        is_excused: Array | None = None,
    ) -> TrackerState:
        """Return the state after a straight line in joint space to q.

        Args:
            state: The state before.
            q: The true positions after the step.
            row: The row of the table that holds during the step.
            is_last: Whether `bounds` is read next, which makes it tight even at speed.
            is_excused: For each surface, whether the shapes at the tip are excused from it during
                the step. It is given only if the tracker `takes_excuses`.
        """
        if not len(self._bodies):
            return state
        program = self._program
        row = np.clip(row, 0, self._last_row)
        is_new = np.not_equal(state.row, row)
        excuses = state.excuses
        if is_excused is not None:
            excuses = np.sum(np.where(is_excused, self._flags, 0.0))
            is_new = np.logical_or(is_new, excuses != state.excuses)
        before = select(is_new, Window.at(state.window.end), state.window)
        window = before.extended(q)
        clock = np.where(is_new, 0.0, state.clock + 1)
        is_due = np.logical_or(is_new, self._is_long_enough(window, clock, state.measured.upper))
        is_due = np.logical_or(is_due, is_last)
        has_old_steps = np.logical_and(is_new, state.window.steps > 0)

        def measure_one(now: tuple[Scalar, _Measured]) -> tuple[tuple[Scalar, _Measured], Scalar]:
            """Measure the steps under the old row if there are any, and else those under this."""
            is_old, measured = now
            measured = self._measure(
                measured,
                select(is_old, state.window, window),
                row=np.where(is_old, state.row, row),
                excuses=select(is_old, state.excuses, excuses),
                is_afresh=np.logical_and(is_new, is_old == 0),
                is_wanted=is_due,
            )
            return (0.0, measured), is_old == 0

        def measure(measured: _Measured) -> _Measured:
            start: tuple[Scalar, _Measured] = (np.where(has_old_steps, 1.0, 0.0), measured)
            return program.until(measure_one, start)[1]

        measured = program.when(is_due, measure, state.measured)
        window = window._replace(
            start=np.where(is_due, window.end, window.start),
            steps=np.where(is_due, 0.0, window.steps),
        )
        return TrackerState(window, row, excuses, clock, measured)

    def bounds(self, state: TrackerState) -> tuple[Scalar, Scalar]:
        """Return the lower and the upper bound in metres, since `initial_state`.

        This takes little time. Unless the latest step `is_last`, the lower bound gives away all
        that the arm has travelled in the last few steps, which is nothing once it is at rest.
        Both are inf if no pair was watched. If q was not finite, the lower one is NaN or -inf.
        """
        lower = state.measured.lower
        for levers, clearance in zip(self._body_levers, state.measured.clearances, strict=True):
            since = clearance - self._excursion(levers, state.window).travel
            lower = np.minimum(lower, since)
        return lower, state.measured.upper

    def _is_long_enough(self, window: Window, clock: Scalar, upper: Scalar) -> Scalar:
        """Trace whether a window ends here, since it would be too coarse at twice the length."""
        excursion = self._excursion(self._body_levers.max(axis=0), window)
        scale = np.maximum(1.0, upper * (_SHARE_OF_CLEARANCE / _MOST_STRAY))
        is_fine = (4 * excursion.stray < _MOST_STRAY * scale) & (
            2 * excursion.travel < _MOST_TRAVEL * scale
        )
        # A window's length is a power of two, and it starts at a multiple of its length.
        lengths = 2.0 ** np.arange(np.log2(_LONGEST_WINDOW))
        may_end = np.any(traced([window.steps == length for length in lengths]))
        doubled_windows = (clock - window.steps) / (2 * window.steps)
        cannot_double = doubled_windows != np.floor(doubled_windows)
        return (may_end & (~is_fine | cannot_double)) | (window.steps >= _LONGEST_WINDOW)

    def _excursion(self, levers: Array, window: Window) -> Excursion:
        lengths, grows = levers
        change = window.change
        deviation = window.deviation
        extension = self._levers.extension(window.start, abs(change) + deviation)
        return self._levers.excursion(
            traced(lengths) + extension * traced(grows), change, deviation
        )

    def _measure(
        self,
        measured: _Measured,
        window: Window,
        *,
        row: Scalar,
        excuses: Scalar | None,
        is_afresh: Array,
        is_wanted: Array,
    ) -> _Measured:
        """Trace the bounds at the end of a window, a body at a time."""
        program = self._program
        count = len(self._bodies)
        at_ends = [body_poses(self._tree, q)[self._bodies] for q in (window.start, window.end)]
        poses = traced(np.stack(at_ends, axis=1))

        def next_body(now: tuple[Scalar, _Measured]) -> tuple[tuple[Scalar, _Measured], Scalar]:
            number, (lower, upper, clearances) = now
            excursion = self._excursion(program.lookup(self._body_levers, number), window)
            kept = np.where(is_afresh, -np.inf, clearances[0] - excursion.travel)
            is_needed = is_wanted & ~self._solid_bounds.is_far_enough(kept, upper)

            def measure_body(inner: tuple[Scalar, Bounds]) -> tuple[Scalar, Bounds]:
                number, bounds = inner
                X_WB = poses[0]
                for other in range(1, count):
                    X_WB = np.where(number == other, poses[other], X_WB)
                motion = SolidMotion(X_WB, excursion.stray, is_afresh, excuses)
                span = program.lookup(self._spans, row * count + number)
                return number, self._measure_solids(span, motion, bounds.upper, is_needed)

            unmeasured = Bounds(kept, upper, np.inf)
            _, bounds = program.when(is_needed, measure_body, (number, unmeasured))
            lower = np.minimum(lower, np.minimum(bounds.clearance, bounds.inside))
            # The bodies' clearances take turns at the front.
            clearances = traced([*clearances[1:], *flatten(bounds.clearance)])
            return (number + 1, _Measured(lower, bounds.upper, clearances)), number + 1 >= count

        start: tuple[Scalar, _Measured] = (0.0, measured)
        return program.until(next_body, start)[1]

    def _measure_solids(
        self, span: Array, motion: SolidMotion, upper: Scalar, is_wanted: Array
    ) -> Bounds:
        """Trace the bounds for the solids of one body, which are a span of the entries."""
        first, end = span

        def next_solid(now: tuple[Scalar, Bounds]) -> tuple[tuple[Scalar, Bounds], Scalar]:
            entry, bounds = now
            row, solid = self._program.lookup(self._entries, entry)
            is_needed = is_wanted & (entry < end)
            bounds = self._solid_bounds.with_solid(bounds, row, solid, motion, is_needed)
            return (entry + 1, bounds), ~(is_wanted & (entry + 1 < end))

        return self._program.until(next_solid, (first, Bounds(np.inf, upper, np.inf)))[1]
