"""Distances on random arms among random obstacles, against MuJoCo's own model of each."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.obstacle_scenes import random_poses, random_twins, track, tracker_kernel

MUJOCO_ERROR = 2e-6  # With its tolerance at 1e-9, in metres.


def random_pairs(rng, scene, count, most):
    table = np.zeros((count, len(scene.solids), len(scene.obstacles)), dtype=bool)
    for watched in table:
        watched.flat[rng.choice(watched.size, rng.integers(1, most + 1))] = True
    return table


def compare_at_poses(seed, count, folder):
    twins = random_twins(seed, folder)
    scene = twins.scene
    rng = np.random.default_rng(seed)
    q = random_poses(rng, scene, count)
    table = random_pairs(rng, scene, count, most=3)
    expected = np.array([twins.distance(*case) for case in zip(q, table, strict=True)])
    found = np.array([scene.nearest(*case).distance for case in zip(q, table, strict=True)])
    inputs = [np.stack([q, q], axis=1), np.arange(count)[:, None]]
    lower, upper = tracker_kernel(scene, table, steps=1).run_batch(inputs, count)

    is_apart = expected > 0
    assert 0.2 < is_apart.mean() < 0.9
    assert found == pytest.approx(expected, abs=1e-5)
    assert (lower <= expected + MUJOCO_ERROR).all()
    assert (upper >= expected - MUJOCO_ERROR).all()
    assert (upper - lower <= 3e-4 + 0.012 * expected)[is_apart].all()
    assert (upper[expected < -1e-3] < -1e-5).mean() > 0.99


def test_distances_and_bounds_at_random_poses(tmp_path):
    compare_at_poses(seed=0, count=500, folder=tmp_path)


@pytest.mark.slow
def test_distances_and_bounds_at_ten_thousand_random_poses(tmp_path):
    for seed in range(1, 9):
        compare_at_poses(seed, count=1250, folder=tmp_path)


def test_a_convex_mesh_by_its_triangles_is_as_far_as_its_hull(tmp_path):
    twins = random_twins(11, tmp_path, kinds=["mesh"] * 6)
    scene = twins.scene
    rng = np.random.default_rng(11)
    q = random_poses(rng, scene, 60)
    table = random_pairs(rng, scene, len(q), most=8)
    expected = np.array([twins.distance(*case) for case in zip(q, table, strict=True)])
    with ThreadPoolExecutor(3) as pool:
        found = np.array([approach.distance for approach in pool.map(scene.nearest, q, table)])
    lower, upper = track(scene, table, np.stack([q, q], axis=1), np.arange(len(q))[:, None])

    is_apart = expected > 0
    assert 0.1 < is_apart.mean() < 0.9
    assert found[is_apart] == pytest.approx(expected[is_apart], abs=1e-5)
    assert (found[~is_apart] < 0).all()
    assert (lower <= found + MUJOCO_ERROR).all()
    assert (upper >= expected - MUJOCO_ERROR).all()


def test_sweeps_and_bounds_along_random_paths(tmp_path):
    twins = random_twins(9, tmp_path)
    scene = twins.scene
    rng = np.random.default_rng(9)
    count = 24
    t = np.linspace(0, 1, 301)[:, None, None]
    start, swing, wobble = (random_poses(rng, scene, count) for _ in range(3))
    paths = start + 0.2 * swing * np.sin(3 * t) + 0.003 * wobble * np.sin(40 * t)
    paths = paths.swapaxes(0, 1)
    table = random_pairs(rng, scene, count, most=2)
    lowers, uppers = track(scene, table, paths, rows=np.arange(count)[:, None])

    def between(path, row):
        return np.array([np.interp(row, np.arange(len(path)), joint) for joint in path.T])

    contacts = 0
    for path, watched, lower, upper in zip(paths, table, lowers, uppers, strict=True):
        least, row, contact = scene.sweep(path, watched)
        sampled = np.array([twins.distance(q, watched) for q in path])
        assert least.distance <= sampled.min() + 2e-5
        assert least.distance == pytest.approx(
            twins.distance(between(path, row), watched), abs=1e-5
        )
        assert lower <= least.distance + MUJOCO_ERROR
        assert upper >= least.distance - 2e-5
        assert (contact is not None) == (least.distance < -1e-5)
        if contact is None:
            assert upper - lower < 2e-3 + 0.05 * least.distance
            assert scene.profile(path, watched) == pytest.approx(sampled, abs=1e-5)
        else:
            contacts += 1
            _, first = contact
            assert (sampled[: int(np.ceil(first))] > -1.5e-5).all()
            assert twins.distance(between(path, first), watched) < -1e-5 + MUJOCO_ERROR
    assert 3 < contacts < count - 3


def test_long_steps_are_covered_between_their_ends(tmp_path):
    twins = random_twins(10, tmp_path)
    scene = twins.scene
    rng = np.random.default_rng(10)
    count = 40
    sizes = np.geomspace(0.01, 0.5, count)[:, None]
    steps = [sizes * random_poses(rng, scene, count) for _ in range(5)]
    paths = (random_poses(rng, scene, count) + np.cumsum(steps, axis=0)).swapaxes(0, 1)
    table = random_pairs(rng, scene, count, most=1)
    lowers, _ = track(scene, table, paths, rows=np.arange(count)[:, None], is_last=False)
    for path, watched, lower in zip(paths, table, lowers, strict=True):
        dense = np.concatenate(np.linspace(path[:-1], path[1:], 25))
        sampled = min(twins.distance(q, watched) for q in dense)
        assert scene.sweep(path, watched).least.distance <= sampled + 2e-5
        assert lower <= sampled + MUJOCO_ERROR
