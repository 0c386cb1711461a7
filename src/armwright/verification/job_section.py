"""A study's `job` section: its parts and its steps."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from armwright.description.joint_keys import MASS_KEYS
from armwright.description.shape_keys import read_shapes
from armwright.errors import InputError, folded, match, quoted, suggest
from armwright.mechanics import Arm
from armwright.motion.job import Job
from armwright.motion.job_planner import MAX_PARTS, MAX_STEPS, default_name, errors_in_step
from armwright.motion.part import Part
from armwright.motion.step import Step
from armwright.parsing import units
from armwright.parsing.entry import Entry, whole_number
from armwright.settings.joint_values import read_pose
from armwright.settings.payload import read_payload
from armwright.settings.vectors import read_vector
from armwright.type_aliases import Array
from armwright.verification.move_section import (
    MOTION_KEYS,
    Bands,
    is_percentage,
    likely_degrees,
    read_bands,
    read_move_from,
)

JOB_KEYS = ("from", "parts", "steps", "cycles", "band", "tool_band")
STEP_KEYS = (
    "name",
    *MOTION_KEYS,
    "settle",
    "band",
    "tool_band",
    "grasp",
    "release",
    "touch",
    "press",
    "requirements",
)
_TARGET_KEYS = ("to", "by", "file")
_HANDLING_KEYS = ("release", "grasp")
_FIX_BY_KEY_OF_THE_JOB = {
    "from": "Remove it. A step starts where the one before it ends, and the first at job.from.",
    "cycles": "Move it out of the step, to job.cycles, which repeats all the steps.",
}
_EXAMPLE_STEPS = "[{to: [1, 1], duration: 1 s}]"


def read_job(section: Entry, arm: Arm, folder: Path, obstacle_names: Sequence[str]) -> Job:
    """Return a study's job, not yet planned. Recorded paths are looked for from the folder."""
    keys = section.required(f"{{from: [0, 0], steps: {_EXAMPLE_STEPS}}}").fields(JOB_KEYS)
    items = keys["steps"].required(_EXAMPLE_STEPS).items()
    if not 1 <= len(items) <= MAX_STEPS:
        raise keys["steps"].error(f"lists {len(items)} steps", f"Give from 1 to {MAX_STEPS:,}.")
    start = read_pose(keys["from"].required("[0, 0]"), arm, None)
    parts = _read_parts(keys["parts"])
    reader = _StepReader(arm, folder, read_bands(keys, arm, Bands()), list(parts), obstacle_names)
    cycles = whole_number(keys["cycles"]) or 1
    last_move = next(filter(_has_target, reversed(items)), None)
    steps = []
    pose = start
    for number, (item, name) in enumerate(zip(items, _read_names(items), strict=True)):
        job_start = start if cycles > 1 and item is last_move else None
        try:
            with errors_in_step(number, name):
                step = reader.read(item, name, pose, job_start)
        except InputError as error:
            if error.file:
                raise
            raise item.error(error.problem, error.fix) from None
        steps.append(step)
        if step.move is not None:
            pose = step.move.target
    return Job(start, steps, parts=parts, cycles=cycles)


def job_notices(section: Entry, arm: Arm) -> Iterator[str]:
    """Yield a notice for each thing in a job that is allowed, but may not be what was meant."""
    yield from likely_degrees(section, arm)
    parts = section.child("parts").mapping()
    grasped = set()
    items = section.child("steps").items()
    for item in items:
        yield from likely_degrees(item, arm)
        grasped |= {match(name.text(), parts) for name in item.child("grasp").one_or_more()}
        if _does_nothing(item):
            yield (
                f"{item.place}: this step does nothing; give it a target, a `settle`, a `grasp` "
                "or a `release`, or remove it"
            )
    yield from _handling_before_a_move(items)
    for name, entry in parts.items():
        if name not in grasped:
            yield f"{entry.place}: no step grasps {quoted(name)}, so the arm never carries it"


def _handling_before_a_move(items: Sequence[Entry]) -> Iterator[str]:
    """Yield one notice for all the steps that both move and handle a part, if there are any."""
    found = [
        (key, item.child(key).place)
        for item in filter(_has_target, items)
        for key in _HANDLING_KEYS
        if item.child(key).one_or_more()
    ]
    if not found:
        return
    (key, first), *others = found
    notice = (
        f"{first}: this step's {key} comes before its move; to {key} at the target, do it in a "
        "step of its own after this one"
    )
    places = dict.fromkeys(
        f"line {place.line}" if place.line and place.file == first.file else str(place)
        for _, place in others
    )
    if places:
        notice += f"; the same goes for each grasp or release at {', '.join(places)}"
    yield notice


def _does_nothing(item: Entry) -> bool:
    handles_a_part = any(item.child(key).one_or_more() for key in _HANDLING_KEYS)
    waits = item.child("settle").non_negative(units.TIME) > 0
    return not (_has_target(item) or handles_a_part or waits)


def _has_target(item: Entry) -> bool:
    return any(item.child(key) for key in _TARGET_KEYS)


def _read_parts(section: Entry) -> dict[str, Part]:
    if isinstance(section.value, list):
        raise section.error("is a list", "Give each part by name, as in {blank: {mass: 3 kg}}.")
    entries = {name: entry for name, entry in section.mapping().items() if not entry.is_removal}
    if len(entries) > MAX_PARTS:
        raise section.error(f"holds {len(entries)} parts", f"Keep to {MAX_PARTS}.")
    parts: dict[str, Part] = {}
    for name, entry in entries.items():
        if match(name, parts):
            raise entry.error(f"there is already a part named {quoted(name)}", "Rename one.")
        if not isinstance(entry.required("{mass: 0.5 kg}").value, dict):
            example = str(entry) if entry.unit is not None else "0.5 kg"
            raise entry.error(
                f"expected a part's keys, not {quoted(str(entry))}", f"Write {{mass: {example}}}."
            )
        keys = entry.fields((*MASS_KEYS, "collision"))
        body = {key: keys[key] for key in MASS_KEYS if keys[key]}
        mass, com, inertia = read_payload(Entry(body, entry.place))
        com = (0.0, 0.0, 0.0) if com is None else com
        parts[name] = Part(mass, com, inertia, collision=read_shapes(keys["collision"]))
    return parts


def _read_names(items: Sequence[Entry]) -> list[str]:
    """Return each step's name. No two differ only in letter case, as `--set` would mix them up."""
    names: dict[str, str] = {}
    for number, item in enumerate(items):
        with errors_in_step(number, default_name(number)):
            name = item.child("name").text().strip() or default_name(number)
        if folded(name) in names:
            raise item.child("name").error(
                f"there is already a step named {quoted(name)}", "Rename one."
            )
        names[folded(name)] = name
    return list(names.values())


class _StepReader:
    """Reads the steps of one job."""

    def __init__(
        self, arm: Arm, folder: Path, bands: Bands, parts: Sequence[str], obstacles: Sequence[str]
    ) -> None:
        self._arm = arm
        self._folder = folder
        self._bands = bands
        self._parts = parts
        self._obstacles = obstacles

    def read(self, item: Entry, name: str, start: Array, job_start: Array | None) -> Step:
        """Read the step that begins at `start`. See `read_waypoints` for `job_start`."""
        if not item.mapping():
            raise item.error("there are no keys", "Give a target or a `settle`, or remove it.")
        for key, fix in _FIX_BY_KEY_OF_THE_JOB.items():
            if item.child(key):
                raise item.child(key).error(f"`{key}` belongs to the whole job", fix)
        keys = item.fields(STEP_KEYS)
        bands = read_bands(keys, self._arm, self._bands)
        press = keys["press"]
        step = Step(
            name=name,
            grasp=_read_choices(keys["grasp"], self._parts, "part", "job.parts"),
            release=_read_choices(keys["release"], self._parts, "part", "job.parts"),
            touch=_read_choices(keys["touch"], self._obstacles, "obstacle", "obstacles"),
            press=read_vector(press, units.FORCE, "[0, 0, -10 N]") if press else None,
        )
        if _has_target(item):
            move = read_move_from(start, keys, self._arm, self._folder, bands, job_start=job_start)
            return replace(step, move=move)
        _check_holds_still(keys)
        hold = keys["settle"].non_negative(units.TIME)
        return replace(step, hold=hold, band=bands.band, tool_band=bands.tool_band)


def _check_holds_still(keys: Mapping[str, Entry]) -> None:
    """Refuse the keys that a step with no target has no use for."""
    for key in MOTION_KEYS:
        if keys[key]:
            other_fix = "remove this key"
            if key == "duration":
                other_fix = "write `settle` for the time to hold still"
            raise keys[key].error(
                f"`{key}` is given, but there is no target", f"Add `to` or `by`, or {other_fix}."
            )
    if is_percentage(keys["band"]):
        raise keys["band"].error(
            f"{quoted(keys['band'].text())} is a share of the travel, but the arm holds still",
            "Give an angle or a length, or remove it to keep the band of the move before.",
        )


def _read_choices(entry: Entry, choices: Sequence[str], what: str, section: str) -> list[str]:
    """Read one name or a list of them, and return them as `choices` spells them."""
    names: list[str] = []
    for item in entry.one_or_more():
        written = item.required("name").text()
        name = match(written, choices)
        if name is None:
            fix = suggest(written, choices) if choices else f"Describe it under `{section}`."
            raise item.error(f"there is no {what} named {quoted(written)}", fix)
        if name in names:
            raise item.error(f"{quoted(name)} is listed twice", "Remove one of the two.")
        names.append(name)
    return names
