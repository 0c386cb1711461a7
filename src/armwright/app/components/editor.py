"""A file of the working folder in an editor, which saves each change and follows the disk."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from pathlib import PurePosixPath

from nicegui import ui
from nicegui.elements import codemirror  # noqa: F401  It serves the library that editor.js uses.

from armwright.app.workspace import Workspace
from armwright.errors import InputError

_LANGUAGES = {".mc": "C", ".py": "Python"}
_SCRIPT_TIMEOUT = 30.0  # Seconds.
_POLL_PERIOD = 0.25  # Seconds between two checks of the file on disk.


class PageClosedError(InputError):
    """The page can't be asked for its text. The browser keeps what is unsaved."""


class _CodeMirror(ui.element, component="editor.js"):
    """The browser's half of an `Editor`."""


def editor_dialog() -> ui.dialog:
    """Create a dialog for an editor.

    The dialog fades in, since a growing animation may scroll the editor to its end.
    """
    return ui.dialog().props("transition-show=fade")


class Editor:
    """A text editor for one file at a time.

    The browser holds the text, and `app/autosave.py` says how it reaches the file.

    `run` is called when the user presses Ctrl-Enter.
    """

    def __init__(self, workspace: Workspace, run: Callable[[], object] | None = None) -> None:
        self._workspace = workspace
        self.name = ""
        self._code = _CodeMirror().classes("editor")
        self._code.props["opening"] = 0
        self._code.props["marks"] = {"count": 0, "messages": {}, "reveal": None}
        self._closed = asyncio.Event()
        self._code.client.on_disconnect(self._closed.set)
        self._code.client.on_connect(self._closed.clear)
        if run:
            self._code.on("run", lambda: run())
        ui.timer(_POLL_PERIOD, self._follow)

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
            PageClosedError: If that is because the page has closed.
        """
        name = self.name
        if not name:
            return
        argument = json.dumps(name)
        script = f"await drafts.deliver({argument}); return drafts.problemOf({argument});"
        if not self._workspace.has(name):
            script = f"getElement({self._code.id})?.writeAgain(); {script}"
        problem = await self._ask_page(script)
        if problem == "":
            return
        message = f"What you typed in {name} is not saved"
        if problem is None and self._closed.is_set():
            raise PageClosedError(message, "Open the page again.")
        raise InputError(message, problem or "Try again.")

    async def _ask_page(self, script: str) -> str | None:
        """Return a script's result, or None if the page closes first or does not answer."""
        if self._closed.is_set():
            return None
        answer = asyncio.create_task(self._run_script(script))
        closing = asyncio.create_task(self._closed.wait())
        try:
            await asyncio.wait([answer, closing], return_when=asyncio.FIRST_COMPLETED)
            return answer.result() if answer.done() else None
        finally:
            answer.cancel()
            closing.cancel()

    async def _run_script(self, script: str) -> str | None:
        try:
            return await self._code.client.run_javascript(script, timeout=_SCRIPT_TIMEOUT)
        except TimeoutError:
            return None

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
        """Pass the file's stamp to the browser, which reads the file again if it has changed."""
        stamp = str(self._workspace.stamp(self.name))
        if self.name and stamp != self._code.props.get("stamp"):
            self._code.props["stamp"] = stamp
