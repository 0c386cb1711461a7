"""Running one program, or a whole class's."""

from __future__ import annotations

import csv
import io
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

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
from armwright.lab.session import Session
from armwright.lab.setup import LabSetup, load_setup
from armwright.mechanics.arm import inputs_of
from armwright.parsing.yaml_file import decode

MAX_PROGRAMS = 5000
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


def paint(
    program: str | os.PathLike[str], setup: LabSetup | str | os.PathLike[str] | None = None
) -> Painting:
    """Run a program in Matrix/C (.mc) or Python (.py) to its end. Writes nothing.

    A mistake in the program's code raises nothing: it is the result's `error`.

    Args:
        program: The program's file.
        setup: A set-up or its file, to use in place of the one that the program carries. Without
            either, the lab has its defaults.

    Raises:
        InputError: A file can't be read, or the set-up is wrong.

    Example:
        painting = paint("4-jacobian.mc")
        print(painting.coat.variation, painting.target.is_met)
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
    content = read_bytes(path, MEGABYTE)
    if path.suffix.lower() not in SUFFIXES:
        raise Place(str(path)).error(
            "is not a program", "Name it .mc for Matrix/C, or .py for Python."
        )
    return decode(content, str(path)).replace("\r\n", "\n").replace("\r", "\n")


def programs_in(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for all the programs in it and below it, but for hidden ones."""
    found: list[Path] = []
    for path in paths:
        before = len(found)
        for folder, folders, files in os.walk(path):
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
            named = (Path(folder, name) for name in sorted(files) if not name.startswith("."))
            found += [file for file in named if file.suffix.lower() in SUFFIXES]
            for name in (x for x in files if x.lower().endswith((".c", ".mc.txt", ".py.txt"))):
                found.append(Path(folder, name))  # Misnamed, and its row says so.
            if len(found) > MAX_PROGRAMS:
                raise Place(str(path)).error(
                    f"holds over {MAX_PROGRAMS:,} programs", "Name a folder inside it."
                )
        if not path.is_dir():
            found.append(path)
        elif len(found) == before:
            raise Place(str(path)).error("holds no .mc or .py file", "Name a folder with programs.")
    return list(dict.fromkeys(found))


def mark(
    paths: Sequence[Path],
    setup: LabSetup,
    keep: Callable[[Painting], None],
    by_exercise: Mapping[int, LabSetup] | None = None,
) -> list[dict[str, Any]]:
    """Each program's JSON, on all cores. One that can't even be read does not stop the rest.

    No program chooses its set-up. Each gets `setup`, unless `by_exercise` has one for the number
    of its exercise. `setup_notices` holds the notice of a program that asked for another.
    """

    def one(path: Path) -> dict[str, Any]:
        overruled = []
        try:
            source = read_program(path)
            exercise = exercise_of(path, source)
            chosen = by_exercise[exercise.number] if by_exercise and exercise else setup
            overruled = overruled_notices(source, path, chosen)
            painting = run_program(source, path, chosen, overruled)
        except InputError as error:
            record = np.array([[*setup.start, *np.full(2 * len(setup.start) + 3, np.nan)]])
            failure = ProgramError(f"The file {error.problem}. {error.fix}", error.line)
            painting = Painting(
                path, False, failure, "", (), np.zeros(setup.canvas.pixels[::-1]), record, setup
            )
        keep(painting)
        return painting.to_dict() | {"setup_notices": overruled}

    pool = ThreadPoolExecutor(cores())
    try:
        return list(pool.map(one, paths))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def row_of(result: dict[str, Any]) -> dict[str, Any]:
    """A program's marks by column, from its JSON."""
    row = {}
    for column, path in COLUMNS.items():
        key, _, inner = path.partition(".")
        row[column] = result[key][inner] if inner and result[key] else result[key]
    row["notices"] = "; ".join(result["notices"])
    row["error"] = result["error"] and str(ProgramError(**result["error"]))
    return row


def csv_of(results: Sequence[dict[str, Any]]) -> bytes:
    writer = csv.writer(file := io.StringIO())
    writer.writerow(COLUMNS)
    for result in results:
        writer.writerow(map(_cell, row_of(result).values()))
    return file.getvalue().encode("utf-8-sig", "replace")


def _cell(value: object) -> object:
    """Text that a spreadsheet would take for a formula gets an apostrophe before it."""
    if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")):
        return f"'{value}"
    return f"{value:.6g}" if isinstance(value, float) else value
