"""All the runs that some axes allow, as points of a unit cube.

A point is a row: a unit coordinate from 0 to 1 for each dimension, followed by the run's noise
seed.
"""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from armwright.controllers.settings import is_built_in
from armwright.parsing.entry import Entry
from armwright.settings.joint_values import joint_quantities
from armwright.signature import signature
from armwright.simulation import Run
from armwright.simulation.batch_stepping import common_stepping
from armwright.simulation.sensors.noise import MAX_SEED
from armwright.type_aliases import Array, Json
from armwright.verification.campaign.axes import POSES, Axis, Choices, Range, needs_a_list
from armwright.verification.campaign.batchable import differs_only_by, may_change_the_model
from armwright.verification.campaign.combination import Combination
from armwright.verification.campaign.outcome import PER_RUN_METRICS, Outcome
from armwright.verification.case import Case, errors_placed_in, variant
from armwright.verification.waypoints import has_tool_targets

MAX_COMBINATIONS = 256
MAX_DIMENSIONS = 64
MAX_CORNERS = 4096
SEED_COLUMN = -1
"""Where a point has its noise seed."""

_SEED_KEY = "loop.noise_seed"
_SEED_STRIDE = 1_000_003  # Campaigns with different seeds start their noise seeds this far apart.
_STEPPING_CORNERS = 64  # The integrator and its step are chosen to suit this many corners.


class Space:
    """The parameter space of a campaign or of tuning, which can run and judge any of its points.

    Attributes:
        labels: The name of each dimension.
        slices: For each axis, which dimensions are its own.
        range_dimensions: The dimensions of the ranges, as against those of the lists.
        combinations: One for each combination of listed values.
        requirements: The names of the requirements, in the order of `Outcome.requirement_margins`.
        needs_per_run_analysis: Whether any requirement is in `PER_RUN_METRICS`.
        is_noisy: Whether each run has its own noise seed.
    """

    def __init__(self, base: Case, axes: Sequence[Axis], folder: Path) -> None:
        self.labels: list[str] = []
        self.slices: dict[Axis, slice] = {}
        for axis in axes:
            first = len(self.labels)
            self.labels += axis.labels
            self.slices[axis] = slice(first, len(self.labels))
        self._ranges = [axis for axis in axes if isinstance(axis, Range)]
        self._lists = [axis for axis in axes if isinstance(axis, Choices)]
        self.range_dimensions = self.dimensions_of(self._ranges)
        count = math.prod(axis.count for axis in self._lists)
        if count > MAX_COMBINATIONS or len(self.labels) > MAX_DIMENSIONS:
            raise axes[-1].entry.error(
                f"this makes {count} combinations of listed values, in "
                f"{len(self.labels)} dimensions",
                f"Keep to {MAX_COMBINATIONS} combinations and {MAX_DIMENSIONS} dimensions.",
            )
        self.combinations = [
            self._read_combination(base, chosen, folder)
            for chosen in itertools.product(*(axis.entry.items() for axis in self._lists))
        ]
        self.requirements = tuple(self.cases[0].limits)
        self._refuse_other_requirements()
        self.needs_per_run_analysis = any(name in PER_RUN_METRICS for name in self.requirements)
        loops = [case.setup.loop for case in self.cases]
        has_noise = any(np.any(loop.noise) or loop.force_noise for loop in loops)
        self.is_noisy = has_noise and all(axis.key != _SEED_KEY for axis in axes)
        self._first_seed = base.setup.loop.noise_seed

    @property
    def axes(self) -> list[Axis]:
        return list(self.slices)

    @property
    def cases(self) -> list[Case]:
        """The case of each combination, with every range at its middle."""
        return [combination.case for combination in self.combinations]

    @property
    def has_user_law(self) -> bool:
        return not all(is_built_in(case.setup.controller.law) for case in self.cases)

    @property
    def steps(self) -> float:
        """About how many steps of the integrator a run takes."""
        return max(case.setup.move.length / (case.step or 1) for case in self.cases)

    @property
    def corner_count(self) -> int:
        return len(self.combinations) * 2 ** len(self.range_dimensions)

    def dimensions_of(self, axes: Sequence[Axis]) -> list[int]:
        """Return the dimensions that belong to some of the axes."""
        dimensions = range(len(self.labels))
        return [dimension for axis in axes for dimension in dimensions[self.slices[axis]]]

    def samples(self, count: int, seed: int) -> Array:
        """Return scrambled Sobol points. A larger `count` extends the same sequence."""
        from scipy.stats import qmc

        if not self._ranges and not self.is_noisy:  # The corners are all that there is.
            return np.empty((0, len(self.labels) + 1))
        with warnings.catch_warnings(action="ignore"):  # SciPy warns unless count is a power of 2.
            unit_coordinates = qmc.Sobol(len(self.labels), seed=seed).random(count)
        first_seed = self._first_seed + _SEED_STRIDE * seed % MAX_SEED
        noise_seeds = (first_seed + np.arange(count)) % (MAX_SEED + 1)
        return np.column_stack([unit_coordinates, noise_seeds])

    def corners(self, seed: int) -> Array:
        """Return each end of each range with each listed value, shuffled.

        If there are more than `MAX_CORNERS`, that many are drawn at random.
        """
        levels = []
        for axis in self.axes:
            if isinstance(axis, Choices):
                levels.append((np.arange(axis.count) + 0.5) / axis.count)
            else:
                levels += [np.array([0.0, 1.0]) for _ in axis.labels]
        levels.append(np.array([float(self._first_seed)]))
        random = np.random.default_rng(seed)
        if self.corner_count <= MAX_CORNERS:
            return random.permutation(list(itertools.product(*levels)))
        return np.column_stack([random.choice(level, MAX_CORNERS) for level in levels])

    def coordinates(self, points: Array) -> Array:
        """Return, for each dimension, its value in SI or the index of its listed value."""
        columns = []
        for axis, own in self.slices.items():
            if isinstance(axis, Choices):
                columns.append(axis.index(points[:, own]))
            else:
                values = axis.values(points[:, own]).reshape(len(points), -1)
                columns.append(values[:, (axis.low != axis.high).ravel()])
        return np.column_stack(columns)

    def axis_settings(self, unit_coordinates: Array) -> dict[str, Json]:
        """Return the `--set` value of each axis at one point."""
        return {axis.key: axis.setting(unit_coordinates[own]) for axis, own in self.slices.items()}

    def settings(self, point: Array) -> dict[str, Json]:
        """Return all the `--set` values that give this run."""
        (index,) = self._combination_indices(point[None])
        case = self.combinations[index].case
        settings = self.axis_settings(point)
        if self.is_noisy:
            settings[_SEED_KEY] = int(point[SEED_COLUMN])
        settings["simulation.integrator"] = case.integrator
        settings["simulation.step"] = case.step
        return settings

    def evaluate(self, points: Array, with_stability: bool, jobs: int | None) -> Outcome:
        """Run the points and judge their time response.

        `with_stability` adds the slower checks: stability, collisions and `PER_RUN_METRICS`.
        """
        outcome = Outcome.blank(len(points), len(self.requirements))
        for combination, rows, columns in self._by_combination(points):
            if with_stability:
                part = combination.judge_with_stability(columns, jobs)
            else:
                part = combination.judge_time_response(columns, jobs)
            order = [list(combination.case.limits).index(name) for name in self.requirements]
            part = part._replace(requirement_margins=part.requirement_margins[:, order])
            for array, values in zip(outcome, part, strict=True):
                array[rows] = values
        return outcome

    def runs(self, points: Array) -> Iterator[Run]:
        """Yield the run of each point with its time series, in no set order."""
        for combination, _, columns in self._by_combination(points):
            yield from combination.runs(columns)

    def _refuse_other_requirements(self) -> None:
        """Refuse a list of steps or of their requirements that changes what is judged."""
        for index, case in enumerate(self.cases):
            if differing := sorted(case.limits.keys() ^ set(self.requirements)):
                choices = np.unravel_index(index, [axis.count for axis in self._lists])
                first_changed = np.flatnonzero(choices)[0]
                raise self._lists[first_changed].entry.error(
                    f"{differing[0]} is required with some of these values, and not with others",
                    f"Require {differing[0]} with each of them, or make them `cases`.",
                )

    def _combination_indices(self, points: Array) -> Array:
        indices = np.zeros(len(points), dtype=int)
        for axis in self._lists:
            indices = indices * axis.count + axis.index(points[:, self.slices[axis]])
        return indices

    def _by_combination(
        self, points: Array
    ) -> Iterator[tuple[Combination, Array, dict[str, Array]]]:
        """Yield each combination that has points, with a mask of them and their columns."""
        indices = self._combination_indices(points)
        for index in np.flatnonzero(np.bincount(indices)):
            combination = self.combinations[index]
            rows = indices == index
            chosen = points[rows]
            if self.is_noisy:
                seeds = chosen[:, SEED_COLUMN]
            else:
                seeds = np.full(len(chosen), combination.case.setup.loop.noise_seed)
            yield combination, rows, self._columns(combination, chosen) | {_SEED_KEY: seeds}

    def _columns(self, combination: Combination, points: Array) -> dict[str, Array]:
        return combination.columns(
            {axis.setup_key: axis.values(points[:, self.slices[axis]]) for axis in self._ranges}
        )

    def _read_combination(self, base: Case, chosen: tuple[Entry, ...], folder: Path) -> Combination:
        """Read the study with one value from each list.

        Refuse a range whose key changes more of the setup than its own number, since a batch can
        vary only numbers.
        """
        listed = {axis.key: value for axis, value in zip(self._lists, chosen, strict=True)}

        def case_at(point: Array) -> Case:
            ranged = {axis.key: axis.change(point[self.slices[axis]]) for axis in self._ranges}
            return variant(base, listed | ranged, folder)

        middle = np.full(len(self.labels), 0.5)
        case = case_at(middle)
        move = case.document.child("move")
        travel = None
        if move.child("by") and not has_tool_targets(move, case.setup.arm):
            travel = joint_quantities(move.child("by"), case.setup.arm, "position", 0.0)
        combination = Combination(case, travel)
        for axis in self._ranges:
            if axis.key in POSES and has_tool_targets(move, case.setup.arm):
                raise needs_a_list(axis.key, axis.entry)  # A listed value may have brought one.
            off_middle = middle.copy()
            off_middle[self.slices[axis]] = 0.8
            as_read = case_at(off_middle).setup
            columns = self._columns(combination, off_middle[None])
            if not differs_only_by(columns, as_read, case.setup):
                raise needs_a_list(axis.key, axis.entry)
        if any(move.profile == "time-optimal" for move in case.setup.moves):
            self._refuse_ranges_that_retime(case, case_at)
        return self._with_common_stepping(combination)

    def _refuse_ranges_that_retime(self, case: Case, case_at: Callable[[Array], Case]) -> None:
        """Refuse a range that changes the move's timing at some corner.

        A torque limit may bind only there, and all runs of a batch have the timing of the middle.
        """
        axes = [axis for axis in self._ranges if may_change_the_model(axis.key)]
        dimensions = self.dimensions_of(axes)
        timing = signature(case.setup.moves)
        for ends in np.unique(self._some_corners()[:, dimensions], axis=0) if axes else ():
            corner = np.full(len(self.labels), 0.5)
            corner[dimensions] = ends
            if signature(case_at(corner).setup.moves) == timing:
                continue
            for axis in axes:  # The range to blame is the one whose return undoes the change.
                corner[self.slices[axis]] = 0.5
                if signature(case_at(corner).setup.moves) == timing:
                    raise needs_a_list(axis.key, axis.entry)

    def _some_corners(self) -> Array:
        """Return the lowest corner, the highest, and a seeded choice of others."""
        shape = (_STEPPING_CORNERS, len(self.labels))
        corners = np.random.default_rng(0).integers(0, 2, shape).astype(float)
        corners[0] = 0.0
        corners[1] = 1.0
        return corners

    def _with_common_stepping(self, combination: Combination) -> Combination:
        """Return the combination with an integrator and a step that suit all of its runs."""
        case = combination.case
        with errors_placed_in(case.document):
            columns = self._columns(combination, self._some_corners())
            stepping = common_stepping(case.setup, columns, case.integrator, case.step, case.engine)
        settled = replace(case, integrator=stepping.integrator, step=stepping.step)
        return replace(combination, case=settled)
