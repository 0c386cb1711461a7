"""What drives cost: a six-joint arm with cascades and flexible gears, beside the ideal arm.

    python benchmarks/drives.py

Both have the links of the example `industrial-cascade`, and take the same steps by the same
integrator, with the same metrics. The ideal arm has a PD law, which costs the least.
"""

import tempfile
from pathlib import Path

import numpy as np
from timing import interleaved, machine

import armwright as aw
from armwright.verification import write_example

TARGET = 3.0
RUNS = 64
METRICS = ["tracking_error", "final_error", "overshoot", "peak_torque", "rms_torque"]
WITHOUT_PLAY_OR_LOSSES = "gear: {efficiency: 100 %, backlash: 0}"


def arms(folder):
    """The ideal arm, the one with cascades and springs, and that with backlash and losses too."""
    write_example("industrial-cascade", folder)
    whole = aw.load_arm(folder / "cell-arm.yaml")
    friction = whole.friction_torque(np.ones(6)) - whole.damping
    ideal_rows = []
    spring_rows = []
    for j, name in enumerate(whole.joint_names):
        ideal_rows.append(
            f"{{name: {name}, armature: {whole.armature[j]}, damping: {whole.damping[j]}, "
            f"friction: {friction[j]}, max_torque: {whole.max_torque[j]}}}"
        )
        spring_rows.append(f"{{name: {name}, {WITHOUT_PLAY_OR_LOSSES}}}")

    def amended(original, rows):
        path = folder / "amended.yaml"
        path.write_text(f"version: 1\nfrom: {original}\njoints: [{', '.join(rows)}]\n")
        return aw.load_arm(path)

    return amended("cell-links.yaml", ideal_rows), amended("cell-arm.yaml", spring_rows), whole


def compare(label, ideal, driven, target):
    move = aw.Move(ideal.poses["pick"], ideal.poses["place"], duration=1.2, settle=0.3)
    with_drives = aw.Simulator(driven, move, aw.Controller(aw.Setpoint), metrics=METRICS)
    run = with_drives.run()
    law = aw.Controller(aw.PD, {"omega": 20.0, "compensate": "gravity"})
    options = {"integrator": run.integrator, "step": run.step, "metrics": METRICS}
    without = aw.Simulator(ideal, move, law, **options)
    assert run.fault is None and without.run().fault is None
    payloads = {"plant.payload": np.linspace(0, 3, RUNS)}
    times = interleaved(
        {
            "ideal, one run": without.run,
            "drives, one run": with_drives.run,
            "ideal, batch": lambda: without.run_batch(payloads, jobs=1),
            "drives, batch": lambda: with_drives.run_batch(payloads, jobs=1),
        },
        rounds=7,
    )
    print(f"{label}: {run.integrator} at {1e6 * run.step:.0f} µs")
    ratios = []
    for work, runs in (("one run", 1), ("batch", RUNS)):
        steps = runs * run.t[-1] / run.step
        ours, theirs = (1e9 * times[f"{arm}, {work}"] / steps for arm in ("drives", "ideal"))
        ratios.append(ours / theirs)
        verdict = "met" if ratios[-1] <= target else "MISSED"
        print(
            f"  {work:10}{ours:8.0f} ns a step, ideal {theirs:6.0f} ns{ratios[-1]:7.2f} x   "
            f"target at most {target:g}: {verdict}"
        )
    return max(ratios) <= target


def main():
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        ideal, with_springs, whole = arms(Path(folder))
    are_met = [
        compare("cascades, motors and flexible gears", ideal, with_springs, TARGET),
        compare("the same with backlash and losses", ideal, whole, TARGET),
    ]
    return 0 if all(are_met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
