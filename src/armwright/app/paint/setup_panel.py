"""The Set-up and Jog tabs. Both change the set-up that is in force for the open program."""

from __future__ import annotations

import asyncio
import contextlib
import functools
from collections.abc import Callable

from nicegui import background_tasks, run, ui

from armwright.app.arm.page import arm_choices
from armwright.app.components.drawing import Drawing
from armwright.app.components.editor import Editor, PageClosedError
from armwright.app.components.sliders import joint_sliders, tip_text
from armwright.app.components.view import ArmView
from armwright.app.components.widgets import FIELD_PROPS, box, button
from armwright.app.paint.open_program import LAB_FILE, OpenProgram, Origin, SetupChanges
from armwright.app.paint.setup_controls import setup_controls
from armwright.app.workspace import Workspace
from armwright.errors import InputError
from armwright.lab.canvas_fit import fit_canvas
from armwright.mechanics.arm import description_of
from armwright.type_aliases import Array

_WHERE_CHANGES_GO = {
    Origin.PROGRAM: "Changes go into the setup comment at the top of this program.",
    Origin.EXERCISE: "This copy has no set-up, so the exercise's is used. A change adds it.",
    Origin.FOLDER: f"Changes go into {LAB_FILE}, for every program that has no set-up of its own.",
}
_NEW_ARM_ADVICE = "The canvas is still where it was, and this arm may not reach it."


class SetupPanel:
    """The Set-up and Jog tabs. It also keeps the 3D view's arm and canvas in step with the set-up.

    Attributes:
        refusal: Why the last change was not made. Its value stays in its field until the next.
    """

    def __init__(self, workspace: Workspace, editor: Editor, view: ArmView) -> None:
        self._workspace = workspace
        self._editor = editor
        self._view = view
        self.refusal = ""
        self._refused_keys: set[str] = set()
        self._shown: object = None
        self._lock = asyncio.Lock()
        self._advice = ""
        self._framed_poses: list[Array] = []  # The view is fitted again when this pose changes.
        self.controls = box("scroll grow")
        self.jog = box("scroll grow")

    def show(self, program: OpenProgram, q: Array | None) -> None:
        """Show a program's set-up. `q` is where a run has moved the arm to, if there is a run."""
        if self._shown != _setup_state(
            program
        ):  # Changed in the editor, on disk or in another tab.
            self._advice = ""
            self.refusal = ""
            self._build(program)
        if self._view.drawing:
            self._tip.text = tip_text(self._view.drawing, program.setup.start if q is None else q)

    def forget_refusal(self) -> None:
        """Have the next `show` put back the value of a field whose change was refused."""
        if self.refusal:
            self._shown = None

    def _build(self, program: OpenProgram) -> None:
        self._shown = _setup_state(program)
        self._refused_keys = set()
        setup = program.setup
        drawing = Drawing(setup.arm, obstacles=())  # Painting takes no heed of them.
        self._framed_poses = [setup.start]
        self._view.show(drawing, setup.start, setup.canvas, self._framed_poses)

        def change(changes: SetupChanges) -> None:
            background_tasks.create(self._change(program, changes))

        with self.controls.clear():
            self._origin_bar(program)
            setup_controls(setup, drawing.size, change)
        with self.jog.clear():
            self._arm_bar(program)
            ui.label(self._advice).classes("outdated-note")
            joint_sliders(drawing, setup.start, lambda q: change({"start": q.round(9).tolist()}))
            self._tip = ui.label().classes("figures")
            hint = f"The program starts at these joint values. {_WHERE_CHANGES_GO[program.origin]}"
            ui.label(hint).classes("soft")

    def _origin_bar(self, program: OpenProgram) -> None:
        """Say where the set-up comes from, with a menu that switches to another."""
        actions: dict[str, Callable[[], None]] = {}
        if program.origin is Origin.PROGRAM and program.exercise:
            actions["Put back the exercise's set-up"] = program.take_exercise_setup
        elif program.origin is Origin.PROGRAM:
            actions[f"Use {LAB_FILE}, and drop the program's own"] = program.drop_own_setup
        actions[f"Copy {LAB_FILE} into this program"] = program.take_lab_setup
        with box("bar"):
            ui.label(_WHERE_CHANGES_GO[program.origin]).classes("soft grow")
            with button("Switch", icon="swap_horiz"), ui.menu().props("auto-close"):
                for text, action in actions.items():
                    ui.item(text, on_click=functools.partial(self._rebuild_after, program, action))
            self._fit_button(program)

    def _arm_bar(self, program: OpenProgram) -> None:
        file = description_of(program.setup.arm).files[0].resolve()
        arm = file.stem
        if file.is_relative_to(self._workspace.folder):
            arm = file.relative_to(self._workspace.folder).as_posix()

        async def choose(name: str) -> None:
            changes = {"arm": program.arm_key(name), "start": None, "gun.direction": None}
            await self._rebuild_after(program, lambda: program.change(changes), _NEW_ARM_ADVICE)

        async def go_home() -> None:
            await self._rebuild_after(program, lambda: program.change({"start": None}))

        with box("bar"):
            choice = ui.select({arm: arm} | arm_choices(self._workspace), value=arm, label="Arm")
            choice.props(FIELD_PROPS).classes("grow").on_value_change(
                lambda event: choose(event.value)
            )
            button("Home", go_home, "home")
            self._fit_button(program)

    def _fit_button(self, program: OpenProgram) -> None:
        async def fit() -> None:
            state = _setup_state(program)
            fit_button.props("loading")
            try:
                found = await run.io_bound(fit_canvas, program.setup)
            except InputError as error:
                self.refusal = self._workspace.error_text(error)
                return
            finally:
                if not fit_button.is_deleted:  # The controls may have been built again meanwhile.
                    fit_button.props(remove="loading")
            if self.controls.is_deleted:  # The page has closed, and no longer follows the set-up.
                return
            if found and state == _setup_state(program):
                advice = "\n".join(f"Notice: {notice}." for notice in found.notices)
                await self._rebuild_after(program, lambda: program.change(found.changes), advice)

        fit_button = button("Fit the canvas to the arm", fit, "fit_screen")

    async def _change(self, program: OpenProgram, changes: SetupChanges) -> None:
        """Make a change that a field shows already, and leave the fields as they are."""
        async with self._lock:
            is_rebuild_due = bool(self._refused_keys) and self._refused_keys != set(changes)
            origin = program.origin
            await self._attempt(program, lambda: program.change(changes))
            self._refused_keys = set(changes) if self.refusal else set()
            if self._editor.name != program.name:
                return
            if is_rebuild_due or origin != program.origin:
                self._build(program)
                return
            self._shown = _setup_state(program)
            if self._view.drawing and "start" not in changes:
                setup = program.setup
                self._view.show(self._view.drawing, setup.start, setup.canvas, self._framed_poses)

    async def _rebuild_after(
        self, program: OpenProgram, action: Callable[[], None], advice: str = ""
    ) -> None:
        """Try an action, and build the controls again, with `advice` if it succeeded."""
        async with self._lock:
            await self._attempt(program, action)
            if self._editor.name == program.name:
                self._advice = "" if self.refusal else advice
                self._build(program)

    async def _attempt(self, program: OpenProgram, action: Callable[[], None]) -> None:
        """Run an action, and keep its error in `refusal`.

        The action may write to the program, so what has been typed is saved first.
        """
        try:
            with contextlib.suppress(PageClosedError):  # A change just before leaving counts too.
                await self._editor.save()
            action()
        except InputError as error:
            self.refusal = self._workspace.error_text(error)
        else:
            self.refusal = ""


def _setup_state(program: OpenProgram) -> object:
    """Return a value that changes whenever the controls must be built again."""
    return (program, program.origin, program.setup_version, program.exercise)
