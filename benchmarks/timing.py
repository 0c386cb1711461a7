"""Side-by-side timing: the contenders take turns, so that they share the machine's moods."""

import platform
import statistics
import time
from pathlib import Path

from armwright.compiler.host import cores
from armwright.compiler.kernel import native_lanes


def interleaved(contenders, rounds=15, calls=1):
    """The median seconds of each callable in a dict, called `calls` times a turn."""
    times = {name: [] for name in contenders}
    for _ in range(rounds + 1):  # The first warms up.
        for name, call in contenders.items():
            start = time.perf_counter()
            for _ in range(calls):
                call()
            times[name].append((time.perf_counter() - start) / calls)
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}


def machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.machine()}, {cores()} cores, {native_lanes()} lanes"


def ratio_line(label, ours, theirs, target, unit="ns"):
    """Print one comparison, and say whether it meets its target, if it has one."""
    ratio = theirs / ours
    verdict = "" if target is None else f"target {target}: {'met' if ratio >= target else 'MISSED'}"
    print(f"{label:44}{ours:9.1f} {unit}{theirs:10.1f} {unit}{ratio:8.1f} x   {verdict}")
    return target is None or ratio >= target
