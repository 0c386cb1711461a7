"""Object code on disk, so that a second process compiles nothing."""

from __future__ import annotations

import hashlib
import logging
import os
from pathlib import Path

import platformdirs

from armwright.compiler import host
from armwright.files.writing import write_atomically

_log = logging.getLogger(__name__)

_SIGNATURE = b"armwright kernel, version 1\n"


def folder() -> Path:
    """Return the folder that holds the cache."""
    return Path(os.environ.get("ARMWRIGHT_CACHE") or platformdirs.user_cache_path("armwright"))


def object_code(source: str, target: host.Processor) -> bytes:
    """Return the module's object code, from the cache if an undamaged entry is there."""
    key = hashlib.sha256(f"{target.identity}\n{source}".encode()).hexdigest()
    path = folder() / f"{key}.kernel"
    try:
        entry = path.read_bytes()
    except OSError:
        entry = b""
    code = entry[len(_header(key, b"")) :]
    if entry.startswith(_header(key, code)):
        return code
    _log.info("compiling %s", path.name)
    code = host.assemble(source, target)
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        write_atomically(path, _header(key, code) + code)
    except OSError as error:
        _log.warning(
            "Compiled code is not kept, since %s can't be written (%s). "
            "Set ARMWRIGHT_CACHE to a folder that can.",
            path.parent,
            error.strerror,
        )
    return code


def _header(key: str, code: bytes) -> bytes:
    """Return what starts an entry, which includes a checksum of the code.

    Damaged code would crash the process, so it is never loaded.
    """
    return _SIGNATURE + hashlib.sha256(key.encode() + code).digest()
