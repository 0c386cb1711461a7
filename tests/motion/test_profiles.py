"""Every profile keeps to its ends, its limits and its own derivatives, on awkward seeded moves."""

import re
from dataclasses import replace

import numpy as np
import pytest
from support.references import close

import armwright as aw
from armwright.motion import profiles

TIMED = ["quintic", "cubic", "trapezoid", "s-curve"]


@pytest.fixture(scope="module")
def rover():
    return aw.load_arm("rover")


def awkward(arm, seed):
    """Still joints on every seed; a reversed move on odd ones; a tiny one on every third."""
    random = np.random.default_rng(seed // 2)
    start = arm.poses["home"] + random.uniform(-0.1, 0.1, 7) * [1, 1, 1, 1, 1, 1, 0]
    travel = random.uniform(-0.4, 0.4, 7) * [2, 1, 1, 1, 1, 3, 0.04] * (random.permutation(7) > 1)
    travel *= 1e-7 if seed % 3 == 0 else 1
    via = [start + travel / 2 + np.roll(travel, 1) * [0.2, 0.2, 0.2, 0.2, 0.2, 0.2, 0]]
    return *[start, start + travel][:: -1 if seed % 2 else 1], via


def assert_sound(move, arm, via=()):
    t = np.linspace(0, move.duration, 40_001)
    q, qd, qdd = move.at(t)
    size = np.abs(q - q[0]).max()
    close([q[0], q[-1]], [move.start, move.target], 1e-9 * size + 1e-14)
    close([qd[0], qd[-1]], 0, 1e-5 * abs(qd).max())
    for outside, end in ((-1, move.start), (move.duration + 1, move.target)):
        close(move.at(outside), [end, 0 * end, 0 * end], 1e-9)
    assert (abs(qd) <= arm.max_velocity * (1 + 1e-6)).all()
    assert (abs(qdd) <= arm.max_acceleration * (1 + 1e-6)).all()
    for value, rate, share in ((q, qd, 1e-6), (qd, qdd, 2e-3)):
        integral = np.cumsum(rate[1:] + rate[:-1], axis=0) * t[1] / 2
        close(value[1:] - value[0], integral, share * np.ptp(value, axis=0).max() + 1e-13)
    for pose in via:
        assert np.linalg.norm(q - pose, axis=1).min() < 2e-4 * size
    return max((abs(qd) / arm.max_velocity).max(), (abs(qdd) / arm.max_acceleration).max())


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("profile", [*TIMED, "line"])
def test_the_fastest_move_is_sound_and_meets_a_limit(rover, profile, seed):
    start, target, via = awkward(rover, seed)
    for poses in ([], via):
        move = aw.Move(start, target, "fastest", profile=profile, via=poses).planned(rover)
        assert assert_sound(move, rover, poses) > 0.995 or move.duration == 1e-3
        assert_sound(replace(move, duration=1.07 * move.duration), rover, poses)
        if not poses and profile != "line":
            still = start == target
            np.testing.assert_array_equal(move.at(move.duration / 3).q[still], start[still])


@pytest.mark.parametrize(
    ("profile", "velocity", "acceleration"),
    [
        ("quintic", 1.875, 10 / 3**0.5),
        ("cubic", 1.5, 6),
        ("trapezoid", 1.5, 4.5),
        ("s-curve", 1.5, 6),
    ],
)
def test_peaks(profile, velocity, acceleration):
    _, qd, qdd = aw.Move([0], [1], 1, profile=profile).at(np.linspace(0, 1, 100_001))
    close([qd.max(), qdd.max()], [velocity, acceleration], 1e-8)
    assert (abs(np.diff(qdd, axis=0)).max() < 1e-3) == (profile in ("quintic", "s-curve"))


def test_the_fastest_trapezoid_in_closed_form(rover):
    for travel, duration in ((2.0, 2 / 0.8 + 0.8 / 3), (0.1, 2 * (0.1 / 3) ** 0.5)):
        move = aw.Move(np.zeros(7), [travel, *[0] * 6], "fastest", profile="trapezoid")
        close(move.planned(rover).duration, duration)


@pytest.mark.parametrize("seed", range(6))
def test_time_optimal_moves_keep_their_reserve_and_use_the_rest(rover, seed):
    start, target, via = awkward(rover, seed)
    poses, reserve = via * (seed > 2), 0.55
    move = aw.Move(start, target, profile="time-optimal", via=poses, reserve=reserve).planned(rover)
    assert_sound(move, rover, poses)
    q, qd, qdd = move.at(np.linspace(0, move.duration, 3000))
    limits = ((1 - reserve) * rover.max_torque, rover.max_velocity, rover.max_acceleration)
    used = np.max(
        [
            abs(x) / limit
            for x, limit in zip((rover.inverse_dynamics(q, qd, qdd), qd, qdd), limits, strict=True)
        ],
        axis=(0, 2),
    )
    assert used.max() <= 1
    assert np.median(used) > 0.95


def test_time_optimal_is_bang_bang_for_a_lone_inertia(write):
    text = (
        "version: 1\nconvention: standard\njoints: [{mass: 1, inertia: [2, 2, 2], max_torque: 10}]"
    )
    move = aw.Move([0], [1], profile="time-optimal").planned(aw.load_arm(write("arm.yaml", text)))
    assert move.duration == pytest.approx(2 * (1 * 2 / 8) ** 0.5, rel=2e-3)


def test_a_line_is_straight(rover, two_link):
    for arm, start, target in (
        (rover, rover.poses["home"], rover.poses["ground"] + [0.7, 0, 0, 0, 0, 1, 0]),
        (two_link, [0, 0.5], [1.2, 1.8]),
    ):
        poses = arm.pose(
            aw.Move(start, target, 2, profile="line").planned(arm).at(np.linspace(0, 2, 77)).q
        )
        share = aw.Move([0], [1], 2).at(np.linspace(0, 2, 77)).q
        close(poses[:, :3, 3], poses[0, :3, 3] + share * (poses[-1, :3, 3] - poses[0, :3, 3]), 1e-7)


@pytest.mark.parametrize("profile", [*TIMED, "line", "time-optimal", "step"])
def test_the_way_back_is_the_way_there_reversed_and_the_kernel_sees_the_same(two_link, profile):
    class Echo:
        def __init__(self, context):
            self.inner = aw.ComputedTorque(context, 30.0)

        def initial_state(self, measured):
            return None

        def step(self, state, measured, reference):
            return self.inner.step(state, measured, reference)

    duration = None if profile in ("time-optimal", "step") else 0.8
    via = [[0.3, 1.1]] * (profile in ("cubic", "time-optimal"))
    move = aw.Move([0, 0.9], [0.4, 1.2], duration, 0.5, profile, via=via, cycles=2).planned(
        two_link
    )
    leg, t = move.duration + 0.5, np.linspace(0.013, 0.9871, 23) * move.duration
    if profile != "step":
        q, qd, qdd = move.at(t)
        close(move.at(3 * leg + move.duration - t), [q, -qd, qdd], 1e-7)
    close(move.at([leg - 0.01, 2 * leg - 0.01, 99]).q, [move.target, move.start, move.start])
    run = aw.simulate(two_link, move, aw.Controller(Echo))
    assert (run.compiled, run.t[-1]) == (True, pytest.approx(4 * leg, abs=1e-3))
    law = aw.ComputedTorque(aw.controllers.Context(two_link, 1e-3, 0, move), 30.0)
    measured = aw.controllers.Measured(run.t, run.q, run.qd, run.torque)
    close(run.demand[:-1], law.step(None, measured, move.at(run.t))[0][:-1], 1e-7)


@pytest.mark.parametrize("profile", [*TIMED, "line"])
def test_a_move_that_is_too_quick_says_how_long_it_needs(rover, profile):
    def fault(duration):
        move = aw.Move(rover.poses["home"], rover.poses["ground"], duration, profile=profile)
        return aw.simulate(rover, move, aw.Controller(aw.ComputedTorque, {"omega": 20})).faults[-1:]

    needed = float(re.search(r"needs (\S+) s", str(fault(1.0)[0]))[1])
    assert (fault(needed), fault(0.99 * needed)[0].kind) == ((), "reference")


@pytest.mark.parametrize(
    ("move", "cause"),
    [
        (aw.Move([0, 1], [1, 1], "fastest"), "max_velocity or max_acceleration of 'shoulder'"),
        (aw.Move([0, 1], [1, 1], 1, profile="step"), "has only `settle`"),
        (
            aw.Move([0, 1], [1, 1], profile="time-optimal", reserve=0.7),
            "'shoulder' needs .* at a crawl",
        ),
        (aw.Move([0, 1], [1, -1], 1, profile="line"), "another branch"),
        (aw.Move([0, 2.9], [3, 2.9], 1, profile="line"), "% of the way"),
    ],
)
def test_moves_that_cannot_be_planned(two_link, move, cause):
    with pytest.raises(aw.InputError, match=cause):
        move.planned(two_link)


@pytest.mark.parametrize("name", profiles.POLYNOMIALS)
def test_each_polynomial_profile_agrees_with_its_own_coefficients(name):
    entry = profiles.POLYNOMIALS[name]
    x = np.linspace(0, 1, 100_001)
    polynomial = np.polynomial.Polynomial(entry.coefficients)
    s, speed, acceleration = (polynomial.deriv(order)(x) for order in range(3))
    assert np.allclose(entry.evaluate(x), [s, speed, acceleration])
    assert np.allclose(s[[0, -1]], [0, 1])
    assert np.allclose(s[::-1], 1 - s)
    assert np.allclose([speed.max(), polynomial.deriv()(0.5)], entry.peak_speed)
    at_peak = polynomial.deriv(2)(entry.peak_acceleration_at)
    assert np.allclose([acceleration.max(), at_peak], entry.peak_acceleration)
    assert entry.derivatives_vanish_at_ends == np.allclose([speed[0], acceleration[0]], 0)


def test_a_profile_with_no_timing_law_is_refused_and_not_run_as_a_ramp():
    planned = aw.Move([0, 0], [1, 1], duration=1.0).planned(aw.load_arm("two-link"))
    with pytest.raises(aw.InputError, match="'septic' has no timing law"):
        replace(planned, profile="septic").at(0.5)
    with pytest.raises(aw.InputError, match="'septic' has no timing law"):
        profiles.peaks("septic", 1 / 3)
