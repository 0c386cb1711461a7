"""A painting's report, which is one HTML page."""

from __future__ import annotations

import base64
from typing import TYPE_CHECKING

from plotly.offline import get_plotlyjs

from armwright.lab.canvas_image import png_of
from armwright.lab.plots import figures
from armwright.lab.scores import scores_of
from armwright.reports.page import templates

if TYPE_CHECKING:
    from armwright.lab.painting import Painting


def render(painting: Painting, version: int) -> str:
    """Return the report's HTML, marked with the `version` of its format."""
    plots = figures(painting)
    for plot in plots.values():
        plot["layout"] |= {"width": 450, "height": 300}
    template = templates(__package__).get_template("painting.html")
    return template.render(
        version=version,
        painting=painting,
        scores=scores_of(painting),
        canvas=base64.b64encode(png_of(painting.levels)).decode(),
        plots=plots,
        plotly=get_plotlyjs(),
    )
