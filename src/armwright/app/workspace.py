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
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from armwright.app import file_kinds
from armwright.app.versions import MAX_FILE_SIZE, Versions
from armwright.errors import InputError, Place
from armwright.examples.catalog import example_files
from armwright.files.reading import MEGABYTE, is_file, read_bytes
from armwright.files.writing import write_output
from armwright.parsing.yaml_file import decode, parse_yaml

VERSION = 1
MAX_TEXT_SIZE = MEGABYTE
"""The size of the largest file that the app's editor opens or saves."""

_STATE_FILE = ".armwright.json"  # Which files each page has opened, and how the arm is driven.
_STORE_FOLDER = ".armwright"
_MAX_LISTED = 200


class Workspace:
    """A file is named by its path inside the folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.versions = Versions(
            lambda name: self.path(f"{_STORE_FOLDER}/{name}"), self._make_store
        )
        self._opened: dict[str, str] = {}
        self._listed: dict[str, list[str]] = {}
        self.drive_settings: dict[str, Any] = {}
        with contextlib.suppress(InputError, ValueError, LookupError, TypeError):
            state = json.loads(self.read(_STATE_FILE))
            self._opened = {page: str(name) for page, name in dict(state["opened"]).items()}
            self.drive_settings = dict(state["drive"])
            for page, names in dict(state["listed"]).items():
                self._listed[page] = [str(name) for name in names]

    def path(self, name: str) -> Path:
        with contextlib.suppress(OSError, ValueError, RuntimeError):
            if (path := (self.folder / name).resolve()).is_relative_to(self.folder):
                return path
        raise Place(name).error(
            "is outside the working folder", "Copy it in, or start the app there."
        )

    def store_path(self, name: str) -> Path:
        """A path in the hidden folder where the app keeps versions, runs and records."""
        self._make_store()
        return self.path(f"{_STORE_FOLDER}/{name}")

    def _make_store(self) -> None:
        ignore = self.path(f"{_STORE_FOLDER}/.gitignore")
        with contextlib.suppress(InputError):  # Whatever is written there next reports it.
            if not os.path.lexists(ignore):
                write_output(ignore, b"*\n", make_folder=True)

    def has(self, name: str) -> bool:
        with contextlib.suppress(InputError):
            return is_file(self.path(name))
        return False

    def stamp(self, name: str) -> tuple[int, ...] | None:
        """Changes when the file does."""
        with contextlib.suppress(InputError, OSError):
            stats = self.path(name).stat()
            return stats.st_mtime_ns, stats.st_size, stats.st_ino
        return None

    def read(self, name: str) -> str:
        text = decode(read_bytes(self.path(name), MAX_TEXT_SIZE), name)
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def read_bytes(self, name: str) -> bytes:
        return read_bytes(self.path(name), MAX_FILE_SIZE)

    def read_report(self, name: str) -> bytes:
        if not name.endswith(".html"):
            raise Place(name).error("is not a report", "Name one that ends in .html.")
        return read_bytes(self.path(name), 200 * MEGABYTE)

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
        """The one name under which a file's versions are kept, through whichever link it is met."""
        return self.path(name).relative_to(self.folder).as_posix()

    def _write_bytes(self, name: str, content: bytes) -> None:
        path = self.path(name)
        with contextlib.suppress(OSError):  # Writing the file reports it.
            path.parent.mkdir(parents=True, exist_ok=True)
        write_output(path, content)

    def free_name(self, stem: str, suffix: str) -> str:
        """The first numbered name that nothing has, not even a folder or a broken link."""
        names = numbered(stem, suffix)
        return next(name for name in names if not os.path.lexists(self.folder / name))

    def add(self, name: str, content: bytes) -> str:
        """Under a new name, if another file has this one. Gives the name."""
        for free in numbered(*os.path.splitext(name)):  # noqa: PTH122
            if not (path := self.path(free)).exists():
                self._write_bytes(free, content)
            if _holds(path, content):
                break
        return free

    def add_example(self, name: str) -> str:
        """A file that is there already stays, with the work done on it. Gives the main one."""
        for source in example_files(name):
            if not self.path(source.name).exists():
                write_output(self.path(source.name), source.read_bytes())
        return example_files(name)[0].name

    def files(self, kind: str) -> list[str]:
        """Those that look like an arm, a study, a teleop file or a program.

        A file that a page has opened stays on its list, whatever has been typed in it since.
        """
        names = {name for name in file_kinds.visible_files(self.folder) if self.is_kind(kind, name)}
        names.update(name for name in self._listed.get(kind, []) if self.has(name))
        return sorted(names)

    def is_kind(self, kind: str, name: str) -> bool:
        if not name.lower().endswith(file_kinds.SUFFIXES) or not self.has(name):
            return False
        return file_kinds.looks_like(kind, self.folder / name)

    def opened(self, page: str) -> str | None:
        return self._opened.get(page)

    def remember(self, page: str, name: str) -> None:
        if self._opened.get(page) != name:
            self._opened[page] = name
            others = [other for other in self._listed.get(page, []) if other != name]
            self._listed[page] = [*others, name][-_MAX_LISTED:]
            self._write_state()

    def remember_drive_settings(self, settings: dict[str, Any]) -> None:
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
        """A YAML file, to change and `save` with its comments kept."""
        text = self.read(name)
        parse_yaml(text, name).mapping()
        try:
            return YAML().load(text) or {}
        except (YAMLError, ValueError) as error:
            raise Place(name).error(f"can't be edited here ({error})", "Edit it as text.") from None

    def save_yaml(self, name: str, document: Any) -> None:
        self.write(name, as_yaml(document))

    def told(self, error: Exception) -> str:
        return str(error).replace(f"{self.folder}{os.sep}", "")


def as_yaml(document: Any) -> str:
    """The text of a document from `Workspace.load`, with its comments."""
    writer = YAML()
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.width = 200
    writer.default_flow_style = None
    text = io.StringIO()
    writer.dump(document, text)
    return text.getvalue()


def numbered(stem: str, suffix: str = "") -> Iterator[str]:
    """The names to try for something new: arm.yaml, arm-2.yaml, and so on."""
    yield stem + suffix
    yield from (f"{stem}-{n}{suffix}" for n in itertools.count(2))


def _in_the_form_of(old: bytes, content: bytes) -> bytes:
    """`content` with the line ends and the byte order mark of `old`. Mixed line ends become LF."""
    if 0 < old.count(b"\r\n") == old.count(b"\n"):
        content = content.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    if old.startswith(codecs.BOM_UTF8):
        content = codecs.BOM_UTF8 + content.removeprefix(codecs.BOM_UTF8)
    return content


def _holds(path: Path, content: bytes) -> bool:
    return is_file(path) and path.stat().st_size == len(content) and path.read_bytes() == content
