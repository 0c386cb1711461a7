"""Plotly figures of linear models. Call `.show()` or `.write_html(path)` on them."""

from __future__ import annotations

import html
from collections.abc import Mapping
from typing import Any

import numpy as np
from plotly import graph_objects

from armwright.type_aliases import Array


def over_time(t: Array, curves: Mapping[str, Array], label: str) -> Any:
    traces = [graph_objects.Scatter(x=t, y=y, name=html.escape(name)) for name, y in curves.items()]
    return _figure(traces, "time, s", label)


def poles(t: Array, values: Array) -> Any:
    marker = {"color": np.repeat(t, values.shape[1]), "size": 5, "colorbar": {"title": "time, s"}}
    dots = graph_objects.Scatter(
        x=values.real.ravel(), y=values.imag.ravel(), mode="markers", marker=marker
    )
    return _figure([dots], "real part", "imaginary part")


def _figure(traces: list[Any], x: str, y: str) -> Any:
    return graph_objects.Figure(traces).update_layout(
        template="plotly_white", xaxis_title=x, yaxis_title=y
    )
