"""Filling the report's template."""

from __future__ import annotations

import datetime
import functools
import platform
from importlib.metadata import version

import jinja2
from plotly.offline import get_plotlyjs

from armwright.verification import matrix
from armwright.verification.remedies import advise
from armwright.verification.report import plots, tables
from armwright.verification.report.campaign import campaign_section
from armwright.verification.report.hardware_plan import hardware_plan
from armwright.verification.report.margin_plots import margin_figures, margin_table
from armwright.verification.requirements import METRICS
from armwright.verification.results import StudyResult

VERSION = 1
_LIBRARIES = ("armwright", "casadi", "llvmlite", "numpy", "mujoco-core")


@functools.cache
def templates(package: str) -> jinja2.Environment:
    """A package's own, and the parts that all reports share."""
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (package, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(result: StudyResult) -> str:
    return (
        templates(__package__)
        .get_template("report.html")
        .render(
            version=VERSION,
            result=result,
            study=result._study,
            date=datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%d %H:%M UTC"),
            matrix=matrix,
            tables=tables,
            colour=plots.colour,
            metrics=METRICS,
            requirements=list(dict.fromkeys(c.requirement for r in result.cases for c in r.checks)),
            figures=plots.response_figures(result),
            torque_figure=plots.torque_check_figure(result),
            plan=hardware_plan(result),
            margin_figures=margin_figures(result),
            margin_table=margin_table(result),
            advice=advise(result),
            campaign=result.campaign and campaign_section(result, result.campaign),
            versions={name: version(name) for name in _LIBRARIES}
            | {"Python": platform.python_version()},
            plotly=get_plotlyjs(),
        )
    )
