"""The pieces of a plot, in Plotly's JSON: a trace, a layout, and a panel that has both."""

from __future__ import annotations

import html
from collections.abc import Mapping
from typing import Any, TypedDict  # noqa: TID251  (Plotly's JSON has no types.)

import numpy as np

from armwright.type_aliases import Array
from armwright.verification.display_units import round_significant

BUCKETS = 350
"""A long series is cut into this many intervals, and only their extremes are drawn."""

Trace = dict[str, Any]
"""One curve, or one set of markers."""


class Panel(TypedDict):
    """One plot."""

    data: list[Trace]
    layout: dict[str, Any]


def line_trace(x: Array, y: Array, name: str, style: Mapping[str, object]) -> Trace:
    """Return a curve, thinned and rounded to keep the report small."""
    kept = thinned(y)
    return {
        "x": [round_significant(value, 7) for value in x[kept]],
        "y": [round_significant(value, 6) if np.isfinite(value) else None for value in y[kept]],
        "name": html.escape(name, quote=False),  # Plotly reads a subset of HTML in names.
        "mode": "lines",
        "line": style,
    }


def thinned(values: Array, buckets: int = BUCKETS) -> Array:
    """Return the indices of a decimated series, which keep each bucket's two extremes."""
    if len(values) <= 2 * buckets:
        return np.arange(len(values))
    edges = np.linspace(0, len(values), buckets + 1).astype(int)
    kept = [0, len(values) - 1]
    for start, bucket in zip(edges[:-1], np.split(values, edges[1:-1]), strict=True):
        kept += [start + np.argmin(bucket), start + np.argmax(bucket)]
    return np.unique(kept)


def axis_title(text: str) -> dict[str, object]:
    """Return the part of an axis that gives it a title."""
    return {"title": {"text": text, "standoff": 4}}


def empty_panel(unit: str) -> Panel:
    """Return a plot against time with no traces yet, whose values are in this unit."""
    axis = {
        "gridcolor": "#e6e9ed",
        "zerolinecolor": "#c5cbd3",
        "exponentformat": "e",
        "ticks": "outside",
        "tickcolor": "#fff",
    }
    layout = {
        "width": 450,
        "height": 215,
        "margin": {"l": 58, "r": 12, "t": 6, "b": 38},
        "showlegend": False,
        "font": {"size": 11, "family": "system-ui, sans-serif", "color": "#1f2328"},
        "hoverlabel": {"namelength": 40},
        "xaxis": axis | axis_title("time, s"),
        "yaxis": axis | axis_title(unit),
    }
    return Panel(data=[], layout=layout)


def wide_panel(unit: str) -> Panel:
    """Return an empty plot as wide as the page, whose values begin at zero."""
    panel = empty_panel(unit)
    panel["layout"] |= {"width": 920, "height": 260}
    panel["layout"]["yaxis"]["rangemode"] = "tozero"
    return panel


def add_new(panel: Panel, traces: list[Trace]) -> None:
    """Add the lines that are not there yet, since dashes drawn over each other would look solid."""
    panel["data"] += [trace for trace in traces if trace not in panel["data"]]
