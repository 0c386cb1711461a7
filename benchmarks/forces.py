"""What contact costs in a batch, and that studies without forces cost what they did.

python benchmarks/forces.py [--before FOLDER]

FOLDER holds the `src` of an earlier version, as `git archive COMMIT src | tar -x -C FOLDER` gives.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import interleaved, machine

import armwright as aw
from armwright.verification import write_example
from armwright.verification.study import read_study

RUNS = 256
MOST_SLOWDOWN = 1.05  # The rest is the noise of timing two processes.
WITHOUT_FORCES = ("pick-and-place", "machine-tending", "worn-gears")


def pressing(folder):
    """Time the example's job on panels of other stiffness and height, in a batch and one by one."""
    study, _ = write_example("press-and-slide", folder)
    random = np.random.default_rng(0)
    vary = {
        "obstacles.panel.contact.stiffness": random.uniform(1e4, 5e4, RUNS),
        "obstacles.panel.xyz": random.uniform([0.5, 0, 0.178], [0.5, 0, 0.182], (RUNS, 3)),
    }
    hardest = {"obstacles.panel.contact.stiffness": 5e4}
    case = read_study(study, hardest).base
    simulator = case.simulator("rk4", ())
    on_mujoco = read_study(study, hardest | {"simulation.engine": "mujoco"}).base.simulator(
        "rk4", ()
    )
    batch = simulator.run_batch(vary, jobs=1)
    if batch.faulted.any() or not batch.compiled or batch.step != on_mujoco.run().step:
        raise SystemExit("the sides are not doing the same work")
    contenders = {
        "batch": lambda: simulator.run_batch(vary, jobs=1),
        "alone": simulator.run,
        "MuJoCo": on_mujoco.run,
    }
    times = interleaved(contenders, rounds=3)
    in_a_batch = times["batch"] / RUNS
    print(f"{'a run in a batch that varies the panel':48}{1e3 * in_a_batch:9.2f} ms")
    for name, label in (("alone", "that run alone"), ("MuJoCo", "that run on the MuJoCo engine")):
        print(f"{label:48}{1e3 * times[name]:9.2f} ms{times[name] / in_a_batch:9.1f} x")


def time_studies(folder):
    """Print the seconds that each example without forces takes, once it is compiled."""
    studies = [write_example(name, folder)[0] for name in WITHOUT_FORCES]
    times = interleaved({study: lambda study=study: aw.verify(study) for study in studies}, 3)
    print(*times.values())


def against(before, rounds=5):
    """The two versions take turns, each in a process of its own."""
    sources = {"now": Path(aw.__file__).parents[1], "before": Path(before, "src")}
    times = {name: [] for name in sources}
    for _ in range(rounds):
        for name, source in sources.items():
            command = [sys.executable, __file__, "--time-studies"]
            output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(source)})
            times[name].append([float(word) for word in output.split()])
    is_met = True
    for i, example in enumerate(WITHOUT_FORCES):
        now, earlier = (statistics.median(row[i] for row in times[name]) for name in sources)
        verdict = "met" if now <= MOST_SLOWDOWN * earlier else "MISSED"
        print(
            f"{example:28}{now:8.3f} s now{earlier:8.3f} s before{now / earlier:7.2f} x  {verdict}"
        )
        is_met &= verdict == "met"
    return is_met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--before", type=Path)
    parser.add_argument("--time-studies", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.time_studies:
            time_studies(scratch)
            sys.exit(0)
        print(machine())
        pressing(scratch)
    sys.exit(0 if arguments.before is None or against(arguments.before) else 1)
