"""Drive the simulated rover arm on the real clock, with a recording, and watch memory and trips.

A script streams twists and jogs that wander into the limits and out again. Needs Linux.
"""

import argparse
import os
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from armwright.runtime import Jog, Teleop, Twist


def megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def command(t, limits):
    waves = np.sin(t * np.array([0.9, 0.7, 0.5, 1.1, 1.3, 0.8, 0.6]) / 2)
    if t % 60 < 20:
        return Jog(waves * limits.velocity)
    return Twist(0.2 * waves[:3], 0.5 * waves[3:6], "tool" if t % 120 < 60 else "base")


def soak(teleop, minutes):
    client, start = teleop.client(), teleop.status.time
    counts, histogram, marks = Counter(), np.zeros(10_001, int), []
    for status in teleop.statuses():
        t = status.time - start
        client.send(command(t, teleop.config.limits) if t > 0.1 else Jog())
        counts.update([event.kind for event in status.events] + [status.state])
        counts.update({limit.partition(":")[0] for limit in status.limits})
        histogram[min(int(status.timing.busy * 1e6), 10_000)] += 1
        if t >= 60 * minutes * (len(marks) + 1) / 12:
            marks.append((megabytes(teleop.pid), megabytes(os.getpid())))
            print(
                "{:5.1f} min: loop {:.1f} MB, script {:.1f} MB".format(t / 60, *marks[-1]),
                flush=True,
            )
        if len(marks) == 12:
            break
    median, most = np.searchsorted(histogram.cumsum() / histogram.sum(), [0.5, 0.99]) / 1000
    print(f"{status.timing}\nbusy: median {median} ms, 99th percentile {most} ms\n{dict(counts)}")
    return sum(counts[kind] for kind in ("watchdog", "fault", "estop", "rejected", "ignored"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    with tempfile.TemporaryDirectory() as folder:
        with Teleop(record=Path(folder, "soak.mcap")) as teleop:
            trips = soak(teleop, parser.parse_args().minutes)
        print(
            f"recorded {Path(folder, 'soak.mcap').stat().st_size / 1e6:.0f} MB; {trips} false trips"
        )
    raise SystemExit(bool(trips))
