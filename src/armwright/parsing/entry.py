"""A value in a YAML file that knows where it was written, and how to be read."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from armwright.errors import InputError, Place, match, nearest, quoted, suggest
from armwright.parsing import units
from armwright.parsing.blocks import Position, spaces
from armwright.type_aliases import Json

_MISSPELT = 0.8  # An unknown key this similar to a known one is misspelt, not misplaced.
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,15}")


@dataclass(frozen=True)
class Entry:
    """Text, a list or a mapping, or None where the file gives nothing.

    Scalars stay text until a reader says what it expects, so YAML never guesses a type.
    """

    value: str | list[Entry] | dict[str, Entry] | None
    place: Place
    is_quoted: bool = False
    is_null: bool = False
    """Whether the value is an explicit `null`, and not blank."""
    is_removal: bool = False
    """Whether an override set the value to `null`, which removes its key."""
    joints: tuple[tuple[str, str], ...] = ()
    """The name and type of each joint, if this is one value for joints of both types."""
    position: Position | None = field(default=None, compare=False, repr=False)
    """Where its key stands, if that is in an indented block."""

    def __bool__(self) -> bool:
        return self.value is not None

    def error(self, problem: str, fix: str) -> InputError:
        """Return the error for a problem with this entry."""
        return self.place.error(problem, fix)

    def child(self, key: str) -> Entry:
        """Return the entry under a key, in any letter case, or an empty one."""
        if isinstance(self.value, dict) and (found := match(key, self.value)):
            return self.value[found]
        return Entry(None, replace(self.place, key=join(self.place.key, key)))

    def mapping(self) -> dict[str, Entry]:
        """Read a mapping, with its keys as they are written. An empty entry has none."""
        if self.value is None or isinstance(self.value, dict):
            return self.value or {}
        raise self._expected(
            "keys with values", "Write `key: value`, with a space after the colon."
        )

    def fields(
        self, keys: Iterable[str], what: str = "key", *, nullable: Collection[str] = ()
    ) -> dict[str, Entry]:
        """Read a mapping with known keys, and return an entry for each, empty where it is absent.

        Any other key is an error, whose message calls it an unknown `what`. A key in `nullable` may
        be `null`, and its entry then says so.
        """
        keys = list(keys)
        self._check_indentation(keys)
        found: dict[str, Entry] = {}
        for written, entry in self.mapping().items():
            key = match(written, keys)
            if key is None and not entry and written[:1].isdigit():
                raise entry.error(
                    f"a comma splits a number before {quoted(written)}", "Write a decimal point."
                )
            if key is None:
                raise entry.unknown(written, keys, f"unknown {what} {quoted(written)}")
            if key in found:
                raise entry.error(f"'{key}' is given twice", "Remove one of the two.")
            is_allowed_null = entry.is_null and key in nullable
            if not entry and not entry.is_removal and not is_allowed_null:
                raise entry.error("has no value", "Give it one, or remove the key.")
            found[key] = entry
        absent = Entry(None, self.place)
        kept = {key: entry for key, entry in found.items() if entry or key in nullable}
        return {key: kept[key] if key in kept else absent.child(key) for key in keys}

    def unknown(self, key: str, choices: Sequence[str], problem: str) -> InputError:
        """Return the error for this entry's key, which is misspelt or misplaced."""
        if self.position and key != key.lstrip():
            return self.error(
                "the indentation of this line holds a no-break or other special space",
                "Indent it with plain spaces.",
            )
        fix = suggest(key, choices)
        if self.position is None:
            return self.error(problem, fix)
        if error := self.too_deep(key):
            return error
        if not nearest(key, choices, _MISSPELT):
            fix = f"{fix} {self.position.hint()}".strip()
        return self.error(problem, fix)

    def too_deep(self, key: str) -> InputError | None:
        """Return the error for this entry's key, if a block further out expects it."""
        return self.position.too_deep(key, self.place) if self.position else None

    def _check_indentation(self, keys: list[str]) -> None:
        """Refuse an unknown key right below an empty one, and note what this block expects."""
        indented = [
            (key, entry, entry.position) for key, entry in self.mapping().items() if entry.position
        ]
        for _, _, position in indented:
            position.block.expected.update(keys)
        for (key_above, above, _), (key, entry, position) in itertools.pairwise(indented):
            is_below_empty_key = not above and not above.is_null and match(key_above, keys)
            if is_below_empty_key and not nearest(key, keys, _MISSPELT):
                raise entry.too_deep(key) or entry.error(
                    f"{quoted(key)} is not indented under {quoted(key_above)}, which is left empty",
                    f"Indent it by {spaces(position.block.depth + 2)}, with any other lines "
                    f"that belong under {quoted(key_above)}.",
                )

    def required(self, example: str) -> Entry:
        """Return this entry, or refuse it if it is empty. `example` is a value for it, as YAML."""
        if not self:
            raise self.place.missing_key_error(example)
        return self

    def items(self) -> list[Entry]:
        """Read a list. An empty entry has no items."""
        if self.value is None or isinstance(self.value, list):
            return self.value or []
        raise self._expected("a list", "Write [a, b], or start each item's line with `- `.")

    def one_or_more(self) -> list[Entry]:
        """Return the items of a list, or a single value as a list of one."""
        return [self] if isinstance(self.value, str) else self.items()

    def text(self, default: str = "") -> str:
        """Read a single value as text."""
        if self.value is None or isinstance(self.value, str):
            return default if self.value is None else self.value
        raise self._expected("one value", "Write a single value; put text in quotes.")

    def choice(self, choices: Iterable[str], default: str = "", what: str = "value") -> str:
        """Read one of the choices, in any letter case, and return it as `choices` spells it."""
        choices = list(choices)
        text = self.text(default)
        found = match(text, choices)
        if found is None:
            raise self.error(f"unknown {what} {quoted(text)}", suggest(text, choices))
        return found

    def flag(self, default: bool) -> bool:
        """Read true or false, yes or no, or on or off."""
        text = self.text(str(default))
        if text.casefold() not in _TRUTHS:
            raise self.error(f"{quoted(text)} is neither true nor false", "Write true or false.")
        return _TRUTHS[text.casefold()]

    def quantity(self, kind: units.Kind, default: float = 0.0) -> float:
        """Read a number with or without a unit, and return it in SI."""
        if not self:
            return default
        try:
            return units.quantity(self.text(), kind, self.place)
        except InputError as error:
            if self.joints and self.unit:
                examples = units.for_each_type(self.text(), kind)
                if examples:
                    raise self.error(error.problem, self._advise_by_type(examples)) from None
            raise

    def _advise_by_type(self, examples: Mapping[str, str]) -> str:
        """Return the fix of writing a mapping, since no one unit suits both types of joint."""
        names = [name for name, _ in self.joints]
        if any(match(joint_type, names) for joint_type in examples):
            # A joint is named like a type, so that type's key would mean only that joint.
            examples = {name: examples[joint_type] for name, joint_type in self.joints}
        mapping = ", ".join(f"{key}: {value}" for key, value in examples.items())
        return f"Revolute and prismatic joints each need their own value, as in {{{mapping}}}."

    def positive(self, kind: units.Kind, default: float = 0.0) -> float:
        """Read a quantity that must be more than zero."""
        return self.non_negative(kind, default, zero=False)

    def non_negative(self, kind: units.Kind, default: float = 0.0, *, zero: bool = True) -> float:
        """Read a quantity that can't be negative, nor zero unless `zero` allows that."""
        value = self.quantity(kind, default)
        if self and (value < 0 or (value == 0 and not zero)):
            least = "zero or more" if zero else "more than zero"
            raise self.error(f"{quoted(self.text())} must be {least}", f"Give a value of {least}.")
        return value

    def frequency(self) -> float:
        """Read a frequency, and return it in rad/s. It needs a unit, since it could be in Hz."""
        if self.unit == "":
            raise self.error(
                f"{quoted(self.text())} could be Hz or rad/s",
                f"Write '{self.text()} Hz' or '{self.text()} rad/s'.",
            )
        return self.positive(units.FREQUENCY)

    @property
    def unit(self) -> str | None:
        """The unit as typed: empty for a bare number, None for anything but a quantity."""
        parts = units.split(self.value) if isinstance(self.value, str) else None
        if parts is None:
            return None
        _, unit = parts
        return unit

    def vector(self, kind: units.Kind, *lengths: int) -> list[float]:
        """Read a list of quantities that has one of these lengths, and return them in SI."""
        items = self.items()
        if len(items) not in lengths:
            wanted = " or ".join(map(str, lengths))
            raise self.error(
                f"{self} has {len(items)} values, not {wanted}",
                f"Give {wanted}, separated by commas, with a point for decimals.",
            )
        return [item.required("0").quantity(kind) for item in items]

    def per_joint(self, names: Sequence[str], types: Sequence[str] = ()) -> list[Entry]:
        """Return an entry for each joint, from one value, a list, or a mapping (see `by_joint`)."""
        if isinstance(self.value, dict):
            return self.by_joint(names, types)
        if not isinstance(self.value, list):
            joints = tuple(zip(names, types, strict=True)) if len(set(types)) > 1 else ()
            return [replace(self, joints=joints)] * len(names)
        if len(self.value) != len(names):
            hint = " Decimals take a point." if len(self.value) > len(names) else ""
            raise self.error(
                f"{self} has {_count(len(self.value), 'value')} for {_count(len(names), 'joint')}",
                f"Give one for each of {', '.join(names)}, or one bare value for all.{hint}",
            )
        return [item.required("0") for item in self.value]

    def by_joint(self, names: Sequence[str], types: Sequence[str] = ()) -> list[Entry]:
        """Return an entry for each joint, from a mapping by name or, given `types`, by type.

        A joint's name has priority over its type, and a key that is both is a name. The joints that
        the mapping leaves out get empty entries.
        """
        if not types:
            return list(self.fields(names, "joint").values())
        type_keys = [key for key in units.JOINT_KINDS if not match(key, names)]
        given = self.fields([*names, *type_keys], "joint")
        given_by_type = {key: given[key] for key in type_keys if given[key]}
        entries = [
            given[name] or given_by_type.get(joint_type, given[name])
            for name, joint_type in zip(names, types, strict=True)
        ]
        if given_by_type and not any(entries):
            absent_type = next(iter(given_by_type))
            raise given[absent_type].error(
                f"the arm has no {absent_type} joint", f"Give a value for `{types[0]}` instead."
            )
        return entries

    def plain(self) -> Json:
        """Return the value as Python data, for a reader that can't say what it expects."""
        if isinstance(self.value, dict):
            return {key: entry.plain() for key, entry in self.value.items()}
        if isinstance(self.value, list):
            return [entry.plain() for entry in self.value]
        if self.value is None or self.is_quoted:
            return self.value
        if self.value.casefold() in ("true", "false"):
            return self.flag(False)
        if self.value.casefold() in _TRUTHS:
            raise self.error(
                f"{quoted(self.value)} could be text or a truth value",
                "Write true or false, or put it in quotes.",
            )
        if _INTEGER.fullmatch(self.value):
            return int(self.value)
        number = units.any_quantity(self.value, self.place)
        return self.value if number is None else number

    def changed(self, changes: Mapping[str, Entry]) -> Entry:
        """Return a copy with new entries at these dotted keys. An empty entry removes its key."""
        result = self
        for dotted_key, entry in changes.items():
            result = _with_entry_at(result, dotted_key.split("."), entry)
        return result

    def _expected(self, what: str, fix: str) -> InputError:
        return self.error(f"expected {what}, not {quoted(str(self))}", fix)

    def __str__(self) -> str:
        if isinstance(self.value, dict):
            return "{" + ", ".join(f"{key}: {entry}" for key, entry in self.value.items()) + "}"
        if isinstance(self.value, list):
            return "[" + ", ".join(map(str, self.value)) + "]"
        return "null" if self.value is None else self.value


def _with_entry_at(old: Entry, path: list[str], new: Entry) -> Entry:
    """Return a copy of `old` that has `new` at the end of a path of keys."""
    if not path:
        return replace(_moved_to(new, old.place.key), is_removal=new.is_null)
    if old and not isinstance(old.value, dict):
        raise new.error(
            f"{old.place.key} is {old}, which has no key {quoted(path[0])}",
            f"Set {old.place.key} as a whole.",
        )
    children = dict(old.mapping())
    key, rest = _first_key(path, children)
    old_child = old.child(key)
    children[key] = _with_entry_at(old_child, rest, new)
    if old_child and not children[key]:
        del children[key]
    place = old.place if old else replace(new.place, key=old.place.key)
    return Entry(children, place, position=old.position)


def _first_key(path: list[str], children: Mapping[str, Entry]) -> tuple[str, list[str]]:
    """Split a path into its first key and the rest. A key that exists may itself hold dots."""
    for length in range(len(path), 0, -1):
        if key := match(".".join(path[:length]), children):
            return key, path[length:]
    return path[0], path[1:]


def _moved_to(entry: Entry, key: str | None) -> Entry:
    """Return a copy of an entry whose place, and those of all entries in it, are under this key."""
    value = entry.value
    if isinstance(value, dict):
        value = {name: _moved_to(child, join(key, name)) for name, child in value.items()}
    elif isinstance(value, list):
        value = [_moved_to(item, f"{key}[{index}]") for index, item in enumerate(value)]
    return replace(entry, value=value, place=replace(entry.place, key=key))


def join(parent: str | None, key: str) -> str:
    """Return the dotted key of a key under its parent."""
    return f"{parent}.{key}" if parent else key


def versioned_fields(document: Entry, keys: Iterable[str], newest: int) -> dict[str, Entry]:
    """Read a file's top-level fields. Check its version first, as a newer file has unknown keys."""
    version = document.child("version")
    if version and version.text().removesuffix(".0") not in map(str, range(1, newest + 1)):
        raise version.error(
            f"this release can't read version {quoted(version.text())}",
            f"Write `version: {newest}`, or upgrade Armwright if the file is from a newer one.",
        )
    fields = document.fields(keys)
    version.required(str(newest))
    return fields


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def whole_number(entry: Entry) -> int:
    """Read a whole number that is not negative. An empty entry gives 0."""
    value = entry.non_negative(units.NUMBER)
    if value % 1:
        raise entry.error(f"{entry} is not a whole number", "Give one.")
    return int(value)
