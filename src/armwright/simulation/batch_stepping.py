"""Choosing the integrator and the step for runs that differ, by the hardest of them."""

from __future__ import annotations

import itertools
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from armwright.simulation.drivetrain_step import has_drivetrain
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import (
    Stepping,
    StepRequest,
    choose_stepping,
    most_friction_for_rk4,
    substeps_of,
)
from armwright.simulation.validation import checked_columns
from armwright.simulation.world_keys import is_world_key
from armwright.type_aliases import Array


def batch_steppings(
    setup: Setup, columns: Mapping[str, Array], integrator: str, step: float | None, engine: str
) -> list[tuple[Stepping, Array | slice]]:
    """Return what each run of a batch would get alone: each stepping, with an index to its rows."""
    request = StepRequest(integrator, step, engine)
    groups: list[Array | slice] = [slice(None)]
    if integrator == "auto" and "plant.friction_scale" in columns and not has_drivetrain(setup):
        h = setup.period / substeps_of(setup, step, engine)
        scales = columns["plant.friction_scale"]
        is_mild = scales.reshape(len(scales), -1).max(axis=1) <= most_friction_for_rk4(setup, h)
        if is_mild.any() and not is_mild.all():
            groups = [is_mild, ~is_mild]
    found = []
    for rows in groups:
        chosen = {key: column[rows] for key, column in columns.items()}
        found.append((_safest_stepping(setup, chosen, request), rows))
    return found


def common_stepping(
    setup: Setup, vary: Mapping[str, ArrayLike], integrator: str, step: float | None, engine: str
) -> Stepping:
    """Return one stepping that suits all of these runs."""
    columns = checked_columns(setup, vary) if vary else {}
    return _safest_stepping(setup, columns, StepRequest(integrator, step, engine))


def _safest_stepping(setup: Setup, columns: Mapping[str, Array], request: StepRequest) -> Stepping:
    choices = [choose_stepping(hardest, *request) for hardest in _hardest_runs(setup, columns)]
    shortest = min(choices, key=lambda choice: choice.step)
    if any(choice.integrator == "implicit" for choice in choices):
        return replace(shortest, integrator="implicit")
    return shortest


def _hardest_runs(setup: Setup, columns: Mapping[str, Array]) -> list[Setup]:
    """Return stand-ins for the stiffest and the longest of some runs."""
    stand_ins = [setup.with_values(corner) for corner in _hardest_corners(setup, columns)]
    # A start and a target belong together, so the rows with the outermost poses are tried whole.
    poses = [key for key in ("move.start", "move.target") if key in columns]
    rows: set[int] = set()
    for key in poses:
        rows.update(np.argmin(columns[key], axis=0), np.argmax(columns[key], axis=0))
    if not rows:
        return stand_ins
    return [
        each.with_values({key: columns[key][row] for key in poses})
        for each in stand_ins
        for row in sorted(rows)
    ]


def _hardest_corners(setup: Setup, columns: Mapping[str, Array]) -> list[dict[str, Array]]:
    """Return the values at each corner of the ranges that may be the hardest to integrate.

    A number that may be hardest at either end is tried at both, against both ends of each other
    such number. It goes to the same end in all joints, which keeps the corners few.
    """
    certain = {}
    ends_by_name: dict[str, tuple[dict[str, Array], dict[str, Array]]] = {}
    for key, column in columns.items():
        ends = _hardest_ends(setup, key, column)
        if len(ends) == 1:
            certain[key] = ends[0]
        elif ends:
            declared = setup.declaration(key)
            matters = declared is not None and declared.hardest_at == "either"
            name = key.rpartition(".")[2] if matters else "the others"
            lower, upper = ends_by_name.setdefault(name, ({}, {}))
            lower[key], upper[key] = ends
    return [dict(ChainMap(certain, *ends)) for ends in itertools.product(*ends_by_name.values())]


def _hardest_ends(setup: Setup, key: str, column: Array) -> list[Array]:
    """Return the ends of a varied parameter's range that may be the hardest to integrate."""
    declared = setup.declaration(key)
    hardest_at = None if declared is None else declared.hardest_at
    if hardest_at == "least":
        return [column.min(axis=0)]
    if hardest_at == "greatest":
        return [column.max(axis=0)]
    if key.startswith(("plant.", "joints.")) and not is_world_key(key):
        return [column.min(axis=0), column.max(axis=0)]
    return []
