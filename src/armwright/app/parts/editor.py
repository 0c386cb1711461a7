"""A file of the working folder in an editor, which saves each change and follows the disk."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import PurePosixPath

from nicegui import ui
from nicegui.elements import codemirror  # noqa: F401  It serves the library that editor.js uses.

from armwright.app.workspace import Workspace
from armwright.parsing import InputError

_LANGUAGES = {".mc": "C", ".py": "Python"}
_PATIENCE = 30.0  # seconds


class _CodeMirror(ui.element, component="editor.js"):
    pass


def editor_dialog() -> ui.dialog:
    """A dialog that fades in. One that grows from nothing may scroll its editor to the end."""
    return ui.dialog().props("transition-show=fade")


class Editor:
    """The browser holds the text, and `app/saving.py` says how it reaches the file.

    `run` is called when the user presses Ctrl-Enter.
    """

    def __init__(self, space: Workspace, run: Callable[[], object] | None = None) -> None:
        self._space = space
        self.name = ""
        self._code = _CodeMirror().classes("editor")
        self._code.props["opening"] = 0
        self._code.props["marks"] = {"count": 0, "messages": {}, "reveal": None}
        if run:
            self._code.on("run", lambda: run())
        ui.timer(0.25, self._follow)

    def open(self, name: str) -> None:
        """Show a file, with no marks and nothing to undo."""
        self.name = name
        self._code.props["name"] = name
        self._code.props["language"] = _LANGUAGES.get(PurePosixPath(name).suffix.lower(), "YAML")
        self._code.props["opening"] += 1
        self.mark(None)
        self._follow()

    async def save(self) -> None:
        """Wait until the text on screen is in its file, which is written again if it is gone.

        Raises:
            InputError: If the text can't be saved.
        """
        name = self.name
        if not name:
            return
        argument = json.dumps(name)
        script = f"await drafts.deliver({argument}); return drafts.problemOf({argument});"
        if not self._space.has(name):
            script = f"getElement({self._code.id})?.writeAgain(); {script}"
        try:
            problem = await self._code.client.run_javascript(script, timeout=_PATIENCE)
        except TimeoutError:
            problem = None
        if problem != "":
            raise InputError(f"What you typed in {name} is not saved", problem or "Try again.")

    def mark(self, line: int | None, message: str = "") -> None:
        """Show a mistake on this line and scroll to it, or show none."""
        self._set_marks({line: message} if line else {}, reveal=line)

    def mark_all(self, messages: dict[int, str]) -> None:
        """Show the mistakes on these lines, without scrolling."""
        self._set_marks(messages, reveal=None)

    def _set_marks(self, messages: dict[int, str], reveal: int | None) -> None:
        marks = self._code.props["marks"]
        if messages or marks["messages"]:
            self._code.props["marks"] = {
                "count": marks["count"] + 1,
                "messages": {str(line): message for line, message in messages.items()},
                "reveal": reveal,
            }

    def _follow(self) -> None:
        stamp = str(self._space.stamp(self.name))
        if self.name and stamp != self._code.props.get("stamp"):
            self._code.props["stamp"] = stamp
