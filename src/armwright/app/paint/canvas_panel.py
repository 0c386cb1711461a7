"""The Canvas tab: the paint, and its scores with their meanings."""

from __future__ import annotations

from urllib.parse import urlencode

from nicegui import ui

from armwright.app.components.widgets import box
from armwright.app.paint.live_run import LiveRun
from armwright.app.paint.open_program import OpenProgram
from armwright.app.paint.picture import Picture, download_stem
from armwright.lab.scores import Score


class CanvasPanel:
    """The picture of a run's canvas, with its scores or a hint at why there are none."""

    def __init__(self) -> None:
        self._shown: object = None
        with box("canvas") as self.box:
            self._picture = Picture()
            self._scores = box("scores")

    def show(self, program: OpenProgram, run: LiveRun | None) -> None:
        address = ""
        if run:
            query = urlencode({"program": program.name, "version": run.canvas_version})
            address = f"/canvas.png?{query}"
        file_name = f"{download_stem(program.name)}.png"
        self._picture.show(address, program.setup.canvas.pixels, file_name)
        scores = run.results.scores if run else []
        hint = "" if scores else _hint(program, run)
        if (scores, hint) != self._shown:
            self._shown = (scores, hint)
            with self._scores.clear():
                for score in scores:
                    _score(score)
                if hint:
                    ui.label(hint).classes("soft")


def score_meaning(score: Score) -> None:
    """Show what a score means, and how to improve it."""
    with box("meaning"):
        ui.label(f"{score.meaning} ")
        ui.label(score.advice).classes("advice")


def _score(score: Score) -> None:
    with box("score"):
        ui.label(score.label.capitalize()).classes("name")
        ui.label(score.text).classes("figures")
        score_meaning(score)


def _hint(program: OpenProgram, run: LiveRun | None) -> str:
    """Return a sentence that says why there are no scores."""
    if program.exercise and not program.exercise.paints:
        return "This exercise prints its answer under the editor, so the canvas stays clean."
    if run is None:
        return "Press Run to paint."
    if run.is_over:
        return "No paint reached the canvas, so there are no scores."
    return "The scores show once there is paint."
