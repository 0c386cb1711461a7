"""The runs of a study's cases, played in 3D."""

from __future__ import annotations

import time

import numpy as np
from nicegui import run, ui

from armwright.app.components.drawing import Drawing
from armwright.app.components.view import ArmView, Marks
from armwright.app.components.widgets import FIELD_PROPS, box, button, labelled
from armwright.app.replay import Replay
from armwright.errors import quoted

_FRAME_TIME = 0.04  # In seconds.
_LONGEST_STEP = 0.2  # In seconds. After a longer wait, the move goes on from where it was.
_FITTED_POSES = 50
_RESTING_PARTS = "A part is faint while it is not held, and nothing is checked against it then."


class ReplayPanel:
    """A player for the run of each case. It draws nothing while it is hidden."""

    def __init__(self) -> None:
        self._replays: dict[str, Replay] = {}
        self._drawn: Replay | None = None
        self._marked: tuple[int, int] | None = None
        """How many steps had begun, and how many collisions had happened, at the last frame."""
        self._wants_a_close_up = False
        self._last_frame = 0.0
        with box("stack grow replay") as self.box:
            self._note = ui.label().classes("replay-note")
            with box("stack grow") as self._player:
                with box("bar"):
                    self._case = ui.select([], label="Case").props(FIELD_PROPS).classes("case")
                    self._playing = ui.switch("Play", value=True).props("dense")
                    self._share = ui.slider(min=0, max=1, step=0.0001, value=0)
                    labelled(self._share, "Time").props("dense").classes("grow")
                    self._clock = ui.label().classes("figures")
                    self._force = ui.label().classes("figures replay-force")
                    self._force.visible = False
                with box("bar replay-collision") as self._collision_bar:
                    self._collision = ui.label().classes("grow")
                    button("Go to the collision", self._go_to_the_collision, "my_location")
                self._collision_bar.visible = False
                self._step = ui.label().classes("replay-step")
                self._view = ArmView()
                self._about = ui.label().classes("soft replay-about")
        ui.timer(_FRAME_TIME, self._play)

    def show(self, replays: dict[str, Replay], *, is_current: bool) -> None:
        """Offer these replays, by case, and choose the first. Another that was chosen stays so."""
        are_both_empty = not replays and not self._replays
        if replays is not self._replays and not are_both_empty:
            case = self._case.value
            if case not in replays or case == next(iter(self._replays), None):
                case = next(iter(replays), None)
            self._replays = replays
            self._case.set_options(list(replays), value=case)
        self._player.visible = bool(replays)
        if not replays:
            self._note.text = "Run the study to replay its cases."
        elif not is_current:
            self._note.text = "This replay is out of date too."
        else:
            self._note.text = ""
        self._note.classes(replace="replay-note" if replays else "empty")

    def _go_to_the_collision(self) -> None:
        if self._drawn and self._drawn.collisions:
            self._playing.value = False
            self._wants_a_close_up = True
            self._share.value = self._drawn.collisions[0].time / (float(self._drawn.t[-1]) or 1)

    async def _play(self) -> None:
        """Draw the next frame of the chosen case."""
        replay = self._replays.get(self._case.value)
        if not replay or not self.box.visible:
            return
        if replay is not self._drawn:
            drawing = await run.io_bound(Drawing, replay.arm, replay.obstacles, replay.parts)
            self._open(replay, drawing)
        now = time.monotonic()
        elapsed = min(now - self._last_frame, _LONGEST_STEP)
        self._last_frame = now
        duration = float(replay.t[-1])
        if self._playing.value:
            self._share.value = (self._share.value + elapsed / (duration or 1)) % 1
        t = self._share.value * duration
        closes_in = self._wants_a_close_up
        self._wants_a_close_up = False
        self._view.pose(replay.q_at(t))
        self._clock.text = f"{t:.2f} s"
        self._force.text = force_text(replay, t)
        marked = (replay.steps_begun(t), len(replay.collisions_by(t)))
        if marked != self._marked:
            self._marked = marked
            self._step.text = step_text(replay, t)
            if marks := await run.io_bound(marks_at, replay, t):  # A job may have 200 parts.
                self._view.show_marks(marks)
        if closes_in:
            self._view.close_in()

    def _open(self, replay: Replay, drawing: Drawing) -> None:
        passing = replay.q[:: len(replay.q) // _FITTED_POSES + 1]
        self._view.show(drawing, replay.q_at(self._share.value * replay.t[-1]), passing=passing)
        self._collision.text = "\n".join(collision.text for collision in replay.collisions)
        self._collision_bar.visible = bool(replay.collisions)
        self._about.text = " ".join([*replay.notes, _RESTING_PARTS if replay.parts else ""]).strip()
        self._force.visible = replay.contact_force is not None
        self._drawn = replay
        self._marked = None


def marks_at(replay: Replay, t: float) -> Marks:
    """Return where the parts are at a time, and what has collided by then."""
    step = replay.step_at(t)
    collisions = replay.collisions_by(t)
    return Marks(
        held=step.held if step else (),
        resting=replay.resting_poses(t),
        hit_links=[name for collision in collisions for name in collision.links],
        hit_parts=[name for collision in collisions for name in collision.parts],
        hit_obstacles=[name for collision in collisions for name in collision.obstacles],
    )


def force_text(replay: Replay, t: float) -> str:
    """Return the contact force at a time, or "" if the run has no surface."""
    if replay.contact_force is None:
        return ""
    return f"contact {np.interp(t, replay.t, replay.contact_force):.1f} N"


def step_text(replay: Replay, t: float) -> str:
    """Return the name of the step at a time, with its cycle and its parts, or "" for a move."""
    step = replay.step_at(t)
    if step is None:
        return ""
    phrases = [step.name]
    if replay.steps[-1].cycle > 1:
        phrases.append(f"cycle {step.cycle}")
    if step.held:
        phrases.append(f"holding {', '.join(map(quoted, step.held))}")
    return " · ".join(phrases)
