"""The latest run of each program. They outlive a page, so a reload loses none."""

from __future__ import annotations

import numpy as np

from armwright.app.paint.live_run import LiveRun
from armwright.app.paint.open_program import RunSource
from armwright.app.paint.run_history import RunHistory
from armwright.app.workspace import Workspace
from armwright.lab.canvas import Canvas
from armwright.lab.canvas_image import png_of

MAX_LIVE_RUNS = 4
"""How many programs may have a run at once. Another evicts one, preferably one that has ended."""


class PaintSession:
    """The live runs of the Paint page, which all tabs share.

    Each program has its own run, so no page can show or resume another program's.

    Attributes:
        speed: How fast the runs go, in simulated seconds a second.
        history: Every run is stored there when it ends, whether or not a page is looking.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.speed = 10.0
        self.history = RunHistory(workspace)
        self._workspace = workspace
        self._runs: dict[str, LiveRun] = {}
        self._stopping: list[LiveRun] = []  # Reset, and perhaps not yet kept.

    def run_of(self, program: str) -> LiveRun | None:
        return self._runs.get(program)

    def start(self, source: RunSource) -> LiveRun:
        """Start a program on a clean canvas, paused at tick 0."""
        self.reset(source.program)
        if len(self._runs) >= MAX_LIVE_RUNS:
            self.reset(min(self._runs, key=self._priority))
        run = LiveRun(self._workspace, source, lambda: self.speed, self.history)
        self._runs[source.program] = run
        return run

    def _priority(self, program: str) -> tuple[bool, bool]:
        """Rank a run for eviction: ended is lowest, then paused, then running."""
        run = self._runs[program]
        return run.is_active, run.is_going

    def pause(self, program: str) -> None:
        if run := self.run_of(program):
            run.pause()

    def stop_program(self, program: str) -> None:
        if run := self.run_of(program):
            run.stop()

    def reset(self, program: str) -> None:
        """Stop a program's run and take it off the page. It stays among the kept runs."""
        self._stopping = [run for run in self._stopping if not run.is_over]
        if run := self._runs.pop(program, None):
            run.stop()
            self._stopping.append(run)

    def reset_missing(self) -> None:
        """Reset the runs of renamed and deleted programs, so that no new file inherits one."""
        for program in list(self._runs):
            if not self._workspace.has(program):
                self.reset(program)

    def stop(self) -> None:
        """Stop every run, and block until all are kept."""
        for program in list(self._runs):
            self.reset(program)
        for run in self._stopping:
            run.wait()

    def png(self, program: str | None = None) -> bytes:
        """Return a PNG of a program's canvas, or of the one started last.

        With no run it is clean.
        """
        runs = [run for name, run in self._runs.copy().items() if program in (None, name)]
        if runs:
            return png_of(runs[-1].session.levels())
        width, height = Canvas().pixels
        return png_of(np.zeros((height, width)))
