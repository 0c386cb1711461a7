"""Recorded paths with uneven times, pauses and wrapped angles."""

import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from support.references import close

import armwright as aw
from armwright.compiler.kernel import WIDTHS, Kernel
from armwright.compiler.program import Program
from armwright.motion.path_file import read_path

ENDLESS_ARM = """\
version: 1
convention: standard
joints:
  - {name: a, a: 0.3, mass: 1, inertia: [0.01, 0.01, 0.01], max_torque: 20}
  - {name: b, a: 0.3, mass: 1, inertia: [0.01, 0.01, 0.01], max_torque: 20, range: [-4, 4]}
"""
STUDY = """\
version: 1
arm: {arm}
move: {{file: path.csv}}
controller: {{type: computed-torque, omega: 60}}
requirements: {{peak_torque: 100 %}}
"""


def smooth(x):
    x = np.clip(x, 0, 1)
    return x**3 * (10 - 15 * x + 6 * x * x)


def table(*columns):
    rows = (",".join(map(repr, row)) for row in np.column_stack(columns).tolist())
    return "\n".join(["time,q1,q2", *rows, ""])


def wrapped(angle):
    return (angle + np.pi) % (2 * np.pi) - np.pi


def very_uneven(seed):
    random = np.random.default_rng(seed)
    t = np.cumsum(10 ** random.uniform(-4, 2, 300))
    return t - t[0], random.normal(size=(300, 2))


@pytest.mark.parametrize("seed", range(5))
def test_the_reference_meets_every_row_and_stays_near_them(seed):
    t, q = very_uneven(seed)
    move = aw.Move.through(t, q)
    close(move.at(t).q, q, 1e-6)
    between = move.at(t[:-1, None] + np.outer(np.diff(t), np.linspace(0, 1, 9))).q
    assert abs(between).max() < 3 * abs(q).max()


@pytest.mark.parametrize("lanes", WIDTHS)
def test_the_compiled_loop_finds_the_same_piece(lanes):
    t, q = very_uneven(0)
    move = aw.Move.through(t, q)
    with Program() as program:
        program.output(move.at(program.input()).q)
        kernel = Kernel(program, lanes)
    middles = (t[1:] + t[:-1]) / 2
    times = np.concatenate([t, middles, [-1, 2 * t[-1]]])
    expected = np.vstack([q, move.at(middles).q, q[[0, -1]]])
    close(kernel.run_batch([times], len(times))[0], expected, 1e-6)


@pytest.mark.parametrize("spacing", ["even", "jittered", "random", "rows lost at a turn"])
def test_a_smooth_motion_gets_the_plain_spline(spacing):
    random = np.random.default_rng(1)
    even = np.linspace(0, 4, 401)
    t = {
        "even": even,
        "jittered": even + np.pad(random.uniform(-0.003, 0.003, 399), 1),
        "random": np.union1d(random.uniform(0, 4, 200), [0, 4]),
        "rows lost at a turn": even[abs(even - 1) > 0.15],
    }[spacing]
    q = np.column_stack([np.cos(np.pi * t), smooth(t / 4)])
    spline = CubicSpline(t, q, bc_type="clamped")
    times = np.linspace(0, 3.999, 3001)
    for order, values in enumerate(aw.Move.through(t, q).at(times)):
        close(values, spline(times, order), 1e-8)


@pytest.mark.parametrize(
    ("t", "q"),
    [
        ([0, 1, 2, 900], [0, 0.5, 1, 1]),
        ([0, 1, 2, 7], [0, 0.5, 1, 1]),
        ([0, 1, 2, 900], [0, 0.5, 1, 1.2]),
        ([0, 1, 2, 900, 901, 902], [0, 0.5, 1, 1, 0.5, 0]),
        ([0, 1, 2, 450, 900, 901], [0, 0.5, 1, 1, 1, 2]),
        ([*np.linspace(0, 2, 201), 900], [*smooth(np.linspace(0, 1, 201)), 1]),
    ],
    ids=range(6),
)
def test_a_joint_does_not_swing_during_a_pause(t, q):
    end = min(t[-1], 900)
    during = aw.Move.through(t, np.array(q)[:, None]).at(np.linspace(2, end, 999)).q
    assert during.min() >= 1 - 1e-9
    assert during.max() <= np.interp(end, t, q) + 1e-9


@pytest.mark.parametrize("gap", [0.4, 0.7, 0.9])
def test_rows_that_are_lost_while_the_joint_moves_are_no_pause(gap):
    even = np.arange(501) / 100
    t = even[abs(even - 0.8333) > gap / 2]
    x = np.clip(t - 0.333, 0, 1)
    q = np.column_stack([np.cos(1.2 * np.pi * t), 20 * x**3 * (1 - x) ** 3])
    times = np.linspace(0, 5, 999)
    close(aw.Move.through(t, q).at(times).q, CubicSpline(t, q, bc_type="clamped")(times), 1e-8)


def test_uneven_waypoints_get_the_plain_spline():
    t = [0, 1, 1.3, 3, 4]
    q = np.array([[0], [0.5], [0.7], [0.8], [0]])
    times = np.linspace(0, 4, 99)
    close(aw.Move.through(t, q).at(times).q, CubicSpline(t, q, bc_type="clamped")(times), 1e-8)


def test_a_quick_motion_before_a_long_dwell_is_simulated(write):
    t = np.concatenate([np.arange(101) / 100, [1.5, 2, 900]])
    elbow = 0.5 + 0.3 * (smooth((t - 0.1) / 0.1) - smooth((t - 0.2) / 0.1))
    write("path.csv", table(t, 0 * t, elbow))
    case = aw.verify(write("study.yaml", STUDY.format(arm="two-link"))).cases[0]
    assert list(case.failures) == ["peak_torque"]
    close(case.run.reference[np.rint(1000 * t).astype(int), 1], elbow, 1e-9)
    close(case.run.reference[2000:, 1], 0.5, 1e-9)


def test_a_wrapped_path_needs_the_torque_of_the_motion_itself(write):
    t = np.linspace(0, 2, 101)
    angle = 2.8 + smooth(t / 2)
    write("arm.yaml", ENDLESS_ARM)
    torques = []
    for column in (angle, wrapped(angle)):
        write("path.csv", table(t, column, 0 * t))
        case = aw.verify(write("study.yaml", STUDY.format(arm="arm.yaml"))).cases[0]
        torques.append(case.metrics["peak_torque"])
    assert not case.failures
    close(*torques, 1e-6)


@pytest.mark.parametrize(
    ("period", "written", "meant"),
    [
        (0.02, [3.1415, -3.1415, 3.1415], [3.1415, 2 * np.pi - 3.1415, 3.1415]),
        (0.02, np.arange(0, -20, -0.1) % (2 * np.pi), np.arange(0, -20, -0.1)),
        (1, wrapped(np.arange(9.0)), np.arange(9.0)),
        (0.5, np.array([0, -0.002, -0.016, -0.05]) % (2 * np.pi), [0, -0.002, -0.016, -0.05]),
        (2, [0, 0.1, 2 * np.pi], None),
        (2, [0, 2 * np.pi], None),
        (2, [0, 0, 6.28, 6.28, 0], None),
        (2, [0, 6.28, 12.56, 18.84], None),
        (2, [0, 6, 12, 18], None),
        (2, [0, 3.5, 0], None),
    ],
    ids=range(10),
)
def test_a_wrap_is_told_from_a_turn_that_is_meant(write, period, written, meant):
    arm = aw.load_arm(write("arm.yaml", ENDLESS_ARM))
    t = period * np.arange(len(written))
    move = read_path(write("path.csv", table(t, written, 0 * t)), arm, None)
    close(move.at(t).q[:, 0], written if meant is None else meant, 1e-9)


def test_a_joint_with_a_range_is_not_unwrapped_and_a_row_outside_it_is_named(write):
    arm = aw.load_arm(write("arm.yaml", ENDLESS_ARM))
    t = np.arange(3) / 50
    move = read_path(write("path.csv", table(t, 0 * t, [3.1, -3.1, -3])), arm, None)
    close(move.target, [0, -3], 0)
    with pytest.raises(aw.InputError, match=r"path\.csv:3: 4\.5 rad is outside the range of 'b'"):
        read_path(write("path.csv", table(t, 0 * t, [3.9, 4.5, 3.9])), arm, None)
