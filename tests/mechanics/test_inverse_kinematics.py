import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.references import close
from support.trees import random_urdf

import armwright as aw
from armwright.mechanics import PathError


def reachable(arm, count, seed=0):
    ranges = np.nan_to_num(arm.range, posinf=3, neginf=-3)
    return np.random.default_rng(seed).uniform(*ranges.T, (count, len(ranges)))


def assert_truthful(arm, poses, result):
    reached = arm.pose(result.q)
    position = np.linalg.norm(reached[:, :3, 3] - poses[:, :3, 3], axis=1)
    orientation = Rotation.from_matrix(reached[:, :3, :3].mT @ poses[:, :3, :3]).magnitude()
    close(result.position_error, position, 1e-12)
    close(result.orientation_error, orientation, 1e-7)
    np.testing.assert_array_equal(result.solved, (position <= 1e-6) & (orientation <= 1e-6))
    assert ((arm.range[:, 0] <= result.q) & (result.q <= arm.range[:, 1])).all()


@pytest.mark.parametrize("name", ["ur5.urdf", "panda.urdf", "seven-axis", "rover"])
def test_ten_thousand_reachable_poses(request, name):
    arm = aw.load_arm(request.getfixturevalue("real") / "arms" / name if "." in name else name)
    poses = arm.pose(reachable(arm, 10_000))
    result = arm.inverse_kinematics(poses)
    assert result.solved.mean() >= 0.9995
    assert_truthful(arm, poses, result)
    for row in (0, 5, 9999):
        np.testing.assert_array_equal(arm.inverse_kinematics(poses[row]).q, result.q[row])


@pytest.mark.parametrize("seed", range(3))
def test_random_trees_with_sliders_and_targets_on_and_off_their_workspace(write, seed):
    arm = aw.load_arm(write("tree.urdf", random_urdf(seed)))
    poses = arm.pose(reachable(arm, 200))
    poses[100:, :3, 3] += 10 ** np.linspace(-7, 1, 100)[:, None]
    result = arm.inverse_kinematics(poses)
    assert result.solved[:100].all()
    assert_truthful(arm, poses, result)


def test_position_only_gives_the_elbow_nearest_the_guess(two_link):
    elbow = np.arccos((0.5**2 + 0.2**2 - 0.4**2 - 0.3**2) / (2 * 0.4 * 0.3))
    for guess, turns, side in (([0, 2], 0, 1), ([1, -0.1], 0, -1), ([13, 0.1], 2, 1)):
        result = two_link.inverse_kinematics([0.5, 0.2, 0], guess=guess)
        shoulder = np.arctan2(0.2, 0.5) - side * np.arctan2(
            0.3 * np.sin(elbow), 0.4 + 0.3 * np.cos(elbow)
        )
        assert (result.solved, np.isnan(result.orientation_error)) == (True, True)
        close(result.q, [shoulder + 2 * np.pi * turns, side * elbow], 1e-5)


def test_the_answer_is_no_farther_from_the_guess_than_the_pose_it_came_from():
    arm = aw.load_arm("rover")
    q = reachable(arm, 300)
    guess = np.clip(q + np.random.default_rng(1).normal(size=q.shape) * 0.4, *arm.range.T)
    result = arm.inverse_kinematics(arm.pose(q), guess=guess)
    farther = np.linalg.norm(result.q - guess, axis=1) > np.linalg.norm(q - guess, axis=1) + 1e-3
    assert farther.mean() <= 0.01


def test_only_the_joints_before_the_frame_move():
    arm = aw.load_arm("rover")
    target = arm.pose([1, 1, -1, 0, 0, 0, 0], "forearm")
    result = arm.inverse_kinematics(target, "forearm", guess=arm.poses["ground"])
    close(result.q[:3], [1, 1, -1], 1e-5)
    np.testing.assert_array_equal(result.q[3:], arm.poses["ground"][3:])


@pytest.mark.parametrize(
    ("name", "target", "gap"),
    [
        ("two-link", [0.6, 0.8, 0], 0.3),
        ("two-link", [0.02, 0, 0], 0.08),
        ("painter", [0, 50, 2], 2),
    ],
)
def test_an_unreachable_target_says_how_far_off_the_closest_is(name, target, gap):
    result = aw.load_arm(name).inverse_kinematics(target)
    assert not result.solved
    close(result.position_error, gap, 1e-7)


def test_tolerances_can_be_set_and_a_typed_rotation_is_accepted(two_link):
    assert two_link.inverse_kinematics([0.7001, 0, 0], position_tolerance=1e-3).solved
    assert (
        two_link.inverse_kinematics([0.5, 0, 0], position_tolerance=1e-12).position_error <= 1e-12
    )
    pose = two_link.pose([0.3, np.pi / 4 - 0.3])
    pose[:3, :3] = pose[:3, :3].round(3)
    assert two_link.inverse_kinematics(pose).solved


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"pose": [1, 2]}, "shape"),
        ({"pose": [np.nan, 0, 0]}, "finite"),
        ({"pose": np.diag([1, 1, -1, 1])}, "a rotation"),
        ({"pose": [np.eye(4), 2 * np.eye(4)]}, "target 1 is not a pose"),
        ({"guess": [0]}, "Give 2 values"),
        ({"frame": "base"}, "no joint moves"),
        ({"position_tolerance": 0}, "more than zero"),
    ],
)
def test_bad_arguments_are_named(two_link, arguments, cause):
    with pytest.raises(aw.InputError, match=cause):
        two_link.inverse_kinematics(**{"pose": [0.5, 0, 0]} | arguments)


def test_a_path_recovers_the_motion_that_made_it():
    arm = aw.load_arm("rover")
    move, t = (
        aw.Move(arm.poses["home"], [2, 0.6, -1, 2.5, -1.2, -2, 0.02], 2),
        np.linspace(0, 2, 101),
    )
    q, qd, qdd = move.at(t)
    path = arm.inverse_kinematics_path(t, arm.pose(q), guess=q[0])
    close(path.q, q)
    close(path.qd, qd, 1e-7)
    close(path.qdd, qdd, 1e-5)


def test_a_coarse_path_is_exact_where_its_own_derivatives_are_given():
    arm, t = aw.load_arm("two-link-flat"), np.linspace(0, 3, 7)
    turning = np.column_stack([np.cos(t), np.sin(t), 0 * t])
    across = np.column_stack([-np.sin(t), np.cos(t), 0 * t])
    path = arm.inverse_kinematics_path(
        t,
        [0.3, 0.1, 0] + 0.1 * turning,
        guess=[1, -1],
        velocities=0.1 * across,
        accelerations=-0.1 * turning,
    )
    assert (path.q[:, 1] < 0).all()
    h = 1e-4
    before, now, after = (
        arm.pose(path.q + s * path.qd + s * s / 2 * path.qdd)[:, :3, 3] for s in (-h, 0, h)
    )
    close((after - before) / (2 * h), 0.1 * across, 1e-8)
    close((after - 2 * now + before) / h**2, -0.1 * turning, 1e-6)


def stop(arm, t, targets, **options):
    with pytest.raises(PathError) as caught:
        arm.inverse_kinematics_path(t, targets, **options)
    assert f"at {caught.value.time:.6g} s" in str(caught.value)
    return caught.value.kind, caught.value.time


def test_a_path_names_the_time_at_which_it_leaves_the_workspace(two_link):
    t = np.linspace(0, 1, 101)
    assert stop(two_link, t, np.outer(0.5025 + 0.5 * t, [1, 0, 0])) == ("workspace", 0.4)


def test_a_path_names_the_time_of_a_singularity_that_it_crosses_between_samples():
    arm, t = aw.load_arm("rover"), np.linspace(0, 1, 21)
    q = arm.poses["home"] + np.outer(t, [0, 0, 0, 0, 1.5, 0, 0])
    assert stop(arm, t, arm.pose(q), guess=q[0]) == ("singularity", 0.5)


def test_a_path_does_not_change_branch_at_a_joints_limit():
    arm, t = aw.load_arm("rover"), np.linspace(0, 1, 21)
    q = arm.poses["home"] + np.outer(2.52 + t, [1, 0, 0, 0, 0, 0, 0])
    assert stop(arm, t, arm.pose(q), guess=q[0]) == ("range", 0.5)


def test_times_must_rise(two_link):
    with pytest.raises(aw.InputError, match="rising times"):
        two_link.inverse_kinematics_path([0, 0], [[0.5, 0, 0]] * 2)
