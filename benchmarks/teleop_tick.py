"""The time that a tick of end-effector control takes, paced at 100 Hz, as a share of the period.

The rover arm follows a wandering twist, with collision checking, into its limits and out again.
The last three runs have the obstacles of the `teleop` example.
Pacing matters: between ticks the processor's caches go cold.
"""

import argparse
import gc
import time
from collections import Counter

import numpy as np

from armwright.examples.catalog import example_files
from armwright.runtime import Bench, Jog, PoseGoal, Supervisor, Twist, load_config
from armwright.runtime.live.pace import Pace


class Timed(Supervisor):
    def step(self, *arguments):
        start = time.perf_counter()
        result = super().step(*arguments)
        self.taken = time.perf_counter() - start
        return result


def twist(t):
    waves = -np.sin(t * np.array([0.9, 0.7, 0.5, 1.1, 1.3, 0.8]))
    return Twist(0.2 * waves[:3], 0.5 * waves[3:], gripper=0.02 * waves[0])


def moving_goal(start):
    return lambda t: PoseGoal(
        start[:3, 3] + 0.15 * np.sin(t * np.array([-0.9, 0.7, 0.5])), wxyz(start)
    )


def wxyz(pose):
    from scipy.spatial.transform import Rotation

    return Rotation.from_matrix(pose[:3, :3]).as_quat(scalar_first=True)


def measure(name, config, commands):
    supervisor = Timed(config)
    bench, pace, times, limits = (
        Bench(config, supervisor=supervisor),
        Pace(config.period),
        [],
        Counter(),
    )
    gc.collect()
    gc.freeze()
    for command in commands:
        pace.wait()
        start = time.perf_counter()
        status = bench.tick(command)
        times.append((supervisor.taken, time.perf_counter() - start))
        limits.update({limit.partition(":")[0] for limit in status.limits} | {status.state})
    print(f"{name}: {dict(limits)}")
    for part, column in zip(
        ("supervisor", "with the sim driver"), np.transpose(times), strict=True
    ):
        shares = 100 * np.percentile(column, [50, 99, 100]) / config.period
        print(
            "  {:20} median {:.1f} %, 99th percentile {:.1f} %, worst {:.1f} %".format(
                part, *shares
            )
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    config = load_config()
    t = np.arange(0, parser.parse_args().seconds, config.period)
    measure("twist", config, [twist(x) for x in t])
    folded = load_config(None, {"driver.start": [0, 0.6, -1.9, 0, -1.3, 0, 0.02]})
    inward = [Twist([-0.2 if x % 2 < 1.3 else 0.2, 0, 0]) if x else Twist() for x in t]
    measure("into its own base, again and again", folded, inward)
    goal = moving_goal(config.arm.pose(config.arm.poses["home"]))
    measure("a new pose on every tick", config, [goal(x) for x in t])
    example = example_files("teleop")[0]
    measure("twist, among three obstacles", load_config(example), [twist(x) for x in t])
    low = load_config(example, {"driver.start": "ground"})
    down = [Twist([0, 0, -0.2 if x % 2 < 1.3 else 0.2]) if x else Twist() for x in t]
    measure("into the ground, again and again", low, down)
    skimming = [Jog({"base_yaw": 1 if x % 4 < 2 else -1}) if x else Jog() for x in t]
    grazing = load_config(example, {"driver.start": [0, 0.396, -1.047, 0, -1.047, 0, 0.035]})
    measure("at full speed, just above the ground", grazing, skimming)
