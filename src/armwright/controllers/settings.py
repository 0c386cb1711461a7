"""A law's settings: which it takes and, if it declares them, what each may be."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from armwright.errors import InputError, quoted, suggest
from armwright.parsing import units

_SAME_FOR_EVERY_JOINT = {"number": units.NUMBER, "time": units.TIME, "frequency": units.FREQUENCY}
_REQUIRED_METHODS = {
    "__init__": "self, context",
    "initial_state": "self, measured",
    "step": "self, state, measured, reference",
}


@dataclass(frozen=True)
class PerJoint:
    """Declares that a law's setting is a positive quantity, one for all joints or one for each.

    A law's class lists its declarations by name, in a dict called `SETTINGS`. A declared setting
    is checked before the run, and in every run of a batch. This kind reaches the law as an array
    of shape (n,). If the same class has a static method `check(settings)`, it is called with the
    settings that were given, and may raise `InputError`.

    Args:
        kind: What the setting measures, which a unit in a study must suit. It is "number",
            "time" or "frequency". Or it is "position", "velocity", "acceleration", "torque",
            "inertia", "stiffness" or "damping", whose units depend on the joint's type.
        example: A value as a study would give it, for messages to suggest.
        may_be_zero: Whether zero is allowed too.

    Raises:
        InputError: The kind is unknown.

    Example:
        >>> import armwright as aw
        >>> from armwright.controllers import PerJoint
        >>> class Damper:
        ...     SETTINGS = {"kd": PerJoint("damping", may_be_zero=True)}
        ...     def __init__(self, context, kd):
        ...         self.kd = kd
        ...     def initial_state(self, measured):
        ...         return None
        ...     def step(self, state, measured, reference):
        ...         return -self.kd * measured.qd, state
        >>> move = aw.Move([0.0, 0.5], [1.0, 1.0], duration=1.0)
        >>> try:
        ...     aw.simulate(aw.load_arm("two-link"), move, aw.Controller(Damper, {"kd": -5}))
        ... except aw.InputError as error:
        ...     print(error)
        controller.settings.kd: is -5. Give a value of zero or more.
    """

    kind: str | units.Kind
    """After `__init__`, it is a word only if the units depend on the joint's type."""
    example: str = "1"
    may_be_zero: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.kind, units.Kind):
            return
        words = [*_SAME_FOR_EVERY_JOINT, *units.JOINT_KINDS["revolute"]]
        if self.kind not in words:
            word = str(self.kind)
            raise InputError(f"unknown kind of setting {quoted(word)}", suggest(word, words))
        object.__setattr__(self, "kind", _SAME_FOR_EVERY_JOINT.get(self.kind, self.kind))


@dataclass(frozen=True)
class Choice:
    """Declares that a law's setting is one of some words. See `PerJoint` for where it goes.

    Args:
        choices: The words.

    Example:
        >>> import armwright as aw
        >>> aw.PD.SETTINGS["compensate"]
        Choice(choices=('bias', 'gravity', 'none'))
    """

    choices: tuple[str, ...]


@dataclass(frozen=True)
class Flag:
    """Declares that a law's setting is true or false. See `PerJoint` for where it goes.

    Attributes:
        choices: True and False.

    Example:
        >>> import armwright as aw
        >>> aw.PD.SETTINGS["scheduled"]
        Flag()
    """

    choices: ClassVar[tuple[bool, ...]] = (True, False)


@dataclass(frozen=True)
class Weight:
    """Declares that a law's setting is a matrix, its diagonal or one number.

    It reaches the law as it was given. See `PerJoint` for where it goes.

    Args:
        rows: How many rows the matrix has for each joint.
        example: A value as a study would give it, for messages to suggest.

    Example:
        >>> from armwright.linear import TimeVaryingLQR
        >>> TimeVaryingLQR.SETTINGS["R"]
        Weight(rows=1, example='0.01')
    """

    rows: int
    example: str


@dataclass(frozen=True)
class OneNumber:
    """Declares a built-in law's setting that is one quantity for the whole arm."""

    kind: units.Kind
    example: str
    may_be_zero: bool = True


@dataclass(frozen=True)
class PerAxis:
    """Declares a built-in law's setting that is one quantity, or one for each of the world's axes.

    It reaches the law as an array of shape (3,).
    """

    kind: units.Kind
    example: str
    may_be_zero: bool = True


@dataclass(frozen=True)
class LinearAndAngular:
    """Declares a built-in law's setting that has a `PerAxis` for position and one for orientation.

    It reaches the law as a dict of the two. A value that is no mapping is the `linear` one, and
    `angular` is zero by default.
    """

    linear: PerAxis
    angular: PerAxis

    @property
    def parts(self) -> dict[str, PerAxis]:
        """The two by name."""
        return {"linear": self.linear, "angular": self.angular}


Declaration = PerJoint | Choice | Flag | Weight | OneNumber | PerAxis | LinearAndAngular


def declared_settings(law: type) -> dict[str, Declaration]:
    """Return the declarations that a class itself makes in `SETTINGS`.

    Those of a base class do not count, since a subclass may give a setting another meaning. Nor
    does a `SETTINGS` that holds anything else, which a user's law may have for its own purposes.
    """
    settings = vars(law).get("SETTINGS")
    if isinstance(settings, dict) and all(isinstance(x, Declaration) for x in settings.values()):
        return settings
    return {}


def declared_quantities(law: type) -> dict[str, PerJoint | OneNumber | PerAxis]:
    """Return the settings that are quantities. A part has a name like "stiffness.linear"."""
    quantities: dict[str, PerJoint | OneNumber | PerAxis] = {}
    for name, setting in declared_settings(law).items():
        if isinstance(setting, LinearAndAngular):
            quantities |= {f"{name}.{part}": each for part, each in setting.parts.items()}
        elif isinstance(setting, PerJoint | OneNumber | PerAxis):
            quantities[name] = setting
    return quantities


def is_built_in(law: type) -> bool:
    """Return whether a class is one of Armwright's own."""
    return law.__module__.startswith("armwright.")


def check_signature(law: object, settings: Mapping[str, object]) -> None:
    """Refuse what is not a law's class, and settings that it does not take."""
    if not isinstance(law, type):
        raise InputError(
            f"the law is {quoted(repr(law))}, not a class",
            "Give the class itself, and its arguments as settings.",
            key="controller.law",
        )
    _check_methods(law)
    _check_names(law, settings)
    for name, setting in declared_settings(law).items():
        if name not in settings or not isinstance(setting, Choice | Flag):
            continue
        if settings[name] not in setting.choices:
            raise unknown_choice(name, settings[name], setting)
    check_together(law, settings)


def check_together(law: type, settings: Mapping[str, object]) -> None:
    """Apply the `check` of a class that declares its settings, if it has one of its own."""
    if declared_settings(law) and "check" in vars(law):
        law.check(dict(settings))  # type: ignore[attr-defined]


def unknown_choice(name: str, value: object, setting: Choice | Flag) -> InputError:
    """Return the error for a setting whose value is none of its choices."""
    fix = suggest(str(value), map(str, setting.choices))
    return InputError(f"unknown value {value!r}", fix, key=f"controller.settings.{name}")


def _check_methods(law: type) -> None:
    for method, arguments in _REQUIRED_METHODS.items():
        if getattr(law, method, None) in (None, object.__init__):
            raise InputError(
                f"{law.__name__} has no method {method}",
                f"Add `def {method}({arguments})`.",
                key="controller.law",
            )


class MisfitSettings(NamedTuple):
    """The settings that a class does not take, those that it needs and lacks, and all it names."""

    unknown: list[str]
    missing: list[str]
    named: list[str]


def misfit_settings(owner: type, settings: Mapping[str, object]) -> MisfitSettings:
    """Compare settings with the arguments that a class's `__init__` has after its context."""
    after_context = list(inspect.signature(owner).parameters.values())[1:]
    takes_any_name = any(x.kind == x.VAR_KEYWORD for x in after_context)
    named = {x.name: x for x in after_context if x.kind not in (x.VAR_KEYWORD, x.VAR_POSITIONAL)}
    required = [name for name, parameter in named.items() if parameter.default is parameter.empty]
    return MisfitSettings(
        unknown=[] if takes_any_name else [name for name in settings if name not in named],
        missing=[name for name in required if name not in settings],
        named=list(named),
    )


def _check_names(law: type, settings: Mapping[str, object]) -> None:
    """Refuse a setting that the law's `__init__` does not take, or the lack of one it needs."""
    unknown, missing, named = misfit_settings(law, settings)
    if unknown:
        name = unknown[0]
        raise InputError(
            f"{law.__name__} has no setting {quoted(str(name))}",
            suggest(str(name), named),
            key=f"controller.settings.{name}",
        )
    if missing:
        raise InputError(
            f"{law.__name__} needs the setting '{missing[0]}'", "Add it.", key="controller.settings"
        )
