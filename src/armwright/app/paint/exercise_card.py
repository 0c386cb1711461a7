"""An exercise's target, whether the run has met it, and the way to the next exercise."""

from __future__ import annotations

from collections.abc import Callable

from nicegui import ui

from armwright.app.components.widgets import FIRST_CLICK_ONLY, box, button
from armwright.lab.exercises import EXERCISES, Exercise
from armwright.lab.targets import ExerciseResult


class ExerciseCard:
    """The card above the editor that states an exercise.

    Its button calls `open_example` with the name of the next exercise's starter.
    """

    def __init__(self, open_example: Callable[[str], None]) -> None:
        self._open_example = open_example
        self._exercise: Exercise | None = None
        with box("exercise") as self._box:
            with box("bar"):
                self._title = ui.label().classes("title grow")
                self._next = button("Next exercise").props("icon-right=arrow_forward")
                self._next.on("click", self._open_next, js_handler=FIRST_CLICK_ONLY)
            self._task = ui.label()
            self._target = ui.label()

    def show(self, exercise: Exercise | None, judgement: ExerciseResult | None) -> None:
        """Show an exercise, or none. `judgement` is None until the code on screen has run."""
        self._exercise = exercise
        self._box.visible = exercise is not None
        if exercise is None:
            return
        self._title.text = f"Exercise {exercise.number} of {len(EXERCISES)}: {exercise.title}"
        self._task.text = exercise.task
        self._target.text = f"Target: {exercise.target}"
        self._next.visible = exercise.next is not None
        if judgement and judgement.is_met:
            self._box.classes("met")
            self._next.props("unelevated color=positive", remove="outline")
        else:
            self._box.classes(remove="met")
            self._next.props("outline color=primary", remove="unelevated")

    def _open_next(self) -> None:
        if self._exercise and self._exercise.next:
            self._open_example(self._exercise.next.starter)


class TargetVerdict:
    """A label that says whether a run meets its target, and lists each figure that misses."""

    def __init__(self) -> None:
        self._label = ui.label().classes("judgement").props("role=status")

    def show(self, judgement: ExerciseResult | None) -> None:
        lines = [judgement.summary] if judgement else []
        if judgement and not judgement.reason:
            lines += [
                f"{check.label}: {check.text}, but it should be {check.wanted}"
                for check in judgement.checks
                if not check.is_met
            ]
        self._label.text = "\n".join(lines)
        is_met = judgement is not None and judgement.is_met
        self._label.classes(replace="judgement met" if is_met else "judgement")
