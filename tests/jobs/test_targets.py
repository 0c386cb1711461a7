"""Targets for the tool: the nearest solution, travels, rounding, lines and their speed."""

import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

import armwright as aw
from armwright.parsing.yaml_file import parse_yaml
from armwright.settings.amended_arm import amended_arm
from armwright.verification.job_section import read_job
from armwright.verification.move_section import likely_degrees, read_move

SPHERICAL_WRIST = """
version: 1
convention: standard
joints:
  - {d: 0.3, alpha: 90 deg, range: [-200 deg, 200 deg]}
  - {a: 0.4}
  - {alpha: 90 deg}
  - {d: 0.4, alpha: -90 deg}
  - {alpha: 90 deg}
  - {d: 0.1, range: [-400 deg, 400 deg]}
"""
PLANAR = "version: 1\nconvention: standard\njoints: [{a: 0.4}, {a: 0.3}, {a: 0.3}]"
FIVE_JOINTS = """
version: 1
convention: standard
joints: [{d: 0.1, alpha: 90 deg}, {a: 0.3}, {a: 0.25}, {alpha: 90 deg}, {d: 0.1}]
"""


@pytest.fixture(scope="module")
def arms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arms")
    loaded = {name: aw.load_arm(name) for name in ("rover", "seven-axis", "two-link")}
    for name, text in {"six": SPHERICAL_WRIST, "planar": PLANAR, "five": FIVE_JOINTS}.items():
        (folder / f"{name}.yaml").write_text(text)
        loaded[name] = aw.load_arm(folder / f"{name}.yaml")
    return loaded


def listed(values):
    return str(np.asarray(values, dtype=float).tolist())


def target_at(arm, q, decimals=15, more=""):
    X = arm.pose(q)
    rpy = Rotation.from_matrix(X[:3, :3]).as_euler("xyz")
    return f"{{xyz: {listed(X[:3, 3].round(decimals))}, rpy: {listed(rpy.round(decimals))}{more}}}"


def section(start, keys):
    start = start if isinstance(start, str) else listed(start)
    return parse_yaml(f"move: {{from: {start}, {keys}}}", "study.yaml").child("move")


def move(arm, start, keys):
    return read_move(section(start, keys), arm, Path())


def line(arm, start, keys):
    return move(arm, start, f"profile: line, duration: 1 s, {keys}").planned(arm)


def close(actual, expected, tolerance=1e-10):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


def all_solutions(arm, q):
    """Return the eight branches of the six-joint arm at a pose, from its symmetries."""
    poses = [np.array(q)]
    poses.append(np.array([q[0], q[1] + q[2] - np.pi / 2, np.pi - q[2], 0, 0, 0]))
    poses += [np.array([p[0] + np.pi, np.pi - p[1], np.pi - p[2], 0, 0, 0]) for p in poses]
    for pose in poses:
        wrist = arm.pose([*pose[:3], 0, 0, 0])[:3, :3].T @ arm.pose(q)[:3, :3]
        a, b, c = Rotation.from_matrix(wrist).as_euler("ZYZ")
        yield np.array([*pose[:3], a, b, c])
        yield np.array([*pose[:3], a + np.pi, -b, c + np.pi])


def test_a_target_takes_the_nearest_of_all_branches_and_turns(arms):
    arm = arms["six"]
    random = np.random.default_rng(0)
    reach = np.array([3.4, 3, 3, 3, 3, 6.9])
    turns = 2 * np.pi * np.array(list(itertools.product([-1, 0, 1], repeat=6)))
    for q, start in random.uniform(-reach, reach, (40, 2, 6)):
        branches = np.array(list(all_solutions(arm, q)))
        close(arm.pose(branches), np.tile(arm.pose(q), (8, 1, 1)))
        branches += 2 * np.pi * np.rint((start - branches) / (2 * np.pi))
        every = (branches[:, None] + turns).reshape(-1, 6)
        every = every[((every >= arm.range[:, 0]) & (every <= arm.range[:, 1])).all(axis=1)]
        found = move(arm, start, f"to: {target_at(arm, q)}").target
        close(arm.pose(found), arm.pose(q))
        close(found, every[np.linalg.norm(every - start, axis=1).argmin()], 1e-7)


@pytest.mark.parametrize("has_rpy", [True, False])
def test_no_optimiser_finds_a_nearer_solution_with_joints_to_spare(arms, has_rpy):
    arm = arms["seven-axis"]
    random = np.random.default_rng(1)
    for q, start in random.uniform(*arm.range.T, (3, 2, 7)):
        X = arm.pose(q)

        def gap(x, X=X):
            Y = arm.pose(x)
            turn = Rotation.from_matrix(Y[:3, :3] @ X[:3, :3].T).as_rotvec() if has_rpy else []
            return np.append(Y[:3, 3] - X[:3, 3], turn)

        target = target_at(arm, q) if has_rpy else f"{{xyz: {listed(X[:3, 3])}}}"
        found = move(arm, start, f"to: {target}").target
        close(gap(found), 0)
        for guess in (q, found, start):
            rival = minimize(
                lambda x, start=start: np.sum((x - start) ** 2),
                guess,
                method="SLSQP",
                bounds=arm.range,
                constraints={"type": "eq", "fun": gap},
                tol=1e-10,
            )
            if abs(gap(rival.x)).max() < 1e-8:
                assert np.sum((found - start) ** 2) <= rival.fun + 1e-6
            else:
                assert guess is not found


def test_near_chooses_the_branch_and_via_points_follow_on(arms):
    arm = arms["two-link"]
    here = f"xyz: {listed(arm.pose([0.3, 0.8])[:3, 3])}"
    close(move(arm, f"{{{here}, near: {{elbow: 1}}}}", "by: 0").start, [0.3, 0.8])
    assert move(arm, f"{{{here}, near: [0, -1]}}", "by: 0").start[1] == pytest.approx(-0.8)
    through = move(arm, [0, 1], f"via: [{{xyz: [0.5, 0, 0], near: [0, -1]}}], to: {{{here}}}")
    close([through.via[0][1], through.target[1]], [-np.pi / 2, -0.8])


def test_a_travel_in_either_frame_leaves_the_gripper_alone(arms):
    arm = arms["rover"]
    start = arm.poses["ground"]
    X = arm.pose(start)
    turn = Rotation.from_euler("xyz", [0.1, -0.2, 0.3]).as_matrix()
    xyz = np.array([0.02, 0.03, 0.05])
    for keys, position, rotation in (
        ("", xyz, X[:3, :3]),
        (", rpy: [0.1, -0.2, 0.3]", xyz, turn @ X[:3, :3]),
        (", rpy: [0.1, -0.2, 0.3], frame: Tool", X[:3, :3] @ xyz, X[:3, :3] @ turn),
    ):
        end = move(arm, "ground", f"by: {{xyz: {listed(xyz)}{keys}}}").target
        close(arm.pose(end)[:3], np.column_stack([rotation, X[:3, 3] + position]))
        assert end[-1] == start[-1]


def test_a_travel_keeps_the_orientation_only_on_an_arm_that_can(arms):
    end = move(arms["planar"], [0.2, 1, 0.5], "by: {xyz: [50 mm, 0, 0]}").target
    assert end.sum() == pytest.approx(1.7, abs=1e-10)
    arm = arms["two-link"]
    end = move(arm, [0.2, 1], "by: {xyz: [-50 mm, 0, 0]}").target
    close(arm.pose(end)[:3, 3] - arm.pose([0.2, 1])[:3, 3], [-0.05, 0, 0])


@pytest.mark.parametrize(("name", "q"), [("two-link", [0.3, -0.8]), ("five", [0.4, 1, -1, 0.5, 1])])
def test_an_arm_with_few_joints_takes_a_rounded_pose_at_its_exact_position(arms, name, q):
    arm = arms[name]
    end = move(arm, np.add(q, 0.2), f"to: {target_at(arm, q, decimals=3)}").target
    close(end, q, 0.01)
    close(arm.pose(end)[:3, 3], arm.pose(q)[:3, 3].round(3))


def test_a_target_that_is_only_nearly_met_gets_a_notice(arms):
    nearly = section([0, 1], "to: {xyz: [0.5, 0, 0.4 mm]}")
    (notice,) = likely_degrees(nearly, arms["two-link"])
    assert "0.4 mm away" in notice
    assert not list(likely_degrees(section([0, 1], "by: {xyz: [-0.1, 0, 0]}"), arms["two-link"]))


def test_a_joint_may_be_named_xyz(write):
    text = "version: 1\nconvention: standard\njoints: [{name: xyz, a: 0.4}, {name: rpy, a: 0.3}]"
    arm = aw.load_arm(write("arm.yaml", text))
    close(move(arm, "{xyz: 0.1, rpy: 1}", "by: {xyz: 0.2}").target, [0.3, 1])
    close(move(arm, [0, 1], "to: {xyz: [0.4, 0.3, 0]}").target, [0, np.pi / 2])


def test_an_unreachable_target_says_by_how_much_and_why(arms, write):
    with pytest.raises(aw.InputError, match=r"is 300 mm from it, and no joint's range"):
        move(arms["two-link"], [0, 1], "to: {xyz: [1, 0, 0]}")
    with pytest.raises(aw.InputError, match=r"mm and 30 deg from it.*position alone"):
        move(arms["planar"], [0, 1, 1], "to: {xyz: [0.5, 0, 0], rpy: [30 deg, 0, 0]}")
    with pytest.raises(aw.InputError, match=r"0\.5 mm from it"):
        move(arms["two-link"], [0, 1], "by: {xyz: [0, 0, 0.5 mm]}")
    text = "version: 1\nconvention: standard\njoints: [{name: j, a: 1, range: [0, 60 deg]}]"
    with pytest.raises(aw.InputError, match=r"518 mm from it, since 'j' would have to be at 90 d"):
        move(aw.load_arm(write("arm.yaml", text)), [0], "to: {xyz: [0, 1, 0]}")


@pytest.mark.parametrize("name", ["six", "rover", "seven-axis", "planar"])
def test_seeded_lines_are_straight_and_turn_evenly_or_are_refused(arms, name):
    arm = arms[name]
    random = np.random.default_rng(2)
    lower, upper = arm.range.clip(-3, 3).T
    t = np.linspace(0, 1, 97)
    share = aw.Move([0], [1], 1).at(t).q
    refusals = []
    for number in range(16):
        start = random.uniform(0.8 * lower + 0.2 * upper, 0.2 * lower + 0.8 * upper)
        q = (start + random.normal(0, 0.3, len(start))).clip(lower, upper)
        X = arm.pose(q)
        target = target_at(arm, q) if number % 2 else f"{{xyz: {listed(X[:3, 3])}}}"
        try:
            poses = arm.pose(line(arm, start, f"to: {target}").at(t).q)
        except aw.InputError as error:
            refusals.append(error.problem)
            continue
        close(poses[:, :3, 3], poses[0, :3, 3] + share * (X[:3, 3] - poses[0, :3, 3]), 2e-5)
        turns = Rotation.from_matrix(poses[0, :3, :3].T @ poses[:, :3, :3]).as_rotvec()
        close(turns, share * turns[-1], 2e-5)
        if number % 2:
            close(poses[-1], X)
    assert len(refusals) <= 6
    assert all("singularity" in problem or "range" in problem for problem in refusals)


def test_a_line_keeps_its_branch_where_another_is_nearer(arms):
    arm = arms["two-link"]
    start = [-0.6, 0.3]
    target = f"to: {{xyz: {listed(arm.pose([-1.6, 1.0])[:3, 3])}}}"
    assert move(arm, start, target).target[1] == pytest.approx(1.0)
    target = f"to: {{xyz: {listed(arm.pose([-2.4, 1.0])[:3, 3])}}}"
    assert move(arm, start, target).target[1] == pytest.approx(-1.0)
    close(line(arm, start, target).target, [-2.4, 1.0])
    with pytest.raises(aw.InputError, match="another branch"):
        line(arm, start, f"to: {target_at(arm, [-0.6, -0.8])}")


@pytest.mark.parametrize("aside", [0, 1e-5, 1e-3, 1e-2])
@pytest.mark.parametrize("in_joints", [False, True])
def test_a_line_through_a_singularity_or_just_beside_it_is_refused(arms, aside, in_joints):
    arm = arms["six"]
    wrist = ([0, 0.8, 0.2, 0, 0.4, 0], [aside, 0.8, 0.2, 0, -0.4, 0])
    shoulder = ([0, 1.0, 1.9, 0, 0.8, 0], [aside, 1.8, 1.9, 0, 0.8, 0])
    elbow = ([0, 0.5, 0.5, 0, 0.8, 0], [0, 0.5, np.pi / 2 - aside / 10, 0, 0.8, 0])
    for start, end in (wrist, shoulder, elbow):
        with pytest.raises(aw.InputError, match=r"singularity.*quintic"):
            line(arm, start, f"to: {listed(end) if in_joints else target_at(arm, end)}")


def test_a_line_does_not_give_up_the_orientation_to_stay_in_reach(arms):
    # Half way, the tool points at the base, and the wrist would be 0.8 m out on 0.7 m of arm.
    arm = arms["planar"]
    ends = [
        f"{{xyz: [0.5, {y}, 0], rpy: [0, 0, {yaw} deg], near: [0, 1, 0]}}"
        for y, yaw in ((0.05, 100), (-0.05, -100))
    ]
    start, end = (move(arm, pose, "by: 0").start for pose in ends)
    with pytest.raises(aw.InputError, match="leaves the workspace"):
        aw.Move(start, end, 1, profile="line").planned(arm)


@pytest.mark.parametrize("via", ["", "via: [{xyz: [0.45, 0.1, 0]}], "])
def test_speed_is_the_peak_speed_of_the_tool(arms, via):
    arm = arms["two-link"]
    keys = f"{via}to: {{xyz: [0.3, -0.3, 0]}}, profile: line, speed: 250 mm/s"
    planned = move(arm, "{xyz: [0.3, 0.3, 0], near: [0, 1]}", keys).planned(arm)
    t = np.linspace(0, planned.duration, 4001)
    positions = arm.pose(planned.at(t).q)[:, :3, 3]
    speeds = np.linalg.norm(np.diff(positions, axis=0), axis=1) / t[1]
    assert speeds.max() == pytest.approx(0.25, rel=1e-5)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("by: {xyz: [0, 0, 0.1]}, profile: line, speed: 1, duration: 1", "Keep one"),
        ("by: {xyz: [0, 0, 0.1]}, speed: 1", "Write `profile: line`"),
        ("by: {rpy: [0, 0, 0.1]}, profile: line, speed: 1", "position does not change"),
        ("by: {rpy: [0, 0, 270 deg]}", "half a turn or more"),
        ("by: {xyz: [0, 0, 0.1], frame: base}", "world, tool"),
        ("to: {xyz: }", "xyz: has no value"),
        ("to: {rpy: [0, 0, 0]}", "xyz: is missing"),
        ("to: {xyz: [0.4, 0, 0.3], rpy: [180, 0, 0]}", "'180 deg'"),
        ("to: {xyz: [0.4, 0, 0.3], elbow: 1}", "beside a target for the tool"),
        ("to: {xyz: [0.4, 0, 0.3], near: {xyz: [0, 0, 0]}}", "chooses no branch"),
        ("to: home, via: {xyz: [0.4, 0, 0.3]}", "list of poses"),
    ],
)
def test_bad_targets_and_speeds(arms, keys, words):
    with pytest.raises(aw.InputError, match=words) as caught:
        move(arms["rover"], "home", keys)
    assert caught.value.line == 1


def test_a_job_that_repeats_comes_back_to_its_own_joint_values(arms):
    arm = arms["seven-axis"]
    home = target_at(arm, arm.poses["home"])
    away = "{by: {xyz: [-0.1, 0.2, 0.1], rpy: [0.3, 0, 0.4]}, duration: 1}"
    back = f"{{to: {home}, profile: line, duration: 1}}"
    text = f"{{from: {home}, cycles: 2, steps: [{away}, {back}]}}"
    job = read_job(parse_yaml(text, "study.yaml"), arm, Path(), []).planned(arm)
    close(job.target, arm.poses["home"])


def test_an_arm_file_gives_poses_for_the_tool(write, tmp_path):
    poses = "{free: {xyz: [0.4, 0.3, 0]}, up: {xyz: [0.4, 0.3, 0], near: {elbow: -1}}}"
    arm = aw.load_arm(write("arm.yaml", f"version: 1\nfrom: two-link\nposes: {poses}"))
    bent = [2 * np.arctan2(0.3, 0.4), -np.pi / 2]
    close([arm.poses["free"], arm.poses["up"]], [[0, np.pi / 2], bent])
    close(move(arm, [1, -1], "to: free").target, bent)
    close(move(arm, "free", "to: up").target, bent)
    close(pickle.loads(pickle.dumps(arm)).poses["up"], bent)
    arm.save(tmp_path / "arm.xml")
    close(aw.load_arm(tmp_path / "arm.xml").poses["up"], bent, 1e-6)

    ranges = parse_yaml("{elbow: {range: [-3, 0]}}", "study.yaml")
    close(move(amended_arm(arm, ranges, tmp_path), "free", "by: 0").start, bent)

    text = "version: 1\nfrom: arm.yaml\ntool: {xyz: [0.1, 0, 0]}\nposes: {up: [0, 1]}"
    longer = aw.load_arm(write("longer.yaml", text))
    close(longer.pose(longer.poses["free"])[:3, 3], [0.4, 0.3, 0])
    close(move(longer, [0, 0], "to: up").target, [0, 1])
    with pytest.raises(aw.InputError, match=r"arm.yaml:3: poses.free: .* 200 mm from it"):
        aw.load_arm(write("locked.yaml", "version: 1\nfrom: arm.yaml\nlock: [elbow]"))
