"""Write a joint program, run it, and watch the paint."""

from __future__ import annotations

import math
import time
from pathlib import Path
from typing import Any

from nicegui import ui

from armwright.app.arm.page import arm_choices
from armwright.app.drive.cockpit import Cockpit
from armwright.app.paint.controls import setup_controls
from armwright.app.paint.easel import SETUP, Easel
from armwright.app.parts.editor import Editor
from armwright.app.parts.sliders import joint_sliders, tip_text
from armwright.app.parts.view import Drawing, View
from armwright.app.parts.widgets import FIELD, box, button, labelled, menu, showing_errors
from armwright.app.workspace import Workspace
from armwright.lab.calls import CALLS
from armwright.lab.plots import figures
from armwright.lab.report import scores
from armwright.mechanics import description_of
from armwright.verification.bundled import example_files

_SPEEDS = {1: "1×", 10: "10×", 50: "50×", 1e9: "Flat out"}
_BLANK = {
    "Matrix/C": (
        "program.mc",
        "void control() {\n    finish();\n}\n\nint main() {\n    on_tick(control);\n}\n",
    ),
    "Python": (
        "program.py",
        "from armwright.lab.program import *\n\n\ndef control():\n    "
        "finish()\n\n\non_tick(control)\n",
    ),
}
_CURVED = {"arm": "slider-painter", "start": None, "canvas.shape": "cylinder", "canvas.radius": 12}
_CONSOLE = 6000  # The characters shown, of the output's end.


class Picture(ui.element, component="picture.js"):
    pass


class PaintPage:
    def __init__(self, space: Workspace, cockpit: Cockpit, easel: Easel) -> None:
        self._space, self._easel = space, easel
        self._examples = {
            p.name: p for name in ("lab", "lab-solutions") for p in example_files(name)
        }
        self._ending: object = None
        self._source: object = None
        self._refused: set[str] = set()
        self._scored: tuple[Any, float] = (None, 0.0)
        with box("card code"):
            self._build_editor()
        with box("card stage"):
            self._build_pendant()
            self._view = View()
        with box("card panel"):
            self._build_tabs()
        name = space.opened("program")
        self._choose(name) if name and space.has(name) else self._example("2-move-solved.mc")
        self._apply({}, rebuild=True)
        ui.timer(0.04, self._refresh)

    def _build_editor(self) -> None:
        with box("bar"):
            self._choice = (
                ui.select([], label="Program", on_change=self._open).props(FIELD).classes("grow")
            )
            menu("New", "add", {kind: name for kind, (name, _) in _BLANK.items()}, self._new)
            programs = {
                name: path for name, path in self._examples.items() if path.suffix != ".yaml"
            }
            menu(
                "Examples",
                "school",
                {name: _title(path) for name, path in programs.items()},
                self._example,
            )
            calls = {f"{call.name}({', '.join(call.parameters)})": call.meaning for call in CALLS}
            menu(
                "Calls",
                "help_outline",
                calls,
                _copy,
            )
        self._editor = Editor(self._space, self._run)
        with box("console printed"), box("lines"):
            self._output, self._error = ui.label().classes("output"), ui.label().classes("problem")
            self._notices = ui.label().classes("soft")

    def _build_pendant(self) -> None:
        easel = self._easel
        with box("bar"):
            self._go = button("Run", self._run, "play_arrow", main=True).classes("go")
            button("Step", self._step, "skip_next")
            self._stop = button("Stop", easel.stop, "stop")
            button("Reset", easel.reset, "replay")
            speeds = (
                ui.toggle(_SPEEDS)
                .props("dense no-caps unelevated no-wrap")
                .bind_value(easel, "speed")
            )
            labelled(speeds, "Speed")
            self._clock = ui.label().classes("figures grow right clock")

    def _build_tabs(self) -> None:
        with ui.tabs().props("dense no-caps align=left active-color=primary") as self._tabs:
            for name in ("Canvas", "Set-up", "Jog", "Plots"):
                ui.tab(name)
        self._problem = ui.label().classes("problem")
        with box("canvas") as canvas:
            self._picture = Picture().classes("picture")
            self._scores = box("scores")
        self._controls, self._jog, self._plots = (
            box("scroll grow"),
            box("scroll grow"),
            box("plots"),
        )
        self._figures: dict[str, ui.plotly] = {}
        for name, part in (
            ("Canvas", canvas),
            ("Set-up", self._controls),
            ("Jog", self._jog),
            ("Plots", self._plots),
        ):
            part.bind_visibility_from(self._tabs, "value", value=name)
        self._tabs.value = "Canvas"

    def _choose(self, name: str) -> None:
        self._choice.set_options(sorted({name, *self._space.files("program")}), value=name)

    def _open(self) -> None:
        before, name = self._editor.name, self._choice.value
        self._space.remember("program", name)
        self._editor.open(name)
        if before and name in self._examples:
            self._suit(before, name)

    def _new(self, kind: str) -> None:
        with showing_errors(self._space, self._problem):
            self._choose(self._space.add(_BLANK[kind][0], _BLANK[kind][1].encode()))

    def _example(self, name: str) -> None:
        """The student's own work on it opens, if there is any."""
        with showing_errors(self._space, self._problem):
            self._choose(
                name
                if self._space.has(name)
                else self._space.add(name, self._examples[name].read_bytes())
            )

    def _suit(self, before: str, name: str) -> None:
        """The last exercise has an arm and a canvas of its own."""
        setup, is_curved = self._easel.setup, name.startswith("6-")
        if is_curved and setup.canvas.shape == "flat":
            self._apply(_CURVED, rebuild=True)
            ui.notify("The set-up now has this exercise's arm and its curved canvas.")
        elif not is_curved and before.startswith("6-") and setup.arm.name == _CURVED["arm"]:
            self._apply(dict.fromkeys(_CURVED), rebuild=True)
            ui.notify("The set-up has the usual arm and a flat canvas again.")

    def _apply(self, changes: dict[str, Any], *, rebuild: bool = False) -> None:
        """A refused value stays in its field until something else is changed or run."""
        easel, view = self._easel, self._view
        rebuild |= bool(self._refused) and self._refused != set(changes)
        with showing_errors(self._space, self._problem):
            easel.change(changes) if changes else easel.load()
        self._refused = set(changes) if self._problem.text else set()
        self._source = easel.source
        setup, known = easel.setup, view.drawing
        rebuild |= not known or known.arm.joint_names != setup.arm.joint_names
        drawing = Drawing(setup.arm) if rebuild or not known else known
        if "start" not in changes or rebuild:
            view.show(drawing, setup.start, setup.canvas)
        if not rebuild:
            return
        file, choices = description_of(setup.arm).files[0], arm_choices(self._space)
        inside = file.resolve().is_relative_to(self._space.folder)
        arm = file.resolve().relative_to(self._space.folder).as_posix() if inside else file.stem
        with self._controls.clear():
            setup_controls(setup, drawing.size, self._apply)
        with self._jog.clear():
            with box("bar"):
                chosen = (
                    ui.select({arm: arm} | choices, value=arm, label="Arm")
                    .props(FIELD)
                    .classes("grow")
                )
                chosen.on_value_change(
                    lambda e: self._apply({"arm": e.value, "start": None}, rebuild=True)
                )
                button("Home", lambda: self._apply({"start": None}, rebuild=True), "home")
            joint_sliders(
                drawing, setup.start, lambda q: self._apply({"start": q.round(9).tolist()})
            )
            self._tip = ui.label().classes("figures")
            hint = f"A program starts at these joint values. They are kept in {SETUP}."
            ui.label(hint).classes("soft")

    def _run(self) -> None:
        easel = self._easel
        if not easel.is_running:
            self._start(paused=False)
        elif easel.is_paused:
            easel.is_paused = False
        else:
            easel.pause()

    def _step(self) -> None:
        if not self._easel.is_running:
            self._start(paused=True)
        self._easel.step()

    def _start(self, *, paused: bool) -> None:
        self._editor.mark(None)
        if self._refused:
            self._apply({})
        with showing_errors(self._space, self._problem):
            self._editor.restore()
            self._easel.start(self._choice.value, paused=paused)

    def _refresh(self) -> None:
        easel, session, drawing = self._easel, self._easel.session, self._view.drawing
        easel.advance()
        setup = easel.setup
        if not drawing or self._source != easel.source:  # Changed on disk, or in another tab.
            return self._apply({}, rebuild=True)
        q, ending = session.q if session else setup.start, session and session.ending
        usual = [math.nan, *(setup.gun.sizes[i - 1] for i in setup.gun.nozzle)]
        flow, height, width = session.gun if session and session.ticks else usual
        self._view.pose(q, (height, width, setup.gun.stand_off, flow > 0 and easel.is_running))
        is_going = easel.is_running and not easel.is_paused
        self._go.text = "Pause" if is_going else "Resume" if easel.is_running else "Run"
        self._go.icon, self._stop.enabled = "pause" if is_going else "play_arrow", easel.is_running
        ticks = session.ticks if session else 0
        self._clock.text, self._tip.text = (
            f"{_state_of(easel)}\ntick {ticks} · {ticks * setup.tick:.2f} s",
            tip_text(drawing, q),
        )
        self._output.text = session.output[-_CONSOLE:].removesuffix("\n") if session else ""
        if self._picture.props.get("version") != easel.version:
            self._picture.props["version"] = easel.version
            self._picture.update()
        if ending is not self._ending:
            self._ending, error = ending, ending and ending.error
            self._error.text = str(error or "")
            self._editor.mark(
                error.line if error and easel.program == self._editor.name else None,
                error.message if error else "",
            )
        key, then = (easel.version, ending, self._tabs.value), self._scored[1]
        if key != self._scored[0] and (not is_going or time.monotonic() - then > 1):
            self._scored = key, time.monotonic()
            self._score()
        return None

    def _score(self) -> None:
        painting = self._easel.session and self._easel.session.painting()
        self._notices.text = (
            "\n".join(f"Notice: {x}." for x in painting.notices)
            if painting and self._ending
            else ""
        )
        with self._scores.clear():
            for name, value in (
                scores(painting).items() if painting else [("Press Run to paint.", "")]
            ):
                ui.label(name.capitalize() if value else name).classes("soft")
                ui.label(value).classes("figures")
        if self._tabs.value == "Plots":
            plots = figures(painting) if painting else {}
            if not plots or plots.keys() != self._figures.keys():
                with self._plots.clear():
                    self._figures = {title: ui.plotly({}) for title in plots}
                    ui.label("Press Run to see the tip's trace and its speed.").classes(
                        "soft"
                    ).visible = not plots
            for title, plot in plots.items():
                plot["layout"] |= {
                    "title": {"text": title, "font": {"size": 13}, "x": 0.02, "y": 0.98},
                    "uirevision": title,
                }
                plot["layout"]["legend"] |= {"x": 1, "xanchor": "right"}
                self._figures[title].update_figure(
                    plot | {"config": {"displayModeBar": False, "responsive": True}}
                )


def _state_of(easel: Easel) -> str:
    if not easel.session:
        return "ready"
    if ending := easel.session.ending:
        return "stopped" if ending.error else "finished"
    return "paused" if easel.is_paused else "running"


def _copy(text: str) -> None:
    ui.clipboard.write(text)
    ui.notify(f"Copied {text}")


def _title(path: Path) -> str:
    line = next(
        line for line in path.read_text("utf-8").splitlines() if line.strip('/" ')[:1].isdigit()
    )
    return line.strip('/". ') + ", solved" * ("solved" in path.name)
