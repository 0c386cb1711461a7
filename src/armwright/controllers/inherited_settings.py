"""The checks that a user's law keeps for the settings that it hands to a built-in base class."""

from __future__ import annotations

import contextlib
import copy
import functools
import inspect
import io
import threading
from collections.abc import Mapping
from types import CodeType
from typing import Any

import numpy as np

from armwright.controllers.interface import Context
from armwright.controllers.settings import (
    Choice,
    Flag,
    PerJoint,
    check_signature,
    declared,
    is_built_in,
)
from armwright.errors import InputError, suggest
from armwright.user_code.bytecode import nested_code
from armwright.user_code.hidden_state import Snapshot
from armwright.user_code.user_modules import importing_for

_LOCK = threading.RLock()


class _Reached(BaseException):
    """Ends a subclass's `__init__` where it calls its base's. No `except Exception` stops it."""


def check_interface(law: type, settings: Mapping[str, Any]) -> None:
    """Refuse what is not a law's class, and settings that it or its base class does not take."""
    check_signature(law, settings)
    check_inherited(law, settings)


def check_inherited(
    law: type, settings: Mapping[str, Any], context: Context | None = None
) -> dict[str, PerJoint]:
    """Refuse what a subclass of a built-in law passes to it, if the built-in law would refuse it.

    A setting that the subclass keeps for itself is its own business. So is a number that it works
    out, and a further choice that its own methods know. Without a context, a subclass that needs
    one before it calls its base's `__init__` can't be checked.

    Returns:
        What each of the `settings` is, for those that reach the base as a per-joint quantity.
    """
    base: Any = next((parent for parent in law.__mro__ if declared(parent)), None)
    if base is None or is_built_in(law):
        return {}
    given = copy.deepcopy(dict(settings))
    received = _received_by(base, law, given, context)
    if received is None:
        return {}
    own = _OwnCode(law)
    sources = {name: _source_of(name, value, given) for name, value in received.items()}
    quantities = {}
    for name, value in received.items():
        setting = declared(base).get(name)
        source = sources[name]
        if isinstance(setting, Choice | Flag) and not own.knows(name, value):
            _check_choice(source or name, value, setting)
        if isinstance(setting, PerJoint) and source:
            _check_numbers(source, value, setting, context)
            quantities[source] = setting
    if hasattr(base, "check"):
        _check_together(base, own, received, {name for name in received if not sources[name]})
    return quantities


def check_choices(base: type, law: type, **values: Any) -> None:
    """For a built-in law's `__init__`: refuse a choice that neither it nor its subclass knows."""
    for name, value in values.items():
        setting = declared(base)[name]
        if value is None or not isinstance(setting, Choice | Flag) or _is_choice(value, setting):
            continue
        if law is base or not _OwnCode(law).knows(name, value):
            fix = suggest(str(value), map(str, setting.choices))
            raise InputError(f"{base.__name__} has no {name}={value!r}", fix)


def _received_by(
    base: Any, law: type, settings: dict[str, Any], context: Context | None
) -> dict[str, Any] | None:
    """The settings that reach the base's `__init__`, but for those that are None."""
    received: dict[str, Any] = {}
    thread = threading.get_ident()
    shared = Snapshot(law)
    with _LOCK:
        usual = base.__init__

        @functools.wraps(usual)
        def listen(self: Any, *arguments: Any, **keywords: Any) -> None:
            if threading.get_ident() != thread or not isinstance(self, law):
                return usual(self, *arguments, **keywords)
            names = list(inspect.signature(usual).parameters)[1:]
            received.update(zip(names, arguments, strict=False), **keywords)
            raise _Reached

        base.__init__ = listen
        try:
            with importing_for(law), contextlib.redirect_stdout(io.StringIO()):
                law(copy.deepcopy(context), **settings)
        except _Reached:
            received.pop("context", None)
            return {name: value for name, value in received.items() if value is not None}
        except (Exception, SystemExit):
            pass  # The run reports it, at the user's own line.
        finally:
            base.__init__ = usual
            shared.restore()
    return None


def _source_of(name: str, value: Any, settings: Mapping[str, Any]) -> str | None:
    """The setting that was passed on unchanged as this value, if one was."""
    if settings.get(name) is value:
        return name
    if isinstance(value, int):  # Python shares small integers, so being the same proves nothing.
        return None
    return next((key for key, given in settings.items() if given is value), None)


class _OwnCode:
    """What the user's classes add to the built-in law."""

    def __init__(self, law: type) -> None:
        self.members: dict[str, Any] = {}
        self.attributes: set[str] = set()
        """The names that their methods use, as in `self.name`."""
        self.texts: set[str] = set()
        for parent in reversed(law.__mro__[:-1]):
            if not is_built_in(parent):
                self.members |= vars(parent)
                self._find_texts(list(vars(parent).values()))
        for function in Snapshot(law).functions:
            for code in (function.__code__, *nested_code(function.__code__)):
                self._read(code, function.__globals__)

    def knows(self, name: str, value: Any) -> bool:
        """Whether they give a meaning of their own to this value of a setting."""
        if name not in self.attributes:
            return False
        if not isinstance(value, str):
            return callable(value)
        return value in self.texts or any(f"_{key}".endswith(f"_{value}") for key in self.members)

    def _read(self, code: CodeType, module: dict[str, Any]) -> None:
        self.attributes.update(code.co_names)
        self._find_texts(code.co_consts)
        self._find_texts([module.get(name) for name in code.co_names])

    def _find_texts(self, value: Any, depth: int = 3) -> None:
        if isinstance(value, str):
            self.texts.add(value)
        elif depth and isinstance(value, dict | list | tuple | set | frozenset):
            for item in value:
                self._find_texts(item, depth - 1)


def _is_choice(value: Any, setting: Choice | Flag) -> bool:
    if isinstance(setting, Flag):
        return np.ndim(value) == 0 and value in setting.choices
    return isinstance(value, str) and value in setting.choices


def _check_choice(name: str, value: Any, setting: Choice | Flag) -> None:
    if _is_choice(value, setting):
        return
    fix = suggest(str(value), map(str, setting.choices))
    raise InputError(f"unknown value {value!r}", fix, key=f"controller.settings.{name}")


def _check_numbers(name: str, value: Any, setting: PerJoint, context: Context | None) -> None:
    key = f"controller.settings.{name}"
    try:
        numbers = np.asarray(value)
    except ValueError:
        numbers = np.asarray(None)
    joints = len(context.arm.joint_names) if context else numbers.size
    if numbers.dtype.kind not in "iuf" or numbers.shape not in ((), (1,), (joints,)):
        raise InputError(f"is {value!r}", "Give one number in SI, or one for each joint.", key=key)
    if not np.isfinite(numbers).all():
        raise InputError("is not a finite number", "Give one.", key=key)
    least = numbers.min(initial=1)
    if least < 0 or (least == 0 and not setting.may_be_zero):
        bound = "zero or more" if setting.may_be_zero else "more than zero"
        raise InputError(f"is {least:g}", f"Give a value of {bound}.", key=key)


def _check_together(base: Any, own: _OwnCode, received: dict[str, Any], chosen: set[str]) -> None:
    """The base's rule on which gains go together. `chosen` are those that the subclass gave."""
    gains = {name for name, kind in declared(base).items() if isinstance(kind, PerJoint)}
    uses_the_bases_step = "step" not in own.members or "step" in own.attributes
    if not uses_the_bases_step or gains & own.attributes:
        return
    # A subclass's default for zeta has no effect beside kp and kd, and does no harm.
    harmless = chosen & {"zeta", "scheduled"}
    try:
        base.check({name: value for name, value in received.items() if name not in harmless})
    except InputError as error:
        if str(error.key).rpartition(".")[2] not in chosen:
            raise
