"""The Paint page, where a user writes a joint program, runs it, and watches the paint."""

from __future__ import annotations

import asyncio
import contextlib

from nicegui import ui

from armwright.app.components.editor import Editor
from armwright.app.components.view import ArmView, Spray
from armwright.app.components.widgets import box, button
from armwright.app.drive.drive_session import DriveSession
from armwright.app.paint.canvas_panel import CanvasPanel
from armwright.app.paint.comparison import Comparison
from armwright.app.paint.console import Console, outdated_note
from armwright.app.paint.exercise_card import ExerciseCard, TargetVerdict
from armwright.app.paint.live_run import LiveRun
from armwright.app.paint.open_program import OpenProgram, start_lab_file
from armwright.app.paint.paint_session import PaintSession
from armwright.app.paint.picture import download_stem
from armwright.app.paint.plots import PlotGrid
from armwright.app.paint.program_list import ProgramList
from armwright.app.paint.run_controls import RunControls, clock_text
from armwright.app.paint.setup_panel import SetupPanel
from armwright.app.workspace import Workspace
from armwright.errors import InputError

_REFRESH_PERIOD = 0.04  # Seconds.


class PaintPage:
    """The Paint page of one tab. It shows the open program, and only that program's own run."""

    def __init__(
        self, workspace: Workspace, drive_session: DriveSession, paint_session: PaintSession
    ) -> None:
        self._workspace = workspace
        self._paint_session = paint_session
        self._program = OpenProgram(workspace, "")
        self._starting = asyncio.Lock()
        self._start_problem = ""
        self._marked_error: object = None
        self._plotted_results: object = None
        with box("card code"):
            self._programs = ProgramList(workspace, paint_session, self._open)
            self._exercise = ExerciseCard(self._programs.open_example)
            self._editor = Editor(workspace, self._run_or_pause)
            self._programs.add_file_menu(drive_session, self._editor)
            self._verdict_box = TargetVerdict()  # Below the editor, so that the text never jumps.
            self._console = Console()
        with box("card stage"):
            self._run_controls = RunControls(
                paint_session, lambda: self._program.name, self._run, self._step
            )
            self._view = ArmView()
            with box("bar"):
                self._setup_summary = ui.label().classes("soft grow in-force")
                self._clock = ui.label().classes("figures clock")
        self._comparison = Comparison(
            workspace, drive_session, paint_session.history, self._programs.open
        )
        with box("card panel"):
            self._build_tabs()
        with contextlib.suppress(InputError):  # Without the file, its defaults hold.
            start_lab_file(workspace)
        self._programs.open_last()
        self._refresh()
        ui.timer(_REFRESH_PERIOD, self._refresh)

    def _build_tabs(self) -> None:
        with box("bar tab-bar"):
            self._tabs = ui.tabs().props("dense no-caps align=left active-color=primary")
            button("Compare runs", self._comparison.open, "compare")
        self._problem = ui.label().classes("problem")
        self._outdated = ui.label().classes("outdated-note")
        self._canvas = CanvasPanel()
        self._setup = SetupPanel(self._workspace, self._editor, self._view)
        self._plots = PlotGrid()
        panels = {
            "Canvas": self._canvas.box,
            "Set-up": self._setup.controls,
            "Jog": self._setup.jog,
            "Plots": self._plots.box,
        }
        for name, panel in panels.items():
            with self._tabs:
                ui.tab(name)
            panel.bind_visibility_from(self._tabs, "value", value=name)
        self._tabs.value = "Canvas"

    def _open(self, name: str) -> None:
        had_dynamics = self._program.setup.dynamics
        self._program = OpenProgram(self._workspace, name)
        self._editor.open(name)
        self._start_problem = ""
        self._marked_error = None
        if had_dynamics and not self._program.setup.dynamics and self._tabs.value == "Plots":
            self._tabs.value = "Canvas"

    async def _run(self) -> None:
        if run := await self._run_of_code_on_screen():
            run.resume()

    async def _step(self) -> None:
        if run := await self._run_of_code_on_screen():
            run.step()

    async def _run_or_pause(self) -> None:
        run = await self._run_of_code_on_screen()
        if run and run.is_going:
            run.pause()
        elif run:
            run.resume()

    async def _run_of_code_on_screen(self) -> LiveRun | None:
        """Return the active run if it is of just this code and set-up, and else start a new one."""
        program = self._program
        async with self._starting:
            try:
                await self._editor.save()
                source = program.source()
            except InputError as error:
                self._start_problem = "" if program.problem else self._workspace.error_text(error)
                return None
            if program is not self._program:  # Another was opened meanwhile.
                return None
            self._start_problem = ""
            self._setup.forget_refusal()
            run = self._paint_session.run_of(program.name)
            if run and run.is_active and self._is_current(run):
                return run
            if source.setup.dynamics:
                self._tabs.value = "Plots"
            return self._paint_session.start(source)

    def _is_current(self, run: LiveRun) -> bool:
        """Return whether a run is of the present code, set-up and input files."""
        return self._program.is_source_of(run.source) and not run.has_changed_inputs()

    def _open_programs_run(self) -> LiveRun | None:
        """Return the open program's run. A run of another set-up is reset, for a clean canvas."""
        program = self._program
        run = self._paint_session.run_of(program.name)
        if run is None or program.problem:
            return None
        if run.source.setup_version != program.setup_version:
            self._paint_session.reset(program.name)
            return None
        return run

    def _refresh(self) -> None:
        program = self._program
        program.follow()
        run = self._open_programs_run()
        is_current = run is not None and self._is_current(run)
        ended = run if run and is_current and run.is_over else None
        self._run_controls.show(run, is_current)
        self._clock.text = clock_text(run)
        self._setup_summary.text = program.setup_summary
        judgement = ended.results.judgement if ended else None
        self._exercise.show(program.exercise, judgement)
        self._verdict_box.show(judgement)
        self._console.show(run, is_current, program.notices)
        self._canvas.show(program, run)
        self._setup.show(program, run.session.q if run else None)
        self._comparison.follow()
        self._show_notes(run, is_current)
        self._show_arm(run)
        self._show_plots(run)
        self._mark_error(ended)

    def _show_notes(self, run: LiveRun | None, is_current: bool) -> None:
        problem = self._setup.refusal or self._program.problem or self._start_problem
        if run and run.storage_error and not problem:
            problem = f"This run could not be kept. {self._workspace.error_text(run.storage_error)}"
        self._problem.text = problem
        if run and not is_current and self._tabs.value in ("Canvas", "Plots"):
            self._outdated.text = outdated_note(run, "result")
        else:
            self._outdated.text = ""

    def _show_arm(self, run: LiveRun | None) -> None:
        gun = self._program.setup.gun
        q = self._program.setup.start
        height, width = (gun.sizes[size - 1] for size in gun.nozzle)
        is_spraying = False
        if run and run.session.ticks:
            q = run.session.q
            flow, height, width = run.session.gun
            is_spraying = flow > 0 and run.is_active
        spray = Spray(height, width, length=gun.stand_off, is_on=is_spraying, direction=gun.aim)
        self._view.pose(q, spray)

    def _show_plots(self, run: LiveRun | None) -> None:
        """Draw a run's plots, but only while they are in sight, since that is costly."""
        results = run.results if run and self._tabs.value == "Plots" else None
        if results is not self._plotted_results:
            self._plotted_results = results
            self._plots.show(results.figures if results else {}, download_stem(self._program.name))

    def _mark_error(self, ended: LiveRun | None) -> None:
        """Mark in the editor the line at which a run failed, or clear the mark."""
        ending = ended.session.ending if ended else None
        error = ending.error if ending else None
        if error is self._marked_error:
            return
        self._marked_error = error
        if error:
            self._editor.mark(error.line, error.message)
        else:
            self._editor.mark(None)
