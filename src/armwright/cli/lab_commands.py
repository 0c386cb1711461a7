"""The painting lab's command."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from armwright.cli.options import Changes, Json, app, pairs
from armwright.cli.output import aligned, progress_bar, say, say_json
from armwright.parsing import InputError, InputFiles, check_output, write_output

if TYPE_CHECKING:
    from armwright.lab import LabSetup, Painting


@app.command()
def paint(
    programs: Annotated[
        list[Path],
        typer.Argument(metavar="PROGRAM...", help=".mc or .py files, or folders of them."),
    ],
    setup: Annotated[
        Path | None, typer.Option(metavar="lab.yaml", help="The arm, canvas and gun.")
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
) -> None:
    """Run joint programs in the painting lab, and score their canvases."""
    from armwright.lab import load_setup
    from armwright.lab.marking import programs_in

    with InputFiles().recording():
        lab = load_setup(setup, pairs("--set", changes))
    if len(programs) == 1 and not programs[0].is_dir() and not csv:
        raise typer.Exit(_one(programs[0], lab, png, report, as_json))
    if report:
        raise InputError("--report is for one program", "Leave it out, or name one.")
    raise typer.Exit(_several(programs_in(programs), lab, png, csv or Path("marks.csv"), as_json))


def _one(
    program: Path, setup: LabSetup, png: Path | None, report: Path | None, as_json: bool
) -> int:
    from armwright import lab
    from armwright.lab.report import scores

    inputs = InputFiles([program, *setup.arm._inputs])
    png = png or Path(f"{program.stem}.png")
    check_output(png, (".png",), inputs)
    if report:
        check_output(report, (".html", ".htm"), inputs)
    painting = lab.paint(program, setup)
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
        say(
            f"error: {program}, {error}" if error.line or has_run else f"error: {program}: {error}",
            error=True,
        )
    if has_run and not as_json:
        say(
            f"{'Finished' if painting.finished else 'Stopped'} after {painting.ticks:,} ticks, "
            f"{painting.t[-1]:g} s."
        )
        for line in aligned(list(scores(painting).items()), 1) if painting.levels.any() else ():
            say(f"  {line}")
    if has_run:
        say(f"Canvas: {png}" + f"\nReport: {report}" * bool(report), error=as_json)
    return 0 if painting.finished else 1 if has_run else 2


def _several(paths: list[Path], setup: LabSetup, png: Path | None, csv: Path, as_json: bool) -> int:
    from armwright.lab import marking
    from armwright.lab.painting import VERSION, png_of
    from armwright.lab.report import shown

    inputs = InputFiles([*paths, *setup.arm._inputs])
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
        results = marking.mark(paths, setup, keep)
    write_output(csv, marking.csv_of(results))
    if as_json:
        say_json({"version": VERSION, "programs": results})
    else:
        rows = list(map(marking.row_of, results))
        cells = [[r[0], "yes" if r[1] else "NO", str(r[2]), *map(shown, r[3:-2])] for r in rows]
        for line in aligned([marking.COLUMNS[:-2], *cells], 2):
            say(line)
        for row in (row for row in rows if row[-1] or (row[-2] and not row[2])):
            say(f"\n{row[0]}: {row[-1] or row[-2]}")
    say(f"Marks: {csv}" + f"\nCanvases: {png}" * bool(png), error=as_json)
    return int(not all(result["finished"] for result in results))
