"""Any two kept runs side by side: their pictures, scores, code, set-ups and plots."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from pathlib import PurePosixPath

from nicegui import ui

from armwright.app.components.code_difference import code_difference
from armwright.app.components.widgets import FIELD_PROPS, box, button, dialog_bar, showing_errors
from armwright.app.drive.drive_session import DriveSession
from armwright.app.paint.canvas_panel import score_meaning
from armwright.app.paint.picture import download_stem
from armwright.app.paint.plots import Plot, ordered
from armwright.app.paint.run_history import MAX_RUNS, RunHistory, StoredRun, StoredScore
from armwright.app.workspace import Workspace
from armwright.lab.scores import Score

_SIDES = ("Left run", "Right run")
_SHOWN_OUTPUT = 2000  # How many characters of an output's end are shown.


class Comparison:
    """The dialog that compares two runs from the history.

    When the user saves a run's code as a new file, `open_program` is called with that file's name.
    """

    def __init__(
        self,
        workspace: Workspace,
        drive_session: DriveSession,
        history: RunHistory,
        open_program: Callable[[str], None],
    ) -> None:
        self._workspace = workspace
        self._history = history
        self._open_program = open_program
        self._runs: dict[int, StoredRun] = {}
        self._numbers: list[int] = []  # Of the runs that are shown, from left to right.
        self._revision = history.revision
        with ui.dialog() as self._dialog, box("card dialog comparison"):
            self._problem = ui.label().classes("problem")
            self._body = box("scroll grow")
            bar = dialog_bar(drive_session, self._dialog, "Close")
            limit = ui.label(f"The last {MAX_RUNS} runs are kept, in .armwright/runs.")
            limit.classes("soft grow").move(bar, 0)

    def open(self) -> None:
        """Show the last two runs."""
        self._numbers = []
        self._problem.text = ""
        self._read()
        self._dialog.open()

    def follow(self) -> None:
        """Take in the runs that have ended or have been removed since, in any tab."""
        if self._dialog.value and self._revision != self._history.revision:
            self._read()

    def _read(self) -> None:
        """Read the history again, and give any side that has no run the latest one."""
        self._revision = self._history.revision
        self._runs = self._history.read_all()
        numbers = [number for number in self._numbers if number in self._runs]
        others = [number for number in self._runs if number not in numbers]
        free_sides = len(_SIDES) - len(numbers)
        if free_sides > 0:
            numbers = sorted(numbers + others[-free_sides:])
        self._numbers = numbers
        self._build()

    def _build(self) -> None:
        runs = [self._runs[number] for number in self._numbers]
        with self._body.clear():
            if not runs:
                ui.label("No run is kept yet. Each one will be here when it ends.").classes("empty")
                return
            with box("pair"):
                for side in range(len(runs)):
                    self._run_card(side)
                if len(runs) == 1:
                    ui.label("Run again, to compare the next run with this one.").classes("empty")
            _score_rows(runs)
            _text_section("Code", [run.code for run in runs], show_same=True)
            _text_section("Set-up", [run.setup_text for run in runs])
            if any(run.output for run in runs):
                _text_section(
                    "Output", [run.output[-_SHOWN_OUTPUT:] for run in runs], show_same=True
                )
            self._plots()

    def _run_card(self, side: int) -> None:
        number = self._numbers[side]
        run = self._runs[number]
        names = {each: _run_label(each, self._runs[each]) for each in reversed(self._runs)}
        address = f"/runs/{number}.png?ended={run.ended.timestamp()}"
        with box("stack run"):
            choice = ui.select(names, value=number, label=_SIDES[side]).props(FIELD_PROPS)
            choice.on_value_change(lambda event: self._choose(side, event.value))
            image = ui.element("img")
            image.props.update(src=address, alt=f"The canvas of run {number}")
            ended = f"{run.ended.astimezone():%d %b, %H:%M:%S}"
            caption = f"{run.outcome.capitalize()} on {ended}. Set-up: {run.setup_origin}."
            ui.label(caption).classes("soft")
            with box("bar"):
                file_name = f"{download_stem(run.program, number)}.png"
                button("Picture", lambda: ui.download.from_url(address, file_name), "download")
                button("Open the code as a new file", lambda: self._save_code(number), "restore")
                with button("Remove…"), ui.menu().props("auto-close"):
                    ui.item(f"Remove run {number} for good", on_click=lambda: self._remove(number))
            if run.target:
                ui.label(run.target).classes("judgement met" if run.is_target_met else "judgement")
            ui.label(run.error).classes("problem")

    def _plots(self) -> None:
        figures = {number: self._history.figures(number) for number in self._numbers}
        titles = list(dict.fromkeys(itertools.chain.from_iterable(figures.values())))
        if titles:
            ui.label("Plots").classes("heading")
        for title in ordered(titles):
            with box("pair"):
                for number in self._numbers:
                    if title in figures[number]:
                        stem = download_stem(self._runs[number].program, number)
                        Plot(title).show(figures[number][title], stem)
                    else:
                        ui.label(f"Run {number} has no such plot: {title}.").classes("empty")

    def _choose(self, side: int, number: int) -> None:
        self._numbers[side] = number
        self._build()

    def _save_code(self, number: int) -> None:
        run = self._runs[number]
        program = PurePosixPath(run.program)
        name = program.parent / f"{download_stem(run.program, number)}{program.suffix}"
        with showing_errors(self._workspace, self._problem):
            self._open_program(self._workspace.add(name.as_posix(), run.code.encode()))
            self._dialog.close()

    def _remove(self, number: int) -> None:
        with showing_errors(self._workspace, self._problem):
            self._history.remove(number)


def better_side(left: StoredScore, right: StoredScore) -> int | None:
    """Return 0 if the left score is better, and 1 if the right one is.

    The result is None if they read the same, or if the score has no better direction.
    """
    if not left.better or left.text == right.text:
        return None
    is_left_lower = left.value < right.value
    is_lower_better = left.better == "lower"
    return 0 if is_left_lower == is_lower_better else 1


def _run_label(number: int, run: StoredRun) -> str:
    ending = "" if run.outcome == "finished" else f" ({run.outcome})"
    return f"Run {number}: {run.program}{ending}"


def _score_rows(runs: list[StoredRun]) -> None:
    """Show a row for each score that either run has, and mark the better value."""
    sides = [{score.key: score for score in run.scores} for run in runs]
    kinds = sides[0] | sides[-1]
    is_comparable = len(runs) == 2 and all(run.outcome == "finished" for run in runs)
    for key, kind in kinds.items():
        scores = [side.get(key) for side in sides]
        left = scores[0]
        right = scores[1] if len(scores) == 2 else None
        better = better_side(left, right) if is_comparable and left and right else None
        with box("score-row"):
            _score_value(left, is_better=better == 0)
            with box("about"):
                ui.label(kind.label.capitalize()).classes("name")
                score_meaning(Score(**kind.model_dump()))
            _score_value(right, is_better=better == 1)
    if kinds and len(runs) == 2 and not is_comparable:
        ui.label("No score is marked as better, since a run did not finish.").classes("soft middle")


def _score_value(score: StoredScore | None, *, is_better: bool) -> None:
    with box("value better" if is_better else "value"):
        ui.label(score.text if score else "-").classes("figures")
        if is_better:
            ui.label("better").classes("badge")


def _text_section(title: str, texts: list[str], *, show_same: bool = False) -> None:
    """Show one text of each run. Unless `show_same`, two that are the same are folded away."""
    is_same = texts[0] == texts[-1]
    heading = f"{title}: the same in both" if is_same and len(texts) == 2 else title
    with ui.expansion(heading, value=show_same or not is_same).props("dense").classes("texts"):
        if len(texts) == 2:
            code_difference(*texts)
        else:
            ui.label(texts[0]).classes("output")
