"""Pickling users' code by value, for a worker that can't see their folders."""

from __future__ import annotations

import contextlib
import functools
import io
import sys
from collections.abc import Callable
from types import ModuleType

import cloudpickle
import numpy as np

from armwright.controllers import Measured
from armwright.controllers.running_law import RunningLaw
from armwright.motion import Reference
from armwright.simulation.parts import own_drives
from armwright.simulation.setup import Setup
from armwright.user_code.deferred_class import DeferredClass
from armwright.user_code.hidden_state import StateSnapshot
from armwright.user_code.user_modules import UserModules, modules_of
from armwright.verification.case import Case

_CACHED_FUNCTION = type(functools.cache(len))
_OF_THIS_PROCESS = ("__builtins__", "__loader__", "__spec__")


def pickle_with_code(value: object, cases: list[Case]) -> bytes:
    """Pickle a value that holds these cases, with the user's classes and helper modules."""
    for case in cases:
        _import_helpers(case.setup)
        drives = [drive.code.load() for drive in own_drives(case.setup)]
        for users_class in (*case.custom_metrics.values(), *drives):  # Each has already been run.
            if modules := modules_of(users_class):
                modules.import_ahead()
    file = io.BytesIO()
    # Modules in `sys.modules` are pickled by name, so hide those of the user's own script.
    with UserModules().importable():
        _Pickler(file).dump(value)
    return file.getvalue()


def _import_helpers(setup: Setup) -> None:
    """Import the modules that the law would import as it runs.

    One tick is run too, to find the modules whose names the law computes.
    """
    modules = modules_of(setup.controller.law)
    if modules is None or not modules.imports_late:
        return
    start = setup.move.start
    measured = Measured(0.0, start, np.zeros_like(start), np.zeros_like(start))
    reference = Reference(start, np.zeros_like(start), np.zeros_like(start))
    class_state = StateSnapshot(setup.controller.law)
    with contextlib.suppress(Exception), np.errstate(all="ignore"):  # The run reports a mistake.
        law = RunningLaw(setup.controller, setup.context())
        law.step(law.initial_state(measured), measured, reference)
    class_state.restore()
    modules.import_ahead()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles a user's modules and cached functions by value, as cloudpickle does their classes."""

    def reducer_override(self, value: object) -> object:
        if isinstance(value, ModuleType) and value.__name__ not in sys.modules:
            # The contents are pickled after the module itself, so modules can import each other.
            contents = {
                name: item for name, item in vars(value).items() if name not in _OF_THIS_PROCESS
            }
            if "__path__" in contents:
                contents["__path__"] = []
            return ModuleType, (value.__name__,), contents
        if isinstance(value, DeferredClass):  # With its class, which plain pickling leaves behind.
            return object.__new__, (DeferredClass,), vars(value)
        if isinstance(value, _CACHED_FUNCTION) and value.__module__ not in sys.modules:
            cache = value.cache_parameters()
            return _cached, (value.__wrapped__, cache["maxsize"], cache["typed"])
        return super().reducer_override(value)


def _cached(function: Callable[..., object], maxsize: int | None, typed: bool) -> object:
    return functools.lru_cache(maxsize=maxsize, typed=typed)(function)
