"""What a simulation gives back."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from armwright.mechanics.overlaps import Overlap
from armwright.simulation.faults import Fault, hull_notice
from armwright.simulation.kernel_output import KernelOutput, RecordedRun
from armwright.simulation.log_file import write_log
from armwright.simulation.method import RunMethod
from armwright.simulation.setup import Setup
from armwright.simulation.step_result import StepResult, step_results
from armwright.simulation.trace import Trace
from armwright.type_aliases import Array, FilePath, Scalar

Output = TypeVar("Output", bound=KernelOutput)


class Result(Generic[Output]):
    """What a run and a batch have in common."""

    _output: Output

    @property
    def payload_estimate(self) -> Scalar:
        """The mass in kg that the loop had found at its end, or NaN if it identifies none."""
        return self._output["payload_estimate"][()]

    @property
    def engine(self) -> str:
        """What stepped the plant: "native" or "mujoco"."""
        return self._output.method.stepping.engine

    @property
    def integrator(self) -> str:
        """The integrator that was used. A batch names each one that any of its runs used."""
        return self._output.method.stepping.integrator

    @property
    def step(self) -> float:
        """The integrator's step, in seconds."""
        return self._output.method.stepping.step

    @property
    def compiled(self) -> bool:
        """False if the law was called from Python; `notices` then says why."""
        return self._output.method.compiled

    @property
    def notices(self) -> tuple[str, ...]:
        """Why the law or a metric was computed in Python, if any was."""
        return self._output.method.notices


class Run(Result[RecordedRun]):
    """One run, from `simulate` or `Simulator.run`, which pass it its arguments.

    Each series has a row for each tick and one for the end, and a column for each joint, in SI. A
    run that leaves a joint's range or diverges ends there, and its closed-loop metrics are NaN.

    Args:
        method: How it was computed.
        outputs: The kernel's output.
        rows: The kernel's record.
        setup: The loop.

    Example:
        >>> import armwright as aw
        >>> move = aw.Move([0, 0], [1, 0.5], duration=1.0, settle=0.5)
        >>> run = aw.simulate(aw.load_arm("two-link"), move, aw.Controller(aw.PD, {"omega": 20.0}))
        >>> run.q.shape, run.fault
        ((1501, 2), None)
        >>> run.q[-1].round(1)
        array([1. , 0.5])
    """

    def __init__(self, method: RunMethod, outputs: Array, rows: Array, setup: Setup) -> None:
        self._output = RecordedRun(method, outputs, rows, setup)

    def __repr__(self) -> str:
        if self.fault is None:
            return f"<Run of {self.t[-1]:g} s>"
        return f"<Run of {self.t[-1]:g} s: {self.fault}>"

    @functools.cached_property
    def metrics(self) -> dict[str, Array]:
        """Each metric by name, in SI, with a value for each joint if it is per joint."""
        return self._output.metrics

    @functools.cached_property
    def steps(self) -> tuple[StepResult, ...]:
        """Each step of the job with its own metrics, through all cycles. A move is one step."""
        return step_results(self._output.setup, self._output.step_metrics)

    @property
    def has_stopped(self) -> bool:
        """Whether a fault ended the run early."""
        return bool(self._output.has_stopped)

    @functools.cached_property
    def faults(self) -> tuple[Fault, ...]:
        """What went wrong in the run, and a reference beyond the arm's limits."""
        faults = self._output.faults()
        collision = self._output.collision()
        if collision is not None:
            faults.append(collision)
        return tuple(faults)

    @property
    def fault(self) -> Fault | None:
        """The first of the `faults`, or None if there is none."""
        return self.faults[0] if self.faults else None

    @property
    def notices(self) -> tuple[str, ...]:
        """Why anything was computed in Python, and any overlap that rests on a mesh's hull."""
        period = self._output.setup.period
        firsts = {overlap.links: overlap for overlap in reversed(hull_overlaps(self))}
        hulls = [hull_notice(overlap, period) for overlap in firsts.values()]
        return (*super().notices, *hulls)

    @property
    def t(self) -> Array:
        """The time of each row, in seconds."""
        return self._output.times

    @property
    def q(self) -> Array:
        """The true position."""
        return self._output.series("q")

    @property
    def qd(self) -> Array:
        """The true velocity."""
        return self._output.series("qd")

    @property
    def command(self) -> Array:
        """What the law sent at that tick: a torque, a position or a velocity."""
        return self._output.series("command")

    @property
    def demand(self) -> Array:
        """The torque asked for at that tick: by the law or, if that sends none, by the drive."""
        return self._output.series("demand")

    @property
    def torque(self) -> Array:
        """The torque applied from that tick on, after the delay, the limits and any lag."""
        return self._output.series("torque")

    @property
    def measured(self) -> Array:
        """The position that the encoders gave."""
        return self._output.series("measured")

    @property
    def contact_force(self) -> Array:
        """The true force of the surfaces on the tool's tip, with a column for each world axis."""
        return self._output.series("contact_force")

    @property
    def wrench(self) -> Array:
        """What the force sensor gave, in the six columns of `Measured.wrench`."""
        return self._output.series("wrench")

    @property
    def reference(self) -> Array:
        """The position that the move asked for."""
        return self._output.reference()

    @reference.setter
    def reference(self, positions: Array) -> None:
        self._output.kept_reference = positions

    @property
    def trace(self) -> Trace:
        """All the series together, as `Simulator.measure` takes them."""
        return self._output.trace()

    def write_log(self, path: FilePath) -> None:
        """Write the times, measured positions and applied torques as CSV, as a real arm logs them.

        Where a drive's torque changes within a tick, the log has its mean over that tick.

        Args:
            path: The file to write.

        Raises:
            InputError: The path names another format, or a file that the run read.
        """
        torque = self._output.mean_torque()
        write_log(Path(path), self._output.setup, self.t, self.measured, torque)


def output_of(result: Result[Output]) -> Output:
    """Return what the kernel gave for a run or a batch."""
    return result._output  # noqa: SLF001


def setup_of(result: Result[Output]) -> Setup:
    """Return what a run or a batch was made from."""
    return output_of(result).setup


def method_of(result: Result[Output]) -> RunMethod:
    """Return how a run or a batch was computed."""
    return output_of(result).method


def speed_fault_of(run: Run, *, reference_is_waived: bool = False) -> Fault | None:
    """Return a run's fault `speed`, if it has that."""
    return output_of(run).speed_fault(reference_is_waived=reference_is_waived)


def hull_overlaps(run: Run) -> list[Overlap]:
    """Return the overlaps that are no fault."""
    return [] if output_of(run).own_collision() else output_of(run).overlaps


def series_size(run: Run) -> int:
    """Return the bytes that a run's series take."""
    return output_of(run).record_size


def drop_series(run: Run, again: Callable[[], Run]) -> None:
    """Free a run's series. When they are next asked for, `again` makes them anew."""
    output_of(run).drop_record(functools.partial(_record_of, again))
    for name in ("metrics", "steps"):  # Those that it had cached are views of the record.
        vars(run).pop(name, None)


def _record_of(again: Callable[[], Run]) -> Array:
    return output_of(again()).record
