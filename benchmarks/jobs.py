"""What obstacles add to a job's campaign, and what more steps add to its compile time.

python benchmarks/jobs.py [--samples 4096]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import trimesh
from timing import interleaved, machine

import armwright as aw
from armwright.verification.study import read_study

MOST_RATIO = 2.0
MOST_GROWTH = 1.25  # Of the compile time. The rest is the noise of timing a fresh process.
IDEAL_ARM = "{version: 1, from: rover, lock: [gripper]}"
CELL = """\
version: 1
arm: ideal.yaml
job:
  from: home
  parts:
    blank: {mass: 1 kg, com: [40 mm, 0, 0], collision: [{type: cylinder, to: [80 mm, 0, 0], radius: 20 mm}]}
  steps:
    - {to: {xyz: [0.6, -0.2, 0.3], rpy: [0, 90 deg, 0]}, duration: fastest}
    - {by: {xyz: [0, 0, -0.12]}, profile: line, speed: 0.25 m/s}
    - {grasp: blank, settle: 0.2 s}
    - {by: {xyz: [0, 0, 0.12]}, profile: line, speed: 0.25 m/s}
    - {to: {xyz: [0.6, 0.2, 0.3], rpy: [0, 90 deg, 0]}, duration: fastest, settle: 0.2 s}
    - {release: blank, settle: 0.2 s}
obstacles:
  - {name: ground, type: plane}
  - {name: table, type: box, size: [0.6, 1.4, 0.05], xyz: [0.6, 0, 0.05]}
  - {name: fence, type: box, size: [0.3, 0.01, 0.12], xyz: [0.6, 0, 0.135]}
  - {name: wall, type: box, size: [0.02, 1.4, 1], xyz: [0.95, 0, 0.5]}
  - {name: roof, type: box, size: [1.2, 1.4, 0.02], xyz: [0.4, 0, 1.05]}
  - {name: chuck, type: cylinder, from: [0.6, 0.2, 0.075], to: [0.6, 0.2, 0.19], radius: 60 mm}
  - {name: post, type: cylinder, from: [0.35, 0.3, 0], to: [0.35, 0.3, 0.9], radius: 30 mm}
  - {name: rail, type: capsule, from: [0.3, -0.4, 0.3], to: [0.9, -0.4, 0.3], radius: 20 mm}
  - {name: lamp, type: sphere, xyz: [0.8, 0.1, 0.5], radius: 50 mm}
  - {name: crate, type: box, size: [0.1, 0.1, 0.1], xyz: [0.75, -0.2, 0.125], rpy: [0, 0, 30 deg]}
controller: {type: feedforward-pid, omega: 20 rad/s, inertia: full, payload: known}
requirements: {tool_final_error: 2 mm, obstacle_clearance: 10 mm}
vary:
  job.parts.blank.mass: {from: 0.2 kg, to: 2 kg}
  plant.mass_scale: {from: 0.95, to: 1.05}
"""  # noqa: E501
WITHOUT_OBSTACLES = {"obstacles": None, "requirements.obstacle_clearance": None}


def compare(label, with_obstacles, without, rounds, has_target=True):
    times = interleaved({"with": with_obstacles, "without": without}, rounds)
    ratio = times["with"] / times["without"]
    verdict = "met" if ratio <= MOST_RATIO else "MISSED"
    target = f"   target {MOST_RATIO:g}: {verdict}" if has_target else ""
    print(f"{label:48}{times['with']:8.2f} s{times['without']:8.2f} s{ratio:7.2f} x{target}")
    return ratio <= MOST_RATIO


def campaign(study, changes):
    def call():
        if not aw.verify(study, changes).campaign.passed:
            raise SystemExit("the campaign fails, so its runs are not the same work")

    return call


def batch(study, changes, runs):
    case = read_study(study, changes).base
    simulator = case.simulator(case.integrator, ())
    masses = np.linspace(0.2, 2.0, runs)
    return lambda: simulator.run_batch({"job.parts.blank.mass": masses}, jobs=1)


def larger_scenes(folder):
    """Return the changes that make the chuck a fine mesh, and those that add 190 small boxes."""
    chuck = trimesh.creation.cylinder(radius=0.06, height=0.115, sections=1500)
    chuck.export(Path(folder, "chuck.stl"))
    meshed = {"type": "mesh", "file": "chuck.stl", "xyz": [0.6, 0.2, 0.1325]}
    boxes = {}
    for i in range(190):
        xyz = [0.42 + 0.04 * (i % 10), -0.54 + 0.06 * (i // 10), 0.075]
        boxes[f"obstacles.box_{i}"] = {"type": "box", "size": [0.02, 0.02, 0.01], "xyz": xyz}
    return {
        f"the chuck as {len(chuck.faces):,} triangles": {
            "obstacles.chuck": None,
            "obstacles.meshed_chuck": meshed,
        },
        "200 obstacles": boxes,
    }


def job_of(count):
    """Return a job whose steps go to different poses, and grasp and release different parts."""
    arm = aw.load_arm("rover")
    home = arm.poses["home"]
    steps = []
    parts = {}
    for i in range(count // 2):
        target = home + np.array([0.1 + i / 1000, 0, 0.05, 0, 0, 0, 0])
        parts[f"part {i}"] = aw.Part(0.2 + i / 200)
        steps.append(aw.Step(aw.Move(home, target, 0.7, 0.1), grasp=f"part {i}"))
        steps.append(aw.Step(aw.Move(target, home, 0.7, 0.1, "s-curve"), release=f"part {i}"))
    return arm, aw.Job(home, steps, parts=parts).planned(arm)


def compile_and_run(count):
    """Print the seconds of a first run, less those of a second, and then those of the second."""
    arm, job = job_of(count)
    controller = aw.Controller(aw.ComputedTorque, {"omega": 20.0}, payload="known")
    ground = [{"name": "ground", "type": "plane"}]
    simulator = aw.Simulator(arm, job, controller, obstacles=ground)
    times = []
    for _ in range(2):
        start = time.perf_counter()
        run = simulator.run()
        times.append(time.perf_counter() - start)
    if run.fault or len(run.steps) != count:
        raise SystemExit(f"the job of {count} steps did not run: {run.fault}")
    print(times[0] - times[1], times[1])


def compile_times(counts, rounds):
    """Each round has a new process with an empty cache."""
    times = {count: [] for count in counts}
    for _ in range(rounds):
        for count in counts:
            with tempfile.TemporaryDirectory() as cache:
                command = [sys.executable, __file__, "--steps", str(count)]
                environment = os.environ | {"ARMWRIGHT_CACHE": cache}
                output = subprocess.check_output(command, env=environment, text=True)
            times[count].append([float(word) for word in output.split()])
    medians = {count: np.median(found, axis=0) for count, found in times.items()}
    for count, (compiling, running) in medians.items():
        print(f"{count:4} steps: {compiling:.2f} s to compile, and {running:.2f} s to run")
    growth = medians[counts[-1]][0] / medians[counts[0]][0]
    print(f"the compile time grows {growth:.2f} times")
    return growth <= MOST_GROWTH


def main(samples):
    print(machine())
    print(f"{'':48}{'obstacles':>10}{'none':>10}")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ideal.yaml").write_text(IDEAL_ARM)
        study = Path(folder, "cell.yaml")
        study.write_text(CELL)
        changes = {"samples": samples}
        met = compare(
            f"a campaign of {samples:,} samples",
            campaign(study, changes),
            campaign(study, changes | WITHOUT_OBSTACLES),
            rounds=3,
        )
        runs = 512
        met &= compare(
            f"a batch of {runs} runs alone, on one thread",
            batch(study, {}, runs),
            batch(study, WITHOUT_OBSTACLES, runs),
            rounds=9,
        )
        for label, scene in larger_scenes(folder).items():
            sides = batch(study, scene, runs), batch(study, WITHOUT_OBSTACLES, runs)
            compare(f"that batch with {label}", *sides, rounds=5, has_target=False)
    return compile_times((2, 20, 200), rounds=3) and met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=4096)
    parser.add_argument("--steps", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.steps:
        compile_and_run(arguments.steps)
    else:
        sys.exit(0 if main(arguments.samples) else 1)
