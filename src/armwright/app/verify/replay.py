"""The moves of a study's cases, played in 3D."""

from __future__ import annotations

import time

import numpy as np
from nicegui import run, ui

from armwright.app.components.drawing import Drawing
from armwright.app.components.view import ArmView
from armwright.app.components.widgets import FIELD_PROPS, box, labelled
from armwright.app.jobs import Replay

_FRAME_TIME = 0.04  # In seconds.
_LONGEST_STEP = 0.2  # In seconds. After a longer wait, the move goes on from where it was.
_FITTED_POSES = 20


class ReplayPanel:
    """A player for the move of each case. It draws nothing while it is hidden."""

    def __init__(self) -> None:
        self._replays: dict[str, Replay] = {}
        self._drawn: Replay | None = None
        self._last_frame = 0.0
        with box("stack grow replay") as self.box:
            self._note = ui.label().classes("replay-note")
            with box("stack grow") as self._player:
                with box("bar"):
                    self._case = ui.select([], label="Case").props(FIELD_PROPS).classes("case")
                    self._playing = ui.switch("Play", value=True).props("dense")
                    self._share = ui.slider(min=0, max=1, step=0.001, value=0)
                    labelled(self._share, "Time").props("dense").classes("grow")
                    self._clock = ui.label().classes("figures")
                self._view = ArmView()
        ui.timer(_FRAME_TIME, self._play)

    def show(self, replays: dict[str, Replay], *, is_current: bool) -> None:
        """Offer these replays, by case. The chosen case stays chosen if it is among them."""
        are_both_empty = not replays and not self._replays
        if replays is not self._replays and not are_both_empty:
            self._replays = replays
            case = self._case.value if self._case.value in replays else next(iter(replays), None)
            self._case.set_options(list(replays), value=case)
        self._player.visible = bool(replays)
        if not replays:
            self._note.text = "Run the study to replay its cases."
        elif not is_current:
            self._note.text = "This replay is out of date too."
        else:
            self._note.text = ""
        self._note.classes(replace="replay-note" if replays else "empty")

    async def _play(self) -> None:
        """Draw the next frame of the chosen case."""
        replay = self._replays.get(self._case.value)
        if not replay or not self.box.visible:
            return
        if replay is not self._drawn:
            drawing = await run.io_bound(Drawing, replay.arm)
            passing = replay.q[:: len(replay.q) // _FITTED_POSES + 1]
            self._view.show(drawing, replay.q[0], passing=passing)
            self._drawn = replay
        now = time.monotonic()
        elapsed = min(now - self._last_frame, _LONGEST_STEP)
        self._last_frame = now
        duration = replay.t[-1]
        if self._playing.value:
            self._share.value = (self._share.value + elapsed / (duration or 1)) % 1
        t = self._share.value * duration
        frame = min(int(np.searchsorted(replay.t, t)), len(replay.t) - 1)
        self._view.pose(replay.q[frame])
        self._clock.text = f"{replay.t[frame]:.2f} s"
