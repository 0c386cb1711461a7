"""The commands that drive an arm."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from armwright.cli.options import (
    AsJson,
    Changes,
    Junit,
    NoReport,
    app,
    checked_report_path,
    key_value_pairs,
)
from armwright.cli.output import FAIL_STATUS, PASS_STATUS, progress_bar, say, say_json, say_notices
from armwright.crashes import CRASH_STATUS
from armwright.errors import InputError
from armwright.files.input_record import InputFiles

_FILE_HELP = "The teleoperation file. Default: the rover arm, simulated."


@app.command(context_settings={"ignore_unknown_options": True})
def teleop(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[ARM.yaml]", help=_FILE_HELP)
    ] = None,
    ros: Annotated[
        int | None, typer.Option(metavar="1|2", min=1, max=2, help="Be a ROS node too.")
    ] = None,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE.mcap", help="Record to a new file.")
    ] = None,
    changes: Changes = None,
) -> None:
    """Drive an arm by joystick or ROS, until Ctrl-C. With --ros, ROS's own arguments may follow."""
    from armwright.cli.live_status import watch
    from armwright.runtime import TeleopError, load_config
    from armwright.runtime.live.session import teleop_session

    file, ros_arguments = _file_and_ros_arguments(words or [], ros)
    config = load_config(file, key_value_pairs("--set", changes))
    try:
        with teleop_session(config, record, ros, ros_arguments) as arm:
            watch(arm)
    except TeleopError as error:
        say(f"error: {error}.", error=True)
        raise typer.Exit(CRASH_STATUS) from None
    message = "Stopped, with the motors off."
    if record:
        message += f" Wrote {record}"
    say(message)


def _file_and_ros_arguments(words: list[str], ros: int | None) -> tuple[str | None, list[str]]:
    """Split `teleop`'s free arguments, and refuse any that this version of ROS would not take."""
    file = None
    rest = words
    if words and not words[0].startswith("-") and ":=" not in words[0]:
        file, *rest = words
    if rest and not _are_ros_arguments(rest, ros):
        raise InputError(f"teleop does not take {' '.join(rest)}", "See armwright teleop --help.")
    return file, rest


def _are_ros_arguments(words: list[str], ros: int | None) -> bool:
    if ros == 2:
        return words[0] == "--ros-args"
    return ros == 1 and all(":=" in word for word in words)


@app.command()
def gate(
    file: Annotated[Path | None, typer.Argument(metavar="[ARM.yaml]", help=_FILE_HELP)] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Where the report goes. Default: gate.html, here."),
    ] = None,
    no_report: NoReport = False,
    as_json: AsJson = False,
    junit: Junit = None,
    changes: Changes = None,
) -> None:
    """Check in simulation that an arm is ready to be driven: its limits, stops and accuracy."""
    from armwright.cli.live_status import print_gate
    from armwright.runtime import load_config, run_gate

    report = checked_report_path(report, no_report, junit, "gate.html")
    with progress_bar() as progress:
        with InputFiles().recording() as inputs:
            config = load_config(file, key_value_pairs("--set", changes))
        for path in filter(None, (junit, report)):
            inputs.check_output(path)
        result = run_gate(config, progress=progress)
    if junit:
        result.write_junit(junit)
    if report:
        result.write_report(report)
    say_notices(result.notices)
    if as_json:
        say_json(result.to_dict())
    else:
        print_gate(result)
    if report:
        say(f"Report: {report}", error=as_json)
    raise typer.Exit(PASS_STATUS if result.passed else FAIL_STATUS)
