"""Changes to a study by dotted key: a case's `set`, and `--set`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from armwright.errors import Place, match
from armwright.parsing.entry import Entry
from armwright.verification.laws import keys_of

SECTIONS = ("move", "controller", "loop", "plant", "simulation", "requirements")
# Changing a key takes away those that it can't stand beside, so that a choice stays one line.
_RIVALS = {
    "move.to": ("by", "file"),
    "move.by": ("to", "file"),
    "move.file": ("to", "by", "via", "profile", "reserve", "duration"),
    "controller.omega": ("kp", "kd"),
    "controller.kp": ("omega", "zeta", "scheduled"),
}


def overrides(changes: Mapping[str, Entry], key: str) -> bool:
    """Whether these changes replace what another change gave a key."""
    names = [".".join(key.split(".")[:n]) for n in range(1, key.count(".") + 2)]
    section = key.partition(".")[0]
    rivals = [f"{section}.{rival}" for rival in _RIVALS.get(key, ())]
    return any(match(name, changes) for name in (*names, *rivals))


def apply_changes(document: Entry, changes: Mapping[str, Entry]) -> Entry:
    _refuse_swallowed_sections(document)
    removed = {}
    for key, entry in changes.items():
        section = key.partition(".")[0]
        for name in _displaced(key, entry, document.child(section)) if entry else ():
            if document.child(section).child(name) and not match(f"{section}.{name}", changes):
                removed[f"{section}.{name}"] = Entry(None, Place())
    for name in ("vary", "tune"):  # A key that is given a value is no longer varied.
        for key in () if match(name, changes) else _pinned(document.child(name), "", changes):
            removed[f"{name}.{key}"] = Entry(None, Place())
    return document.changed({**changes, **removed})


def _refuse_swallowed_sections(document: Entry) -> None:
    """Only some commands read `vary` and `tune`, so a section indented into one would be lost."""
    for section in (document.child("vary"), document.child("tune")):
        for key, entry in section.value.items() if isinstance(section.value, dict) else ():
            could_belong = entry and match(key, ("move", "controller", "loop", "plant"))
            if not could_belong and (error := entry.too_deep(key)):
                raise error


def _pinned(section: Entry, prefix: str, changes: Mapping[str, Entry]) -> Iterator[str]:
    for name, entry in section.value.items() if isinstance(section.value, dict) else ():
        if overrides(changes, prefix + name):
            yield prefix + name
        else:
            yield from _pinned(entry, f"{prefix}{name}.", changes)


def _displaced(key: str, entry: Entry, section: Entry) -> Sequence[str]:
    if match(key, ["move.profile"]):
        is_optimal = match(entry.text(), ["time-optimal"])
        return ["duration"] * bool(is_optimal or match(entry.text(), ["step"])) + ["reserve"] * (
            not is_optimal
        )
    if match(key, ["controller.type"]) and (keys := keys_of(entry.text())):
        before = keys_of(section.child("type").text()) or ()
        return [name for name in before if name not in keys]
    return _RIVALS.get(match(key, _RIVALS) or "", ())
