"""Detecting what a user's class mutates outside its state, which tracing would freeze."""

from __future__ import annotations

import array
import contextlib
import dis
import functools
import io
import logging
import numbers
import queue
import random
import sys
import types
from collections import deque
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any, NamedTuple  # noqa: TID251  (A user's code may hold objects of any type.)

import numpy as np

from armwright.user_code.bytecode import nested_code

_LIBRARIES = {"armwright", "numpy", "scipy", "casadi", *sys.stdlib_module_names} - {"__main__"}
_ABSENT = object()
_COLLECTIONS = (list, set, deque, bytearray, array.array)
_CONTAINERS = (dict, np.ndarray, types.CellType, *_COLLECTIONS)
_INERT = (
    str,
    bytes,
    numbers.Number,
    types.NoneType,
    types.ModuleType,
    io.IOBase,
    logging.Logger,
    PurePath,
)
"""The types that a snapshot does not look into."""
_OPAQUE = (Iterator, queue.SimpleQueue, random.Random, np.random.Generator, np.random.RandomState)
"""The types that have a state which can't be looked at."""

_Named = tuple[str, object]
"""An object, and the name that the user knows it by. "" leaves the naming to its attributes."""


class _Saved(NamedTuple):
    """What a container, an object or a module's globals held when the snapshot was taken."""

    name: str
    holder: object
    watched_keys: list[str] | None
    """The only keys that matter, or None if all do."""
    contents: dict[Any, object]


class _Use(NamedTuple):
    """A use of a name in code. The one that sorts first is the best one to show."""

    is_in_setup: bool
    is_only_read: bool
    file: str
    line: int


class StateSnapshot:
    """A shallow copy of each mutable thing that an object's own code can reach.

    That is its attributes, its class's, and the globals, closures and default arguments of
    its methods, followed through containers and the user's other classes and functions.

    Attributes:
        functions: The user's functions that were reached.
        opaque: The name of an iterator, a queue or a random generator, whose state can't be
            looked at, or None if none was reached.
    """

    def __init__(self, root: object) -> None:
        self.functions: list[types.FunctionType] = []
        self.opaque: str | None = None
        self._saved: list[_Saved] = []
        seen: dict[int, object] = {}  # It keeps the objects alive, so that no ID is used twice.
        pending: list[_Named] = [("", root)]
        while pending:
            name, thing = pending.pop()
            if id(thing) not in seen:
                seen[id(thing)] = thing
                pending += self._visit(name, thing)

    def changed(self) -> str | None:
        """Return the name of something that differs now, or None."""
        for saved in self._saved:
            if keys := _changed_keys(saved):
                return saved.name or str(keys[0])
        return None

    def restore(self) -> None:
        """Put back everything that has changed."""
        for saved in self._saved:
            if keys := _changed_keys(saved):
                _put_back(saved.holder, saved.contents, keys)

    def line_of(self, name: str) -> tuple[str, int] | None:
        """Return the file and line where the code assigns to a name or else first uses it."""
        uses = [use for function in self.functions for use in _uses_of(name, function)]
        if not uses:
            return None
        best = min(uses)
        return best.file, best.line

    def _save(
        self, name: str, holder: object, watched_keys: list[str] | None = None
    ) -> list[_Named]:
        """Copy what something holds, and return those things."""
        contents = _contents(holder, watched_keys)
        self._saved.append(_Saved(name, holder, watched_keys, contents))
        return [(name or str(key), value) for key, value in contents.items()]

    def _visit(self, name: str, thing: object) -> list[_Named]:
        """Save a thing if it is mutable, and return the things to visit from it."""
        if isinstance(thing, _CONTAINERS):
            return self._save(name, thing)
        if isinstance(thing, tuple):
            return [(name, item) for item in thing]
        if isinstance(thing, staticmethod | classmethod | types.MethodType):
            return [(name, thing.__func__), (name, getattr(thing, "__self__", None))]
        if isinstance(thing, property):
            return [(name, thing.fget)]
        if isinstance(thing, _INERT):
            return []
        if isinstance(thing, _OPAQUE):
            self.opaque = name
        if isinstance(thing, functools.partial):
            return [(name, (thing.func, thing.args, thing.keywords))]
        if isinstance(thing, types.BuiltinMethodType):
            return [(name, thing.__self__)]
        is_code = isinstance(thing, type | types.FunctionType)
        module = thing.__module__ if is_code else type(thing).__module__
        if is_code and not _is_users(module):
            return []
        if module.startswith("armwright."):  # Skip Armwright's caches, which change harmlessly.
            attributes = self._save("", thing)
            return [(key, value) for key, value in attributes if not key.startswith("_")]
        if not _is_users(module):
            return self._save(name, thing)
        if isinstance(thing, types.FunctionType):
            return self._visit_function(thing)
        bases = thing.__bases__ if isinstance(thing, type) else (type(thing),)
        return self._save("", thing) + [("", base) for base in bases]

    def _visit_function(self, function: types.FunctionType) -> list[_Named]:
        self.functions.append(function)
        names = _mentioned_names(function.__code__)
        found = self._save("", function.__globals__, names) + self._save("", function)
        for _, value in list(found):
            if isinstance(value, types.ModuleType) and _is_users(value.__name__):
                found += self._save("", vars(value), names)
        defaults = (function.__defaults__, function.__kwdefaults__)
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        return [*found, *cells, (function.__name__, defaults)]


def _is_users(module: str | None) -> bool:
    return (module or "").partition(".")[0] not in _LIBRARIES


def _mentioned_names(code: types.CodeType) -> list[str]:
    """Return the global names and the attributes that some code, or any code inside it, uses."""
    names = list(code.co_names)
    for inner in nested_code(code):
        names += inner.co_names
    return names


def _uses_of(name: str, function: types.FunctionType) -> Iterator[_Use]:
    for instruction in dis.get_instructions(function):
        operand = instruction.argval
        if isinstance(operand, str) and operand == name and instruction.positions:
            yield _Use(
                is_in_setup=function.__name__ in ("__init__", "initial_state"),
                is_only_read=not instruction.opname.startswith("STORE"),
                file=function.__code__.co_filename,
                line=instruction.positions.lineno or 0,
            )


def _contents(holder: object, watched_keys: list[str] | None) -> dict[Any, object]:
    """Return what something holds now, by key, index or attribute name."""
    if isinstance(holder, dict):
        if watched_keys is None:
            return dict(holder)
        return {key: holder[key] for key in watched_keys if key in holder}
    if isinstance(holder, np.ndarray):
        return dict(enumerate(holder.flat)) if holder.dtype.hasobject else {0: holder.tobytes()}
    if isinstance(holder, _COLLECTIONS):
        return dict(enumerate(holder))
    if isinstance(holder, types.CellType):
        with contextlib.suppress(ValueError):  # An empty cell.
            return {"cell_contents": holder.cell_contents}
        return {}
    is_users = not isinstance(holder, type) and _is_users(type(holder).__module__)
    slots = getattr(holder, "__slots__", ()) if is_users else ()
    found = {slot: getattr(holder, slot) for slot in slots if hasattr(holder, slot)}
    found |= getattr(holder, "__dict__", {})
    return {
        name: value for name, value in found.items() if not name.startswith("__") or callable(value)
    }


def _changed_keys(saved: _Saved) -> list[object]:
    """Return the keys whose values have been replaced, added or removed since they were saved."""
    before = saved.contents
    now = _contents(saved.holder, saved.watched_keys)
    return [
        key for key in before | now if not _same(before.get(key, _ABSENT), now.get(key, _ABSENT))
    ]


def _same(first: object, second: object) -> bool:
    """Return whether two values are one object, or are equal numbers or bytes of one type."""
    if first is second:
        return True
    return type(first) is type(second) and type(first) in (bytes, int, float) and first == second


def _put_back(holder: object, before: dict[Any, Any], changed_keys: list[Any]) -> None:
    """Restore the contents that `_contents` saved from an object."""
    if isinstance(holder, np.ndarray):
        if holder.dtype.hasobject:
            holder.flat[:] = list(before.values())
        else:
            holder.flat[:] = np.frombuffer(before[0], holder.dtype)
    elif isinstance(holder, array.array):
        holder[:] = array.array(holder.typecode, before.values())
    elif isinstance(holder, set):
        holder.clear()
        holder.update(before.values())
    elif isinstance(holder, list | deque | bytearray):
        holder.clear()
        holder.extend(before.values())
    elif isinstance(holder, dict):
        for key in changed_keys:
            if key in before:
                holder[key] = before[key]
            else:
                holder.pop(key)
    else:
        for key in changed_keys:
            if key in before:
                setattr(holder, key, before[key])
            else:
                delattr(holder, key)
