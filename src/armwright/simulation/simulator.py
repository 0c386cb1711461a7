"""Running the closed loop: once with its time series, or in batches for the metrics."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from numpy.typing import ArrayLike

from armwright.compiler.host import cores
from armwright.compiler.kernel import WIDTHS, native_lanes
from armwright.controllers import Controller
from armwright.errors import InputError
from armwright.mechanics import Arm
from armwright.motion import Job, Move
from armwright.simulation.batch import Batch
from armwright.simulation.custom_metrics import define_custom_metrics
from armwright.simulation.job_checks import GivenObstacle, obstacles_from_python
from armwright.simulation.loop import Loop
from armwright.simulation.metrics.catalog import (
    METRICS,
    OF_THE_TOOLS_MOTION,
    usual_metrics,
    why_not,
)
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.metrics_from_trace import measure_all
from armwright.simulation.plant import Plant
from armwright.simulation.results import Run
from armwright.simulation.runner import Runner, run_each
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import StepRequest
from armwright.simulation.trace import Trace
from armwright.simulation.validation import check_choice, checked, checked_columns
from armwright.type_aliases import Array

_MAX_THREADS = 1024


class Simulator:
    """One closed loop, which is traced and compiled when first run, and then cheap to run again.

    Args:
        arm: The arm, from `load_arm`.
        move: What it is asked to do: a `Move`, or a `Job` of several.
        controller: The law and its settings.
        loop: The loop's rate, delay and sensors. By default it runs at 1 kHz with exact sensors.
        plant: How the true arm differs from its description. By default it does not.
        integrator: "auto", "rk4", "implicit" or "semi-implicit".
        step: The integrator's step in seconds, which must divide the tick. By default it is the
            longest that does so within 1 ms.
        engine: "native", or "mujoco" to have MuJoCo step the plant under the same law and sensors.
        metrics: The names of the built-in metrics to compute. By default they are all that apply,
            but for `clearance`. A single move also leaves out `tool_orientation_error`,
            `tool_settling_time` and `peak_tool_speed`.
        compile_law: False to have the law called from Python on every tick. That is slow, and
            lets it print or be stepped through in a debugger.
        custom_metrics: Classes of your own by name, which are computed too. See `Metric`.
        obstacles: What the arm must not hit, besides the obstacles of its own file. Each is a dict
            with the keys that it has in a study, in SI.

    Raises:
        InputError: An argument is out of range, or the integrator would be unstable at this step.

    Example:
        >>> import armwright as aw
        >>> move = aw.Move([0, 0], [1, 0.5], duration=1.0, settle=0.5)
        >>> controller = aw.Controller(aw.PD, {"omega": 20.0})
        >>> simulator = aw.Simulator(aw.load_arm("two-link"), move, controller)
        >>> simulator.run()
        <Run of 1.5 s>
    """

    def __init__(
        self,
        arm: Arm,
        move: Move | Job,
        controller: Controller,
        loop: Loop | None = None,
        plant: Plant | None = None,
        *,
        integrator: str = "auto",
        step: float | None = None,
        engine: str = "native",
        metrics: Iterable[str] | None = None,
        compile_law: bool = True,
        custom_metrics: Mapping[str, type] | None = None,
        obstacles: Iterable[GivenObstacle] = (),
    ) -> None:
        around = obstacles_from_python(obstacles, arm)
        setup = Setup(arm, move, controller, loop or Loop(), plant or Plant(), obstacles=around)
        setup = checked(setup)
        custom = {} if custom_metrics is None else define_custom_metrics(custom_metrics, setup)
        for name, metric in custom.items():
            if metric.does_not_apply:
                raise InputError(metric.does_not_apply, "Leave it out.", key=f"metrics.{name}")
        wanted = _built_in_metrics(metrics, setup, custom) | custom
        request = StepRequest(integrator, step, engine)
        self._runner = Runner(setup, wanted, request, compile_law=compile_law)

    def run(self) -> Run:
        """Return the run as it was set up, with its time series."""
        return self._runner.run()

    def run_batch(
        self, vary: Mapping[str, ArrayLike], *, jobs: int | None = None, lanes: int | None = None
    ) -> Batch:
        """Make many runs at once. Their results depend on neither `jobs`, `lanes` nor each other.

        No run is planned again. A time-optimal move keeps the timing that it has for the
        simulator's own arm and load, whatever the batch varies.

        Args:
            vary: Arrays with a row for each run, in SI. The keys name numbers of the setup, such
                as "plant.payload", "move.target" and "controller.settings.omega". A joint's
                number is "joints.elbow.gear.backlash", or "plant.joints.elbow.mass" for the true
                arm alone. A part's is "job.parts.blank.mass" or "job.parts.blank.com".
            jobs: How many threads to use. By default there is one for each core.
            lanes: How many runs share a vector. By default it is the processor's own width.

        Returns:
            Each run's metrics and faults, without its series.

        Raises:
            InputError: A key can't vary, or a value is out of range.
        """
        jobs = _threads(jobs)
        if lanes is not None and lanes not in WIDTHS:
            raise InputError(f"is {lanes!r}", f"Give one of {WIDTHS}.", key="lanes")
        columns = checked_columns(self._runner.setup, vary)
        return self._runner.run_batch(columns, jobs, lanes or native_lanes())

    def measure(self, trace: Trace) -> dict[str, Array]:
        """Compute this simulator's metrics from a trace of its move, such as a real arm's log.

        The same classes compute them as in a run. They see only the trace's rows, where a run
        shows them each step of its integrator.

        Args:
            trace: The whole move with its settling, at any constant rate. Rows after that are
                left out.

        Returns:
            Each metric by name, as `Run.metrics` has them.

        Raises:
            InputError: The trace has a gap, or lacks a series that one of the metrics needs.

        Example:
            >>> import numpy as np
            >>> import armwright as aw
            >>> from armwright.simulation import Trace
            >>> move = aw.Move([0, 0], [1, 0.5], duration=1.0)
            >>> controller = aw.Controller(aw.PD, {"omega": 20.0})
            >>> arm = aw.load_arm("two-link")
            >>> simulator = aw.Simulator(arm, move, controller, metrics=["tracking_error"])
            >>> t = np.linspace(0, 1, 101)
            >>> simulator.measure(Trace(t=t, q=move.at(t).q + [0.002, 0.001]))
            {'tracking_error': array([0.002, 0.001])}
        """
        if not isinstance(trace, Trace):
            raise InputError(
                f"is a {type(trace).__name__}", "Make it with Trace(...).", key="trace"
            )
        return measure_all(self._runner.metrics, self._runner.setup, trace)


def simulate(
    arm: Arm,
    move: Move | Job,
    controller: Controller,
    loop: Loop | None = None,
    plant: Plant | None = None,
    *,
    integrator: str = "auto",
    step: float | None = None,
    engine: str = "native",
    custom_metrics: Mapping[str, type] | None = None,
    obstacles: Iterable[GivenObstacle] = (),
) -> Run:
    """Run one closed loop. A `Simulator` has more options, and runs batches.

    Args:
        arm: The arm, from `load_arm`.
        move: What it is asked to do: a `Move`, or a `Job` of several.
        controller: The law and its settings.
        loop: The loop's rate, delay and sensors. By default it runs at 1 kHz with exact sensors.
        plant: How the true arm differs from its description. By default it does not.
        integrator: "auto", "rk4", "implicit" or "semi-implicit".
        step: The integrator's step in seconds, which must divide the tick.
        engine: "native", or "mujoco" to have MuJoCo step the plant.
        custom_metrics: Classes of your own by name, which are computed too. See `Metric`.
        obstacles: What the arm must not hit, besides the obstacles of its own file. Each is a dict
            with the keys that it has in a study, in SI.

    Returns:
        The run, with its time series, its metrics and any faults.

    Raises:
        InputError: An argument is out of range, or the integrator would be unstable at this step.

    Example:
        >>> import armwright as aw
        >>> move = aw.Move([0, 0], [1, 0.5], duration=1.0, settle=0.5)
        >>> run = aw.simulate(aw.load_arm("two-link"), move, aw.Controller(aw.PD, {"omega": 20.0}))
        >>> run.metrics["final_error"].round(3)
        array([0.001, 0.013])
    """
    simulator = Simulator(
        arm,
        move,
        controller,
        loop,
        plant,
        integrator=integrator,
        step=step,
        engine=engine,
        custom_metrics=custom_metrics,
        obstacles=obstacles,
    )
    return simulator.run()


def runner_of(simulator: Simulator) -> Runner:
    """Return what makes a simulator's runs."""
    return simulator._runner  # noqa: SLF001


def run_together(simulators: Sequence[Simulator], jobs: int | None) -> list[Run]:
    """Return the run of each. Those that call no Python share `jobs` threads."""
    return run_each([runner_of(simulator) for simulator in simulators], _threads(jobs))


def runs_of(simulator: Simulator, vary: Mapping[str, ArrayLike]) -> Iterator[Run]:
    """Yield a batch's runs one by one, with their series. Its stepping must suit them all."""
    runner = runner_of(simulator)
    yield from runner.runs(checked_columns(runner.setup, vary))


def _built_in_metrics(
    names: Iterable[str] | None, setup: Setup, custom: Mapping[str, MetricDefinition]
) -> dict[str, MetricDefinition]:
    if names is None:
        left_out = OF_THE_TOOLS_MOTION if setup.job is None else ()
        names = [name for name in usual_metrics(setup) if name not in left_out]
    elif isinstance(names, str):
        names = (names,)
    elif isinstance(names, Mapping) and any(isinstance(item, type) for item in names.values()):
        raise InputError("holds a class", "Give your own metrics as custom_metrics.", key="metrics")
    wanted = {}
    for name in names:
        check_choice("metrics", name, (*METRICS, *custom))
        if name in custom:  # It takes the place of a built-in metric of the same name.
            continue
        if reason := why_not(name, setup):
            raise InputError(reason, "Leave it out.", key="metrics")
        wanted[name] = METRICS[name]
    return wanted


def _threads(jobs: int | None) -> int:
    if jobs is not None and not (isinstance(jobs, int) and 1 <= jobs <= _MAX_THREADS):
        raise InputError(
            f"is {jobs!r}", f"Give a number of threads, 1 to {_MAX_THREADS}.", key="jobs"
        )
    return jobs or cores()
