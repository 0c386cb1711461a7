"""The result of simulating a linear model, or the arm that it stands for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from armwright.type_aliases import Array

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, eq=False)
class Response:
    """A time response, as `Model.simulate` and `nonlinear_response` give it.

    Attributes:
        t: The times, in seconds.
        x: The physical state, (times, states).
        u: The input, (times, inputs).
        y: The output, (times, outputs).
        output_names: The name of each column of `y`.

    Example:
        >>> from armwright.linear import Model
        >>> lag = Model([0, 2], A=[[-1]], B=[[1]], output_names=["speed"])
        >>> response = lag.simulate([0, 1, 2], u=[1])
        >>> response.output_names, response.y[:, 0].round(3)
        (('speed',), array([0.   , 0.632, 0.865]))
    """

    t: Array
    x: Array
    u: Array
    y: Array
    output_names: tuple[str, ...]

    def plot(self) -> Figure:
        """Return the outputs over time as a Plotly figure."""
        from armwright.linear.plots import plot_over_time

        curves = dict(zip(self.output_names, self.y.T, strict=True))
        return plot_over_time(self.t, curves, "output")
