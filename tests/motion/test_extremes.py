"""The reference's extremes, against dense sampling and SciPy, and the checks that rest on them."""

import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize_scalar
from support.references import close

import armwright as aw
from armwright.motion.peaks import covering_times, position_extremes, rate_peaks

ARM = """\
version: 1
from: two-link
joints:
  - {name: shoulder, max_velocity: 1, max_acceleration: 10, range: [-3, 3]}
  - {name: elbow, max_velocity: 1, max_acceleration: 10, range: [0, 3]}
"""
LAW = aw.Controller(aw.ComputedTorque, {"omega": 20})
VIA = [[0.9, 0.7], [0.2, 1.9], [0.25, 1.8]]


@pytest.fixture
def arm(write):
    return aw.load_arm(write("arm.yaml", ARM))


def smooth(x):
    x = np.clip(x, 0, 1)
    return x**3 * (10 - 15 * x + 6 * x * x)


def elbow_path(t, elbow):
    return aw.Move.through(t, np.column_stack([0 * t, elbow]))


def flick_in(length, height=0.09):
    """Rows at 100 Hz, with one flick of 0.15 s that is 12 % too fast."""
    t = np.arange(100 * length + 1) / 100
    return t, 0.5 + height * smooth((t - length / 2) / 0.15)


def searched_maximum(function, duration):
    """The best of many samples, refined between that sample's neighbours."""
    t = np.linspace(0, duration * (1 - 1e-11), 40_001)
    best = function(t).argmax()
    near = np.linspace(t[max(best - 1, 0)], t[min(best + 1, len(t) - 1)], 4001)
    return function(near).max()


@pytest.mark.parametrize("via", [[], VIA], ids=["straight", "via"])
@pytest.mark.parametrize("profile", ["quintic", "cubic", "trapezoid", "s-curve", "line"])
def test_the_extremes_are_those_of_a_search_over_the_reference(arm, profile, via):
    move = aw.Move([0, 0.5], [1.2, 1.8], 1.7, profile=profile, via=via).planned(arm)
    extremes = position_extremes(move)
    for j in range(2):
        for order, peak in enumerate(rate_peaks(move), 1):
            found = searched_maximum(lambda t, k=order, j=j: abs(move.at(t)[k][:, j]), 1.7)
            assert peak.value[j] == pytest.approx(found, rel=1e-6)
            beside = move.at(peak.t[j] + np.array([-1e-9, 1e-9]))[order][:, j]
            assert abs(beside).max() == pytest.approx(found, rel=1e-6)
        close(extremes.high[j], searched_maximum(lambda t, j=j: move.at(t).q[:, j], 1.7), 1e-9)
        close(-extremes.low[j], searched_maximum(lambda t, j=j: -move.at(t).q[:, j], 1.7), 1e-9)
        close(move.at(extremes.high_at[j]).q[j], extremes.high[j], 1e-9)


def test_a_time_optimal_move_through_many_points_keeps_to_the_limits_everywhere(arm):
    via = np.random.default_rng(3).uniform(1, 1.3, (60, 2))
    move = aw.Move([1, 1], [1.2, 1.2], profile="time-optimal", via=via, reserve=0.3).planned(arm)
    q, qd, qdd = move.at(np.linspace(0, move.duration, 400_001))
    shares = [abs(qd), abs(qdd) / 10, abs(arm.inverse_dynamics(q, qd, qdd)) / 0.7 / arm.max_torque]
    assert 0.99 < np.max(shares) <= 1


def test_a_flick_in_a_long_path_is_a_reference_fault(arm):
    t, elbow = flick_in(600)
    spline = CubicSpline(t, elbow, bc_type="clamped")
    top = minimize_scalar(lambda x: -spline(x, 1), bounds=(300, 300.15), options={"xatol": 1e-9})
    move = elbow_path(t, elbow)
    assert rate_peaks(move)[0].value[1] == pytest.approx(-top.fun, rel=1e-8)
    fault = aw.simulate(arm, move, LAW, aw.Loop(rate=200), step=0.005).fault
    assert (fault.kind, fault.joint) == ("reference", "elbow")
    assert fault.time == pytest.approx(top.x, abs=1e-5)


def test_a_batch_finds_the_flick_in_each_run_that_is_too_short_for_it(arm):
    t, elbow = flick_in(600)
    spline = CubicSpline(t, elbow, bc_type="clamped")
    least = 600 * np.sqrt(abs(spline(t, 2)).max() / 10)
    simulator = aw.Simulator(arm, elbow_path(t, elbow), LAW, aw.Loop(rate=200), step=0.005)
    batch = simulator.run_batch({"move.duration": [600, least * 0.99999, least * 1.00001]})
    assert batch.faulted.tolist() == [True, True, False]
    assert batch.fault(1).kind == "reference"


def test_a_short_excursion_of_a_long_path_is_seen(arm):
    t = np.concatenate([[0], 300.004 + np.arange(21) / 1000, [900]])
    move = elbow_path(t, 0.5 + 2 * np.sin(np.pi * np.clip((t - 300.004) / 0.02, 0, 1)) ** 4)
    close(move.at(covering_times(move, 3)).q[:, 1].max(), 2.5, 1e-9)


def test_a_curve_that_leaves_the_range_between_two_rows_is_refused(arm):
    t = np.arange(60_001) / 100
    elbow = np.zeros(len(t))
    elbow[30_001] = 0.01
    with pytest.raises(aw.InputError, match=r"curve through the rows leaves the range of 'elbow'"):
        aw.Simulator(arm, elbow_path(t, elbow), LAW)


def test_a_curve_that_leaves_the_range_between_via_points_says_so_and_what_to_do(arm):
    move = aw.Move([0, 0], [2.5, 1], 8, via=[[0.25, 0], [2.4, 1]])
    below = -move.planned(arm).at(np.linspace(0, 8, 8001)).q[:, 1].min()
    with pytest.raises(aw.InputError) as caught:
        aw.Simulator(arm, move, LAW)
    assert "move.via: the curve between the points leaves the range of 'elbow'" in str(caught.value)
    assert f"goes {below:.3g} rad below" in caught.value.problem
    assert "further inside the range" in caught.value.fix
    aw.Simulator(arm, aw.Move([0, 0], [2.5, 1], 8, via=[[0.25, 0.1], [2.4, 1]]), LAW)


def test_a_via_point_outside_the_range_is_named_itself(arm):
    with pytest.raises(aw.InputError, match=r"move\.via\[1\]: 3\.5 rad is outside"):
        aw.Simulator(arm, aw.Move([0, 1], [1, 1], 8, via=[[0.2, 1], [0.5, 3.5]]), LAW)
