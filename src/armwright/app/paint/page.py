"""Write a joint program, run it, and watch the paint."""

from __future__ import annotations

import asyncio
import contextlib

from nicegui import ui

from armwright.app.drive.cockpit import Cockpit
from armwright.app.paint.canvas_panel import CanvasPanel
from armwright.app.paint.comparison import Comparison
from armwright.app.paint.console import Console, outdated_note
from armwright.app.paint.exercise_card import ExerciseCard, TargetVerdict
from armwright.app.paint.live_run import LiveRun
from armwright.app.paint.open_program import OpenProgram, start_lab_file
from armwright.app.paint.paint_session import Easel
from armwright.app.paint.pendant import Pendant, clock_text
from armwright.app.paint.picture import download_stem
from armwright.app.paint.plots import PlotGrid
from armwright.app.paint.program_list import ProgramList
from armwright.app.paint.setup_panel import SetupPanel
from armwright.app.parts.editor import Editor
from armwright.app.parts.view import View
from armwright.app.parts.widgets import box, button
from armwright.app.workspace import Workspace
from armwright.errors import InputError


class PaintPage:
    """All that it shows of a run follows from the open program and that program's own run."""

    def __init__(self, space: Workspace, cockpit: Cockpit, easel: Easel) -> None:
        self._space = space
        self._easel = easel
        self._program = OpenProgram(space, "")
        self._starting = asyncio.Lock()
        self._start_problem = ""
        self._marked: object = None
        self._plotted: object = None
        with box("card code"):
            self._programs = ProgramList(space, easel, self._open)
            self._exercise = ExerciseCard(self._programs.open_example)
            self._editor = Editor(space, self._run_or_pause)
            self._programs.add_file_menu(cockpit, self._editor)
            self._verdict = TargetVerdict()  # Below the editor, so that the text never jumps.
            self._console = Console()
        with box("card stage"):
            self._pendant = Pendant(easel, lambda: self._program.name, self._run, self._step)
            self._view = View()
            with box("bar"):
                self._in_force = ui.label().classes("soft grow in-force")
                self._clock = ui.label().classes("figures clock")
        self._comparison = Comparison(space, cockpit, easel.kept, self._programs.open)
        with box("card panel"):
            self._build_tabs()
        with contextlib.suppress(InputError):  # Without the file, its defaults hold.
            start_lab_file(space)
        self._programs.open_last()
        self._refresh()
        ui.timer(0.04, self._refresh)

    def _build_tabs(self) -> None:
        with box("bar tab-bar"):
            self._tabs = ui.tabs().props("dense no-caps align=left active-color=primary")
            button("Compare runs", self._comparison.open, "compare")
        self._problem = ui.label().classes("problem")
        self._outdated = ui.label().classes("outdated-note")
        self._canvas = CanvasPanel()
        self._setup = SetupPanel(self._space, self._editor, self._view)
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
        self._program = OpenProgram(self._space, name)
        self._editor.open(name)
        self._start_problem = ""
        self._marked = None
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
        """Give the active run if it is of just this code and set-up, and else start a new one."""
        program = self._program
        async with self._starting:
            try:
                await self._editor.save()
                source = program.source()
            except InputError as error:
                self._start_problem = "" if program.problem else self._space.told(error)
                return None
            if program is not self._program:  # Another was opened meanwhile.
                return None
            self._start_problem = ""
            self._setup.forget_refusal()
            run = self._easel.run_of(program.name)
            if run and run.is_active and self._is_current(run):
                return run
            if source.setup.dynamics:
                self._tabs.value = "Plots"
            return self._easel.start(source)

    def _is_current(self, run: LiveRun) -> bool:
        return self._program.is_source_of(run.source) and not run.has_changed_inputs()

    def _own_run(self) -> LiveRun | None:
        """The open program's run. Another set-up than the run's takes a clean canvas."""
        program = self._program
        run = self._easel.run_of(program.name)
        if run is None or program.problem:
            return None
        if run.source.setup_version != program.setup_version:
            self._easel.reset(program.name)
            return None
        return run

    def _refresh(self) -> None:
        program = self._program
        program.follow()
        run = self._own_run()
        is_current = run is not None and self._is_current(run)
        ended = run if run and is_current and run.is_over else None
        self._pendant.show(run, is_current)
        self._clock.text = clock_text(run)
        self._in_force.text = program.setup_summary
        judgement = ended.results.judgement if ended else None
        self._exercise.show(program.exercise, judgement)
        self._verdict.show(judgement)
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
        if run and run.keeping_problem and not problem:
            problem = f"This run could not be kept. {self._space.told(run.keeping_problem)}"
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
        self._view.pose(q, (height, width, gun.stand_off, is_spraying, gun.aim))

    def _show_plots(self, run: LiveRun | None) -> None:
        """Plots are costly to draw, so they are drawn only while they are in sight."""
        results = run.results if run and self._tabs.value == "Plots" else None
        if results is not self._plotted:
            self._plotted = results
            self._plots.show(results.figures if results else {}, download_stem(self._program.name))

    def _mark_error(self, ended: LiveRun | None) -> None:
        ending = ended.session.ending if ended else None
        error = ending.error if ending else None
        if error is not self._marked:
            self._marked = error
            self._editor.mark(error.line if error else None, error.message if error else "")
