"""The commands that drive an arm."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from armwright.cli.options import Changes, Json, Junit, NoReport, app, pairs, report_path
from armwright.cli.output import progress_bar, say, say_json
from armwright.crashes import CRASH_STATUS
from armwright.errors import InputError
from armwright.files.input_record import InputFiles

_HELP = "The teleoperation file. Default: the rover arm, simulated."


@app.command(context_settings={"ignore_unknown_options": True})
def teleop(
    words: Annotated[list[str] | None, typer.Argument(metavar="[ARM.yaml]", help=_HELP)] = None,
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
    from armwright.runtime.live.session import running

    words = words or []
    has_file = bool(words) and not words[0].startswith("-") and ":=" not in words[0]
    rest = words[has_file:]
    is_for_ros = (
        rest[:1] == ["--ros-args"] if ros == 2 else ros and all(":=" in word for word in rest)
    )
    if rest and not is_for_ros:
        raise InputError(f"teleop does not take {' '.join(rest)}", "See armwright teleop --help.")
    config = load_config(words[0] if has_file else None, pairs("--set", changes))
    try:
        with running(config, record, ros, rest) as arm:
            watch(arm)
    except TeleopError as error:
        say(f"error: {error}.", error=True)
        raise typer.Exit(CRASH_STATUS) from None
    say("Stopped, with the motors off." + f" Wrote {record}" * bool(record))


@app.command()
def gate(
    file: Annotated[Path | None, typer.Argument(metavar="[ARM.yaml]", help=_HELP)] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Where the report goes. Default: gate.html, here."),
    ] = None,
    no_report: NoReport = False,
    as_json: Json = False,
    junit: Junit = None,
    changes: Changes = None,
) -> None:
    """Check in simulation that an arm is ready to be driven: its limits, stops and accuracy."""
    from armwright.cli.live_status import print_gate
    from armwright.runtime import load_config, run_gate

    report = report_path(report, no_report, junit, "gate.html")
    with progress_bar() as progress:
        with InputFiles().recording() as inputs:
            config = load_config(file, pairs("--set", changes))
        for path in filter(None, (junit, report)):
            inputs.check_output(path)
        result = run_gate(config, progress=progress)
    if junit:
        result.write_junit(junit)
    if report:
        result.write_report(report)
    for notice in result.notices:
        say(f"notice: {notice}.", error=True)
    if as_json:
        say_json(result.to_dict())
    else:
        print_gate(result)
    if report:
        say(f"Report: {report}", error=as_json)
    raise typer.Exit(0 if result.passed else 1)
