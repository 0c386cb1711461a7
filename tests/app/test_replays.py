"""What a replay holds of a job, its parts and its obstacles, without a browser."""

import pickle

import numpy as np
import pytest
from support.sagging_job import CASTING_RADIUS, MESH, SHELF_TOP, write_sagging_job

import armwright as aw
from armwright.app.arm.loaded_arm import load
from armwright.app.components.drawing import Drawing
from armwright.app.replay import Replay, ReplayStep
from armwright.app.study_replays import replays_of
from armwright.app.verify.replay import marks_at, step_text
from armwright.app.workspace import Workspace

FOLDING_ARM = """\
version: 1
convention: standard
joints:
  - {name: a, a: 0.4, mass: 1, collision: [{type: capsule, to: [-0.4, 0, 0], radius: 0.02}]}
  - {name: b, a: 0.2, mass: 1, collision: [{type: sphere, radius: 0.02}]}
  - {name: c, a: 0.3, mass: 1, collision: [{type: sphere, radius: 0.02}]}
"""
FOLDING = """\
version: 1
arm: arm.yaml
job:
  from: [0, 2, 0]
  parts: {ball: {mass: 0.1, collision: [{type: sphere, radius: 0.05}]}}
  steps: [{grasp: ball, to: [0, 2, 2.4], duration: 1 s}]
controller: {type: feedforward-pid, omega: 20 rad/s}
requirements: {tracking_error: 1 rad}
cases:
  - {name: small, set: {job.parts.ball.collision: [{type: sphere, radius: 0.01}]}}
  - {name: large}
"""


def tool_of_two_link(q):
    return 0.4 * np.exp(1j * q[0]) + 0.3 * np.exp(1j * (q[0] + q[1]))


@pytest.fixture(scope="module")
def replays(tmp_path_factory):
    """As the app gets them from the run's process."""
    result = aw.verify(write_sagging_job(tmp_path_factory.mktemp("sag")))
    return pickle.loads(pickle.dumps(replays_of(result)))


@pytest.mark.slow
def test_a_campaigns_collision_comes_first_and_is_marked_as_the_part_meets_the_shelf(replays):
    assert not replays["nominal"].collisions
    label, replay = next(iter(replays.items()))
    (collision,) = replay.collisions
    assert label == "worst for collision"
    assert "the part 'casting' hits the obstacle '<i>shelf</i>'" in collision.text
    assert "job.parts.casting.mass = " in replay.notes[0]
    height = tool_of_two_link(replay.q_at(collision.time)).imag
    assert height - CASTING_RADIUS == pytest.approx(SHELF_TOP, abs=1e-4)

    before = marks_at(replay, collision.time - 1e-3)
    assert (before.hit_links, before.hit_parts, before.hit_obstacles) == ([], [], [])
    for t in (collision.time, replay.t[-1]):
        marks = marks_at(replay, t)
        assert marks.hit_links == []
        assert (marks.hit_parts, marks.hit_obstacles) == (["casting"], ["<i>shelf</i>"])
    assert step_text(replay, collision.time) == "<b>carry</b> · holding 'casting'"
    assert replay.t[-1] == pytest.approx(2.4)


@pytest.mark.slow
def test_the_drawing_has_every_obstacle_and_part_and_keeps_the_last_links_stick(replays):
    replay = replays["nominal"]
    scene = Drawing(replay.arm, replay.obstacles, replay.parts).scene
    shapes = {obstacle["name"]: obstacle["shape"] for obstacle in scene["obstacles"]}
    assert list(shapes) == ["ground", "<i>shelf</i>", "far"]
    assert shapes["far"]["mesh"]
    X_WS = np.reshape(shapes["ground"]["pose"], (4, 4)).T
    middle_of_top = X_WS @ [0, 0, shapes["ground"]["size"][2], 1]
    assert middle_of_top[:3] == pytest.approx([0, -0.5, 0])

    casting, tag = (part["shapes"][0] for part in scene["parts"])
    assert casting["size"] == [CASTING_RADIUS]
    assert (tag["type"], tag["pose"][12:15]) == ("sphere", [0.05, 0, 0])
    assert scene["links"][scene["tool"]]["shapes"][0]["size"] == [0.01]
    assert all(stick["bare"] for stick in scene["sticks"])


@pytest.mark.slow
def test_a_link_that_is_hit_by_another_or_by_a_part_is_marked(folder):
    (folder / "arm.yaml").write_text(FOLDING_ARM)
    (folder / "study.yaml").write_text(FOLDING)
    replays = replays_of(aw.verify(folder / "study.yaml"))
    expected = {"small": (["link1", "link3"], [], 0.04), "large": (["link1"], ["ball"], 0.07)}
    for case, (links, parts, height) in expected.items():
        replay = replays[case]
        (collision,) = replay.collisions
        marks = marks_at(replay, collision.time)
        assert (sorted(marks.hit_links), marks.hit_parts) == (links, parts)
        assert replay.arm.pose(replay.q_at(collision.time))[1, 3] == pytest.approx(height, abs=1e-3)


@pytest.mark.parametrize(
    ("t", "held", "resting"),
    [
        (0.5, (), {"pin": 1, "nut": 2}),
        (1.0, ("pin",), {"nut": 2}),
        (2.5, ("nut",), {"pin": 2}),
        (3.5, (), {"pin": 2, "nut": 3}),
        (4.5, (), {"pin": 5, "nut": 6}),
        (8.0, (), {"pin": 6, "nut": 7}),
    ],
)
def test_a_part_rests_where_this_cycle_will_grasp_it_or_has_released_it(t, held, resting):
    """The shoulder turns by 0.1 rad a second, so a place tells at which time the tool was there."""
    loads = [(), ("pin",), ("nut",), ()] * 2
    replay = Replay(
        arm=aw.load_arm("two-link"),
        t=np.array([0.0, 8.0]),
        q=np.array([[0.0, 0.0], [0.8, 0.0]]),
        obstacles=(),
        parts=dict.fromkeys(["pin", "nut", "spare"], aw.Part(0.1)),
        steps=tuple(ReplayStep(f"s{i % 4}", 1 + i // 4, i, each) for i, each in enumerate(loads)),
        collisions=(),
        notes=(),
    )
    marks = marks_at(replay, t)
    times = {name: 10 * np.arctan2(X[1, 3], X[0, 3]) for name, X in marks.resting.items()}
    assert marks.held == held
    assert times == pytest.approx(resting)
    assert f"cycle {1 if t < 4 else 2}" in step_text(replay, t)


def test_the_arm_page_draws_an_arms_obstacles_and_follows_their_meshes(folder):
    obstacles = "obstacles: [{name: vice, type: mesh, file: vice.obj}]"
    (folder / "arm.yaml").write_text(f"version: 1\nfrom: two-link\n{obstacles}\n")
    missing = load(Workspace(folder), "arm.yaml")
    assert missing.error.line == 3
    assert folder / "vice.obj" in missing.sources

    (folder / "vice.obj").write_text(MESH)
    loaded = load(Workspace(folder), "arm.yaml")
    assert [obstacle["name"] for obstacle in loaded.drawing.scene["obstacles"]] == ["vice"]
    assert folder / "vice.obj" in loaded.sources


def test_a_long_job_is_listed_as_a_study_though_its_controller_comes_last(folder):
    steps = "    - {to: [0.1, 0.2], duration: 1 s, settle: 0.1 s}\n" * 500
    (folder / "long.yaml").write_text(f"version: 1\njob:\n  steps:\n{steps}controller: pd\n")
    assert Workspace(folder).files("study") == ["long.yaml"]
