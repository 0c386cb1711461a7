"""Enter an arm as a DH table, or open a description, and move it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from nicegui import run, ui

from armwright.app.arm.table import NEW_ARM, Table
from armwright.app.parts.sliders import joint_sliders, tip_text
from armwright.app.parts.view import Drawing, View
from armwright.app.parts.widgets import FIELD, box, button, labelled, showing_errors
from armwright.app.workspace import Workspace
from armwright.compiler import Array
from armwright.description import bundled_arms
from armwright.mechanics import load_arm
from armwright.parsing import MEGABYTE
from armwright.runtime.limits import amount

_COLUMNS = {
    "name": "Name",
    "type": "Type",
    "theta": "θ (°)",
    "d": "d",
    "a": "a",
    "alpha": "α (°)",
    "range": "Range: from, to",
    "max_acceleration": "Acceleration",
    "reversed": "Reversed",
    "joint": "Linked to",
    "ratio": "Ratio",
    "home": "Home",
}


def arm_choices(space: Workspace) -> dict[str, str]:
    return {name: name for name in space.files("arm")} | {
        name: f"{name} (bundled)" for name in bundled_arms()
    }


class ArmPage:
    def __init__(self, space: Workspace) -> None:
        self._space, self._loads = space, 0
        choices = arm_choices(space)
        name = space.opened("arm")
        if name is None or not (name in choices or space.has(name)):
            name = space.add("my-arm.yaml", NEW_ARM.encode())
        with box("card stage"):
            self._view = View()
        with box("card side"):
            with box("bar"):
                self._choice = ui.select(
                    {name: name} | choices, value=name, label="Arm", on_change=self._open
                )
                self._choice.props(FIELD).classes("grow")
            with box("bar"):
                button("New arm", lambda: self._choose(self._fresh()), "add")
                upload = ui.upload(
                    multiple=True,
                    auto_upload=True,
                    max_file_size=200 * MEGABYTE,
                    on_multi_upload=self._take,
                )
                upload.classes("hidden")
                picker = button("Open URDF or MJCF…", icon="folder_open")
                picker.on(
                    "click", js_handler=f"() => getElement({upload.id}).$refs.qRef.pickFiles()"
                )
                picker.tooltip("Choose its meshes too. They are copied into the working folder.")
            self._sliders = box("scroll grow")
            with box("bar"):
                self._tip = ui.label().classes("figures grow")
                button("Home", self._home, "home")
        with box("card sheet"):
            self._problem = ui.label().classes("problem")
            self._table = box("scroll")
        ui.timer(0, self._open, once=True)

    def _fresh(self) -> str:
        names = ("my-arm.yaml", *(f"my-arm-{n}.yaml" for n in range(2, 1000)))
        return self._space.add(
            next(name for name in names if not self._space.has(name)), NEW_ARM.encode()
        )

    def _choose(self, name: str) -> None:
        self._choice.set_options({name: name} | arm_choices(self._space), value=name)

    async def _take(self, event: Any) -> None:
        event.sender.reset()
        with showing_errors(self._space, self._problem):
            names = [
                self._space.add(Path(file.name).name, await file.read()) for file in event.files
            ]
            if arms := [name for name in names if name in self._space.files("arm")]:
                self._choose(arms[0])
                await self._open()
            else:
                self._problem.text = (
                    "None of these is an arm. Choose a URDF, a xacro, an MJCF or an arm file."
                )

    async def _open(self) -> None:
        name, table = self._choice.value, None
        self._space.remember("arm", name)
        self._table.clear()
        with showing_errors(self._space, self._problem):
            if (
                name.lower().endswith((".yaml", ".yml"))
                and (table := Table(self._space, name)).is_editable
            ):
                self._fill(table)
        if await self._load() and not (table and table.is_editable):
            self._describe()

    async def _load(self) -> bool:
        """The last sound arm stays in view while the table has a mistake."""
        name, self._loads = self._choice.value, self._loads + 1
        number = self._loads
        with showing_errors(self._space, self._problem):
            source = name if name in bundled_arms() else self._space.path(name)
            drawing = await run.io_bound(lambda: Drawing(load_arm(source)))
            if drawing and number == self._loads:
                self._view.show(drawing, drawing.home)
                self._home()
                return True
        return False

    def _home(self) -> None:
        if drawing := self._view.drawing:
            with self._sliders.clear():
                joint_sliders(drawing, drawing.home, self._move)
            self._move(drawing.home)

    def _move(self, q: Array) -> None:
        self._view.pose(q)
        self._tip.text = tip_text(self._view.drawing, q) if self._view.drawing else ""

    def _fill(self, table: Table) -> None:
        async def apply(action: Any, *arguments: Any, redraw: bool = True) -> None:
            with showing_errors(self._space, self._problem):
                action(*arguments)
            if redraw:
                self._fill(table)
            if not self._problem.text:
                await self._load()

        def convention(event: Any) -> None:
            table.document["convention"] = event.value
            table.save()

        with self._table.clear():
            with box("dh"):
                for title in (*_COLUMNS.values(), ""):
                    ui.label(title).classes("head")
                for i in range(len(table.rows)):
                    for key in _COLUMNS:
                        labelled(self._cell(table, i, key), f"{key} {i + 1}").on_value_change(
                            lambda e, i=i, key=key: apply(
                                table.change, i, key, e.value, redraw=key == "type"
                            )
                        )
                    remove = ui.button(icon="close", on_click=lambda i=i: apply(table.remove, i))
                    labelled(remove, f"Remove joint {i + 1}").props(
                        "flat dense round size=sm color=grey"
                    )
            with box("bar"):
                button("Add joint", lambda: apply(table.add), "add")
                kinds = {"standard": "Standard DH", "modified": "Modified DH"}
                chosen = str(table.document["convention"]).lower()
                toggle = ui.toggle(
                    kinds,
                    value=chosen if chosen in kinds else None,
                    on_change=lambda e: apply(convention, e, redraw=False),
                )
                toggle.props("dense no-caps unelevated")
                ui.label(
                    "Lengths are in any one unit. A revolute joint's range, acceleration and "
                    "home are in degrees."
                ).classes("soft")

    def _cell(self, table: Table, i: int, key: str) -> Any:
        if key == "type":
            kind = "prismatic" if table.cell(i, key).lower() == "prismatic" else "revolute"
            return ui.select({"revolute": "revolute", "prismatic": "slider"}, value=kind).props(
                FIELD
            )
        if key == "reversed":
            return ui.checkbox(value=table.cell(i, key).lower() in ("true", "yes", "on")).props(
                "dense"
            )
        hint = (
            "none"
            if key in ("range", "max_acceleration", "joint")
            else "1"
            if key == "ratio"
            else "0"
        )
        return ui.input(
            value=table.name_of(i) if key == "name" else table.cell(i, key), placeholder=hint
        ).props(f"{FIELD} debounce=300")

    def _describe(self) -> None:
        arm = self._view.drawing.arm  # type: ignore[union-attr]
        with self._table.clear():
            with box("facts"):
                for title in (
                    "Joint",
                    "Type",
                    "Range",
                    "Velocity",
                    "Acceleration",
                    "Torque or force",
                ):
                    ui.label(title).classes("head")
                for j, name in enumerate(arm.joint_names):
                    texts = [" to ".join(amount(arm, j, end) for end in arm.range[j])]
                    texts += [
                        f"{amount(arm, j, arm.max_velocity[j])}/s",
                        f"{amount(arm, j, arm.max_acceleration[j])}/s²",
                    ]
                    kind = arm.joint_types[j]
                    texts.append(f"{arm.max_torque[j]:g} {'N m' if kind == 'revolute' else 'N'}")
                    for text in (name, kind, *("-" if "inf" in x else x for x in texts)):
                        ui.label(text)
            for warning in arm.warnings:
                ui.label(f"Warning: {self._space.told(ValueError(warning))}.").classes("soft")
