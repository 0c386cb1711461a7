"""The painting lab's commands."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from armwright.cli.options import ArmFile, Changes, Json, app, pairs
from armwright.cli.output import aligned, progress_bar, say, say_json
from armwright.errors import InputError, Place
from armwright.files.input_record import InputFiles
from armwright.files.writing import check_output, write_output
from armwright.parsing.entry import Entry

if TYPE_CHECKING:
    from armwright.lab import LabSetup, Painting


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
    as_json: Json = False,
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

    given = pairs("--set", changes)
    if len(programs) == 1 and not (programs[0].is_dir() or csv or exercise_setups):
        raise typer.Exit(_one(programs[0], setup, given, png, report, as_json))
    if report:
        raise InputError("--report is for one program", "Leave it out, or name one.")
    lab = load_setup(setup, given)
    by_exercise = {}
    if exercise_setups:
        by_exercise = {exercise.number: exercise.load_setup(given) for exercise in EXERCISES}
    paths = programs_in(programs)
    raise typer.Exit(_several(paths, lab, by_exercise, png, csv or Path("marks.csv"), as_json))


@app.command("fit-canvas")
def fit_canvas(arm: ArmFile) -> None:
    """Print a lab.yaml with a canvas that this arm can reach, and a gun at its scale."""
    from armwright.lab import canvas_fit, load_setup
    from armwright.lab.setup import VERSION

    name = json.dumps(str(arm), ensure_ascii=False)
    fit = canvas_fit.fit_canvas(load_setup(None, {"arm": Entry(str(arm), Place())}))
    say(f"version: {VERSION}\narm: {name}")
    section = ""
    for dotted, value in fit.changes.items():
        parent, _, key = dotted.rpartition(".")
        if parent != section:
            section = parent
            say(f"{section}:")
        if value is not None:
            say(f"  {key}: {value}" if parent else f"{key}: {value}")
    for notice in fit.notices:
        say(f"notice: {notice}.", error=True)


def _one(
    program: Path,
    setup_file: Path | None,
    changes: dict[str, str],
    png: Path | None,
    report: Path | None,
    as_json: bool,
) -> int:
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
    has_run = not error or error.time is not None
    if has_run:
        painting.write_png(png)
        if report:
            painting.write_report(report)
    if as_json:
        say_json(painting.to_dict())
    elif painting.output:
        say(painting.output.removesuffix("\n").expandtabs())
    for notice in painting.notices:
        say(f"notice: {notice}.", error=True)
    if error:
        separator = "," if error.line or has_run else ":"
        say(f"error: {program}{separator} {error}", error=True)
    if not has_run:
        return 2
    if not as_json:
        _say_scores(painting)
    say(f"Canvas: {png}", error=as_json)
    if report:
        say(f"Report: {report}", error=as_json)
    return 0 if painting.finished else 1


def _say_scores(painting: Painting) -> None:
    from armwright.lab.scores import scores_of

    ending = "Finished" if painting.finished else "Stopped"
    say(f"{ending} after {painting.ticks:,} ticks, {painting.t[-1]:g} s.")
    _say_rows([[s.label, s.text, f"{s.meaning} {s.advice}"] for s in scores_of(painting)])
    if painting.target:
        say(painting.target.summary)
        _say_rows(
            [
                [check.label, check.text, check.wanted, "met" if check.is_met else "NOT MET"]
                for check in painting.target.checks
            ]
        )


def _say_rows(rows: list[list[str]]) -> None:
    for line in aligned(rows, len(rows[0])) if rows else ():
        say(f"  {line}".rstrip())


def _several(
    paths: list[Path],
    setup: LabSetup,
    by_exercise: dict[int, LabSetup],
    png: Path | None,
    csv: Path,
    as_json: bool,
) -> int:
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

        def keep(painting: Painting) -> None:
            if png:
                name = re.sub(r"[\\/:]", "--", str(painting.program)).lstrip(".-")[-200:]
                canvas = png_of(painting.levels)
                write_output(png / f"{name}.png", canvas, make_folder=True, inputs=inputs)
            done.append(painting.program)
            progress("programs", len(done), len(paths))

        progress("programs", 0, len(paths))
        results = grader.mark(paths, setup, keep, by_exercise)
    write_output(csv, grader.csv_of(results))
    if as_json:
        say_json({"version": VERSION, "programs": results})
    else:
        _say_marks(results)
    say(f"Marks: {csv}", error=as_json)
    if png:
        say(f"Canvases: {png}", error=as_json)
    return int(not all(result["finished"] for result in results))


def _say_marks(results: list[dict[str, Any]]) -> None:
    """A table in which each program has only the scores that suit what it painted."""
    from armwright.lab.grader import COLUMNS, row_of
    from armwright.lab.scores import KINDS, shown, suits

    rows = list(map(row_of, results))
    scores = {
        column: key
        for column, key in COLUMNS.items()
        if any(suits(key, row["pattern"]) and row[column] is not None for row in rows)
    }
    table = [["program", "finished", "target", "ticks", *scores]]
    for row in rows:
        target = "-"
        if row["exercise"]:
            target = f"{row['exercise']}: {'met' if row['target_met'] else 'NOT MET'}"
        cells = [row["program"], "yes" if row["finished"] else "NO", target, str(row["ticks"])]
        for column, key in scores.items():
            cells.append(shown(row[column]) if suits(key, row["pattern"]) else "-")
        table.append(cells)
    for line in aligned(table, 3):
        say(line)
    if scores:
        say("")
    _say_rows([[name, f"{KINDS[key].meaning} {KINDS[key].advice}"] for name, key in scores.items()])
    for row, result in zip(rows, results, strict=True):
        notices = result["setup_notices" if row["ticks"] or row["error"] else "notices"]
        for problem in filter(None, [*notices, row["error"]]):
            say(f"\n{row['program']}: {problem}")
    if any(result["setup_notices"] for result in results):
        say("\nNo program chooses its set-up here: --setup and --exercise-setups decide.")
