"""What a run has printed, its error and its notices."""

from __future__ import annotations

from nicegui import ui

from armwright.app.components.widgets import box
from armwright.app.paint.live_run import LiveRun

_SHOWN = 6000  # How many characters of the output's end are shown.


class Console:
    """The area under the editor that shows a run's output, its error and its notices."""

    def __init__(self) -> None:
        self._outdated = ui.label().classes("outdated-note")
        with box("console printed") as self._box, box("lines"):
            self._output = ui.label().classes("output")
            self._error = ui.label().classes("problem")
            self._notices = ui.label().classes("soft")

    def show(self, run: LiveRun | None, is_current: bool, notices: list[str]) -> None:
        """Show a run's output, error and notices. `notices` are about the code on screen."""
        is_outdated = run is not None and not is_current
        self._outdated.text = outdated_note(run, "output") if run and is_outdated else ""
        self._box.classes(replace="console printed outdated" if is_outdated else "console printed")
        self._output.text = run.output[-_SHOWN:].removesuffix("\n") if run else ""
        self._error.text = run.error if run and run.is_over else ""
        if run:
            notices = [*notices, *run.results.notices]
        self._notices.text = "\n".join(f"Notice: {notice}." for notice in notices)


def outdated_note(run: LiveRun, what: str) -> str:
    """Return a sentence that says which run a result is from, now that the code has changed."""
    which = f"run {run.number}" if run.number else "a run"
    return f"Out of date: this {what} is from {which}, of the code before your change."
