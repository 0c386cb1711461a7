"""Noticing what a law changes outside its state. A trace would freeze any such thing."""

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
from typing import Any

import numpy as np

_LIBRARIES = {"armwright", "numpy", "scipy", "casadi", *sys.stdlib_module_names} - {"__main__"}
_ABSENT = object()
_Sequence: Any = list | set | deque | bytearray | array.array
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
_OPAQUE = (Iterator, queue.SimpleQueue, random.Random, np.random.Generator, np.random.RandomState)


class Snapshot:
    """A shallow copy of each mutable thing that an object's own code can reach.

    That is its attributes, its class's, and the globals, closures and default arguments of
    its methods, followed through containers and the user's other classes and functions.
    """

    def __init__(self, root: Any) -> None:
        self.functions: list[types.FunctionType] = []
        self.opaque: str | None = None
        """The name of an iterator, a queue or a source of chance, whose state can't be
        looked at."""
        self._saved: list[tuple[str, Any, list[str] | None, dict[Any, Any]]] = []
        seen: dict[int, Any] = {}
        pending: list[tuple[str, Any]] = [("", root)]
        while pending:
            name, thing = pending.pop()
            if id(thing) not in seen:
                seen[id(thing)] = thing
                pending += self._enter(name, thing)

    def changed(self) -> str | None:
        """The name of something that differs now, or None."""
        for name, holder, names, before in self._saved:
            now = _contents(holder, names)
            for key in (*before, *now):
                if not _same(before.get(key, _ABSENT), now.get(key, _ABSENT)):
                    return name or str(key)
        return None

    def restore(self) -> None:
        for _, holder, names, before in self._saved:
            now = _contents(holder, names)
            keys = [
                k
                for k in {**before, **now}
                if not _same(before.get(k, _ABSENT), now.get(k, _ABSENT))
            ]
            if keys:
                _put_back(holder, before, keys)

    def line_of(self, name: str) -> tuple[str, int] | None:
        """Where the code assigns to a name or, failing that, first uses it."""
        uses = [
            (
                function.__name__ in ("__init__", "initial_state"),
                not instruction.opname.startswith("STORE"),
                function.__code__.co_filename,
                instruction.positions.lineno or 0,
            )
            for function in self.functions
            for instruction in dis.get_instructions(function)
            if instruction.argval == name and instruction.positions
            if isinstance(instruction.argval, str)
        ]
        return min(uses)[2:] if uses else None

    def _keep(
        self, name: str, holder: Any, names: list[str] | None = None
    ) -> list[tuple[str, Any]]:
        contents = _contents(holder, names)
        self._saved.append((name, holder, names, contents))
        return [(name or str(key), value) for key, value in contents.items()]

    def _enter(self, name: str, thing: Any) -> list[tuple[str, Any]]:
        if isinstance(thing, dict | np.ndarray | types.CellType | _Sequence):
            return self._keep(name, thing)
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
        if module.startswith("armwright."):  # Not into its caches, which change without harm.
            return [item for item in self._keep("", thing) if not item[0].startswith("_")]
        if not _is_users(module):
            return self._keep(name, thing)
        if isinstance(thing, types.FunctionType):
            return self._enter_function(thing)
        bases = thing.__bases__ if isinstance(thing, type) else (type(thing),)
        return self._keep("", thing) + [("", base) for base in bases]

    def _enter_function(self, function: types.FunctionType) -> list[tuple[str, Any]]:
        self.functions.append(function)
        names = _names(function.__code__)
        found = self._keep("", function.__globals__, names) + self._keep("", function)
        for _, module in list(found):
            if isinstance(module, types.ModuleType) and _is_users(module.__name__):
                found += self._keep("", vars(module), names)
        defaults = (function.__defaults__, function.__kwdefaults__)
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        return [*found, *cells, (function.__name__, defaults)]


def _is_users(module: str | None) -> bool:
    return (module or "").partition(".")[0] not in _LIBRARIES


def _names(code: types.CodeType) -> list[str]:
    inner = [c for c in code.co_consts if isinstance(c, types.CodeType)]
    return [*code.co_names, *(name for c in inner for name in _names(c))]


def _contents(holder: Any, names: list[str] | None) -> dict[Any, Any]:
    if isinstance(holder, dict):
        return dict(holder) if names is None else {n: holder[n] for n in names if n in holder}
    if isinstance(holder, np.ndarray):
        return dict(enumerate(holder.flat)) if holder.dtype.hasobject else {0: holder.tobytes()}
    if isinstance(holder, _Sequence):
        return dict(enumerate(holder))
    if isinstance(holder, types.CellType):
        with contextlib.suppress(ValueError):  # An empty cell.
            return {"cell_contents": holder.cell_contents}
        return {}
    is_users = not isinstance(holder, type) and _is_users(type(holder).__module__)
    slots = getattr(holder, "__slots__", ()) if is_users else ()
    found = {slot: getattr(holder, slot) for slot in slots if hasattr(holder, slot)}
    found |= getattr(holder, "__dict__", {})
    return {k: v for k, v in found.items() if not k.startswith("__") or callable(v)}


def _same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) in (bytes, int, float) and a == b)


def _put_back(holder: Any, before: dict[Any, Any], keys: list[Any]) -> None:
    if isinstance(holder, np.ndarray):
        items = list(before.values())
        holder.flat[:] = items if holder.dtype.hasobject else np.frombuffer(items[0], holder.dtype)
    elif isinstance(holder, array.array):
        holder[:] = array.array(holder.typecode, before.values())
    elif isinstance(holder, _Sequence):
        holder.clear()
        (holder.update if isinstance(holder, set) else holder.extend)(before.values())
    else:
        for key in keys:
            if isinstance(holder, dict):
                holder.update({key: before[key]}) if key in before else holder.pop(key)
            else:
                setattr(holder, key, before[key]) if key in before else delattr(holder, key)
