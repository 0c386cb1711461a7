"""Object code on disk, so that a second process compiles nothing."""

from __future__ import annotations

import hashlib
import logging
import os
from pathlib import Path

import platformdirs

from armwright.compiler import host
from armwright.files.access import write_atomically

_log = logging.getLogger(__name__)

_HEADER = b"armwright kernel, version 1\n"


def folder() -> Path:
    return Path(os.environ.get("ARMWRIGHT_CACHE") or platformdirs.user_cache_path("armwright"))


def object_code(source: str, target: host.Processor) -> bytes:
    """The module's object code, from the cache if a sound entry is there."""
    key = hashlib.sha256(f"{target.identity}\n{source}".encode()).hexdigest()
    path = folder() / f"{key}.kernel"
    try:
        entry = path.read_bytes()
    except OSError:
        entry = b""
    code = entry[len(_seal(key, b"")) :]
    if entry.startswith(_seal(key, code)):
        return code
    _log.info("compiling %s", path.name)
    code = host.assemble(source, target)
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        write_atomically(path, _seal(key, code) + code)
    except OSError as error:
        _log.warning(
            "Compiled code is not kept, since %s can't be written (%s). "
            "Set ARMWRIGHT_CACHE to a folder that can.",
            path.parent,
            error.strerror,
        )
    return code


def _seal(key: str, code: bytes) -> bytes:
    """What starts an entry. Damaged code would crash the process, so it is never loaded."""
    return _HEADER + hashlib.sha256(key.encode() + code).digest()
