"""The runs whose loops are analysed, and the poses at which each loop is held."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from armwright.cache import Cache
from armwright.compiler.kernel import native_lanes
from armwright.compiler.program import Program
from armwright.controllers.settings import is_built_in
from armwright.mechanics.parts import idealised
from armwright.simulation.batch import Batch
from armwright.simulation.closed_loop import with_inputs
from armwright.simulation.results import Method, Run, method_of, setup_of
from armwright.simulation.setup import Setup, signature
from armwright.type_aliases import Array

Compiled = TypeVar("Compiled")
_shared: Cache[object] = Cache(capacity=32)


class Poses(NamedTuple):
    """A row for each pose: the index of its run, its time, and the reference at that time."""

    run: Array
    t: Array
    q: Array
    qd: Array
    qdd: Array
    hold: Array
    """For how many seconds the law is left at rest there before it is examined."""

    def rows(self, index: Array | slice) -> Poses:
        return Poses(*(column[index] for column in self))


@dataclass(frozen=True, eq=False)
class Runs:
    """One run, or a batch. `columns` holds what differs by run, in the place of the numbers of
    `setup`. That is one run of the same kind, which does not depend on the batch."""

    setup: Setup
    columns: Mapping[str, Array]
    payload_estimates: Array
    method: Method

    @classmethod
    def of(cls, result: Run | Batch) -> Runs:
        columns = result._columns if isinstance(result, Batch) else {}
        estimates = np.nan_to_num(np.atleast_1d(result.payload_estimate))
        return cls(setup_of(result), columns, estimates, method_of(result))

    def __len__(self) -> int:
        return len(self.payload_estimates)

    @property
    def lanes(self) -> int:
        """The vector width for kernels that take long. One run does not repay a wide compile."""
        return native_lanes() if self.columns else 1

    def part(self, rows: slice) -> Runs:
        columns = {key: column[rows] for key, column in self.columns.items()}
        return replace(self, columns=columns, payload_estimates=self.payload_estimates[rows])

    def setup_of(self, run: int) -> Setup:
        return self.setup.with_values({key: column[run] for key, column in self.columns.items()})

    def idealised(self) -> Runs:
        """The same runs with exact encoders and no Coulomb friction.

        A built-in law is told of no torque limits. A user's may work its gains out from them.
        """
        zeros = np.zeros(len(self.setup.arm.joint_names))
        exact = {"loop.encoder": zeros, "loop.noise": zeros}
        arm = idealised(self.setup.arm, keep_limits=not is_built_in(self.setup.controller.law))
        setup = replace(self.setup.with_values(exact), arm=arm)
        columns = {key: column for key, column in self.columns.items() if key not in exact}
        parameters = tuple(key for key in self.method.parameters if key not in exact)
        method = replace(self.method, parameters=parameters)
        return Runs(setup, columns, self.payload_estimates, method)

    def values(self, parameters: tuple[str, ...], run: Array | int) -> list[Any]:
        """A kernel's first inputs, for rows that belong to these runs."""
        columns = self.columns
        return [columns[key][run] if key in columns else self.setup[key] for key in parameters]

    def compiled(
        self,
        trace: Callable[..., Compiled],
        parameters: tuple[str, ...],
        *options: Hashable,
        shared_by: Callable[[Setup], Any] | None = None,
    ) -> Compiled:
        """`trace(program, setup, *options)`, with these parameters as the program's first inputs.

        The result is kept. A trace that leaves the law out serves other laws too: `shared_by`
        gives the parts of a setup that it depends on.
        """
        numbers = {key: self.setup[key] for key in parameters}
        blank = self.setup.blanked(numbers)
        key = (trace, options, parameters, signature(shared_by(blank) if shared_by else blank))
        is_shared = shared_by or is_built_in(self.setup.controller.law)
        cache = _shared if is_shared else self.method.kernels

        def make() -> Compiled:
            with Program() as program, contextlib.redirect_stdout(io.StringIO()):
                return trace(program, with_inputs(program, self.setup, numbers), *options)

        return cast(Compiled, cache.get(key, make))
