"""The buttons that run a program, and its clock."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from nicegui import ui

from armwright.app.components.widgets import FIRST_CLICK_ONLY, box, button, labelled
from armwright.app.paint.live_run import LiveRun
from armwright.app.paint.paint_session import PaintSession

_SPEEDS = {1: "1×", 10: "10×", 50: "50×", 1e9: "Flat out"}

Action = Callable[[], Awaitable[None]]


class RunControls:
    """The buttons Run, Pause, Step, Stop and Reset, and the choice of speed.

    Args:
        paint_session: The live runs.
        program: Returns the name of the program on screen.
        run: Starts or resumes that program.
        step: Moves it on by one tick.
    """

    def __init__(
        self, paint_session: PaintSession, program: Callable[[], str], run: Action, step: Action
    ) -> None:
        with box("bar run-controls"):
            self._run = _main_button("Run", "play_arrow", run)
            self._pause = _main_button("Pause", "pause", lambda: paint_session.pause(program()))
            button("Step", step, "skip_next")
            self._stop = button("Stop", lambda: paint_session.stop_program(program()), "stop")
            button("Reset", lambda: paint_session.reset(program()), "replay")
            speeds = ui.toggle(_SPEEDS).props("dense no-caps unelevated no-wrap")
            labelled(speeds.bind_value(paint_session, "speed"), "Speed")

    def show(self, run: LiveRun | None, is_current: bool) -> None:
        """Show the buttons that suit a run. It can resume only if it is of the code on screen."""
        is_active = run is not None and run.is_active
        is_going = run is not None and run.is_going
        self._run.text = "Resume" if is_active and is_current else "Run"
        self._run.visible = not is_going
        self._pause.visible = is_going
        self._stop.enabled = is_active


def clock_text(run: LiveRun | None) -> str:
    if run is None:
        return "ready  tick 0 · 0.00 s"
    ticks = run.session.ticks
    return f"{run.state}  tick {ticks} · {ticks * run.session.setup.tick:.2f} s"


def _main_button(text: str, icon: str, action: Callable[[], object]) -> ui.button:
    """Create Run or Pause, which ignores the second click of a double-click.

    The two share a place, so the second click would undo the first.
    """
    element = button(text, icon=icon, main=True).classes("go")
    return element.on("click", action, js_handler=FIRST_CLICK_ONLY)
