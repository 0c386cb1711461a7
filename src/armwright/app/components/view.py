"""An arm in 3D."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from nicegui import ui

from armwright.app.components.drawing import Drawing
from armwright.lab.canvas import Canvas
from armwright.type_aliases import Array


class ArmView(ui.element, component="view.js"):
    def __init__(self) -> None:
        super().__init__()
        self.drawing: Drawing | None = None
        self._last: object = None
        self.classes("view")

    def show(
        self,
        drawing: Drawing,
        q: Array,
        canvas: Canvas | None = None,
        passing: Iterable[Array] = (),
    ) -> None:
        """The view is fitted to hold the arm at the joint values in `passing` too."""
        self.drawing = drawing
        self._last = None
        self.props["passed"] = [
            place for each in passing for place in drawing.link_origins(each).tolist()
        ]
        self.props.update(
            arm=drawing.scene, start=drawing.poses(q), canvas=canvas and _surface(canvas)
        )
        self.update()

    def pose(self, q: Array, spray: tuple[object, ...] | None = None) -> None:
        """Move the arm to these joint values.

        `spray` is the cone's height, width and length, whether the gun is on, and optionally its
        direction in the tool's frame, which is otherwise (0, 0, -1).
        """
        if self.drawing and (state := (self.drawing.poses(q), spray)) != self._last:
            self._last = state
            self.run_method("pose", *state)


def _surface(canvas: Canvas) -> list[list[float]]:
    """A grid of points, top row first."""
    count = 2 if canvas.shape == "flat" else 25
    left, bottom = canvas.position
    width, height = canvas.size
    u = np.linspace(left, left + width, count)
    v = np.linspace(bottom + height, bottom, count)
    return canvas.point(u[None], v[:, None]).reshape(-1, 3).round(5).tolist()
