"""The verdict of a run, and the frame that holds its report."""

from __future__ import annotations

from urllib.parse import quote

from nicegui import ui

from armwright.app.jobs import Job, Outcome
from armwright.app.parts.widgets import box

_VERDICTS = {True: "PASS", False: "FAIL", None: ""}


class Report(ui.element):
    def __init__(self) -> None:
        super().__init__("iframe")
        self.props('sandbox="allow-scripts" title="Report"').classes("report")
        self._count = 0

    def show(self, name: str | None) -> None:
        self._count += 1
        self.visible, self.props["src"] = (
            bool(name),
            f"/report/{quote(name)}?framed={self._count}" if name else "about:blank",
        )
        self.update()


class Verdict:
    """A job's progress, and then its outcome."""

    def __init__(self) -> None:
        with box("verdict") as self._box:
            self._word, self._text = ui.label().classes("word"), ui.label().classes("grow")
            self._bar = ui.linear_progress(show_value=False).props("instant-feedback")

    def follow(self, job: Job, is_shown: bool = True) -> None:
        if job.outcome:
            change = "the file has changed since this run" if job.is_outdated else ""
            self.show(job.outcome, change)
        else:
            self.show_progress(job.stage, job.share)
        self._box.visible = is_shown and bool(job.stage)

    def show_progress(self, stage: str, share: float) -> None:
        self._show("", f"{stage.capitalize()}…", None)
        self._bar.visible = True
        self._bar.value = round(share, 2)

    def show(self, outcome: Outcome, change: str = "") -> None:
        """`change` says why the outcome is out of date, if it is."""
        if change:
            self.show_void(outcome, f"Out of date: {change}.")
        else:
            self._show(
                _VERDICTS[outcome.passed], outcome.text, "pass" if outcome.passed else "fail"
            )
            self._bar.visible = False

    def show_void(self, outcome: Outcome, reason: str) -> None:
        """Show a verdict struck out, with a sentence that says why it does not count."""
        self._show(_VERDICTS[outcome.passed], f"{reason}\n{outcome.text}", "outdated")
        self._bar.visible = False

    def _show(self, word: str, text: str, kind: str | None) -> None:
        self._word.text = word
        self._text.text = text
        self._box.classes(kind, remove="pass fail outdated")
