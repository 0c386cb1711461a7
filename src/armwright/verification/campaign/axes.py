"""The keys under `vary` or `tune`, each with its range or its list."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from armwright.controllers.settings import is_built_in
from armwright.errors import folded, match, quoted
from armwright.parsing.entry import Entry
from armwright.settings.joint_values import joint_quantities
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array
from armwright.verification.study import Case, Study, variant

SECTIONS = ("plant", "loop", "move", "controller")
_GROUPS = (*SECTIONS, "plant.flexibility", "controller.observer", "controller.settings")
_NUMBERS = {
    "move.from": "move.start",
    "move.to": "move.target",
    "controller.observer.bandwidth": "controller.observer",
}
_LISTS_ONLY = ("loop.rate", "loop.delay", "loop.noise_seed", "move.cycles", "move.reserve")
_FREQUENCIES = ("controller.observer", "plant.flexibility.resonance")


@dataclass(frozen=True, eq=False)
class Choices:
    """A key that takes each of some values, which may be of any kind."""

    key: str
    entry: Entry

    @property
    def labels(self) -> list[str]:
        return [self.key]

    def index(self, shares: Array) -> Array:
        count = len(self.entry.items())
        return np.minimum(shares[..., 0] * count, count - 1).astype(int)

    def setting(self, shares: Array) -> str:
        item = self.entry.items()[int(self.index(shares))]
        return json.dumps(item.value) if item.is_quoted else str(item)


@dataclass(frozen=True, eq=False)
class Range:
    """A key between two ends, in SI. `number` is its name in a setup.

    Ends that are single values make one dimension. Lists make one for each item that differs.
    """

    key: str
    entry: Entry
    number: str
    low: Array
    high: Array
    labels: list[str]
    digits: int

    def values(self, shares: Array) -> Array:
        """Rounded to `digits` of the span, so that they are short to write and read back alike."""
        values = np.tile(self.low.ravel(), (*shares.shape[:-1], 1))
        for i, item in enumerate(np.flatnonzero(self.low != self.high)):
            low, high, share = self.low.flat[item], self.high.flat[item], shares[..., i]
            decimals = int(self.digits - 1 - np.floor(np.log10(abs(high - low))))
            inside = np.round(low + share * (high - low), decimals).clip(*sorted((low, high)))
            values[..., item] = np.where(share == 0, low, np.where(share == 1, high, inside))
        return values.reshape(shares.shape[:-1] + self.low.shape)

    def setting(self, shares: Array) -> float | str | list[float]:
        """What to give the key for one run: a number or a list in SI, unless it needs a unit."""
        value = self.values(shares)
        if self.number == "move.relative_band":
            return f"{100 * value:.15g} %"
        if self.number in _FREQUENCIES:
            texts = ", ".join(f"{x!r} rad/s" for x in value.ravel().tolist())
            return f"[{texts}]" if value.ndim else texts
        return value.tolist()


Axis = Choices | Range


def read_axes(section: Entry, study: Study, digits: int) -> list[Axis]:
    """Every key and value is read as the study itself would read it."""
    entries: dict[str, Entry] = {}
    for key, entry in _by_key(section, ""):
        if key in entries and entry.place.line is not None:  # `--set` may replace the file's.
            raise entry.error(f"{key} is given twice", "Remove one of the two.")
        entries[key] = entry
    if not entries:
        return []
    ends = {key: _ends(key, entry) for key, entry in entries.items()}
    low, high = (
        variant(study.base, {k: pair[i] for k, pair in ends.items()}, study.folder) for i in (0, 1)
    )
    return [
        Choices(key, entry)
        if isinstance(entry.value, list)
        else _range(key, entry, (low, high), digits)
        for key, entry in entries.items()
    ]


def _by_key(section: Entry, prefix: str) -> Iterator[tuple[str, Entry]]:
    """Keys may be dotted, or nested as in the study. Only a user's setting keeps its case."""
    for name, entry in section.mapping().items():
        head, dot, setting = (prefix + name).partition("controller.settings.")
        key = folded(head) + dot + setting
        key = {"controller.q": "controller.Q", "controller.r": "controller.R"}.get(key, key)
        if (first := key.partition(".")[0]) not in SECTIONS:
            raise entry.unknown(first, SECTIONS, f"{quoted(key)} can't be varied")
        if key in _GROUPS and isinstance(entry.value, dict):
            yield from _by_key(entry, f"{key}.")
        else:
            yield key, entry


def _ends(key: str, entry: Entry) -> tuple[Entry, Entry]:
    if isinstance(entry.value, list) and entry.value:
        return entry.value[0], entry.value[0]
    if not isinstance(entry.value, dict):
        raise entry.error(
            f"{entry} is not a range or a list", "Write {from: A, to: B}, or [A, B, C]."
        )
    if key in _LISTS_ONLY:
        raise needs_a_list(key, entry)
    low, high = (end.required("1") for end in entry.fields(("from", "to")).values())
    return low, high


def _range(key: str, entry: Entry, cases: tuple[Case, Case], digits: int) -> Range:
    setup, ends = cases[0].setup, _ends(key, entry)
    number = _number(key, setup)
    if key == "move.by":
        low, high = (joint_quantities(end, setup.arm, "position", 0.0) for end in ends)
    elif all(number in case.setup.numbers() for case in cases):
        low, high = (np.asarray(case.setup[number], dtype=np.float64) for case in cases)
    else:
        raise needs_a_list(key, entry)
    if all(end.unit is not None for end in ends):
        low, high = (np.array(end.flat[0]) for end in (low, high))
    if low.shape != high.shape or (low == high).all():
        problem = "the same" if low.shape == high.shape else "of different shapes"
        raise entry.error(f"its two ends are {problem}", "Give a range, or set the key itself.")
    names = setup.arm.joint_names
    labels = [
        f"{key}[{names[i] if low.shape == (len(names),) else i}]" if low.ndim else key
        for i in np.flatnonzero(low != high)
    ]
    return Range(key, entry, number, low, high, labels, digits)


def _number(key: str, setup: Setup) -> str:
    name = match(key.removeprefix("controller."), setup.controller.settings)
    if name and is_built_in(setup.controller.law):
        return f"controller.settings.{name}"
    if key == "move.band" and setup.move.band is None:
        return "move.relative_band"
    return _NUMBERS.get(key) or match(key, setup.numbers()) or key


def needs_a_list(key: str, entry: Entry) -> Exception:
    return entry.error(
        f"{key} shapes the kernel or plans the move anew, so it takes no range here",
        "Give a list of values, such as [A, B, C].",
    )
