"""Plotly figures of linear models. Call `.show()` or `.write_html(path)` on them."""

from __future__ import annotations

import html
from collections.abc import Mapping

import numpy as np
from plotly.graph_objects import Figure, Scatter

from armwright.type_aliases import Array


def plot_over_time(t: Array, curves: Mapping[str, Array], y_label: str) -> Figure:
    """Return a figure with a line for each named curve."""
    lines = [Scatter(x=t, y=y, name=html.escape(name)) for name, y in curves.items()]
    return _figure(lines, "time, s", y_label)


def plot_poles(t: Array, poles: Array) -> Figure:
    """Return a figure of the complex plane with a row of poles for each time, coloured by it."""
    marker = {"color": np.repeat(t, poles.shape[1]), "size": 5, "colorbar": {"title": "time, s"}}
    dots = Scatter(x=poles.real.ravel(), y=poles.imag.ravel(), mode="markers", marker=marker)
    return _figure([dots], "real part", "imaginary part")


def _figure(traces: list[Scatter], x_label: str, y_label: str) -> Figure:
    return Figure(traces).update_layout(
        template="plotly_white", xaxis_title=x_label, yaxis_title=y_label
    )
