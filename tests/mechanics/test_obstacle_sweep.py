"""The supervisor's quick distances, against the exact ones that studies use."""

import numpy as np
import pytest
import trimesh

import armwright as aw
from armwright.mechanics.arm import description_of
from armwright.mechanics.obstacle_sweep import ObstacleSweep
from armwright.mechanics.obstacles.scene import ObstacleScene

ARM = """\
version: 1
convention: standard
tool: {xyz: [0.05, 0, 0.02]}
joints:
  - {d: 0.2, alpha: 90 deg, collision: [{type: cylinder, to: [0, -0.1, 0], radius: 0.05}]}
  - {a: 0.4, alpha: 90 deg, collision: [{type: box, size: [0.4, 0.05, 0.08], xyz: [-0.2, 0, 0]}]}
  - type: prismatic
    range: [-0.1, 0.3]
    collision: [{type: capsule, to: [0, 0, -0.2], radius: 0.03}]
  - {a: 0.1, alpha: 40 deg, collision: [{type: sphere, radius: 0.04, xyz: [-0.05, 0, 0]}]}
obstacles:
  - {name: slope, type: plane, xyz: [0, 0, -0.2], rpy: [0.2, 0.1, 0]}
  - {name: plate, type: box, size: [0.4, 0.002, 0.4], xyz: [0.4, 0.3, 0.3], rpy: [0.2, 0.1, 0.4]}
  - {name: rail, type: capsule, from: [-0.4, 0.2, 0], to: [-0.3, -0.2, 0.6], radius: 0.02}
  - {name: wheel, type: cylinder, from: [0, -0.5, 0.2], to: [0, -0.35, 0.3], radius: 0.15}
  - {name: ball, type: sphere, xyz: [0, 0.3, 0.6], radius: 0.1}
  - {name: rock, type: mesh, file: rock.stl, xyz: [0.4, -0.2, 0.5], scale: [1, 0.7, 1.2]}
"""


@pytest.fixture
def arm(write, tmp_path):
    trimesh.creation.icosphere(1, 0.12).apply_translation([0.02, 0, 0]).export(
        tmp_path / "rock.stl"
    )
    return aw.load_arm(write("arm.yaml", ARM))


@pytest.mark.slow
def test_each_distance_is_a_lower_bound_and_is_exact_when_near(arm):
    sweep = ObstacleSweep(arm)
    scene = ObstacleScene(arm, description_of(arm).obstacles, parts={})
    poses = description_of(arm).sample_poses(2000)
    quick = np.array([sweep.distances(q, exact_within=0.05).min(axis=1) for q in poses])
    for obstacle, found in enumerate(quick.T):
        exact = scene.profile(poses, scene.watched(held=()) & (np.arange(6) == obstacle))
        is_apart = exact > 0
        is_near = is_apart & (exact < 0.05)
        assert is_near.sum() > 20 and (~is_apart).sum() > 20
        assert (found[is_apart] <= exact[is_apart] + 3e-5).all()
        assert found[is_near] == pytest.approx(exact[is_near], abs=3e-5)
        assert (found[~is_apart] < 3e-5).all()


def test_no_distance_changes_faster_than_the_levers_allow(arm):
    sweep = ObstacleSweep(arm)
    shares = []
    for q in description_of(arm).sample_poses(200):
        before = sweep.distances(q, exact_within=5)
        for joint, step in enumerate(0.001 * np.eye(4)):
            change = abs(sweep.distances(q + step, exact_within=5) - before)[before > 0.002]
            allowed = np.broadcast_to(0.001 * sweep.levers[:, joint], before.shape)[before > 0.002]
            assert (change <= allowed + 3e-6).all()
            shares.append((change / (allowed + 1e-5)).max())
    assert max(shares) > 0.9
