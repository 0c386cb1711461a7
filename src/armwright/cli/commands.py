"""The commands for studies, examples and arms. A command's docstring is its help text."""

from __future__ import annotations

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

import armwright
from armwright.cli.options import (
    ArmFile,
    AsJson,
    Changes,
    Cluster,
    Jobs,
    Junit,
    NoReport,
    StudyFile,
    XacroArguments,
    app,
    checked_report_path,
    key_value_pairs,
)
from armwright.cli.output import FAIL_STATUS, PASS_STATUS, progress_bar, say, say_json, say_notices
from armwright.errors import Place
from armwright.files.input_record import InputFiles
from armwright.files.writing import check_output


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        say(f"armwright {armwright.__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Take a robot arm from requirements to a verified controller.

    Exit status: 0 passed, 1 a requirement failed, 2 bad input, 3 a crash or a lack of memory.
    """


@app.command()
def verify(
    study: StudyFile,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Where the report goes. Default: STUDY.html, here."),
    ] = None,
    no_report: NoReport = False,
    as_json: AsJson = False,
    junit: Junit = None,
    changes: Changes = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
) -> None:
    """Simulate a study's cases and its campaign, and judge them by its requirements."""
    from armwright.cli.study_output import print_matrix
    from armwright.verification.judged_study import study_of

    report = checked_report_path(report, no_report, junit, f"{study.stem}.html")
    with progress_bar() as progress:
        values = key_value_pairs("--set", changes)
        result = armwright.verify(study, values, jobs=jobs, cluster=cluster, progress=progress)
    for path in filter(None, (junit, report)):  # Neither is written if either is refused.
        study_of(result).check_output(path)
    if junit:
        result.write_junit(junit)
    if report:
        result.write_report(report)
    say_notices(result.notices)
    if as_json:
        say_json(result.to_dict())
    else:
        print_matrix(result)
    if report:
        say(f"Report: {report}", error=as_json)
    raise typer.Exit(PASS_STATUS if result.passed else FAIL_STATUS)


@app.command()
def tune(
    study: StudyFile,
    out: Annotated[Path, typer.Option(metavar="TUNED.yaml", help="The study to write.")],
    as_json: AsJson = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
) -> None:
    """Search the keys under `tune` for the design with the largest worst-case margin."""
    from armwright.cli.study_output import print_matrix
    from armwright.verification.study import read_study
    from armwright.verification.tuning.tuner import tune_study

    check_output(out, (".yaml", ".yml"))
    with progress_bar() as progress:
        tuning = tune_study(read_study(study, {}), jobs, cluster, progress, out)
    if tuning.passed:
        tuning.save(out)
    say_notices(tuning.notices)
    if as_json:
        say_json(tuning.to_dict())
    else:
        if tuning.result:
            print_matrix(tuning.result)
        say(f"\n{tuning.summary}")
    say(f"Wrote {out}" if tuning.passed else "Nothing was written.", error=as_json)
    raise typer.Exit(PASS_STATUS if tuning.passed else FAIL_STATUS)


@app.command()
def export(
    study: StudyFile,
    folder: Annotated[Path, typer.Option("--c", metavar="DIR", help="Where the C files go.")],
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help="Of the files and their C names. Default: STUDY."
        ),
    ] = None,
    changes: Changes = None,
) -> None:
    """Write a study's law, with its filter and estimators, as C99."""
    with contextlib.redirect_stdout(sys.stderr):
        paths = armwright.export_c(study, folder, key_value_pairs("--set", changes), name=name)
    say(f"Wrote {' and '.join(map(str, paths))}")


@app.command()
def example(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The one to write.")] = None,
) -> None:
    """List the examples, or write one into this folder."""
    from armwright.examples.catalog import command_for, examples, write_example

    if name is None:
        summaries = examples()
        width = max(map(len, summaries))
        for known, summary in summaries.items():
            say(f"{known:{width}}  {summary}")
        say("\nWrite one into this folder with: armwright example NAME")
        return
    paths = write_example(name)
    say(f"Wrote {', '.join(map(str, paths))}. Run it with: {command_for(paths[0])}")


@app.command()
def inspect(arm: ArmFile, arguments: XacroArguments = None, as_json: AsJson = False) -> None:
    """List an arm's joints, limits, masses and frames, and all that its model leaves out."""
    from armwright.cli.arm_output import print_summary
    from armwright.mechanics.summary import summary

    found = summary(armwright.load_arm(arm, key_value_pairs("--arg", arguments)))
    if as_json:
        say_json(found)
    else:
        print_summary(found)


@app.command()
def convert(
    arm: ArmFile,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="FILE.urdf, or FILE.xml for MJCF.")],
    arguments: XacroArguments = None,
) -> None:
    """Write an arm as URDF or MJCF, with a warning for what the format can't hold."""
    loaded = armwright.load_arm(arm, key_value_pairs("--arg", arguments))
    losses = loaded.save(out)
    for warning in (*loaded.warnings, *losses):
        say(f"warning: {warning}.", error=True)
    say(f"Wrote {out}")


@app.command()
def identify(
    arm: ArmFile,
    logs: Annotated[
        list[Path], typer.Argument(metavar="LOG.csv...", help="Times, positions, torques.")
    ],
    out: Annotated[Path, typer.Option(metavar="FITTED.yaml", help="The arm file to write.")],
    check: Annotated[
        list[Path] | None,
        typer.Option(metavar="OTHER.csv", help="A log to predict, and not to fit. Repeatable."),
    ] = None,
    cutoff: Annotated[
        str | None, typer.Option(metavar="'8 Hz'", help="Faster signals are taken for noise.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fit an arm's payload, friction and inertia to logs."""
    from armwright.cli.fit_output import print_fit
    from armwright.mechanics.arm import inputs_of
    from armwright.parsing.entry import Entry

    check_output(out, (".yaml", ".yml"))
    frequency = Entry(cutoff, Place(key="--cutoff")).frequency() if cutoff else None
    check_logs = check or []
    loaded = armwright.load_arm(arm)
    InputFiles([*inputs_of(loaded), *logs, *check_logs]).check_output(out)
    fit = armwright.identify(loaded, logs, check_logs, cutoff=frequency)
    fit.save(out)
    if as_json:
        say_json(fit.to_dict())
    else:
        print_fit(fit.to_dict())
    say(f"Wrote {out}", error=as_json)
