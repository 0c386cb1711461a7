"""The gate's runs, one for each file. They outlive the pages that start them."""

from __future__ import annotations

from armwright.app.jobs import Job
from armwright.app.reports import StoredReport
from armwright.app.workspace import Workspace
from armwright.errors import InputError

ROVER_LABEL = "rover, simulated"
_MAX_RUNNING = 2


class GateRuns:
    """The latest run of the gate on each file. The simulated rover's file name is empty."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._jobs: dict[str, Job] = {}
        self._is_repeat: dict[str, bool] = {}

    def job(self, name: str) -> Job | None:
        """Return the file's latest run since the app started."""
        return self._jobs.get(name)

    def has_error(self, name: str, report: StoredReport | None, *, is_current: bool) -> bool:
        """Return whether the latest run gave no verdict, and its error is still to be shown.

        An error hides a report only until its cause is fixed. `report` is the file's report, and
        `is_current` is whether that is up to date. This may read large files.
        """
        job = self.job(name)
        if not job or not job.failure:
            return False
        if not report:
            return True
        is_restored = is_current and not self._is_repeat[name]  # The files match the report again.
        return not (is_restored or job.change())

    def start(self, name: str, *, is_repeat: bool) -> None:
        """Run the gate on a file, unless it is running on that file as it is now.

        `is_repeat` is whether the file has a report that is up to date.
        """
        earlier = self.job(name)
        if earlier and earlier.is_running:
            if not earlier.change():
                return
            earlier.stop()
        running = [other for other, job in self._jobs.items() if job.is_running]
        others = [other or ROVER_LABEL for other in running if other != name]
        if len(others) >= _MAX_RUNNING:
            raise InputError(
                f"The gate is still running for {' and for '.join(others)}",
                "Wait for one of them to end.",
            )
        self._is_repeat[name] = is_repeat
        self._jobs[name] = Job(self._workspace, "gate", name)

    def stop(self) -> None:
        for job in self._jobs.values():
            job.stop()
