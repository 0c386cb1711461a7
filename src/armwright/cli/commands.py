"""The commands and their options."""

from __future__ import annotations

import contextlib
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

import armwright
from armwright.cli.output import progress_bar, reporting_errors, say
from armwright.parsing import Entry, InputError, Place, check_output

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
ArmFile = Annotated[str, typer.Argument(metavar="ARM", help="A path, or a bundled arm's name.")]
Arguments = Annotated[
    list[str] | None,
    typer.Option("--arg", metavar="NAME=VALUE", help="An argument of a xacro file. Repeatable."),
]
StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study file.")]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key for this run. Repeatable."),
]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Threads. Default: one for each core.")]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run the campaign on.")
]


def _version(wanted: bool) -> None:
    if wanted:
        say(f"armwright {armwright.__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Take a robot arm from requirements to a verified controller.

    Exit status: 0 passed, 1 a requirement failed, 2 bad input.
    """


@app.command()
def verify(
    study: StudyFile,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Where the report goes. Default: STUDY.html, here."),
    ] = None,
    no_report: Annotated[bool, typer.Option("--no-report", help="Write no report.")] = False,
    as_json: Json = False,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML too.")] = None,
    changes: Changes = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
) -> None:
    """Simulate a study's cases and its campaign, and judge them by its requirements."""
    from armwright.cli.matrix import print_matrix

    with reporting_errors(as_json):
        if report and no_report:
            raise InputError("--report and --no-report contradict each other", "Give one of them.")
        if not no_report:
            report = report or Path(f"{study.stem}.html")
        if report and junit and report.resolve() == junit.resolve():
            raise InputError("the report and the JUnit file have one name", "Give each its own.")
        for path, suffixes in ((report, (".html", ".htm")), (junit, ())):
            if path:
                check_output(path, suffixes)
        with progress_bar() as progress:
            values = _pairs("--set", changes)
            result = armwright.verify(study, values, jobs=jobs, cluster=cluster, progress=progress)
        if junit:
            result.write_junit(junit)
        if report:
            result.write_report(report)
    for notice in result.notices:
        say(f"notice: {notice}.", error=True)
    if as_json:
        say(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        print_matrix(result)
    if report:
        say(f"Report: {report}", error=as_json)
    raise typer.Exit(0 if result.passed else 1)


@app.command()
def tune(
    study: StudyFile,
    out: Annotated[Path, typer.Option(metavar="TUNED.yaml", help="The study to write.")],
    as_json: Json = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
) -> None:
    """Search the keys under `tune` for the design with the largest worst-case margin."""
    from armwright.cli.matrix import print_matrix

    with reporting_errors(as_json):
        check_output(out, (".yaml", ".yml"))
        with progress_bar() as progress:
            tuning = armwright.tune(study, jobs=jobs, cluster=cluster, progress=progress)
        if tuning.passed:
            tuning.save(out)
    for notice in tuning.notices:
        say(f"notice: {notice}.", error=True)
    if as_json:
        say(json.dumps(tuning.to_dict(), indent=2, allow_nan=False))
    else:
        if tuning.result:
            print_matrix(tuning.result)
        say(f"\n{tuning.summary}")
    say(f"Wrote {out}" if tuning.passed else "Nothing was written.", error=as_json)
    raise typer.Exit(0 if tuning.passed else 1)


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
    with reporting_errors(), contextlib.redirect_stdout(sys.stderr):
        paths = armwright.export_c(study, folder, _pairs("--set", changes), name=name)
    say(f"Wrote {' and '.join(map(str, paths))}")


@app.command()
def example(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The one to write.")] = None,
) -> None:
    """List the examples, or write one into this folder."""
    from armwright.verification.bundled import examples, write_example

    if name is None:
        width = max(map(len, examples()))
        for known, summary in examples().items():
            say(f"{known:{width}}  {summary}")
        say("\nWrite one into this folder with: armwright example NAME")
        return
    with reporting_errors():
        paths = write_example(name)
    runner = "python" if paths[0].suffix == ".py" else "armwright verify"
    say(f"Wrote {', '.join(map(str, paths))}. Run it with: {runner} {paths[0]}")


@app.command()
def inspect(arm: ArmFile, arguments: Arguments = None, as_json: Json = False) -> None:
    """List an arm's joints, limits, masses and frames, and all that its model leaves out."""
    from armwright.cli.inspection import print_summary
    from armwright.mechanics import summary

    with reporting_errors(as_json):
        found = summary(armwright.load_arm(arm, _pairs("--arg", arguments)))
    if as_json:
        say(json.dumps(found, indent=2, allow_nan=False))
    else:
        print_summary(found)


@app.command()
def convert(
    arm: ArmFile,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="FILE.urdf, or FILE.xml for MJCF.")],
    arguments: Arguments = None,
) -> None:
    """Write an arm as URDF or MJCF, with a warning for what the format can't hold."""
    with reporting_errors():
        loaded = armwright.load_arm(arm, _pairs("--arg", arguments))
        lost = loaded.save(out)
    for warning in (*loaded.warnings, *lost):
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
    as_json: Json = False,
) -> None:
    """Fit an arm's payload, friction and inertia to logs."""
    from armwright.cli.identification import print_fit

    with reporting_errors(as_json):
        check_output(out, (".yaml", ".yml"))
        limit = Entry(cutoff, Place(key="--cutoff")).frequency() if cutoff else None
        fit = armwright.identify(armwright.load_arm(arm), logs, check or (), cutoff=limit)
        fit.save(out)
    if as_json:
        say(json.dumps(fit.to_dict(), indent=2, allow_nan=False))
    else:
        print_fit(fit.to_dict())
    say(f"Wrote {out}", error=as_json)


def _pairs(option: str, changes: list[str] | None) -> dict[str, str]:
    pairs = {}
    for change in changes or ():
        key, equals, value = change.partition("=")
        if not equals or (option == "--set" and not value.strip()):
            raise InputError(
                f"{option} {change} gives no value",
                f"Write {option} KEY=VALUE, in quotes if it holds a space.",
            )
        pairs[key.strip()] = value
    return pairs
