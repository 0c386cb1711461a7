"""A campaign from study file to verdict, beside MuJoCo's native rollout of the same arm.

python benchmarks/campaign.py [--runs 1000000]
"""

import argparse
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

import mujoco
from closed_loop import replay
from timing import interleaved, machine, ratio_line

import armwright as aw
from armwright.compiler.host import cores
from armwright.compiler.kernel import native_lanes

STEPS, COPIES = 750, 512
STUDY = """\
version: 1
arm: seven-axis
move: {from: home, by: 0.3 rad, profile: step, settle: 1.5 s}
controller: {type: pd, omega: 18 rad/s}
loop: {rate: 500 Hz}
simulation: {integrator: semi-implicit, step: 2 ms}
vary:
  plant.payload: {from: 0, to: 0.5 kg}
  controller.omega: {from: 14, to: 24}
requirements: {overshoot: 5 %, settling_time: 0.6 s, final_error: 20 mrad}
"""


def campaign(study, runs, jobs, integrator="semi-implicit"):
    def call():
        changes = {"samples": runs, "simulation.integrator": integrator}
        found = aw.verify(study, changes, jobs=jobs).campaign
        if {"stability", "range"} & found.failures.keys():
            raise SystemExit("a run ended early, so the steps can't be counted")

    return call


def beside_mujoco(study, model, runs, integrator, target):
    """Only the samples count as work; reading, corners, search and replays are on the bill."""
    run = aw.verify(study, {"vary": None}).cases[0].run
    method = mujoco.mjtIntegrator.mjINT_RK4 if integrator == "rk4" else None
    ours, theirs = (
        campaign(study, runs, cores(), integrator),
        replay(model, run, COPIES, cores(), method),
    )
    campaign(study, 1000, cores(), integrator)()
    rounds = [(seconds(ours) / runs, seconds(theirs) / COPIES) for _ in range(3)]
    ours, theirs = (1e9 * statistics.median(times) / STEPS for times in zip(*rounds, strict=True))
    return ratio_line(f"{runs:,} runs, {integrator}, {cores()} threads", ours, theirs, target)


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def scaling(study, runs):
    contenders = {
        "one": campaign(study, runs // 4, 1),
        "two": campaign(study, runs // 4, 2),
    }
    one, two = interleaved(contenders, 5).values()
    print(f"two threads against one, {runs // 4:,} runs: {one / two:.2f} times (target 1.5)")
    few, many = interleaved(
        {n: campaign(study, n, cores()) for n in (runs // 10, runs)}, 1
    ).values()
    print(
        f"{runs // 10:,} runs take {few:.2f} s, and ten times as many {many / few:.1f} times that"
    )
    return one / two >= 1.5 and many / few <= 11


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1_000_000)
    runs = parser.parse_args().runs
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        study, model = Path(folder, "study.yaml"), str(Path(folder, "arm.xml"))
        study.write_text(STUDY)
        aw.load_arm("seven-axis").save(model)
        print(f"{'per step':44}{'Armwright':>12}{'MuJoCo':>13}")
        met = beside_mujoco(study, model, runs, "semi-implicit", 80 if native_lanes() == 8 else 40)
        beside_mujoco(study, model, runs // 4, "rk4", None)
        met &= scaling(study, runs)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2 ** (
        20 if sys.platform == "darwin" else 10
    )
    print(f"peak memory, MuJoCo's included: {peak:.0f} MB (target 1,024)")
    sys.exit(0 if met and peak < 1024 else 1)
