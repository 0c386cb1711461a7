"""A job's own process. It runs a study or the gate, and records all that the run reads."""

from __future__ import annotations

import os
import pickle
import sys
import threading
import time
from collections.abc import Callable, Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from typing import IO, Any

from armwright.app.jobs import Ending, Failure, Replay, Result
from armwright.app.provenance import provenance_of
from armwright.app.reports import Judgement, Kind
from armwright.app.workspace import Workspace
from armwright.crashes import explain_crash
from armwright.errors import InputError
from armwright.files.access import confine_reading, is_file
from armwright.files.input_record import InputFiles
from armwright.files.installed import is_installed
from armwright.processes.child import take_standard_input
from armwright.verification.results import case_of

Progress = Callable[[str, int, int], None]
_REPLAY_FRAMES = 2000


def main() -> None:
    sink = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a user's law prints.
    source = take_standard_input()
    kind, name, folder = pickle.load(source)
    threading.Thread(target=_end_with_the_app, args=(source,), daemon=True).start()
    confine_reading(folder)
    if hasattr(os, "nice"):
        os.nice(10)
    lock = threading.Lock()

    def send(message: object) -> None:
        with lock:
            pickle.dump(message, sink)
            sink.flush()

    def progress(stage: str, done: int, total: int) -> None:
        send((stage, done / (total or 1)))

    space = Workspace(folder)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _ImportWatcher(folder))
    loaded = _watch_native_code()
    started = time.time()
    with InputFiles().recording_all_threads() as inputs:
        outcome = _run(space, kind, name, progress)
    send(Ending(outcome, provenance_of(space, name, inputs, started, loaded)))
    os._exit(0)


def _end_with_the_app(source: IO[bytes]) -> None:
    source.read(1)
    os._exit(0)


def _run(space: Workspace, kind: Kind, name: str, progress: Progress) -> Result | Failure:
    path = space.path(name)
    try:
        if kind == "study":
            return _run_study(path, progress)
        return _run_gate(path if name else None, progress)
    except InputError as error:
        return Failure(space.told(error), error.line if error.file == str(path) else None)
    except Exception as error:
        problem, fix = explain_crash(error)
        return Failure(f"The run failed: {problem}. {fix}")


def _run_study(path: Path, progress: Progress) -> Result:
    from armwright.verification import matrix, verify
    from armwright.verification.report.page import render

    progress("running the cases", 0, 1)
    result = verify(path, progress=progress)
    progress("writing the report", 1, 1)
    page = render(result).encode(errors="replace")
    cases = {case.name: case for case in result.cases}
    if result.campaign:
        for requirement, worst in result.campaign.worst.items():
            cases[f"worst for {requirement}"] = worst.result
    replays = {}
    for name, case in cases.items():
        step = 1 + len(case.run.t) // _REPLAY_FRAMES
        replays[name] = Replay(
            case_of(case).setup.arm, case.run.t[::step].copy(), case.run.q[::step].copy()
        )
    judgement = Judgement(result.passed, matrix.summary(result), result.notices, result.not_checked)
    return Result(judgement, page, replays)


def _run_gate(path: Path | None, progress: Progress) -> Result:
    from armwright.runtime import run_gate
    from armwright.runtime.gate.report import render

    result = run_gate(path, progress=progress)
    judgement = Judgement(result.passed, result.summary, result.notices)
    return Result(judgement, render(result).encode(errors="replace"))


def _watch_native_code() -> InputFiles:
    """Record each library that ctypes loads, and each file on a started program's command line.

    Python does not open these itself, so `InputFiles.recording` never hears of them.
    """
    loaded = InputFiles()

    def record(folder: Any, word: object) -> None:
        if isinstance(word, str | bytes | os.PathLike):
            path = Path(os.fsdecode(folder or "."), os.fsdecode(word))
            if os.path.isfile(path) and not is_installed(str(path)):  # noqa: PTH113
                loaded.add(path)

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "ctypes.dlopen":
            record(None, arguments[0])
        elif event == "subprocess.Popen":
            _, command, folder, _ = arguments
            words = command.split() if isinstance(command, str) else command  # Windows joins them.
            for word in words:
                record(folder, word)

    sys.addaudithook(hear)
    return loaded


class _ImportWatcher:
    """Records where in the working folder Python looks in vain for a module. It finds none."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        found = PathFinder.find_spec(name, path)
        if found and found.origin and is_installed(found.origin):
            return  # A library comes before any file of the user's.
        for entry in sys.path if path is None else path:
            module = Path(entry, name.rpartition(".")[2]).absolute()
            if not module.is_relative_to(self._folder):
                continue
            # `is_file` records each that is missing.
            if is_file(module / "__init__.py") or is_file(Path(f"{module}.py")):
                return
