"""The runs of the studies, one at a time. They outlive the pages that start them."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

from armwright.app.jobs import Failure, Job
from armwright.app.replay import Replay
from armwright.app.reports import StoredReport, find_report
from armwright.app.workspace import Workspace
from armwright.errors import InputError

_KEPT_RUNS = 20  # How many runs keep their replays and errors. Reports are kept on disk.


@dataclass(frozen=True)
class StudyState:
    """All that the page shows of one study's runs.

    Attributes:
        report: The study's latest report.
        change: Why that can't count as up to date, if it can't.
        replays: The moves of the run that wrote the report, if they are still kept.
        running: The run in progress, which may be another study's.
        is_earlier: Whether a run of this study has begun since the report's.
        was_stopped: Whether the study's latest run was stopped.
        failure: The error of its latest run.
        failure_change: What has changed since that error.
    """

    report: StoredReport | None
    change: str
    replays: dict[str, Replay]
    running: Job | None
    is_earlier: bool
    was_stopped: bool
    failure: Failure | None
    failure_change: str


class StudyRuns:
    """The recent runs of studies, of which one runs at a time. A study is named by its file."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._jobs: deque[Job] = deque(maxlen=_KEPT_RUNS)

    @property
    def running(self) -> Job | None:
        if self._jobs and self._jobs[-1].is_running:
            return self._jobs[-1]
        return None

    def start(self, name: str) -> None:
        """Run a study, unless it is running already."""
        running = self.running
        if not running:
            self._jobs.append(Job(self._workspace, "study", name))
        elif running.name != name:
            raise InputError(f"{running.name} is still running", "Wait for it, or stop it.")

    def stop(self) -> None:
        if running := self.running:
            running.stop()

    def state(self, name: str) -> StudyState:
        """Return the state of a study. This may read large files, so call it from a thread."""
        running = self.running  # Before the report, so that a run which has ended has written it.
        jobs = [job for job in list(self._jobs) if job.name == name]
        report = find_report(self._workspace, "study", name)
        change = report.change(self._workspace) if report else ""
        replays: dict[str, Replay] = {}
        for job in jobs:
            if report and report.provenance and job.checksum == report.checksum:
                replays = job.replays
        latest = jobs[-1] if jobs else None
        failure = latest.failure if latest else None
        failure_change = latest.change() if latest and failure else ""
        was_stopped = bool(latest and latest.was_stopped)
        if report and not change and failure_change:
            failure = None  # The files are back as they were for the report.
        return StudyState(
            report=report,
            change=change,
            replays=replays,
            running=running,
            is_earlier=bool(failure or was_stopped or (running and running.name == name)),
            was_stopped=was_stopped,
            failure=failure,
            failure_change=failure_change,
        )
