"""A study's `controller` section. The one place that maps a `type` to a law."""

from __future__ import annotations

import inspect
from pathlib import Path
from typing import Any

from armwright.controllers import PD, ComputedTorque, Controller, FeedforwardPID
from armwright.controllers.settings import Choice, PerJoint, Weight, declared
from armwright.errors import match, quoted, suggest
from armwright.linear import TimeVaryingLQR
from armwright.mechanics import Arm
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.settings.joint_values import frequencies, joint_entries
from armwright.simulation.validation import PAYLOAD_WORDS
from armwright.user_code.loader import class_file, load_class

LAWS: dict[str, type] = {
    "feedforward-pid": FeedforwardPID,
    "pd": PD,
    "computed-torque": ComputedTorque,
    "tv-lqr": TimeVaryingLQR,
}
_MODEL_KEYS = ("type", "payload", "armature", "observer")


def read_controller(section: Entry, arm: Arm, folder: Path) -> Controller:
    section.required("{type: feedforward-pid, omega: 30 rad/s}").mapping()
    kind = section.child("type")
    if not kind:  # A misspelt `type` deserves its own message.
        section.fields([*_MODEL_KEYS, "settings", *(k for x in LAWS.values() for k in declared(x))])
    if path := class_file(kind.required("feedforward-pid"), folder):
        law = load_class(path, kind)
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
        payload.choice(PAYLOAD_WORDS, what="mass or word") if is_word else payload.size(units.MASS),
        keys["armature"].flag(True),
        _observer(keys["observer"], arm),
    )


def keys_of(kind: str) -> list[str] | None:
    """The keys that go with a `type`, or None if it is unknown."""
    if name := match(kind, LAWS):
        return [*_MODEL_KEYS, *declared(LAWS[name])]
    return [*_MODEL_KEYS, "settings"] if ":" in kind else None


def _observer(section: Entry, arm: Arm) -> Any:
    (bandwidth,) = section.fields(["bandwidth"]).values()
    return frequencies(bandwidth.required("60 rad/s"), arm) if section else None


def _built_in_settings(law: type, keys: dict[str, Entry], arm: Arm) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    signature = inspect.signature(law).parameters
    for name, setting in declared(law).items():
        entry = keys[name]
        if not entry and signature[name].default is not inspect.Parameter.empty:
            continue
        if isinstance(setting, Weight):
            settings[name] = _numbers_in(entry.required(setting.example))
        elif isinstance(setting, PerJoint):
            settings[name] = [
                item.required(setting.example).size(
                    units.JOINT_KINDS[kind][setting.kind]
                    if isinstance(setting.kind, str)
                    else setting.kind,
                    zero=setting.may_be_zero,
                )
                for item, kind in zip(joint_entries(entry, arm), arm.joint_types, strict=True)
            ]
        else:
            settings[name] = (
                entry.choice(setting.choices) if isinstance(setting, Choice) else entry.flag(False)
            )
    return settings


def _numbers_in(entry: Entry) -> Any:
    if isinstance(entry.value, list):
        return list(map(_numbers_in, entry.value))
    return entry.required("0").quantity(units.NUMBER)


def _users_settings(law: type, section: Entry) -> dict[str, Any]:
    names = list(inspect.signature(law).parameters)[1:]
    return {match(key, names) or key: entry.plain() for key, entry in section.mapping().items()}
