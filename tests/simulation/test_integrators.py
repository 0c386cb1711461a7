import re

import mujoco
import numpy as np
import pytest
from support.laws import MOVE, Constant, pid
from support.references import close
from support.trees import random_mjcf

import armwright as aw

SWING = aw.Move([-0.3, 0.8], [-0.3, 0.8], duration=0.64)
PENDULUM = """
version: 1
convention: standard
gravity: [0, -9.81, 0]
joints:
  - {a: 0.4, mass: 3, com: [-0.2, 0, 0], inertia: [0, 0.04, 0.04], damping: 0.3}
  - {a: 0.3, mass: 2, com: [-0.15, 0, 0], inertia: [0, 0.015, 0.015], damping: 0.1}
"""


@pytest.mark.parametrize(
    ("integrator", "order"), [("rk4", 4), ("implicit", 2), ("semi-implicit", 1)]
)
def test_order(write, integrator, order):
    arm, free = aw.load_arm(write("arm.yaml", PENDULUM)), aw.Controller(Constant)

    def positions(integrator, step):
        return aw.simulate(arm, SWING, free, aw.Loop(rate=125), integrator=integrator, step=step).q

    exact = positions("rk4", 2e-5)
    errors = [abs(positions(integrator, step) - exact).max() for step in (0.002, 0.001, 0.0005)]
    close(-np.diff(np.log2(errors)), order, 0.1)


def test_energy_holds_over_a_whole_run_without_torque_or_friction(two_link):
    move = aw.Move(SWING.start, SWING.target, 1.0)
    run = aw.simulate(two_link, move, aw.Controller(Constant), plant=aw.Plant(friction_scale=0))
    kinetic = np.einsum("ti,tij,tj->t", run.qd, two_link.mass_matrix(run.q), run.qd) / 2
    energy = kinetic + 9.81 * (1.4 * np.sin(run.q[:, 0]) + 0.3 * np.sin(run.q.sum(axis=1)))
    assert (run.integrator, run.fault) == ("rk4", None)
    assert kinetic.max() > 5
    close(energy, energy[0], 1e-6)


@pytest.mark.parametrize("seed", range(2))
def test_semi_implicit_is_mujocos_euler(write, seed):
    path = write("tree.xml", random_mjcf(seed))
    arm, model = aw.load_arm(path), mujoco.MjModel.from_xml_path(str(path))
    run = aw.simulate(
        *(arm, aw.Move(0.1, 0.1, 0.2), aw.Controller(Constant, {"torque": 0.5}), aw.Loop(rate=500)),
        integrator="semi-implicit",
        step=0.002,
    )
    data = mujoco.MjData(model)
    data.qpos, data.qfrc_applied = 0.1, 0.5
    mujoco.mj_step(model, data, 100)
    close(run.q[-1], data.qpos)


@pytest.mark.parametrize(
    ("name", "start", "travel"),
    [
        ("ur5.urdf", [0, -1.2, 1, -0.5, 0.6, 0], [0.8, 0.5, -0.6, 0.7, 0, -0.9]),
        ("panda.urdf", [0, -1.2, 0, -2, 0, 1.6, 0.7, 0.02], [0.6, 0.5, -0.4, 0.5, 0, -0.6, 0.8, 0]),
    ],
)
@pytest.mark.parametrize("friction_known", [True, False])
def test_the_default_is_accurate_with_stiff_friction(
    real, write, name, start, travel, friction_known
):
    text = (real / "arms" / name).read_text()
    text = re.sub(r"<dynamics [^>]*>", '<dynamics friction="1"/>', text)
    arm = aw.load_arm(write(name, text))
    close(arm.friction_torque(np.ones(len(start)))[:6], 1)
    move = aw.Move(start, np.add(start, travel), duration=1, settle=0.5)
    plant = aw.Plant(payload=0.5, friction_scale=1 if friction_known else 1.3)
    arguments = (arm, move, pid(20), aw.Loop(delay=0.001), plant)
    default = aw.simulate(*arguments)
    fine, finer = (aw.simulate(*arguments, integrator="rk4", step=h) for h in (2e-5, 1e-5))
    assert (default.integrator, default.step, default.fault) == ("implicit", 0.001, None)
    close(fine.q, finer.q, 1e-8)
    close(default.q, finer.q, 0.02e-3)


def test_the_default_is_accurate_on_a_hobby_arm_whose_joints_stick_and_reverse(write):
    rows = "- {a: 0.08, mass: 0.06, com: [-0.04, 0, 0], inertia: [0, 3e-5, 3e-5], friction: 0.03}\n"
    text = f"version: 1\nconvention: standard\ngravity: [0, -9.81, 0]\njoints:\n{rows * 3}"
    arguments = (
        aw.load_arm(write("arm.yaml", text)),
        aw.Move(0.2, 0.2, 1),
        aw.Controller(Constant),
    )
    exact = aw.simulate(*arguments, integrator="rk4", step=2e-6)
    assert np.ptp(exact.q[:, 0]) > 1
    close(aw.simulate(*arguments).q, exact.q, 0.3e-3)


@pytest.mark.parametrize("integrator", ["rk4", "semi-implicit"])
def test_an_unstable_step_is_refused_and_the_offered_one_is_taken(two_link, integrator):
    arguments = (two_link, MOVE, pid(), aw.Loop(rate=500))
    with pytest.raises(aw.InputError, match="is unstable at a step of 2 ms") as caught:
        aw.simulate(*arguments, integrator=integrator, step=0.002)
    offered = float(re.search(r"a step of (\S+) ms", caught.value.fix)[1]) / 1000
    run = aw.simulate(*arguments, integrator=integrator, step=offered)
    close(run.q, aw.simulate(*arguments).q, 1e-4)


def test_each_run_of_a_batch_gets_the_integrator_that_it_would_get_alone(two_link):
    vary = {"plant.friction_scale": [0.1, 3, 0.2, 1]}
    batch = aw.Simulator(two_link, MOVE, pid()).run_batch(vary)
    runs = [
        aw.simulate(two_link, MOVE, pid(), plant=aw.Plant(0, s))
        for s in vary["plant.friction_scale"]
    ]
    assert [run.integrator for run in runs] == ["rk4", "implicit"] * 2
    assert batch.integrator == "rk4, implicit"
    close(batch.metrics["overshoot"], [run.metrics["overshoot"] for run in runs])
    with pytest.raises(aw.InputError, match="unstable"):
        aw.Simulator(two_link, MOVE, pid(), plant=aw.Plant(0, 0.1), integrator="rk4").run_batch(
            vary
        )
