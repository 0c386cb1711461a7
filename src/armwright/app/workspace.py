"""The working folder. All work is kept in it as the files that the command line reads."""

from __future__ import annotations

import codecs
import contextlib
import io
import itertools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any  # noqa: TID251  (ruamel.yaml's documents have no types.)

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.representer import RoundTripRepresenter, SafeRepresenter

from armwright.app import file_kinds
from armwright.app.versions import MAX_FILE_SIZE, Versions
from armwright.errors import InputError, Place
from armwright.examples.catalog import example_files
from armwright.files.reading import MEGABYTE, is_file, read_bytes
from armwright.files.writing import write_output
from armwright.parsing.yaml_file import decode, parse_yaml
from armwright.type_aliases import Json

VERSION = 1
MAX_TEXT_SIZE = MEGABYTE
"""The size of the largest file that the app's editor opens or saves."""

_STATE_FILE = ".armwright.json"  # Which files each page has opened, and how the arm is driven.
_STORE_FOLDER = ".armwright"
_MAX_LISTED = 200
_MAX_REPORT_SIZE = 200 * MEGABYTE


class Workspace:
    """The working folder, through which the app reads and writes every file.

    A file is named by its path inside the folder.

    Attributes:
        folder: The folder's absolute path.
        versions: The earlier versions of its files.
        drive_settings: The Drive page's settings, as they were last stored.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.versions = Versions(
            lambda name: self.path(f"{_STORE_FOLDER}/{name}"), self._make_store
        )
        self._opened: dict[str, str] = {}
        self._listed: dict[str, list[str]] = {}
        self.drive_settings: dict[str, Json] = {}
        with contextlib.suppress(InputError, ValueError, LookupError, TypeError):
            state = json.loads(self.read(_STATE_FILE))
            self._opened = {page: str(name) for page, name in dict(state["opened"]).items()}
            self.drive_settings = dict(state["drive"])
            for page, names in dict(state["listed"]).items():
                self._listed[page] = [str(name) for name in names]

    def path(self, name: str) -> Path:
        """Return a file's absolute path, or raise `InputError` if it lies outside the folder."""
        with contextlib.suppress(OSError, ValueError, RuntimeError):
            path = (self.folder / name).resolve()
            if path.is_relative_to(self.folder):
                return path
        raise Place(name).error(
            "is outside the working folder", "Copy it in, or start the app there."
        )

    def store_path(self, name: str) -> Path:
        """Return a path in the hidden folder where the app keeps versions, runs and records."""
        self._make_store()
        return self.path(f"{_STORE_FOLDER}/{name}")

    def _make_store(self) -> None:
        """Create the hidden folder, with a `.gitignore` that leaves all of it out of git."""
        ignore = self.path(f"{_STORE_FOLDER}/.gitignore")
        with contextlib.suppress(InputError):  # The next write there reports the error.
            if not os.path.lexists(ignore):
                write_output(ignore, b"*\n", make_folder=True)

    def has(self, name: str) -> bool:
        """Return whether the folder has a file of this name."""
        with contextlib.suppress(InputError):
            return is_file(self.path(name))
        return False

    def stamp(self, name: str) -> tuple[int, ...] | None:
        """Return a value that changes when the file does, or None if there is no such file."""
        with contextlib.suppress(InputError, OSError):
            stats = self.path(name).stat()
            return stats.st_mtime_ns, stats.st_size, stats.st_ino
        return None

    def read(self, name: str) -> str:
        """Return a file's text, with LF line ends and no byte order mark."""
        text = decode(read_bytes(self.path(name), MAX_TEXT_SIZE), name)
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def read_bytes(self, name: str) -> bytes:
        return read_bytes(self.path(name), MAX_FILE_SIZE)

    def read_report(self, name: str) -> bytes:
        if not name.endswith(".html"):
            raise Place(name).error("is not a report", "Name one that ends in .html.")
        return read_bytes(self.path(name), _MAX_REPORT_SIZE)

    def write(self, name: str, text: str) -> None:
        """Replace a file's text. What it held becomes an earlier version, if one is due.

        A file with CRLF line ends or a byte order mark keeps them, though `read` hides both.
        """
        content = text.encode(errors="replace")
        with contextlib.suppress(InputError):  # The new text matters more than a copy of the old.
            old = self.read_bytes(name)
            content = _in_the_form_of(old, content)
            if old != content:
                self.versions.before_change(self.real_name(name), old, content)
        self._write_bytes(name, content)

    def replace(self, name: str, content: bytes) -> None:
        """Replace all of a file, but only once what it holds is safe as an earlier version."""
        self.keep_version(name)
        self._write_bytes(name, content)

    def keep_version(self, name: str) -> None:
        """Keep what a file holds now as an earlier version, or raise an `InputError`."""
        if self.has(name):
            self.versions.keep(self.real_name(name), self.read_bytes(name))

    def real_name(self, name: str) -> str:
        """Return a file's name with links resolved. Its versions are kept under that name."""
        return self.path(name).relative_to(self.folder).as_posix()

    def _write_bytes(self, name: str, content: bytes) -> None:
        path = self.path(name)
        with contextlib.suppress(OSError):  # Writing the file reports the error.
            path.parent.mkdir(parents=True, exist_ok=True)
        write_output(path, content)

    def free_name(self, stem: str, suffix: str) -> str:
        """Return the first numbered name that nothing has, not even a folder or a broken link."""
        names = numbered(stem, suffix)
        return next(name for name in names if not os.path.lexists(self.folder / name))

    def add(self, name: str, content: bytes) -> str:
        """Add a file and return its name, which is numbered if `name` has other content."""
        for candidate in numbered(*os.path.splitext(name)):  # noqa: PTH122
            path = self.path(candidate)
            if not path.exists():
                self._write_bytes(candidate, content)
            if _holds(path, content):
                break
        return candidate

    def add_example(self, name: str) -> str:
        """Copy in an example's files, and return the name of the main one.

        A file that is there already stays, with the work done on it.
        """
        for source in example_files(name):
            if not self.path(source.name).exists():
                write_output(self.path(source.name), source.read_bytes())
        return example_files(name)[0].name

    def files(self, kind: str) -> list[str]:
        """Return the names of the files that look like one of `file_kinds.KINDS`.

        A file that a page has opened stays on its list, whatever has been typed in it since.
        """
        names = {name for name in file_kinds.visible_files(self.folder) if self.is_kind(kind, name)}
        names.update(name for name in self._listed.get(kind, []) if self.has(name))
        return sorted(names)

    def is_kind(self, kind: str, name: str) -> bool:
        """Return whether a file looks like one of `file_kinds.KINDS`."""
        if not name.lower().endswith(file_kinds.SUFFIXES) or not self.has(name):
            return False
        return file_kinds.looks_like(kind, self.folder / name)

    def opened(self, page: str) -> str | None:
        """Return the name of the file that a page opened last, if it has opened one."""
        return self._opened.get(page)

    def remember(self, page: str, name: str) -> None:
        """Record that a page has opened a file, so that it opens it again after a restart."""
        if self._opened.get(page) != name:
            self._opened[page] = name
            others = [other for other in self._listed.get(page, []) if other != name]
            self._listed[page] = [*others, name][-_MAX_LISTED:]
            self._write_state()

    def remember_drive_settings(self, settings: dict[str, Json]) -> None:
        self.drive_settings = settings
        self._write_state()

    def _write_state(self) -> None:
        state = {
            "version": VERSION,
            "opened": self._opened,
            "drive": self.drive_settings,
            "listed": self._listed,
        }
        with contextlib.suppress(InputError):
            self._write_bytes(_STATE_FILE, json.dumps(state).encode())

    def load_yaml(self, name: str) -> Any:
        """Load a YAML file as a document that `save_yaml` writes back with its comments."""
        text = self.read(name)
        parse_yaml(text, name).mapping()
        reader = YAML()
        reader.preserve_quotes = True  # In a class's settings, "5" is text and 5 is a number.
        try:
            return reader.load(text) or {}
        except (YAMLError, ValueError) as error:
            raise Place(name).error(f"can't be edited here ({error})", "Edit it as text.") from None

    def save_yaml(self, name: str, document: Any) -> None:
        self.write(name, as_yaml(document))

    def error_text(self, error: Exception) -> str:
        """Return an error's message, with its paths relative to the working folder."""
        return str(error).replace(f"{self.folder}{os.sep}", "")


class _Representer(RoundTripRepresenter):
    """Writes None as `null`, which removes an inherited key. A key left blank is an error."""


_Representer.add_representer(type(None), SafeRepresenter.represent_none)


def as_yaml(document: Any) -> str:
    """Return the text of a document from `Workspace.load_yaml`, with its comments."""
    writer = YAML()
    writer.Representer = _Representer
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.width = 200
    writer.default_flow_style = None
    text = io.StringIO()
    writer.dump(document, text)
    return text.getvalue()


def numbered(stem: str, suffix: str = "") -> Iterator[str]:
    """Yield the names to try for something new: arm.yaml, arm-2.yaml, and so on."""
    yield stem + suffix
    yield from (f"{stem}-{n}{suffix}" for n in itertools.count(2))


def _in_the_form_of(old: bytes, content: bytes) -> bytes:
    """Give `content` the line ends and byte order mark of `old`. Mixed line ends become LF."""
    crlf_count = old.count(b"\r\n")
    if crlf_count > 0 and crlf_count == old.count(b"\n"):
        content = content.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    if old.startswith(codecs.BOM_UTF8):
        content = codecs.BOM_UTF8 + content.removeprefix(codecs.BOM_UTF8)
    return content


def _holds(path: Path, content: bytes) -> bool:
    return is_file(path) and path.stat().st_size == len(content) and path.read_bytes() == content
