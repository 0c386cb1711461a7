"""Filling the report's template."""

from __future__ import annotations

import datetime
import platform
from dataclasses import replace
from importlib.metadata import version

from plotly.offline import get_plotlyjs

from armwright.reports.figures import colour
from armwright.reports.page import templates
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.verification import matrix
from armwright.verification.case_result import case_of
from armwright.verification.judged_study import JudgedStudy, study_of
from armwright.verification.remedies.advice import advise
from armwright.verification.report import plots, tables
from armwright.verification.report.campaign import campaign_section
from armwright.verification.report.drives_section import drives_section
from armwright.verification.report.force_plots import force_figures
from armwright.verification.report.hardware_plan import hardware_plan
from armwright.verification.report.job_tables import job_tables
from armwright.verification.report.margin_plots import margin_figures, margin_table
from armwright.verification.report.spans import has_a_job
from armwright.verification.report.steps_section import steps_section
from armwright.verification.report.tool_plots import tool_figures

VERSION = 1
_LIBRARIES = ("armwright", "casadi", "llvmlite", "numpy", "mujoco-core")
_MEANINGS_IN_A_JOB = {
    "move_time": "For how long a step's reference moves",
    "tracking_error": "Largest distance from the reference, until a step's move ends",
    "final_error": "Distance from the target at the end of a step",
    "settling_time": "From a step's start until the joint stays within the band",
    "phase_margin": "Least phase margin along the job",
    "disk_margin": "Least disk margin along the job",
    "crossover": "Highest crossover along the job",
}


def render(result: JudgedStudy) -> str:
    """Return the report's HTML, with Plotly's script inside it."""
    template = templates(__package__).get_template("report.html")
    return template.render(
        version=VERSION,
        result=result,
        study=study_of(result),
        date=datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%d %H:%M UTC"),
        matrix=matrix,
        tables=tables,
        colour=colour,
        case_of=case_of,
        requirements=_required_metrics(result),
        figures=plots.response_figures(result),
        is_a_job=has_a_job(result),
        steps=steps_section(result),
        tool_figures=tool_figures(result),
        force_figures=force_figures(result),
        has_forces=any(case_of(case).setup.has_forces for case in result.cases),
        job_tables=job_tables(result),
        torque_figure=plots.torque_check_figure(result),
        drives=drives_section(result),
        plan=hardware_plan(result),
        margin_figures=margin_figures(result),
        margin_table=margin_table(result),
        advice=advise(result),
        campaign=campaign_section(result, result.campaign) if result.campaign else None,
        versions=_software_versions(),
        plotly=get_plotlyjs(),
    )


def _required_metrics(result: JudgedStudy) -> dict[str, MetricDefinition]:
    """Return each metric that any case has a requirement on, by name, in the study's order."""
    required: dict[str, MetricDefinition] = {}
    for case in map(case_of, result.cases):
        for name in case.limits:
            required.setdefault(name, case.metrics[name])
    has_drive_loops = any(case_of(case).setup.output != "torque" for case in result.cases)
    if has_drive_loops and "peak_torque" in required:
        meaning = "Largest demand on the motor, before clipping"
        required["peak_torque"] = replace(required["peak_torque"], meaning=meaning)
    for name, meaning in _MEANINGS_IN_A_JOB.items():
        if has_a_job(result) and name in required and not required[name].is_custom:
            required[name] = replace(required[name], meaning=meaning)
    return required


def _software_versions() -> dict[str, str]:
    versions = {name: version(name) for name in _LIBRARIES}
    versions["Python"] = platform.python_version()
    return versions
