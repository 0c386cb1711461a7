"""How the text in a page's editor reaches its file.

The browser sends the whole text, with the file's name and the revision that it was typed over. So a
request can be late, repeated or lost, and the next one still puts the right text in the right file.
`components/drafts.js` is the other half.
"""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import PurePosixPath

from fastapi.responses import JSONResponse
from nicegui import app

from armwright.app.workspace import MAX_TEXT_SIZE, Workspace
from armwright.errors import InputError, Place
from armwright.files.reading import MEGABYTE

_MAX_NOTICES = 50
_NOT_CACHED = {"Cache-Control": "no-store"}


@dataclass(frozen=True)
class Draft:
    """The text of a file in an editor, as the browser sends it to be saved.

    Attributes:
        folder: The working folder of the page in which it was typed.
        name: The file's name in that folder.
        text: The whole text.
        base: The revision that the editor last saw on disk.
        writer: An identifier for one opening of the file in one editor.
        sequence: How many changes that writer has made.
        is_open: False if a page left the draft behind, and another page delivers it.
    """

    folder: str
    name: str
    text: str
    base: str
    writer: str
    sequence: int
    is_open: bool


@dataclass(frozen=True)
class _Receipt:
    """The last draft that was saved for a writer, and the revision that it left on disk."""

    sequence: int
    revision: str


class DraftSaver:
    """Saves drafts. If the file has changed elsewhere, both versions are kept.

    Attributes:
        notices: Sentences that name the files made for that, until the user dismisses them.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._receipts: dict[str, _Receipt] = {}
        self.notices: tuple[str, ...] = ()

    def save(self, draft: Draft) -> str:
        """Save a draft, and return the revision on which its writer's next one is based."""
        self.check_folder(draft.folder, draft.name)
        receipt = self._receipts.get(draft.writer, _Receipt(0, draft.base))
        # The draft is a duplicate, or a later one arrived first.
        if draft.sequence <= receipt.sequence:
            return receipt.revision
        content = draft.text.encode(errors="replace")
        if len(content) > MAX_TEXT_SIZE:
            raise Place(draft.name).error(
                f"would be larger than the limit of {MAX_TEXT_SIZE // MEGABYTE} MB", "Shorten it."
            )
        revision = revision_of(draft.text)
        if not self._has_changed_elsewhere(draft.name, {draft.base, receipt.revision, revision}):
            self._workspace.write(draft.name, draft.text)
        elif draft.is_open:
            other = self._save_beside(draft.name, self._workspace.read_bytes(draft.name))
            self._add_notice(f"{draft.name} had changed elsewhere. That version is now {other}.")
            self._workspace.write(draft.name, draft.text)
        else:  # The draft's page is closed, and the file may be far newer.
            other = self._save_beside(draft.name, content)
            self._add_notice(
                f"{draft.name} changed before what you typed in it could be saved. "
                f"Your text is now {other}."
            )
            revision = receipt.revision
        self._receipts[draft.writer] = _Receipt(draft.sequence, revision)
        return revision

    def dismiss_notices(self) -> None:
        self.notices = ()

    def check_folder(self, folder: str, name: str) -> None:
        """Refuse a page that is left over from an app in another folder, at the same address."""
        if folder != str(self._workspace.folder):
            raise Place(name).error(f"belongs to the folder {folder}", "Start the app there.")

    def _has_changed_elsewhere(self, name: str, known: set[str]) -> bool:
        """Return whether a file exists and has none of the `known` revisions."""
        if not self._workspace.has(name):
            return False
        try:
            return revision_of(self._workspace.read(name)) not in known
        except InputError:  # The file is unreadable, so no editor of the app wrote it.
            return True

    def _save_beside(self, name: str, content: bytes) -> str:
        """Save content as `STEM-other` beside a file, and return the new file's name."""
        path = PurePosixPath(name)
        return self._workspace.add(path.with_stem(f"{path.stem}-other").as_posix(), content)

    def _add_notice(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices = (*self.notices, notice)[-_MAX_NOTICES:]


def revision_of(text: str) -> str:
    """Return a text's checksum, as the editor gets it when the file is read again."""
    return hashlib.sha256(text.removeprefix("\ufeff").encode(errors="replace")).hexdigest()


def add_saving_routes(workspace: Workspace, saver: DraftSaver) -> None:
    """Serve `/text`, from which the editors read their files and to which they save.

    The handlers run in the event loop, so that no page writes between a check and a save.
    """

    def refusal(error: InputError, status: int) -> JSONResponse:
        return JSONResponse({"problem": workspace.error_text(error)}, status, _NOT_CACHED)

    @app.get("/text")
    async def read(folder: str, name: str) -> JSONResponse:
        try:
            saver.check_folder(folder, name)
            text = workspace.read(name)
        except InputError as error:
            return refusal(error, 409 if workspace.has(name) else 404)
        return JSONResponse({"text": text, "revision": revision_of(text)}, headers=_NOT_CACHED)

    @app.post("/text")
    async def save(draft: Draft) -> JSONResponse:
        try:
            return JSONResponse({"revision": saver.save(draft)})
        except InputError as error:
            return refusal(error, 409)
