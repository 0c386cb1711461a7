"""Filling the report's template."""

from __future__ import annotations

import datetime
import platform
from importlib.metadata import version

from plotly.offline import get_plotlyjs

from armwright.reports.figures import colour
from armwright.reports.page import templates
from armwright.verification import matrix
from armwright.verification.remedies.advice import advise
from armwright.verification.report import plots, tables
from armwright.verification.report.campaign import campaign_section
from armwright.verification.report.hardware_plan import hardware_plan
from armwright.verification.report.margin_plots import margin_figures, margin_table
from armwright.verification.requirements import METRICS
from armwright.verification.results import StudyResult

VERSION = 1
_LIBRARIES = ("armwright", "casadi", "llvmlite", "numpy", "mujoco-core")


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
            colour=colour,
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
