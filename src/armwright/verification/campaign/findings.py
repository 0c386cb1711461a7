"""What a campaign's runs say of its parameters: which matter, and where the failures begin."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from armwright.type_aliases import Array
from armwright.verification.campaign.axes import Choices
from armwright.verification.campaign.cell import Outcome
from armwright.verification.campaign.space import Space

_MOST_RUNS = 100_000
_LEAST_GAP = 0.2  # A narrower stretch with no failure may well be chance.


@dataclass(frozen=True)
class Parameter:
    """`effects` is, by requirement, the share of its margin's variance that this explains alone.

    `passes` is where no run failed, whatever the other parameters were: the ends of the widest
    such stretch in SI, or the listed values. It is empty if there is none.
    """

    name: str
    effects: dict[str, float]
    passes: tuple[float, ...] | tuple[str, ...]


def parameters(
    space: Space, even: tuple[Array, Outcome], failures: Array, tightest: str | None
) -> list[Parameter]:
    """From evenly spread runs and the points that failed. The one that matters most to the
    tightest requirement comes first."""
    points, margins = even[0][:_MOST_RUNS], even[1].margins[:_MOST_RUNS]
    found = []
    for axis, part in space.parts.items():
        for label, dimension in zip(axis.labels, range(part.start, part.stop), strict=True):
            passes: tuple[float, ...] | tuple[str, ...]
            if isinstance(axis, Choices):
                groups, failing = axis.index(points[:, part]), set(axis.index(failures[:, part]))
                passes = tuple(str(x) for i, x in enumerate(axis.entry.items()) if i not in failing)
            else:
                bins = int(np.clip(np.sqrt(len(points) / 2), 2, 20))
                groups = np.minimum(points[:, dimension] * bins, bins - 1).astype(int)
                passes = _widest_gap(space, dimension, failures[:, dimension])
            effects = [_explained(groups, column) for column in margins.T]
            found.append(
                Parameter(label, dict(zip(space.requirements, effects, strict=True)), passes)
            )
    return sorted(found, key=lambda parameter: -parameter.effects.get(tightest or "", 0))


def _explained(groups: Array, margins: Array) -> float:
    """The correlation ratio, less what chance alone would give it."""
    finite = margins[np.isfinite(margins)]
    if len(finite) < 2:
        return 0.0
    y = np.where(np.isfinite(margins), margins, min(finite.min(), -1.0))
    if np.ptp(y) < 1e-9:
        return 0.0
    y, counts = y - y.mean(), np.bincount(groups)
    share = (np.bincount(groups, y) ** 2 / np.maximum(counts, 1)).sum() / (y**2).sum()
    spare = len(y) - np.count_nonzero(counts)
    return float(max(0.0, 1 - (1 - share) * (len(y) - 1) / spare) if spare else share)


def _widest_gap(space: Space, dimension: int, failing: Array) -> tuple[float, ...]:
    edges = np.concatenate([[0], np.sort(failing), [1]])
    widest = int(np.argmax(np.diff(edges)))
    if edges[widest + 1] - edges[widest] < _LEAST_GAP:
        return ()
    ends = np.zeros((2, len(space.labels) + 1))
    ends[:, dimension] = edges[widest : widest + 2]
    return tuple(sorted(space.coordinates(ends)[:, dimension].tolist()))
