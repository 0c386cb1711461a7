"""A job's tables give what its moves give one by one."""

import numpy as np
import pytest

import armwright as aw
from armwright.compiler.kernel import Kernel
from armwright.compiler.program import Program

POSES = [[0.0, 0.6], [0.7, 1.2], [0.2, 1.5], [0.9, 0.8]]


def job_of_every_profile():
    a, b, c, d = POSES
    t = np.array([0.0, 0.1, 0.15, 0.4, 0.7])
    recorded = np.linspace(d, a, 5)
    moves = [
        aw.Move(a, b, 0.8, settle=0.1),
        aw.Move(b, c, 0.77, profile="trapezoid"),
        aw.Move(c, d, 0.9, profile="s-curve", via=[a]),
        aw.Move(d, b, 0.6, profile="line", settle=0.05),
        aw.Move(b, c, profile="time-optimal"),
        aw.Move(c, b, profile="step", settle=0.2),
        aw.Move(b, d, 0.5, profile="cubic"),
        aw.Move.through(t, recorded),
    ]
    steps = [aw.Step(), aw.Step(hold=0.1), *map(aw.Step, moves), aw.Step()]
    return aw.Job(a, steps, cycles=3).planned(aw.load_arm("two-link"))


def test_the_reference_is_each_moves_own():
    job = job_of_every_profile()
    begin = 0.0
    for move in job.moves * job.cycles:
        since = np.random.default_rng(0).uniform(0, move.length, 50 if move.length else 0)
        for found, wanted in zip(job.at(begin + since), move.at(since), strict=True):
            np.testing.assert_allclose(found, wanted, rtol=1e-8, atol=1e-9)
        begin += move.length
    assert job.length == pytest.approx(begin)
    assert np.array_equal(job.at([-1.0, begin + 1]), [[POSES[0]] * 2, *np.zeros((2, 2, 2))])


def test_a_traced_time_gives_the_same_reference():
    job = job_of_every_profile()
    with Program() as program:
        program.output(list(job.at(program.input())))
        kernel = Kernel(program, lanes=4)
    t = np.random.default_rng(1).uniform(-0.1, job.length + 0.1, 500)
    (found,) = kernel.run_batch([t], len(t))
    np.testing.assert_allclose(found, np.stack(job.at(t), axis=1), rtol=1e-9, atol=1e-9)
