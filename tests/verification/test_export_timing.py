"""The exported C, driven by the manual's own code, and with uneven tables."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support.references import close
from support.studies import STUDY, edited

import armwright as aw

MANUAL = (Path(__file__).parents[2] / "docs/export.md").read_text("utf-8")
FIRMWARE = re.search(r"```c\n(.*?)```", MANUAL, re.DOTALL)[1]
SUMMING = edited(
    FIRMWARE, "measured.t = ticks / ARM_RATE;", "", "ticks++;", "measured.t += ARM_PERIOD;"
)
BOARD = """\
#include <stdio.h>
#include <stdlib.h>
static double row[4];
void read_encoders(double *q) { q[0] = row[0]; q[1] = row[1]; }
void read_last_torques(double *torque) { torque[0] = row[2]; torque[1] = row[3]; }
void apply_torques(const double *torque) { fwrite(torque, 8, 2, stdout); }
void stop_the_arm(void) { exit(1); }
void start(void), tick(void);
int main(void) {
    for (int k = 0; fread(row, 8, 4, stdin); k++) {
        if (k == 0) start();
        tick();
    }
}
"""
DESIGN = {"controller.type": "computed-torque", "loop.velocity_filter": 0.5, "loop.delay": 0}
CYCLED = {"move.profile": "trapezoid", "move.duration": 0.9, "move.cycles": 3}


def assert_gives_the_run(write, firmware, changes):
    study = write("study.yaml", STUDY)
    _, source = aw.export_c(study, study.parent, DESIGN | changes, name="arm")
    gcc = shutil.which("gcc") or pytest.skip("needs gcc on the path")
    board = study.parent / "board"
    sources = [source, write("board.c", BOARD + firmware)]
    subprocess.run([gcc, "-std=c99", "-O2", *sources, "-o", board, "-lm"], check=True)
    run = aw.verify(study, DESIGN | changes).cases[0].run
    rows = np.hstack([run.measured, np.roll(run.torque, 1, axis=0)])[:-1]
    output = subprocess.run([board], input=rows.tobytes(), capture_output=True, check=True).stdout
    close(np.frombuffer(output).reshape(-1, 2), run.torque[:-1], 1e-9)


@pytest.mark.parametrize("firmware", [FIRMWARE, SUMMING], ids=["counting", "summing"])
def test_the_manuals_firmware_gives_the_torques_of_a_cycled_trapezoid(write, firmware):
    assert_gives_the_run(write, firmware, CYCLED)


def test_a_path_with_uneven_times(write):
    t = np.linspace(0, 1, 40) ** 3 * 2
    rows = np.column_stack([t, aw.Move([0, 0.5], [1.2, 1.8], 2).at(t).q])
    write("path.csv", "\n".join(["t,q1,q2", *(",".join(map(str, row)) for row in rows)]))
    assert_gives_the_run(write, FIRMWARE, {"move.file": "path.csv"})
