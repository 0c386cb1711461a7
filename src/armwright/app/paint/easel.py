"""The lab's set-up and its running program. They outlive a page, so a reload loses neither."""

from __future__ import annotations

import math
import time
from typing import Any

import numpy as np

from armwright.app.workspace import Workspace
from armwright.lab import LabSetup, load_setup
from armwright.lab.painting import png_of
from armwright.lab.session import Session
from armwright.mechanics import description_of
from armwright.parsing import InputError

SETUP = "lab.yaml"
_AHEAD = 3000  # Ticks, flat out.


class Easel:
    """`speed` is in simulated seconds a second."""

    def __init__(self, space: Workspace) -> None:
        self._space, self.setup = space, load_setup()
        self.session: Session | None = None
        self.program, self.speed, self.is_paused = "", 10.0, False
        self.source: object = None  # Changes with the set-up's text, and with its arm's files.
        self._allowed, self._then = 0.0, 0.0

    @property
    def is_running(self) -> bool:
        return self.session is not None and self.session.ending is None

    @property
    def version(self) -> str:
        """Changes whenever the canvas may have."""
        session = self.session
        return (
            f"{id(session)}-{session.sprayer.sprayed}-{session.ticks}"
            if session
            else str(self.setup.canvas.pixels)
        )

    def load(self) -> LabSetup:
        """From the folder's file. Another set-up than before takes a clean canvas."""
        text, setup = self._text(), load_setup(self._space.path(SETUP))
        stamps = [self._space.stamp(str(file)) for file in description_of(setup.arm).files]
        if (source := (text, stamps)) != self.source:
            self.reset()
        self.setup, self.source = setup, source
        return setup

    def change(self, changes: dict[str, Any]) -> LabSetup:
        """By dotted key. None removes one. A change that would spoil a sound file is not kept."""
        before, document = self._text(), self._space.load(SETUP)
        for key, value in changes.items():
            *sections, name = key.split(".")
            target = document.setdefault(sections[0], {}) if sections else document
            target[name] = value
            if value is None:
                del target[name]
        self._space.save(SETUP, document)
        try:
            return self.load()
        except InputError:
            self._space.write(SETUP, before)
            try:
                self.load()
            except InputError:  # It was spoilt already, and this may be a step in mending it.
                self._space.save(SETUP, document)
            raise

    def _text(self) -> str:
        if not self._space.has(SETUP):
            self._space.write(SETUP, "version: 1\n")
        return self._space.read(SETUP)

    def start(self, program: str, *, paused: bool = False) -> None:
        self.reset()
        self.session = Session(self._space.read(program), self._space.path(program), self.load())
        self.program, self.is_paused, self._allowed, self._then = (
            program,
            paused,
            0.0,
            time.monotonic(),
        )

    def advance(self) -> None:
        now, session = time.monotonic(), self.session
        elapsed, self._then = min(now - self._then, 0.2), now
        if session and self.is_running and not self.is_paused:
            more = self.speed * elapsed / session.setup.tick
            self._allowed = min(self._allowed + more, session.ticks + min(_AHEAD, 5 * more + 1))
            session.allow(math.floor(self._allowed))

    def pause(self) -> None:
        if self.session:
            self.is_paused, self._allowed = True, self.session.ticks
            self.session.allow(self._allowed)

    def step(self) -> None:
        if self.session:
            self._allowed = max(self.session.ticks, self._allowed * self.is_paused) + 1
            self.is_paused = True
            self.session.allow(self._allowed)

    def stop(self) -> None:
        if self.session:
            self.session.stop()

    def reset(self) -> None:
        self.stop()
        self.session = None

    def png(self) -> bytes:
        session = self.session
        return png_of(session.levels() if session else np.zeros(self.setup.canvas.pixels[::-1]))
