"""The command `size`. Its docstring is its help text."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from armwright.cli.options import AsJson, Changes, Jobs, StudyFile, app, key_value_pairs
from armwright.cli.output import FAIL_STATUS, PASS_STATUS, progress_bar, say, say_json, say_notices
from armwright.files.writing import check_output


@app.command()
def size(
    study: StudyFile,
    catalog: Annotated[
        Path, typer.Option(metavar="MOTORS.csv", help="The motors and gears to choose from.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="SIZED.yaml", help="The arm file to write.")
    ] = None,
    as_json: AsJson = False,
    changes: Changes = None,
    jobs: Jobs = None,
) -> None:
    """Choose each joint's motor and gear from a catalogue, so that the arm passes a study."""
    from armwright.cli.size_output import print_sizing, verify_command
    from armwright.verification.campaign.workers import Workers
    from armwright.verification.sizing.results import ARM_SUFFIXES
    from armwright.verification.sizing.sizer import size_study

    if out:
        check_output(out, ARM_SUFFIXES)
    values = key_value_pairs("--set", changes)
    with progress_bar() as progress:
        sizing = size_study(study, catalog, values, Workers(jobs, progress), out)
    if out and sizing.passed:
        sizing.save(out)
    say_notices(sizing.notices)
    if as_json:
        say_json(sizing.to_dict())
    else:
        print_sizing(sizing)
    if out and sizing.passed:
        say(f"Wrote {out}. Check it with: {verify_command(study, out, values)}", error=as_json)
    elif out:
        say("Nothing was written.", error=as_json)
    raise typer.Exit(PASS_STATUS if sizing.passed else FAIL_STATUS)
