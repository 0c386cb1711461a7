"""The verdict of a run, and the frame that holds its report."""

from __future__ import annotations

from urllib.parse import quote

from nicegui import ui

from armwright.app.components.widgets import box
from armwright.app.reports import StoredReport, Verdict

_OUTDATED_STYLE = b"""<style>
html:not(.current) :is(.pass, .verdict) { color: #59636e; }
html:not(.current) :is(td.pass, .verdict) { background: #f0f2f4; }
html:not(.current) .verdict strong { text-decoration: line-through; }
</style><script>
addEventListener("message", (event) => {
  document.documentElement.classList.toggle("current", event.data === "current");
});
parent.postMessage("loaded", "*");
</script>"""


def with_outdated_style(report: bytes) -> bytes:
    """Make a report show passes in green only while its frame says that it is up to date."""
    return report.replace(b"<head>", b"<head>" + _OUTDATED_STYLE, 1)


class ReportFrame(ui.element, component="report.js"):
    """A report in a sandboxed frame, which does not reload when it goes out of date."""

    def __init__(self) -> None:
        super().__init__()
        self.show(None)

    def show(self, report: StoredReport | None, *, is_current: bool = False) -> None:
        """Show a report, or none. It shows passes in green only if it `is_current`."""
        address = "about:blank"
        if report:
            address = f"/report/{quote(report.name)}?framed={report.checksum}"
        self.visible = report is not None
        if (address, is_current) != (self.props.get("src"), self.props.get("current")):
            self.props.update(src=address, current=is_current)


class VerdictBox:
    """A box that holds a run's progress, its verdict or its error."""

    def __init__(self, classes: str = "verdict") -> None:
        with box(classes) as self.box:
            self._word = ui.label().classes("word")
            self._text = ui.label().classes("grow")
            self._bar = ui.linear_progress(show_value=False).props("instant-feedback")
        self.hide()

    def hide(self) -> None:
        self.box.visible = False

    def show_progress(self, text: str, fraction: float) -> None:
        """Show what a run is doing, and the fraction that is done, from 0 to 1."""
        self._show("", f"{text[:1].upper()}{text[1:]}…", "running")
        self._bar.value = round(fraction, 2)

    def show_note(self, text: str) -> None:
        self._show("", text, None)

    def show_error(self, message: str, change: str) -> None:
        """Show a run's error. `change` is the reason why the error may be out of date, if any."""
        if change:
            self._show("", f"This error may be out of date: {change}.\n{message}", "outdated")
        else:
            self._show("", message, "fail")

    def show_report(self, report: StoredReport, change: str, *, is_earlier: bool = False) -> None:
        """Show a report's verdict.

        Args:
            report: The report.
            change: Why it can't count as up to date, if it can't.
            is_earlier: Whether another run has begun since it was written.
        """
        verdict = report.verdict
        if not verdict:
            text = f"The inputs of this report are not known: {change}. Run again for a verdict."
            self._show("", text, "outdated")
        elif change:
            self.show_struck_out(verdict, f"Out of date: {change}.")
        else:
            text = verdict.text
            if is_earlier:
                text = f"From an earlier run, of the files as they are now.\n{text}"
            self._show(verdict.word, text, verdict.word.lower())

    def show_struck_out(self, verdict: Verdict, reason: str) -> None:
        """Show a verdict struck out, with a sentence that says why it does not count."""
        self._show(verdict.word, f"{reason}\n{verdict.text}", "outdated")

    def _show(self, word: str, text: str, kind: str | None) -> None:
        self._word.text = word
        self._text.text = text
        self._bar.visible = kind == "running"
        self.box.visible = True
        self.box.classes(kind, remove="pass fail outdated running")
