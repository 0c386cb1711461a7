"""The closed loop with its metrics, beside MuJoCo's native rollout of the same arm.

    python benchmarks/closed_loop.py PATH/TO/arm7.xml

Armwright runs the law, the plant and the closed-loop metrics. MuJoCo only replays the torques
of that run, with contacts and sensors off; the two trajectories are compared before timing.
"""

import argparse
import json
import logging
import os
import resource
import subprocess
import sys
import tempfile
import time

import mujoco
import numpy as np
from mujoco import rollout
from timing import interleaved, machine, ratio_line

import armwright as aw
from armwright.compiler.host import cores
from armwright.compiler.kernel import native_lanes
from armwright.simulation.metrics.catalog import METRICS

STEP = 0.002
# The two that need kinematics or dynamics of their own are timed on a line of their own.
COSTLY = ["torque_residual", "tool_error"]
OF_MOTORS = ["rms_torque", "speed_torque_reserve", "peak_power"]
USUAL = [
    name
    for name, metric in METRICS.items()
    if metric.needs_run and name not in (*COSTLY, *OF_MOTORS, "clearance")
]


def simulator(path, steps, metrics=USUAL):
    arm = aw.load_arm(path)
    home, seconds = arm.poses["home"], steps * STEP
    return aw.Simulator(
        arm,
        aw.Move(home, home + 0.3, duration=seconds * 2 / 3, settle=seconds / 3),
        aw.Controller(aw.PD, {"omega": 18.0}),
        aw.Loop(rate=1 / STEP),
        integrator="semi-implicit",
        step=STEP,
        metrics=metrics,
    )


def variations(runs):
    random = np.random.default_rng(0)
    return {
        "controller.settings.omega": random.uniform(12, 24, runs),
        "plant.payload": random.uniform(0, 0.5, runs),
    }


def replay(path, run, copies, threads, integrator=None):
    """A callable that has MuJoCo replay a run's torques, into arrays made beforehand."""
    model = mujoco.MjModel.from_xml_path(path)
    model.opt.timestep = STEP
    off = mujoco.mjtDisableBit
    model.opt.disableflags |= int(off.mjDSBL_CONTACT) | int(off.mjDSBL_SENSOR)
    data = [mujoco.MjData(model) for _ in range(threads)]
    steps = len(run.t) - 1
    initial = np.tile(np.concatenate([[0], run.q[0], run.qd[0]]), (copies, 1))
    control = np.tile(run.torque[:-1], (copies, 1, 1))
    state = np.zeros((copies, steps, initial.shape[1]))
    pool = rollout.Rollout(nthread=threads if threads > 1 else 0)

    def call():
        models = [model] * copies
        pool.rollout(models, data, initial, control, skip_checks=True, nstep=steps, state=state)

    call()
    # Without feedback the replay drifts, so only its start can be compared.
    np.testing.assert_allclose(state[0, :250, 1 : 1 + model.nq], run.q[1:251], rtol=0, atol=1e-9)
    # The drift would end on the joints' stops, and MuJoCo would be timed solving for those.
    model.opt.disableflags |= int(off.mjDSBL_LIMIT)
    model.opt.integrator = integrator or model.opt.integrator
    return call


def speeds(path):
    print(f"{'per step':44}{'Armwright':>12}{'MuJoCo':>13}")
    met, batch_target = True, 80 if native_lanes() == 8 else 40
    for steps in (750, 5000):
        loop = simulator(path, steps)
        taken = interleaved({"ours": loop.run, "theirs": replay(path, loop.run(), 1, 1)}, 101)
        ours, theirs = (1e9 * seconds / steps for seconds in taken.values())
        met &= ratio_line(f"one run of {steps} steps, with its series", ours, theirs, 10)
    steps, runs, copies = 750, 8192, 96
    loop, vary = simulator(path, steps), variations(runs)
    if loop.run_batch(vary).faulted.any():
        raise SystemExit("a run ended early, so the steps can't be counted")
    for threads in sorted({1, cores()}):
        ours, theirs = interleaved(
            {
                "ours": lambda threads=threads: loop.run_batch(vary, jobs=threads),
                "theirs": replay(path, loop.run(), copies, threads),
            }
        ).values()
        label = f"batch over gain and payload, {threads} thread(s)"
        met &= ratio_line(
            label, 1e9 * ours / runs / steps, 1e9 * theirs / copies / steps, batch_target
        )
    loop = simulator(path, steps, USUAL + COSTLY)
    contenders = {
        "ours": lambda: loop.run_batch(vary, jobs=1),
        "theirs": replay(path, loop.run(), copies, 1),
    }
    ours, theirs = interleaved(contenders).values()
    label = "batch with torque_residual and tool_error"
    ratio_line(label, 1e9 * ours / runs / steps, 1e9 * theirs / copies / steps, None)
    return met


def probe(path, steps):
    """What a new process pays for a batch. Prints JSON for the parent."""
    compiled = []
    handler = logging.Handler()
    handler.emit = compiled.append
    log = logging.getLogger("armwright.compiler")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    aw.load_arm(path)  # Imports are not compiling.
    start = time.perf_counter()
    loop = simulator(path, steps)
    loop.run_batch(variations(8))
    seconds = time.perf_counter() - start
    loop.run_batch(variations(4096))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )
    print(json.dumps({"seconds": seconds, "kernels": len(compiled), "megabytes": peak}))


def costs(path):
    with tempfile.TemporaryDirectory() as cache:
        cold, warm, long = (
            json.loads(
                subprocess.check_output(
                    [sys.executable, __file__, path, "--probe", str(steps)],
                    env=os.environ | {"ARMWRIGHT_CACHE": cache},
                )
            )
            for steps in (750, 750, 75_000)
        )
    for label, result in (("empty cache", cold), ("second process", warm)):
        print(
            f"{label}: {result['seconds']:.2f} s to the first result, "
            f"{result['kernels']} kernels compiled"
        )
    print(
        f"peak memory of 4096 runs: {warm['megabytes']:.0f} MB at 750 steps, "
        f"{long['megabytes']:.0f} MB at 75,000"
    )
    return (
        cold["seconds"] < 2 and warm["kernels"] == 0 and long["megabytes"] < warm["megabytes"] + 10
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("arm", help="an MJCF arm with motors and a keyframe named home")
    parser.add_argument("--probe", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.probe:
        probe(options.arm, options.probe)
    else:
        print(machine())
        sys.exit(0 if costs(options.arm) & speeds(options.arm) else 1)
