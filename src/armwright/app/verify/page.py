"""Edit a study, run it, read its report, and replay its move."""

from __future__ import annotations

import time
from pathlib import PurePosixPath

import numpy as np
from nicegui import ui

from armwright.app.drive.cockpit import Cockpit
from armwright.app.jobs import Job, Outcome
from armwright.app.parts.editor import Editor
from armwright.app.parts.verdict import Report, Verdict
from armwright.app.parts.view import Drawing, View
from armwright.app.parts.widgets import (
    FIELD,
    box,
    button,
    labelled,
    menu,
    showing_errors,
)
from armwright.app.workspace import Workspace
from armwright.verification.bundled import command_for, example_files, examples


class VerifyPage:
    def __init__(self, space: Workspace, cockpit: Cockpit, job: Job) -> None:
        self._space, self._job, self._then = space, job, 0.0
        self._outcome: Outcome | None = None
        with box("card code"):
            with box("bar"):
                self._choice = (
                    ui.select([], label="Study", on_change=self._open).props(FIELD).classes("grow")
                )
                studies = {
                    k: v
                    for k, v in examples().items()
                    if "verify" in command_for(example_files(k)[0]).split()
                }
                menu("Examples", "school", studies, self._example)
                self._go = button("Run", self._run, "play_arrow", main=True).classes("go")
            self._problem = ui.label().classes("problem")
            self._editor = Editor(space, self._run)
        with box("card result"):
            self._verdict = Verdict()
            with ui.tabs().props("dense no-caps align=left active-color=primary") as tabs:
                ui.tab("Report")
                self._replay_tab = ui.tab("Replay")
            with box("stack grow").bind_visibility_from(tabs, "value", value="Report"):
                self._hint = ui.label("Run the study to get its verdict and its report.").classes(
                    "empty"
                )
                self._report = Report()
            with box("stack grow").bind_visibility_from(tabs, "value", value="Replay"):
                self._build_replay()
            self._tabs, tabs.value = tabs, "Report"
        name = space.opened("study")
        self._choose(name) if name and space.has(name) else self._example("pick-and-place")
        ui.timer(0.04, self._refresh)

    def _build_replay(self) -> None:
        with box("bar"):
            self._case = (
                ui.select([], label="Case", on_change=self._show_case).props(FIELD).classes("case")
            )
            self._playing = ui.switch("Play", value=True).props("dense")
            self._share = labelled(
                ui.slider(min=0, max=1, step=0.001, value=0).props("dense").classes("grow"), "Time"
            )
            self._clock = ui.label().classes("figures")
        self._view = View()

    def _choose(self, name: str) -> None:
        self._choice.set_options(sorted({name, *self._space.files("study")}), value=name)

    def _example(self, name: str) -> None:
        with showing_errors(self._space, self._problem):
            self._choose(self._space.add_example(name))

    @property
    def _report_name(self) -> str:
        return str(PurePosixPath(self._choice.value).with_suffix(".html"))

    def _open(self) -> None:
        self._space.remember("study", self._choice.value)
        self._editor.open(self._choice.value)
        self._show(None)

    def _run(self) -> None:
        with showing_errors(self._space, self._problem):
            if self._job.is_running:
                self._job.stop()
            else:
                self._editor.restore()
                self._job.start("study", self._choice.value, self._report_name)

    def _show(self, outcome: Outcome | None) -> None:
        self._outcome, has_report = outcome, self._space.has(self._report_name)
        is_current = has_report and (outcome is None or outcome.passed is not None)
        self._report.show(self._report_name if is_current else None)
        self._hint.text = (
            "The report of an earlier run:"
            if is_current
            else "Run the study to get its verdict and its report."
        )
        self._hint.classes("soft" if is_current else "empty", remove="soft empty")
        self._hint.visible = not (outcome and is_current)
        self._editor.mark(outcome.line if outcome else None, outcome.summary if outcome else "")
        cases = list(outcome.replays) if outcome else []
        self._case.set_options(cases, value=next(iter(cases), None))
        self._replay_tab.enabled = bool(cases)
        self._show_case()

    def _show_case(self) -> None:
        if self._outcome and self._case.value:
            arm, _, q = self._outcome.replays[self._case.value]
            self._view.show(Drawing(arm), q[0], passing=q[:: len(q) // 20 + 1])

    def _refresh(self) -> None:
        job, now = self._job, time.monotonic()
        is_own, elapsed, self._then = (
            job.name == self._choice.value,
            min(now - self._then, 0.2),
            now,
        )
        self._verdict.follow(job, is_own or job.is_running)
        self._go.text, self._go.icon = ("Stop", "stop") if job.is_running else ("Run", "play_arrow")
        if (outcome := job.outcome if is_own else None) is not self._outcome:
            self._show(outcome)
        if outcome and self._case.value and self._tabs.value == "Replay":
            _, t, q = outcome.replays[self._case.value]
            if self._playing.value:
                self._share.value = (self._share.value + elapsed / (t[-1] or 1)) % 1
            i = min(int(np.searchsorted(t, self._share.value * t[-1])), len(t) - 1)
            self._view.pose(q[i])
            self._clock.text = f"{t[i]:.2f} s"
