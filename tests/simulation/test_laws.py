"""The built-in laws against their formulas, and the estimators."""

import numpy as np
import pytest
from support.laws import MOVE, Spring, pid
from support.references import close

import armwright as aw

LOOP = aw.Loop(1000, 0.001, 1e-4, 0.25, "zero")


def series(run, move=MOVE):
    return run.q[:-1], run.qd[:-1], *move.at(run.t[:-1]), run.demand[:-1]


def times(matrices, vectors):
    return np.einsum("tij,tj->ti", matrices, vectors)


@pytest.mark.parametrize("scheduled", [False, True])
@pytest.mark.parametrize("compensate", ["bias", "gravity", "none"])
def test_pd_is_its_formula_at_this_ticks_state(two_link, scheduled, compensate):
    settings = {
        "omega": [20, 4],
        "zeta": [0.8, 0.1],
        "scheduled": scheduled,
        "compensate": compensate,
    }
    q, v, r, rd, _, demand = series(aw.simulate(two_link, MOVE, aw.Controller(aw.PD, settings)))
    inertia = np.diagonal(two_link.mass_matrix(q if scheduled else q[0]), axis1=-2, axis2=-1)
    kd = np.maximum(2 * np.array([16, 0.4]) * inertia - [0.5, 0.2], 0)
    extra = two_link.inverse_dynamics(q, v * (compensate == "bias"), 0 * q, friction=False)
    close(demand, [400, 16] * inertia * (r - q) + kd * (rd - v) + extra * (compensate != "none"))


def test_computed_torque_gives_the_second_order_response():
    move = aw.Move([0, 1], [0.2, 0.7], settle=1, profile="step")
    controller = aw.Controller(aw.ComputedTorque, {"omega": 10})
    run = aw.simulate(aw.load_arm("two-link-flat"), move, controller, aw.Loop(rate=50_000))
    close(
        run.reference - run.q, np.outer((1 + 10 * run.t) * np.exp(-10 * run.t), [0.2, -0.3]), 1e-4
    )
    close(run.metrics["settling_time"], 0.6638, 5e-4)
    close(run.metrics["peak_velocity"], np.array([2, 3]) / np.e, 1e-3)
    close(run.metrics["peak_acceleration"], [20, 30], 1e-3)


def test_full_inertia_and_the_integral_limit(two_link):
    settings = {"omega": 12, "inertia": "full"}
    run = aw.simulate(
        two_link, MOVE, aw.Controller(aw.FeedforwardPID, settings), plant=aw.Plant(0.1)
    )
    q, v, r, rd, rdd, demand = series(run)
    z = (np.cumsum(r - q, axis=0) - (r - q)) / 1000
    forward = (
        two_link.inverse_dynamics(r, rd, rdd)
        - two_link.gravity_torque(r)
        + two_link.gravity_torque(q)
    )
    close(
        demand, forward + times(two_link.mass_matrix(r), 432 * (r - q) + 36 * (rd - v) + 1728 * z)
    )

    still, plant = aw.Move([0, 0], [0, 0], 3), aw.Plant(0.1, friction_scale=0)
    limited = aw.Controller(aw.FeedforwardPID, {"omega": 20, "integral_limit": 0.1})
    error = aw.simulate(two_link, still, limited, plant=plant).metrics["final_error"]
    close(
        error,
        (0.981 * np.array([0.7, 0.3]) - 0.1) / (1200 * np.diag(two_link.mass_matrix([0, 0]))),
        1e-6,
    )


@pytest.mark.parametrize("payload", [0, 0.25, 0.5])
def test_identifying_the_payload_meets_every_requirement(real, payload):
    changes = {"controller.payload": "identify", "plant.payload": payload, "cases": None}
    result = aw.verify(real / "studies/pick-and-place.yaml", changes)
    assert (result.passed, len(result.cases[0].checks)) == (True, 12)
    close(result.to_dict()["cases"][0]["payload_estimate"], payload, 0.01)


def test_the_observer_tracks_an_unknown_payload(two_link):
    run = aw.simulate(two_link, MOVE, pid(observer=60), LOOP, aw.Plant(0.5))
    assert run.metrics["tracking_error"].max() < 3e-3


def test_the_residual_is_the_torque_that_the_model_lacks(two_link):
    move = aw.Move([0, 0], [0, 0], 2)
    run = aw.simulate(two_link, move, pid(), plant=aw.Plant(friction_scale=1, mass_scale=1.01))
    assert run.metrics["torque_residual"] == pytest.approx(
        0.01 * two_link.gravity_torque([0, 0]), rel=0.02
    )
    assert aw.simulate(two_link, MOVE, pid()).metrics["torque_residual"].max() < 0.01


@pytest.mark.parametrize(
    "controller",
    [
        aw.Controller(aw.PD, {"omega": 25, "scheduled": True}, observer=30),
        aw.Controller(aw.PD, {"kp": [500, 60], "kd": [25, 2]}, "identify"),
        aw.Controller(aw.ComputedTorque, {"omega": 30}, "identify", observer=20),
        aw.Controller(aw.FeedforwardPID, {"omega": 25, "inertia": "full", "integral_limit": 1}),
        aw.Controller(Spring, {}, "identify", observer=20),
    ],
    ids=range(5),
)
def test_every_law_runs_compiled_and_batched_as_it_does_from_python(two_link, controller):
    loop = aw.Loop(delay=0.001, noise=1e-5, velocity_filter=0.4)
    move = aw.Move(MOVE.start, MOVE.target, 1, 0.2, via=[[0.9, 1]], cycles=1)
    vary = {"plant.payload": np.linspace(0, 0.4, 9), "loop.noise_seed": np.arange(9)}
    vary |= {"move.duration": np.linspace(1.3, 1, 9), "plant.mass_scale": np.linspace(1.1, 1, 9)}
    batch = aw.Simulator(two_link, move, controller, loop).run_batch(vary)
    loop = aw.Loop(delay=0.001, noise=1e-5, velocity_filter=0.4, noise_seed=8)
    run = aw.Simulator(two_link, move, controller, loop, aw.Plant(0.4), compile_law=False).run()
    assert (batch.compiled, run.fault) == (True, None)
    close(batch.payload_estimate[8], run.payload_estimate)
    for name, values in batch.metrics.items():
        close(values[8], run.metrics[name], 1e-9 * max(1, np.nanmax(np.append(values[8], 0))))


def test_each_leg_of_a_cycle_is_judged(two_link):
    move = aw.Move(MOVE.start, MOVE.target, 0.9, 0.6, cycles=2, band=5e-3)
    run = aw.simulate(
        two_link, move, aw.Controller(aw.PD, {"omega": 25, "zeta": 0.5}), plant=aw.Plant(0.03)
    )
    legs = run.q[1:].reshape(4, 1500, 2)
    past = (legs - np.array([move.target, move.start] * 2)[:, None]) * np.array([1, -1, 1, -1])[
        :, None, None
    ]
    close(run.metrics["overshoot"], past.max(axis=(0, 1)).clip(0))
    close(run.metrics["final_error"], abs(past[:, -1]).max(axis=0))
    close(
        run.metrics["settling_time"],
        [(np.nonzero(abs(past[..., j]) > 5e-3)[1].max() + 2) / 1000 for j in (0, 1)],
    )
    moving = run.t % 1.5 <= 0.9 + 1e-9
    gaps = (two_link.pose(run.reference) - two_link.pose(run.q))[moving, :3, 3]
    close(run.metrics["tool_error"], np.linalg.norm(gaps, axis=1).max())
