import ctypes
import json
import subprocess

import numpy as np
import pytest
from support.c_compilers import STRICT, pointer, shared_library, tool
from support.references import close

import armwright as aw

JOB = """
version: 1
arm: two-link
job:
  from: [0 deg, 30 deg]
  cycles: 2
  parts:
    lid: {mass: 0.1 kg}
    box: {mass: 0.4 kg, com: [20 mm, 10 mm, 0]}
  steps:
    - {grasp: [lid, box], settle: 0.1 s}
    - {name: carry, to: [20 deg, 60 deg], duration: 0.5003 s, settle: 0.1 s, profile: trapezoid}
    - {release: box}
    - {name: back, to: [0 deg, 30 deg], via: [[15 deg, 40 deg]], duration: 0.7 s}
    - {release: lid}
controller: {type: feedforward-pid, omega: 25 rad/s}
loop: {rate: 1 kHz, delay: 1 ms, velocity_filter: 0.5}
plant: {payload: 0.05 kg}
"""
ONE_STEP = """
version: 1
arm: two-link
job: {from: [0, 0.5], steps: [{to: [0.1, 0.5], duration: 1 s}]}
controller: {type: feedforward-pid, omega: 25 rad/s}
"""
DESIGNS = {
    "known": {"controller.payload": "known", "controller.observer.bandwidth": "20 rad/s"},
    "identify": {"controller.payload": "identify"},
    "never told": {"controller.payload": "0.2 kg"},
    "tv-lqr": {
        "controller.type": "tv-lqr",
        "controller.Q": [1e4, 1e3, 1, 0.1],
        "controller.R": 0.01,
        "controller.payload": "known",
    },
}
FIRMWARE = r"""
#include <stdio.h>
#include "law.h"

int main(void) {
    long done = 0;
    for (int tick = 0; tick < 3000; tick++) {
        while (done < law_steps_begun(tick / LAW_RATE)) {
            const law_step_info *step = &law_steps[done++ % LAW_STEPS];
            printf("%d|%s|%g", tick, step->name, step->start);
            for (int i = 0; i < step->release_count; i++) {
                printf("|-%s", law_part_names[step->release[i]]);
            }
            for (int i = 0; i < step->grasp_count; i++) {
                printf("|+%s", law_part_names[step->grasp[i]]);
            }
            printf("\n");
        }
    }
    return done != LAW_STEPS * LAW_CYCLES || LAW_CYCLE_TIME != 1.4003;
}
"""


def exported(path, changes, folder):
    _, source = aw.export_c(path, folder, changes, name="law")
    return shared_library(source)


def demand(law, state, t, q, last_torque):
    reference = np.empty(6)
    command = np.empty(4)
    measured = np.hstack([t, q, np.nan, np.nan, last_torque, 0.05])
    law.law_move(ctypes.c_double(t), pointer(reference))
    assert law.law_step(*map(pointer, (state, measured, reference, command))) == 0
    return command[:2]


@pytest.mark.parametrize("design", DESIGNS)
def test_fed_a_jobs_measurements_it_gives_that_jobs_torques(write, tmp_path, design):
    path = write("job.yaml", JOB)
    law = exported(path, DESIGNS[design], tmp_path / "c")
    case = aw.verify(path, DESIGNS[design]).cases[0]
    run = case.run
    assert not run.has_stopped
    held = case._case.setup.model().gravity_torque(run.q[0])
    last_torques = np.vstack([held, run.torque[:-1]])
    state = np.full(200, np.nan)
    law.law_init(pointer(state), pointer(run.q[0].copy()))
    ticks = zip(run.t[:-1], run.measured, last_torques, strict=False)
    close([demand(law, state, *tick) for tick in ticks], run.demand[:-1], 1e-9)


def test_after_a_release_that_ends_the_job_the_law_holds_an_empty_arm(write, tmp_path):
    changes = {"controller.type": "computed-torque", "controller.payload": "known"}
    law = exported(write("job.yaml", JOB), changes, tmp_path / "c")
    home = np.radians([0.0, 30.0])
    state = np.empty(200)
    law.law_init(pointer(state), pointer(home))
    empty = aw.load_arm("two-link").with_payload(0.05)
    close(demand(law, state, 5.0, home, np.zeros(2)), empty.gravity_torque(home), 1e-9)


def test_firmware_meets_every_step_on_its_tick_with_its_name_as_written(write, tmp_path):
    name = 'é "*/" ??/ \\ %s'
    aw.export_c(write("job.yaml", JOB.replace("carry", json.dumps(name))), tmp_path, name="law")
    sources = [write("main.c", FIRMWARE), tmp_path / "law.c"]
    subprocess.run([tool("gcc"), *STRICT, *sources, "-o", tmp_path / "main", "-lm"], check=True)
    assert subprocess.check_output(tmp_path / "main", encoding="utf-8").splitlines() == [
        "0|step 1|0|+lid|+box",
        f"100|{name}|0.1",
        "701|step 3|0.7003|-box",
        "701|back|0.7003",
        "1401|step 5|1.4003|-lid",
        "1401|step 1|0|+lid|+box",
        f"1501|{name}|0.1",
        "2101|step 3|0.7003|-box",
        "2101|back|0.7003",
        "2801|step 5|1.4003|-lid",
    ]


@pytest.mark.parametrize("text", [JOB, ONE_STEP], ids=["with parts", "one step"])
def test_a_job_builds_for_a_cortex_m_and_keeps_no_global_state(write, tmp_path, text):
    _, source = aw.export_c(write("job.yaml", text), tmp_path / "c", DESIGNS["identify"])
    target = ["-mcpu=cortex-m4", "-mthumb"]
    built = tmp_path / "law.o"
    subprocess.run(
        [tool("arm-none-eabi-gcc"), *STRICT, *target, "-c", source, "-o", built], check=True
    )
    sizes = subprocess.check_output([tool("arm-none-eabi-size"), built], text=True)
    flash, data, zeroed = map(int, sizes.splitlines()[1].split()[:3])
    assert flash < 64_000
    assert data == zeroed == 0
