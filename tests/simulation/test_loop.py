import tracemalloc

import numpy as np
import pytest
from support.laws import MOVE, REAL_LOOP, Constant, Spring, pid
from support.references import close
from support.studies import LIMITED_ARM

import armwright as aw
from armwright.compiler.kernel import WIDTHS


def assert_same_metrics(batch, row, run):
    assert batch.fault(row) == run.fault
    for name, value in run.metrics.items():
        close(batch.metrics[name][row], value)


@pytest.mark.parametrize("integrator", ["auto", "rk4", "semi-implicit"])
def test_a_run_is_the_same_alone_in_any_lane_and_called_from_python(two_link, integrator):
    random, runs = np.random.default_rng(0), 11
    vary = {
        "plant.payload": random.uniform(0, 0.5, runs),
        "controller.settings.omega": np.append(random.uniform(20, 35, runs - 1), 900),
        "move.target": random.uniform(0.5, 1.5, (runs, 2)),
        "move.duration": random.uniform(0.4, 1, runs),
    }
    options = {"integrator": integrator, "step": 0.0005}
    simulator = aw.Simulator(two_link, MOVE, pid(payload="known"), REAL_LOOP, **options)
    batches = [simulator.run_batch(vary, lanes=lanes, jobs=lanes % 3) for lanes in WIDTHS]
    assert batches[0].faulted.tolist() == [False] * (runs - 1) + [True]
    assert batches[0].metrics["saturation_time"][:-1].any()
    for row, (payload, omega, target, duration) in enumerate(zip(*vary.values(), strict=True)):
        move, controller = aw.Move(MOVE.start, target, duration, 0.3), pid(omega, payload="known")
        arguments = (two_link, move, controller, REAL_LOOP, aw.Plant(payload))
        alone = aw.simulate(*arguments, **options)
        for batch in batches:
            assert_same_metrics(batch, row, alone)
        if row < 3:
            called = aw.Simulator(*arguments, **options, compile_law=False).run()
            assert not called.compiled
            assert_same_metrics(batches[0], row, called)


@pytest.mark.parametrize("initial", ["hold", "zero"])
def test_torque_is_the_clipped_demand_some_ticks_later(two_link, initial):
    loop = aw.Loop(rate=500, delay=0.006, initial_torque=initial)
    move = aw.Move(MOVE.start, MOVE.target, 0.45, 0.3)
    run = aw.simulate(two_link, move, pid(12, payload=0.2), loop)
    first = two_link.with_payload(0.2).gravity_torque(MOVE.start) * (initial == "hold")
    close(run.torque[:3], [first] * 3)
    close(run.torque[3:-1], np.clip(run.demand[:-4], [-40, -12], [40, 12]))
    close(run.metrics["peak_torque"], abs(run.demand).max(axis=0))
    assert run.metrics["peak_torque"][0] > 40
    close(run.t[[1, -1]], [0.002, 0.75])


def test_the_law_sees_counts_filtered_velocity_and_the_last_torque(two_link):
    seen = []

    class Witness(Spring):
        def step(self, state, measured, reference):
            seen.append(measured)
            return super().step(state, measured, reference)

    loop = aw.Loop(delay=0.001, encoder=[1e-3, 0], velocity_filter=0.25)
    run = aw.Simulator(two_link, MOVE, aw.Controller(Witness), loop, compile_law=False).run()
    t, q, v, torque = map(np.array, zip(*seen, strict=True))
    close(t, run.t[:-1])
    close(q, np.column_stack([run.q[:-1, 0].round(3), run.q[:-1, 1]]))
    close(v[1:], 0.75 * v[:-1] + 0.25 * np.diff(q, axis=0) * 1000)
    close(torque[1:], run.torque[:-2])


def test_anti_windup_cuts_the_overshoot_after_saturation(two_link):
    simulator = aw.Simulator(
        two_link,
        aw.Move([0, 0.5], [1.2, 0.5], 0.42, 1),
        aw.Controller(aw.FeedforwardPID, {"omega": 15, "anti_windup": 0.05}),
    )
    batch = simulator.run_batch({"controller.settings.anti_windup": [0.02, 1e9]})
    unwound, wound = batch.metrics["overshoot"][:, 0]
    assert batch.metrics["saturation_time"][:, 0].all()
    assert unwound < 0.7 * wound


def test_leaving_the_range_ends_the_run_when_it_happens(write):
    text = "version: 1\nconvention: standard\njoints:\n- {type: prismatic, mass: 2, range: [-1, 1]}"
    run = aw.simulate(
        aw.load_arm(write("arm.yaml", text)), aw.Move(0, 0, 1), aw.Controller(Constant)
    )
    assert (run.fault.kind, run.fault.joint) == ("range", "joint1")
    assert run.fault.time == run.t[-1] == pytest.approx(np.sqrt(2 / 9.81), abs=1e-3)
    assert np.isnan(run.metrics["tracking_error"]).all()
    close(run.metrics["required_torque"], [19.62])


class TurnsToNaN(Spring):
    def step(self, state, measured, reference):
        torque, state = super().step(state, measured, reference)
        return torque + np.array([0, 1]) * np.where(measured.t > 1.2985, np.nan, 0.0), state


@pytest.mark.parametrize(
    ("controller", "reason"),
    [
        (pid(300), "unstable.*swung from limit to limit"),
        (aw.Controller(Spring, {"stiffness": -300}), "diverged: '.*' ran away"),
        (aw.Controller(TurnsToNaN), r"torque for '.*' is not finite at 1\.299 s"),
    ],
)
def test_a_design_that_diverges_says_so(two_link, controller, reason):
    fault = aw.simulate(two_link, MOVE, controller, REAL_LOOP).fault
    assert fault.kind == "stability"
    with pytest.raises(ValueError, match=reason):
        raise ValueError(str(fault))


def test_a_batchs_memory_does_not_grow_with_its_steps(two_link):
    simulator, peaks = aw.Simulator(two_link, MOVE, pid()), []
    for settle in (0.0, 0.0, 30.0):
        tracemalloc.start()
        simulator.run_batch({"move.settle": np.full(16, settle)})
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 20_000


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"move": aw.Move([0, 0.5], [1, 2.5], 1)}, r"move.target\[1\]: 2.5 rad is outside"),
        ({"move": aw.Move([0, 0.5, 0], [1, 1], 1)}, "one for each of shoulder, elbow"),
        ({"move": aw.Move([0, 0.5], [1, 1], np.nan)}, "not a finite number"),
        ({"move": aw.Move([0, 0.5], [1, 1], 1, 5000)}, "the limit is 1,000,000"),
        ({"loop": aw.Loop(delay=0.0015)}, "Give 1 ms or 2 ms"),
        ({"loop": aw.Loop(encoder=4096)}, "0.00153398 rad"),
        ({"loop": aw.Loop(velocity_filter=2)}, "at most 1"),
        ({"plant": aw.Plant(payload="1 kg")}, "one number in SI"),
        ({"controller": pid(-1)}, "more than zero"),
        ({"controller": aw.Controller(Spring, {"stifness": 1})}, "Did you mean 'stiffness'"),
        ({"controller": Spring}, r"Controller\(...\)"),
        ({"step": 0.0003}, "Give 0.25 ms"),
        ({"step": 1e-9}, "over the limit"),
        ({"integrator": "rk45"}, "Did you mean 'rk4'"),
    ],
)
def test_bad_arguments_are_named(write, change, cause):
    arm = aw.load_arm(write("arm.yaml", LIMITED_ARM))
    with pytest.raises(aw.InputError, match=cause):
        aw.simulate(**{"arm": arm, "move": MOVE, "controller": pid()} | change)


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        ({"plant.paylod": [1]}, "Did you mean 'plant.payload'"),
        ({"plant.payload": [1, -1]}, "zero or more"),
        ({"plant.payload": [1], "move.settle": [1, 2]}, "one value for each run"),
        ({"move.target": [[1, 2, 3]]}, "shape"),
    ],
)
def test_bad_batches_are_named(two_link, vary, cause):
    with pytest.raises(aw.InputError, match=cause):
        aw.Simulator(two_link, MOVE, pid()).run_batch(vary)


def test_a_runs_metrics_and_reference_are_computed_once_and_can_be_replaced(two_link):
    run = aw.simulate(two_link, MOVE, pid())
    run.metrics = run.metrics | {"mine": 1.0}
    assert run.metrics["mine"] == 1.0
    assert run.reference is run.reference
    run.reference = run.q
    close(run.reference, run.q)
