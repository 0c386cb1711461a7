"""A study's `controller` section. The one place that maps a `type` to a law."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from armwright.controllers import Controller, FeedforwardPID, as_input_error, declared
from armwright.mechanics import Arm
from armwright.parsing import (
    MEGABYTE,
    Entry,
    Place,
    is_file,
    match,
    missing_file,
    quoted,
    read_bytes,
    suggest,
    units,
)

LAWS: dict[str, type] = {"feedforward-pid": FeedforwardPID}
_MODEL_KEYS = ("type", "payload", "armature")
_numbers = itertools.count()


def read_controller(section: Entry, arm: Arm, folder: Path) -> Controller:
    section.required("{type: feedforward-pid, omega: 30 rad/s}").mapping()
    kind = section.child("type")
    if not kind:  # A misspelt `type` deserves its own message.
        section.fields([*_MODEL_KEYS, "settings", *(k for x in LAWS.values() for k in declared(x))])
    if path := law_file(kind.required("feedforward-pid"), folder):
        law = _load_class(path, kind)
        keys = section.fields([*_MODEL_KEYS, "settings"])
        settings = _users_settings(law, keys["settings"])
    else:
        name = match(kind.text(), LAWS)
        if name is None:
            raise kind.error(
                f"unknown law {quoted(kind.text())}",
                f"{suggest(kind.text(), LAWS)} A law of your own is written file.py:ClassName.",
            )
        law = LAWS[name]
        keys = section.fields([*_MODEL_KEYS, *declared(law)])
        settings = _built_in_settings(law, keys, arm)
    payload = keys["payload"]
    is_word = payload and payload.unit is None
    return Controller(
        law,
        settings,
        payload.choice(("known",), what="mass or word") if is_word else payload.size(units.MASS),
        keys["armature"].flag(True),
    )


def law_file(kind: Entry, folder: Path) -> Path | None:
    """The Python file that a `type` names, or None for a built-in law."""
    file, colon, _ = kind.text().rpartition(":")
    return folder / file.strip() if colon else None


def _built_in_settings(law: type, keys: dict[str, Entry], arm: Arm) -> dict[str, Any]:
    settings, signature = {}, inspect.signature(law).parameters
    for name, setting in declared(law).items():
        if keys[name] or signature[name].default is inspect.Parameter.empty:
            entries = keys[name].per_joint(arm.joint_names)
            settings[name] = [
                entry.required(setting.example).size(setting.kind, zero=False) for entry in entries
            ]
    return settings


def _users_settings(law: type, section: Entry) -> dict[str, Any]:
    names = list(inspect.signature(law).parameters)[1:]
    return {match(key, names) or key: entry.plain() for key, entry in section.mapping().items()}


def _load_class(path: Path, kind: Entry) -> type:
    """Run the file afresh, so that no case sees what another left in its globals."""
    if not is_file(path):
        raise missing_file(path, kind.place)
    source = read_bytes(path, MEGABYTE)
    module = types.ModuleType(f"_law_{next(_numbers)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses look their module up by name.
    try:
        with _importing_from(path.parent):
            exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise as_input_error(error, Place(str(path))) from error
    name = kind.text().rpartition(":")[2].strip()
    classes = {key: value for key, value in vars(module).items() if isinstance(value, type)}
    if name not in classes:
        raise kind.error(f"{path.name} has no class {quoted(name)}", suggest(name, classes))
    return classes[name]


@contextlib.contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Let a law import its neighbours, and forget them afterwards, to be read afresh too."""
    folder, before = folder.resolve(), set(sys.modules)
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        for name in set(sys.modules) - before:
            if Path(getattr(sys.modules[name], "__file__", None) or "").parent == folder:
                del sys.modules[name]
