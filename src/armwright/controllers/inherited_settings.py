"""Checking the settings that a user's law passes to its base class.

The base is a law that declares its settings, as the built-in ones do.
"""

from __future__ import annotations

import copy
import functools
import inspect
import threading
from collections.abc import Mapping
from types import CodeType

import numpy as np

from armwright.controllers.interface import Context
from armwright.controllers.settings import (
    Choice,
    Flag,
    PerJoint,
    check_signature,
    check_together,
    declared_settings,
    is_built_in,
    unknown_choice,
)
from armwright.errors import InputError, suggest
from armwright.user_code.bytecode import nested_code
from armwright.user_code.hidden_state import StateSnapshot
from armwright.user_code.quiet import without_output
from armwright.user_code.user_modules import importing_for

_LOCK = threading.RLock()


class _ReachedBase(BaseException):
    """Ends a subclass's `__init__` where it calls its base's. No `except Exception` stops it."""


def check_interface(law: type, settings: Mapping[str, object]) -> None:
    """Refuse what is not a law's class, and settings that it or its base class does not take."""
    check_signature(law, settings)
    check_inherited(law, settings)


def check_inherited(
    law: type, settings: Mapping[str, object], context: Context | None = None
) -> dict[str, PerJoint]:
    """Refuse what a user's law passes to its base class, if the base would refuse it.

    Three things are not checked: a setting that the subclass keeps for itself, a number that the
    subclass computes, and an extra choice that its own methods handle. Without a context, a
    subclass that needs one before it calls its base's `__init__` can't be checked.

    Returns:
        The declarations of those `settings` that are per-joint quantities, whether the user's law
        declares them itself or they reach its base as such.
    """
    if is_built_in(law):
        return {}
    base = next((parent for parent in law.__mro__[1:] if declared_settings(parent)), None)
    quantities = {} if base is None else _check_passed_on(law, base, settings, context)
    for name, setting in declared_settings(law).items():
        if name in settings and isinstance(setting, PerJoint):
            quantities[name] = setting
    return quantities


def check_choices(base: type, law: type, **values: object) -> None:
    """Refuse a value that is not among a setting's declared choices. Call it in `__init__`.

    A simulation checks the settings of its controller anyway. This covers a law that is made
    directly, as by another law. A subclass may add a choice, if its own code mentions it.

    Args:
        base: The class whose `SETTINGS` declares the choices.
        law: The class of the law that is being made, which is `type(self)`.
        **values: The value of each setting that is declared as a `Choice` or a `Flag`.

    Raises:
        InputError: A value is unknown to both classes.

    Example:
        >>> import armwright as aw
        >>> from armwright.controllers import check_choices
        >>> try:
        ...     check_choices(aw.PD, aw.PD, compensate="gravty")
        ... except aw.InputError as error:
        ...     print(error)
        PD has no compensate='gravty'. Did you mean 'gravity'? Choose from: bias, gravity, none.
    """
    for name, value in values.items():
        setting = declared_settings(base)[name]
        if value is None or not isinstance(setting, Choice | Flag) or _is_choice(value, setting):
            continue
        if law is base or not _SubclassCode(law, base).knows(name, value):
            fix = suggest(str(value), map(str, setting.choices))
            raise InputError(f"{base.__name__} has no {name}={value!r}", fix)


def _check_passed_on(
    law: type, base: type, settings: Mapping[str, object], context: Context | None
) -> dict[str, PerJoint]:
    """Check the arguments that reach the base. Return the declarations of the per-joint ones."""
    given = copy.deepcopy(dict(settings))
    received = _received_by(base, law, given, context)
    if received is None:
        return {}
    subclass = _SubclassCode(law, base)
    quantities = {}
    from_subclass = set()
    for name, value in received.items():
        setting = declared_settings(base).get(name)
        source = _source_of(name, value, given)
        if not source:
            from_subclass.add(name)
        if isinstance(setting, Choice | Flag):
            if not subclass.knows(name, value) and not _is_choice(value, setting):
                raise unknown_choice(source or name, value, setting)
        elif isinstance(setting, PerJoint) and source:
            _check_numbers(source, value, setting, context)
            quantities[source] = setting
    _check_combination(base, subclass, received, from_subclass)
    return quantities


def _received_by(
    base: type, law: type, settings: dict[str, object], context: Context | None
) -> dict[str, object] | None:
    """Return the settings that reach the base's `__init__`, except those that are None.

    The law is made with a stand-in for that method, which records its arguments and goes no
    further. The result is None if the law never gets there.
    """
    received: dict[str, object] = {}
    thread = threading.get_ident()
    class_state = StateSnapshot(law)
    with _LOCK:
        real_init = base.__init__  # type: ignore[misc]

        @functools.wraps(real_init)
        def record(self: object, *arguments: object, **keywords: object) -> None:
            if threading.get_ident() != thread or not isinstance(self, law):
                return real_init(self, *arguments, **keywords)
            after_self = list(inspect.signature(real_init).parameters)[1:]
            received.update(zip(after_self, arguments, strict=False), **keywords)
            raise _ReachedBase

        base.__init__ = record  # type: ignore[misc]
        try:
            with importing_for(law), without_output():
                law(copy.deepcopy(context), **settings)
        except _ReachedBase:
            received.pop("context", None)
            return {name: value for name, value in received.items() if value is not None}
        except (Exception, SystemExit):
            pass  # The run reports the error, at the user's own line.
        finally:
            base.__init__ = real_init  # type: ignore[misc]
            class_state.restore()
    return None


def _source_of(name: str, value: object, settings: Mapping[str, object]) -> str | None:
    """Return the name of the setting that was passed on unchanged as this value, if one was."""
    if settings.get(name) is value:
        return name
    if isinstance(value, int):  # Python caches small integers, so identity proves nothing.
        return None
    return next((key for key, given in settings.items() if given is value), None)


class _SubclassCode:
    """The names and the strings in what a user's classes add to their base."""

    def __init__(self, law: type, base: type) -> None:
        self.members: dict[str, object] = {}
        """What the classes define, by name."""
        self.attributes: set[str] = set()
        """The names that their methods use, as in `self.name`."""
        self.texts: set[str] = set()
        for parent in reversed(law.__mro__):
            if parent not in base.__mro__ and not is_built_in(parent):
                self.members |= vars(parent)
                self._find_texts(list(vars(parent).values()))
        for function in StateSnapshot(law).functions:
            if function not in vars(base).values():
                for code in (function.__code__, *nested_code(function.__code__)):
                    self._read(code, function.__globals__)

    def knows(self, name: str, value: object) -> bool:
        """Return whether the classes give a meaning of their own to this value of a setting."""
        if name not in self.attributes:
            return False
        if not isinstance(value, str):
            return callable(value)
        # The value may pick a method by its name, as "soft" does `compensate_soft`.
        names_a_member = any(f"_{member}".endswith(f"_{value}") for member in self.members)
        return value in self.texts or names_a_member

    def _read(self, code: CodeType, module: dict[str, object]) -> None:
        self.attributes.update(code.co_names)
        self._find_texts(code.co_consts)
        self._find_texts([module.get(name) for name in code.co_names])

    def _find_texts(self, value: object, depth: int = 3) -> None:
        if isinstance(value, str):
            self.texts.add(value)
        elif depth and isinstance(value, dict | list | tuple | set | frozenset):
            for item in value:
                self._find_texts(item, depth - 1)


def _is_choice(value: object, setting: Choice | Flag) -> bool:
    if isinstance(setting, Flag):
        return np.ndim(np.asarray(value)) == 0 and value in setting.choices
    return isinstance(value, str) and value in setting.choices


def _check_numbers(name: str, value: object, setting: PerJoint, context: Context | None) -> None:
    """Refuse a value that is not one number or one for each joint, within its bound."""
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


def _check_combination(
    base: type, subclass: _SubclassCode, received: dict[str, object], from_subclass: set[str]
) -> None:
    """Apply the base's rule on which gains go together, unless the subclass uses them its own way.

    `from_subclass` names the settings that the subclass gave, which the user can't change.
    """
    gains = {
        name for name, setting in declared_settings(base).items() if isinstance(setting, PerJoint)
    }
    uses_the_bases_step = "step" not in subclass.members or "step" in subclass.attributes
    if not uses_the_bases_step or gains & subclass.attributes:
        return
    # A subclass's default for zeta has no effect beside kp and kd, and does no harm.
    harmless = from_subclass & {"zeta", "scheduled"}
    try:
        check_together(base, {name: received[name] for name in received if name not in harmless})
    except InputError as error:
        at_fault = str(error.key).rpartition(".")[2]
        if at_fault not in from_subclass:
            raise
