"""The program, and the options that its commands share."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from armwright.cli.output import only_json, reporting_errors
from armwright.errors import InputError
from armwright.files.input_record import is_same_file
from armwright.files.writing import check_output


class _Program(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """Every command runs through here, so that none can end in a traceback."""
        words = set(ctx.args)
        as_json = "--json" in words and not words.intersection(ctx.help_option_names)
        with only_json() if as_json else contextlib.nullcontext(), reporting_errors():
            return super().invoke(ctx)


app = typer.Typer(
    cls=_Program,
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
NoReport = Annotated[bool, typer.Option("--no-report", help="Write no report.")]
Junit = Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML too.")]


def pairs(option: str, changes: list[str] | None) -> dict[str, str]:
    found = {}
    for change in changes or ():
        key, equals, value = change.partition("=")
        if not equals or (option == "--set" and not value.strip()):
            raise InputError(
                f"{option} {change} gives no value",
                f"Write {option} KEY=VALUE, in quotes if it holds a space.",
            )
        found[key.strip()] = value
    return found


def report_path(
    report: Path | None, no_report: bool, junit: Path | None, usual: str
) -> Path | None:
    """Checked before the work is done, with the JUnit file."""
    if report and no_report:
        raise InputError("--report and --no-report contradict each other", "Give one of them.")
    if not no_report:
        report = report or Path(usual)
    if report and junit and is_same_file(report, junit):
        raise InputError("the report and the JUnit file have one name", "Give each its own.")
    for path, suffixes in ((report, (".html", ".htm")), (junit, ())):
        if path:
            check_output(path, suffixes)
    return report
