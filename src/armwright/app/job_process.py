"""A job's own process. It runs a study or the gate, and records all that the run reads."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any  # noqa: TID251  (Python's audit events have no types.)

from armwright.app.jobs import Ending, Failure, Progress, Request, Result
from armwright.app.provenance import provenance_of
from armwright.app.reports import ReportKind, Verdict
from armwright.app.workspace import Workspace
from armwright.crashes import explain_crash
from armwright.errors import InputError
from armwright.files.input_record import InputFiles
from armwright.files.installed import is_installed
from armwright.files.reading import confine_reading
from armwright.processes.channel import Channel
from armwright.processes.parent import connect_to_parent, lower_priority
from armwright.type_aliases import FilePath
from armwright.user_code.import_watcher import record_missing_modules

ProgressCallback = Callable[[str, int, int], None]


def main() -> None:
    """Run the file that the app asks for, and send it the progress and then the `Ending`."""
    app: Channel[Progress | Ending, Request] = connect_to_parent()
    kind, name, folder = app.receive()
    threading.Thread(target=_exit_with_the_app, args=(app,), daemon=True).start()
    confine_reading(folder)
    lower_priority()

    def progress(stage: str, done: int, total: int) -> None:
        app.send(Progress(stage, fraction=done / (total or 1)))

    space = Workspace(folder)
    record_missing_modules(folder)
    native_code = _record_native_code()
    started = time.time()
    with InputFiles().recording_all_threads() as inputs:
        outcome = _run(space, kind, name, progress)
    app.send(Ending(outcome, provenance_of(space, name, inputs, started, native_code)))
    os._exit(0)


def _exit_with_the_app(app: Channel[Progress | Ending, Request]) -> None:
    """Exit when the channel closes. The app sends nothing after its request."""
    next(app.messages(), None)
    os._exit(0)


def _run(
    space: Workspace, kind: ReportKind, name: str, progress: ProgressCallback
) -> Result | Failure:
    path = space.path(name)
    try:
        if kind == "study":
            return _run_study(path, progress)
        return _run_gate(path if name else None, progress)
    except InputError as error:
        line = error.line if error.file == str(path) else None
        return Failure(space.error_text(error), line)
    except Exception as error:
        problem, fix = explain_crash(error)
        return Failure(f"The run failed: {problem}. {fix}")


def _run_study(path: Path, progress: ProgressCallback) -> Result:
    from armwright.app.study_replays import replays_of
    from armwright.verification import matrix, verify
    from armwright.verification.report.page import render

    progress("running the cases", 0, 1)
    result = verify(path, progress=progress)
    progress("writing the report", 1, 1)
    page = render(result).encode(errors="replace")
    judgement = Verdict(result.passed, matrix.summary(result), result.notices, result.not_checked)
    return Result(judgement, page, replays_of(result))


def _run_gate(path: Path | None, progress: ProgressCallback) -> Result:
    from armwright.runtime import run_gate
    from armwright.runtime.gate.report import render

    result = run_gate(path, progress=progress)
    judgement = Verdict(result.passed, result.summary, result.notices)
    return Result(judgement, render(result).encode(errors="replace"))


def _record_native_code() -> InputFiles:
    """Record each library that ctypes loads, and each file on a started program's command line.

    Python does not open these itself, so `InputFiles.recording` does not see them.
    """
    loaded = InputFiles()

    def record(word: object, folder: FilePath | bytes | None = None) -> None:
        if isinstance(word, str | bytes | os.PathLike):
            path = Path(os.fsdecode(folder or "."), os.fsdecode(word))
            if os.path.isfile(path) and not is_installed(str(path)):  # noqa: PTH113
                loaded.add(path)

    def on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "ctypes.dlopen":
            record(arguments[0])
        elif event == "subprocess.Popen":
            _, command, folder, _ = arguments
            words = command.split() if isinstance(command, str) else command  # Windows joins them.
            for word in words:
                record(word, folder)

    sys.addaudithook(on_audit_event)
    return loaded
