"""The program, and the options that its commands share."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Annotated

import typer
from typer.core import TyperGroup

from armwright.cli.output import only_json, reporting_errors
from armwright.errors import InputError
from armwright.files.input_record import is_same_file
from armwright.files.writing import check_output


class _Program(TyperGroup):
    """Every command runs through this group, so that none can end in a traceback."""

    def invoke(self, ctx: typer.Context) -> object:  # type: ignore[override]
        words = set(ctx.args)
        as_json = "--json" in words and not words.intersection(ctx.help_option_names)
        output = only_json() if as_json else contextlib.nullcontext()
        with output, reporting_errors():
            return super().invoke(ctx)


app = typer.Typer(
    cls=_Program,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
ArmFile = Annotated[str, typer.Argument(metavar="ARM", help="A path, or a bundled arm's name.")]
XacroArguments = Annotated[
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
NoReport = Annotated[bool, typer.Option("--no-report", help="Write no report.")]
Junit = Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML too.")]


def key_value_pairs(option: str, words: list[str] | None) -> dict[str, str]:
    """Return the values of a repeatable KEY=VALUE option by key. Those of --set can't be empty."""
    found = {}
    for word in words or ():
        key, equals, value = word.partition("=")
        if not equals or (option == "--set" and not value.strip()):
            raise InputError(
                f"{option} {word} gives no value",
                f"Write {option} KEY=VALUE, in quotes if it holds a space.",
            )
        found[key.strip()] = value
    return found


def checked_report_path(
    report: Path | None, no_report: bool, junit: Path | None, default: str
) -> Path | None:
    """Return where the report goes, if anywhere. Check it and the JUnit file before the work."""
    if report and no_report:
        raise InputError("--report and --no-report contradict each other", "Give one of them.")
    if not no_report:
        report = report or Path(default)
    if report and junit and is_same_file(report, junit):
        raise InputError("the report and the JUnit file have one name", "Give each its own.")
    if report:
        check_output(report, (".html", ".htm"))
    if junit:
        check_output(junit)
    return report
