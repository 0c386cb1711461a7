"""A crash is never taken for a verdict, and `--json` prints only JSON."""

import json
import subprocess
import sys

import pytest
from support.studies import STUDY, edited, run

COMMANDS = {
    "armwright.verification.verifier.read_study": ["verify", "s.yaml"],
    "armwright.verification.study.read_study": ["tune", "s.yaml", "--out", "t.yaml"],
    "armwright.mechanics.summary.summary": ["inspect", "two-link"],
    "armwright.mechanics.arm.read_description": ["identify", "rover", "a.csv", "--out", "t.yaml"],
    "armwright.runtime.load_config": ["gate"],
    "armwright.lab.grader.read_program": ["paint", "a.mc"],
}


@pytest.fixture
def crash(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ARMWRIGHT_TRACEBACK", raising=False)

    def crash(target, error):
        def fail(*arguments):
            print("noise")
            raise error

        monkeypatch.setattr(target, fail)

    return crash


@pytest.mark.parametrize("target", COMMANDS)
@pytest.mark.parametrize(
    ("error", "cause"),
    [(MemoryError(), "not enough memory"), (KeyError(7), "KeyError (7)"), (SystemExit(1), "Exit")],
)
def test_a_crash_has_its_own_status_and_a_short_message(crash, target, error, cause):
    crash(target, error)
    result = run(*COMMANDS[target], "--json")
    assert result.exit_code == 3
    assert cause in json.loads(result.stdout)["error"]["problem"]
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


def test_a_crash_while_printing_gives_its_traceback_on_request(crash, monkeypatch):
    crash("armwright.cli.arm_output.print_summary", ZeroDivisionError())
    result = run("inspect", "two-link")
    assert (result.exit_code, "ARMWRIGHT_TRACEBACK=1" in result.stderr) == (3, True)
    monkeypatch.setenv("ARMWRIGHT_TRACEBACK", "1")
    result = run("inspect", "two-link")
    assert (result.exit_code, "in fail" in result.stderr) == (3, True)


def test_a_closed_pipe_is_no_verdict(crash):
    crash("armwright.cli.arm_output.print_summary", BrokenPipeError(32, "Broken pipe"))
    assert run("inspect", "two-link").exit_code == 141


def test_what_goes_around_sys_stdout_does_not_spoil_the_json(write):
    write("law.py", "import os, sys\nos.write(1, b'low')\nsys.__stdout__.write('high')")
    study = write("s.yaml", edited(STUDY, "feedforward-pid\n  omega: 30 rad/s", "law.py:Law"))
    command = [sys.executable, "-m", "armwright", "verify", study, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, json.loads(done.stdout)["passed"]) == (2, False)
    assert "low" in done.stderr
    assert "high" in done.stderr


def test_a_driver_imports_its_helpers_late_and_its_crash_is_no_verdict(write):
    driver = """class Driver:
    def __init__(self, config):
        from lib import wiring
        raise OSError(wiring.PORT)
    connect = read = enable = write = close = print
"""
    write("driver.py", driver)
    write("lib/wiring.py", "PORT = 'port seven'")
    text = "version: 1\narm: two-link\njoystick: none\ndriver: {type: 'driver.py:Driver'}\n"
    limits = "limits: {velocity: 1, acceleration: 5, clearance: unchecked}\n"
    text += "safety: {unpowered: brake}\n"
    command = [sys.executable, "-m", "armwright", "teleop", write("arm.yaml", text + limits)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=100)
    assert done.returncode == 3
    assert "driver.py:4: " in done.stderr
    assert "port seven" in done.stderr
    assert "Traceback" not in done.stderr
