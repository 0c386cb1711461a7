"""The program that a page has open, as it is on disk, and the set-up that is in force for it."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from armwright.app.workspace import Workspace
from armwright.errors import InputError
from armwright.files.writing import path_from
from armwright.lab import LabSetup, load_setup
from armwright.lab.exercises import Exercise, exercise_of
from armwright.lab.program_setup import load_own_setup, own_setup_text, setup_notices
from armwright.lab.setup_writer import with_setup, without_setup
from armwright.mechanics.arm import inputs_of

LAB_FILE = "lab.yaml"
_DEFAULT_LAB_TEXT = "version: 1\n"


SetupChanges = Mapping[str, object]
"""New values for a set-up, by dotted key. None removes a key."""


class Origin(enum.Enum):
    """Where a set-up comes from. The first that a program has is the one in force."""

    PROGRAM = "the program's own"
    EXERCISE = "the exercise's"
    FOLDER = LAB_FILE


class SetupVersion(NamedTuple):
    """A value that differs whenever the set-up may. `stamps` are those of the arm's files."""

    origin: Origin
    text: str
    stamps: tuple[object, ...]


class RunSource(NamedTuple):
    """All that a run is made from."""

    program: str
    path: Path
    code: str
    setup: LabSetup
    setup_version: SetupVersion
    exercise: Exercise | None


class OpenProgram:
    """A program's code and its set-up. Call `follow` to bring them up to date with the disk.

    Attributes:
        setup: The set-up in force. While that has a mistake, it is the last valid one.
        problem: That mistake, or an empty text.
    """

    def __init__(self, workspace: Workspace, name: str) -> None:
        self._workspace = workspace
        self.name = name
        self.code = ""
        self.exercise: Exercise | None = None
        self.notices: list[str] = []
        self.origin = Origin.FOLDER
        self.setup = load_setup()
        self.setup_version: SetupVersion | None = None
        self.problem = ""
        self._stamps: object = None
        self._arm_files: list[str] = []
        self.follow()

    def follow(self) -> None:
        """Read the code and the set-up again, if any of their files has changed."""
        stamps = (
            self._workspace.stamp(self.name),
            self._workspace.stamp(LAB_FILE),
            self._arm_stamps(),
        )
        if stamps == self._stamps:
            return
        self._stamps = stamps
        with contextlib.suppress(InputError):  # The editor says why a file can't be read.
            self._read_code()
        with contextlib.suppress(InputError):  # It is in `problem`.
            self._read_setup()

    def source(self) -> RunSource:
        """Read all afresh, for a run. Raises `InputError` if the program or its set-up is bad."""
        self._read_code()
        version = self._read_setup()
        return RunSource(
            program=self.name,
            path=self._path,
            code=self.code,
            setup=self.setup,
            setup_version=version,
            exercise=self.exercise,
        )

    def is_source_of(self, source: RunSource) -> bool:
        """Return whether a run was made from just this code and this set-up."""
        return source.code == self.code and source.setup_version == self.setup_version

    @property
    def setup_summary(self) -> str:
        """One line that says which set-up is in force."""
        if self.problem:
            return f"Set-up: {self.origin.value}, which has a mistake"
        details = [self.setup.arm.name, self.setup.canvas.shape]
        if self.setup.dynamics:
            details.append("dynamics")
        return f"Set-up: {self.origin.value} ({', '.join(details)})"

    def change(self, changes: SetupChanges) -> None:
        """Change the set-up in force, by dotted key. None removes a key.

        A change that would make a valid set-up invalid raises `InputError`, and is not written. One
        that leaves an invalid set-up invalid is written, since it may be a step toward a fix.
        """
        self.follow()
        if self.origin is Origin.FOLDER:
            self._change_lab_file(changes)
        else:
            self._read_code()
            base = self._setup_text() if self.origin is Origin.EXERCISE else None
            code = with_setup(self.code, self._path, changes, base)
            if not self.problem:
                load_own_setup(code, self._path)
            self._workspace.write(self.name, code)
        self.follow()

    def take_lab_setup(self) -> None:
        """Give the program a copy of lab.yaml as its own set-up."""
        self._read_code()
        text = self._lab_text()
        changes = {}
        arm = (
            self._workspace.load_yaml(LAB_FILE).get("arm")
            if self._workspace.has(LAB_FILE)
            else None
        )
        if isinstance(arm, str) and self._workspace.has(arm):
            changes["arm"] = self._beside_program(arm)
        self._replace_code(with_setup(self.code, self._path, changes, base=text))

    def take_exercise_setup(self) -> None:
        """Give the program its exercise's set-up as its own."""
        self._read_code()
        if self.exercise:
            base = self.exercise.setup_text
            self._replace_code(with_setup(self.code, self._path, {}, base=base))

    def drop_own_setup(self) -> None:
        """Remove the program's own set-up from its code."""
        self._read_code()
        self._replace_code(without_setup(self.code))

    def arm_key(self, arm: str) -> Path:
        """Return how the set-up in force must name a bundled arm, or an arm file of the folder."""
        if self.origin is Origin.FOLDER or not self._workspace.has(arm):
            return Path(arm)
        return self._beside_program(arm)

    @property
    def _path(self) -> Path:
        return self._workspace.path(self.name)

    def _beside_program(self, name: str) -> Path:
        """Return the path of a file of the working folder, from the program's folder."""
        return path_from(self._path.parent, self._workspace.path(name))

    def _replace_code(self, code: str) -> None:
        self._workspace.keep_version(self.name)
        self._workspace.write(self.name, code)
        self.follow()

    def _change_lab_file(self, changes: SetupChanges) -> None:
        start_lab_file(self._workspace)
        if not self.problem:
            self._check_lab_changes(changes)
        document = self._workspace.load_yaml(LAB_FILE)
        for key, value in changes.items():
            section, _, name = key.rpartition(".")
            if section and not isinstance(document.get(section), dict):
                if value is None:
                    continue
                document[section] = {}
            target = document[section] if section else document
            if value is None:
                target.pop(name, None)
            else:
                target[name] = value.as_posix() if isinstance(value, Path) else value
        self._workspace.save_yaml(LAB_FILE, document)

    def _check_lab_changes(self, changes: SetupChanges) -> None:
        """Raise `InputError` if lab.yaml would be invalid with these changes."""
        try:
            load_setup(self._workspace.path(LAB_FILE), changes)
        except InputError as error:
            if error.file and self._workspace.has(error.file):
                raise
            # The error's own place is the command line's --set.
            raise InputError(error.problem, error.fix, file=LAB_FILE, key=error.key) from None

    def _read_code(self) -> None:
        self.code = self._workspace.read(self.name)
        self.exercise = exercise_of(self.name, self.code)
        self.notices = setup_notices(self.code)
        if own_setup_text(self.code) is not None:
            self.origin = Origin.PROGRAM
        elif self.exercise:
            self.origin = Origin.EXERCISE
        else:
            self.origin = Origin.FOLDER

    def _read_setup(self) -> SetupVersion:
        """Load the set-up, unless it is valid and unchanged."""
        try:
            version = SetupVersion(self.origin, self._setup_text(), self._arm_stamps())
            if self.problem or version != self.setup_version:
                self.setup = self._load_setup()
                files = map(str, inputs_of(self.setup.arm))
                self._arm_files = [file for file in files if self._workspace.has(file)]
                version = version._replace(stamps=self._arm_stamps())
        except InputError as error:
            self.problem = self._workspace.error_text(error)
            if error.file and error.file not in self._arm_files:
                self._arm_files.append(error.file)  # Watch the file, to notice a fix.
            raise
        self.problem = ""
        self.setup_version = version
        return version

    def _load_setup(self) -> LabSetup:
        if own := load_own_setup(self.code, self._path):
            return own
        if self.exercise:
            return self.exercise.load_setup()
        return load_setup(self._workspace.path(LAB_FILE) if self._workspace.has(LAB_FILE) else None)

    def _setup_text(self) -> str:
        if own := own_setup_text(self.code):
            return own
        return self.exercise.setup_text if self.exercise else self._lab_text()

    def _lab_text(self) -> str:
        return (
            self._workspace.read(LAB_FILE) if self._workspace.has(LAB_FILE) else _DEFAULT_LAB_TEXT
        )

    def _arm_stamps(self) -> tuple[object, ...]:
        return tuple(self._workspace.stamp(file) for file in self._arm_files)


def start_lab_file(workspace: Workspace) -> None:
    """Write a lab.yaml that leaves every key at its default, unless there is one."""
    if not workspace.has(LAB_FILE):
        workspace.write(LAB_FILE, _DEFAULT_LAB_TEXT)
