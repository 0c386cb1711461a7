"""Computing a campaign's runs in chunks, on this process's threads."""

from __future__ import annotations

from collections.abc import Iterator

from armwright.compiler.host import cores
from armwright.progress import Progress
from armwright.type_aliases import Array
from armwright.verification.campaign.outcome import Outcome
from armwright.verification.campaign.space import Space

_STEPS_PER_THREAD = 25e6  # About half a second, so that a pause between chunks costs little.
_CHUNK_MULTIPLE = 64
_FULL_CHUNK = 512
_SLOW_FULL_CHUNK = 32


class Workers:
    """Computes runs on `jobs` threads, and reports its progress after each chunk of them."""

    def __init__(self, jobs: int | None, progress: Progress | None) -> None:
        self.jobs = jobs
        self.progress = progress or (lambda stage, done, total: None)

    def evaluate(self, space: Space, points: Array, stage: str, *, with_stability: bool) -> Outcome:
        """Run and judge the points. `stage` names this work in the reports of progress."""
        size = self._chunk_size(space, with_stability)
        # With no points there is still one chunk, so that the outcome has the right widths.
        chunks = [points[first : first + size] for first in range(0, max(len(points), 1), size)]
        outcomes = {}
        done = 0
        self.progress(stage, done, len(points))
        for index, outcome in self._outcomes(space, chunks, with_stability):
            outcomes[index] = outcome
            done += len(outcome.requirement_margins)
            self.progress(stage, done, len(points))
        return Outcome.concatenate([outcomes[index] for index in range(len(chunks))])

    def _chunk_size(self, space: Space, with_stability: bool) -> int:
        if with_stability:
            return (
                _SLOW_FULL_CHUNK
                if space.needs_per_run_analysis or space.has_user_law
                else _FULL_CHUNK
            )
        runs = self._steps_per_chunk() / space.steps
        return _CHUNK_MULTIPLE * (1 + int(runs / _CHUNK_MULTIPLE))

    def _steps_per_chunk(self) -> float:
        """Return about how many integrator steps the runs of a chunk should take together."""
        return _STEPS_PER_THREAD * (self.jobs or cores())

    def _outcomes(
        self, space: Space, chunks: list[Array], with_stability: bool
    ) -> Iterator[tuple[int, Outcome]]:
        """Yield the index and the outcome of each chunk, in any order."""
        for index, chunk in enumerate(chunks):
            yield index, space.evaluate(chunk, with_stability, self.jobs)
