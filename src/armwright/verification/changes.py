"""Changes to a study by dotted key: a case's `set`, and `--set`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from armwright.errors import Place, folded, match
from armwright.parsing.entry import Entry
from armwright.settings.changes import by_key, given_changes
from armwright.verification.joint_changes import (
    PAYLOADS,
    JointNames,
    displaced_joint_keys,
    is_under_joints,
    single_values,
    with_change,
    with_nested_joints,
)
from armwright.verification.laws import keys_of
from armwright.verification.list_changes import (
    STEPS,
    ItemKey,
    is_inside_a_list,
    item_changes,
    items_of,
    one_spelling,
    single_changes,
    with_item_changes,
    with_new_obstacles,
)

SECTIONS = (
    "move",
    "job",
    "obstacles",
    "controller",
    "loop",
    "plant",
    "simulation",
    "requirements",
    "joints",
)
VARIABLE_SECTIONS = ("plant", "loop", "move", "job", "obstacles", "controller", "joints")
"""The sections whose keys may stand under `vary` and `tune`."""

# Changing a key removes the keys that conflict with it, so that one change is enough.
_EXCLUDED_BY = {
    "move.to": ("by", "file"),
    "move.by": ("to", "file"),
    "move.file": ("to", "by", "via", "profile", "reserve", "duration", "speed"),
    "move.duration": ("speed",),
    "move.speed": ("duration",),
    "controller.omega": ("kp", "kd"),
    "controller.kp": ("omega", "zeta", "scheduled"),
}
_OF_A_MOVE = re.compile(
    r"(?P<owner>move|job\.steps(\[[0-9]+\]|\.[^.]+))\.(?P<name>[^.]+)(\..+)?", re.IGNORECASE
)
"""A key of a move or of a step. The keys of both displace each other in the same way."""
_REMOVAL = Entry(None, Place())


def section_of(key: str) -> str:
    """Return the first part of a dotted key."""
    return key.partition(".")[0]


def study_changes(values: Mapping[str, object]) -> dict[str, Entry]:
    """Return the changes that `--set` or a case gives, each by the dotted key that it replaces."""
    changes: dict[str, Entry] = {}
    for written, value in given_changes(values, SECTIONS).items():
        for key, entry in single_values(written, value):
            if match(key, changes):
                raise entry.error(f"{key} is set twice", "Remove one of the two.")
            changes[key] = entry
    return by_key(changes, sections=())


def overrides(changes: Mapping[str, Entry], key: str) -> bool:
    """Return whether these changes replace what another change gave a key."""
    parts = key.split(".")
    key_and_parents = [".".join(parts[:length]) for length in range(1, len(parts) + 1)]
    excluded = [f"{section_of(key)}.{name}" for name in _EXCLUDED_BY.get(key, ())]
    if of_a_move := _OF_A_MOVE.fullmatch(key):
        names = _EXCLUDED_BY.get(f"move.{folded(of_a_move['name'])}", ())
        if any(_is_changed(f"{of_a_move['owner']}.{name}", changes) for name in names):
            return True
    if match(key, PAYLOADS):
        excluded.append(f"{key}.mass")
    return any(match(name, changes) for name in key_and_parents + excluded)


def apply_changes(
    document: Entry, changes: Mapping[str, Entry], joint_names: JointNames | None = None
) -> Entry:
    """Return the study with these changes, and without the keys that they displace.

    With `joint_names`, a change can name one joint of a scale that is given as a list.
    """
    _refuse_swallowed_sections(document)
    document = _with_stiffness_in_parts(with_nested_joints(document), changes)
    replaced = dict.fromkeys(_replaced_section(document, changes), _REMOVAL)
    changes = single_changes(document, changes)
    outer = {key: entry for key, entry in changes.items() if not is_inside_a_list(key)}
    displaced = dict.fromkeys(_displaced_keys(document, outer), _REMOVAL)
    for key, entry in (outer | displaced | replaced).items():
        document = with_change(document, key, entry, joint_names)

    # The steps and the obstacles come second, since the changes above may replace their lists.
    inner = {key: entry for key, entry in changes.items() if key not in outer}
    document = with_new_obstacles(document, inner)
    of_items = item_changes(document, inner)
    given = outer | replaced | {str(key): entry for key, entry in of_items.items()}
    for name in ("vary", "tune"):  # A key that is given a value is no longer varied.
        if not match(name, changes):
            for key in list(_overridden_keys(document, document.child(name), "", given)):
                document = with_change(document, f"{name}.{key}", _REMOVAL, joint_names)
    displaced_in_steps = dict.fromkeys(_displaced_in_steps(document, of_items), _REMOVAL)
    return with_item_changes(document, of_items | displaced_in_steps)


def _with_stiffness_in_parts(document: Entry, changes: Mapping[str, Entry]) -> Entry:
    """Write `stiffness: K` out as `{linear: K}`, if a change is to one of its parts."""
    key = "controller.stiffness"
    stiffness = document.child("controller").child("stiffness")
    changes_a_part = any(folded(changed).startswith(f"{key}.") for changed in changes)
    if not (changes_a_part and stiffness) or isinstance(stiffness.value, dict):
        return document
    return document.changed({key: Entry({"linear": stiffness}, stiffness.place)})


def _replaced_section(document: Entry, changes: Mapping[str, Entry]) -> list[str]:
    """Return ["move"] if the changes give a whole job in its place, or the reverse.

    Refuse a change to a part of the one that the study does not have.
    """
    for new, old in (("move", "job"), ("job", "move")):
        keys = [key for key in changes if folded(key).startswith(f"{new}.")]
        if not keys or document.child(new) or not document.child(old) or match(old, changes):
            continue
        names = {folded(key.split(".")[1]) for key in keys if changes[key]}
        if "file" in names or ("from" in names and names & {"to", "by", "steps"}):
            return [old]
        problem = f"{keys[0]} can't be set, since the study has a {old} and no {new}"
        raise changes[keys[0]].error(problem, _fix_for_absent_section(keys[0]))
    return []


def _fix_for_absent_section(key: str) -> str:
    section, _, name = key.partition(".")
    if folded(section) == "job":
        return "Change a key of `move`, or give a whole job, with `from` and `steps`."
    if folded(section_of(name)) in ("from", "cycles"):
        return f"Write job.{name}, or give a whole move, with `from` and `to`."
    return (
        f"Write job.steps.STEP.{name}, where STEP is a step's name or its number from 1. Or give "
        "a whole move, with `from` and `to`."
    )


def _refuse_swallowed_sections(document: Entry) -> None:
    """Refuse a section that is indented under `vary` or `tune` by mistake.

    Only some commands read those two, so the section would be ignored silently.
    """
    for section in (document.child("vary"), document.child("tune")):
        for key, entry in _children(section).items():
            could_belong = entry and match(key, VARIABLE_SECTIONS)
            if not could_belong and (error := entry.too_deep(key)):
                raise error


def _children(entry: Entry) -> dict[str, Entry]:
    return entry.value if isinstance(entry.value, dict) else {}


def _overridden_keys(
    document: Entry, section: Entry, prefix: str, changes: Mapping[str, Entry]
) -> Iterator[str]:
    for name, entry in _children(section).items():
        key = prefix + name
        # A change to a joint's part is split into its values, and still fixes a list of parts.
        is_a_list_of_parts = is_under_joints(key) and isinstance(entry.value, list)
        is_overridden = overrides(changes, one_spelling(document, key))
        if is_overridden or (is_a_list_of_parts and _is_changed(key, changes)):
            yield key
            continue
        inside = list(_overridden_keys(document, entry, f"{key}.", changes))
        is_emptied = inside and inside == [f"{key}.{child}" for child in _children(entry)]
        yield from [key] if is_emptied else inside


def _displaced_keys(document: Entry, changes: Mapping[str, Entry]) -> Iterator[str]:
    """Yield the document's keys that conflict with a change, unless they are changed too."""
    for key, entry in changes.items():
        if not entry:
            continue
        if is_under_joints(key):
            displaced_keys = displaced_joint_keys(document, key, entry)
            yield from (other for other in displaced_keys if not _is_changed(other, changes))
            continue
        section = document.child(section_of(key))
        for name in _excluded_names(key, entry, section):
            displaced = f"{section_of(key)}.{name}"
            if section.child(name) and not _is_changed(displaced, changes):
                yield displaced


def _displaced_in_steps(document: Entry, changes: Mapping[ItemKey, Entry]) -> Iterator[ItemKey]:
    """Yield the steps' keys that conflict with a change, unless they are changed too."""
    by_text = {str(key): entry for key, entry in changes.items()}
    for key, entry in changes.items():
        if key.section == STEPS and key.inner and entry:
            step = items_of(document, STEPS)[key.position]
            for name in _excluded_names(f"move.{key.inner}", entry, step):
                displaced = key._replace(inner=name)
                if step.child(name) and not _is_changed(str(displaced), by_text):
                    yield displaced


def _is_changed(key: str, changes: Mapping[str, Entry]) -> bool:
    """Return whether the changes give a key, or any key inside it."""
    return any(f"{folded(changed)}.".startswith(f"{folded(key)}.") for changed in changes)


def _excluded_names(key: str, entry: Entry, section: Entry) -> Sequence[str]:
    """Return the names in the key's section that conflict with its new value."""
    if match(key, ["move.profile"]):
        if match(entry.text(), ["time-optimal"]):
            return ["duration", "speed"]
        if match(entry.text(), ["step"]):
            return ["duration", "reserve", "speed"]
        return ["reserve"] if match(entry.text(), ["line"]) else ["reserve", "speed"]
    if match(key, ["controller.type"]) and (new_keys := keys_of(entry.text())):
        old_keys = keys_of(section.child("type").text()) or ()
        return [name for name in old_keys if name not in new_keys]
    if of_a_move := _OF_A_MOVE.fullmatch(key):  # A change to `to.xyz` displaces what `to` does.
        key = f"move.{of_a_move['name']}"
    known = match(key, _EXCLUDED_BY)
    return _EXCLUDED_BY[known] if known else ()
