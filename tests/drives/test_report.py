"""What the report and the verdict say of an arm with motors, gears and drives."""

import json
import math
import re

import numpy as np
import pytest
from support.drives import CASCADE, GEARED, WEIGHT, pendulum

import armwright as aw
from armwright.verification.report import page
from armwright.verification.report.drives_section import drives_section
from armwright.verification.report.plots import response_figures
from armwright.verification.report.speed_torque import speed_torque_figures

CURVE = "speed_torque: [[0, 0.4 Nm], [1000 rpm, 0.4 Nm], [3000 rpm, 0.1 Nm]]"
DRIVEN = f"{GEARED}, motor: {{{CURVE}, rated_torque: 0.05 Nm}}, drive: {{{CASCADE}}}"
STUDY = """\
version: 1
arm: pendulum.yaml
move: {from: [0], to: [1], duration: 1 s, settle: 2 s}
controller: {type: setpoint}
requirements: {tracking_error: 1 rad}
"""


@pytest.fixture
def verify(write):
    def verify(keys, changes=None):
        pendulum(write, keys)
        return aw.verify(write("study.yaml", STUDY), changes)

    return verify


@pytest.fixture
def text_of(monkeypatch):
    """Gives the words of a report, for which it simulates no remedies."""
    monkeypatch.setattr(page, "advise", lambda result: [])
    return lambda result: re.sub(r"(?s)<script.*?</script>", "", page.render(result))


def traces(result):
    """Return the traces of the one motor's panel, by the first word of their names."""
    ((_, panel),) = speed_torque_figures(result)[0].panels
    json.dumps(panel, allow_nan=False)
    found = {}
    for trace in panel["data"]:
        found.setdefault(re.match(r"\w+", trace["name"])[0], []).append(trace)
    return found


@pytest.mark.slow
def test_the_plot_has_the_data_sheet_and_the_run_at_the_shaft(verify):
    result = verify(DRIVEN)
    drawn = traces(result)
    lower, upper = drawn["peak"]
    at = [-3100, 0, 1000, 2000, 2999, 3100]
    assert np.interp(at, upper["x"], upper["y"]) == pytest.approx(
        [0.1, 0.4, 0.4, 0.25, 0.10015, 0], abs=1e-4
    )
    assert np.interp(2000, lower["x"], lower["y"]) == pytest.approx(-0.25, abs=1e-4)
    assert len(upper["x"]) < 20
    assert max(drawn["rated"][1]["y"]) == 0.05

    run = result.cases[0].run
    (path,) = drawn["nominal"]
    assert len(path["x"]) < 500 < len(run.t)
    assert max(path["x"]) == pytest.approx(1.875 * 100 * 60 / math.tau, rel=0.01)
    assert max(path["y"]) == pytest.approx(run.demand.max() / 100, rel=1e-4)
    assert drawn["RMS"][0]["y"] == [pytest.approx(np.sqrt(np.mean(run.torque**2)) / 100, rel=0.01)]
    assert "beyond" not in drawn


def test_a_demand_beyond_the_curve_is_marked_at_its_worst_and_is_not_passed_in_silence(verify):
    result = verify(DRIVEN, {"move.duration": "0.62 s"})
    run = result.cases[0].run
    rpm = run.qd[:, 0] * 100 * 60 / math.tau
    available = np.interp(abs(rpm), [1000, 3000], [0.4, 0.1])
    worst = np.argmax(abs(run.demand[:, 0]) / available)
    drawn = traces(result)
    point = pytest.approx((rpm[worst], run.demand[worst, 0] / 100), rel=1e-4)
    for name in ("nominal", "beyond", "reserve"):
        assert point in list(zip(drawn[name][0]["x"], drawn[name][0]["y"], strict=True))
    assert speed_torque_figures(result)[0].panels[0][0] == "hinge: leaves its curve"
    assert result.passed
    assert "the demand on 'hinge' leaves its motor's curve" in " ".join(result.not_checked)


def test_a_motor_that_overheats_is_listed_unless_that_is_required(verify):
    def about_heat(result):
        return [item for item in result.not_checked if item.startswith("rms_torque")]

    result = verify(DRIVEN)
    percent = 100 * result.cases[0].metrics["rms_torque"][0] / 5
    assert about_heat(result) == [
        f"rms_torque: not required, and it is {percent:.1f} % of the rated torque on 'hinge'"
    ]
    assert about_heat(verify(DRIVEN, {"requirements.rms_torque": "200 %"})) == []
    assert about_heat(verify(DRIVEN, {"move.from": [1.3], "move.to": [1.5]})) == []


@pytest.mark.slow
def test_the_curves_and_the_limits_are_those_of_the_true_servo(verify, text_of):
    weak = {"plant.joints.hinge.motor.voltage": "6 V", "plant.mass_scale": 0.1}
    result = verify("actuator: sts3215", weak)
    stall = 1.2116 * 6 * 0.97 / 2.6762
    no_load = 6 * 0.97 / 1.2116 * 60 / math.tau
    _, upper = traces(result)["peak"]
    assert np.interp([0, no_load], upper["x"], upper["y"]) == pytest.approx([stall, 0], abs=1e-3)
    torque_panel = response_figures(result)[2].panels[0][1]
    assert torque_panel["data"][1]["y"] == pytest.approx([stall, stall], rel=1e-5)
    ((_, gains),) = drives_section(result).gains
    assert gains.rows[0][1] == f"{17.80 * 6 / 7.4:.3g} N m/rad"

    assert "rms_torque: the arm gives no rated_torque for hinge" in result.not_checked

    text = text_of(result)
    for words in (
        "voltage 6 V",
        "sts3215 are fits, not ratings",
        "Duclusaud",
        "drive&#39;s demand",
    ):
        assert words in text
    for words in ("law's gains", "no feedback", "Test torque", "The law is the study's own"):
        assert words not in text


@pytest.mark.slow
def test_a_run_that_loses_steps_is_reported(verify, text_of, tmp_path):
    keys = f"gear_ratio: 10, rotor_inertia: 1e-4, damping: 5, drive: {{type: stepper, holding_torque: {WEIGHT / 9}}}"  # noqa: E501
    result = verify(keys)
    assert result.cases[0].failures[0] == "lost_steps"
    drawn = traces(result)
    assert max(drawn["nominal"][0]["y"]) == pytest.approx(WEIGHT / 9, rel=1e-3)
    assert "RMS" not in drawn
    text = text_of(result)
    assert "lost steps at" in text
    assert "does not know when it loses steps" in text
    result.write_junit(tmp_path / "results.xml")
    assert re.search(r'name="lost_steps"[^>]*>\s*<failure', (tmp_path / "results.xml").read_text())


@pytest.mark.slow
def test_an_ideal_joint_has_no_section_on_drives_and_its_power_is_in_watts(verify, text_of):
    result = verify(
        "max_torque: 40", {"controller.type": "computed-torque", "controller.omega": 20}
    )
    text = text_of(result)
    assert 'id="drives"' not in text
    assert f"{result.cases[0].metrics['peak_power'][0]:.3g} W" in text
