"""A figure in a report, and the colours and lines that all plots share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#6a3d9a", "#8c564b", "#7f7f00")

LIMIT = {"color": "#c0262d", "width": 1.2, "dash": "dash"}
"""The style of a line that a curve must not cross."""
GUIDE = {"color": "#59636e", "width": 1.2, "dash": "dot"}
"""The style of a line that is there for comparison."""


@dataclass(frozen=True)
class Figure:
    """Plots side by side under one title. Each panel is a label and a figure in Plotly's JSON.

    A wide figure has panels as wide as the page. Its `notes` are sentences below the plots.
    """

    title: str
    caption: str
    panels: Sequence[tuple[str, Mapping[str, object]]]
    is_wide: bool = False
    notes: Sequence[str] = ()


def colour(index: int) -> str:
    """Return the colour of the curve with this index. After eight, the colours repeat."""
    return _COLOURS[index % len(_COLOURS)]
