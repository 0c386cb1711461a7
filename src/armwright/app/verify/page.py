"""The Verify page, where a user edits a study, runs it, reads its report, and replays its runs."""

from __future__ import annotations

from nicegui import run, ui

from armwright.app.components.editor import Editor
from armwright.app.components.file_list import FileList
from armwright.app.components.file_menu import FileMenu
from armwright.app.components.verdict import ReportFrame, VerdictBox
from armwright.app.components.widgets import FIELD_PROPS, box, button, menu, showing_errors
from armwright.app.drive.drive_session import DriveSession
from armwright.app.file_kinds import looks_like
from armwright.app.jobs import Failure
from armwright.app.threads import run_in_new_thread
from armwright.app.verify.replay import ReplayPanel
from armwright.app.verify.study_runs import StudyRuns, StudyState
from armwright.app.workspace import Workspace
from armwright.examples.catalog import command_for, example_files, examples

_FIRST_EXAMPLE = "pick-and-place"
_REFRESH_PERIOD = 0.2  # Seconds between two polls of the run and its files.


class VerifyPage:
    """The Verify page of one tab."""

    def __init__(self, workspace: Workspace, drive_session: DriveSession, runs: StudyRuns) -> None:
        self._workspace = workspace
        self._runs = runs
        self._marked_failure: Failure | None = None
        self._refresh_count = 0
        with box("card code"):
            bar = box("bar")
            self._problem = ui.label().classes("problem")
            self._editor = Editor(workspace, self._run)
        with bar:
            self._choice = FileList([], label="Study", on_change=self._open)
            self._choice.props(FIELD_PROPS).classes("grow").on("popup-show", self._list_studies)
            FileMenu(
                workspace,
                drive_session,
                chosen=lambda: self._choice.value,
                choose=self._choose,
                editor=self._editor,
                starter=_starter,
            )
            menu("Examples", "school", _example_studies(), self._add_example)
            self._run_button = button("Run", self._run, "play_arrow", main=True).classes("go")
        with box("card result"):
            self._build_result()
        self._choose(workspace.opened("study"))
        ui.timer(_REFRESH_PERIOD, self._refresh)

    def _build_result(self) -> None:
        self._status = VerdictBox("run-status")
        with self._status.box:
            # This button is far from Run, so that a double click on Run stops nothing.
            self._stop_button = button("Stop", self._runs.stop, "stop")
        self._verdict_box = VerdictBox()
        with ui.tabs().props("dense no-caps align=left active-color=primary") as tabs:
            ui.tab("Report")
            ui.tab("Replay")
        tabs.value = "Report"
        with box("stack grow").bind_visibility_from(tabs, "value", value="Report"):
            self._hint = ui.label("Run the study to get its verdict and its report.")
            self._hint.classes("empty")
            self._report = ReportFrame()
        self._replay = ReplayPanel()
        self._replay.box.bind_visibility_from(tabs, "value", value="Replay")

    def _choose(self, name: str | None) -> None:
        """Open a study afresh. If there is no such file, open another, or the first example."""
        studies = self._workspace.files("study")
        if not name or not self._workspace.has(name):
            name = studies[0] if studies else self._workspace.add_example(_FIRST_EXAMPLE)
        was_chosen = name == self._choice.value
        self._choice.set_options(sorted({name, *studies}), value=name)
        if was_chosen:  # The list reports no change, but the file may have been replaced.
            self._open()

    async def _list_studies(self) -> None:
        studies = await run.io_bound(self._workspace.files, "study")
        self._choice.set_options(sorted({self._choice.value, *studies}))

    def _add_example(self, name: str) -> None:
        with showing_errors(self._workspace, self._problem):
            self._choose(self._workspace.add_example(name))

    def _open(self) -> None:
        """Open the chosen study. The page shows no results until `_refresh` has found its own."""
        self._workspace.remember("study", self._choice.value)
        self._editor.open(self._choice.value)
        self._problem.text = ""
        self._marked_failure = None
        self._refresh_count += 1
        self._status.hide()
        self._verdict_box.hide()
        self._hint.visible = False
        self._report.show(None)
        self._replay.show({}, is_current=False)

    async def _run(self) -> None:
        name = self._choice.value
        with showing_errors(self._workspace, self._problem):
            await self._editor.save()
            self._runs.start(name)
        await self._refresh()

    async def _refresh(self) -> None:
        self._refresh_count += 1
        refresh_number = self._refresh_count
        state = await run_in_new_thread(self._runs.state, self._choice.value)
        if (
            refresh_number != self._refresh_count
        ):  # Another study was opened, or a run began, in the meantime.
            return
        self._show_status(state)
        is_current = bool(state.report and not state.change)
        if state.report:
            self._verdict_box.show_report(state.report, state.change, is_earlier=state.is_earlier)
        else:
            self._verdict_box.hide()
        self._hint.visible = not (state.report or state.running)
        self._report.show(state.report, is_current=is_current)
        self._replay.show(state.replays, is_current=is_current)
        self._mark(None if state.failure_change else state.failure)

    def _show_status(self, state: StudyState) -> None:
        job = state.running
        self._run_button.enabled = not job
        self._stop_button.visible = bool(job)
        if job and job.name != self._choice.value:
            text = f"Another study, {job.name}, is running: {job.stage}"
            self._status.show_progress(text, job.fraction)
        elif job:
            self._status.show_progress(job.stage, job.fraction)
        elif state.failure:
            self._status.show_error(state.failure.message, state.failure_change)
        elif state.was_stopped:
            self._status.show_note("The run was stopped.")
        else:
            self._status.hide()

    def _mark(self, failure: Failure | None) -> None:
        """Mark a failure's line in the editor, or clear the mark."""
        if failure is self._marked_failure:
            return
        self._marked_failure = failure
        if failure:
            self._editor.mark(failure.line, failure.message)
        else:
            self._editor.mark(None)


def _starter(name: str) -> bytes | None:
    """Return the example study that has this file name, if there is one."""
    for example in _example_studies():
        for file in example_files(example):
            if file.name == name and looks_like("study", file):
                return file.read_bytes()
    return None


def _example_studies() -> dict[str, str]:
    """Return the name and the meaning of each example that is a study."""
    return {
        name: meaning
        for name, meaning in examples().items()
        if "verify" in command_for(example_files(name)[0]).split()
    }
