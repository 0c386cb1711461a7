"""The runs whose loops are analysed, and the poses at which each loop is held."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar, cast

import numpy as np

from armwright.cache import Cache
from armwright.compiler.kernel import Kernel, native_lanes
from armwright.compiler.program import Program
from armwright.controllers.settings import is_built_in
from armwright.mechanics.variants import idealised
from armwright.signature import signature
from armwright.simulation.chatter import NEVER
from armwright.simulation.kernel_output import KernelOutput
from armwright.simulation.loop_kernels import with_inputs
from armwright.simulation.method import RunMethod
from armwright.simulation.results import Output, Result, output_of
from armwright.simulation.setup import Setup
from armwright.simulation.setup_keys import OF_ONE_POSE
from armwright.simulation.step_size import Stepping
from armwright.type_aliases import Array, Scalar
from armwright.user_code.quiet import without_output

Compiled = TypeVar("Compiled")
_shared_kernels: Cache[object] = Cache(capacity=32)


class Poses(NamedTuple):
    """The poses at which some runs' loops are analysed, with a row for each.

    Attributes:
        run: The index of the pose's run.
        t: The time at which the run's reference reaches the pose.
        q: The reference's position at that time.
        qd: Its velocity.
        qdd: Its acceleration.
        hold: For how many seconds the law is left at rest there before it is linearised.
    """

    run: Array
    t: Array
    q: Array
    qd: Array
    qdd: Array
    hold: Array

    def rows(self, index: Array | slice) -> Poses:
        """Return some of the poses."""
        return Poses(*(column[index] for column in self))


class Touches(NamedTuple):
    """Some moments at which runs may touch a surface, with a row for each.

    Attributes:
        run: The index of the run.
        place: That of the simulated step.
        t: The time, in seconds.
        q: The links' true position.
    """

    run: Array
    place: Array
    t: Array
    q: Array

    @classmethod
    def of(cls, output: KernelOutput) -> Touches | None:
        """Return those that the loop kept, by run and then by time, or None with no surface."""
        if output.contact is None:
            return None
        kept = output.contact.touches
        kept = kept.reshape(len(kept), -1, *kept.shape[-2:])
        is_valid = (kept[..., 0] != NEVER) & np.isfinite(kept).all(axis=-1)
        place, run, _ = np.nonzero(is_valid)
        touches = cls(run, place, kept[is_valid][:, 0], kept[is_valid][:, 1:])
        return touches.rows(np.lexsort((touches.t, touches.run)))

    def rows(self, index: Array) -> Touches:
        """Return some of the moments."""
        return Touches(*(column[index] for column in self))


@dataclass(frozen=True, eq=False)
class Runs:
    """One run or a batch, in the form that kernels for its analysis need.

    Attributes:
        setup: One run of the same kind, which does not depend on the batch.
        columns: The numbers that differ by run, which take the place of those of `setup`.
        estimates_by_step: A row for each run, with its estimate of its payload at the end of each
            simulated step, or 0 if it has none.
        method: How the runs were computed.
        touches: Where they touch a surface, or None if there is no surface.
    """

    setup: Setup
    columns: Mapping[str, Array]
    estimates_by_step: Array
    method: RunMethod
    touches: Touches | None = None

    @classmethod
    def of(cls, result: Result[Output]) -> Runs:
        """Return the runs that a simulation made."""
        output = output_of(result)
        estimates = np.nan_to_num(np.atleast_2d(output.by_step("payload_estimate").T))
        return cls(output.setup, output.varied, estimates, output.method, Touches.of(output))

    def __len__(self) -> int:
        return len(self.estimates_by_step)

    @property
    def payload_estimates(self) -> Array:
        """Each run's last estimate."""
        return self.estimates_by_step[:, -1]

    @property
    def lanes(self) -> int:
        """The vector width for kernels that take long. One run does not repay a wide compile."""
        return native_lanes() if self.columns.keys() - set(OF_ONE_POSE) else 1

    def part(self, rows: slice) -> Runs:
        """Return some of the runs."""
        columns = {key: column[rows] for key, column in self.columns.items()}
        touches = self.touches
        if touches is not None:
            touches = touches.rows((rows.start <= touches.run) & (touches.run < rows.stop))
            touches = touches._replace(run=touches.run - rows.start)
        return Runs(self.setup, columns, self.estimates_by_step[rows], self.method, touches)

    def setup_of(self, run: int) -> Setup:
        """Return the setup of one of the runs."""
        return self.setup.with_values({key: column[run] for key, column in self.columns.items()})

    def idealised(self) -> Runs:
        """Return the same runs with exact sensors and no Coulomb friction.

        A built-in law is told of no torque limits. A user's may work its gains out from them.
        """
        zeros = np.zeros(len(self.setup.arm.joint_names))
        exact = {"loop.encoder": zeros, "loop.noise": zeros, "loop.force_noise": 0.0}
        arm = idealised(self.setup.arm, keep_limits=not is_built_in(self.setup.controller.law))
        setup = replace(self.setup.with_values(exact), arm=arm, is_idealised=True)
        columns = {key: column for key, column in self.columns.items() if key not in exact}
        parameters = tuple(key for key in self.method.parameters if key not in exact)
        method = replace(self.method, parameters=parameters)
        return Runs(setup, columns, self.estimates_by_step, method)

    def values(self, parameters: tuple[str, ...], run: Array | int) -> list[Scalar]:
        """Return a kernel's first inputs, for rows that belong to these runs."""
        columns = self.columns
        return [columns[key][run] if key in columns else self.setup[key] for key in parameters]

    def law_inputs(self, run: Array | int) -> list[Scalar]:
        """Return the first inputs of a kernel that runs the law with a fixed payload estimate."""
        return [*self.values(self.method.parameters, run), self.payload_estimates[run]]

    def loop_kernel(
        self,
        trace: Callable[[Program, Setup, Stepping, bool, int], Kernel],
        stepping: Stepping | None = None,
    ) -> Kernel:
        """Return a kernel that simulates the closed loop, by default with the runs' own stepping.

        A law that the runs called from Python is called by this kernel too, one run at a time.
        """
        method = self.method
        law_in_python = not method.compiled
        lanes = 1 if law_in_python else self.lanes
        stepping = stepping or method.stepping
        return self.compiled(trace, method.parameters, stepping, law_in_python, lanes)

    def compiled(
        self,
        trace: Callable[..., Compiled],
        parameters: tuple[str, ...],
        *options: Hashable,
        shared_by: Callable[[Setup], object] | None = None,
    ) -> Compiled:
        """Return `trace(program, setup, *options)`, with these parameters as the first inputs.

        The result is cached. A trace that leaves the law out serves other laws too: `shared_by`
        gives the parts of a setup that it depends on.
        """
        numbers = {key: self.setup[key] for key in parameters}
        blank = self.setup.with_shapes_only(numbers)
        key = (trace, options, parameters, signature(shared_by(blank) if shared_by else blank))
        is_shared = shared_by is not None or is_built_in(self.setup.controller.law)
        cache = _shared_kernels if is_shared else self.method.kernels

        def make() -> Compiled:
            with Program() as program, without_output():
                return trace(program, with_inputs(program, self.setup, numbers), *options)

        return cast(Compiled, cache.get(key, make))


def plant_and_ends(setup: Setup) -> object:
    """Return the parts of a setup that the true arm depends on, as a `shared_by`.

    The springs of `plant.flexibility` are sized halfway between the move's ends.
    """
    ends = (setup.move.start, setup.move.target) if setup.plant.flexibility else ()
    plant = replace(setup.plant, forces=())
    return setup.arm, setup.joints, plant, setup.carried, setup.held_contact, ends
