"""Forces and contact against closed forms, on arms of two and of seven joints."""

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.optimize import brentq
from scipy.spatial.transform import Rotation
from support.pressing import SERVOS, Launch, bench

import armwright as aw
from armwright.linear import margins

pytestmark = pytest.mark.parametrize("name", ["two-link", "seven-axis"])


def yield_of(bench, run):
    return bench.arm.pose(run.q[-1])[:3, 3] - bench.tip


def test_a_force_moves_an_impedance_by_its_share_on_each_axis(write, name):
    on = bench(write, name)
    stiffness = np.array([1000.0, 500.0, 2000.0])
    force = np.array([-12.0, 5.0, 0.0 if name == "two-link" else 8.0])
    plant = aw.Plant(forces=[aw.ExternalForce(force, start=0.2)])
    run = aw.simulate(on.arm, on.stay(4.0), on.impedance(stiffness), plant=plant)
    assert yield_of(on, run) == pytest.approx(force / stiffness, abs=1e-7)
    assert run.wrench[199] == pytest.approx(np.zeros(6))
    assert run.wrench[200] == pytest.approx([*force, 0, 0, 0])
    # The motors give the torque that balances the force, and the force itself is not in it.
    assert run.torque[-1] == pytest.approx(-force @ on.arm.jacobian(run.q[-1])[:3], abs=1e-5)
    assert run.torque[200] == pytest.approx(0 * on.q, abs=1e-9)


def test_a_force_moves_an_admittance_by_its_share_and_the_servos_own(write, name):
    on = bench(write, name, servos=True)
    force = -20 * on.normal
    law = aw.Controller(aw.Admittance, {"mass": 5.0, "damping": 200.0, "stiffness": 1000.0})
    plant = aw.Plant(forces=[aw.ExternalForce(force)])
    run = aw.simulate(on.arm, on.stay(2.5), law, plant=plant)
    commanded = on.arm.pose(run.command[-1])
    assert commanded[:3, 3] - on.tip == pytest.approx(force / 1000, abs=1e-5)
    if name == "seven-axis":
        assert commanded[:3, :3] == pytest.approx(on.arm.pose(on.q)[:3, :3], abs=2e-5)
    servos = np.array(SERVOS[name])[:, 0]
    sag = force @ on.arm.jacobian(run.q[-1])[:3] / servos
    assert run.q[-1] - run.command[-1] == pytest.approx(sag, abs=1e-8)


def test_a_target_inside_a_surface_gives_the_force_of_two_springs_in_series(write, name):
    on = bench(write, name, radius=0.01)
    wall = on.wall(3000.0, depth=0.004 - 0.01, damping=10.0)
    simulator = aw.Simulator(on.arm, on.stay(3.0), on.impedance(1000.0), obstacles=[wall])
    run = simulator.run()
    assert run.fault is None
    assert run.contact_force[-1] == pytest.approx(0.004 / (1 / 1000 + 1 / 3000) * on.normal, 1e-5)
    walls = np.array([1e3, 2e4, 3e5])
    batch = simulator.run_batch({"obstacles.wall.contact.stiffness": walls})
    assert batch.metrics["final_force"] == pytest.approx(0.004 / (1 / 1000 + 1 / walls), 1e-4)


@pytest.mark.parametrize("stiffness", [1e3, 1e6])
def test_an_undamped_impact_has_the_peak_force_of_a_free_mass_and_keeps_its_energy(
    write, name, stiffness
):
    on = bench(write, name)
    along = on.normal @ on.arm.jacobian(on.q)[:3]
    speed = 0.01
    velocity = -speed * on.mass * np.linalg.solve(on.arm.mass_matrix(on.q), along)
    law = aw.Controller(Launch, {"velocity": velocity})
    wall = on.wall(stiffness, depth=-1.234e-4)
    run = aw.simulate(on.arm, on.stay(0.4), law, obstacles=[wall])
    assert run.metrics["peak_force"] == pytest.approx(speed * np.sqrt(stiffness * on.mass), 3e-3)
    assert run.metrics["bounces"] == 1
    assert run.metrics["final_force"] == 0
    energy = [qd @ on.arm.mass_matrix(q) @ qd for q, qd in zip(run.q, run.qd, strict=True)]
    assert energy[-1] == pytest.approx(energy[2], rel=1e-3)


@pytest.mark.parametrize("integrator", ["rk4", "implicit"])
def test_hard_impacts_keep_their_energy_wherever_they_fall_in_a_step(write, name, integrator):
    on = bench(write, name)
    jacobian = on.arm.jacobian(on.q)[:3]
    velocity = np.linalg.pinv(jacobian) @ (-0.5 * on.normal)
    law = aw.Controller(Launch, {"velocity": velocity})
    gaps = 0.002 + np.linspace(0, 5e-4, 8)
    runs = [
        aw.simulate(
            on.arm, on.stay(0.06), law, obstacles=[on.wall(1e5, -gap)], integrator=integrator
        )
        for gap in gaps[:: 7 if name == "seven-axis" else 2]
    ]
    for run in runs:
        assert run.metrics["bounces"] == 1
        before, after = (run.qd[i] @ on.arm.mass_matrix(run.q[i]) @ run.qd[i] for i in (2, -1))
        assert after == pytest.approx(before, rel=5e-3)


def sampled_radius(on, wall, mass, damping, period, delay):
    """Return the spectral radius of one axis of admittance around servos, written out plainly."""
    n = len(on.q)
    jacobian = on.arm.jacobian(on.q)
    along = on.normal @ jacobian[:3]
    rows = 6 if n >= 6 else 3
    to_joints = np.linalg.pinv(jacobian[:rows]) @ np.append(on.normal, np.zeros(3))[:rows]
    kp, kd = map(np.diag, np.array(SERVOS[on.name]).T)
    forces = np.hstack([-kp - wall * np.outer(along, along), -kd, (kp @ to_joints)[:, None]])
    rates = np.zeros((2 * n + 1, 2 * n + 1))
    rates[:n, n : 2 * n] = np.eye(n)
    rates[n : 2 * n] = np.linalg.solve(on.arm.mass_matrix(on.q), forces)
    tick = expm(rates * period)[: 2 * n]

    # The state is q and qd, the law's velocity, and its last offsets, newest first.
    state = np.eye(2 * n + 1 + delay)
    force = -wall * along @ state[:n]
    velocity = (mass * state[2 * n] + period * force) / (mass + period * damping)
    offsets = np.vstack([state[2 * n + 1] + period * velocity, state[2 * n + 1 :]])
    following = np.vstack([tick @ np.vstack([state[: 2 * n], offsets[-1]]), velocity, offsets[:-1]])
    return abs(np.linalg.eigvals(following)).max()


def test_one_axis_of_admittance_with_delay_is_unstable_where_its_sampled_model_is(write, name):
    on = bench(write, name, servos=True)
    limit = brentq(lambda wall: sampled_radius(on, wall, 4.0, 150.0, 0.002, 3) - 1, 1e3, 1e5)
    law = aw.Controller(aw.Admittance, {"mass": 4.0, "damping": 150.0})
    loop = aw.Loop(rate=500.0, delay=0.006)
    for share, is_stable in ((0.97, True), (1.03, False)):
        wall = on.wall(share * limit, depth=1e-4)
        found = margins(aw.simulate(on.arm, on.press(2.0, 0.3), law, loop, obstacles=[wall]))
        assert found.is_stable == is_stable
        assert found.stiffest_surface == pytest.approx(limit, rel=0.01)


def test_a_torque_turns_an_impedance_by_its_share(write, name):
    on = bench(write, name)
    linear = 0.0 if name == "two-link" else 1000.0
    law = aw.Controller(aw.Impedance, {"stiffness": {"linear": linear, "angular": [5, 10, 20]}})
    torque = np.array([0.0, 0.0, 6.0] if name == "two-link" else [0.5, -1.0, 6.0])
    plant = aw.Plant(forces=[aw.ExternalForce(torque=torque)])
    run = aw.simulate(on.arm, on.stay(5.0), law, plant=plant)
    turn = on.arm.pose(run.q[-1])[:3, :3] @ on.arm.pose(on.q)[:3, :3].T
    assert Rotation.from_matrix(turn).as_rotvec() == pytest.approx(torque / [5, 10, 20], abs=1e-5)
