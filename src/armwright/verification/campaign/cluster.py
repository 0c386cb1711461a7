"""Runs on a Dask cluster. A worker gets objects, not paths, and compiles for its own processor."""

from __future__ import annotations

import hashlib
import pickle
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING

import armwright
from armwright.cache import Cache
from armwright.errors import InputError
from armwright.progress import WAITING, Progress
from armwright.type_aliases import Array
from armwright.verification.campaign.outcome import Outcome
from armwright.verification.campaign.space import Space
from armwright.verification.campaign.workers import Workers

if TYPE_CHECKING:
    from distributed import Client, Future

_STEPS_PER_TASK = 3e6
_KEPT_SPACES = 8
_CONNECT_SECONDS = 10


def connect(address: str) -> Client:
    """Return a client of the scheduler at an address."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "needs Dask", "Install Armwright with its extra `cluster`.", key="cluster"
        ) from None
    try:
        # Given an empty address, Dask would start a cluster of its own.
        return Client(address or "no address", timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no scheduler answers at {address!r} ({str(error).rstrip('.')})",
            "Give the address that `dask scheduler` prints, such as tcp://HOST:8786.",
            key="cluster",
        ) from None


class ClusterWorkers(Workers):
    """Computes each chunk of runs as a Dask task. The constructor waits for a worker."""

    def __init__(self, client: Client, progress: Progress | None) -> None:
        super().__init__(jobs=None, progress=progress)
        self._client = client
        self._sent: dict[Space, Future] = {}
        self.progress(WAITING, 0, 1)
        client.wait_for_workers(1)
        self.progress(WAITING, 1, 1)

    def _steps_per_chunk(self) -> float:
        return _STEPS_PER_TASK

    def _outcomes(
        self, space: Space, chunks: list[Array], with_stability: bool
    ) -> Iterator[tuple[int, Outcome]]:
        from distributed import KilledWorker, as_completed

        if space not in self._sent:
            # Send the space as a task's result. Scattered data would be lost with its worker.
            self._sent[space] = self._client.submit(bytes, _pickle_space(space))
        packed = self._sent[space]
        version = armwright.__version__
        indices = {
            self._client.submit(
                _evaluate, version, packed, chunk, with_stability, pure=False
            ): index
            for index, chunk in enumerate(chunks)
        }
        try:
            for future in as_completed(list(indices), loop=self._client.loop):
                yield indices.pop(future), future.result()
        except CancelledError:
            raise InputError(
                "the scheduler went away", "Start it again, and run this again.", key="cluster"
            ) from None
        except (ImportError, KilledWorker, OSError) as error:
            raise InputError(
                f"a worker failed ({type(error).__name__}: {str(error).rstrip('.')})",
                "Check that workers have this Armwright, and any library that the law imports.",
                key="cluster",
            ) from None


def _pickle_space(space: Space) -> bytes:
    """Return the space as a pickle that holds the code of its laws and metrics."""
    from armwright.verification.campaign.code_bundle import pickle_with_code

    try:
        return pickle_with_code(space, space.cases)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"the law or a metric can't be sent to the workers ({error})",
            "Make that object in its `__init__`, or run without a cluster.",
            key="cluster",
        ) from None


class _PerThread(threading.local):
    """Each of a worker's threads unpacks its own spaces, since a user's law may keep state."""

    def __init__(self) -> None:
        self.spaces: Cache[Space] = Cache(_KEPT_SPACES)


_per_thread = _PerThread()


def _evaluate(version: str, packed: bytes, points: Array, with_stability: bool) -> Outcome:
    """Run one chunk. This is the task that a worker is given."""
    if version != armwright.__version__:
        raise ImportError(f"it has Armwright {armwright.__version__}, and you have {version}")
    space = _per_thread.spaces.get(hashlib.sha256(packed).digest(), lambda: pickle.loads(packed))
    return space.evaluate(points, with_stability, jobs=1)
