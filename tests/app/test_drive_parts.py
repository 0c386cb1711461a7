"""The parts of the Drive page that need no browser."""

import json
import time
from types import SimpleNamespace

import numpy as np
import pytest
from support.teleop import FOUR_JOINTS, rover

from armwright.app.drive.file_check import check_file
from armwright.app.drive.gate_runs import GateRuns
from armwright.app.drive.limit_warnings import clearance_texts, range_warnings, warnings_in_order
from armwright.app.drive.recent_timing import RecentTiming
from armwright.app.drive.settings import DriveSettings
from armwright.app.provenance import provenance_of
from armwright.app.reports import Verdict, find_report, save_report
from armwright.app.workspace import Workspace
from armwright.files.input_record import InputFiles
from armwright.runtime import load_config
from armwright.runtime.signals import Timing

FILE = """\
version: 1
arm: four.yaml
limits: {velocity: 1, acceleration: 4, clearance: unchecked}
safety: {unpowered: brake}
"""


@pytest.fixture
def space(folder):
    (folder / "four.yaml").write_text(FOUR_JOINTS)
    (folder / "arm.yaml").write_text(FILE)
    return Workspace(folder)


@pytest.fixture
def record_a_pass(space):
    """Write a file's report without the wait for the gate."""

    def record(name):
        with InputFiles().recording() as inputs:
            load_config(space.path(name))
        provenance = provenance_of(space, name, inputs, time.time())
        judgement = Verdict(True, "All passed", ("a --> b",))
        save_report(space, "gate", name, b"<html></html>", judgement, provenance)
        return find_report(space, "gate", name)

    return record


def test_a_report_replaces_only_the_same_files_report(space, folder, record_a_pass):
    (folder / "arm.yml").write_text(FILE)
    (folder / "arm-gate.html").write_text("My notes")
    assert find_report(space, "gate", "arm.yaml") is None
    assert record_a_pass("arm.yaml").name == "arm-gate-2.html"
    assert find_report(space, "gate", "arm.yml") is None
    assert record_a_pass("arm.yml").name == "arm-gate-3.html"
    copy = (folder / "arm-gate-2.html").read_bytes()
    (folder / "arm-gate-1.html").write_bytes(copy)
    (folder / "arm.yaml").write_text(FILE + "# Changed.\n")
    again = record_a_pass("arm.yaml")
    assert (again.name, again.verdict.notices) == ("arm-gate-2.html", ("a --> b",))
    assert (folder / "arm-gate-1.html").read_bytes() == copy
    assert (folder / "arm-gate.html").read_text() == "My notes"


def test_a_studys_report_that_has_taken_a_gate_reports_name_is_kept(space, folder, record_a_pass):
    assert record_a_pass("arm.yaml").name == "arm-gate.html"
    of_a_study = "<html>The study arm-gate.yaml: PASS</html>"
    (folder / "arm-gate.html").write_text(of_a_study)
    assert find_report(space, "gate", "arm.yaml") is None
    assert record_a_pass("arm.yaml").name == "arm-gate-2.html"
    assert (folder / "arm-gate.html").read_text() == of_a_study


@pytest.mark.parametrize("name", ["arm.yaml", "four.yaml"])
def test_a_report_is_out_of_date_while_any_input_differs(space, folder, record_a_pass, name):
    found = record_a_pass("arm.yaml")
    text = (folder / name).read_text()
    assert found.change(space) == ""
    (folder / name).write_text(text + "\n")
    assert name in found.change(space)
    (folder / name).unlink()
    assert name in found.change(space)
    (folder / name).write_text(text)
    assert found.change(space) == ""


@pytest.mark.parametrize("is_repeat", [False, True])
def test_a_runs_error_gives_way_to_the_report_only_if_the_files_were_restored(
    space, folder, record_a_pass, is_repeat
):
    found = record_a_pass("arm.yaml")
    (folder / "four.yaml").write_text(FOUR_JOINTS + "wrong: 1\n")
    gates = GateRuns(space)
    gates.start("arm.yaml", is_repeat=is_repeat)
    while gates.job("arm.yaml").is_running:
        time.sleep(0.02)
    assert gates.has_error("arm.yaml", found, is_current=False)
    assert gates.has_error("arm.yaml", found, is_current=True) == is_repeat


@pytest.mark.parametrize(
    "section",
    ["driver: {type: mine.py:Mine}\n", "driver:  # Mine.\n\n  Type: mine.py:Mine\n  gain: 2\n"],
)
def test_the_check_runs_no_users_driver_and_still_finds_the_other_errors(space, folder, section):
    (folder / "mine.py").write_text(f"open({str(folder / 'ran')!r}, 'w').close()\n")
    (folder / "arm.yaml").write_text(FILE + section + "modes: {linear_speed: 1 kg}\n")
    findings = check_file(space, "arm.yaml")
    assert [line for line, _ in findings.problems] == [5 + section.count("\n")]
    assert "driver" in findings.note
    (folder / "arm.yaml").write_text("{version: 1, arm: rover, driver: {type: mine.py:Mine}}")
    assert not check_file(space, "arm.yaml").is_checked
    assert not (folder / "ran").exists()


def test_slowness_is_judged_by_the_recent_ticks():
    recent = RecentTiming(100)
    clock = {"time": 0.0, "ticks": 0, "late": 0}

    def run(seconds, period):
        for _ in range(round(seconds / period)):
            clock["time"] += period
            clock["ticks"] += 1
            clock["late"] += period > 0.015
            recent.add(clock["time"], Timing(ticks=clock["ticks"], late_ticks=clock["late"]))
        return recent.warning

    assert run(100, 0.01) == ""
    assert "50 of 100 Hz, and 100 %" in run(4, 0.02)
    run(100, 0.02)
    assert run(4, 0.01) == ""


def test_a_joint_is_warned_of_earlier_when_it_moves_toward_its_limit():
    config = rover()[0]
    q = config.arm.poses["home"].copy()
    qd = np.zeros(7)
    q[6] = 0  # A closed gripper is no cause for a warning.
    assert range_warnings(config, q, qd) == []
    qd[2] = -0.8
    assert range_warnings(config, q, qd) == ["elbow is 57.7° from its limit of -152.7°."]
    assert range_warnings(config, q, -qd) == []
    q[2] = config.limits.range[2, 1] + np.radians(1)
    assert range_warnings(config, q, qd) == ["elbow is 1.0° past its limit of 152.7°."]


def test_a_near_collision_is_warned_of_before_all_else():
    config = rover()[0]
    q = config.arm.poses["home"].copy()
    assert clearance_texts(config, q)[1] == ""
    q[2] = np.radians(-143)
    q[4] = np.radians(-112.6)
    near_collision = clearance_texts(config, q)[1]
    assert near_collision.startswith("upper_arm is 10 mm from ")
    status = SimpleNamespace(q=q, qd=np.zeros(7), limits=("acceleration: elbow", "range: elbow"))
    assert warnings_in_order(config, status, near_collision, is_slow=True)[:4] == [
        near_collision,
        "Limited by range: elbow.",
        "This computer is too slow.",
        "elbow is 9.7° from its limit of -152.7°.",
    ]


def test_the_settings_outlast_the_app_and_bad_ones_are_dropped(folder):
    settings = DriveSettings(Workspace(folder))
    settings.mode = "end_effector"
    settings.speed = 0.05
    settings.save()
    kept = DriveSettings(Workspace(folder))
    assert (kept.mode, kept.frame, kept.speed) == ("end_effector", "base", 0.05)
    memory = {"version": 1, "opened": {}, "drive": {"mode": [], "frame": "up", "speed": 7}}
    (folder / ".armwright.json").write_text(json.dumps(memory))
    usual = DriveSettings(Workspace(folder))
    assert (usual.mode, usual.frame, usual.speed) == ("joint", "base", 0.5)
