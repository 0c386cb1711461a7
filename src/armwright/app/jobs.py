"""A study or the gate, in a process of its own, so that no page and no E-stop waits for it."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from armwright.app.provenance import Provenance
from armwright.app.replay import Replay
from armwright.app.reports import ReportKind, Verdict, save_report
from armwright.app.workspace import Workspace
from armwright.errors import InputError
from armwright.processes.child import ChildProcess


@dataclass(frozen=True)
class Result:
    """What a run that reached a verdict has made. `page` is its report."""

    judgement: Verdict
    page: bytes
    replays: dict[str, Replay] = field(default_factory=dict)


@dataclass(frozen=True)
class Failure:
    """Why a run gave no verdict. `line` is the line at fault in the file that was run."""

    message: str
    line: int | None = None


class Request(NamedTuple):
    """The one message that a job's process is sent: what to run, and in which working folder."""

    kind: ReportKind
    name: str
    folder: Path


class Progress(NamedTuple):
    """What a run is doing, and how much of that is done, from 0 to 1."""

    stage: str
    fraction: float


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
        fraction: The fraction of that stage that is done, from 0 to 1.
        failure: Why the run gave no verdict, unless that is because it was stopped.
        was_stopped: Whether `stop` ended it before its verdict.
        checksum: The checksum of the report that the run wrote.
        replays: The runs of a study's cases, by name.
    """

    def __init__(self, space: Workspace, kind: ReportKind, name: str) -> None:
        self.name = name
        self.stage = "starting"
        self.fraction = 0.0
        self.failure: Failure | None = None
        self.was_stopped = False
        self.checksum = ""
        self.replays: dict[str, Replay] = {}
        self._space = space
        self._kind = kind
        self._stamp = space.stamp(name)
        self._provenance: Provenance | None = None
        self._is_stopping = False
        space.path(name)  # This raises for a file outside the folder.
        self._process: ChildProcess[Request, Progress | Ending] = ChildProcess(
            "armwright.app.job_process"
        )
        self._process.send(Request(kind, name, space.folder))
        self._reader = threading.Thread(target=self._follow, daemon=True)
        self._reader.start()

    @property
    def is_running(self) -> bool:
        """Whether the run, or the saving of its report, is still going on."""
        return self._reader.is_alive()

    def change(self) -> str:
        """Say what has changed since the run, or return "". This may read large files.

        Until the run has said what it read, only its own file is looked at.
        """
        if self._provenance:
            return self._provenance.change(self._space, self.name)
        if self.name and self._stamp != self._space.stamp(self.name):
            return f"{self.name} has changed since this run"
        return ""

    def stop(self) -> None:
        """Kill the run, without waiting for it to end."""
        self._is_stopping = True
        self._process.kill()

    def _follow(self) -> None:
        """Follow the run to its end, and keep its outcome. This runs in the reader thread."""
        try:
            ending = self._wait_for_the_ending()
        finally:
            self._process.close()
            exit_status = self._process.wait()
        if ending:
            self._finish(ending)
        elif self._is_stopping:
            self.was_stopped = True
        else:
            self.failure = Failure(
                f"The run's process ended with status {exit_status} and no verdict. "
                "It may have run out of memory, or crashed in code of your own. See the terminal."
            )

    def _wait_for_the_ending(self) -> Ending | None:
        for message in self._process.messages():
            if isinstance(message, Ending):
                return message
            self.stage, self.fraction = message
        return None

    def _finish(self, ending: Ending) -> None:
        outcome, provenance = ending
        self._provenance = provenance
        if isinstance(outcome, Failure):
            self.failure = outcome
            return
        try:
            self.checksum = save_report(
                self._space,
                self._kind,
                self.name,
                outcome.page,
                outcome.judgement,
                provenance=provenance,
            )
            self.replays = outcome.replays
        except InputError as error:
            self.failure = Failure(
                f"The run gave {outcome.judgement.word}, but its report is not kept. "
                f"{self._space.error_text(error)}"
            )
