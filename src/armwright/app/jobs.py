"""A study or the gate, in a process of its own, so that no page and no E-stop waits for it."""

from __future__ import annotations

import contextlib
import pickle
import threading
from dataclasses import dataclass, field
from typing import NamedTuple

from armwright.app.provenance import Provenance
from armwright.app.reports import Judgement, Kind, save_report
from armwright.app.workspace import Workspace
from armwright.errors import InputError
from armwright.mechanics import Arm
from armwright.processes.child import start_process
from armwright.type_aliases import Array


class Replay(NamedTuple):
    """The move of one case: the times in seconds, and a row of joint positions for each."""

    arm: Arm
    t: Array
    q: Array


@dataclass(frozen=True)
class Result:
    """What a run that reached a verdict has made. `page` is its report."""

    judgement: Judgement
    page: bytes
    replays: dict[str, Replay] = field(default_factory=dict)


@dataclass(frozen=True)
class Failure:
    """Why a run gave no verdict. `line` is the line at fault in the file that was run."""

    message: str
    line: int | None = None


class Ending(NamedTuple):
    """The last thing that a job's process sends."""

    outcome: Result | Failure
    provenance: Provenance


class Job:
    """One run of the file `name`, which starts at once and outlives the page that starts it.

    Only the app writes the report, when it has all of it. So a run that is stopped or killed
    leaves the folder as it was.

    Attributes:
        stage: What the run is doing.
        share: How much of that stage is done, from 0 to 1.
        failure: Why the run gave no verdict, unless that is because it was stopped.
        was_stopped: Whether `stop` ended it before its verdict.
        checksum: That of the report which it wrote.
        replays: The moves of a study's cases, by name.
    """

    def __init__(self, space: Workspace, kind: Kind, name: str) -> None:
        self.name = name
        self.stage = "starting"
        self.share = 0.0
        self.failure: Failure | None = None
        self.was_stopped = False
        self.checksum = ""
        self.replays: dict[str, Replay] = {}
        self._space = space
        self._kind = kind
        self._stamp = space.stamp(name)
        self._provenance: Provenance | None = None
        self._is_stopping = False
        space.path(name)  # It refuses a file outside the folder.
        self._process = start_process("armwright.app.job_process")
        pickle.dump((kind, name, space.folder), self._process.stdin)
        self._process.stdin.flush()
        self._reader = threading.Thread(target=self._follow, daemon=True)
        self._reader.start()

    @property
    def is_running(self) -> bool:
        return self._reader.is_alive()

    def change(self) -> str:
        """What has changed since the run, if anything has. It may read large files.

        Until the run has said what it read, only its own file is looked at.
        """
        if self._provenance:
            return self._provenance.change(self._space, self.name)
        if self.name and self._stamp != self._space.stamp(self.name):
            return f"{self.name} has changed since this run"
        return ""

    def stop(self) -> None:
        self._is_stopping = True
        self._process.kill()

    def _follow(self) -> None:
        ending = self._wait_for_the_ending()
        if ending:
            self._finish(ending)
        elif self._is_stopping:
            self.was_stopped = True
        else:
            self.failure = Failure(
                f"The run's process ended with status {self._process.returncode} and no verdict. "
                "It may have run out of memory, or crashed in code of your own. See the terminal."
            )

    def _wait_for_the_ending(self) -> Ending | None:
        with self._process, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                message = pickle.load(self._process.stdout)
                if isinstance(message, Ending):
                    return message
                self.stage, self.share = message
        return None

    def _finish(self, ending: Ending) -> None:
        outcome, provenance = ending
        self._provenance = provenance
        if isinstance(outcome, Failure):
            self.failure = outcome
            return
        try:
            self.checksum = save_report(
                self._space, self._kind, self.name, outcome.page, outcome.judgement, provenance
            )
            self.replays = outcome.replays
        except InputError as error:
            self.failure = Failure(
                f"The run gave {outcome.judgement.word}, but its report is not kept. "
                f"{self._space.told(error)}"
            )
