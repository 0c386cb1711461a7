"""Jobs in the closed loop, against closed forms and a plain loop on Pinocchio."""

from dataclasses import replace

import numpy as np
import pytest
from support.plain_job import computed_torque_job
from support.references import close

import armwright as aw
from armwright.compiler import kernel
from armwright.linear import TimeVaryingLQR, margins
from armwright.linear.batch_stability import batch_stability
from armwright.simulation import Metric

A = np.array([0.0, 0.5])
B = np.array([1.2, 1.8])
C = np.array([0.4, 1.0])
BOX = aw.Part(0.5, com=[0.05, 0.02, 0.0], inertia=[0.001, 0.002, 0.003])
AS_A_PAYLOAD = {"mass": BOX.mass, "com": BOX.com, "inertia": BOX.inertia}
TOLD = aw.Controller(aw.ComputedTorque, {"omega": 30.0}, payload="known")
NOT_TOLD = aw.Controller(aw.ComputedTorque, {"omega": 30.0})

SMOOTH_ARM = """\
version: 1
from: two-link
joints:
  - {name: shoulder, friction: 0}
  - {name: elbow, friction: 0}
"""


@pytest.fixture
def smooth(write):
    return aw.load_arm(write("smooth.yaml", SMOOTH_ARM))


def there_and_back(part=BOX, settle=0.3, cycles=1):
    steps = [
        aw.Step(aw.Move(A, B, 1.0, settle), name="carry", grasp="box"),
        aw.Step(aw.Move(B, A, 1.0, settle), name="return", release="box"),
    ]
    return aw.Job(A, steps, parts={"box": part}, cycles=cycles)


def test_a_law_that_is_not_told_of_a_grasp_sags_by_the_parts_weight_until_its_release(smooth):
    steps = [aw.Step(hold=2.0, grasp="box"), aw.Step(hold=2.0, release="box")]
    run = aw.simulate(smooth, aw.Job(C, steps, parts={"box": BOX}), NOT_TOLD)
    q = run.q[2000]
    angle = q[0] + q[1]
    lever = (0.3 + 0.05) * np.cos(angle) - 0.02 * np.sin(angle)
    weight = 0.5 * 9.81 * np.array([0.4 * np.cos(q[0]) + lever, lever])
    close(smooth.mass_matrix(q) @ (30.0**2 * (C - q)), weight)
    close(run.steps[0].metrics["final_error"], abs(C - q))
    close(run.steps[1].metrics["final_error"], 0.0)


@pytest.mark.parametrize("controller", [TOLD, NOT_TOLD], ids=["told", "not told"])
def test_steps_with_long_settling_have_the_metrics_of_separate_moves(smooth, controller):
    moves = [
        aw.Move(A, B, 0.9, 2.0),
        aw.Move(B, C, 0.8, 2.0, "s-curve", via=[[0.9, 1.2]]),
        aw.Move(C, A, 0.7, 2.0, "line"),
    ]
    steps = [aw.Step(move) for move in moves]
    payloads = [0.0, 0.0, 0.0]
    if controller is TOLD:  # A law that is not told would start this move with a sag.
        steps[1:2] = [aw.Step(grasp="box"), steps[1], aw.Step(release="box")]
        payloads[1] = AS_A_PAYLOAD
    run = aw.simulate(smooth, aw.Job(A, steps, parts={"box": BOX}), controller)
    lasting = [step for step in run.steps if step.end > step.start]
    for step, move, payload in zip(lasting, moves, payloads, strict=True):
        plant = aw.Plant(payload)
        alone = aw.Simulator(smooth, move, controller, plant=plant, metrics=step.metrics).run()
        for name, value in alone.metrics.items():
            if name != "torque_residual":  # Its filter sees the jump in torque at the grasp.
                np.testing.assert_allclose(step.metrics[name], value, 1e-9, 1e-9, err_msg=name)
    assert run.metrics["cycle_time"] == pytest.approx(8.4)
    worst = np.max([step.metrics["tracking_error"] for step in lasting], axis=0)
    close(run.metrics["tracking_error"], worst, 0)
    squares = [step.metrics["rms_torque"] ** 2 * (step.end - step.start) for step in lasting]
    close(run.metrics["rms_torque"], np.sqrt(np.sum(squares, axis=0) / 8.4))


@pytest.mark.parametrize("is_told", [True, False])
def test_a_grasp_and_a_release_agree_with_a_plain_loop_on_pinocchio(pin, real, is_told):
    path = real / "arms" / "ur5.urdf"
    home = np.array([0.0, -1.2, 1.4, -1.0, -1.3, 0.2])
    pick = np.array([0.5, -0.9, 1.1, -1.4, -1.5, 0.6])
    place = np.array([-0.3, -1.3, 1.0, -0.8, -1.1, -0.2])
    part = {"mass": 1.5, "com": [0.01, -0.02, 0.04], "inertia": [0.002, 0.003, 0.001]}
    steps = [
        aw.Step(aw.Move(home, pick, 0.6, 0.1)),
        aw.Step(hold=0.2, grasp="blank"),
        aw.Step(aw.Move(pick, place, 0.8, 0.2)),
        aw.Step(aw.Move(place, home, 0.5, 0.2), release="blank"),
    ]
    plain = [(pick, 0.6, 0.1, False), (pick, 0, 0.2, True), (place, 0.8, 0.2, True)]
    plain.append((home, 0.5, 0.2, False))
    options = {"omega": 30.0, "is_told": is_told, "rate": 1000, "delay_ticks": 2}
    q, by_step = computed_torque_job(pin, path, home, plain, part, **options)
    job = aw.Job(home, steps, parts={"blank": aw.Part(**part)})
    controller = TOLD if is_told else NOT_TOLD
    run = aw.simulate(aw.load_arm(path), job, controller, aw.Loop(delay=2e-3), integrator="rk4")
    close(run.q, q)
    for step, expected in zip(run.steps, by_step, strict=True):
        for name, value in expected.items():
            np.testing.assert_allclose(step.metrics[name], value, 0, 1e-9, err_msg=name)


def test_an_estimate_starts_afresh_at_each_grasp_and_release(two_link):
    controller = aw.Controller(aw.FeedforwardPID, {"omega": 30.0}, payload="identify")
    run = aw.simulate(two_link, there_and_back(aw.Part(0.5), cycles=2), controller)
    estimate = run.trace.payload_estimate
    assert not estimate[[0, 1300, 2600, 3900]].any()
    close(estimate[[1299, 2599, 3899, 5199]], [0.5, 0.0, 0.5, 0.0], 2e-3)


def test_a_fixed_payload_is_never_told_of_a_part(smooth):
    controller = replace(NOT_TOLD, payload=0.5)
    run = aw.simulate(smooth, there_and_back(aw.Part(0.5), settle=1.0), controller)
    carry, back = (step.metrics["tool_final_error"] for step in run.steps)
    assert carry < 1e-8 < 1e-3 < back


@pytest.mark.parametrize("payload", ["known", "identify"])
def test_a_law_in_python_and_an_observer_follow_the_parts_too(two_link, payload):
    controller = aw.Controller(aw.FeedforwardPID, {"omega": 30.0}, payload, observer=20.0)
    job = there_and_back()
    compiled = aw.Simulator(two_link, job, controller).run()
    in_python = aw.Simulator(two_link, job, controller, compile_law=False).run()
    close(in_python.q, compiled.q)


def test_the_mujoco_engine_carries_the_parts(two_link):
    job = there_and_back(cycles=2)
    options = {"integrator": "rk4", "step": 5e-4}
    native = aw.simulate(two_link, job, NOT_TOLD, **options)
    close(aw.simulate(two_link, job, NOT_TOLD, engine="mujoco", **options).q, native.q, 1e-8)


def test_a_batch_varies_a_part_and_a_fault_ends_only_its_own_run(write):
    ranged = "{version: 1, from: two-link, joints: [{name: shoulder, range: [-0.5, 2]}]}"
    two_link = aw.load_arm(write("ranged.yaml", ranged))
    masses = np.array([0.0, 0.3, 400.0, 1.0, 0.7])
    centres = np.outer(np.arange(5), [0.01, -0.01, 0.0])
    loop = aw.Loop(delay=2e-3, noise=1e-5)
    simulator = aw.Simulator(two_link, there_and_back(cycles=2), TOLD, loop)
    vary = {"job.parts.box.mass": masses, "job.parts.box.com": centres}
    batch = simulator.run_batch(vary, lanes=4)
    assert batch.has_stopped.tolist() == [False, False, True, False, False]
    for row, (mass, com) in enumerate(zip(masses, centres, strict=True)):
        job = there_and_back(replace(BOX, mass=mass, com=com), cycles=2)
        run = aw.simulate(two_link, job, TOLD, loop)
        assert batch.fault(row) == run.fault
        for of_batch, of_run in zip([batch, *batch.steps], [run, *run.steps], strict=True):
            for name, value in of_run.metrics.items():
                np.testing.assert_allclose(of_batch.metrics[name][row], value, 1e-7, 1e-9)
    assert np.isnan(batch.metrics["tracking_error"][2]).all()
    assert np.isfinite(batch.metrics["required_torque"][2]).all()


def test_a_trace_gives_the_metrics_of_its_run(two_link):
    simulator = aw.Simulator(
        two_link, there_and_back(settle=0.1), TOLD, aw.Loop(200), step=5e-3, integrator="implicit"
    )
    run = simulator.run()
    for name, value in simulator.measure(run.trace).items():
        np.testing.assert_allclose(value, run.metrics[name], 1e-9, 1e-9, err_msg=name)


class Weight(Metric):
    """The integral of the true arm's gravity torque."""

    unit = "N m s"

    def __init__(self, context):
        self.arm = context.arm
        self.period = context.period

    def step(self, state, sample):
        return state + self.arm.gravity_torque(sample.q) * self.period


class WeightInPython(Weight):
    def step(self, state, sample):
        return super().step(state, sample) if sample.job_step.index >= 0 else state


def test_a_users_metric_sees_the_parts_and_has_a_value_in_each_step(two_link):
    custom = {"compiled": Weight, "in_python": WeightInPython}
    simulator = aw.Simulator(two_link, there_and_back(), TOLD, custom_metrics=custom)
    run = simulator.run()
    (notice,) = run.notices
    assert "in_python" in notice
    loaded = two_link.with_payload(**AS_A_PAYLOAD)
    carry = loaded.gravity_torque(run.q[:1300]).sum(axis=0) / 1000
    back = two_link.gravity_torque(run.q[1300:-1]).sum(axis=0) / 1000
    batch = simulator.run_batch({"job.parts.box.mass": [0.1, 0.5]})
    for name in custom:
        close([step.metrics[name] for step in run.steps], [carry, back])
        close([step.metrics[name][1] for step in batch.steps], [carry, back])
        close([run.metrics[name], batch.metrics[name][1]], [carry + back] * 2)


def test_margins_are_taken_with_the_load_that_is_carried(two_link):
    controller = aw.Controller(aw.PD, {"kp": [400.0, 100.0], "kd": [40.0, 6.0]}, observer=20.0)
    loop = aw.Loop(delay=1e-3)
    for payload in (0.0, "known"):
        controller = replace(controller, payload=payload)
        run = aw.simulate(two_link, there_and_back(), controller, loop)
        found = margins(run, times=[1.8, 0.5, 2.0])
        carry = aw.simulate(two_link, aw.Move(A, B, 1.0), controller, loop, aw.Plant(AS_A_PAYLOAD))
        back = aw.simulate(two_link, aw.Move(B, A, 1.0), controller, loop)
        loaded = margins(carry, times=[0.5]).along("phase_margin")
        empty = margins(back, times=[0.5, 0.7]).along("phase_margin")
        close(found.along("phase_margin"), [empty[0], loaded[0], empty[1]], 1e-6)
        assert (np.diff(margins(run).t) >= 0).all()


def test_a_batch_finds_a_loop_that_is_unstable_with_one_load_alone(two_link):
    controller = aw.Controller(aw.FeedforwardPID, {"omega": 12.0})
    steps = [aw.Step(hold=0.1), aw.Step(hold=0.01, grasp="box"), aw.Step(hold=0.1, release="box")]
    job = aw.Job(C, steps, parts={"box": aw.Part(0.0)})
    masses = [0.0, 0.5, 20.0, 40.0]
    batch = aw.Simulator(two_link, job, controller).run_batch({"job.parts.box.mass": masses})
    held = aw.Simulator(two_link, aw.Move(C, C, 0.002), controller)
    expected = batch_stability(held.run_batch({"plant.payload": masses}), jobs=1).fails
    assert expected.tolist() == [False, False, True, True]
    assert batch_stability(batch, jobs=1).fails.tolist() == expected.tolist()


def test_the_time_varying_regulator_feeds_the_parts_weight_forward(smooth):
    controller = aw.Controller(TimeVaryingLQR, {"Q": [1e5, 1e5, 10, 10], "R": 1.0}, payload="known")
    run = aw.simulate(smooth, there_and_back(), controller)
    assert run.metrics["tracking_error"].max() < 1e-3


def test_the_compiled_code_does_not_grow_with_the_steps(two_link, monkeypatch):
    sizes = []
    emit = kernel.emit

    def measured(program, lanes):
        text = emit(program, lanes)
        sizes.append(text.count("\n"))
        return text

    monkeypatch.setattr(kernel, "emit", measured)
    largest = []
    for pairs in (2, 100):
        steps = []
        for i in range(pairs):
            target = A + 0.1 + i / 1000
            steps.append(aw.Step(aw.Move(A, target, 0.4, 0.01), grasp=f"part {i}"))
            steps.append(aw.Step(aw.Move(target, A, 0.4, 0.01), release=f"part {i}"))
        parts = {f"part {i}": aw.Part(0.1 + i / 500) for i in range(pairs)}
        sizes.clear()
        run = aw.simulate(two_link, aw.Job(A, steps, parts=parts), TOLD)
        largest.append(max(sizes))
    assert largest[1] == largest[0]
    assert len(run.steps) == 200
    assert run.fault is None
    assert run.metrics["tool_final_error"] < 1e-3


def test_a_joint_that_moves_by_rounding_alone_counts_as_still(two_link):
    runs = [
        aw.simulate(
            two_link, aw.Move(A, A + travel, 1.0, 0.3), TOLD, plant=aw.Plant(mass_scale=1.02)
        )
        for travel in ([1, 0], [1, 1e-15], [1, -1e-15])
    ]
    for name in ("settling_time", "overshoot"):
        assert np.isfinite(runs[0].metrics[name]).all()
        close([run.metrics[name] for run in runs[1:]], [runs[0].metrics[name]] * 2)
