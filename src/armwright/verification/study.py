"""A study file, read and checked in full before anything runs."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from armwright.description.assembly import warnings_under
from armwright.description.motor_keys import speeds_likely_in_rpm
from armwright.errors import InputError, Place, quoted
from armwright.files.input_record import InputFiles, current_inputs
from armwright.files.reading import MEGABYTE, read_bytes
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.parsing.entry import Entry, versioned_fields, whole_number
from armwright.parsing.yaml_file import decode, parse_yaml
from armwright.simulation.validation import MAX_RUNS
from armwright.user_code.loader import reload_notices
from armwright.verification import idle_keys
from armwright.verification.case import STUDY_KEYS, UNCHANGED, Case, joint_names_in, read_case
from armwright.verification.changes import apply_changes, overrides, study_changes
from armwright.verification.job_section import job_notices
from armwright.verification.move_section import likely_degrees
from armwright.verification.named_files import named_files
from armwright.verification.step_limits import idle_limits

VERSION = 1
MAX_CASES = 200
DEFAULT_SAMPLES = 1000


@dataclass(frozen=True, eq=False)
class Study:
    """A study that is ready to run."""

    path: Path
    text: str
    title: str
    changes: Mapping[str, Entry]
    """The changes from outside the file, as `--set` gives them."""
    cases: tuple[Case, ...]
    notices: tuple[str, ...]
    inputs: InputFiles
    document: Entry
    """The file's content with `changes` made."""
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

    @functools.cached_property
    def base(self) -> Case:
        """The study as written, with no case's changes."""
        arms = {file: arm for case in self.cases for file, arm in case.arms.items()}
        with self.inputs.recording():
            return read_case(self.document, UNCHANGED, self.folder, arms)

    def display_path(self, file: Path) -> str:
        """Return a file's path from the study's folder or, if it is outside, its name alone."""
        path = file.resolve()
        folder = self.folder.resolve()
        return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else file.name

    def check_output(self, path: Path) -> None:
        """Refuse a path that is one of the files which the study read."""
        self.inputs.check_output(path, "is one of the study's own files")


def read_study(path: Path, values: Mapping[str, object], text: str | None = None) -> Study:
    """Read a study with these `--set` values. If `text` is given, it stands in for the file's."""
    with InputFiles().recording() as inputs:
        if text is not None:
            inputs.add(path, None if path.exists() else text.encode())
        study = _read_study(path, values, text)
        for file in named_files(study.document, study.folder):
            inputs.add(file)
    return study


def _read_study(path: Path, values: Mapping[str, object], text: str | None) -> Study:
    if text is None:
        text = decode(read_bytes(path, MEGABYTE), str(path))
    as_written = _parse_study(path, values, text)
    changes = study_changes(values)
    arms: dict[Path, Arm] = {}
    document = apply_changes(as_written, changes, joint_names_in(path.parent, arms))
    keys = versioned_fields(document, STUDY_KEYS, VERSION)
    cases = _read_cases(document, keys["cases"], path.parent, arms)
    notices = _notices_of_cases(cases, changes)
    notices += _notices_of_idle_keys(as_written, document, changes)
    notices += idle_keys.notices(document, cases, changes)
    if not any(case.limits for case in cases):
        notices.append("the study has no requirements, so only a fault can fail it")
    samples = _read_samples(keys["samples"])
    return Study(
        path=path,
        text=text,
        title=keys["title"].text(path.stem),
        changes=changes,
        cases=tuple(cases),
        notices=tuple(notices),
        inputs=current_inputs(),
        document=document,
        samples=samples,
        seed=whole_number(keys["seed"]),
    )


def _parse_study(path: Path, values: Mapping[str, object], text: str) -> Entry:
    """Parse the text, and refuse a file that is plainly of another kind."""
    is_valid = functools.partial(_is_a_study, path, values)
    is_xml = text.lstrip().startswith("<")
    document = None if is_xml else parse_yaml(text, str(path), is_valid=is_valid)
    if document is None or _describes_an_arm(document):
        raise Place(str(path), 1).error(
            "this is an arm's description, not a study",
            "Name it under `arm` in a study; `armwright example pick-and-place` writes one.",
        )
    if not isinstance(document.value, dict):
        raise document.error(
            "holds no keys, so it is not a study",
            "Start from the one that `armwright example pick-and-place` writes.",
        )
    return document


def _describes_an_arm(document: Entry) -> bool:
    """A study may have `joints` too, beside keys that no arm file has."""
    is_a_study = any(document.child(key) for key in ("arm", "move", "job", "controller"))
    return bool(document.child("convention") or (document.child("joints") and not is_a_study))


def _is_a_study(path: Path, values: Mapping[str, object], text: str) -> bool:
    """Return whether the file would be accepted if it had this text."""
    try:
        parse_yaml(text, str(path))  # So that a second mistake starts no search of its own.
        _read_study(path, values, text)
    except InputError:
        return False
    return True


def _read_cases(document: Entry, section: Entry, folder: Path, arms: dict[Path, Arm]) -> list[Case]:
    """Read each item of `cases`. A study that lists none is its own one case."""
    items = section.items() or [Entry(None, section.place)]
    if len(items) > MAX_CASES:
        raise section.error(f"lists {len(items)} cases", f"Keep to {MAX_CASES} in a study.")
    cases: list[Case] = []
    for number, item in enumerate(items, start=1):
        case = read_case(document, item, folder, arms, number)
        if any(other.name == case.name for other in cases):
            raise item.error(f"there is already a case named {quoted(case.name)}", "Rename one.")
        if cases and case.setup.arm.joint_names != cases[0].setup.arm.joint_names:
            raise item.error(
                "its arm has other joints than the first case's", "Give it its own study."
            )
        cases.append(case)
    return cases


def _read_samples(entry: Entry) -> int:
    samples = whole_number(entry) if entry else DEFAULT_SAMPLES
    if not 1 <= samples <= MAX_RUNS:
        raise entry.error(f"is {samples:,}", f"Give from 1 to {MAX_RUNS:,}.")
    return samples


def _notices_of_cases(cases: list[Case], changes: Mapping[str, Entry]) -> list[str]:
    arms = dict.fromkeys((case.setup.arm, case.setup.output) for case in cases)
    warnings = [warnings_under(description_of(arm), output) for arm, output in arms]
    notices = list(dict.fromkeys(warning for of_one_arm in warnings for warning in of_one_arm))
    for case in cases:
        of_the_plant = speeds_likely_in_rpm(case.setup.true_joints())
        notices += [warning for warning in of_the_plant if warning not in notices]
    for key in changes:
        for case in cases:
            if overrides(case.changes, key):
                notices.append(f"case '{case.name}' sets {key} itself, so it keeps its own value")
    for case in cases:
        notices += likely_degrees(case.document.child("move"), case.setup.arm)
        notices += job_notices(case.document.child("job"), case.setup.arm)
        notices += idle_limits(case.requirements, case.metrics)
    reloaded = [notice for case in cases for notice in reload_notices(case.setup.controller.law)]
    for metric in cases[0].custom_metrics.values():
        reloaded += reload_notices(metric, what="metric")
    return notices + list(dict.fromkeys(reloaded))


def _notices_of_idle_keys(
    as_written: Entry, document: Entry, changes: Mapping[str, Entry]
) -> list[str]:
    """Warn of campaign keys that have no effect, unless a `--set` change made them so."""
    notices = []
    if not as_written.child("vary") and not document.child("vary"):
        idle = [key for key in ("samples", "seed") if as_written.child(key)]
        notices += [f"`{key}` has no effect without `vary`" for key in idle]
    if document.child("vary").value == {} and not changes:
        notices.append("`vary` names no key, so there is no campaign")
    return notices
