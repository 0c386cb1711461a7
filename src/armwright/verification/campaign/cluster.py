"""Runs on a Dask cluster. A worker gets objects, not paths, and compiles for its own processor."""

from __future__ import annotations

import hashlib
import pickle
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any

import armwright
from armwright.errors import InputError
from armwright.type_aliases import Array
from armwright.verification.campaign.cell import Outcome
from armwright.verification.campaign.space import Space
from armwright.verification.campaign.workers import Progress, Workers

_STEPS_A_TASK = 3e6
_KEPT_SPACES = 8
_local = threading.local()


def connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "needs Dask", "Install Armwright with its extra `cluster`.", key="cluster"
        ) from None
    try:
        return Client(address or "no address", timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no scheduler answers at {address!r} ({str(error).rstrip('.')})",
            "Give the address that `dask scheduler` prints, such as tcp://HOST:8786.",
            key="cluster",
        ) from None


class ClusterWorkers(Workers):
    def __init__(self, client: Any, progress: Progress | None) -> None:
        super().__init__(None, progress)
        self._client = client
        self._sent: dict[Space, Any] = {}
        self.progress("waiting for a worker", 0, 1)
        client.wait_for_workers(1)
        self.progress("waiting for a worker", 1, 1)

    def _batch_size(self, space: Space) -> int:
        return 64 * (1 + int(_STEPS_A_TASK / space.steps / 64))

    def _outcomes(
        self, space: Space, chunks: list[Array], in_full: bool
    ) -> Iterator[tuple[int, Outcome]]:
        from distributed import KilledWorker, as_completed

        if space not in self._sent:
            # As a task's result, not scattered, so that it outlives the worker that holds it.
            self._sent[space] = self._client.submit(bytes, _packed(space))
        packed, version = self._sent[space], armwright.__version__
        numbers = {
            self._client.submit(_evaluate, version, packed, chunk, in_full, pure=False): number
            for number, chunk in enumerate(chunks)
        }
        try:
            for future in as_completed(list(numbers), loop=self._client.loop):
                yield numbers.pop(future), future.result()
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


def _packed(space: Space) -> bytes:
    from armwright.verification.campaign.code_bundle import pickled

    try:
        return pickled(space, [cell.case.setup for cell in space.cells])
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"the law can't be sent to the workers ({error})",
            "Make that object in the law's `__init__`, or run without a cluster.",
            key="cluster",
        ) from None


def _evaluate(version: str, packed: bytes, points: Array, in_full: bool) -> Outcome:
    """Each of a worker's threads keeps its own copy, since a user's law may keep state."""
    if version != armwright.__version__:
        raise ImportError(f"it has Armwright {armwright.__version__}, and you have {version}")
    spaces, key = vars(_local).setdefault("spaces", {}), hashlib.sha256(packed).digest()
    if key not in spaces:
        if len(spaces) >= _KEPT_SPACES:
            del spaces[next(iter(spaces))]
        spaces[key] = pickle.loads(packed)
    return spaces[key].evaluate(points, in_full, 1)
