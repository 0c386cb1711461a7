"""A study's `controller` section. This is the one place that maps a `type` to a law."""

from __future__ import annotations

import inspect
from pathlib import Path

import numpy as np

from armwright.controllers import (
    PD,
    Admittance,
    ComputedTorque,
    Controller,
    FeedforwardPID,
    Impedance,
    Setpoint,
)
from armwright.controllers.inherited_settings import check_inherited
from armwright.controllers.interface import PAYLOAD_WORDS
from armwright.controllers.settings import (
    Choice,
    LinearAndAngular,
    OneNumber,
    PerAxis,
    PerJoint,
    Weight,
    declared_settings,
)
from armwright.errors import match, quoted, suggest
from armwright.linear import TimeVaryingLQR
from armwright.mechanics import Arm
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.settings.joint_values import frequencies, joint_entries
from armwright.settings.payload import Payload, read_payload
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Nest
from armwright.user_code.loader import class_file, load_class

LAWS: dict[str, type] = {
    "feedforward-pid": FeedforwardPID,
    "pd": PD,
    "computed-torque": ComputedTorque,
    "tv-lqr": TimeVaryingLQR,
    "setpoint": Setpoint,
    "impedance": Impedance,
    "admittance": Admittance,
}
_COMMON_KEYS = ("type", "payload", "armature", "observer", "collision_threshold")
_USER_LAW_KEYS = (*_COMMON_KEYS, "settings")


def read_controller(section: Entry, arm: Arm, folder: Path) -> Controller:
    """Read the section. The file of a user's law is looked for from `folder`."""
    section.required("{type: feedforward-pid, omega: 30 rad/s}").mapping()
    kind = section.child("type")
    if not kind:  # A misspelt `type` deserves its own message.
        built_in_keys = [key for law in LAWS.values() for key in declared_settings(law)]
        section.fields([*_USER_LAW_KEYS, *built_in_keys])
    if path := class_file(kind.required("feedforward-pid"), folder):
        law = load_class(path, kind)
        keys = section.fields(_USER_LAW_KEYS)
        settings = _user_settings(law, keys["settings"])
    else:
        law = _built_in_law(kind)
        keys = section.fields([*_COMMON_KEYS, *declared_settings(law)])
        settings = _built_in_settings(law, keys, arm)
    is_a_body = isinstance(keys["payload"].value, dict)
    body = read_payload(keys["payload"]) if is_a_body else Payload(0.0)
    return Controller(
        law,
        settings,
        payload=float(body.mass) if is_a_body else _read_mass_or_word(keys["payload"]),
        payload_com=body.com,
        payload_inertia=body.inertia,
        armature=keys["armature"].flag(default=True),
        observer=_read_observer(keys["observer"], arm),
        collision_threshold=_read_threshold(keys["collision_threshold"], arm),
    )


def is_user_law(kind: str) -> bool:
    """Return whether a `type` names a user's class, as `file.py:ClassName` does."""
    return ":" in kind


def keys_of(kind: str) -> list[str] | None:
    """Return the keys that go with a `type`, or None if it is unknown."""
    if name := match(kind, LAWS):
        return [*_COMMON_KEYS, *declared_settings(LAWS[name])]
    return list(_USER_LAW_KEYS) if is_user_law(kind) else None


def check_inherited_settings(setup: Setup, section: Entry) -> None:
    """Check what a user's law passes on to a built-in one as that one's own, units included."""
    controller = setup.controller
    arm = setup.arm
    inherited = check_inherited(controller.law, controller.settings, setup.context())
    for name, setting in inherited.items():
        items = section.child(name).per_joint(arm.joint_names, arm.joint_types)
        for item, joint_type in zip(items, arm.joint_types, strict=True):
            if item.unit:
                item.non_negative(_kind_of(setting, joint_type))


def _built_in_law(kind: Entry) -> type:
    name = match(kind.text(), LAWS)
    if name is None:
        raise kind.error(
            f"unknown law {quoted(kind.text())}",
            f"{suggest(kind.text(), LAWS)} A law of your own is written file.py:ClassName.",
        )
    return LAWS[name]


def _read_mass_or_word(entry: Entry) -> float | str:
    if entry and entry.unit is None:
        return entry.choice(PAYLOAD_WORDS, what="mass or word")
    return entry.non_negative(units.MASS)


def _read_observer(section: Entry, arm: Arm) -> Array | None:
    bandwidth = section.fields(["bandwidth"])["bandwidth"]
    return frequencies(bandwidth.required("60 rad/s"), arm) if section else None


def _read_threshold(entry: Entry, arm: Arm) -> Array | None:
    if not entry:
        return None
    return np.array(_read_per_joint(entry, PerJoint("torque", "5"), arm))


def _built_in_settings(law: type, keys: dict[str, Entry], arm: Arm) -> dict[str, object]:
    settings: dict[str, object] = {}
    parameters = inspect.signature(law).parameters
    for name, setting in declared_settings(law).items():
        entry = keys[name]
        if not entry and parameters[name].default is not inspect.Parameter.empty:
            continue
        if isinstance(setting, Weight):
            settings[name] = _read_nested_numbers(entry.required(setting.example))
        elif isinstance(setting, PerJoint):
            settings[name] = _read_per_joint(entry, setting, arm)
        elif isinstance(setting, OneNumber):
            settings[name] = _read_number(entry, setting)
        elif isinstance(setting, PerAxis):
            settings[name] = _read_per_axis(entry, setting)
        elif isinstance(setting, LinearAndAngular):
            settings[name] = _read_linear_and_angular(entry, setting)
        elif isinstance(setting, Choice):
            settings[name] = entry.choice(setting.choices)
        else:
            settings[name] = entry.flag(default=False)
    return settings


def _read_per_joint(entry: Entry, setting: PerJoint, arm: Arm) -> list[float]:
    values = []
    for item, joint_type in zip(joint_entries(entry, arm), arm.joint_types, strict=True):
        kind = _kind_of(setting, joint_type)
        values.append(item.required(setting.example).non_negative(kind, zero=setting.may_be_zero))
    return values


def _read_number(entry: Entry, setting: OneNumber | PerAxis) -> float:
    entry.required(setting.example)
    if setting.kind is units.FREQUENCY and entry.text() != "0":
        return entry.frequency()
    return entry.non_negative(setting.kind, zero=setting.may_be_zero)


def _read_per_axis(entry: Entry, setting: PerAxis) -> list[float]:
    if not isinstance(entry.value, list):
        return [_read_number(entry, setting)] * 3
    entry.vector(setting.kind, 3)  # This refuses anything but three values.
    return [_read_number(item, setting) for item in entry.items()]


def _read_linear_and_angular(entry: Entry, setting: LinearAndAngular) -> dict[str, list[float]]:
    entry.required(f"{{linear: {setting.linear.example}, angular: {setting.angular.example}}}")
    if not isinstance(entry.value, dict):
        return {"linear": _read_per_axis(entry, setting.linear)}
    keys = entry.fields(setting.parts)
    parts = {"linear": _read_per_axis(keys["linear"], setting.linear)}
    if keys["angular"]:
        parts["angular"] = _read_per_axis(keys["angular"], setting.angular)
    return parts


def _kind_of(setting: PerJoint, joint_type: str) -> units.Kind:
    """Return the kind of quantity that a setting is on a joint of this type."""
    if isinstance(setting.kind, str):
        return units.JOINT_KINDS[joint_type][setting.kind]
    return setting.kind


def _read_nested_numbers(entry: Entry) -> Nest:
    if isinstance(entry.value, list):
        return [_read_nested_numbers(item) for item in entry.value]
    return entry.required("0").quantity(units.NUMBER)


def _user_settings(law: type, section: Entry) -> dict[str, object]:
    """Return the settings, with each key spelt as the law's `__init__` spells it."""
    names = list(inspect.signature(law).parameters)[1:]  # The first is the context.
    return {match(key, names) or key: entry.plain() for key, entry in section.mapping().items()}
