"""A figure in a report, and the colours and lines that all plots share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#6a3d9a", "#8c564b", "#7f7f00")


LIMIT = {"color": "#c0262d", "width": 1.2, "dash": "dash"}


GUIDE = {"color": "#59636e", "width": 1.2, "dash": "dot"}


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    panels: list[tuple[str, dict[str, Any]]]


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]
