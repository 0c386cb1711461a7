"""One run of a program: its clock, its results so far, and its storing when it ends."""

from __future__ import annotations

import datetime
import itertools
import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from armwright.app.paint.open_program import RunSource
from armwright.app.paint.run_history import (
    Outcome,
    PlotlyFigure,
    RunHistory,
    StoredRun,
    StoredScore,
)
from armwright.app.provenance import changed_inputs, checksums_of
from armwright.app.workspace import Workspace
from armwright.errors import InputError
from armwright.lab.canvas_image import png_of
from armwright.lab.painting import Painting
from armwright.lab.plots import figures
from armwright.lab.scores import Score, scores_of
from armwright.lab.session import Ending, Session
from armwright.lab.targets import ExerciseResult

_PERIOD = 0.04  # Seconds between two updates of the clock.
_SCORING_PERIOD = 1.0  # Seconds between two scorings, while the program runs.
_MAX_TURNS_AHEAD = 5  # How many clock updates a program may lag behind, and then catch up.
_MAX_TICKS_AHEAD = 3000  # The same in ticks, which is the limit at maximum speed.
_serials = itertools.count()


class Results(NamedTuple):
    """A run's scores and plots so far.

    Only a run that has ended has notices, and a judgement if it is of an exercise.
    """

    scores: list[Score]
    figures: dict[str, PlotlyFigure]
    notices: tuple[str, ...] = ()
    judgement: ExerciseResult | None = None


class LiveRun:
    """A run of a program, which starts paused.

    Its own threads advance it and score it, so it needs no page.

    Attributes:
        results: Replaced whenever the run is scored again.
        number: Its number among the kept runs, once it has ended.
        storage_error: Why it could not be kept, if it could not.
    """

    def __init__(
        self,
        workspace: Workspace,
        source: RunSource,
        speed: Callable[[], float],
        history: RunHistory,
    ) -> None:
        self.source = source
        self.session = Session(source.code, source.path, source.setup)
        self.results = Results([], {})
        self.number: int | None = None
        self.storage_error: InputError | None = None
        self._workspace = workspace
        self._checksums: dict[str, str] = {}
        self._speed = speed
        self._history = history
        self._serial = next(_serials)
        self._is_paused = True
        self._is_stopping = False
        self._allowed_ticks = 0.0
        self._clock_lock = threading.Lock()
        self._scorer = threading.Thread(target=self._score_and_store, daemon=True)
        self._scorer.start()
        threading.Thread(target=self._run_clock, daemon=True).start()

    @property
    def is_active(self) -> bool:
        """Whether the run is running or paused."""
        return self.session.ending is None and not self._is_stopping

    @property
    def is_going(self) -> bool:
        return self.is_active and not self._is_paused

    @property
    def is_over(self) -> bool:
        """Whether it has ended, and has been scored and kept."""
        return not self._scorer.is_alive()

    @property
    def state(self) -> str:
        """One word: running, paused, finished, failed or stopped."""
        if self.is_over and self.session.ending:
            return _outcome(self.session.ending)
        return "paused" if self._is_paused and self.is_active else "running"

    @property
    def canvas_version(self) -> str:
        """A text that changes whenever the canvas may have."""
        return f"{self._serial}-{self.session.sprayer.sprayed}"

    @property
    def output(self) -> str:
        return _encodable(self.session.output)

    @property
    def error(self) -> str:
        ending = self.session.ending
        return _encodable(str(ending.error)) if ending and ending.error else ""

    def has_changed_inputs(self) -> bool:
        """Return whether a module or a file that the program has read is now different."""
        # A file outside the folder is compared with its state when it was first reported.
        self._checksums = checksums_of(self._workspace, "", self.session.inputs) | self._checksums
        return bool(changed_inputs(self._workspace, "", self._checksums))

    def resume(self) -> None:
        self._is_paused = False

    def pause(self) -> None:
        with self._clock_lock:
            self._is_paused = True
            self._allow(self.session.ticks)

    def step(self) -> None:
        """Pause, and advance by one tick. Pending steps accumulate."""
        with self._clock_lock:
            waiting = self._allowed_ticks if self._is_paused else 0
            self._is_paused = True
            self._allow(max(self.session.ticks, waiting) + 1)

    def stop(self) -> None:
        self._is_stopping = True
        self.session.stop()

    def wait(self) -> None:
        """Block until the run has ended, and has been scored and stored."""
        self._scorer.join()

    def _allow(self, ticks: float) -> None:
        """Let the program run until it has made this many ticks in all."""
        self._allowed_ticks = ticks
        self.session.allow(math.floor(ticks))

    def _run_clock(self) -> None:
        """Allow the program more ticks as real time passes, at the chosen speed."""
        session = self.session
        while self.is_active:
            before = time.monotonic()
            time.sleep(_PERIOD)
            elapsed = min(time.monotonic() - before, _MAX_TURNS_AHEAD * _PERIOD)
            new_ticks = self._speed() * elapsed / session.setup.tick
            with self._clock_lock:
                if not self._is_paused:
                    max_ahead = min(_MAX_TICKS_AHEAD, _MAX_TURNS_AHEAD * new_ticks + 1)
                    self._allow(min(self._allowed_ticks + new_ticks, session.ticks + max_ahead))

    def _score_and_store(self) -> None:
        """Score the run until it ends, then give it its final results and store it."""
        ending = self._score_until_the_end()
        painting = self.session.painting()
        exercise = self.source.exercise
        self.results = Results(
            scores=scores_of(painting),
            figures=figures(painting) if painting.ticks else {},
            notices=painting.notices,
            judgement=exercise.judge(painting) if exercise else None,
        )
        try:
            self.number = self._store(painting, _outcome(ending))
        except InputError as error:
            self.storage_error = error

    def _score_until_the_end(self) -> Ending:
        """Score the run now and then, and at once if it is paused. Return how it ended."""
        scored_ticks = 0
        scored_at = time.monotonic()
        while True:
            ending = self.session.ending
            if ending is not None:
                return ending
            is_due = self._is_paused or time.monotonic() - scored_at > _SCORING_PERIOD
            if is_due and self.session.ticks != scored_ticks:
                painting = self.session.painting()
                self.results = Results(scores_of(painting), figures(painting))
                scored_ticks = painting.ticks
                scored_at = time.monotonic()
            time.sleep(_PERIOD)

    def _store(self, painting: Painting, outcome: Outcome) -> int:
        """Add the run to the history, and return its number there."""
        judgement = self.results.judgement
        scores = [score for score in self.results.scores if math.isfinite(score.value)]
        run = StoredRun(
            version=1,
            program=self.source.program,
            code=self.source.code,
            setup_origin=self.source.setup_version.origin.value,
            setup_text=self.source.setup_version.text,
            ended=datetime.datetime.now(datetime.UTC),
            outcome=outcome,
            error=self.error,
            output=self.output,
            scores=[StoredScore(**score._asdict()) for score in scores],
            target=judgement.summary if judgement else "",
            is_target_met=judgement is not None and judgement.is_met,
        )
        return self._history.add(run, png_of(painting.levels), self.results.figures)


def _outcome(ending: Ending) -> Outcome:
    if ending.is_stopped:
        return "stopped"
    return "failed" if ending.error else "finished"


def _encodable(text: str) -> str:
    """Replace any half of a surrogate pair, which a program can print and JSON can't hold."""
    return text.encode(errors="replace").decode()
