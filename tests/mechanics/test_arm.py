import pickle

import numpy as np
import pytest

import armwright as aw


@pytest.mark.parametrize("rows", [0, 3, 101])
def test_a_batch_is_its_rows_one_by_one(two_link, rows):
    q, qd = np.random.default_rng(0).normal(size=(2, rows, 2))
    for method, arguments in (
        (two_link.pose, [q]),
        (two_link.jacobian, [q]),
        (two_link.with_payload(1).mass_matrix, [q[:, ::-1]]),
        (lambda q, qd: two_link.forward_dynamics(q, qd, [1, 2]), [q, qd]),
    ):
        batch = method(*arguments)
        assert len(batch) == rows
        for row, result in enumerate(batch):
            np.testing.assert_array_equal(result, method(*(a[row] for a in arguments)))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (
            lambda arm: arm.pose([1, 2, 3]),
            r"q has shape \(3,\). Give 2 values, for shoulder, elbow",
        ),
        (lambda arm: arm.pose("home"), "not an array of numbers"),
        (lambda arm: arm.pose([0, 0], "tol"), "Did you mean 'tool'"),
        (lambda arm: arm.jacobian([0, 0], expressed_in="body"), "world, tool"),
        (lambda arm: arm.inverse_dynamics(np.ones((3, 2)), np.ones((4, 2)), [0, 0]), "lengths"),
        (lambda arm: arm.with_payload(-1), "zero or more"),
        (lambda arm: arm.with_payload(1, com=[1, 2]), "com"),
        (lambda arm: arm.with_payload(1, inertia=[-1, 1, 1]), "no body has"),
        (lambda arm: aw.load_arm("twolink"), "Did you mean 'two-link'"),
    ],
)
def test_bad_arguments_are_named(two_link, call, cause):
    with pytest.raises(aw.InputError, match=cause):
        call(two_link)


def test_a_joints_name_stands_for_the_link_that_it_moves(two_link):
    np.testing.assert_allclose(
        two_link.pose([np.pi / 2, 1], "shoulder")[:2, 3], [0, 0.4], atol=1e-15
    )


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["{a: 1, mass: 1}", "{a: 1}"], "arm.yaml:5: .*link 'link2'.* has no mass"),
        (["{a: 1, mass: 1}", "{d: 1, mass: 1}"], "arm.yaml:5: .*singular: link 'link2'"),
        (["{a: 1, mass: 1}"] * 33, "at most 32"),
    ],
)
def test_kinematics_work_where_dynamics_are_refused(write, rows, cause):
    text = "version: 1\nconvention: standard\njoints:\n" + "".join(f"- {row}\n" for row in rows)
    arm = aw.load_arm(write("arm.yaml", text))
    assert arm.pose(np.zeros(len(rows)))[0, 3] == text.count("a: 1")
    with pytest.raises(aw.InputError, match=cause):
        arm.mass_matrix(np.zeros(len(rows)))


def test_an_unpickled_arm_carries_its_payload_in_mujoco_too(two_link):
    loaded = two_link.with_payload(0.3, com=[0.05, 0, 0], inertia=[0.01, 0.01, 0.01])
    move = aw.Move([0, 0], [0.2, 0.2], duration=0.1)
    controller = aw.Controller(aw.PD, {"omega": 10})
    original, unpickled = (
        aw.simulate(arm, move, controller, engine="mujoco")
        for arm in (loaded, pickle.loads(pickle.dumps(loaded)))
    )
    np.testing.assert_array_equal(unpickled.q, original.q)
