"""Receiving the files, folders and zips that a user opens, within size limits."""

from __future__ import annotations

import io
import lzma
import re
import shutil
import stat
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from armwright.errors import InputError, Place, quoted
from armwright.files.reading import MEGABYTE

MAX_FILES = 5000
MAX_BYTES = 500 * MEGABYTE
MAX_FOLDER_DEPTH = 20
IGNORED_PATHS = r"(^|/)(\.|__MACOSX/|Thumbs\.db$)|\.pyc?$"
"""Hidden files and folders, and Python files, which the app would list as painting programs."""
TOO_LARGE = (
    f"That is more than the limit of {MAX_FILES} files or {MAX_BYTES // MEGABYTE} MB, unpacked",
    "Open the arm's own package alone, or copy the files into the working folder yourself.",
)
_BROKEN_ZIP = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    NotImplementedError,  # An unknown method of compression.
    RuntimeError,  # A password.
    OSError,
    ValueError,
)


class Upload:
    """The files that a user chose at one time, unpacked into a scratch folder.

    Args:
        folder: An empty folder, which the caller removes afterwards.
        files: Each file's path as the browser gives it, and its content. A zip that was chosen
            itself is unpacked. One that lies in a chosen folder is not.

    Attributes:
        paths: The files that were kept, relative to `folder`.
        zip_name: The name of the first zip, without its ending, if there was one.

    Raises:
        InputError: If there is too much, a zip is broken, or a path leads out of its folder.
    """

    def __init__(self, folder: Path, files: Sequence[tuple[str, IO[bytes]]]) -> None:
        self.folder = folder
        self.paths: list[PurePosixPath] = []
        self.zip_name = ""
        self._count = 0
        self._size = 0
        for name, content in files:
            if name.lower().endswith(".zip") and "/" not in name:
                self.zip_name = self.zip_name or PurePosixPath(name).stem
                self._unpack(name, content)
            elif path := _safe_path(name):
                size = content.seek(0, io.SEEK_END)
                self._count_against_limits(1, size)
                content.seek(0)
                self._copy_in(path, content)

    def _unpack(self, name: str, content: IO[bytes]) -> None:
        try:
            with zipfile.ZipFile(content) as archive:
                members = []
                for member in filter(_is_plain_file, archive.infolist()):
                    if path := _safe_path(member.filename):
                        members.append((path, member))
                # zipfile reads no more of a member than its declared size.
                self._count_against_limits(
                    len(members), sum(member.file_size for _, member in members)
                )
                for path, member in members:
                    with archive.open(member) as source:
                        self._copy_in(path, source)
        except InputError:
            raise
        except _BROKEN_ZIP as error:
            raise Place(name).error(
                f"can't be unpacked ({error})", "Unpack it yourself, and open the folder."
            ) from None

    def _count_against_limits(self, count: int, size: int) -> None:
        self._count += count
        self._size += size
        if self._count > MAX_FILES or self._size > MAX_BYTES:
            raise InputError(*TOO_LARGE)

    def _copy_in(self, path: PurePosixPath, source: IO[bytes]) -> None:
        target = self.folder / path
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("xb") as file:
                shutil.copyfileobj(source, file)
        except FileExistsError:
            raise Place(str(path)).error("is there twice", "Open only one of the two.") from None
        except OSError as error:
            raise Place(str(path)).error(
                f"can't be copied in ({error.strerror or error})", "Check its name, or make room."
            ) from None
        self.paths.append(path)


def _is_plain_file(member: zipfile.ZipInfo) -> bool:
    is_folder = member.filename.endswith(("/", "\\"))
    unix_mode = member.external_attr >> 16
    return not is_folder and not stat.S_ISLNK(unix_mode)


def _safe_path(name: str) -> PurePosixPath | None:
    """Return a path that stays inside its folder on every system, or None to ignore the file."""
    path = PurePosixPath(name.replace("\\", "/"))
    has_drive = any(PureWindowsPath(part).drive for part in path.parts)
    if path.is_absolute() or has_drive or ".." in path.parts or "\0" in name or not path.parts:
        raise InputError(
            f"The path {quoted(name)} leads out of its folder, so nothing was copied",
            "Pack the folder again, from the folder above it.",
        )
    if re.search(IGNORED_PATHS, str(path)):
        return None
    if len(path.parts) > MAX_FOLDER_DEPTH:
        raise InputError(
            f"{quoted(name)} lies more than {MAX_FOLDER_DEPTH} folders deep",
            "Open the arm's own package alone.",
        )
    return path
