"""Noticing what a law changes outside its state. A trace would freeze any such thing."""

from __future__ import annotations

import contextlib
import dis
import sys
import types
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

_LIBRARIES = {"armwright", "numpy", "scipy", "casadi", *sys.stdlib_module_names} - {"__main__"}
_ABSENT = object()


class Snapshot:
    """A shallow copy of each mutable thing that an object's own code can reach.

    That is its attributes, its class's, and the globals, closures and default arguments of
    its methods, followed through containers and the user's other classes and functions.
    """

    def __init__(self, root: Any) -> None:
        self.functions: list[types.FunctionType] = []
        self.iterator: str | None = None
        """The name of an iterator, if there is one: its position can't be looked at."""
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
        if isinstance(thing, dict | list | set | deque | np.ndarray | types.CellType):
            return self._keep(name, thing)
        if isinstance(thing, tuple):
            return [(name, item) for item in thing]
        if isinstance(thing, staticmethod | classmethod | types.MethodType):
            return [(name, thing.__func__), (name, getattr(thing, "__self__", None))]
        if isinstance(thing, property):
            return [(name, thing.fget)]
        if isinstance(thing, Iterator) and not hasattr(thing, "write"):
            self.iterator = name
        owner = thing if isinstance(thing, type | types.FunctionType) else type(thing)
        if not (_is_users(owner.__module__) or isinstance(thing, types.SimpleNamespace)):
            return []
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
    if isinstance(holder, list | deque | set):
        return dict(enumerate(holder))
    if isinstance(holder, types.CellType):
        with contextlib.suppress(ValueError):  # An empty cell.
            return {"cell_contents": holder.cell_contents}
        return {}
    slots = () if isinstance(holder, type) else getattr(holder, "__slots__", ())
    found = {slot: getattr(holder, slot) for slot in slots if hasattr(holder, slot)}
    found |= getattr(holder, "__dict__", {})
    return {k: v for k, v in found.items() if not k.startswith("__") or callable(v)}


def _same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) is bytes and a == b)


def _put_back(holder: Any, before: dict[Any, Any], keys: list[Any]) -> None:
    if isinstance(holder, np.ndarray):
        items = list(before.values())
        holder.flat[:] = items if holder.dtype.hasobject else np.frombuffer(items[0], holder.dtype)
    elif isinstance(holder, list | deque | set):
        holder.clear()
        (holder.update if isinstance(holder, set) else holder.extend)(before.values())
    else:
        for key in keys:
            if isinstance(holder, dict):
                holder.update({key: before[key]}) if key in before else holder.pop(key)
            else:
                setattr(holder, key, before[key]) if key in before else delattr(holder, key)
