"""Saving a DH table's changes, and undoing them."""

from __future__ import annotations

import difflib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from armwright.app.arm.dh_table import DHTable, is_table
from armwright.app.workspace import Workspace, as_yaml
from armwright.errors import InputError, Place

MAX_UNDO_STEPS = 200


@dataclass
class _Step:
    """One step of Undo: the name of a change, and the file's bytes before and after it."""

    what: str
    before: bytes
    after: bytes


class TableFile:
    """One tab's changes to one arm file.

    Each change is made to the file as it is at that moment, so a change from elsewhere stays.

    Example:
        file = TableFile(workspace, "my-arm.yaml")
        file.change("the removal of 'elbow'", lambda table: table.remove(1))
        file.undo()  # The file has its old bytes again.
    """

    def __init__(self, workspace: Workspace, name: str) -> None:
        self.name = name
        self._workspace = workspace
        self._done: deque[_Step] = deque(maxlen=MAX_UNDO_STEPS)
        self._undone: deque[_Step] = deque()
        self._is_step_open = False

    @property
    def can_undo(self) -> bool:
        return bool(self._done)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def read(self) -> DHTable | None:
        """Return the table as it is on disk, or None if the file is not a DH table."""
        document = self._workspace.load_yaml(self.name)
        return DHTable(document) if is_table(document) else None

    def change(self, what: str, edit: Callable[[DHTable], None]) -> DHTable:
        """Change the table and save it. A change that drops data keeps an earlier version first.

        Args:
            what: Names the change, to follow "Undid". Until `end_step`, changes of one name are
                undone together, as the keys that are typed into one cell should be.
            edit: Makes the change.
        """
        before = self._content()
        old_text = self._workspace.read(self.name)
        table = self.read()
        if table is None:
            raise Place(self.name).error("is no longer a DH table", "Edit it as text.")
        count = len(table.names)
        edit(table)
        if table.dropped or len(table.names) < count:
            self.keep_version()
        self._workspace.write(self.name, _with_comments_of(old_text, as_yaml(table.document)))
        self._record(_Step(what, before, self._content()))
        return table

    def end_step(self) -> None:
        """Make the next change start a new step of Undo."""
        self._is_step_open = False

    def keep_version(self) -> None:
        self._workspace.keep_version(self.name)

    def undo(self) -> str:
        """Put back the bytes from before the last change, and return that change's name."""
        step = self._done[-1]
        self._replace(step.after, step.before, f"Undoing {step.what}")
        self._undone.append(self._done.pop())
        return step.what

    def redo(self) -> str:
        """Make the last change that was undone again, and return its name."""
        step = self._undone[-1]
        self._replace(step.before, step.after, f"Redoing {step.what}")
        self._done.append(self._undone.pop())
        return step.what

    def _record(self, step: _Step) -> None:
        """Add a change to the steps of Undo, or merge it into the last step if that is open."""
        if step.before == step.after:
            return
        last = self._done[-1] if self._done else None
        if last and self._is_step_open and last.what == step.what and last.after == step.before:
            last.after = step.after
        else:
            self._done.append(step)
        self._undone.clear()
        self._is_step_open = True

    def _replace(self, expected: bytes, content: bytes, doing: str) -> None:
        """Give the file this content, but only if it still holds the `expected` bytes."""
        if self._content() != expected:
            raise InputError(
                f"{doing} would overwrite a later change to {self.name}, made outside this table",
                "To go back all the same, choose File, then Earlier versions.",
            )
        self._workspace.replace(self.name, content)
        self.end_step()

    def _content(self) -> bytes:
        return self._workspace.read_bytes(self.name)


def _with_comments_of(old_text: str, new_text: str) -> str:
    """Restore the comment lines that were removed with a deleted key or row.

    ruamel.yaml attaches such a line to the value above, though it usually describes the one below.
    """
    old = old_text.splitlines()
    new = new_text.splitlines()
    kept = {line.strip() for line in new}
    lines = []
    for _, old_start, old_end, start, end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        lines += new[start:end]
        for line in old[old_start:old_end]:
            if line.lstrip().startswith("#") and line.strip() not in kept:
                lines.append(line)
    return "\n".join(lines) + "\n"
