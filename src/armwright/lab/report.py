"""One painting as a page."""

from __future__ import annotations

import base64
import math

from plotly.offline import get_plotlyjs

from armwright.lab.painting import VERSION, Painting, png_of
from armwright.lab.plots import figures
from armwright.verification.report.page import templates


def scores(painting: Painting) -> dict[str, str]:
    coat = painting.coat
    values = {"mean coat": coat.mean, "variation": coat.variation, "coverage": coat.coverage}
    values |= {"straightness": painting.straightness, "speed variation": painting.speed_variation}
    return {name: shown(value) for name, value in values.items()}


def shown(value: float | None) -> str:
    if value is None or math.isnan(value):
        return "-"
    return f"{value:.3f}" if value < 10 else f"{value:.1f}"


def render(painting: Painting) -> str:
    plots = figures(painting)
    for plot in plots.values():
        plot["layout"] |= {"width": 450, "height": 300}
    return (
        templates(__package__)
        .get_template("painting.html")
        .render(
            version=VERSION,
            painting=painting,
            scores=scores(painting),
            canvas=base64.b64encode(png_of(painting.levels)).decode(),
            plots=plots,
            plotly=get_plotlyjs(),
        )
    )
