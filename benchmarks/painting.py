"""The even red coat against real time: parsing, the program's process, painting and scores."""

import statistics
import time

from armwright import lab
from armwright.examples.catalog import example_files

for program in example_files("lab-solutions"):
    if program.name.startswith("4-"):
        times = []
        for _ in range(5):
            start = time.perf_counter()
            painting = lab.paint(program)
            coat = painting.to_dict()["coat"]
            times.append(time.perf_counter() - start)
        taken, simulated = statistics.median(times), painting.t[-1]
        print(
            f"{program.name}: {painting.ticks} ticks, {simulated:.0f} s in {taken:.2f} s, "
            f"{simulated / taken:.0f} times real time; mean coat {coat['mean']:.1f}"
        )
