"""The runs that have ended, kept in `.armwright/runs/` so that any two can be compared.

Run 7 is three files: `7.json` with its code, set-up and scores, `7.png`, and `7.plots.json`.
"""

from __future__ import annotations

import contextlib
import datetime
import re
import threading
from pathlib import Path
from typing import Annotated, Any, Literal  # noqa: TID251  (Plotly's figures have no types.)

from pydantic import AwareDatetime, BaseModel, Field, FiniteFloat, ValidationError

from armwright.app.workspace import Workspace
from armwright.errors import InputError, Place
from armwright.files.reading import MEGABYTE, read_bytes
from armwright.files.writing import write_outputs

MAX_RUNS = 100
"""How many runs are kept. A new run replaces the oldest."""
_MAX_FILE = 20 * MEGABYTE
_ENDINGS = (".json", ".png", ".plots.json")
# Any system can show a time between these two in its own zone.
_EARLIEST = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_LATEST = datetime.datetime(3000, 1, 1, tzinfo=datetime.UTC)

Outcome = Literal["finished", "failed", "stopped"]
PlotlyFigure = dict[str, Any]


class StoredScore(BaseModel, frozen=True):
    """The fields of a `Score`, so that it keeps the meaning that it had."""

    key: str
    label: str
    value: FiniteFloat
    text: str
    meaning: str
    better: Literal["lower", "higher", ""]


class StoredRun(BaseModel, frozen=True):
    """A run's inputs and results. `target` is empty unless the run is of an exercise."""

    version: Literal[1]
    program: str
    code: str
    setup_origin: str
    setup_text: str
    ended: Annotated[AwareDatetime, Field(gt=_EARLIEST, lt=_LATEST)]
    outcome: Outcome
    error: str
    output: str
    scores: list[StoredScore]
    target: str
    is_target_met: bool


class StoredFigure(BaseModel):
    """A Plotly figure, as it is checked on reading."""

    data: list[dict[str, Any]]
    layout: dict[str, Any]


class StoredPlots(BaseModel):
    """The content of a run's `.plots.json`: its figures by title."""

    version: Literal[1]
    figures: dict[str, StoredFigure]


class RunHistory:
    """The kept runs, by their numbers. Any thread may use it. A damaged run is left out."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = threading.Lock()
        self._last_number = 0
        self.revision = 0
        """Grows whenever a run is added or removed."""

    def numbers(self) -> list[int]:
        """Return the number of each run on disk, oldest first, damaged or not."""
        try:
            names = [path.name for path in self._folder().iterdir()]
        except (InputError, OSError):
            return []
        matches = [re.fullmatch(r"([1-9][0-9]{0,17})\.json", name) for name in names]
        return sorted(int(match[1]) for match in matches if match)

    def read_all(self) -> dict[int, StoredRun]:
        """Return the runs that can be read, by number, oldest first."""
        runs = {}
        for number in self.numbers()[-MAX_RUNS:]:
            with contextlib.suppress(InputError, ValidationError):
                runs[number] = StoredRun.model_validate_json(self._read(number, ".json"))
        return runs

    def picture(self, number: int) -> bytes:
        """Return a run's canvas, as a PNG file. Raises `InputError` if it is gone."""
        return self._read(number, ".png")

    def figures(self, number: int) -> dict[str, PlotlyFigure]:
        """Return a run's Plotly figures by title, or none if their file is damaged."""
        try:
            plots = StoredPlots.model_validate_json(self._read(number, ".plots.json"))
        except (InputError, ValidationError):
            return {}
        return {title: figure.model_dump() for title, figure in plots.figures.items()}

    def add(self, run: StoredRun, picture: bytes, figures: dict[str, PlotlyFigure]) -> int:
        """Keep a run, and return its number. Raises `InputError` if it can't be written."""
        plots = StoredPlots.model_validate({"version": 1, "figures": figures})
        with self._lock:
            number = max([self._last_number, *self.numbers()]) + 1
            contents = {
                self._path(number, ".png"): picture,
                self._path(number, ".plots.json"): plots.model_dump_json().encode(),
                self._path(number, ".json"): run.model_dump_json(indent=1).encode(),
            }
            write_outputs(contents, make_folder=True)
            self._last_number = number
            self.revision += 1
        for oldest in self.numbers()[:-MAX_RUNS]:
            with contextlib.suppress(InputError):
                self.remove(oldest)
        return number

    def remove(self, number: int) -> None:
        """Delete a run's files. Its number is not given to another while the app runs."""
        with self._lock:
            self._last_number = max(self._last_number, number)
            self.revision += 1
            try:
                for ending in _ENDINGS:
                    self._path(number, ending).unlink(missing_ok=True)
            except OSError as error:
                raise Place(f"run {number}").error(
                    f"can't be removed ({error.strerror})", "Check the folder's permissions."
                ) from None

    def _read(self, number: int, ending: str) -> bytes:
        return read_bytes(self._path(number, ending), _MAX_FILE)

    def _path(self, number: int, ending: str) -> Path:
        return self._folder() / f"{number}{ending}"

    def _folder(self) -> Path:
        return self._workspace.store_path("runs")
