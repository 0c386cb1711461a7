"""The 3D view of an arm."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from nicegui import ui

from armwright.app.components.drawing import Drawing
from armwright.lab.canvas import Canvas
from armwright.type_aliases import Array


class Spray(NamedTuple):
    """The cone of paint at the tool. `direction` is in the tool's frame."""

    height: float
    width: float
    length: float
    is_on: bool
    direction: Sequence[float]


class Marks(NamedTuple):
    """Where the parts are, and what has collided, all by name.

    A resting part has the pose of the tool that would hold it there. A part that is neither held
    nor resting is not drawn.
    """

    held: Sequence[str]
    resting: Mapping[str, Array]
    hit_links: Sequence[str]
    hit_parts: Sequence[str]
    hit_obstacles: Sequence[str]


class ArmView(ui.element, component="view.js", dependencies=["view_solids.js"]):
    """An arm in 3D, with the lab's canvas if there is one. `drawing` is the arm that it shows."""

    def __init__(self) -> None:
        super().__init__()
        self.drawing: Drawing | None = None
        self._last_sent: object = None
        self.classes("view")

    def show(
        self,
        drawing: Drawing,
        q: Array,
        canvas: Canvas | None = None,
        passing: Iterable[Array] = (),
    ) -> None:
        """Show an arm at `q`. The view is fitted to hold it at each pose in `passing` too."""
        self.drawing = drawing
        self._last_sent = None
        passed = []
        for pose in passing:
            passed += drawing.link_origins(pose).tolist()
        self.props.update(
            passed=passed,
            arm=drawing.scene,
            start=drawing.poses(q),
            canvas=_surface(canvas) if canvas else None,
        )
        self.update()

    def pose(self, q: Array, spray: Spray | None = None) -> None:
        """Move the arm to these joint values, and show the gun's spray if there is one."""
        if not self.drawing:
            return
        poses = self.drawing.poses(q)
        if (poses, spray) != self._last_sent:
            self._last_sent = (poses, spray)
            self.run_method("pose", poses, spray._asdict() if spray else None)

    def show_marks(self, marks: Marks) -> None:
        """Put the parts in their places, and highlight what has collided."""
        resting = [[name, pose.T.ravel().tolist()] for name, pose in marks.resting.items()]
        self.run_method("mark", marks._asdict() | {"resting": resting})

    def close_in(self) -> None:
        """Bring the camera near to where the highlighted solids meet."""
        self.run_method("closeIn")


def _surface(canvas: Canvas) -> list[list[float]]:
    """Return a grid of points on the canvas, top row first."""
    count = 2 if canvas.shape == "flat" else 25
    left, bottom = canvas.position
    width, height = canvas.size
    u = np.linspace(left, left + width, count)
    v = np.linspace(bottom + height, bottom, count)
    return canvas.point(u[None], v[:, None]).reshape(-1, 3).round(5).tolist()
