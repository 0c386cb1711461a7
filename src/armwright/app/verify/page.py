"""Edit a study, run it, read its report, and replay its move."""

from __future__ import annotations

from nicegui import run, ui

from armwright.app.drive.cockpit import Cockpit
from armwright.app.jobs import Failure
from armwright.app.parts.editor import Editor
from armwright.app.parts.file_menu import FileMenu
from armwright.app.parts.verdict import Report, Verdict
from armwright.app.parts.widgets import FIELD, box, button, menu, showing_errors
from armwright.app.urgent import in_own_thread
from armwright.app.verify.replay import ReplayPanel
from armwright.app.verify.study_runs import StudyRuns, StudyState
from armwright.app.workspace import Workspace
from armwright.examples.catalog import command_for, example_files, examples

_FIRST_EXAMPLE = "pick-and-place"
_CHECK_PERIOD = 0.2  # The seconds between two looks at the run and at its files.


class VerifyPage:
    def __init__(self, space: Workspace, cockpit: Cockpit, runs: StudyRuns) -> None:
        self._space = space
        self._runs = runs
        self._marked: Failure | None = None
        self._looks = 0
        with box("card code"):
            bar = box("bar")
            self._problem = ui.label().classes("problem")
            self._editor = Editor(space, self._run)
        with bar:
            self._choice = ui.select([], label="Study", on_change=self._open)
            self._choice.props(FIELD).classes("grow").on("popup-show", self._list_studies)
            FileMenu(
                space, cockpit, lambda: self._choice.value, self._choose, self._editor, _starter
            )
            menu("Examples", "school", _example_studies(), self._add_example)
            self._go = button("Run", self._run, "play_arrow", main=True).classes("go")
        with box("card result"):
            self._build_result()
        self._choose(space.opened("study"))
        ui.timer(_CHECK_PERIOD, self._refresh)

    def _build_result(self) -> None:
        self._status = Verdict("run-status")
        with self._status.box:
            # It is far from Run, so that the second click of a double click stops nothing.
            self._stop = button("Stop", self._runs.stop, "stop")
        self._verdict = Verdict()
        with ui.tabs().props("dense no-caps align=left active-color=primary") as tabs:
            ui.tab("Report")
            ui.tab("Replay")
        tabs.value = "Report"
        with box("stack grow").bind_visibility_from(tabs, "value", value="Report"):
            self._hint = ui.label("Run the study to get its verdict and its report.")
            self._hint.classes("empty")
            self._report = Report()
        self._replay = ReplayPanel()
        self._replay.box.bind_visibility_from(tabs, "value", value="Replay")

    def _choose(self, name: str | None) -> None:
        """Open a study afresh. If there is no such file, open another, or the first example."""
        studies = self._space.files("study")
        if not name or not self._space.has(name):
            name = studies[0] if studies else self._space.add_example(_FIRST_EXAMPLE)
        was_chosen = name == self._choice.value
        self._choice.set_options(sorted({name, *studies}), value=name)
        if was_chosen:  # The list reports no change, but the file may have been replaced.
            self._open()

    async def _list_studies(self) -> None:
        studies = await run.io_bound(self._space.files, "study")
        self._choice.set_options(sorted({self._choice.value, *studies}))

    def _add_example(self, name: str) -> None:
        with showing_errors(self._space, self._problem):
            self._choose(self._space.add_example(name))

    def _open(self) -> None:
        """Until `_refresh` has found this study's results, the page shows none."""
        self._space.remember("study", self._choice.value)
        self._editor.open(self._choice.value)
        self._problem.text = ""
        self._marked = None
        self._looks += 1
        self._status.hide()
        self._verdict.hide()
        self._hint.visible = False
        self._report.show(None)
        self._replay.show({}, is_current=False)

    async def _run(self) -> None:
        name = self._choice.value
        with showing_errors(self._space, self._problem):
            await self._editor.save()
            self._runs.start(name)
        await self._refresh()

    async def _refresh(self) -> None:
        self._looks += 1
        look = self._looks
        state = await in_own_thread(self._runs.state, self._choice.value)
        if look != self._looks:  # Another study was opened, or a run began, in the meantime.
            return
        self._show_status(state)
        is_current = bool(state.report and not state.change)
        if state.report:
            self._verdict.show_report(state.report, state.change, is_earlier=state.is_earlier)
        else:
            self._verdict.hide()
        self._hint.visible = not (state.report or state.running)
        self._report.show(state.report, is_current=is_current)
        self._replay.show(state.replays, is_current=is_current)
        self._mark(None if state.failure_change else state.failure)

    def _show_status(self, state: StudyState) -> None:
        job = state.running
        self._go.enabled = not job
        self._stop.visible = bool(job)
        if job and job.name != self._choice.value:
            text = f"Another study, {job.name}, is running: {job.stage}"
            self._status.show_progress(text, job.share)
        elif job:
            self._status.show_progress(job.stage, job.share)
        elif state.failure:
            self._status.show_error(state.failure.message, state.failure_change)
        elif state.was_stopped:
            self._status.show_note("The run was stopped.")
        else:
            self._status.hide()

    def _mark(self, failure: Failure | None) -> None:
        if failure is self._marked:
            return
        self._marked = failure
        if failure:
            self._editor.mark(failure.line, failure.message)
        else:
            self._editor.mark(None)


def _starter(name: str) -> bytes | None:
    """The example study that has this file name, if there is one."""
    for example in _example_studies():
        study = example_files(example)[0]
        if study.name == name:
            return study.read_bytes()
    return None


def _example_studies() -> dict[str, str]:
    """The name and the meaning of each example that is a study."""
    return {
        name: meaning
        for name, meaning in examples().items()
        if "verify" in command_for(example_files(name)[0]).split()
    }
