"""Who computes a campaign's runs: this process's threads, or a Dask cluster."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from armwright.compiler.host import cores
from armwright.type_aliases import Array
from armwright.verification.campaign.cell import Outcome, joined
from armwright.verification.campaign.space import Space

Progress = Callable[[str, int, int], None]
"""Told the name of a stage, how many of its runs are done, and how many it has."""

_STEPS_A_THREAD = 25e6  # About half a second, so that a pause between chunks costs little.
_FULL_RUNS = 512
_SLOW_RUNS = 32


class Workers:
    def __init__(self, jobs: int | None, progress: Progress | None) -> None:
        self.jobs, self.progress = jobs, progress or (lambda *_: None)

    def evaluate(self, space: Space, points: Array, stage: str, *, in_full: bool) -> Outcome:
        size = self._batch_size(space)
        if in_full:
            size = _SLOW_RUNS if space.is_costly or space.has_users_law else _FULL_RUNS
        chunks = [points[first : first + size] for first in range(0, max(len(points), 1), size)]
        parts, done = {}, 0
        self.progress(stage, 0, len(points))
        for number, part in self._outcomes(space, chunks, in_full):
            parts[number], done = part, done + len(part.margins)
            self.progress(stage, done, len(points))
        return joined([parts[number] for number in range(len(chunks))])

    def _batch_size(self, space: Space) -> int:
        return 64 * (1 + int(_STEPS_A_THREAD * (self.jobs or cores()) / space.steps / 64))

    def _outcomes(
        self, space: Space, chunks: list[Array], in_full: bool
    ) -> Iterator[tuple[int, Outcome]]:
        for number, chunk in enumerate(chunks):
            yield number, space.evaluate(chunk, in_full, self.jobs)


@contextlib.contextmanager
def workers(jobs: int | None, cluster: str | None, progress: Progress | None) -> Iterator[Workers]:
    if cluster is None:
        yield Workers(jobs, progress)
        return
    from armwright.verification.campaign.cluster import ClusterWorkers, connect

    with connect(cluster) as client:
        yield ClusterWorkers(client, progress)
