"""All the runs that some axes allow, as points of a unit cube.

A point is a row: a share from 0 to 1 for each dimension, and last the run's noise seed.
"""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from armwright.controllers.settings import is_built_in
from armwright.settings.joint_values import joint_quantities
from armwright.simulation import Run
from armwright.simulation.sensors import MAX_SEED
from armwright.simulation.setup import Setup, signature
from armwright.simulation.step_size import common_stepping
from armwright.type_aliases import Array
from armwright.verification.campaign.axes import Axis, Choices, Range, needs_a_list
from armwright.verification.campaign.cell import COSTLY, Cell, Outcome
from armwright.verification.study import Case, located, variant

MAX_CELLS, MAX_DIMENSIONS, MAX_CORNERS = 256, 64, 4096
_SEED = "loop.noise_seed"


class Space:
    def __init__(self, base: Case, axes: Sequence[Axis], folder: Path) -> None:
        self.labels = [label for axis in axes for label in axis.labels]
        edges = itertools.pairwise(np.cumsum([0, *(len(axis.labels) for axis in axes)]))
        self.parts = dict(zip(axes, itertools.starmap(slice, edges), strict=True))
        self._ranges = [axis for axis in axes if isinstance(axis, Range)]
        self._lists = [axis for axis in axes if isinstance(axis, Choices)]
        self._counts = [len(axis.entry.items()) for axis in self._lists]
        self.open = [i for axis in self._ranges for i in range(len(self.labels))[self.parts[axis]]]
        """The dimensions of the ranges."""
        if math.prod(self._counts) > MAX_CELLS or len(self.labels) > MAX_DIMENSIONS:
            raise axes[-1].entry.error(
                f"this makes {math.prod(self._counts)} combinations of listed values, in "
                f"{len(self.labels)} dimensions",
                f"Keep to {MAX_CELLS} combinations and {MAX_DIMENSIONS} dimensions.",
            )
        self.cells = [
            self._cell(base, chosen, folder)
            for chosen in itertools.product(*(axis.entry.items() for axis in self._lists))
        ]
        self.requirements = tuple(self.cells[0].case.limits)
        self.is_costly = bool(set(COSTLY) & set(self.requirements))
        self.is_noisy = _SEED not in (axis.key for axis in axes) and any(
            np.any(cell.case.setup.loop.noise) for cell in self.cells
        )
        self._first_seed = base.setup.loop.noise_seed

    @property
    def has_users_law(self) -> bool:
        return not all(is_built_in(cell.case.setup.controller.law) for cell in self.cells)

    @property
    def steps(self) -> float:
        """About how many a run takes."""
        return max(c.case.setup.move.length / (c.case.step or 1) for c in self.cells)

    def samples(self, count: int, seed: int) -> Array:
        """Scrambled Sobol points. More samples begin with the same ones as fewer."""
        from scipy.stats import qmc

        if not self._ranges and not self.is_noisy:  # The corners are all that there is.
            return np.empty((0, len(self.labels) + 1))
        with warnings.catch_warnings(action="ignore"):  # It would prefer a power of two.
            shares = qmc.Sobol(len(self.labels), seed=seed).random(count)
        seeds = (self._first_seed + 1_000_003 * seed % MAX_SEED + np.arange(count)) % (MAX_SEED + 1)
        return np.column_stack([shares, seeds])

    @property
    def corner_count(self) -> int:
        return len(self.cells) * 2 ** len(self.open)

    def corners(self, seed: int) -> Array:
        """Each end of each range with each listed value, shuffled; a choice if there are many."""
        levels = [
            (np.arange(count) + 0.5) / count if isinstance(axis, Choices) else np.array([0.0, 1.0])
            for axis in self.parts
            for count in [len(axis.entry.value or ())] * len(axis.labels)
        ]
        levels.append(np.array([float(self._first_seed)]))
        random = np.random.default_rng(seed)
        if self.corner_count <= MAX_CORNERS:
            return random.permutation(list(itertools.product(*levels)))
        return np.column_stack([random.choice(level, MAX_CORNERS) for level in levels])

    def coordinates(self, points: Array) -> Array:
        """For each dimension, its value in SI or the number of its listed value."""
        return np.column_stack(
            [
                axis.index(points[:, part])
                if isinstance(axis, Choices)
                else axis.values(points[:, part]).reshape(len(points), -1)[
                    :, (axis.low != axis.high).ravel()
                ]
                for axis, part in self.parts.items()
            ]
        )

    def settings(self, point: Array) -> dict[str, Any]:
        """The `--set` values that give this run."""
        case = self.cells[self._cell_numbers(point[None])[0]].case
        found: dict[str, Any] = {axis.key: axis.setting(point[p]) for axis, p in self.parts.items()}
        found |= {_SEED: int(point[-1])} if self.is_noisy else {}
        return found | {"simulation.integrator": case.integrator, "simulation.step": case.step}

    def evaluate(self, points: Array, in_full: bool, jobs: int | None) -> Outcome:
        outcome = Outcome.blank(len(points), len(self.requirements))
        for cell, rows, columns in self._by_cell(points):
            part = cell.in_full(columns, jobs) if in_full else cell.in_a_batch(columns, jobs)
            for whole, values in zip(outcome, part, strict=True):
                whole[rows] = values
        return outcome

    def runs(self, points: Array) -> Iterator[Run]:
        """With their time series, in no set order."""
        for cell, _, columns in self._by_cell(points):
            yield from cell.runs(columns)

    def _cell_numbers(self, points: Array) -> Array:
        numbers = np.zeros(len(points), dtype=int)
        for axis, count in zip(self._lists, self._counts, strict=True):
            numbers = numbers * count + axis.index(points[:, self.parts[axis]])
        return numbers

    def _by_cell(self, points: Array) -> Iterator[tuple[Cell, Array, dict[str, Array]]]:
        numbers = self._cell_numbers(points)
        for number in np.flatnonzero(np.bincount(numbers)):
            cell, rows = self.cells[number], numbers == number
            chosen = points[rows]
            seed = cell.case.setup.loop.noise_seed
            seeds = chosen[:, -1] if self.is_noisy else np.full(len(chosen), seed)
            yield cell, rows, self._columns(cell, chosen) | {_SEED: seeds}

    def _columns(self, cell: Cell, points: Array) -> dict[str, Array]:
        return cell.columns({r.number: r.values(points[:, self.parts[r]]) for r in self._ranges})

    def _cell(self, base: Case, chosen: tuple[Any, ...], folder: Path) -> Cell:
        """Checks, range by range, that changing a number is all that changing its key does."""
        listed = {axis.key: value for axis, value in zip(self._lists, chosen, strict=True)}

        def case_at(point: Array) -> Case:
            values = {axis.key: axis.setting(point[self.parts[axis]]) for axis in self._ranges}
            return variant(base, listed | values, folder)

        middle = np.full(len(self.labels), 0.5)
        case = case_at(middle)
        by = case.document.child("move").child("by")
        cell = Cell(case, joint_quantities(by, case.setup.arm, "position", 0.0) if by else None)
        for axis in self._ranges:
            point = middle.copy()
            point[self.parts[axis]] = 0.8
            if not _is_given_by(case_at(point).setup, case.setup, self._columns(cell, point[None])):
                raise needs_a_list(axis.key, axis.entry)
        shares = np.random.default_rng(0).integers(0, 2, (64, len(self.labels))).astype(float)
        shares[:2] = [[0.0], [1.0]]
        with located(case.document):
            stepping = common_stepping(
                case.setup, self._columns(cell, shares), case.integrator, case.step, case.engine
            )
        return replace(cell, case=replace(case, integrator=stepping.integrator, step=stepping.step))


def _is_given_by(read: Setup, setup: Setup, columns: dict[str, Array]) -> bool:
    if not columns.keys() <= read.numbers().keys():
        return False
    rest = (s.blanked({key: read[key] for key in columns}) for s in (read, setup))
    read_rest, other = (signature(s.with_values({"controller.law": None})) for s in rest)
    return read_rest == other and all(
        np.allclose(read[key], column[0], rtol=1e-12, atol=0) for key, column in columns.items()
    )
