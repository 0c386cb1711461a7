"""One painting as a page."""

from __future__ import annotations

import base64

from plotly.offline import get_plotlyjs

from armwright.lab.painting import VERSION, Painting, png_of
from armwright.lab.plots import figures
from armwright.lab.scores import scores_of
from armwright.reports.page import templates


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
            scores=scores_of(painting),
            canvas=base64.b64encode(png_of(painting.levels)).decode(),
            plots=plots,
            plotly=get_plotlyjs(),
        )
    )
