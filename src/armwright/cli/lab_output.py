"""The result of `paint` in the terminal."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

from armwright.cli.output import align_columns, say
from armwright.lab import Painting
from armwright.lab.grader import COLUMNS, marks_row
from armwright.lab.scores import SCORE_KINDS, format_score, scores_of, suits
from armwright.type_aliases import Json


def print_scores(painting: Painting) -> None:
    """Print how one program ended, its scores, and whether it met its exercise's target."""
    ending = "Finished" if painting.finished else "Stopped"
    say(f"{ending} after {painting.ticks:,} ticks, {painting.t[-1]:g} s.")
    scores = scores_of(painting)
    _print_rows([[score.label, score.text, f"{score.meaning} {score.advice}"] for score in scores])
    if painting.target:
        say(painting.target.summary)
        checks = painting.target.checks
        _print_rows([[each.label, each.text, each.wanted, _met(each.is_met)] for each in checks])


def print_marks(results: Sequence[Mapping[str, Json]]) -> None:
    """Print a table of programs, in which each has only the scores that suit what it painted."""
    rows = [marks_row(result) for result in results]
    score_by_column = {
        column: score
        for column, score in COLUMNS.items()
        if any(_suits(score, row) and row[column] is not None for row in rows)
    }
    headings = ["program", "finished", "target", "ticks", *score_by_column]
    for line in align_columns([headings, *(_cells(row, score_by_column) for row in rows)], left=3):
        say(line)

    if score_by_column:
        say("")
    legend = [
        [column, f"{SCORE_KINDS[score].meaning} {SCORE_KINDS[score].advice}"]
        for column, score in score_by_column.items()
    ]
    _print_rows(legend)

    for row, result in zip(rows, results, strict=True):
        for problem in _problems(row, result):
            say(f"\n{row['program']}: {problem}")
    if any(result["setup_notices"] for result in results):
        say("\nNo program chooses its set-up here: --setup and --exercise-setups decide.")


def _cells(row: Mapping[str, Json], score_by_column: Mapping[str, str]) -> list[str]:
    """Return the text of one program's line in the table of marks."""
    target = f"{row['exercise']}: {_met(bool(row['target_met']))}" if row["exercise"] else "-"
    cells = [str(row["program"]), "yes" if row["finished"] else "NO", target, str(row["ticks"])]
    for column, score in score_by_column.items():
        cells.append(format_score(cast("float | None", row[column])) if _suits(score, row) else "-")
    return cells


def _problems(row: Mapping[str, Json], result: Mapping[str, Json]) -> list[str]:
    """Return a program's error and its set-up's notices, or all its notices if it did nothing."""
    did_something = row["ticks"] or row["error"]
    notices = cast("list[str]", result["setup_notices" if did_something else "notices"])
    return [str(problem) for problem in (*notices, row["error"]) if problem]


def _suits(score: str, row: Mapping[str, Json]) -> bool:
    """Return whether a score means anything for the pattern that a program painted."""
    return suits(score, cast(str, row["pattern"]))


def _met(is_met: bool) -> str:
    return "met" if is_met else "NOT MET"


def _print_rows(rows: list[list[str]]) -> None:
    """Print an indented table whose columns all align left."""
    if rows:
        for line in align_columns(rows, left=len(rows[0])):
            say(f"  {line}".rstrip())
