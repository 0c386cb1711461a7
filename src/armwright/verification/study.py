"""A study file, read and checked in full before anything runs."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from armwright.controllers.inherited_settings import check_inherited
from armwright.description.reader import locate, read_description
from armwright.errors import InputError, Place, match, quoted
from armwright.files.input_record import InputFiles, current_inputs
from armwright.files.reading import MEGABYTE, read_bytes
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.parsing import units
from armwright.parsing.entry import Entry, versioned_fields, whole
from armwright.parsing.yaml_file import decode, parse_yaml
from armwright.settings.changes import by_key, given_changes
from armwright.simulation import Simulator
from armwright.simulation.faults import FAULT_KINDS
from armwright.simulation.integrators import INTEGRATORS
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import ENGINES
from armwright.simulation.validation import MAX_RUNS, checked
from armwright.user_code.loader import class_file, reload_notices
from armwright.verification.changes import SECTIONS, apply_changes, overrides
from armwright.verification.laws import keys_of, read_controller
from armwright.verification.named_files import named_files
from armwright.verification.requirements import MARGIN_METRICS, Limits, read_requirements
from armwright.verification.sections import likely_degrees, read_loop, read_move, read_plant
from armwright.verification.waivers import read_waivers

VERSION = 1
MAX_CASES = 200
SAMPLES = 1000
_KEYS = ("version", "title", "arm", *SECTIONS, "waive", "cases", "vary", "samples", "seed", "tune")
_CASE_KEYS = ("arm", *SECTIONS, "waive")
_SPELT_IN_A_STUDY = {
    "move.start": "move.from",
    "move.relative_band": "move.band",
    "move.target": "move.to",
    "controller.law": "controller.type",
    "controller.observer": "controller.observer.bandwidth",
    "integrator": "simulation.integrator",
    "step": "simulation.step",
}


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    document: Entry
    """The study with this case's changes made."""
    changes: Mapping[str, Entry]
    setup: Setup
    integrator: str
    step: float | None
    engine: str
    limits: Limits
    expect_failure: tuple[str, ...]
    files: tuple[Path, ...]
    waived: tuple[str, ...] = ()
    """The kinds of fault that the study accepts."""
    inputs: InputFiles = field(default_factory=InputFiles, repr=False)
    """The study's files. Every variant of the case is made from the same bytes."""

    def simulator(self, integrator: str, metrics: tuple[str, ...]) -> Simulator:
        setup = self.setup
        return Simulator(
            *(setup.arm, setup.move, setup.controller, setup.loop, setup.plant),
            integrator=integrator,
            step=self.step,
            engine=self.engine,
            metrics=(*metrics, *(name for name in self.limits if name not in MARGIN_METRICS)),
        )


@dataclass(frozen=True, eq=False)
class Study:
    path: Path
    text: str
    title: str
    changes: Mapping[str, Entry]
    cases: tuple[Case, ...]
    notices: tuple[str, ...]
    inputs: InputFiles
    document: Entry
    samples: int
    seed: int

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def digests(self) -> Mapping[Path, str]:
        """The SHA-256 of each file that the study names or has read so far, as it was when read.

        A helper that a law imports only as it runs is here once the law has run.
        """
        return dict(self.inputs.digests)

    @property
    def vary(self) -> Entry:
        return self.document.child("vary")

    def shown(self, file: Path) -> str:
        """One of its files as a report names it: from the study's folder if it is inside."""
        path = file.resolve()
        folder = self.folder.resolve()
        return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else file.name

    def check_output(self, path: Path) -> None:
        """Refuse a path that is one of the files which the study read."""
        self.inputs.check_output(path, "is one of the study's own files")

    @functools.cached_property
    def base(self) -> Case:
        """The study as written, with no case's changes."""
        arms = {case.files[0]: case.setup.arm for case in self.cases}
        with self.inputs.recording():
            return _read_case(self.document, Entry(None, Place()), 1, self.folder, arms)


def read_study(path: Path, values: Mapping[str, Any], text: str | None = None) -> Study:
    """`text` stands in for the file's own."""
    with InputFiles().recording() as inputs:
        if text is not None:
            inputs.add(path, None if path.exists() else text.encode())
        study = _read_study(path, values, text)
        for file in named_files(study.document, study.folder):
            inputs.add(file)
    return study


def _is_a_study(path: Path, values: Mapping[str, Any], text: str) -> bool:
    """Whether the file would be accepted if it had this text."""
    try:
        parse_yaml(text, str(path))  # So that a second mistake starts no search of its own.
        _read_study(path, values, text)
    except InputError:
        return False
    return True


def _read_study(path: Path, values: Mapping[str, Any], text: str | None) -> Study:
    text = decode(read_bytes(path, MEGABYTE), str(path)) if text is None else text
    is_sound = functools.partial(_is_a_study, path, values)
    is_xml = text.lstrip().startswith("<")
    document = None if is_xml else parse_yaml(text, str(path), is_sound=is_sound)
    if document is None or document.child("joints") or document.child("convention"):
        raise Place(str(path), 1).error(
            "this is an arm's description, not a study",
            "Name it under `arm` in a study; `armwright example pick-and-place` writes one.",
        )
    if not isinstance(document.value, dict):
        raise document.error(
            "holds no keys, so it is not a study",
            "Start from the one that `armwright example pick-and-place` writes.",
        )
    changes = given_changes(values, SECTIONS)
    unused = [
        key for key in ("samples", "seed") if document.child(key) and not document.child("vary")
    ]
    document = apply_changes(document, changes)
    keys = versioned_fields(document, _KEYS, VERSION)
    listed = keys["cases"].items()
    if len(listed) > MAX_CASES:
        raise keys["cases"].error(f"lists {len(listed)} cases", f"Keep to {MAX_CASES} in a study.")
    arms: dict[Path, Arm] = {}
    cases: list[Case] = []
    for entry in listed or [Entry(None, keys["cases"].place)]:
        case = _read_case(document, entry, len(cases) + 1, path.parent, arms)
        if case.name in (other.name for other in cases):
            raise entry.error(f"there is already a case named {quoted(case.name)}", "Rename one.")
        if cases and case.setup.arm.joint_names != cases[0].setup.arm.joint_names:
            raise entry.error(
                "its arm has other joints than the first case's", "Give it its own study."
            )
        cases.append(case)
    notices = [warning for arm in arms.values() for warning in arm.warnings]
    notices += [
        f"case '{case.name}' sets {key} itself, so it keeps its own value"
        for key in changes
        for case in cases
        if overrides(case.changes, key)
    ]
    notices += [
        notice
        for case in cases
        for notice in likely_degrees(case.document.child("move"), case.setup.arm)
    ]
    reloaded = [notice for case in cases for notice in reload_notices(case.setup.controller.law)]
    notices += dict.fromkeys(reloaded)
    notices += [f"`{key}` has no effect without `vary`" for key in unused if not keys["vary"]]
    if document.child("vary").value == {} and not changes:
        notices.append("`vary` names no key, so there is no campaign")
    if not any(case.limits for case in cases):
        notices.append("the study has no requirements, so only a fault can fail it")
    samples = whole(keys["samples"]) if keys["samples"] else SAMPLES
    if not 1 <= samples <= MAX_RUNS:
        raise keys["samples"].error(f"is {samples:,}", f"Give from 1 to {MAX_RUNS:,}.")
    title = keys["title"].text(path.stem)
    return Study(
        path,
        text,
        title,
        changes,
        tuple(cases),
        tuple(notices),
        current_inputs(),
        document,
        samples,
        whole(keys["seed"]),
    )


def variant(case: Case, values: Mapping[str, Any], folder: Path) -> Case:
    """A case with more changes, as `--set` would make them."""
    document = apply_changes(case.document, given_changes(values, SECTIONS))
    arms = {case.files[0]: case.setup.arm}
    with case.inputs.recording():
        return _read_case(document, Entry(None, Place()), 1, folder, arms)


def _read_case(base: Entry, entry: Entry, number: int, folder: Path, arms: dict[Path, Arm]) -> Case:
    name, changed, expected = entry.fields(("name", "set", "expect_failure")).values()
    changes = by_key(changed.mapping(), SECTIONS)
    for key, value in changes.items():
        if not match(section := key.partition(".")[0], _CASE_KEYS):
            raise value.unknown(section, _CASE_KEYS, f"a case can't set {quoted(key)}")
    document = apply_changes(base, changes)
    keys = document.fields(_KEYS)
    arm_file = locate(keys["arm"].required("two-link").text(), folder, keys["arm"].place)
    if arm_file not in arms:
        arms[arm_file] = Arm(read_description(arm_file))
    arm = arms[arm_file]
    move, loop = read_move(keys["move"], arm, folder), read_loop(keys["loop"], arm)
    controller = read_controller(keys["controller"], arm, folder)
    with located(document):
        setup = checked(Setup(arm, move, controller, loop, read_plant(keys["plant"], arm)))
        _check_inherited_settings(setup, keys["controller"].child("settings"))
    integrator, step, engine = keys["simulation"].fields(("integrator", "step", "engine")).values()
    limits = read_requirements(keys["requirements"], setup)
    code = class_file(keys["controller"].child("type"), folder)
    recorded = keys["move"].child("file")
    recording = folder / recorded.text() if recorded else None
    expect_failure = tuple(
        item.choice((*limits, *FAULT_KINDS), what="requirement or fault")
        for item in ([expected] if isinstance(expected.value, str) else expected.items())
    )
    return Case(
        name.text(f"case {number}" if entry else "nominal"),
        document,
        changes,
        setup,
        integrator.choice(("auto", *INTEGRATORS), "auto", "integrator"),
        step.size(units.TIME, zero=False) if step else None,
        engine.choice(ENGINES, "native", "engine"),
        limits,
        expect_failure,
        (*description_of(arm).files, *(file for file in (code, recording) if file)),
        read_waivers(keys["waive"], expect_failure),
        current_inputs(),
    )


def _check_inherited_settings(setup: Setup, section: Entry) -> None:
    """What a user's law passes on to a built-in one is checked as that one's own, units too."""
    controller, arm = setup.controller, setup.arm
    quantities = check_inherited(controller.law, controller.settings, setup.context())
    for name, setting in quantities.items():
        items = section.child(name).per_joint(arm.joint_names, arm.joint_types)
        for item, joint_type in zip(items, arm.joint_types, strict=True):
            kind = setting.kind
            if item.unit:
                item.size(units.JOINT_KINDS[joint_type][kind] if isinstance(kind, str) else kind)


@contextlib.contextmanager
def located(document: Entry) -> Iterator[None]:
    """Give the simulation's errors, which know only a key, their place in the study."""
    try:
        yield
    except InputError as error:
        if error.file or not error.key:
            raise
        entry = document
        key = _SPELT_IN_A_STUDY.get(error.key, error.key)
        if keys_of(document.child("controller").child("type").text()) != keys_of(":"):
            key = key.replace(".settings", "")  # A built-in law's are beside its type.
        for name in key.split("."):
            entry = entry.child(name)
        raise entry.error(error.problem, error.fix) from None
