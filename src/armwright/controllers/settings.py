"""A law's settings: which it takes and, for a built-in law, what each may be."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from armwright.errors import InputError, quoted, suggest
from armwright.parsing import units


@dataclass(frozen=True)
class PerJoint:
    """A positive quantity, one for all joints or one for each. A kind that is a word, such as
    "torque", depends on the joint's type."""

    kind: units.Kind | str
    example: str
    may_be_zero: bool = False


@dataclass(frozen=True)
class Choice:
    choices: tuple[str, ...]


@dataclass(frozen=True)
class Flag:
    choices: tuple[bool, ...] = (True, False)


@dataclass(frozen=True)
class Weight:
    """A matrix, its diagonal or one number, with this many rows for each joint."""

    rows: int
    example: str


OMEGA = PerJoint(units.FREQUENCY, "30 rad/s")
ZETA = PerJoint(units.NUMBER, "1", may_be_zero=True)


def declared(law: type) -> dict[str, PerJoint | Choice | Flag | Weight]:
    return getattr(law, "SETTINGS", {}) if is_built_in(law) else {}


def is_built_in(law: type) -> bool:
    return law.__module__.startswith("armwright.")


def check_signature(law: object, settings: Mapping[str, Any]) -> None:
    """Refuse what is not a law's class, and settings that its `__init__` does not take."""
    if not isinstance(law, type):
        raise InputError(
            f"the law is {quoted(repr(law))}, not a class",
            "Give the class itself, and its arguments as settings.",
            key="controller.law",
        )
    for method, arguments in (
        ("__init__", "self, context"),
        ("initial_state", "self, measured"),
        ("step", "self, state, measured, reference"),
    ):
        if getattr(law, method, None) in (None, object.__init__):
            raise InputError(
                f"{law.__name__} has no method {method}",
                f"Add `def {method}({arguments})`.",
                key="controller.law",
            )
    parameters = list(inspect.signature(law).parameters.values())[1:]
    named = {p.name: p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    given = list(settings)
    for name in given:
        if name not in named and not any(p.kind == p.VAR_KEYWORD for p in parameters):
            raise InputError(
                f"{law.__name__} has no setting {quoted(str(name))}",
                suggest(str(name), named),
                key=f"controller.settings.{name}",
            )
    for name, parameter in named.items():
        if name not in given and parameter.default is parameter.empty:
            raise InputError(
                f"{law.__name__} needs the setting '{name}'", "Add it.", key="controller.settings"
            )
    for name, setting in declared(law).items():
        if (
            name in settings
            and isinstance(setting, Choice | Flag)
            and settings[name] not in setting.choices
        ):
            fix = suggest(str(settings[name]), map(str, setting.choices))
            raise InputError(
                f"unknown value {settings[name]!r}", fix, key=f"controller.settings.{name}"
            )
    if is_built_in(law) and hasattr(law, "check"):
        law.check(dict(settings))
