"""What a campaign's runs say of its parameters: which matter, and where the failures begin."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from armwright.type_aliases import Array
from armwright.verification.campaign.axes import Choices
from armwright.verification.campaign.space import Space

_MOST_RUNS = 100_000
_MOST_BINS = 20
_LEAST_GAP = 0.2  # A narrower interval with no failure may well be chance.


@dataclass(frozen=True)
class Parameter:
    """A campaign's findings on one varied parameter: its sensitivity, and where runs pass.

    Attributes:
        name: Its key, followed by a joint or an index in brackets if it is one item of a list.
        effects: By requirement, the fraction of the margin's variance that this parameter explains
            alone.
        passes: Where no run failed, whatever the other parameters were. For a range, this is the
            two ends of the widest such interval in SI, and for a list it is those values as
            written. It is empty if there is none.

    Example:
        >>> import armwright as aw
        >>> from armwright.verification import write_example
        >>> (study,) = write_example("pick-and-place")
        >>> changes = {"cases": None, "vary": "{plant.payload: [0 kg, 0.5 kg]}"}
        >>> (payload,) = aw.verify(study, changes).campaign.parameters
        >>> payload.name, payload.passes
        ('plant.payload', ('0 kg',))
    """

    name: str
    effects: dict[str, float]
    passes: tuple[float, ...] | tuple[str, ...]


def rank_parameters(
    space: Space, points: Array, margins: Array, failed_points: Array, tightest: str | None
) -> list[Parameter]:
    """Return each dimension's effects, in the order of their effect on the tightest requirement.

    Args:
        space: The campaign's space.
        points: Runs that are spread evenly over it.
        margins: The margins of those runs.
        failed_points: Every run that failed, whether or not it is among those.
        tightest: The requirement with the least margin, if there is any requirement.
    """
    points = points[:_MOST_RUNS]
    margins = margins[:_MOST_RUNS]
    parameters = []
    for axis, own in space.slices.items():
        for dimension in space.dimensions_of([axis]):
            passes: tuple[float, ...] | tuple[str, ...]
            if isinstance(axis, Choices):
                groups = axis.index(points[:, own])
                failing = set(axis.index(failed_points[:, own]))
                items = enumerate(axis.entry.items())
                passes = tuple(str(item) for i, item in items if i not in failing)
            else:
                bins = int(np.clip(np.sqrt(len(points) / 2), 2, _MOST_BINS))
                groups = np.minimum(points[:, dimension] * bins, bins - 1).astype(int)
                passes = _widest_gap(space, dimension, failed_points[:, dimension])
            effects = {
                name: _correlation_ratio(groups, column)
                for name, column in zip(space.requirements, margins.T, strict=True)
            }
            parameters.append(Parameter(space.labels[dimension], effects, passes))
    if tightest is not None:
        parameters.sort(key=lambda parameter: -parameter.effects[tightest])
    return parameters


def _correlation_ratio(groups: Array, margins: Array) -> float:
    """Return the correlation ratio of the margins by group, corrected for small-sample bias."""
    finite = margins[np.isfinite(margins)]
    if len(finite) < 2:
        return 0.0
    # A run that has no margin counts as the worst, and as -100 % at best.
    filled = np.where(np.isfinite(margins), margins, min(finite.min(), -1.0))
    if np.ptp(filled) < 1e-9:
        return 0.0
    deviations = filled - filled.mean()
    counts = np.bincount(groups)
    between_groups = (np.bincount(groups, deviations) ** 2 / np.maximum(counts, 1)).sum()
    ratio = between_groups / (deviations**2).sum()
    degrees_of_freedom = len(margins) - np.count_nonzero(counts)
    if not degrees_of_freedom:
        return float(ratio)
    return float(max(0.0, 1 - (1 - ratio) * (len(margins) - 1) / degrees_of_freedom))


def _widest_gap(space: Space, dimension: int, failed_coordinates: Array) -> tuple[float, ...]:
    """Return the SI ends of a dimension's widest failure-free interval, if it is wide enough."""
    edges = np.concatenate([[0], np.sort(failed_coordinates), [1]])
    widest = int(np.argmax(np.diff(edges)))
    if edges[widest + 1] - edges[widest] < _LEAST_GAP:
        return ()
    ends = np.zeros((2, len(space.labels) + 1))
    ends[:, dimension] = edges[widest : widest + 2]
    return tuple(sorted(space.coordinates(ends)[:, dimension].tolist()))
