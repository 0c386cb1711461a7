"""What the laws `impedance` and `admittance` promise, beyond the closed forms."""

import copy
import pickle

import numpy as np
import pytest
from scipy.linalg import eigh
from support.pressing import bench

import armwright as aw
from armwright.controllers import Context, Measured, lookup
from armwright.linear import margins
from armwright.motion import Reference

PANDA_POSE = np.array([0.0, -0.4, 0.0, -2.2, 0.0, 1.8, 0.8])
PANDA_LAW = {"stiffness": {"linear": 1000.0, "angular": 50.0}}
NO_FRICTION = {"friction_scale": 0.0}


@pytest.fixture
def panda(real):
    return aw.load_arm(real / "studies" / "panda-arm.yaml")


def test_a_panda_yields_20_mm_to_20_n_in_every_direction_whatever_its_posture(panda):
    directions = np.vstack([np.eye(3), -np.eye(3), np.random.default_rng(0).normal(size=(10, 3))])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)

    class Yield:
        unit = "m"

        def __init__(self, context):
            self.arm = context.arm

        def initial_state(self, sample):
            return np.zeros(7)

        def step(self, state, sample):
            return sample.q

        def result(self, state):
            return state

    stay = aw.Move(PANDA_POSE, PANDA_POSE, duration=0.01, settle=6.0)
    law = aw.Controller(aw.Impedance, PANDA_LAW | {"posture": 5.0})
    plant = aw.Plant(forces=[aw.ExternalForce([20.0, 0, 0])], **NO_FRICTION)
    simulator = aw.Simulator(panda, stay, law, plant=plant, metrics=[], custom_metrics={"q": Yield})
    forces = np.tile(20 * directions, (2, 1))
    postures = np.repeat([2.0, 30.0], len(directions))
    batch = simulator.run_batch(
        {"plant.forces.1.force": forces, "controller.settings.posture": postures}
    )
    moved = panda.pose(batch.metrics["q"])[:, :3, 3] - panda.pose(PANDA_POSE)[:3, 3]
    assert moved == pytest.approx(forces / 1000, abs=2e-6)


def test_a_panda_slides_at_10_n_with_the_coefficients_share_of_friction(panda):
    X_WT = panda.pose(PANDA_POSE)
    table = {
        "name": "table",
        "type": "box",
        "size": [0.3, 0.5, 0.05],
        "xyz": X_WT[:3, 3] - [0, 0, 0.027],
        "contact": {"stiffness": 2e4, "damping": 20.0, "friction": 0.3},
    }
    X_WT[1, 3] += 0.1
    target = panda.inverse_kinematics(X_WT, guess=PANDA_POSE).q
    press = [0.0, 0.0, -10.0]
    slide = aw.Move(PANDA_POSE, target, duration=3.0, settle=0.5, profile="line")
    job = aw.Job(PANDA_POSE, [aw.Step(hold=1.0, press=press), aw.Step(slide, press=press)])
    law = aw.Controller(aw.Impedance, PANDA_LAW)
    run = aw.simulate(panda, job, law, plant=aw.Plant(**NO_FRICTION), obstacles=[table])
    assert run.fault is None
    sliding = run.contact_force[2000:3000]
    assert sliding[:, 2] == pytest.approx(10.0, rel=0.02)
    assert np.hypot(*sliding[:, :2].T) == pytest.approx(0.3 * sliding[:, 2], rel=1e-9)
    assert sliding[:, 1] == pytest.approx(-3.0, rel=0.02)
    assert run.steps[1].metrics["force_error"] < 0.05
    assert margins(run).is_stable


@pytest.mark.slow
def test_a_panda_that_lands_chatters_from_the_limit_and_fails_even_if_friction_hides_it(panda):
    tip = panda.pose(PANDA_POSE)[:3, 3]
    table = {"name": "table", "type": "box", "size": [0.3, 0.5, 0.05], "xyz": tip - [0, 0, 0.026]}
    steps = [aw.Step(hold=seconds, press=[0, 0, -10]) for seconds in (6.0, 0.5)]
    law = aw.Controller(aw.Impedance, PANDA_LAW)

    def press(stiffness, friction_scale):
        obstacles = [table | {"contact": {"stiffness": stiffness, "damping": 20.0}}]
        plant = aw.Plant(friction_scale=friction_scale)
        job = aw.Job(PANDA_POSE, steps)
        run = aw.simulate(panda, job, law, aw.Loop(delay=0.006), plant, obstacles=obstacles)
        return np.ptp(run.contact_force[-500:, 2]), margins(run)

    limit = press(2e4, 0.0)[1].stiffest_surface
    for share, friction_scale, chatters in ((0.95, 0, False), (1.05, 0, True), (2, 1, False)):
        ripple, found = press(share * limit, friction_scale)
        assert (ripple > 1) == chatters
        assert found.is_stable == (share < 1)


def test_a_push_on_the_elbow_shows_the_posture_and_leaves_the_force_sensor_still(write):
    on = bench(write, "seven-axis")
    null = np.linalg.svd(on.arm.jacobian(on.q))[2][-1]
    sideways = on.arm.jacobian(on.q, "j4")[:3] @ null
    force = 0.1 * sideways / np.linalg.norm(sideways)
    plant = aw.Plant(forces=[aw.ExternalForce(force, frame="j4")])
    run = aw.simulate(on.arm, on.stay(6.0), on.impedance(1000.0, posture=6.0), plant=plant)
    spring = 6.0**2 * null @ on.arm.mass_matrix(on.q) @ null
    assert null @ (run.q[-1] - on.q) == pytest.approx(force @ sideways / spring, rel=0.01)
    assert not run.wrench.any()


@pytest.mark.parametrize("name", ["two-link", "seven-axis"])
@pytest.mark.parametrize("stiffness", [30.0, 1000.0, 3e4])
def test_each_mode_of_an_impedance_has_the_damping_ratio(write, name, stiffness):
    on = bench(write, name)
    settings = on.impedance([stiffness, 3 * stiffness, stiffness], zeta=0.7).settings
    law = aw.Impedance(Context(on.arm, 0.001, 0.0, on.stay(1.0).planned(on.arm)), **settings)
    zeros = 0 * on.q

    def slope(of_position):
        columns = []
        for change in 1e-7 * np.eye(len(on.q)):
            measured = Measured(0.0, on.q + of_position * change, (1 - of_position) * change, zeros)
            columns.append(-law.step(None, measured, Reference(on.q, zeros, zeros))[0] / 1e-7)
        return np.column_stack(columns)

    J = on.arm.jacobian(on.q)
    springs = J.T @ np.diag([*law.linear, *law.angular]) @ J
    squares, modes = eigh(springs, on.arm.mass_matrix(on.q))
    at_the_tool = squares > 1e-6
    inverse = np.linalg.inv(on.arm.mass_matrix(on.q) @ modes)
    rates = np.diag(inverse @ slope(0) @ modes)[at_the_tool]
    assert rates / (2 * np.sqrt(squares[at_the_tool])) == pytest.approx(0.7, rel=0.02)
    assert np.diag(inverse @ slope(1) @ modes)[at_the_tool] == pytest.approx(
        squares[at_the_tool], rel=0.01
    )


@pytest.mark.parametrize(
    ("name", "start", "target"),
    [
        ("two-link", [0.2, 0.8], [0.6, -0.8]),
        ("two-link", [0.2, 0.8], [0.6, 0.0]),
        ("seven-axis", [0.0] * 7, [0.2, 0.5, 0.1, 1.6, -0.2, 1.0, 0.3]),
        ("seven-axis", [0, 0.4, 0, 1, 0, 0.6, 0], [0, -0.4, 0, 1, 0, -0.6, 0]),
    ],
)
def test_an_impedance_follows_through_singularities(write, name, start, target):
    on = bench(write, name)
    run = aw.simulate(on.arm, aw.Move(start, target, 4.0, 2.0), on.impedance(2000.0))
    assert run.fault is None
    assert run.q[-1] == pytest.approx(target, abs=2e-3)
    assert run.metrics["tool_error"] < 0.005
    assert run.metrics["peak_torque"].max() < 5
    assert margins(run).is_stable


def test_an_axis_with_no_stiffness_presses_with_the_whole_force(write):
    on = bench(write, "seven-axis")._replace(normal=np.array([0.0, 0.0, 1.0]))
    wall = on.wall(2e4, depth=-0.03)
    run = aw.simulate(on.arm, on.press(10.0, 4.0), on.impedance([1e3, 1e3, 0]), obstacles=[wall])
    assert run.contact_force[-1] == pytest.approx([0, 0, 10], abs=1e-3)


def test_an_admittance_that_is_pulled_out_of_reach_stays_calm_and_comes_back(write):
    on = bench(write, "two-link", servos=True)
    outward = on.tip / np.linalg.norm(on.tip)
    law = aw.Controller(aw.Admittance, {"mass": 5.0, "damping": 100.0, "stiffness": 200.0})
    plant = aw.Plant(forces=[aw.ExternalForce(60 * outward, end=3.0)])
    run = aw.simulate(on.arm, on.stay(9.0), law, plant=plant)
    assert np.linalg.norm(on.arm.pose(run.q[3000])[:3, 3]) == pytest.approx(0.7, abs=1e-4)
    assert abs(run.qd[2500:3000]).max() < 1e-3
    assert run.metrics["tool_final_error"] < 1e-4


def test_an_admittance_that_feels_nothing_commands_its_reference(write):
    on = bench(write, "seven-axis", servos=True)
    law = aw.Controller(aw.Admittance, {"mass": 5.0, "damping": 100.0})
    run = aw.simulate(on.arm, aw.Move(0 * on.q, on.q, 0.5), law)
    assert run.command[:-1] == pytest.approx(run.reference[:-1], abs=1e-12)
    assert margins(run).is_stable


def test_a_laws_arguments_unpack_as_they_did_and_keep_their_forces():
    q = np.zeros(2)
    measured = Measured(0.0, q, q, q, wrench=np.arange(6.0))
    reference = Reference(q, q, q, press=np.arange(3.0))
    assert (len(measured), len(reference)) == (4, 3)
    for same in (measured._replace(t=1.0), copy.deepcopy(measured)):
        assert same.wrench.tolist() == [0, 1, 2, 3, 4, 5]
    assert pickle.loads(pickle.dumps(reference._replace(q=q + 1))).press.tolist() == [0, 1, 2]
    assert not Measured(*measured).wrench.any()
    with pytest.raises(AttributeError):
        measured.wrench = q


class ScheduledByForce:
    """A joint spring whose gain comes from a table, by the measured force."""

    def __init__(self, context):
        self.gains = np.array([[300.0], [100.0]])

    def initial_state(self, measured):
        return None

    def step(self, state, measured, reference):
        (gain,) = lookup(self.gains, np.floor(abs(measured.wrench[0]) / 2))
        return gain * (reference.q - measured.q - 0.02 * measured.qd), state


def test_gains_that_a_law_looks_up_by_the_force_are_analysed_as_they_are_there(write):
    on = bench(write, "two-link")
    wall = on.wall(2e3, depth=0.02, damping=50.0)
    run = aw.simulate(on.arm, on.stay(1.0), aw.Controller(ScheduledByForce), obstacles=[wall])
    assert run.compiled
    assert abs(run.wrench[-1, 0]) > 2
    soft = aw.Controller(aw.PD, {"kp": 100.0, "kd": 2.0, "compensate": "none"})
    same = aw.simulate(on.arm, on.stay(1.0), soft, obstacles=[wall])
    found, expected = (margins(each, [1.0]).along("gain_margin") for each in (run, same))
    assert found == pytest.approx(expected, rel=1e-3)
