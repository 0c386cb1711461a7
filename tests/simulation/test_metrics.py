"""Metrics as parts: users' own, the built-in ones on the same means, and traces."""

import inspect
import random
import re
from dataclasses import replace

import numpy as np
import pytest
from support.laws import MOVE, REAL_LOOP, Spring, pid
from support.metrics import Effort, effort_of
from support.references import close

import armwright as aw
from armwright import simulation
from armwright.motion.job import has_a_jump
from armwright.simulation import Metric, Trace
from armwright.simulation.metrics import metric as interface
from armwright.simulation.metrics.catalog import METRICS

CYCLES = aw.Move(MOVE.start, [0.6, 1.0], duration=0.4, settle=0.2, cycles=1)
FORCE_METRICS = ["peak_force", "final_force", "force_error", "bounces", "detection_time"]


def simulator(arm, metric, move=MOVE, controller=None, **options):
    controller = controller or pid()
    return aw.Simulator(
        arm, move, controller, REAL_LOOP, custom_metrics={"mine": metric}, **options
    )


@pytest.mark.parametrize(
    "options",
    [{}, {"step": 0.00025}, {"engine": "mujoco"}, {"compile_law": False}, {"metrics": []}],
    ids=str,
)
def test_a_users_metric_is_compiled_and_equals_the_sum_over_the_series(two_link, options):
    run = simulator(two_link, Effort, **options).run()
    assert run.notices == ()
    close(run.metrics["mine"], effort_of(run))


def test_a_users_metric_in_a_batch_is_that_of_each_run(two_link):
    payloads = [0.0, 0.2, 0.5]
    batch = simulator(two_link, Effort).run_batch({"plant.payload": payloads})
    assert batch.notices == ()
    for value, payload in zip(batch.metrics["mine"], payloads, strict=True):
        close(value, effort_of(aw.simulate(two_link, MOVE, pid(), REAL_LOOP, aw.Plant(payload))))


def as_a_users_class(name):
    """Run a built-in metric's own source as a user's file, with only public names to import."""
    implementation = METRICS[name].implementation
    source = inspect.getsource(inspect.getmodule(implementation))
    source = re.sub(r"^from armwright.* import (\([^)]*\)|.*)$", "", source, flags=re.MULTILINE)
    helpers = (interface.larger, interface.smaller, interface.why_not_for_step_profile)
    helpers += (interface.tool_distance, has_a_jump)
    helpers += (interface.size_of_contact_force, interface.why_not_without_a_surface)
    names = {each: getattr(simulation, each) for each in simulation.__all__}
    names |= {"PD": aw.PD, "Context": aw.controllers.Context, "__name__": "__main__"}
    names |= {"TraceMetric": Metric, "np": np, "Array": np.ndarray, "Scalar": float}
    names |= {"Job": aw.Job}
    if name == "detection_time":  # It builds on another metric, which is copied with it.
        names |= as_a_users_class("torque_residual").step.__globals__
    exec("\n".join([source, *map(inspect.getsource, helpers)]), names)
    return names[implementation.__name__]


@pytest.mark.slow
@pytest.mark.parametrize("has_a_motor", [False, True])
def test_built_in_metrics_use_only_what_a_users_own_can(has_a_motor):
    arm = aw.load_arm("rover")
    move = aw.Move(arm.poses["home"], 0.9 * arm.poses["home"], 0.6, 0.3, cycles=1)
    names = [name for name in METRICS if name != "predicted_sag"]  # That asks for the pd law.
    names = [name for name in names if name not in FORCE_METRICS]
    plant = aw.Plant(joints={arm.joint_names[0]: {"motor.speed_torque": [[0, 500], [5, 100]]}})
    if not has_a_motor:
        names.remove("speed_torque_reserve")
        plant = aw.Plant()
    copies = {f"my_{name}": as_a_users_class(name) for name in names}
    options = {"metrics": names, "custom_metrics": copies}
    options["obstacles"] = [{"name": "ground", "type": "plane", "xyz": [0, 0, -0.3]}]
    run = aw.Simulator(arm, move, pid(payload="identify"), REAL_LOOP, plant, **options).run()
    assert not [notice for notice in run.notices if "slow" in notice]
    for name in names:
        close(run.metrics[f"my_{name}"], run.metrics[name])
    assert run.metrics["tool_error"] > 0


def test_the_force_metrics_need_only_public_names_too(two_link):
    pose = [0.3, 1.2]
    centre = two_link.pose(pose)[:3, 3] + [0.102, 0, 0]
    wall = {"name": "wall", "type": "box", "size": [0.2] * 3, "xyz": centre}
    wall["contact"] = {"stiffness": 1e5}
    job = aw.Job(pose, [aw.Step(hold=0.5, press=[30, 0, 0])])
    controller = aw.Controller(aw.Impedance, {"stiffness": 1000.0}, collision_threshold=2.0)
    copies = {f"my_{name}": as_a_users_class(name) for name in FORCE_METRICS}
    options = {"obstacles": [wall], "metrics": FORCE_METRICS, "custom_metrics": copies}
    run = aw.Simulator(two_link, job, controller, **options).run()
    assert not [notice for notice in run.notices if "slow" in notice]
    for name in FORCE_METRICS:
        assert run.metrics[name] > 0, name
        close(run.metrics[f"my_{name}"], run.metrics[name])


def test_the_predicted_sag_needs_only_public_names_too(two_link):
    controller = aw.Controller(aw.PD, {"omega": 20.0})
    custom = {"mine": as_a_users_class("predicted_sag")}
    run = aw.simulate(two_link, MOVE, controller, plant=aw.Plant(0.5), custom_metrics=custom)
    close(run.metrics["mine"], run.metrics["predicted_sag"])
    assert run.metrics["mine"].all()


@pytest.mark.parametrize("move", [MOVE, CYCLES], ids=["one step", "cycles"])
def test_a_runs_trace_gives_the_metrics_of_its_compiled_loop(two_link, move):
    loop = simulator(two_link, Effort, move, pid(payload="identify"), plant=aw.Plant(0.3))
    run = loop.run()
    measured = loop.measure(run.trace)
    assert measured.keys() == run.metrics.keys()
    for name, value in run.metrics.items():
        close(measured[name], value)


def test_a_log_at_another_rate_is_measured_by_its_own_period(two_link):
    t = np.linspace(0, 1.3, 131)
    lag = np.array([0.004, 0.001])
    log = Trace(t=t, q=MOVE.at(t).q - lag, torque=np.full((131, 2), [-2.0, 0.5]))
    loop = simulator(two_link, Effort, metrics=["tracking_error", "final_error", "overshoot"])
    measured = loop.measure(log)
    close(measured["tracking_error"], lag)
    close(measured["final_error"], lag)
    close(measured["overshoot"], [0, 0])
    close(measured["mine"], [2.6, 0.65])


def test_a_log_that_cant_show_a_metric_is_refused(two_link):
    t = np.linspace(0, 1.3, 131)
    log = Trace(t=t, q=MOVE.at(t).q)
    with pytest.raises(aw.InputError, match="saturation_time needs the series `demand`"):
        aw.Simulator(two_link, MOVE, pid(), metrics=["saturation_time"]).measure(log)
    with pytest.raises(aw.InputError, match="mine needs the series `torque`"):
        simulator(two_link, Effort, metrics=[]).measure(log)
    loop = aw.Simulator(two_link, MOVE, pid(), metrics=["tracking_error"])
    with pytest.raises(aw.InputError, match=r"runs from 0 s to 0\.5 s"):
        loop.measure(Trace(t=t[:51], q=log.q[:51]))
    with pytest.raises(aw.InputError, match=r"`q` is not a finite number at 0\.4 s"):
        loop.measure(replace(log, q=np.where(np.arange(131)[:, None] == 40, np.nan, log.q)))
    with pytest.raises(aw.InputError, match="even steps"):
        Trace(t=t**2, q=log.q)
    with pytest.raises(aw.InputError, match=r"shape \(131, 2\)"):
        replace(log, torque=np.zeros((130, 2)))


class Branching(Effort):
    def step(self, state, sample):
        if sample.t < 0:
            return state
        return super().step(state, sample)


class KeepsItsOwnTotal(Effort):
    total = 0.0

    def step(self, state, sample):
        self.total = self.total + abs(sample.torque) * self.period
        return state

    def result(self, state):
        return state + self.total


class KeepsAClassTotal(Effort):
    total = 0.0

    def step(self, state, sample):
        KeepsAClassTotal.total = KeepsAClassTotal.total + abs(sample.torque) * self.period
        return state

    def result(self, state):
        return state + KeepsAClassTotal.total


class GrowsAList(Effort):
    def initial_state(self, sample):
        return []

    def step(self, state, sample):
        return [*state, sample.torque]

    def result(self, state):
        return np.abs(state).sum(axis=0) * self.period


class HidesAnError(Effort):
    def step(self, state, sample):
        try:
            return state + np.array([abs(float(x)) for x in sample.torque]) * self.period
        except TypeError:
            return state


class LooksAtTheType(Effort):
    def step(self, state, sample):
        return super().step(state, sample) if sample.q.dtype == float else state


@pytest.mark.parametrize(
    "metric",
    [Branching, KeepsItsOwnTotal, KeepsAClassTotal, GrowsAList, HidesAnError, LooksAtTheType],
)
def test_a_metric_that_cant_be_compiled_is_still_right_and_says_so(two_link, metric):
    loop = simulator(two_link, metric, CYCLES, metrics=[])
    run = loop.run()
    close(run.metrics["mine"], effort_of(run))
    assert "test_metrics.py" in run.notices[0]
    assert "mine is computed from each run's trace" in run.notices[0]
    scales = [1.0, 0.01, 1.0]  # The second run takes another integrator than the others.
    batch = loop.run_batch({"plant.friction_scale": scales})
    assert batch.integrator == "rk4, implicit"
    close(batch.metrics["mine"][[0, 2]], [effort_of(run)] * 2)
    assert (abs(batch.metrics["mine"][1] - effort_of(run)) > 1e-3).all()


def test_a_metric_may_take_the_whole_trace(two_link):
    class MedianSpeed:
        unit = "velocity"

        def from_trace(self, trace):
            return np.median(abs(trace.qd), axis=0)

    loop = simulator(two_link, MedianSpeed, metrics=[])
    run = loop.run()
    close(run.metrics["mine"], np.median(abs(run.qd), axis=0))
    close(loop.run_batch({"plant.payload": [0.0]}).metrics["mine"], [run.metrics["mine"]])


def test_a_metric_cant_disturb_the_run(two_link):
    class Vandal(Effort):
        def __init__(self, context):
            super().__init__(context)
            context.move.target[:] = 0

        def step(self, state, sample):
            state += abs(sample.torque) * self.period
            sample.q[:] = 0
            sample.torque[:] = 0
            return state

    run = simulator(two_link, Vandal).run()
    undisturbed = aw.simulate(two_link, MOVE, pid(), REAL_LOOP)
    close(run.q, undisturbed.q)
    close(run.metrics["tracking_error"], undisturbed.metrics["tracking_error"])
    close(run.metrics["mine"], effort_of(undisturbed))


@pytest.mark.parametrize("lower_bound", [False, True])
def test_a_metric_for_each_step_gives_the_worst_steps_result(two_link, lower_bound):
    class Work(Metric):
        unit = "J"
        each_step = True
        at_least = lower_bound

        def initial_state(self, sample):
            return 0.0

        def step(self, state, sample):
            return state + sample.torque @ sample.qd * self.context.period

    run = simulator(two_link, Work, CYCLES, aw.Controller(Spring), metrics=[]).run()
    assert run.notices == ()
    there, back = (run.torque * run.qd)[:-1].sum(axis=1).reshape(2, -1).sum(axis=1) * 0.001
    assert there > 0 > back
    close(run.metrics["mine"], back if lower_bound else there)


@pytest.mark.parametrize("metric", [Effort, Branching])
def test_a_stopped_run_has_no_value_for_a_users_metric(two_link, metric):
    class Runaway(Spring):
        def step(self, state, measured, reference):
            return np.array([40.0, 12.0]), state

    run = simulator(two_link, metric, replace(MOVE, settle=3), aw.Controller(Runaway)).run()
    assert run.has_stopped
    assert np.isnan(run.metrics["mine"]).all()


def changed(**members):
    kept = {name: vars(Effort)[name] for name in ("unit", "__init__", "initial_state", "step")}
    members = kept | {"result": Effort.result} | members
    return type("Mine", (), {name: x for name, x in members.items() if x is not None})


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (Effort(type("Context", (), {"period": 1})), "not a class"),
        (changed(unit=None), "has no unit"),
        (changed(step=None, update=Effort.step), "has no method step"),
        (type("Mine", (Metric,), {"unit": "", "Step": Effort.step}), "has no method step"),
        (changed(result=None), "has no method result"),
        (changed(at_least="yes"), "neither True nor False"),
        (changed(step=lambda self, state, sample: None), r"step\(\) returns nothing"),
        (changed(step=lambda self, state, sample: sample.speed), "no signal `speed`"),
        (changed(result=lambda self, state: None), "does not return real numbers"),
        (changed(result=lambda self, state: np.zeros(3)), r"shape \(3,\)"),
        (changed(per_joint=False), "should return one number"),
        (changed(result=lambda self, state: 1 / 0), "ZeroDivisionError.*metric's code"),
    ],
)
def test_a_mistake_in_a_metric_gets_a_clear_error(two_link, metric, message):
    with pytest.raises(aw.InputError) as caught:
        simulator(two_link, metric).run()
    assert re.search(message, str(caught.value), re.DOTALL)


@pytest.mark.parametrize("name", ["overshoot", "Tracking_Error", "my.metric", "", 3])
def test_a_metric_needs_a_plain_name_of_its_own(two_link, name):
    with pytest.raises(aw.InputError, match="name of a"):
        aw.simulate(two_link, MOVE, pid(), custom_metrics={name: Effort})


def test_two_classes_under_one_name_do_not_share_a_kernel(two_link):
    class Doubled(Effort):
        def result(self, state):
            return 2 * state

    once = simulator(two_link, Effort).run().metrics["mine"]
    close(simulator(two_link, Doubled).run().metrics["mine"], 2 * once)


def test_a_built_in_class_under_another_name_keeps_its_own_kernel(two_link):
    for name in ("overshoot", "peak_velocity"):
        run = simulator(two_link, METRICS[name].implementation, metrics=[]).run()
        close(run.metrics["mine"], aw.simulate(two_link, MOVE, pid(), REAL_LOOP).metrics[name])


class PeakAfterTheEnd(Metric):
    unit = "N m"

    def initial_state(self, sample):
        return -np.inf

    def step(self, state, sample):
        return np.where(sample.t > 99, np.maximum(state, sample.torque[0]), state)


class MaskedPeak:
    unit = "N m"

    def from_trace(self, trace):
        return np.ma.masked_where(trace.t < 99, trace.torque[:, 0]).max()


class LeastOfNothing(MaskedPeak):
    at_least = True

    def from_trace(self, trace):
        return trace.torque[trace.t > 99].min(initial=np.inf)


@pytest.mark.parametrize("metric", [PeakAfterTheEnd, MaskedPeak, LeastOfNothing])
def test_the_extreme_of_no_samples_has_no_value(two_link, metric):
    loop = simulator(two_link, metric, metrics=[])
    assert np.isnan(loop.run().metrics["mine"])
    assert np.isnan(loop.run_batch({"plant.payload": [0.0]}).metrics["mine"]).all()


class SettlesWithinNoise(Metric):
    """On rows that are all far from the target, its noise makes no difference."""

    unit = "s"

    def step(self, state, sample):
        noise = np.random.default_rng().normal(0, 1e-3, 2)
        return np.where(abs(sample.q + noise - sample.job_step.target) > 1e-3, sample.t, state)


class DrawsAndIgnores(Effort):
    def step(self, state, sample):
        return super().step(state, sample) + np.where(sample.t > 99, random.random(), 0.0)


class LooksAtThePayloadsType(Effort):
    def result(self, state):
        return state + (self.payload if isinstance(self.payload, float) else 0.0)

    def __init__(self, context):
        super().__init__(context)
        self.payload = context.plant.payload


@pytest.mark.parametrize("metric", [SettlesWithinNoise, DrawsAndIgnores, LooksAtThePayloadsType])
def test_a_difference_that_few_rows_would_show_still_keeps_a_metric_in_python(two_link, metric):
    (notice,) = simulator(two_link, metric, metrics=[]).run().notices
    assert "computed from each run's trace" in notice


def test_a_metric_that_needs_the_real_run_is_not_refused_for_the_made_up_one(two_link):
    class Halfway:
        unit = "position"

        def from_trace(self, trace):
            return trace.q[500]

    run = simulator(two_link, Halfway, metrics=[]).run()
    close(run.metrics["mine"], run.q[500])


def test_a_log_is_cut_at_the_end_of_the_run_and_its_times_must_be_seconds(two_link):
    t = np.linspace(0, 5, 501)
    log = Trace(t=t, q=MOVE.at(t).q, torque=np.ones((501, 2)))
    loop = simulator(two_link, Effort, metrics=[])
    close(loop.measure(log)["mine"], [1.3, 1.3])
    with pytest.raises(aw.InputError, match="times in seconds"):
        loop.measure(replace(log, t=1000 * t))
    with pytest.raises(aw.InputError, match="shape"):
        Trace(t=t, q=None)


def test_a_metric_cant_widen_the_settling_band(two_link):
    class Widens(Effort):
        def finish(self, state, sample):
            band = sample.job_step.band
            band *= 1e6
            return state

    move = replace(MOVE, band=1e-9)
    assert np.isnan(simulator(two_link, Widens, move).run().metrics["settling_time"]).all()


def test_a_leg_with_no_samples_is_not_hidden_by_the_other(two_link):
    class FirstLegOnly(PeakAfterTheEnd):
        each_step = True

        def step(self, state, sample):
            return np.where(sample.t < 0.3, np.maximum(state, sample.torque[0]), state)

    assert np.isnan(simulator(two_link, FirstLegOnly, CYCLES, metrics=[]).run().metrics["mine"])


def test_a_huge_number_in_the_state_hides_no_difference(two_link):
    class Marked(LooksAtTheType):
        def initial_state(self, sample):
            return 0 * sample.q, 1e30

        def step(self, state, sample):
            return super().step(state[0], sample), state[1]

        def result(self, state):
            return state[0]

    run = simulator(two_link, Marked, metrics=[]).run()
    close(run.metrics["mine"], effort_of(run))


class LawWithAGlobal(Spring):
    total = 0.0

    def step(self, state, measured, reference):
        LawWithAGlobal.total = LawWithAGlobal.total + (reference.q - measured.q)
        torque, _ = super().step(state, measured, reference)
        return torque + 0.1 * LawWithAGlobal.total, state


class LatePeak:
    unit = "torque"

    def from_trace(self, trace):
        return abs(trace.demand[200:]).max(axis=0)


def test_a_python_law_is_disturbed_by_no_trial_and_by_no_other_run(two_link, monkeypatch):
    controller = aw.Controller(LawWithAGlobal)
    monkeypatch.setattr(LawWithAGlobal, "total", 0.0)
    alone = aw.simulate(two_link, CYCLES, controller, REAL_LOOP)
    LawWithAGlobal.total = 0.0
    batch = simulator(two_link, LatePeak, CYCLES, controller).run_batch({"plant.payload": [0, 0]})
    close(batch.metrics["tracking_error"], [alone.metrics["tracking_error"]] * 2)
    close(batch.metrics["mine"], [abs(alone.demand[200:]).max(axis=0)] * 2)
