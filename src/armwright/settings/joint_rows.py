"""A section that gives keys of an arm file by joint, sorted into one row for each joint."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from armwright.description.joint_keys import JOINT_KEYS, MASS_KEYS, NULLABLE_KEYS
from armwright.errors import folded, match, quoted
from armwright.parsing.entry import Entry

ROW_KEYS = (*MASS_KEYS, *JOINT_KEYS, "collision", "whole_body")
_EXAMPLE = "{gear: {backlash: 1 arcmin}}"


def by_name(section: Entry) -> Entry:
    """Return a section as a mapping by joint, though it may be a list of rows with names."""
    if not isinstance(section.value, list):
        return section
    rows: dict[str, Entry] = {}
    for row in section.value:
        keys = row.mapping()
        name = row.child("name").required("elbow").text()
        if name in rows:
            raise row.error(f"joint {quoted(name)} is listed twice", "Merge the two entries.")
        others = {key: entry for key, entry in keys.items() if not match(key, ["name"])}
        rows[name] = replace(row, value=others)
    return replace(section, value=rows)


def joint_rows(section: Entry, joints: Sequence[str]) -> dict[str, Entry]:
    """Return the keys of each joint that a section names, as a mapping.

    Keys may be nested or dotted, and a joint's name may hold dots itself.
    """
    rows: dict[str, Entry] = {}
    for name, path, entry in _pieces(by_name(section), "", joints):
        if not path and isinstance(entry.value, str | list):
            raise entry.error(
                f"expected keys with values, not {quoted(str(entry))}",
                f"Give keys of an arm file's joint, such as {_EXAMPLE}.",
            )
        if not path and not entry:
            if not entry.is_null:
                raise entry.error("has no value", f"Give it keys, such as {_EXAMPLE}.")
            continue
        row = rows.get(name, Entry({}, entry.place) if path else replace(entry, value={}))
        for key, value in ({path: entry} if path else entry.mapping()).items():
            row = _with_key(row, key.split("."), value)
        rows[name] = row
    for row in rows.values():
        _refuse_idle_nulls(row)
    return rows


def _refuse_idle_nulls(row: Entry) -> None:
    """Refuse a `null` that found no key of the study to remove, and can't remove the arm's."""
    for key, entry in row.mapping().items():
        if entry.is_null and match(key, ROW_KEYS) and not match(key, NULLABLE_KEYS):
            raise entry.error(
                "can't be removed from the arm's file",
                f"Give it another value, or remove one of {', '.join(NULLABLE_KEYS)}.",
            )


def split_at_joint(key: str, joints: Sequence[str]) -> tuple[str, str] | None:
    """Return the joint that a dotted key names as a user spells it, and the rest of the key."""
    if name := match(key, joints):
        return name, ""
    parts = key.split(".")
    for length in range(len(parts) - 1, 0, -1):
        if name := match(".".join(parts[:length]), joints):
            return name, ".".join(parts[length:])
    return None


def _pieces(section: Entry, prefix: str, joints: Sequence[str]) -> Iterator[tuple[str, str, Entry]]:
    """Yield each entry with the joint that it is for, and its dotted path in that joint."""
    for written, entry in section.mapping().items():
        key = prefix + written
        begins_a_name = any(folded(name).startswith(f"{folded(key)}.") for name in joints)
        if begins_a_name and isinstance(entry.value, dict):
            yield from _pieces(entry, f"{key}.", joints)
        elif found := split_at_joint(key, joints):
            yield *found, entry
        else:
            raise entry.unknown(key, joints, f"unknown joint {quoted(key)}")


def _with_key(row: Entry, path: list[str], value: Entry) -> Entry:
    """Return a mapping with one more value, and refuse a key that it has already."""
    children = dict(row.mapping())
    key = match(path[0], children) or path[0]
    old = children.get(key)
    if old is not None and not isinstance(old.value, dict):
        raise value.error(f"{quoted(key)} is given twice", "Remove one of the two.")
    if len(path) > 1:
        children[key] = _with_key(old or Entry({}, value.place), path[1:], value)
    elif old is None:
        children[key] = value
    elif isinstance(value.value, dict):
        for name, child in value.value.items():
            children[key] = _with_key(children[key], [name], child)
    else:
        raise value.error(f"{quoted(key)} is given twice", "Remove one of the two.")
    return replace(row, value=children)
