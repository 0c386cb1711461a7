"""Running and marking one program, or those of a whole class."""

from __future__ import annotations

import csv
import io
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TypedDict, cast

import numpy as np

from armwright.compiler.host import cores
from armwright.errors import InputError, Place
from armwright.files.input_record import InputFiles
from armwright.files.reading import MEGABYTE, read_bytes
from armwright.lab.errors import ProgramError
from armwright.lab.exercises import exercise_of
from armwright.lab.painting import Painting
from armwright.lab.program_runner import SUFFIXES
from armwright.lab.program_setup import load_own_setup, overruled_notices, setup_notices
from armwright.lab.record import unstarted_record
from armwright.lab.session import Session
from armwright.lab.setup import LabSetup, load_setup
from armwright.mechanics.arm import inputs_of
from armwright.parsing.yaml_file import decode
from armwright.type_aliases import FilePath, Json

MAX_PROGRAMS = 5000
_MISNAMED_SUFFIXES = (".c", ".mc.txt", ".py.txt")
_FORMULA_STARTS = ("=", "+", "-", "@")
# Each column of the marks, and its path in a program's JSON. New columns go at the end.
COLUMNS = {
    "program": "program",
    "finished": "finished",
    "ticks": "ticks",
    "mean": "coat.mean",
    "variation": "coat.variation",
    "coverage": "coat.coverage",
    "straightness": "straightness",
    "speed_variation": "speed_variation",
    "notices": "notices",
    "error": "error",
    "version": "version",
    "pattern": "pattern",
    "stroke_straightness": "stroke.straightness",
    "stroke_variation": "stroke.coat_variation",
    "stroke_speed_variation": "stroke.speed_variation",
    "exercise": "target.exercise",
    "target_met": "target.met",
}


class _ErrorFields(TypedDict):
    """A `ProgramError`, as it is in a painting's JSON."""

    message: str
    line: int | None
    column: int | None
    time: float | None


def paint(program: FilePath, setup: LabSetup | FilePath | None = None) -> Painting:
    """Run a program in Matrix/C (.mc) or Python (.py) to its end. No file is written.

    The program runs in a process of its own. A mistake in its code raises nothing here: it is the
    result's `error`.

    Args:
        program: The program's file.
        setup: A set-up or its file, to use in place of the one that the program carries. Without
            either, the lab has its defaults.

    Returns:
        The canvas, the arm's motion and the scores.

    Raises:
        InputError: A file can't be read, or the set-up is wrong.

    Example:
        >>> from pathlib import Path
        >>> from armwright.lab import paint
        >>> _ = Path("stroke.mc").write_text(
        ...     "int main() { gun_on(); queue_velocity_polynomials([-0.1; 0], 5); }"
        ... )
        >>> painting = paint("stroke.mc")
        >>> painting.finished, painting.ticks, painting.pattern
        (True, 100, 'strokes')
    """
    path = Path(program)
    if setup is None:
        source = read_program(path)
        return run_program(source, path, load_own_setup(source, path) or load_setup())
    if not isinstance(setup, LabSetup):
        setup = load_setup(setup)
    source = read_program(path)
    return run_program(source, path, setup, overruled_notices(source, path, setup))


def run_program(source: str, path: Path, setup: LabSetup, notices: Sequence[str] = ()) -> Painting:
    """Run a program's text to its end in this set-up, and judge it if it is an exercise."""
    session = Session(source, path, setup)
    try:
        session.allow(math.inf)
        session.wait()
    finally:
        session.stop()
    painting = session.painting()
    exercise = exercise_of(path, source)
    return replace(
        painting,
        notices=(*notices, *setup_notices(source), *painting.notices),
        target=exercise.judge(painting) if exercise else None,
        _inputs=InputFiles([path, *inputs_of(setup.arm)]),
    )


def read_program(path: Path) -> str:
    """Return a program's text, with a line feed for every kind of line ending."""
    content = read_bytes(path, MEGABYTE)
    if path.suffix.lower() not in SUFFIXES:
        raise Place(str(path)).error(
            "is not a program", "Name it .mc for Matrix/C, or .py for Python."
        )
    return decode(content, str(path)).replace("\r\n", "\n").replace("\r", "\n")


def programs_in(paths: Iterable[Path]) -> list[Path]:
    """List the programs that paths name. A folder stands for all that are in it and below it."""
    programs: list[Path] = []
    for path in paths:
        count_before = len(programs)
        for found in _programs_by_folder(path):
            programs += found
            if len(programs) > MAX_PROGRAMS:
                raise Place(str(path)).error(
                    f"holds over {MAX_PROGRAMS:,} programs", "Name a folder inside it."
                )
        if not path.is_dir():
            programs.append(path)
        elif len(programs) == count_before:
            raise Place(str(path)).error("holds no .mc or .py file", "Name a folder with programs.")
    return list(dict.fromkeys(programs))


def _programs_by_folder(root: Path) -> Iterator[list[Path]]:
    """Yield the programs of each folder in a tree, and leave out hidden folders and programs.

    Misnamed programs are included, so that their rows of the marks can say what is wrong.
    """
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__")))
        visible = [Path(folder, name) for name in sorted(names) if not name.startswith(".")]
        programs = [file for file in visible if file.suffix.lower() in SUFFIXES]
        misnamed = [name for name in names if name.lower().endswith(_MISNAMED_SUFFIXES)]
        yield programs + [Path(folder, name) for name in misnamed]


def mark(
    paths: Sequence[Path],
    setup: LabSetup,
    keep: Callable[[Painting], None],
    by_exercise: Mapping[int, LabSetup] | None = None,
) -> list[dict[str, Json]]:
    """Run programs on all cores. One that can't even be read does not stop the rest.

    Args:
        paths: The programs' files.
        setup: The set-up for every program. No program chooses its own.
        keep: Called with each painting as it is done, from any thread.
        by_exercise: Set-ups by the number of an exercise, which its programs get instead.

    Returns:
        Each painting's JSON. The added key `setup_notices` holds the notice of a program that
        asked for another set-up.
    """

    def mark_one(path: Path) -> dict[str, Json]:
        overruled = []
        try:
            source = read_program(path)
            exercise = exercise_of(path, source)
            chosen = by_exercise[exercise.number] if by_exercise and exercise else setup
            overruled = overruled_notices(source, path, chosen)
            painting = run_program(source, path, chosen, overruled)
        except InputError as error:
            painting = _unreadable_painting(path, setup, error)
        keep(painting)
        return painting.to_dict() | {"setup_notices": overruled}

    pool = ThreadPoolExecutor(cores())
    try:
        return list(pool.map(mark_one, paths))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _unreadable_painting(path: Path, setup: LabSetup, error: InputError) -> Painting:
    """Return the blank painting of a program whose file could not be read."""
    columns, rows = setup.canvas.pixels
    return Painting(
        program=path,
        finished=False,
        error=ProgramError(f"The file {error.problem}. {error.fix}", error.line),
        output="",
        notices=(),
        levels=np.zeros((rows, columns)),
        _record=unstarted_record(setup.start),
        setup=setup,
    )


def marks_row(result: Mapping[str, Json]) -> dict[str, Json]:
    """Return a program's marks by column, from its JSON."""
    row = {column: _look_up(result, path) for column, path in COLUMNS.items()}
    row["notices"] = "; ".join(cast("list[str]", result["notices"]))
    if result["error"]:
        row["error"] = str(ProgramError(**cast("_ErrorFields", result["error"])))
    return row


def _look_up(result: Mapping[str, Json], path: str) -> Json:
    """Return the value at a path such as "stroke.length", or None if there is no stroke."""
    key, _, inner_key = path.partition(".")
    value = result[key]
    return value[inner_key] if inner_key and isinstance(value, Mapping) else value


def marks_csv(results: Sequence[Mapping[str, Json]]) -> bytes:
    """Return the marks as a CSV file's content, with a row for each program's JSON."""
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(COLUMNS)
    for result in results:
        writer.writerow(map(_cell, marks_row(result).values()))
    return file.getvalue().encode("utf-8-sig", "replace")


def _cell(value: object) -> object:
    """Format a cell. Text that a spreadsheet would take for a formula gets an apostrophe."""
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return f"{value:.6g}" if isinstance(value, float) else value
