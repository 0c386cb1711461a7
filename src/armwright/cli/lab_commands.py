"""The painting lab's commands."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from armwright.cli.options import ArmFile, AsJson, Changes, app, key_value_pairs
from armwright.cli.output import (
    BAD_INPUT_STATUS,
    FAIL_STATUS,
    PASS_STATUS,
    progress_bar,
    say,
    say_json,
    say_notices,
)
from armwright.errors import InputError, Place
from armwright.files.input_record import InputFiles
from armwright.files.writing import check_output, write_output

if TYPE_CHECKING:
    from armwright.lab import LabSetup, Painting

_MAX_CANVAS_NAME = 200  # In characters, which is well within a file system's limit.


@app.command()
def paint(
    programs: Annotated[
        list[Path],
        typer.Argument(metavar="PROGRAM...", help=".mc or .py files, or folders of them."),
    ],
    setup: Annotated[
        Path | None,
        typer.Option(
            metavar="lab.yaml", help="The arm, canvas and gun, in place of the program's own."
        ),
    ] = None,
    png: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The canvas. Default: PROGRAM.png, here. For several, a folder."
        ),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="One program's canvas and plots.")
    ] = None,
    csv: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Several programs' marks. Default: marks.csv."),
    ] = None,
    as_json: AsJson = False,
    changes: Changes = None,
    exercise_setups: Annotated[
        bool,
        typer.Option(
            "--exercise-setups", help="Mark each exercise in the set-up that its target is for."
        ),
    ] = False,
) -> None:
    """Run joint programs in the painting lab, and score their canvases."""
    from armwright.lab import load_setup
    from armwright.lab.exercises import EXERCISES
    from armwright.lab.grader import programs_in

    values = key_value_pairs("--set", changes)
    wants_marks = len(programs) != 1 or programs[0].is_dir() or csv or exercise_setups
    if not wants_marks:
        status = _paint_one(programs[0], setup, values, png=png, report=report, as_json=as_json)
        raise typer.Exit(status)
    if report:
        raise InputError("--report is for one program", "Leave it out, or name one.")
    lab = load_setup(setup, values)
    by_exercise = {}
    if exercise_setups:
        by_exercise = {exercise.number: exercise.load_setup(values) for exercise in EXERCISES}
    paths = programs_in(programs)
    csv = csv or Path("marks.csv")
    raise typer.Exit(_mark_several(paths, lab, by_exercise, png=png, csv=csv, as_json=as_json))


@app.command("fit-canvas")
def fit_canvas(arm: ArmFile) -> None:
    """Print a lab.yaml with a canvas that this arm can reach, and a gun at its scale."""
    from armwright.lab import canvas_fit, load_setup
    from armwright.lab.setup import VERSION
    from armwright.parsing.entry import Entry

    quoted_arm = json.dumps(str(arm), ensure_ascii=False)
    fit = canvas_fit.fit_canvas(load_setup(None, {"arm": Entry(str(arm), Place())}))
    say(f"version: {VERSION}\narm: {quoted_arm}")
    section = ""
    for dotted_key, value in fit.changes.items():
        parent, _, key = dotted_key.rpartition(".")
        if parent != section:
            section = parent
            say(f"{section}:")
        if value is not None:
            say(f"  {key}: {value}" if parent else f"{key}: {value}")
    say_notices(fit.notices)


def _paint_one(
    program: Path,
    setup_file: Path | None,
    changes: dict[str, str],
    *,
    png: Path | None,
    report: Path | None,
    as_json: bool,
) -> int:
    """Run one program, write its canvas and report, print its scores, and return the status."""
    from armwright.cli.lab_output import print_scores
    from armwright.lab import load_setup
    from armwright.lab.grader import read_program, run_program
    from armwright.lab.program_setup import load_own_setup, overruled_notices
    from armwright.mechanics.arm import inputs_of

    if setup_file:
        setup = load_setup(setup_file, changes)
        source = read_program(program)
        notices = overruled_notices(source, program, setup)
    else:
        source = read_program(program)
        setup = load_own_setup(source, program, changes) or load_setup(None, changes)
        notices = []
    inputs = InputFiles([program, *inputs_of(setup.arm)])
    png = png or Path(f"{program.stem}.png")
    check_output(png, (".png",), inputs)
    if report:
        check_output(report, (".html", ".htm"), inputs)
    painting = run_program(source, program, setup, notices)
    error = painting.error
    has_run = not error or error.time is not None  # An error before the start has no time.
    if has_run:
        painting.write_png(png)
        if report:
            painting.write_report(report)
    if as_json:
        say_json(painting.to_dict())
    elif painting.output:
        say(painting.output.removesuffix("\n").expandtabs())
    say_notices(painting.notices)
    if error:
        separator = "," if error.line or has_run else ":"
        say(f"error: {program}{separator} {error}", error=True)
    if not has_run:
        return BAD_INPUT_STATUS
    if not as_json:
        print_scores(painting)
    say(f"Canvas: {png}", error=as_json)
    if report:
        say(f"Report: {report}", error=as_json)
    return PASS_STATUS if painting.finished else FAIL_STATUS


def _mark_several(
    paths: list[Path],
    setup: LabSetup,
    by_exercise: dict[int, LabSetup],
    *,
    png: Path | None,
    csv: Path,
    as_json: bool,
) -> int:
    """Run several programs, write their marks and canvases, and return the exit status."""
    from armwright.cli.lab_output import print_marks
    from armwright.lab import grader
    from armwright.lab.canvas_image import png_of
    from armwright.lab.painting import VERSION
    from armwright.mechanics.arm import inputs_of

    inputs = InputFiles([*paths, *inputs_of(setup.arm)])
    check_output(csv, (".csv",), inputs)
    if png and (png.suffix.lower() == ".png" or png.is_file()):
        raise InputError(f"with a table of marks, --png {png} must be a folder", "Name one.")
    done: list[Path] = []
    with progress_bar() as progress:

        def on_painted(painting: Painting) -> None:
            if png:
                path = png / _canvas_file_name(painting.program)
                canvas = png_of(painting.levels)
                write_output(path, canvas, make_folder=True, inputs=inputs)
            done.append(painting.program)
            progress("programs", len(done), len(paths))

        progress("programs", 0, len(paths))
        results = grader.mark(paths, setup, on_painted, by_exercise)
    write_output(csv, grader.marks_csv(results))
    if as_json:
        say_json({"version": VERSION, "programs": results})
    else:
        print_marks(results)
    say(f"Marks: {csv}", error=as_json)
    if png:
        say(f"Canvases: {png}", error=as_json)
    return PASS_STATUS if all(result["finished"] for result in results) else FAIL_STATUS


def _canvas_file_name(program: Path) -> str:
    """Return a file's name that holds the program's folders too, so that no two are alike."""
    name = re.sub(r"[\\/:]", "--", str(program)).lstrip(".-")
    return f"{name[-_MAX_CANVAS_NAME:]}.png"
